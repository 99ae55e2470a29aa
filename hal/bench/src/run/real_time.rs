//! The runner that follows a clock, on a thread that does nothing but move traffic.

use std::collections::HashMap;
use std::io;
use std::num::NonZeroU64;
use std::os::fd::{AsFd, OwnedFd};

use avbus_drivers::Clock;
use avbus_engine::{Command, Event, Owner};
use avbus_icd::Nanos;
use avbus_icd::time::{MICROSECOND, MILLISECOND};
use rustix::event::{PollFd, PollFlags};

use super::hub::{Client, Inbox, Job, Mailbox};
use super::{Rig, Stop, Worker};
use crate::connection::{Answer, Connection, Mode};
use crate::control::Server;
use crate::{Failure, Part};

/// How early the thread wakes to spin up to a send: a sleep usually overshoots by less.
const SPIN_AHEAD: Nanos = 100 * MICROSECOND;
/// It spins for at most one part in this many of the time between two sends.
const SPIN_SHARE: Nanos = 10;
/// `poll` may oversleep by a thousandth of its timeout, and the stop flag wants a look now and then.
const LONGEST_SLEEP: Nanos = 20 * MILLISECOND;
/// Clients cannot keep the thread from sending.
const JOBS_PER_TURN: usize = 16;

/// How the wire thread waits for its next send on a real port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Timing {
    /// It sleeps, and spins only for the last moment.
    #[default]
    Sleep,
    /// It never sleeps, and takes a whole core.
    Spin,
}

/// The connection of the process that owns a bench in real time.
pub(crate) struct RealTime {
    client: Client,
    wire: Worker,
    server: Option<Server>,
}

impl RealTime {
    pub fn start(
        rig: Rig,
        inbox: Inbox,
        clock: Clock,
        timing: Timing,
        stop: Stop,
        server: Option<Server>,
    ) -> Result<Self, Failure> {
        let client = inbox.hub.join()?;
        let real_ports = inbox.hub.config.has_real_port();
        let spins = inbox.hub.config.buses.iter().any(|bus| bus.traits.real && !bus.traits.keeps_time);
        let timing = Some(timing).filter(|_| spins && !clock.is_emulated());
        let wire =
            Wire { rig, inbox, clock, timing, stop, real_ports, clients: HashMap::new(), last_send: 0 };
        Ok(Self { client, wire: Worker::spawn("wire", || wire.run())?, server })
    }
}

impl Connection for RealTime {
    fn request(&mut self, commands: Vec<Command>, mode: Mode) -> Result<Answer, Failure> {
        self.client.request(commands, mode)
    }

    fn next_event(&mut self) -> Result<Event, Failure> {
        self.client.next_event()
    }

    fn wait_for_stop(&mut self) {
        self.client.hub.wait_for_stop();
    }

    fn close(self: Box<Self>) -> Result<(), Failure> {
        // It may have stopped already; joining says why.
        let _ = self.client.hub.submit(Job::Stop);
        let result = self.wire.join();
        drop(self.server);
        result
    }
}

struct Wire {
    rig: Rig,
    inbox: Inbox,
    clock: Clock,
    /// There is none if no send needs to be exact.
    timing: Option<Timing>,
    stop: Stop,
    real_ports: bool,
    clients: HashMap<Owner, Mailbox>,
    last_send: Nanos,
}

impl Wire {
    fn run(mut self) -> Result<(), Failure> {
        let ended = self.turn_until_stopped();
        if let Err(failure) = &ended {
            // Before any client can find its mailbox gone and ask why.
            let _ = self.inbox.hub.failure.set(failure.clone());
        }
        let now = self.now();
        self.clients.keys().for_each(|&owner| self.rig.bench.engine.release(now, owner));
        ended.and(self.rig.bench.close())
    }

