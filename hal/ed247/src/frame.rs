//! Frames: one to a datagram, with the samples of one channel. All numbers are big-endian.
//!
//! ```text
//! simple channel   [header] body
//! multichannel     [header] { uid:u16 length:u16 body }*
//! header           identifier:u16 sequence:u16 seconds:u32 nanoseconds:u32
//! body             [seconds:u32 nanoseconds:u32] [size] payload { [offset:i32] [size] payload }*
//! ```
//!
//! Dates are nanoseconds since 1970.

use avbus_icd::Nanos;
use avbus_icd::time::SECOND;

use crate::{Channel, HeaderMode, Stamps, Stream};

const HEADER: usize = 12;
const DATE: usize = 8;
const OFFSET: usize = 4;
const BLOCK_HEADER: usize = 4;
/// What one Ethernet frame holds. Only a single sample that is larger is left to IP to cut up.
pub(crate) const USUAL_DATAGRAM: usize = 1472;
/// What UDP over IPv4 holds.
pub(crate) const LARGEST_DATAGRAM: usize = 65_507;

/// What a frame begins with, on a channel that has headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The sender's.
    pub identifier: u16,
    /// One more than in the channel's last frame.
    pub sequence: u16,
    /// When it was sent, if the channel says so.
    pub date: Option<Nanos>,
}

/// One word, message or set of signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample<'a> {
    /// The place of its stream in the channel.
    pub stream: usize,
    /// When its data was made, if the stream says so.
    pub date: Option<Nanos>,
    /// Its bytes.
    pub payload: &'a [u8],
}

/// Why a datagram is no frame of its channel. Most often, the two ends' ECICs disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.reason())]
pub enum Malformed {
    /// It is shorter than a header.
    Header,
    /// A stream's block ends past it.
    Block,
    /// A sample ends past its block.
    Sample,
    /// A sample is larger than its stream allows.
    Size,
}

impl Malformed {
    /// The error in a few words.
    pub const fn reason(self) -> &'static str {
        match self {
            Self::Header => "ED-247 datagram shorter than its header",
            Self::Block => "ED-247 datagram that ends within a stream's block",
            Self::Sample => "ED-247 datagram that ends within a sample",
            Self::Size => "ED-247 datagram with a sample over SampleMaxSizeBytes",
        }
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

fn take_u16(bytes: &mut &[u8]) -> Option<u16> {
    take(bytes).map(u16::from_be_bytes)
}

fn take_date(bytes: &mut &[u8]) -> Option<Nanos> {
    let both = u64::from_be_bytes(take(bytes)?);
    Some((both >> 32) * SECOND + (both & 0xFFFF_FFFF))
}

fn date_bytes(date: Nanos) -> [u8; DATE] {
    (((date / SECOND) << 32) | (date % SECOND)).to_be_bytes()
}

impl Channel {
    /// Reads a datagram's header, if the channel has them.
    pub fn header_of(&self, mut datagram: &[u8]) -> Option<Header> {
        let bytes = &mut datagram;
        let (identifier, sequence, date) = (take_u16(bytes)?, take_u16(bytes)?, take_date(bytes)?);
        let date = (self.header == HeaderMode::Stamped).then_some(date);
        (self.header != HeaderMode::Absent).then_some(Header { identifier, sequence, date })
    }

    /// Gives `found` each sample of a datagram, but for those of streams that are unknown or unsupported.
    /// One that is malformed gives none, since even its first bytes may not be what they are taken for.
    pub fn decode<'a>(&self, datagram: &'a [u8], found: impl FnMut(Sample<'a>)) -> Result<(), Malformed> {
        self.walk(datagram, |_| ())?;
        self.walk(datagram, found)
    }

    fn walk<'a>(&self, datagram: &'a [u8], mut found: impl FnMut(Sample<'a>)) -> Result<(), Malformed> {
        let mut rest = datagram.get(self.header_size()..).ok_or(Malformed::Header)?;
        while !rest.is_empty() {
            let (place, body) = if self.is_multi {
                let (uid, length) = take_u16(&mut rest).zip(take_u16(&mut rest)).ok_or(Malformed::Block)?;
                let body = rest.split_off(..length.into()).ok_or(Malformed::Block)?;
                (self.streams.binary_search_by_key(&uid, |stream| stream.uid).ok(), body)
            } else {
                (Some(0), std::mem::take(&mut rest))
            };
            if let Some(place) = place.filter(|&place| self.streams[place].unsupported.is_none()) {
                self.streams[place]
                    .walk(body, |date, payload| found(Sample { stream: place, date, payload }))?;
            }
        }
        Ok(())
    }

