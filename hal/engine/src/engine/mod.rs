//! The engine as its runners see it.

mod act;
mod replay;

use std::sync::Arc;

use avbus_icd::time::{MILLISECOND, sooner};
use avbus_icd::{BusId, Lanes, MessageId, Nanos, ParamId, Reason, Refusal, Status, Value};

use self::replay::Replay;
pub use self::replay::Tape;
use crate::audit::Auditor;
use crate::counters::Counters;
use crate::fault::FaultTable;
use crate::forward::Forwarder;
use crate::inbox::Inboxes;
use crate::observe::{Mishap, Observer};
use crate::send::{Change, Sender, Shared};
use crate::{
    Config, End, Event, FaultId, Lateness, Outcome, Packet, Plan, Received, Reception, Refused, Reply, Side,
    Store, TaskId, Traffic,
};

/// Less delay than this is the jitter of any general-purpose machine.
const TOLERATED_DELAY: Nanos = MILLISECOND;

/// A client of a bench. Its faults and tasks end when it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(pub u64);

/// What a port did with a batch of packets.
#[derive(Clone, Copy, Debug)]
pub struct Departure {
    /// When it had taken the last.
    pub time: Nanos,
    /// How many it had to drop, on each lane.
    pub dropped: [u64; Lanes::MAX],
}

/// Events on their way to the runner, and hits on their way to the observer.
#[derive(Default)]
pub(crate) struct Journal {
    events: Vec<(Nanos, Option<Owner>, Event)>,
    hits: Vec<(Nanos, FaultId, u64)>,
    /// The faults whose conditions have come true.
    pub triggered: Vec<FaultId>,
}

impl Journal {
    pub fn note(&mut self, time: Nanos, event: Event) {
        self.events.push((time, None, event));
    }

    pub fn hit(&mut self, time: Nanos, fault: FaultId, message: Option<MessageId>, total: u64) {
        self.events.extend(message.map(|message| (time, None, Event::FaultHit { fault, message })));
        self.hits.push((time, fault, total));
    }

    pub fn finish(&mut self, time: Nanos, owner: Owner, task: TaskId, outcome: Option<Outcome>) {
        self.tell(time, owner, Event::Finished { task, outcome, time });
    }

    pub fn tell(&mut self, time: Nanos, owner: Owner, event: Event) {
        self.events.push((time, Some(owner), event));
    }
}

/// One bench. It is held, and sends nothing, until [`Command::Start`](crate::Command::Start).
///
/// At each instant a runner calls, in this order: [`receive`](Self::receive) for what has arrived,
/// [`observe`](Self::observe), [`execute`](Self::execute) for any commands, and [`transmit`](Self::transmit).
pub struct Engine {
    config: Arc<Config>,
    senders: Vec<Sender>,
    /// For each bus that the bench is in line on, or replays.
    forwarders: Vec<(BusId, Forwarder)>,
    replay: Option<Replay>,
    counters: Vec<Counters>,
    faults: FaultTable,
    observer: Observer,
    inboxes: Inboxes,
    auditor: Auditor,
    journal: Journal,
    traffic: Traffic,
    /// Commands take effect this long after they come, which is in time for every driver.
    lead: Nanos,
    held: bool,
    lateness: Lateness,
    last_task: u64,
    resets: u64,
}

impl Engine {
    /// Fails if the ICD does not say enough to play this side, or a message has no way to travel.
    pub fn new(config: Arc<Config>) -> Result<Self, Refusal> {
        let (mut senders, mut forwarders) = (Vec::new(), Vec::new());
        for (id, bus) in config.icd.buses() {
            let setup = &config.buses[id.0];
            let stranded =
                bus.messages.iter().find(|message| message.lanes.and(setup.traits.lanes).is_empty());
            if let Some(message) = stranded.filter(|_| !config.is_off(id)) {
                let text = format!("{} travels only on a network that {} lacks", message.name, setup.port);
                return Err(Refusal::new(Reason::Conflict, text).hint("name an interface for each network"));
            }
            let role = if config.is_off(id) { crate::Role::Monitor } else { config.role_on(id) };
            forwarders.extend(Forwarder::new(&config, id)?.map(|forwarder| (id, forwarder)));
            senders.push(Sender::new(&config, id, setup.bus_type.protocol(bus, role)?)?);
        }
        Ok(Self {
            counters: senders.iter().map(|_| Counters::default()).collect(),
            lead: senders.iter().map(|sender| sender.lead).max().unwrap_or(0),
            senders,
            forwarders,
            replay: None,
            faults: FaultTable::default(),
            observer: Observer::new(&config),
            inboxes: Inboxes::new(&config),
            auditor: Auditor::new(&config),
            journal: Journal::default(),
            traffic: Traffic::default(),
            held: true,
            lateness: Lateness::default(),
            last_task: 0,
            resets: 0,
            config,
        })
    }

