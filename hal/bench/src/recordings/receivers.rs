//! The receive checks of every bus, as a bench that only listens has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use avbus_drivers::capture::Record;
use avbus_engine::{End, Mismatch, Packet, Protocol, Reception, Role, Side};
use avbus_icd::{BusId, Element, Icd, MessageId, Reason, Refusal};

use super::homes::Homes;

/// So many ways in which traffic differs from the ICD are told apart on each bus, and so many are told.
const MOST_MISMATCHES: usize = 1024;
const MOST_TOLD: usize = 3;

#[derive(Default)]
struct Counts {
    records: u64,
    discarded: BTreeMap<&'static str, u64>,
    unmatched: u64,
    mismatches: BTreeMap<Mismatch, u64>,
}

pub(super) struct Receivers {
    icd: Arc<Icd>,
    buses: Vec<(Box<dyn Protocol>, Counts)>,
}

/// The protocol of each bus of `icd`, for reading only.
pub(super) fn protocols(icd: &Icd, homes: &Homes) -> Result<Vec<Box<dyn Protocol>>, Refusal> {
    let protocols = icd.buses().map(|(_, bus)| {
        let bus_type = homes.bus_types.iter().find(|known| known.name() == bus.type_name);
        let unknown = || Refusal::new(Reason::Unknown, format!("no bus type is called {}", bus.type_name));
        bus_type.ok_or_else(unknown)?.protocol(bus, Role::Monitor)
    });
    protocols.collect()
}

impl Receivers {
    pub fn new(icd: &Arc<Icd>, homes: &Homes) -> Result<Self, Refusal> {
        let buses = protocols(icd, homes)?.into_iter().map(|protocol| (protocol, Counts::default()));
        Ok(Self { icd: icd.clone(), buses: buses.collect() })
    }

    /// The message that a record completes, if it does.
    #[inline]
    pub fn take<'a>(
        &'a mut self,
        bus: BusId,
        lane: usize,
        record: &Record<'a>,
    ) -> Option<(MessageId, &'a [u8])> {
        let (protocol, counts) = &mut self.buses[bus.0];
        let &Record { time, bytes, damaged, length, .. } = record;
        let packet = Packet { time, duration: 0, bus, end: End::Sut, lane, side: Side::Rx, damaged, bytes };
        counts.records += 1;
        let why = match (!damaged).then(|| protocol.receive(packet)) {
            Some(Reception::Delivered { message, payload, .. }) => {
                return Some((MessageId(bus, message), payload));
            }
            Some(Reception::Absorbed) => return None,
            Some(Reception::Discarded(_)) if length > bytes.len() => "cut short by the capture",
            Some(Reception::Discarded(why)) => why,
            None => "a wrong FCS, or an error that the recorder flagged",
            Some(Reception::Unmatched(mismatch) | Reception::Foreign(mismatch)) => {
                counts.unmatched += 1;
                if counts.mismatches.len() < MOST_MISMATCHES || counts.mismatches.contains_key(&mismatch) {
                    *counts.mismatches.entry(mismatch).or_default() += 1;
                }
                return None;
            }
        };
        *counts.discarded.entry(why).or_default() += 1;
        None
    }

    /// What delivered nothing on the buses that are `wanted`.
    pub fn notes(&self, wanted: &[bool]) -> Vec<String> {
        let (mut notes, mut silent) = (Vec::new(), Vec::new());
        for ((id, _), (protocol, counts)) in
            self.icd.buses().zip(&self.buses).filter(|((id, _), _)| wanted[id.0])
        {
            let path = self.icd.path(Element::Bus(id));
            notes.extend(
                counts.discarded.iter().map(|(why, count)| format!("{path}: {count} discarded: {why}")),
            );
            let mut commonest = Vec::from_iter(&counts.mismatches);
            commonest.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
            let told = commonest.iter().take(MOST_TOLD).map(|&(&mismatch, _)| protocol.explain(mismatch));
            let told =
                Vec::from_iter(told.chain((commonest.len() > MOST_TOLD).then(|| "…".into()))).join("; ");
            let Counts { records, unmatched, .. } = *counts;
            notes.extend(
                (unmatched > 0).then(|| format!("{path}: {unmatched} of {records} match nothing: {told}")),
            );
            silent.extend((records == 0).then_some(path));
        }
        notes.extend((!silent.is_empty()).then(|| format!("nothing was captured of {}", silent.join(", "))));
        notes
    }
}
