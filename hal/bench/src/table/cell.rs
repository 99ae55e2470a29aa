//! Times, and where the figures start.

use avbus_icd::file::cell::{number, shown};
use avbus_icd::file::{Csv, Row};
use avbus_icd::{Nanos, Refusal, time};

use super::mistake;

/// How far down the first numbers are looked for.
const MAX_ROWS_ABOVE: usize = 1_000;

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

/// How many of its cells are numbers or times.
pub(super) fn figures(row: &Row) -> usize {
    row.cells().filter(|text| number(text).is_some() || time(text, 1).is_ok()).count()
}

/// The rows above the first that has two figures, and that one.
pub(super) fn top(sheet: &Csv) -> Result<(Vec<Row>, Row), Refusal> {
    let mut above = Vec::new();
    for row in sheet.rows().take(MAX_ROWS_ABOVE) {
        match row? {
            row if figures(&row) >= 2 && !row.cell(0).starts_with('#') => return Ok((above, row)),
            row => above.push(row),
        }
    }
    // The second row is most likely the first that was meant to have them.
    let place = above.get(1).map_or(0, |row| row.place);
    Err(sheet
        .at(place, mistake("no row has a time and a number"))
        .hint("write rows such as `1.5,100`, with `,`, `;` or a tab between the cells"))
}
