//! One AFDX end system, on networks A and B.

use avbus_afdx::{Counters, Policing};
use avbus_icd::schema::afdx::Afdx;
use avbus_icd::{Bus, Direction, Lanes, Nanos, Refusal};

use super::afdx_analyser::AfdxAnalyser;
use super::afdx_receive::Receiver;
use super::afdx_switch::Switches;
use super::afdx_transmit::Transmitter;
use super::{LINK_TYPE_ETHERNET, detail};
use crate::analysis::{Analyser, Scope};
use crate::{
    BusType, Description, Filter, LinkLane, Mismatch, Outgoing, Packet, Protocol, Reception, Role, Wire,
};

impl BusType for Afdx {
    fn protocol(&self, bus: &Bus, role: Role) -> Result<Box<dyn Protocol>, Refusal> {
        let afdx = detail(bus)?;
        Ok(Box::new(EndSystem {
            transmitter: Transmitter::new(bus, afdx, role)?,
            receiver: Receiver::new(bus, afdx, role),
        }))
    }

    fn analyser(&self, bus: Option<&Bus>, scope: &Scope) -> Option<Box<dyn Analyser>> {
        Some(Box::new(AfdxAnalyser::new(bus.and_then(|bus| Some((bus, detail(bus).ok()?))), scope)))
    }

    fn switch(&self, bus: &Bus, direction: Direction, policing: Policing) -> Option<Box<dyn Filter>> {
        Some(Box::new(Switches::new(detail(bus).ok()?, direction, policing)))
    }

    fn link_type(&self) -> u16 {
        LINK_TYPE_ETHERNET
    }
}

struct EndSystem {
    transmitter: Transmitter,
    receiver: Receiver,
}

impl Protocol for EndSystem {
    fn phase(&self, message: usize) -> Nanos {
        self.transmitter.phases[message]
    }

    fn enqueue(&mut self, outgoing: Outgoing) {
        self.transmitter.enqueue(outgoing);
    }

    fn next_due(&self) -> Option<Nanos> {
        self.transmitter.next_due()
    }

    fn transmit(&mut self, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) {
        self.transmitter.transmit(now, horizon, wire);
    }

    fn left_by(&mut self, time: Nanos) -> bool {
        self.transmitter.left_by(time)
    }

    fn restart(&mut self, link: usize) {
        self.transmitter.restart(link);
        self.receiver.links[link].reset();
    }

    fn link_counters(&self, link: usize) -> [LinkLane; Lanes::MAX] {
        std::array::from_fn(|lane| {
            let Counters { frames: received, out_of_sequence, copies } =
                self.receiver.links[link].counters()[lane];
            LinkLane { sent: self.transmitter.sent[link][lane], received, out_of_sequence, copies }
        })
    }

    fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        self.receiver.receive(packet)
    }

    fn explain(&self, mismatch: Mismatch) -> String {
        self.receiver.directory.explain(mismatch)
    }

    fn describe(&self, bytes: &[u8]) -> Description {
        self.receiver.directory.describe(bytes)
    }
}
