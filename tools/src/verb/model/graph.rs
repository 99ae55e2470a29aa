//! `busctl model graph`

use avbus::Result;
use clap::{Args, ValueEnum};

use super::Subject;
use crate::output::SUCCESS;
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
    /// The language [default: dot]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
}

impl Graph {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let model = self.subject.load(context.builder)?;
        let text = match self.format.unwrap_or(Format::Dot) {
            Format::Dot => model.dot(),
            Format::Mermaid => model.mermaid(),
        };
        output.line(text.trim_end());
        output.data(serde_json::json!({ "text": text }));
        Ok(SUCCESS)
    }
}
