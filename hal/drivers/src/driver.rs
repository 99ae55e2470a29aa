//! What a bench asks of a port.

use std::path::{Path, PathBuf};
use std::{collections::HashMap, io, os::fd::BorrowedFd};

use avbus_engine::{BusStatus, PortTraits, Role, Traffic};
use avbus_icd::{Bus, BusId, Element, Lanes, Nanos, Refusal};

use crate::{Clock, bridge::BridgeError};

/// A kind of port, named by what stands before the colon in `--port BUS=SPEC`.
pub trait Transport: Send + Sync {
    /// The part of a port's name before the colon.
    fn scheme(&self) -> &'static str;

    /// Whether one of its ports carries many buses, told apart by their names. Those of several SUTs are then one
    /// medium only if they have the same name.
    fn carries_many(&self) -> bool {
        false
    }

    /// Checks a request without opening anything, and names what it would take up, such as interfaces.
    fn check(&self, request: &PortRequest<'_>) -> Result<Vec<String>, Refusal>;

    /// Opens a port that passed [`Transport::check`]. It sends nothing yet.
    fn open(&self, request: &PortRequest<'_>, clock: Clock) -> Result<Box<dyn Driver>, DriverError>;
}

/// A port that a user named for a bus.
#[derive(Clone, Copy)]
pub struct PortRequest<'a> {
    /// What follows the colon.
    pub address: &'a str,
    /// The bus's id, for the packets that the port receives.
    pub id: BusId,
    /// The bus.
    pub bus: &'a Bus,
    /// The pcapng link type of the bus's packets.
    pub link_type: u16,
    /// Which side the bench plays.
    pub role: Role,
    /// What a path in the address is relative to: the folder of the bench file that named it, if one did.
    pub folder: &'a Path,
    /// The names that the bench file's `[streams]` gives to buses and messages.
    pub streams: &'a HashMap<Element, String>,
}

/// An open port. Its methods run on the wire thread, and must neither block nor allocate for each packet.
pub trait Driver: Send {
    /// What it can do.
    fn traits(&self) -> PortTraits;

    /// Learns, before it is asked for its traits, that the bench forwards between it and this `other` port.
    fn face(&mut self, _other: &PortTraits) {}

    /// Sends packets, and returns how many it could not get onto each lane.
    fn send(&mut self, traffic: &Traffic) -> Result<[u64; Lanes::MAX], DriverError>;

    /// Adds the packets that arrived by `now`, in the order of their times.
    fn receive(&mut self, now: Nanos, traffic: &mut Traffic) -> Result<Delivery, DriverError>;

    /// When [`Driver::receive`] must next be called, if it knows that already.
    fn next_arrival(&self) -> Option<Nanos> {
        None
    }

    /// Adds what only it knows to the counters of its bus.
    fn report(&self, _status: &mut BusStatus) {}

    /// What becomes readable when [`Driver::receive`] has more.
    fn wakers(&self) -> Vec<BorrowedFd<'_>> {
        Vec::new()
    }
}

/// How far a driver has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// It has delivered everything that arrived up to this time.
    pub until: Nanos,
    /// How many packets it lost on each lane since the last call.
    pub dropped: [u64; Lanes::MAX],
    /// How many packets that [`Driver::send`] took have since turned out not to have left.
    pub unsent: [u64; Lanes::MAX],
    /// By how much a packet has since missed its time, at worst.
    pub delay: Nanos,
}

impl Delivery {
    /// Everything up to `until`, with nothing wrong.
    pub fn up_to(until: Nanos) -> Self {
        Self { until, dropped: [0; Lanes::MAX], unsent: [0; Lanes::MAX], delay: 0 }
    }
}

/// Why a port cannot be opened, or can no longer be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DriverError {
    /// The user named something that is not there.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The process may not open raw sockets.
    #[error(
        "opening {interface} needs the capability CAP_NET_RAW\n  \
         hint: grant it with `sudo setcap cap_net_raw+ep {program}`,\n        \
         or try things out on veth pairs in a network namespace of your own: `unshare -rn`"
    )]
    Permission {
        /// The interface.
        interface: String,
        /// The path of this program.
        program: String,
    },
    /// An interface is down or gone.
    #[error("{0} is down\n  hint: bring it up with `ip link set {0} up`")]
    Down(String),
    /// An ARINC 429 bridge cannot be used.
    #[error("{}: {cause}", device.display())]
    Bridge {
        /// Its serial port.
        device: PathBuf,
        /// Why.
        cause: BridgeError,
    },
    /// The system refused a call.
    #[error("{device}: {cause}")]
    Io {
        /// The interface or device.
        device: String,
        /// What the system said.
        cause: io::Error,
    },
}