    /// What it was made from.
    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    /// The latest of every message, as of the last [`observe`](Self::observe).
    pub fn store(&self) -> &Store {
        self.observer.store()
    }

    /// How many received messages have reached the [`store`](Self::store).
    pub fn arrivals(&self) -> u64 {
        self.observer.arrivals
    }

    /// Every copy of the messages that code beside the engine follows.
    pub fn followed(&mut self) -> &mut crate::Followed {
        &mut self.observer.followed
    }

    /// The time up to which it has [observed](Self::observe).
    pub fn observed(&self) -> Nanos {
        self.observer.clock()
    }

    /// When it stopped being held.
    pub fn began(&self) -> Option<Nanos> {
        self.observer.began()
    }

    /// How many times it has carried out [`Command::Reset`](crate::Command::Reset).
    pub fn resets(&self) -> u64 {
        self.resets
    }

    /// Learns when the last port was opened. A silence before that is not the SUT's.
    pub fn listen_from(&mut self, time: Nanos) {
        self.auditor.listen_from(time);
    }

    /// Takes a received packet. Those of one bus come in the order of their times.
    pub fn receive(&mut self, packet: Packet<'_>) {
        self.auditor.take(packet);
        let Self { config, faults, observer, journal, .. } = self;
        let is_forwarded = config.is_in_line(packet.bus) && !self.held;
        match self.forwarders.iter_mut().find(|(bus, _)| *bus == packet.bus && is_forwarded) {
            Some((_, forwarder)) => forwarder.take(packet, &mut Shared { config, faults, observer, journal }),
            None => self.read(packet),
        }
    }

    /// Takes a packet through the receive checks.
    fn read(&mut self, packet: Packet<'_>) {
        let reception = self.senders[packet.bus.0].protocol.receive(packet);
        self.counters[packet.bus.0].count(packet.lane, &reception);
        if let Reception::Delivered { message, payload, from } = reception {
            let id = MessageId(packet.bus, message);
            let message = &self.config.icd[id];
            self.observer.received(id, packet.time, payload);
            if message.variable {
                self.inboxes.push(id, packet.time, from.map(|peer| peer.address), payload);
            }
            if let Some(reply) = message.reply.filter(|_| !self.held) {
                let (change, sender) =
                    (Change::Send(Some(payload.into()), from), &mut self.senders[packet.bus.0]);
                if sender.sends_waiting(reply) < self.config.icd[MessageId(packet.bus, reply)].depth {
                    sender.change(packet.time + self.lead, reply, change);
                } else {
                    sender.missed += 1;
                }
            }
        }
        // A protocol may answer what it receives.
        self.senders[packet.bus.0].update_due();
    }

    /// Does what [`Command::Receive`](crate::Command::Receive) does, for code that runs beside the engine.
    /// An error is how many messages found the queue full.
    pub fn take_message(&mut self, message: MessageId) -> Result<Option<Received>, u64> {
        self.inboxes.pop(message)
    }

    /// Learns that a driver lost packets before they could be received.
    pub fn lost(&mut self, now: Nanos, bus: BusId, dropped: [u64; Lanes::MAX]) {
        self.counters[bus.0].lanes.iter_mut().zip(dropped).for_each(|(lane, count)| lane.dropped += count);
        self.observer.mishap(now, now, Mishap::LostReceiving(bus), &mut self.journal);
        self.auditor.lost(bus);
        if self.config.is_in_line(bus) {
            self.observer.mishap(now, now, Mishap::LostSending(bus), &mut self.journal);
        }
    }

