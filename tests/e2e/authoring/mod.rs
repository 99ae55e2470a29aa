//! Cases, components, checks, signals, modes and reports.

mod checks;
mod compiler;
mod components;
mod modes;
mod reports;
mod signals;

use std::sync::{Arc, Mutex};

use avbus::testing::{Test, case};
use avbus::{Result, Verdict};

use crate::*;

/// Runs a case against the flight warning system.
#[track_caller]
fn run(body: impl FnOnce(&Test) -> Result<()>) -> Report {
    case(with_sut(), body).cases.remove(0)
}

/// Each check's verdict, and the start of what it saw.
#[track_caller]
fn assert_checks(report: &Report, expected: &[(Verdict, &str)]) {
    let fits = |(checked, (verdict, seen)): (&avbus::Checked, &(Verdict, &str))| {
        checked.outcome.verdict == *verdict && checked.outcome.seen.starts_with(seen)
    };
    assert!(
        report.checks.len() == expected.len() && report.checks.iter().zip(expected).all(fits),
        "{report:#}"
    );
    assert_eq!(report.verdict, expected.iter().map(|check| check.0).max().unwrap_or_default());
}

/// What happened, each with its time in milliseconds.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn note(&self, what: &str, time: Duration) -> Result<()> {
        self.0.lock().unwrap().push(format!("{what}@{}", time.as_millis()));
        Ok(())
    }

    fn step(&self, what: &'static str) -> impl FnMut(&mut avbus::testing::Tick<'_>) -> Result<()> + use<> {
        let log = self.clone();
        move |tick| log.note(what, tick.now())
    }

    fn text(&self) -> String {
        self.0.lock().unwrap().join(" ")
    }
}
