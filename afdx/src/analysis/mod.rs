//! Finding what is wrong in traffic, which may come from an untidy capture.
//!
//! One cause should give one [`Defect`]: a frame with a bad header still has its place in the sequence, and what a
//! capture has added to a frame or cut from it is not held against the sender.

mod adapter;
mod dissect;
mod gaps;
mod lane;
mod link;
mod messages;
mod numbering;
mod twins;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

pub use self::adapter::Adapter;
pub use self::gaps::{Gaps, Silence, Spread};
pub use self::lane::Lane;
pub use self::link::Link;
pub use self::messages::Stream;
pub use self::numbering::Numbering;
use crate::{Network, Service, VirtualLink};

/// Something wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Defect {
    /// Its class, such as `sequence` or `malformed`.
    pub kind: &'static str,
    /// What exactly, in a few words.
    pub what: &'static str,
    /// Its VL, if that is known.
    pub vl: Option<u16>,
    /// Its network, if it has one.
    pub network: Option<Network>,
    /// The UDP destination port of its message, if it is about one of a VL's messages.
    pub port: Option<u16>,
}

impl Defect {
    const fn new(kind: &'static str, what: &'static str) -> Self {
        Self { kind, what, vl: None, network: None, port: None }
    }

    const fn on(self, vl: u16, network: Option<Network>) -> Self {
        Self { vl: Some(vl), network, ..self }
    }
}

/// What an ICD says about one message.
#[derive(Clone, Debug)]
pub struct PortRules {
    /// Where it is sent. A SAP port has no such place, and takes whatever the VL's other ports do not.
    pub address: Option<(Ipv4Addr, Service)>,
    /// The sizes that it may have.
    pub sizes: RangeInclusive<usize>,
    /// Whether it has a period.
    pub periodic: bool,
    /// How long it may be silent, if it must be heard at all.
    pub timeout: Option<u64>,
    /// Whether it must fit one frame.
    pub sampling: bool,
    /// The offsets of its functional statuses.
    pub status_bytes: Vec<usize>,
}

/// What an ICD says about one VL.
#[derive(Clone, Debug)]
pub struct LinkRules {
    /// The link.
    pub link: VirtualLink,
    /// Its messages.
    pub ports: Vec<PortRules>,
}

/// One frame as it was captured.
#[derive(Clone, Copy, Debug)]
pub struct Captured<'a> {
    /// When it came. Frames are given in the order of their times.
    pub time: u64,
    /// A small number for the interface that captured it.
    pub interface: usize,
    /// Its network; without one, the frame's own source address says.
    pub network: Option<Network>,
    /// What was kept of it.
    pub bytes: &'a [u8],
    /// How long it was.
    pub length: usize,
    /// Whether the capture says that its FCS was wrong.
    pub damaged: bool,
}

fn widened(range: Option<(usize, usize)>, value: usize) -> Option<(usize, usize)> {
    Some(range.map_or((value, value), |(least, most)| (least.min(value), most.max(value))))
}

/// Watches the traffic of one bus.
#[derive(Debug, Default)]
pub struct Analyser {
    /// There is one if there is an ICD.
    mac_constant: Option<[u8; 4]>,
    links: BTreeMap<u16, Link>,
    adapters: Vec<Adapter>,
    /// Since when each network is known to be watched.
    watched: [Option<u64>; 2],
    keeps_fcs: bool,
    clock_step: u64,
    keeps_statistics: bool,
}

impl Analyser {
    /// One that knows only the standard. Times may be out by `clock_step`, which is not held against the sender.
    pub fn new(clock_step: u64) -> Self {
        Self { keeps_statistics: true, clock_step, ..Self::default() }
    }

    /// Makes it hold the traffic against an ICD too.
    #[must_use]
    pub fn with_rules(self, mac_constant: [u8; 4], links: impl IntoIterator<Item = LinkRules>) -> Self {
        let links =
            links.into_iter().map(|rules| (rules.link.id, Link::known(rules, self.clock_step))).collect();
        Self { mac_constant: Some(mac_constant), links, ..self }
    }

    /// Makes it only find defects, and so need no more memory as time goes on.
    #[must_use]
    pub fn without_statistics(self) -> Self {
        Self { keeps_statistics: false, ..self }
    }

    /// Says that a network is connected, so that its VLs are missed even if it carries nothing at all.
    pub fn watch(&mut self, network: Network) {
        self.watched[network as usize] = Some(0);
    }

    /// Says that frames keep their FCS, so that it is checked even if none is ever right.
    pub fn expect_fcs(&mut self) {
        self.keeps_fcs = true;
    }

    /// Takes a frame. Its time counts from when the watch began.
    pub fn take(&mut self, frame: Captured<'_>, found: &mut impl FnMut(u64, Defect)) {
        self.adapters.resize_with(self.adapters.len().max(frame.interface + 1), Adapter::default);
        let adapter = &mut self.adapters[frame.interface];
        // The networks of a bus are captured alike, so one whose every FCS is wrong is shown up by the other.
        adapter.keeps_fcs |= self.keeps_fcs;
        let seen = dissect::dissect(frame, adapter, found);
        self.keeps_fcs = adapter.keeps_fcs;
        adapter.settle(found);

        let Some(seen) = seen else { return };
        let (header, network) = (seen.header, seen.network);
        self.watched[network as usize].get_or_insert(frame.time);
        let mut unknown = |what| found(frame.time, Defect::new("unknown", what).on(header.vl, Some(network)));

        if self.mac_constant.is_some_and(|constant| constant != header.mac_constant) && !seen.corrupt {
            unknown("the destination's constant is not the ICD's");
        }
        let link = match self.links.get_mut(&header.vl) {
            Some(link) => link,
            // Its VL may be the part that is wrong.
            None if seen.corrupt => return,
            None if !self.keeps_statistics => return unknown(link::NOT_IN_ICD),
            None => self.links.entry(header.vl).or_insert_with(|| Link::unknown(header.vl, self.clock_step)),
        };
        if self.mac_constant.is_some() && !link.is_known() {
            unknown(link::NOT_IN_ICD);
        }
        link.take(frame.time, &seen, self.watched, self.keeps_statistics, found);
    }

    /// Reports what is overdue at `now`. Whatever then comes after all is reported again by [`Analyser::take`].
    pub fn overdue(&self, now: u64, found: &mut impl FnMut(u64, Defect)) {
        // With no frame on either network, there is no telling which of them the capture was meant to have.
        let watched = if self.watched == [None; 2] { [Some(0); 2] } else { self.watched };
        self.links.values().for_each(|link| link.overdue(now, watched, found));
    }

    /// What each interface has done to frames.
    pub fn adapters(&self) -> &[Adapter] {
        &self.adapters
    }

    /// The VLs of the ICD and those that were seen, by their ids.
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.links.values()
    }
}
