//! The analysers of a running bench, and the check that they find nothing.

use avbus_icd::time::{LONGEST, show};
use avbus_icd::{BusId, Direction, Element, Lanes, Nanos};

use crate::analysis::{Analyser, Examined, Finding, Scope, Tally};
use crate::engine::Journal;
use crate::observe::Mishap;
use crate::{CheckSpec, Config, Outcome, Owner, Packet, Role, Side, TaskId, Verdict, Window};

/// The condition that the received traffic has no findings.
pub const NO_VIOLATIONS: &str = "no protocol violations";
const MOST_SHOWN: usize = 5;

struct Audit {
    owner: Owner,
    task: TaskId,
    spec: CheckSpec,
    start: Nanos,
    end: Option<Nanos>,
    before: Vec<Tally>,
    packets_before: u64,
    blind: Option<BusId>,
}

pub(crate) struct Auditor {
    /// For each bus that is connected, and whose type has one.
    analysers: Vec<Option<Box<dyn Analyser>>>,
    tallies: Vec<Tally>,
    /// The time from which every port has listened. That is zero to the analysers.
    origin: Nanos,
    packets: u64,
    audits: Vec<Audit>,
}

impl Auditor {
    pub fn new(config: &Config) -> Self {
        // What the bench sends is its own doing, faults and all.
        let scope = |bus: BusId, lanes| {
            let received = [Direction::ToSut, Direction::FromSut]
                .into_iter()
                .filter(|&way| config.role_on(bus).side(way) == Side::Rx);
            // Nobody shapes whole messages. On their way to a real bus, their port does.
            let is_unshaped = config.buses[bus.0].ports().all(|(.., port)| port.whole_messages);
            Scope {
                lanes,
                directions: received.collect(),
                statistics: false,
                clock_step: if is_unshaped { LONGEST } else { 0 },
                keeps_fcs: false,
            }
        };
        // Nobody can ask a stand-in at the far end of virtual buses.
        let is_asked = config.role != Role::Sut || !config.stand_in || config.has_real_port();
        let analysers: Vec<_> = (config.icd.buses().zip(&config.buses))
            .map(|((id, bus), setup)| {
                setup
                    .bus_type
                    .analyser(Some(bus), &scope(id, setup.traits.lanes))
                    .filter(|_| !config.is_off(id) && is_asked)
            })
            .collect();
        Self {
            tallies: vec![Tally::default(); analysers.len()],
            analysers,
            origin: 0,
            packets: 0,
            audits: Vec::new(),
        }
    }

    pub fn listen_from(&mut self, origin: Nanos) {
        self.origin = origin;
        self.tallies.fill(Tally::from_origin(origin));
    }

    pub fn take(&mut self, Packet { time, bus, end, lane, bytes, damaged, .. }: Packet<'_>) {
        if let Some((analyser, time)) = self.analysers[bus.0].as_mut().zip(time.checked_sub(self.origin)) {
            let packet = Examined {
                time,
                interface: Lanes::MAX * end as usize + lane,
                lane: Some(lane),
                bytes,
                length: bytes.len(),
                damaged,
            };
            analyser.take(packet, &mut self.tallies[bus.0]);
            self.packets += 1;
        }
    }

    /// All that was found on a bus, with what is overdue at `now`.
    pub fn tally(&self, bus: BusId, now: Nanos) -> Tally {
        self.with_overdue(bus, now, self.tallies[bus.0].clone())
    }

    fn with_overdue(&self, bus: BusId, now: Nanos, mut tally: Tally) -> Tally {
        self.analysers[bus.0]
            .iter()
            .for_each(|analyser| analyser.overdue(now.saturating_sub(self.origin), &mut tally));
        tally
    }

    pub fn begin(&mut self, owner: Owner, task: TaskId, spec: CheckSpec, start: Nanos) {
        let end = if let Window::For(duration) = spec.window { Some(start + duration) } else { None };
        let (before, packets_before) = (self.tallies.clone(), self.packets);
        self.audits.push(Audit { owner, task, spec, start, end, before, packets_before, blind: None });
    }

    pub fn conclude(&mut self, owner: Owner, task: TaskId, at: Nanos) {
        let ours = self.audits.iter_mut().filter(|audit| (audit.owner, audit.task) == (owner, task));
        ours.for_each(|audit| audit.end = audit.end.or(Some(at)));
    }

    pub fn lost(&mut self, bus: BusId) {
        self.audits.iter_mut().for_each(|audit| audit.blind = Some(bus));
    }

    pub fn release(&mut self, owner: Owner) {
        self.audits.retain(|audit| audit.owner != owner);
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        self.audits.iter().filter_map(|audit| audit.end).min()
    }

    pub fn advance(&mut self, delivered: Nanos, config: &Config, journal: &mut Journal) {
        while let Some(place) =
            self.audits.iter().position(|audit| audit.end.is_some_and(|end| end <= delivered))
        {
            let audit = self.audits.remove(place);
            let outcome = self.outcome(&audit, config);
            journal.finish(outcome.end, audit.owner, audit.task, Some(outcome));
        }
    }

    fn outcome(&self, audit: &Audit, config: &Config) -> Outcome {
        let (end, packets) = (audit.end.unwrap_or(audit.start), self.packets - audit.packets_before);
        let mut findings = Vec::<Finding>::new();
        for (bus, _) in config.icd.buses() {
            let tally = self.with_overdue(bus, end, self.tallies[bus.0].since(&audit.before[bus.0]));
            findings.extend(tally.findings(&config.icd.path(Element::Bus(bus))));
        }
        let (verdict, seen) = match (audit.blind, &findings[..]) {
            (Some(bus), _) => (Verdict::Error, Mishap::LostReceiving(bus).describe(&config.icd)),
            (_, []) if packets == 0 => {
                (Verdict::Inconclusive, "no traffic came, so there was none to judge".into())
            }
            (_, []) => {
                (Verdict::Pass, format!("none in {} ({packets} frames and words)", show(end - audit.start)))
            }
            _ => {
                let more =
                    findings.len().checked_sub(MOST_SHOWN + 1).map(|more| format!("and {} more", more + 1));
                let shown = findings.iter().take(MOST_SHOWN).map(ToString::to_string).chain(more);
                (Verdict::Fail, shown.collect::<Vec<_>>().join("; "))
            }
        };
        Outcome {
            verdict,
            expected: audit.spec.to_string(),
            seen,
            start: audit.start,
            end,
            sut: config.sut(),
        }
    }
}
