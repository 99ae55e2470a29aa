//! `busctl diff`

use std::path::PathBuf;

use avbus::Result;
use clap::Args;
use serde_json::json;

use crate::output::{FINDINGS, SUCCESS, message};
use crate::{Context, Output};

#[derive(Args)]
pub struct Diff {
    /// The earlier ICD
    old: PathBuf,
    /// The later one
    new: PathBuf,
}

impl Diff {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let (old, new) =
            (avbus::Bench::builder().icd(self.old).load_icd()?, context.builder.icd(self.new).load_icd()?);
        let changes = avbus_exchange::diff(&old, &new);
        changes.iter().for_each(|change| output.line(change));
        output.data(json!({ "changes": changes }));
        if changes.is_empty() {
            message("no differences");
        }
        Ok(if changes.is_empty() { SUCCESS } else { FINDINGS })
    }
}
