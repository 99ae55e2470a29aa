//! From the steps that a search found to the lines of a test.

use std::fmt;
use std::rc::Rc;

use avbus_icd::time::{MILLISECOND, SECOND};
use avbus_icd::{Element, MessageId, Nanos, ParamId, Status, Value, ValueType};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::hunt::Hunter;
use super::oracle::Oracle;
use super::part::{Signal, margin};
use super::run::{Run, Shown};
use super::walk::{Step, path};
use crate::search::{Change, Space};

/// How many other parts of a model a test checks beside its own.
const MOST_BYSTANDERS: usize = 8;

/// One line of a [`Test`](super::Test). Its `Display` is the line of a scenario.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "verb", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Line {
    /// Names the lines that follow.
    Section {
        /// The transitions that fire in them, or what else they are for.
        name: String,
    },
    /// Gives an input a value and a status.
    Set(Term),
    /// Sends a message once, as its parameters are set.
    Send {
        /// The message.
        path: String,
    },
    /// Stops sending a periodic message.
    Stop {
        /// The message.
        path: String,
        /// Which of the test's stops this is, from 1.
        number: usize,
    },
    /// Ends such a stop.
    Resume {
        /// The message.
        path: String,
        /// That of the stop.
        number: usize,
    },
    /// Lets time pass in which no output is certain.
    Wait {
        /// How long, in milliseconds.
        ms: u64,
    },
    /// Lets time pass in which a message must come with each of these outputs, and none may differ.
    Expect {
        /// All the terms as one expression.
        condition: String,
        /// The outputs.
        terms: Vec<Term>,
        /// How long, in milliseconds.
        ms: u64,
    },
}

/// A parameter with a value and a status.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Term {
    /// The parameter.
    pub path: String,
    /// `bool`, `int`, `uint`, `float`, `text` or `bytes`.
    #[serde(rename = "type")]
    pub type_name: &'static str,
    /// None for an output whose status is not `normal`.
    pub value: Option<Value>,
    /// What the ICD calls that value.
    pub name: Option<String>,
    /// That name or else the value, as `busctl set` takes it.
    pub text: String,
    /// Its status.
    pub status: Status,
    /// How far from the value a real output may be.
    pub margin: Option<f64>,
}

impl Term {
    fn condition(&self) -> String {
        let path = in_expression(&self.path);
        match (&self.value, self.margin) {
            (None, _) => format!("status({path}) == {}", self.status),
            (Some(value), Some(margin)) if value.as_f64() < Some(0.0) => {
                format!("abs({path} + {}) <= {margin}", &value.to_string()[1..])
            }
            (Some(value), Some(margin)) => format!("abs({path} - {value}) <= {margin}"),
            _ if let Some(name) = &self.name => format!("{path} == {}", in_expression(name)),
            (Some(Value::Bool(true)), _) => path,
            (Some(Value::Bool(false)), _) => format!("not {path}"),
            (Some(Value::Text(text)), _) => format!("{path} == \"{text}\""),
            (Some(value), _) => format!("{path} == {value}"),
        }
    }
}

impl Line {
    /// How long it takes, in milliseconds.
    pub(super) fn ms(&self) -> u64 {
        if let Self::Wait { ms } | Self::Expect { ms, .. } = self { *ms } else { 0 }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |ms: &u64| duration(ms * MILLISECOND);
        match self {
            Self::Section { name } => write!(f, "\nsection {}", in_shell(name, "")),
            Self::Set(term) => {
                write!(f, "set {} {}", in_shell(&term.path, ""), in_shell(&term.text, ""))?;
                if term.status == Status::Normal { Ok(()) } else { write!(f, " --status {}", term.status) }
            }
            Self::Send { path } => write!(f, "send {}", in_shell(path, "")),
            Self::Stop { path, number } => {
                write!(f, "inject --stop {} --name stop_{number}", in_shell(path, ""))
            }
            Self::Resume { number, .. } => write!(f, "clear stop_{number}"),
            Self::Wait { ms } => write!(f, "wait {}", time(ms)),
            Self::Expect { condition, ms, .. } => {
                write!(f, "expect {} --for {}", in_shell(condition, " ()=<"), time(ms))
            }
        }
    }
}

