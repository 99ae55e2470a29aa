//! What is checked and counted for each VL.

use std::net::Ipv4Addr;

use super::dissect::Seen;
use super::lane::INCOMPLETE;
use super::messages::Messages;
use super::twins::{Expected, Twins};
use super::{Defect, Gaps, Lane, LinkRules, Spread, Stream};
use crate::{BAGS, Datagram, Header, Network, SequenceNumber, VirtualLink};

pub(super) const NOT_IN_ICD: &str = "the VL is not in the ICD";
const NO_COPY: &str = "no copy of a frame that the other network brought";

/// One VL.
#[derive(Debug)]
pub struct Link {
    /// What the ICD says, or else the standard, with the capture's clock step added to its tolerances.
    pub link: VirtualLink,
    /// The header of its first frame.
    pub first: Option<Header>,
    /// Networks A and B.
    pub lanes: [Lane; 2],
    /// The times between the two copies of each frame.
    pub skew: Gaps,
    /// The shortest of its messages' timeouts.
    timeout: Option<u64>,
    messages: Messages,
    twins: Twins,
}

impl Link {
    pub(super) fn known(LinkRules { link, ports }: LinkRules, clock_step: u64) -> Self {
        let timeout = ports.iter().filter_map(|port| port.timeout).min();
        Self { timeout, messages: Messages::known(ports), ..Self::new(link, clock_step) }
    }

    pub(super) fn unknown(id: u16, clock_step: u64) -> Self {
        Self::new(VirtualLink::new(id), clock_step)
    }

    fn new(mut link: VirtualLink, clock_step: u64) -> Self {
        link.max_jitter += clock_step;
        link.skew_max += clock_step;
        let (first, skew, timeout, messages, twins) = Default::default();
        Self { link, first, lanes: [Lane::new(&link), Lane::new(&link)], skew, timeout, messages, twins }
    }

    /// Whether the ICD has it.
    pub fn is_known(&self) -> bool {
        self.messages.are_known()
    }

    /// Its messages, each with its IP destination.
    pub fn streams(&self) -> impl Iterator<Item = (Ipv4Addr, &Stream)> {
        self.messages.streams.iter().map(|(&(destination, _), stream)| (destination, stream))
    }

    /// The longest legal BAG that its traffic has kept to.
    pub fn longest_bag(&self) -> Option<u64> {
        (0..BAGS.len()).rfind(|&at| self.lanes.iter().all(|lane| lane.has_kept_to(at))).map(|at| BAGS[at])
    }

    /// How far the gaps between each message and the next like it are from their median.
    pub fn jitter(&self, network: Network) -> Option<Spread> {
        let periodic = self.messages.streams.values().filter(|stream| stream.periodic);
        Spread::of(periodic.flat_map(|stream| stream.gaps[network as usize].jitter()))
    }

    fn defect(&self, kind: &'static str, what: &'static str, network: Network) -> Defect {
        Defect::new(kind, what).on(self.link.id, Some(network))
    }

    pub(super) fn take(
        &mut self,
        time: u64,
        seen: &Seen<'_>,
        watched: Expected,
        statistics: bool,
        found: &mut impl FnMut(u64, Defect),
    ) {
        let (link, network) = (self.link, seen.network);
        let defect = |kind, what| Defect::new(kind, what).on(link.id, Some(network));
        let lane = &mut self.lanes[network as usize];
        self.first.get_or_insert(seen.header);
        lane.count(time, seen.length, statistics);
        if let Some((since, what)) = lane.silence.end(time, self.timeout.filter(|_| link.uses(network))) {
            found(since, defect("missing", what));
            self.messages.excuse(time);
            self.twins.excuse(network, time, link.skew_max);
        }
        if seen.corrupt {
            lane.numbering.take_unknown();
            lane.spoil(&seen.header);
            self.messages.excuse(time);
            return self.twins.excuse(network, time, link.skew_max);
        }

        let resets = lane.numbering.resets;
        let numbering = lane.check_number(seen);
        let reset = (lane.numbering.resets > resets).then_some(network);
        let limits = [
            (!link.uses(network), "unknown", "the ICD does not have the VL on this network"),
            (seen.length > link.lmax, "lmax", "a frame is longer than Lmax"),
            (!lane.admit(time, link.bag), "bag", "a frame comes sooner than the BAG allows"),
        ];
        let limits = limits.into_iter().filter_map(|(broken, kind, what)| broken.then_some((kind, what)));
        limits.chain(numbering).for_each(|(kind, what)| found(time, defect(kind, what)));

        // A number that is wrong pairs the wrong frames, and one that is always 0 says nothing.
        let number = seen.number.filter(|_| numbering.is_none());
        if number.is_none() || reset.is_some() {
            self.twins.excuse(network, time, link.skew_max);
        }
        let missed = |time, lacking| found(time, Defect::new("missing", NO_COPY).on(link.id, Some(lacking)));
        self.twins.give_up(time, reset, self.copies_expected(time, watched), missed);
        if let Some(number) = number {
            self.compare_copies(time, seen, number, statistics, found);
        }
        self.check_message(time, seen, statistics, found);
    }

