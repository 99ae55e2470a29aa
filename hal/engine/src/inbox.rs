//! Received messages that wait to be read, and the clients that wait for them.

use std::collections::BTreeMap;
use std::net::SocketAddrV4;

use avbus_afdx::{Overflow, PortQueue};
use avbus_icd::{MessageId, Nanos};

use crate::engine::Journal;
use crate::{Config, Owner, Received, Side, TaskId};

struct Reader {
    owner: Owner,
    task: TaskId,
    message: MessageId,
    until: Nanos,
}

pub(crate) struct Inboxes {
    queues: BTreeMap<MessageId, PortQueue<(Nanos, Option<SocketAddrV4>)>>,
    readers: Vec<Reader>,
}

impl Inboxes {
    pub fn new(config: &Config) -> Self {
        let all =
            config.icd.buses().flat_map(|(id, bus)| (0..bus.messages.len()).map(move |at| MessageId(id, at)));
        let queued = all.filter(|&id| config.icd[id].variable && config.side(id) == Side::Rx);
        Self {
            queues: queued.map(|id| (id, PortQueue::new(config.icd[id].depth))).collect(),
            readers: Vec::new(),
        }
    }

    pub fn push(&mut self, message: MessageId, time: Nanos, from: Option<SocketAddrV4>, payload: &[u8]) {
        if let Some(queue) = self.queues.get_mut(&message) {
            queue.push((time, from), payload);
        }
    }

    pub fn pop(&mut self, message: MessageId) -> Result<Option<Received>, u64> {
        let oldest =
            self.queues.get_mut(&message).map_or(Ok(None), PortQueue::pop).map_err(|Overflow(lost)| lost)?;
        Ok(oldest.map(|((time, from), payload)| Received { payload, time, from }))
    }

    pub fn clear(&mut self) {
        self.queues.values_mut().for_each(PortQueue::clear);
    }

    pub fn wait(&mut self, owner: Owner, task: TaskId, message: MessageId, until: Nanos) {
        self.readers.push(Reader { owner, task, message, until });
    }

    pub fn release(&mut self, owner: Owner) {
        self.readers.retain(|reader| reader.owner != owner);
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        self.readers.iter().map(|reader| if has_news(&self.queues, reader) { 0 } else { reader.until }).min()
    }

    pub fn advance(&mut self, delivered: Nanos, journal: &mut Journal) {
        for reader in
            self.readers.extract_if(.., |reader| reader.until <= delivered || has_news(&self.queues, reader))
        {
            journal.finish(delivered, reader.owner, reader.task, None);
        }
    }
}

fn has_news<T>(queues: &BTreeMap<MessageId, PortQueue<T>>, reader: &Reader) -> bool {
    queues.get(&reader.message).is_some_and(|queue| !queue.is_empty())
}
