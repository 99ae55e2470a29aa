//! What a bus type gives the engine: framing, receive checks and faults of its own.

use std::{net::SocketAddrV4, ops::RangeInclusive, sync::Arc};

use avbus_icd::{Bus, Direction, Lanes, Nanos, Refusal, Schema, Value, time};

use crate::analysis::{Analyser, Scope};
use crate::carrier::Plain;
use crate::fault::Hit;
use crate::stage::{Stage, Ticket};
use crate::{Argument, Carrier, LinkLane, Packet, Policing, Role, Traffic, WireFault};

/// A kind of bus: its keys in the ICD, and its protocol.
pub trait BusType: Schema {
    /// The state of one end of `bus`, which this type's schema read.
    fn protocol(&self, bus: &Bus, role: Role) -> Result<Box<dyn Protocol>, Refusal>;

    /// The pcapng link type of its packets. Drivers go by it too, to know what they can carry.
    fn link_type(&self) -> u16;

    /// One of its own faults, for the message at that place in `bus`, if the `argument`'s kind names one.
    fn fault(
        &self,
        _bus: &Bus,
        _message: usize,
        _argument: Argument<'_>,
    ) -> Option<Result<Arc<dyn WireFault>, Refusal>> {
        None
    }

    /// Those of its own faults that a campaign should try on a message: each kind with an argument near some limit,
    /// the simplest first.
    fn telling_faults(&self, _bus: &Bus, _message: usize) -> Vec<(&'static str, Option<String>)> {
        Vec::new()
    }

    /// The last stretch before the port of `bus`.
    fn carrier(&self, _bus: &Bus) -> Result<Box<dyn Carrier>, Refusal> {
        Ok(Box::new(Plain))
    }

    /// How long the first packet of a message occupies the line.
    fn line_time(&self, _bus: &Bus, _message: usize) -> Nanos {
        time::MILLISECOND
    }

    /// If a message can take several packets: it is cut only at multiples of this many bytes.
    fn cut_at(&self, _bus: &Bus, _message: usize) -> Option<usize> {
        None
    }

    /// The least time between the packets of a message's link, if it is shaped.
    fn least_spacing(&self, _bus: &Bus, _message: usize) -> Option<Nanos> {
        None
    }

    /// The lengths that a packet can have at all.
    fn lengths(&self) -> RangeInclusive<usize> {
        1..=u16::MAX.into()
    }

    /// What finds the violations of its protocol: on `bus` or, without an ICD, on any bus of this type.
    fn analyser(&self, _bus: Option<&Bus>, _scope: &Scope) -> Option<Box<dyn Analyser>> {
        None
    }

    /// What a switch does to the traffic of `bus` that goes in `direction`, if such buses have switches.
    fn switch(&self, _bus: &Bus, _direction: Direction, _policing: Policing) -> Option<Box<dyn Filter>> {
        None
    }
}

/// Something on a virtual bus that drops packets.
pub trait Filter: Send {
    /// Decides about a packet. An error says in a few words why it is dropped.
    fn admit(&mut self, packet: Packet<'_>) -> Result<(), &'static str>;
}

/// One end of one bus. Messages are named by their place in [`Bus::messages`].
pub trait Protocol: Send {
    /// How long after the start a periodic message is first due, so that they do not all come at once.
    fn phase(&self, message: usize) -> Nanos;

    /// Takes a message to send. The engine bounds how many it hands over.
    fn enqueue(&mut self, outgoing: Outgoing);

    /// When [`Protocol::transmit`] next has something to do. It is asked after anything that could change that.
    fn next_due(&self) -> Option<Nanos>;

    /// Puts on the `wire` what is due by `horizon`, at times no earlier than `now`.
    fn transmit(&mut self, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>);

    /// Sends a message at `time`, past any queue and shaping, and returns how many packets that takes on each lane.
    fn interject(&mut self, outgoing: Outgoing, _time: Nanos, _wire: &mut Wire<'_>) -> u64 {
        self.enqueue(outgoing);
        1
    }

    /// Learns when the port had really taken the packets of the last [`Protocol::transmit`].
    /// Returns whether that was so late that the next ones must be put off.
    fn left_by(&mut self, _time: Nanos) -> bool {
        false
    }

    /// Resets this end of a link, which is named by its place in [`Bus::links`].
    fn restart(&mut self, _link: usize) {}

    /// What each lane has carried of a link.
    fn link_counters(&self, _link: usize) -> [LinkLane; Lanes::MAX] {
        Default::default()
    }

    /// Takes a packet through the receive checks.
    fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a>;

    /// Says in a sentence what a mismatch of its own making means.
    fn explain(&self, mismatch: Mismatch) -> String;

