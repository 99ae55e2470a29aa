//! Sampling a tree of modes.

use std::time::Duration;

use avbus_engine::{CheckSpec, Command, Observation, Subject, Verdict, Window};
use avbus_icd::time::{from_duration, show};
use avbus_icd::{Nanos, Reason, Refusal, suggest};

use super::mode::{Activation, Guard, Trigger};
use super::tick::Steps;
use super::{Component, Mode, Test, Tick};
use crate::Result;
use crate::session::{Session, Shared, Stepper};

/// Only broken invariants can lead from mode to mode in one step, and they may do so in a ring.
const MOST_JUMPS: usize = 1000;

enum Flow {
    Stay,
    Next,
    Jump(String),
    /// All modes end.
    Stop,
}

/// What all modes share in one step.
#[derive(Clone, Copy)]
struct Instant<'a> {
    shared: &'a Shared,
    now: Nanos,
    period: Nanos,
    /// There is none within a mode that ends by the clock.
    patience: Option<Nanos>,
}

struct Sampled {
    mode: Mode,
    period: Nanos,
    patience: Nanos,
}

impl Test {
    /// Starts a component that samples `mode` now and then once a period, and ends with it.
    #[track_caller]
    pub fn modes(&self, period: Duration, mode: Mode) -> Result<Component> {
        let (name, period) = (mode.name.clone(), from_duration(period));
        self.start_stepper(
            &name,
            Sampled { mode, period, patience: self.patience() },
            |sampled, session, me| {
                sampled.mode.connect(session, &[])?;
                session.cue(Subject::Clock(period), me).map(drop)
            },
        )
    }
}

impl Stepper for Sampled {
    fn step(&mut self, shared: &Shared, cue: Observation) -> Result<bool> {
        let instant = Instant { shared, now: cue.time, period: self.period, patience: Some(self.patience) };
        let flow = self.mode.step(instant).inspect_err(|_| self.mode.abandon(shared))?;
        Ok(matches!(flow, Flow::Stay))
    }

    fn is_finite(&self) -> bool {
        true
    }
}

impl Mode {
    /// Follows its conditions, and refuses whatever is wrong in it before anything runs.
    fn connect(&mut self, session: &mut Session, labels: &[&str]) -> Result<()> {
        let mut jumps =
            self.guards.iter().filter_map(|(_, label)| label.as_deref()).chain(self.otherwise.as_deref());
        if let Some(label) = jumps.find(|label| !labels.contains(label)) {
            let message = format!("`{}` jumps to `{label}`, which no `seq` around it has", self.name);
            return Err(Refusal::new(Reason::Unknown, message)
                .hint(suggest(label, labels.iter().copied()))
                .into());
        }
        for (Guard(trigger), _) in &self.guards {
            if let Trigger::Condition(condition, truth) = trigger {
                session.follow_truth(condition, truth)?;
            }
        }
        for invariant in &mut self.invariants {
            invariant.excused_until =
                session.began + session.follow_truth(&invariant.condition, &invariant.truth)?;
        }
        self.assertions.iter().try_for_each(|(condition, _)| session.note_read(condition).map(drop))?;

        let own =
            Vec::from_iter(self.within.iter().filter(|_| !self.is_parallel).map(|mode| mode.name.clone()));
        let labels = Vec::from_iter(own.iter().map(String::as_str).chain(labels.iter().copied()));
        self.within.iter_mut().try_for_each(|mode| mode.connect(session, &labels))
    }

    fn step(&mut self, mut instant: Instant<'_>) -> Result<Flow> {
        let is_new = self.activation.is_none();
        let running =
            || Vec::from_iter((0..self.within.len()).take(if self.is_parallel { usize::MAX } else { 1 }));
        let fresh = || Activation { steps: Steps::default(), assertions: Vec::new(), running: running() };
        let mut tick = self.activation.get_or_insert_with(fresh).steps.next(instant.shared, instant.now);
        if self.guards.iter().any(|(Guard(trigger), _)| matches!(trigger, Trigger::After(_))) {
            instant.patience = None;
        }

        instant.shared.lock().crew.set_section(&self.name);
        let mut flow =
            if is_new { self.enter(&mut tick)? } else { self.try_guards(&tick, instant.patience)? };
        if let Flow::Stay = flow {
            flow = self.try_invariants(&tick);
        }
        if let Flow::Stay = flow {
            self.each_step.iter_mut().try_for_each(|action| tick.repeat(Some(instant.period), action))?;
            flow = if tick.goes_on { self.step_within(instant)? } else { Flow::Stop };
        }
        if !matches!(flow, Flow::Stay) && !self.leave(tick)? {
            return Ok(Flow::Stop);
        }
        Ok(flow)
    }

    fn enter(&mut self, tick: &mut Tick<'_>) -> Result<Flow> {
        self.on_entry.iter_mut().try_for_each(|action| action(tick))?;
        for (condition, place) in &self.assertions {
            let check = CheckSpec { condition: condition.clone(), window: Window::Always };
            let task = tick.shared.lock().leave_check(place, check)?;
            self.activation.iter_mut().for_each(|activation| activation.assertions.push(task));
        }
        Ok(Flow::Stay)
    }

