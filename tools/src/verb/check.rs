//! `busctl check`

use std::path::PathBuf;

use avbus::icd::Element;
use avbus::{Error, Result};
use clap::Args;
use serde_json::json;

use crate::options::IcdOptions;
use crate::output::SUCCESS;
use crate::{Context, Output};

#[derive(Args)]
pub struct Check {
    /// The files, one for each SUT
    #[arg(value_name = "ICD")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    more: IcdOptions,
}

impl Check {
    pub fn run(mut self, context: Context, output: &mut Output) -> Result<u8> {
        self.more.icd.splice(..0, self.files);
        let icd = self.more.apply(context.builder).load_icd().inspect_err(|error| {
            if let Error::Files(problems) = error {
                output.data(json!({ "suts": [], "problems": problems }));
            }
        })?;
        let mut suts = Vec::new();
        for (place, sut) in icd.suts().iter().enumerate() {
            let (buses, messages) =
                (icd.children(Element::Sut(place)).len(), icd.messages(Element::Sut(place)));
            let params: usize = messages.iter().map(|&message| icd[message].params.len()).sum();
            output.line(format_args!(
                "{}: no problems (buses: {buses}, messages: {}, parameters: {params})",
                sut.name,
                messages.len()
            ));
            suts.push(
                json!({ "name": sut.name, "buses": buses, "messages": messages.len(), "parameters": params }),
            );
        }
        output.data(json!({ "suts": suts, "problems": [] }));
        Ok(SUCCESS)
    }
}
