//! What a user says about a file that the file does not say itself.

use std::collections::HashMap;
use std::path::Path;

use avbus_icd::file::cell::shown;
use avbus_icd::file::{Item, Problems, Source, Table, read_toml};
use avbus_icd::{Reason, Refusal, Value, suggest};

use super::heading::{Heading, Style, squeezed};
use crate::column::{Column, Kind};

/// Each question, with its answers.
const QUESTIONS: [(&str, &[&str]); 8] = [
    ("first_bit", &["0", "1"]),
    ("first_byte", &["0", "1"]),
    ("labels", &["octal", "decimal", "hex"]),
    ("sign", &["counted", "separate"]),
    ("seen_from", &["sut", "bench"]),
    ("step_from", &["range", "resolution"]),
    ("bool_bytes", &["4", "1"]),
    ("empty_period", &["above", "aperiodic"]),
];

/// A company's own headings and words, values for empty cells, and answers to what an import cannot know.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    answers: HashMap<&'static str, &'static str>,
    /// By their lower case. `None` leaves a column out.
    columns: HashMap<String, Option<Heading>>,
    words: HashMap<Column, HashMap<String, String>>,
    pub(super) defaults: Vec<Fallback>,
    pub(super) sheets: Vec<String>,
}

/// What stands for an empty cell, on one bus or on all.
#[derive(Clone, Debug)]
pub(super) struct Fallback {
    pub bus: Option<String>,
    pub heading: Heading,
    pub text: String,
}

fn known(column: &str) -> Result<Heading, Refusal> {
    Heading::parse(column).ok_or_else(|| {
        Refusal::new(Reason::Unknown, format!("there is no column {}", shown(column)))
            .hint(suggest(column, Column::ALL.iter().map(|column| column.name())))
    })
}

fn folded(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ").to_lowercase()
}

impl Mapping {
    /// Reads a mapping file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Problems> {
        read_toml(&Source::read(path.as_ref())?, |top| {
            let (mut mapping, questions) = (Self::default(), QUESTIONS.map(|(question, _)| question));
            top.allow(&[&["format", "sheets", "columns", "words", "defaults", "bus"], &questions]);
            let answers = questions.into_iter().filter_map(|question| top.get(question));
            each(answers, |question, answer| mapping.answer(question, answer));
            let sheets = top.get("sheets").and_then(|item| item.list()).unwrap_or_default();
            sheets.iter().filter_map(Item::text).for_each(|sheet| mapping.sheet(sheet));
            each(within(top, "columns"), |heading, column| mapping.column(heading, column));
            each(within(top, "defaults"), |column, text| mapping.fallback(None, column, text));
            for table in within(top, "words").filter_map(|item| item.table()) {
                each(table.items(), |word, meaning| mapping.word(table.name(), word, meaning));
            }
            for table in within(top, "bus").filter_map(|item| item.table()) {
                each(table.items(), |column, text| mapping.fallback(Some(table.name()), column, text));
            }
            mapping
        })
    }

    /// Answers a question, as in `("first_bit", "0")` or `("labels", "octal")`. What a heading says comes first.
    pub fn answer(&mut self, question: &str, answer: &str) -> Result<(), Refusal> {
        let (question, answers) =
            QUESTIONS.into_iter().find(|&(known, _)| known == question).ok_or_else(|| {
                Refusal::new(Reason::Unknown, format!("there is no question {}", shown(question)))
                    .hint(suggest(question, QUESTIONS.map(|(known, _)| known)))
            })?;
        let answer =
            answers.iter().find(|known| known.eq_ignore_ascii_case(answer.trim())).ok_or_else(|| {
                Refusal::new(Reason::Unknown, format!("`{question}` cannot be {}", shown(answer)))
                    .hint(format!("it is {}", answers.join(" or ")))
            })?;
        self.answers.insert(question, answer);
        Ok(())
    }

    /// Says what the column under `heading` is, as in `"period (ms)"`. `"ignore"` leaves it out.
    pub fn column(&mut self, heading: &str, column: &str) -> Result<(), Refusal> {
        let meaning = if squeezed(column) == "ignore" { None } else { Some(known(column)?) };
        self.columns.insert(folded(heading), meaning);
        Ok(())
    }

    /// Reads `word`, in any letter case, as `meaning` wherever it fills a cell of `column`.
    pub fn word(&mut self, column: &str, word: &str, meaning: &str) -> Result<(), Refusal> {
        self.words.entry(known(column)?.column).or_default().insert(folded(word), meaning.into());
        Ok(())
    }

    /// Gives `column` a value where the file has none, on one bus or on all.
    pub fn fallback(&mut self, bus: Option<&str>, column: &str, text: &str) -> Result<(), Refusal> {
        let (bus, heading) = (bus.map(String::from), known(column)?);
        let is_fixed =
            matches!(heading.column, Column::BusType | Column::Vl | Column::Message | Column::Param);
        if is_fixed || bus.is_some() && matches!(heading.column, Column::Sut | Column::Bus) {
            let message = format!(
                "`{}` cannot have a default{}",
                heading.column.name(),
                if is_fixed { "" } else { " on one bus" }
            );
            return Err(Refusal::new(Reason::Unsupported, message).hint("give the file a column for it"));
        }
        self.defaults.retain(|other| (&other.bus, other.heading.column) != (&bus, heading.column));
        self.defaults.push(Fallback { bus, heading, text: text.trim().into() });
        // That of one bus goes before that of all.
        self.defaults.sort_by_key(|fallback| fallback.bus.is_none());
        Ok(())
    }

    /// Reads this sheet of a workbook. With none named, all are read.
    pub fn sheet(&mut self, name: &str) {
        self.sheets.push(name.into());
    }

    pub(super) fn answer_to(&self, question: &str) -> Option<&'static str> {
        self.answers.get(question).copied()
    }

    /// What the mapping says about a heading, if anything.
    pub(super) fn heading(&self, text: &str) -> Option<Option<Heading>> {
        self.columns.get(&folded(text)).copied()
    }

    pub(super) fn meaning(&self, column: Column, text: &str) -> Option<&str> {
        self.words.get(&column)?.get(&folded(text)).map(String::as_str)
    }

    /// Fills in what a heading leaves open.
    pub(super) fn complete(&self, Heading { column, style }: Heading) -> Style {
        let answer = |question| self.answer_to(question);
        let first = answer(if column.kind() == Kind::Byte { "first_byte" } else { "first_bit" });
        let labels = answer("labels").filter(|_| column.kind() == Kind::Label);
        let radix = |labels| match labels {
            "octal" => 8,
            "hex" => 16,
            _ => 10,
        };
        Style {
            unit: style.unit,
            radix: style.radix.or(labels.map(radix)),
            first: style.first.or(first.map(|first| u8::from(first == "1"))),
            sign_counted: style.sign_counted.or(answer("sign").map(|sign| sign == "counted")),
            in_container: style.in_container.or(answer("bool_bytes").map(|bytes| bytes == "4")),
        }
    }
}

fn within<'a>(table: Table<'a>, key: &str) -> impl Iterator<Item = Item<'a>> + use<'a> {
    table.get(key).and_then(|item| item.table()).into_iter().flat_map(|table| table.items())
}

/// Hands on each key with its value as text.
fn each<'a>(items: impl Iterator<Item = Item<'a>>, mut take: impl FnMut(&str, &str) -> Result<(), Refusal>) {
    for (item, value) in items.filter_map(|item| Some((item, item.value()?))) {
        let text = if let Value::Text(text) = value { text } else { value.to_string() };
        item.accept(take(item.key(), &text));
    }
}
