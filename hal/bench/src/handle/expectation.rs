//! An expectation that still lacks its window.

use std::time::Duration;

use avbus_engine::{CheckSpec, Outcome, Window};
use avbus_icd::time::from_duration;

use crate::Result;
use crate::bench::Shared;

/// A condition that waits to be told when it must be true. Only messages that come after that count.
///
/// Each method blocks until the check is decided, counts it towards the verdict, and fails unless it passed.
#[must_use = "nothing is checked until `within`, `between` or `holds_for` is called"]
pub struct Expectation {
    shared: Shared,
    condition: String,
}

impl Expectation {
    pub(crate) fn new(shared: &Shared, condition: String) -> Self {
        Self { shared: shared.clone(), condition }
    }

    /// It becomes true within `limit`.
    pub fn within(self, limit: Duration) -> Result<Outcome> {
        self.between(Duration::ZERO, limit)
    }

    /// It becomes true within `limit`, and not before `not_before`.
    pub fn between(self, not_before: Duration, limit: Duration) -> Result<Outcome> {
        self.check(Window::Within { limit: from_duration(limit), not_before: from_duration(not_before) })
    }

    /// It stays true for `duration`.
    pub fn holds_for(self, duration: Duration) -> Result<Outcome> {
        self.check(Window::For(from_duration(duration)))
    }

    fn check(self, window: Window) -> Result<Outcome> {
        let mut session = self.shared.lock();
        let outcome = session.watch(CheckSpec { condition: self.condition, window })?;
        session.judge(outcome)
    }
}
