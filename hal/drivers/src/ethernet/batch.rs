//! Frames that were read together.

use std::{ops::Range, time::Duration};

/// The most frames that are moved at a time.
pub(super) const BATCH: usize = 64;

/// Each with the date at which the kernel got it.
#[derive(Default)]
pub(super) struct Batch {
    bytes: Vec<u8>,
    frames: Vec<(Duration, Range<usize>)>,
}

impl Batch {
    pub fn push(&mut self, date: Duration, pieces: &[&[u8]]) {
        let start = self.bytes.len();
        pieces.iter().for_each(|piece| self.bytes.extend_from_slice(piece));
        self.frames.push((date, start..self.bytes.len()));
    }

    pub fn get(&self, index: usize) -> Option<(Duration, &[u8])> {
        self.frames.get(index).map(|(date, bytes)| (*date, &self.bytes[bytes.clone()]))
    }

    pub fn is_full(&self) -> bool {
        self.frames.len() == BATCH
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.frames.clear();
    }
}