    /// Says what any bytes are, for `busctl dump`.
    fn describe(&self, bytes: &[u8]) -> Description;
}

/// What became of a received packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reception<'a> {
    /// It completes a message.
    Delivered {
        /// Which one.
        message: usize,
        /// Its bytes.
        payload: &'a [u8],
        /// Who sent it, on a bus that has addresses.
        from: Option<Peer>,
    },
    /// It is in order but delivers nothing, like a second copy or a first fragment.
    Absorbed,
    /// It failed the check that this names.
    Discarded(&'static str),
    /// It matches nothing in the ICD.
    Unmatched(Mismatch),
    /// It is not the far end's use of this protocol at all: other traffic, or an echo.
    Foreign(Mismatch),
}

/// The far end of a message: where it came from, or where it is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    /// Its address and its port or, for an echo, its identifier.
    pub address: SocketAddrV4,
    /// A number that a reply repeats.
    pub sequence: u16,
}

/// How a packet differs from the ICD, in numbers, so that counting it costs no allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    /// The ICD key that differs.
    pub field: &'static str,
    /// The nearest thing in the ICD, in the protocol's own terms.
    pub near: usize,
    /// What the packet has there.
    pub found: u64,
}

/// What a packet is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    /// The message that it is addressed as.
    pub message: Option<usize>,
    /// Its fields.
    pub fields: Vec<(&'static str, Value)>,
}

/// One message between its encoding and the wire. Its buffers are used again.
#[derive(Clone, Default)]
pub struct Outgoing {
    pub(crate) message: usize,
    pub(crate) due: Nanos,
    pub(crate) lanes: Lanes,
    /// Only the first is in use, unless a fault made the lanes differ.
    pub(crate) payloads: [Vec<u8>; Lanes::MAX],
    pub(crate) lanes_differ: bool,
    /// The payload before faults, where an expression asks for it.
    pub(crate) commanded: Vec<u8>,
    pub(crate) hits: Vec<Hit>,
    pub(crate) spacing: Option<Nanos>,
    pub(crate) periodic: bool,
    pub(crate) to: Option<Peer>,
}

impl Outgoing {
    /// Its place in [`Bus::messages`].
    pub fn message(&self) -> usize {
        self.message
    }

    /// When it was due.
    pub fn due(&self) -> Nanos {
        self.due
    }

    /// The lanes that it leaves by. A message that is lost on the way has none, yet takes its turn and its number.
    pub fn lanes(&self) -> Lanes {
        self.lanes
    }

    /// Where it is to go, if not where the ICD says.
    pub fn to(&self) -> Option<Peer> {
        self.to
    }

    /// Its payload on one lane.
    pub fn payload(&self, lane: usize) -> &[u8] {
        &self.payloads[if self.lanes_differ { lane } else { 0 }]
    }

    /// The time from each of its packets to its link's next, where a fault overrules the shaping.
    pub fn spacing(&self) -> Option<Nanos> {
        self.spacing
    }
}

/// Where a protocol puts what it sends.
pub struct Wire<'a> {
    pub(crate) stage: &'a mut Stage,
    pub(crate) traffic: &'a mut Traffic,
    /// Each with when it left, and when it would have without faults.
    pub(crate) finished: &'a mut Vec<([Nanos; 2], Outgoing)>,
}

impl Wire<'_> {
    /// Sends `outgoing` as one packet, which occupies the lane for `duration` unless its [`Carrier`] knows better.
    /// Faults may change `bytes`. Returns when it leaves.
    pub fn put(
        &mut self,
        outgoing: &Outgoing,
        lane: usize,
        time: Nanos,
        duration: Nanos,
        bytes: &mut Vec<u8>,
    ) -> Nanos {
        let ticket = Ticket { duration, ..Ticket::new(time, lane, Some(outgoing.message)) };
        self.stage.put(ticket, bytes, &outgoing.hits, Some(self.traffic))
    }

    /// The same for one of several packets, on a bus whose [`Carrier`] knows their durations.
    pub fn put_part(
        &mut self,
        outgoing: &Outgoing,
        lane: usize,
        time: Nanos,
        is_last: bool,
        bytes: &mut Vec<u8>,
    ) -> Nanos {
        let ticket = Ticket { is_last, ..Ticket::new(time, lane, Some(outgoing.message)) };
        self.stage.put(ticket, bytes, &outgoing.hits, Some(self.traffic))
    }

    /// Lets the turn of a packet that is lost on the way go by.
    pub fn skip(&mut self, time: Nanos) {
        self.stage.carrier.skip(time);
    }

    /// When the line can take a packet.
    pub fn free_at(&self) -> Nanos {
        self.stage.free_at()
    }

    /// Hands back a message whose last packet left at `time`.
    pub fn finish(&mut self, outgoing: Outgoing, time: Nanos) {
        let undelayed = self.stage.undelayed.take_if(|(message, _)| *message == outgoing.message);
        let without_faults = undelayed.map_or(time, |(_, undelayed)| undelayed.min(time));
        self.finished.push(([time, without_faults], outgoing));
    }
}