/// A word of a scenario, in quotes unless it has only plain signs and those that are `also` safe.
pub(super) fn in_shell(text: &str, also: &str) -> String {
    match !text.is_empty()
        && text.chars().all(|sign| sign.is_alphanumeric() || "_./+-".contains(sign) || also.contains(sign))
    {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', "'\\''").replace(char::is_control, " ")),
    }
}

/// A name in an expression, in backticks if it could be taken for something else.
pub(super) fn in_expression(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|sign| sign.is_alphanumeric() || "_/".contains(sign))
        && !["and", "or", "not", "true", "false", "for", "then"].contains(&name);
    if is_plain { name.into() } else { format!("`{name}`") }
}

/// Exactly, in the largest unit that will do.
pub(super) fn duration(time: Nanos) -> String {
    let units = [(SECOND, "s"), (MILLISECOND, "ms"), (1000, "us")];
    let (size, unit) = units.into_iter().find(|(size, _)| time.is_multiple_of(*size)).unwrap_or((1, "ns"));
    format!("{}{unit}", time / size)
}

pub(super) struct Scribe<'a> {
    space: &'a Space,
    hunters: &'a [Hunter<'a>],
    paths: FxHashMap<Element, String>,
}

impl<'a> Scribe<'a> {
    pub fn new(space: &'a Space, hunters: &'a [Hunter<'a>]) -> Self {
        Self { space, hunters, paths: FxHashMap::default() }
    }

    fn path(&mut self, element: Element) -> String {
        self.paths.entry(element).or_insert_with(|| self.space.path(element)).clone()
    }

    fn term(&mut self, id: ParamId, value: Shown, status: Status) -> Term {
        let param = &self.hunters[0].part.program.facts.icd[id];
        let type_name = match param.value_type() {
            ValueType::Bool => "bool",
            ValueType::Integer { max, .. } if max > i64::MAX as u64 => "uint",
            ValueType::Integer { .. } => "int",
            ValueType::Single | ValueType::Real => "float",
            ValueType::Text => "text",
            ValueType::Bytes => "bytes",
        };
        let name: Option<String> = value.as_ref().and_then(|value| param.name_of(value)).map(Into::into);
        let margin = value.as_ref().and_then(|value| margin(param, value));
        let text = match (&name, &value) {
            (Some(text), _) | (_, Some(Value::Text(text))) => text.clone(),
            (_, value) => value.iter().map(Value::to_string).collect(),
        };
        Term { path: self.path(Element::Param(id)), type_name, value, name, text, status, margin }
    }

    /// The lines of a test of one part, which ends with `last` and turns for home after so many steps; and whether
    /// it leaves the whole model as it found it.
    pub fn lines(&mut self, own: usize, last: &Rc<Step>, outbound: usize) -> (Vec<Line>, bool) {
        let (hunter, steps) = (&self.hunters[own], path(last));
        let touched = Vec::from_iter(steps.iter().filter_map(|step| step.message));
        let is_touched = |other: &Hunter<'_>| touched.iter().any(|id| other.part.messages.contains_key(id));
        let mut others =
            Vec::from_iter(self.hunters.iter().enumerate().filter(|(at, _)| *at != own).map(|it| it.1));
        others.sort_by_key(|other| !is_touched(other));
        let is_followed = others.iter().skip(MOST_BYSTANDERS).all(|other| !is_touched(other));
        let mut others = Vec::from_iter(
            others.into_iter().take(MOST_BYSTANDERS).map(|it| (it, it.walker().model, None::<Run>)),
        );

        let (mut lines, mut stops, mut section) = (Vec::new(), Vec::new(), String::new());
        for step in &steps {
            let name = if step.depth < outbound { heading(hunter, step) } else { "Back to the start".into() };
            if std::mem::replace(&mut section, name) != section {
                lines.push(Line::Section { name: section.clone() });
            }
            self.stimulus(step, &mut stops, &mut lines);
            let signals = &hunter.part.signals;
            let own = step.stretches.iter().map(|it| {
                Vec::from_iter(it.terms.iter().map(|(at, shown)| (signals[*at].param, shown.clone())))
            });
            let mut terms = Vec::from_iter(own);
            for (other, player, run) in &mut others {
                let before = run.take();
                let stride = match &before {
                    Some(before) => player
                        .begin(before, step.message, &step.run.inputs)
                        .and_then(|mut it| player.follow(&mut it, step.run.now).map(|()| it)),
                    None if step.depth == 0 && other.root.is_ok() => {
                        player.start(|player, it| player.follow(it, step.run.now))
                    }
                    None => continue,
                };
                let Ok(stride) = stride else { continue };
                let oracle = Oracle {
                    part: other.part,
                    before: before.as_ref(),
                    stride: &stride,
                    tolerance: player.tolerance,
                };
                for (stretch, terms) in step.stretches.iter().zip(&mut terms) {
                    // No other bus, which a rig may have left `off`.
                    let is_near = |it: &Signal| signals.iter().any(|own| own.param.0.0 == it.param.0.0);
                    let signals = other.part.signals.iter().enumerate().filter(|(_, it)| is_near(it));
                    terms.extend(signals.filter_map(|(at, it)| {
                        Some((it.param, oracle.term(at, stretch.begin, stretch.end)?))
                    }));
                }
                *run = Some(stride.run);
            }
            for (stretch, terms) in step.stretches.iter().zip(terms) {
                self.check(terms, (stretch.end - stretch.begin) / MILLISECOND, &mut lines);
            }
        }
        lines.pop_if(|line| matches!(line, Line::Wait { .. }));
        let is_home = |hunter: &Hunter<'_>, run: &Run| {
            hunter.root.as_ref().is_ok_and(|root| run.is_like(&root.run))
                && run.machine.next_timer().is_none()
        };
        let others_are = others
            .iter()
            .all(|(other, _, run)| run.as_ref().map_or(!is_touched(other), |run| is_home(other, run)));
        (lines, is_followed && others_are && is_home(hunter, &last.run))
    }

