//! All about a bench that never changes while it runs.

use std::{fmt, ops::RangeInclusive, sync::Arc};

use avbus_icd::{BusId, Direction, Icd, Lanes, MessageId, Nanos};
use serde::{Deserialize, Serialize};

use crate::{BusType, End, Side, SutKind};

/// Which side of the buses a bench plays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It sends the `to-sut` messages and receives the others.
    #[default]
    Tester,
    /// It sends the `from-sut` messages and receives the others.
    Sut,
    /// It receives both, and never transmits.
    Monitor,
}

impl Role {
    /// What it does with traffic that goes in `direction`.
    pub fn side(self, direction: Direction) -> Side {
        match (self, direction) {
            (Self::Tester, Direction::ToSut) | (Self::Sut, Direction::FromSut) => Side::Tx,
            _ => Side::Rx,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Tester => "tester",
            Self::Sut => "sut",
            Self::Monitor => "monitor",
        })
    }
}

/// What a driver declares about its port.
#[derive(Clone, Debug, Default)]
pub struct PortTraits {
    /// The lanes that are connected; none for a bus that is off.
    pub lanes: Lanes,
    /// Whether it reaches anything outside this process.
    pub real: bool,
    /// Whether that is only a program, in place of hardware.
    pub emulated: bool,
    /// Whether it sends each packet at the packet's own time. It is then served once a millisecond rather than for
    /// each packet, which takes up to that much off its `lead`.
    pub keeps_time: bool,
    /// How long before its time it needs each packet.
    pub lead: Nanos,
    /// How long after its time a received packet may still turn up.
    pub lag: Nanos,
    /// The kinds of fault that it cannot put on the wire, each with the reason.
    pub refuses: Vec<(&'static str, String)>,
    /// The lengths of the packets that it sends as they are, if not any, and what limits them.
    pub lengths: Option<(RangeInclusive<usize>, String)>,
    /// Whether it carries whole messages, so that their packets, lanes and spacing exist only within the bench.
    pub whole_messages: bool,
    /// The places in their bus of the messages that it does not carry.
    pub omits: Vec<usize>,
    /// Set by the bench, if what it sends here comes from a [`Tape`](crate::Tape).
    pub replayed: Option<Replayed>,
}

impl PortTraits {
    fn is_hardware(&self) -> bool {
        self.real && !self.emulated
    }
}

/// Whose traffic on a bus comes from a capture.
#[derive(Clone, Copy, Debug)]
pub struct Replayed {
    /// The side that replays it. A stand-in at the other end of the bus is not concerned.
    pub by: Role,
    /// Whether it sends the other side's messages too.
    pub both_ways: bool,
}

/// How one bus is handled, and where it is.
#[derive(Clone)]
pub struct BusSetup {
    /// Its type.
    pub bus_type: Arc<dyn BusType>,
    /// Its port as the user wrote it.
    pub port: String,
    /// What that port can do.
    pub traits: PortTraits,
    /// If the bench is in line: the same two things about the port towards the aircraft.
    pub inline: Option<(String, PortTraits)>,
}

impl BusSetup {
    /// Each of its ports, as the user wrote it, and what it can do.
    pub fn ports(&self) -> impl Iterator<Item = (End, &str, &PortTraits)> {
        let second = self.inline.iter().map(|(port, traits)| (End::Aircraft, &**port, traits));
        [(End::Sut, &*self.port, &self.traits)].into_iter().chain(second)
    }
}

/// What an [`Engine`](crate::Engine) and the [`Plan`](crate::Plan)s for it are made from.
#[derive(Clone)]
pub struct Config {
    /// What the buses carry.
    pub icd: Arc<Icd>,
    /// Which side this bench plays.
    pub role: Role,
    /// One for each bus of the ICD.
    pub buses: Vec<BusSetup>,
    /// Whether code of this bench plays the SUT.
    pub stand_in: bool,
    /// The source of every random choice.
    pub seed: u64,
}

impl Config {
    /// Whether this bench sends or receives a message.
    pub fn side(&self, message: MessageId) -> Side {
        self.role_on(message.0).side(self.icd[message].direction)
    }

    /// The port by which a message leaves, as the user wrote it, and what it can do.
    pub(crate) fn exit(&self, message: MessageId) -> (&str, &PortTraits) {
        let bus = &self.buses[message.0.0];
        match &bus.inline {
            Some((port, traits)) if self.icd[message].direction == Direction::FromSut => (port, traits),
            _ => (&bus.port, &bus.traits),
        }
    }

    /// Whether the bench sits between two units on a bus.
    pub fn is_in_line(&self, bus: BusId) -> bool {
        self.buses[bus.0].inline.is_some()
    }

    /// Whether what this bench sends on a bus comes from a capture.
    pub fn is_replayed(&self, bus: BusId) -> bool {
        self.buses[bus.0].traits.replayed.is_some_and(|replayed| replayed.by == self.role)
    }

    /// In line it originates nothing, like a monitor.
    pub(crate) fn role_on(&self, bus: BusId) -> Role {
        if self.is_in_line(bus) { Role::Monitor } else { self.role }
    }

    /// Whether a bus is not connected.
    pub fn is_off(&self, bus: BusId) -> bool {
        self.buses[bus.0].traits.lanes.is_empty()
    }

    /// Whether any port reaches outside this process.
    pub fn has_real_port(&self) -> bool {
        self.buses.iter().any(|bus| bus.traits.real)
    }

    /// What is at the far end.
    pub fn sut(&self) -> SutKind {
        if self.stand_in || self.role == Role::Sut {
            SutKind::StandIn
        } else if self.buses.iter().any(|bus| bus.traits.is_hardware()) {
            SutKind::Real
        } else if self.has_real_port() {
            SutKind::Emulated
        } else {
            SutKind::Absent
        }
    }

    /// Whether every port in use is real and nothing stands in.
    pub fn is_real(&self) -> bool {
        let virtual_port = self
            .buses
            .iter()
            .flat_map(BusSetup::ports)
            .any(|(.., port)| !port.is_hardware() && !port.lanes.is_empty());
        self.has_real_port() && !virtual_port && !self.stand_in
    }
}
