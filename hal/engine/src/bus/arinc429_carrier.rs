//! Finished ARINC 429 words: each gets the line after its gap.

use avbus_arinc429::{Pacer, Signal, Speed};
use avbus_icd::{Bus, Nanos};

use super::arinc429_directory::Directory;
use crate::{Carrier, Packet, Traffic};

pub(super) struct Transmitter {
    speed: Speed,
    directory: Directory,
    pacer: Pacer,
}

impl Transmitter {
    pub fn new(bus: &Bus, speed: Speed) -> Self {
        Self { speed, directory: Directory::new(bus), pacer: Pacer::default() }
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
        // A gap needs a word before it, and a short one may spoil that word too.
        if signal.flaws.gap.is_some() {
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
}
