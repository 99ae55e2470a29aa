//! Reading a recording on a second thread, while the first is busy with its messages.

use std::ops::{ControlFlow, Range};
use std::{panic, thread};

use avbus_icd::{MessageId, Nanos};
use crossbeam_channel::bounded;

use super::{Entry, Recording, Summary};
use crate::Result;

const BATCH_BYTES: usize = 256 << 10;
const BATCHES_UNDER_WAY: usize = 16;

/// Some messages, in the order of their times.
#[derive(Default)]
pub(super) struct Batch {
    messages: Vec<(MessageId, Nanos, Range<usize>)>,
    payloads: Vec<u8>,
}

impl Batch {
    pub fn iter(&self) -> impl Iterator<Item = (MessageId, Nanos, &[u8])> {
        self.messages.iter().map(|(id, time, place)| (*id, *time, &self.payloads[place.clone()]))
    }

    /// Returns whether it is full.
    fn push(&mut self, id: MessageId, time: Nanos, payload: &[u8]) -> bool {
        let start = self.payloads.len();
        self.payloads.extend_from_slice(payload);
        self.messages.push((id, time, start..self.payloads.len()));
        self.payloads.len() + size_of_val(&self.messages[..]) >= BATCH_BYTES
    }
}

impl Recording {
    /// Gives `take` the messages of the buses that are `wanted`, until it fails. A pause of a pipe ends a batch.
    pub(super) fn read_ahead(
        self,
        wanted: &[bool],
        mut take: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<Summary> {
        let ((full, arrivals), (used, spares)) = (bounded(BATCHES_UNDER_WAY), bounded(BATCHES_UNDER_WAY + 2));
        let read = move || {
            let mut batch = Batch::default();
            let summary = self.read_buses(wanted, |entry| {
                let is_due = match entry {
                    Entry::Message { id, time, payload } => batch.push(id, time, payload),
                    _ => matches!(entry, Entry::Pause),
                };
                let mut pass_on =
                    || full.send(std::mem::replace(&mut batch, spares.try_recv().unwrap_or_default()));
                if is_due && pass_on().is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            // What came before a bad line is still good.
            if summary.is_ok() || !batch.messages.is_empty() {
                let _ = full.send(batch);
            }
            summary
        };
        thread::scope(|scope| {
            let reader = scope.spawn(read);
            arrivals.into_iter().try_for_each(|mut batch| {
                take(&batch).inspect(|()| {
                    batch.messages.clear();
                    batch.payloads.clear();
                    let _ = used.try_send(batch);
                })
            })?;
            Ok(reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?)
        })
    }
}
