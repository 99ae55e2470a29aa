//! The ECICs of both ends of a link, from an ICD.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddrV4};

use avbus_icd::{Direction, Icd, Reason, Refusal};

use crate::port::{Slot, cargo_of};
use crate::{Channel, Ecic, Flow, HeaderMode, Socket, Stamps, Stream};

/// Where the two ends of a link are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addresses {
    /// The machine that runs the bench.
    pub bench: Ipv4Addr,
    /// The machine that runs the SUT.
    pub sut: Ipv4Addr,
    /// The multicast group that both send to, if not to each other.
    pub group: Option<Ipv4Addr>,
    /// The UDP port of the first channel. The others have those that follow.
    pub first_port: u16,
}

impl Default for Addresses {
    /// Both on this machine, where nothing else can reach them.
    fn default() -> Self {
        Self { bench: Ipv4Addr::LOCALHOST, sut: Ipv4Addr::LOCALHOST, group: None, first_port: 24_700 }
    }
}

impl Addresses {
    fn check(&self) -> Result<(), Refusal> {
        let is_no_host = |ip: &Ipv4Addr| ip.is_multicast() || ip.is_unspecified() || ip.is_broadcast();
        let message = if let Some(ip) = [self.bench, self.sut].into_iter().find(is_no_host) {
            format!("{ip} is not the address of one machine")
        } else if self.bench.is_loopback() != self.sut.is_loopback() {
            format!("{} and {} cannot reach each other; give the address of both ends", self.bench, self.sut)
        } else if let Some(group) = self.group.filter(|group| !group.is_multicast()) {
            format!("{group} is no multicast group; those are 224.0.0.0 to 239.255.255.255")
        } else {
            return Ok(());
        };
        Err(Refusal::new(Reason::OutOfRange, message))
    }

    /// For the end that receives what goes in the direction `incoming`.
    fn socket(&self, direction: Direction, incoming: Direction, port: u16) -> Socket {
        let receiver = |direction| if direction == Direction::ToSut { self.sut } else { self.bench };
        Socket {
            flow: if direction == incoming { Flow::In } else { Flow::Out },
            destination: SocketAddrV4::new(self.group.unwrap_or(receiver(direction)), port),
            source: SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, 0),
            interface: self.group.map_or(Ipv4Addr::UNSPECIFIED, |_| receiver(incoming)),
            ttl: 1,
        }
    }
}

/// The bench's ECIC and the SUT's. Each bus has a channel for each direction, with headers and data timestamps.
/// Buses of types that ED-247 does not carry are left out.
pub fn export(icd: &Icd, addresses: Addresses) -> Result<[Ecic; 2], Refusal> {
    addresses.check()?;
    let channels = channels(icd)?;
    let ports = addresses.first_port..=u16::MAX;
    if addresses.first_port == 0 || ports.len() < channels.len() {
        let message =
            format!("{} channels cannot have the ports from {}", channels.len(), addresses.first_port);
        return Err(Refusal::new(Reason::OutOfRange, message).hint("ports are 1 to 65535"));
    }
    let sut = Vec::from_iter(icd.suts().iter().map(|sut| &*sut.name)).join("+");
    let ends = [(format!("{sut}_BENCH"), 1, Direction::FromSut), (sut, 2, Direction::ToSut)];
    Ok(ends.map(|(name, identifier, incoming)| {
        let place = |((direction, mut channel), port): ((_, Channel), _)| {
            let socket = addresses.socket(direction, incoming, port);
            channel.streams.iter_mut().for_each(|stream| stream.flow = Some(socket.flow));
            Channel { sockets: vec![socket], ..channel }
        };
        Ecic { name, identifier, channels: channels.iter().cloned().zip(ports.clone()).map(place).collect() }
    }))
}

/// They have no sockets yet.
fn channels(icd: &Icd) -> Result<Vec<(Direction, Channel)>, Refusal> {
    let buses =
        Vec::from_iter(icd.buses().filter_map(|(_, bus)| Some((bus, cargo_of(bus).ok()?.slots(bus)))));
    let mut uses = HashMap::<_, usize>::new();
    for slot in buses.iter().flat_map(|(_, slots)| slots) {
        *uses.entry(slot.stream.name.clone()).or_default() += 1;
    }
    let mut channels = Vec::new();
    for (bus, slots) in &buses {
        let stream = |(slot, uid): (&Slot, u16)| Stream {
            name: if uses[&slot.stream.name] > 1 { slot.long_name(bus) } else { slot.stream.name.clone() },
            uid,
            stamps: Stamps::Each,
            unsupported: None,
            ..slot.stream.clone()
        };
        let is_multi = slots.iter().any(|slot| slot.message.is_some());
        for direction in [Direction::ToSut, Direction::FromSut] {
            let own = Vec::from_iter(slots.iter().filter(|slot| slot.direction == direction));
            for (part, own) in own.chunks(u16::MAX.into()).enumerate() {
                let name = format!("{}_{direction}{}", bus.name, "+".repeat(part));
                let streams = own.iter().copied().zip(u16::from(is_multi)..=u16::MAX).map(stream).collect();
                let header = HeaderMode::Stamped;
                channels.push((direction, Channel { name, is_multi, header, sockets: Vec::new(), streams }));
            }
        }
    }
    if channels.is_empty() {
        return Err(Refusal::new(Reason::Unsupported, "this ICD has nothing that ED-247 carries"));
    }
    Ok(channels)
}
