//! The messages that faults make: at another period, unscheduled, or in a flood.

use avbus_icd::time::MILLISECOND;
use avbus_icd::{MessageId, Nanos};

use super::{Origin, Sender, Shared};
use crate::fault::{Harm, Offer};
use crate::{FaultId, Traffic, Wire};

/// A flood that is further behind than this does not catch up.
const LONGEST_BURST: Nanos = MILLISECOND;
/// With no limit on its rate, a flood sends this many between two looks at everything else.
const FLAT_OUT: usize = 64;

/// One fault's flood on one bus. Its messages take turns.
pub(super) struct Babbler {
    fault: FaultId,
    messages: Vec<usize>,
    turn: usize,
    interval: Option<Nanos>,
    next: Nanos,
}

/// Lets a fault decide whether it makes a message now.
fn fire(fault: FaultId, message: MessageId, due: Nanos, shared: &mut Shared<'_>) -> Option<Origin<'static>> {
    let icd = &shared.config.icd[message];
    let offer = Offer {
        message,
        icd: Some(icd),
        due,
        lanes: icd.lanes,
        size: icd.size,
        payload: None,
        previous: &[],
    };
    shared.faults.fire_extra(fault, &offer, shared.journal).map(Origin::Fault)
}

impl Sender {
    /// Learns that a fault which makes messages begins at `start`.
    pub fn add_extra(&mut self, fault: FaultId, start: Nanos, message: usize, harm: &Harm) {
        match (harm, self.babblers.iter_mut().find(|babbler| babbler.fault == fault)) {
            _ if self.outputs.get(message).is_none_or(Option::is_none) => return,
            (Harm::Spurious, _) => _ = self.extras.insert((start, fault, message)),
            (Harm::Babble(_), Some(babbler)) => babbler.messages.push(message),
            (&Harm::Babble(interval), None) => {
                self.babblers.push(Babbler {
                    fault,
                    messages: vec![message],
                    turn: 0,
                    interval,
                    next: start,
                });
            }
            _ => return,
        }
        self.update_due();
    }

    /// Returns whether a fault has taken over a message's period. It does so from one of its turns on.
    pub(super) fn hand_over(&mut self, due: Nanos, index: usize, shared: &Shared<'_>) -> bool {
        let fault = shared.faults.pacemaker(MessageId(self.bus, index), due);
        if let Some(output) = &mut self.outputs[index]
            && std::mem::replace(&mut output.pacemaker, fault) != fault
        {
            self.extras.extend(fault.map(|fault| (due, fault, index)));
        }
        fault.is_some()
    }

    /// Handles the first of the extra messages.
    pub(super) fn release_extra(&mut self, now: Nanos, shared: &mut Shared<'_>) {
        let Some((due, fault, index)) = self.extras.pop_first() else { return };
        let id = MessageId(self.bus, index);
        let (Some((harm, random)), Some(output)) =
            (shared.faults.harm_of(fault, id, due), &self.outputs[index])
        else {
            return;
        };
        let gap = match *harm {
            // Another fault has taken over. If this one outlasts it, it gets the period back at a regular turn.
            Harm::Period(_) if output.pacemaker != Some(fault) => return,
            Harm::Period(period) => Some(period),
            _ => {
                shared.config.icd[id].period.map(|period| period / 2 + random.at(due).draw().u64(1..=period))
            }
        };
        self.extras.extend(gap.map(|gap| (due + gap * (now.saturating_sub(due) / gap + 1), fault, index)));
        // These come before shaping, so what the link has no room for is not made.
        if output.periodic_waiting < super::MAX_PERIODIC_WAITING
            && let Some(origin) = fire(fault, id, due, shared)
        {
            self.send(due, index, origin, shared);
        }
    }

    pub(super) fn babble(
        &mut self,
        now: Nanos,
        horizon: Nanos,
        shared: &mut Shared<'_>,
        traffic: &mut Traffic,
    ) {
        let mut babblers = std::mem::take(&mut self.babblers);
        babblers.retain_mut(|babbler| {
            let is_unlimited = self.is_unlimited(babbler);
            for _ in 0..if is_unlimited { FLAT_OUT } else { usize::MAX } {
                let due = babbler.next.max(now.saturating_sub(LONGEST_BURST));
                let time = if is_unlimited { due.max(now) } else { due.max(self.stage.carrier.busy_until()) };
                if time > horizon {
                    babbler.next =
                        if babbler.interval.is_some_and(|interval| interval > 0) { due } else { time };
                    break;
                }
                let id = MessageId(self.bus, babbler.messages[babbler.turn % babbler.messages.len()]);
                if shared.faults.harm_of(babbler.fault, id, time).is_none() {
                    return false;
                }
                babbler.turn += 1;
                let busy = self.stage.carrier.busy_until();
                let outgoing = fire(babbler.fault, id, time, shared)
                    .and_then(|origin| self.compose(time, id.1, origin, shared));
                let mut wire = Wire { stage: &mut self.stage, traffic, finished: &mut self.finished };
                let packets =
                    outgoing.map_or(1, |outgoing| self.protocol.interject(outgoing, time, &mut wire));
                // With no rate to keep, it is never behind.
                babbler.next =
                    if is_unlimited { time } else { due + packets * babbler.interval.unwrap_or(0) };
                // One that another fault keeps off the line must take time all the same.
                if self.stage.carrier.busy_until() == busy && !is_unlimited {
                    let line_time = shared.config.buses[self.bus.0]
                        .bus_type
                        .line_time(&shared.config.icd[self.bus], id.1);
                    babbler.next = babbler.next.max(time + packets * line_time.max(1));
                }
            }
            true
        });
        self.babblers = babblers;
    }

    /// Whether only the port sets the pace of a flood.
    fn is_unlimited(&self, babbler: &Babbler) -> bool {
        babbler.interval.is_none() && self.port_is_unpaced
    }

    pub(super) fn next_babble(&self) -> Option<Nanos> {
        let busy = |babbler: &Babbler| {
            if self.is_unlimited(babbler) { 0 } else { self.stage.carrier.busy_until() }
        };
        self.babblers.iter().map(|babbler| babbler.next.max(busy(babbler))).min()
    }
}
