//! What a scenario or a test came to.

use std::fmt;

use avbus_engine::{BenchStatus, FaultReport, Outcome, SutKind, Verdict};
use avbus_icd::time;
use serde::Serialize;

/// The checks of one scenario or test, and their verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The scenario's file, or `test`.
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
}

/// One check, and where it stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// Its line in a scenario.
    pub line: Option<usize>,
    /// The `section` above that line.
    pub section: Option<String>,
    /// What it came to.
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Report {
    pub(crate) fn new(name: &str, status: &BenchStatus) -> Self {
        let (sut, seed) = (status.sut, status.seed);
        Self {
            name: name.into(),
            verdict: Verdict::None,
            sut,
            seed,
            checks: Vec::new(),
            bench_trouble: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, checked: Checked) {
        self.verdict = self.verdict.max(checked.outcome.verdict);
        self.checks.push(checked);
    }

    /// An outcome that no check on the bench gave. It has the time of the last one that did.
    pub(crate) fn incident(&self, verdict: Verdict, expected: &str, seen: impl ToString) -> Outcome {
        let time = self.checks.last().map_or(0, |checked| checked.outcome.end);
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

    pub(crate) fn note_trouble(&mut self, before: &BenchStatus, after: &BenchStatus) {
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
        Self { line: None, section: None, outcome }
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Outcome { verdict, expected, seen, .. } = &self.outcome;
        let line = self.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        write!(f, "{verdict:<5} {line}{expected}: {seen}")
    }
}

/// The verdict line, then each check that did not pass.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        let mut others = self.checks.iter().filter(|checked| checked.outcome.verdict != Verdict::Pass);
        others.try_for_each(|checked| write!(f, "\n  {checked}"))?;
        self.bench_trouble.iter().try_for_each(|trouble| write!(f, "\n  bench: {trouble}"))
    }
}
