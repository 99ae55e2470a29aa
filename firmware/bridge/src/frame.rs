//! Messages on a stream of bytes.
//!
//! A frame is a mark for its direction, a sequence number, a message and any words, in postcard's format, and then
//! their CRC-32C with its low byte first. It is COBS-encoded and has a zero at each end, so that garbage before it
//! costs nothing.

use crc::{CRC_32_ISCSI, Crc};
use heapless::Vec;
use serde::{Serialize, de::DeserializeOwned};

use crate::protocol::{BATCH, TimedWord};

/// No frame is longer.
pub const MAX_FRAME: usize = 640;
/// Room for the zeros and for what COBS adds.
const OVERHEAD: usize = 2 + MAX_FRAME.div_ceil(254);
const CRC_BYTES: usize = 4;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// What travels in one direction.
pub trait Message: Serialize + DeserializeOwned {
    /// It begins each frame, so that a port which echoes cannot make either side obey itself.
    const MARK: u8;
}

/// Makes frames, and numbers them.
pub struct Framer {
    sequence: u32,
    plain: [u8; MAX_FRAME - OVERHEAD],
    frame: [u8; MAX_FRAME],
    length: usize,
}

impl Framer {
    /// Its first frame follows `sequence`.
    pub const fn new(sequence: u32) -> Self {
        Self { sequence, plain: [0; MAX_FRAME - OVERHEAD], frame: [0; MAX_FRAME], length: 0 }
    }

    /// Makes the next frame, and returns its number. It takes no more than [`BATCH`] of the `words`.
    pub fn make<M: Message>(&mut self, message: &M, words: impl Iterator<Item = TimedWord>) -> u32 {
        self.sequence = self.sequence.wrapping_add(1);
        let used = self.append(0, &(M::MARK, self.sequence, message));
        let used = words.take(BATCH).fold(used, |used, word| self.append(used, &word));
        let used = self.append(used, &CRC.checksum(&self.plain[..used]).to_le_bytes());
        self.length = cobs::encode_including_sentinels(&self.plain[..used], &mut self.frame);
        self.sequence
    }

    /// Every message fits. If one did not, its frame would fail the CRC.
    fn append(&mut self, used: usize, item: &impl Serialize) -> usize {
        postcard::to_slice(item, &mut self.plain[used..])
            .map_or(MAX_FRAME - OVERHEAD, |item| used + item.len())
    }

    /// The last frame made.
    pub fn frame(&self) -> &[u8] {
        &self.frame[..self.length]
    }
}

/// A frame that arrived intact.
pub struct Frame<'a, M> {
    /// Its number.
    pub sequence: u32,
    /// What it says.
    pub message: M,
    words: &'a [u8],
}

impl<M> Frame<'_, M> {
    /// The words that follow the message. They are read one by one, since copies cost a small processor dearly.
    pub fn words(&self) -> impl Iterator<Item = TimedWord> {
        let mut rest = self.words;
        core::iter::from_fn(move || {
            let word;
            (word, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(word)
        })
    }
}

/// Bytes between two zeros that are no frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadFrame;

/// Finds the frames in a stream.
#[derive(Default)]
pub struct Deframer {
    partial: Vec<u8, MAX_FRAME>,
    overlong: bool,
    complete: bool,
}

impl Deframer {
    /// Takes from `bytes` up to the end of the next frame. There is none once the bytes are used up.
    pub fn next<M: Message>(&mut self, bytes: &mut &[u8]) -> Option<Result<Frame<'_, M>, BadFrame>> {
        if core::mem::take(&mut self.complete) {
            self.partial.clear();
        }
        while !self.complete {
            let end = bytes.iter().position(|&byte| byte == 0);
            self.overlong |= self.partial.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]).is_err();
            *bytes = &bytes[end.map_or(bytes.len(), |end| end + 1)..];
            end?;
            self.complete = self.overlong || !self.partial.is_empty();
        }
        Some(
            if core::mem::take(&mut self.overlong) { None } else { parse(&mut self.partial) }.ok_or(BadFrame),
        )
    }
}

fn parse<M: Message>(frame: &mut [u8]) -> Option<Frame<'_, M>> {
    let length = cobs::decode_in_place(frame).ok()?;
    let (body, &crc) = frame[..length].split_last_chunk::<CRC_BYTES>()?;
    let body = body.strip_prefix(&[M::MARK]).filter(|_| CRC.checksum(body) == u32::from_le_bytes(crc))?;
    let ((sequence, message), words) = postcard::take_from_bytes(body).ok()?;
    Some(Frame { sequence, message, words })
}

/// Whether `sequence` comes after `last`. A frame that does not is a copy, and its words must not count twice.
pub fn is_newer(sequence: u32, last: u32) -> bool {
    sequence.wrapping_sub(last).cast_signed() > 0
}
