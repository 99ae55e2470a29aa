//! A whole end system: ports on top, the frames of two networks below.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddrV4};

use crate::{
    Counters, Datagram, Frame, Header, MAC_CONSTANT, Network, Overflow, PortQueue, Service, Transport,
    VirtualLink, VlReceiver, VlSender, size,
};

/// How many echo replies can wait for their VL. A flood of requests gets no more.
const ECHO_DEPTH: usize = 8;

/// What a port does with messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortMode {
    /// It has the newest message, which must fit one frame.
    Sampling,
    /// It has every message, up to this many at a time. It is a SAP port if the application chooses the destinations.
    Queuing(usize),
}

/// A port that sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TxPort(usize);

/// A port that receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RxPort(usize);

/// A message that was received.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// When its last frame came, by which a reader judges its freshness.
    pub time: u64,
    /// Who sent it.
    pub source: SocketAddrV4,
    /// Its bytes.
    pub payload: Vec<u8>,
}

/// Why a message is not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The end system does not send the port's VL.
    #[error("VL {0} is not one that this end system sends")]
    UnknownVl(u16),
    /// It is empty, or larger than this.
    #[error("this port sends messages of 1 to {0} bytes")]
    Size(usize),
    /// The port's queue is full.
    #[error("the port's queue is full")]
    Full,
}

struct Outlet {
    vl: u16,
    sub_vl: u8,
    mode: PortMode,
    source: SocketAddrV4,
    waiting: usize,
}

struct Parcel {
    port: TxPort,
    destination: Ipv4Addr,
    transport: Transport,
    payload: Vec<u8>,
}

enum Inlet {
    Sampling(Option<Message>),
    Queuing(PortQueue<(u64, SocketAddrV4)>),
    Echo(TxPort),
}

/// An end system with its ports. The caller moves frames, and tells the time.
///
/// ```
/// use avbus_afdx::{EndSystem, PortMode, VirtualLink};
///
/// let link = VirtualLink::new(100);
/// let (mut near, mut far) = (EndSystem::new([link], []), EndSystem::new([], [link]));
/// let (source, destination) = ("10.1.1.1:1000".parse()?, "224.224.0.100:2000".parse()?);
/// let outlet = near.tx_port(100, 0, PortMode::Queuing(4), source);
/// let inlet = far.rx_port(100, PortMode::Queuing(4), destination);
///
/// near.send(0, outlet, destination, &[7; 8192])?;
/// while let Some(now) = near.next_due() {
///     near.transmit(now, |network, frame| far.receive(now, network, frame));
/// }
/// assert_eq!(far.read(inlet)?.map(|message| message.payload), Some(vec![7; 8192]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct EndSystem {
    /// The first four bytes of every destination MAC address.
    pub mac_constant: [u8; 4],
    senders: BTreeMap<u16, (VirtualLink, VlSender<Parcel>)>,
    receivers: BTreeMap<u16, (VirtualLink, VlReceiver)>,
    outlets: Vec<Outlet>,
    inlets: Vec<Inlet>,
    addresses: BTreeMap<(u16, Ipv4Addr, Service), RxPort>,
    undelivered: u64,
    frame: Vec<u8>,
}

impl EndSystem {
    /// One that sends some links and receives others, and has no port yet.
    pub fn new(
        sent: impl IntoIterator<Item = VirtualLink>,
        received: impl IntoIterator<Item = VirtualLink>,
    ) -> Self {
        Self {
            mac_constant: MAC_CONSTANT,
            senders: sent.into_iter().map(|link| (link.id, (link, VlSender::new(&link)))).collect(),
            receivers: received.into_iter().map(|link| (link.id, (link, VlReceiver::new(&link)))).collect(),
            outlets: Vec::new(),
            inlets: Vec::new(),
            addresses: BTreeMap::new(),
            undelivered: 0,
            frame: Vec::new(),
        }
    }

    /// Adds a port that sends.
    pub fn tx_port(&mut self, vl: u16, sub_vl: u8, mode: PortMode, source: SocketAddrV4) -> TxPort {
        self.outlets.push(Outlet { vl, sub_vl, mode, source, waiting: 0 });
        TxPort(self.outlets.len() - 1)
    }

    /// Adds a port that receives what `vl` carries to `address`.
    pub fn rx_port(&mut self, vl: u16, mode: PortMode, address: SocketAddrV4) -> RxPort {
        let inlet = match mode {
            PortMode::Sampling => Inlet::Sampling(None),
            PortMode::Queuing(depth) => Inlet::Queuing(PortQueue::new(depth)),
        };
        self.add_inlet((vl, *address.ip(), Service::Udp(address.port())), inlet)
    }

    /// Answers the echo requests that one VL carries to `address`, on another VL.
    pub fn answer_echoes(&mut self, requests: u16, replies: u16, address: Ipv4Addr) {
        let outlet = self.tx_port(replies, 0, PortMode::Queuing(ECHO_DEPTH), SocketAddrV4::new(address, 0));
        self.add_inlet((requests, address, Service::EchoRequest), Inlet::Echo(outlet));
    }

    fn add_inlet(&mut self, address: (u16, Ipv4Addr, Service), inlet: Inlet) -> RxPort {
        let port = RxPort(self.inlets.len());
        self.inlets.push(inlet);
        self.addresses.insert(address, port);
        port
    }

