//! The queue of a receiving queuing or SAP port.

use std::collections::VecDeque;

/// So many messages found the queue full, at this place in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} messages found the queue full, and are lost")]
pub struct Overflow(pub u64);

/// Whole messages in the order of their coming, each with a note of type `T`. No message costs an allocation.
#[derive(Debug)]
pub struct PortQueue<T> {
    depth: usize,
    bytes: VecDeque<u8>,
    /// Each message's note and size, and how many were lost just before it.
    messages: VecDeque<(T, usize, u64)>,
    lost: u64,
}

impl<T> PortQueue<T> {
    /// It holds up to `depth` messages.
    pub fn new(depth: usize) -> Self {
        Self { depth, bytes: VecDeque::new(), messages: VecDeque::new(), lost: 0 }
    }

    /// Adds a message or, if the queue is full, notes its loss.
    pub fn push(&mut self, note: T, message: &[u8]) {
        if self.messages.len() < self.depth {
            self.bytes.extend(message);
            self.messages.push_back((note, message.len(), std::mem::take(&mut self.lost)));
        } else {
            self.lost += 1;
        }
    }

    /// Takes the oldest message. A loss is reported once, where the lost ones would have come.
    pub fn pop(&mut self) -> Result<Option<(T, Vec<u8>)>, Overflow> {
        let lost = std::mem::take(self.messages.front_mut().map_or(&mut self.lost, |(.., lost)| lost));
        if lost > 0 {
            return Err(Overflow(lost));
        }
        Ok(self.messages.pop_front().map(|(note, size, _)| (note, self.bytes.drain(..size).collect())))
    }

    /// Whether [`PortQueue::pop`] has nothing to say.
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty() && self.lost == 0
    }

    /// Empties it.
    pub fn clear(&mut self) {
        *self = Self::new(self.depth);
    }
}
