//! Fault campaigns: a scenario is run with every fault that the ICD allows, and each way to break it is handed back
//! as small as it can be.
//!
//! ```
//! use avbus::campaign::{Campaign, Class, Settings};
//! use avbus::{Bench, Scenario, demo};
//!
//! let scenario = Scenario::from_text("calm.scenario", "expect not DETECTION_LOST --for 1s");
//! let bench = || Bench::builder().icd_text("fws.toml", demo::ICD).stand_in(demo::FlightWarning::new);
//! let mut settings = Settings::default();
//! settings.kinds.push("drop".into());
//! settings.targets.push("FIRE".into());
//!
//! let out = std::env::temp_dir().join(format!("campaign-{}", std::process::id()));
//! let summary = Campaign::new(&scenario, &bench, &settings)?.overwrite().run(&out)?;
//! assert!(summary.matrix["FWS/AFDX1/FIRE"]["drop A"].keys().eq([&Class::Tolerated]));
//! // Two frames are enough: the integrity check then rejects the third, and FIRE times out.
//! assert_eq!(summary.findings[0].faults, ["inject --drop FWS/AFDX1/FIRE --after 100ms --for 61ms"]);
//! # std::fs::remove_dir_all(out).unwrap();
//! # Ok::<(), avbus::Error>(())
//! ```

mod catalog;
mod conclude;
mod fault;
mod folder;
mod journal;
mod schedule;
mod settings;
mod shrink;
mod tally;
mod trial;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use avbus_engine::Random;
use avbus_icd::time::{SECOND, from_duration};
use avbus_icd::{Reason, Refusal};
use serde::Serialize;

use self::folder::Folder;
pub use self::journal::Shard;
use self::journal::{Header, Journal};
use self::schedule::Schedule;
pub use self::settings::Settings;
use self::tally::Baseline;
pub use self::tally::{Counts, Finding, Summary};
pub use self::trial::Class;
use self::trial::{Played, RECOVERS, Stand};
use crate::{Builder, Result, Scenario};

/// In virtual time each core gets so many runs before they are written down.
const RUNS_AT_A_TIME: usize = 128;

/// How far a campaign has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// It goes on after so many runs of an earlier start.
    Resuming(u64),
    /// So many runs are done, of so many.
    Running(u64, u64),
    /// So many findings are shrunk, of so many.
    Shrinking(u64, u64),
}

/// What a campaign will do.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// How many different faults it has of each kind.
    pub faults: BTreeMap<String, u64>,
    /// How many elements they act on.
    pub targets: usize,
    /// When they start, in seconds.
    pub instants: Vec<f64>,
    /// How many runs it makes, of which so many have two faults.
    pub runs: u64,
    /// See `runs`.
    pub pairs: u64,
    /// How many it makes at a time.
    pub jobs: usize,
    /// How many seconds they will take, with no shrinking: by a sample of them or, on real ports, by the first.
    pub seconds: f64,
}

/// A campaign that is ready to run.
#[must_use = "nothing more runs until `run` is called"]
pub struct Campaign<'a> {
    stand: Stand<'a>,
    schedule: Schedule,
    /// The run with no fault, and how long it took.
    first: (Played, Duration),
    fingerprint: u64,
    jobs: NonZeroUsize,
    shard: Shard,
    baseline: Baseline,
    overwrite: bool,
    resume: bool,
    progress: Box<dyn Fn(Progress) + Sync + 'a>,
}

