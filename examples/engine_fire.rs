//! The fire alarm of a flight warning system: `cargo run --example engine_fire`.
//!
//! It runs in virtual time against a stand-in, or on the ports of the bench file that `AVBUS_BENCH` names.

use std::time::Duration;

use avbus::testing::{Test, case};
use avbus::{Result, Results, demo::FlightWarning};

avbus::handles!(mod fws = "fws.toml");

fn main() -> Results {
    case(fws::builder().stand_in(FlightWarning::new), engine_fire)
}

fn engine_fire(test: &Test) -> Result<()> {
    let fws = fws::bind(test)?;
    let (fire, alarm) = (&fws.afdx1.fire, &fws.afdx1.alarms.eng_fire);
    test.verifies("FWS-FIRE-1");
    test.wait_until(alarm.is(false), Duration::from_secs(10))?;

    test.section("Four loops raise the alarm");
    for detector in [&fire.loop_1, &fire.loop_2, &fire.loop_3, &fire.loop_4] {
        detector.set(true)?;
    }
    alarm.expect(true).within(Duration::from_secs(1))?;

    test.section("Two loops cannot keep it up");
    fire.loop_3.set(false)?;
    fire.loop_4.set(false)?;
    alarm.expect(false).within(Duration::from_secs(10))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use avbus::{Equipment, Input, Io, Output, Verdict, Wiring};

    use super::*;

    struct NeverClears {
        last_loop: Input<bool>,
        alarm: Output<bool>,
    }

    impl Equipment for NeverClears {
        fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
            if io.get(&self.last_loop) == Some(true) {
                io.set(&self.alarm, true);
            }
            Ok(())
        }
    }

    #[test]
    fn it_passes() -> Results {
        main()
    }

    #[test]
    fn a_sut_that_never_clears_the_alarm_fails_the_second_check() {
        let sut = |wiring: &mut Wiring<'_>| {
            Ok(NeverClears { last_loop: wiring.input("LOOP_4")?, alarm: wiring.output("ENG_FIRE")? })
        };
        let results = case(fws::builder().stand_in(sut), engine_fire);
        let checks = &results.cases[0].checks;
        assert!(checks.iter().map(|checked| checked.outcome.verdict).eq([Verdict::Pass, Verdict::Fail]));
        assert_eq!(results.verdict, Verdict::Fail);
        let seen = "ENG_FIRE stayed true for 10 s (312 samples, last at 10.020 s); active faults: none";
        assert_eq!(checks[1].outcome.seen, seen);
    }
}
