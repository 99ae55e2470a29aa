//! The `eth:` and `pcap:` ports: raw Ethernet on Linux, one interface for each network.

mod batch;
#[cfg(feature = "libpcap")]
mod libpcap;
mod ring;
mod socket;

use std::os::fd::{AsFd, BorrowedFd};
use std::{io, ops::RangeInclusive, time::Duration};

use avbus_afdx::size::{ETHERNET_HEADER, FCS, FRAME};
use avbus_engine::bus::LINK_TYPE_ETHERNET;
use avbus_engine::{End, Packet, PortTraits, Role, Side, Traffic};
use avbus_icd::{BusId, Lanes, Nanos, Reason, Refusal, suggest, time};
use rustix::io::Errno;

use self::batch::{BATCH, Batch};
use self::socket::PacketSocket;
use crate::{Clock, Delivery, Driver, DriverError, PortRequest, Transport};

const SHORTEST_ON_A_CARD: usize = *FRAME.start() - FCS;
/// The kernel stamps a frame a little before it can be read.
const LAG: Nanos = 100 * time::MICROSECOND;
/// A flood is read in pieces of this many frames, so that sending goes on between them.
const READ_BUDGET: usize = 8 * BATCH;
/// How often a port that sends looks whether its cables are still in.
const CARRIER_INTERVAL: Nanos = 10 * time::MILLISECOND;
/// How often a port looks whether its interfaces are still up. The ring does not tell.
const ERROR_INTERVAL: Nanos = time::MILLISECOND;

/// Opens `SCHEME:IFA,IFB` and `SCHEME:IFA`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ethernet {
    /// `eth:`, on a packet socket.
    Raw,
    /// `pcap:`, through libpcap. It needs the feature `libpcap`.
    Libpcap,
}

/// One open interface. No method blocks.
trait Socket: AsFd + Send + Sized + 'static {
    /// Opens a socket on one interface. The kernel never shows a socket the frames that it sent itself;
    /// `hear_outgoing` is about those that other programs send there.
    fn open(interface: &str, hear_outgoing: bool) -> io::Result<Self>;

    /// Sends up to [`BATCH`] frames, and returns how many the kernel had no room for.
    fn send_batch<'a>(&mut self, frames: impl Iterator<Item = &'a [u8]>) -> io::Result<u64>;

    /// Whether [`Socket::send_damaged`] works.
    fn can_damage(&self) -> bool {
        false
    }

    /// Sends a frame with a wrong FCS, and returns 1 if it was lost.
    fn send_damaged(&mut self, _frame: &[u8]) -> io::Result<u64> {
        Ok(1)
    }

    /// Adds the frames that have come, until `batch` is full.
    fn fill(&mut self, batch: &mut Batch) -> io::Result<()>;

    /// Whether the interface has a link. Without one the kernel takes frames and throws them away without a word.
    fn has_carrier(&self) -> io::Result<bool>;

    /// How many frames found the queue full since the last call.
    fn take_drop_count(&mut self) -> io::Result<u64>;
}

fn interface_names(address: &str) -> impl Iterator<Item = &str> {
    address.split(',').map(str::trim)
}

impl Transport for Ethernet {
    fn scheme(&self) -> &'static str {
        if *self == Self::Raw { "eth" } else { "pcap" }
    }

    fn check(&self, request: &PortRequest<'_>) -> Result<Vec<String>, Refusal> {
        if *self == Self::Libpcap && !cfg!(feature = "libpcap") {
            return Err(Refusal::new(Reason::Unsupported, "this avbus was built without libpcap")
                .hint("use `eth:`, or install libpcap-dev and build with `--features libpcap`"));
        }
        if request.link_type != LINK_TYPE_ETHERNET {
            let message = format!(
                "{} is an {} bus, which Ethernet does not carry",
                request.bus.name, request.bus.type_name
            );
            return Err(Refusal::new(Reason::Unsupported, message));
        }
        let names: Vec<_> = interface_names(request.address).map(String::from).collect();
        if names.len() > request.bus.lanes.len() || names.iter().any(String::is_empty) {
            let message =
                format!("`{}:{}` does not name one or two interfaces", self.scheme(), request.address);
            return Err(Refusal::new(Reason::Syntax, message)
                .hint(format!("write {0}:IFA,IFB, or {0}:IFA for network A alone", self.scheme())));
        }
        Ok(names)
    }

    fn open(&self, request: &PortRequest<'_>, clock: Clock) -> Result<Box<dyn Driver>, DriverError> {
        if clock.is_emulated() {
            return Err(Refusal::new(Reason::Conflict, "a network cannot follow an emulator's clock").into());
        }
        match self {
            #[cfg(feature = "libpcap")]
            Self::Libpcap => Port::<libpcap::PcapSocket>::open(request, clock),
            _ => Port::<PacketSocket>::open(request, clock),
        }
    }
}