    /// Since when each network owes copies. One that is reported as silent owes none.
    fn copies_expected(&self, now: u64, watched: Expected) -> Expected {
        let is_redundant = match self.is_known() {
            true => self.link.networks == [true; 2],
            false => self.lanes.iter().all(|lane| lane.frames > 0),
        };
        [0, 1].map(|at| {
            watched[at]
                .filter(|_| is_redundant && self.lanes[at].silence.overdue(now, self.timeout).is_none())
        })
    }

    fn compare_copies(
        &mut self,
        time: u64,
        seen: &Seen<'_>,
        number: SequenceNumber,
        statistics: bool,
        found: &mut impl FnMut(u64, Defect),
    ) {
        let Some((skew, same)) = self.twins.take(time, seen, number, self.link.skew_max) else { return };
        if statistics {
            self.skew.add(skew);
        }
        if skew > self.link.skew_max {
            found(time, self.defect("skew", "this copy is more than SkewMax after the other", seen.network));
        }
        if !same && seen.data_is_whole {
            found(time, Defect::new("mismatch", "the A and B copies differ").on(self.link.id, None));
        }
    }

    fn check_message(
        &mut self,
        time: u64,
        seen: &Seen<'_>,
        statistics: bool,
        found: &mut impl FnMut(u64, Defect),
    ) {
        let (header, id) = (seen.header, self.link.id);
        let is_first = header.fragment_offset == 0;
        if is_first {
            self.messages.begin(time, seen, statistics, &mut |time, defect| {
                found(time, defect.on(id, defect.network))
            });
        }
        let mut found = |kind, what| found(time, Defect::new(kind, what).on(id, Some(seen.network)));
        let whole = self.lanes[seen.network as usize].reassemble(time, seen, &mut found);
        let message = match whole.map(|data| Datagram::parse(header.protocol, data)) {
            Some(Ok(message)) => Some((message, message.payload.len())),
            Some(Err(error)) => return found("malformed", error.reason()),
            None if is_first && !seen.data_is_whole => Datagram::start(header.protocol, seen.data)
                .ok()
                .zip(Datagram::size(header.protocol, seen.data)),
            None => None,
        };
        if message.is_some_and(|(message, size)| self.messages.has_illegal_status(&header, message, size)) {
            found("status", "a functional status has an illegal value");
        }
    }

    pub(super) fn overdue(&self, now: u64, watched: Expected, found: &mut impl FnMut(u64, Defect)) {
        let mut is_heard = false;
        for (network, lane) in Network::BOTH.into_iter().zip(&self.lanes) {
            let is_watched = self.link.uses(network) && watched[network as usize].is_some();
            match lane.silence.overdue(now, self.timeout.filter(|_| is_watched)) {
                Some((since, what)) => found(since, self.defect("missing", what, network)),
                None => is_heard |= is_watched,
            }
            lane.abandoned(now).for_each(|since| found(since, self.defect("fragment", INCOMPLETE, network)));
            let lacking = self.twins.overdue(network, now, self.copies_expected(now, watched));
            lacking.for_each(|time| found(time, self.defect("missing", NO_COPY, network)));
        }
        if is_heard {
            self.messages
                .overdue(now)
                .for_each(|(since, defect)| found(since, defect.on(self.link.id, None)));
        }
    }
}
