//! How other threads reach the wire thread: through queues, never through a lock that it takes.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use avbus_engine::{Command, Config, Event, Owner, Plan};
use avbus_icd::Nanos;
use crossbeam_channel::{Receiver, Sender, bounded, select_biased, unbounded};
use rustix::event::{EventfdFlags, eventfd};

use super::Tap;
use crate::connection::{Answer, Mode};
use crate::{Failure, Part};

const JOB_QUEUE: usize = 256;
/// A client with this much unread misses samples, rather than fill the memory. It is about 50 MB.
const BACKLOG: usize = 500_000;
/// An event takes about as much memory as so many samples in it.
const EVENT_WEIGHT: usize = 4;

pub(super) enum Job {
    Join(Owner, Mailbox),
    Execute(Owner, Plan, Vec<Command>),
    Leave(Owner),
    Watch(Tap),
    Stop,
}

/// Where the wire thread leaves things for one client. It holds no more than the client asked for.
pub(super) struct Mailbox {
    pub answers: Sender<Answer>,
    events: Sender<Event>,
    /// The weight of those.
    unread: Arc<AtomicUsize>,
    /// The first and the last instant of the samples that were left out since it was last told anything.
    missed: Option<(Nanos, Nanos)>,
}

impl Mailbox {
    pub fn deliver(&mut self, event: Event) {
        if let Event::Seen { time: since @ until, .. } | Event::Trouble { since, until, .. } = event
            && self.unread.load(Ordering::Relaxed) >= BACKLOG
        {
            let (first, last) = self.missed.unwrap_or((since, until));
            self.missed = Some((first.min(since), last.max(until)));
            return;
        }
        let what = || "this client read its samples too slowly, and missed some".into();
        let missed = self.missed.take().map(|(since, until)| Event::Trouble { since, until, what: what() });
        for event in missed.into_iter().chain([event]) {
            self.unread.fetch_add(weight(&event), Ordering::Relaxed);
            // If it has gone, it will be told to leave.
            let _ = self.events.send(event);
        }
    }
}

fn weight(event: &Event) -> usize {
    EVENT_WEIGHT + if let Event::Seen { observations, .. } = event { observations.len() } else { 0 }
}

pub(crate) struct Hub {
    pub config: Arc<Config>,
    jobs: Sender<Job>,
    pub(super) doorbell: OwnedFd,
    last_owner: AtomicU64,
    /// Never carries anything: it is cut off when the wire thread ends, however it ends.
    stopped: Receiver<()>,
    pub(super) failure: OnceLock<Failure>,
}

/// The wire thread's end of a [`Hub`].
pub(crate) struct Inbox {
    pub(super) hub: Arc<Hub>,
    pub(super) jobs: Receiver<Job>,
    _running: Sender<()>,
}

impl Hub {
    pub fn new(config: Arc<Config>) -> Result<(Arc<Self>, Inbox), Failure> {
        let doorbell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)
            .map_err(|error| Failure::new(Part::Runner, error))?;
        let ((jobs, jobs_end), (_running, stopped)) = (bounded(JOB_QUEUE), bounded(0));
        let hub = Arc::new(Self {
            config,
            jobs,
            doorbell,
            last_owner: AtomicU64::new(0),
            stopped,
            failure: OnceLock::new(),
        });
        Ok((hub.clone(), Inbox { hub, jobs: jobs_end, _running }))
    }

    pub fn join(self: &Arc<Self>) -> Result<Client, Failure> {
        let owner = Owner(self.last_owner.fetch_add(1, Ordering::Relaxed));
        let ((answers_end, answers), (events_end, events)) = (bounded(1), unbounded());
        let unread = Arc::<AtomicUsize>::default();
        let mailbox =
            Mailbox { answers: answers_end, events: events_end, unread: unread.clone(), missed: None };
        self.submit(Job::Join(owner, mailbox))?;
        Ok(Client { hub: self.clone(), owner, answers, events, unread })
    }

    pub fn watch(&self, tap: Tap) -> Result<(), Failure> {
        self.submit(Job::Watch(tap))
    }

    pub fn wait_for_stop(&self) {
        let _ = self.stopped.recv();
    }

    pub fn why_stopped(&self) -> Failure {
        self.failure.get().cloned().unwrap_or_else(Failure::stopped)
    }

    pub(super) fn submit(&self, job: Job) -> Result<(), Failure> {
        self.jobs.send(job).map_err(|_| self.why_stopped())?;
        // It fails only when its count is full, and then it rings already.
        let _ = rustix::io::write(&self.doorbell, &1u64.to_ne_bytes());
        Ok(())
    }

    fn receive<T>(&self, from: &Receiver<T>) -> Result<T, Failure> {
        let received = select_biased! {
            recv(from) -> item => item.ok(),
            recv(self.stopped) -> _ => None,
        };
        received.ok_or_else(|| self.why_stopped())
    }
}

/// One client of a bench in real time. Its faults and tasks end when it is dropped.
pub(crate) struct Client {
    pub hub: Arc<Hub>,
    owner: Owner,
    answers: Receiver<Answer>,
    events: Receiver<Event>,
    unread: Arc<AtomicUsize>,
}

impl Client {
    /// Names are resolved and expressions compiled here, on the caller's thread.
    pub fn request(&self, commands: Vec<Command>, mode: Mode) -> Result<Answer, Failure> {
        let plan = mode.plan(&self.hub.config, &commands);
        self.hub.submit(Job::Execute(self.owner, plan, mode.worth_recording(commands)))?;
        self.hub.receive(&self.answers)
    }

    pub fn next_event(&self) -> Result<Event, Failure> {
        self.hub
            .receive(&self.events)
            .inspect(|event| _ = self.unread.fetch_sub(weight(event), Ordering::Relaxed))
    }

    /// Ends its faults and tasks, and with that any wait for an event.
    pub fn leave(&self) {
        // If the bench has stopped, there is nothing left to end.
        let _ = self.hub.submit(Job::Leave(self.owner));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.leave();
    }
}
