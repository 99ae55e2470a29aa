//! The counters of one bus.

use std::{cmp::Reverse, collections::BTreeMap};

use avbus_icd::{BusId, Element, Lanes};

use crate::analysis::Tally;
use crate::{BusStatus, Config, LaneStatus, Mismatch, MismatchCount, Protocol, Reception};

/// A flood of foreign frames must not fill the memory. Past this many kinds, they count only in the total.
const MAX_MISMATCHES: usize = 256;

/// Every client asks for the status when it connects, so it must stay small.
const MAX_FINDINGS: usize = 100;

#[derive(Default)]
pub(crate) struct Counters {
    pub lanes: [LaneStatus; Lanes::MAX],
    unmatched: u64,
    discarded: BTreeMap<&'static str, u64>,
    mismatches: BTreeMap<Mismatch, u64>,
}

impl Counters {
    pub fn count(&mut self, lane: usize, reception: &Reception<'_>) {
        self.lanes[lane].received += u64::from(!matches!(reception, Reception::Foreign(_)));
        match *reception {
            Reception::Delivered { .. } | Reception::Absorbed => {}
            Reception::Discarded(cause) => *self.discarded.entry(cause).or_default() += 1,
            Reception::Unmatched(mismatch) | Reception::Foreign(mismatch) => {
                self.unmatched += 1;
                if self.mismatches.len() < MAX_MISMATCHES || self.mismatches.contains_key(&mismatch) {
                    *self.mismatches.entry(mismatch).or_default() += 1;
                }
            }
        }
    }

    pub fn report(&self, config: &Config, bus: BusId, protocol: &dyn Protocol, tally: &Tally) -> BusStatus {
        let path = config.icd.path(Element::Bus(bus));
        let explained = |(&mismatch, &count): (&Mismatch, &u64)| MismatchCount {
            field: mismatch.field.into(),
            count,
            detail: protocol.explain(mismatch),
        };
        let mut mismatches: Vec<_> = self.mismatches.iter().map(explained).collect();
        mismatches.sort_by_key(|mismatch| Reverse(mismatch.count));
        let named = config.icd[bus].lanes.iter().zip(&self.lanes).filter(|(name, _)| !name.is_empty());
        BusStatus {
            violations: tally.total(),
            findings: tally.findings(&path).take(MAX_FINDINGS).collect(),
            path: path.clone(),
            port: Vec::from_iter(config.buses[bus.0].ports().map(|(_, port, _)| port)).join(" in line with "),
            sent: self.lanes.iter().map(|lane| lane.sent).sum(),
            received: self.lanes.iter().map(|lane| lane.received).sum(),
            dropped: self.lanes.iter().map(|lane| lane.dropped).sum(),
            unmatched: self.unmatched,
            networks: named.map(|(&name, lane)| LaneStatus { name: name.into(), ..*lane }).collect(),
            discarded: self.discarded.iter().map(|(&cause, &count)| (cause.into(), count)).collect(),
            mismatches,
        }
    }
}