    fn stimulus(&mut self, step: &Step, stops: &mut Vec<MessageId>, lines: &mut Vec<Line>) {
        let Some((before, message)) = step.parent.as_ref().zip(step.message) else { return };
        let is_by_hand = self.hunters[0].part.program.facts.icd[message].period.is_none();
        let path = self.path(Element::Message(message));
        for change in
            self.space.changes(&before.run.inputs, &step.run.inputs, |id| is_by_hand && id == message)
        {
            lines.push(match change {
                Change::Set(param, value, status) => {
                    Line::Set(Term { margin: None, ..self.term(param, Some(value), status) })
                }
                Change::Stop(message) => {
                    stops.push(message);
                    Line::Stop { path: path.clone(), number: stops.len() }
                }
                Change::Resume(message) => Line::Resume {
                    path: path.clone(),
                    number: stops.iter().rposition(|&it| it == message).map_or(0, |at| at + 1),
                },
            });
        }
        lines.extend(is_by_hand.then_some(Line::Send { path }));
    }

    fn check(&mut self, mut shown: Vec<(ParamId, Shown)>, time: u64, lines: &mut Vec<Line>) {
        let icd = &self.hunters[0].part.program.facts.icd;
        let is_periodic = shown.iter().all(|(param, _)| icd[param.0].period.is_some());
        shown.sort_by_key(|term| term.0);
        let status = |shown: &Shown| if shown.is_some() { Status::Normal } else { Status::Ncd };
        let terms = Vec::from_iter(
            shown.into_iter().map(|(param, shown)| self.term(param, shown.clone(), status(&shown))),
        );
        let condition = Vec::from_iter(terms.iter().map(Term::condition)).join(" and ");
        match lines.last_mut() {
            Some(Line::Wait { ms }) if terms.is_empty() => *ms += time,
            Some(Line::Expect { condition: earlier, ms, .. }) if is_periodic && *earlier == condition => {
                *ms += time
            }
            _ if terms.is_empty() => lines.push(Line::Wait { ms: time }),
            _ => lines.push(Line::Expect { condition, terms, ms: time }),
        }
    }
}

fn heading(hunter: &Hunter<'_>, step: &Step) -> String {
    let program = &hunter.part.program;
    let mut names = Vec::new();
    for name in step.fired.iter().map(|&rule| program.rule_name(&program.rules[rule])) {
        names.extend((names.len() < 3 && !names.contains(&name)).then_some(name));
    }
    match step.depth {
        0 => "The start, with every input at its default".into(),
        _ if names.is_empty() => "No transition fires".into(),
        _ => names.join("; "),
    }
}
