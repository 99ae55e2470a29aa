//! `busctl receive`

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use avbus::icd::Nanos;
use avbus::verbs::duration;
use avbus::{Bench, Reason, Refusal, Result};
use clap::Args;

use crate::output::{FINDINGS, SUCCESS, message};
use crate::{Context, Output};

#[derive(Args)]
pub struct Receive {
    /// A queuing, SAP or echo message
    message: String,
    /// Wait this long for one
    #[arg(long, value_name = "D", value_parser = duration, default_value = "0s")]
    within: Nanos,
    /// Write its bytes to this new file, in place of printing them in hex
    #[arg(long)]
    file: Option<PathBuf>,
}

impl Receive {
    pub fn run(self, context: &Context, output: &mut Output) -> Result<u8> {
        let bench = Bench::connect(context.socket()?)?;
        let queue = bench.rx_message(&self.message)?;
        let cannot_write = |path: &PathBuf, error| {
            Refusal::new(Reason::Conflict, format!("cannot write {}: {error}", path.display()))
        };
        // Before the message is taken, which cannot be undone.
        let file = self
            .file
            .as_ref()
            .map(|path| File::create_new(path).map_err(|error| cannot_write(path, error)))
            .transpose()?;

        let received = queue.receive(Duration::from_nanos(self.within));
        let Ok(Some(received)) = received else {
            self.file.iter().for_each(|path| drop(std::fs::remove_file(path)));
            received?;
            message(format_args!("no {} is waiting", queue.path()));
            return Ok(FINDINGS);
        };
        match file.zip(self.file) {
            Some((mut file, path)) => {
                file.write_all(&received.payload).map_err(|error| cannot_write(&path, error))?
            }
            None => output.line(hex::encode(&received.payload)),
        }
        output.data(received);
        Ok(SUCCESS)
    }
}
