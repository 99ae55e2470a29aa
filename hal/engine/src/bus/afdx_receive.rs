//! The receiving half of an end system: each frame goes to its VL's receiver, and on to its message.

use avbus_afdx::{Fate, Frame, FrameError, Network, VlReceiver, size, view};
use avbus_icd::Bus;
use avbus_icd::schema::afdx::AfdxBus;

use super::afdx_directory::Directory;
use crate::{Mismatch, Packet, Reception, Role, Side};

pub(super) struct Receiver {
    pub directory: Directory,
    role: Role,
    pub links: Vec<VlReceiver>,
}

impl Receiver {
    pub fn new(bus: &Bus, afdx: &AfdxBus, role: Role) -> Self {
        let links = afdx.vls.iter().map(|vl| VlReceiver::new(&vl.link())).collect();
        Self { directory: Directory::new(bus, afdx), role, links }
    }

    pub fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        let frame = match Frame::parse(packet.bytes) {
            _ if packet.damaged => return Reception::Discarded("wrong FCS"),
            Ok(frame) if view::DATA + frame.data.len() + 1 + size::FCS > *size::FRAME.end() => {
                return Reception::Discarded("longer than 1,518 bytes");
            }
            Ok(frame) => frame,
            Err(FrameError::NotAfdx) => return Reception::Foreign(Directory::not_afdx(packet.bytes)),
            Err(error) => return Reception::Discarded(error.reason()),
        };
        let (place, vl) = match self.directory.vl(&frame.header) {
            Ok(found) => found,
            Err(mismatch) => return Reception::Unmatched(mismatch),
        };
        if self.role.side(vl.direction) == Side::Tx {
            return Reception::Foreign(Mismatch { field: "direction", near: place, found: 0 });
        }
        if !vl.networks.contains(packet.lane) {
            return Reception::Unmatched(Mismatch {
                field: "networks",
                near: place,
                found: packet.lane as u64,
            });
        }

        // Every frame of the VL goes through its receiver, known port or not: they all share its numbering.
        let rejection = match self.links[place].receive(packet.time, Network::BOTH[packet.lane], &frame) {
            (_, Some(data)) => return self.directory.deliver(place, &frame.header, data),
            (Fate::Accepted | Fate::Copy, _) => Reception::Absorbed,
            (Fate::OutOfSequence, _) => Reception::Discarded("sequence number out of order"),
            (Fate::OutOfPlace, _) => Reception::Discarded("fragment out of place"),
        };
        // Both copies of a frame that matches nothing are counted as such.
        match (!frame.header.is_fragment()).then(|| self.directory.deliver(place, &frame.header, frame.data))
        {
            None | Some(Reception::Delivered { .. }) => rejection,
            Some(unmatched) => unmatched,
        }
    }
}
