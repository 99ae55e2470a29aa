//! `<Board>`: ports, their UDP sessions, and the parameters in those.

use std::collections::HashMap;

use avbus_icd::time::{MICROSECOND, MILLISECOND};
use roxmltree::Node;

use super::{Cells, Reader};
use crate::column::Column;
use crate::import::remark::{Mistake, wrong};

const SPEEDS: [&str; 5] =
    ["FDX_100MBIT", "FDX_AUTO_100MBIT", "FDX_10MBIT", "FDX_AUTO_10MBIT", "FDX_1000MBIT"];
const NETWORKS: [&str; 5] = [
    "FDX_TX_FRAME_BOTH",
    "FDX_TX_FRAME_DLY_A",
    "FDX_TX_FRAME_DLY_B",
    "FDX_TX_FRAME_ONLY_A",
    "FDX_TX_FRAME_ONLY_B",
];
const ENCODINGS: [&str; 8] =
    ["BNR", "BCD", "Discrete", "Signed_32", "Signed_64", "Float_32", "Float_64", "Opaque"];

/// What the sessions of one port have in common.
struct Port {
    bus: Cells,
    is_redundant: bool,
    /// How many UDP ports have each payload id.
    payloads: HashMap<String, usize>,
}

pub(super) fn read(reader: &mut Reader<'_, '_>, board: Node<'_, '_>) {
    for port in reader.children(board, &["Port"]) {
        reader.attempt(port, |reader| read_port(reader, board, port));
    }
}

fn read_port(reader: &mut Reader<'_, '_>, board: Node<'_, '_>, node: Node<'_, '_>) -> Result<(), Mistake> {
    let name = format!("PORT{}", reader.required(node, "PortId", Column::Size)?.whole()?);
    let speed =
        reader.word(board, "PortSpeed", &SPEEDS)?.unwrap_or(SPEEDS[0]).rsplit('_').next().unwrap_or_default();
    let bus = [(Column::Bus, &*name), (Column::BusType, "afdx"), (Column::Speed, speed)];
    let mut port = Port {
        bus: bus.map(|(column, text)| reader.made(node, column, text)).into(),
        is_redundant: reader.word(board, "PortConfig", &["FDX_SINGLE", "FDX_REDUNDANT"])?
            == Some("FDX_REDUNDANT"),
        payloads: HashMap::new(),
    };
    for generic in reader.children(node, &["TxGenericSession"]) {
        reader.skip(generic, "the addresses of generic frames are in a binary file");
    }
    let sessions = reader.children(node, &["TxUdpSession", "RxUdpSession"]);
    for udp in sessions.iter().flat_map(|session| session.children()) {
        let payload = reader.one(udp, "PayloadID", Column::Message);
        payload.into_iter().for_each(|payload| *port.payloads.entry(payload.name()).or_default() += 1);
    }
    for session in sessions {
        reader.attempt(session, |reader| read_session(reader, session, &port));
    }
    Ok(())
}

fn sends(node: Node<'_, '_>) -> bool {
    node.tag_name().name().starts_with(['T', 't'])
}

/// The card's maker divides the sender's 16-bit id into a domain of 4 bits, a side of 3 and a location of 5.
fn equipment(reader: &mut Reader<'_, '_>, node: Node<'_, '_>) -> Result<Option<i128>, Mistake> {
    let mut id = None;
    for (name, bits, shift) in [("DomainID", 4, 8), ("SideID", 3, 5), ("LocationID", 5, 0)] {
        match reader.whole(node, name)? {
            Some(part) if part >> bits != 0 => {
                return Err(reader
                    .place(node)
                    .refuses(wrong(format!("{name} cannot be {part}"), format!("it has {bits} bits"))));
            }
            Some(part) => id = Some(id.unwrap_or(0) | part << shift),
            None => {}
        }
    }
    Ok(id)
}

fn read_session(reader: &mut Reader<'_, '_>, node: Node<'_, '_>, port: &Port) -> Result<(), Mistake> {
    let vl = reader.whole(node, "VlId")?.unwrap_or(0);
    let networks = match port.is_redundant {
        true => reader
            .word(node, "NetSelect", &NETWORKS)?
            .and_then(|word| word.strip_prefix("FDX_TX_FRAME_ONLY_")),
        false => Some("A"),
    };
    let mut link = port.bus.clone();
    link.push(reader.made(node, Column::Vl, vl));
    let mut own = vec![reader.made(node, Column::Direction, if sends(node) { "to-sut" } else { "from-sut" })];
    own.extend(networks.map(|networks| reader.made(node, Column::Networks, networks)));
    let bag = reader.time(node, "Bag", Column::Bag, MILLISECOND);
    own.extend(bag.or_else(|| sends(node).then(|| reader.made(node, Column::Bag, "1ms"))));
    own.extend(reader.one(node, "MaxFrameLength", Column::Lmax).filter(|cell| cell.text != "0"));
    own.extend(reader.time(node, "Jitter", Column::MaxJitter, MICROSECOND));
    own.extend(reader.time(node, "MaxSkew", Column::SkewMax, MICROSECOND));

    let ports = reader.children(node, &["TxCommPort", "TxSapPort", "RxCommPort", "RxSapPort"]);
    let mut sender = equipment(reader, node)?;
    for &udp in &ports {
        sender = sender.or(equipment(reader, udp)?);
    }
    own.extend(sender.map(|id| reader.made(node, Column::Equipment, id)));
    reader.add(node, [link.clone(), own].concat());
    for udp in ports {
        reader.attempt(udp, |reader| read_message(reader, udp, port, (vl, sender, &link)));
    }
    Ok(())
}

