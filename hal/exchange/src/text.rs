//! Users' text in cells and in TOML, so that it stays text and comes back the same.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::RangeInclusive;

use avbus_icd::time::{MICROSECOND, MILLISECOND, SECOND};
use avbus_icd::{Nanos, Value};
use unicode_normalization::UnicodeNormalization;

/// Whether a cell says that there is nothing to say.
pub(crate) fn is_blank(cell: &str) -> bool {
    matches!(cell, "" | "-" | "--" | "\u{2013}" | "\u{2014}") || cell.eq_ignore_ascii_case("n/a")
}

/// Whether a cell says "as above".
pub(crate) fn is_ditto(cell: &str) -> bool {
    matches!(cell, "\"" | "''" | "\u{3003}")
}

/// What a name is without its number or a remark in brackets: `parity` of `Parity (odd)`, `spare` of `SPARE_2`.
pub(crate) fn stem(name: &str) -> String {
    let letters = name.chars().take_while(|&c| c != '(').filter(|c| c.is_alphabetic());
    letters.flat_map(char::to_lowercase).collect()
}

/// Whether a [`stem`] names bits that hold nothing.
pub(crate) fn is_spare(stem: &str) -> bool {
    matches!(stem, "spare" | "spares" | "reserved" | "unused" | "notused" | "padding")
}

/// The bits, counting from 1, of the part of an ARINC 429 word that a [`stem`] names.
pub(crate) fn word_part(stem: &str) -> Option<RangeInclusive<i128>> {
    Some(match stem.strip_suffix("bit").or(stem.strip_suffix("bits")).unwrap_or(stem) {
        "label" => 1..=8,
        "sdi" | "sourcedestinationidentifier" => 9..=10,
        "sign" => 29..=29,
        "ssm" | "signstatusmatrix" => 30..=31,
        "parity" | "oddparity" => 32..=32,
        _ => return None,
    })
}

/// One spelling for names that look the same, as those copied from documents do.
pub(crate) fn tidy(name: &str) -> Cow<'_, str> {
    let plain = |c: char| if c.is_whitespace() && !c.is_ascii() { ' ' } else { c };
    if name.is_ascii() { name.into() } else { name.nfc().map(plain).collect() }
}

/// Puts apostrophes around text that a spreadsheet would take for a formula or a number, or that an import would tidy
/// or pass over.
pub(crate) fn to_cell(text: &str) -> Cow<'_, str> {
    let is_odd = |c: char| c.is_control() && c != '\n' || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    let stem = stem(text);
    let is_safe = !text.starts_with(['=', '+', '-', '@', '\'', '"', '#'])
        && !is_spare(&stem)
        && word_part(&stem).is_none()
        && !is_blank(text)
        && !is_ditto(text)
        && tidy(text.trim()) == text
        && !text.contains(is_odd)
        && !text.trim_start_matches(['.', ',']).starts_with(|first: char| first.is_ascii_digit());
    if is_safe {
        return text.into();
    }
    let mut cell = String::from("'");
    for c in text.chars() {
        if is_odd(c) || c == '\\' { cell.extend(c.escape_unicode()) } else { cell.push(c) }
    }
    // Two apostrophes alone are a ditto mark.
    (cell + if text.is_empty() { "\\u{}'" } else { "'" }).into()
}

/// Undoes [`to_cell`], and leaves other apostrophes alone.
pub(crate) fn from_cell(cell: &str) -> Cow<'_, str> {
    let unquoted = || {
        let mut pieces = cell.strip_prefix('\'')?.strip_suffix('\'')?.split("\\u{");
        let mut text = String::from(pieces.next()?);
        for piece in pieces {
            let (code, rest) = piece.split_once('}')?;
            text.extend(u32::from_str_radix(code, 16).ok().and_then(char::from_u32));
            text.push_str(rest);
        }
        (to_cell(&text) == cell).then_some(text)
    };
    unquoted().map_or(cell.into(), Cow::Owned)
}

/// A TOML string.
pub(crate) fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if c.is_control() => _ = write!(quoted, "\\u{:04X}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// A TOML key.
pub(crate) fn key(name: &str) -> Cow<'_, str> {
    let is_bare = !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
    if is_bare { name.into() } else { string(name).into() }
}

/// A TOML value.
pub(crate) fn toml(value: &Value) -> String {
    match value {
        Value::Text(text) => string(text),
        // Without an exponent, it would be an integer that TOML's 64 bits may not hold.
        Value::Float(real) if real.abs() >= 1e15 => format!("{real:e}"),
        other => other.to_string(),
    }
}

/// A TOML table of names and raw values.
pub(crate) fn named_values(values: &[(String, i128)]) -> String {
    let entries = Vec::from_iter(values.iter().map(|(name, raw)| format!("{} = {raw}", key(name))));
    format!("{{ {} }}", entries.join(", "))
}

/// A duration to the last nanosecond.
pub(crate) fn duration(nanos: Nanos) -> String {
    let units = [(SECOND, "s"), (MILLISECOND, "ms"), (MICROSECOND, "us"), (1, "ns")];
    let (size, unit) = units.into_iter().find(|&(size, _)| nanos >= size).unwrap_or(units[0]);
    let exact = format!("{}.{:02$}", nanos / size, nanos % size, size.ilog10() as usize);
    format!("{}{unit}", exact.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_exact() {
        assert_eq!([0, 100, 31_300_000, 10 * SECOND].map(duration), ["0s", "100ns", "31.3ms", "10s"]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let nanos = random.u64(..avbus_icd::time::LONGEST) >> random.u32(..50);
            assert_eq!(avbus_icd::time::parse(&duration(nanos)), Ok(nanos));
        }
    }

    #[test]
    fn any_text_comes_back_from_its_cell() {
        let mut random = fastrand::Rng::with_seed(2);
        let pieces = ["'", "\"", "\\", "u{", "}", "41", "=", "-", " ", "\r", "\n", "\0", "a", "é"];
        for _ in 0..10_000 {
            let text: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let cell = to_cell(&text);
            assert!(!cell.starts_with(['=', '-']) && !is_blank(&cell) && !is_ditto(&cell), "{cell:?}");
            assert_eq!(from_cell(cell.trim()), text);
        }
        assert_eq!(from_cell("'ON' or 'OFF'"), "'ON' or 'OFF'");
    }
}
