//! What happened on the buses, in the order of its timestamps, and the tasks that watch it.
//!
//! The observer's clock may be behind the runner's: it goes only as far as every driver has delivered.

mod check;
mod explain;
mod follow;
mod store;
mod subscribers;
mod timer;
mod trouble;
mod view;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use avbus_icd::time::sooner;
use avbus_icd::{BusId, MessageId, Nanos, Value};

use self::check::Finding;
use self::subscribers::Subscribers;
use self::view::Facts;
pub(crate) use self::{check::Check, subscribers::Source, timer::Timer, trouble::Mishap};
pub use self::{follow::Followed, store::Store};
use crate::engine::Journal;
use crate::fault::FaultTable;
use crate::{Config, Event, FaultId, Observation, Outcome, Outgoing, Owner, TaskId};

/// The owner of the checks that faults wait for. Each one's task is its fault's number.
pub(crate) const TRIGGERS: Owner = Owner(u64::MAX);

/// One of the two streams of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Feed {
    message: MessageId,
    /// Whether it is what the bench would have sent without faults.
    commanded: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    /// `encoded` is when the bench made it, for a message of its own.
    Message {
        feed: Feed,
        encoded: Option<Nanos>,
        payload: Vec<u8>,
    },
    Hit {
        fault: FaultId,
        total: u64,
    },
}

pub(crate) struct Observer {
    facts: Facts,
    clock: Nanos,
    /// By time, then by the order of coming.
    pending: BinaryHeap<Reverse<(Nanos, u64, Happening)>>,
    order: u64,
    /// The times of those that somebody waits for. The others can be taken in at any later time.
    wanted: BinaryHeap<Reverse<Nanos>>,
    spare: Vec<Vec<u8>>,
    checks: Vec<Check>,
    timers: Vec<Timer>,
    subscribers: Subscribers,
    /// The checks that were decided at the instant that is being gone through.
    decided: Vec<(Owner, TaskId, Outcome)>,
    /// The latest mishap that may have upset the SUT, and when.
    last_upset: Option<(Nanos, Mishap)>,
    pub arrivals: u64,
    pub followed: Followed,
}

impl Observer {
    pub fn new(config: &Arc<Config>) -> Self {
        Self {
            facts: Facts {
                config: config.clone(),
                wire: Store::new(&config.icd),
                commanded: Store::new(&config.icd),
                began: None,
            },
            clock: 0,
            pending: BinaryHeap::new(),
            order: 0,
            wanted: BinaryHeap::new(),
            spare: Vec::new(),
            checks: Vec::new(),
            timers: Vec::new(),
            subscribers: Subscribers::default(),
            decided: Vec::new(),
            last_upset: None,
            arrivals: 0,
            followed: Followed::default(),
        }
    }

    pub fn store(&self) -> &Store {
        &self.facts.wire
    }

    pub fn clock(&self) -> Nanos {
        self.clock
    }

    pub fn begin(&mut self, at: Nanos) {
        self.facts.began = Some(at);
    }

    pub fn began(&self) -> Option<Nanos> {
        self.facts.began
    }

    fn push(&mut self, time: Nanos, happening: Happening) {
        let is_wanted = match happening {
            Happening::Hit { .. } => true,
            Happening::Message { feed, .. } => {
                self.checks.iter().any(|check| check.messages().any(|message| message == feed.message))
                    || self.timers.iter().any(Timer::awaits_messages)
                    || self.subscribers.follows(feed.message)
                    || self.followed.follows(feed)
                    || self.facts.config.icd[feed.message].between_suts
            }
        };
        self.wanted.extend(is_wanted.then_some(Reverse(time)));
        self.order += 1;
        self.pending.push(Reverse((time, self.order, happening)));
    }

    fn push_message(&mut self, time: Nanos, feed: Feed, encoded: Option<Nanos>, bytes: &[u8]) {
        let mut payload = self.spare.pop().unwrap_or_default();
        payload.clear();
        payload.extend_from_slice(bytes);
        self.push(time, Happening::Message { feed, encoded, payload });
    }

    pub fn received(&mut self, message: MessageId, time: Nanos, payload: &[u8]) {
        self.push_message(time, Feed { message, commanded: false }, None, payload);
    }