    fn header_size(&self) -> usize {
        if self.header == HeaderMode::Absent { 0 } else { HEADER }
    }
}

impl Stream {
    fn walk<'a>(
        &self,
        mut body: &'a [u8],
        mut found: impl FnMut(Option<Nanos>, &'a [u8]),
    ) -> Result<(), Malformed> {
        let mut first = None;
        while !body.is_empty() {
            let date = match (self.stamps, first) {
                (Stamps::None, _) => None,
                (_, None) => Some(*first.insert(take_date(&mut body).ok_or(Malformed::Sample)?)),
                (Stamps::First, _) => first,
                (Stamps::Each, Some(first)) => {
                    let offset = i32::from_be_bytes(take(&mut body).ok_or(Malformed::Sample)?);
                    Some(first.saturating_add_signed(offset.into()))
                }
            };
            let size = match self.size_field {
                0 => Some(if self.kind.is_fixed() { self.max_size.max(1) } else { body.len() }),
                1 => take(&mut body).map(|[size]| size.into()),
                _ => take_u16(&mut body).map(usize::from),
            };
            let payload = size.and_then(|size| body.split_off(..size)).ok_or(Malformed::Sample)?;
            if payload.len() > self.max_size {
                return Err(Malformed::Size);
            }
            found(date, payload);
        }
        Ok(())
    }
}

/// The samples of one stream in the frame that is being made.
#[derive(Clone, Default)]
struct Body {
    bytes: Vec<u8>,
    samples: u64,
    /// How many more can follow them.
    room: usize,
    first_date: Nanos,
}

impl Body {
    #[inline]
    fn add(&mut self, size_field: usize, payload: &[u8]) {
        if size_field > 0 {
            self.bytes.extend_from_slice(&(payload.len() as u16).to_be_bytes()[2 - size_field..]);
        }
        // A copy of a known size needs no call.
        match <&[u8; 4]>::try_from(payload) {
            Ok(word) => self.bytes.extend_from_slice(word),
            Err(_) => self.bytes.extend_from_slice(payload),
        }
        (self.samples, self.room) = (self.samples + 1, self.room - 1);
    }
}

/// Packs the samples of one channel into as few frames as its streams and Ethernet allow.
pub struct Encoder {
    channel: Channel,
    identifier: u16,
    sequence: u16,
    bodies: Vec<Body>,
    /// The streams that have samples in the frame that is being made, and the size of that.
    begun: Vec<usize>,
    size: usize,
    /// The frames that are made, end to end, and the size and the number of samples of each.
    bytes: Vec<u8>,
    frames: Vec<(usize, u64)>,
}

impl Encoder {
    /// For a channel of the component with this identifier.
    pub fn new(channel: Channel, identifier: u16) -> Self {
        let (bodies, (begun, bytes, frames)) =
            (vec![Body::default(); channel.streams.len()], Default::default());
        Self { size: channel.header_size(), channel, identifier, sequence: 0, bodies, begun, bytes, frames }
    }

    /// Adds a sample to the stream at that place. Returns false if the stream cannot carry one of its size.
    #[inline]
    #[must_use]
    pub fn push(&mut self, place: usize, date: Nanos, payload: &[u8]) -> bool {
        let Stream { kind, max_size, size_field, stamps, .. } = self.channel.streams[place];
        if payload.len() != max_size && (kind.is_fixed() || payload.len() > max_size) {
            return false;
        }
        let body = &mut self.bodies[place];
        let size = self.size + usize::from(stamps == Stamps::Each) * OFFSET + size_field + payload.len();
        // libed247 misreads a negative offset.
        let offset = i32::try_from(date.wrapping_sub(body.first_date));
        match (stamps, offset) {
            _ if body.room == 0 || size > USUAL_DATAGRAM => return self.push_first(place, date, payload),
            (Stamps::Each, Err(_)) => return self.push_first(place, date, payload),
            (Stamps::Each, Ok(offset)) => body.bytes.extend_from_slice(&offset.to_be_bytes()),
            _ => {}
        }
        self.size = size;
        body.add(size_field, payload);
        true
    }

    /// Begins a stream's body with a sample: in this frame if it can, or else in the next.
    fn push_first(&mut self, place: usize, date: Nanos, payload: &[u8]) -> bool {
        let Stream { kind, max_samples, size_field, stamps, .. } = self.channel.streams[place];
        let (bare, is_dated) = (size_field + payload.len(), stamps != Stamps::None);
        let growth = usize::from(self.channel.is_multi) * BLOCK_HEADER + usize::from(is_dated) * DATE + bare;
        if bare == 0 || self.channel.header_size() + growth > LARGEST_DATAGRAM {
            return false;
        }
        if self.bodies[place].samples > 0 || self.size + growth > USUAL_DATAGRAM {
            self.close_frame();
        }
        self.begun.push(place);
        self.size += growth;
        let body = &mut self.bodies[place];
        // A sample with no size ends only with its body.
        body.room = if size_field > 0 || kind.is_fixed() { max_samples.max(1) } else { 1 };
        body.first_date = date;
        if is_dated {
            body.bytes.extend_from_slice(&date_bytes(date));
        }
        body.add(size_field, payload);
        true
    }

    fn close_frame(&mut self) {
        if self.begun.is_empty() {
            return;
        }
        let (start, mut samples) = (self.bytes.len(), 0);
        if self.channel.header != HeaderMode::Absent {
            let numbers = [self.identifier, self.sequence, 0, 0, 0, 0].map(u16::to_be_bytes);
            self.bytes.extend_from_slice(numbers.as_flattened());
            self.sequence = self.sequence.wrapping_add(1);
        }
        self.begun.sort_unstable();
        for place in self.begun.drain(..) {
            let body = &mut self.bodies[place];
            if self.channel.is_multi {
                let numbers =
                    [self.channel.streams[place].uid, body.bytes.len() as u16].map(u16::to_be_bytes);
                self.bytes.extend_from_slice(numbers.as_flattened());
            }
            self.bytes.append(&mut body.bytes);
            samples += body.samples;
            (body.samples, body.room) = (0, 0);
        }
        self.frames.push((self.bytes.len() - start, samples));
        self.size = self.channel.header_size();
    }

    /// Makes the frames of all samples so far, as sent at `date`. It gives `send` their bytes end to end, and the
    /// size and the number of samples of each.
    pub fn finish<T>(&mut self, date: Nanos, send: impl FnOnce(&[u8], &[(usize, u64)]) -> T) -> T {
        self.close_frame();
        if self.channel.header == HeaderMode::Stamped {
            let mut start = 0;
            for (size, _) in &self.frames {
                self.bytes[start + HEADER - DATE..][..DATE].copy_from_slice(&date_bytes(date));
                start += size;
            }
        }
        let result = send(&self.bytes, &self.frames);
        self.bytes.clear();
        self.frames.clear();
        result
    }
}
