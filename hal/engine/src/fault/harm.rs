//! What faults do to a payload. The same code serves the messages that the bench makes and those that it forwards.

use std::sync::Arc;

use avbus_icd::time::to_seconds;
use avbus_icd::{Auto, Field, Lanes, Layout, Message, Nanos, Param, Raw, Status};

use super::Offer;
use crate::{Random, WireFault};

/// What a fault does to one message.
pub(crate) enum Harm {
    Stop,
    Drop,
    /// Parameters by their place in the message.
    Edit(Vec<(usize, Edit)>),
    /// All of the payload, counters too.
    Freeze,
    /// One bit, after any CRC.
    Corrupt,
    /// The least time until its link's next frame, and what the link allows.
    Spacing(Nanos, Nanos),
    Wire(Arc<dyn WireFault>),
    Period(Nanos),
    Spurious,
    /// The time from one to the next; without one, as fast as the port goes.
    Babble(Option<Nanos>),
}

/// What a fault does to one parameter.
#[derive(Clone)]
pub(crate) enum Edit {
    Force(Raw),
    Bits(u64),
    Freeze,
    Bias(f64),
    Drift(f64),
    Gain(f64),
    Noise(f64),
    Flip(u32),
    Status(Status),
}

impl Harm {
    /// Whether it needs the payload from before it began.
    pub fn freezes(&self) -> bool {
        match self {
            Self::Edit(edits) => edits.iter().any(|(_, edit)| matches!(edit, Edit::Freeze)),
            other => matches!(other, Self::Freeze),
        }
    }

    /// Lower layers act first.
    pub fn layer(&self) -> u8 {
        match self {
            Self::Stop => 0,
            Self::Drop => 1,
            _ => 2,
        }
    }

    /// Whether it can do anything to a message.
    pub fn suits(&self, &Offer { icd, size, payload, .. }: &Offer<'_>) -> bool {
        let is_there = |layout: &Layout| {
            payload.map_or(layout.field.bytes().end <= size, |payload| layout.field_in(payload).is_some())
        };
        match self {
            Self::Edit(edits) => {
                icd.is_some_and(|message| edits.iter().any(|(at, _)| is_there(&message.params[*at].layout)))
            }
            Self::Corrupt => size > 0,
            Self::Wire(fault) => fault.suits(size),
            _ => true,
        }
    }

    /// The parameter that it could not get right in a message that passes in parts, cut at multiples of `grain`.
    pub fn needs_later_part<'a>(&self, message: &'a Message, grain: usize) -> Option<&'a Param> {
        let edits = match self {
            Self::Edit(edits) => &edits[..],
            Self::Freeze => &[],
            _ => return None,
        };
        let reads = |place: usize| {
            let computes =
                |edit: &Edit| matches!(edit, Edit::Bias(_) | Edit::Drift(_) | Edit::Gain(_) | Edit::Noise(_));
            edits.iter().any(|(at, edit)| *at == place && computes(edit))
        };
        let depends = |(place, param): &(usize, &Param)| {
            let (layout, bytes) = (&param.layout, param.layout.field.bytes());
            let last = match &param.auto {
                Some(Auto::Crc(crc)) => *crc.bytes.end(),
                _ if reads(*place) => {
                    layout.fine.as_ref().map_or(bytes.end, |fine| fine.field.bytes().end) - 1
                }
                // For its parity.
                _ if layout.word.is_some() => bytes.end - 1,
                _ => return false,
            };
            last / grain > bytes.start / grain
        };
        message.params.iter().enumerate().find(depends).map(|(_, param)| param)
    }

    /// Whether it makes messages, rather than change those that come.
    pub fn originates(&self) -> bool {
        matches!(self, Self::Period(_) | Self::Spurious | Self::Babble(_))
    }
}

/// One fault's decision about one message, which all its copies and fragments share.
#[derive(Clone)]
pub(crate) struct Hit {
    pub harm: Arc<Harm>,
    pub lanes: Lanes,
    pub random: Random,
    /// Since the fault began.
    pub elapsed: Nanos,
    pub frozen: Option<Arc<[u8]>>,
}

