//! A parameter's type and position, from the many ways in which tables give them.

use avbus_icd::Value;

use super::cell::{Cell, Record, answers};
use super::heading::Unit;
use super::remark::{Mistake, Place, question, wrong};
use super::write::Keys;
use crate::column::{Column, Kind};

/// The sign of a BNR word, and the highest bit of any data.
const TOP_BIT: i128 = 29;
const LOWEST_BIT: i128 = 9;

/// What the rest of a row is read by.
pub(super) struct Shape {
    pub type_name: String,
    /// How many bits it has, where that is known.
    pub bits: Option<i128>,
    pub signed: bool,
    pub in_word: bool,
}

/// Bits as a row gives them, counting from 0.
struct Span {
    low: i128,
    high: i128,
    /// Whether one number was all that the row gave.
    is_lone: bool,
    /// Whether `high` was worked out from a number of bits.
    is_counted: bool,
    place: Place,
}

pub(super) fn from_zero(cell: &Cell<'_>) -> Result<(i128, Option<i128>), Mistake> {
    let (low, high) = cell.run()?;
    let first = cell.style.first.map(i128::from).ok_or_else(|| {
        let hint = answers("first-bit", "0 or --first-bit 1", "Start bit (from 0)");
        cell.place.refuses(question("are bits counted from 0 or from 1?", hint))
    })?;
    Ok((low - first, high.map(|high| high - first)))
}

fn count(cell: &Cell<'_>) -> Result<i128, Mistake> {
    let count = cell.whole()? * if cell.style.unit == Some(Unit::Bytes) { 8 } else { 1 };
    if count > 0 { Ok(count) } else { Err(cell.is_not("a number of bits", "it is 1 or more")) }
}

/// `width` may be off by `slack` from the two ends, where a sign may be counted in one and not the other.
fn span(record: &Record<'_>, width: Option<&Cell<'_>>, slack: i128) -> Result<Option<Span>, Mistake> {
    let mut starts =
        [Column::WordBits, Column::Bits, Column::LowBit].into_iter().filter_map(|column| record.get(column));
    let (start, top) = (starts.next(), record.get(Column::HighBit));
    if let Some(second) = starts.next() {
        let hint = "if one of the two columns means something else, say so with --column 'HEADING=COLUMN'";
        return Err(second.place.refuses(question("two columns give a parameter's first bit", hint)));
    }
    let Some(cell) = start.or(top) else { return Ok(None) };
    let (one, end) = from_zero(cell)?;
    let other = end.or(top.filter(|_| start.is_some()).map(from_zero).transpose()?.map(|(bit, _)| bit));
    let (low, high) = match (other, width.map(count).transpose()?.zip(width)) {
        (Some(other), Some((count, width))) if ((one - other).abs() + 1 - count).abs() > slack => {
            return Err(width.is_not(
                "the number of bits from the first to the last",
                "make them agree; if the column means something else, add --column 'HEADING=ignore'",
            ));
        }
        (Some(other), _) => (one.min(other), one.max(other)),
        (None, Some((count, _))) if start.is_some() => (one, one + count - 1),
        (None, Some((count, _))) => (one - count + 1, one),
        (None, None) => (one, one),
    };
    let (is_lone, is_counted) = (other.is_none() && width.is_none(), other.is_none() && start.is_some());
    Ok(Some(Span { low, high, is_lone, is_counted, place: cell.place }))
}

/// The first and last bit that a row gives, counting from 1, if they can be read.
pub(super) fn stated_bits(record: &Record<'_>) -> Option<[i128; 2]> {
    let span = span(record, record.get(Column::BitCount).or(record.get(Column::Length)), 0).ok()??;
    Some([span.low + 1, span.high + 1])
}

fn type_of<'r>(record: &'r Record<'_>) -> Result<(&'static str, &'r Cell<'r>), Mistake> {
    let missing = || {
        record.place.refuses(wrong(
            "this parameter has no type",
            "fill in the column `type`; if yours is called otherwise, add --column 'HEADING=type'",
        ))
    };
    let cell = record.get(Column::Type).ok_or_else(missing)?;
    Ok((cell.type_word()?, cell))
}

