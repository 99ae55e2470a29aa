//! Deriving faults from the ICD. Whatever of them the bench cannot do, it refuses later.

use std::sync::Arc;

use avbus_engine::BusType;
use avbus_icd::time::{MILLISECOND, SECOND};
use avbus_icd::{Auto, Coding, Element, Icd, Message, MessageId, Nanos, Param, Raw, ValueType};

use super::fault::{Entry, Length, typed};

const STATUSES: [&str; 5] = ["ncd", "test", "failure", "no-data", "invalid"];
/// In place of the time-out of messages that have none.
const SOME_TIME: Nanos = SECOND / 10;

/// A kind and its argument. Those of one kind go from the simplest on.
type Idea = (&'static str, Option<String>);

fn with(kind: &'static str, argument: impl ToString) -> Idea {
    (kind, Some(argument.to_string()))
}

pub(super) struct Deriver<'a> {
    pub icd: &'a Icd,
    pub bus_types: &'a [Arc<dyn BusType>],
    pub lies: bool,
    /// Whether the bench sends or forwards a message, on a bus that is connected.
    pub passes: &'a dyn Fn(MessageId) -> bool,
}

impl Deriver<'_> {
    pub fn entries(&self, element: Element) -> Vec<Entry> {
        let ids = Vec::from_iter(self.icd.messages(element).into_iter().filter(|&id| (self.passes)(id)));
        // Of several, the one that a receiver misses soonest.
        let Some(&keenest) = ids.iter().min_by_key(|&&id| self.icd[id].timeout.unwrap_or(Nanos::MAX)) else {
            return Vec::new();
        };
        let mut ideas = match element {
            Element::Param(id) => on_param(&self.icd[id], self.lies),
            _ => self.on_messages(&ids, &self.icd[keenest]),
        };
        ideas.extend(STATUSES.map(|status| with("status", status)));

        let (path, lengths) = (self.icd.path(element), lengths(&self.icd[keenest]));
        let entry = |(kind, argument): Idea, network| {
            // A flood takes long to run, and a longer one tells no more.
            let lengths = if kind == "babble" {
                lengths.iter().rev().skip(1).take(1).copied().collect()
            } else {
                lengths.clone()
            };
            Entry { element, path: path.clone(), kind, argument, network, lengths }
        };
        let mut entries = Vec::from_iter(ideas.into_iter().map(|idea| entry(idea, None)));
        // To lose the only network of a message is to lose the message.
        let with_lanes = || ids.iter().filter(|id| self.icd[id.0].lanes.len() > 1);
        if element.as_param().is_none() && with_lanes().all(|&id| self.icd[id].lanes.iter().count() > 1) {
            let networks = with_lanes().next().map(|id| self.icd[id.0].lanes).unwrap_or_default();
            entries.extend(networks.iter().map(|&network| entry(("drop", None), Some(network))));
        }
        entries
    }

    fn on_messages(&self, ids: &[MessageId], keenest: &Message) -> Vec<Idea> {
        let mut ideas = Vec::from(
            ["stop", "drop", "duplicate", "reorder", "spurious", "babble"].map(|kind| (kind, None)),
        );
        let (period, timeout) = (keenest.period.unwrap_or(0), keenest.timeout.unwrap_or(SOME_TIME));
        let slack = timeout.saturating_sub(period);
        let times = [
            ("delay", slack),
            ("delay", slack + MILLISECOND),
            ("jitter", period / 2),
            ("period", period / 2),
            ("period", timeout),
            ("period", timeout + MILLISECOND),
        ];
        ideas.extend(
            times.into_iter().filter(|&(_, time)| time > 0).map(|(kind, time)| with(kind, typed(time))),
        );

        let all =
            |is_guarded: fn(&Message) -> bool| self.lies || ids.iter().all(|&id| is_guarded(&self.icd[id]));
        ideas.extend(
            all(|message| has(message, |auto| matches!(auto, Auto::Counter(_)))).then_some(("freeze", None)),
        );
        ideas.extend(all(is_sealed).then_some(("corrupt", None)));
        ideas.extend(self.lies.then_some(("diverge", None)));

        for ids in ids.chunk_by(|one, other| one.0 == other.0) {
            let bus = &self.icd[ids[0].0];
            let bus_type = self.bus_types.iter().find(|bus_type| bus_type.name() == bus.type_name);
            for idea in bus_type.into_iter().flat_map(|bus_type| bus_type.telling_faults(bus, ids[0].1)) {
                ideas.extend((!ideas.contains(&idea)).then_some(idea));
            }
        }
        ideas
    }
}