impl Hit {
    pub fn changes_payload(&self) -> bool {
        matches!(*self.harm, Harm::Edit(_) | Harm::Freeze | Harm::Corrupt)
    }

    fn edit(&self, place: usize, param: &Param, edit: &Edit, payload: &mut [u8]) -> Option<()> {
        let layout = &param.layout;
        let number = || param.value_of(layout.read(payload).ok()?).as_f64();
        let raw = match *edit {
            Edit::Force(ref raw) => return layout.write(payload, raw).then_some(()),
            Edit::Bits(bits) => return layout.change_bits(payload, |_| bits),
            Edit::Flip(bit) => return layout.change_bits(payload, |bits| bits ^ 1 << bit),
            Edit::Status(status) => {
                layout.overrule(payload, status);
                return Some(());
            }
            Edit::Freeze => layout.read(self.frozen.as_ref()?).ok()?,
            Edit::Bias(bias) => param.nearest(number()? + bias),
            Edit::Drift(rate) => param.nearest(number()? + rate * to_seconds(self.elapsed)),
            Edit::Gain(gain) => param.nearest(number()? * gain),
            Edit::Noise(size) => {
                param.nearest(number()? + size * (2.0 * self.random.at(place as u64).draw().f64() - 1.0))
            }
        };
        layout.write(payload, &raw).then_some(())
    }
}

/// Lays `hits` over one lane's payload in their order, and keeps parity and CRCs right around what they wrote.
pub(crate) fn change_payload(message: &Message, hits: &[Hit], lane: usize, payload: &mut [u8]) {
    let hits = || hits.iter().filter(|hit| hit.lanes.contains(lane));
    let mut changed = false;
    for hit in hits() {
        match (&*hit.harm, &hit.frozen) {
            (Harm::Edit(edits), _) => {
                edits.iter().for_each(|(at, edit)| _ = hit.edit(*at, &message.params[*at], edit, payload))
            }
            (Harm::Freeze, Some(frozen)) => {
                payload.iter_mut().zip(frozen.iter()).for_each(|(byte, old)| *byte = *old)
            }
            _ => continue,
        }
        changed = true;
    }
    if changed {
        let is_edited = |place: &usize| {
            let edits =
                hits().filter_map(|hit| if let Harm::Edit(edits) = &*hit.harm { Some(edits) } else { None });
            edits.flatten().any(|(at, edit)| at == place && !matches!(edit, Edit::Status(_)))
        };
        let crcs =
            (0..message.params.len()).filter(|&at| matches!(message.params[at].auto, Some(Auto::Crc(_))));
        seal(message, crcs.filter(|place| !is_edited(place)), payload);
    }
    for hit in hits().filter(|hit| matches!(*hit.harm, Harm::Corrupt)) {
        corrupt(message, hit.random, payload);
    }
}

/// Inverts one bit. Where a payload has room for fields that it does not carry, that is a bit of one that it does.
fn corrupt(message: &Message, random: Random, payload: &mut [u8]) {
    let (mut random, layouts) = (random.draw(), message.params.iter().map(|param| &param.layout));
    let has_gaps = layouts.clone().any(|layout| layout.presence.is_some());
    let carried = layouts.filter(|_| has_gaps).filter_map(|layout| layout.field_in(payload));
    let mut bytes = carried.flat_map(Field::masks);
    match bytes.clone().count() {
        0 => random.choice(payload.iter_mut()).into_iter().for_each(|byte| *byte ^= 1 << random.u8(..8)),
        count => {
            let Some((byte, mask)) = bytes.nth(random.usize(..count)) else { return };
            payload[byte] ^= 1 << (mask.trailing_zeros() + random.u32(..mask.count_ones()));
        }
    }
}

/// Makes the parity right, and the CRCs among the parameters at `places`.
pub(crate) fn seal(message: &Message, places: impl Iterator<Item = usize>, payload: &mut [u8]) {
    message.words.iter().for_each(|word| word.seal(payload));
    for param in places.map(|at| &message.params[at]) {
        if let Some(Auto::Crc(crc)) = &param.auto
            && let Some(raw) = crc.over(payload)
        {
            param.layout.write(payload, &raw);
        }
    }
}
