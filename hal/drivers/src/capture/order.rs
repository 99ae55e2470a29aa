//! Putting records in the order of their times. Each interface of a capture writes its own in bursts.

use std::ops::Range;
use std::time::Duration;

use super::Record;

/// It holds this much, and passes on the earlier half.
const WINDOW_BYTES: usize = 64 << 20;

struct Held {
    time: Duration,
    interface: u32,
    length: u32,
    damaged: bool,
    bytes: Range<u32>,
}

#[derive(Default)]
pub(super) struct Sorter {
    bytes: Vec<u8>,
    spare: Vec<u8>,
    held: Vec<Held>,
    passed_on: Duration,
}

impl Sorter {
    /// Returns whether the record is in time for its place.
    pub fn push(&mut self, Record { interface, time, bytes, length, damaged }: Record<'_>) -> bool {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        self.held.push(Held {
            time,
            interface: interface as u32,
            length: length as u32,
            damaged,
            bytes: start..self.bytes.len() as u32,
        });
        time >= self.passed_on
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() + size_of_val(&self.held[..]) >= WINDOW_BYTES
    }

    pub fn drain<E>(
        &mut self,
        all: bool,
        mut visit: impl FnMut(Record<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.held.sort_by_key(|held| held.time);
        let count = if all { self.held.len() } else { self.held.len().div_ceil(2) };
        let bytes = |held: &Held| &self.bytes[held.bytes.start as usize..held.bytes.end as usize];
        for held in self.held.drain(..count) {
            self.passed_on = self.passed_on.max(held.time);
            visit(Record {
                interface: held.interface as usize,
                time: held.time,
                bytes: bytes(&held),
                length: held.length as usize,
                damaged: held.damaged,
            })?;
        }
        self.spare.clear();
        for held in &mut self.held {
            let start = self.spare.len() as u32;
            self.spare.extend_from_slice(bytes(held));
            held.bytes = start..self.spare.len() as u32;
        }
        std::mem::swap(&mut self.bytes, &mut self.spare);
        Ok(())
    }
}
