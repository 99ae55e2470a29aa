//! Running cases, each on a bench of its own, and gathering their reports.

use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use avbus_engine::Verdict;

use super::Test;
use crate::session::Place;
use crate::{Builder, Report, ReportFiles, Result, Results};

/// A suite or a group, whose cases run as they are added.
pub struct Suite<'a> {
    results: Results,
    bench: &'a mut dyn FnMut() -> Builder,
    wants_plots: bool,
}

/// Runs a suite. Each case gets a new bench from `bench`, as for [`case`].
pub fn suite(name: &str, mut bench: impl FnMut() -> Builder, cases: impl FnOnce(&mut Suite<'_>)) -> Results {
    let files = std::env::var_os("AVBUS_REPORTS").filter(|folder| !folder.is_empty());
    let files = files.map(|folder| ReportFiles::all(&Path::new(&folder).join(file_stem(name))));
    let mut suite = Suite { results: Results::new(name), bench: &mut bench, wants_plots: files.is_some() };
    let saved = files.iter().try_for_each(ReportFiles::prepare).and_then(|()| {
        cases(&mut suite);
        files.iter().try_for_each(|files| files.write(&suite.results))
    });
    if let Err(error) = saved {
        suite.add(Report::of_error("reports", &error));
    }
    println!("{}", suite.results.summary());
    suite.results
}

/// Runs one case, under the name of the `#[test]` function. Return its results from that function.
///
/// The bench file that `AVBUS_BENCH` names is added to `bench`. If any port is then real, the stand-in is left out,
/// the case waits until no other is using those ports, and the bench file's `reset` runs first.
/// If `AVBUS_REPORTS` names a folder, the reports are written there.
#[track_caller]
pub fn case(bench: Builder, body: impl FnOnce(&Test) -> Result<()>) -> Results {
    let (place, mut bench, name) =
        (Location::caller(), Some(bench), test_name().unwrap_or_else(program_name));
    suite(&name, || bench.take().unwrap_or_default(), |suite| _ = suite.run(&name, place, body))
}

impl Suite<'_> {
    /// Runs a case, prints its report, and returns its verdict. The next one runs whatever that is.
    #[track_caller]
    pub fn case(&mut self, name: &str, body: impl FnOnce(&Test) -> Result<()>) -> Verdict {
        self.run(name, Location::caller(), body)
    }

    /// Runs a group of cases, and returns its verdict.
    pub fn group(&mut self, name: &str, cases: impl FnOnce(&mut Suite<'_>)) -> Verdict {
        let mut group =
            Suite { results: Results::new(name), bench: self.bench, wants_plots: self.wants_plots };
        cases(&mut group);
        let (verdict, group) = (group.results.verdict, group.results);
        println!("{}\n", group.summary());
        self.results.add_group(group);
        verdict
    }

    fn run(&mut self, name: &str, place: Place, body: impl FnOnce(&Test) -> Result<()>) -> Verdict {
        let report = play((self.bench)(), self.wants_plots, place, body);
        self.add(Report {
            name: name.into(),
            ..report.unwrap_or_else(|error| Report::of_error(name, &error))
        })
    }

    fn add(&mut self, report: Report) -> Verdict {
        println!("{report:#}\n");
        let verdict = report.verdict;
        self.results.add_case(report);
        verdict
    }
}

fn play(
    builder: Builder,
    wants_plot: bool,
    place: Place,
    body: impl FnOnce(&Test) -> Result<()>,
) -> Result<Report> {
    let (bench, _turn) = builder.start_for_case()?;
    let shared = &bench.shared;
    shared.lock().begin_case(wants_plot)?;
    let has_failed = shared.attempt(place, || body(&Test::new(shared))).is_none();
    shared.wind_down(place, has_failed);

    let mut session = shared.lock();
    let concluded = session.conclude();
    // Why the bench failed says more than that it has stopped.
    if let Err(error) = session.close().and(concluded) {
        session.note_error(place, &error);
    }
    Ok(session.report.clone())
}

/// The test harness names each test's thread after it.
fn test_name() -> Option<String> {
    std::thread::current().name().filter(|&name| name != "main").map(Into::into)
}

fn program_name() -> String {
    let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    // Cargo adds a hash to the name of a test program.
    name.rsplit_once('-').filter(|(_, hash)| hash.len() == 16).map_or(&*name, |(name, _)| name).into()
}

/// One that no other run of a suite in the package has.
fn file_stem(suite: &str) -> String {
    static USED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut parts =
        Vec::from_iter([Some(program_name()), test_name(), Some(suite.into())].into_iter().flatten());
    parts.dedup();
    let stem =
        parts.join("-").replace("::", ".").replace(|c: char| !(c.is_alphanumeric() || "-.".contains(c)), "_");
    let mut used = USED.lock().unwrap_or_else(PoisonError::into_inner);
    used.push(stem.clone());
    match used.iter().filter(|&other| *other == stem).count() {
        1 => stem,
        nth => format!("{stem}~{nth}"),
    }
}
