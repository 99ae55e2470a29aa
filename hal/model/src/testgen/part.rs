//! A piece of a model that shares no variable with the rest, and what a bench can see of it.

use std::collections::{BTreeMap, BTreeSet};

use avbus_icd::schema::{afdx::AfdxBus, arinc429::Arinc429Bus};
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Direction, Icd, MessageId, Nanos, Param, ParamId, Status, Value, ValueType};

use crate::check::Parts;
use crate::program::{Deed, Place, Program, Role};
use crate::search::status_place;

/// What a frame has besides its payload, with room for the sequence number.
const FRAME_OVERHEAD: usize = 47;
/// The time on the wire of a message that waits for no other.
const LEAST_TRANSIT: Nanos = 2 * MILLISECOND;

/// A parameter that the model drives.
pub(super) struct Signal {
    pub driven: usize,
    pub param: ParamId,
    pub period: Option<Nanos>,
    pub transit: Nanos,
    /// The signals with the same status, this one among them.
    pub peers: Vec<usize>,
    /// The variables that its `output` lines read.
    pub slots: Vec<usize>,
    /// False if a waveform or a fault of the model's can change it too.
    pub is_visible: bool,
}

impl Signal {
    /// How long a check must last to be sure of a sample.
    pub fn dwell(&self) -> Nanos {
        self.period.unwrap_or(0) + self.transit
    }
}

pub(super) struct Part {
    pub program: Program,
    /// Its rules, in groups that only outputs join.
    pub islands: Vec<BTreeSet<usize>>,
    /// The variables that matter, and those that do not.
    pub slots: Vec<usize>,
    pub idle: Vec<usize>,
    /// By `driven`.
    pub signals: Vec<Signal>,
    /// The messages that it reads, each with how long a change to it can take to arrive.
    pub messages: BTreeMap<MessageId, Nanos>,
    /// Why a scenario cannot drive it.
    pub obstacle: Option<String>,
}

/// What two rules or clauses can have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    Place(Place),
    Message(MessageId),
    Status((MessageId, Option<usize>)),
}

impl Part {
    pub fn all(program: &Program) -> Vec<Self> {
        let sets = program
            .rules
            .iter()
            .flat_map(|rule| rule.deeds())
            .filter(|deed| matches!(deed, Deed::Set { .. }));
        let shown = program.facts.clauses.iter().flat_map(|clause| clause.formulas());
        let idle = Parts::new(program).idle(sets.filter_map(Deed::formula).chain(shown));

        let (ties, count) = (ties(program), program.rules.len());
        let islands = groups(&ties[..count]);
        let part = |mut members: BTreeSet<usize>| {
            let shared = members.iter().flat_map(|&member| &ties[member]).copied().collect();
            let clauses = members.split_off(&count).into_iter().map(|member| member - count).collect();
            let islands =
                islands.iter().filter(|island| island.first().is_some_and(|it| members.contains(it)));
            let islands = islands.cloned().collect();
            Self { islands, ..Self::new(program.narrowed(Vec::from_iter(members), clauses), &shared, &idle) }
        };
        groups(&ties).into_iter().map(part).collect()
    }

