//! Binary-coded decimal fields.

const MAX_DIGITS: usize = 8;

/// The widths in bits of a BCD field's digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digits {
    /// Least significant first; unused places are zero.
    widths: [u8; MAX_DIGITS],
}

impl Digits {
    /// Takes up to eight widths of 1 to 4 bits, most significant digit first.
    pub fn new(top_first: &[u8]) -> Option<Self> {
        if !(1..=MAX_DIGITS).contains(&top_first.len()) || top_first.iter().any(|w| !(1..=4).contains(w)) {
            return None;
        }
        let mut widths = [0; MAX_DIGITS];
        widths.iter_mut().zip(top_first.iter().rev()).for_each(|(place, &width)| *place = width);
        Some(Self { widths })
    }

    /// Divides a field of up to 32 bits in the usual way: four bits a digit, and the rest for the top one.
    pub fn usual(bits: u8) -> Self {
        Self { widths: core::array::from_fn(|place| bits.saturating_sub(4 * place as u8).min(4)) }
    }

    /// The width of the whole field.
    pub fn bits(self) -> u8 {
        self.widths.iter().sum()
    }

    /// The largest number that fits. A narrow digit below the top leaves gaps beneath it.
    pub fn max(self) -> u32 {
        self.widths.iter().rev().fold(0, |number, width| number * 10 + ((1 << width) - 1).min(9))
    }

    /// The field for `number`, unless a digit does not fit its place.
    pub fn encode(self, mut number: u32) -> Option<u32> {
        let (mut field, mut shift) = (0, 0);
        for width in self.widths {
            let digit = number % 10;
            if digit >> width != 0 {
                return None;
            }
            field |= digit << shift;
            shift += width;
            number /= 10;
        }
        (number == 0).then_some(field)
    }

    /// The number in `field`, unless a digit is over 9.
    pub fn decode(self, mut field: u32) -> Option<u32> {
        let (mut number, mut weight) = (0, 1);
        for width in self.widths {
            let digit = field & ((1 << width) - 1);
            if digit > 9 {
                return None;
            }
            number += digit * weight;
            weight *= 10;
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
    fn uneven_digits() {
        let day_and_month = Digits::new(&[2, 4, 1, 4]).unwrap();
        assert_eq!(day_and_month.encode(3112), Some(3 << 9 | 1 << 5 | 1 << 4 | 2));
        assert_eq!(day_and_month.encode(3122), None);
        assert_eq!(Digits::new(&[5]), None);
    }
}
