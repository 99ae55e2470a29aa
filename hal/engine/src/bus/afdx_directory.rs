//! Matching AFDX addresses against the ICD, and naming the field that differs.

use std::net::{Ipv4Addr, SocketAddrV4};

use avbus_afdx::{Datagram, DatagramError, Frame, FrameError, Header, Service, Transport, size};
use avbus_icd::schema::afdx::{AfdxBus, Vl};
use avbus_icd::{Bus, Value};

use crate::{Description, Mismatch, Peer, Reception};

const IPV4: u64 = 0x0800;

struct Expected {
    name: String,
    size: usize,
    variable: bool,
}

pub(super) struct Directory {
    bus: AfdxBus,
    /// Each VL's id and place, sorted.
    places: Vec<(u16, usize)>,
    /// The messages of each VL.
    carried: Vec<Vec<usize>>,
    messages: Vec<Expected>,
}

impl Directory {
    pub fn new(bus: &Bus, afdx: &AfdxBus) -> Self {
        let mut places: Vec<_> = afdx.vls.iter().enumerate().map(|(place, vl)| (vl.id, place)).collect();
        places.sort_unstable();
        let mut carried = vec![Vec::new(); places.len()];
        afdx.ports.iter().enumerate().for_each(|(message, port)| carried[port.vl].push(message));
        let messages = bus.messages.iter().map(|m| Expected {
            name: m.name.clone(),
            size: m.size,
            variable: m.variable,
        });
        Self { bus: afdx.clone(), places, carried, messages: messages.collect() }
    }

    pub fn not_afdx(bytes: &[u8]) -> Mismatch {
        let ether_type =
            bytes.get(12..).and_then(<[u8]>::first_chunk).map_or(0, |&pair| u16::from_be_bytes(pair));
        Mismatch { field: "type", near: 0, found: ether_type.into() }
    }

    pub fn vl(&self, header: &Header) -> Result<(usize, Vl), Mismatch> {
        if header.mac_constant != self.bus.mac_constant {
            return Err(Mismatch {
                field: "mac_constant",
                near: 0,
                found: u32::from_be_bytes(header.mac_constant).into(),
            });
        }
        let unknown = Mismatch { field: "vl", near: 0, found: header.vl.into() };
        let (_, place) =
            self.places[self.places.binary_search_by_key(&header.vl, |&(id, _)| id).or(Err(unknown))?];
        Ok((place, self.bus.vls[place]))
    }

    pub fn message(&self, vl: usize, address: Ipv4Addr, service: Service) -> Result<usize, Mismatch> {
        let ports = &self.bus.ports;
        let mut same_port =
            self.carried[vl].iter().copied().filter(|&message| ports[message].service() == service);
        let nearest = same_port.clone().next();
        // An echo reply goes to whoever asked.
        let reaches =
            |&message: &usize| ports[message].destination == address || service == Service::EchoReply;
        same_port.find(reaches).ok_or(match (nearest, service) {
            (Some(near), _) => Mismatch { field: "destination_ip", near, found: address.to_bits().into() },
            (None, Service::Udp(port)) => Mismatch { field: "udp", near: vl, found: port.into() },
            (None, _) => Mismatch { field: "protocol", near: vl, found: Header::ICMP.into() },
        })
    }

