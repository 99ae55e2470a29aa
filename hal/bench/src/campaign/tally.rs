//! What a campaign came to.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, path::Path};

use avbus_engine::SutKind;
use avbus_icd::file::{Problems, Source};
use serde::{Deserialize, Serialize};

use super::fault::Planted;
use super::trial::Trial;
use super::{Class, Shard};

/// How many runs there were of each class.
pub type Counts = BTreeMap<Class, u64>;

/// The results of a campaign.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use = "nothing fails unless this is looked at"]
pub struct Summary {
    /// The scenario's file.
    pub scenario: String,
    /// What it ran against.
    pub sut: SutKind,
    /// The seed of its choices.
    pub seed: u64,
    /// Each SUT's name, with the hash of its ICD.
    pub icds: BTreeMap<String, String>,
    /// The share of the runs that this is about.
    pub shard: Shard,
    /// How many runs that is. Fewer were made if a real SUT did not recover.
    pub planned: u64,
    /// All runs that were made.
    pub runs: Counts,
    /// Those with one fault, by its target and its kind. A kind on one network has that after a space.
    pub matrix: BTreeMap<String, BTreeMap<String, Counts>>,
    /// The violations, grouped.
    pub findings: Vec<Finding>,
    /// What went wrong with the bench, for the first few runs in which something did.
    pub bench_errors: Vec<String>,
}

/// The violations that have one target, and broke one check first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Finding {
    /// That check's line, after the name of any section.
    pub check: String,
    /// The path of the faults' target, or of both.
    pub target: String,
    /// The kinds of fault that broke it.
    pub kinds: BTreeSet<String>,
    /// In how many runs.
    pub runs: u64,
    /// Whether the baseline has it, with all of those kinds.
    pub is_accepted: bool,
    /// The smallest faults that were found to break it, as a scenario's lines.
    pub faults: Vec<String>,
    /// What the check saw with those.
    pub seen: String,
    /// The name of the scenario that has them. Its recording ends in `.pcapng`.
    pub reproducer: String,
    /// Whether that failed again when it was run for its recording.
    pub is_reproduced: bool,
    /// SVG.
    #[serde(skip)]
    pub(super) plot: Option<String>,
}

/// The findings of an earlier campaign.
#[derive(Default, Deserialize)]
pub(super) struct Baseline {
    findings: Vec<Finding>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Problems> {
        let source = Source::read(path)?;
        serde_json::from_str(source.text()).map_err(|error| {
            let hint = "a baseline is the `campaign.json` of an earlier campaign";
            Problems(vec![source.problem(0..0, format!("this is no baseline: {error}"), hint)])
        })
    }

    fn has(&self, check: &str, target: &str, kind: &str) -> bool {
        self.findings
            .iter()
            .any(|old| (&*old.check, &*old.target) == (check, target) && old.kinds.contains(kind))
    }
}

const MOST_ERRORS: usize = 20;

pub(super) struct Tally<'a> {
    pub summary: Summary,
    baseline: &'a Baseline,
    places: BTreeMap<(String, String), usize>,
    /// For each finding, the first run that shows what is new in it.
    pub examples: Vec<Vec<Planted>>,
}

impl<'a> Tally<'a> {
    pub fn new(summary: Summary, baseline: &'a Baseline) -> Self {
        Self { summary, baseline, places: BTreeMap::new(), examples: Vec::new() }
    }

    pub fn add(&mut self, faults: Vec<Planted>, trial: Trial) {
        let Summary { runs, matrix, findings, bench_errors, .. } = &mut self.summary;
        *runs.entry(trial.class).or_default() += 1;
        if let [only] = &faults[..] {
            let cell =
                matrix.entry(only.entry.path.clone()).or_default().entry(only.entry.column()).or_default();
            *cell.entry(trial.class).or_default() += 1;
        }
        let joined = |part: fn(&Planted) -> String| Vec::from_iter(faults.iter().map(part)).join(" + ");
        if trial.class == Class::BenchError && bench_errors.len() < MOST_ERRORS {
            bench_errors.push(format!("{}: {}", joined(Planted::to_string), trial.seen));
        }
        let Some(check) = trial.broken.into_iter().next().filter(|_| trial.class == Class::Violated) else {
            return;
        };

        let (target, kind) = (joined(|fault| fault.entry.path.clone()), joined(|fault| fault.entry.column()));
        let is_accepted = self.baseline.has(&check, &target, &kind);
        let place = *self.places.entry((check.clone(), target.clone())).or_insert(findings.len());
        if place == findings.len() {
            findings.push(Finding { check, target, is_accepted: true, ..Finding::default() });
            self.examples.push(Vec::new());
        }
        let finding = &mut findings[place];
        if finding.runs == 0 || finding.is_accepted && !is_accepted {
            (self.examples[place], finding.seen) = (faults, trial.seen);
        }
        finding.is_accepted &= is_accepted;
        finding.kinds.insert(kind);
        finding.runs += 1;
    }
}

impl Summary {
    /// How many runs had this class.
    pub fn count(&self, class: Class) -> u64 {
        self.runs.get(&class).copied().unwrap_or(0)
    }

    /// The findings that the baseline lacks.
    pub fn new_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.is_accepted)
    }

    /// What `busctl` ends with: 1 for a new finding, 3 for a bench error, 1 if it stopped early or no fault hit.
    pub fn exit_status(&self) -> u8 {
        let made: u64 = self.runs.values().sum();
        match self.new_findings().next() {
            Some(_) => 1,
            None if self.count(Class::BenchError) > 0 => 3,
            None => u8::from(made < self.planned || made > 0 && self.count(Class::NotExercised) == made),
        }
    }

    /// The verdict line.
    pub fn headline(&self) -> String {
        let made: u64 = self.runs.values().sum();
        let classes = Vec::from_iter(self.runs.iter().rev().map(|(class, count)| format!("{count} {class}")));
        let of = if made < self.planned { format!(" of {}", self.planned) } else { String::new() };
        let shard =
            if self.shard == Shard::WHOLE { String::new() } else { format!(", shard {}", self.shard) };
        let (all, new) = (self.findings.len(), self.new_findings().count());
        let findings = format!("{all} finding{}", if all == 1 { "" } else { "s" });
        let findings = if new < all { format!("{findings}, {new} new") } else { findings };
        format!(
            "{}: {findings} in {made}{of} runs ({}) [{}, seed {}{shard}]",
            self.scenario,
            classes.join(", "),
            self.sut,
            self.seed
        )
    }
}

/// Each reproducer of a new finding, the bench's errors, and the verdict line.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = BTreeSet::new();
        for finding in self.new_findings().filter(|finding| shown.insert(&finding.reproducer)) {
            let again = if finding.is_reproduced { "" } else { " (not seen again)" };
            writeln!(f, "{}{again}", finding.reproducer)?;
            finding.faults.iter().try_for_each(|fault| writeln!(f, "  {fault}"))?;
            writeln!(f, "  breaks {}\n  {}\n", finding.check, finding.seen)?;
        }
        self.bench_errors.iter().try_for_each(|error| writeln!(f, "bench error: {error}"))?;
        f.write_str(&self.headline())
    }
}

/// A `#[test]` function that returns it fails where `busctl campaign` would.
impl std::process::Termination for Summary {
    fn report(self) -> std::process::ExitCode {
        println!("{self}");
        self.exit_status().into()
    }
}
