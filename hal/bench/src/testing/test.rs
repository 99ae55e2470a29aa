//! What a case's body and a sequential component are given.

use std::ops::Deref;
use std::panic::Location;
use std::time::Duration;

use avbus_engine::{Observation, Outcome, Subject, Verdict};
use avbus_icd::Nanos;
use avbus_icd::time::{SECOND, from_duration};

use super::tick::Steps;
use super::{Body, Tick};
use crate::session::{Cell, Place, Session, Shared, Stepper, truth_of};
use crate::signal::Comparison;
use crate::{Bench, Failure, Part, Result};

const PATIENCE: Nanos = 3600 * SECOND;

/// A running case. It is a [`Bench`] too, and what lets a component wait.
///
/// Components take turns: one runs until it waits, and then the steps that are due do, and then the other threads
/// in the order of their starts. A case ends when its body and all components that can end have done so, or when
/// its body ends with an error.
pub struct Test {
    bench: Bench,
    patience: Cell<Nanos>,
}

/// A component that was started.
#[derive(Clone, Copy, Debug)]
pub struct Component(usize);

impl Deref for Test {
    type Target = Bench;

    fn deref(&self) -> &Bench {
        &self.bench
    }
}

impl Test {
    pub(super) fn new(shared: &Shared) -> Self {
        Self { bench: Bench::borrowing(shared), patience: Cell::new(PATIENCE) }
    }

