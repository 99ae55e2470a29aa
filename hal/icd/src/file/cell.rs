//! What people write in the cells of a table: numbers with either decimal mark, and units of time.

use crate::time::{MICROSECOND, MILLISECOND, SECOND};
use crate::{Nanos, Reason, Refusal};

/// A finite number with a decimal point or comma. [`Marks`] tells whether that can be trusted.
pub fn number(text: &str) -> Option<f64> {
    let number = text.parse().or_else(|_| text.replace(',', ".").replace('\u{2212}', "-").parse());
    number.ok().filter(|number: &f64| number.is_finite())
}

/// The words of a heading, in lower case.
pub fn words(heading: &str) -> Vec<String> {
    let words = heading.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The unit of time that a word in lower case names.
pub fn time_unit(word: &str) -> Option<Nanos> {
    Some(match word {
        "ns" | "nsec" | "nanos" | "nanoseconds" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" | "usec" | "micros" | "microseconds" => MICROSECOND,
        "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" => MILLISECOND,
        "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
        "min" | "mins" | "minute" | "minutes" => 60 * SECOND,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600 * SECOND,
        _ => return None,
    })
}

/// A cell for a message. It may be long, or hold control codes.
pub fn shown(cell: &str) -> String {
    let mut shown = String::from("`");
    for c in cell.chars().take(40) {
        if matches!(c, '\'' | '"' | '\\') { shown.push(c) } else { shown.extend(c.escape_debug()) }
    }
    shown + "`"
}

/// What a file shows of its decimal mark. `1,250` may be a thousand times more than it seems.
#[derive(Default)]
pub struct Marks<Place>([Mark<Place>; 2]);

#[derive(Default)]
struct Mark<Place> {
    /// Whether it was seen where it cannot be grouping thousands.
    is_decimal: bool,
    /// The first cell where it can.
    doubtful: Option<(Place, String)>,
}

impl<Place: Copy> Marks<Place> {
    /// Looks at one number, which a unit may follow.
    pub fn note(&mut self, text: &str, place: Place) {
        let unsigned = text.trim_start_matches(['-', '+', '\u{2212}']);
        let Some((whole, rest)) = unsigned.split_once(['.', ',']) else { return };
        if !whole.bytes().all(|byte| byte.is_ascii_digit()) {
            return;
        }
        let mark = &mut self.0[usize::from(unsigned[whole.len()..].starts_with(','))];
        let decimals = rest.bytes().take_while(u8::is_ascii_digit).count();
        let is_group = decimals == 3 && !rest[decimals..].starts_with(['e', 'E']);
        if is_group && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
            mark.doubtful.get_or_insert_with(|| (place, text.into()));
        } else if decimals > 0 {
            mark.is_decimal = true;
        }
    }

    /// A cell that neither the rest of the file nor its separator explains.
    pub fn doubt(&self, separator: u8) -> Option<(Place, Refusal)> {
        let [point, comma] = &self.0;
        let (usual, other) = if separator == b';' { (comma, point) } else { (point, comma) };
        let (place, text) = match (usual.is_decimal, other.is_decimal) {
            (_, false) => other.doubtful.as_ref(),
            (false, true) => usual.doubtful.as_ref(),
            (true, true) => usual.doubtful.as_ref().or(other.doubtful.as_ref()),
        }?;
        let message = format!("{} may have a decimal mark or a thousands separator", shown(text));
        let hint = "save the numbers without grouping, or with other than three decimals";
        Some((*place, Refusal::new(Reason::Ambiguous, message).hint(hint)))
    }
}
