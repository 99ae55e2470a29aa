//! The AFDX analyser with an ICD's rules, and what it has to say.

use std::collections::BTreeSet;

use avbus_afdx::analysis::{self, Adapter, Captured, Defect, Link, LinkRules, PortRules, Stream};
use avbus_afdx::{MAC_CONSTANT, Network, Transport, size};
use avbus_icd::schema::afdx::AfdxBus;
use avbus_icd::time::{show, to_seconds};
use avbus_icd::{Bus, Nanos};

use super::skeleton::period_key;
use crate::analysis::{
    Analyser, Examined, NetworkReport, Scope, Statistics, Subject, Tally, Violation, VlReport,
};

const NAMES: [&str; 2] = ["A", "B"];

pub(super) struct AfdxAnalyser {
    analyser: analysis::Analyser,
    adapters: Vec<Adapter>,
}

impl AfdxAnalyser {
    pub fn new(icd: Option<(&Bus, &AfdxBus)>, scope: &Scope) -> Self {
        let mut analyser = icd.map_or_else(analysis::Analyser::new, |(bus, afdx)| {
            analysis::Analyser::with_rules(afdx.mac_constant, rules(bus, afdx, scope))
        });
        scope.lanes.iter().for_each(|lane| analyser.watch(Network::BOTH[lane]));
        Self {
            analyser: if scope.statistics { analyser } else { analyser.without_statistics() },
            adapters: Vec::new(),
        }
    }

    fn seen(&self) -> impl Iterator<Item = &Link> {
        self.analyser.links().filter(|link| link.first.is_some())
    }
}

fn rules(bus: &Bus, afdx: &AfdxBus, scope: &Scope) -> Vec<LinkRules> {
    let mut links: Vec<_> =
        afdx.vls.iter().map(|vl| LinkRules { link: vl.link(), timeout: None, ports: Vec::new() }).collect();
    for (port, message) in afdx.ports.iter().zip(&bus.messages) {
        let link = &mut links[port.vl];
        let timeout = message
            .timeout
            .filter(|_| message.period.is_some() && scope.directions.contains(&message.direction));
        link.timeout = link.timeout.into_iter().chain(timeout).min();
        let status_bytes: BTreeSet<_> =
            message.params.iter().filter_map(|param| param.layout.status_byte).collect();
        link.ports.push(PortRules {
            address: Some((port.destination, port.service())).filter(|_| !message.any_destination),
            sizes: if message.variable { 0 } else { message.size }..=message.size,
            periodic: message.period.is_some(),
            status_bytes: status_bytes.into_iter().collect(),
        });
    }
    links
}

fn count(tally: &mut Tally) -> impl FnMut(Nanos, Defect) {
    |time, Defect { kind, what, vl, network }| {
        let network = network.map(|network| NAMES[network as usize]);
        tally.add(time, Violation { kind, what, subject: vl.map_or(Subject::Bus, Subject::Vl), network });
    }
}

impl Analyser for AfdxAnalyser {
    fn take(&mut self, Examined { time, interface, lane, bytes, length }: Examined<'_>, tally: &mut Tally) {
        self.adapters.resize(self.adapters.len().max(interface + 1), Adapter::default());
        let frame = Captured { time, network: lane.map(|lane| Network::BOTH[lane]), bytes, length };
        self.analyser.take(frame, &mut self.adapters[interface], &mut count(tally));
    }

    fn overdue(&self, now: Nanos, tally: &mut Tally) {
        self.analyser.overdue(now, &mut count(tally));
    }

