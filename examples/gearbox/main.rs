//! Modes drive an automatic gearbox up to third gear, and hold its speed for 400 s: `cargo run --example gearbox`.

mod plant;

use std::time::Duration;

use avbus::signal::Pattern;
use avbus::testing::{Mode, case};
use avbus::{Param, Result, Results, Rx, Tx};

avbus::handles!(mod gearbox = "gearbox/gearbox.toml");

const STEP: Duration = Duration::from_millis(100);

fn main() -> Results {
    case(gearbox::builder().stand_in(plant::Gearbox::new), |test| {
        let net = &gearbox::bind(test)?.net;
        let (throttle, speed, gear) = (&net.pedal.throttle, &net.state.speed, &net.state.gear);
        let engine = net.state.engine.watch()?;

        let accelerate = press(throttle, "accelerate").invariant(gear.below(4)).until(gear.is(3));
        let settle = steer(throttle, speed, 70.0, "settle")?.until(speed.between(69.5, 70.5));
        let hold = steer(throttle, speed, 70.0, "hold")?
            .assert(speed.between(68.0, 72.0))
            .assert(gear.is(3))
            .until(Duration::from_secs(400));
        let drive = test.modes(STEP, Mode::seq("drive", [accelerate, settle, hold]))?;
        test.join(drive)?;

        let peaks = Pattern::run(5..=40, |&rpm| rpm > 3700);
        test.check_eq("the count of short engine peaks", engine.since(Duration::ZERO)?.count(&peaks)?, 2)?;
        Ok(())
    })
}

/// Opens the throttle by 20 % a second.
fn press(throttle: &Param<f64, Tx>, name: &str) -> Mode {
    let throttle = throttle.clone();
    Mode::cont(name).each_step(move |tick| throttle.set((20.0 * tick.duration().as_secs_f64()).min(80.0)))
}

/// Works the throttle so as to bring the speed to `target`.
fn steer(throttle: &Param<f64, Tx>, speed: &Param<f64, Rx>, target: f64, name: &str) -> Result<Mode> {
    let (throttle, speed) = (throttle.clone(), speed.watch_keeping(1)?);
    Ok(Mode::cont(name)
        .each_step(move |_| throttle.set((36.0 + 20.0 * (target - speed.value()?)).clamp(0.0, 100.0))))
}
