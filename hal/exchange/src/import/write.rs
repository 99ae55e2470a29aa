//! Writing a draft as TOML, and tracing what the loader finds in that back to its cells.

use std::fmt::{Display, Write};

use avbus_icd::file::{Problem, Source};
use avbus_icd::schema::{afdx::Afdx, arinc429::Arinc429};
use avbus_icd::{Icd, Reason, Refusal, Value, time};

use super::cell::fit_name;
use super::draft::Draft;
use super::node::{Fact, Node};
use super::remark::{ImportError, Log, Place, wrong};
use crate::column::Column;
use crate::text;

pub(super) struct Key {
    name: &'static str,
    value: Spelling,
    place: Place,
}

enum Spelling {
    Plain(String),
    Table(Keys),
}

/// The keys of one table, each with the cell that it comes from.
#[derive(Default)]
pub(super) struct Keys(pub Vec<Key>);

impl Keys {
    /// Adds a value that is TOML already.
    pub fn raw(&mut self, name: &'static str, value: impl Display, place: Place) {
        self.0.push(Key { name, value: Spelling::Plain(value.to_string()), place });
    }

    pub fn add(&mut self, name: &'static str, value: &Value, place: Place) {
        self.0.push(Key { name, value: Spelling::Plain(text::toml(value)), place });
    }

    pub fn text(&mut self, name: &'static str, value: &str, place: Place) {
        self.raw(name, text::string(value), place);
    }

    pub fn pair(&mut self, name: &'static str, [one, other]: [impl Display; 2], place: Place) {
        self.raw(name, format_args!("[{one}, {other}]"), place);
    }

    /// Adds a table, unless it is empty.
    pub fn table(&mut self, name: &'static str, inner: Self) {
        if let Some(place) = inner.0.first().map(|first| first.place) {
            self.0.push(Key { name, value: Spelling::Table(inner), place });
        }
    }

    fn of<T>(node: &Node<T>, log: &mut Log) -> Self {
        let mut facts =
            Vec::from_iter(node.facts.iter().filter_map(|fact| Some((fact, fact.value.as_ref()?))));
        facts.sort_by_key(|(fact, _)| fact.column);
        let mut keys = Self::default();
        for (&Fact { column, place, .. }, value) in facts {
            let other = match column {
                Column::SourcePort => Column::DestinationPort,
                Column::DestinationPort => Column::SourcePort,
                Column::MinInterval => Column::MaxInterval,
                Column::MaxInterval => Column::MinInterval,
                Column::Equipment if let Value::Int(id @ 0..) = value => {
                    keys.raw("equipment", format_args!("{id:#06x}"), place);
                    continue;
                }
                _ => {
                    keys.add(column.name(), value, place);
                    continue;
                }
            };
            match (column, node.value(other)) {
                (_, None) => {
                    let message =
                        format!("{} has a `{}`, but no `{}`", node.name, column.name(), other.name());
                    log.add(place.refuses(wrong(message, fill_in(other.name()))));
                }
                (Column::SourcePort, Some(destination)) => keys.pair("udp", [value, destination], place),
                (Column::MinInterval, Some(most)) => {
                    // In hertz, the least rate is the greatest interval. Equal limits would let no real word pass.
                    let mut ends = [value, most];
                    ends.sort_by_key(|end| time::parse(&end.to_string()).ok());
                    let is_period = value == most
                        && node.fact(Column::Period).is_some_and(|period| period.place == place);
                    if !is_period {
                        keys.pair("interval", ends.map(text::toml), place);
                    }
                }
                _ => {}
            }
        }
        keys
    }
}

fn fill_in(column: &str) -> String {
    format!("fill in the column `{column}`, or give all one value with --default {column}=VALUE")
}

/// TOML, with the offset at which each cell's part of it starts.
#[derive(Default)]
struct Writer {
    toml: String,
    origins: Vec<(usize, Place)>,
}

impl Writer {
    fn put(&mut self, place: Place, text: impl Display) {
        self.origins.push((self.toml.len(), place));
        let _ = write!(self.toml, "{text}");
    }

    fn key(&mut self, key: &Key) {
        self.put(key.place, format_args!("{} = ", key.name));
        match &key.value {
            Spelling::Plain(value) => self.toml.push_str(value),
            Spelling::Table(keys) => self.inline(keys),
        }
    }

