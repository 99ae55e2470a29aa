//! The latest samples of one parameter, in bounded memory.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use avbus_engine::ParamReading;
use avbus_icd::time::{from_duration, show};
use avbus_icd::{Nanos, Reason, Refusal, Status, Value};

use super::{Sample, Trace};
use crate::{Error, ParamValue, Result};

pub(super) struct History<T> {
    pub path: String,
    timeout: Option<Nanos>,
    samples: VecDeque<Sample<T>>,
    room: usize,
    /// Every sample from this time on is kept.
    pub from: Nanos,
    /// Whether there may have been any before that.
    pub is_cut: bool,
    /// It is known at least up to this time.
    pub until: Nanos,
}

impl<T: ParamValue> History<T> {
    pub fn new(path: String, timeout: Option<Nanos>, room: usize) -> Self {
        Self { path, timeout, samples: VecDeque::new(), room: room.max(1), from: 0, is_cut: false, until: 0 }
    }

    pub fn begin_with(&mut self, latest: &ParamReading) {
        let Some(time) = latest.time else { return };
        self.push(time, latest.value.clone(), latest.name.as_deref(), latest.status);
        (self.from, self.is_cut) = (time, true);
        if !latest.fresh {
            self.until += self.timeout.unwrap_or(0) + 1;
        }
    }

    pub fn push(&mut self, time: Nanos, value: Option<Value>, name: Option<&str>, status: Status) {
        if self.samples.len() == self.room
            && let Some(dropped) = self.samples.pop_front()
        {
            (self.from, self.is_cut) = (from_duration(dropped.time) + 1, true);
        }
        let value = value.filter(|_| status == Status::Normal).and_then(|value| T::from_value(value, name));
        // Searches rely on the order.
        let time =
            Duration::from_nanos(time).max(self.samples.back().map_or(Duration::ZERO, |last| last.time));
        self.samples.push_back(Sample { time, value, status });
        self.until = self.until.max(from_duration(time));
    }
}

impl<T: Clone> History<T> {
    pub fn back(&self, n: usize, now: Nanos) -> Result<Sample<T>> {
        if let (latest, false) = self.at(now)? {
            return Err(self.unusable(Some(latest), false));
        }
        match self.samples.iter().nth_back(n) {
            Some(sample) => Ok(sample.clone()),
            None if self.is_cut => Err(self.not_kept().into()),
            None => {
                let message = format!("{} has had only {} samples", self.path, self.samples.len());
                Err(Refusal::new(Reason::OutOfRange, message).into())
            }
        }
    }

    /// The last sample until `time`, and whether it was still fresh then.
    pub fn at(&self, time: Nanos) -> Result<(Sample<T>, bool)> {
        match self.count_until(time).checked_sub(1).map(|last| &self.samples[last]) {
            Some(sample) => {
                let age = time - from_duration(sample.time);
                Ok((sample.clone(), self.timeout.is_none_or(|timeout| age <= timeout)))
            }
            None if self.is_cut => Err(self.not_kept().into()),
            None => Err(self.unusable(None, false)),
        }
    }

    pub fn trace(&self, window: RangeInclusive<Nanos>) -> Result<Trace<T>, Refusal> {
        let (from, to) = window.into_inner();
        if from > to {
            return Err(Refusal::new(Reason::OutOfRange, format!("{} is after {}", show(from), show(to))));
        }
        if from < self.from {
            return Err(self.not_kept());
        }
        let first = from.checked_sub(1).map_or(0, |before| self.count_until(before));
        let samples = self.samples.range(first..self.count_until(to)).cloned().collect();
        let [from, to] = [from, to].map(Duration::from_nanos);
        Ok(Trace {
            name: self.path.clone(),
            from,
            to,
            timeout: self.timeout.map(Duration::from_nanos),
            samples,
        })
    }

    pub fn usable(&self, sample: Sample<T>, is_fresh: bool) -> Result<T> {
        sample.value.clone().filter(|_| is_fresh).ok_or_else(|| self.unusable(Some(sample), is_fresh))
    }

    pub fn require_past(&self, time: Nanos, now: Nanos) -> Result<(), Refusal> {
        if time <= now {
            return Ok(());
        }
        let message = format!("{} is known only up to {}, not at {}", self.path, show(now), show(time));
        Err(Refusal::new(Reason::OutOfRange, message))
    }

    fn count_until(&self, time: Nanos) -> usize {
        self.samples.partition_point(|sample| from_duration(sample.time) <= time)
    }

    fn not_kept(&self) -> Refusal {
        let first = self.samples.front().map_or(self.from, |first| from_duration(first.time));
        Refusal::new(
            Reason::OutOfRange,
            format!("the samples of {} before {} are not kept", self.path, show(first)),
        )
        .hint("begin to watch it sooner, or keep more of them")
    }

    fn unusable(&self, sample: Option<Sample<T>>, fresh: bool) -> Error {
        let (status, time) =
            sample.map_or((Status::NoData, None), |sample| (sample.status, Some(from_duration(sample.time))));
        Error::Unusable(
            ParamReading {
                path: self.path.clone(),
                value: None,
                name: None,
                unit: None,
                status,
                fresh,
                time,
            }
            .into(),
        )
    }
}
