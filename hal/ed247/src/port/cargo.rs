//! How the packets of a bus become samples, and samples packets.

use avbus_engine::bus::detail;
use avbus_engine::{End, Packet, PortTraits, Side, Traffic};
use avbus_icd::schema::{afdx::AfdxBus, arinc429::Arinc429Bus};
use avbus_icd::{Bus, BusId, Direction, Lanes, Nanos, Reason, Refusal};

use super::afdx::Messages;
use crate::signals::{SignalBus, split_packet, start_packet};
use crate::{Kind, Stream};

/// A line at high speed carries this many words in 90 ms, and they fit one Ethernet frame with no dates.
const QUEUED_WORDS: usize = 256;
const WORD_BYTES: usize = 4;

/// What a bus needs one stream for.
pub(crate) struct Slot {
    /// The place of its message, unless it is for the whole bus.
    pub message: Option<usize>,
    pub direction: Direction,
    /// A stream that would suit it, under the name that is looked for.
    pub stream: Stream,
}

impl Slot {
    /// The name that tells it from a message of another bus.
    pub fn long_name(&self, bus: &Bus) -> String {
        self.message.map_or(bus.name.clone(), |_| format!("{}/{}", bus.name, self.stream.name))
    }
}

/// A sample and the place of its slot, nothing yet, or why a packet cannot be carried.
pub(crate) type Unloaded<'a> = Result<Option<(usize, &'a [u8])>, &'static str>;

/// An error says what was discarded.
pub(crate) type Loaded = Result<(), &'static str>;

/// Where received packets go.
pub(crate) struct Dock<'a> {
    pub bus: BusId,
    pub traffic: &'a mut Traffic,
    /// How many samples found a queue full.
    pub dropped: u64,
    /// By how much a packet has missed its time, at worst.
    pub delay: Nanos,
}

impl Dock<'_> {
    pub fn put(&mut self, time: Nanos, lane: usize, bytes: &[u8]) {
        let (bus, end, side) = (self.bus, End::Sut, Side::Rx);
        self.traffic.push(Packet { time, duration: 0, bus, end, lane, side, damaged: false, bytes });
    }
}

/// What one bus type does on ED-247.
pub(crate) trait Cargo: Send {
    fn slots(&self, bus: &Bus) -> Vec<Slot>;

    /// The lanes and the faults that it has.
    fn traits(&self) -> PortTraits;

    /// Takes a packet that the bench sends.
    fn unload<'a>(&'a mut self, packet: Packet<'a>) -> Unloaded<'a>;

    /// Takes a sample that came at `time`.
    fn load(&mut self, slot: usize, time: Nanos, sample: &[u8], dock: &mut Dock<'_>) -> Loaded;

    /// Learns what is at the other end of the bench.
    fn face(&mut self, _other: &PortTraits) {}

    /// When [`Cargo::release`] next has something to do.
    fn next_due(&self) -> Option<Nanos> {
        None
    }

    /// Passes on the packets that had to wait until `now`.
    fn release(&mut self, _now: Nanos, _dock: &mut Dock<'_>) {}
}

pub(crate) fn cargo_of(bus: &Bus) -> Result<Box<dyn Cargo>, Refusal> {
    if let Ok(line) = detail::<Arinc429Bus>(bus) {
        Ok(Box::new(Words(line.direction)))
    } else if let Ok(afdx) = detail::<AfdxBus>(bus) {
        Ok(Box::new(Messages::new(bus, afdx)?))
    } else if let Ok(signals) = detail::<SignalBus>(bus) {
        Ok(Box::new(SignalSets { streams: signals.streams.clone(), packet: Vec::new() }))
    } else {
        let message = format!("ED-247 does not carry {}, whose type is {}", bus.name, bus.type_name);
        Err(Refusal::new(Reason::Unsupported, message))
    }
}

/// Those of a bus with one lane.
fn plain_traits() -> PortTraits {
    PortTraits { lanes: Lanes::only(0), ..PortTraits::default() }
}

/// The faults of these kinds, which have spaces between them, for one reason.
pub(super) fn refusals(kinds: &'static str, why: &str) -> Vec<(&'static str, String)> {
    kinds.split(' ').map(|kind| (kind, why.into())).collect()
}

/// An ARINC 429 line. A sample is a word as a recording holds it.
struct Words(Direction);

impl Cargo for Words {
    fn slots(&self, bus: &Bus) -> Vec<Slot> {
        let stream = Stream { max_samples: QUEUED_WORDS, ..Stream::new(&bus.name, Kind::A429, WORD_BYTES) };
        vec![Slot { message: None, direction: self.0, stream }]
    }

    fn traits(&self) -> PortTraits {
        let kinds = "bits gap rate coding missing-pulse swap-legs stuck";
        PortTraits {
            refuses: refusals(kinds, "ED-247 carries whole words, not the signal on a line"),
            ..plain_traits()
        }
    }

    fn unload<'a>(&'a mut self, packet: Packet<'a>) -> Unloaded<'a> {
        match packet.bytes.len() {
            WORD_BYTES => Ok(Some((0, packet.bytes))),
            _ => Err("word with a flaw that ED-247 cannot carry"),
        }
    }

    fn load(&mut self, _: usize, time: Nanos, sample: &[u8], dock: &mut Dock<'_>) -> Loaded {
        dock.put(time, 0, sample);
        Ok(())
    }
}

/// A bus of the type `ed247`.
struct SignalSets {
    streams: Vec<Stream>,
    packet: Vec<u8>,
}

impl Cargo for SignalSets {
    fn slots(&self, bus: &Bus) -> Vec<Slot> {
        let slot = |(place, stream): (usize, &Stream)| Slot {
            message: Some(place),
            direction: bus.messages[place].direction,
            stream: stream.clone(),
        };
        self.streams.iter().enumerate().map(slot).collect()
    }

    fn traits(&self) -> PortTraits {
        plain_traits()
    }

    fn unload<'a>(&'a mut self, packet: Packet<'a>) -> Unloaded<'a> {
        let known = split_packet(packet.bytes).filter(|&(message, _)| message < self.streams.len());
        known.map(Some).ok_or("packet of no ED-247 stream")
    }

    fn load(&mut self, slot: usize, time: Nanos, sample: &[u8], dock: &mut Dock<'_>) -> Loaded {
        start_packet(slot, &mut self.packet);
        self.packet.extend_from_slice(sample);
        dock.put(time, 0, &self.packet);
        Ok(())
    }
}
