//! A waveform from a CSV file, as spreadsheets and loggers save it.

mod cell;
mod columns;

use std::path::Path;

use avbus_engine::{Point, Waveform};
use avbus_icd::file::cell::{Marks, number, shown};
use avbus_icd::file::{Csv, Row};
use avbus_icd::{Reason, Refusal};

use self::columns::Columns;

/// Reads a [`Waveform::Table`] from a CSV file of times and values, of up to a million rows and 128 MiB.
///
/// `column` is the name of the values' column or its number from 1, and is needed if there are several. With
/// `interpolate` the waveform goes straight from each value to the next, rather than hold it.
pub fn read_table(
    path: impl AsRef<Path>,
    column: Option<&str>,
    interpolate: bool,
) -> Result<Waveform, Refusal> {
    let mut sheet = Csv::read(path.as_ref())?;
    for separator in Csv::SEPARATORS {
        sheet.separator = separator;
        if cell::top(&sheet).is_ok() {
            break;
        }
    }
    let columns = Columns::find(&sheet, column)?;
    let (mut points, mut marks) = (Vec::<Point>::new(), Marks::default());
    for row in sheet.rows().skip(columns.rows_above) {
        let row = row?;
        let point = point(&row, &columns, sheet.separator).map_err(|cause| sheet.at(row.place, cause))?;
        [columns.time, columns.value].into_iter().for_each(|at| marks.note(row.cell(at), row.place));
        if points.last().is_some_and(|last| point.0 < last.0) {
            let message =
                format!("the time {} is earlier than the one above it", shown(row.cell(columns.time)));
            // A thousands separator would be the cause.
            let (place, cause) = marks.doubt(sheet.separator).unwrap_or((row.place, mistake(message)));
            return Err(sheet.at(place, cause));
        }
        if points.len() == Waveform::MAX_POINTS {
            return Err(
                sheet.at(row.place, Refusal::new(Reason::OutOfRange, "a table can have a million rows"))
            );
        }
        points.push(point);
    }
    match marks.doubt(sheet.separator) {
        Some((place, cause)) => Err(sheet.at(place, cause)),
        None => Ok(Waveform::Table { points, interpolate }),
    }
}

fn point(row: &Row, columns: &Columns, separator: u8) -> Result<Point, Refusal> {
    let spills = |cell: &str| cell.starts_with(|first: char| first.is_ascii_digit());
    if separator == b',' && row.cells().skip(columns.width).any(spills) {
        return Err(mistake(format!("this row has more than {} cells", columns.width))
            .hint("with decimal commas, separate the cells with `;`"));
    }
    let time = cell::time(row.cell(columns.time), columns.unit)?;
    match row.cell(columns.value) {
        "" => Err(mistake(format!("the value in column {} is missing", columns.value + 1))),
        text => number(text)
            .map(|value| Point(time, value))
            .ok_or_else(|| mistake(format!("{} is not a number", shown(text)))),
    }
}

fn mistake(message: impl Into<String>) -> Refusal {
    Refusal::new(Reason::Syntax, message)
}
