//! The functional status byte of the message format.

/// What a sender says about one data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum FunctionalStatus {
    /// No data.
    NoData = 0x00,
    /// Normal operation.
    Normal = 0x03,
    /// Functional test.
    Test = 0x0C,
    /// No computed data.
    Ncd = 0x30,
}

impl FunctionalStatus {
    /// Reads a status byte. For any other value a receiver discards the data set.
    pub fn from_byte(byte: u8) -> Option<Self> {
        [Self::Normal, Self::NoData, Self::Test, Self::Ncd].into_iter().find(|&status| status as u8 == byte)
    }
}
