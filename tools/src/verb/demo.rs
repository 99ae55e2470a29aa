//! `busctl demo`

use avbus::{Result, Scenario, demo, model::ModelFile};
use clap::Args;

use crate::options::RecordOptions;
use crate::{Context, Output};

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    recording: RecordOptions,
}

impl Demo {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let builder =
            context.builder.icd_text("fws.toml", demo::ICD).model(ModelFile::text("fws.model", demo::MODEL));
        let bench = self.recording.apply(builder).hold().start()?;
        output.line("A flight warning system on AFDX and ARINC 429, tested in virtual time.");
        super::run::play(bench, &[Scenario::from_text("demo.scenario", demo::SCENARIO)], None, output)
    }
}
