//! The faults of a bench: their lives, their owners, and which messages they hit.

mod harm;
mod life;
mod timing;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use avbus_icd::time::sooner;
use avbus_icd::{Lanes, MessageId, Nanos, Reason, Refusal};

pub(crate) use self::harm::{Edit, Harm, Hit, change_payload, seal};
use self::life::Fault;
pub(crate) use self::life::{Aim, Offer, PlannedFault};
pub(crate) use self::timing::TimingFault;
use crate::engine::Journal;
use crate::{Event, FaultId, FaultReport, FaultSpec, FaultState, Faults, Owner, Random};

/// How many ended faults are remembered once no client owns them.
const HISTORY: usize = 1000;

/// The faults that one client's numbers and names can mean, once it runs a scenario.
struct Scenario {
    seed: Option<u64>,
    faults: Vec<FaultId>,
}

#[derive(Default)]
pub(crate) struct FaultTable {
    /// Those that may still hit, in the order of their ids, which is also the order in which they act.
    live: Vec<Fault>,
    ended: BTreeMap<FaultId, Fault>,
    forgettable: VecDeque<FaultId>,
    scenarios: HashMap<Owner, Scenario>,
    last_id: u64,
    /// Used again for each message: the layer, place and aim of each fault that could hit it.
    aimed: Vec<(u8, usize, usize)>,
}

impl FaultTable {
    /// Adds a fault, which has no times until [`FaultTable::begin`].
    pub fn add(&mut self, planned: PlannedFault, owner: Owner, bench_seed: u64) -> FaultId {
        self.last_id += 1;
        let id = FaultId(self.last_id);
        // Its choices depend on what it is, not on its id, so that adding another fault does not change them.
        let twins = self.visible(owner).filter(|other| other.planned.what == planned.what).count();
        let random = Random::new(self.scenario_seed(owner).unwrap_or(bench_seed))
            .named(&planned.what)
            .at(twins as u64);
        self.scenarios.get_mut(&owner).into_iter().for_each(|scenario| scenario.faults.push(id));
        self.live.push(Fault::new(id, planned, owner, random));
        id
    }

    /// Gives their times to the faults that have none and wait for nothing. `began` gets each one's start and aims.
    pub fn begin(&mut self, at: Nanos, mut began: impl FnMut(FaultId, Nanos, &Aim)) {
        for fault in &mut self.live {
            if let Some(start) = fault.begin(at) {
                fault.planned.aims.iter().for_each(|aim| began(fault.id, start, aim));
            }
        }
    }

    /// Lets a fault stop waiting for its trigger.
    pub fn trigger(&mut self, id: FaultId) {
        self.live_mut(id).into_iter().for_each(|fault| fault.waits = false);
    }

    pub fn waits(&self, id: FaultId) -> bool {
        self.get(id).is_some_and(|fault| fault.waits && fault.end.is_none())
    }

    pub fn is_armed(&self, id: FaultId) -> bool {
        self.get(id).is_some_and(|fault| fault.planned.spec.armed)
    }

    fn live_mut(&mut self, id: FaultId) -> Option<&mut Fault> {
        let place = self.live.binary_search_by_key(&id, |fault| fault.id).ok()?;
        self.live.get_mut(place)
    }

    pub fn begin_scenario(&mut self, owner: Owner, seed: Option<u64>) {
        self.scenarios.insert(owner, Scenario { seed, faults: Vec::new() });
    }

    /// The seed that a client's scenario has in place of the bench's.
    pub fn scenario_seed(&self, owner: Owner) -> Option<u64> {
        self.scenarios.get(&owner)?.seed
    }

    /// Returns the scenario's faults.
    pub fn end_scenario(&mut self, owner: Owner) -> Vec<FaultId> {
        self.scenarios.remove(&owner).map(|scenario| scenario.faults).unwrap_or_default()
    }

    /// Ends a client's faults, and lets them be forgotten.
    pub fn release(&mut self, owner: Owner, at: Nanos) {
        let own = self.select(owner, &Faults::Own);
        self.clear(&own, at);
        self.scenarios.remove(&owner);
        self.live
            .iter_mut()
            .chain(self.ended.values_mut())
            .for_each(|fault| fault.owner = fault.owner.filter(|&o| o != owner));
        for id in own {
            if self.ended.contains_key(&id) {
                self.let_go(id);
            }
        }
    }

