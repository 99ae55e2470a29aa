//! The parts of a payload: repeated groups, and variants that a field chooses.
//!
//! A payload has two forms. On the wire, entries that are not there take no room. The bench keeps its own values
//! *spread out*, with room for every entry of every part, so that none is lost when a count or a choice changes.
//! The size tells the forms apart: a sound message is that long only if it has everything, and then they are the same.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use avbus_icd::{Layout, Raw};

pub const MOST_PARTS: usize = 128;

/// A field of an earlier part, which comes once at most.
pub struct Control {
    pub part: usize,
    /// Within that part.
    pub layout: Layout,
}

pub struct Part {
    /// Of one entry.
    pub size: usize,
    /// How many entries there can be. Without a `count`, there are that many.
    pub most: usize,
    pub count: Option<Control>,
    /// It is there only while this field has this raw value.
    pub choice: Option<(Control, i128)>,
}

impl Part {
    fn is_optional(&self) -> bool {
        self.count.is_some() || self.choice.is_some()
    }

    fn room(&self) -> usize {
        self.most * self.size
    }
}

/// Where a part lies in one payload.
#[derive(Clone, Copy, Default)]
struct Place {
    start: u32,
    /// As its count says, which may be too many.
    entries: u32,
}

pub struct Shape {
    parts: Vec<Part>,
    size: usize,
}

impl Shape {
    pub fn new(parts: Vec<Part>) -> Self {
        Self { size: parts.iter().map(Part::room).sum(), parts }
    }

    /// Spread out.
    pub fn size(&self) -> usize {
        self.size
    }

    /// On the wire, where the variants that one field chooses between never come together.
    pub fn longest(&self) -> usize {
        let mut by_field = BTreeMap::<_, BTreeMap<i128, usize>>::new();
        for (part, (control, value)) in
            self.parts.iter().filter_map(|part| Some((part, part.choice.as_ref()?)))
        {
            let field = control.layout.field;
            let by_value = by_field.entry((control.part, field.byte, field.low)).or_default();
            *by_value.entry(*value).or_default() += part.room();
        }
        let common = self.parts.iter().filter(|part| part.choice.is_none()).map(Part::room);
        common.chain(by_field.into_values().filter_map(|by_value| by_value.into_values().max())).sum()
    }

    pub fn varies(&self) -> bool {
        self.parts.iter().any(Part::is_optional)
    }

    /// Calls `visit` for the first so many parts in turn.
    fn walk(&self, payload: &[u8], parts: usize, mut visit: impl FnMut(&Part, Place)) {
        let (mut places, mut start) = ([Place::default(); MOST_PARTS], 0);
        for (index, part) in self.parts.iter().enumerate().take(parts) {
            let read = |control: &Control| {
                let place = Some(places[control.part]).filter(|place| place.entries > 0)?;
                let raw = control.layout.read(payload.get(place.start as usize..)?);
                if let Ok(Raw::Int(whole)) = raw { Some(whole) } else { None }
            };
            let is_chosen = part.choice.as_ref().is_none_or(|(control, value)| read(control) == Some(*value));
            let count = part.count.as_ref().map_or(Some(part.most as i128), read).filter(|_| is_chosen);
            let entries = count.map_or(0, |count| u32::try_from(count).unwrap_or(u32::MAX));
            places[index] = Place { start: start as u32, entries };
            visit(part, places[index]);
            start += if payload.len() == self.size { part.room() } else { taken(part, places[index]).len() };
        }
    }

    /// Where a part begins in `payload`, if that carries this entry of it.
    fn find(&self, payload: &[u8], part: usize, entry: usize) -> Option<usize> {
        let mut last = Place::default();
        self.walk(payload, part + 1, |_, place| last = place);
        (entry < last.entries as usize).then_some(last.start as usize)
    }

    /// Adds a payload to `message` as it goes on the wire.
    pub fn pack(&self, payload: &[u8], message: &mut Vec<u8>) {
        if payload.len() != self.size || self.parts.len() == 1 {
            return message.extend_from_slice(payload);
        }
        self.walk(payload, MOST_PARTS, |part, place| message.extend_from_slice(&payload[taken(part, place)]));
    }

    /// Says what is wrong with a payload from the wire.
    pub fn check(&self, payload: &[u8]) -> Result<(), &'static str> {
        let (mut size, mut overfull) = (0, false);
        self.walk(payload, MOST_PARTS, |part, place| {
            size += taken(part, place).len();
            overfull |= place.entries as usize > part.most;
        });
        match payload.len().cmp(&size) {
            _ if overfull => Err("more entries than the ICD allows"),
            std::cmp::Ordering::Less => Err("shorter than the ICD says"),
            std::cmp::Ordering::Greater => Err("longer than the ICD says"),
            std::cmp::Ordering::Equal => Ok(()),
        }
    }

    /// Turns a layout within one entry of a part into one within the payload. Its `byte` is then the earliest that
    /// it can have on the wire.
    pub fn place(self: &Arc<Self>, part: usize, entry: usize, layout: &mut Layout) {
        let (before, own) = (&self.parts[..part], &self.parts[part]);
        let earliest: usize = before.iter().filter(|part| !part.is_optional()).map(Part::room).sum();
        let spread: usize = before.iter().map(Part::room).sum();
        layout.field.byte += earliest + entry * own.size;
        if spread > earliest || own.is_optional() {
            let (shape, same) = (self.clone(), self.clone());
            layout.locator = Some(Arc::new(move |payload| match payload.len() == shape.size {
                true => Some(spread - earliest),
                false => Some(shape.find(payload, part, entry)? - earliest),
            }));
            layout.presence = Some(Arc::new(move |payload| {
                payload.len() != same.size || same.find(payload, part, entry).is_some()
            }));
        }
    }
}

/// The bytes of a part's entries.
fn taken(part: &Part, place: Place) -> Range<usize> {
    let start = place.start as usize;
    start..start + part.most.min(place.entries as usize) * part.size
}
