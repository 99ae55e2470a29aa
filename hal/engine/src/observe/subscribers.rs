//! The parameters, messages and clocks that clients follow, and what they have yet to be told.

use avbus_icd::{Icd, MessageId, Nanos, ParamId};

use crate::engine::Journal;
use crate::{Event, Observation, Owner, TaskId};

/// A [`Subject`](crate::Subject) other than a condition, which is a kind of check.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Param(ParamId),
    Message(MessageId),
    Clock { period: Nanos, next: Nanos },
}

impl Source {
    pub(super) fn message(self) -> Option<MessageId> {
        match self {
            Self::Param(ParamId(message, _)) | Self::Message(message) => Some(message),
            Self::Clock { .. } => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Subscribers {
    pub all: Vec<(Owner, TaskId, Source)>,
    /// Those of the instant that is being gone through.
    pub seen: Vec<(Owner, Observation)>,
}

impl Subscribers {
    pub fn follows(&self, message: MessageId) -> bool {
        self.all.iter().any(|(.., source)| source.message() == Some(message))
    }

    pub fn next_tick(&self) -> Option<Nanos> {
        let next = |(.., source): &(_, _, Source)| match *source {
            Source::Clock { next, .. } => Some(next),
            _ => None,
        };
        self.all.iter().filter_map(next).min()
    }

    pub fn arrive(&mut self, icd: &Icd, message: MessageId, time: Nanos, payload: &[u8]) {
        for &(owner, task, source) in self.all.iter().filter(|(.., source)| source.message() == Some(message))
        {
            let mut seen = Observation::new(task, time, None);
            if let Source::Param(param) = source {
                (seen.value, seen.status) = icd[param].decode(payload);
                seen.name = seen.value.as_ref().and_then(|value| icd[param].name_of(value)).map(Into::into);
            }
            self.seen.push((owner, seen));
        }
    }

    /// Tells each client of all that it saw by `now` in one event, so that it never acts on half an instant.
    pub fn report(&mut self, now: Nanos, journal: &mut Journal) {
        for (owner, task, source) in &mut self.all {
            if let Source::Clock { period, next } = source
                && *next <= now
            {
                self.seen.push((*owner, Observation::new(*task, *next, None)));
                *next += *period;
            }
        }
        while let Some(&(owner, _)) = self.seen.first() {
            let observations = self.seen.extract_if(.., |seen| seen.0 == owner).map(|seen| seen.1).collect();
            journal.tell(now, owner, Event::Seen { time: now, observations });
        }
    }
}