    pub fn sent(&mut self, bus: BusId, [time, without_faults]: [Nanos; 2], outgoing: &Outgoing) {
        let (message, encoded) = (MessageId(bus, outgoing.message), Some(outgoing.due));
        if let Some(lane) = outgoing.lanes.iter().next() {
            self.push_message(time, Feed { message, commanded: false }, encoded, outgoing.payload(lane));
        }
        if !outgoing.commanded.is_empty() {
            self.push_message(
                without_faults,
                Feed { message, commanded: true },
                encoded,
                &outgoing.commanded,
            );
        }
    }

    pub fn hit(&mut self, time: Nanos, fault: FaultId, total: u64) {
        if self.checks.iter().any(|check| check.counts(fault)) {
            self.push(time, Happening::Hit { fault, total });
        }
    }

    pub fn add_check(&mut self, mut check: Check) {
        // What upset the SUT just before may still show in the first messages that the check reads.
        if let Some((_, mishap)) = self.last_upset.filter(|&(at, _)| check.is_soon_after(at, &self.facts)) {
            check.trouble.note(mishap);
        }
        self.checks.push(check);
        self.want_all();
    }

    pub fn add_timer(&mut self, timer: Timer) {
        self.timers.push(timer);
        self.want_all();
    }

    pub fn subscribe(
        &mut self,
        owner: Owner,
        task: TaskId,
        mut source: Source,
        now: Nanos,
        journal: &mut Journal,
    ) {
        if let Source::Clock { next, .. } = &mut source {
            *next = now;
        }
        self.subscribers.all.push((owner, task, source));
        self.want_all();
        self.recall_upset(owner, journal);
    }

    pub fn follow(&mut self, check: Check, journal: &mut Journal) {
        let owner = check.owner;
        self.checks.push(check.following());
        self.want_all();
        self.recall_upset(owner, journal);
    }

    pub fn cancel(&mut self, owner: Owner, task: TaskId) {
        self.subscribers.all.retain(|subscription| (subscription.0, subscription.1) != (owner, task));
        self.checks.retain(|check| !check.follows || (check.owner, check.task) != (owner, task));
        self.timers.retain(|timer| (timer.owner, timer.task) != (owner, task));
    }

    pub fn conclude(&mut self, owner: Owner, task: TaskId, at: Nanos) {
        self.checks
            .iter_mut()
            .filter(|check| (check.owner, check.task) == (owner, task))
            .for_each(|check| check.close(at));
    }

    pub fn release(&mut self, owner: Owner) {
        self.checks.retain(|check| check.owner != owner);
        self.timers.retain(|timer| timer.owner != owner);
        self.subscribers.all.retain(|subscription| subscription.0 != owner);
    }

    /// Tells the open checks of trouble that began at `since` and lasted until `now`.
    pub fn mishap(&mut self, since: Nanos, now: Nanos, mishap: Mishap, journal: &mut Journal) {
        if mishap.may_upset_sut() {
            self.last_upset = Some((now, mishap));
        }
        self.checks.iter_mut().for_each(|check| check.suffer(since, mishap));
        let mut owners: Vec<_> = self.subscribed().map(|(owner, _)| owner).collect();
        owners.sort_unstable_by_key(|owner| owner.0);
        owners.dedup();
        owners.into_iter().for_each(|owner| self.warn(owner, since.min(self.clock), now, mishap, journal));
    }

    /// Each message that some client follows in any way.
    fn subscribed(&self) -> impl Iterator<Item = (Owner, MessageId)> {
        let conditions = self.checks.iter().filter(|check| check.follows);
        let direct =
            self.subscribers.all.iter().filter_map(|&(owner, _, source)| Some((owner, source.message()?)));
        direct.chain(conditions.flat_map(|check| check.messages().map(|message| (check.owner, message))))
    }

    fn recall_upset(&self, owner: Owner, journal: &mut Journal) {
        self.last_upset.iter().for_each(|&(at, mishap)| self.warn(owner, at, at, mishap, journal));
    }

    /// Tells a client of a mishap, if that can show in what it follows.
    fn warn(&self, owner: Owner, since: Nanos, now: Nanos, mishap: Mishap, journal: &mut Journal) {
        let icd = &self.facts.config.icd;
        let mut messages =
            self.subscribed().filter(|followed| followed.0 == owner).map(|followed| followed.1);
        let until = match mishap {
            Mishap::Late(_) => None,
            Mishap::LostReceiving(bus) => messages.any(|message| message.0 == bus).then_some(now),
            _ => messages.map(|message| now + icd[message].timeout.unwrap_or(0)).max(),
        };
        if let Some(until) = until.filter(|&until| until >= self.clock) {
            journal.tell(now, owner, Event::Trouble { since, until, what: mishap.describe(icd) });
        }
    }

