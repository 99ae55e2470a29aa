//! One transmit channel: words wait here until they are nearly due.

use avbus_arinc429::{Pacer, Signal, Speed, Symbols};
use embedded_hal::digital::OutputPin;
use heapless::Deque;

use crate::protocol::{PUNCTUAL_MICROS, QUEUE, TxStatus};
use crate::{POLL_MICROS, Transmitter};

/// Words are handed to the line's own timer this early, so that a slow turn of the main loop delays none.
const AHEAD_MICROS: u64 = 3 * POLL_MICROS;

/// Above 25 kbit/s, a pulse is too short for the slow slope of 10 µs.
fn needs_fast_slope(speed: Speed) -> bool {
    speed.0.get() > 25_000
}

pub(crate) struct TxChannel<T, S> {
    line: T,
    slope: S,
    /// In nanoseconds: when the last word that needs the fast slope is over.
    fast_until: u64,
    speed: Option<Speed>,
    /// Each with its time in nanoseconds.
    queue: Deque<(u64, Signal), QUEUE>,
    pacer: Pacer,
    status: TxStatus,
}

impl<T: Transmitter, S: OutputPin> TxChannel<T, S> {
    pub fn new(line: T, slope: S) -> Self {
        Self {
            line,
            slope,
            fast_until: 0,
            speed: None,
            queue: Deque::new(),
            pacer: Pacer::default(),
            status: TxStatus::default(),
        }
    }

    /// What the line has already still plays, and ends at null.
    pub fn reset(&mut self) {
        self.queue.clear();
        (self.speed, self.status) = (None, TxStatus::default());
    }

    pub fn set_speed(&mut self, speed: Option<Speed>) {
        self.speed = speed;
    }

    /// Returns whether it took the word.
    pub fn accept(&mut self, due: u64, signal: Signal) -> bool {
        let playable = self.speed.is_some_and(|line| Speed::RANGE.contains(&signal.speed(line).0.get()));
        let taken = playable && self.queue.push_back((1000 * due, signal)).is_ok();
        self.status.accepted = self.status.accepted.wrapping_add(taken.into());
        taken
    }

    /// Returns whether every word that it handed over will be punctual.
    pub fn feed(&mut self, now: u64) -> bool {
        let (horizon, delays) = (1000 * (now + AHEAD_MICROS), self.status.delays);
        while let (Some(speed), Some(&(due, ref signal))) = (self.speed, self.queue.front())
            && due.max(self.pacer.free_at()) <= horizon
            && self.line.has_room()
        {
            let start = self.pacer.take(due, signal, speed);
            let missed_by = self.line.play(start, self.pacer.half_bit(), &Symbols::new(signal));
            self.pacer.postpone(missed_by);
            if needs_fast_slope(signal.speed(speed)) {
                self.fast_until = self.pacer.free_at();
            }
            self.queue.pop_front();

            let delay = start + missed_by - due;
            if delay > 1000 * u64::from(PUNCTUAL_MICROS) {
                let delay = u32::try_from(delay).unwrap_or(u32::MAX) / 1000;
                self.status.delays = self.status.delays.wrapping_add(delay);
                self.status.worst = self.status.worst.max(delay);
            }
        }
        // A pin that cannot be set leaves the edges wrong, which is better than no words at all.
        let _ = self
            .slope
            .set_state((now * 1000 < self.fast_until || self.speed.is_some_and(needs_fast_slope)).into());
        self.status.delays == delays
    }

    pub fn report(&mut self) -> TxStatus {
        TxStatus {
            queued: self.queue.len() as u8,
            worst: core::mem::take(&mut self.status.worst),
            ..self.status
        }
    }
}
