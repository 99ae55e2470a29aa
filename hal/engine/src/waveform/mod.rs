//! Values that change with time.

mod limits;
mod noise;
mod value;

use std::time::Duration;

use avbus_icd::Nanos;
use avbus_icd::time::{from_duration, seconds};
use serde::{Deserialize, Serialize};

pub use self::noise::Noise;

const NOW: Duration = Duration::ZERO;

/// A value as a function of the time since it was started. One that ends keeps its last value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Waveform {
    /// One value, for ever.
    Constant(f64),
    /// Straight lines or level steps between points. Before the first it has that one's value, and it ends at the last.
    Table {
        /// In the order of their times. Two at one time make a jump.
        points: Vec<Point>,
        /// Whether it goes straight from each to the next, rather than hold it.
        interpolate: bool,
    },
    /// A sine that starts at its offset, rising.
    Sine {
        /// From the offset to a peak.
        amplitude: f64,
        /// The time of one cycle.
        #[serde(with = "seconds")]
        period: Nanos,
        /// The middle value.
        offset: f64,
    },
    /// An approach that never quite arrives, unless it has a duration: then it is stretched to end on `to`.
    Exponential {
        /// The first value.
        from: f64,
        /// The value that it approaches.
        to: f64,
        /// The time in which it goes 63 % of the way.
        #[serde(with = "seconds")]
        time_constant: Nanos,
        /// When it ends.
        #[serde(with = "seconds::option")]
        duration: Option<Nanos>,
    },
    /// A new random value in each message, evenly between two.
    Uniform([f64; 2]),
    /// The same with a normal distribution, which is cut off at four `sigma` so that its range is known.
    Gaussian {
        /// Its mean.
        mean: f64,
        /// Its standard deviation.
        sigma: f64,
    },
    /// Another, which ends at this time. If a round of a repeat is just over then, the next does not begin.
    Lasting(Box<Waveform>, #[serde(with = "seconds")] Nanos),
    /// Another again and again: so many times, or for ever.
    Repeat(Box<Waveform>, Option<u64>),
    /// One after the other. Only the last may be endless.
    Sequence(Vec<Waveform>),
    /// Their sum, which ends when all have.
    Sum(Vec<Waveform>),
    /// Their product, which ends when all have.
    Product(Vec<Waveform>),
}

/// A time and a value of a [`Waveform::Table`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point(#[serde(with = "seconds")] pub Nanos, pub f64);

impl Waveform {
    /// The most points that a table can have.
    pub const MAX_POINTS: usize = 1_000_000;
    /// How deep waveforms can be within each other.
    pub const MAX_DEPTH: usize = 30;

    fn parts(&self) -> &[Self] {
        match self {
            Self::Lasting(inner, _) | Self::Repeat(inner, _) => std::slice::from_ref(inner),
            Self::Sequence(parts) | Self::Sum(parts) | Self::Product(parts) => parts,
            _ => &[],
        }
    }

    fn lines<const N: usize>(steps: [(Duration, f64); N]) -> Self {
        let point = |time: &mut Nanos, (step, value)| {
            *time = time.saturating_add(from_duration(step));
            Some(Point(*time, value))
        };
        Self::Table { points: steps.into_iter().scan(0, point).collect(), interpolate: true }
    }

    /// A straight line.
    pub fn ramp(from: f64, to: f64, duration: Duration) -> Self {
        Self::lines([(NOW, from), (duration, to)])
    }

    /// One value, and `after` a time another.
    pub fn step(from: f64, to: f64, after: Duration) -> Self {
        Self::lines([(NOW, from), (after, from), (NOW, to)])
    }

    /// From `low` up to `high`, a while there, and down again.
    pub fn trapezoid(low: f64, high: f64, [rise, hold, fall]: [Duration; 3]) -> Self {
        Self::lines([(NOW, low), (rise, high), (hold, high), (fall, low)])
    }

    /// `high` for `width`, and then `low`. Repeat it, `lasting` a period, for a train of pulses.
    pub fn pulse(low: f64, high: f64, width: Duration) -> Self {
        Self::step(high, low, width)
    }

    /// `high` for the first half of each period, and `low` for the second.
    pub fn square(low: f64, high: f64, period: Duration) -> Self {
        Self::pulse(low, high, period / 2).lasting(period).repeat(None)
    }

    /// From `low` up to `high` and down again in each period.
    pub fn triangle(low: f64, high: f64, period: Duration) -> Self {
        Self::trapezoid(low, high, [period / 2, NOW, period - period / 2]).repeat(None)
    }

    /// A ramp in each period.
    pub fn saw(from: f64, to: f64, period: Duration) -> Self {
        Self::ramp(from, to, period).repeat(None)
    }

    /// A sine that starts at `offset`, rising.
    pub fn sine(offset: f64, amplitude: f64, period: Duration) -> Self {
        Self::Sine { amplitude, period: from_duration(period), offset }
    }

    /// An approach from `from` to `to`. With a `duration`, it is stretched to end on `to` then.
    pub fn exponential(from: f64, to: f64, time_constant: Duration, duration: Option<Duration>) -> Self {
        Self::Exponential {
            from,
            to,
            time_constant: from_duration(time_constant),
            duration: duration.map(from_duration),
        }
    }

    /// Makes it end after `duration`: it is cut off there, or keeps its last value until then.
    #[must_use]
    pub fn lasting(self, duration: Duration) -> Self {
        Self::Lasting(self.into(), from_duration(duration))
    }

    /// Plays it so many times, or for ever. Of one that is periodic, that counts the cycles.
    #[must_use]
    pub fn repeat(self, times: Option<u64>) -> Self {
        let once = match self {
            Self::Repeat(once, None) => once,
            Self::Sine { period, .. } => Self::Lasting(self.into(), period).into(),
            _ => self.into(),
        };
        Self::Repeat(once, times)
    }

    /// Plays `next` after it.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        let mut parts = if let Self::Sequence(parts) = self { parts } else { vec![self] };
        parts.push(next);
        Self::Sequence(parts)
    }
}

impl std::ops::Add for Waveform {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let mut parts = if let Self::Sum(parts) = self { parts } else { vec![self] };
        parts.push(other);
        Self::Sum(parts)
    }
}

impl std::ops::Mul for Waveform {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let mut parts = if let Self::Product(parts) = self { parts } else { vec![self] };
        parts.push(other);
        Self::Product(parts)
    }
}
