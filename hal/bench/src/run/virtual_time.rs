//! The runner that jumps from deadline to deadline, on the caller's own thread and only while the caller waits.

use std::collections::VecDeque;

use avbus_engine::{Command, Event, Owner};
use avbus_icd::Nanos;

use super::{Rig, Stop};
use crate::connection::{Answer, Connection, Mode};
use crate::{Failure, Part};

const ONLY_CLIENT: Owner = Owner(0);

/// Between calls it stands at the point of an instant where commands come: after the checks, before the sends.
pub(crate) struct VirtualTime {
    rig: Rig,
    stop: Stop,
    now: Nanos,
    events: VecDeque<Event>,
    failure: Option<Failure>,
}

impl VirtualTime {
    pub fn new(mut rig: Rig, stop: Stop) -> Result<Self, Failure> {
        rig.take_in(0)?;
        Ok(Self { rig, stop, now: 0, events: VecDeque::new(), failure: None })
    }

    fn check_alive(&self) -> Result<(), Failure> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None if self.stop.is_due(self.now) => Err(Failure::stopped()),
            None => Ok(()),
        }
    }

    fn step(&mut self) -> Result<(), Failure> {
        self.check_alive()?;
        self.try_step().inspect_err(|failure| self.failure = Some(failure.clone()))
    }

    fn try_step(&mut self) -> Result<(), Failure> {
        if !self.rig.owes_a_look(self.now) {
            self.rig.put_out(self.now)?;
            let next = self.rig.sleep(self.now, self.stop.time());
            self.now = next.ok_or_else(|| Failure::new(Part::Runner, "the wait would never end"))?;
        }
        self.rig.take_in(self.now)?;
        self.rig.bench.pass_on_events(|_, event| self.events.push_back(event));
        if !self.events.is_empty() || self.stop.is_due(self.now) {
            self.rig.wake(self.now)?;
            self.rig.bench.pass_on_events(|_, event| self.events.push_back(event));
        }
        self.rig.bench.wait_for_recorder()
    }
}

impl Connection for VirtualTime {
    fn request(&mut self, commands: Vec<Command>, mode: Mode) -> Result<Answer, Failure> {
        self.check_alive()?;
        let plan = mode.plan(self.rig.bench.engine.config(), &commands);
        Ok(self.rig.bench.execute(self.now, ONLY_CLIENT, plan, mode.worth_recording(commands)))
    }

    fn next_event(&mut self) -> Result<Event, Failure> {
        loop {
            match self.events.pop_front() {
                Some(event) => return Ok(event),
                None => self.step()?,
            }
        }
    }

    fn wait_for_stop(&mut self) {
        while self.step().is_ok() {}
    }

    fn close(mut self: Box<Self>) -> Result<(), Failure> {
        self.rig.bench.engine.release(self.now, ONLY_CLIENT);
        let closed = self.rig.bench.close();
        self.failure.map_or(closed, Err)
    }
}
