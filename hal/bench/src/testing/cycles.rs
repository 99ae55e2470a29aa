//! Components that go in step with a message of the SUT's.

use std::collections::VecDeque;
use std::panic::Location;

use avbus_engine::{Observation, Subject, Target, TaskId, Verdict};
use avbus_icd::Nanos;
use avbus_icd::time::show;

use super::tick::Steps;
use super::{Body, Component, Test, Tick};
use crate::session::{Cell, Place, Shared, Stepper};
use crate::{Message, Result, Rx};

/// What a cyclic component does, stage after stage. Each arrival of its message is one cycle of one stage.
#[derive(Default)]
#[must_use = "nothing runs until this is given to `Test::cyclic`"]
pub struct Cycles(VecDeque<Stage>);

struct Stage {
    most: u64,
    condition: Option<(String, Cell<Option<bool>>)>,
    body: Body,
    steps: Steps,
    place: Place,
}

impl Cycles {
    /// No stage yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a stage of one cycle.
    #[track_caller]
    pub fn once(self, body: impl FnMut(&mut Tick<'_>) -> Result<()> + Send + 'static) -> Self {
        self.times(1, body)
    }

    /// Adds a stage of so many cycles.
    #[track_caller]
    pub fn times(
        mut self,
        cycles: u64,
        body: impl FnMut(&mut Tick<'_>) -> Result<()> + Send + 'static,
    ) -> Self {
        let (body, place) = (Box::new(body), Location::caller());
        self.0.push_back(Stage { most: cycles, condition: None, body, steps: Steps::default(), place });
        self
    }

    /// Adds a stage that lasts while `condition` holds, for `most` cycles at most. The first cycle in which it is
    /// false goes to the next stage. If it is unknown, the component ends as `inconclusive`.
    #[track_caller]
    pub fn as_long_as(
        self,
        condition: impl Into<String>,
        most: u64,
        body: impl FnMut(&mut Tick<'_>) -> Result<()> + Send + 'static,
    ) -> Self {
        let mut cycles = self.times(most, body);
        if let Some(stage) = cycles.0.back_mut() {
            stage.condition = Some((condition.into(), Cell::default()));
        }
        cycles
    }
}

struct Cyclic {
    stages: VecDeque<Stage>,
    path: String,
    period: Option<Nanos>,
    /// How long its message may stay away, and the verdict if it does.
    limit: (Nanos, Verdict),
    watchdog: Option<TaskId>,
    last: Option<Nanos>,
    place: Place,
}

impl Test {
    /// Starts a component that takes a step each time that `message` arrives, and ends after its last stage.
    /// It fails if the message goes stale meanwhile.
    #[track_caller]
    pub fn cyclic(&self, name: &str, message: &Message<Rx>, cycles: Cycles) -> Result<Component> {
        let found = message.resolved();
        let cyclic = Cyclic {
            stages: cycles.0,
            path: found.path.clone(),
            period: found.period,
            limit: found
                .timeout
                .map_or((self.patience(), Verdict::Inconclusive), |timeout| (timeout, Verdict::Fail)),
            watchdog: None,
            last: None,
            place: Location::caller(),
        };
        self.start_stepper(name, cyclic, |cyclic, session, me| {
            session.note_checked(found)?;
            for (condition, truth) in cyclic.stages.iter().filter_map(|stage| stage.condition.as_ref()) {
                session.follow_truth(condition, truth)?;
            }
            cyclic.watchdog = Some(session.cue(Subject::Clock(cyclic.limit.0), me)?);
            session.cue(Subject::Message(Target::Resolved(found.element)), me).map(drop)
        })
    }
}

impl Stepper for Cyclic {
    fn step(&mut self, shared: &Shared, cue: Observation) -> Result<bool> {
        let ((limit, verdict), last) = (self.limit, *self.last.get_or_insert(cue.time));
        if cue.time > last + limit {
            let tick = Tick { previous: last, ..Steps::default().next(shared, last + limit) };
            tick.report(
                self.place,
                verdict,
                &format!("{} keeps coming", self.path),
                &format!("none came for {}", show(limit)),
            );
            return Ok(false);
        }
        if Some(cue.task) == self.watchdog {
            return Ok(!self.stages.is_empty());
        }
        self.last = Some(cue.time);
        while let Some(stage) = self.stages.front_mut() {
            let mut tick = stage.steps.next(shared, cue.time);
            let (condition, truth) =
                stage.condition.as_ref().map_or(("", Some(true)), |(text, truth)| (text, *truth.lock()));
            match truth {
                Some(true) if stage.most > 0 => {
                    tick.repeat(self.period.filter(|_| stage.most > 1), &mut stage.body)?;
                    self.stages.pop_front_if(|stage| stage.steps.count == stage.most);
                    return Ok(tick.goes_on && !self.stages.is_empty());
                }
                None => {
                    tick.report(
                        stage.place,
                        Verdict::Inconclusive,
                        &format!("{condition} is known"),
                        "it is not",
                    );
                    return Ok(false);
                }
                Some(_) => drop(self.stages.pop_front()),
            }
        }
        Ok(false)
    }

    fn is_finite(&self) -> bool {
        true
    }
}
