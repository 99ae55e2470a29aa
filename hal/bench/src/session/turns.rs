//! Waiting. One thread runs at a time, and the one that waits lets the others and the clock go on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use avbus_engine::{CheckSpec, Command, Observation, Outcome, TaskId, Verdict};
use avbus_icd::Nanos;

use super::{Place, Session, panic_text};
use crate::{Failure, Result};

type Locked<'a> = MutexGuard<'a, Session>;

/// The session that a bench, its handles and its components share. They take turns: with no component, while one
/// call waits, the others wait too.
#[derive(Clone)]
pub(crate) struct Shared(Arc<Inner>);

struct Inner {
    session: Mutex<Session>,
    turn_passed: Condvar,
}

impl Shared {
    pub fn new(session: Session) -> Self {
        Self(Arc::new(Inner { session: Mutex::new(session), turn_passed: Condvar::new() }))
    }

    pub fn lock(&self) -> Locked<'_> {
        // A test that panicked must still be able to end its faults.
        self.0.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets time pass and the components run, until `is_ready`.
    pub fn block(&self, is_ready: impl Fn(&Session) -> bool + Send + Clone + 'static) -> Result<()> {
        let mut session = self.lock();
        session.may_wait()?;
        let me = session.crew.turn;
        session.crew.members[me].waits = Some(Box::new(is_ready.clone()));
        let session = self.await_turn(self.pass_turn(session), me);
        let failure = session
            .failure
            .clone()
            .or_else(|| (session.crew.is_called_off && me > 0).then(Failure::called_off));
        failure.filter(|_| !is_ready(&session)).map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Waits until all components that can end have done so, unless they are called off, and then ends the rest.
    pub fn wind_down(&self, place: Place, calls_off: bool) {
        if calls_off {
            self.lock().crew.is_called_off = true;
            self.dismiss(false);
        }
        self.attempt(place, || {
            // Whatever was started last has its first step.
            if !calls_off && !self.lock().crew.is_alone() {
                self.wait(0)?;
            }
            self.block(|session| session.crew.is_through())
        });
        self.dismiss(true);
    }

    fn dismiss(&self, has_run_out: bool) {
        let steppers = self.lock().crew.dismiss();
        for (component, mut stepper) in steppers.into_iter().filter(|_| has_run_out) {
            self.lock().crew.stepping = Some(component);
            stepper.finish(self);
            self.lock().crew.stepping = None;
        }
    }

    pub fn wait_for(&self, task: TaskId) -> Result<Option<Outcome>> {
        self.block(move |session| session.finished.iter().any(|&(finished, _)| finished == task))?;
        Ok(self.lock().take_finished(task).flatten())
    }

    pub fn wait(&self, duration: Nanos) -> Result<()> {
        let task = self.lock().begin(Command::Wait(duration))?;
        self.wait_for(task).map(drop)
    }

    /// Blocks for `limit` at most, and returns whether `is_ready`.
    pub fn block_within(
        &self,
        limit: Nanos,
        is_ready: impl Fn(&Session) -> bool + Send + Clone + 'static,
    ) -> Result<bool> {
        let (task, is_done) = (self.lock().begin(Command::Wait(limit))?, is_ready.clone());
        self.block(move |session| is_done(session) || session.finished.iter().any(|done| done.0 == task))?;
        let mut session = self.lock();
        session.cancel(task)?;
        Ok(is_ready(&session))
    }

    /// Runs a check to its end, without counting it towards the verdict.
    pub fn watch(&self, place: Place, check: CheckSpec) -> Result<Outcome> {
        let task = self.lock().begin_check(place, check)?;
        Ok(self.wait_for(task)?.ok_or_else(Failure::unexpected_reply)?)
    }

    /// Runs a body of the test's, and counts its error or its panic towards the verdict.
    pub fn attempt<T>(&self, place: Place, body: impl FnOnce() -> Result<T>) -> Option<T> {
        match catch_unwind(AssertUnwindSafe(body)) {
            Ok(result) => result.inspect_err(|error| self.lock().note_error(place, error)).ok(),
            Err(panic) => {
                self.lock().incident(
                    Some(place),
                    Verdict::Fail,
                    "the test does not panic",
                    panic_text(&*panic),
                );
                None
            }
        }
    }

    /// Is the whole life of a sequential component's thread.
    pub fn take_part(&self, me: usize, place: Place, body: impl FnOnce() -> Result<()>) {
        drop(self.await_turn(self.lock(), me));
        self.attempt(place, body);
        let mut session = self.lock();
        session.crew.members[me].has_ended = true;
        drop(self.pass_turn(session));
    }

    fn await_turn<'a>(&'a self, session: Locked<'a>, me: usize) -> Locked<'a> {
        let waited = self.0.turn_passed.wait_while(session, |session| session.crew.turn != me);
        waited.unwrap_or_else(PoisonError::into_inner)
    }

    /// Goes on until some thread can: steps first, then the threads in the order of their starts, then the clock.
    fn pass_turn<'a>(&'a self, mut session: Locked<'a>) -> Locked<'a> {
        loop {
            if let Some((component, cue)) = session.crew.due.pop_front() {
                session = self.step(session, component, cue);
                continue;
            }
            let members = &session.crew.members;
            let ready =
                members.iter().position(|member| member.waits.as_ref().is_some_and(|ready| ready(&session)));
            // After a failure the case's body is the last to wake, so that no thread outlives it.
            let doomed = || members.iter().rposition(|member| member.waits.is_some());
            if let Some(next) = ready.or_else(|| {
                doomed().filter(|&last| session.failure.is_some() || session.crew.is_called_off && last > 0)
            }) {
                session.crew.members[next].waits = None;
                if std::mem::replace(&mut session.crew.turn, next) != next {
                    self.0.turn_passed.notify_all();
                }
                return session;
            }
            match session.pump() {
                Ok(finished) => session.finished.extend(finished),
                Err(failure) => session.failure = Some(failure),
            }
        }
    }

    fn step<'a>(&'a self, mut session: Locked<'a>, component: usize, cue: Observation) -> Locked<'a> {
        let member = &mut session.crew.members[component];
        let Some((mut stepper, place)) = member.stepper.take().zip(member.place) else { return session };
        session.crew.stepping = Some(component);
        drop(session);
        let goes_on = self.attempt(place, || stepper.step(self, cue)) == Some(true);
        let stepper = goes_on.then_some(stepper);

        let mut session = self.lock();
        (session.crew.stepping, session.crew.period) = (None, None);
        let member = &mut session.crew.members[component];
        (member.stepper, member.has_ended) = (stepper, !goes_on);
        session
    }
}
