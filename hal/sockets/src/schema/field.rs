//! The type and the position of one field.

use avbus_icd::file::Table;
use avbus_icd::{ByteOrder, Coding, Field, Layout};

use crate::format::LONGEST_MESSAGE;

pub const ANY_TYPE: &[&str] =
    &["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64", "bool", "opaque"];
pub const HEADER_TYPES: &[&str] = &["u8", "u16", "u32"];

pub fn read_order(table: Table<'_>) -> Option<ByteOrder> {
    table.get("order")?.choice(&[("big", ByteOrder::Big), ("little", ByteOrder::Little)])
}

/// Reads a field of one of the `types`. It has the bus's `order` unless it says otherwise.
pub fn read(table: Table<'_>, order: ByteOrder, types: &[&str], other_keys: &[&str]) -> Option<Layout> {
    let choices = Vec::from_iter(types.iter().map(|&name| (name, name)));
    let (family, digits) = table.require("type", "\"u16\"")?.choice(&choices)?.split_at(1);
    let (coding, own_keys): (_, &[&str]) = match family {
        "u" => (Coding::Unsigned, &["order", "bits"]),
        "i" => (Coding::Signed, &["order", "bits"]),
        "f" => (Coding::Float, &["order"]),
        "b" => (Coding::Bool, &["bit"]),
        _ => (Coding::Opaque, &["length"]),
    };
    table.allow(&[&["type", "byte"], own_keys, other_keys]);

    let byte = table.require("byte", "0").and_then(|item| item.integer(0..=LONGEST_MESSAGE));
    let width = match coding {
        Coding::Opaque => table.require("length", "16")?.integer(1..=LONGEST_MESSAGE)?,
        _ => digits.parse().map_or(1, |bits: usize| bits / 8),
    };
    let whole = Field { order: read_order(table).unwrap_or(order), ..Field::whole(byte?, width) };
    let [low, high] =
        match own_keys.iter().filter(|key| key.starts_with("bit")).find_map(|key| table.get(key)) {
            Some(bit) if coding == Coding::Bool => [bit.integer(0..=7)?; 2],
            Some(bits) => bits.pair(0..=whole.bits - 1, "[low, high]")?,
            None => [0, whole.bits - 1],
        };
    if low > high {
        table.problem_at(&["bits"], "the low bit comes first", format!("write bits = [{high}, {low}]"));
        return None;
    }
    Some(Layout::new(Field { low, bits: high - low + 1, ..whole }, coding))
}
