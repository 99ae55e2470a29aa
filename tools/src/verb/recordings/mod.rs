//! The verbs that read recordings.

mod decode;
mod options;
mod plot;
pub mod progress;
mod replay;

use std::fs::File;
use std::path::Path;

use avbus::recordings::Summary;
use avbus::{Reason, Refusal, Result};
use clap::Subcommand;

pub use self::options::{FeedOptions, ReadOptions, ReplayOptions};
use crate::output::{FINDINGS, SUCCESS, message};
use crate::{Context, Output};

#[derive(Subcommand)]
pub enum Verb {
    /// Turn a capture into CSV or, with --json, JSON lines: one row for each sample
    Decode(decode::Decode),
    /// Draw parameters of a capture as SVG or PNG
    Plot(plot::Plot),
    /// Send a capture again, with its own timing
    Replay(Box<replay::Replay>),
}

impl Verb {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        match self {
            Self::Decode(decode) => decode.run(context, output),
            Self::Plot(plot) => plot.run(context, output),
            Self::Replay(replay) => replay.run(context, output),
        }
    }
}

/// Tells what was passed over, and returns the exit status.
pub(super) fn conclude(summary: &Summary) -> u8 {
    summary.notes.iter().for_each(|note| message(format_args!("note: {note}")));
    if summary.is_damaged { FINDINGS } else { SUCCESS }
}

/// Refuses an output before the work for it is done.
fn check_free(path: &Path, input: &Path, overwrite: bool) -> Result<(), Refusal> {
    let refuse = |why| Refusal::new(Reason::Conflict, format!("{} {why}", path.display()));
    if path.canonicalize().is_ok_and(|path| input.canonicalize().is_ok_and(|input| input == path)) {
        return Err(refuse("is the capture itself"));
    }
    if !overwrite && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        return Err(refuse("already exists").hint("choose another name, or add --overwrite"));
    }
    Ok(())
}

fn create(path: &Path) -> Result<File, Refusal> {
    File::create(path)
        .map_err(|error| Refusal::new(Reason::Unknown, format!("cannot create {}: {error}", path.display())))
}

fn strs(globs: &[String]) -> Vec<&str> {
    globs.iter().map(String::as_str).collect()
}
