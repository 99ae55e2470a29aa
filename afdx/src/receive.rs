//! The two checks that a receiver makes on sequence numbers.

use crate::SequenceNumber;

/// A number up to this many steps after the last one delivered is newer; the other half of the cycle is older.
const NEWER: u8 = 127;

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

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const BAG: u64 = 1_000;
    const LOST: i32 = -1;

    /// What is delivered when A's frames come one BAG apart, and B's `skew` after them.
    fn delivered(a: &[i32], b: &[i32], skew: u64, skew_max: u64) -> Vec<i32> {
        let timed = |network: usize, numbers: &[i32]| -> Vec<_> {
            (0..).zip(numbers).map(|(slot, &n)| (slot * BAG + network as u64 * skew, network, n)).collect()
        };
        let mut frames = [timed(0, a), timed(1, b)].concat();
        frames.sort();
        let (mut integrity, mut redundancy) = ([Integrity::default(); 2], Redundancy::new(skew_max));
        frames.retain(|&(now, network, n)| {
            let number = SequenceNumber(n as u8);
            n != LOST && integrity[network].accepts(number) && redundancy.accepts(now, number)
        });
        frames.into_iter().map(|(_, _, n)| n).collect()
    }

    #[test]
    fn the_worked_cases_of_the_standard() {
        let all = [1, 2, 3, 4, 5, 6];
        assert_eq!(delivered(&all, &[1, 2, 99, 4, 5, 6], 10, BAG), all);
        assert_eq!(delivered(&[1, 2, 3, LOST, 5, 6], &all, 10, BAG), all);
        assert_eq!(delivered(&[255, 1, 0, 1, 2], &[255, 1, 0, 1, 2], 10, BAG), [255, 1, 0, 1, 2]);
        assert_eq!(delivered(&all, &[1, 9, 9, 9, 9, 9], 10, BAG), all);
        assert_eq!(delivered(&[1, LOST, 3, 4, 5, 6], &all, 1_500, 5 * BAG), [1, 3, 4, 5, 6]);
    }

    #[test]
    fn a_wild_number_costs_two_frames_on_its_network() {
        assert_eq!(delivered(&[1, 2, 99, 4, 5, 6], &[], 0, BAG), [1, 2, 5, 6]);
    }

    #[test]
    fn a_copy_later_than_skew_max_is_delivered_again() {
        assert_eq!(delivered(&[1, 2], &[1, 2], 400, 400), [1, 2]);
        assert_eq!(delivered(&[1, 2], &[1, 2], 401, 400), [1, 1, 2, 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn losses_on_one_network_lose_and_repeat_nothing(lost in vec(any::<bool>(), 600), skew in 0..BAG) {
            let sent: Vec<i32> = [0].into_iter().chain((1..=255).cycle()).take(lost.len()).collect();
            let lossy: Vec<i32> = sent.iter().zip(lost).map(|(&n, lost)| if lost { LOST } else { n }).collect();
            prop_assert_eq!(&delivered(&lossy, &sent, skew, BAG), &sent);
            prop_assert_eq!(&delivered(&sent, &lossy, skew, BAG), &sent);
        }
    }
}