fn lone_number(place: Place, type_name: &str) -> Mistake {
    let hint = "give its first and last bit, as in 11..29, or its first bit and a column `bit_count`";
    place.refuses(wrong(format!("one number does not say which bits a {type_name} has"), hint))
}

pub(super) fn sign_counted(record: &Record<'_>, place: Place) -> Result<bool, Mistake> {
    let said = record
        .cells
        .iter()
        .filter(|cell| cell.column.kind() == Kind::Bits)
        .find_map(|cell| cell.style.sign_counted);
    said.ok_or_else(|| {
        let hint = answers("sign", "counted, or --sign separate if it is bit 29 besides", "Bits (with sign)");
        place.refuses(question("do the bits of a signed BNR include its sign?", hint))
    })
}

/// The bits of a field that ends at the top, as the standard's tables give it: by its significant bits or digits.
fn by_significance(
    record: &Record<'_>,
    cell: &Cell<'_>,
    type_name: &str,
    signed: bool,
) -> Result<[i128; 2], Mistake> {
    match (type_name, count(cell)?) {
        ("bcd", digits @ ..=5) => Ok([TOP_BIT + 2 - 4 * digits, TOP_BIT]),
        ("bnr", count) => match (sign_counted(record, cell.place)?, signed) {
            (true, true) => Ok([TOP_BIT + 1 - count, TOP_BIT]),
            (false, _) => Ok([TOP_BIT - count, TOP_BIT - i128::from(!signed)]),
            (true, false) => Err(lone_number(cell.place, "bnr without a sign")),
        },
        _ => Err(lone_number(cell.place, type_name)),
    }
}

/// A parameter of an ARINC 429 word.
pub(super) fn in_word(record: &Record<'_>, keys: &mut Keys) -> Result<Shape, Mistake> {
    let (word, type_cell) = type_of(record)?;
    let stated = record.read(Column::Signed, Cell::flag)?;
    let (type_name, signed) = match word {
        "bnr" | "int" => ("bnr", stated.unwrap_or(true)),
        "ubnr" | "uint" if stated == Some(true) => {
            return Err(type_cell.is_not("signed, as its row says", "make them agree"));
        }
        "ubnr" => ("bnr", false),
        "bcd" | "uint" | "bool" | "discrete" | "iso5" => (word, false),
        _ => {
            return Err(type_cell
                .is_not("a type within an ARINC 429 word", "those are bnr, bcd, discrete, uint and iso5"));
        }
    };
    if let Some(cell) = record.get(Column::SignBit).filter(|_| !signed && matches!(type_name, "bnr" | "uint"))
    {
        return Err(cell
            .place
            .refuses(wrong("this row has a sign bit, but its type has no sign", "make them agree")));
    }
    let significant = record.get(Column::Significant);
    let width =
        record.get(Column::BitCount).or(record.get(Column::Length)).or(significant.filter(|_| word != "bcd"));
    let (place, [low, high]) = match (span(record, width, i128::from(signed))?, significant) {
        (Some(span), _) if span.is_lone && matches!(type_name, "bnr" | "bcd" | "iso5") => {
            return Err(lone_number(span.place, type_name));
        }
        (Some(span), _) => (span.place, [span.low + 1, with_sign(record, &span, signed)?]),
        (None, Some(cell)) => (cell.place, by_significance(record, cell, type_name, signed)?),
        (None, None) => {
            let hint = "fill in the column `bits`, or `low_bit` with `high_bit` or `bit_count`";
            return Err(record.place.refuses(wrong("this parameter has no position", hint)));
        }
    };
    if low < LOWEST_BIT || high > TOP_BIT {
        let message = format!("bits {low} to {high}, as the standard counts from 1, are not all data");
        return Err(place.refuses(wrong(message, "data lies in bits 9 to 29; is --first-bit right?")));
    }
    let type_name = match type_name {
        "discrete" if low == high => "bool",
        "discrete" => "uint",
        other => other,
    };
    keys.text("type", type_name, type_cell.place);
    if type_name == "bool" && low == high {
        keys.raw("bit", low, place)
    } else {
        keys.pair("bits", [low, high], place)
    }
    match (type_name, stated) {
        ("bnr", _) if !signed => keys.raw("signed", false, type_cell.place),
        ("bcd", Some(stated)) => keys.raw("signed", stated, type_cell.place),
        _ => {}
    }
    Ok(Shape { type_name: type_name.into(), bits: Some(high - low + 1), signed, in_word: true })
}

