//! Finished ARINC 429 words: each gets the line after its gap.

use avbus_arinc429::{Pacer, Signal, Speed};
use avbus_icd::{Bus, Nanos};

use super::arinc429::WORD_BYTES;
use super::arinc429_directory::{Address, Directory};
use crate::{Carrier, Located, Packet, Traffic};

pub(super) struct Transmitter {
    speed: Speed,
    directory: Directory,
    /// How many words each message has.
    parts: Vec<usize>,
    pacer: Pacer,
    forwards: bool,
}

impl Transmitter {
    pub fn new(bus: &Bus, speed: Speed) -> Self {
        let parts = bus.messages.iter().map(|message| message.words.len()).collect();
        Self { speed, directory: Directory::new(bus), parts, pacer: Pacer::default(), forwards: false }
    }

    fn put(&mut self, signal: Signal, packet: Packet<'_>, traffic: &mut Traffic) -> Nanos {
        let time = self.pacer.take(packet.time, &signal, self.speed);
        traffic.push(Packet { time, duration: signal.nanos(self.speed), ..packet });
        time
    }
}

impl Carrier for Transmitter {
    fn launch(&mut self, packet: Packet<'_>, traffic: &mut Traffic) -> Nanos {
        let signal = Signal::from_bytes(packet.bytes).unwrap_or_default();
        // A gap needs a word before it, and a short one may spoil that word too. One that came with a short
        // gap has its own.
        if signal.flaws.gap.is_some() && (!self.forwards || packet.time >= self.pacer.free_at()) {
            let stray = self.directory.stray_word();
            self.put(stray.into(), Packet { bytes: &stray.to_wire().to_be_bytes(), ..packet }, traffic);
        }
        self.put(signal, packet, traffic)
    }

    fn skip(&mut self, time: Nanos) {
        self.pacer.take(time, &Signal::default(), self.speed);
    }

    fn busy_until(&self) -> Nanos {
        self.pacer.free_at()
    }

    fn paces(&self) -> bool {
        true
    }

    fn locate(&mut self, packet: &[u8]) -> Option<Located> {
        self.forwards = true;
        let signal = Signal::from_bytes(packet).filter(|signal| signal.error(self.speed).is_none())?;
        let Address { message, part } = self.directory.find(signal.word).ok()?;
        let (number, parts) = ((part == 0).then_some(0), self.parts[message]);
        Some(Located {
            message,
            id: 0,
            number,
            is_last: part + 1 == parts,
            payload: 0..WORD_BYTES,
            offset: part * WORD_BYTES,
            size: parts * WORD_BYTES,
        })
    }
}
