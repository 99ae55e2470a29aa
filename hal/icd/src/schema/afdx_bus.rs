//! What is known of an AFDX bus once it has been read, and what follows from that for the bus as a whole.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use avbus_afdx::{MAX_JITTER, Network, Service, VirtualLink, jitter_bound, size};

use super::overloaded;
use crate::share::{Places, agreed, joint_direction};
use crate::{Bus, Direction, Lanes, Link, Load, Message, Nanos, Transmitter, time};

/// The [`Bus::detail`] of an AFDX bus.
#[derive(Clone, Debug)]
pub struct AfdxBus {
    /// The speed of each network in bit/s.
    pub bit_rate: u64,
    /// The first four bytes of every destination MAC address.
    pub mac_constant: [u8; 4],
    /// One for each of [`Bus::links`].
    pub vls: Vec<Vl>,
    /// One for each of [`Bus::messages`].
    pub ports: Vec<Port>,
}

/// A virtual link.
#[derive(Clone, Copy, Debug)]
pub struct Vl {
    /// Its number.
    pub id: u16,
    /// Which way it travels.
    pub direction: Direction,
    /// The least time between its frames. A VL from the SUT may leave it out.
    pub bag: Option<Nanos>,
    /// Its longest frame, with the FCS. A VL from the SUT may leave it out.
    pub lmax: Option<usize>,
    /// Lane 0 is network A, and lane 1 is network B.
    pub networks: Lanes,
    /// The sender's id.
    pub equipment: u16,
    /// How long redundancy management waits for the second copy.
    pub skew_max: Nanos,
    /// How late a frame may be for its slot.
    pub max_jitter: Nanos,
    /// Whether a receiver checks sequence numbers on each network.
    pub integrity: bool,
    /// Whether a receiver discards the second copy.
    pub redundancy: bool,
}

/// What a port does with messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortKind {
    /// Keeps the newest, of a fixed size, in one frame.
    Sampling,
    /// Keeps each, of any size up to a maximum.
    Queuing,
    /// As queuing, for services such as SNMP: each message may have a destination of its own.
    Sap,
    /// As queuing, for ICMP echo requests.
    EchoRequest,
    /// As queuing, for ICMP echo replies.
    EchoReply,
}

/// The addresses of one message.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    /// The place of its VL in [`AfdxBus::vls`].
    pub vl: usize,
    /// Its kind.
    pub kind: PortKind,
    /// Which of the VL's queues it uses.
    pub sub_vl: u8,
    /// The IP source.
    pub source: Ipv4Addr,
    /// The UDP source.
    pub source_port: u16,
    /// The IP destination.
    pub destination: Ipv4Addr,
    /// The UDP destination.
    pub destination_port: u16,
}

impl PortKind {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Sampling, Self::Queuing, Self::Sap, Self::EchoRequest, Self::EchoReply];

    /// Its word in an ICD.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sampling => "sampling",
            Self::Queuing => "queuing",
            Self::Sap => "sap",
            Self::EchoRequest => "echo-request",
            Self::EchoReply => "echo-reply",
        }
    }
}

impl Vl {
    /// The `skew_max` of one that states none.
    pub fn usual_skew_max(bag: Option<Nanos>) -> Nanos {
        bag.unwrap_or(Nanos::MAX).min(VirtualLink::new(0).skew_max)
    }

    /// The `source_ip` of a message that states none.
    pub fn usual_source(&self, partition: u8) -> Ipv4Addr {
        let [high, low] = self.equipment.to_be_bytes();
        Ipv4Addr::new(10, high, low, partition)
    }

    /// The `destination_ip` of a message that states none.
    pub fn usual_destination(&self) -> Ipv4Addr {
        let [high, low] = self.id.to_be_bytes();
        Ipv4Addr::new(224, 224, high, low)
    }

