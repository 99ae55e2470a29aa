//! `busctl model tests`

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use avbus::icd::file::Source;
use avbus::icd::time;
use avbus::model::{Fate, Model, Purpose, Score, Tests};
use avbus::verbs::duration;
use avbus::{Failure, Part, Problems, Reason, Refusal, Result};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::Subject;
use crate::output::{FINDINGS, SUCCESS, message};
use crate::{Context, Output};

/// How many survivors of each fate are listed for people.
const MOST_LISTED: usize = 100;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    /// A .scenario file for each test
    #[default]
    Scenario,
    /// One file of Rust tests
    Rust,
}

#[derive(Args)]
pub struct Generate {
    #[command(flatten)]
    subject: Subject,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The language of the tests
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// A Jinja template for another language. `tests.py.jinja` gives the file `tests.py`
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    template: Option<PathBuf>,
    /// How much sooner or later than the model the unit may act, besides the periods of its messages [default: 50ms]
    #[arg(long, value_name = "D", value_parser = duration)]
    tolerance: Option<u64>,
    /// Write each mutant too, as DIR/mutants/NUMBER.model
    #[arg(long)]
    mutants: bool,
    /// Replace files that exist, and remove the scenarios and mutants of an earlier run
    #[arg(long)]
    overwrite: bool,
}

impl Generate {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let template = match (&self.template, self.format) {
            (Some(path), _) => Some((Source::read(path)?, name_after(path))),
            (None, Format::Rust) => {
                let stem = self.subject.file.file_stem().unwrap_or_default().to_string_lossy();
                let name = stem.replace(|sign: char| !sign.is_ascii_alphanumeric(), "_") + "_model.rs";
                Some((Source::new("the Rust template", Tests::RUST), name.into()))
            }
            (None, Format::Scenario) => None,
        };
        let from_package = |path: &PathBuf| seen_from_package(path, &self.out);
        let (named, builder) = (self.subject.icds.icd.clone(), self.subject.icds.apply(context.builder));
        let icds = if named.is_empty() { builder.icds_of_bench_file()? } else { named };
        let (file, icd_paths) =
            (from_package(&self.subject.file), Vec::from_iter(icds.iter().map(from_package)));
        let model = builder.load_model(&self.subject.file)?;
        let tests = model.tests(self.tolerance.map_or(Model::USUAL_TOLERANCE, Duration::from_nanos))?;

        let mut files: Vec<(PathBuf, String)> = match template {
            Some((template, name)) => {
                vec![(
                    name,
                    tests.render(&template, &file, &icd_paths).map_err(|problem| Problems(vec![*problem]))?,
                )]
            }
            None => tests
                .tests
                .iter()
                .map(|test| (format!("{}.scenario", test.name).into(), tests.scenario(test)))
                .collect(),
        };
        for mutant in tests.mutants.iter().filter(|_| self.mutants) {
            let text = format!("{}\n{}\n", tests.mutant_text(mutant), Tests::MARK);
            files.push((format!("mutants/{}.model", mutant.number).into(), text));
        }
        if !tests.tests.is_empty() {
            write_all(&self.out, &files, self.overwrite)?;
        }
        report(&tests, &self.out, output);
        Ok(if tests.tests.is_empty() { FINDINGS } else { SUCCESS })
    }
}

fn name_after(template: &Path) -> PathBuf {
    let has_own_ending =
        template.extension().is_some_and(|ending| ["jinja", "jinja2", "j2"].iter().any(|it| ending == *it));
    if has_own_ending { template.file_stem() } else { template.file_name() }.unwrap_or_default().into()
}

/// Cargo runs a test in the folder of its package, so a file in there needs no absolute path.
fn seen_from_package(file: &Path, out: &Path) -> String {
    let whole =
        |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or(path.into());
    let (file, out) = (whole(file), whole(out));
    let package = out.ancestors().find(|folder| folder.join("Cargo.toml").is_file());
    package.and_then(|package| file.strip_prefix(package).ok()).unwrap_or(&file).display().to_string()
}

