//! Handles on the levels above a parameter.

use std::{marker::PhantomData, net::SocketAddrV4, time::Duration};

use avbus_engine::{BusStatus, Command, LatestMessage, Received, Reply, Side};
use avbus_icd::{Kind, time::from_duration};

use super::{Direction, Handle, Node, Param, ParamValue, Rx, Tx};
use crate::{Failure, Result};

/// A system under test.
#[derive(Clone)]
pub struct Sut(pub(super) Node, PhantomData<()>);

/// A bus, seen as what the bench sends on it (`Bus<Tx>`) or receives from it (`Bus<Rx>`).
#[derive(Clone)]
pub struct Bus<D>(pub(super) Node, PhantomData<D>);

/// A link that the bench sends.
#[derive(Clone)]
pub struct Link(pub(super) Node, PhantomData<Tx>);

/// A message that the bench sends (`Message<Tx>`) or receives (`Message<Rx>`).
#[derive(Clone)]
pub struct Message<D>(pub(super) Node, PhantomData<D>);

macro_rules! handle {
    ($name:ident $(<$d:ident>)?, $side:expr) => {
        impl$(<$d: Direction>)? Handle for $name$(<$d>)? {
            const KIND: Kind = Kind::$name;
            const SIDE: Option<Side> = $side;

            fn new(node: Node) -> Self {
                Self(node, PhantomData)
            }
        }

        impl$(<$d>)? $name$(<$d>)? {
            /// Its whole path.
            pub fn path(&self) -> &str {
                &self.0.resolved.path
            }
        }
    };
}

handle!(Sut, None);
handle!(Bus<D>, Some(D::SIDE));
handle!(Link, Some(Side::Tx));
handle!(Message<D>, Some(D::SIDE));

impl Sut {
    /// One of its buses on which the bench sends something.
    pub fn tx_bus(&self, name: &str) -> Result<Bus<Tx>> {
        self.0.child(name)
    }

    /// One of its buses on which the bench receives something.
    pub fn rx_bus(&self, name: &str) -> Result<Bus<Rx>> {
        self.0.child(name)
    }
}

impl<D: Direction> Bus<D> {
    /// One of its messages that travels this way.
    pub fn message(&self, name: &str) -> Result<Message<D>> {
        self.0.child(name)
    }

    /// Its counters.
    pub fn status(&self) -> Result<BusStatus> {
        let buses = self.0.shared.lock().status()?.buses;
        Ok(buses.into_iter().find(|bus| bus.path == self.path()).ok_or_else(Failure::unexpected_reply)?)
    }
}

impl Bus<Tx> {
    /// Sends a frame without its FCS, or a word in big-endian wire order, exactly as given: on one `network`, or on each.
    pub fn send_raw(&self, bytes: &[u8], network: Option<&str>) -> Result<()> {
        self.0.shared.lock().tell(Command::SendRaw {
            target: self.0.target(),
            hex: hex::encode(bytes),
            network: network.map(Into::into),
        })
    }
}

impl<D: Direction> Message<D> {
    /// One of its parameters, whose values fit `T`.
    pub fn param<T: ParamValue>(&self, name: &str) -> Result<Param<T, D>> {
        self.0.child(name)
    }

    /// Its latest payload on the wire, with that one's time and freshness.
    pub fn latest(&self) -> Result<LatestMessage> {
        match self.0.shared.lock().ask(Command::Latest(self.0.target()))? {
            Reply::Latest(latest) => Ok(latest),
            _ => Err(Failure::unexpected_reply().into()),
        }
    }
}

impl<D> Message<D> {
    pub(crate) fn resolved(&self) -> &avbus_engine::Resolved {
        &self.0.resolved
    }
}

impl Message<Tx> {
    /// Sends it once, with its parameters as they are set. This fails if its queue is full.
    pub fn send(&self) -> Result<()> {
        self.post(None, None)
    }

    /// Sends it once, with this payload.
    pub fn send_bytes(&self, payload: &[u8]) -> Result<()> {
        self.post(Some(payload), None)
    }

    /// The same from a SAP port, to any address and port.
    pub fn send_to(&self, payload: &[u8], to: SocketAddrV4) -> Result<()> {
        self.post(Some(payload), Some(to))
    }

    fn post(&self, payload: Option<&[u8]>, to: Option<SocketAddrV4>) -> Result<()> {
        self.0.shared.lock().tell(Command::Send {
            target: self.0.target(),
            hex: payload.map(hex::encode),
            to,
        })
    }
}

impl Message<Rx> {
    /// Takes the oldest from its queue, and waits up to `within` for there to be one. Where messages found the
    /// queue full, this fails once in their place.
    pub fn receive(&self, within: Duration) -> Result<Option<Received>> {
        let shared = &self.0.shared;
        let mut reply = shared.lock().ask(Command::Receive(self.0.target()))?;
        if reply == Reply::Received(None) && !within.is_zero() {
            let task = shared
                .lock()
                .begin(Command::Await { target: self.0.target(), limit: from_duration(within) })?;
            shared.wait_for(task)?;
            reply = shared.lock().ask(Command::Receive(self.0.target()))?;
        }
        match reply {
            Reply::Received(received) => Ok(received),
            Reply::Overflow(lost) => Err(Failure::overflow(self.path(), lost).into()),
            _ => Err(Failure::unexpected_reply().into()),
        }
    }
}
