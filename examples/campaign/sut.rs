//! A flight warning system, correct or with one planted defect.

use std::time::Duration;

use avbus::{Equipment, Input, Io, Output, Result, Status, Wiring};

const CONFIRM_FIRE: Duration = Duration::from_millis(500);
const SLOWEST_HEARTBEAT: Duration = Duration::from_millis(200);
const OVERSPEED_KNOTS: f64 = 350.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Defect {
    IgnoresTheSsm,
    HearsNetworkAAlone,
    TrustsAFrozenHeartbeat,
}

pub struct Sut {
    defect: Option<Defect>,
    loops: Vec<Input<bool>>,
    airspeed: Input<f64>,
    heartbeat: Input<u32>,
    fire: Output<bool>,
    overspeed: Output<bool>,
    detection_lost: Output<bool>,
    /// When the alarm starts, if the loops go on sensing a fire.
    alarm_at: Option<Duration>,
    is_alarmed: bool,
    /// The latest count, and when it came.
    beat: (Option<u32>, Duration),
}

impl Sut {
    pub fn new(wiring: &mut Wiring<'_>, defect: Option<Defect>) -> Result<Self> {
        if defect == Some(Defect::HearsNetworkAAlone) {
            wiring.unplug("B")?;
        }
        Ok(Self {
            defect,
            loops: (1..=4).map(|number| wiring.input(&format!("LOOP_{number}"))).collect::<Result<_>>()?,
            airspeed: wiring.input("AIRSPEED")?,
            heartbeat: wiring.input("HEARTBEAT")?,
            fire: wiring.output("ENG_FIRE")?,
            overspeed: wiring.output("OVERSPEED")?,
            detection_lost: wiring.output("DETECTION_LOST")?,
            alarm_at: None,
            is_alarmed: false,
            beat: (None, Duration::ZERO),
        })
    }

    fn knots(&self, io: &Io<'_>) -> Option<f64> {
        match self.defect {
            Some(Defect::IgnoresTheSsm) => io.read(&self.airspeed).filter(|reading| reading.fresh)?.value,
            _ => io.get(&self.airspeed),
        }
    }

    fn engine_is_alive(&mut self, io: &Io<'_>) -> bool {
        let count = io.get(&self.heartbeat);
        if count != self.beat.0 || self.defect == Some(Defect::TrustsAFrozenHeartbeat) {
            self.beat = (count, io.now());
        }
        count.is_some() && io.now() - self.beat.1 <= SLOWEST_HEARTBEAT
    }
}

impl Equipment for Sut {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        let burning = self.loops.iter().try_fold(true, |all, input| Some(io.get(input)? && all));
        self.alarm_at = (burning == Some(true)).then(|| self.alarm_at.unwrap_or(io.now() + CONFIRM_FIRE));
        self.is_alarmed |= self.alarm_at.is_some_and(|time| time <= io.now());
        io.set(&self.fire, self.is_alarmed);

        let knots = self.knots(io);
        match knots {
            Some(knots) => io.set(&self.overspeed, knots > OVERSPEED_KNOTS),
            None => io.set_status(&self.overspeed, Status::Ncd),
        }
        let is_alive = self.engine_is_alive(io);
        io.set(&self.detection_lost, !is_alive || burning.is_none() || knots.is_none());
        Ok(())
    }
}
