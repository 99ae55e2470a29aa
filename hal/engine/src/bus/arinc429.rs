//! One end of an ARINC 429 line. A packet is the word as a big-endian `u32` in wire order.

use std::collections::VecDeque;

use avbus_arinc429::{Label, Speed, Word};
use avbus_icd::schema::arinc429::{Arinc429, Arinc429Bus};
use avbus_icd::{Bus, Nanos, Refusal, Value};

use super::{LINK_TYPE_ARINC429, detail};
use crate::{BusType, Description, Mismatch, Outgoing, Packet, Protocol, Reception, Role, Side, Wire};

impl BusType for Arinc429 {
    fn protocol(&self, bus: &Bus, role: Role) -> Result<Box<dyn Protocol>, Refusal> {
        let &Arinc429Bus { speed, direction } = detail(bus)?;
        let mut messages = vec![[None; 4]; 256];
        for (index, word) in
            bus.messages.iter().enumerate().flat_map(|(index, m)| m.words.first().map(|w| (index, w)))
        {
            let sdis = word.sdi.map_or(0..=3, |sdi| usize::from(sdi)..=usize::from(sdi));
            messages[usize::from(word.label.0)][sdis].fill(Some(index));
        }
        Ok(Box::new(Line {
            speed,
            side: role.side(direction),
            messages,
            phases: phases(bus, speed),
            queue: VecDeque::new(),
            free_at: 0,
            packet: Vec::new(),
        }))
    }

    fn link_type(&self) -> u16 {
        LINK_TYPE_ARINC429
    }
}

/// Spreads the first words evenly over the shortest period, the most frequent first.
fn phases(bus: &Bus, speed: Speed) -> Vec<Nanos> {
    let mut periodic: Vec<_> =
        bus.messages.iter().enumerate().filter_map(|(index, m)| Some((m.period?, index))).collect();
    periodic.sort_unstable();
    let step =
        periodic.first().map_or(0, |(shortest, _)| shortest / periodic.len() as u64).max(speed.slot_nanos());
    let mut phases = vec![0; bus.messages.len()];
    (0..).zip(periodic).for_each(|(rank, (_, index))| phases[index] = rank * step);
    phases
}

struct Line {
    speed: Speed,
    side: Side,
    /// By label, then by SDI.
    messages: Vec<[Option<usize>; 4]>,
    phases: Vec<Nanos>,
    queue: VecDeque<Outgoing>,
    free_at: Nanos,
    packet: Vec<u8>,
}

impl Line {
    fn message(&self, word: Word) -> Result<usize, Mismatch> {
        let (label, sdis) = (word.label().0, self.messages[usize::from(word.label().0)]);
        sdis[usize::from(word.sdi())].ok_or(match sdis {
            [None, None, None, None] => Mismatch { field: "label", near: 0, found: label.into() },
            _ => Mismatch { field: "sdi", near: label.into(), found: word.sdi().into() },
        })
    }
}

fn word_in(bytes: &[u8]) -> Option<Word> {
    bytes.first_chunk().map(|&bytes| Word::from_wire(u32::from_be_bytes(bytes)))
}

impl Protocol for Line {
    fn phase(&self, message: usize) -> Nanos {
        self.phases[message]
    }

    fn enqueue(&mut self, outgoing: Outgoing) {
        self.queue.push_back(outgoing);
    }

    fn next_due(&self) -> Option<Nanos> {
        self.queue.front().map(|outgoing| outgoing.due().max(self.free_at))
    }

    fn transmit(&mut self, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) {
        while let Some(time) = self.next_due().map(|due| due.max(now)).filter(|&time| time <= horizon)
            && let Some(outgoing) = self.queue.pop_front()
        {
            for lane in outgoing.lanes().iter() {
                outgoing.payload(lane).clone_into(&mut self.packet);
                wire.put(&outgoing, lane, time, self.speed.word_nanos(), &mut self.packet);
            }
            self.free_at = time + self.speed.slot_nanos();
            wire.finish(outgoing, time);
        }
    }

    fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        if self.side == Side::Tx {
            return Reception::Foreign(Mismatch { field: "direction", near: 0, found: 0 });
        }
        match word_in(packet.bytes) {
            None => Reception::Discarded("short word"),
            // Its label may be the part that is wrong, so it belongs to no message.
            Some(word) if !word.has_odd_parity() => Reception::Discarded("bad parity"),
            Some(word) => self
                .message(word)
                .map_or_else(Reception::Unmatched, |index| Reception::Delivered(index, &packet.bytes[..4])),
        }
    }

    fn explain(&self, Mismatch { field, near, found }: Mismatch) -> String {
        match field {
            "label" => {
                let mirrored = (found as u8).reverse_bits();
                let known = self.messages[usize::from(mirrored)] != [None; 4];
                let hint = if known {
                    format!("; {} is, which has its bits the other way round", Label(mirrored))
                } else {
                    String::new()
                };
                format!("label {} is not in the ICD{hint}", Label(found as u8))
            }
            "sdi" => format!(
                "label {} came with SDI {found}, which the ICD does not have for it",
                Label(near as u8)
            ),
            _ => "words came in on a bus that this bench sends".into(),
        }
    }

    fn describe(&self, bytes: &[u8]) -> Description {
        let Some(word) = word_in(bytes) else { return Description::default() };
        let mut fields = vec![
            ("label", Value::Text(word.label().to_string())),
            ("sdi", Value::Int(word.sdi().into())),
            ("ssm", Value::Int(word.ssm().into())),
            ("word", Value::Text(format!("{:08x}", word.to_wire()))),
        ];
        fields.extend((!word.has_odd_parity()).then(|| ("problem", Value::Text("bad parity".into()))));
        Description { message: self.message(word).ok(), fields }
    }
}
