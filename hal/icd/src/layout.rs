//! Where a parameter's bits lie in a payload, and what they mean before scaling.

use std::ops::{Range, RangeInclusive};

use avbus_afdx::FunctionalStatus;
use avbus_arinc429::{Digits, Split, iso5};

use crate::{Status, WordSlot};

/// The length that stands before a string's characters.
const LENGTH_PREFIX: usize = 2;
const ILLEGAL_STATUS: u8 = 0x55;

/// Which end of a container comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// The most significant byte.
    Big,
    /// The least significant byte.
    Little,
}

/// A run of bits in a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The offset of the container.
    pub byte: usize,
    /// Its size in bytes: up to eight for a number.
    pub width: usize,
    /// Its byte order.
    pub order: ByteOrder,
    /// The lowest bit used, counting from 0 at the container's least significant one.
    pub low: u32,
    /// How many bits are used.
    pub bits: u32,
}

impl Field {
    /// The whole of a big-endian container.
    pub const fn whole(byte: usize, width: usize) -> Self {
        Self { byte, width, order: ByteOrder::Big, low: 0, bits: 8 * width as u32 }
    }

    /// The bytes of the container.
    pub const fn bytes(&self) -> Range<usize> {
        self.byte..self.byte + self.width
    }

    /// Each byte that holds some of the bits, with a mask of them.
    pub fn masks(self) -> impl Iterator<Item = (usize, u8)> + Clone {
        let mask = move |significance: usize| {
            let below = |bit: u32| (1u16 << bit.saturating_sub(8 * significance as u32).min(8)) - 1;
            let place =
                if self.order == ByteOrder::Big { self.width - 1 - significance } else { significance };
            (self.byte + place, (below(self.low + self.bits) & !below(self.low)) as u8)
        };
        (0..self.width).map(mask).filter(|&(_, mask)| mask != 0)
    }

    fn ones(&self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    fn load(&self, container: &[u8]) -> u64 {
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        match self.order {
            ByteOrder::Big => container.iter().fold(0, push),
            ByteOrder::Little => container.iter().rev().fold(0, push),
        }
    }

    fn read(&self, container: &[u8]) -> u64 {
        self.load(container) >> self.low & self.ones()
    }

    fn write(&self, container: &mut [u8], bits: u64) {
        let number = self.load(container) & !(self.ones() << self.low) | (bits & self.ones()) << self.low;
        match self.order {
            ByteOrder::Big => container.copy_from_slice(&number.to_be_bytes()[8 - self.width..]),
            ByteOrder::Little => container.copy_from_slice(&number.to_le_bytes()[..self.width]),
        }
    }
}

/// How a field's bits spell a raw value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    /// One bit.
    Bool,
    /// Plain binary.
    Unsigned,
    /// Two's complement, BNR among others.
    Signed,
    /// IEEE 754, of 32 or 64 bits.
    Float,
    /// Decimal digits.
    Bcd {
        /// Their widths.
        digits: Digits,
        /// Whether the word's SSM is this field's sign.
        signed: bool,
    },
    /// Seven-bit characters.
    Iso5,
    /// A 16-bit length, ASCII characters, and zeros to fill the field.
    String,
    /// Bytes with no meaning here.
    Opaque,
    /// A 16-bit length, that many such bytes, and zeros to fill the field.
    CountedOpaque,
}

impl Coding {
    fn is_counted(self) -> bool {
        matches!(self, Self::String | Self::CountedOpaque)
    }
}

/// A value as a field holds it, before scaling.
#[derive(Clone, Debug, PartialEq)]
pub enum Raw {
    /// For every coding of whole numbers, and 0 or 1 for a discrete.
    Int(i128),
    /// For floats.
    Float(f64),
    /// For characters and opaques.
    Bytes(Vec<u8>),
}

/// Finds where a field's offsets count from in one payload, or that the payload lacks the field.
/// It serves repeated groups and variants, whose places are known only at run time.
pub type Locator = std::sync::Arc<dyn Fn(&[u8]) -> Option<usize> + Send + Sync>;

/// Says whether a payload that has room for a field really carries it. While it does not, the field keeps what is
/// written to it, and reads as no data.
pub type Presence = std::sync::Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// The second word of a number that is split between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fine {
    /// Where its bits are.
    pub field: Field,
    /// The word around them.
    pub word: WordSlot,
    /// How they go with the first word's.
    pub split: Split,
}

/// All that is needed to read and write one parameter. No method panics on a short payload.
#[derive(Clone)]
pub struct Layout {
    /// Where the bits are.
    pub field: Field,
    /// What they spell.
    pub coding: Coding,
    /// The offset of an AFDX functional status.
    pub status_byte: Option<usize>,
    /// The ARINC 429 word around the field.
    pub word: Option<WordSlot>,
    /// More bits, below those of `field`.
    pub fine: Option<Box<Fine>>,
    /// Moves `field` by an amount that depends on the payload.
    pub locator: Option<Locator>,
    /// For a field that only some payloads carry.
    pub presence: Option<Presence>,
}

