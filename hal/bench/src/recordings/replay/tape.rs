//! The queue from the thread that reads a capture to the engine that sends it.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use avbus_drivers::{Delivery, Driver, DriverError};
use avbus_engine::{Config, Packet, PortTraits, Tape, Traffic};
use avbus_icd::time::MILLISECOND;
use avbus_icd::{BusId, Lanes, Nanos};
use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded};

use super::Playhead;

const BATCH_BYTES: usize = 256 << 10;
/// Enough to keep both networks full while the reader sorts its next window.
const BATCHES: usize = 128;
/// How soon the wire thread looks again, when the reader has nothing ready.
const RETRY: Nanos = MILLISECOND;

/// Times count from the start of the replay.
#[derive(Default)]
struct Batch {
    traffic: Traffic,
    /// When the last bit of it has left.
    until: Nanos,
}

/// The reader's end. Batches go round, so that the wire thread frees none.
pub(super) struct Spool {
    batch: Batch,
    full: Sender<Batch>,
    empty: Receiver<Batch>,
}

/// The engine's end.
pub(super) struct Reel {
    batch: Batch,
    place: usize,
    full: Receiver<Batch>,
    empty: Sender<Batch>,
    /// With no real port, time can stand still until the reader is ready.
    waits: bool,
    /// There is none once the reader has finished.
    retry: Option<Nanos>,
    start: Nanos,
    playhead: Playhead,
}

pub(super) fn reel(config: &Config, playhead: Playhead) -> (Spool, Reel) {
    let ((full_in, full), (empty, empty_out)) = (bounded(BATCHES), bounded(BATCHES + 2));
    let (batch, waits) = (Batch::default(), !config.has_real_port());
    (
        Spool { batch: Batch::default(), full: full_in, empty: empty_out },
        Reel { batch, place: 0, full, empty, waits, retry: Some(0), start: 0, playhead },
    )
}

impl Spool {
    /// Breaks once the bench has gone.
    pub fn add(&mut self, packet: Packet<'_>, until: Nanos) -> ControlFlow<()> {
        self.batch.traffic.push(packet);
        self.batch.until = self.batch.until.max(until);
        if self.batch.traffic.footprint() < BATCH_BYTES { ControlFlow::Continue(()) } else { self.pass_on() }
    }

    pub fn pass_on(&mut self) -> ControlFlow<()> {
        let batch = std::mem::replace(&mut self.batch, self.empty.try_recv().unwrap_or_default());
        self.batch.traffic.clear();
        if self.full.send(batch).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

impl Reel {
    /// Moves on to the next batch if this one is used up.
    pub fn wind(&mut self, wait: bool) {
        if self.place < self.batch.traffic.len() {
            return;
        }
        match if wait { self.full.recv().map_err(Into::into) } else { self.full.try_recv() } {
            Ok(next) => {
                let _ = self.empty.try_send(std::mem::replace(&mut self.batch, next));
                self.place = 0;
                self.playhead.0.lasts_until.fetch_max(self.start + self.batch.until, Relaxed);
            }
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => self.retry = None,
        }
    }
}

impl Tape for Reel {
    fn start(&mut self, at: Nanos) {
        self.start = at;
        self.playhead.0.lasts_until.store(at + self.batch.until, Relaxed);
    }

    fn next(&self) -> Option<(Nanos, Option<BusId>)> {
        let packet =
            self.batch.traffic.get(self.place).map(|packet| (self.start + packet.time, Some(packet.bus)));
        packet.or(self.retry.map(|time| (time, None)))
    }

    fn take(&mut self, horizon: Nanos, send: &mut dyn FnMut(Packet<'_>)) -> bool {
        self.retry = self.retry.map(|_| if self.waits { horizon } else { horizon + RETRY });
        self.wind(self.waits);
        let packet = self
            .batch
            .traffic
            .get(self.place)
            .map(|packet| Packet { time: self.start + packet.time, ..packet });
        let Some(packet) = packet.filter(|packet| packet.time <= horizon) else { return false };
        send(packet);
        self.place += 1;
        self.playhead.0.sent.fetch_add(1, Relaxed);
        true
    }

    fn played_out(&mut self, time: Nanos) {
        self.playhead.0.end.get_or_init(|| time);
    }
}

/// A port that carries nothing, and fails when the reader has. Silence in its place would be blamed on the SUT.
pub(super) struct Alarm(pub Playhead);

impl Driver for Alarm {
    fn traits(&self) -> PortTraits {
        PortTraits::default()
    }

    fn send(&mut self, _: &Traffic) -> Result<[u64; Lanes::MAX], DriverError> {
        Ok([0; Lanes::MAX])
    }

    fn receive(&mut self, now: Nanos, _: &mut Traffic) -> Result<Delivery, DriverError> {
        self.0.0.failure.get().map_or(Ok(Delivery::up_to(now)), |refusal| Err(refusal.clone().into()))
    }
}
