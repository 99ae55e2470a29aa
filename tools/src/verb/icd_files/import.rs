//! `busctl import`

use std::path::PathBuf;

use avbus::{Reason, Refusal, Result};
use avbus_exchange::{Mapping, Remark, import};
use clap::Args;
use serde_json::json;

use super::Destination;
use crate::Output;
use crate::output::{SUCCESS, message};

const ANSWERS: &str = "What the file does not say";
const OWN_TERMS: &str = "Headings and words of your own";

#[derive(Args)]
pub struct Import {
    /// A CSV file or an XLSX workbook with one row a parameter, or VeriStand's XML for ARINC 429 or 664
    file: PathBuf,
    #[command(flatten)]
    destination: Destination,
    /// A TOML file that says the same as the options below, which override it
    #[arg(long, visible_alias = "map", value_name = "FILE")]
    mapping: Option<PathBuf>,
    /// Read only this sheet; repeat it for several
    #[arg(long, value_name = "NAME")]
    sheet: Vec<String>,

    /// The SUT's name [default: the column `sut`, or the file's name]
    #[arg(long, value_name = "NAME", help_heading = ANSWERS)]
    sut: Option<String>,
    /// The bus of rows that name none [default: AFDX, or the sheet's name]
    #[arg(long, value_name = "NAME", help_heading = ANSWERS)]
    bus: Option<String>,
    /// to-sut or from-sut, for one bus or all
    #[arg(long, value_name = "[BUS=]WAY", help_heading = ANSWERS)]
    direction: Vec<String>,
    /// high, low, 100M and the like, for one bus or all
    #[arg(long, value_name = "[BUS=]SPEED", help_heading = ANSWERS)]
    speed: Vec<String>,
    /// The number of the lowest bit
    #[arg(long, value_name = "0|1", help_heading = ANSWERS)]
    first_bit: Option<String>,
    /// The number of a message's first byte
    #[arg(long, value_name = "0|1", help_heading = ANSWERS)]
    first_byte: Option<String>,
    /// How labels are written
    #[arg(long, value_name = "octal|decimal|hex", help_heading = ANSWERS)]
    labels: Option<String>,
    /// Whether a BNR's bits include its sign, or that is bit 29 besides
    #[arg(long, value_name = "counted|separate", help_heading = ANSWERS)]
    sign: Option<String>,
    /// Who sends what the file calls Tx or Out
    #[arg(long, value_name = "sut|bench", help_heading = ANSWERS)]
    seen_from: Option<String>,
    /// Which gives a BNR's step, where the two nearly agree
    #[arg(long, value_name = "range|resolution", help_heading = ANSWERS)]
    step_from: Option<String>,
    /// Within how many bytes the bit of an AFDX bool counts
    #[arg(long, value_name = "1|4", help_heading = ANSWERS)]
    bool_bytes: Option<String>,
    /// Whether a message with an empty period has that of the one above
    #[arg(long, value_name = "above|aperiodic", help_heading = ANSWERS)]
    empty_period: Option<String>,
    /// A value for the empty cells of a column, as in port=sampling
    #[arg(long, value_name = "COLUMN=VALUE", help_heading = ANSWERS)]
    default: Vec<String>,

    /// What a heading means, as in 'Takt=period (ms)' or 'Notes=ignore'
    #[arg(long, value_name = "HEADING=COLUMN", help_heading = OWN_TERMS)]
    column: Vec<String>,
    /// What a word in a column means, as in sdi:4=any
    #[arg(long, value_name = "COLUMN:WORD=MEANING", help_heading = OWN_TERMS)]
    word: Vec<String>,
}

fn halves<'a>(split: Option<(&'a str, &'a str)>, usage: &str) -> Result<(&'a str, &'a str), Refusal> {
    split.ok_or_else(|| Refusal::new(Reason::Syntax, format!("write {usage}")))
}

impl Import {
    fn mapping(&self) -> Result<Mapping> {
        let mut mapping = self.mapping.as_ref().map(Mapping::read).transpose()?.unwrap_or_default();
        self.sheet.iter().for_each(|sheet| mapping.sheet(sheet));
        for (question, answer) in [
            ("first_bit", &self.first_bit),
            ("first_byte", &self.first_byte),
            ("labels", &self.labels),
            ("sign", &self.sign),
            ("seen_from", &self.seen_from),
            ("step_from", &self.step_from),
            ("bool_bytes", &self.bool_bytes),
            ("empty_period", &self.empty_period),
        ] {
            answer.iter().try_for_each(|answer| mapping.answer(question, answer))?;
        }
        for (column, name) in [("sut", &self.sut), ("bus", &self.bus)] {
            name.iter().try_for_each(|name| mapping.fallback(None, column, name))?;
        }
        for (column, given) in [("direction", &self.direction), ("speed", &self.speed)] {
            for text in given {
                let (bus, value) =
                    text.split_once('=').map_or((None, &**text), |(bus, value)| (Some(bus), value));
                mapping.fallback(bus, column, value)?;
            }
        }
        for text in &self.default {
            let (column, value) = halves(text.split_once('='), "--default COLUMN=VALUE")?;
            mapping.fallback(None, column, value)?;
        }
        for text in &self.column {
            let (heading, column) = halves(text.rsplit_once('='), "--column HEADING=COLUMN")?;
            mapping.column(heading, column)?;
        }
        for text in &self.word {
            let usage = "--word COLUMN:WORD=MEANING";
            let (column, rest) = halves(text.split_once(':'), usage)?;
            let (word, meaning) = halves(rest.rsplit_once('='), usage)?;
            mapping.word(column, word, meaning)?;
        }
        Ok(mapping)
    }

    pub fn run(self, output: &mut Output) -> Result<u8> {
        let tell = |notes: &[Remark]| notes.iter().for_each(|note| message(format_args!("note: {note}")));
        let imported = import(&self.file, &self.mapping()?).map_err(|error| {
            tell(&error.notes);
            output.data(&error);
            Refusal::new(Reason::Syntax, error.to_string())
        })?;
        tell(&imported.notes);
        let mut report = self.destination.write(&imported.toml, output)?;

        let (icd, sut) = (&imported.icd, &imported.icd.suts()[0].name);
        let messages = || icd.buses().flat_map(|(_, bus)| &bus.messages);
        let (buses, params) =
            (icd.buses().len(), messages().map(|message| message.params.len()).sum::<usize>());
        message(format_args!(
            "{sut}: imported (buses: {buses}, messages: {}, parameters: {params})",
            messages().count()
        ));
        report["suts"] =
            json!([{ "name": sut, "buses": buses, "messages": messages().count(), "parameters": params }]);
        (report["notes"], report["problems"]) = (json!(imported.notes), json!([]));
        output.data(report);
        Ok(SUCCESS)
    }
}
