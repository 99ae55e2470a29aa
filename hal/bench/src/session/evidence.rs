//! What a report shows beside its checks: the elements that the test used, and a plot of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use avbus_engine::{CheckSpec, Command, Observation, Reply, Resolved, Subject, Target, Verdict, Window};
use avbus_icd::{Element, Reason, Refusal, Status, Value, ValueType};
use avbus_plot::{Plot, Series};

use super::{Cell, Session};
use crate::{Failure, Report, Result, Usage};

/// A plot has room for so many signals, of which so many may be there only for being stimulated or faulted.
const MOST_CURVES: usize = 32;
const MOST_UNCHECKED: usize = 12;
const MOST_MARKS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    Stimulated,
    Checked,
    Faulted,
}

pub(super) type Uses = Vec<(Use, Arc<[Resolved]>)>;

/// What decides which elements a command involves.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Element(Element),
    Text(String),
}

struct Curve {
    series: Series,
    states: Vec<(f64, String)>,
}

#[derive(Default)]
pub(crate) struct Evidence {
    /// Whether anybody will read it. It costs a question to the bench for each new target.
    pub is_wanted: bool,
    pub wants_plot: bool,
    known: BTreeMap<(Use, Key), Arc<[Resolved]>>,
    elements: BTreeMap<Element, (String, Usage)>,
    curves: Vec<(Element, Cell<Curve>)>,
}

impl Evidence {
    pub(super) fn note(&mut self, uses: &Uses) {
        uses.iter().for_each(|(how, all)| all.iter().for_each(|found| self.mark(*how, found)));
    }

    fn mark(&mut self, how: Use, found: &Resolved) {
        let usage = self
            .elements
            .entry(found.element)
            .or_insert_with(|| (found.path.clone(), Usage::of(found.element.kind())));
        let usage = &mut usage.1;
        *match how {
            Use::Stimulated => &mut usage.stimulated,
            Use::Checked => &mut usage.checked,
            Use::Faulted => &mut usage.faulted,
        } = true;
    }

    /// Starts afresh for a scenario, and returns what it had.
    pub fn set_aside(&mut self, is_wanted: bool) -> Self {
        std::mem::replace(
            self,
            Self { is_wanted: is_wanted || self.is_wanted, wants_plot: self.wants_plot, ..Self::default() },
        )
    }

    /// Moves what it has to a report that is otherwise complete.
    pub fn hand_to(&mut self, report: &mut Report) {
        report.elements.extend(std::mem::take(&mut self.elements).into_values());
        let mut plot = Plot::default();
        plot.range = Some(report.start..report.end());
        for (_, curve) in self.curves.drain(..) {
            let Curve { series, states } = &mut *curve.lock();
            plot.add(std::mem::take(series).states(std::mem::take(states)));
        }
        for fault in report.faults.iter().take(MOST_MARKS) {
            fault
                .start
                .into_iter()
                .for_each(|start| plot.window(&fault.what, start..fault.end.unwrap_or(u64::MAX)));
        }
        let failures = report.checks.iter().filter(|checked| checked.outcome.verdict >= Verdict::Fail);
        for failure in failures.take(MOST_MARKS) {
            let line = failure.line.map(|line| format!(", line {line}")).unwrap_or_default();
            plot.mark(format!("{}{line}", failure.outcome.verdict), failure.outcome.end);
        }
        report.plot = (!plot.series().is_empty()).then(|| plot.svg());
    }
}

impl Session {
    /// The elements that commands involve, if anybody wants to know. From here on they are plotted.
    pub fn uses(&mut self, commands: &[Command]) -> Uses {
        if !self.evidence.is_wanted {
            return Uses::new();
        }
        // What is wrong with one is reported when it is carried out.
        commands.iter().filter_map(|command| self.involved(command).ok()?).collect()
    }

    fn involved(&mut self, command: &Command) -> Result<Option<(Use, Arc<[Resolved]>)>> {
        let Some(key) = key(command) else { return Ok(None) };
        let how = key.0;
        if let Some(known) = self.evidence.known.get(&key) {
            return Ok(Some((how, known.clone())));
        }
        let Reply::Elements(all) = self.ask(Command::Involved(command.clone().into()))? else {
            return Err(Failure::unexpected_reply().into());
        };
        all.iter().try_for_each(|found| self.plot(how, found))?;
        Ok(Some((how, self.evidence.known.entry(key).or_insert(all.into()).clone())))
    }

    /// Notes that the test is about to follow an element, unless nothing can be known of that.
    pub fn note_checked(&mut self, found: &Resolved) -> Result<()> {
        if found.off {
            return Err(Refusal::new(
                Reason::Conflict,
                format!("the bus of {} is off, so nothing is known of it", found.path),
            )
            .into());
        }
        self.evidence.mark(Use::Checked, found);
        self.plot(Use::Checked, found)
    }

    /// Notes that it reads an expression, and returns the elements in that.
    pub fn note_read(&mut self, condition: &str) -> Result<Arc<[Resolved]>> {
        let check = Command::Check(CheckSpec { condition: condition.into(), window: Window::Always });
        let read = self.involved(&check)?.map(|(_, read)| read).unwrap_or_default();
        read.iter().for_each(|found| self.evidence.mark(Use::Checked, found));
        Ok(read)
    }

    fn plot(&mut self, how: Use, param: &Resolved) -> Result<()> {
        let curves = &self.evidence.curves;
        let has_room = curves.len() < if how == Use::Checked { MOST_CURVES } else { MOST_UNCHECKED };
        let is_number = !matches!(param.value_type, None | Some(ValueType::Text | ValueType::Bytes));
        if !(self.evidence.wants_plot && has_room && is_number)
            || curves.iter().any(|curve| curve.0 == param.element)
        {
            return Ok(());
        }
        let series =
            Series::new(&param.path).unit(param.unit.clone().unwrap_or_default()).timeout(param.timeout);
        let flags = [(0.0, "false".into()), (1.0, "true".into())];
        let states = if param.value_type == Some(ValueType::Bool) { flags.into() } else { Vec::new() };
        let curve = Cell::new(Curve { series, states });
        self.subscribe(Subject::Param(Target::Resolved(param.element)), &curve, Curve::add)?;
        self.evidence.curves.push((param.element, curve));
        Ok(())
    }
}

impl Curve {
    fn add(&mut self, seen: Observation) {
        let number = match seen.value.filter(|_| seen.status == Status::Normal) {
            Some(Value::Bool(flag)) => Some(flag.into()),
            other => other.and_then(|value| value.as_f64()),
        };
        let Some(number) = number else { return self.series.gap(seen.time) };
        self.series.push(seen.time, number);
        let is_new = |_: &String| self.states.iter().all(|(known, _)| *known != number);
        self.states.extend(seen.name.filter(is_new).map(|name| (number, name)));
    }
}

fn key(command: &Command) -> Option<(Use, Key)> {
    let (how, kind, target) = match command {
        Command::Set { target, .. } | Command::Stimulate { target, .. } => (Use::Stimulated, "set", target),
        Command::Send { target, .. } => (Use::Stimulated, "send", target),
        Command::SendRaw { target, .. } => (Use::Stimulated, "raw", target),
        Command::Inject(fault) => (Use::Faulted, fault.effect.kind(), &fault.target),
        Command::Check(check) => return Some((Use::Checked, Key::Text(check.condition.clone()))),
        _ => return None,
    };
    Some(match target {
        Target::Resolved(element) => (how, Key::Element(*element)),
        Target::Path(path) => (how, Key::Text(format!("{kind} {path}"))),
    })
}
