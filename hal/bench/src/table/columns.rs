//! Finding the header, and in it the times, their unit and the values.

use avbus_icd::file::cell::{number, shown, time_unit, words};
use avbus_icd::file::{Csv, Row};
use avbus_icd::time::SECOND;
use avbus_icd::{Nanos, Reason, Refusal, suggest};

use super::cell::{figures, top};
use super::mistake;

const TIME_WORDS: [&str; 7] = ["time", "timestamp", "stamp", "elapsed", "zeit", "temps", "tiempo"];

pub(super) struct Columns {
    /// How many rows come before the data.
    pub rows_above: usize,
    pub width: usize,
    pub time: usize,
    pub unit: Nanos,
    pub value: usize,
}

impl Columns {
    pub fn find(sheet: &Csv, wanted: Option<&str>) -> Result<Self, Refusal> {
        let (above, first) = top(sheet)?;
        // A row with a figure in it may be data with a mistake, which must not pass for a header or a title.
        let is_header = |row: &Row| row.filled().len() >= 2 && figures(row) == 0;
        let is_units = |row: &Row, time| figures(row) == 0 && unit_named(row.cell(time)).is_some();
        let named = above.iter().rposition(|row| is_header(row) && time_column(row).is_some());
        let header_at = named.or_else(|| above.iter().rposition(is_header));
        let header = header_at.map(|at| &above[at]);
        let top = header.unwrap_or(&first);
        let filled = top.filled();
        let time = header.and_then(time_column).unwrap_or(filled[0]);
        let located = |cause| sheet.at(top.place, cause);

        let mut unit = header.map_or(Ok(SECOND), |header| unit_of(header.cell(time))).map_err(located)?;
        let titles = || above.iter().take_while(|row| figures(row) == 0).count();
        let mut rows_above = header_at.map_or_else(titles, |at| at + 1);
        // Loggers put the units in a row of their own.
        if let Some(units) = above.get(rows_above).filter(|row| is_units(row, time)) {
            unit = unit_of(units.cell(time)).map_err(|cause| sheet.at(units.place, cause))?;
            rows_above += 1;
        }
        let mut others: Vec<_> = filled.iter().copied().filter(|&column| column != time).collect();
        if wanted.is_none() && others.len() > 1 {
            let numeric = without_remarks(sheet, rows_above, &others);
            others = if numeric.is_empty() { others } else { numeric };
        }
        let value = value_column(header, &others, wanted).map_err(located)?;
        Ok(Self { rows_above, width: filled.last().map_or(0, |last| last + 1), time, unit, value })
    }
}

/// Those of `columns` that do not have words alone.
fn without_remarks(sheet: &Csv, rows_above: usize, columns: &[usize]) -> Vec<usize> {
    let mut seen = vec![(false, false); columns.len()];
    for row in sheet.rows().skip(rows_above).map_while(Result::ok) {
        for (&column, (words, numbers)) in columns.iter().zip(&mut seen) {
            let text = row.cell(column);
            *words |= !text.is_empty();
            *numbers |= number(text).is_some();
        }
    }
    columns
        .iter()
        .zip(seen)
        .filter(|&(_, (words, numbers))| numbers || !words)
        .map(|(&column, _)| column)
        .collect()
}

/// The unit in a name such as `ms`, `Time [ms]`, `time_ms` or `TimeMs`.
fn unit_named(name: &str) -> Option<Nanos> {
    let words = words(name);
    // As in `time (10 ms)`, a factor makes it another unit.
    let has_factor = words.iter().any(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    words.iter().rev().find_map(|word| unit(word)).filter(|_| !has_factor)
}

fn unit(word: &str) -> Option<Nanos> {
    let rest = TIME_WORDS.iter().filter_map(|time| word.strip_prefix(time)).min_by_key(|rest| rest.len());
    time_unit(rest.unwrap_or(word))
}

/// Seconds, unless the name says more than that it is a time.
fn unit_of(name: &str) -> Result<Nanos, Refusal> {
    let words = words(name);
    let plain = words.len() <= 1 || words.last().is_some_and(|last| TIME_WORDS.contains(&&**last));
    unit_named(name).or(plain.then_some(SECOND)).ok_or_else(|| {
        mistake(format!("the unit of the times in {} is not known", shown(name)))
            .hint("name the column as in `time (ms)`, with ns, us, ms, s, min or h")
    })
}

fn time_column(header: &Row) -> Option<usize> {
    let filled = header.filled();
    filled.iter().copied().find(|&column| {
        let words = words(header.cell(column));
        // Further right, `T` is a temperature.
        column == filled[0] && words.first().is_some_and(|word| word == "t" || word.starts_with("time"))
            || words.iter().any(|word| TIME_WORDS.contains(&&**word))
    })
}

fn value_column(header: Option<&Row>, others: &[usize], wanted: Option<&str>) -> Result<usize, Refusal> {
    let name =
        |column: usize| header.map_or_else(|| (column + 1).to_string(), |header| header.cell(column).into());
    let names: Vec<String> =
        others.iter().map(|&column| name(column).replace(char::is_control, " ")).collect();
    let refuse = |reason, message: String| {
        Err(Refusal::new(reason, message)
            .hint(suggest(wanted.unwrap_or_default(), names.iter().map(String::as_str))))
    };
    let Some(wanted) = wanted.map(str::trim) else {
        return match others {
            [only] => Ok(*only),
            _ => refuse(
                Reason::Ambiguous,
                "there are several columns of values; name one with `--column`".into(),
            ),
        };
    };
    let matching = |part: fn(&str) -> &str| -> Vec<usize> {
        let fits = |name: &str| part(name).trim().to_lowercase() == wanted.to_lowercase();
        others.iter().zip(&names).filter(|(_, name)| fits(name)).map(|(&column, _)| column).collect()
    };
    let numbered = others.iter().copied().filter(|column| wanted.parse() == Ok(column + 1)).collect();
    let without_unit = matching(|name| name.split(['(', '[']).next().unwrap_or(name));
    match [matching(|name| name), without_unit, numbered]
        .into_iter()
        .find(|found| !found.is_empty())
        .as_deref()
    {
        Some([only]) => Ok(*only),
        Some(_) => {
            Err(Refusal::new(Reason::Ambiguous, format!("several columns are called {}", shown(wanted)))
                .hint("give `--column` a number, counting from 1"))
        }
        None => refuse(Reason::Unknown, format!("there is no column of values {}", shown(wanted))),
    }
}
