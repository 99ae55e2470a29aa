//! One end of an ARINC 429 line. A packet is a [`Signal`]: the word as a big-endian `u32`, and any flaws.

use std::{collections::VecDeque, ops::RangeInclusive, sync::Arc};

use avbus_arinc429::{Signal, Speed};
use avbus_icd::schema::arinc429::{Arinc429, Arinc429Bus};
use avbus_icd::{Bus, Lanes, Nanos, Refusal};

use super::arinc429_analyser::LineAnalyser;
use super::arinc429_carrier::Transmitter;
use super::arinc429_directory::{Address, Directory};
use super::word_fault::WordFault;
use super::{LINK_TYPE_ARINC429, detail};
use crate::analysis::{Analyser, Scope};
use crate::{
    Argument, BusType, Carrier, Description, Mismatch, Outgoing, Packet, Protocol, Reception, Role, Side,
    Wire, WireFault,
};

pub(super) const WORD_BYTES: usize = 4;
const FINE: usize = 1;

impl BusType for Arinc429 {
    fn protocol(&self, bus: &Bus, role: Role) -> Result<Box<dyn Protocol>, Refusal> {
        let &Arinc429Bus { speed, direction } = detail(bus)?;
        let pairs = bus.messages.iter().map(|message| {
            (message.words.len() > 1).then(|| Pair { period: message.period, ..Pair::default() })
        });
        Ok(Box::new(Line {
            speed,
            side: role.side(direction),
            directory: Directory::new(bus),
            pairs: pairs.collect(),
            phases: phases(bus, speed),
            queue: VecDeque::new(),
            packet: Vec::new(),
        }))
    }

    fn fault(
        &self,
        _: &Bus,
        _: usize,
        argument: Argument<'_>,
    ) -> Option<Result<Arc<dyn WireFault>, Refusal>> {
        Some(WordFault::parse(argument)?.map(|fault| Arc::new(fault) as _))
    }

    fn telling_faults(&self, bus: &Bus, _: usize) -> Vec<(&'static str, Option<String>)> {
        let Ok(&Arinc429Bus { speed, .. }) = detail(bus) else { return Vec::new() };
        let unused = format!("{:o}", Directory::new(bus).stray_word().label().0);
        let other_speed = if speed == Speed::HIGH { "low" } else { "high" };
        let arguments = [
            ("label", &*unused),
            ("sdi", "1"),
            ("bits", "31"),
            ("bits", "33"),
            ("gap", "4"),
            ("gap", "3"),
            ("rate", other_speed),
            ("coding", "20"),
            ("missing-pulse", "20"),
            ("stuck", "high"),
            ("stuck", "low"),
        ];
        let plain = [("parity", None), ("swap-legs", None)];
        plain.into_iter().chain(arguments.map(|(kind, argument)| (kind, Some(argument.into())))).collect()
    }

    fn carrier(&self, bus: &Bus) -> Result<Box<dyn Carrier>, Refusal> {
        Ok(Box::new(Transmitter::new(bus, detail::<Arinc429Bus>(bus)?.speed)))
    }

    fn line_time(&self, bus: &Bus, _: usize) -> Nanos {
        detail::<Arinc429Bus>(bus).map_or(1, |line| line.speed.slot_nanos())
    }

    fn cut_at(&self, bus: &Bus, message: usize) -> Option<usize> {
        (bus.messages[message].words.len() > 1).then_some(WORD_BYTES)
    }

    fn lengths(&self) -> RangeInclusive<usize> {
        WORD_BYTES..=WORD_BYTES
    }

