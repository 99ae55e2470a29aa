//! Which faults each run has. That follows from its number alone, so no list of runs is ever kept.

use std::collections::BTreeSet;

use avbus_engine::{Command, Random, Reply, Side};
use avbus_icd::time::{MILLISECOND, from_duration, show};
use avbus_icd::{Element, Icd, Kind, Nanos, Reason, Refusal, suggest};

use super::Settings;
use super::catalog::Deriver;
use super::fault::{Entry, Planted};
use crate::connection::Mode;
use crate::{Bench, Failure, Result};

/// The default instants, in hundredths of the scenario.
const SHARES: [Nanos; 4] = [10, 35, 60, 85];
const MOST_PAIRS: u64 = 1 << 40;
/// So many faults are put to the bench at a time.
const BATCH: usize = 2000;

pub(super) struct Schedule {
    /// Every fault that the bench can do, also those that the settings leave out: shrinking may lead there.
    pub catalog: Vec<Entry>,
    /// The place of each that is tried, with how many lengths those before it have.
    chosen: Vec<(usize, u64)>,
    pub instants: Vec<Nanos>,
    /// How many runs with one fault there could be, and how many there are.
    possible: u64,
    pub singles: u64,
    pub pairs: u64,
    /// A budget takes every so many runs, round and round, from some first one.
    stride: (u64, u64),
    random: Random,
}

impl Schedule {
    pub fn new(
        catalog: Vec<Entry>,
        icd: &Icd,
        settings: &Settings,
        duration: Nanos,
        seed: u64,
    ) -> Result<Self, Refusal> {
        let mut targets = BTreeSet::new();
        for glob in &settings.targets {
            targets.extend(icd.glob(glob, &Kind::ALL, |_| true)?);
        }
        let kinds = BTreeSet::from_iter(catalog.iter().map(|entry| entry.kind));
        if let Some(kind) = settings.kinds.iter().find(|kind| !kinds.contains(&*kind.to_lowercase())) {
            let hint = format!(
                "{}; a fault whose value looks valid needs --lies",
                suggest(kind, kinds.iter().copied())
            );
            return Err(
                Refusal::new(Reason::Unknown, format!("this campaign has no fault `{kind}`")).hint(hint)
            );
        }
        let link = |element| {
            icd.messages(element).first().and_then(|&id| Some(avbus_icd::LinkId(id.0, icd[id].link?)))
        };
        let is_target = |element: Element| {
            let link = link(element).filter(|_| matches!(element.kind(), Kind::Message | Kind::Param));
            targets.is_empty()
                || icd.ancestry(element).chain(link.map(Element::Link)).any(|above| targets.contains(&above))
        };
        let is_kind = |kind| {
            settings.kinds.is_empty() || settings.kinds.iter().any(|one| one.eq_ignore_ascii_case(kind))
        };
        let (mut chosen, mut lengths) = (Vec::new(), 0);
        for (place, entry) in
            catalog.iter().enumerate().filter(|(_, entry)| is_kind(entry.kind) && is_target(entry.element))
        {
            chosen.push((place, lengths));
            lengths += entry.lengths.len() as u64;
        }

        let instants = instants(settings, duration)?;
        let (possible, random) = (lengths * instants.len() as u64, Random::new(seed).named("campaign"));
        let singles = settings.budget.unwrap_or(possible).min(possible);
        if possible == 0 || singles + settings.pairs.min(1) == 0 {
            let refusal = Refusal::new(Reason::Conflict, "this campaign has nothing to run");
            return Err(refusal
                .hint("a fault needs something that the bench sends or forwards, on a bus that is not off"));
        }
        if settings.pairs > MOST_PAIRS {
            return Err(Refusal::new(Reason::OutOfRange, format!("a campaign can have {MOST_PAIRS} pairs")));
        }
        // The golden ratio spreads any number of steps evenly.
        let step = ((possible as f64 * 0.618) as u64..).find(|&step| coprime(step, possible)).unwrap_or(1);
        let stride = if singles < possible { (step, random.draw().u64(..possible)) } else { (1, 0) };
        Ok(Self { catalog, chosen, instants, possible, singles, pairs: settings.pairs, stride, random })
    }

