//! From a CSV file, as spreadsheets and loggers save it, to rows of cells.

use std::path::Path;

use super::read_bytes;
use crate::{Reason, Refusal};

/// The text of a CSV file.
pub struct Csv {
    name: String,
    text: String,
    /// What stands between its cells: a comma, until its reader knows better.
    pub separator: u8,
}

/// One row of a [`Csv`]. Its cells come without the spaces around them.
pub struct Row {
    /// Its first byte.
    pub place: usize,
    /// Its number in a spreadsheet, from 1. A cell may have several lines.
    pub number: usize,
    record: csv::StringRecord,
}

impl Row {
    /// Every cell.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.record.len()).map(|column| self.cell(column))
    }

    /// One cell, which is empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or_default().trim()
    }

    /// The columns that are not empty.
    pub fn filled(&self) -> Vec<usize> {
        (0..self.record.len()).filter(|&column| !self.cell(column).is_empty()).collect()
    }
}

impl Csv {
    /// The separators to try. The comma is last, since it may be a decimal mark.
    pub const SEPARATORS: [u8; 4] = *b"\t;|,";

    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        Self::decode(path.display().to_string(), &read_bytes(path)?)
    }

    /// Takes UTF-8, Windows-1252, or UTF-16 with a byte-order mark, with any line ends.
    pub fn decode(name: String, bytes: &[u8]) -> Result<Self, Refusal> {
        let text = decode_text(bytes);
        if text.contains('\0') {
            return Err(Refusal::new(Reason::Syntax, format!("{name} is not text")).hint("save it as CSV"));
        }
        Ok(Self { name, text: text.replace("\r\n", "\n").replace('\r', "\n"), separator: b',' })
    }

    /// The rows that are not empty.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row, Refusal>> {
        let text = self.text.as_bytes();
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text);
        let mut number = 0;
        let rows = std::iter::from_fn(move || {
            let (start, mut record) = (reader.position().byte() as usize, csv::StringRecord::new());
            let empty_lines = text[start..].iter().take_while(|&&byte| byte == b'\n').count();
            let place = start + empty_lines;
            number += empty_lines + 1;
            let mistake = |message| Some(Err(self.at(place, Refusal::new(Reason::Syntax, message))));
            match reader.read_record(&mut record) {
                Ok(false) => None,
                Err(error) => mistake(error.to_string()),
                Ok(true) => {
                    // The reader would take all the rows below for one cell, and say nothing.
                    let quotes =
                        text[start..reader.position().byte() as usize].iter().filter(|&&byte| byte == b'"');
                    if record.as_slice().contains('\n') && quotes.count() % 2 == 1 {
                        return mistake("a quote is never closed".into());
                    }
                    Some(Ok(Row { place, number, record }))
                }
            }
        });
        rows.filter(|row| !row.as_ref().is_ok_and(|row| row.cells().all(str::is_empty)))
    }

    /// Adds the file and the line of the byte at `place`.
    pub fn at(&self, place: usize, cause: Refusal) -> Refusal {
        let line = 1 + self.text.bytes().take(place).filter(|&byte| byte == b'\n').count();
        Refusal { message: format!("{}:{line}: {}", self.name, cause.message), ..cause }
    }
}

/// Reads UTF-8, or else Windows-1252, which Excel's plain "CSV" is in. A byte-order mark overrules both.
pub fn decode_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => text,
        _ => encoding_rs::WINDOWS_1252.decode(bytes).0,
    }
}
