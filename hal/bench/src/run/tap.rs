//! A copy of the traffic for another thread: the recorder, a `dump`, or a stand-in on real ports.

use avbus_engine::{Command, Event, Traffic};
use avbus_icd::Nanos;
use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};
use serde::Serialize;

/// In virtual time a batch is passed on at this size.
const BATCH_BYTES: usize = 256 << 10;
/// A reader that falls this far behind loses traffic, rather than hold up the wire.
const BACKLOG_BYTES: usize = 128 << 20;
const BATCHES_UNDER_WAY: usize = 2;

/// What a recording holds beside the traffic.
#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Note {
    Command(Command),
    Event(Event),
}

#[derive(Default)]
pub(crate) struct Batch {
    pub traffic: Traffic,
    /// Each with its time, and how many of the packets came before it.
    pub notes: Vec<(Nanos, usize, Note)>,
    /// Everything up to this time is in this batch or an earlier one.
    pub until: Nanos,
    /// How many packets and notes were left out.
    pub lost: u64,
}

impl Batch {
    fn footprint(&self) -> usize {
        self.traffic.footprint() + size_of_val(&self.notes[..])
    }
}

/// The wire thread's end. Batches go round between the two ends, so their memory is used again.
pub(crate) struct Tap {
    batch: Batch,
    full: Sender<Batch>,
    empty: Receiver<Batch>,
    interval: Nanos,
    /// In bytes.
    pub backlog: usize,
    pub next_flush: Nanos,
}

/// The reader's end.
pub(crate) struct TapReader {
    full: Receiver<Batch>,
    empty: Sender<Batch>,
}

impl Tap {
    /// A tap that passes on a batch, even an empty one, every `interval` of real time.
    pub fn new(interval: Nanos) -> (Self, TapReader) {
        let ((full, full_end), (empty_end, empty)) =
            (bounded(BATCHES_UNDER_WAY), bounded(BATCHES_UNDER_WAY + 2));
        (
            Self { batch: Batch::default(), full, empty, interval, backlog: BACKLOG_BYTES, next_flush: 0 },
            TapReader { full: full_end, empty: empty_end },
        )
    }

    pub fn copy(&mut self, traffic: &Traffic) {
        if self.has_room(traffic.len()) {
            traffic.iter().for_each(|packet| self.batch.traffic.push(packet));
        }
    }

    pub fn note(&mut self, time: Nanos, note: Note) {
        if self.has_room(1) {
            self.batch.notes.push((time, self.batch.traffic.len(), note));
        }
    }

    fn has_room(&mut self, count: usize) -> bool {
        let room = self.batch.footprint() < self.backlog;
        self.batch.lost += if room { 0 } else { count as u64 };
        room
    }

    /// Passes the batch on if it is time and the reader is ready. Returns false once the reader has gone.
    pub fn offer(&mut self, now: Nanos, until: Nanos) -> bool {
        if now < self.next_flush && self.batch.footprint() < BATCH_BYTES {
            return true;
        }
        self.next_flush = now + self.interval;
        match self.full.try_send(Batch { until, ..std::mem::take(&mut self.batch) }) {
            Ok(()) => self.batch = self.empty.try_recv().unwrap_or_default(),
            Err(TrySendError::Full(batch)) => self.batch = batch,
            Err(TrySendError::Disconnected(_)) => return false,
        }
        true
    }

    /// Whether there is enough to be worth waking the reader for, where time does not press.
    pub fn is_full(&self) -> bool {
        self.batch.footprint() >= BATCH_BYTES
    }

    /// Passes the batch on, waiting for the reader. Returns false once the reader has gone.
    pub fn hand_over(&mut self, until: Nanos) -> bool {
        let batch = std::mem::replace(&mut self.batch, self.empty.try_recv().unwrap_or_default());
        self.full.send(Batch { until, ..batch }).is_ok()
    }
}

impl TapReader {
    /// Gives each batch to `read`, until the bench stops or `read` fails.
    pub fn for_each<E>(self, mut read: impl FnMut(&mut Batch) -> Result<(), E>) -> Result<(), E> {
        for mut batch in &self.full {
            read(&mut batch)?;
            batch.traffic.clear();
            batch.notes.clear();
            batch.lost = 0;
            // With no room for it, it is simply freed.
            let _ = self.empty.try_send(batch);
        }
        Ok(())
    }
}
