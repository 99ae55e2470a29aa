//! `busctl export`

use std::path::PathBuf;

use avbus::Result;
use avbus_exchange::{Format, export};
use clap::Args;

use super::ecic::Link;
use super::save;
use crate::output::SUCCESS;
use crate::{Context, Output};

#[derive(Args)]
pub struct Export {
    /// The ICD of one SUT
    icd: PathBuf,
    /// The file to write, whose name ends in .csv or .xlsx. NAME.xml stands for the two ECIC files of an ED-247
    /// link, NAME-bench.xml and NAME-sut.xml
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    link: Link,
}

impl Export {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        if self.link.is_meant_by(&self.output)? {
            let icd = context.builder.icd(self.icd).load_icd()?;
            output.data(self.link.save(&icd, &self.output, self.overwrite)?);
            return Ok(SUCCESS);
        }
        let format = Format::of(&self.output)
            .map_err(|refusal| refusal.hint("let the name end in .csv or .xlsx or, for ED-247, in .xml"))?;
        let table = export(&context.builder.icd(self.icd).load_icd()?, format)?;
        output.data(save(&self.output, &table, self.overwrite)?);
        Ok(SUCCESS)
    }
}