    /// The same for the protocol's logic. A BAG or an Lmax that is left out is the loosest that is legal.
    pub fn link(&self) -> VirtualLink {
        let loosest = VirtualLink::new(self.id);
        VirtualLink {
            id: self.id,
            bag: self.bag.unwrap_or(loosest.bag),
            lmax: self.lmax.unwrap_or(loosest.lmax),
            networks: [0, 1].map(|lane| self.networks.contains(lane)),
            equipment: self.equipment,
            skew_max: self.skew_max,
            max_jitter: self.max_jitter,
            integrity: self.integrity,
            redundancy: self.redundancy,
        }
    }

    fn summary(&self) -> Link {
        let mut summary = self.direction.to_string();
        summary.extend(self.bag.map(|bag| format!(", BAG {}", time::show(bag))));
        summary.extend(self.lmax.map(|lmax| format!(", Lmax {lmax}")));
        summary.push_str(if self.networks == Lanes::ALL { ", networks " } else { ", network " });
        summary.extend(self.networks.iter().map(|lane| ["A", "B"][lane]));
        Link { name: format!("vl:{}", self.id), summary, direction: self.direction }
    }

    /// The share of its BAG's slots that a message takes.
    pub(super) fn slots(&self, size: usize, period: Option<Nanos>) -> f64 {
        let share =
            |(bag, period)| size::frames(size, self.link().lmax).count() as f64 * bag as f64 / period as f64;
        self.bag.zip(period).map_or(0.0, share)
    }
}

impl Port {
    /// What a receiver knows it by, beside its VL and its destination.
    pub fn service(&self) -> Service {
        match self.kind {
            PortKind::EchoRequest => Service::EchoRequest,
            PortKind::EchoReply => Service::EchoReply,
            _ => Service::Udp(self.destination_port),
        }
    }
}

impl AfdxBus {
    /// Makes the bus that has these VLs and `messages`. There may be more traffic than it carries; then that is said too.
    pub(super) fn finish(self, name: &str, messages: Vec<Message>) -> (Bus, Option<String>) {
        let mut used = vec![0.0; self.vls.len()];
        for (port, message) in self.ports.iter().zip(&messages) {
            let frames = size::frames(message.size, self.vls[port.vl].link().lmax);
            let line_time: Nanos = frames.map(|length| size::line_nanos(length, self.bit_rate)).sum();
            used[port.vl] += message.period.map_or(0.0, |period| line_time as f64 / period as f64);
        }
        let reserved = self
            .vls
            .iter()
            .zip(&used)
            .map(|(vl, &used)| vl.bag.and(vl.lmax).map_or(used, |_| vl.link().share(self.bit_rate)));
        let (load, reserved) = (self.busiest(&used), self.busiest(&Vec::from_iter(reserved)));
        let overload = [(reserved.to_sut, "to"), (reserved.from_sut, "from")]
            .into_iter()
            .find(|&(share, _)| overloaded(share));
        let overload = overload
            .map(|(share, way)| format!("the VLs {way} the SUT reserve {:.1} % of the link", 100.0 * share));
        let bus = Bus {
            summary: format!("{} Mbit/s", self.bit_rate / 1_000_000),
            lanes: &["A", "B"],
            load,
            reserved: Some(reserved),
            transmitters: self.end_systems(),
            links: self.vls.iter().map(Vl::summary).collect(),
            ..Bus::new(name, "afdx", messages, Arc::new(self.clone()))
        };
        (bus, overload)
    }

    /// The sum of the VLs' shares each way, on whichever network has more.
    fn busiest(&self, shares: &[f64]) -> Load {
        let [a, b] = Network::BOTH.map(|network| {
            let mut load = Load::default();
            let carried =
                self.vls.iter().zip(shares).filter(|(vl, _)| vl.networks.contains(network as usize));
            carried.for_each(|(vl, &share)| load.add(vl.direction, share));
            load
        });
        Load { to_sut: a.to_sut.max(b.to_sut), from_sut: a.from_sut.max(b.from_sut) }
    }

