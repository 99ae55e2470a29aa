//! Comparing a signal with a reference.

use std::collections::VecDeque;
use std::{fmt, time::Duration};

use avbus_icd::time::{from_duration, show};
use avbus_icd::{Reason, Refusal, Value};

use super::Trace;
use crate::{ParamValue, Result};

/// How the distance between a value `y` and a reference `r` is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// `|y − r|`, in the parameter's unit.
    Absolute,
    /// `|y − r| / |r|`. Only zero is near zero.
    Relative,
    /// `|y − r| / √(1 + s²)`, with `s` the reference's slope in units a second. It is lenient on steep flanks.
    SlopeScaled,
}

/// How far a signal may be from its reference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    difference: Difference,
    value: f64,
    time: Duration,
}

impl Tolerance {
    /// By this much in the parameter's unit.
    pub fn absolute(value: f64) -> Self {
        Self { difference: Difference::Absolute, value, time: Duration::ZERO }
    }

    /// By this share of the reference: 0.01 is one per cent.
    pub fn relative(share: f64) -> Self {
        Self { difference: Difference::Relative, ..Self::absolute(share) }
    }

    /// By this much where the reference is level, and by more where it is steep.
    pub fn slope_scaled(value: f64) -> Self {
        Self { difference: Difference::SlopeScaled, ..Self::absolute(value) }
    }

    /// It may also be early or late by `time`: each of the two must come near the other within that reach.
    #[must_use]
    pub fn shifted_by(self, time: Duration) -> Self {
        Self { time, ..self }
    }

    /// The least difference between some values and some of the reference's, each given by their extremes.
    fn between(&self, [low, high]: [f64; 2], [least, most]: [f64; 2], slope: f64) -> f64 {
        let (distance, nearest) = if low > most { (low - most, most) } else { (least - high, least) };
        match self.difference {
            _ if distance <= 0.0 => 0.0,
            Difference::Absolute => distance,
            Difference::Relative => distance / nearest.abs(),
            Difference::SlopeScaled => distance / slope.hypot(1.0),
        }
    }
}

/// How near a signal is to its reference. [`Test::check_near`](crate::testing::Test::check_near) counts it.
#[derive(Clone, Debug, PartialEq)]
#[must_use = "nothing is checked until this is looked at"]
pub struct Comparison {
    /// The difference at each sample, with its time.
    pub differences: Vec<(Duration, f64)>,
    /// See [`Trace::first_gap`].
    pub first_gap: Option<Duration>,
    tolerance: Tolerance,
    pub(crate) expected: String,
}

impl Comparison {
    /// The greatest difference, with the first time that has it.
    pub fn worst(&self) -> Option<(Duration, f64)> {
        self.differences.iter().copied().reduce(|worst, next| if next.1 > worst.1 { next } else { worst })
    }

    /// Whether the signal has no gap, and every sample is within the tolerance.
    pub fn is_near(&self) -> bool {
        self.first_gap.is_none()
            && self.differences.iter().all(|&(_, difference)| difference <= self.tolerance.value)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |time| show(from_duration(time));
        match (self.first_gap, self.worst()) {
            (None, Some((time, worst))) => {
                // Rounding errors are not worth showing.
                let (worst, count) = (((worst * 1e9).round() / 1e9) as f32, self.differences.len());
                write!(f, "the worst difference is {worst}, at {} ({count} samples)", at(time))
            }
            (gap, _) => write!(f, "it has no usable value from {}", at(gap.unwrap_or_default())),
        }
    }
}

/// A reference's points, in seconds from its start, joined by straight lines.
struct Curve(Vec<(f64, f64)>);

impl Curve {
    /// Its value and its slope. It is level beyond its ends.
    fn at(&self, time: f64) -> (f64, f64) {
        let after = self.0.partition_point(|point| point.0 <= time);
        match (after.checked_sub(1).map(|before| self.0[before]), self.0.get(after).copied()) {
            (Some(before), Some(after)) => {
                let slope = (after.1 - before.1) / (after.0 - before.0);
                (before.1 + slope * (time - before.0), slope)
            }
            (before, after) => (before.or(after).map_or(f64::NAN, |point| point.1), 0.0),
        }
    }
}

/// The least and the greatest value of a curve within some reach of a time that only moves on.
struct Span<'a> {
    curve: &'a Curve,
    reach: f64,
    extremes: [Extreme; 2],
}