impl Layout {
    /// A field at a fixed place, with no status.
    pub const fn new(field: Field, coding: Coding) -> Self {
        Self { field, coding, status_byte: None, word: None, fine: None, locator: None, presence: None }
    }

    /// The field of a string or a counted opaque of up to `length` bytes.
    pub const fn counted(byte: usize, length: usize, coding: Coding) -> Self {
        Self::new(Field::whole(byte, LENGTH_PREFIX + length), coding)
    }

    /// The words that it lies in.
    pub fn words(&self) -> impl Iterator<Item = &WordSlot> {
        self.word.iter().chain(self.fine.iter().map(|fine| &fine.word))
    }

    /// How many raw steps the lowest bit of `field` is worth.
    pub fn fine_steps(&self) -> i64 {
        self.fine.as_ref().map_or(1, |fine| fine.split.steps())
    }

    /// The least and greatest raw value, for a coding of whole numbers.
    pub fn raw_range(&self) -> Option<RangeInclusive<i128>> {
        let bits = self.field.bits + self.fine_steps().ilog2();
        match self.coding {
            Coding::Bool | Coding::Unsigned => Some(0..=(1 << bits) - 1),
            Coding::Signed => Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1),
            Coding::Bcd { digits, signed } => {
                let max = i128::from(digits.max());
                Some(if signed { -max..=max } else { 0..=max })
            }
            Coding::Float | Coding::Iso5 | Coding::String | Coding::Opaque | Coding::CountedOpaque => None,
        }
    }

    /// How many characters or bytes fit, for a coding of those.
    pub fn capacity(&self) -> usize {
        match self.coding {
            Coding::Iso5 => (self.field.bits / u32::from(iso5::CHARACTER_BITS)) as usize,
            coding if coding.is_counted() => self.field.width - LENGTH_PREFIX,
            _ => self.field.width,
        }
    }

    fn place(&self, payload: &[u8]) -> Option<Range<usize>> {
        let base = self.locator.as_ref().map_or(Some(0), |locate| locate(payload))?;
        let end = base.checked_add(self.field.bytes().end).filter(|&end| end <= payload.len())?;
        Some(end - self.field.width..end)
    }

    fn carried_at(&self, payload: &[u8]) -> Option<Range<usize>> {
        self.place(payload).filter(|_| self.presence.as_ref().is_none_or(|is_there| is_there(payload)))
    }

    /// The field at the place that it has in `payload`, if that carries it.
    pub fn field_in(&self, payload: &[u8]) -> Option<Field> {
        Some(Field { byte: self.carried_at(payload)?.start, ..self.field })
    }

    /// The raw value, or the status that says why there is none.
    pub fn read(&self, payload: &[u8]) -> Result<Raw, Status> {
        let container = &payload[self.carried_at(payload).ok_or(Status::NoData)?];
        let bits = || self.field.read(container);
        let raw = match self.coding {
            Coding::Bool | Coding::Unsigned => Some(Raw::Int(bits().into())),
            Coding::Signed => {
                let unused = 64 - self.field.bits;
                Some(Raw::Int(((bits() << unused) as i64 >> unused).into()))
            }
            Coding::Float => {
                let single = self.field.bits == 32;
                let real = if single { f32::from_bits(bits() as u32).into() } else { f64::from_bits(bits()) };
                real.is_finite().then_some(Raw::Float(real))
            }
            Coding::Bcd { digits, signed } => {
                let minus = signed && self.word.is_some_and(|word| word.is_minus(payload));
                digits
                    .decode(bits() as u32)
                    .map(i128::from)
                    .map(|size| Raw::Int(if minus { -size } else { size }))
            }
            Coding::Iso5 => Some(Raw::Bytes(iso5::unpack(bits() as u32).map(|c| c as u8).collect())),
            Coding::String | Coding::CountedOpaque => {
                container.split_first_chunk::<LENGTH_PREFIX>().and_then(|(length, characters)| {
                    let text = characters.get(..usize::from(u16::from_be_bytes(*length)))?;
                    (self.coding != Coding::String || text.is_ascii()).then(|| Raw::Bytes(text.to_vec()))
                })
            }
            Coding::Opaque => Some(Raw::Bytes(container.to_vec())),
        };
        match (raw, &self.fine) {
            (Some(Raw::Int(coarse)), Some(fine)) => {
                let rest = fine.field.read(payload.get(fine.field.bytes()).ok_or(Status::NoData)?);
                Ok(Raw::Int(fine.split.join(coarse as i64, rest as u32).into()))
            }
            (raw, _) => raw.ok_or(Status::Invalid),
        }
    }

    /// Writes a raw value that [`Param::encode`](crate::Param::encode) gave. Returns whether the payload has the
    /// field. The parity of a word is left to [`WordSlot::seal`].
    pub fn write(&self, payload: &mut [u8], raw: &Raw) -> bool {
        let Some(place) = self.place(payload) else { return false };
        let bits = match (self.coding, raw) {
            (Coding::Bcd { digits, signed }, &Raw::Int(whole)) => {
                if let Some(word) = self.word.filter(|_| signed) {
                    word.write_sign(payload, whole < 0);
                }
                digits.encode(whole.unsigned_abs() as u32).unwrap_or_default().into()
            }
            (_, &Raw::Int(whole)) if let Some(fine) = &self.fine => {
                let Some(container) = payload.get_mut(fine.field.bytes()) else { return false };
                let (coarse, rest) = fine.split.split(whole as i64).unwrap_or_default();
                fine.field.write(container, rest.into());
                coarse as u64
            }
            (_, &Raw::Int(whole)) => whole as u64,
            (_, &Raw::Float(real)) if self.field.bits == 32 => (real as f32).to_bits().into(),
            (_, &Raw::Float(real)) => real.to_bits(),
            (Coding::Iso5, Raw::Bytes(text)) => {
                iso5::pack(&String::from_utf8_lossy(text), self.capacity() as u8).unwrap_or_default().into()
            }
            (_, Raw::Bytes(bytes)) => {
                let length = (bytes.len() as u16).to_be_bytes();
                let prefix = if self.coding.is_counted() { &length[..] } else { &[] };
                let content = prefix.iter().chain(bytes).chain(std::iter::repeat(&0));
                payload[place].iter_mut().zip(content).for_each(|(byte, new)| *byte = *new);
                return true;
            }
        };
        self.field.write(&mut payload[place], bits);
        true
    }

    /// Writes what surrounds the value in a healthy message: a normal status, and a word's label and SDI.
    pub fn prepare(&self, payload: &mut [u8]) {
        if let Some(byte) = self.status_byte.and_then(|at| payload.get_mut(at)) {
            *byte = FunctionalStatus::Normal as u8;
        }
        self.words().for_each(|word| word.prepare(payload));
    }

    /// The worst of what the status byte and the words say.
    pub fn status(&self, payload: &[u8]) -> Status {
        let of_byte =
            self.status_byte.map(|at| payload.get(at).map_or(Status::NoData, |&byte| functional(byte)));
        of_byte.max(self.words().map(|word| word.status(payload)).max()).unwrap_or(Status::Normal)
    }

    /// Whether [`Layout::degrade`] has a way to say `status`.
    pub fn can_say(&self, status: Status) -> bool {
        status == Status::Normal
            || self.status_byte.is_some() && status != Status::Invalid
            || self.word.is_some_and(|word| word.ssm_for(status).is_some())
    }

    /// Writes `status`, unless the payload already says something as bad for a parameter that shares the place.
    pub fn degrade(&self, payload: &mut [u8], status: Status) {
        if let Some(byte) = self.status_byte.and_then(|at| payload.get_mut(at)) {
            *byte = status_byte(status.max(functional(*byte)));
        }
        self.words().for_each(|word| word.degrade(payload, status));
    }

    /// Writes `status`, whatever the payload says. `invalid` is a status byte with an illegal value.
    pub fn overrule(&self, payload: &mut [u8], status: Status) {
        if let Some(byte) = self.status_byte.and_then(|at| payload.get_mut(at)) {
            *byte = if status == Status::Invalid { ILLEGAL_STATUS } else { status_byte(status) };
        }
        self.words().for_each(|word| word.overrule(payload, status));
    }

    /// How many bits `field` has, unless it is a row of bytes or only a part of the value.
    pub fn bit_count(&self) -> Option<u32> {
        let is_bytes = self.coding.is_counted() || self.coding == Coding::Opaque;
        (!is_bytes && self.fine.is_none()).then_some(self.field.bits)
    }

    /// Changes the bits of a field that has a [`Layout::bit_count`], whatever they then spell.
    pub fn change_bits(&self, payload: &mut [u8], change: impl FnOnce(u64) -> u64) -> Option<()> {
        let place = self.bit_count().and(self.place(payload))?;
        let bits = change(self.field.read(&payload[place.clone()]));
        self.field.write(&mut payload[place], bits);
        Some(())
    }
}

fn status_byte(status: Status) -> u8 {
    (match status {
        Status::Normal => FunctionalStatus::Normal,
        Status::Test => FunctionalStatus::Test,
        Status::Ncd => FunctionalStatus::Ncd,
        Status::Failure | Status::NoData | Status::Invalid => FunctionalStatus::NoData,
    }) as u8
}

fn functional(byte: u8) -> Status {
    match FunctionalStatus::from_byte(byte) {
        Some(FunctionalStatus::Normal) => Status::Normal,
        Some(FunctionalStatus::Test) => Status::Test,
        Some(FunctionalStatus::Ncd) => Status::Ncd,
        Some(FunctionalStatus::NoData) => Status::NoData,
        None => Status::Invalid,
    }
}
