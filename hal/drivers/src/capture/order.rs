//! Putting records in the order of their times. Each interface of a capture writes its own in bursts.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use avbus_engine::Side;
use avbus_icd::Nanos;

use super::{Item, Record};

/// It holds twice this much, and then passes on the earlier half.
const HALF_WINDOW: usize = 32 << 20;
/// Most records are no further than this from their place, and moving them is cheaper than a sort.
const NEARBY: usize = 32;

struct Held {
    time: Nanos,
    /// A note has none.
    interface: Option<u16>,
    length: u32,
    damaged: bool,
    side: Option<Side>,
    /// Where its bytes are, and how many.
    store: u8,
    start: u32,
    kept: u32,
}

impl Held {
    fn footprint(&self) -> usize {
        size_of::<Self>() + self.kept as usize
    }

    fn bytes<'a>(&self, store: &'a [u8]) -> &'a [u8] {
        &store[self.start as usize..][..self.kept as usize]
    }
}

#[derive(Default)]
pub(super) struct Sorter {
    /// They are filled in turn, so that the older can be emptied at once when its records have been passed on.
    stores: [Vec<u8>; 2],
    newer: usize,
    /// What the records of the newer store take, or took.
    added: usize,
    held: VecDeque<Held>,
    footprint: usize,
    needs_sorting: bool,
    passed_on: Nanos,
    /// The latest time that it held when a pipe last paused.
    waited_for: Option<Nanos>,
}

impl Sorter {
    /// Returns whether the record is in time for its place.
    #[inline(always)]
    pub fn push(&mut self, Record { interface, time, bytes, length, damaged, side }: Record<'_>) -> bool {
        self.insert(
            Held {
                interface: Some(interface as u16),
                length: length as u32,
                damaged,
                side,
                ..self.next(time, bytes)
            },
            bytes,
        );
        time >= self.passed_on
    }

    pub fn push_note(&mut self, time: Nanos, text: &str) {
        self.insert(self.next(time, text.as_bytes()), text.as_bytes());
    }

    fn next(&self, time: Nanos, bytes: &[u8]) -> Held {
        let (store, start, kept) =
            (self.newer as u8, self.stores[self.newer].len() as u32, bytes.len() as u32);
        Held { time, interface: None, length: 0, damaged: false, side: None, store, start, kept }
    }

    #[inline(always)]
    fn insert(&mut self, new: Held, bytes: &[u8]) {
        let is_early = self.held.back().is_some_and(|last| last.time > new.time);
        (self.footprint, self.added) = (self.footprint + new.footprint(), self.added + new.footprint());
        self.held.push_back(new);
        self.stores[self.newer].extend_from_slice(bytes);
        if self.added >= HALF_WINDOW && self.stores[1 - self.newer].is_empty() {
            (self.newer, self.added) = (1 - self.newer, 0);
        }
        if is_early && !self.needs_sorting {
            self.move_last_back();
        }
    }

    fn move_last_back(&mut self) {
        for place in (1..self.held.len()).rev().take(NEARBY) {
            if self.held[place - 1].time <= self.held[place].time {
                return;
            }
            self.held.swap(place - 1, place);
        }
        self.needs_sorting = self.held.len() > NEARBY;
    }

    pub fn is_full(&self) -> bool {
        self.footprint >= 2 * HALF_WINDOW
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
            self.held.make_contiguous().sort_by_key(|held| held.time);
        }
        let paused = !all && !self.is_full();
        let (until, left) = match paused {
            true => (std::mem::replace(&mut self.waited_for, self.held.back().map(|held| held.time)), 0),
            false => (Some(Nanos::MAX), if all { 0 } else { HALF_WINDOW }),
        };
        while let Some(held) =
            self.held.pop_front_if(|held| self.footprint > left && Some(held.time) <= until)
        {
            self.footprint -= held.footprint();
            let Held { time, damaged, side, .. } = held;
            let (bytes, length) = (held.bytes(&self.stores[usize::from(held.store)]), held.length as usize);
            let item = held.interface.map_or(Item::Note(time, bytes), |interface| {
                self.passed_on = self.passed_on.max(time);
                Item::Record(Record { interface: interface.into(), time, bytes, length, damaged, side })
            });
            if visit(item)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.empty_older_store();
        if paused { visit(Item::Pause) } else { Ok(ControlFlow::Continue(())) }
    }

    fn empty_older_store(&mut self) {
        let [first, second] = &mut self.stores;
        let (newer, older) = if self.newer == 0 { (first, second) } else { (second, first) };
        for held in self.held.iter_mut().filter(|held| usize::from(held.store) != self.newer) {
            let start = newer.len() as u32;
            newer.extend_from_slice(held.bytes(older));
            (held.store, held.start) = (self.newer as u8, start);
            self.added += held.footprint();
        }
        older.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each record's bytes begin and end with its time, and some are far ahead of their place.
    #[test]
    fn many_windows_come_out_whole_and_in_order_in_bounded_memory() {
        let (mut random, mut sorter) = (fastrand::Rng::with_seed(4), Sorter::default());
        let (mut times, mut seen, mut bytes) = (Vec::new(), Vec::new(), vec![0; 16_000]);
        for step in 0..40_000 {
            let time: Nanos = step
                + [0, random.u64(..8), random.u64(..2000), 1 << 30][random.usize(..100).saturating_sub(96)];
            let bytes = &mut bytes[..random.usize(16..16_000)];
            *bytes.first_chunk_mut().unwrap() = time.to_be_bytes();
            *bytes.last_chunk_mut().unwrap() = time.to_be_bytes();
            assert!(sorter.push(Record::new(0, time, bytes)));
            times.push(time);
            if sorter.is_full() || step == 39_999 {
                let drained = sorter.drain(step == 39_999, |item| {
                    let Item::Record(Record { time, bytes, length, .. }) = item else { return Err(()) };
                    let mark = time.to_be_bytes();
                    assert!(bytes.len() == length && bytes.starts_with(&mark) && bytes.ends_with(&mark));
                    seen.push(time);
                    Ok(ControlFlow::Continue(()))
                });
                assert_eq!(drained, Ok(ControlFlow::Continue(())));
            }
            assert!(sorter.stores.iter().map(Vec::len).sum::<usize>() < 3 * HALF_WINDOW);
        }
        times.sort();
        assert_eq!(seen, times);
    }
}
