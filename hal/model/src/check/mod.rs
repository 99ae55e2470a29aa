//! What is wrong with a model that compiles.

mod parts;
mod survey;

use std::collections::BTreeMap;
use std::fmt;

use avbus_icd::file::Problem;
use serde::Serialize;

pub(crate) use self::parts::Parts;
use self::survey::{Goal, Survey};
use crate::Model;
use crate::files::Span;
use crate::program::{Deed, InState, Place, Role, STOPPED};
use crate::search::{Space, can_hold};

/// How many steps of a long example are shown at each of its ends.
const EXAMPLE_REACH: usize = 10;

/// The kind of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// Two transitions can fire together, with different results.
    Ambiguous,
    /// A variable can come to a state that it never leaves, and that is not `final`.
    DeadEnd,
    /// Transitions can fire each other without time passing.
    Loop,
    /// A state is never entered.
    Unreachable,
    /// A transition can never fire.
    NeverFires,
    /// A question that the search could not settle.
    Undecided,
}

impl FindingKind {
    /// Whether it makes the model wrong, rather than suspect.
    pub fn is_error(self) -> bool {
        matches!(self, Self::Ambiguous | Self::DeadEnd | Self::Loop)
    }
}

/// One thing that a check found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub kind: FindingKind,
    /// Its place, and what it is.
    #[serde(flatten)]
    pub problem: Problem,
    /// What a bench does to get there, step by step from the start. An empty one needs only default inputs.
    pub example: Option<Vec<String>>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weight = match self.kind {
            FindingKind::Undecided => "undecided",
            kind if kind.is_error() => "error",
            _ => "warning",
        };
        write!(f, "{weight}: {}", self.problem)?;
        match self.example.as_deref() {
            None => Ok(()),
            Some([]) => write!(f, "\n  example: at the start, with every input at its default"),
            Some(steps) if steps.len() <= 3 * EXAMPLE_REACH => write!(f, "\n  example: {}", steps.join("; ")),
            Some(steps) => {
                let (first, last) = (&steps[..EXAMPLE_REACH], &steps[steps.len() - EXAMPLE_REACH..]);
                let between = steps.len() - 2 * EXAMPLE_REACH;
                write!(f, "\n  example: {}; {between} more steps; {}", first.join("; "), last.join("; "))
            }
        }
    }
}

/// The result of [`Model::check`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The worst first.
    pub findings: Vec<Finding>,
    /// How many parts were searched one by one, since they do not depend on each other.
    pub parts: usize,
    /// How many combinations of states those searches came to.
    pub states: usize,
}

impl Check {
    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.kind.is_error())
    }
}

impl Model {
    /// Searches its states for ambiguities, dead ends, loops, and parts that can never come into play.
    pub fn check(&self) -> Check {
        let space = Space::new(&self.program);
        let mut survey = Survey::new(&self.program, &space);
        let parts = survey.parts.all();
        let count = parts.len();
        parts.into_iter().for_each(|(cone, rules)| survey.add(&cone, rules));
        let open = survey.open.iter().filter(|goal| !survey.found.contains_key(goal));
        let mut findings: Vec<_> =
            survey.found.iter().filter_map(|(goal, example)| survey.error(goal, example)).collect();
        findings.extend(survey.unreachable());
        findings.extend(survey.never.iter().filter_map(|&rule| survey.never_fires(rule)));
        findings.extend(open.filter_map(|goal| survey.doubt(goal)));
        findings.extend(survey.gaps.iter().map(|(rule, why)| {
            let message = "dead ends and loops are not ruled out in the part that this transition belongs to";
            survey.finding(
                FindingKind::Undecided,
                self.program.rules[*rule].span,
                message.into(),
                why.clone(),
            )
        }));
        findings.sort_by(|a, b| {
            (a.kind, &a.problem.file, a.problem.line).cmp(&(b.kind, &b.problem.file, b.problem.line))
        });
        findings.dedup_by(|a, b| a.problem == b.problem);
        Check { findings, parts: count, states: survey.states }
    }
}

