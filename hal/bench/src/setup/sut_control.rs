//! The `[sut]` table of a bench file: powering the SUT, and waiting for it.

use std::path::PathBuf;
use std::process::{self, Stdio};

use avbus_engine::{CheckSpec, Command, Verdict, Window};
use avbus_icd::Nanos;
use avbus_icd::file::{Problem, Problems};

use crate::connection::Answer;
use crate::session::Session;
use crate::{Failure, Part, Result};

#[derive(Default)]
pub(crate) struct SutControl {
    pub(super) setup: Option<Program>,
    pub(super) reset: Option<Program>,
    pub(super) ready: Option<Ready>,
}

/// A program and its arguments, run without a shell in the bench file's folder.
pub(super) struct Program {
    pub words: Vec<String>,
    pub folder: PathBuf,
}

pub(super) struct Ready {
    pub condition: String,
    pub within: Nanos,
    pub place: Problem,
}

impl Ready {
    fn check(&self) -> CheckSpec {
        CheckSpec {
            condition: self.condition.clone(),
            window: Window::Within { limit: self.within, not_before: 0 },
        }
    }
}

impl SutControl {
    /// Refuses a wrong `ready` condition before anything is powered.
    pub fn check(&self, dry_run: impl FnOnce(Vec<Command>) -> Answer) -> Result<()> {
        let Some(ready) = &self.ready else { return Ok(()) };
        let refused = dry_run(vec![Command::Check(ready.check())]).err().unwrap_or_default();
        Ok(Problems::check(refused.into_iter().map(|refused| ready.place.with(refused.refusal)).collect())?)
    }

    pub fn set_up(&self) -> Result<(), Failure> {
        self.setup.iter().try_for_each(Program::run)
    }

    pub fn reset(&self) -> Result<(), Failure> {
        self.reset.iter().try_for_each(Program::run)
    }

    /// Whether time passes before a scenario: the first, or a later one.
    pub fn takes_time(&self, first: bool) -> bool {
        self.ready.is_some() || !first && self.reset.is_some()
    }

    pub fn wait_until_ready(&self, session: &mut Session) -> Result<()> {
        let Some(ready) = &self.ready else { return Ok(()) };
        // This is no check of the SUT's behaviour, so a late bench is no reason to doubt that it came up.
        let task = session.begin(Command::Check(ready.check()))?;
        let outcome = session.wait_alone(task)?.ok_or_else(Failure::unexpected_reply)?;
        let came_up = outcome.verdict == Verdict::Pass
            || outcome.verdict == Verdict::Error && outcome.end - outcome.start < ready.within;
        if came_up {
            return Ok(());
        }
        Err(Failure::new(
            Part::SutControl,
            format!("the SUT is not ready: {}: {}", outcome.expected, outcome.seen),
        )
        .into())
    }
}

impl Program {
    fn run(&self) -> Result<(), Failure> {
        let Some((program, arguments)) = self.words.split_first() else { return Ok(()) };
        let failure = |cause: &dyn std::fmt::Display| {
            Failure::new(Part::SutControl, format!("`{}` failed: {cause}", self.words.join(" ")))
        };
        let folder = std::path::absolute(self.folder.join(".")).map_err(|error| failure(&error))?;
        // A bare name is looked for on PATH; anything else is a path from the bench file.
        let program = if program.contains('/') { folder.join(program) } else { program.into() };
        // Standard output is for data, and standard input for the operator's answers.
        let status = process::Command::new(program)
            .args(arguments)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(std::io::stderr())
            .status();
        match status.map_err(|error| failure(&error))? {
            status if status.success() => Ok(()),
            status => Err(failure(&status)),
        }
    }
}
