//! The signals of discrete, analogue and NAD streams.

use avbus_icd::{Coding, Field, Layout, Raw};

use super::{Kind, Stream};

/// The type of a signal's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// How its bits are read.
    pub coding: Coding,
    /// How many bytes it has.
    pub width: usize,
}

impl Number {
    pub(super) const DISCRETE: Self = Self::new(Coding::Bool, 1);
    pub(super) const ANALOGUE: Self = Self::new(Coding::Float, 4);
    pub(super) const NAMES: [(&str, Self); 10] = [
        ("int8", Self::new(Coding::Signed, 1)),
        ("int16", Self::new(Coding::Signed, 2)),
        ("int32", Self::new(Coding::Signed, 4)),
        ("int64", Self::new(Coding::Signed, 8)),
        ("uint8", Self::new(Coding::Unsigned, 1)),
        ("uint16", Self::new(Coding::Unsigned, 2)),
        ("uint32", Self::new(Coding::Unsigned, 4)),
        ("uint64", Self::new(Coding::Unsigned, 8)),
        ("float32", Self::new(Coding::Float, 4)),
        ("float64", Self::new(Coding::Float, 8)),
    ];

    const fn new(coding: Coding, width: usize) -> Self {
        Self { coding, width }
    }

    /// Its `Type` in an ECIC.
    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, number)| *number == self).map_or("discrete", |&(name, _)| name)
    }

    /// Of one that starts at `byte`. A discrete is read by its lowest bit.
    pub(crate) fn layout(self, byte: usize) -> Layout {
        let field = Field::whole(byte, self.width);
        Layout::new(if self == Self::DISCRETE { Field { bits: 1, ..field } } else { field }, self.coding)
    }
}

/// One value, or an array of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    /// Its name.
    pub name: String,
    /// Its `ByteOffset` or, in a VNAD stream, its `Position`.
    pub place: usize,
    /// The type of its elements.
    pub number: Number,
    /// How many elements it has each way or, in a VNAD stream, at most.
    pub dimensions: Vec<usize>,
    /// Its unit, or nothing.
    pub unit: String,
    /// Its comment, or nothing.
    pub comment: String,
}

impl Signal {
    /// How many bytes its elements take, at most.
    pub(crate) fn size(&self) -> usize {
        self.dimensions.iter().fold(self.number.width, |size, &count| size.saturating_mul(count))
    }
}

impl Stream {
    /// The elements of each of its signals in one sample. There are none if the sample does not hold them all, or
    /// has a float that is not finite.
    pub fn values(&self, sample: &[u8]) -> Option<Vec<Vec<Raw>>> {
        let mut rest = sample;
        let elements = |signal: &Signal| {
            let bytes = if self.kind == Kind::VariableNad {
                let (length, after) = rest.split_first_chunk()?;
                let (bytes, after) = after.split_at_checked(u16::from_be_bytes(*length).into())?;
                rest = after;
                bytes
            } else {
                sample.get(signal.place..)?.get(..signal.size())?
            };
            bytes.chunks(signal.number.width).map(|bytes| signal.number.layout(0).read(bytes).ok()).collect()
        };
        self.signals.iter().map(elements).collect()
    }
}
