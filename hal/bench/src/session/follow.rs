//! A client's subscriptions, and the bench's trouble that they may have suffered.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use avbus_engine::{Command, Observation, Subject, TaskId};
use avbus_icd::{Nanos, Value};

use super::{Cell, Session};
use crate::connection::Mode;
use crate::{Failure, Result};

/// Past this many stretches of trouble, the oldest are taken as one.
const MOST_TROUBLES: usize = 1000;

/// Where the samples of one subscription go.
enum Sink {
    /// It returns whether it wants more.
    Call(Box<dyn FnMut(Observation) -> bool + Send>),
    /// The component with this number takes a step.
    Cue(usize),
}

#[derive(Default)]
pub(super) struct Following {
    sinks: BTreeMap<TaskId, Sink>,
    troubles: VecDeque<(RangeInclusive<Nanos>, String)>,
}

impl Following {
    pub fn note_trouble(&mut self, mut since: Nanos, mut until: Nanos, what: String) {
        if let Some((last, _)) = self.troubles.pop_back_if(|(last, _)| *last.end() >= since) {
            (since, until) = (since.min(*last.start()), until.max(*last.end()));
        }
        self.troubles.push_back((since..=until, what));
        if self.troubles.len() > MOST_TROUBLES
            && let Some((oldest, _)) = self.troubles.pop_front()
        {
            self.troubles[0].0 = *oldest.start()..=*self.troubles[0].0.end();
        }
    }
}

/// What a sample of a condition says; `None` is unknown.
pub(crate) fn truth_of(observation: &Observation) -> Option<bool> {
    observation.value.as_ref().map(|value| *value == Value::Bool(true))
}

impl Session {
    /// Gives each sample to `take`, with `state`, for as long as anybody else holds that.
    pub fn subscribe<S: Send + 'static>(
        &mut self,
        subject: Subject,
        state: &Cell<S>,
        take: impl Fn(&mut S, Observation) + Send + 'static,
    ) -> Result<()> {
        let task = self.start_task(Command::Subscribe(subject))?;
        self.attach(task, state, take);
        Ok(())
    }

    /// The same for a subscription that has just been made.
    pub fn attach<S: Send + 'static>(
        &mut self,
        task: TaskId,
        state: &Cell<S>,
        take: impl Fn(&mut S, Observation) + Send + 'static,
    ) {
        let state = state.clone();
        let call = move |observation| {
            take(&mut state.lock(), observation);
            !state.is_last_copy()
        };
        self.following.sinks.insert(task, Sink::Call(Box::new(call)));
    }

    /// Follows a condition, and returns how long its messages may take to come.
    pub fn follow<S: Send + 'static>(
        &mut self,
        condition: &str,
        state: &Cell<S>,
        take: fn(&mut S, Observation),
    ) -> Result<Nanos> {
        self.subscribe(Subject::Condition(condition.into()), state, take)?;
        Ok(self.note_read(condition)?.iter().filter_map(|read| read.timeout).max().unwrap_or(0))
    }

    /// The same where all that is wanted is what it is now.
    pub fn follow_truth(&mut self, condition: &str, truth: &Cell<Option<bool>>) -> Result<Nanos> {
        self.follow(condition, truth, |truth, seen| *truth = truth_of(&seen))
    }

    /// Makes a component take a step for each sample.
    pub fn cue(&mut self, subject: Subject, component: usize) -> Result<TaskId> {
        let task = self.start_task(Command::Subscribe(subject))?;
        self.following.sinks.insert(task, Sink::Cue(component));
        Ok(task)
    }

    pub(super) fn pass_on(&mut self, observation: Observation) -> Result<(), Failure> {
        let task = observation.task;
        let wants_more = match self.following.sinks.get_mut(&task) {
            Some(Sink::Call(call)) => call(observation),
            Some(&mut Sink::Cue(component)) => self.crew.cue(component, observation),
            None => true,
        };
        if wants_more { Ok(()) } else { self.cancel(task) }
    }

    /// Ends a subscription or a wait.
    pub fn cancel(&mut self, task: TaskId) -> Result<(), Failure> {
        self.following.sinks.remove(&task);
        self.take_finished(task);
        self.connection()?.request(vec![Command::Cancel(task)], Mode::Run).map(drop)
    }

    /// What makes the samples of `window` doubtful, if anything does.
    pub fn trouble(&self, window: RangeInclusive<Nanos>) -> Option<&str> {
        let mut troubles = self.following.troubles.iter();
        let found =
            troubles.rfind(|(during, _)| during.start() <= window.end() && window.start() <= during.end());
        found.map(|(_, what)| &**what)
    }
}