fn explain(interface: &str, cause: io::Error) -> DriverError {
    match Errno::from_io_error(&cause) {
        Some(Errno::PERM | Errno::ACCESS) => DriverError::Permission {
            interface: interface.into(),
            program: std::env::current_exe().map_or("busctl".into(), |path| path.display().to_string()),
        },
        Some(Errno::NODEV) => {
            // Unlike /sys, this shows the network namespace that we are in.
            let table = std::fs::read_to_string("/proc/self/net/dev").unwrap_or_default();
            let names = table.lines().filter_map(|line| Some(line.split_once(':')?.0.trim()));
            Refusal::new(Reason::Unknown, format!("there is no interface {interface}"))
                .hint(suggest(interface, names))
                .into()
        }
        Some(Errno::NETDOWN | Errno::NXIO) => DriverError::Down(interface.into()),
        _ => DriverError::Io { device: interface.into(), cause },
    }
}

struct Interface<S> {
    name: String,
    socket: S,
    batch: Batch,
    /// The first frame of the batch that has not been delivered.
    next: usize,
    /// Whether the socket was found empty during this call of `receive`.
    drained: bool,
}

impl<S: Socket> Interface<S> {
    /// Reads another batch if the last is used up, and returns how many frames the kernel has dropped.
    fn refill(&mut self) -> io::Result<u64> {
        if self.drained || self.batch.get(self.next).is_some() {
            return Ok(0);
        }
        self.batch.clear();
        self.socket.fill(&mut self.batch)?;
        (self.next, self.drained) = (0, !self.batch.is_full());
        // The kernel drops only when its queue is full, and then there is a whole batch to read.
        if self.drained { Ok(0) } else { self.socket.take_drop_count() }
    }

    /// Sends up to [`BATCH`] packets in their order, and returns how many were lost.
    fn send<'a>(&mut self, packets: impl Iterator<Item = Packet<'a>>) -> io::Result<u64> {
        let (mut packets, mut dropped) = (packets.peekable(), 0);
        while packets.peek().is_some() {
            dropped += match packets.next_if(|packet| packet.damaged) {
                Some(packet) => self.socket.send_damaged(packet.bytes)?,
                None => {
                    let sound = std::iter::from_fn(|| packets.next_if(|packet| !packet.damaged));
                    self.socket.send_batch(sound.map(|packet| packet.bytes))?
                }
            };
        }
        Ok(dropped)
    }

    /// Fails if the interface has gone down.
    fn check(&self) -> io::Result<()> {
        Ok(rustix::net::sockopt::socket_error(&self.socket)??)
    }
}

/// The lengths of the frames that all of them send as they are, and what limits those.
fn lengths<S: Socket>(interfaces: &[Interface<S>]) -> Result<(RangeInclusive<usize>, String), DriverError> {
    let (mut least, mut most) = (ETHERNET_HEADER, usize::MAX);
    for Interface { name, socket, .. } in interfaces {
        most = most
            .min(ETHERNET_HEADER + socket::mtu(socket.as_fd(), name).map_err(|error| explain(name, error))?);
        if !socket::is_veth(socket.as_fd(), name) {
            least = SHORTEST_ON_A_CARD;
        }
    }
    let why = format!(
        "it sends frames of {} to {} bytes with their FCS. A card pads short ones; for longer ones, raise the MTU at both ends and start again",
        least + FCS,
        most + FCS
    );
    Ok((least..=most, why))
}

struct Port<S> {
    bus: BusId,
    interfaces: Vec<Interface<S>>,
    clock: Clock,
    epoch: Duration,
    next_carrier_check: Nanos,
    next_error_check: Nanos,
    lengths: (RangeInclusive<usize>, String),
}

impl<S: Socket> Port<S> {
    fn open(request: &PortRequest<'_>, clock: Clock) -> Result<Box<dyn Driver>, DriverError> {
        // What this machine sends is no sign of life from the SUT. A monitor wants to see it all the same.
        let hear_outgoing = request.role == Role::Monitor;
        let open = |name: &str| match S::open(name, hear_outgoing) {
            Ok(socket) => {
                Ok(Interface { name: name.into(), socket, batch: Batch::default(), next: 0, drained: false })
            }
            Err(error) => Err(explain(name, error)),
        };
        let interfaces: Vec<_> = interface_names(request.address).map(open).collect::<Result<_, _>>()?;
        let lengths = lengths(&interfaces)?;
        Ok(Box::new(Self {
            bus: request.id,
            interfaces,
            lengths,
            epoch: clock.epoch(),
            clock,
            next_carrier_check: 0,
            next_error_check: 0,
        }))
    }