/// One hit, just too short and just long enough to make a message stale, and for good.
fn lengths(message: &Message) -> Vec<Length> {
    let timeout = message.timeout.unwrap_or(SOME_TIME);
    let inside = message.period.map(|period| timeout.saturating_sub(period)).filter(|&inside| inside > 0);
    let lengths =
        [Some(Length::OneHit), inside.map(Length::For), Some(Length::For(timeout)), Some(Length::ToTheEnd)];
    lengths.into_iter().flatten().collect()
}

fn has(message: &Message, is_wanted: fn(&Auto) -> bool) -> bool {
    message.params.iter().filter_map(|param| param.auto.as_ref()).any(is_wanted)
}

/// Whether a CRC or parity guards it.
fn is_sealed(message: &Message) -> bool {
    has(message, |auto| matches!(auto, Auto::Crc(_)))
        || message.words.len() * size_of::<u32>() == message.size
}

fn on_param(param: &Param, lies: bool) -> Vec<Idea> {
    let mut ideas = Vec::from_iter(impossible_bits(param).into_iter().map(|bits| with("force-raw", bits)));
    if lies || param.auto.is_some() {
        ideas.extend([("freeze", None), with("flip", 0)]);
    }
    if !lies || param.auto.is_some() {
        return ideas;
    }
    let (low, high) = param.range().into_inner();
    if param.value_type() == ValueType::Bool {
        ideas.extend([false, true].map(|flag| with("force", flag)));
    } else if !param.values.is_empty() {
        ideas.extend(param.values.iter().map(|(name, _)| with("force", name)));
    } else if param.is_numeric() {
        ideas.extend([low, high].map(|limit| with("force", param.value_of(param.nearest(limit)))));
        // A float with no limits has no scale to go by.
        let step = Some((high - low) / 20.0).filter(|&step| step < 1e18).unwrap_or(1.0);
        ideas.extend([with("bias", step), with("bias", -step), with("drift", step), with("noise", step)]);
        ideas.push(with("gain", 1.1));
    }
    ideas
}

/// Contents of its field that no sender may give it: just past its limits, unnamed, or no number at all.
fn impossible_bits(param: &Param) -> Vec<i128> {
    let layout = &param.layout;
    let (Some(width), None) = (layout.bit_count(), &param.auto) else { return Vec::new() };
    let float = |real: f64| if width == 32 { (real as f32).to_bits().into() } else { real.to_bits().into() };
    let past = [(param.min, -1.0), (param.max, 1.0)].into_iter().filter(|_| !param.wraps).filter_map(
        |(limit, sign)| {
            let step = if layout.coding == Coding::Float {
                (limit?.abs() / 100.0).max(0.01)
            } else {
                param.scale.resolution()
            };
            let raw = param.nearest(limit? + sign * step);
            let value = param.value_of(raw.clone()).as_f64()?;
            (!param.range().contains(&value)).then_some(raw)
        },
    );
    let mut bits = Vec::from_iter(past.filter_map(|raw| match (layout.coding, raw) {
        (Coding::Bcd { .. }, Raw::Int(whole)) => {
            i128::from_str_radix(&whole.unsigned_abs().to_string(), 16).ok()
        }
        (_, Raw::Int(whole)) => Some(whole),
        (_, Raw::Float(real)) => Some(float(real)),
        (_, Raw::Bytes(_)) => None,
    }));
    let unnamed = (0..).find(|raw| param.values.iter().all(|(_, named)| named != raw));
    bits.extend(
        unnamed.filter(|raw| {
            !param.values.is_empty() && layout.raw_range().is_some_and(|all| all.contains(raw))
        }),
    );
    match layout.coding {
        Coding::Float => bits.extend([f64::NAN, f64::INFINITY].map(float)),
        Coding::Bcd { .. } => bits.push((1 << width) - 1),
        _ => {}
    }
    bits
}
