//! What a body that cannot wait is given.

use std::panic::Location;
use std::time::Duration;

use avbus_engine::{CheckSpec, Verdict, Window};
use avbus_icd::Nanos;
use avbus_icd::time::from_duration;

use super::Body;
use crate::session::{Place, Shared};
use crate::{Fault, Result};

/// One step of a periodic, cyclic or monitor component, or of a mode. It has no way to wait.
///
/// A check that fails here counts, and the component goes on. A timed action may not last longer than the period
/// of a body that repeats.
pub struct Tick<'a> {
    pub(super) shared: &'a Shared,
    pub(super) now: Nanos,
    /// The time of the step before, or else of this one.
    pub(super) previous: Nanos,
    pub(super) began: Nanos,
    pub(super) count: u64,
    pub(super) goes_on: bool,
}

/// What a component remembers from one step to the next.
#[derive(Default)]
pub(super) struct Steps {
    began: Option<Nanos>,
    previous: Option<Nanos>,
    pub count: u64,
}

impl Steps {
    pub fn next<'a>(&mut self, shared: &'a Shared, now: Nanos) -> Tick<'a> {
        let (began, previous) = (*self.began.get_or_insert(now), self.previous.unwrap_or(now));
        let now = now.max(previous);
        (self.previous, self.count) = (Some(now), self.count + 1);
        Tick { shared, now, previous, began, count: self.count - 1, goes_on: true }
    }
}

impl Tick<'_> {
    /// The time since the bench began.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.now)
    }

    /// The time since the first step of this component, stage or mode.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.now - self.began)
    }

    /// How many of its steps went before this one.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Ends the component after this step.
    pub fn stop(&mut self) {
        self.goes_on = false;
    }

    /// Counts a check of your own: `expected` says what `is_true` means.
    #[track_caller]
    pub fn check(&mut self, expected: &str, is_true: bool) {
        let (verdict, seen) = if is_true { (Verdict::Pass, "true") } else { (Verdict::Fail, "false") };
        self.report(Location::caller(), verdict, expected, seen);
    }

    /// Begins a check that `condition` becomes true within `limit`.
    #[track_caller]
    pub fn expect_within(&mut self, condition: impl Into<String>, limit: Duration) -> Result<()> {
        self.expect(condition.into(), Window::Within { limit: from_duration(limit), not_before: 0 })
    }

    /// Begins a check that `condition` stays true for `duration`.
    #[track_caller]
    pub fn expect_for(&mut self, condition: impl Into<String>, duration: Duration) -> Result<()> {
        self.expect(condition.into(), Window::For(from_duration(duration)))
    }

    /// Injects a fault that ends after `duration`, or with the case.
    pub fn inject(&mut self, fault: Fault, duration: Duration) -> Result<()> {
        fault.lasting(duration).inject_unguarded().map(drop)
    }

    #[track_caller]
    fn expect(&mut self, condition: String, window: Window) -> Result<()> {
        self.shared.lock().leave_check(Location::caller(), CheckSpec { condition, window }).map(drop)
    }

    pub(super) fn report(&self, place: Place, verdict: Verdict, expected: &str, seen: &str) {
        let mut session = self.shared.lock();
        let outcome = session.outcome(verdict, expected, seen, self.previous..=self.now);
        let site = session.crew.site(Some(place));
        session.record(site, outcome);
    }

    /// Runs a body that comes again after `period`.
    pub(super) fn repeat(&mut self, period: Option<Nanos>, body: &mut Body) -> Result<()> {
        self.shared.lock().crew.period = period;
        let result = body(self);
        self.shared.lock().crew.period = None;
        result
    }
}
