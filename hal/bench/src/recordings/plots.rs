//! The samples of a recording, as a plot.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use avbus_icd::{Element, Icd, Nanos, Param, ParamId, Raw, Reason, Refusal, Status, Value, ValueType};
use avbus_plot::{Plot, Series};

use super::selection::{ByMessage, params};
use super::{Entry, Recording, Summary};
use crate::Result;

/// More would make a picture that nobody can read.
const MOST_SERIES: usize = 200;

fn number(value: &Value) -> Option<f64> {
    if let &Value::Bool(flag) = value { Some(u8::from(flag).into()) } else { value.as_f64() }
}

/// An empty series with a parameter's path, unit, timeout and named values.
fn series_for(icd: &Icd, id: ParamId) -> Series {
    let param = &icd[id];
    let named = param
        .values
        .iter()
        .filter_map(|(name, raw)| Some((number(&param.value_of(Raw::Int(*raw)))?, name.clone())));
    let states = match param.value_type() {
        ValueType::Bool if param.values.is_empty() => vec![(0.0, "false".into()), (1.0, "true".into())],
        // A measurement may have a name for one special value.
        _ => named.filter(|_| param.unit.is_none()).collect(),
    };
    let series = Series::new(icd.path(Element::Param(id))).timeout(icd[id.0].timeout);
    series.unit(param.unit.clone().unwrap_or_default()).states(states)
}

/// Adds what a message holds of a parameter: a sample if it is normal, and otherwise a gap.
fn add_sample(series: &mut Series, param: &Param, time: Nanos, payload: &[u8]) {
    match param.decode(payload) {
        (Some(value), Status::Normal) => series.push(time, number(&value).unwrap_or(f64::NAN)),
        _ => series.gap(time),
    }
}

impl Recording {
    /// Plots the numbers and discretes at and beneath `globs`, with a window for each fault on record.
    pub fn plot(mut self, globs: &[&str]) -> Result<(Plot, Summary)> {
        let (icd, start, mut plot) = (self.icd.clone(), self.range.start, Plot::default());
        let mut ids = params(&icd, globs)?;
        ids.retain(|&id| !matches!(icd[id].value_type(), ValueType::Text | ValueType::Bytes));
        if !(1..=MOST_SERIES).contains(&ids.len()) {
            let message =
                format!("a plot takes 1 to {MOST_SERIES} numbers or discretes, and this names {}", ids.len());
            return Err(Refusal::new(Reason::OutOfRange, message).into());
        }
        let mut all: Vec<_> = ids.iter().map(|&id| series_for(&icd, id)).collect();
        let mut places = ByMessage::new(&icd, ids.iter().copied().zip(0..));
        let mut faults = BTreeMap::new();
        plot.title = self.source.reader.name().into();

        // What came last before the range still holds at its start.
        self.range.start = 0;
        let summary = self.read_buses(&places.buses(), |entry| {
            match entry {
                Entry::Message { id, time, payload } => {
                    for &mut place in places.of(id) {
                        let series: &mut Series = &mut all[place];
                        if time <= start {
                            series.clear();
                        }
                        add_sample(series, &icd[ids[place]], time, payload);
                    }
                }
                Entry::FaultStarted { fault, time, what } => _ = faults.entry(fault).or_insert((what, time)),
                Entry::FaultEnded { fault, time } => {
                    faults
                        .remove(&fault)
                        .into_iter()
                        .for_each(|(what, since)| plot.window(what, since..time));
                }
                Entry::Triggered { time, what } => plot.mark(format!("trigger: {what}"), time),
                Entry::Pause => {}
            }
            ControlFlow::Continue(())
        })?;
        if start > summary.duration {
            let message = format!("the capture ends after {}", avbus_icd::time::show(summary.duration));
            return Err(Refusal::new(Reason::OutOfRange, message).into());
        }
        faults.into_values().for_each(|(what, since)| plot.window(what, since..Nanos::MAX));
        all.into_iter().for_each(|series| plot.add(series));
        plot.range = Some(start..summary.duration);
        Ok((plot, summary))
    }
}
