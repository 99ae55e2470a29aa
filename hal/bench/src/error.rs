//! Everything that can go wrong, sorted by whose doing it is.

use std::fmt;

use avbus_drivers::DriverError;
use avbus_engine::{Outcome, ParamReading, Verdict};
use avbus_icd::{Refusal, file::Problems};
use serde::{Deserialize, Serialize};

use crate::Report;

/// The result of a call on a bench.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call on a bench did not succeed.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An ICD, a bench file or a scenario is wrong.
    #[error(transparent)]
    Files(#[from] Problems),
    /// A name, a value or a command is wrong. Nothing was done.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// An expectation did not pass.
    #[error("{0}")]
    Check(Box<Outcome>),
    /// A test as a whole did not pass.
    #[error("{0}")]
    Verdict(Box<Report>),
    /// A value was asked for that is missing, stale or not normal.
    #[error("{0}")]
    Unusable(Box<ParamReading>),
    /// The bench itself failed.
    #[error(transparent)]
    Bench(#[from] Failure),
}

impl Error {
    /// The exit status that `busctl` gives for it: 1 for findings, 2 for bad input, 3 if the bench failed.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Files(_) | Self::Refused(_) => 2,
            Self::Bench(_) => 3,
            Self::Check(outcome) if outcome.verdict == Verdict::Error => 3,
            Self::Verdict(report) if report.verdict == Verdict::Error => 3,
            Self::Check(_) | Self::Verdict(_) | Self::Unusable(_) => 1,
        }
    }
}

/// The same as `Display`, since this is what `cargo test` shows of a test that returns an error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        match error {
            DriverError::Refused(refusal) => refusal.into(),
            other => Failure::from(other).into(),
        }
    }
}

/// The part of a bench that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Part {
    /// A port.
    Port,
    /// A queue of received messages.
    Queue,
    /// The recording.
    Recording,
    /// A report's file.
    Report,
    /// A command of the bench file's `[sut]` table, or the wait for the SUT to be ready.
    SutControl,
    /// The stand-in for the SUT.
    StandIn,
    /// The control socket.
    Socket,
    /// Its threads or its clock.
    Runner,
    /// No part: the bench was told to stop, or its time was up.
    Stopped,
}

/// A failure of the bench itself, which says nothing about the SUT.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// Which part.
    pub part: Part,
    /// What happened to it.
    pub message: String,
}

impl Failure {
    pub(crate) fn new(part: Part, message: impl ToString) -> Self {
        Self { part, message: message.to_string() }
    }

    pub(crate) fn stopped() -> Self {
        Self::new(Part::Stopped, "the bench has stopped")
    }

    pub(crate) fn called_off() -> Self {
        Self::new(Part::Stopped, "the case's body has ended with an error")
    }

    pub(crate) fn overflow(path: &str, lost: u64) -> Self {
        let hint = "read it sooner, or give it a greater `depth`";
        Self::new(Part::Queue, format!("{lost} of {path} found its queue full, and are lost\n  hint: {hint}"))
    }

    pub(crate) fn unexpected_reply() -> Self {
        Self::new(Part::Socket, "the bench's reply does not fit the command")
    }
}

impl From<DriverError> for Failure {
    fn from(error: DriverError) -> Self {
        Self::new(Part::Port, error)
    }
}
