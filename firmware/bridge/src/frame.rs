//! Messages on a stream of bytes.
//!
//! A frame is a sequence number and a message in postcard's format, then their CRC-32C with its low byte first. It is
//! COBS-encoded and has a zero at each end, so that garbage before it costs nothing.

use crc::{CRC_32_ISCSI, Crc};
use heapless::Vec;
use serde::{Serialize, de::DeserializeOwned};

/// No frame is longer.
pub const MAX_FRAME: usize = 800;
/// Room for the zeros and for what COBS adds.
const OVERHEAD: usize = 2 + MAX_FRAME.div_ceil(254);
const CRC_BYTES: usize = 4;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// Makes frames, and numbers them.
pub struct Framer {
    sequence: u32,
    frame: [u8; MAX_FRAME],
    length: usize,
}

impl Framer {
    /// Its first frame follows `sequence`.
    pub const fn new(sequence: u32) -> Self {
        Self { sequence, frame: [0; MAX_FRAME], length: 0 }
    }

    /// Makes the next frame, and returns its number. Every message of the protocol fits one.
    pub fn make(&mut self, message: &impl Serialize) -> u32 {
        self.sequence = self.sequence.wrapping_add(1);
        let mut plain = [0; MAX_FRAME - OVERHEAD];
        let room = plain.len() - CRC_BYTES;
        let used =
            postcard::to_slice(&(self.sequence, message), &mut plain[..room]).map_or(0, |used| used.len());
        let crc = CRC.checksum(&plain[..used]).to_le_bytes();
        plain[used..][..CRC_BYTES].copy_from_slice(&crc);
        self.length = cobs::encode_including_sentinels(&plain[..used + CRC_BYTES], &mut self.frame);
        self.sequence
    }

    /// The last frame made.
    pub fn frame(&self) -> &[u8] {
        &self.frame[..self.length]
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
}

impl Deframer {
    /// Takes from `bytes` up to the end of the next frame, and returns its sequence number and message.
    /// There is none once the bytes are used up.
    pub fn next<M: DeserializeOwned>(&mut self, bytes: &mut &[u8]) -> Option<Result<(u32, M), BadFrame>> {
        loop {
            let end = bytes.iter().position(|&byte| byte == 0);
            self.overlong |= self.partial.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]).is_err();
            *bytes = &bytes[end.map_or(bytes.len(), |end| end + 1)..];
            end?;
            if self.overlong || !self.partial.is_empty() {
                let message =
                    if core::mem::take(&mut self.overlong) { None } else { parse(&mut self.partial) };
                self.partial.clear();
                return Some(message.ok_or(BadFrame));
            }
        }
    }
}

fn parse<M: DeserializeOwned>(frame: &mut [u8]) -> Option<(u32, M)> {
    let length = cobs::decode_in_place(frame).ok()?;
    let (body, &crc) = frame[..length].split_last_chunk()?;
    let intact = CRC.checksum(body) == u32::from_le_bytes(crc);
    let (message, rest) = intact.then(|| postcard::take_from_bytes(body).ok())??;
    rest.is_empty().then_some(message)
}

/// Whether `sequence` comes after `last`. A frame that does not is a copy, and its words must not count twice.
pub fn is_newer(sequence: u32, last: u32) -> bool {
    sequence.wrapping_sub(last).cast_signed() > 0
}
