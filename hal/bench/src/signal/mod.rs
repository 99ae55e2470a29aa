//! Signals over time: a parameter's past, live or from a recording, and ways to judge it.
//!
//! ```
//! use std::time::Duration;
//!
//! use avbus::signal::Pattern;
//! use avbus::{Bench, demo};
//!
//! let bench = Bench::builder().icd_text("fws.toml", demo::ICD).start()?;
//! let n1 = bench.tx_param::<f64>("N1")?;
//! let signal = n1.watch()?;
//! n1.ramp(0.0, 100.0, Duration::from_secs(1))?;
//! bench.wait(Duration::from_secs(2))?;
//!
//! // N1 is sent every 16 ms, and the ramp rises by 1.6 in that time.
//! assert!((38.4..=40.0).contains(&signal.at(Duration::from_millis(400))?));
//! assert_eq!(signal.since(Duration::ZERO)?.count(&Pattern::run(5..=40, |&n1| n1 > 10.0 && n1 < 50.0))?, 1);
//! # Ok::<(), avbus::Error>(())
//! ```

mod compare;
mod history;
mod pattern;
mod recorded;
mod trace;

use std::ops::RangeInclusive;
use std::time::Duration;

use avbus_engine::{Command, Reply, Subject, Target};
use avbus_icd::Nanos;
use avbus_icd::time::from_duration;

pub use self::compare::{Comparison, Difference, Tolerance};
use self::history::History;
pub use self::pattern::Pattern;
pub use self::trace::{Sample, Trace};
use crate::session::{Cell, Shared};
use crate::{Failure, Param, ParamValue, Part, Result};

/// How many samples a signal keeps unless it is told otherwise.
pub const KEPT: usize = 1 << 20;

/// A parameter with its past. On a bench it moves on while the test waits, so that it stands still within a step.
///
/// Asking for a value that is stale or not `normal`, for one that was dropped, or for a time at which the bench
/// lost traffic, is an error.
#[derive(Clone)]
pub struct Signal<T> {
    history: Cell<History<T>>,
    /// There is none for a recording.
    bench: Option<Shared>,
}

impl<T: ParamValue + Clone + Send + 'static, D> Param<T, D> {
    /// Begins to keep its samples, from the latest one on. The oldest are dropped past [`KEPT`].
    pub fn watch(&self) -> Result<Signal<T>> {
        self.watch_keeping(KEPT)
    }

    /// The same with room for so many samples.
    pub fn watch_keeping(&self, samples: usize) -> Result<Signal<T>> {
        let (shared, param) = self.parts();
        let target = Target::Resolved(param.element);
        let mut session = shared.lock();
        session.note_checked(param)?;
        let replies = session
            .execute(vec![Command::Get(target.clone()), Command::Subscribe(Subject::Param(target))])?;
        let [Reply::Reading(latest), Reply::Task(task)] = &replies[..] else {
            return Err(Failure::unexpected_reply().into());
        };
        let mut history = History::new(param.path.clone(), param.timeout, samples);
        history.begin_with(latest);
        let history = Cell::new(history);
        session.attach(*task, &history, |history, seen| {
            history.push(seen.time, seen.value, seen.name.as_deref(), seen.status)
        });
        Ok(Signal { history, bench: Some(shared.clone()) })
    }
}

impl<T: Clone> Signal<T> {
    /// Its value now.
    pub fn value(&self) -> Result<T> {
        self.at(Duration::from_nanos(self.now()))
    }

    /// When its latest sample came.
    pub fn timestamp(&self) -> Result<Duration> {
        Ok(self.sample(0)?.time)
    }

    /// The time between its latest two samples.
    pub fn delta(&self) -> Result<Duration> {
        Ok(self.sample(0)?.time.saturating_sub(self.sample(1)?.time))
    }

    /// Its value `n` samples before the latest.
    pub fn prev(&self, n: usize) -> Result<T> {
        let sample = self.sample(n)?;
        self.history.lock().usable(sample, true)
    }

    /// That sample as it was, whatever its status. A signal that is stale has none.
    pub fn sample(&self, n: usize) -> Result<Sample<T>> {
        let now = self.now();
        let sample = self.history.lock().back(n, now)?;
        self.require_whole(from_duration(sample.time)..=self.now())?;
        Ok(sample)
    }

    /// Its value at a time since the bench began, which is that of the last sample until then.
    pub fn at(&self, time: Duration) -> Result<T> {
        let time = self.reach(time)?;
        let (sample, is_fresh) = self.history.lock().at(time)?;
        self.require_whole(from_duration(sample.time)..=time)?;
        self.history.lock().usable(sample, is_fresh)
    }

    /// Its samples from one time to another, both included.
    pub fn history(&self, from: Duration, to: Duration) -> Result<Trace<T>> {
        let window = from_duration(from)..=self.reach(to)?;
        self.require_whole(window.clone())?;
        Ok(self.history.lock().trace(window)?)
    }

    /// Its samples from a time until now.
    pub fn since(&self, from: Duration) -> Result<Trace<T>> {
        self.history(from, Duration::from_nanos(self.now()))
    }

    fn now(&self) -> Nanos {
        let now = self.bench.as_ref().map_or(0, |bench| bench.lock().now);
        now.max(self.history.lock().until)
    }

    /// Refuses a time that is still to come. In real time the bench may be ahead of the last wait.
    fn reach(&self, time: Duration) -> Result<Nanos> {
        let time = from_duration(time);
        if let Some(bench) =
            self.bench.as_ref().filter(|bench| time > self.now() && bench.lock().crew.may_wait().is_ok())
        {
            // One that has stopped is known up to then.
            let _ = bench.wait(0);
        }
        let now = self.now();
        Ok(self.history.lock().require_past(time, now).map(|()| time)?)
    }

    fn require_whole(&self, window: RangeInclusive<Nanos>) -> Result<(), Failure> {
        let trouble = self.bench.as_ref().and_then(|bench| bench.lock().trouble(window).map(String::from));
        trouble.map_or(Ok(()), |trouble| {
            Err(Failure::new(Part::Port, format!("{} is in doubt: {trouble}", self.history.lock().path)))
        })
    }
}
