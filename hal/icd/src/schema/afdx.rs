//! `type = "afdx"`: virtual links, and messages on their ports.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv4Addr;

use avbus_afdx::{BAGS, MAC_CONSTANT, MAX_JITTER, SUB_VLS, Service, size};

pub use super::afdx_bus::{AfdxBus, Port, PortKind, Vl};
use super::{BUS_KEYS, MESSAGE_KEYS, Schema, afdx_bus, afdx_param, overloaded, read_direction, read_timing};
use crate::file::Table;
use crate::share::Places;
use crate::{Bus, Direction, Lanes, Message, Nanos, Value, suggest, time};

/// The speed of a bus that names none, in bit/s.
pub const DEFAULT_BIT_RATE: u64 = 100_000_000;
const LARGEST_LMAX: usize = *size::FRAME.end();
const MAX_SUB_VLS: usize = 4;
const MAX_DEPTH: usize = 65_536;

/// The AFDX bus type.
#[derive(Clone, Copy, Debug)]
pub struct Afdx;

impl Schema for Afdx {
    fn name(&self) -> &'static str {
        "afdx"
    }

    fn read_bus(&self, table: Table<'_>) -> Option<Bus> {
        table.allow(&[BUS_KEYS, &["speed", "mac_constant", "vl"]]);
        let speeds = [("10M", 10_000_000), ("100M", 100_000_000), ("1G", 1_000_000_000)];
        let bit_rate = table.get("speed").and_then(|item| item.choice(&speeds)).unwrap_or(DEFAULT_BIT_RATE);
        let mac_constant = read_mac_constant(table).unwrap_or(MAC_CONSTANT);
        let mut reader = Reader {
            bus: AfdxBus { bit_rate, mac_constant, vls: Vec::new(), ports: Vec::new() },
            vl_places: HashMap::new(),
            usage: Vec::new(),
            addresses: HashMap::new(),
            messages: Vec::new(),
        };
        table.named_tables("vl").into_iter().for_each(|table| reader.add_vl(table));
        let mut tables = table.named_tables("message");
        tables.retain(|&table| reader.add_message(table).is_some());
        tables.into_iter().enumerate().for_each(|(place, table)| _ = reader.read_reply(place, table));
        let (bus, overload) = reader.bus.finish(table.name(), reader.messages);
        if let Some(overload) = overload {
            let hint = "each reserves (Lmax + 20) bytes a BAG; lower `lmax`, lengthen `bag` or raise `speed`";
            table.problem(format!("{} is overloaded: {overload}", table.name()), hint);
        }
        Some(bus)
    }

    fn join(&self, medium: &mut Bus, other: &Bus) -> Result<Places, String> {
        afdx_bus::join(medium, other)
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
    addresses: HashMap<(usize, Ipv4Addr, Service), &'a str>,
    messages: Vec<Message>,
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
        let own_keys = [
            "vl",
            "port",
            "udp",
            "size",
            "partition",
            "sub_vl",
            "source_ip",
            "destination_ip",
            "depth",
            "reply",
        ];
        table.allow(&[MESSAGE_KEYS, &own_keys]);
        let (period, timeout) = read_timing(table);
        let size = table.require("size", "16").and_then(|item| item.integer(1..=size::MAX_MESSAGE));
        let (params, words) = afdx_param::read_all(table, size);
        let (port, size) = (self.read_port(table)?, size?);
        let vl = self.bus.vls[port.vl];

        if let Some(other) = self.addresses.insert((port.vl, port.destination, port.service()), table.name())
        {
            let address = format!("VL {}, {}, {}", vl.id, port.destination, port.service());
            let message = format!("duplicate address: {other} is sent to {address} too");
            table.problem_at(&["udp"], message, "a receiver tells messages apart by these three; change one");
        }
        self.check_capacity(table, &port, size, period);

        let kind = port.kind.name();
        let variable = port.kind != PortKind::Sampling;
        let udp = match port.service() {
            Service::Udp(to) => format!(", UDP {} > {to}", port.source_port),
            _ => String::new(),
        };
        let plain = Message::new(table.name(), vl.direction, size, params);
        let depth = table.get("depth").and_then(|item| {
            if !variable {
                item.key_problem("a sampling port has no queue", "remove `depth`, or make the port queuing");
            }
            item.integer(1..=MAX_DEPTH)
        });
        self.messages.push(Message {
            summary: format!(
                "vl:{}, {kind}{udp}, {}{size} bytes",
                vl.id,
                if variable { "up to " } else { "" }
            ),
            link: Some(port.vl),
            lanes: vl.networks,
            variable,
            depth: depth.unwrap_or(plain.depth),
            any_destination: port.kind == PortKind::Sap,
            period,
            timeout,
            words,
            ..plain
        });
        self.bus.ports.push(port);
        Some(())
    }

    fn read_reply(&mut self, place: usize, table: Table<'_>) -> Option<()> {
        let item = table.get("reply")?;
        let (name, request) = (item.text()?, &self.messages[place]);
        let answers = |(reply, port): (&Message, &Port)| {
            let fits = reply.direction != request.direction && reply.size >= request.size;
            reply.name == name && port.kind == PortKind::EchoReply && fits
        };
        let reply = self.messages.iter().zip(&self.bus.ports).position(answers);
        if reply.is_none() || self.bus.ports[place].kind != PortKind::EchoRequest {
            let hint =
                "an echo-request names an echo-reply that travels the other way, and is at least as large";
            item.problem(format!("{name} cannot be the reply to {}", request.name), hint);
        }
        self.messages[place].reply = reply;
        Some(())
    }

    fn read_port(&self, table: Table<'_>) -> Option<Port> {
        let kind = table
            .require("port", "\"sampling\"")
            .and_then(|item| item.choice(&PortKind::ALL.map(|kind| (kind.name(), kind))));
        let udp = if matches!(kind, Some(PortKind::EchoRequest | PortKind::EchoReply)) {
            table
                .get("udp")
                .inspect(|item| item.key_problem("an echo is ICMP, which has no ports", "remove `udp`"));
            Some([0, 0])
        } else {
            table
                .require("udp", "[10000, 20000]")
                .and_then(|item| item.pair(0..=u16::MAX, "[source, destination]"))
        };
        let partition = table.get("partition").and_then(|item| item.integer(0..=u8::MAX)).unwrap_or(1);
        let sub_vl = table.get("sub_vl").and_then(|item| item.integer(SUB_VLS)).unwrap_or(0);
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
        let [source_port, destination_port] = udp?;
        Some(Port {
            vl,
            kind: kind?,
            sub_vl,
            source: source.unwrap_or(self.bus.vls[vl].usual_source(partition)),
            source_port,
            destination: destination.unwrap_or(self.bus.vls[vl].usual_destination()),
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
        let Some((period, bag)) = period.zip(vl.bag) else { return };
        usage.slots += vl.slots(size, Some(period));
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
        let legal = BAGS.contains(&bag);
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
        skew_max: duration("skew_max").unwrap_or(Vl::usual_skew_max(bag)),
        max_jitter: duration("max_jitter").unwrap_or(MAX_JITTER),
        integrity: switch("integrity"),
        redundancy: switch("redundancy"),
    }
}
