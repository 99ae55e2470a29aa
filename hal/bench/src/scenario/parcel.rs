//! A scenario on its way to a bench in another process, which may have none of its files.

use std::ops::Range;
use std::path::PathBuf;

use avbus_icd::file::Source;
use avbus_icd::{Reason, Refusal};
use serde::{Deserialize, Serialize};

use super::{Line, Scenario, Step};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parcel {
    pub name: String,
    text: String,
    /// The text as the sender read it, with what its files held. Without this, the bench reads the text itself.
    lines: Option<Vec<PackedLine>>,
}

type PackedLine = (usize, Option<String>, Range<usize>, Step);

impl Parcel {
    /// Takes a scenario in which nothing is unreadable.
    pub fn of(scenario: &Scenario) -> Self {
        let pack = |line: &Line| {
            (line.number, line.section.as_deref().map(Into::into), line.span.clone(), line.step.clone())
        };
        let (name, text) = (scenario.name().into(), scenario.source.text().into());
        Self { name, text, lines: Some(scenario.lines.iter().map(pack).collect()) }
    }

    pub fn open(self) -> Result<Scenario, Refusal> {
        let Self { name, text, lines } = self;
        let Some(lines) = lines else { return Ok(Scenario::from_text(&name, &text)) };
        if lines.iter().any(|(_, _, span, _)| text.get(span.clone()).is_none()) {
            return Err(Refusal::new(Reason::Syntax, format!("the `lines` of {name} are not in its text")));
        }
        let unpack = |(number, section, span, step): PackedLine| Line {
            number,
            section: section.map(Into::into),
            span,
            step,
        };
        let (source, lines) = (Source::new(name, text), lines.into_iter().map(unpack).collect());
        Ok(Scenario { source, folder: PathBuf::new(), lines, unreadable: Vec::new() })
    }
}
