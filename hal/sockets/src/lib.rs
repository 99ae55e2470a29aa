//! Buses of UDP and TCP messages: the bus type `socket`, and the ports `udp:` and `tcp:`.
//!
//! It uses only the traits that any outside code can.

#![cfg_attr(not(feature = "traffic"), allow(dead_code))]

#[cfg(feature = "traffic")]
mod bus;
mod format;
#[cfg(feature = "traffic")]
mod port;
mod schema;
mod shape;

#[cfg(feature = "traffic")]
pub use self::{
    bus::{LINK_TYPE_SOCKET, bus_types},
    port::transports,
};

/// The bus type `socket`, for equipment that speaks messages of its own over UDP or TCP.
#[derive(Clone, Copy, Debug)]
pub struct Socket;
