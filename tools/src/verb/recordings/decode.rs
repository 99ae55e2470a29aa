//! `busctl decode`

use std::io::{self, Write};
use std::path::PathBuf;

use avbus::Result;
use clap::Args;

use super::{ReadOptions, conclude, strs};
use crate::output::SUCCESS;
use crate::{Context, Output};

#[derive(Args)]
pub struct Decode {
    /// pcap, pcapng, IRIG 106 Chapter 10 or a text log, gzipped or not; - is standard input
    capture: PathBuf,
    /// Only the parameters at and beneath these
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
    #[command(flatten)]
    read: ReadOptions,
}

/// Standard output, and whether its reader has gone, as `head` does.
struct Stdout(bool);

impl Stdout {
    fn watch<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.inspect_err(|error| self.0 = error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.watch(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.watch(io::stdout().flush())
    }
}

impl Decode {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let capture = self.read.capture(&self.capture, true);
        let recording = self.read.apply(context.builder).open(capture)?;
        let (globs, mut stdout) = (strs(&self.globs), Stdout(false));
        let summary = match output.json {
            true => recording.write_json(&globs, &mut stdout),
            false => recording.write_csv(&globs, &mut stdout),
        };
        if stdout.0 { Ok(SUCCESS) } else { Ok(conclude(&summary?)) }
    }
}
