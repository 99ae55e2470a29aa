//! What is checked and counted for each VL.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use super::dissect::Seen;
use super::twins::Twins;
use super::{Defect, Gaps, LinkRules, Numbering, PortRules, Silence, Spread};
use crate::size::{self, PADDED_MESSAGE};
use crate::{
    BAGS, Datagram, Frame, FunctionalStatus, Header, Network, Reassembly, SequenceNumber, Service,
    TokenBucket, Transport, VirtualLink,
};

pub(super) const NOT_IN_ICD: &str = "the VL is not in the ICD";
const INCOMPLETE: &str = "a datagram is incomplete";
/// A sender's crystal and a capture's may differ by one part in this many, which must not add up to a defect.
const CLOCK_TOLERANCE: u64 = 5_000;
const MOST_STREAMS: usize = 256;

/// One VL on one network.
#[derive(Debug)]
pub struct Lane {
    /// How many frames it brought.
    pub frames: u64,
    /// Their bytes, with the FCS.
    pub bytes: u64,
    /// The shortest and the longest of them.
    pub lengths: Option<(usize, usize)>,
    /// The times between them.
    pub gaps: Gaps,
    /// Their sequence numbers.
    pub numbering: Numbering,
    bucket: TokenBucket,
    /// One for each legal BAG, until the traffic breaks it.
    trials: [Option<TokenBucket>; BAGS.len()],
    silence: Silence,
    reassembly: Reassembly,
    /// Datagrams whose fragments are passed over: they were reported, or the capture has not got all of them.
    spoiled: [Option<u16>; 4],
    has_begun_a_datagram: bool,
}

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
    periodic: bool,
}

/// One VL.
#[derive(Debug)]
pub struct Link {
    /// What the ICD says, or else the standard.
    pub link: VirtualLink,
    /// The header of its first frame.
    pub first: Option<Header>,
    /// Networks A and B.
    pub lanes: [Lane; 2],
    /// The times between the two copies of each frame.
    pub skew: Gaps,
    /// Its messages, by destination.
    pub streams: BTreeMap<(Ipv4Addr, Service), Stream>,
    timeout: Option<u64>,
    ports: Option<Vec<PortRules>>,
    twins: Twins,
}

fn widened(range: Option<(usize, usize)>, value: usize) -> Option<(usize, usize)> {
    Some(range.map_or((value, value), |(least, most)| (least.min(value), most.max(value))))
}

fn cost(bag: u64) -> u64 {
    bag - bag / CLOCK_TOLERANCE
}

impl Link {
    pub(super) fn known(LinkRules { link, timeout, ports }: LinkRules) -> Self {
        Self { timeout, ports: Some(ports), ..Self::new(link) }
    }

    pub(super) fn unknown(id: u16) -> Self {
        Self::new(VirtualLink::new(id))
    }

    fn new(link: VirtualLink) -> Self {
        let bucket = |bag| TokenBucket::new(cost(bag), link.max_jitter);
        let lane = || Lane {
            frames: 0,
            bytes: 0,
            lengths: None,
            gaps: Gaps::default(),
            numbering: Numbering::default(),
            bucket: bucket(link.bag),
            trials: BAGS.map(|bag| Some(bucket(bag))),
            silence: Silence::default(),
            reassembly: Reassembly::default(),
            spoiled: [None; 4],
            has_begun_a_datagram: false,
        };
        let (first, skew, streams, timeout, ports, twins) = Default::default();
        Self { link, first, lanes: [lane(), lane()], skew, streams, timeout, ports, twins }
    }

    /// Whether the ICD has it.
    pub fn is_known(&self) -> bool {
        self.ports.is_some()
    }

    /// The longest legal BAG that its traffic has kept to.
    pub fn longest_bag(&self) -> Option<u64> {
        (0..BAGS.len())
            .rfind(|&at| self.lanes.iter().all(|lane| lane.trials[at].is_some()))
            .map(|at| BAGS[at])
    }

