//! Values that change with time.

use std::f64::consts::TAU;

use avbus_icd::time::{self, seconds};
use avbus_icd::{Nanos, Reason, Refusal};
use serde::{Deserialize, Serialize};

/// A value as a function of the time since it was started. One that ends keeps its last value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Waveform {
    /// A straight line.
    Ramp {
        /// The first value.
        from: f64,
        /// The last value.
        to: f64,
        /// The time between them.
        #[serde(with = "seconds")]
        duration: Nanos,
    },
    /// A sine that starts at its offset, rising.
    Sine {
        /// From the offset to a peak.
        amplitude: f64,
        /// The time of one cycle.
        #[serde(with = "seconds")]
        period: Nanos,
        /// The middle value.
        #[serde(default)]
        offset: f64,
        /// How long it runs; for ever without.
        #[serde(default, with = "seconds::option")]
        duration: Option<Nanos>,
    },
}

impl Waveform {
    /// How long it takes to reach its last value.
    pub fn duration(&self) -> Option<Nanos> {
        match *self {
            Self::Ramp { duration, .. } => Some(duration),
            Self::Sine { duration, .. } => duration,
        }
    }

    /// The least and the greatest value that it takes.
    pub fn extremes(&self) -> [f64; 2] {
        let [a, b] = match *self {
            Self::Ramp { from, to, .. } => [from, to],
            Self::Sine { amplitude, period, offset, duration } => {
                let cycles = duration.map_or(1.0, |duration| duration as f64 / period as f64);
                let (crest, trough) =
                    ((TAU * cycles.min(0.25)).sin(), (TAU * cycles.min(0.75)).sin().min(0.0));
                [offset + amplitude * crest, offset + amplitude * trough]
            }
        };
        if a > b { [b, a] } else { [a, b] }
    }

    /// Its value `elapsed` after its start.
    pub fn value(&self, elapsed: Nanos) -> f64 {
        match *self {
            Self::Ramp { to, duration, .. } if elapsed >= duration => to,
            Self::Ramp { from, to, duration } => from + (to - from) * (elapsed as f64 / duration as f64),
            Self::Sine { amplitude, period, offset, duration } => {
                // The remainder in whole nanoseconds keeps the phase exact for any length of run.
                let phase = duration.map_or(elapsed, |duration| elapsed.min(duration)) % period;
                offset + amplitude * (TAU * (phase as f64 / period as f64)).sin()
            }
        }
    }

    pub(crate) fn check(&self) -> Result<(), Refusal> {
        self.duration().map(time::checked).transpose()?;
        let [low, high] = self.extremes();
        match *self {
            Self::Sine { period: 0, .. } => {
                Err(Refusal::new(Reason::OutOfRange, "a sine's period cannot be zero"))
            }
            _ if !(high - low).is_finite() => {
                Err(Refusal::new(Reason::OutOfRange, "a waveform needs finite numbers"))
            }
            _ => Ok(()),
        }
    }
}
