//! The components of a test case, and the rules between them.

use std::collections::{BTreeMap, VecDeque};
use std::thread::{self, ThreadId};

use avbus_engine::{Command, Observation, Window};
use avbus_icd::time::show;
use avbus_icd::{Element, Nanos, Reason, Refusal};

use super::evidence::{Use, Uses};
use super::{Place, Session, Shared, Site};
use crate::Result;

/// The body of a component that cannot wait.
pub(crate) trait Stepper: Send {
    /// Acts on one sample, and returns whether to go on.
    fn step(&mut self, shared: &Shared, cue: Observation) -> Result<bool>;

    /// Learns that its case has run to its end.
    fn finish(&mut self, _shared: &Shared) {}

    /// Whether it ends by itself, so that its case waits for it.
    fn is_finite(&self) -> bool {
        false
    }
}

pub(super) type Readiness = Box<dyn Fn(&Session) -> bool + Send>;

#[derive(Default)]
pub(super) struct Member {
    /// The case's own body has none.
    pub name: Option<String>,
    /// Where it was started.
    pub place: Option<Place>,
    section: Option<String>,
    pub thread: Option<ThreadId>,
    /// What its thread waits for.
    pub waits: Option<Readiness>,
    /// It is taken out while it runs.
    pub stepper: Option<Box<dyn Stepper>>,
    joins: Option<usize>,
    is_finite: bool,
    pub has_ended: bool,
}

pub(crate) struct Crew {
    /// The case's own body, and then the others in the order of their starts.
    pub(super) members: Vec<Member>,
    /// The member whose thread may run.
    pub(super) turn: usize,
    /// The member whose step that thread is in.
    pub(super) stepping: Option<usize>,
    pub(super) due: VecDeque<(usize, Observation)>,
    /// The period of the body that runs now, if it is one that repeats.
    pub period: Option<Nanos>,
    drivers: BTreeMap<Element, usize>,
    /// Set once a component has acted more than its period late.
    pub(super) late: Option<String>,
    /// Set once the case's body has ended with an error. No component can wait from then on.
    pub(super) is_called_off: bool,
}

impl Default for Crew {
    fn default() -> Self {
        let (stepping, due, period, drivers, late) = Default::default();
        Self {
            members: vec![Member::default()],
            turn: 0,
            stepping,
            due,
            period,
            drivers,
            late,
            is_called_off: false,
        }
    }
}

impl Crew {
    /// Adds a component that has yet to get its body, and returns its number.
    pub fn enlist(&mut self, name: &str, place: Place) -> usize {
        if self.members.len() == 1 {
            self.members[0].thread = Some(thread::current().id());
        }
        self.members.push(Member {
            name: Some(name.into()),
            place: Some(place),
            has_ended: true,
            ..Member::default()
        });
        self.members.len() - 1
    }

    pub fn give_stepper(&mut self, component: usize, stepper: Box<dyn Stepper>) {
        let member = &mut self.members[component];
        (member.is_finite, member.has_ended) = (stepper.is_finite(), false);
        member.stepper = Some(stepper);
    }

    pub fn give_thread(&mut self, component: usize, thread: ThreadId) {
        let member = &mut self.members[component];
        (member.thread, member.is_finite, member.has_ended) = (Some(thread), true, false);
        member.waits = Some(Box::new(|_| true));
    }

    pub fn has_ended(&self, component: usize) -> bool {
        self.members.get(component).is_none_or(|member| member.has_ended)
    }

    pub fn is_finite(&self, component: usize) -> bool {
        self.members.get(component).is_some_and(|member| member.is_finite)
    }

    /// Whether all that remain would go on for ever.
    pub fn is_through(&self) -> bool {
        self.members.iter().all(|member| member.has_ended || !member.is_finite)
    }

    pub fn is_alone(&self) -> bool {
        self.members[1..].iter().all(|member| member.has_ended)
    }

    /// Ends those that take steps. Their bodies may hold faults, and so must be dropped with the session unlocked.
    pub(super) fn dismiss(&mut self) -> Vec<(usize, Box<dyn Stepper>)> {
        let end = |(component, member): (usize, &mut Member)| {
            let stepper = member.stepper.take()?;
            member.has_ended = true;
            Some((component, stepper))
        };
        self.members.iter_mut().enumerate().filter_map(end).collect()
    }