    fn turn_until_stopped(&mut self) -> Result<(), Failure> {
        let failure = |error: io::Error| Failure::new(Part::Runner, error);
        rustix::thread::set_current_timer_slack(NonZeroU64::new(1)).map_err(|error| failure(error.into()))?;
        let wakers = [self.inbox.hub.doorbell.as_fd()].into_iter().chain(self.rig.bench.wakers());
        let wakers: Vec<OwnedFd> =
            wakers.map(|fd| fd.try_clone_to_owned()).collect::<Result<_, _>>().map_err(failure)?;
        let mut polled: Vec<_> = wakers.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        loop {
            let now = self.now();
            self.rig.take_in(now)?;
            if !self.do_jobs(now) {
                return Ok(());
            }
            let now = self.spin_to_send(now);
            if self.stop.is_due(now) {
                return Ok(());
            }
            self.rig.put_out(now)?;
            self.rig.bench.pass_on_events(|owner, event| {
                if let Some(client) = self.clients.get_mut(&owner) {
                    client.deliver(event);
                }
            });
            let next_flush = self.rig.bench.offer_to_taps(now)?;

            let send = self.rig.next_transmission().map(|due| due.saturating_sub(self.spin_before(due)));
            let wake =
                [send, self.rig.next_intake(), next_flush, self.stop.time()].into_iter().flatten().min();
            self.sleep_until(wake.unwrap_or(Nanos::MAX), &mut polled).map_err(failure)?;
        }
    }

    /// With no real port nothing can be late: the bench visits every deadline, and the clock only paces it.
    fn now(&self) -> Nanos {
        let now = self.clock.now();
        if self.real_ports { now } else { self.rig.next_deadline().map_or(now, |deadline| deadline.min(now)) }
    }

    /// Returns false when told to stop.
    fn do_jobs(&mut self, now: Nanos) -> bool {
        for job in self.inbox.jobs.try_iter().take(JOBS_PER_TURN) {
            match job {
                Job::Join(owner, mailbox) => drop(self.clients.insert(owner, mailbox)),
                Job::Execute(owner, plan, commands) => {
                    if let Some(client) = self.clients.get(&owner) {
                        let _ = client.answers.try_send(self.rig.bench.execute(now, owner, plan, commands));
                    }
                }
                Job::Leave(owner) => self
                    .clients
                    .remove(&owner)
                    .into_iter()
                    .for_each(|_| self.rig.bench.engine.release(now, owner)),
                Job::Watch(tap) => self.rig.bench.add_watcher(tap),
                Job::Stop => return false,
            }
        }
        true
    }

    fn spin_before(&self, due: Nanos) -> Nanos {
        match self.timing {
            None => 0,
            Some(Timing::Sleep) => SPIN_AHEAD.min(due.saturating_sub(self.last_send) / SPIN_SHARE),
            Some(Timing::Spin) => SPIN_AHEAD,
        }
    }

    /// Waits for a send that is close, and returns the time at which to send.
    fn spin_to_send(&mut self, turn_began: Nanos) -> Nanos {
        if !self.real_ports {
            return turn_began;
        }
        let mut now = self.clock.now();
        if let Some(due) = self.rig.next_transmission().filter(|&due| due <= now + self.spin_before(due)) {
            while now < due {
                std::hint::spin_loop();
                now = self.clock.now();
            }
            self.last_send = now;
        }
        now
    }

    /// Sleeps until `deadline`, a packet or a job. Deadlines are absolute, so no error adds up.
    fn sleep_until(&self, deadline: Nanos, polled: &mut [PollFd<'_>]) -> io::Result<()> {
        let now = self.clock.now();
        let overdue = deadline <= now && !self.clock.is_emulated();
        if overdue || !self.inbox.jobs.is_empty() || self.timing == Some(Timing::Spin) {
            return Ok(());
        }
        polled[0].clear_revents();
        self.clock.wait(deadline.min(now + LONGEST_SLEEP), polled)?;
        if !polled[0].revents().is_empty() {
            rustix::io::read(&self.inbox.hub.doorbell, &mut [0; 8])?;
        }
        Ok(())
    }
}