/// The top bit, counting from 1. Above bit 29 lies the SSM, so a field that is said to end there has its sign in it.
fn with_sign(record: &Record<'_>, span: &Span, signed: bool) -> Result<i128, Mistake> {
    let high = span.high + 1;
    if let Some(cell) = record.get(Column::SignBit).filter(|_| signed) {
        let sign = from_zero(cell)?.0 + 1;
        let apart =
            || cell.is_not("the field's top bit, or the one above it", "an ICD has a BNR's bits in one run");
        return (high..=high + 1).contains(&sign).then_some(sign).ok_or_else(apart);
    }
    match sign_counted(record, span.place) {
        _ if !signed || high > TOP_BIT => Ok(high),
        Ok(false) if high == TOP_BIT - 1 => Ok(TOP_BIT),
        Ok(false) if high < TOP_BIT || span.is_counted => Err(span.place.refuses(wrong(
            format!("this field ends at bit {high}, so its sign cannot be bit 29 right above it"),
            "if it has no sign, give it the type ubnr; if its sign is among its bits, use --sign counted",
        ))),
        _ if high == TOP_BIT => Ok(high),
        counted => counted.map(|_| high),
    }
}

/// A parameter of an AFDX message.
pub(super) fn in_message(record: &Record<'_>, keys: &mut Keys) -> Result<Shape, Mistake> {
    let (word, type_cell) = type_of(record)?;
    if record.get(Column::Label).is_some() {
        return in_word(record, keys);
    }
    if matches!(word, "bnr" | "ubnr" | "bcd" | "iso5") {
        return Err(type_cell.is_not(
            "a type of AFDX itself",
            "give the ARINC 429 word that it lies in a `label` and a `byte`",
        ));
    }
    let width = record
        .get(Column::BitCount)
        .or(record.get(Column::Length).filter(|cell| cell.style.unit == Some(Unit::Bits)));
    let is_bool = matches!(word, "bool" | "discrete");
    // A bool's 32 bits are those of its container.
    let mut span = span(record, width.filter(|width| !is_bool || count(width).ok() != Some(32)), 0)?;
    let (mut byte, byte_place) =
        match (record.get(Column::Byte), span.take_if(|_| record.get(Column::Byte).is_none())) {
            (Some(cell), _) => (cell.byte()?, cell.place),
            (None, Some(span)) if span.low % 8 == 0 && !is_bool => (span.low / 8, span.place),
            _ => {
                let hint =
                    "fill in the column `byte`; if yours is called otherwise, add --column 'HEADING=byte'";
                return Err(record.place.refuses(wrong("this parameter has no byte offset", hint)));
            }
        };
    let mut own = Keys::default();
    let (type_name, bits) = match (word, span) {
        ("string" | "opaque", _) => {
            let bytes =
                record.get(Column::Length).filter(|_| width.is_none()).map(|cell| (cell.whole(), cell));
            match bytes
                .or(width
                    .map(|cell| (count(cell).map(|bits| if bits % 8 == 0 { bits / 8 } else { 0 }), cell)))
            {
                Some((length, cell)) => own.raw("length", length?, cell.place),
                None => {
                    return Err(type_cell.is_not("complete without a length", "fill in the column `length`"));
                }
            }
            (word.into(), None)
        }
        ("bool" | "discrete", Some(Span { low, high, place, .. })) if low == high => {
            own.raw("bit", bit_in_container(record, &mut byte, low, place)?, place);
            ("bool".into(), Some(1))
        }
        ("bool" | "discrete", _) => {
            return Err(type_cell.is_not("complete without its one bit", "fill in the column `bit`"));
        }
        (_, span) => number(record, (word, type_cell), width, span, &mut own)?,
    };
    keys.text("type", &type_name, type_cell.place);
    keys.add("byte", &Value::Int(byte), byte_place);
    keys.0.append(&mut own.0);
    Ok(Shape { signed: type_name.starts_with('i'), type_name, bits, in_word: false })
}

