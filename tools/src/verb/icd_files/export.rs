//! `busctl export`

use std::path::PathBuf;

use avbus::Result;
use avbus_exchange::{Format, export};
use clap::Args;

use super::save;
use crate::output::SUCCESS;
use crate::{Context, Output};

#[derive(Args)]
pub struct Export {
    /// The ICD of one SUT
    icd: PathBuf,
    /// The file to write, whose name ends in .csv or .xlsx
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    overwrite: bool,
}

impl Export {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let format = Format::of(&self.output)?;
        let table = export(&context.builder.icd(self.icd).load_icd()?, format)?;
        output.data(save(&self.output, &table, self.overwrite)?);
        Ok(SUCCESS)
    }
}