impl<'a> Span<'a> {
    fn new(curve: &'a Curve, reach: f64) -> Self {
        Self {
            curve,
            reach,
            extremes: [-1.0, 1.0].map(|sign| Extreme { sign, next: 0, candidates: VecDeque::new() }),
        }
    }

    fn around(&mut self, time: f64) -> [f64; 2] {
        self.extremes
            .each_mut()
            .map(|extreme| extreme.within(self.curve, [time - self.reach, time + self.reach]))
    }
}

/// The greatest of `sign` times the points in a window.
struct Extreme {
    sign: f64,
    next: usize,
    candidates: VecDeque<(f64, f64)>,
}

impl Extreme {
    fn within(&mut self, curve: &Curve, [from, to]: [f64; 2]) -> f64 {
        while let Some(&(time, value)) = curve.0.get(self.next).filter(|point| point.0 <= to) {
            while self.candidates.pop_back_if(|last| last.1 <= self.sign * value).is_some() {}
            self.candidates.push_back((time, self.sign * value));
            self.next += 1;
        }
        while self.candidates.pop_front_if(|first| first.0 < from).is_some() {}
        let ends = [from, to].map(|time| self.sign * curve.at(time).0);
        self.sign * self.candidates.front().map_or(ends[0], |first| first.1.max(ends[0])).max(ends[1])
    }
}

impl<T: ParamValue + Clone> Trace<T> {
    /// Seconds from its start, with each usable value; one that is no number is NaN.
    fn numbers(&self) -> impl Iterator<Item = (Duration, f64, f64)> {
        self.samples.iter().filter_map(|sample| {
            let number = match sample.value.clone()?.into_value() {
                Value::Bool(flag) => flag.into(),
                other => other.as_f64().unwrap_or(f64::NAN),
            };
            Some((sample.time, sample.time.saturating_sub(self.from).as_secs_f64(), number))
        })
    }

    /// Compares each of its samples with `reference`, both counted from their starts. The reference is joined by
    /// straight lines; it must have no gap, and last at least as long.
    pub fn compare<R: ParamValue + Clone>(
        &self,
        reference: &Trace<R>,
        tolerance: Tolerance,
    ) -> Result<Comparison> {
        let curve = Curve(reference.numbers().map(|(_, time, value)| (time, value)).collect());
        let flaw = if reference.first_gap().is_some() || curve.0.iter().any(|point| !point.1.is_finite()) {
            Some("has a gap, or a value that is no finite number")
        } else {
            (reference.to - reference.from < self.to - self.from).then_some("is shorter")
        };
        if let Some(flaw) = flaw {
            let message = format!("{} cannot be compared with {}, which {flaw}", self.name, reference.name);
            return Err(Refusal::new(Reason::OutOfRange, message).into());
        }

        let reach = tolerance.time.as_secs_f64();
        let own = Curve(self.numbers().map(|(_, time, value)| (time, value)).collect());
        let spacing = own.0.windows(2).map(|pair| pair[1].0 - pair[0].0).fold(0.0, f64::max);
        let (mut in_reach, mut own_in_reach, mut nearby) =
            (Span::new(&curve, reach), Span::new(&own, reach), Span::new(&curve, spacing));
        let difference = |(time, since, value): (Duration, f64, f64)| {
            let mut difference = tolerance.between([value; 2], in_reach.around(since), curve.at(since).1);
            // Or a signal that stays level would be near a short pulse, which it could always be beside.
            if reach > 0.0 {
                difference = difference.max(tolerance.between(
                    own_in_reach.around(since),
                    nearby.around(since),
                    curve.at(since).1,
                ));
            }
            (time, if value.is_nan() { f64::INFINITY } else { difference })
        };
        let how = match tolerance.difference {
            Difference::Absolute => "",
            Difference::Relative => ", relative,",
            Difference::SlopeScaled => ", slope-scaled,",
        };
        let shift = if tolerance.time.is_zero() {
            String::new()
        } else {
            format!(" and {}", show(from_duration(tolerance.time)))
        };
        Ok(Comparison {
            differences: self.numbers().map(difference).collect(),
            first_gap: self.first_gap(),
            tolerance,
            expected: format!(
                "{} is within {}{how}{shift} of {}",
                self.name, tolerance.value, reference.name
            ),
        })
    }
}
