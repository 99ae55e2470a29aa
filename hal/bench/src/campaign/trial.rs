//! One run of the scenario, and its class.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, sync::Arc};

use avbus_engine::{Subject, SutKind, Verdict};
use avbus_icd::time::{seconds, show};
use avbus_icd::{Icd, Nanos, Reason, Refusal};
use serde::{Deserialize, Serialize};

use super::fault::Planted;
use crate::session::{Cell, truth_of};
use crate::setup::Loaded;
use crate::{Bench, Builder, Error, Failure, Part, Report, Result, Scenario, Unattended};

/// The check that a run breaks if the reset scenario fails after it.
pub(super) const RECOVERS: &str = "the SUT recovers";

/// What a run came to. A cell of the matrix has the last of these that any of its runs has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    /// A fault hit nothing.
    NotExercised,
    /// Every check held.
    Tolerated,
    /// The SUT said in time that it had noticed, and every `always` held.
    Detected,
    /// The bench's own trouble could have changed the result.
    BenchError,
    /// A check broke.
    Violated,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["not exercised", "tolerated", "detected", "bench error", "violated"][*self as usize])
    }
}

/// What is kept of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Trial {
    pub class: Class,
    pub hits: u64,
    #[serde(with = "seconds::option")]
    pub detected_after: Option<Nanos>,
    /// The checks that make it a violation, in the order in which they broke.
    pub broken: Vec<String>,
    /// What the first of them saw, or what went wrong with the bench.
    pub seen: String,
}

/// All that is the same for every run.
pub(super) struct Stand<'a> {
    pub make: &'a (dyn Fn() -> Builder + Sync),
    pub loaded: Loaded,
    pub scenario: &'a Scenario,
    pub reset: Option<Scenario>,
    pub detection: Option<(String, Nanos)>,
}

/// A run as it came.
pub(super) struct Played {
    pub report: Report,
    /// When the SUT began to say that it had noticed a fault, and when it stopped.
    alarms: Vec<(Nanos, Nanos)>,
    recovery: Option<Report>,
}

