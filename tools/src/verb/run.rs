//! `busctl run`

use std::io::{self, Write};
use std::path::PathBuf;

use avbus::{
    Bench, Operator, Problems, Progress, Reason, Refusal, Reply, Report, ReportFiles, Result, Results,
    Scenario, Verdict,
};
use clap::Args;
use serde_json::json;

use crate::options::BenchOptions;
use crate::output::exit_status;
use crate::{Context, Output};

#[derive(Args)]
pub struct Run {
    /// Text files of busctl commands, run in turn
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    #[command(flatten)]
    bench: BenchOptions,
    /// Write a JUnit report, for a CI server
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a report as one HTML page, with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    feed: super::recordings::FeedOptions,
}

impl Run {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let files = ReportFiles { json: None, junit: self.junit, html: self.html };
        files.prepare()?;
        let (mut scenarios, mut problems) = (Vec::new(), Vec::new());
        for path in &self.scenarios {
            Scenario::read(path)
                .map_or_else(|more| problems.extend(more.0), |scenario| scenarios.push(scenario));
        }
        Problems::check(problems)?;
        let seed = self.bench.rig.seed;
        let bench = match &context.socket {
            Some(_) if self.feed.capture.is_some() => {
                return Err(Refusal::new(Reason::Conflict, "--replay does not go with --socket").into());
            }
            Some(socket) => join(Bench::connect(socket)?, self.bench, context.builder)?,
            None => self.bench.apply(self.feed.apply(context.builder))?.hold().vet(&scenarios).start()?,
        };
        play_and_write(bench, &scenarios, seed, &files, output)
    }
}

/// A bench that is already running cannot be set up again. What was asked for must not be silently ignored.
fn join(bench: Bench, options: BenchOptions, builder: avbus::Builder) -> Result<Bench> {
    if !options.rig.port.is_empty()
        || !options.rig.inline.is_empty()
        || options.role.is_some()
        || options.rig.clock.is_some()
        || options.recording.record.is_some()
        || options.rig.files.bench.is_some()
        || options.rig.models.any()
    {
        let refusal = Refusal::new(
            Reason::Conflict,
            "--port, --bench, --as, --clock, --model, --unit and --record do not go with --socket",
        );
        return Err(refusal.hint("give them to the `busctl serve` that runs the bench").into());
    }
    if options.rig.real {
        bench.require_real()?;
    }
    if !options.rig.files.icd.is_empty() {
        bench
            .require_icd(&options.rig.files.icd.into_iter().fold(builder, avbus::Builder::icd).load_icd()?)?;
    }
    Ok(bench)
}

/// Runs scenarios with their progress on the terminal, and closes the bench.
pub(super) fn play(
    bench: Bench,
    scenarios: &[Scenario],
    seed: Option<u64>,
    output: &mut Output,
) -> Result<u8> {
    play_and_write(bench, scenarios, seed, &ReportFiles::default(), output)
}

fn play_and_write(
    bench: Bench,
    scenarios: &[Scenario],
    seed: Option<u64>,
    files: &ReportFiles,
    output: &mut Output,
) -> Result<u8> {
    if files.html.is_some() {
        bench.keep_plots();
    }
    let reports = bench.run(scenarios, seed, &mut Terminal(output))?;
    let closed = bench.close();
    let verdicts = || reports.iter().map(|report| report.verdict);
    // A scenario that checked nothing is not made good by one that passed.
    let verdict = match verdicts().max() {
        _ if closed.is_err() => Verdict::Error,
        Some(Verdict::Pass) if verdicts().any(|verdict| verdict == Verdict::None) => Verdict::None,
        worst => worst.unwrap_or_default(),
    };
    if let Some(last) = reports.last().filter(|last| scenarios.len() > 1 || last.verdict != verdict) {
        let passed = verdicts().filter(|&verdict| verdict == Verdict::Pass).count();
        output.line(format_args!(
            "{verdict}: {passed} of {} scenarios passed [{}]",
            scenarios.len(),
            last.sut
        ));
    }
    output.data(json!({ "verdict": verdict, "scenarios": reports }));
    let mut results = Results::new("busctl run");
    reports.into_iter().for_each(|report| results.add_case(report));
    if let Err(error) = &closed {
        results.add_case(Report::of_error("closing the bench", error));
    }
    files.write(&results)?;
    closed.map(|()| exit_status(verdict))
}

struct Terminal<'a>(&'a mut Output);

impl Operator for Terminal<'_> {
    fn show(&mut self, progress: Progress<'_>) {
        let output = &mut *self.0;
        match progress {
            Progress::Section(name) => output.line(format_args!("\n{name}")),
            Progress::Check(checked) => output.line(format_args!("  {checked}")),
            Progress::Command { reply: Reply::Reading(reading), .. } => {
                output.line(format_args!("        {reading}"))
            }
            Progress::Command { text, reply } => {
                output.line(format_args!("        {text}"));
                let more = match reply {
                    Reply::Status(status) => super::status::lines(status),
                    Reply::Links(links) => super::status::link_lines(links),
                    Reply::Faults(faults) if text.to_lowercase().starts_with("faults") => {
                        faults.iter().map(ToString::to_string).collect()
                    }
                    _ => Vec::new(),
                };
                more.iter().for_each(|line| output.line(format_args!("          {line}")));
            }
            Progress::Verdict(report) => {
                report
                    .bench_trouble
                    .iter()
                    .for_each(|trouble| output.line(format_args!("  bench: {trouble}")));
                output.line(format_args!("\n{}", report.summary()));
            }
            _ => {}
        }
        output.flush();
    }

    fn consents(&mut self, prompt: &str) -> bool {
        let mut answer = String::new();
        let asked = write!(io::stderr(), "{prompt} [y/N] ").and_then(|()| io::stdin().read_line(&mut answer));
        asked.is_ok() && ["y", "yes"].contains(&&*answer.trim().to_lowercase())
    }
}
