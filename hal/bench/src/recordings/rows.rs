//! The samples of a recording: as values, or as rows of CSV or JSON.

use std::io::Write;
use std::ops::ControlFlow;

use avbus_icd::time::SECOND;
use avbus_icd::{Auto, Element, Icd, Nanos, Param, ParamId, Raw, Status, Value, ValueType};
use serde_json::json;

use super::selection::{ByMessage, params};
use super::{Entry, Recording, Summary};
use crate::{Failure, Part, Result};

const CHUNK: usize = 64 << 10;
/// More than a row has up to the end of its time.
const LONGEST_START: usize = 32;

/// One parameter in one delivered message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// When it came, from the first record.
    pub time: Nanos,
    /// Which one it is, in [`Recording::icd`].
    pub param: ParamId,
    /// There is none where the bits spell none.
    pub value: Option<Value>,
    /// Whether the value can be used.
    pub status: Status,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Csv,
    Json,
}

impl Recording {
    /// Gives `visit` each sample of the parameters at and beneath `globs`, or of all, until it breaks.
    pub fn samples(
        self,
        globs: &[&str],
        mut visit: impl FnMut(Sample) -> ControlFlow<()>,
    ) -> Result<Summary> {
        let icd = self.icd.clone();
        let mut chosen = ByMessage::new(&icd, params(&icd, globs)?.into_iter().map(|id| (id, id)));
        Ok(self.read_buses(&chosen.buses(), |entry| {
            let Entry::Message { id, time, payload } = entry else { return ControlFlow::Continue(()) };
            chosen.of(id).iter().try_for_each(|&param| {
                let (value, status) = icd[param].decode(payload);
                visit(Sample { time, param, value, status })
            })
        })?)
    }

    /// Writes those samples under the header `time,path,value,status`.
    pub fn write_csv(self, globs: &[&str], output: impl Write) -> Result<Summary> {
        self.write(globs, Format::Csv, output)
    }

    /// Writes them as one JSON object a line, which also has the `unit` and any `name` of the value.
    pub fn write_json(self, globs: &[&str], output: impl Write) -> Result<Summary> {
        self.write(globs, Format::Json, output)
    }

    fn write(self, globs: &[&str], format: Format, mut output: impl Write) -> Result<Summary> {
        let icd = self.icd.clone();
        let columns = params(&icd, globs)?.into_iter().map(|id| (id, Writer::new(&icd, id, format)));
        let mut writers = ByMessage::new(&icd, columns);
        let (header, opening): (&[u8], &[u8]) =
            if format == Format::Csv { (b"time,path,value,status\n", b"") } else { (b"", b"{\"time\":") };
        let mut rows = header.to_vec();
        let mut flush = |rows: &mut Vec<u8>| {
            let written = output.write_all(rows).and_then(|()| output.flush());
            rows.clear();
            written
                .map_err(|error| Failure::new(Part::Recording, format!("cannot write the samples: {error}")))
        };
        let mut start = RowStart::new(opening);
        self.read_ahead(&writers.buses(), |batch| {
            for (id, time, payload) in batch.iter() {
                start.set(time);
                for writer in writers.of(id) {
                    start.write(&mut rows);
                    writer.write(payload, &mut rows);
                }
                if rows.len() >= CHUNK {
                    flush(&mut rows)?;
                }
            }
            Ok(flush(&mut rows)?)
        })
    }
}

/// A row up to the end of its time.
struct RowStart {
    text: [u8; LONGEST_START],
    opening: usize,
    /// The whole seconds that it shows, and where their fraction is.
    seconds: Option<Nanos>,
    fraction: usize,
}

impl RowStart {
    const DECIMALS: usize = 9;

    fn new(opening: &[u8]) -> Self {
        let mut text = [0; LONGEST_START];
        text[..opening.len()].copy_from_slice(opening);
        Self { text, opening: opening.len(), seconds: None, fraction: 0 }
    }

