//! From a file to rows of cells.

use std::{fs::File, io::Read, path::Path};

use avbus_icd::{Reason, Refusal};

use super::{cell, mistake};

const MAX_BYTES: u64 = 128 << 20;
/// How far down the first numbers are looked for.
const MAX_ROWS_ABOVE: usize = 1_000;

pub(super) struct Sheet {
    name: String,
    text: String,
    pub separator: u8,
}

pub(super) struct Row {
    /// Its first byte.
    pub place: usize,
    record: csv::StringRecord,
}

impl Row {
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    pub fn cell(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or_default().trim()
    }

    /// The columns that are not empty.
    pub fn filled(&self) -> Vec<usize> {
        (0..self.record.len()).filter(|&column| !self.cell(column).is_empty()).collect()
    }

    /// How many of its cells are numbers or times.
    pub fn figures(&self) -> usize {
        self.cells().filter(|text| cell::is_figure(text)).count()
    }
}

impl Sheet {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| Refusal::new(Reason::Unknown, format!("{name} cannot be read: {error}")))?;
        if bytes.len() as u64 > MAX_BYTES {
            let message = format!("{name} is larger than the limit of {} MiB", MAX_BYTES >> 20);
            return Err(Refusal::new(Reason::OutOfRange, message));
        }
        // Both heed a byte-order mark. The second is what Excel's plain "CSV" is in.
        let text = match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => text,
            _ => encoding_rs::WINDOWS_1252.decode(&bytes).0,
        };
        if text.contains('\0') {
            return Err(mistake(format!("{name} is not text")).hint("save it as CSV"));
        }
        let mut sheet = Self { name, text: text.replace("\r\n", "\n").replace('\r', "\n"), separator: b',' };
        // The comma is last, since it may be a decimal mark.
        for separator in *b"\t;," {
            sheet.separator = separator;
            if sheet.top().is_ok() {
                break;
            }
        }
        Ok(sheet)
    }

    /// Those that are not empty.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row, Refusal>> {
        let text = self.text.as_bytes();
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text);
        let rows = std::iter::from_fn(move || {
            let (start, mut record) = (reader.position().byte() as usize, csv::StringRecord::new());
            let place = start + text[start..].iter().take_while(|&&byte| byte == b'\n').count();
            match reader.read_record(&mut record) {
                Ok(false) => None,
                Err(error) => Some(Err(self.at(place, mistake(error.to_string())))),
                Ok(true) => {
                    // The reader would take all the rows below for one cell, and say nothing.
                    let quotes =
                        text[start..reader.position().byte() as usize].iter().filter(|&&byte| byte == b'"');
                    if record.as_slice().contains('\n') && quotes.count() % 2 == 1 {
                        return Some(Err(self.at(place, mistake("a quote is never closed"))));
                    }
                    Some(Ok(Row { place, record }))
                }
            }
        });
        rows.filter(|row| !row.as_ref().is_ok_and(|row| row.cells().all(str::is_empty)))
    }

    /// The rows above the first that has two figures, and that one.
    pub fn top(&self) -> Result<(Vec<Row>, Row), Refusal> {
        let mut above = Vec::new();
        for row in self.rows().take(MAX_ROWS_ABOVE) {
            match row? {
                row if row.figures() >= 2 && !row.cell(0).starts_with('#') => return Ok((above, row)),
                row => above.push(row),
            }
        }
        // The second row is most likely the first that was meant to have them.
        let place = above.get(1).map_or(0, |row| row.place);
        Err(self
            .at(place, mistake("no row has a time and a number"))
            .hint("write rows such as `1.5,100`, with `,`, `;` or a tab between the cells"))
    }

    /// Adds the file and the line.
    pub fn at(&self, place: usize, cause: Refusal) -> Refusal {
        let line = 1 + self.text.bytes().take(place).filter(|&byte| byte == b'\n').count();
        Refusal { message: format!("{}:{line}: {}", self.name, cause.message), ..cause }
    }
}
