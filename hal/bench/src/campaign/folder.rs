//! The files that a campaign leaves: reproducers and reports.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use avbus_icd::time::to_seconds;
use avbus_icd::{Reason, Refusal};
use minijinja::context;

use super::fault::{Length, Planted};
use super::journal::Journal;
use super::trial::Trial;
use super::{Class, Summary};
use crate::recordings::csv_text;
use crate::report::render;
use crate::{Failure, Part};

const COLUMNS: [&str; 14] = [
    "run",
    "target",
    "kind",
    "argument",
    "network",
    "start",
    "length",
    "second fault",
    "class",
    "hits",
    "detected after",
    "check",
    "seen",
    "line",
];

pub(super) struct Folder(pub PathBuf);

fn is_ours(name: &str) -> bool {
    let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
    let is_numbered = stem.strip_prefix("finding-").is_some_and(|number| number.parse::<u64>().is_ok());
    stem == "campaign" && ["html", "json", "xml", "csv"].contains(&extension)
        || is_numbered && ["scenario", "pcapng"].contains(&extension)
}

impl Folder {
    pub fn failure(&self, error: impl std::fmt::Display) -> Failure {
        Failure::new(Part::Report, format!("cannot write to {}: {error}", self.0.display()))
    }

    fn results(&self) -> io::Result<Vec<PathBuf>> {
        fs::create_dir_all(&self.0)?;
        let paths = fs::read_dir(&self.0)?
            .map(|entry| entry.map(|entry| entry.path()))
            .collect::<io::Result<Vec<_>>>()?;
        Ok(paths
            .into_iter()
            .filter(|path| path.file_name().is_some_and(|name| is_ours(&name.to_string_lossy())))
            .collect())
    }

    pub fn is_finished(&self) -> bool {
        self.0.join("campaign.json").exists()
    }

    /// Removes an earlier campaign's reports and reproducers, if it `may`.
    pub fn clear(&self, may: bool) -> Result<(), Refusal> {
        let cannot = |error| Refusal::new(Reason::Unknown, self.failure(error).message);
        let results = self.results().map_err(cannot)?;
        if !may && (Journal::exists(&self.0) || !results.is_empty()) {
            let refusal = Refusal::new(
                Reason::Conflict,
                format!("{} has the files of another campaign", self.0.display()),
            );
            return Err(refusal.hint("choose another folder, or add --overwrite"));
        }
        results.iter().try_for_each(fs::remove_file).map_err(cannot)
    }

