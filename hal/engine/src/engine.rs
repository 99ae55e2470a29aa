//! The engine as its runners see it.

use std::{collections::HashMap, sync::Arc};

use avbus_icd::time::MILLISECOND;
use avbus_icd::{BusId, Lanes, MessageId, Nanos, ParamId, Reason, Refusal, Status, Value};

use crate::counters::Counters;
use crate::fault::FaultTable;
use crate::observe::{Check, Mishap, Observer, Timer};
use crate::plan::Action;
use crate::send::{Change, Sender, Shared};
use crate::{
    BenchStatus, Config, Event, FaultId, FaultState, Faults, Lateness, Outcome, Packet, Plan, Reception,
    Refused, Reply, Store, TaskId, Traffic,
};

/// Less delay than this is the jitter of any general-purpose machine.
const TOLERATED_DELAY: Nanos = MILLISECOND;
/// How many sends of one message can wait for the wire.
const SEND_QUEUE: usize = 1024;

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
}

impl Journal {
    pub fn note(&mut self, time: Nanos, event: Event) {
        self.events.push((time, None, event));
    }

    pub fn hit(&mut self, time: Nanos, fault: FaultId, message: MessageId, total: u64) {
        self.note(time, Event::FaultHit { fault, message });
        self.hits.push((time, fault, total));
    }

    pub fn finish(&mut self, time: Nanos, owner: Owner, task: TaskId, outcome: Option<Outcome>) {
        self.events.push((time, Some(owner), Event::Finished { task, outcome }));
    }
}

/// One bench. It is held, and sends nothing, until [`Command::Start`](crate::Command::Start).
///
/// At each instant a runner calls, in this order: [`receive`](Self::receive) for what has arrived,
/// [`observe`](Self::observe), [`execute`](Self::execute) for any commands, and [`transmit`](Self::transmit).
pub struct Engine {
    config: Arc<Config>,
    senders: Vec<Sender>,
    counters: Vec<Counters>,
    faults: FaultTable,
    observer: Observer,
    journal: Journal,
    traffic: Traffic,
    /// Commands take effect this long after they come, which is in time for every driver.
    lead: Nanos,
    held: bool,
    lateness: Lateness,
    last_task: u64,
}