    fn measure(&self, bus: &str, span: Nanos, statistics: &mut Statistics) {
        let per_second = |count: u64| if span == 0 { 0.0 } else { count as f64 / to_seconds(span) };
        for link in self.seen() {
            let network = |(network, lane): (Network, &analysis::Lane)| {
                Some(NetworkReport {
                    name: NAMES[network as usize],
                    frames: lane.frames,
                    rate: per_second(lane.frames),
                    bit_rate: per_second(8 * lane.bytes),
                    sizes: lane.lengths?,
                    period: lane.gaps.spread().map(Into::into),
                    jitter: link.jitter(network).map(Into::into),
                    lost: lane.numbering.lost,
                    repeated: lane.numbering.repeated,
                    out_of_order: lane.numbering.out_of_order,
                    resets: lane.numbering.resets,
                })
            };
            statistics.vls.push(VlReport {
                id: link.link.id,
                frames: link.lanes.iter().map(|lane| lane.frames).sum(),
                bus: bus.into(),
                skew: link.skew.spread().map(Into::into),
                networks: Network::BOTH.into_iter().zip(&link.lanes).filter_map(network).collect(),
            });
        }

        let sum = |count: fn(&Adapter) -> u64| self.adapters.iter().map(count).sum::<u64>();
        let artefacts = [
            (sum(|adapter| adapter.with_fcs), "have kept their FCS, which was checked"),
            (
                sum(|adapter| adapter.with_trailer),
                "have bytes after their sequence number, taken for the adapter's",
            ),
            (
                sum(|adapter| adapter.cut),
                "were cut short by the capture, so not all of them could be checked",
            ),
        ];
        let artefacts = artefacts.into_iter().filter(|&(frames, _)| frames > 0);
        statistics.notes.extend(artefacts.map(|(frames, what)| format!("{bus}: {frames} frames {what}")));
        if let [heard] =
            Vec::from_iter((0..2).filter(|&lane| self.seen().any(|link| link.lanes[lane].frames > 0)))[..]
        {
            statistics
                .notes
                .push(format!("{bus}: only network {} was heard, so no copies were compared", NAMES[heard]));
        }
    }

    fn skeleton(&self, bus: &str) -> String {
        let mut text = format!("[bus.{bus}]\ntype = \"afdx\"\n");
        let constant =
            self.seen().find_map(|link| link.first).map_or(MAC_CONSTANT, |header| header.mac_constant);
        if constant != MAC_CONSTANT {
            text += &format!("mac_constant = \"{}\"\n", constant.map(|byte| format!("{byte:02x}")).join(":"));
        }
        self.seen().fold(text, |text, link| text + &link_skeleton(bus, link))
    }
}

fn link_skeleton(bus: &str, link: &Link) -> String {
    let (id, heard) = (link.link.id, || {
        NAMES.iter().zip(&link.lanes).filter_map(|(name, lane)| Some((*name, lane.lengths?.1)))
    });
    let lmax =
        heard().map(|(_, longest)| longest).fold(*size::FRAME.start(), usize::max).min(*size::FRAME.end());
    let mut text = format!("\n[bus.{bus}.vl.{id}]\ndirection = \"from-sut\"\n");
    text.extend(link.longest_bag().map(|bag| format!("bag = \"{}\"\n", show(bag).replace(' ', ""))));
    text += &format!("lmax = {lmax}\nnetworks = \"{}\"\n", heard().map(|(name, _)| name).collect::<String>());
    text.extend(link.first.map(|header| format!("equipment = {:#06x}\n", header.equipment)));

    for (number, ((destination, _), stream)) in (1..).zip(&link.streams) {
        let Stream { source, transport, sizes, fragmented, gaps, .. } = stream;
        let (least, most) = sizes.unwrap_or((0, size::MAX_MESSAGE));
        let is_fixed = least == most && !fragmented && most + size::OVERHEAD <= lmax;
        let port = match transport {
            Transport::Udp { source, destination } => {
                format!(
                    "\"{}\"\nudp = [{source}, {destination}]",
                    if is_fixed { "sampling" } else { "queuing" }
                )
            }
            Transport::Echo { reply, .. } => format!("\"echo-{}\"", if *reply { "reply" } else { "request" }),
        };
        text += &format!("\n[bus.{bus}.message.VL{id}_{number}]\nvl = {id}\nport = {port}\n");
        text += &format!("size = {}\n", most.clamp(1, size::MAX_MESSAGE));
        text += &format!("source_ip = \"{source}\"\ndestination_ip = \"{destination}\"\n");
        text.extend(gaps.iter().find_map(period_key).filter(|_| is_fixed));
    }
    text
}