    /// Finds the message in the IP data of a whole datagram.
    pub fn deliver<'a>(&self, vl: usize, header: &Header, data: &'a [u8]) -> Reception<'a> {
        let Datagram { transport, payload } = match Datagram::parse(header.protocol, data) {
            Ok(datagram) => datagram,
            Err(DatagramError::Protocol) => {
                return Reception::Unmatched(Mismatch {
                    field: "protocol",
                    near: vl,
                    found: header.protocol.into(),
                });
            }
            Err(error) => return Reception::Discarded(error.reason()),
        };
        let index = match self.message(vl, header.destination, transport.service()) {
            Ok(index) => index,
            Err(mismatch) => return Reception::Unmatched(mismatch),
        };
        let (port, sequence) = match transport {
            Transport::Udp { source, .. } => (source, 0),
            Transport::Echo { id, sequence, .. } => (id, sequence),
        };
        let from = Some(Peer { address: SocketAddrV4::new(header.source, port), sequence });
        let delivered = |payload| Reception::Delivered { message: index, payload, from };
        // Another size means another layout, whose values would be misread. Some senders count the padding, though.
        let Expected { size, variable, .. } = self.messages[index];
        match payload.len() {
            length if length == size || variable && length < size => delivered(payload),
            size::PADDED_MESSAGE if size < size::PADDED_MESSAGE => delivered(&payload[..size]),
            length => Reception::Unmatched(Mismatch { field: "size", near: index, found: length as u64 }),
        }
    }

    pub fn explain(&self, Mismatch { field, near, found }: Mismatch) -> String {
        let vl = || self.bus.vls[near].id;
        let mac = |bytes: [u8; 4]| bytes.map(|byte| format!("{byte:02x}")).join(":");
        match field {
            "type" if found == IPV4 => "not AFDX: IPv4, but not to a VL's MAC address".into(),
            "type" => format!("not AFDX: EtherType {found:#06x}"),
            "mac_constant" => {
                format!(
                    "the destination MAC starts {}, the ICD has {}",
                    mac((found as u32).to_be_bytes()),
                    mac(self.bus.mac_constant)
                )
            }
            "vl" => format!("VL {found} is not in the ICD"),
            "direction" => format!(
                "VL {} came in, but this bench is its sender: a loop in the cabling, or a wrong direction",
                vl()
            ),
            "networks" => format!(
                "VL {} came on network {}, which the ICD does not give it",
                vl(),
                ["A", "B"][found as usize]
            ),
            "protocol" => {
                format!("VL {} carried IP protocol {found}, for which the ICD has no message", vl())
            }
            "udp" => {
                let ports: Vec<_> = self.carried[near]
                    .iter()
                    .map(|&m| self.bus.ports[m].destination_port.to_string())
                    .collect();
                let known = if ports.is_empty() { "no message for it".into() } else { ports.join(", ") };
                format!("VL {} carried UDP destination port {found}, the ICD has {known}", vl())
            }
            "destination_ip" => {
                let (name, wanted) = (&self.messages[near].name, self.bus.ports[near].destination);
                format!(
                    "{name} came with destination address {}, the ICD has {wanted}",
                    Ipv4Addr::from_bits(found as u32)
                )
            }
            _ => format!(
                "{} came with {found} bytes, the ICD has {}",
                self.messages[near].name, self.messages[near].size
            ),
        }
    }

    pub fn describe(&self, bytes: &[u8]) -> Description {
        let number = |number: usize| Value::Int(number as i128);
        let length = ("length", number(bytes.len()));
        let Frame { header, data, sequence_number } = match Frame::parse(bytes) {
            Ok(frame) => frame,
            Err(error) => {
                let problem = if error == FrameError::NotAfdx {
                    self.explain(Self::not_afdx(bytes))
                } else {
                    error.to_string()
                };
                return Description {
                    message: None,
                    fields: vec![length, ("problem", Value::Text(problem))],
                };
            }
        };
        let datagram = Datagram::start(header.protocol, data).ok().filter(|_| header.fragment_offset == 0);
        let transport = datagram.map(|datagram| datagram.transport);
        let ports = match transport {
            Some(Transport::Udp { source, destination }) => [Some(source), Some(destination)],
            _ => [None; 2],
        };
        let endpoint = |address: Ipv4Addr, port: Option<u16>| {
            Value::Text(port.map_or(address.to_string(), |port| format!("{address}:{port}")))
        };
        let mut fields = vec![
            ("vl", number(header.vl.into())),
            ("sn", number(sequence_number.0.into())),
            length,
            ("from", endpoint(header.source, ports[0])),
            ("to", endpoint(header.destination, ports[1])),
        ];
        if let Some(Transport::Echo { reply, .. }) = transport {
            fields.push(("echo", Value::Text(if reply { "reply" } else { "request" }.into())));
        }
        if header.is_fragment() {
            fields.push(("fragment", number(header.fragment_offset.into())));
        }
        let message = transport
            .zip(self.vl(&header).ok())
            .and_then(|(transport, (vl, _))| self.message(vl, header.destination, transport.service()).ok());
        Description { message, fields }
    }
}
