//! The latest of every message. Parameters are decoded only when somebody asks.

use std::sync::Arc;

use avbus_icd::{Element, Icd, MessageId, Nanos, ParamId, Status, Value};

use crate::{Activity, LatestMessage, ParamReading};

#[derive(Clone, Default)]
struct Slot {
    payload: Vec<u8>,
    time: Option<Nanos>,
    count: u64,
    /// How many came after the one before had gone stale.
    late: u64,
}

/// The latest payload and time of every message, sent or received.
pub struct Store {
    icd: Arc<Icd>,
    slots: Vec<Vec<Slot>>,
}

impl Store {
    pub(super) fn new(icd: &Arc<Icd>) -> Self {
        Self {
            icd: icd.clone(),
            slots: icd.buses().map(|(_, bus)| vec![Slot::default(); bus.messages.len()]).collect(),
        }
    }

    fn slot(&self, message: MessageId) -> &Slot {
        &self.slots[message.0.0][message.1]
    }

    /// Keeps `payload`, and gives back the buffer that it replaces.
    pub(super) fn replace(&mut self, message: MessageId, time: Nanos, payload: Vec<u8>) -> Vec<u8> {
        let Slot { count, late, .. } = *self.slot(message);
        let late = late + u64::from(self.stale_at(message).is_some_and(|stale| time >= stale));
        let slot = Slot { payload, time: Some(time), count: count + 1, late };
        std::mem::replace(&mut self.slots[message.0.0][message.1], slot).payload
    }

    /// When the message last arrived or left.
    pub fn time(&self, message: MessageId) -> Option<Nanos> {
        self.slot(message).time
    }

    /// The first instant at which the latest message is older than its timeout.
    pub fn stale_at(&self, message: MessageId) -> Option<Nanos> {
        Some(self.time(message)? + self.icd[message].timeout? + 1)
    }

    /// Whether there is a message, and it is within its timeout.
    pub fn is_fresh(&self, message: MessageId, now: Nanos) -> bool {
        self.time(message).is_some() && self.stale_at(message).is_none_or(|stale| now < stale)
    }

    /// A parameter's value and status in the latest message, however old.
    pub fn decode(&self, param: ParamId) -> (Option<Value>, Status) {
        let slot = self.slot(param.0);
        slot.time.map_or((None, Status::NoData), |_| self.icd[param].decode(&slot.payload))
    }

    /// A parameter's value, if it is fresh and normal.
    pub fn usable(&self, param: ParamId, now: Nanos) -> Option<Value> {
        let (value, status) = self.is_fresh(param.0, now).then(|| self.decode(param))?;
        value.filter(|_| status == Status::Normal)
    }

    pub(crate) fn reading(&self, id: ParamId, now: Nanos) -> ParamReading {
        let (param, (value, status)) = (&self.icd[id], self.decode(id));
        ParamReading {
            path: self.icd.path(Element::Param(id)),
            name: value.as_ref().and_then(|value| param.name_of(value)).map(Into::into),
            value,
            unit: param.unit.clone(),
            status,
            fresh: self.is_fresh(id.0, now),
            time: self.time(id.0),
        }
    }

    pub(crate) fn activity(&self, message: MessageId, now: Nanos) -> Activity {
        let (&Slot { time, count, late, .. }, fresh) = (self.slot(message), self.is_fresh(message, now));
        Activity { time, fresh, count, timeouts: late + u64::from(time.is_some() && !fresh) }
    }

    pub(crate) fn latest(&self, message: MessageId, now: Nanos) -> LatestMessage {
        let Slot { payload, time, .. } = self.slot(message).clone();
        LatestMessage { payload, fresh: self.is_fresh(message, now), time }
    }
}
