//! A board's clock in terms of the host's.
//!
//! A request is heard after it was sent, and a status is read after it was made. That bounds the offset between the
//! clocks from both sides. The quickest exchanges of a window give tight bounds, and the map steers for their middle.

use avbus_icd::Nanos;

const FIRST_WINDOW: u32 = 20;
const WINDOW: u32 = 250;
/// The share of a window's error that the next one makes up for, and the share that is put down to drift.
const CORRECTION_GAIN: f64 = 0.3;
const DRIFT_GAIN: f64 = 0.03;
/// A correction stretches time by no more than this, so that words stay evenly spaced.
const MAX_SLEW: f64 = 100e-6;
/// A crystal is off by 50 ppm at most, and the kernel steers the host's clock by up to 500.
const MAX_DRIFT: f64 = 1e-3;

/// One request and the status that followed it.
pub(super) struct Exchange {
    pub sent: Nanos,
    /// In the board's microseconds.
    pub heard: u64,
    /// In the board's microseconds.
    pub answered: u64,
    pub read: Nanos,
}

#[derive(Default)]
pub(super) struct ClockMap {
    /// From this time of the host's on, the board is ahead by `offset` nanoseconds, which grows by `rate`.
    since: Nanos,
    offset: f64,
    rate: f64,
    drift: f64,
    /// The least and the most by which the board can be ahead of the map.
    error: Option<(f64, f64)>,
    exchanges: u32,
    is_set: bool,
}

impl ClockMap {
    /// Whether it has seen enough to be used.
    pub fn is_set(&self) -> bool {
        self.is_set
    }

    fn board_nanos(&self, host: Nanos) -> f64 {
        host as f64 + self.offset + self.rate * (host as f64 - self.since as f64)
    }

    pub fn to_board(&self, host: Nanos) -> u64 {
        (self.board_nanos(host) / 1e3).round() as u64
    }

    pub fn to_host(&self, board: u64) -> Nanos {
        let elapsed = (board as f64 * 1e3 - self.board_nanos(self.since)) / (1.0 + self.rate);
        (self.since as f64 + elapsed) as Nanos
    }

    /// Returns how far the exchange proves the map to be wrong, which is nearly always zero.
    pub fn learn(&mut self, Exchange { sent, heard, answered, read }: Exchange) -> Nanos {
        let least = answered as f64 * 1e3 - self.board_nanos(read);
        let most = (heard as f64 + 1.0) * 1e3 - self.board_nanos(sent);
        let proven = if self.is_set { least.max(-most) as Nanos } else { 0 };

        let (least, most) = self.error.map_or((least, most), |(low, high)| (low.max(least), high.min(most)));
        self.error = Some((least, most));
        self.exchanges += 1;
        if self.exchanges >= if self.is_set { WINDOW } else { FIRST_WINDOW } && read > self.since {
            self.steer(read, least.midpoint(most));
        }
        proven
    }

    fn steer(&mut self, now: Nanos, error: f64) {
        self.offset = self.board_nanos(now) - now as f64;
        if self.is_set {
            let slope = error / (now - self.since) as f64;
            let gained = (DRIFT_GAIN * slope).clamp(-MAX_SLEW, MAX_SLEW);
            self.drift = (self.drift + gained).clamp(-MAX_DRIFT, MAX_DRIFT);
            self.rate = self.drift + (CORRECTION_GAIN * slope).clamp(-MAX_SLEW, MAX_SLEW);
        } else {
            self.offset += error;
        }
        (self.since, self.error, self.exchanges, self.is_set) = (now, None, 0, true);
    }
}
