//! The one type that a handle method, a `busctl` verb, a scenario line and a socket request all become.

use std::{fmt, net::SocketAddrV4};

use avbus_icd::time::{self, seconds};
use avbus_icd::{Element, Kind, Nanos, Status, Value};
use serde::{Deserialize, Serialize};

use crate::{Subject, Waveform};

/// What a command is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Target {
    /// A path as a user typed it; a glob where the command takes several elements.
    Path(String),
    /// What [`Command::Resolve`] found.
    Resolved(Element),
}

impl From<&str> for Target {
    fn from(path: &str) -> Self {
        Self::Path(path.into())
    }
}

/// Whether this bench sends something or receives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// It sends it.
    Tx,
    /// It receives it.
    Rx,
}

/// A fault's number, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FaultId(pub u64);

/// The number of a command that takes time, which [`Event::Finished`](crate::Event::Finished) repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskId(pub u64);

/// Something to ask of a bench. Commands that are sent together take effect at one instant, or not at all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Command {
    /// Finds an element, so that later commands need not.
    Resolve {
        /// Its path.
        path: String,
        /// Its level.
        kind: Kind,
        /// Which way it must travel, or some of it.
        side: Option<Side>,
    },
    /// Lists every element of the ICD, each before those beneath it.
    List,
    /// Lists the elements that another command would drive, break or check.
    Involved(Box<Command>),
    /// A task that never finishes, and gives [`Event::Seen`](crate::Event::Seen) for each sample.
    Subscribe(Subject),
    /// Ends a subscription or a [`Command::Wait`], with no event.
    Cancel(TaskId),
    /// Reads a parameter.
    Get(Target),
    /// Reads a message's latest payload.
    Latest(Target),
    /// Reads how often a message has come or gone.
    Activity(Target),
    /// Gives parameters a status, and a value in place of any waveform.
    Set {
        /// The parameters.
        target: Target,
        /// The value; without one, only the status changes.
        value: Option<Value>,
        /// The status, which is normal by default.
        status: Option<Status>,
    },
    /// Makes parameters follow a waveform.
    Stimulate {
        /// The parameters.
        target: Target,
        /// The waveform.
        waveform: Waveform,
        /// Whether this is a task, which finishes when the last value has gone out.
        #[serde(default)]
        wait: bool,
    },
    /// Sends a message once.
    Send {
        /// The message.
        target: Target,
        /// Its bytes in hex; without them, its parameters as they are set.
        hex: Option<String>,
        /// Where it goes, from a SAP port; by default, where the ICD says.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        to: Option<SocketAddrV4>,
    },
    /// Sends a frame or a word exactly as it is given, past all shaping, numbering and faults.
    SendRaw {
        /// The bus.
        target: Target,
        /// Its bytes in hex.
        hex: String,
        /// The one network that it leaves by; by default, each.
        network: Option<String>,
    },
    /// Takes the oldest of a message from its queue.
    Receive(Target),
    /// A task that lets time pass until [`Command::Receive`] has something to say.
    Await {
        /// The message.
        target: Target,
        /// How long at most.
        #[serde(with = "seconds")]
        limit: Nanos,
    },
    /// Resets this bench's end of links: a sender numbers from 0, and a receiver takes any number next.
    Restart(Target),
    /// Adds a fault.
    Inject(FaultSpec),
    /// Starts those of some faults that wait, all at one instant.
    Trigger(Faults),
    /// Ends faults.
    Clear(Faults),
    /// Lists faults, ended ones too.
    Faults(Faults),
    /// A task that watches a condition and finishes with an [`Outcome`](crate::Outcome).
    Check(CheckSpec),
    /// Ends the window of a [`Window::Always`] check.
    Conclude(TaskId),
    /// A task that lets time pass.
    Wait(#[serde(with = "seconds")] Nanos),
    /// Lets a held bench begin to send.
    Start,
    /// Reports the counters.
    Status,
    /// Reports the counters of each link.
    Links,
    /// From here on, this client's fault numbers, names and [`Faults::All`] mean only the faults that it adds.
    BeginScenario {
        /// The seed of those faults' random choices and of its noise, in place of the bench's.
        seed: Option<u64>,
    },
    /// Ends the scenario's faults, and lists them all.
    EndScenario,
    /// Puts every parameter back to its default, and empties the queues of received messages.
    Reset,
}

impl Command {
    /// What it is about, if that is an element of the ICD.
    pub fn target_mut(&mut self) -> Option<&mut Target> {
        match self {
            Self::Get(target)
            | Self::Latest(target)
            | Self::Activity(target)
            | Self::Receive(target)
            | Self::Await { target, .. }
            | Self::Restart(target)
            | Self::Set { target, .. }
            | Self::Stimulate { target, .. }
            | Self::Send { target, .. }
            | Self::SendRaw { target, .. }
            | Self::Inject(FaultSpec { target, .. }) => Some(target),
            _ => None,
        }
    }