    /// How far the gaps between each message and the next like it are from their median.
    pub fn jitter(&self, network: Network) -> Option<Spread> {
        let periodic = self.streams.values().filter(|stream| stream.periodic);
        Spread::of(periodic.flat_map(|stream| stream.gaps[network as usize].jitter()))
    }

    pub(super) fn take(
        &mut self,
        time: u64,
        seen: &Seen<'_>,
        statistics: bool,
        found: &mut impl FnMut(u64, Defect),
    ) {
        let (link, network) = (self.link, seen.network);
        let defect = |kind, what| Defect { kind, what, vl: Some(link.id), network: Some(network) };
        let lane = &mut self.lanes[network as usize];
        self.first.get_or_insert(seen.header);
        (lane.frames, lane.bytes) = (lane.frames + 1, lane.bytes + seen.length as u64);
        lane.lengths = widened(lane.lengths, seen.length);
        if let Some((since, what)) = lane.silence.end(time, self.timeout.filter(|_| link.uses(network))) {
            found(since, defect("missing", what));
        }
        if statistics {
            lane.gaps.tick(time);
            for (trial, bag) in lane.trials.iter_mut().zip(BAGS) {
                trial.take_if(|bucket| !bucket.take(time, cost(bag)));
            }
        }
        if seen.corrupt {
            lane.numbering.take_unknown();
            return lane.spoil(&seen.header);
        }

        let resets = lane.numbering.resets;
        let numbering = match seen.number {
            Some(number) => lane.numbering.take(number),
            None if seen.unnumbered => {
                lane.numbering.take_none();
                None
            }
            None => {
                lane.numbering.take_unknown();
                None
            }
        };
        let limits = [
            (!link.uses(network), "unknown", "the ICD does not have the VL on this network"),
            (seen.length > link.lmax, "lmax", "a frame is longer than Lmax"),
            (!lane.bucket.take(time, cost(link.bag)), "bag", "a frame comes sooner than the BAG allows"),
        ];
        let limits = limits.into_iter().filter_map(|(broken, kind, what)| broken.then_some((kind, what)));
        limits.chain(numbering).for_each(|(kind, what)| found(time, defect(kind, what)));

        if lane.numbering.resets > resets {
            self.twins.forget(network);
        }
        // A number that is wrong pairs the wrong frames, and one that is always 0 says nothing.
        if let Some(number) = seen.number.filter(|_| numbering.is_none()) {
            self.compare_copies(time, seen, number, statistics, found);
        }
        self.check_message(time, seen, statistics, &mut |kind, what| found(time, defect(kind, what)));
    }

    fn compare_copies(
        &mut self,
        time: u64,
        seen: &Seen<'_>,
        number: SequenceNumber,
        statistics: bool,
        found: &mut impl FnMut(u64, Defect),
    ) {
        let link = &self.link;
        let Some((skew, same)) = self.twins.take(time, seen.network, number, seen.data, link.skew_max) else {
            return;
        };
        if statistics {
            self.skew.add(skew);
        }
        if skew > link.skew_max {
            let what = "this copy is more than SkewMax after the other";
            found(time, Defect { kind: "skew", what, vl: Some(link.id), network: Some(seen.network) });
        }
        if !same && seen.data_is_whole {
            found(
                time,
                Defect {
                    kind: "mismatch",
                    what: "the A and B copies differ",
                    vl: Some(link.id),
                    network: None,
                },
            );
        }
    }

