//! Binary-coded decimal fields.

const MAX_DIGITS: usize = 8;

/// The widths in bits of a BCD field's digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digits {
    /// Least significant first; unused places are zero.
    widths: [u8; MAX_DIGITS],
    /// The place of the tens of minutes, which count only to five.
    sixty: Option<u8>,
}

impl Digits {
    /// Takes up to eight widths of 1 to 4 bits, most significant digit first.
    pub fn new(top_first: &[u8]) -> Option<Self> {
        if !(1..=MAX_DIGITS).contains(&top_first.len()) || top_first.iter().any(|w| !(1..=4).contains(w)) {
            return None;
        }
        let mut widths = [0; MAX_DIGITS];
        widths.iter_mut().zip(top_first.iter().rev()).for_each(|(place, &width)| *place = width);
        Some(Self { widths, sixty: None })
    }

    /// Divides a field of up to 32 bits in the usual way: four bits a digit, and the rest for the top one.
    pub fn usual(bits: u8) -> Self {
        Self {
            widths: core::array::from_fn(|place| bits.saturating_sub(4 * place as u8).min(4)),
            sixty: None,
        }
    }

    /// Reads the digits as degrees, two digits of minutes and `decimals` more, if there are that many.
    /// The number then counts in the last digit's fractions of a minute.
    pub fn degrees_minutes(self, decimals: u8) -> Option<Self> {
        let has_degrees = *self.widths.get(usize::from(decimals) + 2)? > 0;
        has_degrees.then_some(Self { sixty: Some(decimals + 1), ..self })
    }

    /// How many steps make a degree, for degrees and minutes.
    pub fn steps_per_degree(self) -> Option<u32> {
        self.sixty.map(|place| 6 * 10u32.pow(place.into()))
    }

    /// The width and base of each digit, least significant first.
    fn places(self) -> [(u8, u32); MAX_DIGITS] {
        core::array::from_fn(|place| {
            (self.widths[place], if self.sixty == Some(place as u8) { 6 } else { 10 })
        })
    }

    /// The width of each digit, most significant first.
    pub fn widths(self) -> impl DoubleEndedIterator<Item = u8> {
        self.widths.into_iter().rev().filter(|&width| width > 0)
    }

    /// The width of the whole field.
    pub fn bits(self) -> u8 {
        self.widths.iter().sum()
    }

    /// The largest number that fits. A narrow digit below the top leaves gaps beneath it.
    pub fn max(self) -> u32 {
        self.places().iter().rev().fold(0, |number, &(width, base)| number * base + base.min(1 << width) - 1)
    }

    /// The field for `number`, unless a digit does not fit its place.
    pub fn encode(self, mut number: u32) -> Option<u32> {
        let (mut field, mut shift) = (0, 0u8);
        for (width, base) in self.places() {
            let digit = number % base;
            if digit >> width != 0 {
                return None;
            }
            field |= digit.unbounded_shl(shift.into());
            shift += width;
            number /= base;
        }
        (number == 0).then_some(field)
    }

    /// The number in `field`, unless a digit is over 9 or there are over 59 minutes.
    pub fn decode(self, mut field: u32) -> Option<u32> {
        let (mut number, mut weight) = (0, 1);
        for (width, base) in self.places() {
            let digit = field & ((1 << width) - 1);
            if digit >= base {
                return None;
            }
            number += digit * weight;
            weight *= base;
            field >>= width;
        }
        Some(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_digits_with_a_short_top_one() {
        let digits = Digits::usual(19);
        assert_eq!(digits.max(), 79_999);
        assert_eq!(digits.encode(10_132), Some(0x1_0132));
        assert_eq!(digits.encode(80_000), None);
        assert_eq!(digits.encode(100_000), None);
        assert_eq!(digits.decode(0x7_9999), Some(79_999));
        assert_eq!(digits.decode(0x1_0A32), None);
    }

    #[test]
    fn degrees_and_minutes() {
        let longitude = Digits::usual(21).degrees_minutes(1).unwrap();
        assert_eq!(longitude.steps_per_degree(), Some(600));
        assert_eq!(longitude.encode(169 * 600 + 258), Some(0x16_9258));
        assert_eq!(longitude.decode(0x07_5599), Some(75 * 600 + 599));
        assert_eq!(longitude.decode(0x07_5600), None);
        assert_eq!(longitude.max(), 200 * 600 - 1);
        assert_eq!(Digits::usual(12).degrees_minutes(1), None);
    }

    #[test]
    fn uneven_digits() {
        let day_and_month = Digits::new(&[2, 4, 1, 4]).unwrap();
        assert_eq!(day_and_month.encode(3112), Some(3 << 9 | 1 << 5 | 1 << 4 | 2));
        assert_eq!(day_and_month.encode(3122), None);
        assert_eq!(Digits::new(&[5]), None);
    }
}
