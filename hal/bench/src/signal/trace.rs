//! The samples of one stretch of time.

use std::time::Duration;

use avbus_engine::ParamReading;
use avbus_icd::{Status, time::from_duration};

use crate::{Error, Result};

/// What a parameter was in one message.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample<T> {
    /// When that message arrived or left.
    pub time: Duration,
    /// Its value, if its status was `normal`.
    pub value: Option<T>,
    /// Its status.
    pub status: Status,
}

/// The samples of a signal from one time to another, or a reference to compare such samples with.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace<T> {
    pub(super) name: String,
    pub(super) from: Duration,
    pub(super) to: Duration,
    pub(super) timeout: Option<Duration>,
    pub(super) samples: Vec<Sample<T>>,
}

impl<T> Trace<T> {
    /// A reference through these points, whose times count from zero. They are put in order.
    pub fn from_points(points: impl IntoIterator<Item = (Duration, T)>) -> Self {
        let sample = |(time, value)| Sample { time, value: Some(value), status: Status::Normal };
        let mut samples: Vec<_> = points.into_iter().map(sample).collect();
        samples.sort_by_key(|sample| sample.time);
        let to = samples.last().map_or(Duration::ZERO, |last| last.time);
        Self { name: "the reference".into(), from: Duration::ZERO, to, timeout: None, samples }
    }

    /// A reference that follows a function of time for `duration`, in so many even `steps`.
    pub fn from_fn(duration: Duration, steps: u32, value: impl Fn(Duration) -> T) -> Self {
        let times = (0..steps).map(|step| duration.mul_f64(f64::from(step) / f64::from(steps)));
        Self::from_points(times.chain([duration]).map(|time| (time, value(time))))
    }

    /// Its samples, the oldest first.
    pub fn samples(&self) -> &[Sample<T>] {
        &self.samples
    }

    /// Whether it went stale before the sample at `index`, or before its end if there is none.
    fn is_stale_before(&self, index: usize) -> bool {
        let before = index.checked_sub(1).map_or(self.from, |before| self.samples[before].time);
        let after = self.samples.get(index).map_or(self.to, |sample| sample.time);
        self.timeout.is_some_and(|timeout| after.saturating_sub(before) > timeout)
    }

    /// Fails as a stale or bad value does, since anything may have happened in a gap.
    pub(super) fn require_no_gap(&self) -> Result<()> {
        let Some(time) = self.first_gap() else { return Ok(()) };
        let last = self.samples.iter().rfind(|sample| sample.time <= time);
        Err(Error::Unusable(Box::new(ParamReading {
            path: self.name.clone(),
            value: None,
            name: None,
            unit: None,
            status: last.map_or(Status::NoData, |last| last.status),
            fresh: last.is_some_and(|last| last.value.is_none()),
            time: Some(from_duration(time)).filter(|_| !self.samples.is_empty()),
        })))
    }

    /// The first time after which it was stale, or at which it was not `normal`.
    pub fn first_gap(&self) -> Option<Duration> {
        let mut last = self.from;
        for (index, sample) in self.samples.iter().enumerate() {
            if self.is_stale_before(index) {
                return Some(last);
            }
            last = sample.time;
            if sample.value.is_none() {
                return Some(last);
            }
        }
        (self.samples.is_empty() || self.is_stale_before(self.samples.len())).then_some(last)
    }
}
