//! ED-247 links: the `ed247:ECIC.xml` port, and the bus type `ed247` for discrete, analogue and NAD streams.
//!
//! Every bench has both. The layers beneath them serve by themselves too: an [`Ecic`] says what a component sends and
//! receives, [`Channel::decode`] and an [`Encoder`] read and write frames, and an [`Endpoint`] has the sockets.
//!
//! The formats are checked against Airbus's libed247 2.3.0, not against the standard's text.

#![cfg_attr(not(feature = "traffic"), allow(dead_code))]

mod ecic;
#[cfg(feature = "traffic")]
mod export;
mod frame;
#[cfg(feature = "traffic")]
mod port;
mod signals;
#[cfg(feature = "traffic")]
mod udp;

pub use ecic::{Channel, Ecic, Flow, HeaderMode, Kind, Number, Signal, Socket, Stamps, Stream, StreamId};
pub use frame::{Encoder, Header, Malformed, Sample};
pub use signals::Signals;
#[cfg(feature = "traffic")]
pub use {
    export::{Addresses, export},
    port::transports,
    signals::protocol::bus_types,
    udp::{Arrival, Endpoint},
};
