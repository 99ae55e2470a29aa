//! The sequence number that ends each frame.

/// A VL's frame counter. 0 marks a transmitter reset; after 255 comes 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SequenceNumber(pub u8);

impl SequenceNumber {
    /// The number of the first frame after a reset.
    pub const RESET: Self = Self(0);

    /// The number of the following frame.
    #[must_use]
    pub const fn next(self) -> Self {
        Self(self.0 % 255 + 1)
    }

    /// The number `steps` frames on, in the cycle of 255.
    #[must_use]
    pub const fn ahead(self, steps: u8) -> Self {
        if steps == 0 { self } else { Self(((self.0 as u16 + steps as u16 - 1) % 255 + 1) as u8) }
    }

    /// How many frames it takes to get here from `earlier`, in the cycle of 255.
    pub const fn steps_after(self, earlier: Self) -> u8 {
        ((self.0 as u16 + 255 - earlier.0 as u16) % 255) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::SequenceNumber as Sn;

    #[test]
    fn the_wrap_skips_zero() {
        assert_eq!([0, 1, 254, 255].map(|n| Sn(n).next().0), [1, 2, 255, 1]);
        assert_eq!(Sn(1).steps_after(Sn(255)), 1);
        assert_eq!(Sn(1).steps_after(Sn(0)), 1);
        assert_eq!(Sn(1).steps_after(Sn(254)), 2);
        assert_eq!(Sn(7).steps_after(Sn(7)), 0);
    }
}
