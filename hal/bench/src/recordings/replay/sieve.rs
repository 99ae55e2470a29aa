//! Which packets of a capture a replay sends.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use avbus_drivers::capture::Contents;
use avbus_engine::{Role, Side};
use avbus_icd::{BusId, Element, Icd, Kind, Refusal};

use super::Replay;
use crate::recordings::homes::Home;
use crate::recordings::selection::elements;
use crate::recordings::source::maker;

/// Why a packet is not sent.
pub(super) type Excuse = &'static str;

const UNWANTED: Excuse = "not chosen";

struct Bus {
    messages: Vec<Result<(), Excuse>>,
    /// Whether it was chosen as a whole, with what the ICD lacks.
    is_whole: bool,
    /// Whether all on it can be sent, whatever it is.
    is_all_ours: bool,
    is_replayed: bool,
}

pub(super) struct Sieve {
    icd: Arc<Icd>,
    buses: Vec<Bus>,
    /// Only without an ICD: the path that each bus of the capture was given.
    bare: Option<BTreeMap<String, String>>,
    /// Whether a bench on this side made the capture, so that what that sent is this side's.
    is_own_recording: bool,
}

impl Sieve {
    pub fn new(
        icd: &Arc<Icd>,
        role: Role,
        replay: &Replay,
        bare: Option<BTreeMap<String, String>>,
        contents: &Contents,
    ) -> Result<Self, Refusal> {
        let chosen = elements(icd, &Vec::from_iter(replay.globs.iter().map(String::as_str)))?;
        let messages: BTreeSet<_> = chosen.iter().flat_map(|&element| icd.messages(element)).collect();
        let buses = icd.buses().map(|(id, bus)| {
            let is_ours = |direction| replay.both_ways || role.side(direction) == Side::Tx;
            let verdicts =
                bus.messages.iter().enumerate().map(|(place, message)| match is_ours(message.direction) {
                    false => Err("the other side's; --all sends those too"),
                    true => messages.contains(&avbus_icd::MessageId(id, place)).then_some(()).ok_or(UNWANTED),
                });
            // A bus with links can have both directions, whatever the ICD lists.
            let is_one_way =
                bus.links.is_empty() && bus.messages.first().is_some_and(|it| is_ours(it.direction));
            Bus {
                messages: verdicts.collect(),
                is_whole: icd.ancestry(Element::Bus(id)).any(|element| chosen.contains(&element)),
                is_all_ours: replay.both_ways || is_one_way,
                is_replayed: false,
            }
        });
        let is_own_recording = maker(contents).is_some_and(|bench| bench["role"] == *role.to_string());
        Ok(Self { icd: icd.clone(), buses: buses.collect(), bare, is_own_recording })
    }

    pub fn has_icd(&self) -> bool {
        self.bare.is_none()
    }

    pub fn bus_of(&self, home: &Home) -> Option<BusId> {
        let Some(paths) = &self.bare else { return home.id };
        match self.icd.resolve(paths.get(&home.path)?, &[Kind::Bus]) {
            Ok(Element::Bus(id)) => Some(id),
            _ => None,
        }
    }

    /// Replays the buses that are `present` and have something to send, or `every` bus. Returns whether any has.
    pub fn keep_to(&mut self, present: &BTreeSet<BusId>, every: bool) -> bool {
        let mut any = false;
        for (place, bus) in self.buses.iter_mut().enumerate() {
            let can_send = bus.messages.contains(&Ok(())) || bus.is_whole && bus.is_all_ours;
            let sends = can_send && present.contains(&BusId(place));
            (bus.is_replayed, any) = (sends || every, any || sends);
        }
        any
    }

    pub fn is_replayed(&self, bus: BusId) -> bool {
        self.buses[bus.0].is_replayed
    }

    /// `message` is its place in the bus, and `side` what the capture says was done with it.
    pub fn admit(&self, bus: BusId, message: Option<usize>, side: Option<Side>) -> Result<(), Excuse> {
        let bus = &self.buses[bus.0];
        match message {
            Some(place) => bus.messages[place],
            None if !bus.is_whole => Err(UNWANTED),
            None if bus.is_all_ours || self.is_own_recording && side == Some(Side::Tx) => Ok(()),
            None => Err("not known to be this side's; --all sends those too"),
        }?;
        bus.is_replayed.then_some(()).ok_or("on a bus that is not replayed")
    }
}
