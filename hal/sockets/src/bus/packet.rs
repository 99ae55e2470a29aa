//! What passes between the engine, the ports and a recording: one byte, and then a message.
//!
//! That byte says which way the message goes, since a request and its answer often share an id. A packet of one
//! other byte stands where a fault has cut the link, and is how a port learns of that.

use avbus_engine::{Role, Side};
use avbus_icd::time::SECOND;
use avbus_icd::{Direction, Nanos};

use crate::format::Format;

/// What a fault does to the whole link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Outage {
    Disconnected = b'X',
    Stalled = b'S',
}

impl Outage {
    pub fn name(self) -> &'static str {
        if self == Self::Stalled { "stalled by a fault" } else { "disconnected by a fault" }
    }
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Message(Direction, &'a [u8]),
    Outage(Outage),
    Nonsense,
}

pub fn mark(direction: Direction) -> u8 {
    if direction == Direction::ToSut { b'>' } else { b'<' }
}

pub fn content(packet: &[u8]) -> Content<'_> {
    match packet {
        [b'>', message @ ..] => Content::Message(Direction::ToSut, message),
        [b'<', message @ ..] => Content::Message(Direction::FromSut, message),
        [b'X'] => Content::Outage(Outage::Disconnected),
        [b'S'] => Content::Outage(Outage::Stalled),
        _ => Content::Nonsense,
    }
}

/// Follows what one end sends, to know whether a fault has cut the link. It is whole again with the first message
/// that is not hit or, where none comes, after a while: nothing else tells that a fault is over.
pub struct Cutout {
    span: Nanos,
    latest: Option<(Outage, Nanos)>,
}

impl Cutout {
    pub fn new(format: &Format, role: Role) -> Self {
        let sent = format.forms.iter().filter(|form| role.side(form.direction) == Side::Tx);
        let period = sent.filter_map(|form| form.period).min().unwrap_or(0);
        Self { span: SECOND.max(3 * period), latest: None }
    }

    pub fn note(&mut self, time: Nanos, sent: Content<'_>) {
        self.latest =
            if let Content::Outage(outage) = sent { Some((outage, time + self.span)) } else { None };
    }

    pub fn at(&self, time: Nanos) -> Option<Outage> {
        self.latest.filter(|&(_, end)| time < end).map(|(outage, _)| outage)
    }
}
