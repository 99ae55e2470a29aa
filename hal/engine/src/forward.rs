//! A bus that the bench sits in line on: what comes in at one end leaves by the other, through the same faults.

use std::collections::VecDeque;

use avbus_icd::{BusId, Lanes, MessageId, Nanos, Refusal};

use crate::fault::{Hit, Offer, change_payload};
use crate::send::Shared;
use crate::stage::{Stage, Ticket};
use crate::{Config, End, Located, Packet, PortTraits, Traffic};

/// Stands for all traffic that the ICD lacks, where a message's place is expected.
pub(crate) const UNKNOWN: usize = usize::MAX;
/// So many of one message can be under way at once: between its two copies, or its fragments.
const REMEMBERED: usize = 16;

/// What the faults made of one message, for its other packets.
struct Decision {
    id: u16,
    number: Option<u8>,
    /// The lane on which it came first.
    leader: usize,
    /// The lanes on which it has begun.
    begun: Lanes,
    /// The lanes that it leaves by, unless it is stopped.
    lanes: Option<Lanes>,
    hits: Vec<Hit>,
}

/// The way out by one end.
struct Exit {
    stage: Stage,
    lanes: Lanes,
    lead: Nanos,
    /// How long after its arrival a packet leaves.
    latency: Nanos,
}

pub(crate) struct Forwarder {
    bus: BusId,
    /// Towards the SUT, and towards the aircraft.
    exits: [Exit; 2],
    /// For each message: the latest decisions, the newest first, and each lane's latest payload before faults.
    messages: Vec<(VecDeque<Decision>, [Vec<u8>; Lanes::MAX])>,
    bytes: Vec<u8>,
    changed: Vec<u8>,
}

impl Forwarder {
    /// There is none unless the bench is in line on `bus`, or replays it.
    pub fn new(config: &Config, bus: BusId) -> Result<Option<Self>, Refusal> {
        let setup = &config.buses[bus.0];
        let (is_replayed, none) = (config.is_replayed(bus), PortTraits::default());
        let far = setup.inline.as_ref().map(|(_, far)| far).or(is_replayed.then_some(&none));
        let Some(far) = far else { return Ok(None) };
        let exit = |end, out: &PortTraits, entry: &PortTraits| {
            // A port that keeps the time gets a constant delay, so that words keep their spacing.
            let latency = if out.keeps_time && !is_replayed { out.lead + entry.lag } else { 0 };
            Stage::new(config, bus, end).map(|stage| Exit {
                stage,
                lanes: out.lanes,
                lead: out.lead,
                latency,
            })
        };
        let exits = [exit(End::Sut, &setup.traits, far)?, exit(End::Aircraft, far, &setup.traits)?];
        let messages = config.icd[bus].messages.iter().map(|_| Default::default()).collect();
        Ok(Some(Self { bus, exits, messages, bytes: Vec::new(), changed: Vec::new() }))
    }

    pub fn lead(&self, end: End) -> Nanos {
        self.exits[end as usize].lead
    }

    pub fn next_due(&self, end: End) -> Option<Nanos> {
        let exit = &self.exits[end as usize];
        exit.stage.next_due().map(|due| due.saturating_sub(exit.lead))
    }

    /// The time of the first packet that has yet to leave.
    pub fn first_waiting(&self) -> Option<Nanos> {
        self.exits.iter().filter_map(|exit| exit.stage.next_due()).min()
    }

    /// When each packet of the last [`Forwarder::transmit`] would have left, had the bench been in time.
    pub fn meant(&self, end: End) -> &[Nanos] {
        &self.exits[end as usize].stage.meant
    }

    pub fn transmit(&mut self, now: Nanos, end: End, traffic: &mut Traffic) {
        let exit = &mut self.exits[end as usize];
        exit.stage.release(now, now + exit.lead, traffic);
    }

    pub fn take(&mut self, packet: Packet<'_>, shared: &mut Shared<'_>) {
        let Exit { stage, lanes: connected, latency, .. } = &mut self.exits[packet.end.other() as usize];
        let (lane, time, bytes) = (packet.lane, packet.time + *latency, &mut self.bytes);
        packet.bytes.clone_into(bytes);
        let located = stage.carrier.locate(bytes);
        let (message, is_last) =
            located.as_ref().map_or((None, true), |found| (Some(found.message), found.is_last));
        let ticket =
            Ticket { time, duration: packet.duration, lane, message, is_last, damaged: packet.damaged };

        let Some(Located { message: place, id, number, payload, offset, size, .. }) = located else {
            let (message, mut hits) = (MessageId(self.bus, UNKNOWN), Vec::new());
            let offer = Offer {
                message,
                icd: None,
                due: time,
                lanes: Lanes::only(lane),
                size: 0,
                payload: None,
                previous: &[],
            };
            if shared
                .faults
                .strike(&offer, shared.journal, &mut hits)
                .is_some_and(|lanes| lanes.contains(lane))
            {
                stage.put(ticket, bytes, &hits, None);
            }
            return;
        };

        let (decisions, latest) = &mut self.messages[place];
        let latest = &mut latest[lane];
        let message = &shared.config.icd[MessageId(self.bus, place)];
        let is_its_own = |decision: &Decision| {
            decision.id == id
                && (number.is_none() || decision.number == number && !decision.begun.contains(lane))
        };
        let known = decisions.iter().position(is_its_own);
        if known.is_none() {
            let mut hits = decisions.remove(REMEMBERED - 1).map(|old| old.hits).unwrap_or_default();
            let lanes = message.lanes.and(*connected).or(Lanes::only(lane));
            let offer = Offer {
                message: MessageId(self.bus, place),
                icd: Some(message),
                due: time,
                lanes,
                size,
                payload: (offset == 0 && is_last).then(|| &bytes[payload.clone()]),
                previous: latest,
            };
            hits.clear();
            let lanes = shared
                .faults
                .strike(&offer, shared.journal, &mut hits)
                .map(|left| Lanes::ALL.without(lanes.without(left)));
            decisions.push_front(Decision { id, number, leader: lane, begun: Lanes::NONE, lanes, hits });
        }
        let decision = &mut decisions[known.unwrap_or(0)];
        decision.begun = decision.begun.or(Lanes::only(lane));
        match decision.lanes {
            // The two copies are one frame.
            None if lane == decision.leader => return stage.carrier.withhold(place),
            None => return,
            Some(lanes) if !lanes.contains(lane) => return,
            Some(_) => {}
        }

        // A part cannot wait for the rest, so it is changed within what has come of its message so far.
        let part = offset..offset + payload.len();
        latest.resize(if number.is_some() { size } else { latest.len() }.max(part.end), 0);
        latest[part.clone()].copy_from_slice(&bytes[payload.clone()]);
        if decision.hits.iter().any(|hit| hit.changes_payload() && hit.lanes.contains(lane)) {
            latest.clone_into(&mut self.changed);
            change_payload(message, &decision.hits, lane, &mut self.changed);
            bytes[payload].copy_from_slice(&self.changed[part]);
            stage.carrier.reseal(bytes);
        }
        stage.put(ticket, bytes, &decision.hits, None);
    }
}
