//! One frame: Ethernet, IPv4, data, padding, sequence number.

use std::net::Ipv4Addr;

use etherparse::{EtherType, IpFragOffset, IpNumber, Ipv4Header, Ipv4HeaderSlice, checksum::Sum16BitWords};

use crate::SequenceNumber;
use crate::size::{ETHERNET_HEADER, FCS, FRAME, IP_HEADER};

pub(crate) const SOURCE_CONSTANT: [u8; 3] = [2, 0, 0];
/// Padding goes before the sequence number, so that a network card has no need to add any after it.
pub(crate) const EARLIEST_SEQUENCE_NUMBER: usize = *FRAME.start() - FCS - 1;

/// One of the two redundant networks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Network {
    /// Network A.
    A,
    /// Network B.
    B,
}

impl Network {
    /// A, and then B.
    pub const BOTH: [Self; 2] = [Self::A, Self::B];

    /// The last byte of the source MAC address.
    pub const fn interface_id(self) -> u8 {
        match self {
            Self::A => 0x20,
            Self::B => 0x40,
        }
    }
}

/// The Ethernet and IP fields of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The first four bytes of the destination MAC address.
    pub mac_constant: [u8; 4],
    /// The virtual link.
    pub vl: u16,
    /// The sender's id in the source MAC address.
    pub equipment: u16,
    /// The last byte of the source MAC address: see [`Network::interface_id`].
    pub interface_id: u8,
    /// The IP source.
    pub source: Ipv4Addr,
    /// The IP destination.
    pub destination: Ipv4Addr,
    /// The IP protocol number.
    pub protocol: u8,
    /// The id that the fragments of one datagram share.
    pub identification: u16,
    /// Real equipment sends either value.
    pub dont_fragment: bool,
    /// Whether another fragment follows.
    pub more_fragments: bool,
    /// Where this frame's data starts in its datagram, in bytes: a multiple of eight.
    pub fragment_offset: u16,
}

impl Header {
    /// The [`protocol`](Self::protocol) of every message.
    pub const UDP: u8 = IpNumber::UDP.0;
    /// The [`protocol`](Self::protocol) of an echo.
    pub const ICMP: u8 = IpNumber::ICMP.0;

    /// Whether its frame has only a part of a datagram.
    pub const fn is_fragment(&self) -> bool {
        self.more_fragments || self.fragment_offset > 0
    }

    /// Replaces the contents of `out` by a frame whose IP data is the `parts`, joined.
    pub fn emit(&self, parts: &[&[u8]], sequence_number: SequenceNumber, out: &mut Vec<u8>) {
        let mut ip = Ipv4Header {
            total_len: (IP_HEADER + parts.iter().map(|part| part.len()).sum::<usize>()) as u16,
            identification: self.identification,
            dont_fragment: self.dont_fragment,
            more_fragments: self.more_fragments,
            // A u16 divided by eight always fits the 13 bits.
            fragment_offset: IpFragOffset::try_new(self.fragment_offset / 8).unwrap_or_default(),
            time_to_live: 1,
            protocol: IpNumber(self.protocol),
            source: self.source.octets(),
            destination: self.destination.octets(),
            ..Ipv4Header::default()
        };
        ip.header_checksum = ip.calc_header_checksum();

        out.clear();
        out.extend_from_slice(&self.mac_constant);
        out.extend_from_slice(&self.vl.to_be_bytes());
        out.extend_from_slice(&SOURCE_CONSTANT);
        out.extend_from_slice(&self.equipment.to_be_bytes());
        out.push(self.interface_id);
        out.extend_from_slice(&EtherType::IPV4.0.to_be_bytes());
        out.extend_from_slice(&ip.to_bytes());
        parts.iter().for_each(|part| out.extend_from_slice(part));
        out.resize(out.len().max(EARLIEST_SEQUENCE_NUMBER), 0);
        out.push(sequence_number.0);
    }
}

/// Why some bytes are not a well-formed frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.reason())]
pub enum FrameError {
    /// Other traffic: not IPv4 to a local multicast address, which every VL address is.
    NotAfdx,
    /// The IP header cannot be read, or has options.
    IpHeader,
    /// The IP header checksum is wrong.
    IpChecksum,
    /// The frame ends before the place of its sequence number.
    Short,
}

impl FrameError {
    /// The error in a few words.
    pub const fn reason(self) -> &'static str {
        match self {
            Self::NotAfdx => "not AFDX",
            Self::IpHeader => "bad IP header",
            Self::IpChecksum => "bad IP checksum",
            Self::Short => "too short for its sequence number",
        }
    }
}

/// A frame that passed the checks of its form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// Its Ethernet and IP fields.
    pub header: Header,
    /// What follows the IP header, without padding.
    pub data: &'a [u8],
    /// Its sequence number.
    pub sequence_number: SequenceNumber,
}

