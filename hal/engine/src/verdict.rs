//! What a check, a scenario or a test came to.

use std::fmt;

use avbus_icd::{Nanos, time::seconds};
use serde::{Deserialize, Serialize};

/// A result, ordered so that a whole has the greatest verdict of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Nothing was checked.
    #[default]
    None,
    /// The SUT did what was expected.
    Pass,
    /// The test did not exercise what it meant to.
    Inconclusive,
    /// The SUT did not do what was expected.
    Fail,
    /// The bench's own trouble could have changed the result.
    Error,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Pass => "pass",
            Self::Inconclusive => "inconclusive",
            Self::Fail => "fail",
            Self::Error => "error",
        })
    }
}

/// What was at the far end of the buses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SutKind {
    /// Whatever is plugged into the real ports.
    Real,
    /// Code of this bench.
    StandIn,
    /// Whatever is behind an emulated board, which no real SUT can be.
    Emulated,
    /// Nothing: no port is real, and nothing stands in.
    Absent,
}

impl fmt::Display for SutKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Real => "real SUT",
            Self::StandIn => "stand-in SUT",
            Self::Emulated => "emulated ports, no real SUT",
            Self::Absent => "no SUT",
        })
    }
}

/// The result of one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// What it came to.
    pub verdict: Verdict,
    /// What was expected.
    pub expected: String,
    /// What was seen.
    pub seen: String,
    /// When its window began.
    #[serde(with = "seconds")]
    pub start: Nanos,
    /// When it was decided.
    #[serde(with = "seconds")]
    pub end: Nanos,
    /// What it was checked against.
    pub sut: SutKind,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {} [{}]", self.verdict, self.expected, self.seen, self.sut)
    }
}
