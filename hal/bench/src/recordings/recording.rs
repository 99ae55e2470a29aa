//! A capture, read as the messages that a receiver would have been given.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use avbus_engine::{Event, FaultId};
use avbus_icd::{Icd, MessageId, Nanos, Refusal};
use serde::Deserialize;

use super::Summary;
use super::receivers::Receivers;
use super::source::{Found, Source};
use crate::Result;

/// An open capture and its ICD, from [`Builder::open`](crate::Builder::open). It is read once, from start to end,
/// in the same memory whatever its size. Times count from its first record.
pub struct Recording {
    pub(super) source: Source,
    pub(super) icd: Arc<Icd>,
    pub(crate) range: Range<Nanos>,
}

/// Something that happened in a [`Recording`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// A message passed the receive checks. Of its copies on networks A and B only the first does.
    Message {
        /// Which one.
        id: MessageId,
        /// When its last frame or word came.
        time: Nanos,
        /// Its bytes, for [`Param::decode`](avbus_icd::Param::decode).
        payload: &'a [u8],
    },
    /// A fault of the bench that made the recording began to act.
    FaultStarted {
        /// Which one.
        fault: FaultId,
        /// When.
        time: Nanos,
        /// What it does, in a few words.
        what: String,
    },
    /// Such a fault ended.
    FaultEnded {
        /// Which one.
        fault: FaultId,
        /// When.
        time: Nanos,
    },
    /// The condition that the recording waited for came true.
    Triggered {
        /// When.
        time: Nanos,
        /// The condition.
        what: String,
    },
    /// The capture is a pipe, which has nothing more for now.
    Pause,
}

impl Entry<'_> {
    fn from_note(time: Nanos, text: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        enum Note {
            Event(Event),
            Trigger(String),
        }
        match serde_json::from_slice(text).ok()? {
            Note::Event(Event::FaultStarted { fault, what, .. }) => {
                Some(Self::FaultStarted { fault, time, what })
            }
            Note::Event(Event::FaultEnded { fault, .. }) => Some(Self::FaultEnded { fault, time }),
            Note::Trigger(what) => Some(Self::Triggered { time, what }),
            _ => None,
        }
    }
}

impl Recording {
    /// The ICD that its ids belong to. Buses that were one medium are joined in it.
    pub fn icd(&self) -> &Arc<Icd> {
        &self.icd
    }

    /// Gives `visit` each entry in the order of their times, until it breaks. Both directions of each bus are read.
    /// Faults from before the range are given too, since they may last into it.
    pub fn read(self, visit: impl FnMut(Entry<'_>) -> ControlFlow<()>) -> Result<Summary> {
        let all = vec![true; self.icd.buses().len()];
        Ok(self.read_buses(&all, visit)?)
    }

    pub(super) fn read_buses(
        self,
        wanted: &[bool],
        mut visit: impl FnMut(Entry<'_>) -> ControlFlow<()>,
    ) -> Result<Summary, Refusal> {
        let mut receivers = Receivers::new(&self.icd, &self.source.homes)?;
        let mut strangers = BTreeSet::new();
        let outline = self.source.read(self.range.end, |found| {
            Ok(match found {
                Found::Record(port, lane, record) => {
                    if port.home.id.is_none() && !strangers.contains(&port.home.path) {
                        strangers.insert(port.home.path.clone());
                    }
                    // Also before the range, since the checks depend on what came earlier.
                    let bus = port.home.id.filter(|bus| wanted[bus.0] && port.delivers(record));
                    match bus.and_then(|bus| receivers.take(bus, lane, record)) {
                        Some((id, payload)) if record.time >= self.range.start => {
                            visit(Entry::Message { id, time: record.time, payload })
                        }
                        _ => ControlFlow::Continue(()),
                    }
                }
                Found::Note(time, text) => {
                    Entry::from_note(time, text).map_or(ControlFlow::Continue(()), &mut visit)
                }
                Found::Pause => visit(Entry::Pause),
            })
        })?;
        let mut notes = receivers.notes(wanted);
        let strangers = Vec::from_iter(strangers.iter().map(|path| path.escape_debug().to_string()));
        notes.extend(
            (!strangers.is_empty()).then(|| format!("the ICD has no bus for {}", strangers.join(", "))),
        );
        Ok(Summary::new(&outline, self.range.start, notes))
    }
}
