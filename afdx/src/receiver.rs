//! The receiving end of one VL: integrity checking, redundancy management and reassembly, in that order.

use crate::{Frame, Integrity, Network, Reassembly, Redundancy, VirtualLink};

/// What a receiver did with a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It took it.
    Accepted,
    /// Integrity checking discarded it.
    OutOfSequence,
    /// Redundancy management discarded it.
    Copy,
    /// It is a fragment that continues no datagram.
    OutOfPlace,
}

/// What came on one network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// All frames.
    pub frames: u64,
    /// Those that integrity checking discarded.
    pub out_of_sequence: u64,
    /// Those that redundancy management discarded.
    pub copies: u64,
}

/// Turns the frames of one VL into datagrams.
#[derive(Debug)]
pub struct VlReceiver {
    link: VirtualLink,
    integrity: [Integrity; 2],
    redundancy: Redundancy,
    /// Without redundancy management each network delivers by itself; with it, only the first is in use.
    reassembly: [Reassembly; 2],
    counters: [Counters; 2],
}

impl VlReceiver {
    /// Starts as after a reset.
    pub fn new(link: &VirtualLink) -> Self {
        let (integrity, reassembly, counters) = Default::default();
        Self { link: *link, integrity, redundancy: Redundancy::new(link.skew_max), reassembly, counters }
    }

    /// Takes a frame, and returns the IP data that it completes.
    pub fn receive<'a>(
        &'a mut self,
        now: u64,
        network: Network,
        frame: &Frame<'a>,
    ) -> (Fate, Option<&'a [u8]>) {
        let (link, counters, number) =
            (&self.link, &mut self.counters[network as usize], frame.sequence_number);
        counters.frames += 1;
        if link.integrity && !self.integrity[network as usize].accepts(number) {
            counters.out_of_sequence += 1;
            return (Fate::OutOfSequence, None);
        }
        if link.redundancy && !self.redundancy.accepts(now, number) {
            counters.copies += 1;
            return (Fate::Copy, None);
        }
        match self.reassembly[if link.redundancy { 0 } else { network as usize }].push(now, frame) {
            Ok(data) => (Fate::Accepted, data),
            Err(_) => (Fate::OutOfPlace, None),
        }
    }

    /// Forgets the numbers that it has seen and any unfinished datagram, so that it takes whatever comes next.
    pub fn reset(&mut self) {
        *self = Self { counters: self.counters, ..Self::new(&self.link) };
    }

    /// For networks A and B.
    pub fn counters(&self) -> [Counters; 2] {
        self.counters
    }
}
