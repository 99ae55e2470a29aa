//! What a bench answers, and what it reports by itself. JSON carries times as seconds since the bench began.

use std::{collections::BTreeMap, fmt, net::SocketAddrV4};

use avbus_icd::time::{self, seconds};
use avbus_icd::{Element, MessageId, Nanos, Refusal, Status, Value, ValueType};
use serde::{Deserialize, Serialize};

use crate::analysis::Finding;
use crate::{FaultId, Observation, Outcome, Role, Side, SutKind, TaskId};

/// The answer to one [`Command`](crate::Command).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reply {
    /// It takes effect at this time.
    Done(#[serde(with = "seconds")] Nanos),
    /// It has begun, and an [`Event::Finished`] will follow.
    Task(TaskId),
    /// The element that was looked for.
    Resolved(Resolved),
    /// The elements that were asked for.
    Elements(Vec<Resolved>),
    /// A parameter.
    Reading(ParamReading),
    /// A message.
    Latest(LatestMessage),
    /// The counters of a message.
    Activity(Activity),
    /// The faults that were added, cleared or asked for.
    Faults(Vec<FaultReport>),
    /// The counters.
    Status(BenchStatus),
    /// The counters of each link.
    Links(Vec<LinkStatus>),
    /// The oldest message of a queue, if it had one.
    Received(Option<Received>),
    /// In place of that: so many messages found the queue full here, and are lost.
    Overflow(u64),
}

/// Why one command of several was refused, and so all of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refused {
    /// Its place among them, from 0.
    pub index: usize,
    /// Why.
    pub refusal: Refusal,
}

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// A command that takes time is over.
    Finished {
        /// Which one.
        task: TaskId,
        /// Its result, if it was a check.
        outcome: Option<Outcome>,
        /// When.
        #[serde(with = "seconds")]
        time: Nanos,
    },
    /// What a client's subscriptions saw at one instant.
    Seen {
        /// The instant.
        #[serde(with = "seconds")]
        time: Nanos,
        /// Messages first, then conditions, then clocks.
        observations: Vec<Observation>,
    },
    /// For a time, a client's subscriptions may have missed samples, or seen the SUT upset by the bench's own trouble.
    Trouble {
        /// From when.
        #[serde(with = "seconds")]
        since: Nanos,
        /// Until when.
        #[serde(with = "seconds")]
        until: Nanos,
        /// What happened.
        what: String,
    },
    /// A fault began to act.
    FaultStarted {
        /// Which one.
        fault: FaultId,
        /// What it does.
        what: String,
    },
    /// A fault hit a message.
    FaultHit {
        /// Which fault.
        fault: FaultId,
        /// Which message.
        message: MessageId,
    },
    /// A fault is over.
    FaultEnded {
        /// Which one.
        fault: FaultId,
        /// How many messages it hit.
        hits: u64,
    },
}

/// An element of the ICD.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolved {
    /// Its id.
    pub element: Element,
    /// Its whole path.
    pub path: String,
    /// The kind of its value, if it is a parameter.
    pub value_type: Option<ValueType>,
    /// Whether it has `values`.
    pub has_names: bool,
    /// The `type` of its bus, unless it is a SUT.
    pub bus_type: Option<String>,
    /// Whether its bus is not connected.
    pub off: bool,
    /// Its unit, if it is a parameter that has one.
    pub unit: Option<String>,
    /// Whether the bench sends or receives it, if it is a message or a parameter.
    pub side: Option<Side>,
    /// The period of that message.
    #[serde(with = "seconds::option")]
    pub period: Option<Nanos>,
    /// The age past which that message is stale.
    #[serde(with = "seconds::option")]
    pub timeout: Option<Nanos>,
}

/// What a parameter was in the latest message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParamReading {
    /// Its whole path.
    pub path: String,
    /// Its value, unless the bits spell none.
    pub value: Option<Value>,
    /// The name that `values` has for it.
    pub name: Option<String>,
    /// Its unit.
    pub unit: Option<String>,
    /// Its status in that message; `no-data` if there was none.
    pub status: Status,
    /// Whether that message is within its timeout.
    pub fresh: bool,
    /// When that message arrived or left, if there was one.
    #[serde(with = "seconds::option")]
    pub time: Option<Nanos>,
}

impl fmt::Display for ParamReading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(at) = self.time else { return write!(f, "{} has not been on the bus", self.path) };
        match (&self.name, &self.value) {
            (Some(name), _) => write!(f, "{} = {name}", self.path)?,
            (None, Some(value)) => write!(f, "{} = {value}", self.path)?,
            (None, None) => write!(f, "{} has no value", self.path)?,
        }
        self.unit.iter().filter(|_| self.value.is_some()).try_for_each(|unit| write!(f, " {unit}"))?;
        write!(f, " ({}, {}, at {})", self.status, if self.fresh { "fresh" } else { "stale" }, time::show(at))
    }
}

/// The latest of one message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LatestMessage {
    /// Its payload; empty if there was none.
    #[serde(with = "hex")]
    pub payload: Vec<u8>,
    /// Whether it is within its timeout.
    pub fresh: bool,
    /// When it arrived or left, if there was one.
    #[serde(with = "seconds::option")]
    pub time: Option<Nanos>,
}

