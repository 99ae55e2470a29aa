//! The options of a recording.

use std::path::PathBuf;

use avbus::Builder;
use clap::Args;

#[derive(Args)]
pub struct RecordOptions {
    /// Record traffic, commands and faults to a pcapng file
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Let the recording replace an existing file
    #[arg(long, requires = "record")]
    overwrite: bool,
}

impl RecordOptions {
    pub fn apply(self, builder: Builder) -> Builder {
        let builder = self.record.into_iter().fold(builder, Builder::record);
        if self.overwrite { builder.overwrite() } else { builder }
    }
}