    fn inline(&mut self, keys: &Keys) {
        for (at, key) in keys.0.iter().enumerate() {
            self.toml.push_str(if at == 0 { "{ " } else { ", " });
            self.key(key);
        }
        self.toml.push_str(if keys.0.is_empty() { "{}" } else { " }" });
    }

    fn lines(&mut self, keys: &Keys) {
        for key in &keys.0 {
            self.key(key);
            self.toml.push('\n');
        }
    }

    fn entry<T>(&mut self, node: &Node<T>, keys: &Keys) {
        self.put(node.place, format_args!("{} = ", text::key(&node.name)));
        self.inline(keys);
        self.toml.push('\n');
    }

    fn draft(&mut self, draft: &Draft<'_>, sut: &str, log: &mut Log) {
        self.put(Place::default(), format_args!("format = 1\nsut = {}\n", text::string(sut)));
        for bus in &draft.buses.nodes {
            let path = format!("bus.{}", text::key(&bus.name));
            self.put(bus.place, format_args!("\n[{path}]\ntype = \"{}\"\n", bus.within.bus_type.name));
            self.lines(&Keys::of(bus, log));
            if !bus.within.links.nodes.is_empty() {
                self.put(bus.place, format_args!("\n[{path}.vl]\n"));
                bus.within.links.nodes.iter().for_each(|link| self.entry(link, &Keys::of(link, log)));
            }
            for message in &bus.within.messages.nodes {
                let path = format!("{path}.message.{}", text::key(&message.name));
                self.put(message.place, format_args!("\n[{path}]\n"));
                self.lines(&Keys::of(message, log));
                let params = &message.within.nodes;
                if params.len() > 1 {
                    self.put(message.place, format_args!("\n[{path}.param]\n"));
                }
                for param in params {
                    self.toml.push_str(if params.len() > 1 { "" } else { "param." });
                    self.entry(param, &param.within);
                }
            }
        }
    }

    /// The place in the imported file that is to blame for a problem in the TOML.
    fn origin(&self, line_starts: &[usize], problem: &Problem) -> Place {
        let line = line_starts.get(problem.line.saturating_sub(1)).copied().unwrap_or(0);
        let offset = line
            + self.toml[line..]
                .chars()
                .take(problem.column.saturating_sub(1))
                .map(char::len_utf8)
                .sum::<usize>();
        let after = self.origins.partition_point(|&(start, _)| start <= offset);
        after.checked_sub(1).map(|at| self.origins[at].1).unwrap_or_default()
    }
}

/// The TOML of a draft, once the loader has accepted it. The SUT is called `stem` if nothing names it.
pub(super) fn checked(draft: &Draft<'_>, stem: &str, log: &mut Log) -> Result<(String, Icd), ImportError> {
    if draft.buses.nodes.is_empty() {
        return Err(log.fail(Place::default(), Refusal::new(Reason::Unknown, "there is nothing to import")));
    }
    let sut = match (draft.given(Column::Sut), draft.sut.value(Column::Sut)) {
        (Some(given), _) => given.into(),
        (None, Some(Value::Text(named))) => named.clone(),
        _ => fit_name(stem),
    };
    let mut writer = Writer::default();
    writer.draft(draft, &sut, log);
    log.check()?;
    match Icd::load(&[Source::new("", &*writer.toml)], &[&Afdx, &Arinc429]) {
        Ok(icd) => Ok((writer.toml, icd)),
        Err(problems) => {
            let ends = writer.toml.match_indices('\n').map(|(at, _)| at + 1);
            let line_starts = Vec::from_iter([0].into_iter().chain(ends));
            problems.0.into_iter().for_each(|problem| {
                log.add(writer.origin(&line_starts, &problem).refuses(for_a_table(problem)))
            });
            Err(log.failure())
        }
    }
}

/// The loader speaks of keys, where the user has columns.
fn for_a_table(Problem { message, hint, .. }: Problem) -> Refusal {
    let key = message.rsplit('`').nth(1).unwrap_or_default();
    match key {
        "udp" if message.contains(" needs `") => {
            wrong(&message, "fill in the columns `source_port` and `destination_port`")
        }
        _ if message.contains(" needs `") => wrong(&message, fill_in(key)),
        _ if message.starts_with("unknown key") => wrong(
            format!("`{key}` does not apply to this type"),
            "empty the cell, or see that its heading is read rightly",
        ),
        _ => Refusal { hint, ..Refusal::new(Reason::Conflict, message) },
    }
}
