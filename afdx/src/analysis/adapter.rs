//! What a capturing interface does to frames, as learnt from the frames themselves.

use std::collections::BTreeSet;

use super::Defect;
use crate::Network;
use crate::size::FCS;

pub(super) const WRONG_FCS: &str = "wrong FCS";
pub(super) const EXTRA_BYTES: &str = "bytes after its sequence number";
/// Later ones are not remembered, so that memory stays bounded where every frame has bytes added.
const MOST_DOUBTS: usize = 10_000;

/// A frame with bytes after its sequence number, before it is known whose they are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Doubt {
    pub time: u64,
    pub vl: u16,
    pub network: Network,
    pub extra: usize,
}

/// What one capturing interface has done to frames. None of it is the sender's doing.
#[derive(Clone, Debug, Default)]
pub struct Adapter {
    /// How many frames have kept their FCS.
    pub with_fcs: u64,
    /// How many have other bytes added at their end.
    pub with_trailer: u64,
    /// How many were cut short.
    pub cut: u64,
    /// Whether it is known to keep the FCS.
    pub(super) keeps_fcs: bool,
    /// Whether any frame ended at its sequence number.
    pub(super) adds_nothing: bool,
    /// Which networks its sound frames came from.
    pub(super) networks: [bool; 2],
    /// The VLs that had a frame which could be a reset with bytes added, or have too much padding.
    pub(super) undecided: BTreeSet<u16>,
    doubts: Vec<Doubt>,
    /// What was known when the doubts were last gone through.
    settled_with: [bool; 2],
}

impl Adapter {
    pub(super) fn doubt(&mut self, doubt: Doubt) {
        self.with_trailer += 1;
        self.doubts.extend((self.doubts.len() < MOST_DOUBTS).then_some(doubt));
    }

    /// Reports the earlier frames whose extra bytes have turned out not to be the adapter's.
    pub(super) fn settle(&mut self, found: &mut impl FnMut(u64, Defect)) {
        let known = [self.keeps_fcs, self.adds_nothing];
        if std::mem::replace(&mut self.settled_with, known) == known {
            return;
        }
        self.doubts.retain(|&Doubt { time, vl, network, extra }| {
            let (kind, what) = match known {
                [true, _] if extra == FCS => ("fcs", WRONG_FCS),
                [_, true] => ("malformed", EXTRA_BYTES),
                _ => return true,
            };
            found(time, Defect::new(kind, what).on(vl, Some(network)));
            self.with_trailer -= 1;
            false
        });
    }

    /// Its network, if it has had just one.
    pub(super) fn network(&self) -> Option<Network> {
        Network::BOTH
            .into_iter()
            .find(|&network| self.networks == Network::BOTH.map(|other| other == network))
    }
}