    fn next_wake(&self) -> Option<Nanos> {
        let timers = sooner(self.timers.iter().map(Timer::wake).min(), self.subscribers.next_tick());
        sooner(self.checks.iter().map(Check::wake).min(), timers)
    }

    fn next_happening(&self) -> Option<Nanos> {
        self.pending.peek().map(|Reverse((time, ..))| *time)
    }

    /// When there is next something to tell.
    pub fn next_deadline(&self) -> Option<Nanos> {
        let wanted = self.wanted.peek().map_or(Nanos::MAX, |&Reverse(time)| time);
        Some(self.next_wake().map_or(wanted, |wake| wake.min(wanted))).filter(|&time| time < Nanos::MAX)
    }

    /// For a task that begins while messages are on their way.
    fn want_all(&mut self) {
        self.wanted = self.pending.iter().map(|Reverse((time, ..))| Reverse(*time)).collect();
    }

    /// Goes through each instant up to `until`: first its arrivals, then its time-outs and checks.
    pub fn advance(&mut self, until: Nanos, faults: &FaultTable, journal: &mut Journal) {
        self.checks.retain(|check| check.owner != TRIGGERS || faults.waits(FaultId(check.task.0)));
        while let Some(next) = sooner(self.next_happening(), self.next_wake()).filter(|&next| next <= until) {
            self.clock = self.clock.max(next);
            while self.next_happening().is_some_and(|time| time <= next) {
                let Some(Reverse((time, _, happening))) = self.pending.pop() else { break };
                match happening {
                    Happening::Hit { fault, total } => {
                        self.checks.iter_mut().for_each(|check| check.count(fault, total, time))
                    }
                    Happening::Message { feed, encoded, payload } => {
                        // No sample goes unseen, even where two share a timestamp.
                        if self.checks.iter().any(|check| check.has_unseen(feed)) {
                            self.run_tasks(faults, journal);
                        }
                        self.take(time, feed, encoded, payload);
                    }
                }
            }
            if self.next_wake().is_some_and(|wake| wake <= self.clock) || !self.subscribers.all.is_empty() {
                self.run_tasks(faults, journal);
            }
        }
        while self.wanted.peek().is_some_and(|&Reverse(time)| time <= until) {
            self.wanted.pop();
        }
        self.clock = self.clock.max(until);
    }

    fn take(&mut self, time: Nanos, feed: Feed, encoded: Option<Nanos>, payload: Vec<u8>) {
        self.followed.copy(self.clock, feed, &payload);
        if !feed.commanded {
            self.subscribers.arrive(&self.facts.config.icd, feed.message, time, &payload);
        }
        let store = if feed.commanded { &mut self.facts.commanded } else { &mut self.facts.wire };
        self.spare.push(store.replace(feed.message, time, payload));
        self.arrivals += u64::from(encoded.is_none() || self.facts.config.icd[feed.message].between_suts);
        self.checks.iter_mut().for_each(|check| check.arrive(feed, time, encoded));
        if let Some(encoded) = encoded.filter(|_| !feed.commanded) {
            self.timers.iter_mut().for_each(|timer| timer.sent(feed.message, encoded));
        }
    }

    fn run_tasks(&mut self, faults: &FaultTable, journal: &mut Journal) {
        let (now, facts) = (self.clock, &self.facts);
        for check in self.checks.iter_mut().filter(|check| check.wake() <= now) {
            if check.follows {
                let change = check.change(now, facts).map(|truth| truth.map(Value::Bool));
                self.subscribers
                    .seen
                    .extend(change.map(|truth| (check.owner, Observation::new(check.task, now, truth))));
                continue;
            }
            match check.evaluate(now, facts) {
                Some(finding) if check.owner == TRIGGERS => {
                    journal.triggered.extend((finding != Finding::NeverTrue).then_some(FaultId(check.task.0)))
                }
                Some(finding) => {
                    let outcome = explain::outcome(check, finding, now, facts, faults);
                    self.decided.push((check.owner, check.task, outcome));
                }
                None => {}
            }
        }
        self.checks.retain(|check| !check.is_decided());
        // Whoever wakes at this instant has seen all of it.
        self.subscribers.report(now, journal);
        self.decided
            .drain(..)
            .for_each(|(owner, task, outcome)| journal.finish(now, owner, task, Some(outcome)));
        for timer in self.timers.extract_if(.., |timer| timer.wake() <= now) {
            journal.finish(now, timer.owner, timer.task, None);
        }
    }
}
