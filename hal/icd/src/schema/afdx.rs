//! `type = "afdx"`: virtual links, and messages on their ports.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv4Addr;

use avbus_afdx::size;

use super::{BUS_KEYS, MESSAGE_KEYS, Schema, afdx_param, overloaded, read_direction, read_timing};
use crate::file::Table;
use crate::time::{self, MICROSECOND, MILLISECOND};
use crate::{Bus, Direction, Lanes, Link, Load, Message, Nanos, Value, suggest};

const LARGEST_LMAX: usize = *size::FRAME.end();
const MAX_SUB_VLS: usize = 4;

/// The AFDX bus type.
#[derive(Clone, Copy, Debug)]
pub struct Afdx;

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
    /// As queuing, for services such as SNMP.
    Sap,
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

impl Schema for Afdx {
    fn name(&self) -> &'static str {
        "afdx"
    }

    fn read_bus(&self, table: Table<'_>) -> Option<Bus> {
        table.allow(&[BUS_KEYS, &["speed", "mac_constant", "vl"]]);
        let speeds = [("10M", 10_000_000), ("100M", 100_000_000), ("1G", 1_000_000_000)];
        let bit_rate = table.get("speed").and_then(|item| item.choice(&speeds)).unwrap_or(100_000_000);
        let mac_constant = read_mac_constant(table).unwrap_or([3, 0, 0, 0]);
        let mut reader = Reader {
            bus: AfdxBus { bit_rate, mac_constant, vls: Vec::new(), ports: Vec::new() },
            vl_places: HashMap::new(),
            usage: Vec::new(),
            addresses: HashMap::new(),
            messages: Vec::new(),
            load: Load::default(),
        };
        table.named_tables("vl").into_iter().for_each(|table| reader.add_vl(table));
        for table in table.named_tables("message") {
            reader.add_message(table);
        }
        Some(Bus {
            name: table.name().into(),
            type_name: self.name(),
            summary: format!("{} Mbit/s", bit_rate / 1_000_000),
            lanes: &["A", "B"],
            load: reader.load,
            links: reader.bus.vls.iter().map(link).collect(),
            messages: reader.messages,
            detail: Box::new(reader.bus),
        })
    }
}

fn read_mac_constant(table: Table<'_>) -> Option<[u8; 4]> {
    let item = table.get("mac_constant")?;
    let bytes = hex::decode(item.text()?.trim().replace([':', '-'], "")).ok();
    let constant = bytes.and_then(|bytes| <[u8; 4]>::try_from(bytes).ok()).filter(|bytes| bytes[0] & 3 == 3);
    if constant.is_none() {
        let hint = "write four bytes such as \"03:00:00:00\"; the two low bits of the first must be set";
        item.problem("this is not the start of a VL's MAC address", hint);
    }
    constant
}

fn link(vl: &Vl) -> Link {
    let mut summary = vl.direction.to_string();
    summary.extend(vl.bag.map(|bag| format!(", BAG {}", time::show(bag))));
    summary.extend(vl.lmax.map(|lmax| format!(", Lmax {lmax}")));
    summary.push_str(if vl.networks == Lanes::ALL { ", networks " } else { ", network " });
    summary.extend(vl.networks.iter().map(|lane| ["A", "B"][lane]));
    Link { name: format!("vl:{}", vl.id), summary, direction: vl.direction }
}

/// What the messages read so far ask of one VL.
#[derive(Default)]
struct Usage {
    slots: f64,
    sub_vls: BTreeSet<u8>,
}

struct Reader<'a> {
    bus: AfdxBus,
    vl_places: HashMap<u16, usize>,
    usage: Vec<Usage>,
    addresses: HashMap<(usize, Ipv4Addr, u16), &'a str>,
    messages: Vec<Message>,
    load: Load,
}

