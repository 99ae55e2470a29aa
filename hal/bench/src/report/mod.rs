//! What a scenario or a test came to.

mod files;
mod results;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use avbus_engine::{BenchStatus, FaultReport, Outcome, SutKind, Verdict};
use avbus_icd::time::{self, seconds};
use avbus_icd::{Kind, Nanos};
use serde::{Deserialize, Serialize};

pub use self::files::ReportFiles;
pub(crate) use self::files::render;
pub use self::results::Results;
use crate::Error;

/// The checks of one scenario or test, and their verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The scenario's file, the case's name, or `test`.
    pub name: String,
    /// The worst verdict of its checks; `none` if there was none.
    pub verdict: Verdict,
    /// What it ran against.
    pub sut: SutKind,
    /// The seed that repeats its random choices.
    pub seed: u64,
    /// Each check, in the order in which they were decided.
    pub checks: Vec<Checked>,
    /// What the bench lost or left out meanwhile, whether or not a check was open.
    pub bench_trouble: Vec<String>,
    /// The requirements that it says it verifies.
    pub requirements: BTreeSet<String>,
    /// Its faults.
    pub faults: Vec<FaultReport>,
    /// What a scenario or a case did with each element of the ICD that it named.
    pub elements: BTreeMap<String, Usage>,
    /// When it began, since the bench did.
    #[serde(with = "seconds")]
    pub start: Nanos,
    /// The bench at its end: time, ports, ICD hashes and counters. There is none if the bench never started.
    pub bench: Option<BenchStatus>,
    /// SVG.
    #[serde(skip)]
    pub(crate) plot: Option<String>,
}

/// One check, and where it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checked {
    /// Its source file, if it is written in Rust.
    pub file: Option<String>,
    /// Its line there, or in a scenario.
    pub line: Option<usize>,
    /// The component that made it.
    pub component: Option<String>,
    /// The section or the mode that it is in.
    pub section: Option<String>,
    /// In how many steps it had this verdict. The outcome is that of the first.
    pub times: u64,
    /// What it came to.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// What a test did with one element of the ICD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The element's level.
    pub kind: Kind,
    /// Whether it was set, given a waveform or sent.
    pub stimulated: bool,
    /// Whether a check or a component read it.
    pub checked: bool,
    /// Whether it was a fault's target.
    pub faulted: bool,
}

impl Usage {
    pub(crate) fn of(kind: Kind) -> Self {
        Self { kind, stimulated: false, checked: false, faulted: false }
    }
}

impl Report {
    pub(crate) fn new(name: &str, status: &BenchStatus) -> Self {
        Self {
            sut: status.sut,
            seed: status.seed,
            start: status.time,
            bench: Some(status.clone()),
            ..Self::empty(name)
        }
    }

    fn empty(name: &str) -> Self {
        let (verdict, seed, checks, bench_trouble, requirements, faults, elements, start, bench, plot) =
            Default::default();
        let (name, sut) = (name.into(), SutKind::Absent);
        Self {
            name,
            verdict,
            sut,
            seed,
            checks,
            bench_trouble,
            requirements,
            faults,
            elements,
            start,
            bench,
            plot,
        }
    }

    /// One that holds only an error, for what went wrong outside any test.
    pub fn of_error(name: &str, error: &Error) -> Self {
        let mut report = Self::empty(name);
        report.add(report.incident(Verdict::Error, "the bench works", error).into());
        report
    }

    pub(crate) fn add(&mut self, checked: Checked) {
        self.verdict = self.verdict.max(checked.outcome.verdict);
        self.checks.push(checked);
    }

    /// Counts the checks and the elements of a scenario as its own.
    pub(crate) fn absorb(&mut self, scenario: &Self) {
        self.elements.extend(scenario.elements.clone());
        scenario.checks.iter().for_each(|checked| self.add(checked.clone()));
    }

    /// Adds a check, or counts it with one from the same place that had the same verdict.
    pub(crate) fn tally(&mut self, new: Checked) {
        let is_like = |old: &&mut Checked| {
            (old.line, old.outcome.verdict, &old.component, &old.section, &old.file)
                == (new.line, new.outcome.verdict, &new.component, &new.section, &new.file)
        };
        match self.checks.iter_mut().rfind(is_like) {
            Some(old) => old.times += 1,
            None => self.add(new),
        }
    }

    /// An outcome that no check on the bench gave. It has the time of the last one that did.
    pub(crate) fn incident(&self, verdict: Verdict, expected: &str, seen: impl ToString) -> Outcome {
        let time = self.checks.last().map_or(self.start, |checked| checked.outcome.end);
        Outcome {
            verdict,
            expected: expected.into(),
            seen: seen.to_string(),
            start: time,
            end: time,
            sut: self.sut,
        }
    }

