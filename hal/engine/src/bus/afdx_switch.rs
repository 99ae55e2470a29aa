//! An AFDX switch in the path of a virtual bus.

use avbus_afdx::{Dropped, Policing, Switch};
use avbus_icd::Direction;
use avbus_icd::schema::afdx::AfdxBus;

use crate::{Filter, Packet};

/// The input that one direction's frames come to, on each network.
pub(super) struct Switches([Switch; 2]);

impl Switches {
    pub fn new(afdx: &AfdxBus, direction: Direction, policing: Policing) -> Self {
        Self([0, 1].map(|lane| {
            let vls = afdx.vls.iter().filter(|vl| vl.direction == direction && vl.networks.contains(lane));
            Switch::new(afdx.mac_constant, policing, vls.map(|vl| vl.link()))
        }))
    }
}

impl Filter for Switches {
    fn admit(&mut self, packet: Packet<'_>) -> Result<(), &'static str> {
        if packet.damaged {
            return Err("by the switch: wrong FCS");
        }
        self.0[packet.lane].admit(packet.time, packet.bytes).map_err(|dropped| match dropped {
            Dropped::Runt => "by the switch: shorter than 64 bytes",
            Dropped::UnknownVl => "by the switch: unknown VL",
            Dropped::Lmax => "by the switch: longer than Lmax",
            Dropped::Bag => "by the switch: sooner than the BAG allows",
        })
    }
}
