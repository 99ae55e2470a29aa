//! What is wrong with the words of an ARINC 429 line, and how often each label comes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use avbus_afdx::analysis::{Gaps, Silence, Spread};
use avbus_arinc429::{Label, LineError, Signal, Speed, Word};
use avbus_icd::{Bus, Nanos};

use super::arinc429_directory::Directory;
use super::skeleton::{duration_key, period};
use crate::analysis::{
    Analyser, Examined, LabelReport, LineReport, Scope, Statistics, Subject, Tally, Violation,
};

/// One kind of word, by its label and any SDI.
type Key = (u8, Option<u8>);

#[derive(Default)]
struct Item {
    interval: Option<RangeInclusive<Nanos>>,
    timeout: Option<Nanos>,
    silence: Silence,
    last: Option<Nanos>,
    words: u64,
    gaps: Gaps,
}

pub(super) struct LineAnalyser {
    /// With an ICD: its speed, its labels, and each message's words.
    icd: Option<(Speed, Directory, Vec<Vec<Key>>)>,
    items: BTreeMap<Key, Item>,
    statistics: bool,
    words: u64,
    last: Option<Nanos>,
    closest: Nanos,
}

fn about(label: u8, kind: &'static str, what: &'static str) -> Violation {
    Violation { subject: Subject::Label(label), ..Violation::new(kind, what) }
}

impl LineAnalyser {
    pub fn new(icd: Option<(&Bus, Speed)>, scope: &Scope) -> Self {
        let (mut items, mut keys) = (BTreeMap::new(), Vec::new());
        for message in icd.iter().flat_map(|(bus, _)| &bus.messages) {
            let expected = message.period.is_some() && scope.directions.contains(&message.direction);
            let item = || Item {
                interval: message.interval.clone(),
                timeout: message.timeout.filter(|_| expected),
                ..Item::default()
            };
            let own: Vec<_> = message.words.iter().map(|word| (word.label.0, word.sdi)).collect();
            items.extend(own.iter().map(|&key| (key, item())));
            keys.push(own);
        }
        let icd = icd.map(|(bus, speed)| (speed, Directory::new(bus), keys));
        Self { icd, items, statistics: scope.statistics, words: 0, last: None, closest: Nanos::MAX }
    }

    fn speed(&self) -> Speed {
        self.icd.as_ref().map_or(Speed::HIGH, |icd| icd.0)
    }

    /// There is none for a word that the ICD lacks.
    fn key(&self, word: Word) -> Option<Key> {
        let Some((_, directory, keys)) = &self.icd else { return Some((word.label().0, None)) };
        directory.find(word).ok().map(|address| keys[address.message][address.part])
    }
}

impl Analyser for LineAnalyser {
    fn take(&mut self, Examined { time, bytes, .. }: Examined<'_>, tally: &mut Tally) {
        let Some(signal) = Signal::from_bytes(bytes) else {
            return tally.add(time, Violation::new("truncated", "a word is cut off"));
        };
        self.words += 1;
        self.closest =
            self.last.replace(time).map_or(self.closest, |last| self.closest.min(time.saturating_sub(last)));
        let (label, error, key) = (signal.word.label().0, signal.error(self.speed()), self.key(signal.word));
        match (error, key) {
            (Some(LineError::Parity), _) => tally.add(time, about(label, "parity", LineError::Parity.name())),
            (Some(error), _) => tally.add(time, about(label, "line", error.name())),
            (None, None) => {
                tally.add(time, about(label, "unknown", "the label, with this SDI, is not in the ICD"))
            }
            (None, Some(_)) => {}
        }
        // A flawed word keeps its label's rhythm, so that it is reported once. It introduces no label, though.
        let key = key.unwrap_or((label, Some(signal.word.sdi())));
        if error.is_some() && !self.items.contains_key(&key) {
            return;
        }
        let item = self.items.entry(key).or_default();
        let gap = item.last.replace(time).map(|last| time.saturating_sub(last));
        match (item.silence.end(time, item.timeout), gap.zip(item.interval.as_ref())) {
            (Some((since, what)), _) => tally.add(since, about(label, "missing", what)),
            (_, Some((gap, limits))) if gap < *limits.start() => {
                tally.add(time, about(label, "interval", "a word comes too soon"))
            }
            (_, Some((gap, limits))) if gap > *limits.end() => {
                tally.add(time, about(label, "interval", "a word comes too late"))
            }
            _ => {}
        }
        item.words += 1;
        if self.statistics {
            item.gaps.tick(time);
        }
    }

    fn overdue(&self, now: Nanos, tally: &mut Tally) {
        for (&(label, _), item) in &self.items {
            item.silence
                .overdue(now, item.timeout)
                .into_iter()
                .for_each(|(since, what)| tally.add(since, about(label, "missing", what)));
        }
    }

    fn measure(&self, bus: &str, span: Nanos, statistics: &mut Statistics) {
        let label = |(&(label, sdi), item): (&Key, &Item)| LabelReport {
            label: Label(label).to_string(),
            sdi,
            words: item.words,
            period: item.gaps.spread().map(Into::into),
            jitter: Spread::of(item.gaps.jitter()).map(Into::into),
        };
        let slot = self.speed().slot_nanos();
        statistics.lines.extend((self.words > 0).then(|| LineReport {
            bus: bus.into(),
            words: self.words,
            speed: self.speed().0.get(),
            speed_is_assumed: self.icd.is_none() && self.closest >= Speed::LOW.slot_nanos() * 4 / 5,
            load: self.words as f64 * slot as f64 / (span + slot) as f64,
            labels: self.items.iter().filter(|(_, item)| item.words > 0).map(label).collect(),
        }));
    }

    fn skeleton(&self, bus: &str, end: Nanos) -> String {
        let mut text =
            format!("[bus.{bus}]\ntype = \"arinc429\"\ndirection = \"from-sut\"\nspeed = \"high\"\n");
        for (&(label, _), item) in &self.items {
            text += &format!("\n[bus.{bus}.message.L{0}]\nlabel = \"{0}\"\n", Label(label));
            text.extend(period(&item.gaps, end).map(|period| duration_key("period", period)));
        }
        text
    }
}