    /// The outcome for a fault that never hit anything: the test did not exercise what it meant to.
    pub(crate) fn idle_fault(&self, fault: &FaultReport) -> Option<Outcome> {
        (fault.hits == 0).then(|| Outcome {
            verdict: Verdict::Inconclusive,
            expected: format!("{} hits a message", fault.what),
            seen: "it never did".into(),
            start: fault.start.unwrap_or(0),
            end: fault.end.unwrap_or(0),
            sut: self.sut,
        })
    }

    /// Takes the bench's counters at the end, and notes what has gone wrong since the start.
    pub(crate) fn close(&mut self, after: BenchStatus) {
        let Some(before) = self.bench.replace(after.clone()) else { return };
        let missed = after.schedule.missed - before.schedule.missed;
        if missed > 0 {
            let worst = time::show(after.schedule.worst);
            self.bench_trouble
                .push(format!("{missed} periodic messages were left out; the worst delay so far is {worst}"));
        }
        for (before, after) in
            before.buses.iter().zip(&after.buses).filter(|(before, after)| after.dropped > before.dropped)
        {
            self.bench_trouble.push(format!(
                "{} frames or words were dropped on {}",
                after.dropped - before.dropped,
                after.path
            ));
        }
    }

    /// When it ended, since the bench began.
    pub(crate) fn end(&self) -> Nanos {
        self.bench.as_ref().map_or(self.start, |bench| bench.time)
    }

    /// Its checks by component and then by section, each part with its title and its verdict.
    pub(crate) fn parts(&self) -> Vec<(String, Verdict, Vec<&Checked>)> {
        let (mut parts, mut places) = (Vec::<(String, Verdict, Vec<_>)>::new(), BTreeMap::new());
        for checked in &self.checks {
            let place = *places.entry((&checked.component, &checked.section)).or_insert(parts.len());
            if place == parts.len() {
                let mut names =
                    Vec::from_iter([&checked.component, &checked.section].into_iter().flatten().cloned());
                names.dedup();
                parts.push((names.join(": "), Verdict::None, Vec::new()));
            }
            let (_, verdict, checks) = &mut parts[place];
            *verdict = checked.outcome.verdict.max(*verdict);
            checks.push(checked);
        }
        // Those with no title would seem to belong to the part above them.
        parts.sort_by_key(|(title, ..)| !title.is_empty());
        parts
    }

    /// The verdict line.
    pub fn summary(&self) -> String {
        let passed = self.checks.iter().filter(|checked| checked.outcome.verdict == Verdict::Pass).count();
        let checks = match self.checks.len() {
            0 => "nothing was checked".into(),
            all => format!("{passed} of {all} checks passed"),
        };
        format!("{}: {}: {checks} [{}, seed {}]", self.verdict, self.name, self.sut, self.seed)
    }
}

impl From<Outcome> for Checked {
    fn from(outcome: Outcome) -> Self {
        Self { file: None, line: None, component: None, section: None, times: 1, outcome }
    }
}

impl Checked {
    /// Its file and line, as far as it has those.
    pub(crate) fn place(&self) -> Option<String> {
        self.line
            .map(|line| self.file.as_ref().map_or(format!("line {line}"), |file| format!("{file}:{line}")))
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Outcome { verdict, expected, seen, end, .. } = &self.outcome;
        let place = self.place().map(|place| place + ": ").unwrap_or_default();
        write!(f, "{verdict:<5} {place}{expected}: {seen}")?;
        match self.times {
            1 if self.file.is_none() || *verdict == Verdict::Pass => Ok(()),
            1 => write!(f, " [at {}]", time::show(*end)),
            times => write!(f, " [{times} times, first at {}]", time::show(*end)),
        }
    }
}

/// The verdict line, then each check that did not pass. With `{:#}`, every check under its component and section.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        if f.alternate() {
            for (title, verdict, checks) in self.parts() {
                let indent =
                    if title.is_empty() { "" } else { write!(f, "\n  {verdict}: {title}").map(|()| "  ")? };
                checks.iter().try_for_each(|checked| write!(f, "\n  {indent}{checked}"))?;
            }
        } else {
            let mut others = self.checks.iter().filter(|checked| checked.outcome.verdict != Verdict::Pass);
            others.try_for_each(|checked| write!(f, "\n  {checked}"))?;
        }
        self.bench_trouble.iter().try_for_each(|trouble| write!(f, "\n  bench: {trouble}"))
    }
}