    /// Learns that a driver, some time after `since`, failed to send packets that it had taken.
    pub fn unsent(&mut self, since: Nanos, now: Nanos, bus: BusId, dropped: [u64; Lanes::MAX]) {
        for (lane, dropped) in
            self.counters[bus.0].lanes.iter_mut().zip(dropped).filter(|&(_, dropped)| dropped > 0)
        {
            (lane.sent, lane.dropped) = (lane.sent.saturating_sub(dropped), lane.dropped + dropped);
            self.observer.mishap(since, now, Mishap::LostSending(bus), &mut self.journal);
        }
    }

    /// Learns that a packet, some time after `since`, left `delay` after its time.
    pub fn delayed(&mut self, since: Nanos, now: Nanos, bus: BusId, delay: Nanos) {
        self.lateness.worst = self.lateness.worst.max(delay);
        self.lateness.late += u64::from(delay > TOLERATED_DELAY);
        self.note_delay(since, now, bus, delay);
    }

    /// Lets time-outs and checks run up to `delivered`, the time before which no more packets will turn up.
    pub fn observe(&mut self, now: Nanos, delivered: Nanos) {
        // Before any check can end: after a stall, its deadline and the late messages are found together.
        for bus in (0..self.senders.len()).map(BusId) {
            if let Some(due) = self.due(bus) {
                self.note_delay(due, now, bus, now.saturating_sub(due + self.senders[bus.0].lead));
            }
        }
        if let Some((due, Some(bus))) = self.next_of_tape() {
            self.note_delay(due, now, bus, now.saturating_sub(due));
        }
        // Nor can one end before what is being forwarded, and came within its window, has been read.
        let delivered = delivered.min(self.readable_until());
        self.pass_on_hits();
        self.observer.advance(delivered, &self.faults, &mut self.journal);
        if !self.journal.triggered.is_empty() {
            self.journal.triggered.drain(..).for_each(|fault| self.faults.trigger(fault));
            self.begin_faults(now + self.lead);
        }
        self.inboxes.advance(delivered, &mut self.journal);
        self.auditor.advance(delivered, &self.config, &mut self.journal);
    }

    /// Carries out all of `plan` at one instant, or none of it.
    pub fn execute(&mut self, now: Nanos, owner: Owner, plan: Plan) -> Result<Vec<Reply>, Vec<Refused>> {
        let actions = self.admit(owner, plan)?;
        Ok(actions.into_iter().map(|action| self.act(now, owner, action)).collect())
    }

    /// Does what [`Command::Set`](crate::Command::Set) does, for code that runs beside the engine.
    pub fn set(
        &mut self,
        now: Nanos,
        param: ParamId,
        value: Option<&Value>,
        status: Status,
    ) -> Result<(), Refusal> {
        let change = self.config.plan_set(param, value, status)?;
        self.senders[param.0.0.0].change(now + self.lead, param.0.1, change);
        Ok(())
    }

    /// Ends the faults and tasks of a client that has gone.
    pub fn release(&mut self, now: Nanos, owner: Owner) {
        self.faults.release(owner, now);
        self.faults.advance(now, &mut self.journal);
        self.observer.release(owner);
        self.inboxes.release(owner);
        self.auditor.release(owner);
    }

    /// Gives `send` what each port has due. All packets of one call have the same [`End`].
    pub fn transmit(&mut self, now: Nanos, mut send: impl FnMut(BusId, &Traffic) -> Departure) {
        for bus in (0..self.senders.len()).map(BusId) {
            let Some(due) = self.due(bus).filter(|&due| due <= now) else { continue };
            let Self { config, faults, observer, journal, .. } = self;
            self.traffic.clear();
            self.senders[bus.0].transmit(
                now,
                &mut Shared { config, faults, observer, journal },
                &mut self.traffic,
            );
            if !self.traffic.is_empty() {
                let departure = send(bus, &self.traffic);
                self.senders[bus.0].left_by(departure.time);
                self.account(bus, due, self.senders[bus.0].lead, departure);
            }
        }
        self.take_from_tape(now);
        for place in 0..self.forwarders.len() {
            End::BOTH.into_iter().for_each(|end| self.forward(now, place, end, &mut send));
        }
        self.retire_tape(now);
        self.pass_on_hits();
        self.faults.advance(now, &mut self.journal);
    }

