//! The two runners, and what they drive.

mod hub;
mod real_time;
mod recorder;
mod rig;
mod stand_in;
mod station;
mod tap;
mod virtual_time;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;

use avbus_icd::Nanos;

pub(crate) use self::hub::{Client, Hub};
pub use self::real_time::Timing;
pub(crate) use self::{
    real_time::RealTime,
    recorder::RecordSettings,
    rig::Rig,
    stand_in::host_on_thread,
    station::{Attached, Station},
};
pub(crate) use self::{tap::Tap, virtual_time::VirtualTime};
use crate::{Failure, Part};

/// When a bench stops by itself. Copies share their state.
#[derive(Clone)]
pub(crate) struct Stop {
    time: Arc<AtomicU64>,
    pub flag: Arc<AtomicBool>,
}

impl Stop {
    pub fn never() -> Self {
        Self { time: Arc::new(AtomicU64::new(Nanos::MAX)), flag: Arc::default() }
    }

    pub fn set_time(&self, time: Nanos) {
        self.time.store(time, Ordering::Relaxed);
    }

    fn time(&self) -> Option<Nanos> {
        Some(self.time.load(Ordering::Relaxed)).filter(|&time| time < Nanos::MAX)
    }

    fn is_due(&self, now: Nanos) -> bool {
        self.time().is_some_and(|time| now >= time) || self.flag.load(Ordering::Relaxed)
    }
}

/// A thread of the bench.
pub(crate) struct Worker(JoinHandle<Result<(), Failure>>);

impl Worker {
    pub fn spawn(
        name: &str,
        work: impl FnOnce() -> Result<(), Failure> + Send + 'static,
    ) -> Result<Self, Failure> {
        let spawned = std::thread::Builder::new().name(name.into()).spawn(work);
        spawned
            .map(Self)
            .map_err(|error| Failure::new(Part::Runner, format!("cannot start the {name} thread: {error}")))
    }

    pub fn join(self) -> Result<(), Failure> {
        let name = self.0.thread().name().unwrap_or_default().to_owned();
        self.0
            .join()
            .unwrap_or_else(|_| Err(Failure::new(Part::Runner, format!("the {name} thread panicked"))))
    }
}
