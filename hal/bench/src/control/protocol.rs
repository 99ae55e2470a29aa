//! What is said on the socket.

use std::io::{self, BufRead, Read, Write};

use avbus_engine::{Command, Event, Refused, Reply};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::SeenTraffic;
use crate::Failure;

pub(super) const VERSION: u32 = 1;
/// Room for the commands of the largest scenario.
const LONGEST_LINE: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Request {
    Run(Vec<Command>),
    DryRun(Vec<Command>),
    /// From now on the bench sends only `traffic`, and reads no more.
    Watch,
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
    /// The last thing said.
    Failed(Failure),
}

pub(super) fn write(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line)
}

/// Reads one line. The outer error is the socket's, and the inner one that of a line which made no sense.
pub(super) fn read<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<serde_json::Result<T>> {
    let mut line = Vec::new();
    input.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(serde_json::from_slice(&line))
}
