//! What is checked and counted for the messages of one VL.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use super::dissect::Seen;
use super::{Defect, Gaps, PortRules, Silence, widened};
use crate::size::{self, PADDED_MESSAGE};
use crate::{Datagram, FunctionalStatus, Header, Network, Service, Transport};

const MOST_STREAMS: usize = 4096;

/// The messages of a VL that have one destination.
#[derive(Debug)]
pub struct Stream {
    /// The IP source of the first.
    pub source: Ipv4Addr,
    /// The header of the first.
    pub transport: Transport,
    /// The smallest and the largest, where their first frames say.
    pub sizes: Option<(usize, usize)>,
    /// Whether any took several frames.
    pub fragmented: bool,
    /// The times between them on each network.
    pub gaps: [Gaps; 2],
    pub(super) periodic: bool,
}

#[derive(Debug, Default)]
pub(super) struct Messages {
    /// There are some if the ICD has the VL.
    ports: Option<Vec<(PortRules, Silence)>>,
    pub streams: BTreeMap<(Ipv4Addr, Service), Stream>,
}

impl PortRules {
    fn fits(&self, size: usize) -> bool {
        self.sizes.contains(&size) || size == PADDED_MESSAGE && *self.sizes.end() < size
    }

    fn missing(&self, what: &'static str) -> Defect {
        let port = if let Some((_, Service::Udp(port))) = self.address { Some(port) } else { None };
        Defect { port, ..Defect::new("missing", what) }
    }
}

impl Messages {
    pub fn known(ports: Vec<PortRules>) -> Self {
        Self {
            ports: Some(ports.into_iter().map(|port| (port, Silence::default())).collect()),
            ..Self::default()
        }
    }

    pub fn are_known(&self) -> bool {
        self.ports.is_some()
    }

    fn port(&mut self, header: &Header, transport: Transport) -> Option<&mut (PortRules, Silence)> {
        // An echo reply goes to whoever asked.
        let reaches = |(address, service)| {
            service == transport.service() && (address == header.destination || service == Service::EchoReply)
        };
        let ports = self.ports.as_mut()?;
        if let Some(place) = ports.iter().position(|(port, _)| port.address.is_some_and(reaches)) {
            return ports.get_mut(place);
        }
        let saps = ports
            .iter_mut()
            .filter(|(port, _)| port.address.is_none() && matches!(transport, Transport::Udp { .. }));
        saps.max_by_key(|(port, _)| *port.sizes.end())
    }

    /// Starts their timeouts again, after a silence that is already reported or a frame that could be any of them.
    pub fn excuse(&mut self, now: u64) {
        self.ports.iter_mut().flatten().for_each(|(_, silence)| _ = silence.end(now, None));
    }

    /// Takes the first frame of a datagram. The defects have no VL yet.
    pub fn begin(
        &mut self,
        time: u64,
        seen: &Seen<'_>,
        statistics: bool,
        found: &mut impl FnMut(u64, Defect),
    ) {
        let header = seen.header;
        let Ok(Datagram { transport, .. }) = Datagram::start(header.protocol, seen.data) else {
            return self.excuse(time);
        };
        let (size, are_known) = (Datagram::size(header.protocol, seen.data), self.are_known());
        let port = self.port(&header, transport).map(|(port, silence)| {
            silence
                .end(time, port.timeout)
                .into_iter()
                .for_each(|(since, what)| found(since, port.missing(what)));
            &*port
        });
        let problem = match (port, size) {
            (None, _) if are_known => {
                Some(("unknown", "the destination address and port are not in the ICD"))
            }
            (Some(port), Some(size)) if !port.fits(size) => {
                Some(("size", "a message's size is not the ICD's"))
            }
            (Some(port), _) if port.sampling && header.more_fragments => {
                Some(("fragment", "a sampling message is fragmented"))
            }
            (_, Some(size)) if size > size::MAX_MESSAGE => Some(("size", "a message is larger than 8 KB")),
            _ => None,
        };
        problem.into_iter().for_each(|(kind, what)| found(time, in_frame(kind, what, seen.network)));

        let (address, periodic) =
            ((header.destination, transport.service()), port.is_none_or(|port| port.periodic));
        if statistics && (self.streams.len() < MOST_STREAMS || self.streams.contains_key(&address)) {
            let (source, (sizes, fragmented, gaps)) = (header.source, Default::default());
            let stream = self.streams.entry(address).or_insert(Stream {
                source,
                transport,
                sizes,
                fragmented,
                gaps,
                periodic,
            });
            stream.sizes = size.map_or(stream.sizes, |size| widened(stream.sizes, size));
            stream.fragmented |= header.more_fragments;
            stream.gaps[seen.network as usize].tick(time);
        }
    }

    /// Whether what there is of a message that is `size` long has a functional status with an illegal value.
    pub fn has_illegal_status(&mut self, header: &Header, message: Datagram<'_>, size: usize) -> bool {
        let port = self.port(header, message.transport).filter(|(port, _)| port.fits(size));
        let mut statuses =
            port.iter().flat_map(|(port, _)| &port.status_bytes).filter_map(|&at| message.payload.get(at));
        statuses.any(|&status| FunctionalStatus::from_byte(status).is_none())
    }

    /// The defects have no VL yet.
    pub fn overdue(&self, now: u64) -> impl Iterator<Item = (u64, Defect)> {
        self.ports.iter().flatten().filter_map(move |(port, silence)| {
            silence.overdue(now, port.timeout).map(|(since, what)| (since, port.missing(what)))
        })
    }
}

fn in_frame(kind: &'static str, what: &'static str, network: Network) -> Defect {
    Defect { network: Some(network), ..Defect::new(kind, what) }
}