    pub fn runs(&self) -> u64 {
        self.singles + self.pairs
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.chosen.iter().map(|&(place, _)| &self.catalog[place])
    }

    pub fn faults(&self, run: u64) -> Vec<Planted> {
        if run < self.singles {
            let place = (u128::from(run) * u128::from(self.stride.0) + u128::from(self.stride.1))
                % u128::from(self.possible);
            return vec![self.single(place as u64)];
        }
        let mut random = self.random.at(run - self.singles).draw();
        let first = random.u64(..self.possible);
        let second = (first + random.u64(1..self.possible.max(2))) % self.possible;
        vec![self.single(first.min(second)), self.single(first.max(second))]
    }

    fn single(&self, place: u64) -> Planted {
        let instants = self.instants.len() as u64;
        let (length, after) = (place / instants, self.instants[(place % instants) as usize]);
        let (entry, before) = self.chosen[self.chosen.partition_point(|&(_, before)| before <= length) - 1];
        let entry = self.catalog[entry].clone();
        Planted { length: entry.lengths[(length - before) as usize], entry, after }
    }
}

fn coprime(one: u64, other: u64) -> bool {
    if other == 0 { one == 1 } else { coprime(other, one % other) }
}

fn instants(settings: &Settings, duration: Nanos) -> Result<Vec<Nanos>, Refusal> {
    let mut instants = Vec::from_iter(settings.instants.iter().copied().map(from_duration));
    if let Some(&late) = instants.iter().find(|&&instant| instant >= duration) {
        let message = format!(
            "a fault at {} would come after the scenario, which takes {}",
            show(late),
            show(duration)
        );
        return Err(Refusal::new(Reason::OutOfRange, message));
    }
    if instants.is_empty() {
        // To two digits, so that on real ports every run of the scenario gives the same.
        let grain = 10u64.pow(duration.max(1).ilog10().saturating_sub(1)).max(MILLISECOND);
        let duration = (duration + grain / 2) / grain * grain;
        instants.extend(SHARES.map(|share| duration / 100 * share));
    }
    instants.sort_unstable();
    instants.dedup();
    Ok(instants)
}

/// Every fault that `bench` takes, in the order of the ICD.
pub(super) fn catalog(bench: &Bench, icd: &Icd, builder: &crate::Builder, lies: bool) -> Result<Vec<Entry>> {
    let mut session = bench.shared.lock();
    let Reply::Elements(all) = session.ask(Command::List)? else {
        return Err(Failure::unexpected_reply().into());
    };
    let mut accepted = |specs: Vec<_>| -> Result<Vec<bool>> {
        let mut accepted = vec![true; specs.len()];
        let refused = session.request(specs.into_iter().map(Command::Inject).collect(), Mode::DryRun)?.err();
        refused.into_iter().flatten().for_each(|refused| accepted[refused.index] = false);
        Ok(accepted)
    };

    let mut passing = BTreeSet::new();
    for message in all.iter().filter(|found| found.element.kind() == Kind::Message && !found.off) {
        let stop = avbus_engine::FaultSpec::new(message.path.as_str().into(), avbus_engine::Effect::Stop);
        if message.side == Some(Side::Tx) || accepted(vec![stop])?[0] {
            passing.insert(message.element);
        }
    }
    let passes = |message| passing.contains(&Element::Message(message));
    let deriver = Deriver { icd, bus_types: &builder.bus_types, lies, passes: &passes };
    let (mut ideas, mut catalog) =
        (icd.elements().flat_map(|element| deriver.entries(element)).peekable(), Vec::new());
    while ideas.peek().is_some() {
        let batch = Vec::from_iter(ideas.by_ref().take(BATCH));
        let accepted = accepted(batch.iter().map(Entry::spec).collect())?;
        catalog.extend(
            batch.into_iter().zip(accepted).filter_map(|(entry, is_accepted)| is_accepted.then_some(entry)),
        );
    }
    Ok(catalog)
}
