//! Pairing each frame of a VL with its copy on the other network.

use std::collections::VecDeque;

use crate::{Network, SequenceNumber};

/// Copies that differ are taken for a pair only if they are this close, or within SkewMax.
const NEAR: u64 = 10_000_000;
/// After this many frames, even on one network alone, a number is about to mean another frame.
const PATIENCE: u64 = 250;

#[derive(Clone, Copy, Debug)]
struct Single {
    /// How many frames came before it, on both networks.
    serial: u64,
    number: SequenceNumber,
    time: u64,
    digest: u32,
}

#[derive(Debug, Default)]
pub(super) struct Twins {
    singles: [VecDeque<Single>; 2],
    frames: u64,
}

impl Twins {
    /// If the frame is the second of a pair, returns how much later it is, and whether its data is the same.
    pub fn take(
        &mut self,
        time: u64,
        network: Network,
        number: SequenceNumber,
        data: &[u8],
        skew_max: u64,
    ) -> Option<(u64, bool)> {
        let (own, digest) = (network as usize, crc32fast::hash(data));
        let serial = self.frames;
        self.frames += 1;
        self.singles
            .iter_mut()
            .for_each(|singles| _ = singles.pop_front_if(|single| single.serial + PATIENCE <= serial));

        let others = &mut self.singles[1 - own];
        let is_twin = |other: &Single| {
            let skew = time.checked_sub(other.time);
            other.number == number
                && skew.is_some_and(|skew| other.digest == digest || skew <= skew_max.max(NEAR))
        };
        match others.iter().rposition(is_twin).and_then(|place| others.remove(place)) {
            Some(twin) => Some((time - twin.time, twin.digest == digest)),
            None => {
                self.singles[own].push_back(Single { serial, number, time, digest });
                None
            }
        }
    }

    /// Forgets the frames of one network that wait, since a number will now mean another frame.
    pub fn forget(&mut self, network: Network) {
        self.singles[network as usize].clear();
    }
}
