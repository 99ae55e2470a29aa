//! From how a check ended to its verdict, and a sentence that says why.

use avbus_icd::time::{show, to_seconds};
use avbus_icd::{Nanos, Status};

use super::Feed;
use super::check::{Check, Finding};
use super::trouble::Mishap;
use super::view::Facts;
use crate::fault::FaultTable;
use crate::{Outcome, Role, Side, Verdict, Window};

const MOST_VALUES: usize = 8;

pub(super) fn outcome(
    check: &Check,
    finding: Finding,
    now: Nanos,
    facts: &Facts,
    faults: &FaultTable,
) -> Outcome {
    let (config, icd) = (&facts.config, &facts.config.icd);
    let elapsed = show(now - check.start);
    let samples = format!("{} sample{}", check.samples, if check.samples == 1 { "" } else { "s" });
    let truth = check.condition.evaluate(&check.view(now, facts));
    let stayed = check
        .constant
        .as_ref()
        .filter(|_| finding == Finding::NeverTrue)
        .and_then(Option::as_ref)
        .map(|value| {
            let param = &icd[check.condition.reads().inputs[0].param];
            format!("{} stayed {}", param.name, param.name_of(value).map_or(value.to_string(), Into::into))
        });
    let (mut verdict, mut seen) = match finding {
        Finding::BecameTrue => (Verdict::Pass, format!("true after {elapsed}")),
        Finding::Held => (Verdict::Pass, format!("true for {elapsed} ({samples})")),
        Finding::TooEarly => (Verdict::Fail, format!("true too early, after {elapsed}")),
        Finding::TooClose => (
            Verdict::Error,
            format!("true after {elapsed}, but {}", Mishap::Late(check.trouble.late).describe(icd)),
        ),
        Finding::AlreadyTrue => {
            (Verdict::Inconclusive, "already true at the start, and never seen false".into())
        }
        Finding::NeverTrue => {
            let last = check.last_sample.map(|time| format!(", last at {:.3} s", to_seconds(time)));
            let what = stayed.as_ref().map_or("not true in".into(), |stayed| format!("{stayed} for"));
            (Verdict::Fail, format!("{what} {elapsed} ({samples}{})", last.unwrap_or_default()))
        }
        Finding::Broke => {
            (Verdict::Fail, format!("{} after {elapsed}", if truth.is_some() { "false" } else { "unknown" }))
        }
        Finding::NoArrival(message) => (Verdict::Fail, format!("no {} came in {elapsed}", icd[message].name)),
    };
    if verdict != Verdict::Pass {
        seen.extend(
            values(check, now, facts)
                .into_iter()
                .take(if stayed.is_some() { 0 } else { MOST_VALUES })
                .map(|value| format!("; {value}")),
        );
        let active = faults.active(check.start, now);
        seen += &format!(
            "; active faults: {}",
            if active.is_empty() { "none".into() } else { active.join(", ") }
        );
        if facts.began.is_none() && config.role != Role::Monitor {
            seen += "; the bench is held until `start`";
        }
    }

    if let Some(off) = check.messages().find(|message| config.is_off(message.0)) {
        verdict = Verdict::Inconclusive;
        seen = format!("{} is off, so nothing is known of it; {seen}", icd[off.0].name);
    } else if let Some(mishap) = doubt(check, finding, facts) {
        verdict = Verdict::Error;
        seen = format!("{}; {seen}", mishap.describe(icd));
    }
    Outcome {
        verdict,
        expected: check.spec.to_string(),
        seen,
        start: check.start,
        end: now,
        sut: config.sut(),
    }
}

/// The mishap that could have changed this finding.
fn doubt(check: &Check, finding: Finding, facts: &Facts) -> Option<Mishap> {
    let at_once = matches!(check.spec.window, Window::Within { not_before: 0, .. });
    let saw_it = finding == Finding::BecameTrue && at_once && check.condition.reads().clocked.is_empty();
    if !saw_it {
        return check.trouble.upset.or(check.trouble.blind);
    }
    // A value that was seen was there, whatever else was missed. It may still have been an answer to the mishap.
    check.trouble.upset.filter(|_| check.messages().any(|message| facts.config.side(message) == Side::Rx))
}

fn values(check: &Check, now: Nanos, facts: &Facts) -> Vec<String> {
    let (icd, reads) = (&facts.config.icd, check.condition.reads());
    let inputs = reads.inputs.iter().map(|input| {
        let name = &icd[input.param].name;
        let name = if input.commanded { format!("commanded({name})") } else { name.clone() };
        let reading = facts.store(input.commanded).reading(input.param, now);
        match (reading.time, reading.name.or(reading.value.map(|value| value.to_string()))) {
            (None, _) => format!("{name} never came"),
            (Some(_), _)
                if check.awaited.contains(&Feed { message: input.param.0, commanded: input.commanded }) =>
            {
                format!("{name} did not come since the check began")
            }
            (Some(time), _) if !reading.fresh => {
                format!("{name} is stale, {} old", show(now.saturating_sub(time)))
            }
            (_, Some(value)) if reading.status == Status::Normal => format!("{name} = {value}"),
            _ => format!("{name} is {}", reading.status),
        }
    });
    let clocked = reads.clocked.iter().map(|&message| match facts.wire.time(message) {
        Some(time) => format!("{} is {} old", icd[message].name, show(now.saturating_sub(time))),
        None => format!("{} never came", icd[message].name),
    });
    inputs.chain(clocked).collect()
}
