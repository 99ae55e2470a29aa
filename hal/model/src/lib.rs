//! Equipment models: a few lines of text that emulate a unit.
//!
//! A [`Model`] is compiled once against an ICD. An [`Instance`] is one run of it, and is cheap to make. Most users
//! want `avbus::model`, which puts models on a bench.

mod check;
mod compile;
mod files;
mod graph;
mod instance;
mod machine;
mod program;
mod search;
mod syntax;
mod testgen;

use std::path::Path;
use std::sync::Arc;

use avbus_engine::Command;
use avbus_icd::file::{Problem, Problems, Source};
use avbus_icd::{Direction, Icd, MessageId, ParamId, Refusal};

pub use self::check::{Check, Finding, FindingKind};
pub use self::instance::{Act, Instance};
use self::program::Program;
pub use self::testgen::{Fate, Line, Mutant, MutantKind, Purpose, Score, Term, Test, Tests};

/// Turns the words of a verb, such as `inject --stop AFDX1`, into a command. Files are found from the folder.
pub type VerbReader<'a> = &'a dyn Fn(Vec<String>, &Path) -> Result<Command, Refusal>;

/// A compiled model. Copies share everything.
#[derive(Clone)]
pub struct Model {
    program: Program,
}

impl Model {
    /// Compiles a file and those that it includes, and reports every mistake in them.
    pub fn compile(source: Source, icd: Arc<Icd>, verbs: VerbReader<'_>) -> Result<Self, Problems> {
        compile::compile(source, icd, verbs).map(|program| Self { program })
    }

    /// Its file's name.
    pub fn name(&self) -> &str {
        self.program.facts.files.0[0].source.name()
    }

    /// The text of its file, and of each that it includes.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.program.facts.files.0.iter().map(|file| file.source.text())
    }

    /// What it was compiled against.
    pub fn icd(&self) -> &Arc<Icd> {
        &self.program.facts.icd
    }

    /// The messages that it reads.
    pub fn messages(&self) -> &[MessageId] {
        &self.program.facts.messages
    }

    /// The parameters of its `output` and `set` lines, each with whether it is an output.
    pub fn driven(&self) -> impl Iterator<Item = (ParamId, bool)> {
        self.program.facts.driven.iter().map(|driven| (driven.param, driven.is_output))
    }

    /// Which way the first thing that it sends travels. That is `from-sut` for a model of the SUT.
    pub fn sends(&self) -> Option<Direction> {
        let facts = &self.program.facts;
        let ordered = facts.orders.iter().filter_map(|order| order.message);
        facts
            .driven
            .iter()
            .map(|driven| driven.param.0)
            .chain(ordered)
            .next()
            .map(|id| facts.icd[id].direction)
    }

    /// The verbs among its actions.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.program.facts.orders.iter().map(|order| &order.command)
    }

    /// Points at the line that first drives the parameter at this place among [`Model::driven`].
    pub fn blame_driven(&self, place: usize, refusal: Refusal) -> Problem {
        self.program.facts.files.refused(self.program.facts.driven[place].span, refusal)
    }

    /// Points at the verb at this place among [`Model::commands`].
    pub fn blame_command(&self, place: usize, refusal: Refusal) -> Problem {
        self.program.facts.files.refused(self.program.facts.orders[place].span, refusal)
    }
}
