//! `busctl campaign`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use avbus::campaign::{self, Plan, Progress, Settings, Shard};
use avbus::icd::{Nanos, time};
use avbus::verbs::duration;
use avbus::{Result, Scenario};
use clap::Args;

use super::recordings::progress::ProgressLine;
use crate::options::RigOptions;
use crate::output::{SUCCESS, message};
use crate::{Context, Output};

#[derive(Args)]
pub struct Campaign {
    /// A scenario that passes with no fault added
    scenario: PathBuf,
    /// The folder for reports and reproducers
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// Only show the plan, and how long it will take
    #[arg(long)]
    dry_run: bool,
    /// Accept the findings in this campaign.json, and fail on new ones only
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Start afresh in a folder that another campaign has used
    #[arg(long)]
    overwrite: bool,
    /// Go on after an interruption on real ports: the SUT is still the same
    #[arg(long, conflicts_with = "overwrite")]
    resume: bool,
    /// Make so many runs at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Make only the Kth of N shares of the runs
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Take the runs from the folders of all shards
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with_all = ["shard", "dry_run"])]
    merge: Vec<PathBuf>,
    #[command(flatten)]
    rig: RigOptions,
    #[command(flatten)]
    settings: SettingOptions,
}

#[derive(Args)]
#[command(next_help_heading = "What is tried, and how it is judged")]
struct SettingOptions {
    /// A TOML file with any of the following, which they override
    #[arg(long = "settings", value_name = "FILE")]
    file: Option<PathBuf>,
    /// Only these elements, and those beneath them
    #[arg(long, alias = "target", value_name = "GLOB,…", value_delimiter = ',')]
    targets: Vec<String>,
    /// Only these kinds of fault
    #[arg(long, alias = "kind", value_name = "KIND,…", value_delimiter = ',')]
    kinds: Vec<String>,
    /// Also faults that give a value which looks valid
    #[arg(long)]
    lies: bool,
    /// When faults start [default: four instants, spread over the scenario]
    #[arg(long, value_name = "D,…", value_delimiter = ',', value_parser = duration)]
    instants: Vec<Nanos>,
    /// At most so many runs with one fault
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
    /// So many more runs with two faults
    #[arg(long, value_name = "N")]
    pairs: Option<u64>,
    /// The condition by which the SUT says that it has noticed a fault
    #[arg(long, value_name = "EXPR")]
    detected: Option<String>,
    /// How soon after a fault's start it must say so [default: 1s]
    #[arg(long, value_name = "D", value_parser = duration)]
    within: Option<Nanos>,
    /// A scenario that brings the SUT back after each run, and checks it; real ports need one
    #[arg(long, value_name = "FILE")]
    reset: Option<PathBuf>,
}

impl SettingOptions {
    fn read(self) -> Result<Settings> {
        fn given<T>(option: Vec<T>, file: Vec<T>) -> Vec<T> {
            if option.is_empty() { file } else { option }
        }
        let mut settings = self.file.map(Settings::read).transpose()?.unwrap_or_default();
        settings.targets = given(self.targets, settings.targets);
        settings.kinds = given(self.kinds, settings.kinds);
        settings.lies |= self.lies;
        settings.instants =
            given(self.instants.into_iter().map(Duration::from_nanos).collect(), settings.instants);
        settings.budget = self.budget.or(settings.budget);
        settings.pairs = self.pairs.unwrap_or(settings.pairs);
        settings.detected = self.detected.or(settings.detected);
        settings.within = self.within.map(Duration::from_nanos).or(settings.within);
        settings.reset = self.reset.or(settings.reset);
        Ok(settings)
    }
}

impl Campaign {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let (scenario, settings) = (Scenario::read(&self.scenario)?, self.settings.read()?);
        let (blank, rig) = (context.builder.blanks(), self.rig);
        let bench = || rig.clone().apply(blank());
        let mut campaign = campaign::Campaign::new(&scenario, &bench, &settings)?;
        campaign = self.jobs.into_iter().fold(campaign, campaign::Campaign::jobs);
        campaign = self.shard.into_iter().fold(campaign, campaign::Campaign::shard);
        campaign = self.baseline.into_iter().try_fold(campaign, campaign::Campaign::baseline)?;
        campaign = if self.overwrite { campaign.overwrite() } else { campaign };
        campaign = if self.resume { campaign.resume() } else { campaign };
        let Some(out) = self.out.filter(|_| !self.dry_run) else {
            show(&campaign.plan(), output);
            return Ok(SUCCESS);
        };

        let line = Mutex::new(ProgressLine::new());
        let campaign = campaign.on_progress(move |progress| {
            let text = match progress {
                Progress::Resuming(runs) => return message(format_args!("going on after {runs} runs")),
                Progress::Running(done, all) => format!("{done} of {all} runs"),
                Progress::Shrinking(done, all) => format!("{done} of {all} findings shrunk"),
                _ => return,
            };
            line.lock().iter_mut().flat_map(|line| line.as_mut()).for_each(|line| line.say(|| text.clone()));
        });
        let summary =
            if self.merge.is_empty() { campaign.run(&out) } else { campaign.merge(&self.merge, &out) }?;
        output.report(&summary);
        output.line(format_args!("see {}", out.join("campaign.html").display()));
        Ok(summary.exit_status())
    }
}

fn show(plan: &Plan, output: &mut Output) {
    plan.faults.iter().for_each(|(kind, count)| output.line(format_args!("{count:>8}  {kind}")));
    let instants = Vec::from_iter(plan.instants.iter().map(f64::to_string)).join(", ");
    let faults: u64 = plan.faults.values().sum();
    output.line(format_args!(
        "{faults} faults on {} elements, each for several lengths, from {instants} s",
        plan.targets
    ));
    let time = time::show((plan.seconds.ceil() * 1e9) as Nanos);
    output.line(format_args!(
        "{} runs, {} of them with two faults: about {time}, {} at a time",
        plan.runs, plan.pairs, plan.jobs
    ));
    output.data(plan);
}
