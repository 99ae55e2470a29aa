//! The sending side of one bus: when each message is due, and the changes that wait for their time.

mod extra;
mod output;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::sync::Arc;

use avbus_icd::{BusId, Lanes, MessageId, Nanos, Raw, Refusal, Status, time};

use self::extra::Babbler;
use self::output::Output;
use crate::engine::Journal;
use crate::fault::{FaultTable, Harm, Hit};
use crate::observe::Observer;
use crate::stage::{Stage, Ticket};
use crate::{Config, End, FaultId, Outgoing, Peer, Protocol, Random, Side, Traffic, Waveform, Wire};

/// One copy of a periodic message may wait for its turn while the next is due. A third would only pile up.
const MAX_PERIODIC_WAITING: usize = 2;

/// Something to do to one message. Parameters are named by their place in it.
#[derive(Clone)]
pub(crate) enum Change {
    Set {
        param: usize,
        raw: Option<Raw>,
        status: Status,
    },
    Stimulate {
        param: usize,
        /// Shared, since a glob may give a long table to many parameters.
        waveform: Arc<Waveform>,
        /// The parameter's own. The engine adds the seed, which a plan cannot know.
        random: Random,
    },
    Send(Option<Vec<u8>>, Option<Peer>),
    /// Of its link.
    Restart,
    Reset,
}

/// Why a message is sent.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Schedule,
    /// With any payload and destination of its own.
    Command(Option<&'a [u8]>, Option<Peer>),
    /// On these lanes.
    Fault(Lanes),
}

/// The parts of the engine that all buses share.
pub(crate) struct Shared<'a> {
    pub config: &'a Config,
    pub faults: &'a mut FaultTable,
    pub observer: &'a mut Observer,
    pub journal: &'a mut Journal,
}

pub(crate) struct Sender {
    bus: BusId,
    pub protocol: Box<dyn Protocol>,
    pub lead: Nanos,
    port_keeps_time: bool,
    /// Whether the port takes packets as fast as they come, whatever the speed of the bus.
    port_is_unpaced: bool,
    stage: Stage,
    /// When each fault that makes messages next makes which.
    extras: BTreeSet<(Nanos, FaultId, usize)>,
    babblers: Vec<Babbler>,
    /// How late this bus can be served before a receiver may find one of its messages stale.
    pub patience: Nanos,
    /// Periodic messages that were left out.
    pub missed: u64,
    /// When a late send last made the protocol put off the next ones.
    put_off_at: Option<Nanos>,
    /// One for each message; those that the bench does not send have none.
    outputs: Vec<Option<Output>>,
    schedule: BinaryHeap<Reverse<(Nanos, usize)>>,
    changes: VecDeque<(Nanos, usize, Change)>,
    due: Option<Nanos>,
    finished: Vec<([Nanos; 2], Outgoing)>,
    spare: Vec<Outgoing>,
}

impl Sender {
    pub fn new(config: &Config, bus: BusId, protocol: Box<dyn Protocol>) -> Result<Self, Refusal> {
        let traits = &config.buses[bus.0].traits;
        let messages = &config.icd[bus].messages;
        let sends = |index: usize| !config.is_off(bus) && config.side(MessageId(bus, index)) == Side::Tx;
        let patience =
            messages.iter().enumerate().filter(|&(index, _)| sends(index)).filter_map(|(_, message)| {
                let period = message.period?;
                Some(message.timeout?.saturating_sub(period).max(period))
            });
        Ok(Self {
            bus,
            protocol,
            lead: traits.lead,
            port_keeps_time: traits.keeps_time,
            port_is_unpaced: traits.real && !traits.keeps_time,
            stage: Stage::new(config, bus, End::Sut)?,
            extras: BTreeSet::new(),
            babblers: Vec::new(),
            patience: patience.min().unwrap_or(Nanos::MAX),
            missed: 0,
            put_off_at: None,
            outputs: messages
                .iter()
                .enumerate()
                .map(|(index, message)| {
                    (sends(index) && !config.is_replayed(bus)).then(|| Output::new(message))
                })
                .collect(),
            schedule: BinaryHeap::new(),
            changes: VecDeque::new(),
            due: None,
            finished: Vec::new(),
            spare: Vec::new(),
        })
    }