    fn check_message(
        &mut self,
        time: u64,
        seen: &Seen<'_>,
        statistics: bool,
        found: &mut impl FnMut(&'static str, &'static str),
    ) {
        let (header, lane) = (seen.header, &mut self.lanes[seen.network as usize]);
        let rules = |transport: Transport| {
            // An echo reply goes to whoever asked.
            let reaches = |(address, service)| {
                service == transport.service()
                    && (address == header.destination || service == Service::EchoReply)
            };
            let sap =
                |port: &&PortRules| port.address.is_none() && matches!(transport, Transport::Udp { .. });
            self.ports.as_ref().map(|ports| {
                ports
                    .iter()
                    .find(|port| port.address.is_some_and(reaches))
                    .or_else(|| ports.iter().filter(sap).max_by_key(|port| port.sizes.end()))
            })
        };
        if header.fragment_offset == 0
            && let Ok(Datagram { transport, .. }) = Datagram::start(header.protocol, seen.data)
        {
            let (port, size) = (rules(transport), Datagram::size(header.protocol, seen.data));
            let fits = |port: &PortRules, size| {
                port.sizes.contains(&size) || size == PADDED_MESSAGE && *port.sizes.end() < size
            };
            match (port, size) {
                (Some(None), _) => found("unknown", "the destination address and port are not in the ICD"),
                (Some(Some(port)), Some(size)) if !fits(port, size) => {
                    found("size", "a message's size is not the ICD's")
                }
                (_, Some(size)) if size > size::MAX_MESSAGE => found("size", "a message is larger than 8 KB"),
                _ => {}
            }
            let address = (header.destination, transport.service());
            if statistics && (self.streams.len() < MOST_STREAMS || self.streams.contains_key(&address)) {
                let periodic = port.flatten().is_none_or(|port| port.periodic);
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

        match lane.reassemble(time, seen, found).map(|data| Datagram::parse(header.protocol, data)) {
            Some(Ok(Datagram { transport, payload })) => {
                let port = rules(transport)
                    .flatten()
                    .filter(|port| port.sizes.contains(&payload.len()) || payload.len() == PADDED_MESSAGE);
                let mut statuses =
                    port.iter().flat_map(|port| &port.status_bytes).filter_map(|&at| payload.get(at));
                if statuses.any(|&status| FunctionalStatus::from_byte(status).is_none()) {
                    found("status", "a functional status has an illegal value");
                }
            }
            Some(Err(error)) => found("malformed", error.reason()),
            None => {}
        }
    }

    pub(super) fn overdue(&self, now: u64, watched: [bool; 2], found: &mut impl FnMut(u64, Defect)) {
        for (network, lane) in Network::BOTH.into_iter().zip(&self.lanes) {
            let defect = |kind, what| Defect { kind, what, vl: Some(self.link.id), network: Some(network) };
            let timeout = self.timeout.filter(|_| self.link.uses(network) && watched[network as usize]);
            lane.silence
                .overdue(now, timeout)
                .into_iter()
                .for_each(|(since, what)| found(since, defect("missing", what)));
            lane.reassembly.overdue(now).for_each(|since| found(since, defect("fragment", INCOMPLETE)));
        }
    }
}

impl Lane {
    fn spoil(&mut self, header: &Header) {
        if header.is_fragment() {
            self.reassembly.discard(header);
            self.spoiled.rotate_right(1);
            self.spoiled[0] = Some(header.identification).filter(|_| header.more_fragments);
        }
    }

    /// Returns the IP data that the frame completes. A broken datagram is reported once.
    fn reassemble<'a>(
        &'a mut self,
        time: u64,
        seen: &Seen<'a>,
        found: &mut impl FnMut(&'static str, &'static str),
    ) -> Option<&'a [u8]> {
        let header = seen.header;
        let is_first = header.fragment_offset == 0;
        let spoiled =
            self.spoiled.iter_mut().find(|id| **id == Some(header.identification)).and_then(Option::take);
        // The capture may have begun in the middle of a datagram on each sub-VL.
        let just_begun = !self.has_begun_a_datagram
            || self.frames <= self.spoiled.len() as u64 && !self.reassembly.holds(&header);
        self.has_begun_a_datagram |= is_first;
        if !seen.data_is_whole || !is_first && (spoiled.is_some() || just_begun) {
            self.spoil(&header);
            return None;
        }
        let frame = Frame { header, data: seen.data, sequence_number: SequenceNumber::RESET };
        if !self.reassembly.fits(time, &frame) {
            found("fragment", "a fragment is out of place");
            self.spoil(&header);
            return None;
        }
        if is_first && header.more_fragments && self.reassembly.would_abandon(&header) {
            found("fragment", INCOMPLETE);
        }
        self.reassembly.push(time, &frame).ok().flatten()
    }
}
