//! `busctl replay`

use std::path::PathBuf;
use std::time::Duration;

use avbus::engine::{Faults, SutKind};
use avbus::icd::{Nanos, time};
use avbus::recordings::{Playhead, parse_fault};
use avbus::verbs::duration;
use avbus::{Bench, Builder, Command, Error, Failure, Part, Reason, Refusal, Reply, Result};
use clap::Args;
use serde_json::json;

use super::{ReplayOptions, conclude};
use crate::options::BenchOptions;
use crate::output::{FINDINGS, SUCCESS, message};
use crate::{Context, Output};

#[derive(Args)]
pub struct Replay {
    /// pcap, pcapng, IRIG 106 Chapter 10 or a text log, gzipped or not; - is standard input
    capture: PathBuf,
    /// Only the messages at and beneath these
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
    /// A fault, written as for `inject`: --inject '--drop FIRE --every 3'; repeat it for several
    #[arg(long, value_name = "FAULT", value_parser = parse_fault, allow_hyphen_values = true)]
    inject: Vec<Command>,
    /// Stop after this time
    #[arg(long = "for", value_name = "D", value_parser = duration)]
    duration: Option<Nanos>,
    #[command(flatten)]
    bench: BenchOptions,
    #[command(flatten)]
    options: ReplayOptions,
}

impl Replay {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let replay =
            self.globs.iter().fold(self.options.replay(&self.capture), |replay, glob| replay.only(glob));
        let replay = replay.alone().duration(self.duration.map_or(Duration::MAX, Duration::from_nanos));
        let (playhead, is_recorded) = (replay.playhead(), self.bench.recording.record.is_some());
        let builder = context.socket.iter().fold(self.bench.apply(context.builder)?, Builder::listen);
        let bench = builder.replay(replay).hold().start()?;

        let is_virtual = matches!(bench.status()?.sut, SutKind::Absent) && context.socket.is_none();
        if is_virtual && self.options.rounds == Some(None) && self.duration.is_none() {
            let refusal = Refusal::new(Reason::Conflict, "in virtual time, this loop would never end");
            return Err(refusal.hint("add --for, or give --loop a number").into());
        } else if is_virtual && !is_recorded {
            message("note: no bus has a real port, so nothing leaves this process; add --port, or --record");
        }
        bench.execute(self.inject)?;
        let status = match bench.start().and_then(|()| playhead.wait_for_end(&bench)) {
            Err(Error::Bench(failure)) if failure.part == Part::Stopped => {
                output.line(format_args!("stopped after {} frames and words", playhead.sent()));
                output.data(json!({ "replayed": playhead.sent(), "stopped": true }));
                Ok(SUCCESS)
            }
            ended => ended.and_then(|()| report(&bench, &playhead, output)),
        };
        bench.close().and(status)
    }
}

fn report(bench: &Bench, playhead: &Playhead, output: &mut Output) -> Result<u8> {
    let (status, summary) = (bench.status()?, playhead.summary().cloned().unwrap_or_default());
    let faults = match bench.execute(vec![Command::Faults(Faults::All)])?.pop() {
        Some(Reply::Faults(faults)) => faults,
        _ => Vec::new(),
    };
    let [sent, dropped] =
        status.buses.iter().fold([0, 0], |sum, bus| [sum[0] + bus.sent, sum[1] + bus.dropped]);
    output.line(format_args!("sent {sent} frames and words in {}", time::show(status.time)));
    faults.iter().for_each(|fault| output.line(format_args!("fault {fault}")));
    output.data(json!({
        "replayed": playhead.sent(), "sent": sent, "dropped": dropped, "time": time::to_seconds(status.time),
        "schedule": status.schedule, "faults": faults, "notes": summary.notes, "stopped": false,
    }));
    if status.schedule.late > 0 {
        let (count, worst) = (status.schedule.late, time::show(status.schedule.worst));
        message(format_args!("note: the bench was over 1 ms late {count} times, by {worst} at worst"));
    }
    let exit = conclude(&summary);
    if dropped > 0 {
        return Err(Failure {
            part: Part::Port,
            message: format!("the bench lost {dropped} frames and words"),
        }
        .into());
    }
    Ok(if playhead.sent() == 0 || faults.iter().any(|fault| fault.hits == 0) { FINDINGS } else { exit })
}
