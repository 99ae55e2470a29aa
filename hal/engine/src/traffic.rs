//! Frames and words on their way between the engine, the drivers and the recording.

use avbus_icd::{BusId, Nanos};

use crate::Side;

/// One of the ports of a bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The one that every bus has.
    Sut,
    /// The second, of a bus that the bench is in line on.
    Aircraft,
}

impl End {
    /// In the order of their numbers.
    pub const BOTH: [Self; 2] = [Self::Sut, Self::Aircraft];

    /// The opposite one.
    #[must_use]
    pub const fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

/// One frame or word on one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    /// When it is to leave, or when it arrived.
    pub time: Nanos,
    /// How long it occupies the lane, where that is known.
    pub duration: Nanos,
    /// Its bus.
    pub bus: BusId,
    /// Its port. A driver always says [`End::Sut`].
    pub end: End,
    /// Its lane.
    pub lane: usize,
    /// Whether this bench sends it or received it.
    pub side: Side,
    /// Whether its frame check sequence is wrong.
    pub damaged: bool,
    /// Its bytes, as a recording holds them.
    pub bytes: &'a [u8],
}

/// A batch of packets in two buffers. It is cleared and used again, so that no packet costs an allocation.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    bytes: Vec<u8>,
    /// Each packet without its bytes, and where those end.
    packets: Vec<(Packet<'static>, usize)>,
}

impl Traffic {
    /// Adds a packet.
    pub fn push(&mut self, packet: Packet<'_>) {
        self.bytes.extend_from_slice(packet.bytes);
        self.packets.push((Packet { bytes: &[], ..packet }, self.bytes.len()));
    }

    /// Says that the packets from `index` on have come by `end`.
    pub fn assign(&mut self, index: usize, end: End) {
        self.packets.iter_mut().skip(index).for_each(|(packet, _)| packet.end = end);
    }

    /// The packet at `index`.
    pub fn get(&self, index: usize) -> Option<Packet<'_>> {
        let &(packet, end) = self.packets.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| self.packets[before].1);
        Some(Packet { bytes: &self.bytes[start..end], ..packet })
    }

    /// The packets, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = Packet<'_>> {
        (0..).map_while(|index| self.get(index))
    }

    /// How many packets there are.
    pub fn len(&self) -> usize {
        self.packets.len()
    }

    /// Whether there is no packet.
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    /// How much memory the packets take.
    pub fn footprint(&self) -> usize {
        self.bytes.len() + size_of_val(&self.packets[..])
    }

    /// Removes every packet and keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.packets.clear();
    }
}
