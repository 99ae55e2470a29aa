//! How the scans of `wires` travel, and its own fault. A packet is the connector's number, and then its pins.

use std::collections::VecDeque;
use std::sync::Arc;

use avbus::engine::{
    Argument, BusType, Carrier, Description, Flight, Mismatch, Outgoing, Packet, Protocol, Reception, Wire,
    WireFault,
};
use avbus::icd::{Bus, Nanos, time::MICROSECOND};
use avbus::{Refusal, Role};

use crate::schema::{BYTES_A_PIN, PINS, Wires};

/// One of those that pcapng keeps for private use.
const LINK_TYPE: u16 = 148;
const SCAN_TIME: Nanos = 10 * MICROSECOND;

impl BusType for Wires {
    fn protocol(&self, bus: &Bus, _: Role) -> Result<Box<dyn Protocol>, Refusal> {
        Ok(Box::new(Card { connectors: bus.messages.len(), waiting: VecDeque::new(), packet: Vec::new() }))
    }

    fn link_type(&self) -> u16 {
        LINK_TYPE
    }

    fn fault(
        &self,
        _: &Bus,
        _: usize,
        argument: Argument<'_>,
    ) -> Option<Result<Arc<dyn WireFault>, Refusal>> {
        (argument.kind == "open-circuit").then(|| {
            let pin = argument.whole("a pin", 1..=PINS as i128)? as usize;
            Ok(Arc::new(OpenCircuit { pin }) as _)
        })
    }
}

/// No current flows through one pin.
struct OpenCircuit {
    pin: usize,
}

impl WireFault for OpenCircuit {
    fn apply(&self, flight: &mut Flight<'_>, _: &mut dyn Carrier) {
        let first = 1 + (self.pin - 1) * BYTES_A_PIN;
        flight.bytes.iter_mut().skip(first).take(BYTES_A_PIN).for_each(|byte| *byte = 0);
    }
}

/// One end of a bus.
struct Card {
    connectors: usize,
    waiting: VecDeque<Outgoing>,
    /// Used again for each packet.
    packet: Vec<u8>,
}

impl Card {
    fn connector(&self, packet: &[u8]) -> Option<usize> {
        packet.first().map(|&number| number.into()).filter(|&number| number < self.connectors)
    }
}

impl Protocol for Card {
    fn phase(&self, connector: usize) -> Nanos {
        connector as Nanos * SCAN_TIME
    }

    fn enqueue(&mut self, scan: Outgoing) {
        let place = self.waiting.partition_point(|earlier| earlier.due() <= scan.due());
        self.waiting.insert(place, scan);
    }

    fn next_due(&self) -> Option<Nanos> {
        self.waiting.front().map(Outgoing::due)
    }

    fn transmit(&mut self, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) {
        while let Some(scan) = self.waiting.pop_front_if(|scan| scan.due() <= horizon) {
            let time = scan.due().max(now);
            let mut left = time;
            // A scan that a fault drops has no lane.
            for lane in scan.lanes().iter() {
                self.packet.clear();
                self.packet.push(scan.message() as u8);
                self.packet.extend(scan.payload(lane));
                left = wire.put(&scan, lane, time, SCAN_TIME, &mut self.packet);
            }
            wire.finish(scan, left);
        }
    }

    fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        if packet.bytes.len() != 1 + PINS * BYTES_A_PIN {
            return Reception::Discarded("length");
        }
        match self.connector(packet.bytes) {
            Some(message) => Reception::Delivered { message, payload: &packet.bytes[1..], from: None },
            None => {
                Reception::Unmatched(Mismatch { field: "connector", near: 0, found: packet.bytes[0].into() })
            }
        }
    }

    fn explain(&self, mismatch: Mismatch) -> String {
        format!("the ICD has no connector number {}", mismatch.found)
    }

    fn describe(&self, packet: &[u8]) -> Description {
        Description { message: self.connector(packet), fields: Vec::new() }
    }
}
