//! The time of a bench that does not run in virtual time: the machine's, or an emulator's.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use avbus_icd::{Nanos, time};
use rustix::event::{PollFd, poll};
use rustix::io::Errno;

use crate::DriverError;

/// An emulator runs no further than this at a time, so that clients are served in between.
const LONGEST_STEP: Nanos = time::MILLISECOND;
/// An emulator that takes longer for a step hangs.
const PATIENCE: Duration = Duration::from_secs(20);

/// Counts from when the bench began. Setting the date does not move it. Copies tell the same time.
#[derive(Clone, Debug)]
pub struct Clock {
    origin: Instant,
    epoch: Duration,
    emulator: Option<Arc<Emulator>>,
}

#[derive(Debug)]
struct Emulator {
    socket: UnixStream,
    now: AtomicU64,
}

impl Emulator {
    fn run_until(&self, deadline: Nanos) -> io::Result<()> {
        let (mut socket, mut reached) = (&self.socket, [0; 8]);
        socket
            .write_all(&deadline.to_le_bytes())
            .and_then(|()| socket.read_exact(&mut reached))
            .map_err(|error| io::Error::other(format!("the emulator's clock has stopped: {error}")))?;
        self.now.fetch_max(Nanos::from_le_bytes(reached), Relaxed);
        Ok(())
    }
}

impl Clock {
    /// The machine's monotonic clock, from zero.
    pub fn start() -> Self {
        Self { origin: Instant::now(), epoch: date(), emulator: None }
    }

    /// The clock of an emulator that listens at `path`, and runs only while [`Clock::wait`] does.
    ///
    /// It is sent a time to run to, and answers with the time that it reached, which is earlier if it has output.
    /// Both are nanoseconds since the connection was made, as a little-endian `u64`.
    pub fn follow(path: &Path) -> Result<Self, DriverError> {
        let failed = |cause| DriverError::Io { device: format!("the clock at {}", path.display()), cause };
        let socket = UnixStream::connect(path).map_err(failed)?;
        socket.set_read_timeout(Some(PATIENCE)).map_err(failed)?;
        Ok(Self { emulator: Some(Arc::new(Emulator { socket, now: AtomicU64::new(0) })), ..Self::start() })
    }

    /// Whether it is an emulator's.
    pub fn is_emulated(&self) -> bool {
        self.emulator.is_some()
    }

    /// The time now.
    pub fn now(&self) -> Nanos {
        match &self.emulator {
            Some(emulator) => emulator.now.load(Relaxed),
            None => time::from_duration(self.origin.elapsed()),
        }
    }

    /// Lets time pass, until `deadline` or until one of `wakers` is ready. It may return sooner.
    pub fn wait(&self, deadline: Nanos, wakers: &mut [PollFd<'_>]) -> io::Result<()> {
        let now = self.now();
        let sleep = if self.is_emulated() { 0 } else { deadline.saturating_sub(now) };
        match (poll(wakers, Duration::from_nanos(sleep).try_into().ok().as_ref()), &self.emulator) {
            (Ok(0), Some(emulator)) => emulator.run_until(deadline.clamp(now + 1, now + LONGEST_STEP)),
            (Ok(_) | Err(Errno::INTR), _) => Ok(()),
            (Err(error), _) => Err(error.into()),
        }
    }

    /// The date of time zero, since 1970.
    pub fn epoch(&self) -> Duration {
        self.epoch
    }

    /// The date of time zero by the date as it is set now, which is what the kernel stamps packets with.
    /// There is none if the two clocks could not be read in quick succession.
    pub fn current_epoch(&self) -> Option<Duration> {
        let (before, date, after) = (self.now(), date(), self.now());
        (after - before < 2 * time::MICROSECOND)
            .then(|| date.saturating_sub(Duration::from_nanos(before.midpoint(after))))
    }
}

fn date() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
