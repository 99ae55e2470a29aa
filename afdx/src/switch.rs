//! What a switch lets through.

use std::collections::BTreeMap;

use crate::{VirtualLink, size};

/// The allowance of one VL on one network, counted in time: a longest frame costs one BAG.
#[derive(Clone, Copy, Debug)]
pub struct TokenBucket {
    capacity: u64,
    full_at: u64,
}

impl TokenBucket {
    /// Starts full.
    pub const fn new(bag: u64, jitter: u64) -> Self {
        Self { capacity: bag.saturating_add(jitter), full_at: 0 }
    }

    /// Whether there is enough for a frame. One that is dropped costs nothing.
    pub fn take(&mut self, now: u64, cost: u64) -> bool {
        let debt = self.full_at.saturating_sub(now).saturating_add(cost);
        if debt <= self.capacity {
            self.full_at = now.saturating_add(debt);
        }
        debt <= self.capacity
    }
}

/// What a frame costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policing {
    /// As much as one of Lmax.
    Frames,
    /// Its own size on the line.
    Bytes,
}

/// Why a switch drops a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    /// It is shorter than 64 bytes.
    Runt,
    /// Its destination is no VL of this input.
    UnknownVl,
    /// It is longer than its VL's Lmax.
    Lmax,
    /// Its VL has used up its allowance.
    Bag,
}

/// The filtering and policing at one input of a switch.
#[derive(Clone, Debug)]
pub struct Switch {
    mac_constant: [u8; 4],
    policing: Policing,
    links: BTreeMap<u16, (VirtualLink, TokenBucket)>,
}

impl Switch {
    /// An input on which `links` may come. Their `max_jitter` is the switch's tolerance.
    pub fn new(
        mac_constant: [u8; 4],
        policing: Policing,
        links: impl IntoIterator<Item = VirtualLink>,
    ) -> Self {
        let links =
            links.into_iter().map(|link| (link.id, (link, TokenBucket::new(link.bag, link.max_jitter))));
        Self { mac_constant, policing, links: links.collect() }
    }

    /// Decides about a frame. A switch looks at no more than its length and its destination.
    pub fn admit(&mut self, now: u64, frame: &[u8]) -> Result<(), Dropped> {
        let length = frame.len() + size::FCS;
        if length < *size::FRAME.start() {
            return Err(Dropped::Runt);
        }
        let link = self.links.get_mut(&u16::from_be_bytes([frame[4], frame[5]]));
        let (link, bucket) =
            link.filter(|_| frame.starts_with(&self.mac_constant)).ok_or(Dropped::UnknownVl)?;
        if length > link.lmax {
            return Err(Dropped::Lmax);
        }
        let cost = match self.policing {
            Policing::Frames => link.bag,
            Policing::Bytes => link.bag * size::on_line(length) / size::on_line(link.lmax),
        };
        bucket.take(now, cost).then_some(()).ok_or(Dropped::Bag)
    }
}