    fn pass_on_hits(&mut self) {
        self.journal.hits.iter().for_each(|&(time, fault, total)| self.observer.hit(time, fault, total));
        self.journal.hits.clear();
    }

    /// The last instant before a packet that has yet to be forwarded.
    fn readable_until(&self) -> Nanos {
        let first = self.forwarders.iter().filter_map(|(_, forwarder)| forwarder.first_waiting()).min();
        first.map_or(Nanos::MAX, |time| time.saturating_sub(1))
    }

    /// Sends what one end of a bus in line has due. The bench reads it as the unit there will, but for its own delay.
    fn forward(
        &mut self,
        now: Nanos,
        place: usize,
        end: End,
        send: &mut impl FnMut(BusId, &Traffic) -> Departure,
    ) {
        let (bus, forwarder) = &mut self.forwarders[place];
        let Some(due) = forwarder.next_due(end).filter(|&due| due <= now) else { return };
        let (bus, lead) = (*bus, forwarder.lead(end));
        self.traffic.clear();
        forwarder.transmit(now, end, &mut self.traffic);
        let departure = send(bus, &self.traffic);
        self.account(bus, due, lead, departure);
        let traffic = std::mem::take(&mut self.traffic);
        for (index, packet) in traffic.iter().enumerate() {
            let time = self.forwarders[place].1.meant(end)[index];
            match self.config.is_replayed(bus) {
                true => self.read_back(packet),
                false => self.read(Packet { time, side: Side::Rx, ..packet }),
            }
        }
        self.traffic = traffic;
    }

    /// When [`transmit`](Self::transmit) is next needed.
    pub fn next_transmission(&self) -> Option<Nanos> {
        let tape = self.next_of_tape().map(|(time, _)| time.saturating_sub(self.lead));
        let mut next = sooner(tape, self.faults.next_deadline());
        for bus in (0..self.senders.len()).map(BusId) {
            next = sooner(next, self.due(bus));
        }
        for (_, forwarder) in &self.forwarders {
            next = End::BOTH.iter().fold(next, |next, &end| sooner(next, forwarder.next_due(end)));
        }
        next
    }

    /// The time up to which drivers must deliver before [`observe`](Self::observe) has something to do.
    pub fn next_observation(&self) -> Option<Nanos> {
        let others = sooner(self.inboxes.next_deadline(), self.auditor.next_deadline());
        sooner(others, self.observer.next_deadline()).filter(|&time| time <= self.readable_until())
    }

    /// Whether [`events`](Self::events) would give any.
    pub fn has_events(&self) -> bool {
        !self.journal.events.is_empty()
    }

    /// Takes what has happened, each event with its time and the client that waits for it.
    pub fn events(&mut self) -> impl Iterator<Item = (Nanos, Option<Owner>, Event)> {
        self.journal.events.drain(..)
    }

    /// Starts the faults that wait for nothing more.
    fn begin_faults(&mut self, at: Nanos) {
        if !self.held {
            self.faults.begin(at, |fault, start, aim| {
                self.senders[aim.message.0.0].add_extra(fault, start, aim.message.1, &aim.harm)
            });
        }
    }

    fn due(&self, bus: BusId) -> Option<Nanos> {
        if self.held { None } else { self.senders[bus.0].next_due() }
    }

    fn account(&mut self, bus: BusId, due: Nanos, lead: Nanos, departure: Departure) {
        let lanes = &mut self.counters[bus.0].lanes;
        self.traffic.iter().for_each(|packet| lanes[packet.lane].sent += 1);
        self.unsent(due, departure.time, bus, departure.dropped);
        let delay = departure.time.saturating_sub(due + lead);
        self.delayed(due, departure.time, bus, delay);
    }

    fn note_delay(&mut self, since: Nanos, now: Nanos, bus: BusId, delay: Nanos) {
        if delay > TOLERATED_DELAY {
            let starved = delay > self.senders[bus.0].patience;
            let mishap = if starved { Mishap::Starved(bus, delay) } else { Mishap::Late(delay) };
            self.observer.mishap(since, now, mishap, &mut self.journal);
        }
    }
}
