//! The faults that only socket buses have.

use avbus_engine::{Argument, Carrier, Flight, WireFault};
use avbus_icd::Refusal;

use super::packet::{Content, Outage, content};
use crate::format::{Format, Header, LONGEST_MESSAGE, Number};

pub enum SocketFault {
    Outage(Outage),
    /// A field of the header has this value.
    Header(Number, u64),
    /// The message has this size with its header, and its length field says so.
    Length(Box<Header>, usize),
}

pub fn parse(header: &Header, argument: Argument<'_>) -> Option<Result<SocketFault, Refusal>> {
    Some(match argument.kind {
        "disconnect" => argument.none().map(|()| SocketFault::Outage(Outage::Disconnected)),
        "stall" => argument.none().map(|()| SocketFault::Outage(Outage::Stalled)),
        "length" => (argument.whole("a size with the header", 1..=longest(header) as i128))
            .map(|size| SocketFault::Length(header.clone().into(), size as usize)),
        "header" if header.fields().next().is_some() => parse_header(header, argument),
        _ => return None,
    })
}

fn longest(header: &Header) -> usize {
    let countable = header.length.as_ref().map(|(field, uncounted)| field.most() as usize + uncounted);
    countable.unwrap_or(LONGEST_MESSAGE).min(LONGEST_MESSAGE)
}

fn parse_header(header: &Header, argument: Argument<'_>) -> Result<SocketFault, Refusal> {
    let (name, value) = argument.text().split_once(':').unwrap_or_default();
    let Some((_, field)) = header.fields().find(|(key, _)| key.eq_ignore_ascii_case(name.trim())) else {
        let keys = Vec::from_iter(header.fields().map(|(key, _)| key)).join(", ");
        return Err(argument.refuse(&format!("FIELD:VALUE, with one of {keys}")));
    };
    let value = Argument { value: Some(value), ..argument }.whole("a value", 0..=field.most().into())?;
    Ok(SocketFault::Header(field.clone(), value as u64))
}

/// What a campaign tries on the message at this place.
pub fn telling(format: &Format, message: usize) -> Vec<(&'static str, Option<String>)> {
    let (header, form) = (&format.header, &format.forms[message]);
    let is_free = |id: &u64| format.with_id(form.direction, *id).is_none();
    let free_id = header.id.as_ref().and_then(|field| (0..=field.most()).rev().find(is_free));
    let fields = [
        free_id.map(|id| format!("id:{id}")),
        header.sync.as_ref().map(|(_, value)| format!("sync:{}", value ^ 1)),
        header.counter.as_ref().map(|_| "counter:0".into()),
    ];
    let size = header.size + form.shape.longest();
    let sizes = [size - 1, size + 1].into_iter().filter(|size| (1..=longest(header)).contains(size));
    (["disconnect", "stall"].map(|kind| (kind, None)).into_iter())
        .chain(fields.into_iter().flatten().map(|field| ("header", Some(field))))
        .chain(sizes.map(|size| ("length", Some(size.to_string()))))
        .collect()
}

impl WireFault for SocketFault {
    fn apply(&self, flight: &mut Flight<'_>, _: &mut dyn Carrier) {
        let bytes = &mut *flight.bytes;
        match (self, content(bytes)) {
            // A link that is closed cannot also stall.
            (_, Content::Outage(Outage::Disconnected)) => {}
            (&Self::Outage(outage), _) => {
                bytes.clear();
                bytes.push(outage as u8);
            }
            (Self::Header(field, value), Content::Message(..)) => field.write(&mut bytes[1..], *value),
            (Self::Length(header, size), Content::Message(..)) => {
                bytes.resize(1 + size, 0);
                header.write_length(&mut bytes[1..]);
            }
            _ => {}
        }
    }
}
