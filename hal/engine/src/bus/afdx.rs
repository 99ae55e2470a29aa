//! One AFDX end system, on networks A and B.

use std::{ops::RangeInclusive, sync::Arc};

use avbus_afdx::{Counters, Policing, VirtualLink, size};
use avbus_icd::schema::afdx::{Afdx, AfdxBus};
use avbus_icd::{Bus, Direction, Lanes, Nanos, Refusal};

use super::afdx_analyser::AfdxAnalyser;
use super::afdx_carrier::Networks;
use super::afdx_fault::{FrameFault, LENGTHS};
use super::afdx_receive::Receiver;
use super::afdx_switch::Switches;
use super::afdx_transmit::Transmitter;
use super::{LINK_TYPE_ETHERNET, detail};
use crate::analysis::{Analyser, Scope};
use crate::{
    Argument, BusType, Carrier, Description, Filter, LinkLane, Mismatch, Outgoing, Packet, Protocol,
    Reception, Role, Wire, WireFault,
};

impl BusType for Afdx {
    fn protocol(&self, bus: &Bus, role: Role) -> Result<Box<dyn Protocol>, Refusal> {
        let afdx = detail(bus)?;
        Ok(Box::new(EndSystem {
            transmitter: Transmitter::new(bus, afdx, role)?,
            receiver: Receiver::new(bus, afdx, role),
        }))
    }

    fn fault(
        &self,
        bus: &Bus,
        message: usize,
        argument: Argument<'_>,
    ) -> Option<Result<Arc<dyn WireFault>, Refusal>> {
        Some(FrameFault::parse(argument, link_of(bus, message)?.lmax)?.map(|fault| Arc::new(fault) as _))
    }

    fn telling_faults(&self, bus: &Bus, message: usize) -> Vec<(&'static str, Option<String>)> {
        link_of(bus, message).map(FrameFault::telling).unwrap_or_default()
    }

    fn carrier(&self, bus: &Bus) -> Result<Box<dyn Carrier>, Refusal> {
        Ok(Box::new(Networks::new(bus, detail(bus)?)))
    }

    fn line_time(&self, bus: &Bus, message: usize) -> Nanos {
        let first =
            link_of(bus, message).and_then(|link| size::frames(bus.messages[message].size, link.lmax).next());
        first
            .zip(detail::<AfdxBus>(bus).ok())
            .map_or(1, |(length, afdx)| size::line_nanos(length, afdx.bit_rate))
    }

    fn cut_at(&self, bus: &Bus, message: usize) -> Option<usize> {
        // IP counts a fragment's offset in units of eight bytes, and the UDP header is one of those.
        (size::frames(bus.messages[message].size, link_of(bus, message)?.lmax).count() > 1).then_some(8)
    }

    fn least_spacing(&self, bus: &Bus, message: usize) -> Option<Nanos> {
        Some(link_of(bus, message)?.bag)
    }

    fn lengths(&self) -> RangeInclusive<usize> {
        LENGTHS.start() - size::FCS..=LENGTHS.end() - size::FCS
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

fn link_of(bus: &Bus, message: usize) -> Option<VirtualLink> {
    let afdx = detail::<AfdxBus>(bus).ok()?;
    Some(afdx.vls[afdx.ports[message].vl].link())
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

    fn interject(&mut self, outgoing: Outgoing, time: Nanos, wire: &mut Wire<'_>) -> u64 {
        self.transmitter.interject(outgoing, time, wire)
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
            LinkLane { sent: self.transmitter.framer.sent[link][lane], received, out_of_sequence, copies }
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