    /// Begins the schedule. Changes made while the bench was held apply to the first messages.
    pub fn start(&mut self, config: &Config, at: Nanos) {
        for (index, message) in config.icd[self.bus].messages.iter().enumerate() {
            if let Some(period) = message.period.filter(|_| self.outputs[index].is_some()) {
                self.schedule.push(Reverse((at + self.protocol.phase(index) % period, index)));
            }
        }
        self.changes.iter_mut().for_each(|(time, ..)| *time = at);
        self.update_due();
    }

    pub fn change(&mut self, at: Nanos, message: usize, change: Change) {
        if let Some(output) = &mut self.outputs[message] {
            output.sends_waiting += usize::from(matches!(change, Change::Send(..)));
            self.changes.push_back((at, message, change));
            self.update_due();
        }
    }

    /// Sends a packet as it is, past the protocol and the faults.
    pub fn send_raw(&mut self, at: Nanos, lanes: Lanes, bytes: &[u8]) {
        lanes.iter().for_each(|lane| self.stage.keep(Ticket::new(at, lane, None), bytes, None));
        self.update_due();
    }

    pub fn reset(&mut self, at: Nanos) {
        (0..self.outputs.len()).for_each(|message| self.change(at, message, Change::Reset));
    }

    pub fn sends_waiting(&self, message: usize) -> usize {
        self.outputs[message].as_ref().map_or(0, |output| output.sends_waiting)
    }

    /// From now on, also reports what a message was before faults.
    pub fn report_commanded(&mut self, message: usize) {
        self.outputs[message].iter_mut().for_each(|output| output.reports_commanded = true);
    }

    /// When it next needs [`Sender::transmit`], its driver's lead allowed for.
    pub fn next_due(&self) -> Option<Nanos> {
        self.due
    }

    /// The engine asks several times at every instant, and the answer seldom changes.
    pub fn update_due(&mut self) {
        let release = self.schedule.peek().map_or(Nanos::MAX, |&Reverse((due, _))| due);
        let change = self.changes.front().map_or(Nanos::MAX, |&(time, ..)| time);
        let framed = self.protocol.next_due().map(|due| due.max(self.stage.free_at()));
        let others = time::sooner(
            time::sooner(framed, self.stage.next_due()),
            time::sooner(self.extras.first().map(|extra| extra.0), self.next_babble()),
        );
        let due = others.unwrap_or(Nanos::MAX).min(release).min(change);
        self.due = (due < Nanos::MAX).then(|| match due.saturating_sub(self.lead) {
            due if self.port_keeps_time => due.next_multiple_of(time::MILLISECOND),
            due => due,
        });
    }

    pub fn transmit(&mut self, now: Nanos, shared: &mut Shared<'_>, traffic: &mut Traffic) {
        let horizon = now + self.lead;
        loop {
            let release = self.schedule.peek().map(|entry| entry.0).filter(|&(due, _)| due <= horizon);
            // At one instant, changes come before sends.
            let extra = self.extras.first().map(|extra| extra.0).filter(|&due| due <= horizon);
            let before = release.map_or(horizon, |(due, _)| due).min(extra.unwrap_or(horizon));
            if let Some((at, message, change)) = self.changes.pop_front_if(|(at, ..)| *at <= before) {
                self.apply(at, message, change, shared);
            } else if let Some((due, message)) = release.filter(|&(due, _)| due <= before) {
                self.release(now, due, message, shared);
            } else if extra.is_some() {
                self.release_extra(now, shared);
            } else {
                break;
            }
        }

        self.protocol.transmit(
            now,
            horizon,
            &mut Wire { stage: &mut self.stage, traffic, finished: &mut self.finished },
        );
        self.babble(now, horizon, shared, traffic);
        self.stage.release(now, horizon, traffic);
        for (times, outgoing) in self.finished.drain(..) {
            if let Some(output) = &mut self.outputs[outgoing.message] {
                *if outgoing.periodic { &mut output.periodic_waiting } else { &mut output.sends_waiting } -=
                    1;
            }
            shared.observer.sent(self.bus, times, &outgoing);
            self.spare.push(outgoing);
        }
        self.update_due();
    }

    pub fn left_by(&mut self, time: Nanos) {
        if self.protocol.left_by(time) {
            self.put_off_at = Some(time);
        }
        self.update_due();
    }