    fn set(&mut self, time: Nanos) {
        if self.seconds.replace(time / SECOND) != self.seconds {
            let whole = format!("{}.", time / SECOND);
            self.fraction = self.opening + whole.len();
            self.text[self.opening..self.fraction].copy_from_slice(whole.as_bytes());
        }
        let mut rest = (time % SECOND) as u32;
        for digit in self.text[self.fraction..][..Self::DECIMALS].iter_mut().rev() {
            (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
    }

    fn write(&self, row: &mut Vec<u8>) {
        // A copy of a fixed length is several times as fast.
        let end = row.len() + self.fraction + Self::DECIMALS;
        row.extend_from_slice(&self.text);
        row.truncate(end);
    }
}

/// The rest of one parameter's rows, after their time.
struct Writer<'a> {
    param: &'a Param,
    format: Format,
    value_type: ValueType,
    /// What stands before the value, and after it while the status stays as it is.
    before: Vec<u8>,
    after: Vec<u8>,
    status: Option<Status>,
    /// Most values do not change from one message to the next, and writing them is the slow part.
    last: Result<Raw, Status>,
    /// Empty until a row repeats.
    repeated: Vec<u8>,
}

impl<'a> Writer<'a> {
    fn new(icd: &'a Icd, id: ParamId, format: Format) -> Self {
        let (param, path) = (&icd[id], icd.path(Element::Param(id)));
        let before = match format {
            Format::Csv => format!(",{},", csv_text(&path)),
            Format::Json => format!(",\"path\":{},\"value\":", json!(path)),
        };
        let (after, status, repeated) = Default::default();
        let (value_type, last) = (param.value_type(), Err(Status::NoData));
        Self { param, format, value_type, before: before.into(), after, status, last, repeated }
    }

    fn write(&mut self, payload: &[u8], row: &mut Vec<u8>) {
        let raw = self.param.layout.read(payload);
        let status = match raw.is_err() || matches!(self.param.auto, Some(Auto::Crc(_))) {
            true => self.param.decode(payload).1,
            false => self.param.layout.status(payload),
        };
        if self.status != Some(status) {
            self.set_status(status);
        }
        let is_same = raw == self.last;
        if is_same && !self.repeated.is_empty() {
            return row.extend_from_slice(&self.repeated);
        }
        let start = row.len();
        row.extend_from_slice(&self.before);
        self.write_value(&raw, row);
        row.extend_from_slice(&self.after);
        if is_same {
            self.repeated.extend_from_slice(&row[start..]);
        } else {
            self.repeated.clear();
            self.last = raw;
        }
    }

    #[cold]
    fn set_status(&mut self, status: Status) {
        let after = match self.format {
            Format::Csv => format!(",{}\n", status.name()),
            Format::Json => {
                format!(",\"unit\":{},\"status\":\"{}\"}}\n", json!(self.param.unit), status.name())
            }
        };
        (self.status, self.after) = (Some(status), after.into());
        self.repeated.clear();
    }

    fn write_value(&self, raw: &Result<Raw, Status>, row: &mut Vec<u8>) {
        let is_json = self.format == Format::Json;
        let mut put = |text: &str| row.extend_from_slice(text.as_bytes());
        let mut digits = ryu::Buffer::new();
        let mut put_real = |text: &str| put(text.strip_suffix(".0").unwrap_or(text));
        let value = match (raw, self.value_type) {
            (Err(_), _) => return put(if is_json { "null" } else { "" }),
            (&Ok(Raw::Float(real)), ValueType::Single) => return put_real(digits.format_finite(real as f32)),
            (&Ok(Raw::Int(whole)), ValueType::Integer { .. }) => Value::Int(whole),
            (Ok(raw), _) => self.param.value_of(raw.clone()),
        };
        match value {
            Value::Bool(flag) => put(if flag { "true" } else { "false" }),
            Value::Int(whole) => match i64::try_from(whole) {
                Ok(small) => put(itoa::Buffer::new().format(small)),
                Err(_) => put(itoa::Buffer::new().format(whole)),
            },
            Value::Float(real) if real.is_finite() => put_real(digits.format_finite(real)),
            _ if is_json => put(&json!(value).to_string()),
            Value::Float(real) => put(digits.format(real)),
            // Without the prefix, a spreadsheet takes 0012 or 1e10 for a number.
            Value::Text(ref text) if self.value_type == ValueType::Bytes => put(&format!("0x{text}")),
            Value::Text(ref text) => put(&csv_text(text)),
        }
        if let Some(name) = is_json.then(|| self.param.name_of(&value)).flatten() {
            put(&format!(",\"name\":{}", json!(name)));
        }
    }
}

/// Text from the wire must reach neither a spreadsheet as a formula nor a terminal as control codes.
pub(crate) fn csv_text(text: &str) -> String {
    let mut cell = String::from(if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" });
    for letter in text.chars() {
        if letter.is_control() { cell.extend(letter.escape_default()) } else { cell.push(letter) }
    }
    if cell.contains([',', ';', '"']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}
