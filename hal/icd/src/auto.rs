//! Fields that the bench refreshes in every message.

use std::ops::{Range, RangeInclusive};

use crate::Raw;

/// How a field is filled in.
#[derive(Clone, PartialEq)]
pub enum Auto {
    /// It counts messages.
    Counter(Counter),
    /// It protects other bytes of the message.
    Crc(Checksum),
}

/// A counter of raw values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    /// The value in the first message.
    pub start: i128,
    /// What each message adds.
    pub step: i128,
    /// The values that it cycles through.
    pub cycle: Range<i128>,
}

impl Counter {
    /// The value in the message that `earlier` messages went before.
    pub fn value(&self, earlier: u64) -> Raw {
        let Range { start: floor, end } = self.cycle;
        Raw::Int(floor + (self.start - floor + self.step * i128::from(earlier)).rem_euclid(end - floor))
    }
}

/// A CRC over some bytes of a message.
#[derive(Clone)]
pub struct Checksum {
    pub(crate) crc: Box<crc::Crc<u64>>,
    /// The bytes that it covers.
    pub bytes: RangeInclusive<usize>,
}

impl PartialEq for Checksum {
    fn eq(&self, other: &Self) -> bool {
        (self.crc.algorithm, &self.bytes) == (other.crc.algorithm, &other.bytes)
    }
}

impl Checksum {
    /// Its name in the RevEng catalogue.
    pub fn name(&self) -> String {
        crate::crc_catalog::name_of(self.crc.algorithm)
    }

    /// The CRC of `payload`, if it has all the bytes.
    pub fn over(&self, payload: &[u8]) -> Option<Raw> {
        Some(Raw::Int(self.crc.checksum(payload.get(self.bytes.clone())?).into()))
    }
}
