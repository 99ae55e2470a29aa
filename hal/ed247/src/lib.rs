//! ED-247 links: the `ed247:ECIC.xml` port, and the bus type `ed247` for discrete, analogue and NAD streams.
//!
//! Every bench has both. The layers beneath them serve by themselves too: an [`Ecic`] says what a component sends and
//! receives, [`Channel::decode`] and an [`Encoder`] read and write frames, and an [`Endpoint`] has the sockets.
//!
//! The formats are checked against Airbus's libed247 2.3.0, not against the standard's text.

mod ecic;
mod export;
mod frame;
mod port;
mod signals;
mod udp;

use std::sync::Arc;

use avbus_drivers::Transport;
use avbus_engine::BusType;

pub use ecic::{Channel, Ecic, Flow, HeaderMode, Kind, Number, Signal, Socket, Stamps, Stream, StreamId};
pub use export::{Addresses, export};
pub use frame::{Encoder, Header, Malformed, Sample};
pub use udp::{Arrival, Endpoint};

/// The bus types that it adds to every bench.
pub fn bus_types() -> Vec<Arc<dyn BusType>> {
    vec![Arc::new(signals::Signals)]
}

/// The kinds of port that it adds to every bench.
pub fn transports() -> Vec<Arc<dyn Transport>> {
    vec![Arc::new(port::Ed247::default())]
}
