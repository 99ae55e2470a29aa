//! From a campaign's runs to its findings, reproducers and reports.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use avbus_engine::Verdict;

use super::fault::Planted;
use super::folder::Folder;
use super::journal::Journal;
use super::shrink::Shrinker;
use super::tally::Tally;
use super::{Campaign, Finding, Progress, Summary};
use crate::{Result, Scenario};

impl Campaign<'_> {
    /// If a real SUT `is_lost`, nothing more is run.
    pub(super) fn conclude(&self, folder: &Folder, journal: &Journal, is_lost: bool) -> Result<Summary> {
        let (scenario, first) = (self.stand.scenario, &self.first.0.report);
        let empty = Summary {
            scenario: scenario.name().into(),
            sut: first.sut,
            seed: first.seed,
            icds: self.stand.icd().fingerprints(),
            shard: self.shard,
            planned: self.shard.count(self.schedule.runs()),
            runs: BTreeMap::new(),
            matrix: BTreeMap::new(),
            findings: Vec::new(),
            bench_errors: Vec::new(),
        };
        let (mut tally, mut table) = (Tally::new(empty, &self.baseline), folder.table()?);
        for (run, trial) in self.shard.runs(self.schedule.runs()).zip(journal.trials()?) {
            let (faults, trial) = (self.schedule.faults(run), trial?);
            table.add(run, &faults, &trial).map_err(|error| folder.failure(error))?;
            tally.add(faults, trial);
        }
        table.close().map_err(|error| folder.failure(error))?;

        let (Tally { mut summary, examples, .. }, is_lost) = (tally, AtomicBool::new(is_lost));
        let smallest = self.shrink_all(&summary.findings, examples, &is_lost);
        // Findings that have shrunk to the same share a reproducer.
        let (mut places, mut distinct) = (BTreeMap::new(), Vec::new());
        for (finding, faults) in summary.findings.iter_mut().zip(smallest) {
            finding.faults = faults.iter().map(Planted::to_string).collect();
            let place =
                *places.entry((finding.check.clone(), finding.faults.clone())).or_insert(distinct.len());
            finding.reproducer = format!("finding-{}.scenario", place + 1);
            distinct.extend((place == distinct.len()).then(|| finding.clone()));
        }
        if !distinct.is_empty() {
            scenario.files().iter().try_for_each(|name| folder.take_along(scenario.folder(), name))?;
        }
        let reproduced = self.in_parallel(&distinct, |finding| {
            self.reproduce(folder, finding.clone(), is_lost.load(Ordering::Relaxed))
        });
        let mut reproduced = reproduced.into_iter().collect::<Result<Vec<_>>>()?;
        for finding in &mut summary.findings {
            let shown = &mut reproduced[places[&(finding.check.clone(), finding.faults.clone())]];
            (finding.seen, finding.is_reproduced, finding.plot) =
                (shown.seen.clone(), shown.is_reproduced, shown.plot.take());
        }

        let mut paths = Vec::from_iter(self.schedule.entries().map(|entry| &*entry.path));
        paths.dedup();
        folder.write_reports(&summary, paths.into_iter())?;
        Ok(summary)
    }

    fn shrink_all(
        &self,
        findings: &[Finding],
        examples: Vec<Vec<Planted>>,
        is_lost: &AtomicBool,
    ) -> Vec<Vec<Planted>> {
        let (done, first) = (AtomicU64::new(0), &self.first.0.report);
        self.in_parallel(&Vec::from_iter(findings.iter().zip(examples)), |(finding, faults)| {
            (self.progress)(Progress::Shrinking(done.fetch_add(1, Ordering::Relaxed), findings.len() as u64));
            let mut shrinker = Shrinker {
                stand: &self.stand,
                catalog: &self.schedule.catalog,
                duration: first.end() - first.start,
                check: &finding.check,
                runs: 0,
                is_lost: is_lost.load(Ordering::Relaxed),
            };
            let smallest = shrinker.shrink(faults.clone());
            is_lost.fetch_or(shrinker.is_lost && self.first.0.is_real(), Ordering::Relaxed);
            smallest
        })
    }

    /// Writes a finding's scenario, and runs that very file for its recording and its plot.
    fn reproduce(&self, folder: &Folder, mut finding: Finding, is_lost: bool) -> Result<Finding> {
        let (path, seed) = (folder.0.join(&finding.reproducer), self.first.0.report.seed);
        let about = format!(
            "This breaks {}\nRun it with the campaign's ICD and SUT, and with --seed {seed}.",
            finding.check
        );
        let text = self.stand.scenario.text_with_faults(&about, &finding.faults);
        std::fs::write(&path, text).map_err(|error| folder.failure(error))?;
        if is_lost {
            return Ok(finding);
        }
        let (scenario, bench) =
            (Scenario::read(&path)?, self.stand.builder().record(path.with_extension("pcapng")).start()?);
        bench.keep_plots();
        let report = self.stand.play(bench, scenario.clone())?.report;
        let broken = report.checks.iter().filter(|checked| checked.outcome.verdict != Verdict::Pass);
        if let Some(checked) =
            broken.into_iter().find(|checked| scenario.check_name(checked) == finding.check)
        {
            (finding.seen, finding.is_reproduced) = (checked.outcome.seen.clone(), true);
        }
        Ok(Finding { plot: report.plot, ..finding })
    }
}