/// How often one message has come or gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    /// When it last did, if ever.
    #[serde(with = "seconds::option")]
    pub time: Option<Nanos>,
    /// Whether that is within its timeout.
    pub fresh: bool,
    /// How many there have been.
    pub count: u64,
    /// How often it has gone stale.
    pub timeouts: u64,
}

/// One message from a queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Received {
    /// Its bytes.
    #[serde(with = "hex")]
    pub payload: Vec<u8>,
    /// When it arrived.
    #[serde(with = "seconds")]
    pub time: Nanos,
    /// Its source address and port, on a bus that has those.
    pub from: Option<SocketAddrV4>,
}

/// Where a fault is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultState {
    /// It has yet to start.
    Armed,
    /// It acts.
    Active,
    /// It is over.
    Ended,
}

/// A fault and what it has done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultReport {
    /// Its number.
    pub id: FaultId,
    /// Its name.
    pub name: Option<String>,
    /// Its kind.
    pub kind: String,
    /// Its kind, target, argument and network in a few words.
    pub what: String,
    /// The paths of the messages that it can hit.
    pub affects: Vec<String>,
    /// Where it is in its life.
    pub state: FaultState,
    /// How many messages it has hit.
    pub hits: u64,
    /// When it starts, once the bench is no longer held.
    #[serde(with = "seconds::option")]
    pub start: Option<Nanos>,
    /// When it ends, if that is known.
    #[serde(with = "seconds::option")]
    pub end: Option<Nanos>,
}

impl FaultReport {
    /// Its id, its name and what it does.
    pub fn title(&self) -> String {
        let name = self.name.as_ref().map(|name| format!("({name}) ")).unwrap_or_default();
        format!("{} {name}{}", self.id.0, self.what)
    }
}

impl fmt::Display for FaultReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = format!("{:?}", self.state).to_lowercase();
        write!(f, "{}: {state}, {} hit{}", self.title(), self.hits, if self.hits == 1 { "" } else { "s" })
    }
}

/// How a bench is set up and how it is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BenchStatus {
    /// The time now.
    #[serde(with = "seconds")]
    pub time: Nanos,
    /// Which side it plays.
    pub role: Role,
    /// What is at the far end.
    pub sut: SutKind,
    /// Whether every port in use is real and nothing stands in, as `--real` demands.
    pub real: bool,
    /// Whether it is waiting for [`Command::Start`](crate::Command::Start).
    pub held: bool,
    /// The seed of its random choices.
    pub seed: u64,
    /// Each SUT's name, with the fingerprint of its ICD in hex.
    pub icds: BTreeMap<String, String>,
    /// How many parameters the ICDs have.
    pub parameters: usize,
    /// How long after they come its commands take effect.
    #[serde(with = "seconds")]
    pub lead: Nanos,
    /// How well it keeps its schedule.
    pub schedule: Lateness,
    /// Each bus.
    pub buses: Vec<BusStatus>,
}

/// How far a bench has fallen behind its schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lateness {
    /// How often a bus was served more than a millisecond late.
    pub late: u64,
    /// The worst delay.
    #[serde(with = "seconds")]
    pub worst: Nanos,
    /// How many periodic messages were left out, because the next one was already due.
    pub missed: u64,
}

/// The counters of one bus, in frames or words. Each network's copy counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BusStatus {
    /// Its whole path.
    pub path: String,
    /// Its port.
    pub port: String,
    /// Those that the port took.
    pub sent: u64,
    /// Those that came in, but for other protocols and this bench's own traffic.
    pub received: u64,
    /// Those that the bench itself lost, going either way.
    pub dropped: u64,
    /// Those that match nothing in the ICD.
    pub unmatched: u64,
    /// The first three counters for each network, on a bus that has several.
    pub networks: Vec<LaneStatus>,
    /// Those that failed a receive check, by cause.
    pub discarded: BTreeMap<String, u64>,
    /// How the unmatched ones differ from the ICD, the commonest first.
    pub mismatches: Vec<MismatchCount>,
    /// How many protocol violations the received traffic has had.
    pub violations: u64,
    /// What they were; up to a hundred findings.
    pub findings: Vec<Finding>,
}

/// The counters of one link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkStatus {
    /// Its whole path.
    pub path: String,
    /// Each network's, by name.
    pub networks: BTreeMap<String, LinkLane>,
}

/// The frames of one link on one network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkLane {
    /// Those given to the port.
    pub sent: u64,
    /// Those that came in.
    pub received: u64,
    /// Those of them that integrity checking discarded.
    pub out_of_sequence: u64,
    /// Those that redundancy management discarded, since the other network was first.
    pub copies: u64,
}

/// The counters of one network.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaneStatus {
    /// Its name.
    pub name: String,
    /// See [`BusStatus::sent`].
    pub sent: u64,
    /// See [`BusStatus::received`].
    pub received: u64,
    /// See [`BusStatus::dropped`].
    pub dropped: u64,
}

/// Frames or words that differ from the ICD in the same way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MismatchCount {
    /// The ICD key that differs.
    pub field: String,
    /// How many.
    pub count: u64,
    /// What was found, and what the ICD has.
    pub detail: String,
}