impl Stand<'_> {
    pub fn icd(&self) -> &Arc<Icd> {
        &self.loaded.icd
    }

    pub fn builder(&self) -> Builder {
        (self.make)().reuse(&self.loaded).hold()
    }

    /// Runs a scenario and the reset on a bench that is held, and closes that.
    pub fn play(&self, bench: Bench, scenario: Scenario) -> Result<Played> {
        let alarms = Cell::<Vec<(Nanos, Nanos)>>::default();
        if let Some((condition, _)) = &self.detection {
            bench.shared.lock().subscribe(
                Subject::Condition(condition.clone()),
                &alarms,
                |alarms, seen| match (
                    truth_of(&seen),
                    alarms.last_mut().filter(|(_, end)| *end == Nanos::MAX),
                ) {
                    (Some(true), None) => alarms.push((seen.time, Nanos::MAX)),
                    (None | Some(false), Some((_, end))) => *end = seen.time,
                    _ => {}
                },
            )?;
        }
        let scenarios = Vec::from_iter([scenario].into_iter().chain(self.reset.clone()));
        let mut reports = bench.play_all(&scenarios, None, false, &mut Unattended)?.into_iter();
        bench.close()?;
        let report = reports.next().ok_or_else(Failure::stopped)?;
        let alarms = std::mem::take(&mut *alarms.lock());
        Ok(Played { report, alarms, recovery: reports.next() })
    }

    /// Runs the scenario as it is, which must pass.
    pub fn baseline(&self, bench: Bench) -> Result<Played> {
        let played = self.play(bench, self.scenario.clone())?;
        let reports = [Some(&played.report), played.recovery.as_ref()];
        let failed = reports.into_iter().flatten().find(|report| report.verdict != Verdict::Pass);
        match failed {
            Some(report) if report.verdict == Verdict::Error => Err(Error::Verdict(report.clone().into())),
            Some(report) => {
                let message =
                    format!("a campaign needs a scenario that passes with no fault added\n{report}");
                Err(Refusal::new(Reason::Conflict, message).into())
            }
            None => Ok(played),
        }
    }

    pub fn trial(&self, faults: &[Planted]) -> Trial {
        let scenario = self.scenario.with_faults(faults.iter().map(Planted::spec));
        let played = catch_unwind(AssertUnwindSafe(|| self.play(self.builder().start()?, scenario)));
        let panicked = || Err(Failure::new(Part::StandIn, "the stand-in for the SUT panicked").into());
        match played.unwrap_or_else(|_| panicked()) {
            Ok(played) => self.classify(faults, &played),
            Err(error) => Trial {
                class: Class::BenchError,
                hits: 0,
                detected_after: None,
                broken: Vec::new(),
                seen: error.to_string(),
            },
        }
    }

    fn classify(&self, faults: &[Planted], Played { report, alarms, recovery }: &Played) -> Trial {
        let planted = &report.faults[..faults.len().min(report.faults.len())];
        let starts = || planted.iter().filter(|fault| fault.hits > 0).filter_map(|fault| fault.start);
        let detected_after = self.detection.as_ref().and_then(|&(_, limit)| {
            let delays = starts()
                .flat_map(|start| alarms.iter().filter_map(move |&(rise, _)| rise.checked_sub(start)));
            delays.filter(|&delay| delay <= limit).min()
        });
        // Redundancy is there so that the loss of one network changes nothing.
        let is_excused = detected_after.is_some() && faults.iter().any(|fault| fault.entry.network.is_none());

        // A planted fault has no line, and one that hit nothing is no broken check.
        let failed = || report.checks.iter().filter(|checked| checked.outcome.verdict != Verdict::Pass);
        let broken = || failed().filter(|checked| checked.line.is_some_and(|line| line > 0));
        let counted = broken()
            .filter(|checked| !is_excused || checked.line.is_some_and(|line| self.scenario.is_always(line)));
        let mut counted = Vec::from_iter(
            counted.map(|checked| (self.scenario.check_name(checked), checked.outcome.seen.clone())),
        );
        let recovery = recovery.as_ref().filter(|recovery| recovery.verdict != Verdict::Pass);
        counted.extend(recovery.map(|recovery| (RECOVERS.into(), recovery.to_string())));

        let mut all = failed().chain(recovery.iter().flat_map(|recovery| &recovery.checks));
        let error = all.find(|checked| checked.outcome.verdict == Verdict::Error);
        let class = match error {
            Some(_) => Class::BenchError,
            None if !counted.is_empty() => Class::Violated,
            None if broken().next().is_some() => Class::Detected,
            None if starts().count() < faults.len() => Class::NotExercised,
            None => Class::Tolerated,
        };
        let seen = error.map(|checked| &checked.outcome.seen).or(counted.first().map(|(_, seen)| seen));
        Trial {
            class,
            hits: planted.iter().map(|fault| fault.hits).sum(),
            detected_after,
            seen: seen.cloned().unwrap_or_default(),
            broken: counted.into_iter().map(|(check, _)| check).collect(),
        }
    }
}

impl Played {
    pub fn is_real(&self) -> bool {
        matches!(self.report.sut, SutKind::Real | SutKind::Emulated)
    }

    /// Refuses a sign of detection that is there with no fault, from the time of the first fault on.
    pub fn require_quiet(&self, condition: &str, from: Nanos) -> Result<(), Refusal> {
        let (from, to) = (self.report.start + from, self.report.end());
        let Some(&(rise, _)) = self.alarms.iter().find(|&&(rise, end)| end > from && rise <= to) else {
            return Ok(());
        };
        let message = format!(
            "`{condition}` is true at {} with no fault added, so it cannot show one",
            show(rise.max(from))
        );
        Err(Refusal::new(Reason::Conflict, message))
    }
}
