//! What is said on the socket.

use std::io::{self, BufRead, Read, Write};
use std::ops::RangeInclusive;

use avbus_engine::{Command, Event, Refused, Reply};
use avbus_icd::time::{MILLISECOND, SECOND, seconds};
use avbus_icd::{Nanos, Reason, Refusal};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::SeenTraffic;
use super::play::{Play, Played, Shown};
use crate::Failure;

pub(super) const VERSION: u32 = 2;
/// Either end gives the other up after so much silence. Behind a relay such as SSH, nothing else shows that it is gone.
pub(super) const USUAL_LEASE: Nanos = 10 * SECOND;
pub(super) const LEASES: RangeInclusive<Nanos> = 100 * MILLISECOND..=24 * 3600 * SECOND;
/// An empty line. It renews the lease, and the bench sends it back.
pub(super) const HEARTBEAT: &[u8] = b"\n";
/// Room for the commands of the largest scenario.
const LONGEST_LINE: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Request {
    Run(Vec<Command>),
    DryRun(Vec<Command>),
    /// From now on the bench sends `traffic`, and answers no more.
    Watch,
    Lease(#[serde(with = "seconds")] Nanos),
    Play(Play),
    /// The answer to a `prompt`.
    Consent(bool),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Response {
    /// The greeting, with the version of this protocol.
    Avbus(u32),
    Replies(Vec<Reply>),
    Refused(Vec<Refused>),
    Event(Event),
    Traffic(SeenTraffic),
    Lease(#[serde(with = "seconds")] Nanos),
    Progress(Box<Shown>),
    Prompt(String),
    Played(Played),
    /// The last thing said.
    Failed(Failure),
}

impl Response {
    pub fn refusal(refusal: Refusal) -> Self {
        Self::Refused(vec![Refused { index: 0, refusal }])
    }
}

pub(super) fn bad_lease(asked: &str) -> Refusal {
    Refusal::new(Reason::OutOfRange, format!("{asked}: a lease is a time from 100ms to 24h"))
}

pub(super) fn write(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line)
}

/// Reads one line, which is nothing if it is a heartbeat. The outer error is the socket's, and the inner one that of a
/// line which made no sense.
pub(super) fn read<T: DeserializeOwned>(
    input: &mut impl BufRead,
) -> io::Result<Option<serde_json::Result<T>>> {
    let mut line = Vec::new();
    input.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((!line.trim_ascii().is_empty()).then(|| serde_json::from_slice(&line)))
}
