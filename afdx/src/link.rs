//! What an integrator says about a virtual link.

use crate::{Header, Network, size};

/// The usual first four bytes of a destination MAC address.
pub const MAC_CONSTANT: [u8; 4] = [3, 0, 0, 0];
/// The legal BAGs.
pub const BAGS: [u64; 8] = [MS, 2 * MS, 4 * MS, 8 * MS, 16 * MS, 32 * MS, 64 * MS, 128 * MS];
/// The most jitter that an end system may have.
pub const MAX_JITTER: u64 = 500_000;
/// What an end system may take beyond the time that its frames need.
const TECHNICAL_JITTER: u64 = 40_000;
const MS: u64 = 1_000_000;

/// One virtual link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualLink {
    /// Its number.
    pub id: u16,
    /// The least time between its frames; not zero.
    pub bag: u64,
    /// Its longest frame, with the FCS; within [`size::FRAME`].
    pub lmax: usize,
    /// Whether it travels on network A, and on B.
    pub networks: [bool; 2],
    /// The sender's id.
    pub equipment: u16,
    /// How long redundancy management waits for the second copy.
    pub skew_max: u64,
    /// How late a frame may be for its slot.
    pub max_jitter: u64,
    /// Whether a receiver checks sequence numbers on each network.
    pub integrity: bool,
    /// Whether a receiver discards the second copy.
    pub redundancy: bool,
}

impl VirtualLink {
    /// A link on both networks, with the loosest BAG and Lmax that are legal.
    pub const fn new(id: u16) -> Self {
        Self {
            id,
            bag: BAGS[0],
            lmax: *size::FRAME.end(),
            networks: [true; 2],
            equipment: 0,
            skew_max: 5 * MS,
            max_jitter: MAX_JITTER,
            integrity: true,
            redundancy: true,
        }
    }

    /// Whether it travels on `network`.
    pub const fn uses(&self, network: Network) -> bool {
        self.networks[network as usize]
    }

    /// The share of a network of `bit_rate` bit/s that it reserves.
    pub fn share(&self, bit_rate: u64) -> f64 {
        size::line_nanos(self.lmax, bit_rate) as f64 / self.bag as f64
    }

    /// The header of its frames on one network, between two IP addresses.
    pub fn header(
        &self,
        network: Network,
        source: std::net::Ipv4Addr,
        destination: std::net::Ipv4Addr,
    ) -> Header {
        Header {
            mac_constant: MAC_CONSTANT,
            vl: self.id,
            equipment: self.equipment,
            interface_id: network.interface_id(),
            source,
            destination,
            protocol: Header::UDP,
            identification: 0,
            dont_fragment: false,
            more_fragments: false,
            fragment_offset: 0,
        }
    }
}

/// How long a frame can wait in an end system that sends links of these Lmax, if all of them are due at once.
/// Beyond [`MAX_JITTER`], the end system must schedule its links so that they are not.
pub fn jitter_bound(lmaxes: impl Iterator<Item = usize>, bit_rate: u64) -> u64 {
    TECHNICAL_JITTER + lmaxes.map(|lmax| size::line_nanos(lmax, bit_rate)).sum::<u64>()
}
