//! `busctl model`

mod check;
mod graph;
mod tests;

use std::path::PathBuf;

use avbus::model::Model;
use avbus::{Builder, Result};
use clap::{Args, Subcommand};

use crate::options::IcdOptions;
use crate::{Context, Output};

#[derive(Subcommand)]
pub enum Verb {
    /// Check an equipment model, draw it, or write tests from it
    #[command(subcommand)]
    Model(Task),
}

#[derive(Subcommand)]
pub enum Task {
    /// Find mistakes, ambiguities, dead ends, and what can never happen
    Check(check::Check),
    /// Draw the states and transitions, as DOT or Mermaid
    Graph(graph::Graph),
    /// Write contract tests and mutation tests, which compare a unit with its model
    Tests(tests::Generate),
}

impl Verb {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        match self {
            Self::Model(Task::Check(check)) => check.run(context, output),
            Self::Model(Task::Graph(graph)) => graph.run(context, output),
            Self::Model(Task::Tests(tests)) => tests.run(context, output),
        }
    }
}

/// A model and its ICDs.
#[derive(Args)]
struct Subject {
    /// The model
    #[arg(value_name = "MODEL")]
    file: PathBuf,
    #[command(flatten)]
    icds: IcdOptions,
}

impl Subject {
    fn load(self, builder: Builder) -> Result<Model> {
        self.icds.apply(builder).load_model(self.file)
    }
}
