//! The faults of a bench: their lives, their owners, and which messages they hit.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use avbus_icd::{Lanes, MessageId, Nanos, Raw, Reason, Refusal};

use crate::engine::Journal;
use crate::{Event, FaultId, FaultReport, FaultSpec, FaultState, Faults, Owner, WireFault};

/// How many ended faults are remembered once no client owns them.
const HISTORY: usize = 1000;
const STREAM_HASH: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);

/// What a fault does to one message.
pub(crate) enum Harm {
    Stop,
    Drop,
    /// Parameters by their place in the message.
    Force(Vec<(usize, Raw)>),
    Wire(Arc<dyn WireFault>),
}

pub(crate) struct Aim {
    pub message: MessageId,
    pub lanes: Lanes,
    pub harm: Harm,
}

pub(crate) struct PlannedFault {
    pub spec: FaultSpec,
    pub what: String,
    pub affects: Vec<String>,
    /// In the order of their messages.
    pub aims: Vec<Aim>,
}

struct Fault {
    id: FaultId,
    planned: PlannedFault,
    owner: Option<Owner>,
    start: Option<Nanos>,
    end: Option<Nanos>,
    announced: bool,
    chances: u64,
    hits: u64,
    random: fastrand::Rng,
}

impl Fault {
    fn arm(&mut self, at: Nanos) {
        let start = at + self.planned.spec.after;
        self.start = Some(start);
        self.end = self.end.or(self.planned.spec.duration.map(|duration| start + duration));
    }

    fn state(&self, at: Nanos) -> FaultState {
        if self.end.is_some_and(|end| end <= at) {
            FaultState::Ended
        } else if self.start.is_some_and(|start| start <= at) {
            FaultState::Active
        } else {
            FaultState::Armed
        }
    }

    fn announce(&mut self, by: Nanos, journal: &mut Journal) {
        let start = self.start.filter(|&start| start <= by && self.state(start) == FaultState::Active);
        if let Some(start) = start.filter(|_| !self.announced) {
            self.announced = true;
            journal.note(start, Event::FaultStarted { fault: self.id, what: self.planned.what.clone() });
        }
    }

    /// Decides about one message that it could hit.
    fn fires(&mut self, at: Nanos) -> bool {
        let spec = &self.planned.spec;
        self.chances += 1;
        let fires = spec.every.is_none_or(|every| self.chances.is_multiple_of(every))
            && spec.probability.is_none_or(|chance| self.random.f64() < chance);
        self.hits += u64::from(fires);
        if spec.count == Some(self.hits) {
            self.end = Some(at);
        }
        fires
    }
}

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
}

impl FaultTable {
    /// Adds a fault. On a held bench it has no time `at` yet, and waits for [`FaultTable::arm_all`].
    pub fn add(
        &mut self,
        planned: PlannedFault,
        owner: Owner,
        at: Option<Nanos>,
        bench_seed: u64,
    ) -> FaultId {
        self.last_id += 1;
        let id = FaultId(self.last_id);
        // Its stream depends on what it is, not on its id, so that adding another fault does not change it.
        let twins = || self.visible(owner).filter(|other| other.planned.what == planned.what).count();
        let stream = planned
            .spec
            .probability
            .map_or(0, |_| STREAM_HASH.checksum(format!("{} {}", twins(), planned.what).as_bytes()));
        let scenario = self.scenarios.get_mut(&owner);
        let random = fastrand::Rng::with_seed(
            scenario.as_ref().and_then(|own| own.seed).unwrap_or(bench_seed) ^ stream,
        );
        scenario.into_iter().for_each(|scenario| scenario.faults.push(id));

        let owner = (!planned.spec.standing).then_some(owner);
        let mut fault = Fault {
            id,
            planned,
            owner,
            start: None,
            end: None,
            announced: false,
            chances: 0,
            hits: 0,
            random,
        };
        at.into_iter().for_each(|at| fault.arm(at));
        self.live.push(fault);
        id
    }

    pub fn arm_all(&mut self, at: Nanos) {
        self.live.iter_mut().for_each(|fault| fault.arm(at));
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
        let report = |fault: &Fault| FaultReport {
            id: fault.id,
            name: fault.planned.spec.name.clone(),
            kind: fault.planned.spec.effect.kind().into(),
            what: fault.planned.what.clone(),
            affects: fault.planned.affects.clone(),
            state: fault.state(at),
            hits: fault.hits,
            start: fault.start,
            end: fault.end,
        };
        ids.iter().filter_map(|&id| self.get(id)).map(report).collect()
    }

    /// What each fault that acts at a time does.
    pub fn active(&self, at: Nanos) -> Vec<&str> {
        self.all()
            .filter(|fault| fault.state(at) == FaultState::Active)
            .map(|fault| &*fault.planned.what)
            .collect()
    }

    /// Offers a message to each active fault whose aim at it `applies`, and calls `hit` for those that fire.
    pub fn strike(
        &mut self,
        (message, due): (MessageId, Nanos),
        journal: &mut Journal,
        applies: impl Fn(&Aim) -> bool,
        mut hit: impl FnMut(&Aim),
    ) {
        for fault in self.live.iter_mut().filter(|fault| fault.state(due) == FaultState::Active) {
            let Ok(place) = fault.planned.aims.binary_search_by_key(&message, |aim| aim.message) else {
                continue;
            };
            fault.announce(due, journal);
            if applies(&fault.planned.aims[place]) && fault.fires(due) {
                journal.hit(due, fault.id, message, fault.hits);
                hit(&fault.planned.aims[place]);
            }
        }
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
        let times = |fault: &Fault| [fault.start.filter(|_| !fault.announced), fault.end];
        self.live.iter().flat_map(times).flatten().min()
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
