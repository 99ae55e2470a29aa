//! The flight warning example: its ICD, a scenario, and its SUT both as a model and in Rust.

use std::time::Duration;

use crate::{Equipment, Input, Io, Output, Result, Status, Watch, Wiring};

/// The ICD of a simplified flight warning system.
pub const ICD: &str = include_str!("../demo/fws.toml");

/// A model of its SUT.
pub const MODEL: &str = include_str!("../demo/fws.model");

/// A fire alarm test, a ramp and a stopped bus.
pub const SCENARIO: &str = include_str!("../demo/demo.scenario");

const CONFIRM_FIRE: Duration = Duration::from_millis(500);
const CONFIRM_OUT: Duration = Duration::from_secs(5);
const OVERSPEED_KNOTS: f64 = 350.0;

/// The SUT of [`ICD`]. Its fire alarm starts when all four detector loops have agreed for half a second, and stops
/// once at most two have remained for five.
pub struct FlightWarning {
    loops: Vec<Input<bool>>,
    detection: Watch,
    airspeed: Input<f64>,
    fire: Output<bool>,
    detection_lost: Output<bool>,
    overspeed: Output<bool>,
    alarm: bool,
    /// When the alarm will change, if the loops stay as they are.
    change_at: Option<Duration>,
}

impl FlightWarning {
    /// Connects it; give this to [`Builder::stand_in`](crate::Builder::stand_in).
    pub fn new(wiring: &mut Wiring<'_>) -> Result<Self> {
        Ok(Self {
            loops: (1..=4).map(|number| wiring.input(&format!("LOOP_{number}"))).collect::<Result<_>>()?,
            detection: wiring.watch("FIRE")?,
            airspeed: wiring.input("AIRSPEED")?,
            fire: wiring.output("ENG_FIRE")?,
            detection_lost: wiring.output("DETECTION_LOST")?,
            overspeed: wiring.output("OVERSPEED")?,
            alarm: false,
            change_at: None,
        })
    }
}

impl Equipment for FlightWarning {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        // A loop that cannot be read neither starts the alarm nor stops it.
        let saying = |fire| self.loops.iter().filter(|input| io.get(input) == Some(fire)).count();
        let (changing, delay) =
            if self.alarm { (saying(false) >= 2, CONFIRM_OUT) } else { (saying(true) == 4, CONFIRM_FIRE) };
        self.change_at = changing.then(|| self.change_at.unwrap_or(io.now() + delay));
        match self.change_at {
            Some(time) if time <= io.now() => (self.alarm, self.change_at) = (!self.alarm, None),
            Some(time) => io.wake_at(time),
            None => {}
        }

        io.set(&self.fire, self.alarm);
        io.set(&self.detection_lost, !io.is_fresh(&self.detection));
        match io.get(&self.airspeed) {
            Some(knots) => io.set(&self.overspeed, knots > OVERSPEED_KNOTS),
            None => io.set_status(&self.overspeed, Status::Ncd),
        }
        Ok(())
    }
}
