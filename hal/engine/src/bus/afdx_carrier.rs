//! Finished AFDX frames: how long they take, and the numbers that faults have given them.

use avbus_afdx::{SequenceNumber, size, view};
use avbus_icd::schema::afdx::AfdxBus;
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Lanes, Nanos};

use crate::{Carrier, Flight, Packet, Traffic};

/// A port that takes frames faster than its bus's speed must not seem busy for long afterwards.
const LONGEST_BACKLOG: Nanos = 10 * MILLISECOND;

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

pub(super) struct Networks {
    bit_rate: u64,
    /// The VL of each message.
    vls: Vec<usize>,
    links: Vec<[Numbers; Lanes::MAX]>,
    busy_until: [Nanos; Lanes::MAX],
}

impl Networks {
    pub fn new(afdx: &AfdxBus) -> Self {
        Self {
            bit_rate: afdx.bit_rate,
            vls: afdx.ports.iter().map(|port| port.vl).collect(),
            links: vec![Default::default(); afdx.vls.len()],
            busy_until: [0; Lanes::MAX],
        }
    }

    pub fn numbers(&mut self, flight: &Flight<'_>) -> &mut Numbers {
        &mut self.links[self.vls[flight.message]][flight.lane]
    }
}

impl Carrier for Networks {
    fn before_faults(&mut self, flight: &mut Flight<'_>) {
        let numbers = self.numbers(flight);
        numbers.resetting = [false, numbers.resetting[0]];
        match (numbers.shift > 0).then(|| view::number(flight.bytes)).flatten() {
            Some(SequenceNumber::RESET) => numbers.shift = 0,
            Some(number) => view::set_number(flight.bytes, number.ahead(numbers.shift)),
            None => {}
        }
    }

    fn after_faults(&mut self, flight: &Flight<'_>) {
        self.numbers(flight).last = view::number(flight.bytes);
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
}