    pub fn clear(&mut self, ids: &[FaultId], at: Nanos) {
        for fault in self.live.iter_mut().filter(|fault| ids.binary_search(&fault.id).is_ok()) {
            fault.end = Some(fault.end.map_or(at, |end| end.min(at)));
        }
    }

    fn all(&self) -> impl Iterator<Item = &Fault> {
        self.ended.values().chain(&self.live)
    }

    fn get(&self, id: FaultId) -> Option<&Fault> {
        self.live
            .binary_search_by_key(&id, |fault| fault.id)
            .map_or(self.ended.get(&id), |at| self.live.get(at))
    }

    fn visible(&self, owner: Owner) -> impl Iterator<Item = &Fault> {
        let scenario = self.scenarios.get(&owner);
        self.all().filter(move |fault| scenario.is_none_or(|own| own.faults.binary_search(&fault.id).is_ok()))
    }

    /// The ids, in order, of what `faults` means to this client.
    pub fn select(&self, owner: Owner, faults: &Faults) -> Vec<FaultId> {
        let by_id = |id| self.get(id).into_iter().collect();
        let found: Vec<&Fault> = match faults {
            Faults::All => self.visible(owner).collect(),
            Faults::Own => self.all().filter(|fault| fault.owner == Some(owner)).collect(),
            Faults::Id(id) => by_id(*id),
            Faults::Label(label) => match (label.parse::<usize>(), self.scenarios.get(&owner)) {
                (Ok(number), Some(own)) => {
                    own.faults.get(number.wrapping_sub(1)).copied().map(by_id).unwrap_or_default()
                }
                (Ok(number), None) => by_id(FaultId(number as u64)),
                (Err(_), _) => self
                    .visible(owner)
                    .filter(|fault| fault.planned.spec.name.as_ref() == Some(label))
                    .collect(),
            },
        };
        let mut ids: Vec<_> = found.into_iter().map(|fault| fault.id).collect();
        ids.sort_unstable();
        ids
    }

