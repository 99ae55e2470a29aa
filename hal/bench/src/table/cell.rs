//! Numbers and times, with either decimal mark.

use avbus_icd::{Nanos, Refusal, time};

use super::{mistake, shown};

pub(super) fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").replace('\u{2212}', "-").parse().ok().filter(|number: &f64| number.is_finite())
}

/// A number of `unit`s, or a duration with a unit of its own.
pub(super) fn time(text: &str, unit: Nanos) -> Result<Nanos, Refusal> {
    match number(text) {
        Some(count) if count < 0.0 => Err(mistake(format!("the time {} is negative", shown(text)))),
        Some(count) => time::checked((count * unit as f64).round() as Nanos),
        None if text.is_empty() => Err(mistake("the time is missing")),
        None => time::parse(&text.replace(',', "."))
            .map_err(|_| mistake(format!("{} is not a time", shown(text)))),
    }
    .map_err(|cause| cause.hint("times count from the start of the waveform, as in 0, 1.5 or 1500ms"))
}

pub(super) fn is_figure(text: &str) -> bool {
    number(text).is_some() || time(text, 1).is_ok()
}

/// What a file shows of its decimal mark. `1,250` may be a thousand times more than it seems.
#[derive(Default)]
pub(super) struct Marks([Mark; 2]);

#[derive(Default)]
struct Mark {
    /// Whether it was seen where it cannot be grouping thousands.
    is_decimal: bool,
    /// The first cell where it can.
    doubtful: Option<(usize, String)>,
}

impl Marks {
    pub fn note(&mut self, text: &str, place: usize) {
        let Some((whole, rest)) = text.trim_start_matches(['-', '+', '\u{2212}']).split_once(['.', ','])
        else {
            return;
        };
        let mark = &mut self.0[usize::from(text.contains(','))];
        let is_group = rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit());
        if is_group && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
            mark.doubtful.get_or_insert_with(|| (place, text.into()));
        } else {
            mark.is_decimal = true;
        }
    }

    /// A cell that neither the rest of the file nor its separator explains.
    pub fn doubt(&self, separator: u8) -> Option<(usize, Refusal)> {
        let [point, comma] = &self.0;
        let (usual, other) = if separator == b';' { (comma, point) } else { (point, comma) };
        let (place, text) = match (usual.is_decimal, other.is_decimal) {
            (_, false) => other.doubtful.as_ref(),
            (false, true) => usual.doubtful.as_ref(),
            (true, true) => usual.doubtful.as_ref().or(other.doubtful.as_ref()),
        }?;
        let cause = mistake(format!("{} may have a decimal mark or a thousands separator", shown(text)));
        Some((*place, cause.hint("save the numbers without grouping, or with other than three decimals")))
    }
}
