//! Telling the frame that was sent from what a capture made of it, and checking its form.

use super::adapter::{Doubt, EXTRA_BYTES, WRONG_FCS};
use super::{Adapter, Captured, Defect};
use crate::frame::{EARLIEST_SEQUENCE_NUMBER, Envelope, SOURCE_CONSTANT};
use crate::size::{ETHERNET_HEADER, FCS, IP_HEADER};
use crate::{FrameError, Header, Network, SequenceNumber};

const VLAN_TYPES: [[u8; 2]; 2] = [[0x81, 0x00], [0x88, 0xA8]];
const VLAN_TAG: usize = 4;
const ADDRESSES: usize = 12;
/// No adapter adds more than this to a frame.
const LONGEST_TRAILER: usize = 64;
pub(super) const NO_NUMBER: &str = "no sequence number";

pub(super) struct Seen<'a> {
    pub header: Header,
    pub network: Network,
    /// With the FCS, as it was on the wire.
    pub length: usize,
    /// What there is of the IP data.
    pub data: &'a [u8],
    pub data_is_whole: bool,
    /// There is none if it was not captured or not sent.
    pub number: Option<SequenceNumber>,
    /// Whether it is known to have been sent without one.
    pub unnumbered: bool,
    /// Whether the adapter seems to have added bytes, the first of which may have been taken for its number.
    pub has_trailer: bool,
    /// Whether its FCS is wrong, so that nothing in it can be trusted.
    pub corrupt: bool,
}

pub(super) fn dissect<'a>(
    frame: Captured<'a>,
    adapter: &mut Adapter,
    found: &mut impl FnMut(u64, Defect),
) -> Option<Seen<'a>> {
    let cut = frame.length > frame.bytes.len();
    adapter.cut += u64::from(cut);
    let (addresses, mut rest) = frame.bytes.split_at(ADDRESSES.min(frame.bytes.len()));
    let tagged = VLAN_TYPES.iter().any(|tag| rest.starts_with(tag));
    while VLAN_TYPES.iter().any(|tag| rest.starts_with(tag)) {
        rest = rest.get(VLAN_TAG..).unwrap_or_default();
    }
    let mut whole_bus = |kind, what| found(frame.time, Defect::new(kind, what));
    let envelope = match Envelope::read(addresses, rest) {
        Ok(envelope) => envelope,
        Err(error) => {
            match error {
                _ if cut && rest.len() < 2 + IP_HEADER => {
                    whole_bus("truncated", "cut before the end of its IP header")
                }
                FrameError::NotAfdx => whole_bus("not-afdx", "not IPv4 to the address of a VL"),
                _ => whole_bus("malformed", error.reason()),
            }
            return None;
        }
    };
    if tagged {
        whole_bus("vlan", "a VLAN tag, which AFDX does not have; a mirror port may have added it");
    }

    let Envelope { header, ip, mut packet } = envelope;
    let by_address = Network::BOTH.into_iter().find(|network| network.interface_id() == header.interface_id);
    let end = usize::from(ip.total_len());
    let place = end.max(EARLIEST_SEQUENCE_NUMBER - ETHERNET_HEADER);

    let mut corrupt = frame.damaged;
    if !cut && !corrupt && packet.len() >= end + FCS && packet.len() != place + 1 {
        let has_fcs = frame
            .bytes
            .split_last_chunk()
            .is_some_and(|(body, &fcs)| crc32fast::hash(body) == u32::from_le_bytes(fcs));
        corrupt = !has_fcs && adapter.keeps_fcs && packet.len() == place + 1 + FCS;
        adapter.with_fcs += u64::from(has_fcs);
        adapter.keeps_fcs |= has_fcs;
        packet = &packet[..packet.len() - if has_fcs || corrupt { FCS } else { 0 }];
    }
    let usual = adapter.network().filter(|_| corrupt);
    let network = frame.network.or(usual).or(by_address).unwrap_or(Network::A);
    adapter.networks[network as usize] |= !corrupt;
    let mut defect = |kind, what| found(frame.time, Defect::new(kind, what).on(header.vl, Some(network)));
    let mut seen = Seen {
        header,
        network,
        length: ETHERNET_HEADER + place + 1 + FCS,
        data: &packet[ip.slice().len()..end.min(packet.len())],
        data_is_whole: packet.len() >= end,
        number: packet.get(place).copied().map(SequenceNumber),
        unnumbered: false,
        has_trailer: false,
        corrupt,
    };
    if corrupt {
        defect("fcs", WRONG_FCS);
        return Some(seen);
    }

    let header_faults = [
        (addresses[6..9] != SOURCE_CONSTANT, "the source MAC address does not start with 02:00:00"),
        (by_address.is_none(), "the source MAC address names neither network"),
        (by_address.is_some_and(|named| named != network), "the source MAC address names the other network"),
        (ip.slice().len() != IP_HEADER, "IP options"),
        (ip.slice()[1] != 0, "the IP type of service is not 0"),
        (ip.ttl() != 1, "the IP time to live is not 1"),
        (!envelope.checksum_is_right(), FrameError::IpChecksum.reason()),
    ];
    let extra = (packet.len() + frame.length.saturating_sub(frame.bytes.len())).saturating_sub(place + 1);
    let ending = match cut {
        true if extra > LONGEST_TRAILER => {
            (seen.length, seen.number) = (seen.length + extra, None);
            Some("much longer than its IP length")
        }
        true => None,
        false => check_ending(&mut seen, packet, [end, place], adapter),
    };
    if seen.has_trailer {
        adapter.doubt(Doubt { time: frame.time, vl: header.vl, network, extra });
    }
    let header_faults = header_faults.into_iter().filter_map(|(wrong, what)| wrong.then_some(what));
    header_faults.chain(ending).for_each(|what| defect("malformed", what));
    Some(seen)
}