impl<'a> Reader<'a> {
    fn add_vl(&mut self, table: Table<'_>) {
        let vl = read_vl(table);
        let id = match Value::parse_number(table.name()) {
            Some(Value::Int(id @ 0..=0xFFFF)) => id as u16,
            _ => {
                return table
                    .problem(format!("`{}` is not a VL id", table.name()), "it is a number from 0 to 65535");
            }
        };
        if self.vl_places.insert(id, self.bus.vls.len()).is_some() {
            table.problem(format!("VL {id} is described twice"), "remove one");
        }
        self.bus.vls.push(Vl { id, ..vl });
        self.usage.push(Usage::default());
    }

    fn add_message(&mut self, table: Table<'a>) -> Option<()> {
        let own_keys = ["vl", "port", "udp", "size", "partition", "sub_vl", "source_ip", "destination_ip"];
        table.allow(&[MESSAGE_KEYS, &own_keys]);
        let (period, timeout) = read_timing(table);
        let size = table.require("size", "16").and_then(|item| item.integer(1..=size::MAX_MESSAGE));
        let (params, words) = afdx_param::read_all(table, size);
        let (port, size) = (self.read_port(table)?, size?);
        let vl = self.bus.vls[port.vl];

        if let Some(other) =
            self.addresses.insert((port.vl, port.destination, port.destination_port), table.name())
        {
            let address = format!("VL {}, {}:{}", vl.id, port.destination, port.destination_port);
            let message = format!("duplicate address: {other} is sent to {address} too");
            table.problem_at(&["udp"], message, "a receiver tells messages apart by these three; change one");
        }
        self.check_capacity(table, &port, size, period);

        let kind = format!("{:?}", port.kind).to_lowercase();
        let variable = port.kind != PortKind::Sampling;
        let (from, to, limit) =
            (port.source_port, port.destination_port, if variable { "up to " } else { "" });
        self.messages.push(Message {
            name: table.name().into(),
            summary: format!("vl:{}, {kind}, UDP {from} > {to}, {limit}{size} bytes", vl.id),
            link: Some(port.vl),
            direction: vl.direction,
            lanes: vl.networks,
            size,
            variable,
            period,
            timeout,
            words,
            params,
        });
        self.bus.ports.push(port);
        Some(())
    }

    fn read_port(&self, table: Table<'_>) -> Option<Port> {
        let kinds =
            [("sampling", PortKind::Sampling), ("queuing", PortKind::Queuing), ("sap", PortKind::Sap)];
        let kind = table.require("port", "\"sampling\"").and_then(|item| item.choice(&kinds));
        let udp = table
            .require("udp", "[10000, 20000]")
            .and_then(|item| item.pair(0..=u16::MAX, "[source, destination]"));
        let partition = table.get("partition").and_then(|item| item.integer(0..=u8::MAX)).unwrap_or(1);
        // ICDs number the four from 0 or from 1.
        let sub_vl = table.get("sub_vl").and_then(|item| item.integer(0..=MAX_SUB_VLS as u8)).unwrap_or(0);
        let [source, destination] = ["source_ip", "destination_ip"]
            .map(|key| table.get(key)?.parse("an IPv4 address", "\"10.1.33.1\""));

        let vl_item = table.require("vl", "100")?;
        let id = vl_item.integer(0..=u16::MAX)?;
        let Some(&vl) = self.vl_places.get(&id) else {
            let ids: Vec<_> = self.bus.vls.iter().map(|vl| vl.id.to_string()).collect();
            vl_item.problem(
                format!("this bus has no VL {id}"),
                suggest(&id.to_string(), ids.iter().map(|id| &**id)),
            );
            return None;
        };
        let ([unit_high, unit_low], [vl_high, vl_low]) =
            (self.bus.vls[vl].equipment.to_be_bytes(), id.to_be_bytes());
        let [source_port, destination_port] = udp?;
        Some(Port {
            vl,
            kind: kind?,
            sub_vl,
            source: source.unwrap_or(Ipv4Addr::new(10, unit_high, unit_low, partition)),
            source_port,
            destination: destination.unwrap_or(Ipv4Addr::new(224, 224, vl_high, vl_low)),
            destination_port,
        })
    }

