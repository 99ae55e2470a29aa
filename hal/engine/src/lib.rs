//! The state machine of a bench: schedule, values, waveforms, faults, reception and expectations.
//!
//! It does no I/O and reads no clock. A runner gives the [`Engine`] commands, received traffic and the time, and
//! takes from it traffic to send, events and its next deadlines. A [`Command`] is first turned into a [`Plan`],
//! which resolves every name and may be made on any thread. A [`BusType`] adds a kind of bus.

pub mod analysis;
mod argument;
mod audit;
pub mod bus;
mod carrier;
mod command;
mod config;
mod counters;
mod engine;
mod fault;
mod forward;
mod inbox;
mod observe;
mod plan;
mod protocol;
mod random;
mod reply;
mod send;
mod stage;
mod subscription;
mod traffic;
mod verdict;
mod waveform;

pub use argument::Argument;
pub use audit::NO_VIOLATIONS;
pub use avbus_afdx::Policing;
pub use carrier::{Carrier, Flight, Hold, Located, WireFault};
pub use command::{CheckSpec, Command, Effect, FaultId, FaultSpec, Faults, Side, Target, TaskId, Window};
pub use config::{BusSetup, Config, PortTraits, Replayed, Role};
pub use engine::{Departure, Engine, Owner, Tape};
pub use observe::{Followed, Store};
pub use plan::Plan;
pub use protocol::{BusType, Description, Filter, Mismatch, Outgoing, Peer, Protocol, Reception, Wire};
pub use random::Random;
pub use reply::{
    Activity, BenchStatus, BusStatus, Event, FaultReport, FaultState, LaneStatus, Lateness, LatestMessage,
    LinkLane, LinkStatus, MismatchCount, ParamReading, Received, Refused, Reply, Resolved,
};
pub use subscription::{Observation, Subject};
pub use traffic::{End, Packet, Traffic};
pub use verdict::{Outcome, SutKind, Verdict};
pub use waveform::{Noise, Point, Waveform};
