//! The protocol violations of a socket bus: what fails the receive checks.

use std::sync::Arc;

use avbus_engine::analysis::{Analyser, Examined, Statistics, Tally, Violation};
use avbus_icd::Nanos;

use super::packet::{Content, content};
use crate::format::{Flaw, Format};

pub struct Inspector(pub Arc<Format>);

impl Analyser for Inspector {
    fn take(&mut self, packet: Examined<'_>, tally: &mut Tally) {
        let Content::Message(direction, bytes) = content(packet.bytes) else { return };
        match self.0.check(direction, bytes) {
            Ok(_) => {}
            Err(Flaw::Malformed(why)) => tally.add(packet.time, Violation::new("malformed", why)),
            Err(Flaw::UnknownId(_)) => tally
                .add(packet.time, Violation::new("unknown", "an id that the ICD lacks in this direction")),
        }
    }

    fn overdue(&self, _: Nanos, _: &mut Tally) {}

    fn measure(&self, _: &str, _: Nanos, _: &mut Statistics) {}

    fn skeleton(&self, _: &str, _: Nanos) -> String {
        String::new()
    }
}
