//! The two checks that a receiver makes on sequence numbers.

use crate::SequenceNumber;

/// A number up to this many steps after the last one delivered is newer; the other half of the cycle is older.
pub(crate) const NEWER: u8 = 127;

/// Integrity checking, for one VL on one network.
#[derive(Clone, Copy, Debug, Default)]
pub struct Integrity {
    previous: Option<SequenceNumber>,
}

impl Integrity {
    /// Whether a frame passes. A rejected frame becomes the previous one all the same.
    pub fn accepts(&mut self, number: SequenceNumber) -> bool {
        let follows = |previous| matches!(number.steps_after(previous), 1 | 2);
        self.previous.replace(number).is_none_or(follows) || number == SequenceNumber::RESET
    }
}

/// Redundancy management for one VL: the first valid copy wins.
#[derive(Clone, Copy, Debug)]
pub struct Redundancy {
    skew_max: u64,
    delivered: Option<(SequenceNumber, u64)>,
    reset_at: Option<u64>,
}

impl Redundancy {
    /// Starts as after a receiver reset.
    pub const fn new(skew_max: u64) -> Self {
        Self { skew_max, delivered: None, reset_at: None }
    }

    /// Whether a frame is delivered. SkewMax runs from the last delivery: a discarded copy does not restart it.
    pub fn accepts(&mut self, now: u64, number: SequenceNumber) -> bool {
        let expired = |since: u64| now.saturating_sub(since) > self.skew_max;
        let accepted = if number == SequenceNumber::RESET {
            self.reset_at.is_none_or(expired)
        } else {
            let newer = |last| (1..=NEWER).contains(&number.steps_after(last));
            self.delivered.is_none_or(|(last, at)| expired(at) || newer(last))
        };
        if accepted {
            self.delivered = Some((number, now));
            if number == SequenceNumber::RESET {
                self.reset_at = Some(now);
            }
        }
        accepted
    }
}