/// Finds the sequence number of a frame whose IP packet stops at `end`, and which should have it at `place`.
fn check_ending(
    seen: &mut Seen<'_>,
    packet: &[u8],
    [end, place]: [usize; 2],
    adapter: &mut Adapter,
) -> Option<&'static str> {
    let zeros = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    let as_it_is = ETHERNET_HEADER + packet.len() + FCS;
    let (number, length, problem) = match packet.get(end..) {
        None => (None, as_it_is, "shorter than its IP length"),
        Some([]) => (None, as_it_is, NO_NUMBER),
        Some([.., last]) if packet.len() <= place => (Some(*last), as_it_is, "not padded to 64 bytes"),
        Some([first @ 1..=255, ..]) if end < place && zeros(&packet[end + 1..=place]) => {
            (Some(*first), seen.length, "padded after its sequence number")
        }
        // The frames that follow tell a reset with bytes added from a number with too much padding before it.
        Some([padding @ .., _])
            if packet.len() > place + 1
                && zeros(padding)
                && !adapter.adds_nothing
                && adapter.with_trailer == 0
                && packet.len() <= place + 1 + LONGEST_TRAILER
                && adapter.undecided.insert(seen.header.vl) =>
        {
            seen.number = None;
            return None;
        }
        Some([padding @ .., last @ 1..=255])
            if packet.len() > place + 1
                && zeros(padding)
                && adapter.with_trailer == 0
                && (adapter.adds_nothing || padding.len() > place - end + 2) =>
        {
            (Some(*last), as_it_is, "more padding than it needs")
        }
        Some(_) if packet.len() > place + 1 + if adapter.adds_nothing { 0 } else { LONGEST_TRAILER } => {
            (Some(packet[place]), as_it_is, EXTRA_BYTES)
        }
        Some(_) => {
            seen.has_trailer = packet.len() > place + 1;
            adapter.adds_nothing |= !seen.has_trailer;
            return (!zeros(&packet[end..place])).then_some("padding that is not zero");
        }
    };
    (seen.number, seen.length, seen.unnumbered) = (number.map(SequenceNumber), length, problem == NO_NUMBER);
    Some(problem)
}
