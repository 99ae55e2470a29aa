//! Whether a waveform makes sense, and how far it can go.

use std::f64::consts::TAU;

use avbus_icd::{Nanos, Reason, Refusal, time};

use super::value::SIGMAS;
use super::{Noise, Waveform};

/// Every message may have to go through all of them.
const MAX_PARTS: usize = 1_000;

fn span(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values
        .into_iter()
        .fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}

impl Waveform {
    /// The least and the greatest value that it can take. The parts of a sum or a product are assumed to reach their
    /// own extremes together.
    pub fn extremes(&self) -> [f64; 2] {
        self.extremes_until(Nanos::MAX)
    }

    fn extremes_until(&self, end: Nanos) -> [f64; 2] {
        let ends = || [0, end].map(|time| self.value(time, Noise::default()));
        match self {
            Self::Constant(_) | Self::Exponential { .. } => span(ends()),
            Self::Table { points, .. } => {
                span(points.iter().filter(|point| point.0 <= end).map(|point| point.1).chain(ends()))
            }
            Self::Sine { amplitude, period, offset } => {
                let reach = |turn: f64| (TAU * (end as f64 / *period as f64).min(turn)).sin();
                span([reach(0.25), reach(0.75).min(0.0)].map(|sine| offset + amplitude * sine))
            }
            Self::Uniform(limits) => span(*limits),
            Self::Gaussian { mean, sigma } => span([mean - SIGMAS * sigma, mean + SIGMAS * sigma]),
            Self::Lasting(inner, duration) => inner.extremes_until(end.min(*duration)),
            Self::Repeat(once, _) => once.extremes_until(end),
            Self::Sequence(parts) => {
                let mut left = Some(end);
                span(
                    parts
                        .iter()
                        .map_while(|part| {
                            let extremes = part.extremes_until(left?);
                            left = left
                                .zip(part.duration())
                                .and_then(|(left, duration)| left.checked_sub(duration));
                            Some(extremes)
                        })
                        .flatten(),
                )
            }
            Self::Sum(parts) => parts
                .iter()
                .map(|part| part.extremes_until(end))
                .fold([0.0; 2], |[a, b], [c, d]| [a + c, b + d]),
            Self::Product(parts) => parts
                .iter()
                .map(|part| part.extremes_until(end))
                .fold([1.0; 2], |[a, b], [c, d]| span([a * c, a * d, b * c, b * d])),
        }
    }

    /// Refuses one that makes no sense, whatever parameter it is for.
    pub fn check(&self) -> Result<(), Refusal> {
        self.check_part(0, &mut 0)
    }

    fn check_part(&self, depth: usize, seen: &mut usize) -> Result<(), Refusal> {
        let refuse = |message: &str| Err(Refusal::new(Reason::OutOfRange, message));
        *seen += 1;
        if depth > Self::MAX_DEPTH || *seen > MAX_PARTS {
            return refuse(&format!(
                "a waveform can be {} levels deep, and have {MAX_PARTS} parts",
                Self::MAX_DEPTH
            ));
        }
        self.parts().iter().try_for_each(|part| part.check_part(depth + 1, seen))?;
        self.flaw().map_or(Ok(()), refuse)?;
        self.duration().map(time::checked).transpose()?;
        if let Self::Sine { period: span, .. } | Self::Exponential { time_constant: span, .. } = self {
            time::checked(*span)?;
        }
        // For each part, since a product with zero would hide an overflow.
        let [low, high] = self.extremes();
        if self.has_finite_numbers() && (high - low).is_finite() {
            Ok(())
        } else {
            refuse("a waveform needs finite numbers")
        }
    }

    fn has_finite_numbers(&self) -> bool {
        match self {
            Self::Table { points, .. } => points.iter().all(|point| point.1.is_finite()),
            Self::Sine { amplitude: a, offset: b, .. }
            | Self::Exponential { from: a, to: b, .. }
            | Self::Uniform([a, b])
            | Self::Gaussian { mean: a, sigma: b } => (a - b).is_finite(),
            Self::Constant(value) => value.is_finite(),
            _ => true,
        }
    }

    fn flaw(&self) -> Option<&'static str> {
        let is_endless = |part: &Self| part.duration().is_none();
        Some(match self {
            Self::Sequence(parts) | Self::Sum(parts) | Self::Product(parts) if parts.is_empty() => {
                "a waveform cannot be empty"
            }
            Self::Table { points, .. } if !(1..=Self::MAX_POINTS).contains(&points.len()) => {
                "a table has from one to a million points"
            }
            Self::Table { points, .. } if !points.is_sorted_by_key(|point| point.0) => {
                "a table's times cannot go back"
            }
            Self::Sine { period: 0, .. } => "a sine's period cannot be zero",
            Self::Exponential { time_constant: 0, .. } => "a time constant cannot be zero",
            Self::Gaussian { sigma, .. } if *sigma < 0.0 => "a standard deviation cannot be negative",
            Self::Repeat(_, Some(0)) => "a waveform cannot be repeated zero times",
            Self::Repeat(once, _) if once.duration() == Some(0) => "a period cannot be zero",
            Self::Repeat(once, _) if is_endless(once) => {
                "a waveform that never ends cannot be repeated; give it `--for` first"
            }
            Self::Sequence(parts) if parts.iter().rev().skip(1).any(is_endless) => {
                "nothing can follow a waveform that never ends; give it `--for` first"
            }
            _ => return None,
        })
    }
}
