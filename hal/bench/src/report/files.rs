//! Reports as files: JSON, JUnit and HTML.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use avbus_engine::Verdict;
use avbus_icd::time::{show, to_seconds};
use avbus_icd::{Kind, Reason, Refusal};
use minijinja::{AutoEscape, Environment, Value, context};

use super::{Report, Results, Usage};
use crate::{Failure, Part, Result};

/// Each report has this near its start, so that no other file is ever replaced by one.
const MARK: &str = "avbus report";

/// Where to write the reports of a run. A file is replaced only if it is an earlier report.
#[derive(Clone, Debug, Default)]
pub struct ReportFiles {
    /// For programs.
    pub json: Option<PathBuf>,
    /// For a CI server. Whatever did not pass is a failure there, or an error; nothing counts as skipped.
    pub junit: Option<PathBuf>,
    /// One page for people, which needs no other file. It has plots if [the bench kept them](crate::Bench::keep_plots).
    pub html: Option<PathBuf>,
}

impl ReportFiles {
    /// All three: `stem` with `.json`, `.xml` and `.html`.
    pub fn all(stem: &Path) -> Self {
        let [json, junit, html] = ["json", "xml", "html"].map(|kind| Some(stem.with_added_extension(kind)));
        Self { json, junit, html }
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.json, &self.junit, &self.html].into_iter().flatten()
    }

    /// Makes sure before a run that they can be written, and empties them, so that an old pass cannot outlive it.
    pub fn prepare(&self) -> Result<()> {
        for (place, path) in self.paths().enumerate() {
            let name = path.display();
            let cannot =
                |error: io::Error| Refusal::new(Reason::Unknown, format!("cannot write {name}: {error}"));
            let mut start = Vec::new();
            if path.is_file() {
                File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).map_err(cannot)?;
            }
            if !start.is_empty() && !String::from_utf8_lossy(&start).contains(MARK) {
                let refusal = Refusal::new(Reason::Conflict, format!("{name} exists, and is no report"));
                return Err(refusal.hint("choose another name").into());
            }
            if self.paths().take(place).any(|other| other == path) {
                return Err(Refusal::new(Reason::Conflict, format!("{name} is named for two reports")).into());
            }
            path.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| File::create(path))
                .map_err(cannot)?;
        }
        Ok(())
    }

    /// Writes them.
    pub fn write(&self, results: &Results) -> Result<()> {
        self.prepare()?;
        let json = || {
            let report = serde_json::json!({ "format": MARK, "version": 1, "results": results });
            serde_json::to_string_pretty(&report).map_err(io::Error::other)
        };
        let kinds: [(_, &dyn Fn() -> io::Result<String>); 3] = [
            (&self.json, &json),
            (&self.junit, &|| results.junit().map_err(io::Error::other)),
            (&self.html, &|| results.html().map_err(io::Error::other)),
        ];
        for (path, text) in kinds.into_iter().filter_map(|(path, text)| Some((path.as_ref()?, text))) {
            text().and_then(|text| fs::write(path, text + "\n")).map_err(|error| {
                Failure::new(Part::Report, format!("cannot write {}: {error}", path.display()))
            })?;
        }
        Ok(())
    }
}

impl Results {
    pub(crate) fn junit(&self) -> Result<String, Failure> {
        self.page(include_str!("junit.xml"))
    }

    pub(crate) fn html(&self) -> Result<String, Failure> {
        self.page(include_str!("report.html"))
    }

    fn page(&self, template: &str) -> Result<String, Failure> {
        render(template, facts(self)).map_err(|error| Failure::new(Part::Report, error))
    }
}

/// Fills in an HTML or XML template, in which all that is given stays text.
pub(crate) fn render(template: &str, facts: Value) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    templates.add_filter("time", |seconds: f64| show((seconds * 1e9).round() as u64));
    templates.add_global("mark", MARK);
    templates.add_template("page", include_str!("page.html"))?;
    let page = templates.render_str(template, facts)?;
    // XML has no way to write these.
    Ok(page.replace(
        |c: char| c.is_control() && !"\n\t".contains(c) || "\u{FFFE}\u{FFFF}".contains(c),
        "\u{FFFD}",
    ))
}

fn facts(results: &Results) -> Value {
    let mut groups = Vec::new();
    flatten(results, &[], &mut 0, &mut groups);
    let (mut requirements, mut elements) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Usage>::new());
    let cases = results.all_cases();
    for (id, case) in cases.iter().enumerate() {
        case.requirements.iter().for_each(|tag| requirements.entry(tag).or_default().push((id, case)));
        for (path, new) in &case.elements {
            let all = elements.entry(path).or_insert(*new);
            (all.stimulated, all.checked, all.faulted) =
                (all.stimulated | new.stimulated, all.checked | new.checked, all.faulted | new.faulted);
        }
    }
    let requirements = requirements.into_iter().map(|(tag, cases)| {
        let verdicts = || cases.iter().map(|(_, case)| case.verdict);
        // A case that checked nothing has not verified it.
        let verdict = verdicts().filter(|&verdict| verdict != Verdict::Pass).max().unwrap_or(Verdict::Pass);
        context! { tag, verdict, cases => Vec::from_iter(cases.iter().map(|(id, case)| context! { id, name => case.name })) }
    });
    context! {
        name => results.name,
        verdict => if results.is_success() || results.verdict != Verdict::Pass { results.verdict } else { Verdict::None },
        summary => results.summary(),
        groups,
        requirements => Vec::from_iter(requirements),
        parameters_used => elements.values().filter(|usage| usage.kind == Kind::Param).count(),
        parameters => cases.iter().filter_map(|case| Some(case.bench.as_ref()?.parameters)).max(),
        elements => Vec::from_iter(elements),
    }
}

/// Adds a group and then those within it, and numbers their cases in the order of [`Results::all_cases`].
fn flatten(group: &Results, above: &[&str], next_id: &mut usize, all: &mut Vec<Value>) {
    let path = [above, &[&group.name]].concat();
    let count = |wanted: fn(Verdict) -> bool| group.cases.iter().filter(|case| wanted(case.verdict)).count();
    all.push(context! {
        name => group.name,
        path => path.join(" / "),
        depth => above.len(),
        verdict => group.verdict,
        errors => count(|verdict| verdict == Verdict::Error),
        failures => count(|verdict| ![Verdict::Pass, Verdict::Error].contains(&verdict)),
        cases => Vec::from_iter((*next_id..).zip(&group.cases).map(|(id, report)| case(id, report))),
    });
    *next_id += group.cases.len();
    group.groups.iter().for_each(|inner| flatten(inner, &path, next_id, all));
}

fn case(id: usize, report: &Report) -> Value {
    let parts = report.parts().into_iter().map(|(title, verdict, checks)| {
        let checks = checks
            .into_iter()
            .map(|checked| context! { place => checked.place(), ..Value::from_serialize(checked) });
        context! { title, verdict, checks => Vec::from_iter(checks) }
    });
    let worst = report.checks.iter().find(|checked| checked.outcome.verdict == report.verdict);
    context! {
        id,
        parts => Vec::from_iter(parts),
        sut => report.sut.to_string(),
        duration => to_seconds(report.end() - report.start),
        message => worst.map_or("nothing was checked".into(), |checked| checked.to_string()),
        text => format!("{report:#}"),
        plot => report.plot.clone().map(Value::from_safe_string),
        ..Value::from_serialize(report)
    }
}