impl Engine {
    /// Fails if the ICD does not say enough to play this side, or a message has no way to travel.
    pub fn new(config: Arc<Config>) -> Result<Self, Refusal> {
        let mut senders = Vec::new();
        for (id, bus) in config.icd.buses() {
            let setup = &config.buses[id.0];
            let stranded =
                bus.messages.iter().find(|message| message.lanes.and(setup.traits.lanes).is_empty());
            if let Some(message) = stranded.filter(|_| !config.is_off(id)) {
                let text = format!("{} travels only on a network that {} lacks", message.name, setup.port);
                return Err(Refusal::new(Reason::Conflict, text).hint("name an interface for each network"));
            }
            let role = if config.is_off(id) { crate::Role::Monitor } else { config.role };
            senders.push(Sender::new(&config, id, setup.bus_type.protocol(bus, role)?));
        }
        Ok(Self {
            counters: senders.iter().map(|_| Counters::default()).collect(),
            lead: senders.iter().map(|sender| sender.lead).max().unwrap_or(0),
            senders,
            faults: FaultTable::default(),
            observer: Observer::new(&config),
            journal: Journal::default(),
            traffic: Traffic::default(),
            held: true,
            lateness: Lateness::default(),
            last_task: 0,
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

    /// Takes a received packet. Those of one bus come in the order of their times.
    pub fn receive(&mut self, packet: Packet<'_>) {
        let reception = self.senders[packet.bus.0].protocol.receive(packet);
        self.counters[packet.bus.0].count(packet.lane, &reception);
        if let Reception::Delivered(message, payload) = reception {
            self.observer.received(MessageId(packet.bus, message), packet.time, payload);
        }
        // A protocol may answer what it receives.
        self.senders[packet.bus.0].update_due();
    }

    /// Learns that a driver lost packets before they could be received.
    pub fn lost(&mut self, now: Nanos, bus: BusId, dropped: [u64; Lanes::MAX]) {
        self.counters[bus.0].lanes.iter_mut().zip(dropped).for_each(|(lane, count)| lane.dropped += count);
        self.observer.mishap(now, now, Mishap::LostReceiving(bus));
    }

    /// Learns that a driver, some time after `since`, failed to send packets that it had taken.
    pub fn unsent(&mut self, since: Nanos, now: Nanos, bus: BusId, dropped: [u64; Lanes::MAX]) {
        for (lane, dropped) in
            self.counters[bus.0].lanes.iter_mut().zip(dropped).filter(|&(_, dropped)| dropped > 0)
        {
            (lane.sent, lane.dropped) = (lane.sent.saturating_sub(dropped), lane.dropped + dropped);
            self.observer.mishap(since, now, Mishap::LostSending(bus));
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
        self.observer.advance(delivered, &self.faults, &mut self.journal);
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
    }

    /// Gives `send` what each bus has due.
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
            self.journal
                .hits
                .drain(..)
                .for_each(|(time, fault, total)| self.observer.hit(time, fault, total));
            if !self.traffic.is_empty() {
                let departure = send(bus, &self.traffic);
                self.account(bus, due, departure);
            }
        }
        self.faults.advance(now, &mut self.journal);
    }

    /// When [`transmit`](Self::transmit) is next needed.
    pub fn next_transmission(&self) -> Option<Nanos> {
        (0..self.senders.len())
            .filter_map(|bus| self.due(BusId(bus)))
            .chain(self.faults.next_deadline())
            .min()
    }

    /// The time up to which drivers must deliver before [`observe`](Self::observe) has something to do.
    pub fn next_observation(&self) -> Option<Nanos> {
        self.observer.next_deadline()
    }

    /// Takes what has happened, each event with its time and the client that waits for it.
    pub fn events(&mut self) -> impl Iterator<Item = (Nanos, Option<Owner>, Event)> {
        self.journal.events.drain(..)
    }

    fn due(&self, bus: BusId) -> Option<Nanos> {
        if self.held { None } else { self.senders[bus.0].next_due() }
    }

    fn account(&mut self, bus: BusId, due: Nanos, departure: Departure) {
        self.senders[bus.0].left_by(departure.time);
        let lanes = &mut self.counters[bus.0].lanes;
        self.traffic.iter().for_each(|packet| lanes[packet.lane].sent += 1);
        self.unsent(due, departure.time, bus, departure.dropped);
        let delay = departure.time.saturating_sub(due + self.senders[bus.0].lead);
        self.delayed(due, departure.time, bus, delay);
    }

    fn note_delay(&mut self, since: Nanos, now: Nanos, bus: BusId, delay: Nanos) {
        if delay > TOLERATED_DELAY {
            let starved = delay > self.senders[bus.0].patience;
            let mishap = if starved { Mishap::Starved(bus, delay) } else { Mishap::Late(delay) };
            self.observer.mishap(since, now, mishap);
        }
    }

    /// Adds to a plan's own checks those that depend on the bench's state.
    fn admit(&self, owner: Owner, plan: Plan) -> Result<Vec<Action>, Vec<Refused>> {
        let (mut faults, mut held, dry_run) = (self.faults.preview(owner), self.held, plan.dry_run);
        let mut sends = HashMap::<MessageId, usize>::new();
        plan.admitted(|action| {
            match action {
                Action::Start => held = false,
                Action::BeginScenario(_) => faults.begin_scenario(),
                Action::Inject(fault) => faults.add(&fault.spec),
                Action::Clear(Faults::Label(label)) | Action::Faults(Faults::Label(label)) => {
                    faults.require(label)?
                }
                Action::Check(_, condition) => {
                    condition.reads().faults.iter().try_for_each(|label| faults.require(label))?
                }
                Action::Change(_, Some(_)) if held && !dry_run => {
                    let refusal =
                        Refusal::new(Reason::Conflict, "the bench is held, so the waveform would never end");
                    return Err(refusal.hint("`start` it first"));
                }
                Action::Change(changes, _) if !dry_run => {
                    for (message, _) in changes.iter().filter(|(_, change)| matches!(change, Change::Send(_)))
                    {
                        let waiting = sends
                            .entry(*message)
                            .or_insert(self.senders[message.0.0].sends_waiting(message.1));
                        *waiting += 1;
                        if *waiting > SEND_QUEUE {
                            let text = format!(
                                "{SEND_QUEUE} of {} are waiting to go out",
                                self.config.icd[*message].name
                            );
                            return Err(
                                Refusal::new(Reason::Conflict, text).hint("wait for its bus to carry them")
                            );
                        }
                    }
                }
                _ => {}
            }
            Ok(())
        })
    }

    fn act(&mut self, now: Nanos, owner: Owner, action: Action) -> Reply {
        let at = now + self.lead;
        match action {
            Action::Resolved(resolved) => return Reply::Resolved(resolved),
            Action::Get(param) => return Reply::Reading(self.store().reading(param, self.observer.clock())),
            Action::Latest(message) => {
                return Reply::Latest(self.store().latest(message, self.observer.clock()));
            }
            Action::Status => return Reply::Status(self.status(now)),
            Action::Faults(which) => {
                return Reply::Faults(self.faults.report(&self.faults.select(owner, &which), at));
            }
            Action::Inject(fault) => {
                let id = self.faults.add(*fault, owner, (!self.held).then_some(at), self.config.seed);
                return Reply::Faults(self.faults.report(&[id], at));
            }
            Action::Clear(which) => {
                let mut cleared = self.faults.report(&self.faults.select(owner, &which), at);
                cleared.retain(|fault| {
                    fault.state != FaultState::Ended || matches!(which, Faults::Id(_) | Faults::Label(_))
                });
                let ids: Vec<_> = cleared.iter().map(|fault| fault.id).collect();
                self.faults.clear(&ids, at);
                return Reply::Faults(self.faults.report(&ids, at));
            }
            Action::Check(spec, condition) => {
                let reads = condition.reads();
                for message in reads.inputs.iter().filter(|input| input.commanded).map(|input| input.param.0)
                {
                    self.senders[message.0.0].report_commanded(message.1);
                }
                let newest = |label: &String| self.faults.select(owner, &Faults::Label(label.clone())).pop();
                let hits =
                    reads.faults.iter().filter_map(newest).map(|id| (id, self.faults.hits(id))).collect();
                let task = self.new_task();
                self.observer.add_check(Check::new(owner, task, spec, *condition, hits, at));
                return Reply::Task(task);
            }
            Action::Wait(duration) => return self.wait(owner, at + duration, Vec::new()),
            Action::Change(changes, wait) => {
                let task = wait.map(|duration| {
                    self.wait(owner, at + duration, changes.iter().map(|pair| pair.0).collect())
                });
                changes
                    .into_iter()
                    .for_each(|(message, change)| self.senders[message.0.0].change(at, message.1, change));
                return task.unwrap_or(Reply::Done(at));
            }
            Action::Conclude(task) => self.observer.conclude(owner, task, at),
            Action::BeginScenario(seed) => self.faults.begin_scenario(owner, seed),
            Action::EndScenario => {
                let ids = self.faults.end_scenario(owner);
                self.faults.clear(&ids, at);
                return Reply::Faults(self.faults.report(&ids, at));
            }
            Action::Reset => self.senders.iter_mut().for_each(|sender| sender.reset(at)),
            Action::Start if self.held => {
                self.held = false;
                self.senders.iter_mut().for_each(|sender| sender.start(&self.config, at));
                self.faults.arm_all(at);
                self.observer.begin(at);
            }
            Action::Start => {}
        }
        Reply::Done(at)
    }

    fn new_task(&mut self) -> TaskId {
        self.last_task += 1;
        TaskId(self.last_task)
    }

    fn wait(&mut self, owner: Owner, until: Nanos, awaited: Vec<MessageId>) -> Reply {
        let task = self.new_task();
        self.observer.add_timer(Timer::new(owner, task, until, awaited, &self.config.icd));
        Reply::Task(task)
    }

    fn status(&self, time: Nanos) -> BenchStatus {
        let config = &self.config;
        let bus = |(id, _): (BusId, _)| self.counters[id.0].report(config, id, &*self.senders[id.0].protocol);
        BenchStatus {
            time,
            role: config.role,
            sut: config.sut(),
            real: config.is_real(),
            held: self.held,
            seed: config.seed,
            icds: config.icd.fingerprints(),
            schedule: Lateness {
                missed: self.senders.iter().map(|sender| sender.missed).sum(),
                ..self.lateness
            },
            buses: config.icd.buses().map(bus).collect(),
        }
    }
}
