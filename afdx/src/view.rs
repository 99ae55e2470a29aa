//! Changing a finished frame, valid or not. Each change leaves all that it does not name right, and none panics.

use etherparse::checksum::Sum16BitWords;

use crate::frame::EARLIEST_SEQUENCE_NUMBER;
use crate::size::{ETHERNET_HEADER, FCS, IP_HEADER, UDP_HEADER};
use crate::{Header, SequenceNumber};

/// Where the IP data starts.
pub const DATA: usize = ETHERNET_HEADER + IP_HEADER;

/// A big-endian number in the headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// What it is called.
    pub name: &'static str,
    /// Its offset.
    pub at: usize,
    /// Its size.
    pub bytes: usize,
}

const fn field(name: &'static str, at: usize, bytes: usize) -> Field {
    Field { name, at, bytes }
}

const IP_LENGTH: Field = field("ip-length", 16, 2);
const FRAGMENTATION: Field = field("fragment", 20, 2);
const PROTOCOL: Field = field("protocol", 23, 1);
const IP_CHECKSUM: Field = field("", 24, 2);
const ICMP_CHECKSUM: Field = field("", 36, 2);
const UDP_LENGTH: Field = field("udp-length", 38, 2);
const UDP_CHECKSUM: Field = field("udp-checksum", 40, 2);

/// The fields that [`set`] takes.
pub const FIELDS: &[Field] = &[
    field("mac-constant", 0, 4),
    field("vl", 4, 2),
    field("source-mac", 6, 6),
    field("equipment", 9, 2),
    field("interface", 11, 1),
    field("ethertype", 12, 2),
    field("version", 14, 1),
    field("tos", 15, 1),
    IP_LENGTH,
    field("id", 18, 2),
    FRAGMENTATION,
    field("ttl", 22, 1),
    PROTOCOL,
    field("source-ip", 26, 4),
    field("destination-ip", 30, 4),
    field("source-port", 34, 2),
    field("destination-port", 36, 2),
    UDP_LENGTH,
    UDP_CHECKSUM,
];

fn get(frame: &[u8], Field { at, bytes, .. }: Field) -> Option<usize> {
    Some(frame.get(at..at + bytes)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

fn put(frame: &mut [u8], Field { at, bytes, .. }: Field, value: u64) {
    if let Some(place) = frame.get_mut(at..at + bytes) {
        place.copy_from_slice(&value.to_be_bytes()[8 - bytes..]);
    }
}

fn number_place(frame: &[u8]) -> Option<usize> {
    let end = ETHERNET_HEADER + get(frame, IP_LENGTH)?;
    // A frame that is not padded has it last.
    Some(end.max(EARLIEST_SEQUENCE_NUMBER.min(frame.len() - 1))).filter(|&place| place < frame.len())
}

/// Its sequence number.
pub fn number(frame: &[u8]) -> Option<SequenceNumber> {
    number_place(frame).map(|place| SequenceNumber(frame[place]))
}

/// Replaces its sequence number, if it has one.
pub fn set_number(frame: &mut [u8], number: SequenceNumber) {
    number_place(frame).into_iter().for_each(|place| frame[place] = number.0);
}

fn is_first(frame: &[u8]) -> bool {
    get(frame, FRAGMENTATION).is_some_and(|bits| bits & 0x1FFF == 0)
}

fn is_whole(frame: &[u8]) -> bool {
    get(frame, FRAGMENTATION).is_some_and(|bits| bits & 0x3FFF == 0)
}

/// Replaces a field. Only a datagram's first frame has those of UDP.
pub fn set(frame: &mut [u8], field: Field, value: u64) {
    if field.at < DATA || is_first(frame) {
        put(frame, field, value);
        if field != UDP_CHECKSUM {
            seal(frame);
        }
    }
}

/// Makes its IP checksum wrong.
pub fn spoil_checksum(frame: &mut [u8]) {
    seal_ip(frame);
    put(frame, IP_CHECKSUM, get(frame, IP_CHECKSUM).unwrap_or(0) as u64 ^ 0x5555);
}

/// Makes it `length` bytes long with its FCS, by cutting its data or adding zeros to that. It is not padded, so that
/// it can be too short; under 47 bytes it loses part of its headers.
pub fn resize(frame: &mut Vec<u8>, length: usize) {
    let (number, length) = (number(frame).unwrap_or_default(), length.saturating_sub(FCS));
    let end = ETHERNET_HEADER + get(frame, IP_LENGTH).unwrap_or(0);
    // Where padding can give or take the difference, the message stays as it is.
    let new_end =
        if length <= EARLIEST_SEQUENCE_NUMBER + 1 { end.min(length.saturating_sub(1)) } else { length - 1 };
    if new_end < DATA + UDP_HEADER {
        return frame.resize(length, 0);
    }
    frame.truncate(end.min(new_end));
    frame.resize(length - 1, 0);
    frame.push(number.0);
    put(frame, IP_LENGTH, (new_end - ETHERNET_HEADER) as u64);
    if is_whole(frame) && get(frame, PROTOCOL) == Some(Header::UDP.into()) {
        put(frame, UDP_LENGTH, (new_end - DATA) as u64);
    }
    seal(frame);
}

/// Makes its checksums right: the IP header's, an echo's, and a UDP checksum that its sender has used.
pub fn seal(frame: &mut [u8]) {
    seal_ip(frame);
    let end = (ETHERNET_HEADER + get(frame, IP_LENGTH).unwrap_or(0)).min(frame.len());
    if end < DATA + UDP_HEADER || !is_first(frame) {
        return;
    }
    let protocol = frame[PROTOCOL.at];
    if protocol == Header::ICMP && is_whole(frame) {
        put(frame, ICMP_CHECKSUM, 0);
        put(frame, ICMP_CHECKSUM, checksum(Sum16BitWords::new().add_slice(&frame[DATA..end])));
    } else if protocol == Header::UDP && get(frame, UDP_CHECKSUM) != Some(0) {
        // Zero says that there is none, which is all that one fragment can say.
        put(frame, UDP_CHECKSUM, 0);
        let pseudo_header = Sum16BitWords::new().add_slice(&frame[26..DATA]).add_2bytes([0, protocol]);
        let sum = pseudo_header.add_2bytes(((end - DATA) as u16).to_be_bytes()).add_slice(&frame[DATA..end]);
        let sum = Some(checksum(sum)).filter(|&sum| sum != 0).unwrap_or(0xFFFF);
        put(frame, UDP_CHECKSUM, if is_whole(frame) { sum } else { 0 });
    }
}

fn seal_ip(frame: &mut [u8]) {
    put(frame, IP_CHECKSUM, 0);
    if let Some(header) = frame.get(ETHERNET_HEADER..DATA) {
        put(frame, IP_CHECKSUM, checksum(Sum16BitWords::new().add_slice(header)));
    }
}

fn checksum(sum: Sum16BitWords) -> u64 {
    sum.ones_complement().to_be().into()
}

/// Four bytes that are not the FCS of `frame`, to send after it: each bit is the opposite of the right one.
pub fn wrong_fcs(frame: &[u8]) -> [u8; FCS] {
    (!crc32fast::hash(frame)).to_le_bytes()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wrong_fcs_is_the_opposite_of_the_catalogued_check_value() {
        assert_eq!(super::wrong_fcs(b"123456789").map(|byte| !byte), [0x26, 0x39, 0xF4, 0xCB]);
    }
}