    fn new(program: Program, ties: &BTreeSet<Tie>, idle: &[usize]) -> Self {
        let (facts, icd) = (&*program.facts, &*program.facts.icd);
        let rules = || program.live_rules.all.iter().map(|&rule| &*program.rules[rule]);
        let clauses = || program.live_clauses.all.iter().map(|&clause| &facts.clauses[clause]);
        let (mut slots, mut driven) = (Vec::new(), Vec::new());
        for tie in ties {
            match *tie {
                Tie::Place(Place::Slot(slot)) if !idle.contains(&slot) => slots.push(slot),
                Tie::Place(Place::Driven(place)) => driven.push(place),
                _ => {}
            }
        }
        let status = |place: usize| status_place(icd, facts.driven[place].param);
        let signal = |&place: &usize| {
            let param = facts.driven[place].param;
            let formulas =
                clauses().filter(|clause| clause.driven == place).flat_map(|clause| clause.formulas());
            Signal {
                driven: place,
                param,
                period: icd[param.0].period,
                transit: transit(icd, param.0),
                peers: (0..driven.len()).filter(|&peer| status(driven[peer]) == status(place)).collect(),
                slots: Vec::from_iter(BTreeSet::from_iter(program.reads(formulas))),
                is_visible: !facts.orders.iter().any(|order| order.disturbs.contains(&param)),
            }
        };
        let signals = driven.iter().map(signal).collect();

        let formulas =
            || rules().flat_map(|rule| rule.formulas()).chain(clauses().flat_map(|it| it.formulas()));
        let awaited = BTreeSet::from_iter(rules().filter_map(|rule| rule.awaited()));
        let read = BTreeSet::from_iter(program.messages(formulas()).chain(awaited.iter().copied()));
        let messages = read.iter().map(|&id| (id, icd[id].period.unwrap_or(0) + transit(icd, id))).collect();
        let about_message = read.iter().find_map(|id| {
            let why = match (icd[*id].direction, icd[*id].period, icd[*id].timeout) {
                (Direction::FromSut, ..) => "which the SUT itself sends",
                (_, Some(_), _) if awaited.contains(id) => "and acts on each of its periodic arrivals",
                (_, None, Some(_)) => "which has a timeout but no period",
                _ => return None,
            };
            Some(format!("it reads {}, {why}", icd[*id].name))
        });
        let automatic = formulas()
            .flat_map(|formula| &program.expression(formula).reads().inputs)
            .find(|input| icd[input.param].auto.is_some());
        let obstacle = about_message
            .or(automatic.map(|it| format!("it reads {}, which a test cannot set", icd[it.param].name)));
        Self { slots, idle: idle.into(), signals, messages, obstacle, program, islands: Vec::new() }
    }

    pub fn signal_of(&self, driven: usize) -> Option<usize> {
        self.signals.binary_search_by_key(&driven, |signal| signal.driven).ok()
    }

    /// The longest that a change to an input can take to arrive.
    pub fn spread(&self) -> Nanos {
        self.messages.values().copied().max().unwrap_or(0)
    }

    /// The longest from a change within the unit until a check is sure to have seen it.
    pub fn tail(&self) -> Nanos {
        self.signals.iter().map(|signal| signal.transit + signal.dwell()).max().unwrap_or(0)
    }

    /// The signals in which a mutant may differ now: those that it `changes`, and those that read a difference.
    pub fn suspects(&self, changes: &[usize], slots: [&[f64]; 2]) -> Vec<usize> {
        let differs = |signal: &&Signal| {
            changes.contains(&signal.driven)
                || signal.slots.iter().any(|&slot| slots[0][slot] != slots[1][slot])
        };
        self.signals.iter().filter(differs).map(|signal| signal.driven).collect()
    }
}

/// The places in `ties`, grouped so that no two groups have a tie in common.
fn groups(ties: &[Vec<Tie>]) -> Vec<BTreeSet<usize>> {
    let mut members = BTreeMap::<Tie, Vec<usize>>::new();
    for (member, ties) in ties.iter().enumerate() {
        ties.iter().for_each(|&tie| members.entry(tie).or_default().push(member));
    }
    let mut is_taken = vec![false; ties.len()];
    let group = |first: usize| {
        let (mut open, mut found) = (vec![first], BTreeSet::new());
        while let Some(member) = open.pop() {
            if !std::mem::replace(&mut is_taken[member], true) {
                found.insert(member);
                open.extend(ties[member].iter().filter_map(|tie| members.remove(tie)).flatten());
            }
        }
        found
    };
    (0..ties.len()).map(group).filter(|group| !group.is_empty()).collect()
}

