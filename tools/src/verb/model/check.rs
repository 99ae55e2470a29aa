//! `busctl model check`

use avbus::model::FindingKind;
use avbus::{Error, Result};
use clap::Args;
use serde_json::json;

use super::Subject;
use crate::output::{FINDINGS, SUCCESS};
use crate::{Context, Output};

#[derive(Args)]
#[group(id = "model_check")]
pub struct Check {
    #[command(flatten)]
    subject: Subject,
}

impl Check {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let model = self.subject.load(context.builder).inspect_err(|error| {
            if let Error::Files(problems) = error {
                output.data(json!({ "findings": [], "problems": problems }));
            }
        })?;
        let check = model.check();
        check.findings.iter().for_each(|finding| output.line(format_args!("{finding}\n")));
        let count =
            |is: fn(FindingKind) -> bool| check.findings.iter().filter(|finding| is(finding.kind)).count();
        let (errors, undecided) =
            (count(FindingKind::is_error), count(|kind| kind == FindingKind::Undecided));
        let summary = match check.findings.len() {
            0 => "no problems".into(),
            all => {
                format!("errors: {errors}, warnings: {}, undecided: {undecided}", all - errors - undecided)
            }
        };
        output.line(format_args!(
            "{}: {summary} (states: {}, independent parts: {})",
            model.name(),
            check.states,
            check.parts
        ));
        output.data(json!({ "findings": check.findings, "problems": [], "states": check.states, "parts": check.parts }));
        Ok(if check.has_errors() { FINDINGS } else { SUCCESS })
    }
}
