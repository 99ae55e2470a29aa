//! Rust code that stands in for the SUT.

use std::{marker::PhantomData, net::SocketAddrV4, time::Duration};

use avbus_engine::{Command, Config, Engine, Owner, Plan, Received, Side, Target};
use avbus_icd::{Element, Kind, MessageId, Nanos, ParamId, Reason, Refusal, Status, Value, time};

use crate::handle::check_type;
use crate::{Failure, ParamValue, Part, Reading, Result};

/// A stand-in for the SUT. It has an end of the buses to itself, so it sees them after the bench's faults and
/// through the same receive checks as real equipment. [`demo::FlightWarning`](crate::demo::FlightWarning) is one.
pub trait Equipment: Send + 'static {
    /// Reads inputs and sets outputs. It cannot wait.
    ///
    /// It is called at the start, when a message arrives, when one that it reads goes stale, and at the times that
    /// it asks for with [`Io::wake_at`]. An error stops the bench, with the verdict `error`.
    fn step(&mut self, io: &mut Io<'_>) -> Result<()>;
}

/// A parameter that the SUT receives.
pub struct Input<T>(ParamId, PhantomData<fn() -> T>);

/// A parameter that the SUT sends.
pub struct Output<T>(usize, PhantomData<fn(T)>);

/// A message that the SUT receives.
pub struct Watch(MessageId);

/// The queue of a message that the SUT receives.
pub struct Inbox(MessageId);

/// A message that the SUT sends when it chooses.
pub struct Outbox(MessageId);

/// What the SUT was last told to send.
struct Driven {
    param: ParamId,
    last: Option<(Option<Value>, Status)>,
}

/// Where an [`Equipment`] gets its inputs and outputs when it is made. A wrong type or direction fails here.
pub struct Wiring<'a> {
    config: &'a Config,
    watched: Vec<MessageId>,
    driven: Vec<Driven>,
    unplugged: Vec<String>,
}

impl Wiring<'_> {
    /// A parameter that the SUT receives.
    pub fn input<T: ParamValue>(&mut self, path: &str) -> Result<Input<T>> {
        let param = self.param::<T>(path, Side::Rx)?;
        self.watched.push(param.0);
        Ok(Input(param, PhantomData))
    }

    /// A parameter that the SUT sends.
    pub fn output<T: ParamValue>(&mut self, path: &str) -> Result<Output<T>> {
        let param = self.param::<T>(path, Side::Tx)?;
        let place = self.driven.iter().position(|driven| driven.param == param).unwrap_or(self.driven.len());
        self.driven.extend((place == self.driven.len()).then_some(Driven { param, last: None }));
        Ok(Output(place, PhantomData))
    }

    /// A message that the SUT receives.
    pub fn watch(&mut self, path: &str) -> Result<Watch> {
        let message = self.message(path, Side::Rx)?;
        self.watched.push(message);
        Ok(Watch(message))
    }

    /// A queuing, SAP or echo message that the SUT receives.
    pub fn inbox(&mut self, path: &str) -> Result<Inbox> {
        Ok(Inbox(self.config.queue(&path.into())?))
    }

    /// A message that the SUT sends.
    pub fn outbox(&mut self, path: &str) -> Result<Outbox> {
        Ok(Outbox(self.message(path, Side::Tx)?))
    }

    /// Makes it deaf on one network, `"A"` or `"B"`, of every bus that has that. The buses must be virtual.
    pub fn unplug(&mut self, network: &str) -> Result<()> {
        let mut networks = self.config.icd.buses().flat_map(|(_, bus)| bus.lanes).copied();
        if network.is_empty() || !networks.any(|known| known.eq_ignore_ascii_case(network)) {
            let refusal = Refusal::new(Reason::Unknown, format!("no bus has a network `{network}`"));
            return Err(refusal.hint("those of AFDX are A and B").into());
        }
        if self.config.has_real_port() {
            let refusal =
                Refusal::new(Reason::Unsupported, "a stand-in on real ports cannot unplug a network");
            return Err(refusal.hint("leave that network's interface out of its port").into());
        }
        self.unplugged.push(network.into());
        Ok(())
    }

    fn message(&self, path: &str, side: Side) -> Result<MessageId> {
        Ok(self.config.icd.messages(self.config.resolve(path, Kind::Message, Some(side))?.element)[0])
    }

    fn param<T: ParamValue>(&self, path: &str, side: Side) -> Result<ParamId> {
        let resolved = self.config.resolve(path, Kind::Param, Some(side))?;
        check_type::<T>(&resolved)?;
        let Element::Param(param) = resolved.element else { return Err(Failure::unexpected_reply().into()) };
        Ok(param)
    }
}

/// A new value, or none, and a status for a parameter.
pub(crate) type Setting = (ParamId, Option<Value>, Status);

/// The buses as an [`Equipment`] sees them during one step.
pub struct Io<'a> {
    now: Nanos,
    engine: &'a mut Engine,
    driven: &'a mut [Driven],
    settings: &'a mut Vec<Setting>,
    sends: &'a mut Vec<Command>,
    alarms: &'a mut Vec<Nanos>,
}

