//! The gearbox, simulated.

use std::time::Duration;

use avbus::{Equipment, Input, Io, Output, Result, Wiring};

/// Engine turns a minute for each km/h, in each gear.
const RATIOS: [f64; 4] = [120.0, 70.0, 45.0, 32.0];
const IDLE: f64 = 800.0;
const SHIFT_DOWN: f64 = 1500.0;
const SHIFT_UP: f64 = 4000.0;

pub struct Gearbox {
    throttle: Input<f64>,
    outputs: (Output<f64>, Output<u16>, Output<u8>),
    speed: f64,
    gear: u8,
    last_step: Duration,
}

impl Gearbox {
    pub fn new(wiring: &mut Wiring<'_>) -> Result<Self> {
        let outputs = (wiring.output("SPEED")?, wiring.output("ENGINE")?, wiring.output("GEAR")?);
        Ok(Self {
            throttle: wiring.input("THROTTLE")?,
            outputs,
            speed: 0.0,
            gear: 1,
            last_step: Duration::ZERO,
        })
    }

    fn ratio(&self) -> f64 {
        RATIOS[usize::from(self.gear) - 1]
    }
}

impl Equipment for Gearbox {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        let seconds = (io.now() - std::mem::replace(&mut self.last_step, io.now())).as_secs_f64();
        let thrust = io.get(&self.throttle).unwrap_or(0.0) * self.ratio() / 1000.0;
        // The road goes up and down.
        let drag = self.speed * self.speed / 3000.0 + 0.4 * (io.now().as_secs_f64() / 20.0).sin();
        self.speed = (self.speed + (thrust - drag) * seconds).max(0.0);

        match self.speed * self.ratio() {
            rpm if rpm > SHIFT_UP && self.gear < 4 => self.gear += 1,
            rpm if rpm < SHIFT_DOWN && self.gear > 1 => self.gear -= 1,
            _ => {}
        }
        io.set(&self.outputs.0, self.speed);
        io.set(&self.outputs.1, (self.speed * self.ratio()).max(IDLE) as u16);
        io.set(&self.outputs.2, self.gear);
        Ok(())
    }
}
