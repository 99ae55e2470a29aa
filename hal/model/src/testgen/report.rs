//! The tests of a model, and what became of each mutant.

use std::fmt::{self, Write};
use std::time::Duration;

use avbus_icd::file::{Problem, Source};
use avbus_icd::time::from_duration;
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;

use super::script::{Line, duration, in_shell};
use crate::Model;
use crate::files::Span;

/// How many of a test's titles its scenario lists.
const MOST_TITLES: usize = 10;

/// The result of [`Model::tests`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Tests {
    /// The contract tests, and then those that only mutants called for.
    pub tests: Vec<Test>,
    /// In the order of the model's text.
    pub mutants: Vec<Mutant>,
    /// How much sooner or later than the model a unit may act.
    pub tolerance: Duration,
    pub(super) model: Model,
}

/// Why a test was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// To fire a transition, and see its effect.
    Contract,
    /// To tell a mutant from the model.
    Mutation,
}

/// One test. It expects a unit in its first states.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Test {
    /// Such as `contract_01`.
    pub name: String,
    /// Why it was made.
    pub purpose: Purpose,
    /// The transitions or the mutants that it stands for.
    pub titles: Vec<String>,
    /// How long it takes, in milliseconds.
    pub ms: u64,
    /// Whether it ends with the unit as it found it. Otherwise a real unit must be reset before the next test.
    pub returns: bool,
    /// What it does.
    pub lines: Vec<Line>,
}

/// What a mutant changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MutantKind {
    /// A transition is left out.
    Missing,
    /// A transition leads to another state.
    Target,
    /// A condition is left out, negated, or lacks an operand.
    Guard,
    /// An output or an assignment has another value.
    Output,
    /// An operator becomes another.
    Operator,
    /// A number is a little off.
    Constant,
    /// A timer is longer or shorter.
    Time,
    /// A bad status is taken for an answer.
    Status,
    /// One action is left out.
    Action,
}

/// What became of a mutant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "fate", rename_all = "lowercase")]
pub enum Fate {
    /// A test fails against it.
    Killed {
        /// That test's name.
        test: String,
    },
    /// No test could tell it from the model.
    Equivalent {
        /// Why not.
        why: String,
    },
    /// No test was found, and no proof that there is none.
    Undecided {
        /// What stood in the way.
        why: String,
    },
    /// It would stop its bench, by a loop or a value out of range. It does not count.
    Invalid,
}

/// A model with one mistake.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mutant {
    /// Its place in [`Tests::mutants`], from 1.
    pub number: usize,
    /// What it changes.
    pub kind: MutantKind,
    /// Where, as `file:line`.
    pub place: String,
    /// What the model has there.
    pub original: String,
    /// What the mutant has.
    pub replacement: String,
    /// What became of it.
    #[serde(flatten)]
    pub fate: Fate,
    #[serde(skip)]
    pub(super) span: Span,
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { place, original, replacement, .. } = self;
        match self.kind {
            MutantKind::Missing | MutantKind::Action => write!(f, "{place}: without `{original}`"),
            _ => write!(
                f,
                "{place}: `{}` for `{original}`",
                Vec::from_iter(replacement.split_whitespace()).join(" ")
            ),
        }
    }
}

/// How many mutants met each [`Fate`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Score {
    pub killed: usize,
    pub equivalent: usize,
    pub undecided: usize,
    pub invalid: usize,
}

impl Score {
    /// The share that is killed, of those that are killed or undecided.
    pub fn share(&self) -> Option<f64> {
        Some(self.killed + self.undecided).filter(|&all| all > 0).map(|all| self.killed as f64 / all as f64)
    }
}

impl Tests {
    /// The first line of each scenario.
    pub const MARK: &str = "# Written by `busctl model tests`.";

    /// A template for [`Tests::render`] that gives one file of Rust tests.
    pub const RUST: &str = include_str!("rust.jinja");

    /// Counts the mutants.
    pub fn score(&self) -> Score {
        let mut score = Score::default();
        for mutant in &self.mutants {
            *match mutant.fate {
                Fate::Killed { .. } => &mut score.killed,
                Fate::Equivalent { .. } => &mut score.equivalent,
                Fate::Undecided { .. } => &mut score.undecided,
                Fate::Invalid => &mut score.invalid,
            } += 1;
        }
        score
    }

    /// The text of a test's `.scenario` file.
    pub fn scenario(&self, test: &Test) -> String {
        let tolerance = duration(from_duration(self.tolerance));
        let mut text = format!("{}\n# The unit may be {tolerance} early or late.\n", Self::MARK);
        let (verb, more) = (test.purpose.verb(), test.titles.len().saturating_sub(MOST_TITLES));
        for title in test.titles.iter().take(MOST_TITLES) {
            let _ = writeln!(text, "# {verb} {}", title.replace(char::is_control, " "));
        }
        text.extend((more > 0).then(|| format!("# … and {more} more\n")));
        text.extend((!test.returns).then_some("# Reset the unit after this test.\n"));
        test.lines.iter().for_each(|line| _ = writeln!(text, "{line}"));
        text
    }

    /// The text of a mutant's `.model` file, with all that the model includes.
    pub fn mutant_text(&self, mutant: &Mutant) -> String {
        self.model.program.facts.files.edited(0, mutant.span, &mutant.replacement)
    }

    /// Fills in a Jinja template. `model` and `icds` are the paths by which its tests are to find those files.
    pub fn render(&self, template: &Source, model: &str, icds: &[String]) -> Result<String, Box<Problem>> {
        let mut jinja = Environment::new();
        jinja.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        jinja.set_keep_trailing_newline(true);
        jinja.set_trim_blocks(true);
        jinja.set_lstrip_blocks(true);
        jinja.add_filter("rust", |text: &str| format!("{text:?}"));
        jinja.add_filter("shell", |text: &str| in_shell(text, ""));
        let tolerance_ms = self.tolerance.as_millis() as u64;
        let context = context! { model, icds, tolerance_ms, tests => self.tests, mutants => self.mutants };
        jinja.render_str(template.text(), context).map_err(|error| {
            let cause = error
                .detail()
                .map_or_else(|| error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()));
            let hint = "a template has `model`, `icds`, `tolerance_ms`, `tests` and `mutants`";
            Box::new(template.problem(error.range().unwrap_or_default(), cause, hint))
        })
    }
}

impl Purpose {
    fn verb(self) -> &'static str {
        match self {
            Self::Contract => "It tests",
            Self::Mutation => "It kills",
        }
    }
}