    /// Queues a message. A sampling port holds one that has not left, and the next.
    ///
    /// # Panics
    /// If the port is another end system's.
    pub fn send(
        &mut self,
        now: u64,
        port: TxPort,
        to: SocketAddrV4,
        message: &[u8],
    ) -> Result<(), SendError> {
        let transport = Transport::Udp { source: self.outlets[port.0].source.port(), destination: to.port() };
        self.post(now, Parcel { port, destination: *to.ip(), transport, payload: message.into() })
    }

    fn post(&mut self, now: u64, parcel: Parcel) -> Result<(), SendError> {
        let outlet = &mut self.outlets[parcel.port.0];
        let (link, sender) = self.senders.get_mut(&outlet.vl).ok_or(SendError::UnknownVl(outlet.vl))?;
        let (largest, depth) = match outlet.mode {
            PortMode::Sampling => (link.lmax - size::OVERHEAD, 2),
            PortMode::Queuing(depth) => (size::MAX_MESSAGE, depth),
        };
        let is_udp = matches!(parcel.transport, Transport::Udp { .. });
        if parcel.payload.len() > largest || is_udp && parcel.payload.is_empty() {
            return Err(SendError::Size(largest));
        }
        if outlet.waiting >= depth {
            return Err(SendError::Full);
        }
        outlet.waiting += 1;
        sender.enqueue(outlet.sub_vl, now, parcel.payload.len(), parcel);
        Ok(())
    }

    /// The newest message of a sampling port, which stays there, or the oldest of a queuing port.
    ///
    /// # Panics
    /// If the port is another end system's.
    pub fn read(&mut self, port: RxPort) -> Result<Option<Message>, Overflow> {
        Ok(match &mut self.inlets[port.0] {
            Inlet::Sampling(message) => message.clone(),
            Inlet::Queuing(queue) => {
                queue.pop()?.map(|((time, source), payload)| Message { time, source, payload })
            }
            Inlet::Echo(_) => None,
        })
    }

    /// When [`EndSystem::transmit`] next has a frame.
    pub fn next_due(&self) -> Option<u64> {
        self.senders.values().filter_map(|(_, sender)| sender.next_slot()).min()
    }

    /// Gives `wire` the frames that are due.
    pub fn transmit(&mut self, now: u64, mut wire: impl FnMut(Network, &[u8])) {
        let due = |(_, sender): &&mut (_, VlSender<_>)| sender.next_slot().is_some_and(|slot| slot <= now);
        for (link, sender) in self.senders.values_mut().filter(due) {
            let finished = sender.serve(|parcel, cut| {
                for network in Network::BOTH.into_iter().filter(|&network| link.uses(network)) {
                    let header =
                        link.header(network, *self.outlets[parcel.port.0].source.ip(), parcel.destination);
                    let datagram = Datagram { transport: parcel.transport, payload: &parcel.payload };
                    datagram.emit(Header { mac_constant: self.mac_constant, ..header }, cut, &mut self.frame);
                    wire(network, &self.frame);
                }
            });
            sender.left_by(now);
            finished.into_iter().for_each(|parcel| self.outlets[parcel.port.0].waiting -= 1);
        }
    }

    /// Takes a frame from a network.
    pub fn receive(&mut self, now: u64, network: Network, frame: &[u8]) {
        if self.deliver(now, network, frame).is_none() {
            self.undelivered += 1;
        }
    }

    fn deliver(&mut self, time: u64, network: Network, bytes: &[u8]) -> Option<()> {
        let frame =
            Frame::parse(bytes).ok().filter(|frame| frame.header.mac_constant == self.mac_constant)?;
        let header = frame.header;
        let (_, receiver) = self.receivers.get_mut(&header.vl).filter(|(link, _)| link.uses(network))?;
        let data = match receiver.receive(time, network, &frame) {
            (crate::Fate::OutOfPlace, _) => return None,
            (_, None) => return Some(()),
            (_, Some(data)) => data,
        };
        let Datagram { transport, payload } = Datagram::parse(header.protocol, data).ok()?;
        let port = self.addresses.get(&(header.vl, header.destination, transport.service()))?;
        let source = |port| SocketAddrV4::new(header.source, port);
        match (&mut self.inlets[port.0], transport) {
            (Inlet::Sampling(newest), Transport::Udp { source: port, .. }) => {
                *newest = Some(Message { time, source: source(port), payload: payload.into() });
            }
            (Inlet::Queuing(queue), Transport::Udp { source: port, .. }) => {
                queue.push((time, source(port)), payload)
            }
            (&mut Inlet::Echo(port), Transport::Echo { id, sequence, .. }) => {
                let (transport, payload) = (Transport::Echo { reply: true, id, sequence }, payload.into());
                self.post(time, Parcel { port, destination: header.source, transport, payload }).ok()?;
            }
            _ => return None,
        }
        Some(())
    }

    /// Its next frames have number 0, and it takes whatever number comes next.
    pub fn reset(&mut self) {
        self.senders.values_mut().for_each(|(_, sender)| sender.reset());
        self.receivers.values_mut().for_each(|(_, receiver)| receiver.reset());
    }

    /// What a VL that it receives has brought on networks A and B.
    pub fn counters(&self, vl: u16) -> Option<[Counters; 2]> {
        self.receivers.get(&vl).map(|(_, receiver)| receiver.counters())
    }

    /// How many frames were malformed, or for no port.
    pub fn undelivered(&self) -> u64 {
        self.undelivered
    }
}
