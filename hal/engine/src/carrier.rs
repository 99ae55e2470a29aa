//! What a bus type tells the engine about finished packets, so that faults can change them and a bench forward them.

use std::any::Any;
use std::ops::Range;

use avbus_icd::Nanos;

use crate::{Packet, Random, Traffic};

/// One packet between its framing and its port.
pub struct Flight<'a> {
    /// All of it.
    pub bytes: &'a mut Vec<u8>,
    /// The place of its message in the bus, if the ICD has it.
    pub message: Option<usize>,
    /// The lane that it leaves by.
    pub lane: usize,
    /// When it leaves. This may only grow.
    pub time: Nanos,
    /// How often it leaves; 0 for one that is lost.
    pub copies: u8,
    /// What it waits for.
    pub hold: Option<Hold>,
    /// Whether it leaves with a wrong frame check sequence.
    pub damaged: bool,
    /// The choices of the fault that is acting, which are the same for all packets of one message.
    pub random: Random,
}

/// What a packet lets pass before it leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The next packet of its message.
    NextPacket,
    /// All of the next such message.
    NextMessage,
}

/// A fault that changes packets after they were framed.
pub trait WireFault: Send + Sync {
    /// Changes one packet of a message that was hit. The `carrier` is its own bus type's, and holds any state.
    fn apply(&self, flight: &mut Flight<'_>, carrier: &mut dyn Carrier);

    /// Whether it can do anything to a message of `size` bytes. Any other is no hit.
    fn suits(&self, _size: usize) -> bool {
        true
    }

    /// Whether the message after a hit must be left alone.
    fn spares_the_next(&self) -> bool {
        false
    }

    /// The length that it gives packets, which the port must be able to send.
    fn length(&self) -> Option<usize> {
        None
    }

    /// Whether the port must have two lanes.
    fn needs_both_lanes(&self) -> bool {
        false
    }
}

/// What a packet that is being forwarded carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    /// The place of its message in the bus.
    pub message: usize,
    /// What all packets of this one message share.
    pub id: u16,
    /// For the first of them: what its copies on the other lanes share.
    pub number: Option<u8>,
    /// Whether it is the last.
    pub is_last: bool,
    /// Where its part of the payload is.
    pub payload: Range<usize>,
    /// Where that part begins in the whole payload.
    pub offset: usize,
    /// The size of the whole payload, as far as it shows.
    pub size: usize,
}

/// The last stretch before one port.
pub trait Carrier: Any + Send {
    /// Sees every packet before its faults do.
    fn before_faults(&mut self, _flight: &mut Flight<'_>) {}

    /// Sees every packet after its faults have.
    fn after_faults(&mut self, _flight: &Flight<'_>) {}

    /// Adds a packet to `traffic`, no earlier than its time, and returns when it starts.
    fn launch(&mut self, packet: Packet<'_>, traffic: &mut Traffic) -> Nanos {
        traffic.push(packet);
        packet.time
    }

    /// Lets the turn of a packet that was lost on the way go by.
    fn skip(&mut self, _time: Nanos) {}

    /// When all that it has launched will have left, at the speed of the bus.
    fn busy_until(&self) -> Nanos {
        0
    }

    /// Whether [`Carrier::launch`] makes packets wait until then.
    fn paces(&self) -> bool {
        false
    }

    /// Finds the message in a packet that is being forwarded.
    fn locate(&mut self, _packet: &[u8]) -> Option<Located> {
        None
    }

    /// Makes the checksums of such a packet right again, after its payload was changed.
    fn reseal(&self, _packet: &mut [u8]) {}

    /// Learns that a packet of a message is to be as if it had never been sent.
    fn withhold(&mut self, _message: usize) {}
}

/// For a bus type with nothing to add.
pub(crate) struct Plain;

impl Carrier for Plain {}
