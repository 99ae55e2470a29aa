//! The keys of a bus that describe its header.

use avbus_icd::file::Table;
use avbus_icd::{ByteOrder, Field};

use super::field::{self, HEADER_TYPES};
use crate::format::{Header, LONGEST_MESSAGE, Number};

pub const KEYS: &[&str] = &["header", "id", "length", "sync", "counter"];

pub fn read(bus: Table<'_>, order: ByteOrder) -> Option<Header> {
    let mut is_sound = true;
    let mut number = |key, other_keys| {
        let table = bus.get(key)?.table();
        let found =
            table.and_then(|table| Some((table, field::read(table, order, HEADER_TYPES, other_keys)?)));
        is_sound &= found.is_some();
        found.map(|(table, layout)| (table, Number::new(layout.field)))
    };
    let [id, counter] = ["id", "counter"].map(|key| number(key, &[][..]).map(|(_, field)| field));
    let (length, sync) = (number("length", &["counts"]), number("sync", &["value"]));

    let all = id.iter().chain(&counter).chain(length.iter().chain(&sync).map(|(_, field)| field));
    let least = all.map(|number| number.field().bytes().end).max().unwrap_or(0);
    let size = bus.get("header").and_then(|item| item.integer(least..=LONGEST_MESSAGE)).unwrap_or(least);

    // Each of the three is common, and a wrong guess would be silent on a virtual bus.
    let length = length.map(|(table, field)| {
        let ways = [("message", 0), ("payload", size), ("rest", field.field().bytes().end)];
        let counts = table.require("counts", "\"message\", \"payload\" or \"rest\"");
        (field, counts.and_then(|item| item.choice(&ways)).unwrap_or(0))
    });
    let sync = sync.map(|(table, field)| {
        let value = table.require("value", "0xA5").and_then(|item| item.integer(0..=field.most()));
        (field, value.unwrap_or(0))
    });
    let header = Header { size, id, length, sync, counter };
    for (place, (key, number)) in header.fields().enumerate() {
        let mut earlier = header.fields().take(place);
        if let Some((other, _)) = earlier.find(|(_, other)| overlap(number.field(), other.field())) {
            bus.problem_at(&[key], format!("`{key}` overlaps `{other}`"), "move one of them");
        }
    }
    is_sound.then_some(header)
}

fn overlap(one: Field, other: Field) -> bool {
    one.masks().any(|(byte, mask)| other.masks().any(|(at, bits)| at == byte && mask & bits != 0))
}

/// All of it, so that `diff` sees any change.
pub fn summary(header: &Header) -> String {
    let field = |(key, number): (&str, &Number)| {
        let Field { byte, width, low, bits, .. } = number.field();
        let narrowed =
            if bits < 8 * width as u32 { format!(" bits {low}-{}", low + bits - 1) } else { String::new() };
        let detail = match (key, &header.sync, &header.length) {
            ("sync", Some((_, value)), _) => format!(" = 0x{value:X}"),
            ("length", _, Some((_, uncounted))) => format!(" counting from byte {uncounted}"),
            _ => String::new(),
        };
        format!("{key} u{} at {byte}{narrowed}{detail}", 8 * width)
    };
    match Vec::from_iter(header.fields().map(field)).join(", ") {
        none if none.is_empty() => format!("{}-byte header", header.size),
        fields => format!("{}-byte header ({fields})", header.size),
    }
}
