//! What a column's heading says: which column it is, and how its numbers count.

use std::collections::HashMap;
use std::sync::LazyLock;

use avbus_icd::Nanos;
use avbus_icd::file::cell::{time_unit, words};

use crate::column::{Column, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Time(Nanos),
    Hertz,
    Bytes,
    Bits,
    /// Of a speed, in bit/s.
    Rate(u32),
}

/// What cannot be told from a number itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Style {
    pub unit: Option<Unit>,
    pub radix: Option<u32>,
    /// The number of the first bit or byte.
    pub first: Option<u8>,
    /// Whether a signed field's bits include its sign.
    pub sign_counted: Option<bool>,
    /// Whether the bit of an AFDX `bool` counts within 32 bits, rather than within its byte.
    pub in_container: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Heading {
    pub column: Column,
    pub style: Style,
}

/// Its letters and digits, in lower case.
pub(super) fn squeezed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

static COLUMNS: LazyLock<HashMap<String, Column>> = LazyLock::new(|| {
    let names =
        |&column: &Column| column.synonyms().chain([column.name()]).map(move |name| (squeezed(name), column));
    Column::ALL.iter().flat_map(names).collect()
});

/// The longest heading that is looked into.
const LONGEST: usize = 100;

impl Heading {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > LONGEST {
            return None;
        }
        let text =
            text.to_lowercase().replace("minimum", "min").replace("maximum", "max").replace("# of", "#");
        let text = text.strip_prefix('#').map_or(text.clone(), |counted| format!("number of {counted}"));
        // `periods` are not in seconds.
        let has_seconds = words(&text).last().is_some_and(|word| word == "s");
        qualified(&squeezed(&text), has_seconds, 3).or_else(|| {
            // A remark that is not understood is passed over only where it cannot change what the numbers mean.
            let column = Self::before_remark(&text)?;
            let is_safe =
                matches!(column.kind(), Kind::Name | Kind::Text | Kind::Word | Kind::Flag | Kind::Duration)
                    || matches!(column, Column::Values | Column::Sdi)
                    || column == Column::Resolution && !may_rescale(&text);
            is_safe.then_some(Self { column, style: Style::default() })
        })
    }

    /// The column that a heading would be without what it has in brackets.
    pub fn before_remark(text: &str) -> Option<Column> {
        COLUMNS.get(&squeezed(text.split(['(', '[']).next()?)).copied()
    }

    /// Takes in one remark, if it suits the column.
    fn with(mut self, remark: &str) -> Option<Self> {
        let (style, kind) = (&mut self.style, self.column.kind());
        let is_place = matches!(kind, Kind::Bits | Kind::Byte);
        let has_radix = matches!(kind, Kind::Label | Kind::Whole | Kind::Byte);
        let is_size =
            matches!(self.column, Column::Size | Column::Lmax | Column::Length) || kind == Kind::Byte;
        match remark {
            _ if kind == Kind::Duration => style.unit = Some(duration_unit(remark)?),
            _ if self.column == Column::Speed => style.unit = Some(Unit::Rate(rate_unit(remark)?)),
            "octal" | "oct" | "base8" if has_radix => style.radix = Some(8),
            "decimal" | "dec" | "base10" if has_radix => style.radix = Some(10),
            "hexadecimal" | "hex" | "base16" if has_radix => style.radix = Some(16),
            "from0" | "0based" | "zerobased" | "0indexed" | "031" if is_place => style.first = Some(0),
            "from1" | "1based" | "onebased" | "1indexed" | "132" if is_place => style.first = Some(1),
            "withsign" | "inclsign" | "includingsign" if kind == Kind::Bits => {
                style.sign_counted = Some(true)
            }
            "withoutsign" | "exclsign" | "excludingsign" if kind == Kind::Bits => {
                style.sign_counted = Some(false)
            }
            "incontainer" if kind == Kind::Bits => style.in_container = Some(true),
            "bytes" | "byte" | "octets" if is_size => style.unit = Some(Unit::Bytes),
            "bits" if kind == Kind::Bits => style.unit = Some(Unit::Bits),
            "eng" | "engunits" if matches!(kind, Kind::Number | Kind::Other) => {}
            _ => return None,
        }
        Some(self)
    }
}

