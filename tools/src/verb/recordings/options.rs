//! The options of the verbs that read a capture.

use std::io::{self, IsTerminal};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::Duration;

use avbus::Builder;
use avbus::icd::Nanos;
use avbus::recordings::{Capture, Columns, Replay, WordLayout};
use avbus::verbs::{assignment, duration};
use clap::Args;

use super::progress::ProgressLine;
use crate::options::IcdOptions;

const READING: &str = "Reading the capture";
const REPLAYING: &str = "Replaying";

#[derive(Args)]
pub struct CaptureOptions {
    /// Start at this time, counted from the first record
    #[arg(long, value_name = "D", value_parser = time, requires = "capture", help_heading = READING)]
    from: Option<Nanos>,
    /// End before this time
    #[arg(long, value_name = "D", value_parser = time, requires = "capture", help_heading = READING)]
    to: Option<Nanos>,
    /// It is a text log of hex words, in which label 203 reads ......C1 (wire), ......83 (natural) or
    /// 83...... (reversed)
    #[arg(long, requires = "capture", help_heading = READING)]
    layout: Option<WordLayout>,
    /// The columns of that log, if it has no header: time:ms,bus,-,word
    #[arg(long, value_name = "LIST", requires = "layout", allow_hyphen_values = true, help_heading = READING)]
    #[arg(value_parser = columns)]
    columns: Option<Columns>,
}

/// A plain number is seconds, as in the `time` column.
fn time(text: &str) -> Result<Nanos, avbus::Refusal> {
    if text.parse::<f64>().is_ok() { duration(&format!("{text}s")) } else { duration(text) }
}

/// A list that starts with `-` has been shielded from clap.
fn columns(text: &str) -> Result<Columns, avbus::Refusal> {
    text.trim_start_matches(|letter: char| !letter.is_ascii()).parse()
}

impl CaptureOptions {
    fn capture(&self, path: &Path) -> Capture {
        let [from, to] = [self.from, self.to].map(|time| time.map(Duration::from_nanos));
        let range = (Bound::Included(from.unwrap_or_default()), to.map_or(Bound::Unbounded, Bound::Excluded));
        let capture = self.layout.into_iter().fold(Capture::from(path).range(range), Capture::layout);
        self.columns.iter().cloned().fold(capture, Capture::columns)
    }
}

#[derive(Args)]
pub struct ReadOptions {
    #[command(flatten)]
    pub files: IcdOptions,
    /// Where a bus is in the capture, if several could fit: capture:IFA[,IFB] or ch10:CHANNEL.BUS
    #[arg(long, value_name = "BUS=SPEC", value_parser = assignment, requires = "capture")]
    pub port: Vec<(String, String)>,
    #[command(flatten)]
    options: CaptureOptions,
}

impl ReadOptions {
    /// `streams` says whether standard output is written while the capture is read.
    pub fn capture(&self, path: &Path, streams: bool) -> Capture {
        let line = ProgressLine::new().filter(|_| !streams || !io::stdout().is_terminal());
        let tell = |capture: Capture, mut line: ProgressLine| capture.on_progress(move |now| line.show(now));
        line.into_iter().fold(self.options.capture(path), tell)
    }

    pub fn apply(self, builder: Builder) -> Builder {
        self.files.apply(Self::ports(&self.port, builder))
    }

    pub fn ports(ports: &[(String, String)], builder: Builder) -> Builder {
        ports.iter().fold(builder, |builder, (bus, spec)| builder.port(bus, spec))
    }
}

#[derive(Args)]
pub struct ReplayOptions {
    /// Send only the messages at and beneath this glob; repeat it for several
    #[arg(long, value_name = "GLOB", requires = "capture", help_heading = REPLAYING)]
    only: Vec<String>,
    /// Send it so many times as fast; max is as fast as the buses go [default: 1]
    #[arg(long, value_name = "X", value_parser = speed, requires = "capture", help_heading = REPLAYING)]
    speed: Option<f64>,
    /// Send it N times, or without end
    #[arg(long = "loop", value_name = "N", requires = "capture", help_heading = REPLAYING)]
    pub rounds: Option<Option<u64>>,
    /// Send the other side's traffic too, and what the ICD lacks
    #[arg(long, requires = "capture", help_heading = REPLAYING)]
    all: bool,
    #[command(flatten)]
    options: CaptureOptions,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    match &*text.to_lowercase() {
        "max" => Ok(f64::INFINITY),
        factor => {
            factor.trim_end_matches('x').parse().map_err(|_| "write a factor such as 0.5 or 10, or max")
        }
    }
}

/// For the verbs that run a bench.
#[derive(Args)]
pub struct FeedOptions {
    /// On the buses that this capture has, send it in place of the bench's own messages
    #[arg(id = "capture", long = "replay", value_name = "CAPTURE", help_heading = REPLAYING)]
    pub capture: Option<PathBuf>,
    #[command(flatten)]
    options: ReplayOptions,
}

impl FeedOptions {
    pub fn apply(&self, builder: Builder) -> Builder {
        self.capture.iter().fold(builder, |builder, path| builder.replay(self.options.replay(path)))
    }
}

impl ReplayOptions {
    pub fn replay(&self, path: &Path) -> Replay {
        let replay = Replay::from(self.options.capture(path)).speed(self.speed.unwrap_or(1.0));
        let replay = replay.rounds(self.rounds.map_or(1, |rounds| rounds.unwrap_or(u64::MAX)));
        let replay = self.only.iter().fold(replay, |replay, glob| replay.only(glob));
        if self.all { replay.all() } else { replay }
    }
}