    /// Follows a batch of commands before it runs, to see that each label in it will mean something.
    pub fn preview(&self, owner: Owner) -> Preview<'_> {
        let numbered = self.scenarios.get(&owner).map(|scenario| scenario.faults.len());
        Preview { table: Some(self), owner, numbered, names: Vec::new() }
    }

    pub fn hits(&self, id: FaultId) -> u64 {
        self.get(id).map_or(0, |fault| fault.hits)
    }

    pub fn report(&self, ids: &[FaultId], at: Nanos) -> Vec<FaultReport> {
        ids.iter().filter_map(|&id| self.get(id)).map(|fault| fault.report(at)).collect()
    }

    /// What each fault does that acts at some time from `from` to `to`.
    pub fn active(&self, from: Nanos, to: Nanos) -> Vec<&str> {
        self.all()
            .filter(|fault| fault.state(fault.start.unwrap_or(from).max(from).min(to)) == FaultState::Active)
            .map(|fault| &*fault.planned.what)
            .collect()
    }

    /// Offers a message to the faults, and adds the `hits` of those that change it. Returns the lanes that it still
    /// leaves by, unless it is stopped.
    pub fn strike(&mut self, offer: &Offer<'_>, journal: &mut Journal, hits: &mut Vec<Hit>) -> Option<Lanes> {
        let mut aimed = std::mem::take(&mut self.aimed);
        for (at, fault) in self.live.iter_mut().enumerate() {
            let place = fault.aim_at(offer.message, offer.due);
            if let Some(place) = place.filter(|&place| !fault.planned.aims[place].harm.originates()) {
                fault.count_offer(place);
                aimed.push((fault.planned.aims[place].harm.layer(), at, place));
            }
        }
        // Each layer sees only what the ones before let through, so that a hit is always one that mattered.
        aimed.sort_unstable();
        let mut lanes = Some(offer.lanes);
        for layer in aimed.chunk_by(|a, b| a.0 == b.0) {
            let Some(reaching) = lanes else { break };
            for &(_, at, place) in layer {
                let aim = &self.live[at].planned.aims[place];
                let applies = !aim.lanes.and(reaching).is_empty() && aim.harm.suits(offer);
                let Some(hit) = applies.then(|| self.live[at].fire(place, offer, journal)).flatten() else {
                    continue;
                };
                match *hit.harm {
                    Harm::Stop => lanes = None,
                    Harm::Drop => lanes = lanes.map(|lanes| lanes.without(hit.lanes)),
                    _ => hits.push(hit),
                }
            }
        }
        aimed.clear();
        self.aimed = aimed;
        lanes
    }

    /// The latest fault that gives a message another period at that time.
    pub fn pacemaker(&self, message: MessageId, time: Nanos) -> Option<FaultId> {
        let paces = |fault: &&Fault| {
            fault
                .aim_at(message, time)
                .is_some_and(|place| matches!(*fault.planned.aims[place].harm, Harm::Period(_)))
        };
        self.live.iter().rfind(paces).map(|fault| fault.id)
    }

    /// What a fault does to a message at that time, if anything, and its choices.
    pub fn harm_of(&self, id: FaultId, message: MessageId, time: Nanos) -> Option<(Arc<Harm>, Random)> {
        let fault = self.get(id)?;
        let place = fault.aim_at(message, time)?;
        Some((fault.planned.aims[place].harm.clone(), fault.random.at(place as u64)))
    }

    /// Lets a fault decide whether it makes a message now, and on which lanes.
    pub fn fire_extra(&mut self, id: FaultId, offer: &Offer<'_>, journal: &mut Journal) -> Option<Lanes> {
        let fault = self.live_mut(id)?;
        let place = fault.aim_at(offer.message, offer.due)?;
        fault.count_offer(place);
        fault.fire(place, offer, journal).map(|hit| hit.lanes)
    }

    /// Reports starts and ends up to `now`, by when every message due earlier has been offered.
    pub fn advance(&mut self, now: Nanos, journal: &mut Journal) {
        self.live.iter_mut().for_each(|fault| fault.announce(now, journal));
        while let Some(place) = self.live.iter().position(|fault| fault.state(now) == FaultState::Ended) {
            let fault = self.live.remove(place);
            let (id, owned) = (fault.id, fault.owner.is_some());
            journal.note(fault.end.unwrap_or(now), Event::FaultEnded { fault: id, hits: fault.hits });
            self.ended.insert(id, fault);
            if !owned {
                self.let_go(id);
            }
        }
    }

    fn let_go(&mut self, id: FaultId) {
        self.forgettable.push_back(id);
        if self.forgettable.len() > HISTORY {
            self.forgettable.pop_front().and_then(|oldest| self.ended.remove(&oldest));
        }
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        let next = |fault: &Fault| sooner(fault.start.filter(|_| !fault.announced), fault.end);
        self.live.iter().filter_map(next).min()
    }
}

/// The faults that will exist part of the way through a batch.
pub(crate) struct Preview<'a> {
    /// Those from before the batch, until a scenario begins and they go out of sight.
    table: Option<&'a FaultTable>,
    owner: Owner,
    /// How many the client's scenario has.
    numbered: Option<usize>,
    names: Vec<String>,
}

impl Preview<'_> {
    pub fn begin_scenario(&mut self) {
        *self = Self { table: None, owner: self.owner, numbered: Some(0), names: Vec::new() };
    }

    pub fn add(&mut self, spec: &FaultSpec) {
        self.numbered = self.numbered.map(|count| count + 1);
        self.names.extend(spec.name.clone());
    }

    pub fn require(&self, label: &str) -> Result<(), Refusal> {
        let coming = label.parse().is_ok_and(|number| (1..=self.numbered.unwrap_or(0)).contains(&number))
            || self.names.iter().any(|name| name == label);
        if coming
            || self
                .table
                .is_some_and(|table| !table.select(self.owner, &Faults::Label(label.into())).is_empty())
        {
            return Ok(());
        }
        let hint = match self.numbered {
            Some(_) => "a scenario knows the faults that it injected above, by `--name` or counting from 1",
            None => "`busctl faults` lists them",
        };
        Err(Refusal::new(Reason::Unknown, format!("there is no fault `{label}`")).hint(hint).blame(label))
    }
}
