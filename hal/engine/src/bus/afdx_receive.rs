//! The receiving half of an end system: integrity, redundancy, reassembly, and finding the message.

use avbus_afdx::{Frame, FrameError, Integrity, Reassembly, Redundancy};
use avbus_icd::schema::afdx::AfdxBus;
use avbus_icd::{Bus, Lanes};

use super::afdx_directory::Directory;
use crate::{Mismatch, Packet, Reception, Role, Side};

struct Link {
    integrity: [Integrity; Lanes::MAX],
    redundancy: Redundancy,
    /// Without redundancy management each network delivers by itself; with it, only the first is in use.
    reassembly: [Reassembly; Lanes::MAX],
}

pub(super) struct Receiver {
    pub directory: Directory,
    role: Role,
    links: Vec<Link>,
}

impl Receiver {
    pub fn new(bus: &Bus, afdx: &AfdxBus, role: Role) -> Self {
        let link = |skew_max| Link {
            integrity: Default::default(),
            redundancy: Redundancy::new(skew_max),
            reassembly: Default::default(),
        };
        Self {
            directory: Directory::new(bus, afdx),
            role,
            links: afdx.vls.iter().map(|vl| link(vl.skew_max)).collect(),
        }
    }

    pub fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        let frame = match Frame::parse(packet.bytes) {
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

        // Every frame of the VL goes through these, known port or not: they all share its numbering.
        let link = &mut self.links[place];
        let intact = !vl.integrity || link.integrity[packet.lane].accepts(frame.sequence_number);
        let first = intact && (!vl.redundancy || link.redundancy.accepts(packet.time, frame.sequence_number));
        let rejection =
            if intact { Reception::Absorbed } else { Reception::Discarded("sequence number out of order") };

        let whole = frame.header.fragment_offset == 0 && !frame.header.more_fragments;
        if !first && !whole {
            return rejection;
        }
        match link.reassembly[if vl.redundancy { 0 } else { packet.lane }].push(packet.time, &frame) {
            Err(_) => Reception::Discarded("fragment out of place"),
            Ok(None) => Reception::Absorbed,
            Ok(Some(data)) => match self.directory.deliver(place, &frame.header, data) {
                Reception::Delivered(..) if !first => rejection,
                reception => reception,
            },
        }
    }
}
