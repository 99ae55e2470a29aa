//! One end of a socket bus.

use std::collections::VecDeque;
use std::sync::Arc;

use avbus_engine::{Description, Mismatch, Outgoing, Packet, Protocol, Reception, Role, Side, Wire};
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Bus, Direction, Nanos, Value};

use super::packet::{Content, Cutout, content, mark};
use crate::format::{Flaw, Format};

/// So many periodic messages start together. More could overflow the far end's socket.
const BURST: usize = 32;

pub struct Endpoint {
    format: Arc<Format>,
    names: Vec<String>,
    role: Role,
    waiting: VecDeque<Outgoing>,
    /// How many it has numbered.
    count: u64,
    cutout: Cutout,
    /// Used again for each packet.
    packet: Vec<u8>,
}

impl Endpoint {
    pub fn new(bus: &Bus, format: Arc<Format>, role: Role) -> Self {
        let names = bus.messages.iter().map(|message| message.name.clone()).collect();
        let cutout = Cutout::new(&format, role);
        Self { format, names, role, waiting: VecDeque::new(), count: 0, cutout, packet: Vec::new() }
    }

    fn unmatched(&self, direction: Direction, id: u64) -> Mismatch {
        let opposite = if direction == Direction::ToSut { Direction::FromSut } else { Direction::ToSut };
        match self.format.with_id(opposite, id) {
            Some(near) => Mismatch { field: "direction", near, found: id },
            None => Mismatch { field: "id", near: 0, found: id },
        }
    }
}

impl Protocol for Endpoint {
    fn phase(&self, message: usize) -> Nanos {
        (message / BURST) as Nanos * MILLISECOND
    }

    fn enqueue(&mut self, outgoing: Outgoing) {
        // The engine hands them over in the order of their times.
        self.waiting.push_back(outgoing);
    }

    fn next_due(&self) -> Option<Nanos> {
        Some(self.waiting.front()?.due())
    }

    fn transmit(&mut self, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) {
        while let Some(outgoing) = self.waiting.pop_front_if(|first| first.due() <= horizon) {
            let time = now.max(outgoing.due());
            self.interject(outgoing, time, wire);
        }
    }

    fn interject(&mut self, outgoing: Outgoing, time: Nanos, wire: &mut Wire<'_>) -> u64 {
        let Self { format, packet, .. } = self;
        let mut left = time;
        // One that is lost on the way has no lane, and still uses up its number.
        if !outgoing.lanes().is_empty() {
            let form = &format.forms[outgoing.message()];
            packet.clear();
            packet.push(mark(form.direction));
            packet.resize(1 + format.header.size, 0);
            form.shape.pack(outgoing.payload(0), packet);
            format.header.write(&mut packet[1..], form.id, self.count);
            left = wire.put(&outgoing, 0, time, format.line_time(packet.len() - 1), packet);
            self.cutout.note(time, content(packet));
        }
        self.count += 1;
        wire.finish(outgoing, left);
        1
    }

    fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        let (direction, bytes) = match content(packet.bytes) {
            Content::Message(direction, _) if self.role.side(direction) == Side::Tx => {
                return Reception::Discarded("marked as going the other way");
            }
            Content::Message(direction, bytes) => (direction, bytes),
            Content::Outage(_) => return Reception::Absorbed,
            Content::Nonsense => return Reception::Discarded("not marked with a direction"),
        };
        match (self.cutout.at(packet.time), self.format.check(direction, bytes)) {
            (Some(outage), _) => Reception::Discarded(outage.name()),
            (_, Ok(message)) => {
                Reception::Delivered { message, payload: &bytes[self.format.header.size..], from: None }
            }
            (_, Err(Flaw::Malformed(why))) => Reception::Discarded(why),
            (_, Err(Flaw::UnknownId(id))) => Reception::Unmatched(self.unmatched(direction, id)),
        }
    }

    fn explain(&self, Mismatch { field, near, found }: Mismatch) -> String {
        match self.names.get(near).filter(|_| field == "direction") {
            Some(name) => format!("id {found} is {name}, which the ICD has going the other way"),
            None => format!("the ICD has no id {found} (0x{found:X})"),
        }
    }

    fn describe(&self, packet: &[u8]) -> Description {
        let whole = |number: u64| Value::Int(number.into());
        match content(packet) {
            Content::Message(direction, bytes) => {
                let shown = self.format.header.fields().filter(|(key, _)| *key != "sync");
                let fields = shown.filter_map(|(key, field)| Some((key, whole(field.read(bytes)?))));
                Description {
                    message: self.format.addressed(direction, bytes),
                    fields: fields.chain([("size", whole(bytes.len() as u64))]).collect(),
                }
            }
            Content::Outage(outage) => {
                Description { message: None, fields: vec![("link", Value::Text(outage.name().into()))] }
            }
            Content::Nonsense => Description::default(),
        }
    }
}