    /// The time since the bench began, as of the last wait.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.shared.lock().now)
    }

    /// Names the checks that follow in this component, for the report.
    pub fn section(&self, name: &str) {
        self.shared.lock().crew.set_section(name);
    }

    /// Tags the case with a requirement, for the report.
    pub fn verifies(&self, requirement: &str) {
        self.shared.lock().report.requirements.insert(requirement.into());
    }

    /// Chooses when a wait with no limit of its own gives up, as `inconclusive`: for an event, for a message with no
    /// timeout, or for a mode's guard. It is an hour by default.
    pub fn set_patience(&self, patience: Duration) {
        *self.patience.lock() = from_duration(patience);
    }

    pub(super) fn patience(&self) -> Nanos {
        *self.patience.lock()
    }

    /// Counts a check of your own, and fails unless it passed: `expected` says what `is_true` means.
    #[track_caller]
    pub fn check(&self, expected: &str, is_true: bool) -> Result<Outcome> {
        self.judge(if is_true { Verdict::Pass } else { Verdict::Fail }, expected, is_true)
    }

    /// The same for two values that must be equal.
    #[track_caller]
    pub fn check_eq<T: PartialEq + std::fmt::Debug>(
        &self,
        what: &str,
        seen: T,
        expected: T,
    ) -> Result<Outcome> {
        let verdict = if seen == expected { Verdict::Pass } else { Verdict::Fail };
        self.judge(verdict, &format!("{what} is {expected:?}"), format_args!("it is {seen:?}"))
    }

    /// The same for a signal that must be near its reference.
    #[track_caller]
    pub fn check_near(&self, comparison: &Comparison) -> Result<Outcome> {
        self.judge(
            if comparison.is_near() { Verdict::Pass } else { Verdict::Fail },
            &comparison.expected,
            comparison,
        )
    }

    /// Counts that the case could not do what it is for, and fails.
    #[track_caller]
    pub fn inconclusive(&self, expected: &str, why: &str) -> Result<()> {
        self.judge(Verdict::Inconclusive, expected, why).map(drop)
    }

    #[track_caller]
    fn judge(&self, verdict: Verdict, expected: &str, seen: impl ToString) -> Result<Outcome> {
        let mut session = self.shared.lock();
        let now = session.now;
        let outcome = session.outcome(verdict, expected, seen, now..=now);
        session.judge(Location::caller(), outcome)
    }

    /// Starts a component that runs from top to bottom, and can wait. It has its first turn when this one waits.
    #[track_caller]
    pub fn sequential(
        &self,
        name: &str,
        body: impl FnOnce(&Test) -> Result<()> + Send + 'static,
    ) -> Result<Component> {
        let (place, test) =
            (Location::caller(), Self { patience: self.patience.clone(), ..Self::new(&self.shared) });
        let component = self.shared.lock().crew.enlist(name, place);
        let thread = std::thread::Builder::new()
            .name(name.replace('\0', ""))
            .spawn(move || test.shared.take_part(component, place, || body(&test)))
            .map_err(|error| Failure::new(Part::Runner, format!("cannot start `{name}`: {error}")))?;
        self.shared.lock().crew.give_thread(component, thread.thread().id());
        Ok(Component(component))
    }

    /// Starts a component that takes a step now and then once a period, until the case ends.
    #[track_caller]
    pub fn periodic(
        &self,
        name: &str,
        period: Duration,
        body: impl FnMut(&mut Tick<'_>) -> Result<()> + Send + 'static,
    ) -> Result<Component> {
        let period = from_duration(period);
        self.start_stepper(
            name,
            Periodic { period, body: Box::new(body), steps: Steps::default() },
            |_, session, me| session.cue(Subject::Clock(period), me).map(drop),
        )
    }

    /// Starts a component that takes a step whenever `condition` becomes true, also at once, until the case ends.
    #[track_caller]
    pub fn monitor(
        &self,
        name: &str,
        condition: impl Into<String>,
        action: impl FnMut(&mut Tick<'_>) -> Result<()> + Send + 'static,
    ) -> Result<Component> {
        let condition = condition.into();
        let monitor = Monitor {
            condition: (condition.clone(), Location::caller()),
            was_true: None,
            action: Box::new(action),
            steps: Steps::default(),
        };
        self.start_stepper(name, monitor, |_, session, me| {
            session.note_read(&condition)?;
            session.cue(Subject::Condition(condition), me).map(drop)
        })
    }

    /// Waits until a component has ended.
    #[track_caller]
    pub fn join(&self, Component(component): Component) -> Result<()> {
        let has_ended = move |session: &Session| session.crew.has_ended(component);
        let mut session = self.shared.lock();
        session.crew.join(component).map_err(|refusal| session.misuse(refusal))?;
        let is_finite = session.crew.is_finite(component);
        drop(session);
        if is_finite {
            return self.shared.block(has_ended);
        }
        match self.shared.block_within(self.patience(), has_ended)? {
            true => Ok(()),
            false => self.inconclusive("a component stops", "it never did"),
        }
    }

    /// `connect` subscribes to what makes it take its steps.
    #[track_caller]
    pub(super) fn start_stepper<S: Stepper + 'static>(
        &self,
        name: &str,
        mut stepper: S,
        connect: impl FnOnce(&mut S, &mut Session, usize) -> Result<()>,
    ) -> Result<Component> {
        let (place, mut session) = (Location::caller(), self.shared.lock());
        let component = session.crew.enlist(name, place);
        session.checking(place, &format!("`{name}` starts"), |session| {
            connect(&mut stepper, session, component)
        })?;
        session.crew.give_stepper(component, Box::new(stepper));
        Ok(Component(component))
    }
}

struct Periodic {
    period: Nanos,
    body: Body,
    steps: Steps,
}

impl Stepper for Periodic {
    fn step(&mut self, shared: &Shared, cue: Observation) -> Result<bool> {
        let mut tick = self.steps.next(shared, cue.time);
        tick.repeat(Some(self.period), &mut self.body).map(|()| tick.goes_on)
    }
}

struct Monitor {
    condition: (String, Place),
    /// When it was last known.
    was_true: Option<bool>,
    action: Body,
    steps: Steps,
}

impl Stepper for Monitor {
    fn step(&mut self, shared: &Shared, cue: Observation) -> Result<bool> {
        let truth = truth_of(&cue).or(self.was_true);
        if std::mem::replace(&mut self.was_true, truth) == Some(true) || truth != Some(true) {
            return Ok(true);
        }
        let mut tick = Tick { previous: cue.time, ..self.steps.next(shared, cue.time) };
        (self.action)(&mut tick).map(|()| tick.goes_on)
    }

    fn finish(&mut self, shared: &Shared) {
        if let (None, (condition, place)) = (self.was_true, &self.condition) {
            shared.lock().incident(
                Some(place),
                Verdict::Inconclusive,
                &format!("{condition} is known"),
                "it never was",
            );
        }
    }
}
