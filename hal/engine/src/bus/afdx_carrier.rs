//! Finished AFDX frames: how long they take, what they carry, and the numbers that faults have given them.

use avbus_afdx::{Datagram, Frame, SequenceNumber, size, view};
use avbus_icd::schema::afdx::AfdxBus;
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Bus, Lanes, Nanos};

use super::afdx_directory::Directory;
use crate::{Carrier, Flight, Located, Packet, Traffic};

/// A port that takes frames faster than its bus's speed must not seem busy for long afterwards.
const LONGEST_BACKLOG: Nanos = 10 * MILLISECOND;
const REMEMBERED_DATAGRAMS: usize = 16;

/// How one VL is numbered on one network, beyond its sender's own count.
#[derive(Clone, Copy, Default)]
pub(super) struct Numbers {
    /// How many steps each number is moved on, since a reset.
    pub shift: u8,
    /// The last that left.
    pub last: Option<SequenceNumber>,
    /// Whether a reset has hit this frame, and the one before.
    pub resetting: [bool; 2],
    /// How much data the latest first fragment had.
    pub fragment_size: usize,
}

#[derive(Clone, Default)]
struct Link {
    lanes: [Numbers; Lanes::MAX],
    /// How many steps each number is moved on, since frames were withheld.
    withheld: u8,
    /// The IP id and the message of the latest fragmented datagrams.
    datagrams: Vec<(u16, usize)>,
}

pub(super) struct Networks {
    directory: Directory,
    bit_rate: u64,
    /// The VL of each message.
    vls: Vec<usize>,
    links: Vec<Link>,
    busy_until: [Nanos; Lanes::MAX],
}

impl Networks {
    pub fn new(bus: &Bus, afdx: &AfdxBus) -> Self {
        Self {
            directory: Directory::new(bus, afdx),
            bit_rate: afdx.bit_rate,
            vls: afdx.ports.iter().map(|port| port.vl).collect(),
            links: vec![Link::default(); afdx.vls.len()],
            busy_until: [0; Lanes::MAX],
        }
    }

    pub fn numbers(&mut self, flight: &Flight<'_>) -> Option<&mut Numbers> {
        Some(&mut self.links[self.vls[flight.message?]].lanes[flight.lane])
    }

    /// A frame that matches no message still has its place in the numbering of its VL.
    fn link(&mut self, flight: &Flight<'_>) -> Option<&mut Link> {
        let by_address = || Some(self.directory.vl(&Frame::parse(flight.bytes).ok()?.header).ok()?.0);
        let vl = flight.message.map(|message| self.vls[message]).or_else(by_address)?;
        Some(&mut self.links[vl])
    }
}

impl Carrier for Networks {
    fn before_faults(&mut self, flight: &mut Flight<'_>) {
        let Some((link, number)) = self.link(flight).zip(view::number(flight.bytes)) else { return };
        let numbers = &mut link.lanes[flight.lane];
        numbers.resetting = [false, numbers.resetting[0]];
        if number == SequenceNumber::RESET {
            (numbers.shift, link.withheld) = (0, 0);
        } else if (numbers.shift, link.withheld) != (0, 0) {
            view::set_number(flight.bytes, number.ahead(numbers.shift).ahead(link.withheld));
        }
    }

    fn after_faults(&mut self, flight: &Flight<'_>) {
        if let Some(numbers) = self.numbers(flight) {
            numbers.last = view::number(flight.bytes);
        }
    }

    fn launch(&mut self, packet: Packet<'_>, traffic: &mut Traffic) -> Nanos {
        let duration = size::line_nanos(packet.bytes.len() + size::FCS, self.bit_rate);
        let busy_until = &mut self.busy_until[packet.lane];
        *busy_until = (*busy_until).clamp(packet.time, packet.time + LONGEST_BACKLOG) + duration;
        traffic.push(Packet { duration, ..packet });
        packet.time
    }

    fn busy_until(&self) -> Nanos {
        self.busy_until[0].max(self.busy_until[1])
    }

    fn locate(&mut self, packet: &[u8]) -> Option<Located> {
        let Frame { header, data, sequence_number } = Frame::parse(packet).ok()?;
        let (vl, id, is_last) =
            (self.directory.vl(&header).ok()?.0, header.identification, !header.more_fragments);
        let (datagrams, end) = (&mut self.links[vl].datagrams, view::DATA + data.len());
        if header.fragment_offset > 0 {
            let &(_, message) = datagrams.iter().rfind(|(known, _)| *known == id)?;
            let offset = usize::from(header.fragment_offset).saturating_sub(size::UDP_HEADER);
            let (payload, size) = (view::DATA..end, offset + data.len());
            return Some(Located { message, id, number: None, is_last, payload, offset, size });
        }
        let Datagram { transport, payload } = Datagram::start(header.protocol, data).ok()?;
        let message = self.directory.message(vl, header.destination, transport.service()).ok()?;
        if !is_last {
            datagrams.drain(..datagrams.len().saturating_sub(REMEMBERED_DATAGRAMS));
            datagrams.push((id, message));
        }
        let size = Datagram::size(header.protocol, data).unwrap_or(payload.len());
        Some(Located {
            message,
            id,
            number: Some(sequence_number.0),
            is_last,
            payload: end - payload.len()..end,
            offset: 0,
            size,
        })
    }

    fn reseal(&self, packet: &mut [u8]) {
        view::seal(packet);
    }

    fn withhold(&mut self, message: usize) {
        // Going on by 254 in a cycle of 255 is going back by one.
        let steps = &mut self.links[self.vls[message]].withheld;
        *steps = ((u16::from(*steps) + 254) % 255) as u8;
    }
}
