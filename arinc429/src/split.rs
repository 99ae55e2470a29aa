//! A number that is too long for one word, such as a GNSS latitude: a coarse word, and a fine one for the rest.

/// How the fine part goes with a negative coarse part. Equipment differs, so there is no default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Negatives {
    /// Its bits continue the coarse ones, as one number in two's complement.
    Append,
    /// It is a magnitude that takes the coarse part's sign. Nothing between −1 coarse step and 0 can be said.
    Magnitude,
    /// Its top bit is a sign of its own, and it is added.
    Signed,
}

/// Joins and splits the two parts. The whole counts in fine steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// The width of the fine field, 1 to 21.
    pub fine_bits: u8,
    /// The rule for negative values.
    pub negatives: Negatives,
}

impl Split {
    /// How many fine steps make a coarse one.
    pub fn steps(self) -> i64 {
        1 << (self.fine_bits - u8::from(self.negatives == Negatives::Signed))
    }

    /// The whole, from the coarse number and the bits of the fine field.
    pub fn join(self, coarse: i64, fine: u32) -> i64 {
        let (steps, fine) = (self.steps(), i64::from(fine));
        coarse * steps
            + match self.negatives {
                Negatives::Magnitude if coarse < 0 => -fine,
                Negatives::Signed if fine >= steps => fine - 2 * steps,
                _ => fine,
            }
    }

    /// The coarse number and the fine field, if the rule can say `whole`.
    pub fn split(self, whole: i64) -> Option<(i64, u32)> {
        let steps = self.steps();
        if self.negatives == Negatives::Magnitude {
            (whole >= 0 || whole <= -steps).then(|| (whole / steps, (whole % steps).unsigned_abs() as u32))
        } else {
            Some((whole.div_euclid(steps), whole.rem_euclid(steps) as u32))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Negatives::*, *};

    #[test]
    fn the_rules_differ_only_below_zero() {
        let rules = [(11, Append), (11, Magnitude), (12, Signed)];
        let rules = rules.map(|(fine_bits, negatives)| Split { fine_bits, negatives });
        assert_eq!(rules.map(|rule| rule.join(3, 5)), [6149; 3]);
        assert_eq!(rules.map(|rule| rule.join(-3, 5)), [-6139, -6149, -6139]);
        assert_eq!(rules[2].join(-3, 0xFFB), -6149);
        assert_eq!(rules.map(|rule| rule.split(-6149)), [Some((-4, 2043)), Some((-3, 5)), Some((-4, 2043))]);
        assert_eq!(rules.map(|rule| rule.split(-1)), [Some((-1, 2047)), None, Some((-1, 2047))]);
    }
}
