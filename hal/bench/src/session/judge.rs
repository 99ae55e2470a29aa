//! Counting checks towards a test's verdict.

use std::ops::RangeInclusive;
use std::panic::Location;

use avbus_engine::{CheckSpec, Command, Faults, Outcome, TaskId, Verdict};
use avbus_icd::{Nanos, Refusal};

use super::Session;
use crate::{Checked, Error, Failure, Report, Result};

/// A line of a test's source.
pub(crate) type Place = &'static Location<'static>;

/// Where in a test a check stands.
#[derive(Clone)]
pub(crate) struct Site {
    pub place: Option<Place>,
    pub component: Option<String>,
    pub section: Option<String>,
    /// Whether it is in a body that runs again and again, so that like outcomes are counted and not listed.
    pub repeats: bool,
}

impl Session {
    /// Counts an outcome towards the verdict.
    pub fn record(&mut self, site: Site, mut outcome: Outcome) -> Outcome {
        if let Some(late) = self.crew.late.as_ref().filter(|_| outcome.verdict == Verdict::Fail) {
            (outcome.verdict, outcome.seen) = (Verdict::Error, format!("{late}; {}", outcome.seen));
        }
        let checked = Checked {
            file: site.place.map(|place| place.file().into()),
            line: site.place.map(|place| place.line() as usize),
            component: site.component,
            section: site.section,
            times: 1,
            outcome: outcome.clone(),
        };
        if site.repeats {
            self.report.tally(checked)
        } else {
            self.report.add(checked)
        }
        outcome
    }

    /// The same for whoever runs now, and fails unless it is a pass.
    pub fn judge(&mut self, place: Place, outcome: Outcome) -> Result<Outcome> {
        let outcome = self.record(self.crew.site(Some(place)), outcome);
        if outcome.verdict == Verdict::Pass { Ok(outcome) } else { Err(Error::Check(outcome.into())) }
    }

    /// The outcome of a check that this client has decided itself, from the samples of `window`.
    pub fn outcome(
        &mut self,
        mut verdict: Verdict,
        expected: impl ToString,
        seen: impl ToString,
        window: RangeInclusive<Nanos>,
    ) -> Outcome {
        let (start, end, mut seen) = (*window.start(), *window.end(), seen.to_string());
        if verdict == Verdict::Fail
            && let Ok(mut faults) = self.faults(Command::Faults(Faults::All))
        {
            faults.retain(|fault| {
                fault.start.is_some_and(|at| at <= end) && fault.end.is_none_or(|at| at > start)
            });
            let active = Vec::from_iter(faults.into_iter().map(|fault| fault.what)).join(", ");
            seen += &format!("; active faults: {}", if active.is_empty() { "none" } else { &active });
        }
        if let Some(trouble) = self.trouble(window) {
            (verdict, seen) = (Verdict::Error, format!("{trouble}; {seen}"));
        }
        Outcome { verdict, expected: expected.to_string(), seen, start, end, sut: self.baseline.sut }
    }

    /// Counts something that is no check, as of now.
    pub fn incident(
        &mut self,
        place: Option<Place>,
        verdict: Verdict,
        expected: &str,
        seen: impl ToString,
    ) -> Outcome {
        let outcome = self.outcome(verdict, expected, seen, self.now..=self.now);
        self.record(self.crew.site(place), outcome)
    }

    /// Counts a refusal as an error, so that a test which ignores it cannot pass.
    pub fn misuse(&mut self, refusal: Refusal) -> Error {
        self.incident(None, Verdict::Error, "the test can be carried out", &refusal);
        refusal.into()
    }

    /// Counts the error with which a component has ended, unless that was done where it arose.
    pub fn note_error(&mut self, place: Place, error: &Error) {
        let (verdict, expected) = match error {
            Error::Bench(failure) if *failure == Failure::called_off() => return,
            // It may be another bench's.
            Error::Check(outcome) => {
                if !self.report.checks.iter().any(|checked| {
                    checked.outcome.expected == outcome.expected && checked.outcome.verdict >= outcome.verdict
                }) {
                    self.record(self.crew.site(Some(place)), (**outcome).clone());
                }
                return;
            }
            Error::Unusable(_) => (Verdict::Fail, "a value is fresh and normal"),
            Error::Bench(_) => (Verdict::Error, "the bench works"),
            _ => (Verdict::Error, "the test can be carried out"),
        };
        let seen = error.to_string();
        if !self.report.checks.iter().any(|checked| checked.outcome.seen.ends_with(&seen)) {
            self.incident(Some(place), verdict, expected, seen);
        }
    }

    /// Counts the failure to begin a check as an error, so that a test which ignores that cannot pass.
    pub fn checking<T>(
        &mut self,
        place: Place,
        expected: &str,
        begin: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        begin(self).inspect_err(|error| {
            self.incident(
                Some(place),
                Verdict::Error,
                expected,
                format_args!("it could not be checked: {error}"),
            );
        })
    }

    /// Begins a check for the caller to wait for.
    pub fn begin_check(&mut self, place: Place, check: CheckSpec) -> Result<TaskId> {
        self.may_wait()?;
        self.checking(place, &check.to_string(), |session| session.start_task(Command::Check(check)))
    }

    /// Begins a check that nobody waits for.
    pub fn leave_check(&mut self, place: Place, check: CheckSpec) -> Result<TaskId> {
        let task =
            self.checking(place, &check.to_string(), |session| session.start_task(Command::Check(check)))?;
        self.pending.push((task, self.crew.site(Some(place))));
        Ok(task)
    }

    /// Decides the open checks, ends this client's faults, and weighs those that never hit.
    pub fn conclude(&mut self) -> Result<Report> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.execute(self.pending.iter().map(|&(task, _)| Command::Conclude(task)).collect())?;
        while !self.pending.is_empty() {
            let next = self.pump()?;
            self.finished.extend(next);
        }
        self.faults(Command::Clear(Faults::Own))?;
        for fault in self.faults(Command::Faults(Faults::Own))? {
            self.report.idle_fault(&fault).into_iter().for_each(|outcome| self.report.add(outcome.into()));
            self.report.faults.push(fault);
        }
        let status = self.status()?;
        self.report.bench_trouble.extend(self.crew.late.clone());
        self.report.close(status);
        self.evidence.hand_to(&mut self.report);
        Ok(self.report.clone())
    }
}
