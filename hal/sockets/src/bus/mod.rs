//! The bus type as the engine sees it.

mod analyser;
mod carrier;
mod fault;
pub mod packet;
mod protocol;

use std::ops::RangeInclusive;
use std::sync::Arc;

use avbus_engine::analysis::{Analyser, Scope};
use avbus_engine::{Argument, BusType, Carrier, Protocol, Role, WireFault};
use avbus_icd::{Bus, Nanos, Reason, Refusal};

use crate::Socket;
use crate::format::{Format, LONGEST_MESSAGE};

/// The pcapng link type of socket buses, one of those kept for private use. A packet is one byte that says which way
/// it goes, `>` to the SUT or `<` from it, and then a message with its header.
pub const LINK_TYPE_SOCKET: u16 = 150;

/// The bus types that it adds to every bench.
pub fn bus_types() -> Vec<Arc<dyn BusType>> {
    vec![Arc::new(Socket)]
}

pub fn format_of(bus: &Bus) -> Result<Arc<Format>, Refusal> {
    bus.detail.clone().downcast().map_err(|_| {
        Refusal::new(Reason::WrongType, format!("{} is an {} bus, not a socket bus", bus.name, bus.type_name))
    })
}

impl BusType for Socket {
    fn protocol(&self, bus: &Bus, role: Role) -> Result<Box<dyn Protocol>, Refusal> {
        Ok(Box::new(protocol::Endpoint::new(bus, format_of(bus)?, role)))
    }

    fn link_type(&self) -> u16 {
        LINK_TYPE_SOCKET
    }

    fn fault(
        &self,
        bus: &Bus,
        _: usize,
        argument: Argument<'_>,
    ) -> Option<Result<Arc<dyn WireFault>, Refusal>> {
        Some(fault::parse(&format_of(bus).ok()?.header, argument)?.map(|fault| Arc::new(fault) as _))
    }

    fn telling_faults(&self, bus: &Bus, message: usize) -> Vec<(&'static str, Option<String>)> {
        format_of(bus).map(|format| fault::telling(&format, message)).unwrap_or_default()
    }

    fn carrier(&self, bus: &Bus) -> Result<Box<dyn Carrier>, Refusal> {
        Ok(Box::new(carrier::Relay(format_of(bus)?)))
    }

    fn line_time(&self, bus: &Bus, message: usize) -> Nanos {
        format_of(bus).map_or(1, |format| format.line_time(format.header.size + bus.messages[message].size))
    }

    fn lengths(&self) -> RangeInclusive<usize> {
        2..=1 + LONGEST_MESSAGE
    }

    fn analyser(&self, bus: Option<&Bus>, _: &Scope) -> Option<Box<dyn Analyser>> {
        Some(Box::new(analyser::Inspector(format_of(bus?).ok()?)))
    }
}
