//! A task that lets time pass.

use avbus_icd::{Icd, MessageId, Nanos};

use crate::{Owner, TaskId};

/// How many periods a timer waits for a message that a fault may be keeping back.
const PATIENCE: u64 = 3;

pub(crate) struct Timer {
    pub owner: Owner,
    pub task: TaskId,
    until: Nanos,
    awaited: Vec<MessageId>,
    give_up: Nanos,
}

impl Timer {
    /// Waits for `until`, and then for one more of each periodic message in `awaited` to go out.
    pub fn new(owner: Owner, task: TaskId, until: Nanos, mut awaited: Vec<MessageId>, icd: &Icd) -> Self {
        awaited.retain(|&message| icd[message].period.is_some());
        let longest = awaited.iter().filter_map(|&message| icd[message].period).max().unwrap_or(0);
        Self { owner, task, until, awaited, give_up: until + PATIENCE * longest }
    }

    pub(super) fn awaits_messages(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub(super) fn sent(&mut self, message: MessageId, encoded: Nanos) {
        if encoded >= self.until {
            self.awaited.retain(|&awaited| awaited != message);
        }
    }

    pub(super) fn wake(&self) -> Nanos {
        if self.awaited.is_empty() { self.until } else { self.give_up }
    }
}
