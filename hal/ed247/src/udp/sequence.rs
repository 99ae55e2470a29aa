//! Finding lost datagrams by their sequence numbers.

use std::collections::BTreeMap;

use crate::Header;

/// A number up to this far behind is a repeat or was overtaken. One further back is from a sender that restarted.
/// A step to zero is a restart too, unless it is as short as this.
const NEAR: u16 = 64;
const HALF_CYCLE: u16 = 1 << 15;

#[derive(Default)]
pub(super) struct Sequences {
    /// The next number of each sender, by its identifier.
    expected: BTreeMap<u16, u16>,
    excused: u64,
}

impl Sequences {
    /// Learns that so many are already known to be lost.
    pub fn excuse(&mut self, count: u64) {
        self.excused = count;
    }

    /// How many more were lost before this one.
    pub fn missing_before(&mut self, Header { identifier, sequence, .. }: Header) -> u64 {
        let expected = self.expected.entry(identifier).or_insert(sequence);
        let ahead = sequence.wrapping_sub(*expected);
        if ahead != 0 && ahead.wrapping_neg() <= NEAR && sequence != 0 {
            return 0;
        }
        *expected = sequence.wrapping_add(1);
        let has_restarted = ahead >= HALF_CYCLE || sequence == 0 && ahead > NEAR;
        let excused = std::mem::take(&mut self.excused);
        if has_restarted { 0 } else { u64::from(ahead).saturating_sub(excused) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost(numbers: &[(u16, u16)]) -> u64 {
        let mut sequences = Sequences::default();
        let header = |&(identifier, sequence)| Header { identifier, sequence, date: None };
        numbers.iter().map(|pair| sequences.missing_before(header(pair))).sum()
    }

    #[test]
    fn only_a_gap_is_a_loss() {
        for (numbers, count) in [
            (&[500, 501, 504][..], 2),
            (&[65_534, 65_535, 0, 1], 0),
            (&[65_534, 0, 2], 2),
            (&[7, 7, 8], 0),
            (&[7, 9, 8, 10], 1),
            (&[40_000, 0, 1, 3], 1),
            (&[5, 0, 1, 3], 1),
            (&[9_000, 2, 3], 0),
        ] {
            assert_eq!(
                lost(&Vec::from_iter(numbers.iter().map(|&number| (1, number)))),
                count,
                "{numbers:?}"
            );
        }
        assert_eq!(lost(&[(1, 10), (2, 900), (1, 11), (2, 902)]), 1);
    }
}
