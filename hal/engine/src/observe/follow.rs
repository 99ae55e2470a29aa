//! Every copy of some messages, for code beside the engine that must not miss one. The store keeps only the latest.

use std::ops::Range;

use avbus_icd::{MessageId, Nanos};

use super::Feed;

/// The followed messages that were sent or received since they were last taken, in the order of their times.
#[derive(Default)]
pub struct Followed {
    /// Sorted.
    messages: Vec<MessageId>,
    copies: Vec<(Nanos, MessageId, Range<usize>)>,
    bytes: Vec<u8>,
}

impl Followed {
    /// Follows a message from now on. Its copies pile up until they are [cleared](Self::clear).
    pub fn follow(&mut self, message: MessageId) {
        if let Err(place) = self.messages.binary_search(&message) {
            self.messages.insert(place, message);
        }
    }

    /// The copies, each with its time and payload.
    pub fn iter(&self) -> impl Iterator<Item = (Nanos, MessageId, &[u8])> {
        self.copies.iter().map(|(time, message, bytes)| (*time, *message, &self.bytes[bytes.clone()]))
    }

    /// Forgets the copies.
    pub fn clear(&mut self) {
        self.copies.clear();
        self.bytes.clear();
    }

    pub(super) fn follows(&self, feed: Feed) -> bool {
        !feed.commanded && self.messages.binary_search(&feed.message).is_ok()
    }

    pub(super) fn copy(&mut self, time: Nanos, feed: Feed, payload: &[u8]) {
        if self.follows(feed) {
            self.copies.push((time, feed.message, self.bytes.len()..self.bytes.len() + payload.len()));
            self.bytes.extend_from_slice(payload);
        }
    }
}
