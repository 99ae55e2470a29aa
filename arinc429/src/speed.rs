//! Line speeds, and the times that follow from them.

use core::num::NonZeroU32;
use core::ops::RangeInclusive;

use crate::Signal;

/// A low-speed transmitter may choose any rate in this band.
const LOW_BAND: RangeInclusive<u32> = 12_000..=14_500;
/// The standard holds a bit time to one part in this many.
const TOLERANCE: u32 = 40;

/// A line's speed in bit/s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Speed(pub NonZeroU32);

impl Speed {
    /// 100 kbit/s.
    pub const HIGH: Self = Self(NonZeroU32::new(100_000).unwrap());
    /// 12.5 kbit/s, the usual choice in the low-speed band.
    pub const LOW: Self = Self(NonZeroU32::new(12_500).unwrap());
    /// The speeds in bit/s that a user may choose.
    pub const RANGE: RangeInclusive<u32> = 1_000..=1_000_000;

    /// The length of a pulse, in nanoseconds.
    pub const fn half_bit_nanos(self) -> u32 {
        500_000_000u32.div_ceil(self.0.get())
    }

    /// How long `bits` take, in nanoseconds.
    pub const fn nanos(self, bits: u8) -> u64 {
        2 * bits as u64 * self.half_bit_nanos() as u64
    }

    /// The least time between the starts of two words, in nanoseconds.
    pub const fn slot_nanos(self) -> u64 {
        self.nanos(Signal::BITS + Signal::GAP)
    }

    /// The bit/s that a receiver for this speed takes: within 2.5 % of it, or of the low-speed band.
    pub fn band(self) -> RangeInclusive<u32> {
        let own = self.0.get();
        let (low, high) = if LOW_BAND.contains(&own) { LOW_BAND.into_inner() } else { (own, own) };
        low - low / TOLERANCE..=high.saturating_add(high / TOLERANCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_36_bit_times_apart() {
        assert_eq!(Speed::HIGH.slot_nanos(), 360_000);
        assert_eq!(Speed::LOW.slot_nanos(), 2_880_000);
        assert_eq!(Speed::HIGH.nanos(32), 320_000);
    }

    #[test]
    fn a_receiver_takes_its_whole_band() {
        let takes = |line: Speed, rates: [u32; 4]| rates.map(|rate| line.band().contains(&rate));
        assert_eq!(takes(Speed::HIGH, [97_499, 97_500, 102_500, 102_501]), [false, true, true, false]);
        assert_eq!(takes(Speed::LOW, [11_699, 11_700, 14_862, 14_863]), [false, true, true, false]);
    }
}
