//! Line speeds, and the times that follow from them.

use core::num::NonZeroU32;

const WORD_BITS: u64 = 32;
const GAP_BITS: u64 = 4;

/// A line's speed in bit/s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Speed(pub NonZeroU32);

impl Speed {
    /// 100 kbit/s.
    pub const HIGH: Self = Self(NonZeroU32::new(100_000).unwrap());
    /// 12.5 kbit/s, the usual choice in the low-speed band.
    pub const LOW: Self = Self(NonZeroU32::new(12_500).unwrap());

    /// How long one word occupies the line, in nanoseconds.
    pub const fn word_nanos(self) -> u64 {
        self.nanos(WORD_BITS)
    }

    /// The least time between the starts of two words, in nanoseconds.
    pub const fn slot_nanos(self) -> u64 {
        self.nanos(WORD_BITS + GAP_BITS)
    }

    const fn nanos(self, bits: u64) -> u64 {
        (bits * 1_000_000_000).div_ceil(self.0.get() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_36_bit_times_apart() {
        assert_eq!(Speed::HIGH.slot_nanos(), 360_000);
        assert_eq!(Speed::LOW.slot_nanos(), 2_880_000);
        assert_eq!(Speed::HIGH.word_nanos(), 320_000);
    }
}
