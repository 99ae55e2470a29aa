//! A 32-bit word, valid or not.

use core::ops::RangeInclusive;

use crate::Label;

const SDI_SHIFT: u32 = 8;
const SSM_SHIFT: u32 = 29;
const PARITY: u32 = 1 << 31;

/// Any 32 bits, seen as a word. Nothing is checked, so that a wrong word is easy to build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Word(u32);

impl Word {
    /// Takes a number in which bit n of the standard is bit n − 1, so that the label looks mirrored.
    pub const fn from_wire(bits: u32) -> Self {
        Self(bits)
    }

    /// Takes a number whose low byte equals the label.
    pub const fn from_natural(bits: u32) -> Self {
        Self(mirror_low_byte(bits))
    }

    /// The inverse of [`Word::from_wire`].
    pub const fn to_wire(self) -> u32 {
        self.0
    }

    /// The inverse of [`Word::from_natural`].
    pub const fn to_natural(self) -> u32 {
        mirror_low_byte(self.0)
    }

    /// Bits 1 to 8.
    pub const fn label(self) -> Label {
        Label(self.to_natural() as u8)
    }

    /// Bits 9 and 10, the source/destination identifier.
    pub const fn sdi(self) -> u8 {
        (self.0 >> SDI_SHIFT) as u8 & 3
    }

    /// Bits 30 and 31, the sign/status matrix. An [`SsmTable`](crate::SsmTable) gives their meaning.
    pub const fn ssm(self) -> u8 {
        (self.0 >> SSM_SHIFT) as u8 & 3
    }

    /// Whether the count of ones is odd, as it must be.
    pub const fn has_odd_parity(self) -> bool {
        self.0.count_ones() % 2 == 1
    }

    /// The bits of a field, such as `11..=29`, with the first one lowest. Bits that a word lacks read as zero.
    pub fn field(self, bits: RangeInclusive<u8>) -> u32 {
        let mask = mask(bits);
        (self.0 & mask).unbounded_shr(mask.trailing_zeros())
    }

    /// Replaces a field by as many of the low bits of `value` as it holds.
    #[must_use]
    pub fn with_field(self, bits: RangeInclusive<u8>, value: u32) -> Self {
        let mask = mask(bits);
        Self(self.0 & !mask | value.unbounded_shl(mask.trailing_zeros()) & mask)
    }

    /// Replaces the label.
    #[must_use]
    pub const fn with_label(self, label: Label) -> Self {
        Self::from_natural(self.0 & !0xFF | label.0 as u32)
    }

    /// Replaces the SDI by the two low bits of `sdi`.
    #[must_use]
    pub const fn with_sdi(self, sdi: u8) -> Self {
        self.with_pair(SDI_SHIFT, sdi)
    }

    /// Replaces the SSM by the two low bits of `ssm`.
    #[must_use]
    pub const fn with_ssm(self, ssm: u8) -> Self {
        self.with_pair(SSM_SHIFT, ssm)
    }

    /// Sets bit 32 so that the count of ones is odd.
    #[must_use]
    pub const fn with_odd_parity(self) -> Self {
        if self.has_odd_parity() { self } else { Self(self.0 ^ PARITY) }
    }

    const fn with_pair(self, shift: u32, pair: u8) -> Self {
        Self(self.0 & !(3 << shift) | (pair as u32 & 3) << shift)
    }
}

fn mask(bits: RangeInclusive<u8>) -> u32 {
    let from = |place: u8| u32::MAX.unbounded_shl(place.into());
    from(bits.start().saturating_sub(1)) & !from(*bits.end())
}

/// The label alone goes on the wire with its top bit first.
const fn mirror_low_byte(bits: u32) -> u32 {
    bits & !0xFF | (bits as u8).reverse_bits() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_recorded_radio_height() {
        let word = Word::from_wire(0xFFFF_912E);
        assert_eq!((word.label(), word.sdi(), word.ssm()), (Label(0o164), 1, 3));
        assert!(word.has_odd_parity());
        assert!(!Word::from_wire(0x7FFF_912E).has_odd_parity());
    }

    #[test]
    fn builds_a_recorded_altitude_in_both_layouts() {
        let word = Word::from_wire(1980 << 11).with_label(Label(0o203)).with_ssm(3).with_odd_parity();
        assert_eq!(word.to_wire(), 0x603D_E0C1);
        assert_eq!(word.to_natural(), 0x603D_E083);
        assert_eq!(word.with_sdi(2).with_odd_parity().to_wire(), 0xE03D_E2C1);
    }
}
