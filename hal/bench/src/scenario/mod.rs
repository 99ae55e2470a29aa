//! Scenarios: text files of `busctl` commands.

mod faulted;
mod parcel;
mod parse;
mod play;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use avbus_engine::{Command, Reply};
use avbus_icd::Refusal;
use avbus_icd::file::{Problem, Problems, Source};

pub(crate) use self::parcel::Parcel;
use crate::connection::Answer;
use crate::{Checked, Failure, Report, Result};

/// A scenario, split into its lines. [`Bench::run`](crate::Bench::run) reports what is wrong with any of them
/// before the first one runs.
#[derive(Clone)]
pub struct Scenario {
    source: Source,
    /// Where the files that it names are.
    folder: PathBuf,
    lines: Vec<Line>,
    /// The lines that could not be read. They are reported with those that only a bench can find wrong.
    unreadable: Vec<Problem>,
}

#[derive(Clone)]
struct Line {
    number: usize,
    /// The name of the `section` above it.
    section: Option<Arc<str>>,
    /// Where it is in the text, without the space around it.
    span: Range<usize>,
    step: Step,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Step {
    Command(Command),
    /// `wait --until`: a check that can fail, but whose success proves nothing.
    Until(Command),
    Section(String),
    Prompt(String),
    Verifies(Vec<String>),
}

impl Step {
    fn command(&self) -> Option<&Command> {
        match self {
            Self::Command(command) | Self::Until(command) => Some(command),
            Self::Section(_) | Self::Prompt(_) | Self::Verifies(_) => None,
        }
    }
}

impl Scenario {
    /// Reads a file. Files that it names are found from its folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Problems> {
        let path = path.as_ref();
        Ok(parse::scenario(Source::read(path)?, path.parent().unwrap_or(Path::new(""))))
    }

    /// Takes text that is in memory, under a name for messages and reports.
    pub fn from_text(name: &str, text: &str) -> Self {
        parse::scenario(Source::new(name, text), Path::new(""))
    }

    /// Its file's name.
    pub fn name(&self) -> &str {
        self.source.name()
    }

    /// Reports every mistake in `scenarios`, given a way to try commands without carrying them out.
    pub(crate) fn check_all(
        scenarios: &[Self],
        mut dry_run: impl FnMut(Vec<Command>) -> Result<Answer>,
    ) -> Result<()> {
        let mut all = Vec::new();
        for scenario in scenarios {
            let lines: Vec<_> = scenario.lines.iter().filter(|line| line.step.command().is_some()).collect();
            let commands = lines.iter().filter_map(|line| line.step.command().cloned());
            let answer =
                dry_run([Command::BeginScenario { seed: None }].into_iter().chain(commands).collect())?;
            let mut problems = scenario.unreadable.clone();
            for refused in answer.err().unwrap_or_default() {
                let line = lines.get(refused.index.wrapping_sub(1)).ok_or_else(Failure::unexpected_reply)?;
                problems.push(scenario.problem(line.span.clone(), refused.refusal));
            }
            problems.sort_by_key(|problem| problem.line);
            all.extend(problems);
        }
        Ok(Problems::check(all)?)
    }

    /// A problem on a line, pointing at the culprit if that is to be found there.
    fn problem(&self, line: Range<usize>, refusal: Refusal) -> Problem {
        let text = &self.source.text()[line.clone()];
        // After the verb if it is there, or the `e` of `set` would be blamed for a value `e`.
        let verb = text.find(' ').unwrap_or(0);
        let found = refusal.culprit.as_ref().and_then(|culprit| {
            let start = line.start + text[verb..].find(culprit).map(|at| verb + at).or(text.find(culprit))?;
            Some(start..start + culprit.len())
        });
        self.source.problem(found.unwrap_or(line), "", "").with(refusal)
    }
}

/// What happens in a scenario, as it happens.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A `section` line was reached.
    Section(&'a str),
    /// A line that is no check was carried out.
    Command {
        /// The line as it is written.
        text: &'a str,
        /// What the bench answered.
        reply: &'a Reply,
    },
    /// A check was decided.
    Check(&'a Checked),
    /// A scenario is over.
    Verdict(&'a Report),
}

/// Whoever sits at the bench.
pub trait Operator {
    /// Is shown what happens.
    fn show(&mut self, progress: Progress<'_>);

    /// Is asked at a `prompt` line. Without consent the scenario ends there, as `inconclusive` at best.
    fn consents(&mut self, prompt: &str) -> bool;
}

/// Nobody: sees nothing, and consents to nothing.
#[derive(Clone, Copy, Debug)]
pub struct Unattended;

impl Operator for Unattended {
    fn show(&mut self, _: Progress<'_>) {}

    fn consents(&mut self, _: &str) -> bool {
        false
    }
}
