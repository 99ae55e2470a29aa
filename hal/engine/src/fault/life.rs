//! One fault from its injection to its end, and which messages it hits.

use std::sync::Arc;

use avbus_icd::{Lanes, Message, MessageId, Nanos};

use super::{Harm, Hit};
use crate::engine::Journal;
use crate::{Event, FaultId, FaultReport, FaultSpec, FaultState, Owner, Random};

/// What a fault does to one message, and how that has gone so far.
#[derive(Clone)]
pub(crate) struct Aim {
    pub message: MessageId,
    pub lanes: Lanes,
    pub harm: Arc<Harm>,
    /// How many of the message there have been since the fault began, whatever other faults made of them.
    offered: u64,
    last_was_hit: bool,
    frozen: Option<Arc<[u8]>>,
}

impl Aim {
    pub fn new(message: MessageId, lanes: Lanes, harm: Harm) -> Self {
        Self { message, lanes, harm: harm.into(), offered: 0, last_was_hit: false, frozen: None }
    }
}

#[derive(Clone)]
pub(crate) struct PlannedFault {
    pub spec: FaultSpec,
    pub what: String,
    pub affects: Vec<String>,
    /// In the order of their messages.
    pub aims: Vec<Aim>,
}

/// A message that is about to leave.
#[derive(Clone, Copy)]
pub(crate) struct Offer<'a> {
    pub message: MessageId,
    /// There is none for traffic that the ICD lacks.
    pub icd: Option<&'a Message>,
    pub due: Nanos,
    pub lanes: Lanes,
    /// The size of its payload.
    pub size: usize,
    /// That payload, if all of it is at hand.
    pub payload: Option<&'a [u8]>,
    /// The payload of the one before it, or else its own.
    pub previous: &'a [u8],
}

pub(super) struct Fault {
    pub id: FaultId,
    pub planned: PlannedFault,
    pub owner: Option<Owner>,
    /// Whether it waits for a trigger.
    pub waits: bool,
    pub start: Option<Nanos>,
    pub end: Option<Nanos>,
    pub announced: bool,
    pub hits: u64,
    chances: u64,
    pub random: Random,
}

impl Fault {
    pub fn new(id: FaultId, planned: PlannedFault, owner: Owner, random: Random) -> Self {
        let spec = &planned.spec;
        let (owner, waits) = ((!spec.standing).then_some(owner), spec.armed || spec.when.is_some());
        Self {
            id,
            planned,
            owner,
            waits,
            start: None,
            end: None,
            announced: false,
            hits: 0,
            chances: 0,
            random,
        }
    }

    /// Gives it its times and returns its start, unless it has them or waits.
    pub fn begin(&mut self, at: Nanos) -> Option<Nanos> {
        let start = (self.start.is_none() && !self.waits).then_some(at + self.planned.spec.after)?;
        self.start = Some(start);
        self.end = self.end.or(self.planned.spec.duration.map(|duration| start + duration));
        Some(start)
    }

    pub fn state(&self, at: Nanos) -> FaultState {
        if self.end.is_some_and(|end| end <= at) {
            FaultState::Ended
        } else if self.start.is_some_and(|start| start <= at) {
            FaultState::Active
        } else {
            FaultState::Armed
        }
    }

    pub fn announce(&mut self, by: Nanos, journal: &mut Journal) {
        let start = self.start.filter(|&start| start <= by && self.state(start) == FaultState::Active);
        if let Some(start) = start.filter(|_| !self.announced) {
            self.announced = true;
            journal.note(start, Event::FaultStarted { fault: self.id, what: self.planned.what.clone() });
        }
    }

    /// The place of its aim at a message, if it acts at that time.
    pub fn aim_at(&self, message: MessageId, time: Nanos) -> Option<usize> {
        let place = || self.planned.aims.binary_search_by_key(&message, |aim| aim.message).ok();
        (self.state(time) == FaultState::Active).then(place)?
    }

    pub fn count_offer(&mut self, place: usize) {
        self.planned.aims[place].offered += 1;
    }

    /// Decides about a message that it could hit.
    pub fn fire(&mut self, place: usize, offer: &Offer<'_>, journal: &mut Journal) -> Option<Hit> {
        self.announce(offer.due, journal);
        let (spec, aim) = (&self.planned.spec, &mut self.planned.aims[place]);
        let follows_a_hit = std::mem::take(&mut aim.last_was_hit);
        if follows_a_hit && matches!(&*aim.harm, Harm::Wire(fault) if fault.spares_the_next()) {
            return None;
        }
        let random = self.random.at(place as u64).at(aim.offered);
        self.chances += 1;
        let fires = spec.every.is_none_or(|every| self.chances.is_multiple_of(every))
            && spec.probability.is_none_or(|chance| random.draw().f64() < chance);
        if !fires {
            return None;
        }

        self.hits += 1;
        if spec.count == Some(self.hits) {
            self.end = Some(offer.due);
        }
        // A note for each frame of a flood would outweigh the flood. Its end has their count.
        journal.hit(
            offer.due,
            self.id,
            Some(offer.message).filter(|_| offer.icd.is_some() && !matches!(*aim.harm, Harm::Babble(_))),
            self.hits,
        );
        if aim.harm.freezes() && (!follows_a_hit || aim.frozen.is_none()) {
            // The very first message passes as it is, and is then what the others repeat.
            aim.frozen = (!offer.previous.is_empty()).then(|| offer.previous.into());
        }
        aim.last_was_hit = true;
        let elapsed = offer.due - self.start.unwrap_or(offer.due);
        Some(Hit {
            harm: aim.harm.clone(),
            lanes: aim.lanes,
            random: random.at(0),
            elapsed,
            frozen: aim.frozen.clone(),
        })
    }

    pub fn report(&self, at: Nanos) -> FaultReport {
        FaultReport {
            id: self.id,
            name: self.planned.spec.name.clone(),
            kind: self.planned.spec.effect.kind().into(),
            what: self.planned.what.clone(),
            affects: self.planned.affects.clone(),
            state: self.state(at),
            hits: self.hits,
            start: self.start,
            end: self.end,
        }
    }
}
