//! The time of a bench that runs in real time.

use std::time::{Duration, Instant, SystemTime};

use avbus_icd::{Nanos, time};

/// The monotonic clock, counted from when the bench began. Setting the date does not move it.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: Instant,
    epoch: Duration,
}

impl Clock {
    /// Starts at zero.
    pub fn start() -> Self {
        Self { origin: Instant::now(), epoch: date() }
    }

    /// The time now.
    pub fn now(&self) -> Nanos {
        time::from_duration(self.origin.elapsed())
    }

    /// The date of time zero, since 1970.
    pub fn epoch(&self) -> Duration {
        self.epoch
    }

    /// The date of time zero by the date as it is set now, which is what the kernel stamps packets with.
    /// There is none if the two clocks could not be read in quick succession.
    pub(crate) fn current_epoch(&self) -> Option<Duration> {
        let (before, date, after) = (self.now(), date(), self.now());
        (after - before < 2 * time::MICROSECOND)
            .then(|| date.saturating_sub(Duration::from_nanos(before.midpoint(after))))
    }
}

fn date() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