    fn end_systems(&self) -> Vec<Transmitter> {
        let mut lmaxes = BTreeMap::<_, Vec<_>>::new();
        for vl in &self.vls {
            lmaxes
                .entry((vl.direction == Direction::FromSut, vl.equipment))
                .or_default()
                .push(vl.link().lmax);
        }
        let end_system = |((from_sut, equipment), lmaxes): ((bool, u16), Vec<usize>)| Transmitter {
            name: format!("end system {equipment:#06x}"),
            direction: if from_sut { Direction::FromSut } else { Direction::ToSut },
            links: lmaxes.len(),
            jitter_bound: jitter_bound(lmaxes.into_iter(), self.bit_rate),
            jitter_limit: MAX_JITTER,
        };
        lmaxes.into_iter().map(end_system).collect()
    }
}

/// See [`Schema::join`](super::Schema::join).
pub(super) fn join(medium: &mut Bus, other: &Bus) -> Result<Places, String> {
    let details = medium.detail.downcast_ref::<AfdxBus>().zip(other.detail.downcast_ref::<AfdxBus>());
    let (mut joint, more) =
        details.map(|(joint, more)| (joint.clone(), more)).ok_or("they are of different types")?;
    agreed("the bus", "speed", Some(joint.bit_rate), Some(more.bit_rate))?;
    agreed("the bus", "mac_constant", Some(joint.mac_constant), Some(more.mac_constant))?;

    let (mut places, mut messages) = (Places::default(), std::mem::take(&mut medium.messages));
    for vl in &more.vls {
        let place = joint.vls.iter().position(|known| known.id == vl.id).unwrap_or(joint.vls.len());
        match joint.vls.get_mut(place) {
            Some(known) => *known = join_vls(known, vl)?,
            None => joint.vls.push(*vl),
        }
        places.links.push(place);
    }
    for (port, message) in more.ports.iter().zip(&other.messages) {
        let port = Port { vl: places.links[port.vl], ..*port };
        let address = |port: &Port| (port.vl, port.destination, port.service());
        let place = joint.ports.iter().position(|known| address(known) == address(&port));
        match place.map(|place| &joint.ports[place]) {
            Some(known) => {
                agreed(&message.name, "port", Some(known.kind), Some(port.kind))?;
                agreed(&message.name, "udp", Some(known.source_port), Some(port.source_port))?;
            }
            None => {
                joint.ports.push(port);
                messages.push(Message { link: Some(port.vl), ..message.clone() });
            }
        }
        places.messages.push(place.unwrap_or(messages.len() - 1));
    }

    let mut slots = vec![0.0; joint.vls.len()];
    for (port, message) in joint.ports.iter().zip(&mut messages) {
        let vl = &joint.vls[port.vl];
        message.direction = vl.direction;
        slots[port.vl] += vl.slots(message.size, message.period);
        if overloaded(slots[port.vl]) {
            return Err(format!("VL {} cannot carry the messages of both", vl.id));
        }
    }
    let overload;
    (*medium, overload) = joint.finish(&medium.name, messages);
    overload.map_or(Ok(places), Err)
}

fn join_vls(one: &Vl, other: &Vl) -> Result<Vl, String> {
    let what = format!("VL {}", one.id);
    agreed(&what, "networks", Some(one.networks), Some(other.networks))?;
    let equipment = |vl: &Vl| Some(vl.equipment).filter(|&id| id != 0);
    Ok(Vl {
        direction: joint_direction(&what, one.direction, other.direction)?,
        bag: agreed(&what, "bag", one.bag, other.bag)?,
        lmax: agreed(&what, "lmax", one.lmax, other.lmax)?,
        equipment: agreed(&what, "equipment", equipment(one), equipment(other))?.unwrap_or(0),
        // These are each receiver's own settings. The bench goes by the strictest.
        skew_max: one.skew_max.min(other.skew_max),
        max_jitter: one.max_jitter.min(other.max_jitter),
        integrity: one.integrity || other.integrity,
        redundancy: one.redundancy || other.redundancy,
        ..*one
    })
}
