//! The AFDX analyser with an ICD's rules, and what it has to say.

use std::collections::BTreeSet;

use avbus_afdx::Network;
use avbus_afdx::analysis::{self, Adapter, Captured, Defect, Link, LinkRules, PortRules};
use avbus_icd::schema::afdx::{AfdxBus, PortKind};
use avbus_icd::time::to_seconds;
use avbus_icd::{Bus, Nanos};

use super::afdx_skeleton;
use crate::analysis::{
    Analyser, Examined, NetworkReport, Scope, Statistics, Subject, Tally, Violation, VlReport,
};

const NAMES: [&str; 2] = ["A", "B"];

pub(super) struct AfdxAnalyser {
    analyser: analysis::Analyser,
}

impl AfdxAnalyser {
    pub fn new(icd: Option<(&Bus, &AfdxBus)>, scope: &Scope) -> Self {
        let mut analyser = analysis::Analyser::new(scope.clock_step);
        if let Some((bus, afdx)) = icd {
            analyser = analyser.with_rules(afdx.mac_constant, rules(bus, afdx, scope));
        }
        if scope.keeps_fcs {
            analyser.expect_fcs();
        }
        scope.lanes.iter().for_each(|lane| analyser.watch(Network::BOTH[lane]));
        Self { analyser: if scope.statistics { analyser } else { analyser.without_statistics() } }
    }

    fn seen(&self) -> impl Iterator<Item = &Link> {
        self.analyser.links().filter(|link| link.first.is_some())
    }
}

fn rules(bus: &Bus, afdx: &AfdxBus, scope: &Scope) -> Vec<LinkRules> {
    let mut links: Vec<_> =
        afdx.vls.iter().map(|vl| LinkRules { link: vl.link(), ports: Vec::new() }).collect();
    for (port, message) in afdx.ports.iter().zip(&bus.messages) {
        let link = &mut links[port.vl];
        let timeout = message
            .timeout
            .filter(|_| message.period.is_some() && scope.directions.contains(&message.direction));

        let status_bytes: BTreeSet<_> =
            message.params.iter().filter_map(|param| param.layout.status_byte).collect();
        link.ports.push(PortRules {
            address: Some((port.destination, port.service())).filter(|_| !message.any_destination),
            sizes: if message.variable { 0 } else { message.size }..=message.size,
            periodic: message.period.is_some(),
            timeout,
            sampling: port.kind == PortKind::Sampling,
            status_bytes: status_bytes.into_iter().collect(),
        });
    }
    links
}

fn count(tally: &mut Tally) -> impl FnMut(Nanos, Defect) {
    |time, Defect { kind, what, vl, network, port }| {
        let subject =
            vl.map_or(Subject::Bus, |vl| port.map_or(Subject::Vl(vl), |port| Subject::Port(vl, port)));
        let network = network.map(|network| NAMES[network as usize]);
        tally.add(time, Violation { kind, what, subject, network });
    }
}

impl Analyser for AfdxAnalyser {
    fn take(
        &mut self,
        Examined { time, interface, lane, bytes, length, damaged }: Examined<'_>,
        tally: &mut Tally,
    ) {
        let frame = Captured {
            time,
            interface,
            network: lane.map(|lane| Network::BOTH[lane]),
            bytes,
            length,
            damaged,
        };
        self.analyser.take(frame, &mut count(tally));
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

        let sum = |count: fn(&Adapter) -> u64| self.analyser.adapters().iter().map(count).sum::<u64>();
        let artefacts = [
            (sum(|adapter| adapter.with_fcs), "have kept their FCS, which was checked"),
            (
                sum(|adapter| adapter.with_trailer),
                "have bytes after their sequence number, taken for the adapter's",
            ),
            (
                sum(|adapter| adapter.cut),
                "were cut short by the capture, so their numbers, their copies and the rest of their data are not checked",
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

    fn skeleton(&self, bus: &str, end: Nanos) -> String {
        afdx_skeleton::bus(bus, &Vec::from_iter(self.seen()), end)
    }
}