impl<'a> Campaign<'a> {
    /// Runs `scenario` once as it is, which must pass, and derives the faults. Each run gets a new bench from `bench`.
    pub fn new(
        scenario: &'a Scenario,
        bench: &'a (dyn Fn() -> Builder + Sync),
        settings: &Settings,
    ) -> Result<Self> {
        scenario.require_room_for_faults()?;
        let detection =
            settings.detected.clone().map(|text| (text, settings.within.map_or(SECOND, from_duration)));
        if settings.within.is_some() && detection.is_none() {
            return Err(Refusal::new(
                Reason::Conflict,
                "`within` is the time for `detected`, which is not given",
            )
            .into());
        }
        let reset = settings.reset.as_ref().map(Scenario::read).transpose()?;
        let stand = Stand { make: bench, loaded: bench().preload()?, scenario, reset, detection };
        if stand.loaded.has_real_port && stand.reset.is_none() {
            let refusal = Refusal::new(Reason::Conflict, "on real ports a campaign needs a reset scenario");
            return Err(refusal
                .hint("add --reset FILE, which brings the SUT back and checks that it is well")
                .into());
        }

        let scenarios = Vec::from_iter([scenario].into_iter().chain(&stand.reset).cloned());
        let held = stand.builder().vet(&scenarios).start()?;
        let catalog = schedule::catalog(&held, stand.icd(), &bench(), settings.lies)?;
        let began = Instant::now();
        let first = (stand.baseline(held)?, began.elapsed());
        let report = &first.0.report;
        let schedule =
            Schedule::new(catalog, stand.icd(), settings, report.end() - report.start, report.seed)?;
        stand.detection.iter().try_for_each(|(text, _)| first.0.require_quiet(text, schedule.instants[0]))?;

        let facts = (
            scenarios.iter().map(Scenario::text).collect::<Vec<_>>(),
            settings,
            &schedule.instants,
            schedule.runs(),
        );
        let facts = format!("{:?} {:?}", serde_json::to_string(&facts).ok(), stand.icd().fingerprints());
        let random = Random::new(report.seed).at(stand.loaded.models.fingerprint()).named(&facts);
        let fingerprint =
            schedule.entries().fold(random, |hash, entry| hash.named(&format!("{entry:?}"))).draw().u64(..);
        Ok(Self {
            jobs: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            stand,
            schedule,
            first,
            fingerprint,
            shard: Shard::WHOLE,
            baseline: Baseline::default(),
            overwrite: false,
            resume: false,
            progress: Box::new(|_| ()),
        })
    }

