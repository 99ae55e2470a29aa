//! The verbs that are one command to a running bench.

use std::path::Path;

use avbus::engine::ParamReading;
use avbus::icd::{Nanos, time::to_seconds};
use avbus::verbs::Verb;
use avbus::{Bench, Command, Error, FaultReport, FaultState, Reply, Result, Value};
use serde_json::json;

use crate::output::{FINDINGS, SUCCESS, exit_status, message};
use crate::{Context, Output};

const MOST_AFFECTED: usize = 10;

pub fn run(verb: &Verb, context: &Context, output: &mut Output) -> Result<u8> {
    let mut command = verb.command(Path::new(""))?;
    if let Command::Inject(fault) = &mut command {
        fault.standing = true;
    }
    let bench = Bench::connect(context.socket()?)?;
    match bench.execute(vec![command])?.pop() {
        Some(Reply::Reading(reading)) => return Ok(show_reading(&reading, output)),
        Some(Reply::Task(task)) => {
            let outcome = match bench.wait_for(task) {
                Err(Error::Check(outcome)) => Some(*outcome),
                other => other?,
            };
            outcome.iter().for_each(|outcome| output.report(outcome));
            return Ok(outcome.map_or(SUCCESS, |outcome| exit_status(outcome.verdict)));
        }
        Some(Reply::Faults(faults)) => show_faults(verb, faults, output),
        Some(Reply::Status(status)) => {
            super::status::lines(&status).iter().for_each(|line| output.line(line));
            output.data(status);
        }
        Some(Reply::Links(links)) => {
            super::status::link_lines(&links).iter().for_each(|line| output.line(line));
            output.data(json!({ "links": links }));
        }
        Some(Reply::Done(time)) => {
            output.line(in_effect(time));
            output.data(json!({ "time": to_seconds(time) }));
        }
        _ => {}
    }
    Ok(SUCCESS)
}

/// By the bench's clock, as `dump` shows it.
fn in_effect(time: Nanos) -> String {
    format!("in effect from {:.6} s", to_seconds(time))
}

fn show_reading(reading: &ParamReading, output: &mut Output) -> u8 {
    let ParamReading { path, value, name, unit, status, fresh, time } = reading;
    let value = name.clone().map(Value::Text).or(value.clone());
    output.data(json!({ "path": path, "value": value, "unit": unit, "status": status, "fresh": fresh, "time": time.map(to_seconds) }));
    if time.is_none() {
        message(reading);
        return FINDINGS;
    }
    output.line(reading);
    SUCCESS
}

fn show_faults(verb: &Verb, mut faults: Vec<FaultReport>, output: &mut Output) {
    if let (Verb::Inject(_), [fault]) = (verb, &faults[..]) {
        output.line(fault.title());
        fault
            .affects
            .iter()
            .take(MOST_AFFECTED)
            .for_each(|path| output.line(format_args!("  affects {path}")));
        if fault.affects.len() > MOST_AFFECTED {
            output.line(format_args!("  and {} more messages", fault.affects.len() - MOST_AFFECTED));
        }
        fault.start.iter().for_each(|&start| output.line(format_args!("  {}", in_effect(start))));
        return output.data(fault);
    }
    if matches!(verb, Verb::Trigger { .. }) && faults.is_empty() {
        message("no fault was waiting");
    }
    if matches!(verb, Verb::Faults { all: false }) {
        faults.retain(|fault| fault.state != FaultState::Ended);
    }
    faults.iter().for_each(|fault| output.line(fault));
    output.data(faults);
}
