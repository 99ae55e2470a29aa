//! The samples of a recording: as values, or as rows of CSV or JSON.

use std::io::{self, Write};
use std::ops::ControlFlow;

use avbus_icd::time::SECOND;
use avbus_icd::{Auto, Element, Icd, Nanos, Param, ParamId, Raw, Status, Value, ValueType};

use super::selection::{ByMessage, params};
use super::{Entry, Recording, Summary};
use crate::{Failure, Part, Result};

const CHUNK: usize = 64 << 10;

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
        let (mut rows, mut written) = (header.to_vec(), Ok(()));
        let mut flush = |rows: &mut Vec<u8>| -> io::Result<()> {
            output.write_all(rows)?;
            rows.clear();
            output.flush()
        };
        let summary = self.read_buses(&writers.buses(), |entry| {
            if let Entry::Message { id, time, payload } = entry {
                // The rows of one message begin alike.
                let mut start = rows.len()..rows.len();
                for writer in writers.of(id) {
                    if start.is_empty() {
                        rows.extend_from_slice(opening);
                        write_seconds(time, &mut rows);
                        start.end = rows.len();
                    } else {
                        rows.extend_from_within(start.clone());
                    }
                    writer.write(payload, &mut rows);
                }
            }
            if rows.len() >= CHUNK || matches!(entry, Entry::Pause) {
                written = flush(&mut rows);
            }
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        // What came before a bad line is still written, but no header by itself.
        let written =
            written.and_then(|()| if summary.is_err() && rows == header { Ok(()) } else { flush(&mut rows) });
        written
            .map_err(|error| Failure::new(Part::Recording, format!("cannot write the samples: {error}")))?;
        Ok(summary?)
    }
}

fn write_seconds(time: Nanos, row: &mut Vec<u8>) {
    let mut digits = itoa::Buffer::new();
    row.extend_from_slice(digits.format(time / SECOND).as_bytes());
    // A leading 1 keeps the zeros of the fraction, and then makes way for the point.
    let point = row.len();
    row.extend_from_slice(digits.format(SECOND + time % SECOND).as_bytes());
    row[point] = b'.';
}

/// The rest of one parameter's rows, after their time.
struct Writer<'a> {
    param: &'a Param,
    format: Format,
    /// What stands before the value, and between it and the status.
    before: Vec<u8>,
    after: Vec<u8>,
    is_single: bool,
    has_crc: bool,
    /// Most values do not change from one message to the next, and writing them is the slow part.
    last: Option<Raw>,
    last_text: Vec<u8>,
}

impl<'a> Writer<'a> {
    fn new(icd: &'a Icd, id: ParamId, format: Format) -> Self {
        let (param, path) = (&icd[id], icd.path(Element::Param(id)));
        let (before, after) = match format {
            Format::Csv => (format!(",{},", csv_text(&path)), ",".into()),
            Format::Json => (
                format!(",\"path\":{},\"value\":", serde_json::json!(path)),
                format!(",\"unit\":{},\"status\":\"", serde_json::json!(param.unit)),
            ),
        };
        Self {
            param,
            format,
            before: before.into(),
            after: after.into(),
            is_single: param.value_type() == ValueType::Single,
            has_crc: matches!(param.auto, Some(Auto::Crc(_))),
            last: None,
            last_text: Vec::new(),
        }
    }

    fn write(&mut self, payload: &[u8], row: &mut Vec<u8>) {
        let raw = self.param.layout.read(payload).ok();
        let status = match raw.is_none() || self.has_crc {
            true => self.param.decode(payload).1,
            false => self.param.layout.status(payload),
        };
        if raw != self.last || self.last_text.is_empty() {
            self.last_text.clone_from(&self.before);
            self.write_value(raw.clone());
            self.last_text.extend_from_slice(&self.after);
            self.last = raw;
        }
        row.extend_from_slice(&self.last_text);
        row.extend_from_slice(status.name().as_bytes());
        if self.format == Format::Json {
            row.extend_from_slice(b"\"}");
        }
        row.push(b'\n');
    }

    fn write_value(&mut self, raw: Option<Raw>) {
        let is_json = self.format == Format::Json;
        let mut put = |text: &str| self.last_text.extend_from_slice(text.as_bytes());
        let mut digits = ryu::Buffer::new();
        let mut put_real = |text: &str| put(text.strip_suffix(".0").unwrap_or(text));
        let value = match raw {
            None => return put(if is_json { "null" } else { "" }),
            Some(Raw::Float(real)) if self.is_single => return put_real(digits.format_finite(real as f32)),
            Some(raw) => self.param.value_of(raw),
        };
        match value {
            Value::Bool(flag) => put(if flag { "true" } else { "false" }),
            Value::Int(whole) => match i64::try_from(whole) {
                Ok(small) => put(itoa::Buffer::new().format(small)),
                Err(_) => put(itoa::Buffer::new().format(whole)),
            },
            Value::Float(real) if real.is_finite() => put_real(digits.format_finite(real)),
            _ if is_json => put(&serde_json::json!(value).to_string()),
            Value::Float(real) => put(digits.format(real)),
            // Without the prefix, a spreadsheet takes 0012 or 1e10 for a number.
            Value::Text(ref text) if self.param.value_type() == ValueType::Bytes => put(&format!("0x{text}")),
            Value::Text(ref text) => put(&csv_text(text)),
        }
        if let Some(name) = is_json.then(|| self.param.name_of(&value)).flatten() {
            put(&format!(",\"name\":{}", serde_json::json!(name)));
        }
    }
}

/// Text from the wire must reach neither a spreadsheet as a formula nor a terminal as control codes.
fn csv_text(text: &str) -> String {
    let mut cell = String::from(if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" });
    for letter in text.chars() {
        if letter.is_control() { cell.extend(letter.escape_default()) } else { cell.push(letter) }
    }
    if cell.contains([',', ';', '"']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}
