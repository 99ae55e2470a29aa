//! What a waveform is at one time.

use std::f64::consts::TAU;

use avbus_icd::Nanos;

use super::{Noise, Point, Waveform};

/// Where Gaussian noise is cut off.
pub(super) const SIGMAS: f64 = 4.0;

/// What a part needs to know of the waveform around it.
#[derive(Clone, Copy)]
struct Setting<'a> {
    whole: &'a Waveform,
    noise: Noise,
    /// When the part began.
    start: Nanos,
    /// Whether it is being cut off at this very time.
    cut: bool,
}

impl Setting<'_> {
    fn later(self, by: Nanos) -> Self {
        Self { start: self.start + by, ..self }
    }
}

impl Waveform {
    /// How long it takes to reach its last value.
    pub fn duration(&self) -> Option<Nanos> {
        match self {
            Self::Table { points, .. } => Some(points.last().map_or(0, |last| last.0)),
            Self::Exponential { duration, .. } => *duration,
            Self::Lasting(_, duration) => Some(*duration),
            Self::Repeat(once, times) => Some(once.duration()?.saturating_mul((*times)?)),
            Self::Sequence(parts) => {
                parts.iter().try_fold(0, |sum: Nanos, part| Some(sum.saturating_add(part.duration()?)))
            }
            // A constant is no reason to go on.
            Self::Sum(parts) | Self::Product(parts) => {
                let mut changing = parts.iter().filter(|part| !matches!(part, Self::Constant(_)));
                changing.try_fold(0, |longest: Nanos, part| Some(longest.max(part.duration()?)))
            }
            Self::Constant(_) | Self::Sine { .. } | Self::Uniform(_) | Self::Gaussian { .. } => None,
        }
    }

    /// Its value `elapsed` after its start.
    pub fn value(&self, elapsed: Nanos, noise: Noise) -> f64 {
        self.value_in(Setting { whole: self, noise, start: 0, cut: false }, elapsed)
    }

    fn value_in(&self, setting: Setting<'_>, elapsed: Nanos) -> f64 {
        let draw = |what| setting.noise.draw(setting.whole, self, what, setting.start + elapsed);
        match self {
            Self::Constant(value) => *value,
            Self::Table { points, interpolate } => look_up(points, *interpolate, elapsed),
            // The remainder in whole nanoseconds keeps the phase exact for any length of run.
            Self::Sine { amplitude, period, offset } => {
                offset
                    + amplitude
                        * (TAU * (elapsed.checked_rem(*period).unwrap_or(0) as f64 / *period as f64)).sin()
            }
            Self::Exponential { to, duration: Some(duration), .. } if elapsed >= *duration => *to,
            Self::Exponential { from, to, time_constant, duration } => {
                let way = |time: Nanos| -(-(time as f64) / *time_constant as f64).exp_m1();
                between(*from, *to, way(elapsed) / duration.map_or(1.0, way))
            }
            Self::Uniform([low, high]) => between(*low, *high, draw([*low, *high]).f64()),
            Self::Gaussian { mean, sigma } => {
                // Box and Muller's transform.
                let mut random = draw([*mean, *sigma]);
                let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
                mean + sigma * normal.clamp(-SIGMAS, SIGMAS)
            }
            Self::Lasting(inner, duration) => inner.value_in(
                Setting { cut: setting.cut || elapsed >= *duration, ..setting },
                elapsed.min(*duration),
            ),
            Self::Repeat(once, times) => {
                let length = once.duration().unwrap_or(Nanos::MAX).max(1);
                let last = times.map_or(u64::MAX, |times| times.saturating_sub(1));
                // Or a train of pulses that is cut off after whole periods would stay high.
                let round = (elapsed.saturating_sub(setting.cut.into()) / length).min(last);
                once.value_in(setting.later(round * length), elapsed - round * length)
            }
            Self::Sequence(parts) => {
                let (mut left, mut parts) = (elapsed, parts.iter().peekable());
                while let Some(part) = parts.next() {
                    match part.duration().filter(|&duration| duration <= left && parts.peek().is_some()) {
                        Some(duration) => left -= duration,
                        None => return part.value_in(setting.later(elapsed - left), left),
                    }
                }
                0.0
            }
            Self::Sum(parts) => parts.iter().map(|part| part.value_in(setting, elapsed)).sum(),
            Self::Product(parts) => parts.iter().map(|part| part.value_in(setting, elapsed)).product(),
        }
    }
}

/// Rounding must not take it past either end, which may be the end of a parameter's range.
fn between(from: f64, to: f64, share: f64) -> f64 {
    (from + (to - from) * share).max(from.min(to)).min(from.max(to))
}

fn look_up(points: &[Point], interpolate: bool, time: Nanos) -> f64 {
    let (past, coming) = points.split_at(points.partition_point(|point| point.0 <= time));
    match (past.last(), coming.first()) {
        (Some(&Point(start, from)), Some(&Point(end, to))) if interpolate => {
            between(from, to, (time - start) as f64 / (end - start) as f64)
        }
        (point, next) => point.or(next).map_or(0.0, |point| point.1),
    }
}
