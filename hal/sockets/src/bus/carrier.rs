//! Finding the payload of a message that is forwarded in line, or replayed.

use std::sync::Arc;

use avbus_engine::{Carrier, Located};

use super::packet::{Content, content};
use crate::format::Format;

pub struct Relay(pub Arc<Format>);

impl Carrier for Relay {
    fn locate(&mut self, packet: &[u8]) -> Option<Located> {
        let Content::Message(direction, bytes) = content(packet) else { return None };
        let (message, payload) = (self.0.check(direction, bytes).ok()?, 1 + self.0.header.size..packet.len());
        // With one lane and no fragments, each packet is the first and the last of its message.
        Some(Located {
            message,
            id: 0,
            number: Some(0),
            is_last: true,
            offset: 0,
            size: payload.len(),
            payload,
        })
    }
}