    fn analyser(&self, bus: Option<&Bus>, scope: &Scope) -> Option<Box<dyn Analyser>> {
        let icd = bus.and_then(|bus| Some((bus, detail::<Arinc429Bus>(bus).ok()?.speed)));
        Some(Box::new(LineAnalyser::new(icd, scope)))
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
    let words = |index: usize| bus.messages[index].words.len() as u64;
    let all_words: u64 = periodic.iter().map(|&(_, index)| words(index)).sum();
    let step = periodic.first().map_or(0, |(shortest, _)| shortest / all_words).max(speed.slot_nanos());
    let (mut phases, mut next) = (vec![0; bus.messages.len()], 0);
    for (_, index) in periodic {
        (phases[index], next) = (next, next + step * words(index));
    }
    phases
}

/// A coarse and a fine word, which arrive one by one and have no number to say that they belong together.
#[derive(Default)]
struct Pair {
    period: Option<Nanos>,
    /// The part that waits for the other, and when it came.
    waiting: Option<(usize, Nanos)>,
    payload: [u8; 2 * WORD_BYTES],
}

impl Pair {
    /// Returns whether the word completes it. Words of two periods are never joined: the value could be far off.
    fn take(&mut self, part: usize, time: Nanos, word: &[u8]) -> bool {
        self.payload[part * WORD_BYTES..][..WORD_BYTES].copy_from_slice(word);
        let together = |since| self.period.map_or(part == FINE, |period| time.abs_diff(since) <= period / 2);
        let complete = self.waiting.is_some_and(|(other, since)| other != part && together(since));
        self.waiting = (!complete).then_some((part, time));
        complete
    }
}

struct Line {
    speed: Speed,
    side: Side,
    directory: Directory,
    /// For each message of two words.
    pairs: Vec<Option<Pair>>,
    phases: Vec<Nanos>,
    queue: VecDeque<Outgoing>,
    packet: Vec<u8>,
}

impl Line {
    /// Sends the words of a message, and returns how many there are.
    fn send(&mut self, mut outgoing: Outgoing, mut time: Nanos, wire: &mut Wire<'_>) -> u64 {
        let (due, lost, parts) = (time, outgoing.lanes().is_empty(), outgoing.payload(0).len() / WORD_BYTES);
        for part in 0..parts {
            if lost {
                wire.skip(due);
                continue;
            }
            let bytes = part * WORD_BYTES..(part + 1) * WORD_BYTES;
            outgoing.payloads[0][bytes.clone()].clone_into(&mut self.packet);
            time = wire.put_part(&outgoing, 0, due, part + 1 == parts, &mut self.packet);

            // The bench reads back what a receiver would make of it.
            let signal = Signal::from_bytes(&self.packet).unwrap_or_default();
            outgoing.payloads[0][bytes].copy_from_slice(&signal.word.to_wire().to_be_bytes());
            let address = Address { message: outgoing.message, part };
            if signal.error(self.speed).is_some() || self.directory.find(signal.word) != Ok(address) {
                outgoing.lanes = Lanes::NONE;
            }
        }
        wire.finish(outgoing, time);
        parts as u64
    }
}

impl Protocol for Line {
    fn phase(&self, message: usize) -> Nanos {
        self.phases[message]
    }

    fn enqueue(&mut self, outgoing: Outgoing) {
        self.queue.push_back(outgoing);
    }

    fn next_due(&self) -> Option<Nanos> {
        self.queue.front().map(Outgoing::due)
    }

    fn transmit(&mut self, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) {
        while let Some(time) =
            self.next_due().map(|due| due.max(now).max(wire.free_at())).filter(|&time| time <= horizon)
            && let Some(outgoing) = self.queue.pop_front()
        {
            self.send(outgoing, time, wire);
        }
    }

    fn interject(&mut self, outgoing: Outgoing, time: Nanos, wire: &mut Wire<'_>) -> u64 {
        self.send(outgoing, time, wire)
    }

    fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        if self.side == Side::Tx {
            return Reception::Foreign(Mismatch { field: "direction", near: 0, found: 0 });
        }
        let Some(signal) = Signal::from_bytes(packet.bytes) else { return Reception::Discarded("cut off") };
        // Its label may be the part that is wrong, so it belongs to no message.
        if let Some(error) = signal.error(self.speed) {
            return Reception::Discarded(error.name());
        }
        let (Address { message, part }, word) = match self.directory.find(signal.word) {
            Ok(address) => (address, &packet.bytes[..WORD_BYTES]),
            Err(mismatch) => return Reception::Unmatched(mismatch),
        };
        let Some(pair) = &mut self.pairs[message] else {
            return Reception::Delivered { message, payload: word, from: None };
        };
        match pair.take(part, packet.time, word) {
            true => Reception::Delivered { message, payload: &pair.payload, from: None },
            false => Reception::Absorbed,
        }
    }

    fn explain(&self, mismatch: Mismatch) -> String {
        self.directory.explain(mismatch)
    }

    fn describe(&self, bytes: &[u8]) -> Description {
        Signal::from_bytes(bytes)
            .map(|signal| self.directory.describe(signal, self.speed))
            .unwrap_or_default()
    }
}
