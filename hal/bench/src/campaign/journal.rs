//! The file to which each run is added as it ends, so that a campaign can go on later or be merged with others.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::{fmt, str::FromStr};

use avbus_icd::{Reason, Refusal};
use serde::{Deserialize, Serialize};

use super::trial::Trial;
use crate::{Failure, Part};

const NAME: &str = "runs.jsonl";

/// One of several even shares of a campaign's runs, written `K/N` with K from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    part: u64,
    of: u64,
}

impl Shard {
    /// All runs.
    pub const WHOLE: Self = Self { part: 1, of: 1 };

    /// The numbers of its runs, out of `runs`.
    pub(super) fn runs(self, runs: u64) -> impl Iterator<Item = u64> + Clone {
        (self.part - 1..runs).step_by(self.of as usize)
    }

    pub(super) fn count(self, runs: u64) -> u64 {
        (runs + 1).saturating_sub(self.part).div_ceil(self.of)
    }
}

impl FromStr for Shard {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let numbers = text.split_once('/').and_then(|(part, of)| part.parse().ok().zip(of.parse().ok()));
        let shard = numbers.filter(|(part, of)| (1..=*of).contains(part)).map(|(part, of)| Self { part, of });
        shard.ok_or_else(|| Refusal::new(Reason::Syntax, "a shard is K/N, with K from 1 to N"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.part, self.of)
    }
}

/// Its first line.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Header {
    /// A hash of all that decides which runs there are and how they are judged.
    pub campaign: u64,
    /// A hash of this program's file, which may hold the SUT.
    pub program: u64,
    pub shard: Shard,
}

pub(super) struct Journal {
    path: PathBuf,
    pub header: Header,
    /// How many whole runs it has, and where they end.
    pub runs: u64,
    length: u64,
}

impl Journal {
    pub fn exists(folder: &Path) -> bool {
        folder.join(NAME).exists()
    }

    pub fn create(folder: &Path, header: Header) -> Result<Self, Failure> {
        let mut journal = Self { path: folder.join(NAME), header, runs: 0, length: 0 };
        journal.write([header])?;
        Ok(journal)
    }

    /// A last line that was cut off is left out.
    pub fn open(folder: &Path) -> Result<Self, Refusal> {
        let path = folder.join(NAME);
        let read = || {
            let (mut file, mut line, mut header) = (BufReader::new(File::open(&path)?), Vec::new(), None);
            let (mut runs, mut length) = (0, 0);
            while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                match header {
                    None => header = Some(serde_json::from_slice::<Header>(&line)?),
                    Some(_) => runs += serde_json::from_slice::<Trial>(&line).map(|_| 1)?,
                }
                length += std::mem::take(&mut line).len() as u64;
            }
            let header = header.filter(|header| (1..=header.shard.of).contains(&header.shard.part));
            io::Result::Ok(Self {
                path: path.clone(),
                header: header.ok_or(io::ErrorKind::InvalidData)?,
                runs,
                length,
            })
        };
        read().map_err(|error| {
            Refusal::new(Reason::Syntax, format!("{} is no record of a campaign: {error}", path.display()))
        })
    }

    pub fn add(&mut self, trials: &[Trial]) -> Result<(), Failure> {
        self.runs += trials.len() as u64;
        self.write(trials)
    }

    fn write(&mut self, lines: impl IntoIterator<Item: Serialize>) -> Result<(), Failure> {
        let write = || {
            let mut text = Vec::new();
            for line in lines {
                serde_json::to_writer(&mut text, &line)?;
                text.push(b'\n');
            }
            let mut file = fs::OpenOptions::new().create(true).append(true).open(&self.path)?;
            file.set_len(self.length).and_then(|()| file.write_all(&text)).map(|()| text.len() as u64)
        };
        self.length += write().map_err(|error| self.failure(error))?;
        Ok(())
    }

    pub fn trials(&self) -> Result<impl Iterator<Item = Result<Trial, Failure>>, Failure> {
        let lines = BufReader::new(File::open(&self.path).map_err(|error| self.failure(error))?).lines();
        let trial = |line: io::Result<String>| line.and_then(|line| Ok(serde_json::from_str(&line)?));
        Ok(lines
            .skip(1)
            .take(self.runs as usize)
            .map(move |line| trial(line).map_err(|error| self.failure(error))))
    }

    fn failure(&self, error: io::Error) -> Failure {
        Failure::new(Part::Report, format!("{}: {error}", self.path.display()))
    }

    /// Puts shards in their order. Together they must be all of a campaign of so many runs.
    pub fn open_shards(folders: &[PathBuf], campaign: u64, runs: u64) -> Result<Vec<Self>, Refusal> {
        let mut shards = folders.iter().map(|folder| Self::open(folder)).collect::<Result<Vec<_>, _>>()?;
        shards.sort_by_key(|journal| journal.header.shard.part);
        for (part, journal) in (1..).zip(&shards) {
            let (shard, wanted) = (journal.header.shard, Shard { part, of: shards.len() as u64 });
            let flaw = if journal.header.campaign != campaign {
                "is of another scenario, ICD, model, seed or settings".into()
            } else if shard != wanted {
                format!("is shard {shard}, where {wanted} is wanted: name each shard once")
            } else if journal.runs != shard.count(runs) {
                format!("has {} of its {} runs", journal.runs, shard.count(runs))
            } else {
                continue;
            };
            return Err(Refusal::new(Reason::Conflict, format!("{} {flaw}", journal.path.display())));
        }
        Ok(shards)
    }
}