    fn apply(&mut self, at: Nanos, index: usize, change: Change, shared: &mut Shared<'_>) {
        let message = &shared.config.icd[MessageId(self.bus, index)];
        let Some(output) = &mut self.outputs[index] else { return };
        match change {
            Change::Set { param, raw, status } => output.set(message, param, raw, status),
            Change::Stimulate { param, waveform, random } => {
                output.stimulate(message, param, waveform, random, at)
            }
            Change::Reset => output.reset(message),
            Change::Restart => message.link.into_iter().for_each(|link| self.protocol.restart(link)),
            Change::Send(payload, to) => {
                output.sends_waiting -= 1;
                self.send(at, index, Origin::Command(payload.as_deref(), to), shared);
            }
        }
    }

    /// Handles the first entry of the schedule.
    fn release(&mut self, now: Nanos, due: Nanos, index: usize, shared: &mut Shared<'_>) {
        let period = shared.config.icd[MessageId(self.bus, index)].period.unwrap_or(time::LONGEST);
        // After a stall only the newest is sent, on the old grid: a burst of old values helps nobody.
        let overdue = now.saturating_sub(due) / period;
        if let Some(mut first) = self.schedule.peek_mut() {
            first.0.0 = due + overdue.max(1) * period;
        }
        // On a link with no slot to spare, a message that was put off would keep all later ones a turn behind.
        let recovering = self.put_off_at.is_some_and(|time| due <= time + 2 * period);
        let room = if recovering { 1 } else { MAX_PERIODIC_WAITING };
        let piled_up = self.outputs[index].as_ref().is_some_and(|output| output.periodic_waiting >= room);
        if overdue == 0 && self.hand_over(due, index, shared) {
            return;
        }
        if overdue > 0 || piled_up {
            self.missed += overdue.max(1);
        } else {
            self.send(due, index, Origin::Schedule, shared);
        }
    }

    fn send(&mut self, due: Nanos, index: usize, origin: Origin<'_>, shared: &mut Shared<'_>) {
        let Some(mut outgoing) = self.compose(due, index, origin, shared) else { return };
        let spacing = |hit: &Hit| {
            if let Harm::Spacing(spacing, least) = *hit.harm { Some((spacing, least)) } else { None }
        };
        let spacing = outgoing.hits.iter().rev().find_map(spacing);
        outgoing.spacing = spacing.map(|(spacing, _)| spacing);
        // A period is too long to break a shaping by itself, so a copy follows. After that the link is on its grid again.
        let copy = spacing
            .filter(|(spacing, least)| outgoing.periodic && spacing < least)
            .map(|(spacing, least)| Outgoing { spacing: Some(least - spacing), ..outgoing.clone() });
        self.protocol.enqueue(outgoing);
        if let Some((copy, output)) = copy.zip(self.outputs[index].as_mut()) {
            output.periodic_waiting += 1;
            self.protocol.enqueue(copy);
        }
    }

    /// There is none if a fault stops it.
    fn compose(
        &mut self,
        due: Nanos,
        index: usize,
        origin: Origin<'_>,
        shared: &mut Shared<'_>,
    ) -> Option<Outgoing> {
        let (id, output) = (MessageId(self.bus, index), self.outputs[index].as_mut()?);
        let (periodic, given, to, lanes) = match origin {
            Origin::Schedule => (true, None, None, Lanes::ALL),
            Origin::Command(given, to) => (false, given, to, Lanes::ALL),
            Origin::Fault(lanes) => (true, None, None, lanes),
        };
        let mut outgoing = self.spare.pop().unwrap_or_default();
        (outgoing.message, outgoing.due, outgoing.periodic, outgoing.to) = (index, due, periodic, to);
        outgoing.lanes =
            lanes.and(shared.config.icd[id].lanes).and(shared.config.buses[self.bus.0].traits.lanes);

        if output.compose(id, given, &mut outgoing, shared) {
            *if periodic { &mut output.periodic_waiting } else { &mut output.sends_waiting } += 1;
            return Some(outgoing);
        }
        outgoing.lanes = Lanes::NONE;
        shared.observer.sent(self.bus, [due; 2], &outgoing);
        self.spare.push(outgoing);
        None
    }
}