    /// Makes so many runs at a time in virtual time; by default, one for each core. No result depends on it.
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs, ..self }
    }

    /// Makes only a share of the runs.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard, ..self }
    }

    /// Accepts the findings in the `campaign.json` of an earlier campaign.
    pub fn baseline(self, path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { baseline: Baseline::read(path.as_ref())?, ..self })
    }

    /// Lets it start afresh in a folder that another campaign has used.
    pub fn overwrite(self) -> Self {
        Self { overwrite: true, ..self }
    }

    /// Vouches that a real SUT is the same as when the campaign was interrupted, so that it can go on.
    pub fn resume(self) -> Self {
        Self { resume: true, ..self }
    }

    /// Calls `tell` now and then.
    pub fn on_progress(self, tell: impl Fn(Progress) + Sync + 'a) -> Self {
        Self { progress: Box::new(tell), ..self }
    }

    /// What it will do. In virtual time this makes a few of the runs, to time them.
    pub fn plan(&self) -> Plan {
        let (runs, mut faults) = (self.shard.count(self.schedule.runs()), BTreeMap::new());
        self.schedule.entries().for_each(|entry| *faults.entry(entry.column()).or_default() += 1);
        let mut targets = Vec::from_iter(self.schedule.entries().map(|entry| entry.element));
        targets.dedup();
        let (began, mut sampled, mut random) = (Instant::now(), 0, Random::default().draw());
        while !self.first.0.is_real() && sampled < runs.min(400) && began.elapsed().as_secs() < 2 {
            self.stand.trial(&self.schedule.faults(random.u64(..self.schedule.runs())));
            sampled += 1;
        }
        let each = if sampled == 0 {
            self.first.1.as_secs_f64()
        } else {
            began.elapsed().as_secs_f64() / sampled as f64
        };
        Plan {
            faults,
            targets: targets.len(),
            instants: self.schedule.instants.iter().copied().map(avbus_icd::time::to_seconds).collect(),
            runs,
            pairs: runs - self.shard.count(self.schedule.singles),
            jobs: self.threads(),
            seconds: each * runs as f64 / self.threads() as f64,
        }
    }

    /// Makes the runs, shrinks the findings, and writes reproducers and reports to the folder `out`. If the same
    /// campaign was interrupted there, it goes on.
    pub fn run(self, out: impl AsRef<Path>) -> Result<Summary> {
        let folder = Folder(out.as_ref().into());
        let mut journal = self.journal(&folder)?;
        let all = self.shard.count(self.schedule.runs());
        let mut runs = self.shard.runs(self.schedule.runs()).skip(journal.runs as usize).peekable();
        let mut is_lost = false;
        while runs.peek().is_some() && !is_lost {
            (self.progress)(Progress::Running(journal.runs, all));
            let batch =
                runs.by_ref().take(if self.first.0.is_real() { 1 } else { RUNS_AT_A_TIME * self.threads() });
            let trials =
                self.in_parallel(&Vec::from_iter(batch), |&run| self.stand.trial(&self.schedule.faults(run)));
            journal.add(&trials)?;
            is_lost = self.first.0.is_real()
                && trials.iter().any(|trial| trial.broken.iter().any(|check| check == RECOVERS));
        }
        self.conclude(&folder, &journal, is_lost)
    }

    /// Does the same from the folders of all shards of this campaign, with the result of one that was never split.
    pub fn merge(mut self, shards: &[PathBuf], out: impl AsRef<Path>) -> Result<Summary> {
        let (folder, runs) = (Folder(out.as_ref().into()), self.schedule.runs());
        if shards.iter().any(|shard| {
            shard
                .canonicalize()
                .ok()
                .is_some_and(|shard| folder.0.canonicalize().is_ok_and(|out| out == shard))
        }) {
            return Err(Refusal::new(Reason::Conflict, "a merge needs a folder of its own").into());
        }
        let shards = Journal::open_shards(shards, self.fingerprint, runs)?;
        let mut readers = shards.iter().map(Journal::trials).collect::<Result<Vec<_>, _>>()?;
        self.shard = Shard::WHOLE;
        folder.clear(self.overwrite)?;
        let mut journal = Journal::create(&folder.0, self.header())?;
        let mut trials = (0..readers.len()).cycle().map_while(|shard| readers[shard].next()).peekable();
        while trials.peek().is_some() {
            journal.add(&trials.by_ref().take(RUNS_AT_A_TIME).collect::<Result<Vec<_>, _>>()?)?;
        }
        self.conclude(&folder, &journal, false)
    }

    fn header(&self) -> Header {
        let file = std::env::current_exe()
            .and_then(std::fs::metadata)
            .map(|file| (file.len(), file.modified().ok()));
        let program = Random::default().named(&format!("{:?}", file.ok())).draw().u64(..);
        Header { campaign: self.fingerprint, program, shard: self.shard }
    }

    fn journal(&self, folder: &Folder) -> Result<Journal> {
        let earlier = Journal::open(&folder.0)
            .ok()
            .filter(|journal| journal.header == self.header() && !self.overwrite);
        let is_whole = |journal: &Journal| journal.runs == self.shard.count(self.schedule.runs());
        let Some(journal) = earlier.filter(|journal| !(folder.is_finished() && is_whole(journal))) else {
            folder.clear(self.overwrite)?;
            return Ok(Journal::create(&folder.0, self.header())?);
        };
        if self.first.0.is_real() && !self.resume {
            let refusal =
                Refusal::new(Reason::Conflict, format!("{} has an unfinished campaign", folder.0.display()));
            return Err(refusal
                .hint("add --resume if the SUT is still the same, or else --overwrite")
                .into());
        }
        (self.progress)(Progress::Resuming(journal.runs));
        folder.clear(true)?;
        Ok(journal)
    }

    fn threads(&self) -> usize {
        if self.first.0.is_real() { 1 } else { self.jobs.get() }
    }

    /// The results are in the order of the items.
    fn in_parallel<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let share = || {
            let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            Vec::from_iter(places.map_while(|place| Some((place, work(items.get(place)?)))))
        };
        let mut results = std::thread::scope(|scope| {
            // A thread that cannot be had leaves more to the others.
            let others = (1..self.threads().min(items.len()))
                .filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, share).ok());
            let (others, mut results) = (Vec::from_iter(others), share());
            results.extend(
                others
                    .into_iter()
                    .flat_map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            );
            results
        });
        results.sort_unstable_by_key(|&(place, _)| place);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