impl Io<'_> {
    /// The time since the bench began.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.now)
    }

    /// An input's value, if it is fresh and normal.
    pub fn get<T: ParamValue>(&self, input: &Input<T>) -> Option<T> {
        self.typed(input, self.engine.store().usable(input.0, self.now)?)
    }

    /// An input's latest reading, however old or bad. There is none before the first message.
    pub fn read<T: ParamValue>(&self, input: &Input<T>) -> Option<Reading<T>> {
        let (store, message) = (self.engine.store(), input.0.0);
        let ((value, status), time) = (store.decode(input.0), Duration::from_nanos(store.time(message)?));
        Some(Reading {
            value: value.and_then(|value| self.typed(input, value)),
            status,
            fresh: store.is_fresh(message, self.now),
            time,
        })
    }

    /// Whether a message has come, and is within its timeout.
    pub fn is_fresh(&self, message: &Watch) -> bool {
        self.engine.store().is_fresh(message.0, self.now)
    }

    /// Gives an output a value, and the status `normal`.
    pub fn set<T: ParamValue>(&mut self, output: &Output<T>, value: T) {
        self.drive(output.0, Some(value.into_value()), Status::Normal);
    }

    /// Gives an output a status, and leaves its value.
    pub fn set_status<T>(&mut self, output: &Output<T>, status: Status) {
        self.drive(output.0, None, status);
    }

    /// Takes the oldest message from a queue. Where messages found it full, this fails once in their place.
    pub fn receive(&mut self, inbox: &Inbox) -> Result<Option<Received>> {
        let taken = self.engine.take_message(inbox.0);
        Ok(taken.map_err(|lost| Failure::overflow(&self.engine.config().icd[inbox.0].name, lost))?)
    }

    /// Sends a message after this step; from a SAP port, `to` any destination. A full queue stops the bench.
    pub fn send(&mut self, outbox: &Outbox, payload: &[u8], to: Option<SocketAddrV4>) {
        let target = Target::Resolved(Element::Message(outbox.0));
        self.sends.push(Command::Send { target, hex: Some(hex::encode(payload)), to });
    }

    /// Asks for a step at a later time.
    pub fn wake_at(&mut self, time: Duration) {
        let time = time::from_duration(time);
        if time > self.now && !self.alarms.contains(&time) {
            self.alarms.push(time);
        }
    }

    fn typed<T: ParamValue>(&self, input: &Input<T>, value: Value) -> Option<T> {
        let name = self.engine.config().icd[input.0].name_of(&value);
        T::from_value(value, name)
    }

    fn drive(&mut self, place: usize, value: Option<Value>, status: Status) {
        let (driven, new) = (&mut self.driven[place], (value, status));
        if driven.last.as_ref() != Some(&new) {
            self.settings.push((driven.param, new.0.clone(), status));
            driven.last = Some(new);
        }
    }
}

/// Makes an [`Equipment`] once the ICD is loaded.
pub(crate) type Maker = Box<dyn FnOnce(&mut Wiring<'_>) -> Result<Box<dyn Equipment>>>;

/// An [`Equipment`], and when it needs its next step.
pub(crate) struct Host {
    equipment: Box<dyn Equipment>,
    watched: Vec<MessageId>,
    driven: Vec<Driven>,
    /// The networks that it does not hear.
    pub unplugged: Vec<String>,
    alarms: Vec<Nanos>,
    arrivals: u64,
    pub next_step: Option<Nanos>,
    /// What it has set, for the runner to pass on.
    pub settings: Vec<Setting>,
    pub sends: Vec<Command>,
}

impl Host {
    /// `config` is that of the SUT's own end of the buses.
    pub fn new(config: &Config, make: Maker) -> Result<Self> {
        let mut wiring = Wiring { config, watched: Vec::new(), driven: Vec::new(), unplugged: Vec::new() };
        let equipment = make(&mut wiring)?;
        let Wiring { mut watched, driven, unplugged, .. } = wiring;
        watched.sort_unstable();
        watched.dedup();
        Ok(Self {
            equipment,
            watched,
            driven,
            unplugged,
            alarms: Vec::new(),
            arrivals: 0,
            next_step: Some(0),
            settings: Vec::new(),
            sends: Vec::new(),
        })
    }

    /// Steps the equipment if there is cause to. `engine` has observed up to `now`.
    pub fn step(&mut self, now: Nanos, engine: &mut Engine) -> Result<(), Failure> {
        if self.arrivals == engine.arrivals() && self.next_step.is_none_or(|next| next > now) {
            return Ok(());
        }
        self.arrivals = engine.arrivals();
        self.alarms.retain(|&alarm| alarm > now);
        let mut io = Io {
            now,
            engine,
            driven: &mut self.driven,
            settings: &mut self.settings,
            sends: &mut self.sends,
            alarms: &mut self.alarms,
        };
        self.equipment.step(&mut io).map_err(failure)?;
        let stale = self
            .watched
            .iter()
            .filter_map(|&message| engine.store().stale_at(message))
            .filter(|&time| time > now);
        self.next_step = stale.chain(self.alarms.iter().copied()).min();
        Ok(())
    }

    /// Gives what it has set and sent to the engine that plays the SUT.
    pub fn pass_on(&mut self, now: Nanos, engine: &mut Engine) -> Result<(), Failure> {
        for (param, value, status) in self.settings.drain(..) {
            engine.set(now, param, value.as_ref(), status).map_err(failure)?;
        }
        if !self.sends.is_empty() {
            let plan = Plan::new(engine.config(), &std::mem::take(&mut self.sends));
            engine.execute(now, Owner(0), plan).map_err(|refused| failure(&refused[0].refusal))?;
        }
        Ok(())
    }
}

pub(crate) fn failure(cause: impl std::fmt::Display) -> Failure {
    Failure::new(Part::StandIn, format!("the stand-in for the SUT failed: {cause}"))
}