/// Whether a remark on a resolution has a factor, as `(x1000)` does, or turns it round, as `(counts/unit)` does.
fn may_rescale(heading: &str) -> bool {
    let words = words(heading.split_once(['(', '[']).unwrap_or_default().1);
    let is_inverse = matches!(&words[..], [first, _, ..] if ["bit", "count", "lsb", "raw", "step"].contains(&first.trim_end_matches('s')));
    is_inverse || words.iter().any(|word| word.contains(|c: char| c.is_ascii_digit()))
}

/// A known name with up to `depth` remarks before or after it.
fn qualified(name: &str, has_seconds: bool, depth: u8) -> Option<Heading> {
    if let Some(&column) = COLUMNS.get(name) {
        let counts_from_zero = column.kind() == Kind::Byte && name.contains("offset");
        return Some(Heading {
            column,
            style: Style { first: counts_from_zero.then_some(0), ..Style::default() },
        });
    }
    let splits = name.char_indices().skip(1).filter(|_| depth > 0).map(|(at, _)| name.split_at(at));
    let mut readings = splits.flat_map(|(head, tail)| [(head, tail), (tail, head)]);
    readings.find_map(|(rest, remark)| {
        let is_known = is_remark(remark) && (remark != "s" || has_seconds);
        is_known.then(|| qualified(rest, has_seconds, depth - 1)?.with(remark))?
    })
}

/// Whether it is a remark on any column.
pub(super) fn is_remark(word: &str) -> bool {
    let kinds = [Column::Period, Column::Speed, Column::Byte, Column::Bits, Column::Min];
    kinds.into_iter().any(|column| Heading { column, style: Style::default() }.with(word).is_some())
}

pub(super) fn duration_unit(word: &str) -> Option<Unit> {
    // In a heading, `min` is a lower limit.
    if word == "hz" {
        Some(Unit::Hertz)
    } else {
        time_unit(word).filter(|_| word != "min" && word != "h").map(Unit::Time)
    }
}

pub(super) fn rate_unit(word: &str) -> Option<u32> {
    Some(match word {
        "bps" | "bits" | "hz" | "baud" => 1,
        "k" | "kbps" | "kbits" | "kbit" | "kbs" | "khz" => 1_000,
        "m" | "mbps" | "mbits" | "mbit" | "mbs" => 1_000_000,
        "g" | "gbps" | "gbits" | "gbit" => 1_000_000_000,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_columns_share_a_heading_and_ours_are_known() {
        assert_eq!(
            COLUMNS.len(),
            Column::ALL.iter().map(|column| column.synonyms().count() + 1).sum::<usize>()
        );
        for &column in Column::ALL {
            assert_eq!(Heading::parse(&column.heading()).map(|heading| heading.column), Some(column));
        }
    }

    #[test]
    fn remarks_are_taken_in_or_leave_the_column_unknown() {
        let style = |text| Heading::parse(text).map(|heading| heading.style);
        for text in ["Min Rate (mS)", "PeriodMs", "BAG [ms]", "max_jitter_ms"] {
            assert_eq!(style(text).unwrap().unit, Some(Unit::Time(1_000_000)), "{text}");
        }
        assert_eq!(style("OCTAL LABEL").unwrap().radix, Some(8));
        assert_eq!(style("Start bit (0-31)").unwrap().first, Some(0));
        assert_eq!(style("Period (10 ms)").unwrap().unit, None);
        for text in ["Periods", "Start bit (from MSB)", "Max (raw)", "Size (words)", "Label (reversed)"] {
            assert_eq!(style(text), None, "{text}");
        }
        assert_eq!(Heading::parse("Offset (bytes)").unwrap().column, Column::Byte);
        assert_eq!(Heading::parse("# of bits").unwrap().column, Column::BitCount);
    }
}