    fn try_guards(&mut self, tick: &Tick<'_>, patience: Option<Nanos>) -> Result<Flow> {
        let duration = tick.now - tick.began;
        for (Guard(trigger), label) in &mut self.guards {
            let fires = match trigger {
                Trigger::Condition(_, truth) => *truth.lock() == Some(true),
                Trigger::After(limit) => duration >= *limit,
                Trigger::Test(test) => test(tick)?,
            };
            if fires {
                return Ok(label.clone().map_or(Flow::Next, Flow::Jump));
            }
        }
        if patience.is_some_and(|patience| duration >= patience) && !self.ends_by_itself() {
            let seen = format!("no guard was true in {}", show(duration));
            tick.report(self.place, Verdict::Inconclusive, &format!("`{}` ends", self.name), &seen);
            return Ok(Flow::Stop);
        }
        Ok(Flow::Stay)
    }

    /// Whether it does once those within it have, with no jump that could lead in a ring.
    fn ends_by_itself(&self) -> bool {
        let jumps =
            |mode: &Self| mode.otherwise.is_some() || mode.guards.iter().any(|(_, label)| label.is_some());
        !self.within.is_empty() && !self.within.iter().any(jumps)
    }

    fn try_invariants(&mut self, tick: &Tick<'_>) -> Flow {
        for invariant in &mut self.invariants {
            let truth = *invariant.truth.lock();
            invariant.was_known |= truth.is_some();
            invariant.is_broken =
                truth != Some(true) && (invariant.was_known || tick.now > invariant.excused_until);
            if !invariant.is_broken {
                continue;
            }
            let Some(label) = &self.otherwise else {
                let what = if truth.is_some() { "false" } else { "unknown" };
                let seen = format!("{what} after {}", show(tick.now - tick.began));
                tick.report(
                    invariant.place,
                    Verdict::Fail,
                    &format!("invariant {}", invariant.condition),
                    &seen,
                );
                return Flow::Stop;
            };
            return Flow::Jump(label.clone());
        }
        Flow::Stay
    }

    fn step_within(&mut self, instant: Instant<'_>) -> Result<Flow> {
        let Some(Activation { running, .. }) = self.activation.as_mut().filter(|_| !self.within.is_empty())
        else {
            return Ok(Flow::Stay);
        };
        let (mut at, mut jumps) = (0, 0);
        while let Some(&place) = running.get(at) {
            let next = match self.within[place].step(instant)? {
                Flow::Stay => {
                    at += 1;
                    continue;
                }
                Flow::Next => Some(place + 1).filter(|&next| !self.is_parallel && next < self.within.len()),
                Flow::Jump(label) => {
                    match self.within.iter().position(|mode| !self.is_parallel && mode.name == label) {
                        None => return Ok(Flow::Jump(label)),
                        found => found,
                    }
                }
                Flow::Stop => return Ok(Flow::Stop),
            };
            running.splice(at..=at, next);
            jumps += 1;
            if jumps > MOST_JUMPS + self.within.len() {
                let message = format!("the modes of `{}` jump in a ring, with no time passing", self.name);
                return Err(Refusal::new(Reason::Conflict, message).into());
            }
        }
        Ok(if running.is_empty() { Flow::Next } else { Flow::Stay })
    }

    /// Ends it and those within it, from the inside out. Returns whether the other modes go on.
    fn leave(&mut self, mut tick: Tick<'_>) -> Result<bool> {
        for mode in &mut self.within {
            if let Some(activation) = &mut mode.activation {
                let inner = activation.steps.next(tick.shared, tick.now);
                tick.goes_on &= mode.leave(inner)?;
            }
        }
        tick.shared.lock().crew.set_section(&self.name);
        for invariant in self.invariants.iter().filter(|invariant| !invariant.is_broken) {
            let expected = format!("invariant {}", invariant.condition);
            match (invariant.was_known, &self.otherwise) {
                (false, _) => tick.report(invariant.place, Verdict::Inconclusive, &expected, "never known"),
                (true, None) => tick.report(invariant.place, Verdict::Pass, &expected, "true at each step"),
                // It only steers.
                (true, Some(_)) => {}
            }
        }
        self.abandon(tick.shared);
        self.on_exit.iter_mut().try_for_each(|action| action(&mut tick))?;
        Ok(tick.goes_on)
    }

    /// Ends its assertions, and those of the modes within it.
    fn abandon(&mut self, shared: &Shared) {
        self.within.iter_mut().for_each(|mode| mode.abandon(shared));
        let assertions = self.activation.take().map(|activation| activation.assertions).unwrap_or_default();
        if !assertions.is_empty() {
            // If the bench has failed, the next wait says so.
            let _ = shared.lock().execute(assertions.into_iter().map(Command::Conclude).collect());
        }
    }
}
