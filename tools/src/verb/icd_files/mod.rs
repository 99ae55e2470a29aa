//! The verbs that convert and compare ICD files.

mod diff;
mod dissector;
mod ecic;
mod export;
mod import;
mod schema;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use avbus::{Failure, Part, Reason, Refusal, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::output::message;
use crate::{Context, Output};

#[derive(Subcommand)]
pub enum Verb {
    /// Make an ICD from a CSV file, an XLSX workbook or a parameter file of NI VeriStand
    Import(Box<import::Import>),
    /// Write an ICD as a CSV file or an XLSX workbook that imports back to the same ICD, or as ED-247 ECIC files
    Export(export::Export),
    /// Show what changed between two revisions of an ICD; the exit status is 1 if anything did
    Diff(diff::Diff),
    /// Write the JSON Schema of ICD files, for editors
    Schema(schema::Schema),
    /// Write a Lua plugin with which Wireshark shows an ICD's names and values
    Dissector(dissector::Dissector),
}

impl Verb {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        match self {
            Self::Import(import) => import.run(output),
            Self::Export(export) => export.run(context, output),
            Self::Diff(diff) => diff.run(context, output),
            Self::Schema(schema) => schema.run(output),
            Self::Dissector(dissector) => dissector.run(context, output),
        }
    }
}

/// Where a text goes.
#[derive(Args)]
pub(super) struct Destination {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    overwrite: bool,
}

impl Destination {
    /// Writes `text`, and gives what `--json` says of that.
    pub(super) fn write(&self, text: &str, output: &mut Output) -> Result<serde_json::Value> {
        match &self.output {
            Some(path) => save(path, text.as_bytes(), self.overwrite),
            None => {
                output.line(text.trim_end());
                Ok(json!({ "text": text }))
            }
        }
    }
}

fn exists_already(path: &Path) -> Refusal {
    Refusal::new(Reason::Conflict, format!("{} already exists", path.display()))
        .hint("choose another name, or add --overwrite")
}

fn save(path: &Path, contents: &[u8], overwrite: bool) -> Result<serde_json::Value> {
    let name = path.display();
    let mut file = if overwrite { File::create(path) } else { File::create_new(path) }.map_err(|error| {
        match error.kind() {
            ErrorKind::AlreadyExists => exists_already(path),
            _ => Refusal::new(Reason::Unknown, format!("cannot create {name}: {error}")),
        }
    })?;
    if let Err(error) = file.write_all(contents) {
        // The first half of an ICD may be a valid one.
        let _ = file.set_len(0);
        return Err(Failure { part: Part::Runner, message: format!("cannot write {name}: {error}") }.into());
    }
    message(format_args!("wrote {name}"));
    Ok(json!({ "file": name.to_string() }))
}
