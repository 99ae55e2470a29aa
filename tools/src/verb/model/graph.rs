//! `busctl model graph`

use avbus::Result;
use clap::{Args, ValueEnum};

use super::Subject;
use crate::output::SUCCESS;
use crate::verb::icd_files::Destination;
use crate::{Context, Output};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    subject: Subject,
    /// The language [default: mermaid for a file that ends in .mmd or .mermaid, or else dot]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    destination: Destination,
}

impl Graph {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let model = self.subject.load(context.builder)?;
        let ending = self.destination.output.as_ref().and_then(|path| path.extension()).unwrap_or_default();
        let is_mermaid = ["mmd", "mermaid"].iter().any(|known| ending.eq_ignore_ascii_case(known));
        let text = match self.format.unwrap_or(if is_mermaid { Format::Mermaid } else { Format::Dot }) {
            Format::Dot => model.dot(),
            Format::Mermaid => model.mermaid(),
        };
        let written = self.destination.write(&text, output)?;
        output.data(written);
        Ok(SUCCESS)
    }
}