impl Survey<'_> {
    fn finding(&self, kind: FindingKind, span: Span, message: String, hint: String) -> Finding {
        Finding { kind, problem: self.program.facts.files.problem(span, message, hint), example: None }
    }

    fn state_span(&self, (slot, state): InState) -> Span {
        self.program.facts.slots[slot].states[state].0
    }

    fn named(&self, rule: usize) -> String {
        let rule = &self.program.rules[rule];
        format!("`{}` ({})", self.program.rule_name(rule), self.program.facts.files.place(rule.span))
    }

    fn error(&self, goal: &Goal, example: &[String]) -> Option<Finding> {
        let finding = match *goal {
            Goal::Fires(_) | Goal::Nears(_) => return None,
            Goal::Loop(ref endless) => {
                Finding { kind: FindingKind::Loop, problem: endless.problem(self.program), example: None }
            }
            Goal::Clash(first, second) => {
                let message = format!(
                    "ambiguous: this can fire together with {}, with a different result",
                    self.named(first)
                );
                let hint =
                    "make their conditions exclude each other; as it is, only the first of the two fires";
                self.finding(FindingKind::Ambiguous, self.program.rules[second].span, message, hint.into())
            }
            Goal::Stuck(state) => {
                let hint = match self.program.facts.slots[state.0].role {
                    Role::Chain => "give it a time-out: `select { when … then …; when after 5s then …; }`",
                    _ => "add a transition that leaves it, or write `final` before the state",
                };
                let message = format!(
                    "dead end: {} can be reached and then never left",
                    self.program.state_name(state)
                );
                self.finding(FindingKind::DeadEnd, self.state_span(state), message, hint.into())
            }
        };
        Some(Finding { example: Some(example.into()), ..finding })
    }

    fn doubt(&self, goal: &Goal) -> Option<Finding> {
        let rules = &self.program.rules;
        let (span, question) = match *goal {
            Goal::Fires(rule) if !self.never.contains(&rule) => (rules[rule].span, "this can fire".into()),
            Goal::Fires(_) | Goal::Nears(_) => return None,
            Goal::Clash(first, second) => {
                (rules[second].span, format!("this can fire together with {}", self.named(first)))
            }
            Goal::Loop(ref endless) => {
                (rules[endless.0[0]].span, "this is part of a loop in which no time passes".into())
            }
            Goal::Stuck(state) => {
                (self.state_span(state), format!("{} is a dead end", self.program.state_name(state)))
            }
        };
        let hint = "no example was found, and no proof that there is none";
        Some(self.finding(
            FindingKind::Undecided,
            span,
            format!("cannot tell whether {question}"),
            hint.into(),
        ))
    }

    /// The rules that lead to each state of a variable.
    fn entries(&self, slot: usize) -> BTreeMap<usize, Vec<usize>> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for &rule in self.parts.writers(Place::Slot(slot)) {
            let targets = self.program.rules[rule].deeds().filter_map(Deed::target);
            targets
                .filter(|target| target.0 == slot)
                .for_each(|target| entries.entry(target.1).or_default().push(rule));
        }
        entries
    }

    fn unreachable(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (slot, it) in self.program.facts.slots.iter().enumerate() {
            let entries = self.entries(slot);
            // Of a chain, only the start: its other steps are told of as transitions.
            let states = match it.role {
                Role::State => 0..it.states.len(),
                Role::Chain => STOPPED + 1..STOPPED + 2,
                Role::Var | Role::Latch => continue,
            };
            for state in states.filter(|&state| it.initial != state as f64) {
                let rules = entries.get(&state).map_or(&[][..], |rules| rules);
                let hint = match rules.first() {
                    _ if !rules.iter().all(|rule| self.never.contains(rule)) => continue,
                    Some(&rule) => format!("what leads to it never fires, such as {}", self.named(rule)),
                    None if it.role == Role::Chain => {
                        format!("write `start {};`", self.program.facts.files.text(it.span))
                    }
                    None => "no transition leads to it".into(),
                };
                let (span, message) = match it.role {
                    Role::Chain => (it.span, "unreachable: this chain is never started".into()),
                    _ => (
                        it.states[state].0,
                        format!("unreachable: {} is never true", self.program.state_name((slot, state))),
                    ),
                };
                findings.push(self.finding(FindingKind::Unreachable, span, message, hint));
            }
        }
        findings
    }

    fn never_fires(&self, id: usize) -> Option<Finding> {
        let (program, rule) = (self.program, &*self.program.rules[id]);
        let example = self.found.get(&Goal::Nears(id)).cloned();
        if let Some(&(chain, step)) = rule.at.last() {
            // After the first step that a chain cannot take, the rest are no news.
            let leads_here = |rule: &&usize| {
                program.rules[**rule].deeds().any(|deed| deed.target() == Some((chain, step)))
            };
            let mut entries = self.parts.writers(Place::Slot(chain)).iter().filter(leads_here).peekable();
            let is_cut_off = entries.peek().is_none() && step > STOPPED + 1;
            if !is_cut_off && entries.all(|rule| self.never.contains(rule)) {
                return None;
            }
        }
        let states: Vec<_> = program
            .needs(rule)
            .filter(|state| matches!(program.facts.slots[state.0].role, Role::State | Role::Chain))
            .map(|state| program.state_name(state))
            .collect();
        let hint = if !can_hold(program, self.space, &[rule], None) {
            "its conditions contradict each other, or need a value that the ICD does not allow".into()
        } else if self.started.contains(&id) {
            "its timer starts, but another transition always comes first and resets it".into()
        } else if example.is_none() && !states.is_empty() {
            format!("the model never rests where {}", states.join(" and "))
        } else {
            "its condition is false in every state that can be reached".into()
        };
        Some(Finding {
            example,
            ..self.finding(FindingKind::NeverFires, rule.span, "this can never fire".into(), hint)
        })
    }
}
