//! Pairing each frame of a VL with its copy on the other network.

use std::collections::VecDeque;

use super::dissect::Seen;
use crate::{Network, SequenceNumber};

/// Copies that differ are taken for a pair only if they are this close, or within SkewMax.
const NEAR: u64 = 10_000_000;
/// After this many frames, even on one network alone, a number is about to mean another frame.
const PATIENCE: u64 = 250;
/// A copy is missed after this long, which also covers interfaces that start or stop a little apart.
const MISSED_AFTER: u64 = 100_000_000;

#[derive(Clone, Copy, Debug)]
struct Single {
    /// How many frames came before it, on both networks.
    serial: u64,
    number: SequenceNumber,
    time: u64,
    digest: u32,
}

/// For each network that should have every frame of the other: since when.
pub(super) type Expected = [Option<u64>; 2];

#[derive(Debug, Default)]
pub(super) struct Twins {
    singles: [VecDeque<Single>; 2],
    frames: u64,
    /// For each network, up to when its copies are not missed.
    excused: [u64; 2],
}

/// Of all that two copies have in common.
fn digest(Seen { header, data, .. }: &Seen<'_>) -> u32 {
    let place = header.fragment_offset | u16::from(header.more_fragments);
    let mut digest = crc32fast::Hasher::new();
    digest.update([header.equipment, header.identification, place].map(u16::to_be_bytes).as_flattened());
    digest.update([header.source.octets(), header.destination.octets()].as_flattened());
    digest.update(data);
    digest.finalize()
}

impl Twins {
    /// If the frame is the second of a pair, returns how much later it is, and whether it is the same.
    pub fn take(
        &mut self,
        time: u64,
        seen: &Seen<'_>,
        number: SequenceNumber,
        skew_max: u64,
    ) -> Option<(u64, bool)> {
        let (own, digest, serial) = (seen.network as usize, digest(seen), self.frames);
        self.frames += 1;
        let others = &mut self.singles[1 - own];
        let is_twin = |other: &Single| {
            other.number == number
                && (other.digest == digest || time.abs_diff(other.time) <= skew_max.max(NEAR))
        };
        match others.iter().rposition(is_twin).and_then(|place| others.remove(place)) {
            Some(twin) => Some((time.abs_diff(twin.time), twin.digest == digest)),
            None => {
                self.singles[own].push_back(Single { serial, number, time, digest });
                None
            }
        }
    }

    /// Says that a network's copies up to about now cannot be paired, for a reason that is already known.
    pub fn excuse(&mut self, network: Network, now: u64, skew_max: u64) {
        self.excused[network as usize] = now.saturating_add(skew_max.max(NEAR));
    }

    /// Stops waiting for the copies of frames whose numbers are about to mean other frames: the oldest, and all
    /// those of a network on which the sender was `reset`. `missed` gets each one's time and the network that lacks it.
    pub fn give_up(
        &mut self,
        now: u64,
        reset: Option<Network>,
        expected: Expected,
        mut missed: impl FnMut(u64, Network),
    ) {
        for (network, other) in [(Network::A, Network::B), (Network::B, Network::A)] {
            let frames = self.frames;
            let is_stale = |single: &mut Single| single.serial + PATIENCE <= frames || reset == Some(network);
            while let Some(single) = self.singles[network as usize].pop_front_if(is_stale) {
                if self.is_missed(single.time, other, now, expected) {
                    missed(single.time, other);
                }
            }
        }
    }

    /// The times of the frames that are still waited for on `network`, and should have come by `now`.
    pub fn overdue(&self, network: Network, now: u64, expected: Expected) -> impl Iterator<Item = u64> {
        let times = self.singles[1 - network as usize].iter().map(|single| single.time);
        times.filter(move |&time| self.is_missed(time, network, now, expected))
    }

    fn is_missed(&self, time: u64, network: Network, now: u64, expected: Expected) -> bool {
        expected[network as usize].is_some_and(|since| time.saturating_sub(since) > MISSED_AFTER)
            && time > self.excused[network as usize]
            && now.saturating_sub(time) > MISSED_AFTER
    }
}
