//! The reports of a suite, as a tree.

use std::process::{ExitCode, Termination};

use avbus_engine::Verdict;
use serde::Serialize;

use super::Report;

/// What a suite or a group came to. Return it from a `#[test]` function or from `main`, which then fails unless
/// [every case passed](Results::is_success).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use = "a test fails only if it returns this"]
pub struct Results {
    /// Its name.
    pub name: String,
    /// The worst verdict of its cases and groups.
    pub verdict: Verdict,
    /// Its own cases, in their order.
    pub cases: Vec<Report>,
    /// Its groups, in their order.
    pub groups: Vec<Results>,
}

impl Results {
    /// One with nothing in it.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), verdict: Verdict::None, cases: Vec::new(), groups: Vec::new() }
    }

    /// Adds a case or a scenario.
    pub fn add_case(&mut self, report: Report) {
        self.verdict = self.verdict.max(report.verdict);
        self.cases.push(report);
    }

    /// Adds a group.
    pub fn add_group(&mut self, group: Self) {
        self.verdict = self.verdict.max(group.verdict);
        self.groups.push(group);
    }

    /// Its cases, and then those of its groups.
    pub fn all_cases(&self) -> Vec<&Report> {
        self.cases.iter().chain(self.groups.iter().flat_map(Self::all_cases)).collect()
    }

    /// Whether every case passed. A case or a group that checked nothing is not made good by another.
    pub fn is_success(&self) -> bool {
        self.verdict == Verdict::Pass
            && self.cases.iter().all(|case| case.verdict == Verdict::Pass)
            && self.groups.iter().all(Self::is_success)
    }

    /// Its verdict, but `none` in place of a `pass` that is no success.
    pub(super) fn shown_verdict(&self) -> Verdict {
        if self.verdict == Verdict::Pass && !self.is_success() { Verdict::None } else { self.verdict }
    }

    /// The verdict line.
    pub fn summary(&self) -> String {
        let cases = self.all_cases();
        let count = |verdict| cases.iter().filter(|case| case.verdict == verdict).count();
        let idle = Some(count(Verdict::None))
            .filter(|&idle| idle > 0)
            .map(|idle| format!(", and {idle} checked nothing"));
        let mut suts = Vec::from_iter(cases.iter().map(|case| case.sut.to_string()));
        suts.sort_unstable();
        suts.dedup();
        let (passed, all, idle) = (count(Verdict::Pass), cases.len(), idle.unwrap_or_default());
        format!(
            "{}: {}: {passed} of {all} cases passed{idle} [{}]",
            self.shown_verdict(),
            self.name,
            suts.join("; ")
        )
    }
}

/// The exit statuses are those of `busctl`.
impl Termination for Results {
    fn report(self) -> ExitCode {
        match self.verdict {
            _ if self.is_success() => ExitCode::SUCCESS,
            Verdict::Error => ExitCode::from(3),
            _ => ExitCode::FAILURE,
        }
    }
}
