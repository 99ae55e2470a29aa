//! Modes: sampled behaviour, put together as a tree.

use std::panic::Location;
use std::time::Duration;

use avbus_engine::TaskId;
use avbus_icd::Nanos;
use avbus_icd::time::from_duration;

use super::tick::Steps;
use super::{Body, Tick};
use crate::session::{Cell, Place};
use crate::{Condition, Result};

/// A stretch of behaviour that [`Test::modes`](super::Test::modes) samples. A function that returns one is a mode
/// with parameters, and other modes can be among them.
///
/// In its first step a mode's entry actions run. In each later one its guards are tried first, in their order, and
/// the first that is true ends it; what follows begins in the same step. Otherwise its invariants are looked at,
/// its step actions run, and then the modes within it.
#[must_use = "nothing runs until this is given to `Test::modes`"]
pub struct Mode {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) is_parallel: bool,
    pub(super) within: Vec<Mode>,
    pub(super) on_entry: Vec<Body>,
    pub(super) each_step: Vec<Body>,
    pub(super) on_exit: Vec<Body>,
    pub(super) assertions: Vec<(String, Place)>,
    pub(super) invariants: Vec<Invariant>,
    /// Where a broken invariant leads.
    pub(super) otherwise: Option<String>,
    /// Each with the label that it jumps to.
    pub(super) guards: Vec<(Guard, Option<String>)>,
    pub(super) activation: Option<Activation>,
}

pub(super) struct Invariant {
    pub condition: String,
    pub truth: Cell<Option<bool>>,
    pub place: Place,
    /// Until this time its first messages may not have come, and then it is not broken by being unknown.
    pub excused_until: Nanos,
    pub was_known: bool,
    pub is_broken: bool,
}

/// One stay in a mode.
pub(super) struct Activation {
    pub steps: Steps,
    pub assertions: Vec<TaskId>,
    /// The places of the modes within it that run.
    pub running: Vec<usize>,
}

/// What ends a mode: a [`Condition`] or its text, which is not true while it is unknown; a `Duration` in the mode;
/// or [your own test](Guard::when).
pub struct Guard(pub(super) Trigger);

type Question = Box<dyn FnMut(&Tick<'_>) -> Result<bool> + Send>;

pub(super) enum Trigger {
    Condition(String, Cell<Option<bool>>),
    After(Nanos),
    Test(Question),
}

impl Guard {
    /// One that is true when `test` says so.
    pub fn when(test: impl FnMut(&Tick<'_>) -> Result<bool> + Send + 'static) -> Self {
        Self(Trigger::Test(Box::new(test)))
    }
}

impl From<Condition> for Guard {
    fn from(condition: Condition) -> Self {
        Self(Trigger::Condition(condition.into(), Cell::default()))
    }
}

impl From<&str> for Guard {
    fn from(condition: &str) -> Self {
        Condition::from(condition).into()
    }
}

impl From<Duration> for Guard {
    fn from(duration: Duration) -> Self {
        Self(Trigger::After(from_duration(duration)))
    }
}

impl Mode {
    /// One with no others within it. It goes on until a guard ends it, or one of a mode around it.
    #[track_caller]
    pub fn cont(name: &str) -> Self {
        Self {
            name: name.into(),
            place: Location::caller(),
            is_parallel: false,
            within: Vec::new(),
            on_entry: Vec::new(),
            each_step: Vec::new(),
            on_exit: Vec::new(),
            assertions: Vec::new(),
            invariants: Vec::new(),
            otherwise: None,
            guards: Vec::new(),
            activation: None,
        }
    }

    /// Modes one after another. Their names are the labels for jumps. It ends when the last does.
    #[track_caller]
    pub fn seq(name: &str, modes: impl IntoIterator<Item = Self>) -> Self {
        Self { within: modes.into_iter().collect(), ..Self::cont(name) }
    }

    /// Modes side by side. It ends when all of them have.
    #[track_caller]
    pub fn par(name: &str, modes: impl IntoIterator<Item = Self>) -> Self {
        Self { is_parallel: true, ..Self::seq(name, modes) }
    }

    /// Adds an action for when it begins.
    pub fn on_entry(mut self, action: impl FnMut(&mut Tick<'_>) -> Result<()> + Send + 'static) -> Self {
        self.on_entry.push(Box::new(action));
        self
    }

    /// Adds an action for each of its steps.
    pub fn each_step(mut self, action: impl FnMut(&mut Tick<'_>) -> Result<()> + Send + 'static) -> Self {
        self.each_step.push(Box::new(action));
        self
    }

    /// Adds an action for when it ends, also if a mode around it does.
    pub fn on_exit(mut self, action: impl FnMut(&mut Tick<'_>) -> Result<()> + Send + 'static) -> Self {
        self.on_exit.push(Box::new(action));
        self
    }

    /// Adds a check that `condition` holds from its entry to its exit. That sees every message, also between
    /// steps. If it fails, the mode goes on.
    #[track_caller]
    pub fn assert(mut self, condition: impl Into<String>) -> Self {
        self.assertions.push((condition.into(), Location::caller()));
        self
    }

    /// Adds a condition without which it cannot go on. If that is not true at a step, all modes end with the
    /// verdict `fail`, unless there is an [`otherwise`](Mode::otherwise).
    #[track_caller]
    pub fn invariant(mut self, condition: impl Into<String>) -> Self {
        let (condition, place) = (condition.into(), Location::caller());
        self.invariants.push(Invariant {
            condition,
            truth: Cell::default(),
            place,
            excused_until: 0,
            was_known: false,
            is_broken: false,
        });
        self
    }

    /// Makes a broken invariant a jump to `label`.
    pub fn otherwise(self, label: &str) -> Self {
        Self { otherwise: Some(label.into()), ..self }
    }

    /// Adds a guard that ends it, so that the next mode follows.
    pub fn until(mut self, guard: impl Into<Guard>) -> Self {
        self.guards.push((guard.into(), None));
        self
    }

    /// Adds a guard that ends it and jumps to a mode in the nearest `seq` around it that has one named `label`.
    pub fn jump(mut self, guard: impl Into<Guard>, label: &str) -> Self {
        self.guards.push((guard.into(), Some(label.into())));
        self
    }
}
