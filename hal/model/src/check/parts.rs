//! Cutting a model into parts that can be searched one by one, each with all that it depends on.

use std::collections::{BTreeMap, BTreeSet};

use crate::program::{Deed, Place, Program, Role};

pub(crate) struct Parts<'a> {
    program: &'a Program,
    writers: BTreeMap<Place, Vec<usize>>,
}

impl<'a> Parts<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut writers = BTreeMap::<_, Vec<_>>::new();
        for (id, rule) in program.rules.iter().enumerate() {
            rule.deeds().filter_map(Deed::place).for_each(|place| writers.entry(place).or_default().push(id));
        }
        Self { program, writers }
    }

    pub fn writers(&self, place: Place) -> &[usize] {
        self.writers.get(&place).map_or(&[], |rules| rules)
    }

    /// Some places, and all that their writers read or write, and so on.
    pub fn cone(&self, seeds: impl IntoIterator<Item = Place>) -> BTreeSet<Place> {
        let (mut cone, mut open) = (BTreeSet::new(), Vec::from_iter(seeds));
        while let Some(place) = open.pop() {
            if cone.insert(place) {
                open.extend(
                    self.writers(place)
                        .iter()
                        .flat_map(|&rule| self.program.places(&self.program.rules[rule])),
                );
            }
        }
        cone
    }

    /// The places and the rules of each part. Every variable and every rule is in one at least.
    pub fn all(&self) -> Vec<(BTreeSet<Place>, Vec<usize>)> {
        let program = self.program;
        let places = (0..program.facts.slots.len()).map(Place::Slot).chain(self.writers.keys().copied());
        let mut cones = Vec::<BTreeSet<Place>>::new();
        for place in places {
            if !cones.iter().any(|cone| cone.contains(&place)) {
                let new = self.cone([place]);
                cones.retain(|cone| !cone.is_subset(&new));
                cones.push(new);
            }
        }
        let rules = |cone: &BTreeSet<Place>| {
            cone.iter().flat_map(|&place| self.writers(place)).copied().collect::<Vec<_>>()
        };
        let mut parts: Vec<_> =
            cones.into_iter().map(|cone| (rules(&cone), cone)).map(|(rules, cone)| (cone, rules)).collect();
        // A rule that only sends or traces joins a part if it belongs to a state. Otherwise its inputs would multiply
        // the work in every state.
        for (id, rule) in program
            .rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| rule.deeds().all(|deed| deed.place().is_none()))
        {
            let has_home = program.needs(rule).next().is_some();
            match parts
                .iter_mut()
                .find(|(cone, _)| has_home && program.places(rule).all(|place| cone.contains(&place)))
            {
                Some((_, rules)) => rules.push(id),
                None => {
                    let cone = self.cone(program.places(rule));
                    let rules = rules(&cone).into_iter().chain([id]).collect();
                    parts.push((cone, rules));
                }
            }
        }
        for (_, rules) in &mut parts {
            rules.sort_unstable();
            rules.dedup();
        }
        parts
    }

    /// The `var`s on which no guard depends, nor any of these `other` formulas, sorted.
    pub fn idle(&self, other: impl Iterator<Item = usize>) -> Vec<usize> {
        let program = self.program;
        let mut open: Vec<_> =
            program.reads(program.rules.iter().flat_map(|rule| rule.guards()).chain(other)).collect();
        let mut needed = BTreeSet::new();
        while let Some(slot) = open.pop() {
            if needed.insert(slot) {
                let deeds =
                    self.writers(Place::Slot(slot)).iter().flat_map(|&rule| program.rules[rule].deeds());
                open.extend(program.reads(
                    deeds.filter(|deed| deed.place() == Some(Place::Slot(slot))).filter_map(Deed::formula),
                ));
            }
        }
        let slots = program.facts.slots.iter().enumerate();
        slots
            .filter(|(slot, it)| it.role == Role::Var && !needed.contains(slot))
            .map(|(slot, _)| slot)
            .collect()
    }
}
