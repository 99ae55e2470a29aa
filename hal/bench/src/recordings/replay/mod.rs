//! Sending a capture again. A thread reads ahead, and the engine takes each packet at its time.

mod cue;
mod feeder;
mod rounds;
mod sieve;
mod tape;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use avbus_icd::time::{MILLISECOND, from_duration};
use avbus_icd::{Nanos, Reason, Refusal};
use clap::Parser;

pub(crate) use self::cue::Cue;
use super::{Capture, Summary};
use crate::verbs::{Inject, Verb, refusal, shield_minus};
use crate::{Bench, Command, Result};

/// How often a wait for the end looks, while it cannot know when that will be.
const GLANCES: [Nanos; 2] = [MILLISECOND, 100 * MILLISECOND];

/// A capture for [`Builder::replay`](crate::Builder::replay), and how to send it.
#[must_use]
pub struct Replay {
    capture: Capture,
    globs: Vec<String>,
    speed: f64,
    rounds: u64,
    duration: Nanos,
    both_ways: bool,
    alone: bool,
    playhead: Playhead,
}

impl<C: Into<Capture>> From<C> for Replay {
    fn from(capture: C) -> Self {
        let (capture, (globs, both_ways, alone, playhead)) = (capture.into(), Default::default());
        Self { capture, globs, speed: 1.0, rounds: 1, duration: Nanos::MAX, both_ways, alone, playhead }
    }
}

impl Replay {
    /// Sends only the messages at and beneath this glob, and any other that is given.
    pub fn only(mut self, glob: &str) -> Self {
        self.globs.push(glob.into());
        self
    }

    /// Sends it so many times as fast, though no faster than each bus can carry it. Infinity is that limit.
    pub fn speed(self, speed: f64) -> Self {
        Self { speed, ..self }
    }

    /// Sends it so many times; `u64::MAX` is without end.
    pub fn rounds(self, rounds: u64) -> Self {
        Self { rounds, ..self }
    }

    /// Sends nothing from this long after its start.
    pub fn duration(self, duration: Duration) -> Self {
        Self { duration: from_duration(duration), ..self }
    }

    /// Sends the other side's traffic too, and what the ICD lacks.
    pub fn all(self) -> Self {
        Self { both_ways: true, ..self }
    }

    /// Keeps the bench silent on the buses that are not replayed. It then needs no ICD.
    pub fn alone(self) -> Self {
        Self { alone: true, ..self }
    }

    /// What will tell how far it has got.
    pub fn playhead(&self) -> Playhead {
        self.playhead.clone()
    }
}

/// The command that makes a fault, from the arguments of `busctl inject`, such as `--drop FIRE --every 3`.
pub fn parse_fault(arguments: &str) -> Result<Command, Refusal> {
    #[derive(Parser)]
    #[command(no_binary_name = true, disable_help_flag = true)]
    struct Arguments {
        #[command(flatten)]
        inject: Box<Inject>,
    }
    let words = shlex::split(&format!("--{}", arguments.trim().trim_start_matches('-')));
    let words = words.ok_or_else(|| Refusal::new(Reason::Syntax, "a quote is never closed"))?;
    let parsed = Arguments::try_parse_from(words.into_iter().map(shield_minus));
    Verb::Inject(parsed.map_err(|error| refusal(&error))?.inject).command(".".as_ref())
}

/// What the reading thread, the wire thread and the test tell each other.
#[derive(Default)]
struct State {
    sent: AtomicU64,
    /// On the bench's clock: it is known to last this long.
    lasts_until: AtomicU64,
    end: OnceLock<Nanos>,
    summary: OnceLock<Summary>,
    failure: OnceLock<Refusal>,
}

/// How far a [`Replay`] has got.
#[derive(Clone, Default)]
pub struct Playhead(Arc<State>);

impl Playhead {
    /// How many frames and words it has given the bench so far. Faults act after this count.
    pub fn sent(&self) -> u64 {
        self.0.sent.load(Relaxed)
    }

    /// What the capture held and what is left out of it, once it has been read through.
    pub fn summary(&self) -> Option<&Summary> {
        self.0.summary.get()
    }

    /// Lets time pass on its bench until all of it has left.
    pub fn wait_for_end(&self, bench: &Bench) -> Result<()> {
        let waited = self.wait(bench);
        self.0.failure.get().map_or(waited, |refusal| Err(refusal.clone().into()))
    }

    fn wait(&self, bench: &Bench) -> Result<()> {
        let [mut glance, longest] = GLANCES;
        loop {
            let (now, end) = (from_duration(bench.now()?), self.0.end.get().copied());
            let left = self.0.lasts_until.load(Relaxed).max(end.unwrap_or(0)).saturating_sub(now);
            if left == 0 && end.is_some() {
                return Ok(());
            }
            bench.wait(Duration::from_nanos(if left > 0 { left } else { glance }))?;
            glance = if left > 0 { GLANCES[0] } else { longest.min(2 * glance) };
        }
    }
}
