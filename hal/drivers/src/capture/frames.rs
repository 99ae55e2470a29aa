//! Captured AFDX frames, made fit for a receiver or for a port.

use std::collections::HashMap;

use avbus_afdx::{Frame, Network, SequenceNumber, size, view};
use avbus_engine::bus::LINK_TYPE_ETHERNET;

use super::{Interface, Record};

const ADDRESSES: usize = 12;
const VLAN_TYPES: [[u8; 2]; 2] = [[0x81, 0x00], [0x88, 0xA8]];
const VLAN_TAG: usize = 4;

impl Interface {
    fn is_ethernet(&self) -> bool {
        self.link_type == u32::from(LINK_TYPE_ETHERNET)
    }

    /// The lane that a record of this interface says it is of: for a frame, by its source address.
    pub fn lane_of(&self, record: &Record<'_>) -> usize {
        usize::from(self.is_ethernet() && record.bytes.get(ADDRESSES - 1) == Some(&Network::B.interface_id()))
    }

    /// A record without the VLAN tags and the FCS that a capture may have, if it has any. It is `damaged` if that
    /// FCS is wrong.
    pub fn tidy<'a>(&mut self, record: &Record<'a>, scratch: &'a mut Vec<u8>) -> Option<Record<'a>> {
        if !self.is_ethernet() || record.length > record.bytes.len() {
            return None;
        }
        let (mut bytes, mut damaged) = (record.bytes, record.damaged);
        let tags = bytes.get(ADDRESSES..).unwrap_or_default().chunks_exact(VLAN_TAG);
        let tags =
            VLAN_TAG * tags.take_while(|tag| VLAN_TYPES.iter().any(|kind| tag.starts_with(kind))).count();
        let stated = bytes.get(tags + size::ETHERNET_HEADER + 2..).and_then(<[u8]>::first_chunk);
        let due =
            stated.map(|&ip| size::ETHERNET_HEADER + usize::from(u16::from_be_bytes(ip)) + 1 + size::FCS);
        let has_room = due.is_some_and(|due| bytes.len() == tags + due.max(*size::FRAME.start()));
        if let Some((body, &fcs)) = bytes.split_last_chunk().filter(|_| has_room) {
            let is_right = crc32fast::hash(body) == u32::from_le_bytes(fcs);
            self.keeps_fcs |= is_right;
            if self.keeps_fcs {
                (bytes, damaged) = (body, damaged || !is_right);
            }
        }
        if tags > 0 {
            scratch.clear();
            scratch.extend(bytes[..ADDRESSES].iter().chain(&bytes[ADDRESSES + tags..]));
            bytes = scratch;
        }
        (bytes.len() < record.bytes.len()).then_some(Record {
            bytes,
            length: bytes.len(),
            damaged,
            ..*record
        })
    }
}

/// How one VL's numbers are changed.
struct Numbers {
    newest: SequenceNumber,
    /// How many steps on the numbers after the newest are moved.
    steps: u8,
    /// The same for each number that has been, so that a late copy gets what the first got.
    given: [u8; 256],
    /// The round in which it last had a frame.
    round: u64,
    /// Whether a reset is the first frame of a later round, and so must not be one.
    joins: bool,
}

/// Keeps each VL's sequence numbers in step where a replay leaves frames out or starts again, since a receiver
/// would otherwise discard the next frame too. The capture's own gaps and repeats stay.
#[derive(Default)]
pub struct Renumbering(HashMap<u16, Numbers>);

impl Renumbering {
    /// Takes every frame of a bus in each `round`, whether it `is_sent` or not. Anything else is left alone.
    pub fn take(&mut self, frame: &mut [u8], round: u64, is_sent: bool) {
        let Ok(Frame { header, sequence_number: number, .. }) = Frame::parse(frame) else { return };
        let before = SequenceNumber(if number.0 <= 1 { 254 + number.0 } else { number.0 - 1 });
        let fresh = || Numbers { newest: before, steps: 0, given: [0; 256], round, joins: false };
        let vl = self.0.entry(header.vl).or_insert_with(fresh);
        let is_reset = number == SequenceNumber::RESET;
        if std::mem::replace(&mut vl.round, round) != round {
            vl.steps = vl.newest.ahead(vl.steps).steps_after(before);
            (vl.newest, vl.joins) = (before, is_reset);
        }
        let ahead = number.steps_after(vl.newest);
        if number != vl.newest && (is_reset || (1..=127).contains(&ahead)) {
            vl.joins &= is_reset || number.0 < 16;
            if is_reset && !vl.joins {
                vl.steps = 0;
            }
            (1..ahead).for_each(|step| vl.given[usize::from(vl.newest.ahead(step).0)] = vl.steps);
            (vl.given[usize::from(number.0)], vl.newest) = (vl.steps, number);
            // Going on by 254 in a cycle of 255 is going back by one.
            vl.steps = if is_sent { vl.steps } else { ((u16::from(vl.steps) + 254) % 255) as u8 };
        }
        // In the cycle, 0 stands where 255 does.
        let number = if is_reset && vl.joins { SequenceNumber(255) } else { number };
        view::set_number(frame, number.ahead(vl.given[if is_reset { 0 } else { usize::from(number.0) }]));
    }
}
