//! Binary fields.

use core::ops::RangeInclusive;

use crate::Word;

const SIGN_BIT: u8 = 29;

/// A BNR field: where it lies, and what one step is worth.
///
/// ```
/// use avbus_arinc429::{Bnr, Word};
///
/// let heading = Bnr::by_range(180.0, 15).unwrap().angle();
/// assert_eq!(heading.decode(Word::from_wire(0xF424_010B)), -133.41796875);
/// assert_eq!(heading.encode(Word::default(), 226.582), Some(Word::from_wire(0x1424_0000)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bnr {
    low: u8,
    high: u8,
    resolution: f64,
    signed: bool,
    wraps: bool,
}

impl Bnr {
    /// A field among bits 9 to 29, whose top bit is its sign. The resolution must be above zero.
    pub fn by_resolution(bits: RangeInclusive<u8>, resolution: f64) -> Option<Self> {
        let (low, high) = bits.into_inner();
        let valid = 9 <= low && low <= high && high <= SIGN_BIT && resolution > 0.0 && resolution.is_finite();
        valid.then_some(Self { low, high, resolution, signed: true, wraps: false })
    }

    /// A field as the standard's tables give it: the sign in bit 29, then 1 to 20 significant bits, the first of
    /// which weighs half of `range`. The resolution that those tables print is rounded; this one is exact.
    pub fn by_range(range: f64, significant: u8) -> Option<Self> {
        let steps = (1..=20).contains(&significant).then(|| 1u32 << significant)?;
        Self::by_resolution(SIGN_BIT - significant..=SIGN_BIT, range / f64::from(steps))
    }

    /// Makes the top bit one more bit of magnitude.
    #[must_use]
    pub const fn unsigned(self) -> Self {
        Self { signed: false, ..self }
    }

    /// Makes the field one turn, so that any value wraps into it.
    #[must_use]
    pub const fn angle(self) -> Self {
        Self { wraps: true, ..self }
    }

    /// Its bits, with any sign.
    pub const fn bits(self) -> RangeInclusive<u8> {
        self.low..=self.high
    }

    /// The size of one step.
    pub const fn resolution(self) -> f64 {
        self.resolution
    }

    /// The value in `word`.
    pub fn decode(self, word: Word) -> f64 {
        let (field, raw) = (i64::from(word.field(self.bits())), self.raw_range());
        (if raw.contains(&field) { field } else { field + 2 * raw.start() }) as f64 * self.resolution
    }

    /// `word` with the step nearest to `value`, unless that is out of range. Parity is left as it was.
    pub fn encode(self, word: Word, value: f64) -> Option<Word> {
        // `core` has no `round`. A tie goes away from zero, as in the standard's worked example.
        let steps = Some(value / self.resolution).filter(|steps| steps.abs() < 1e15)?;
        let raw = (steps + 0.5f64.copysign(steps)) as i64;
        (self.wraps || self.raw_range().contains(&raw)).then(|| word.with_field(self.bits(), raw as u32))
    }

    fn raw_range(self) -> RangeInclusive<i64> {
        let half = 1 << (self.high - self.low);
        if self.signed { -half..=half - 1 } else { 0..=2 * half - 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_runs_to_one_step_below_itself() {
        let altitude = Bnr::by_range(131_072.0, 17).unwrap();
        assert_eq!(altitude, Bnr::by_resolution(12..=29, 1.0).unwrap());
        assert_eq!(altitude.decode(Word::from_wire(0x603D_E0C1)), 1980.0);
        let field = |bnr: Bnr, value| bnr.encode(Word::default(), value).map(|word| word.field(12..=29));
        assert_eq!(field(altitude, 131_071.4), Some(0x1_FFFF));
        assert_eq!(field(altitude, -131_072.0), Some(0x2_0000));
        assert_eq!(field(altitude, -137.5), Some(0x4_0000 - 138));
        assert_eq!([131_071.5, -131_073.0, f64::NAN].map(|value| field(altitude, value)), [None; 3]);
        assert_eq!([-1.0, 262_143.0].map(|value| field(altitude.unsigned(), value)), [None, Some(0x3_FFFF)]);
        assert_eq!(altitude.unsigned().decode(Word::from_wire(1 << 28)), 131_072.0);
        assert_eq!([0, 21, 255].map(|significant| Bnr::by_range(1.0, significant)), [None; 3]);
    }

    #[test]
    fn an_angle_wraps() {
        let angle = Bnr::by_range(180.0, 12).unwrap().angle();
        assert_eq!(angle.resolution(), 0.0439453125);
        assert_eq!(angle.encode(Word::default(), 30.0).unwrap().field(17..=29), 683);
        assert_eq!(angle.encode(Word::default(), 275.0), angle.encode(Word::default(), -85.0));
    }
}