impl<'a> Frame<'a> {
    /// Checks and reads a frame.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, FrameError> {
        let (addresses, rest) = bytes.split_at_checked(ETHERNET_HEADER - 2).ok_or(FrameError::NotAfdx)?;
        let envelope @ Envelope { header, ip, packet } = Envelope::read(addresses, rest)?;
        if ip.slice().len() != IP_HEADER {
            return Err(FrameError::IpHeader);
        }
        if !envelope.checksum_is_right() {
            return Err(FrameError::IpChecksum);
        }
        // Not simply the last byte: some adapters append their own.
        let end = usize::from(ip.total_len());
        let place = (ETHERNET_HEADER + end).max(EARLIEST_SEQUENCE_NUMBER);
        let sequence_number = SequenceNumber(*bytes.get(place).ok_or(FrameError::Short)?);
        Ok(Self { header, data: &packet[IP_HEADER..end], sequence_number })
    }
}

/// The headers of a frame, right or not.
#[derive(Clone, Copy)]
pub(crate) struct Envelope<'a> {
    pub header: Header,
    pub ip: Ipv4HeaderSlice<'a>,
    /// From the IP header to the end of the frame.
    pub packet: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// Takes the two MAC addresses, and the frame from its EtherType on.
    pub fn read(mac: &[u8], rest: &'a [u8]) -> Result<Self, FrameError> {
        let mac = mac.first_chunk::<12>().filter(|mac| mac[0] & 3 == 3 && mac[..6] != [0xFF; 6]);
        let (mac, packet) =
            mac.zip(rest.strip_prefix(&EtherType::IPV4.0.to_be_bytes())).ok_or(FrameError::NotAfdx)?;
        let pair = |at: usize| u16::from_be_bytes([mac[at], mac[at + 1]]);
        let ip = Ipv4HeaderSlice::from_slice(packet)
            .ok()
            .filter(|ip| usize::from(ip.total_len()) >= ip.slice().len());
        let ip = ip.ok_or(FrameError::IpHeader)?;
        let header = Header {
            mac_constant: [mac[0], mac[1], mac[2], mac[3]],
            vl: pair(4),
            equipment: pair(9),
            interface_id: mac[11],
            source: ip.source().into(),
            destination: ip.destination().into(),
            protocol: ip.protocol().0,
            identification: ip.identification(),
            dont_fragment: ip.dont_fragment(),
            more_fragments: ip.more_fragments(),
            fragment_offset: ip.fragments_offset().value() * 8,
        };
        Ok(Self { header, ip, packet })
    }

    pub fn checksum_is_right(&self) -> bool {
        Sum16BitWords::new().add_slice(self.ip.slice()).ones_complement() == 0
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    /// The header of the sample frame in AIM's manual, whose IP checksum is 0x6DA2.
    pub(crate) const SAMPLE: Header = Header {
        mac_constant: [3, 0, 0, 0],
        vl: 60,
        equipment: 0x0121,
        interface_id: Network::A.interface_id(),
        source: Ipv4Addr::new(10, 1, 33, 1),
        destination: Ipv4Addr::new(224, 224, 0, 60),
        protocol: Header::UDP,
        identification: 0,
        dont_fragment: true,
        more_fragments: false,
        fragment_offset: 0,
    };

    fn sample() -> Vec<u8> {
        let headers = "03000000003c 020000012120 0800 4500002d 00004000 01116da2 0a012101 e0e0003c";
        [hex::decode(headers.replace(' ', "")).unwrap(), vec![0xAB; 25], vec![9]].concat()
    }

    #[test]
    fn emits_and_parses_a_published_header() {
        let mut out = Vec::new();
        SAMPLE.emit(&[&[0xAB; 8], &[0xAB; 17]], SequenceNumber(9), &mut out);
        assert_eq!(out, sample());
        let expected = Frame { header: SAMPLE, data: &[0xAB; 25], sequence_number: SequenceNumber(9) };
        assert_eq!(Frame::parse(&sample()), Ok(expected));
    }

    #[test]
    fn padding_comes_before_the_sequence_number() {
        let mut out = Vec::new();
        SAMPLE.emit(&[&[0xAB; 9]], SequenceNumber(7), &mut out);
        assert_eq!(out[16..18], [0, 29]);
        assert_eq!(out[42..], [&[0xAB][..], &[0; 16], &[7]].concat());
    }

    #[test]
    fn appended_bytes_are_not_the_sequence_number() {
        let longer = [sample(), vec![0x55, 0x66]].concat();
        assert_eq!(Frame::parse(&longer).unwrap().sequence_number, SequenceNumber(9));
    }

    #[test]
    fn names_what_is_wrong() {
        let changed = |at: usize, byte| {
            let mut bytes = sample();
            bytes[at] = byte;
            Frame::parse(&bytes).unwrap_err()
        };
        assert_eq!(changed(0, 0x01), FrameError::NotAfdx);
        assert_eq!(changed(13, 0x06), FrameError::NotAfdx);
        assert_eq!(changed(14, 0x46), FrameError::IpHeader);
        assert_eq!(changed(22, 2), FrameError::IpChecksum);
        assert_eq!(Frame::parse(&sample()[..59]), Err(FrameError::Short));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_flipped_bit_in_the_ip_header_is_caught(data in vec(any::<u8>(), 0..200), bit in 0..160usize) {
            let mut out = Vec::new();
            SAMPLE.emit(&[&data], SequenceNumber(1), &mut out);
            prop_assert_eq!(Frame::parse(&out).unwrap().data, &data[..]);
            out[ETHERNET_HEADER + bit / 8] ^= 1 << (bit % 8);
            prop_assert!(Frame::parse(&out).is_err());
        }
    }
}
