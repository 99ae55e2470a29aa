//! The sending end of one VL: sub-VL queues, fragments, sequence numbers and the BAG.

use std::collections::VecDeque;

use crate::{Cut, SequenceNumber, Shaper, VirtualLink};

/// ICDs number the four sub-VLs from 0 or from 1.
pub const SUB_VLS: std::ops::RangeInclusive<u8> = 0..=4;

#[derive(Debug)]
struct Queued<M> {
    message: M,
    ready: u64,
    size: usize,
    identification: u16,
    offset: u16,
}

/// Says when each frame of one VL leaves, and which part of which message it carries. `M` is the caller's message.
#[derive(Debug)]
pub struct VlSender<M> {
    shaper: Shaper,
    lmax: usize,
    number: SequenceNumber,
    identification: u16,
    queues: [VecDeque<Queued<M>>; *SUB_VLS.end() as usize + 1],
    last_served: usize,
}

impl<M> VlSender<M> {
    /// Starts as after a reset.
    pub fn new(link: &VirtualLink) -> Self {
        Self {
            shaper: Shaper::new(link.bag, link.max_jitter),
            lmax: link.lmax,
            number: SequenceNumber::RESET,
            identification: 0,
            queues: Default::default(),
            last_served: 0,
        }
    }

    /// Takes a message of `size` bytes that may leave from `ready` on. The caller bounds how many wait.
    pub fn enqueue(&mut self, sub_vl: u8, ready: u64, size: usize, message: M) {
        let queued = Queued { message, ready, size, identification: self.identification, offset: 0 };
        self.queues[usize::from(sub_vl.min(*SUB_VLS.end()))].push_back(queued);
        self.identification = self.identification.wrapping_add(1);
    }

    /// When the next frame may leave.
    pub fn next_slot(&self) -> Option<u64> {
        let ready = self.queues.iter().filter_map(VecDeque::front).map(|first| first.ready).min()?;
        Some(self.shaper.slot(ready))
    }

    /// Uses the next slot for the next sub-VL in turn, whose frame `emit` makes. Returns a message that is finished.
    pub fn serve(&mut self, emit: impl FnOnce(&M, Cut)) -> Option<M> {
        let (slot, count) = (self.next_slot()?, self.queues.len());
        let mut in_turn = (1..=count).map(|step| (self.last_served + step) % count);
        self.last_served =
            in_turn.find(|&queue| self.queues[queue].front().is_some_and(|first| first.ready <= slot))?;
        let queue = &mut self.queues[self.last_served];
        let first = queue.front_mut()?;

        let cut = Cut {
            identification: first.identification,
            offset: first.offset,
            lmax: self.lmax,
            number: self.number,
        };
        emit(&first.message, cut);
        self.number = self.number.next();
        self.shaper.take(slot);
        match cut.next_offset(first.size) {
            Some(offset) => first.offset = offset,
            None => return queue.pop_front().map(|queued| queued.message),
        }
        None
    }

    /// Sends a message of `size` bytes past the queues and the shaper, as a babbling sender does. `emit` makes each frame.
    pub fn interject(&mut self, size: usize, mut emit: impl FnMut(Cut)) {
        let (identification, mut next) = (self.identification, Some(0));
        self.identification = identification.wrapping_add(1);
        while let Some(offset) = next {
            let cut = Cut { identification, offset, lmax: self.lmax, number: self.number };
            emit(cut);
            (self.number, next) = (self.number.next(), cut.next_offset(size));
        }
    }

    /// See [`Shaper::overrule`].
    pub fn overrule(&mut self, time: u64) {
        self.shaper.overrule(time);
    }

    /// See [`Shaper::left_by`].
    pub fn left_by(&mut self, time: u64) -> bool {
        self.shaper.left_by(time)
    }

    /// The next frame has number 0. No message is lost: one that is under way begins again.
    pub fn reset(&mut self) {
        self.number = SequenceNumber::RESET;
        self.queues.iter_mut().filter_map(VecDeque::front_mut).for_each(|first| first.offset = 0);
    }
}
