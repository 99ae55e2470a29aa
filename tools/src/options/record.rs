//! The options of a recording.

use std::path::PathBuf;
use std::time::Duration;

use avbus::icd::Nanos;
use avbus::verbs::duration;
use avbus::{Builder, Reason, Refusal};
use clap::Args;

#[derive(Args)]
pub struct RecordOptions {
    /// Record traffic, commands and faults to a pcapng file
    #[arg(long, value_name = "FILE", help_heading = "Recording")]
    pub record: Option<PathBuf>,
    /// Start the recording when this expression first becomes true
    #[arg(long, value_name = "EXPR", requires = "record", help_heading = "Recording")]
    record_when: Option<String>,
    /// Keep this much from before that
    #[arg(long, value_name = "D", value_parser = duration, default_value = "10s", requires = "record_when")]
    #[arg(help_heading = "Recording")]
    record_before: Nanos,
    /// End the recording this long after that, or after the start
    #[arg(long, value_name = "D", value_parser = duration, requires = "record", help_heading = "Recording")]
    record_for: Option<Nanos>,
    /// Record to numbered files of up to this size, such as 100MB
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "record", help_heading = "Recording")]
    record_size: Option<u64>,
    /// Keep only the latest so many of those files
    #[arg(long, value_name = "N", requires = "record_size", help_heading = "Recording")]
    record_keep: Option<u64>,
    /// Let the recording replace an existing file
    #[arg(long, requires = "record", help_heading = "Recording")]
    overwrite: bool,
}

fn size(text: &str) -> Result<u64, Refusal> {
    let lower = text.to_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let units = [
        ("", 1e0),
        ("k", 1e3),
        ("m", 1e6),
        ("g", 1e9),
        ("ki", 1024.0),
        ("mi", 1048576.0),
        ("gi", 1073741824.0),
    ];
    let unit = units.iter().find(|(name, _)| *name == unit.strip_suffix('b').unwrap_or(unit));
    let bytes =
        number.trim().parse().ok().zip(unit).map(|(number, (_, unit)): (f64, _)| (number * unit) as u64);
    bytes.ok_or_else(|| Refusal::new(Reason::Syntax, "write a size such as 500kB, 100MB or 2GiB"))
}

impl RecordOptions {
    pub fn apply(self, builder: Builder) -> Builder {
        let before = Duration::from_nanos(self.record_before);
        let builder = self.record.into_iter().fold(builder, Builder::record);
        let builder =
            self.record_when.into_iter().fold(builder, |builder, when| builder.record_when(when, before));
        let builder =
            self.record_for.map(Duration::from_nanos).into_iter().fold(builder, Builder::record_for);
        let builder = self
            .record_size
            .iter()
            .fold(builder, |builder, &size| builder.record_rotating(size, self.record_keep));
        if self.overwrite { builder.overwrite() } else { builder }
    }
}
