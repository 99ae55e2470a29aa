//! AFDX on ED-247, where a sample is a whole message. The port stands for the end system at the far end: it takes
//! the bench's frames apart, and makes frames of what it receives.

use avbus_afdx::size;
use avbus_engine::bus::Afdx;
use avbus_engine::{BusType, Carrier, Located, Packet, PortTraits};
use avbus_icd::schema::afdx::AfdxBus;
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Bus, Lanes, Message, Nanos, Refusal};

use super::cargo::{Cargo, Dock, Loaded, Slot, Unloaded, refusals};
use super::framing::Framer;
use crate::frame::LARGEST_DATAGRAM;
use crate::{Kind, Stream};

const FRAME_FAULTS: &str =
    "sn-jump sn-stuck sn-reset skew bag length swap-networks diverge header ip-checksum fragment fcs";
const WHY_NOT: &str = "ED-247 carries whole messages, with no frames, sequence numbers or networks";
/// How long a frame's copy on the other network is known for one. No VL can use a number again so soon.
const COPIES_WITHIN: Nanos = 200 * MILLISECOND;
/// What a frame and a sample in it add to a message, at most.
const SAMPLE_OVERHEAD: usize = 26;

/// How often each network has lately brought one sequence number of one VL.
#[derive(Clone, Copy, Default)]
struct Copies {
    counts: [u32; Lanes::MAX],
    latest: Nanos,
}

impl Copies {
    /// Whether a frame is more than the copy of one that the other network brought. Unlike redundancy management,
    /// this lets through what a fault has doubled or put out of order, as the fault means it to be seen.
    fn is_new(&mut self, lane: usize, time: Nanos) -> bool {
        if time.abs_diff(self.latest) > COPIES_WITHIN {
            self.counts = [0; Lanes::MAX];
        }
        (self.counts[lane], self.latest) = (self.counts[lane].wrapping_add(1), time);
        self.counts[lane] > self.counts[1 - lane]
    }
}

/// The latest of one message, as far as its frames have come.
#[derive(Default)]
struct Assembly {
    id: Option<u16>,
    payload: Vec<u8>,
}

impl Assembly {
    /// Returns whether the part continues what is there. A part that comes again takes its own place.
    fn add(&mut self, id: u16, offset: usize, part: &[u8]) -> bool {
        let continues = offset == 0 || self.id == Some(id) && offset <= self.payload.len();
        self.id = continues.then_some(id);
        self.payload.truncate(offset);
        self.payload.extend_from_slice(part);
        continues
    }
}

pub(super) struct Messages {
    /// Finds the message in a frame.
    carrier: Box<dyn Carrier>,
    /// For each message: the place of its VL, its size if that is fixed, and its parts.
    messages: Vec<(usize, Option<usize>, Assembly)>,
    /// For each VL that has been sent, and each sequence number.
    copies: Vec<Vec<Copies>>,
    framer: Framer,
}

impl Messages {
    pub fn new(bus: &Bus, afdx: &AfdxBus) -> Result<Self, Refusal> {
        let messages = afdx.ports.iter().zip(&bus.messages);
        Ok(Self {
            carrier: Afdx.carrier(bus)?,
            messages: messages
                .map(|(port, message)| {
                    (port.vl, (!message.variable).then_some(message.size), Assembly::default())
                })
                .collect(),
            copies: vec![Vec::new(); afdx.vls.len()],
            framer: Framer::new(bus, afdx),
        })
    }
}

fn slot((place, message): (usize, &Message)) -> Slot {
    // libed247 puts all that is queued into one datagram.
    let fitting = LARGEST_DATAGRAM / (message.size + SAMPLE_OVERHEAD);
    let max_samples = if message.variable { message.depth.min(fitting) } else { 1 };
    let stream = Stream { max_samples, ..Stream::new(&message.name, Kind::A664, message.size) };
    Slot { message: Some(place), direction: message.direction, stream }
}

impl Cargo for Messages {
    fn slots(&self, bus: &Bus) -> Vec<Slot> {
        bus.messages.iter().enumerate().map(slot).collect()
    }

    fn traits(&self) -> PortTraits {
        PortTraits {
            lanes: self.framer.lanes,
            whole_messages: true,
            refuses: refusals(FRAME_FAULTS, WHY_NOT),
            lengths: Some((0..=0, WHY_NOT.into())),
            ..PortTraits::default()
        }
    }

    fn unload<'a>(&'a mut self, packet: Packet<'a>) -> Unloaded<'a> {
        let (Located { message, id, is_last, payload, offset, size, .. }, number) = (!packet.damaged)
            .then(|| self.carrier.locate(packet.bytes).zip(avbus_afdx::view::number(packet.bytes)))
            .flatten()
            .ok_or("frame of no message in the ICD, which ED-247 cannot carry")?;
        let (vl, fixed_size, assembly) = &mut self.messages[message];
        self.copies[*vl].resize(1 << u8::BITS, Copies::default());
        if !self.copies[*vl][usize::from(number.0)].is_new(packet.lane, packet.time) {
            return Ok(None);
        }
        if !assembly.add(id, offset, &packet.bytes[payload]) {
            return Err("fragment out of place, which ED-247 cannot carry");
        }
        if !is_last {
            return Ok(None);
        }
        match *fixed_size {
            _ if assembly.payload.len() != size => Err("bad UDP length, which ED-247 cannot carry"),
            // Some senders count the padding.
            Some(fixed) if size == size::PADDED_MESSAGE && fixed < size => {
                Ok(Some((message, &assembly.payload[..fixed])))
            }
            _ => Ok(Some((message, &assembly.payload))),
        }
    }

    fn load(&mut self, slot: usize, time: Nanos, sample: &[u8], dock: &mut Dock<'_>) -> Loaded {
        if sample.len() > size::MAX_MESSAGE {
            return Err("ED-247 sample larger than any AFDX message");
        }
        self.framer.take(slot, time, sample, dock)
    }

    fn face(&mut self, other: &PortTraits) {
        (self.framer.lanes, self.framer.shapes) = (other.lanes, !other.whole_messages);
    }

    fn next_due(&self) -> Option<Nanos> {
        self.framer.next_due()
    }

    fn release(&mut self, now: Nanos, dock: &mut Dock<'_>) {
        self.framer.release(now, dock);
    }
}
