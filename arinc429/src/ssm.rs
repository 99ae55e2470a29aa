//! The three meanings of the sign/status matrix.

/// What a word says about its own data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordStatus {
    /// Normal operation.
    Normal,
    /// Functional test.
    Test,
    /// No computed data.
    Ncd,
    /// Failure warning.
    Failure,
}

/// Which table gives bits 30 and 31 their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SsmTable {
    /// Binary data.
    Bnr,
    /// Decimal data. The SSM carries the sign too, and has no code for a failure.
    Bcd,
    /// Discretes.
    Discrete,
}

impl SsmTable {
    /// The SSM of a normal, negative BCD value.
    pub const BCD_MINUS: u8 = 3;

    /// Reads the two low bits of `ssm`.
    pub const fn status(self, ssm: u8) -> WordStatus {
        match (self, ssm & 3) {
            (_, 1) => WordStatus::Ncd,
            (_, 2) => WordStatus::Test,
            (Self::Bnr, 0) | (Self::Discrete, 3) => WordStatus::Failure,
            _ => WordStatus::Normal,
        }
    }

    /// The SSM that says `status`, if this table has one. For BCD, `Normal` gives plus.
    pub fn ssm(self, status: WordStatus) -> Option<u8> {
        (0..4).find(|&ssm| self.status(ssm) == status)
    }
}

#[cfg(test)]
mod tests {
    use super::{SsmTable::*, WordStatus::*};

    #[test]
    fn the_three_tables() {
        assert_eq!([0, 1, 2, 3].map(|ssm| Bnr.status(ssm)), [Failure, Ncd, Test, Normal]);
        assert_eq!([0, 1, 2, 3].map(|ssm| Bcd.status(ssm)), [Normal, Ncd, Test, Normal]);
        assert_eq!([0, 1, 2, 3].map(|ssm| Discrete.status(ssm)), [Normal, Ncd, Test, Failure]);
        assert_eq!([Bnr, Bcd, Discrete].map(|table| table.ssm(Normal)), [Some(3), Some(0), Some(0)]);
        assert_eq!(Bcd.ssm(Failure), None);
    }
}