/// Writes all or, if one is in the way, none. Tests of an earlier model must not be left among the new ones.
fn write_all(folder: &Path, files: &[(PathBuf, String)], overwrite: bool) -> Result<()> {
    let ending = |path: &Path| path.extension().map(ToOwned::to_owned);
    let is_earlier = |path: &PathBuf| {
        let mut text = String::new();
        files.iter().any(|(name, _)| ending(name) == ending(path))
            && fs::File::open(path).and_then(|mut file| file.read_to_string(&mut text)).is_ok()
            && text.lines().any(|line| line == Tests::MARK)
            && path.file_stem().is_some_and(|stem| is_our_name(&stem.to_string_lossy()))
    };
    let present =
        [folder.into(), folder.join("mutants")].into_iter().flat_map(fs::read_dir).flatten().flatten();
    let earlier = Vec::from_iter(present.map(|entry| entry.path()).filter(is_earlier));
    let taken = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok());
    if let Some(path) = taken.as_ref().or(earlier.first()).filter(|_| !overwrite) {
        let refusal = Refusal::new(Reason::Conflict, format!("{} already exists", path.display()));
        return Err(refusal.hint("choose another folder, or add --overwrite").into());
    }
    fs::create_dir_all(folder).map_err(|error| {
        Refusal::new(Reason::Unknown, format!("cannot create {}: {error}", folder.display()))
    })?;
    let failure = |path: &Path, error| Failure {
        part: Part::Runner,
        message: format!("cannot write {}: {error}", path.display()),
    };
    earlier.iter().try_for_each(|path| fs::remove_file(path).map_err(|error| failure(path, error)))?;
    for (name, text) in files {
        let path = folder.join(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.map_err(|error| failure(&path, error))?;
    }
    Ok(())
}

/// A test that was given another name is kept.
fn is_our_name(stem: &str) -> bool {
    let number = ["contract_", "mutation_"].iter().find_map(|word| stem.strip_prefix(word)).unwrap_or(stem);
    number.parse::<usize>().is_ok()
}

fn report(tests: &Tests, folder: &Path, output: &mut Output) {
    let score @ Score { killed, equivalent, undecided, invalid } = tests.score();
    for (fate, count) in [("equivalent", equivalent), ("undecided", undecided)] {
        let survivors = tests.mutants.iter().filter_map(|mutant| match (&mutant.fate, fate) {
            (Fate::Equivalent { why }, "equivalent") | (Fate::Undecided { why }, "undecided") => {
                Some((mutant, why))
            }
            _ => None,
        });
        for (mutant, why) in survivors.take(MOST_LISTED) {
            output.line(format_args!("{fate}: mutant {}, {mutant}\n  {why}", mutant.number));
        }
        if count > MOST_LISTED {
            output.line(format_args!("{fate}: {} more, which --json lists", count - MOST_LISTED));
        }
    }
    let count = |purpose| tests.tests.iter().filter(|test| test.purpose == purpose).count();
    let (all, tolerance) =
        (tests.tests.iter().map(|test| test.ms).sum(), time::from_duration(tests.tolerance));
    output.line(format_args!(
        "{}tests in {}: {} contract, {} mutation (tolerance: {}, running time: {})",
        if equivalent + undecided > 0 { "\n" } else { "" },
        folder.display(),
        count(Purpose::Contract),
        count(Purpose::Mutation),
        time::show(tolerance),
        time::show(time::from_duration(Duration::from_millis(all))),
    ));
    // Rounded down, so that 100% means all.
    let share = score.share().map_or("none".into(), |share| format!("{}%", (share * 1000.0).floor() / 10.0));
    output.line(format_args!(
        "mutation score: {share} (killed: {killed}, undecided: {undecided}; not counted: {equivalent} equivalent, {invalid} invalid)"
    ));
    match tests.tests.iter().filter(|test| !test.returns).count() {
        _ if tests.tests.is_empty() => message("no test could be made, and nothing was written"),
        0 => {}
        stranded => output.line(format_args!("tests after which a real unit needs a reset: {stranded}")),
    }
    let brief = |test: &avbus::model::Test| json!({ "name": test.name, "purpose": test.purpose, "titles": test.titles, "duration": test.ms as f64 / 1e3, "returns": test.returns });
    output.data(json!({
        "tests": Vec::from_iter(tests.tests.iter().map(brief)),
        "tolerance": time::to_seconds(tolerance),
        "score": score.share(),
        "counts": score,
        "mutants": tests.mutants,
    }));
}
