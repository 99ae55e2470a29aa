//! What an import has to say, and about which cell.

use std::collections::HashSet;
use std::fmt;

use avbus_icd::{Reason, Refusal};
use serde::Serialize;

/// After this many, more would not be read.
const MAX_PROBLEMS: usize = 1_000;
const SHOWN_PROBLEMS: usize = 30;

/// A cell, a row, a column or a sheet. Each part counts from 1, and is 0 where it does not apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub sheet: u32,
    pub row: u32,
    pub column: u32,
}

/// Why a cell cannot be taken. One that is [`Reason::Ambiguous`] is a question, which is asked only once.
pub(super) type Mistake = (Place, Box<Refusal>);

impl Place {
    pub fn refuses(self, refusal: Refusal) -> Mistake {
        (self, Box::new(refusal))
    }
}

pub(super) fn wrong(message: impl Into<String>, hint: impl Into<String>) -> Refusal {
    Refusal::new(Reason::Syntax, message).hint(hint)
}

pub(super) fn question(message: impl Into<String>, hint: impl Into<String>) -> Refusal {
    Refusal::new(Reason::Ambiguous, message).hint(hint)
}

/// A user's text as one argument of a command that a hint suggests.
pub(super) fn argument(text: &str) -> String {
    format!("'{}'", text.replace(char::is_control, " ").replace('\'', "'\\''"))
}

/// Something that is wrong in an imported file, or that was left out of the ICD.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Remark {
    /// The file's name, unless the message has it.
    pub file: Option<String>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The row, as a spreadsheet numbers it.
    pub row: Option<u32>,
    /// The column's letters.
    pub column: Option<String>,
    /// The line of an XML file.
    pub line: Option<u32>,
    /// What there is to say.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.file.clone(),
            self.sheet.as_ref().map(|sheet| format!("sheet {}", sheet.replace(char::is_control, " "))),
            self.row.map(|row| format!("row {row}")),
            self.column.as_ref().map(|column| format!("column {column}")),
            self.line.map(|line| format!("line {line}")),
        ];
        let place = Vec::from_iter(parts.into_iter().flatten()).join(", ");
        write!(f, "{place}{}{}", if place.is_empty() { "" } else { ": " }, self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

/// Everything that stands in the way of an import.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ImportError {
    /// What is wrong or has to be said, in the file's order.
    pub problems: Vec<Remark>,
    /// What was left out, which may be the cause.
    pub notes: Vec<Remark>,
}

impl fmt::Display for ImportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.problems.len();
        if let [only] = &self.problems[..] {
            return only.fmt(f);
        }
        write!(f, "{count} problems{}", if count == MAX_PROBLEMS { " or more" } else { "" })?;
        self.problems.iter().take(SHOWN_PROBLEMS).try_for_each(|problem| write!(f, "\n\n{problem}"))?;
        if count > SHOWN_PROBLEMS { write!(f, "\n\n--json lists the rest") } else { Ok(()) }
    }
}

impl std::error::Error for ImportError {}

impl From<Refusal> for ImportError {
    fn from(Refusal { message, hint, .. }: Refusal) -> Self {
        Self { problems: vec![Remark { message, hint, ..Remark::default() }], notes: Vec::new() }
    }
}

pub(super) struct Log {
    pub file: String,
    /// Their names, if the file is a workbook.
    pub sheets: Vec<String>,
    /// Whether rows are the lines of a text.
    pub has_lines: bool,
    problems: Vec<Mistake>,
    notes: Vec<(Place, String)>,
    asked: HashSet<String>,
}

impl Log {
    pub fn new(file: String) -> Self {
        let (sheets, problems, notes, asked) = Default::default();
        Self { file, sheets, has_lines: false, problems, notes, asked }
    }

    pub fn add(&mut self, (place, refusal): Mistake) {
        let is_new = refusal.reason != Reason::Ambiguous || self.asked.insert(refusal.message.clone());
        // A merged cell is read once for each of its rows.
        let is_new =
            is_new && !self.problems.iter().rev().take(20).any(|(at, r)| *at == place && *r == refusal);
        if is_new && self.problems.len() < MAX_PROBLEMS {
            self.problems.push((place, refusal));
        }
    }

    pub fn accept<T>(&mut self, result: Result<T, Mistake>) -> Option<T> {
        result.map_err(|mistake| self.add(mistake)).ok()
    }

    pub fn note(&mut self, place: Place, message: impl Into<String>) {
        self.notes.push((place, message.into()));
    }

    /// A note that would be the same in many places.
    pub fn note_once(&mut self, place: Place, message: String) {
        if self.asked.insert(message.clone()) {
            self.note(place, message);
        }
    }

    /// Names a place within a sentence.
    pub fn name(&self, place: Place) -> String {
        let remark = Remark { file: None, ..self.remark(place, String::new(), None) };
        let text = remark.to_string();
        text.strip_suffix(": ").unwrap_or("the mapping").into()
    }

    fn remark(&self, Place { sheet, row, column }: Place, message: String, hint: Option<String>) -> Remark {
        let row = Some(row).filter(|&row| row > 0);
        Remark {
            file: Some(self.file.clone()),
            sheet: sheet.checked_sub(1).and_then(|sheet| self.sheets.get(sheet as usize)).cloned(),
            row: row.filter(|_| !self.has_lines),
            column: Some(letters(column)).filter(|letters| !letters.is_empty()),
            line: row.filter(|_| self.has_lines),
            message,
            hint,
        }
    }

    pub fn into_notes(mut self) -> Vec<Remark> {
        self.take_notes()
    }

    fn take_notes(&mut self) -> Vec<Remark> {
        let mut notes = std::mem::take(&mut self.notes);
        notes.sort_by_key(|&(place, _)| place);
        notes.into_iter().map(|(place, message)| self.remark(place, message, None)).collect()
    }

    /// Adds a problem after which there is no going on.
    pub fn fail(&mut self, place: Place, refusal: Refusal) -> ImportError {
        self.add(place.refuses(refusal));
        self.failure()
    }

    pub fn check(&mut self) -> Result<(), ImportError> {
        if self.problems.is_empty() { Ok(()) } else { Err(self.failure()) }
    }

    pub fn failure(&mut self) -> ImportError {
        let mut problems = std::mem::take(&mut self.problems);
        problems.sort_by_key(|&(place, _)| place);
        let problems =
            problems.into_iter().map(|(place, cause)| self.remark(place, cause.message, cause.hint));
        ImportError { problems: problems.collect(), notes: self.take_notes() }
    }
}

fn letters(column: u32) -> String {
    let letter =
        |before: u32| letters(before / 26) + char::from(b'A' + (before % 26) as u8).encode_utf8(&mut [0]);
    column.checked_sub(1).map(letter).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_have_a_spreadsheets_letters() {
        assert_eq!([1, 26, 27, 702, 703, 16_384].map(super::letters), ["A", "Z", "AA", "ZZ", "AAA", "XFD"]);
    }
}