/// Those of each rule, and then those of each clause.
fn ties(program: &Program) -> Vec<Vec<Tie>> {
    let (facts, icd) = (&*program.facts, &*program.facts.icd);
    // An unknown value makes its neighbours `ncd` too. One that only states decide is never unknown.
    let is_open = |formula: usize| {
        program.messages([formula].into_iter()).next().is_some()
            || program.reads([formula].into_iter()).any(|slot| facts.slots[slot].role == Role::Var)
    };
    let of_clauses = facts.clauses.iter().filter(|clause| !clause.givens.is_empty() || is_open(clause.value));
    let of_sets = program.rules.iter().flat_map(|rule| rule.deeds()).filter_map(|deed| match *deed {
        Deed::Set { driven, formula } if is_open(formula) => Some(driven),
        _ => None,
    });
    let unsure =
        of_clauses.map(|clause| clause.driven).chain(of_sets).map(|driven| facts.driven[driven].param);
    let unsure = unsure.filter(|&param| icd[param].layout.can_say(Status::Ncd));
    let unsure = BTreeSet::from_iter(unsure.map(|param| status_place(icd, param)));

    let by_hand = |message: MessageId| icd[message].period.is_none().then_some(Tie::Message(message));
    let around = |place: Place| {
        let param = if let Place::Driven(driven) = place { Some(facts.driven[driven].param) } else { None };
        let status = param.map(|param| status_place(icd, param)).filter(|status| unsure.contains(status));
        [Some(Tie::Place(place)), status.map(Tie::Status), param.and_then(|param| by_hand(param.0))]
    };
    let of_rules = program.rules.iter().map(|rule| {
        let sent = rule.deeds().map(|deed| {
            if let Deed::Order(order) = deed { by_hand(facts.orders[*order].sends?) } else { None }
        });
        program.places(rule).flat_map(around).chain(sent).flatten().collect()
    });
    let of_clauses = facts.clauses.iter().map(|clause| {
        let places = program.reads(clause.formulas()).map(Place::Slot).chain([Place::Driven(clause.driven)]);
        places.flat_map(around).flatten().collect()
    });
    of_rules.chain(of_clauses).collect()
}

/// The longest from when a message is made until it has arrived: behind all others that share its way.
fn transit(icd: &Icd, id: MessageId) -> Nanos {
    let (bus, message) = (&icd[id.0], &icd[id]);
    let on_afdx = bus.detail.downcast_ref::<AfdxBus>().and_then(|afdx| {
        let vl = &afdx.vls[afdx.ports[id.1].vl];
        let room = vl.lmax?.saturating_sub(FRAME_OVERHEAD).max(1);
        // A fragment carries a multiple of eight bytes.
        let frames = |size: usize| if size <= room { 1 } else { (size + 8).div_ceil((room + 8) / 8 * 8) };
        let sharing = bus.messages.iter().filter(|other| other.link == message.link);
        let frames: usize = sharing.map(|other| frames(other.size)).sum();
        Some(vl.bag? * (frames - usize::from(message.period.is_some())) as Nanos)
    });
    let on_arinc429 = bus.detail.downcast_ref::<Arinc429Bus>();
    let queued = on_afdx.or(on_arinc429.map(|it| it.speed.slot_nanos() * bus.messages.len() as Nanos));
    (LEAST_TRANSIT + queued.unwrap_or(0)).next_multiple_of(MILLISECOND)
}

/// How far a real number may be from the model's and still count as the same. Other values must be equal.
pub(super) fn margin(param: &Param, value: &Value) -> Option<f64> {
    let is_real = matches!(param.value_type(), ValueType::Single | ValueType::Real);
    let size = value.as_f64().filter(|_| is_real && param.name_of(value).is_none())?.abs();
    Some(match param.layout.raw_range() {
        Some(_) => param.scale.resolution().abs() / 2.0,
        None => 10f64.powi(size.max(1.0).log10().ceil() as i32 - 5),
    })
}
