//! The header that all messages of a bus have, and how it tells them apart.

use std::collections::HashMap;
use std::sync::Arc;

use avbus_icd::time::SECOND;
use avbus_icd::{Coding, Direction, Field, Layout, Nanos, Raw};

use crate::shape::Shape;

/// What one UDP datagram can hold.
pub const LONGEST_MESSAGE: usize = 65_507;
/// Ethernet, IP and UDP around a message, with the preamble and the gap.
const OVERHEAD: usize = 66;

/// An unsigned field of the header.
#[derive(Clone)]
pub struct Number(Layout);

impl Number {
    pub fn new(field: Field) -> Self {
        Self(Layout::new(field, Coding::Unsigned))
    }

    pub fn field(&self) -> Field {
        self.0.field
    }

    pub fn most(&self) -> u64 {
        u64::MAX >> (64 - self.0.field.bits)
    }

    pub fn read(&self, message: &[u8]) -> Option<u64> {
        if let Ok(Raw::Int(whole)) = self.0.read(message) { Some(whole as u64) } else { None }
    }

    /// Writes as many of the low bits as fit.
    pub fn write(&self, message: &mut [u8], value: u64) {
        self.0.write(message, &Raw::Int(value.into()));
    }
}

#[derive(Clone, Default)]
pub struct Header {
    pub size: usize,
    pub id: Option<Number>,
    /// With how many bytes of a message it leaves uncounted.
    pub length: Option<(Number, usize)>,
    /// With its value.
    pub sync: Option<(Number, u64)>,
    pub counter: Option<Number>,
}

impl Header {
    /// Each field that it has, by its key in the ICD.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &Number)> {
        let all = [
            ("sync", self.sync.as_ref().map(|(field, _)| field)),
            ("id", self.id.as_ref()),
            ("length", self.length.as_ref().map(|(field, _)| field)),
            ("counter", self.counter.as_ref()),
        ];
        all.into_iter().filter_map(|(key, field)| Some((key, field?)))
    }

    /// Fills in the header of a whole `message`.
    pub fn write(&self, message: &mut [u8], id: u64, count: u64) {
        self.sync.iter().for_each(|(field, value)| field.write(message, *value));
        self.id.iter().for_each(|field| field.write(message, id));
        self.counter.iter().for_each(|field| field.write(message, count));
        self.write_length(message);
    }

    pub fn write_length(&self, message: &mut [u8]) {
        if let Some((field, uncounted)) = &self.length {
            field.write(message, message.len().saturating_sub(*uncounted) as u64);
        }
    }

    /// The size of the whole message, by its length field.
    fn stated_size(&self, message: &[u8]) -> Option<u64> {
        let (field, uncounted) = self.length.as_ref()?;
        Some(field.read(message)?.saturating_add(*uncounted as u64))
    }

    fn id_of(&self, message: &[u8]) -> u64 {
        self.id.as_ref().and_then(|field| field.read(message)).unwrap_or(0)
    }

    fn is_in_sync(&self, message: &[u8]) -> bool {
        self.sync.as_ref().is_none_or(|(field, value)| field.read(message) == Some(*value))
    }
}

/// What the bus type knows of one message.
pub struct Form {
    pub id: u64,
    pub direction: Direction,
    pub period: Option<Nanos>,
    pub shape: Arc<Shape>,
}

/// Why some bytes are no message of the ICD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Malformed(&'static str),
    UnknownId(u64),
}

/// Where the first message in some bytes ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    At(usize),
    /// More must come.
    Later,
    /// The header makes no sense, so nothing after it can be trusted.
    Nowhere,
}

/// The `detail` of a socket bus.
pub struct Format {
    pub header: Header,
    /// In bit/s. It paces virtual ports and floods.
    pub speed: u64,
    pub forms: Vec<Form>,
    /// For each direction.
    places: [HashMap<u64, usize>; 2],
}

impl Format {
    pub fn new(header: Header, speed: u64) -> Self {
        Self { header, speed, forms: Vec::new(), places: Default::default() }
    }

    /// Returns the place of any earlier message that could not be told from it.
    pub fn add(&mut self, form: Form) -> Option<usize> {
        let twin = self.places[form.direction as usize].insert(form.id, self.forms.len());
        self.forms.push(form);
        twin
    }

    pub fn with_id(&self, direction: Direction, id: u64) -> Option<usize> {
        self.places[direction as usize].get(&id).copied()
    }

    /// The place of the message that some bytes are addressed as.
    pub fn addressed(&self, direction: Direction, message: &[u8]) -> Option<usize> {
        (message.len() >= self.header.size).then(|| self.with_id(direction, self.header.id_of(message)))?
    }

    /// The receive checks. Returns the place of the message.
    pub fn check(&self, direction: Direction, message: &[u8]) -> Result<usize, Flaw> {
        let header = &self.header;
        let payload = message.get(header.size..).ok_or(Flaw::Malformed("shorter than the header"))?;
        if !header.is_in_sync(message) {
            return Err(Flaw::Malformed("a wrong sync field"));
        }
        if header.stated_size(message).is_some_and(|size| size != message.len() as u64) {
            return Err(Flaw::Malformed("a wrong length field"));
        }
        let id = header.id_of(message);
        let place = self.with_id(direction, id).ok_or(Flaw::UnknownId(id))?;
        self.forms[place].shape.check(payload).map(|()| place).map_err(Flaw::Malformed)
    }

    /// Without a length field, this goes by the size that the ICD gives the id.
    pub fn cut(&self, direction: Direction, bytes: &[u8]) -> Cut {
        let header = &self.header;
        if bytes.len() < header.size {
            return Cut::Later;
        }
        let by_id = || {
            let shape = &self.forms[self.addressed(direction, bytes)?].shape;
            Some((header.size + shape.size()) as u64)
        };
        let sizes = header.size.max(1) as u64..=LONGEST_MESSAGE as u64;
        match header.stated_size(bytes).or_else(by_id).filter(|size| sizes.contains(size)) {
            Some(size) if header.is_in_sync(bytes) && size as usize <= bytes.len() => Cut::At(size as usize),
            Some(_) if header.is_in_sync(bytes) => Cut::Later,
            _ => Cut::Nowhere,
        }
    }

    /// How long a message of so many bytes, with its header, occupies the line.
    pub fn line_time(&self, bytes: usize) -> Nanos {
        (8 * (bytes + OVERHEAD) as u64 * SECOND).div_ceil(self.speed)
    }
}
