//! Data to standard output, messages to standard error, and the exit status.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use avbus::{Result, Verdict};
use serde::Serialize;

/// The exit status of a verb that went well.
pub const SUCCESS: u8 = 0;
/// The exit status of a verb that has findings.
pub const FINDINGS: u8 = 1;
const BENCH_FAILED: u8 = 3;

pub fn exit_status(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Pass => SUCCESS,
        Verdict::None | Verdict::Inconclusive | Verdict::Fail => FINDINGS,
        Verdict::Error => BENCH_FAILED,
    }
}

/// Writes to standard error. If even that is closed, there is nobody left to tell.
pub fn message(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub struct Output {
    pub json: bool,
    stdout: BufWriter<StdoutLock<'static>>,
    /// The first error. A reader that has gone must not stop a test, or change its exit status.
    error: Option<io::Error>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, stdout: BufWriter::new(io::stdout().lock()), error: None }
    }

    fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if self.error.is_none() {
            self.error = write(&mut self.stdout).err();
        }
    }

    /// A line for people; nothing under `--json`.
    pub fn line(&mut self, text: impl Display) {
        if !self.json {
            self.write(|stdout| writeln!(stdout, "{text}"));
        }
    }

    /// A line of JSON; nothing without `--json`.
    pub fn data(&mut self, data: impl Serialize) {
        if self.json {
            self.write(|stdout| {
                serde_json::to_writer(&mut *stdout, &data)
                    .map_err(io::Error::from)
                    .and_then(|()| writeln!(stdout))
            });
        }
    }

    /// The one or the other.
    pub fn report(&mut self, item: impl Display + Serialize) {
        self.line(&item);
        self.data(&item);
    }

    /// Returns whether anybody still reads.
    pub fn flush(&mut self) -> bool {
        self.write(|stdout| stdout.flush());
        self.error.is_none()
    }

    pub fn finish(mut self, status: Result<u8>) -> u8 {
        self.flush();
        let status = status.unwrap_or_else(|error| {
            message(format_args!("error: {error}"));
            error.exit_status()
        });
        match self.error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            Some(error) => {
                message(format_args!("error: cannot write the output: {error}"));
                BENCH_FAILED
            }
            None => status,
        }
    }
}
