//! The ports `udp:` and `tcp:`.

mod address;
mod intake;
mod outbox;
mod tcp;
mod udp;

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use avbus_drivers::{Clock, Driver, DriverError, PortRequest, Transport};
use avbus_engine::{BusStatus, PortTraits, Role, Side};
use avbus_icd::{Direction, Lanes, Reason, Refusal};
use rustix::net::{AddressFamily, SocketFlags, SocketType};

use self::intake::Intake;
use crate::bus::format_of;
use crate::format::Format;

/// The kinds of port that it adds to every bench.
pub fn transports() -> Vec<Arc<dyn Transport>> {
    vec![Arc::new(Scheme::Udp), Arc::new(Scheme::Tcp)]
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scheme {
    Udp,
    Tcp,
}

impl Transport for Scheme {
    fn scheme(&self) -> &'static str {
        if *self == Self::Udp { "udp" } else { "tcp" }
    }

    fn check(&self, request: &PortRequest<'_>) -> Result<Vec<String>, Refusal> {
        let (format, addresses) = (format_of(request.bus)?, address::parse(request.address)?);
        let mut received = (request.bus.messages.iter().zip(&format.forms))
            .filter(|(message, _)| request.role.side(message.direction) == Side::Rx);
        let unframed = received.find(|(_, form)| form.shape.varies() && format.header.length.is_none());
        let refusal = match (self, addresses.listen.zip(addresses.remote), unframed) {
            (Self::Tcp, Some(_), _) => {
                Refusal::new(Reason::Conflict, "a TCP port either listens or connects")
            }
            (Self::Tcp, _, Some((message, _))) => {
                let text = format!("on TCP, nothing would show where {} ends", message.name);
                Refusal::new(Reason::Unsupported, text).hint("give the bus a `length` field")
            }
            _ => {
                return Ok(Vec::from_iter(
                    addresses.listen.map(|own| format!("{}:listen:{own}", self.scheme())),
                ));
            }
        };
        Err(refusal)
    }

    fn open(&self, request: &PortRequest<'_>, clock: Clock) -> Result<Box<dyn Driver>, DriverError> {
        let (format, addresses) = (format_of(request.bus)?, address::parse(request.address)?);
        // A monitor hears what the far end says, as a tester does.
        let direction = if request.role == Role::Sut { Direction::ToSut } else { Direction::FromSut };
        let intake = Intake::new(request.id, direction, clock);
        let opened: io::Result<Box<dyn Driver>> = match self {
            Self::Udp => udp::Udp::open(format, addresses, intake).map(|port| Box::new(port) as _),
            Self::Tcp => {
                tcp::Tcp::open(format, request.role, addresses, intake).map(|port| Box::new(port) as _)
            }
        };
        opened.map_err(|cause| DriverError::Io {
            device: format!("{}:{}", self.scheme(), request.address),
            cause,
        })
    }
}

fn traits() -> PortTraits {
    PortTraits { lanes: Lanes::only(0), real: true, ..PortTraits::default() }
}

/// One that never blocks, and is bound to nothing yet.
fn new_socket(like: SocketAddr, kind: SocketType) -> io::Result<OwnedFd> {
    let family = if like.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    Ok(rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?)
}

/// Whether another like it will follow, so that it is no loss if nobody is there to take it.
fn is_periodic(format: &Format, direction: Direction, message: &[u8]) -> bool {
    format.addressed(direction, message).is_some_and(|place| format.forms[place].period.is_some())
}

/// Adds what is no failure of the bench, but should be seen.
fn report(status: &mut BusStatus, state: Option<String>, counts: &[(&str, u64)]) {
    status.port.extend(state.map(|state| format!(" ({state})")));
    for &(cause, count) in counts.iter().filter(|(_, count)| *count > 0) {
        *status.discarded.entry(cause.into()).or_default() += count;
    }
}
