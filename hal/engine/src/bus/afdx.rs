//! One AFDX end system, on networks A and B.

use avbus_icd::schema::afdx::Afdx;
use avbus_icd::{Bus, Nanos, Refusal};

use super::afdx_receive::Receiver;
use super::afdx_transmit::Transmitter;
use super::{LINK_TYPE_ETHERNET, detail};
use crate::{BusType, Description, Mismatch, Outgoing, Packet, Protocol, Reception, Role, Wire};

impl BusType for Afdx {
    fn protocol(&self, bus: &Bus, role: Role) -> Result<Box<dyn Protocol>, Refusal> {
        let afdx = detail(bus)?;
        Ok(Box::new(EndSystem {
            transmitter: Transmitter::new(bus, afdx, role)?,
            receiver: Receiver::new(bus, afdx, role),
        }))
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
