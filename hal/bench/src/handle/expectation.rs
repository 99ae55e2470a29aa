//! An expectation that still lacks its window.

use std::ops::RangeInclusive;
use std::panic::Location;
use std::time::Duration;

use avbus_engine::{CheckSpec, Outcome, Window};
use avbus_icd::time::from_duration;

use super::Condition;
use crate::Result;
use crate::session::Shared;

/// A condition that waits to be told when it must be true. Only messages that come after that count.
///
/// Each method blocks until the check is decided, counts it towards the verdict, and fails unless it passed.
#[must_use = "nothing is checked until a method such as `within` or `holds_for` is called"]
pub struct Expectation {
    shared: Shared,
    condition: String,
}

impl Expectation {
    pub(crate) fn new(shared: &Shared, condition: String) -> Self {
        Self { shared: shared.clone(), condition }
    }

    /// It becomes true within `limit`.
    #[track_caller]
    pub fn within(self, limit: Duration) -> Result<Outcome> {
        self.between(Duration::ZERO, limit)
    }

    /// It becomes true within `limit`, and not before `not_before`.
    #[track_caller]
    pub fn between(self, not_before: Duration, limit: Duration) -> Result<Outcome> {
        self.check(Window::Within { limit: from_duration(limit), not_before: from_duration(not_before) })
    }

    /// It stays true for `duration`.
    #[track_caller]
    pub fn holds_for(self, duration: Duration) -> Result<Outcome> {
        self.check(Window::For(from_duration(duration)))
    }

    /// It stays false for `duration`. Unknown is not false.
    #[track_caller]
    pub fn never_in(self, duration: Duration) -> Result<Outcome> {
        Self { condition: (!Condition::from(self.condition)).into(), ..self }.holds_for(duration)
    }

    /// It turns from false to true so many times in `duration`, and once it is known it stays known.
    #[track_caller]
    pub fn times(self, count: RangeInclusive<u64>, duration: Duration) -> Result<Outcome> {
        super::measure::rises(&self.shared, &self.condition, count, from_duration(duration))
    }

    #[track_caller]
    fn check(self, window: Window) -> Result<Outcome> {
        let place = Location::caller();
        let outcome = self.shared.watch(place, CheckSpec { condition: self.condition, window })?;
        self.shared.lock().judge(place, outcome)
    }
}