    /// Whether it only reads, and so has no place in a recording.
    pub fn is_query(&self) -> bool {
        matches!(
            self,
            Self::Resolve { .. }
                | Self::List
                | Self::Involved(_)
                | Self::Subscribe(_)
                | Self::Cancel(_)
                | Self::Get(_)
                | Self::Latest(_)
                | Self::Activity(_)
                | Self::Faults(_)
                | Self::Status
                | Self::Links
                | Self::Receive(_)
                | Self::Await { .. }
        )
    }

    /// Whether whoever sends it waits for its task before going on.
    pub fn lets_time_pass(&self) -> bool {
        match self {
            Self::Wait(_) | Self::Await { .. } => true,
            Self::Stimulate { wait, .. } => *wait,
            Self::Check(check) => check.window != Window::Always,
            _ => false,
        }
    }
}

/// Some faults.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Faults {
    /// Everybody's.
    All,
    /// Those that end when this client goes.
    Own,
    /// One.
    Id(FaultId),
    /// A number or a name as a user typed it.
    Label(String),
}

/// What a fault does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Effect {
    /// The sender falls silent: no sequence number is used up, and nothing piles up for later.
    Stop,
    /// Messages are lost on the way: their sequence numbers are used up.
    Drop,
    /// A parameter goes out with this value, whatever it is set to.
    Force(Value),
    /// Any other kind, a bus type's own among them.
    Other {
        /// Its name.
        kind: String,
        /// What follows `=` on a command line.
        argument: Option<String>,
    },
}

impl Effect {
    /// Its name, as in `inject --KIND`.
    pub fn kind(&self) -> &str {
        match self {
            Self::Stop => "stop",
            Self::Drop => "drop",
            Self::Force(_) => "force",
            Self::Other { kind, .. } => kind,
        }
    }

    /// What follows `=` on a command line.
    pub fn argument(&self) -> Option<String> {
        match self {
            Self::Stop | Self::Drop => None,
            Self::Force(value) => Some(value.to_string()),
            Self::Other { argument, .. } => argument.clone(),
        }
    }
}

/// A fault: what it does, to what, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FaultSpec {
    /// It acts on what the bench sends at and beneath this.
    pub target: Target,
    /// What it does.
    pub effect: Effect,
    /// A name by which to clear it or count its hits.
    pub name: Option<String>,
    /// The one network that it acts on.
    pub network: Option<String>,
    /// Whether it waits for [`Command::Trigger`].
    #[serde(default)]
    pub armed: bool,
    /// An expression that it waits for.
    pub when: Option<String>,
    /// How long until it starts, after anything that it waits for.
    #[serde(default, with = "seconds")]
    pub after: Nanos,
    /// How long it lasts.
    #[serde(default, with = "seconds::option")]
    pub duration: Option<Nanos>,
    /// After how many hits it ends.
    pub count: Option<u64>,
    /// It hits only every so many messages.
    pub every: Option<u64>,
    /// It hits each message with this chance.
    pub probability: Option<f64>,
    /// Whether it outlasts the client that made it.
    #[serde(default)]
    pub standing: bool,
}

impl FaultSpec {
    /// A fault that hits everything from now until it is cleared or its client goes.
    pub fn new(target: Target, effect: Effect) -> Self {
        let (name, network, armed, when, after, duration, count, every, probability, standing) =
            Default::default();
        Self {
            target,
            effect,
            name,
            network,
            armed,
            when,
            after,
            duration,
            count,
            every,
            probability,
            standing,
        }
    }
}

/// When a condition must be true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Window {
    /// At some time.
    Within {
        /// The latest.
        #[serde(with = "seconds")]
        limit: Nanos,
        /// The earliest.
        #[serde(default, with = "seconds")]
        not_before: Nanos,
    },
    /// All this time.
    For(#[serde(with = "seconds")] Nanos),
    /// Until [`Command::Conclude`].
    Always,
}

/// An expectation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckSpec {
    /// An expression that is true or false.
    pub condition: String,
    /// When it must be true.
    pub window: Window,
}

impl fmt::Display for CheckSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let condition = &self.condition;
        match self.window {
            Window::Within { limit, not_before: 0 } => write!(f, "{condition} within {}", time::show(limit)),
            Window::Within { limit, not_before } => {
                write!(f, "{condition} within {}, not before {}", time::show(limit), time::show(not_before))
            }
            Window::For(duration) => write!(f, "{condition} for {}", time::show(duration)),
            Window::Always => write!(f, "always {condition}"),
        }
    }
}