    fn check_capacity(&mut self, table: Table<'_>, port: &Port, size: usize, period: Option<Nanos>) {
        let (vl, usage, name) = (self.bus.vls[port.vl], &mut self.usage[port.vl], table.name());
        if usage.sub_vls.insert(port.sub_vl) && usage.sub_vls.len() > MAX_SUB_VLS {
            table.problem_at(
                &["sub_vl"],
                format!("VL {} has a fifth sub-VL", vl.id),
                "a message without one uses 0",
            );
        }
        let lmax = vl.lmax.unwrap_or(LARGEST_LMAX);
        let needed = size + size::OVERHEAD;
        if port.kind == PortKind::Sampling && needed > lmax {
            let message = format!("{name} is too big for Lmax {lmax}: a sampling message must fit one frame");
            let other_way = if needed <= LARGEST_LMAX {
                format!("make `lmax` {needed}")
            } else {
                "make it queuing".into()
            };
            return table.problem_at(
                &["size"],
                message,
                format!("{} bytes fit; or {other_way}", lmax - size::OVERHEAD),
            );
        }
        let Some(period) = period else { return };
        let line_time: Nanos =
            size::frames(size, lmax).map(|length| size::line_nanos(length, self.bus.bit_rate)).sum();
        self.load.add(vl.direction, line_time as f64 / period as f64);

        let Some(bag) = vl.bag else { return };
        usage.slots += size::frames(size, lmax).count() as f64 * bag as f64 / period as f64;
        if overloaded(usage.slots) {
            let message = format!(
                "VL {} cannot carry {name} every {}: its messages would need {:.1} % of the frames that its BAG allows",
                vl.id,
                time::show(period),
                100.0 * usage.slots
            );
            let hint =
                format!("it sends one frame every {}; lengthen periods or shorten `bag`", time::show(bag));
            table.problem_at(&["period"], message, hint);
        }
    }
}

fn read_vl(table: Table<'_>) -> Vl {
    let keys = [
        "direction",
        "bag",
        "lmax",
        "networks",
        "equipment",
        "skew_max",
        "max_jitter",
        "integrity",
        "redundancy",
    ];
    table.allow(&[&keys]);
    let direction = read_direction(table).unwrap_or(Direction::FromSut);
    let shaping = |key, example| {
        if direction == Direction::ToSut { table.require(key, example) } else { table.get(key) }
    };
    let bag = shaping("bag", "\"8ms\"").and_then(|item| {
        let bag = item.duration()?;
        let legal = (0..8).any(|power| bag == MILLISECOND << power);
        if !legal {
            item.problem(
                format!("{} is not a legal BAG", time::show(bag)),
                "it is 1, 2, 4, 8, 16, 32, 64 or 128 ms",
            );
        }
        legal.then_some(bag)
    });
    let networks = [("AB", Lanes::ALL), ("A", Lanes::only(0)), ("B", Lanes::only(1))];
    let duration = |key| table.get(key).and_then(|item| item.duration());
    let switch = |key| table.get(key).and_then(|item| item.flag()).unwrap_or(true);
    Vl {
        id: 0,
        direction,
        bag,
        lmax: shaping("lmax", "1518").and_then(|item| item.integer(size::FRAME)),
        networks: table.get("networks").and_then(|item| item.choice(&networks)).unwrap_or(Lanes::ALL),
        equipment: table.get("equipment").and_then(|item| item.integer(0..=u16::MAX)).unwrap_or(0),
        skew_max: duration("skew_max").unwrap_or(bag.unwrap_or(Nanos::MAX).min(5 * MILLISECOND)),
        max_jitter: duration("max_jitter").unwrap_or(500 * MICROSECOND),
        integrity: switch("integrity"),
        redundancy: switch("redundancy"),
    }
}