/// ARINC 664 has 32 bools in an aligned container. An offset that is not aligned may be that of the bit's own byte.
fn bit_in_container(record: &Record<'_>, byte: &mut i128, bit: i128, place: Place) -> Result<i128, Mistake> {
    match record
        .cells
        .iter()
        .filter(|cell| cell.column.kind() == Kind::Bits)
        .find_map(|cell| cell.style.in_container)
    {
        Some(false) if (0..8).contains(&bit) => {
            let below = 3 - byte.rem_euclid(4);
            *byte -= byte.rem_euclid(4);
            Ok(bit + 8 * below)
        }
        Some(false) => Err(place.refuses(wrong("a byte has eight bits", "is --bool-bytes right?"))),
        None if *byte % 4 != 0 => Err(place.refuses(question(
            "does the bit of a bool count within its byte, or within the 32 bits that start there?",
            "add --bool-bytes 1 or --bool-bytes 4",
        ))),
        _ => Ok(bit),
    }
}

/// The type of a number in an AFDX message, and how many bits it has.
fn number(
    record: &Record<'_>,
    (word, type_cell): (&str, &Cell<'_>),
    width: Option<&Cell<'_>>,
    span: Option<Span>,
    keys: &mut Keys,
) -> Result<(String, Option<i128>), Mistake> {
    let stated = record.read(Column::Signed, Cell::flag)?;
    let own = word[1..].parse::<i128>().ok();
    let letter = if word == "int" && stated == Some(false) { "u" } else { &word[..1] };
    if stated.is_some_and(|signed| letter == if signed { "u" } else { "i" }) {
        return Err(type_cell.is_not("what the column `signed` says", "make them agree"));
    }
    // With a first bit, a number of bits is that of the field; without, that of the container.
    let narrows = span.as_ref().is_some_and(|span| span.low > 0 || own.is_some());
    let length = record.get(Column::Length).filter(|_| width.is_none());
    let said = match (width.filter(|_| !narrows), length) {
        (Some(cell), _) => Some(count(cell)?),
        (None, Some(cell)) => match (cell.whole()?, cell.style.unit) {
            (bytes, Some(Unit::Bytes)) | (bytes @ (1 | 2 | 4), _) => Some(8 * bytes),
            (8, _) => own.filter(|own| matches!(own, 8 | 64)).or(Some(0)),
            (bits, _) => Some(bits),
        },
        (None, None) => None,
    };
    let size =
        own.or(said).or((word == "float").then_some(32)).filter(|size| matches!(size, 8 | 16 | 32 | 64));
    let Some(size) = size.filter(|&size| said.is_none_or(|said| said == size)) else {
        let hint = "give it a type such as i32, u16 or f64, and a length that fits, under a heading that says bits or bytes";
        return Err(type_cell.is_not("of one known size in this row", hint));
    };
    let type_name = format!("{letter}{size}");
    match span.filter(|span| (span.low, span.high) != (0, size - 1) && !(span.is_lone && span.low == 0)) {
        Some(span) if span.is_lone => Err(lone_number(span.place, &type_name)),
        Some(span) => {
            keys.pair("bits", [span.low, span.high], span.place);
            Ok((type_name, Some(span.high - span.low + 1)))
        }
        None => Ok((type_name, Some(size))),
    }
}