    /// Notes whose end the running thread waits for, unless that one waits for its end.
    pub fn join(&mut self, other: usize) -> Result<(), Refusal> {
        let awaited = |&member: &usize| self.members.get(member)?.joins.filter(|&next| !self.has_ended(next));
        if std::iter::successors(Some(other), awaited)
            .take(self.members.len())
            .any(|member| member == self.turn)
        {
            return Err(Refusal::new(
                Reason::Conflict,
                format!("{} would wait for its own end", self.name(self.turn)),
            ));
        }
        self.members[self.turn].joins = Some(other);
        Ok(())
    }

    fn running(&self) -> usize {
        self.stepping.unwrap_or(self.turn)
    }

    fn name(&self, member: usize) -> String {
        self.members[member].name.as_ref().map_or("the case's body".into(), |name| format!("`{name}`"))
    }

    pub fn set_section(&mut self, name: &str) {
        let running = self.running();
        name.clone_into(self.members[running].section.get_or_insert_default());
    }

    pub fn site(&self, place: Option<Place>) -> Site {
        let member = &self.members[self.running()];
        let (component, section) = (member.name.clone(), member.section.clone());
        Site { place: place.or(member.place), component, section, repeats: self.stepping.is_some() }
    }

    /// Returns whether the component wants more.
    pub(super) fn cue(&mut self, component: usize, observation: Observation) -> bool {
        let goes_on = !self.has_ended(component);
        self.due.extend(goes_on.then_some((component, observation)));
        goes_on
    }

    pub fn may_wait(&self) -> Result<(), Refusal> {
        if let Some(stepping) = self.stepping {
            let refusal = Refusal::new(Reason::Conflict, format!("{} cannot wait", self.name(stepping)));
            return Err(refusal.hint("check with its `Tick`, or make it a sequential component"));
        }
        if !self.is_alone() && self.members[self.turn].thread != Some(thread::current().id()) {
            let refusal =
                Refusal::new(Reason::Conflict, "a thread that is no component cannot wait beside them");
            return Err(refusal.hint("start it with `Test::sequential`"));
        }
        Ok(())
    }

    /// Refuses what whoever runs now may not do, and makes it the driver of what it sets.
    pub(super) fn admit(&mut self, commands: &[Command], uses: &Uses) -> Result<(), Refusal> {
        let running = self.running();
        if let Some(period) = self.period
            && commands.iter().filter_map(length).any(|length| length > period)
        {
            let name = self.name(running);
            let message =
                format!("{name} starts an action that lasts longer than its period of {}", show(period));
            return Err(Refusal::new(Reason::OutOfRange, message).hint("start it once, or make it shorter"));
        }
        let stimulated =
            uses.iter().filter(|(how, _)| *how == Use::Stimulated).flat_map(|(_, all)| all.iter());
        let driven = stimulated.filter(|found| found.element.as_param().is_some());
        for param in driven.clone() {
            if let Some(&other) = self.drivers.get(&param.element)
                && other != running
                && !self.has_ended(other)
            {
                let (other, running) = (self.name(other), self.name(running));
                let message = format!("{running} cannot drive {}, since {other} does", param.path);
                return Err(Refusal::new(Reason::Conflict, message)
                    .hint("let one drive it, and share data with that one"));
            }
        }
        // The case's body only gives values to start from.
        self.drivers.extend(driven.filter(|_| running > 0).map(|param| (param.element, running)));
        Ok(())
    }

    /// Learns that a command took effect so long after the instant that it was a reaction to.
    pub(super) fn note_effect(&mut self, delay: Nanos) {
        if self.period.is_some_and(|period| delay > period) && self.late.is_none() {
            self.late = Some(format!(
                "{} acted {} late, which is more than its period",
                self.name(self.running()),
                show(delay)
            ));
        }
    }
}

/// How long a command goes on, if it is timed.
fn length(command: &Command) -> Option<Nanos> {
    match command {
        Command::Stimulate { waveform, .. } => Some(waveform.duration().unwrap_or(Nanos::MAX)),
        Command::Inject(fault) => Some(fault.after.saturating_add(fault.duration?)),
        Command::Check(check) => match check.window {
            Window::Within { limit: length, .. } | Window::For(length) => Some(length),
            Window::Always => None,
        },
        _ => None,
    }
}