fn read_message(
    reader: &mut Reader<'_, '_>,
    node: Node<'_, '_>,
    port: &Port,
    (vl, sender, link): (i128, Option<i128>, &Cells),
) -> Result<(), Mistake> {
    let queues =
        reader.word(node, "PortType", &["FDX_UDP_SAMPLING", "FDX_UDP_QUEUING"])? == Some("FDX_UDP_QUEUING");
    let is_sap = node.tag_name().name().to_lowercase().contains("sap");
    let kind = if is_sap {
        "sap"
    } else if queues {
        "queuing"
    } else {
        "sampling"
    };
    let [source, destination, partition] =
        ["UdpSrcPort", "UdpDstPort", "PartitionID"].map(|name| reader.whole(node, name));
    let [source, destination, partition] = [source?, destination?, partition?].map(Option::unwrap_or_default);

    // One payload may be sent in several messages, and each of those needs a name.
    let name = reader.one(node, "PayloadID", Column::Message);
    let mut name = name.unwrap_or(reader.made(node, Column::Message, format!("VL{vl}_{destination}")));
    if port.payloads.get(&name.name()) > Some(&1) {
        name.text =
            crate::text::to_cell(&format!("{}_VL{vl}_{destination}", name.name())).into_owned().into();
    }
    let message = [link.clone(), vec![name]].concat();
    let numbers = [(Column::SourcePort, source), (Column::DestinationPort, destination)];
    let mut own = Vec::from(numbers.map(|(column, number)| reader.made(node, column, number)));
    own.extend([
        reader.made(node, Column::Port, kind),
        reader.required(node, "UdpMaxMessageSize", Column::Size)?,
    ]);
    own.push(match equipment(reader, node)?.filter(|&id| Some(id) != sender) {
        Some(id) => reader.made(node, Column::SourceIp, format!("10.{}.{}.{partition}", id >> 8, id & 0xFF)),
        None => reader.made(node, Column::Partition, partition),
    });
    own.extend(
        reader
            .whole(node, "SubVlId")?
            .filter(|&id| id != 1)
            .map(|id| reader.made(node, Column::SubVl, id - 1)),
    );
    if kind == "sampling" && sends(node) {
        let period = reader.time(node, "UdpSamplingRate", Column::Period, MILLISECOND);
        own.push(period.unwrap_or(reader.made(node, Column::Period, "1ms")));
    }
    reader.add(node, [message.clone(), own].concat());
    for param in reader.children(node, &["Parameter"]) {
        reader.attempt(param, |reader| read_param(reader, param, &message));
    }
    Ok(())
}

fn read_param(reader: &mut Reader<'_, '_>, node: Node<'_, '_>, message: &Cells) -> Result<(), Mistake> {
    // The session says which way it travels; the vendor's own files have `outgoing` in what they receive.
    reader.one(node, "direction", Column::Direction);
    let encoding = reader.word(node, "encoding", &ENCODINGS)?.unwrap_or("BNR");
    let signed =
        reader.one(node, "signed", Column::Signed).map(|cell| cell.flag()).transpose()?.unwrap_or(false);
    let start = reader.required(node, "startBit", Column::LowBit)?.whole()?;
    let count = reader.required(node, "numberOfBits", Column::BitCount)?.whole()?;
    let type_name = match (encoding, count) {
        _ if start % 8 != 0 || count % 8 != 0 => {
            Err("the vendor does not say in which order the bits of a byte count")
        }
        ("BNR", 8 | 16 | 32 | 64) => Ok(format!("{}{count}", if signed { "i" } else { "u" })),
        ("Signed_32" | "Float_32", 32) | ("Signed_64" | "Float_64", 64) | ("Opaque", 8..) => {
            Ok(encoding.into())
        }
        _ => Err("ARINC 664 has no type of this encoding and size"),
    };
    let Ok(type_name) = type_name.inspect_err(|why| reader.skip(node, why)) else { return Ok(()) };
    if count > 8 {
        let note =
            "the vendor does not say in which order bytes come; they are big-endian here, as in ARINC 664";
        reader.log.note_once(reader.place(node), note.into());
    }
    let mut own = reader.scaling(node);
    own.extend([reader.required(node, "name", Column::Param)?, reader.made(node, Column::Type, type_name)]);
    own.extend([reader.made(node, Column::Byte, start / 8), reader.made(node, Column::BitCount, count)]);
    own.extend(reader.defaults(node).into_iter().flatten());
    reader.add(node, [message.clone(), own].concat());
    Ok(())
}
