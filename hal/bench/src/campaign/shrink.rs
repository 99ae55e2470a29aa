//! Making a violation as small as it can be.

use avbus_icd::time::MILLISECOND;
use avbus_icd::{Element, Nanos};

use super::fault::{Entry, Length, Planted};
use super::trial::{Class, RECOVERS, Stand};

/// It gives up on making one violation smaller after so many runs.
const MOST_RUNS: usize = 2000;

pub(super) struct Shrinker<'a> {
    pub stand: &'a Stand<'a>,
    /// In the order of the ICD, and for each element from the simplest argument on.
    pub catalog: &'a [Entry],
    /// How long the scenario takes.
    pub duration: Nanos,
    /// The check that must go on breaking.
    pub check: &'a str,
    pub runs: usize,
    /// Whether a real SUT has not come back.
    pub is_lost: bool,
}

impl Shrinker<'_> {
    /// Fewer faults, then a narrower target, a simpler argument and a shorter time, until none of that helps.
    pub fn shrink(&mut self, mut faults: Vec<Planted>) -> Vec<Planted> {
        loop {
            let before = faults.clone();
            let alone = faults.iter().filter(|_| faults.len() > 1).map(|fault| vec![fault.clone()]);
            faults = Vec::from_iter(alone).into_iter().find(|fewer| self.breaks(fewer)).unwrap_or(faults);
            for place in 0..faults.len() {
                let lesser = self.lesser_entries(&faults[place].entry);
                lesser
                    .into_iter()
                    .any(|entry| self.try_change(&mut faults, place, |fault| fault.entry = entry));
                self.shorten(&mut faults, place);
            }
            if faults == before {
                return faults;
            }
        }
    }

    fn breaks(&mut self, faults: &[Planted]) -> bool {
        if self.runs >= MOST_RUNS || self.is_lost {
            return false;
        }
        self.runs += 1;
        let trial = self.stand.trial(faults);
        self.is_lost = trial.broken.iter().any(|check| check == RECOVERS);
        trial.class == Class::Violated && trial.broken.iter().any(|check| check == self.check)
    }

    /// Keeps a change to one fault if the check still breaks.
    fn try_change(
        &mut self,
        faults: &mut Vec<Planted>,
        place: usize,
        change: impl FnOnce(&mut Planted),
    ) -> bool {
        let mut changed = faults.clone();
        change(&mut changed[place]);
        let breaks = self.breaks(&changed);
        if breaks {
            *faults = changed;
        }
        breaks
    }

    /// The same fault one level down, and then on the same element with a simpler argument.
    fn lesser_entries(&self, entry: &Entry) -> Vec<Entry> {
        let icd = self.stand.icd();
        let narrower = match entry.element {
            Element::Link(_) => icd.messages(entry.element).into_iter().map(Element::Message).collect(),
            _ => icd.children(entry.element),
        };
        let narrower = narrower.into_iter().filter(|element| !matches!(element, Element::Link(_)));
        let alike =
            || self.catalog.iter().filter(|other| (other.kind, other.network) == (entry.kind, entry.network));
        let has_kind = |element: &Element| alike().any(|other| other.element == *element);
        let simpler = alike().filter(|other| other.element == entry.element);
        let is_listed = simpler.clone().any(|other| other.argument == entry.argument);
        let simpler = simpler.take_while(|other| is_listed && other.argument != entry.argument).cloned();
        let moved = |element| Entry { element, path: icd.path(element), ..entry.clone() };
        narrower.filter(has_kind).map(moved).chain(simpler).collect()
    }

    /// To one hit, or else by halves to whole milliseconds.
    fn shorten(&mut self, faults: &mut Vec<Planted>, place: usize) {
        let longest = match faults[place].length {
            Length::OneHit => return,
            Length::For(duration) => duration,
            Length::ToTheEnd => self.duration.saturating_sub(faults[place].after),
        };
        if self.try_change(faults, place, |fault| fault.length = Length::OneHit) {
            return;
        }
        let (mut harmless, mut harmful) = (0, longest.div_ceil(MILLISECOND));
        while harmful > harmless + 1 {
            let middle = harmless.midpoint(harmful);
            let breaks =
                self.try_change(faults, place, |fault| fault.length = Length::For(middle * MILLISECOND));
            *if breaks { &mut harmful } else { &mut harmless } = middle;
        }
    }
}
