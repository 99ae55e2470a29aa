//! Numbers that may be known only to lie in a range, as `count` of unknown arguments is.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    /// Kept apart from floats, which cannot tell large 64-bit values from their neighbours.
    Whole(i128),
    /// From the first to the second; the two are equal for a number that is known.
    Between(f64, f64),
}

use Number::{Between, Whole};

impl Number {
    /// The smallest range that holds `values`, unless one of them is not finite.
    pub fn spanning<const N: usize>(values: [f64; N]) -> Option<Self> {
        let (low, high) = (values.into_iter().reduce(f64::min)?, values.into_iter().reduce(f64::max)?);
        values.iter().all(|value| value.is_finite()).then_some(Between(low, high))
    }

    fn ends(self) -> (f64, f64) {
        match self {
            Whole(whole) => (whole as f64, whole as f64),
            Between(low, high) => (low, high),
        }
    }

    pub fn known(self) -> Option<f64> {
        let (low, high) = self.ends();
        (low == high).then_some(low)
    }

    /// For operations whose extremes lie at the ends of their operands.
    fn by_corners(
        self,
        other: Self,
        exact: fn(i128, i128) -> Option<i128>,
        real: fn(f64, f64) -> f64,
    ) -> Option<Self> {
        if let (Whole(a), Whole(b)) = (self, other)
            && let Some(whole) = exact(a, b)
        {
            return Some(Whole(whole));
        }
        let ((a, b), (c, d)) = (self.ends(), other.ends());
        Self::spanning([real(a, c), real(a, d), real(b, c), real(b, d)])
    }

    pub fn add(self, other: Self) -> Option<Self> {
        self.by_corners(other, i128::checked_add, |a, b| a + b)
    }

    pub fn subtract(self, other: Self) -> Option<Self> {
        self.by_corners(other, i128::checked_sub, |a, b| a - b)
    }

    pub fn multiply(self, other: Self) -> Option<Self> {
        self.by_corners(other, i128::checked_mul, |a, b| a * b)
    }

    pub fn divide(self, other: Self) -> Option<Self> {
        let (low, high) = other.ends();
        (low > 0.0 || high < 0.0).then(|| self.by_corners(other, |_, _| None, |a, b| a / b))?
    }

    pub fn remainder(self, other: Self) -> Option<Self> {
        self.known()
            .and(other.known())
            .and_then(|_| self.by_corners(other, i128::checked_rem_euclid, f64::rem_euclid))
    }

    pub fn min(self, other: Self) -> Option<Self> {
        self.by_corners(other, |a, b| Some(a.min(b)), f64::min)
    }

    pub fn max(self, other: Self) -> Option<Self> {
        self.by_corners(other, |a, b| Some(a.max(b)), f64::max)
    }

    pub fn abs(self) -> Option<Self> {
        self.max(Whole(0).subtract(self)?)?.max(Whole(0))
    }

    /// Applies a function that never falls.
    pub fn rising(self, function: fn(f64) -> f64) -> Option<Self> {
        let (low, high) = self.ends();
        Self::spanning([function(low), function(high)])
    }

    /// Applies any function; a range gives unknown.
    pub fn map(self, function: fn(f64) -> f64) -> Option<Self> {
        Self::spanning([function(self.known()?)])
    }

    /// Applies any function of two numbers; a range gives unknown.
    pub fn map_with(self, other: Self, function: fn(f64, f64) -> f64) -> Option<Self> {
        Self::spanning([function(self.known()?, other.known()?)])
    }

    /// The answer of `test`, where it is the same for every order that the two can have.
    pub fn compare(self, other: Self, test: fn(Ordering) -> bool) -> Option<bool> {
        let (least, most) = match (self, other) {
            (Whole(a), Whole(b)) => (a.cmp(&b), a.cmp(&b)),
            _ => (self.ends().0.partial_cmp(&other.ends().1)?, self.ends().1.partial_cmp(&other.ends().0)?),
        };
        let answer = test(least);
        (test(most) == answer && test(Ordering::Equal.clamp(least, most)) == answer).then_some(answer)
    }
}
