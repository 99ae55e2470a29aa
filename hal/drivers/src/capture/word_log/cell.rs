//! The cells of a line, and the words and times in them.

use avbus_icd::Nanos;
use avbus_icd::time::{MICROSECOND, MILLISECOND, SECOND};

pub(super) const BRACKETS: [char; 5] = ['(', ')', '[', ']', ':'];
/// The first of these that a line has is its separator, since a comma may be a decimal one.
const SEPARATORS: [u8; 4] = *b";\t|,";

/// The places and bytes of a line that are not between quotes.
fn unquoted(line: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut is_quoted = false;
    line.bytes().enumerate().filter(move |&(_, byte)| {
        is_quoted ^= byte == b'"';
        !is_quoted
    })
}

/// A `#` may also be part of a name, as in `RX#1` and `Bus #`, or a spreadsheet's error in place of a number.
fn starts_comment(line: &str, at: usize) -> bool {
    let (before, after) = (&line[..at], &line[at + 1..]);
    let is_error =
        ["N/A", "VALUE!", "REF!", "DIV/0!", "NUM!", "NAME?"].iter().any(|error| after.starts_with(error));
    let is_apart =
        before.ends_with([' ', '\t']) && !after.bytes().take(1).any(|byte| SEPARATORS.contains(&byte));
    !is_error && (before.is_empty() || is_apart)
}

/// Without a comment, and without the empty cells at the end.
pub(super) fn cells(line: &str) -> Vec<&str> {
    let (mut line, mut rank) = (line.trim_start_matches(' '), SEPARATORS.len());
    for (at, byte) in unquoted(line).filter(|(_, byte)| !byte.is_ascii_alphanumeric()) {
        if byte == b'#' && starts_comment(line, at) {
            line = &line[..at];
            break;
        }
        rank = SEPARATORS[..rank].iter().position(|&separator| separator == byte).unwrap_or(rank);
    }
    // In a header, a unit in brackets belongs to the name before it.
    let ends_cell = |&(at, byte): &(usize, u8)| match SEPARATORS.get(rank) {
        Some(&separator) => byte == separator,
        None => byte == b' ' && !line[at + 1..].starts_with(['(', '[', ' ']),
    };
    let (mut cells, mut start) = (Vec::with_capacity(8), 0);
    for end in unquoted(line).filter(ends_cell).map(|(at, _)| at).chain([line.len()]) {
        cells.push(line[start..end].trim_matches(|letter: char| letter.is_whitespace() || letter == '"'));
        start = end + 1;
    }
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}

pub(super) fn hex_digits(cell: &str) -> &str {
    let digits = cell.strip_prefix("0x").or(cell.strip_prefix("0X")).or(cell.strip_suffix(['h', 'H']));
    digits.unwrap_or(cell)
}

pub(super) fn hex_word(cell: &str) -> Option<u32> {
    let digits = hex_digits(cell);
    u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 8 && !digits.starts_with('+'))
}

pub(super) fn is_whole_word(cell: &str) -> bool {
    hex_digits(cell).len() == 8 && hex_word(cell).is_some()
}

pub(super) fn unit(name: &str) -> Option<Nanos> {
    match name {
        "s" | "sec" | "secs" | "seconds" => Some(SECOND),
        "ms" | "msec" | "millis" | "milliseconds" => Some(MILLISECOND),
        "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => Some(MICROSECOND),
        "ns" | "nsec" | "nanos" | "nanoseconds" => Some(1),
        _ => None,
    }
}

/// Exactly if it is plain, which a float cannot do for nanoseconds since 1970.
pub(super) fn decimal(text: &str, unit: Nanos) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    match whole.parse::<u64>() {
        Ok(whole) if fraction.bytes().all(|byte| byte.is_ascii_digit()) => {
            let nine = fraction.bytes().chain([b'0'; 9]).take(9);
            let billionths = nine.fold(0, |number, digit| 10 * number + u64::from(digit - b'0'));
            Some(sign * (i128::from(whole) * i128::from(unit) + i128::from(billionths * unit / SECOND)))
        }
        _ => {
            let real = text.replace(',', ".").parse::<f64>().ok().filter(|real| real.is_finite())?;
            Some((real * unit as f64).round() as i128)
        }
    }
}

/// A number with its own unit, such as `12.5 ms`.
pub(super) fn with_unit(text: &str) -> Option<i128> {
    let (number, name) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    decimal(number.trim_end(), unit(name)?)
}

/// `HH:MM:SS.F` or `MM:SS.F`, after any date or number of the day.
pub(super) fn time_of_day(text: &str) -> Option<i128> {
    let mut parts = text.trim_end_matches('Z').rsplit([':', ' ', 'T']);
    let (seconds, minutes) = (decimal(parts.next()?, SECOND)?, parts.next()?.parse::<u8>().ok()?);
    let hours: u8 = parts.next().map_or(Some(0), |hours| hours.parse().ok())?;
    seconds.checked_add((60 * i128::from(hours) + i128::from(minutes)) * 60 * i128::from(SECOND))
}
