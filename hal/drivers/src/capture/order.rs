//! Putting records in the order of their times. Each interface of a capture writes its own in bursts.

use std::ops::{ControlFlow, Range};

use avbus_engine::Side;
use avbus_icd::Nanos;

use super::{Item, Record};

/// It holds this much, and passes on the earlier half.
const WINDOW_BYTES: usize = 64 << 20;
/// Most records are no further than this from their place, and moving them is cheaper than a sort.
const NEARBY: usize = 32;

struct Held {
    time: Nanos,
    /// A note has none.
    interface: Option<u16>,
    length: u32,
    damaged: bool,
    side: Option<Side>,
    bytes: Range<u32>,
}

#[derive(Default)]
pub(super) struct Sorter {
    bytes: Vec<u8>,
    spare: Vec<u8>,
    held: Vec<Held>,
    needs_sorting: bool,
    passed_on: Nanos,
    /// The latest time that it held when a pipe last paused.
    waited_for: Option<Nanos>,
}

impl Sorter {
    /// Returns whether the record is in time for its place.
    pub fn push(&mut self, Record { interface, time, bytes, length, damaged, side }: Record<'_>) -> bool {
        let (interface, length, bytes) = (Some(interface as u16), length as u32, self.keep(bytes));
        self.insert(Held { time, interface, length, damaged, side, bytes });
        time >= self.passed_on
    }

    pub fn push_note(&mut self, time: Nanos, text: &str) {
        let bytes = self.keep(text.as_bytes());
        self.insert(Held { time, interface: None, length: 0, damaged: false, side: None, bytes });
    }

    fn keep(&mut self, bytes: &[u8]) -> Range<u32> {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        start..self.bytes.len() as u32
    }

    fn insert(&mut self, new: Held) {
        let reach = if self.needs_sorting { 0 } else { NEARBY };
        match self.held.iter().rev().take(reach).take_while(|held| held.time > new.time).count() {
            later @ 1..NEARBY => self.held.insert(self.held.len() - later, new),
            later => {
                self.needs_sorting |= later > 0;
                self.held.push(new);
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() + size_of_val(&self.held[..]) >= WINDOW_BYTES
    }

    pub fn has_records(&self) -> bool {
        self.earliest_record().is_some()
    }

    pub fn earliest_record(&self) -> Option<Nanos> {
        self.held.iter().filter(|held| held.interface.is_some()).map(|held| held.time).min()
    }

    /// Passes on everything, or half of a full window, or what has waited through a whole pause of a pipe.
    pub fn drain<E>(
        &mut self,
        all: bool,
        mut visit: impl FnMut(Item<'_>) -> Result<ControlFlow<()>, E>,
    ) -> Result<ControlFlow<()>, E> {
        if std::mem::take(&mut self.needs_sorting) {
            self.held.sort_by_key(|held| held.time);
        }
        let paused = !all && !self.is_full();
        let count = if paused {
            let waited_for = std::mem::replace(&mut self.waited_for, self.held.last().map(|held| held.time));
            self.held.partition_point(|held| Some(held.time) <= waited_for)
        } else {
            self.held.len().div_ceil(if all { 1 } else { 2 })
        };
        let bytes = |held: &Held| &self.bytes[held.bytes.start as usize..held.bytes.end as usize];
        for held in self.held.drain(..count) {
            let Held { time, damaged, side, .. } = held;
            let (bytes, length) = (bytes(&held), held.length as usize);
            let item = held.interface.map_or(Item::Note(time, bytes), |interface| {
                self.passed_on = self.passed_on.max(time);
                Item::Record(Record { interface: interface.into(), time, bytes, length, damaged, side })
            });
            if visit(item)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.spare.clear();
        for held in &mut self.held {
            let start = self.spare.len() as u32;
            self.spare.extend_from_slice(bytes(held));
            held.bytes = start..self.spare.len() as u32;
        }
        std::mem::swap(&mut self.bytes, &mut self.spare);
        if paused { visit(Item::Pause) } else { Ok(ControlFlow::Continue(())) }
    }
}