    /// The earliest frame that was read and not delivered.
    fn first(&self) -> Option<Packet<'_>> {
        let firsts = self.interfaces.iter().enumerate().filter_map(|(lane, interface)| {
            let (date, bytes) = interface.batch.get(interface.next)?;
            let time = time::from_duration(date.saturating_sub(self.epoch));
            Some(Packet {
                time,
                duration: 0,
                bus: self.bus,
                end: End::Sut,
                lane,
                side: Side::Rx,
                damaged: false,
                bytes,
            })
        });
        firsts.min_by_key(|packet| packet.time)
    }
}

impl<S: Socket> Driver for Port<S> {
    fn traits(&self) -> PortTraits {
        let sound = self.interfaces.iter().find(|interface| !interface.socket.can_damage());
        let no_fcs = sound.map(|Interface { name, .. }| ("fcs", format!("{name} computes the FCS itself")));
        PortTraits {
            lanes: Lanes::first(self.interfaces.len()),
            real: true,
            lag: LAG,
            refuses: no_fcs.into_iter().collect(),
            lengths: Some(self.lengths.clone()),
            ..PortTraits::default()
        }
    }

    fn send(&mut self, traffic: &Traffic) -> Result<[u64; Lanes::MAX], DriverError> {
        let mut dropped = [0; Lanes::MAX];
        // The networks take turns, so that the two copies of a frame leave close together.
        for start in (0..traffic.len()).step_by(BATCH) {
            for (lane, interface) in self.interfaces.iter_mut().enumerate() {
                let packets = (start..start + BATCH).map_while(|index| traffic.get(index));
                let sent = interface.send(packets.filter(|packet| packet.lane == lane));
                dropped[lane] += sent.map_err(|error| explain(&interface.name, error))?;
            }
        }
        // After sending, so that it delays no frame.
        let now = self.clock.now();
        if now >= self.next_carrier_check {
            self.next_carrier_check = now + CARRIER_INTERVAL;
            for (lane, interface) in self.interfaces.iter().enumerate() {
                if !interface.socket.has_carrier().map_err(|error| explain(&interface.name, error))? {
                    dropped[lane] = traffic.iter().filter(|packet| packet.lane == lane).count() as u64;
                    self.next_carrier_check = now;
                }
            }
        }
        Ok(dropped)
    }

    fn receive(&mut self, now: Nanos, traffic: &mut Traffic) -> Result<Delivery, DriverError> {
        self.epoch = self.clock.current_epoch().unwrap_or(self.epoch);
        self.interfaces.iter_mut().for_each(|interface| interface.drained = false);
        let (mut dropped, mut reached) = ([0; Lanes::MAX], 0);
        // Redundancy management needs the two networks merged by time.
        for _ in 0..READ_BUDGET {
            for (interface, dropped) in self.interfaces.iter_mut().zip(&mut dropped) {
                *dropped += interface.refill().map_err(|error| explain(&interface.name, error))?;
            }
            // A stamp from the future means that the date was set back; waiting for it would stop the port.
            let due = |packet: &Packet<'_>| packet.time <= now || packet.time > self.clock.now();
            let Some(packet) = self.first().filter(due) else {
                reached = now;
                break;
            };
            let lane = packet.lane;
            reached = packet.time.min(now);
            traffic.push(Packet { time: reached, ..packet });
            self.interfaces[lane].next += 1;
        }
        // In a turn with nothing to forward, so that it delays no frame, unless there has been none for long.
        if now >= self.next_error_check + if traffic.is_empty() { 0 } else { CARRIER_INTERVAL } {
            self.next_error_check = now + ERROR_INTERVAL;
            for interface in &self.interfaces {
                interface.check().map_err(|error| explain(&interface.name, error))?;
            }
        }
        Ok(Delivery { dropped, ..Delivery::up_to(reached.saturating_sub(LAG)) })
    }

    fn next_arrival(&self) -> Option<Nanos> {
        self.first().map(|packet| packet.time)
    }

    fn wakers(&self) -> Vec<BorrowedFd<'_>> {
        self.interfaces.iter().map(|interface| interface.socket.as_fd()).collect()
    }
}
