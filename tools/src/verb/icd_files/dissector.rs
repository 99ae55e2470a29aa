//! `busctl dissector`

use std::path::PathBuf;

use avbus::Result;
use clap::Args;

use super::Destination;
use crate::options::IcdOptions;
use crate::output::SUCCESS;
use crate::{Context, Output};

#[derive(Args)]
pub struct Dissector {
    /// The ICDs, one for each SUT
    #[arg(value_name = "ICD")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    more: IcdOptions,
    #[command(flatten)]
    destination: Destination,
}

impl Dissector {
    pub fn run(mut self, context: Context, output: &mut Output) -> Result<u8> {
        self.more.icd.splice(..0, self.files);
        let icd = self.more.apply(context.builder).load_icd()?;
        let written = self.destination.write(&avbus_exchange::dissector(&icd), output)?;
        output.data(written);
        Ok(SUCCESS)
    }
}