    /// Copies a file that the scenario names, so that a reproducer finds it beside itself.
    pub fn take_along(&self, from: &Path, name: &Path) -> Result<(), Failure> {
        let (from, to) = (from.join(name), self.0.join(name));
        match fs::read(&from).map(|bytes| (fs::read(&to).ok(), bytes)).map_err(|error| self.failure(error))? {
            (Some(there), bytes) if there == bytes => Ok(()),
            (Some(_), _) => {
                Err(self
                    .failure(format_args!("{} is there, and differs from the scenario's", name.display())))
            }
            (None, bytes) => to
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&to, bytes))
                .map_err(|error| self.failure(error)),
        }
    }

    pub fn table(&self) -> Result<Table, Failure> {
        let mut table = Table(BufWriter::new(
            File::create(self.0.join("campaign.csv")).map_err(|error| self.failure(error))?,
        ));
        table.write(COLUMNS).map(|()| table).map_err(|error| self.failure(error))
    }

    /// `paths` are the matrix's rows, in the order of the ICD.
    pub fn write_reports<'a>(
        &self,
        summary: &Summary,
        paths: impl Iterator<Item = &'a str>,
    ) -> Result<(), Failure> {
        let mut columns =
            Vec::from_iter(summary.matrix.values().flat_map(|row| row.keys()).collect::<BTreeSet<_>>());
        // The kinds that most elements have come first.
        columns.sort_by_key(|&column| {
            std::cmp::Reverse(summary.matrix.values().filter(|row| row.contains_key(column)).count())
        });
        let row = |path: &str| {
            let row = summary.matrix.get(path)?;
            let findings = Vec::from_iter(summary.findings.iter().filter(|finding| finding.target == path));
            let cell = |column: &&String| {
                let counts = row.get(*column)?;
                let (class, count) = counts.last_key_value()?;
                let words =
                    Vec::from_iter(counts.iter().rev().map(|(class, count)| format!("{count} {class}")));
                let finding = findings.iter().find(|finding| finding.kinds.contains(*column));
                Some(
                    context! { class, count, column, text => words.join(", "), reproducer => finding.map(|finding| &finding.reproducer) },
                )
            };
            let errors: u64 = row.values().filter_map(|counts| counts.get(&Class::BenchError)).sum();
            Some(context! { path, errors, findings, cells => Vec::from_iter(columns.iter().map(cell)) })
        };
        let mut shown = BTreeSet::new();
        let reproducers =
            summary.findings.iter().filter(|first| shown.insert(&first.reproducer)).map(|first| {
                let findings = Vec::from_iter(
                    summary.findings.iter().filter(|finding| finding.reproducer == first.reproducer),
                );
                context! {
                    is_accepted => findings.iter().all(|finding| finding.is_accepted),
                    findings,
                    plot => first.plot.clone().map(minijinja::Value::from_safe_string),
                    ..minijinja::Value::from_serialize(first)
                }
            });
        let page = context! {
            headline => summary.headline(),
            verdict => ["pass", "fail", "", "error"][usize::from(summary.exit_status())],
            rows => Vec::from_iter(paths.filter_map(row)),
            columns,
            reproducers => Vec::from_iter(reproducers),
            ..minijinja::Value::from_serialize(summary)
        };
        let write = |name, text: String| {
            fs::write(self.0.join(name), text + "\n").map_err(|error| self.failure(error))
        };
        for (name, template) in
            [("campaign.html", include_str!("campaign.html")), ("campaign.xml", include_str!("junit.xml"))]
        {
            write(name, render(template, page.clone()).map_err(|error| self.failure(error))?)?;
        }
        // Last, since it says that the campaign is over.
        write("campaign.json", serde_json::to_string_pretty(summary).map_err(|error| self.failure(error))?)
    }
}

/// One row for each run.
pub(super) struct Table(BufWriter<File>);

impl Table {
    pub fn add(&mut self, run: u64, faults: &[Planted], trial: &Trial) -> io::Result<()> {
        let (first @ Planted { entry, after, length }, second) = (&faults[0], faults.get(1));
        let length = match *length {
            Length::OneHit => "one hit".into(),
            Length::For(duration) => to_seconds(duration).to_string(),
            Length::ToTheEnd => "to the end".into(),
        };
        let cells: [&str; COLUMNS.len()] = [
            &(run + 1).to_string(),
            &entry.path,
            entry.kind,
            entry.argument.as_deref().unwrap_or_default(),
            entry.network.unwrap_or_default(),
            &to_seconds(*after).to_string(),
            &length,
            &second.map(Planted::to_string).unwrap_or_default(),
            &trial.class.to_string(),
            &trial.hits.to_string(),
            &trial.detected_after.map(|delay| to_seconds(delay).to_string()).unwrap_or_default(),
            trial.broken.first().map_or("", |check| check),
            &trial.seen,
            &first.to_string(),
        ];
        self.write(cells)
    }

    fn write(&mut self, cells: [&str; COLUMNS.len()]) -> io::Result<()> {
        let cell = |text: &str| if text.parse::<f64>().is_ok() { text.into() } else { csv_text(text) };
        writeln!(self.0, "{}", cells.map(cell).join(","))
    }

    pub fn close(mut self) -> io::Result<()> {
        self.0.flush()
    }
}
