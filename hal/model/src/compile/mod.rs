//! From what is written to a program: every name resolved and every type checked.

mod action;
mod chain;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use avbus_expr::{Expression, Variable, VariableKind, Variables, Wanted};
use avbus_icd::file::{Problem, Problems, Source};
use avbus_icd::time::{self, MICROSECOND};
use avbus_icd::{Element, Icd, Kind, MessageId, Nanos, Refusal, Value};

use crate::VerbReader;
use crate::files::{Files, Span};
use crate::machine::number;
use crate::program::{Clause, Driven, Facts, Formula, Order, Program, Role, Rule, Slot, Trigger};
use crate::syntax::{self, Cue, Event, Item};

/// Timers that restart themselves any faster would leave a bench no time for its traffic.
const SHORTEST_TIMER: Nanos = 100 * MICROSECOND;
const RESERVED: [&str; 12] =
    ["and", "or", "not", "true", "false", "for", "then", "after", "receive", "when", "given", "every"];

pub(crate) fn compile(source: Source, icd: Arc<Icd>, verbs: VerbReader<'_>) -> Result<Program, Problems> {
    let (mut files, mut problems) = (Files::default(), Vec::new());
    let items = syntax::read(source, &mut files, &mut problems);
    if items.is_empty() && problems.is_empty() {
        let start = Span { file: 0, start: 0, end: 0 };
        problems.push(files.problem(start, "this model is empty", "begin with `state`, `output` or `chain`"));
    }
    // A statement that could not be read would make each use of its names a second problem.
    Problems::check(problems)?;

    let (variables, slots, formulas, rules, driven, clauses, orders, problems) = Default::default();
    let mut compiler = Compiler {
        icd: &icd,
        files: &files,
        verbs,
        variables,
        slots,
        formulas,
        rules,
        driven,
        clauses,
        orders,
        problems,
    };
    items.iter().for_each(|item| compiler.declare(item));
    compiler.define(&items, &mut Vec::new());
    let Compiler { variables, slots, formulas, rules, driven, mut clauses, orders, mut problems, .. } =
        compiler;
    problems.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    Problems::check(problems)?;

    clauses.sort_by_key(|clause| (clause.driven, Reverse(clause.givens.len())));
    let reads = || formulas.iter().map(|formula| formula.expression.reads());
    let values = reads().flat_map(|reads| reads.inputs.iter().map(|input| input.param));
    let inputs: BTreeSet<_> =
        values.chain(reads().flat_map(|reads| reads.statuses.iter().copied())).collect();
    let awaited = rules.iter().filter_map(Rule::awaited);
    let clocked = reads().flat_map(|reads| reads.clocked.iter().copied());
    let messages: BTreeSet<_> = inputs.iter().map(|param| param.0).chain(awaited).chain(clocked).collect();
    let (inputs, messages) = (Vec::from_iter(inputs), Vec::from_iter(messages));
    let all = ((0..rules.len()).collect(), (0..clauses.len()).collect());
    let program = Program {
        facts: Arc::new(Facts { icd, files, variables, slots, inputs, messages, driven, clauses, orders }),
        formulas: Arc::new(formulas.into_iter().map(Arc::new).collect()),
        rules: Arc::new(rules.into_iter().map(Arc::new).collect()),
        live_rules: Arc::default(),
        live_clauses: Arc::default(),
    };
    Ok(program.narrowed(all.0, all.1))
}

impl Formula {
    pub fn new(
        text: &str,
        span: Span,
        wanted: Wanted,
        icd: &Icd,
        variables: &Variables,
    ) -> Result<Self, Refusal> {
        let expression = Expression::compile(text, icd, variables, wanted)?;
        Ok(Self { requires: expression.requires(), expression, span, text: text.into(), wanted })
    }
}

struct Compiler<'a> {
    icd: &'a Icd,
    files: &'a Files,
    verbs: VerbReader<'a>,
    variables: Variables,
    slots: Vec<Slot>,
    formulas: Vec<Formula>,
    rules: Vec<Rule>,
    driven: Vec<Driven>,
    clauses: Vec<Clause>,
    orders: Vec<Order>,
    problems: Vec<Problem>,
}

impl Compiler<'_> {
    fn complain<T>(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) -> Option<T> {
        self.problems.push(self.files.problem(span, message, hint));
        None
    }

    fn accept<T>(&mut self, span: Span, result: Result<T, Refusal>) -> Option<T> {
        result.map_err(|refusal| self.problems.push(self.files.refused(span, refusal))).ok()
    }

    fn declare(&mut self, item: &Item) {
        let files = self.files;
        match item {
            Item::State { name, states, initial } => {
                let mut seen = BTreeSet::new();
                for &(state, _) in states.iter().filter(|(state, _)| !seen.insert(files.text(*state))) {
                    self.complain::<()>(state, "this state is listed twice", "give each a name of its own");
                }
                let kind =
                    VariableKind::State(states.iter().map(|(state, _)| files.text(*state).into()).collect());
                let slot = self.add_named(*name, kind, Role::State, states.clone());
                let first = initial
                    .and_then(|first| self.accept(first, self.variables.state(slot, files.text(first))));
                self.slots[slot].initial = first.unwrap_or(0) as f64;
            }
            Item::Var { name, initial } => {
                let compiled =
                    Expression::compile(files.text(*initial), self.icd, &self.variables, Wanted::Any);
                let first = self.accept(*initial, compiled).and_then(|expression| {
                    expression.constant().filter(|value| number(value).is_some()).or_else(|| {
                        self.complain(
                            *initial,
                            "a variable starts as a fixed number, `true` or `false`",
                            "change it later with `when` or `every`",
                        )
                    })
                });
                let kind =
                    if let Some(Value::Bool(_)) = first { VariableKind::Flag } else { VariableKind::Number };
                let slot = self.add_named(*name, kind, Role::Var, Vec::new());
                self.slots[slot].initial = first.as_ref().and_then(number).unwrap_or(0.0);
            }
            Item::Chain { name, .. } => {
                // Its first step is where `start` sends it. The others are added as they are compiled.
                self.add_named(
                    *name,
                    VariableKind::State(vec!["stopped".into()]),
                    Role::Chain,
                    vec![(*name, true), (*name, false)],
                );
            }
            _ => {}
        }
    }

    fn add_named(&mut self, span: Span, kind: VariableKind, role: Role, states: Vec<(Span, bool)>) -> usize {
        let name = self.files.text(span);
        if let Some(earlier) = self.variables.slot(name) {
            let hint = format!("the first is at {}", self.files.place(self.slots[earlier].span));
            self.complain::<()>(span, format!("`{name}` is declared twice"), hint);
        } else if RESERVED.contains(&name) || name.starts_with(|first: char| first.is_ascii_digit()) {
            self.complain::<()>(
                span,
                format!("`{name}` cannot be a name"),
                "it is a word of the language, or begins with a digit",
            );
        }
        self.slots.push(Slot { span, role, initial: 0.0, states });
        self.variables.add(Variable { name: name.into(), kind })
    }

    fn define(&mut self, items: &[Item], givens: &mut Vec<usize>) {
        for item in items {
            match item {
                Item::Given { condition, items } => {
                    let depth = givens.len();
                    givens.extend(self.formula(*condition, Wanted::Bool));
                    self.define(items, givens);
                    givens.truncate(depth);
                }
                Item::When { whole, event, actions } => {
                    let actions = actions.iter().filter_map(|action| self.action(*action)).collect();
                    let rule = Rule {
                        givens: givens.clone(),
                        actions,
                        removal: Some((*whole, "")),
                        ..self.rule(*event)
                    };
                    self.rules.push(rule);
                }
                Item::Output { whole, param, value } => drop(self.output(*whole, *param, *value, givens)),
                Item::Chain { name, steps } => self.chain(*name, steps),
                Item::Include { .. } | Item::State { .. } | Item::Var { .. } => {}
            }
        }
    }

    /// A rule that waits for an event and does nothing yet.
    fn rule(&mut self, Event { span, condition, cue }: Event) -> Rule {
        let trigger = match cue {
            Cue::AtOnce => None,
            Cue::After(duration) => self.duration(duration, true).map(Trigger::Held),
            Cue::Every(duration) => self.duration(duration, false).map(Trigger::Every),
            Cue::Receive(message) => self.message(message).map(Trigger::Arrival),
        };
        Rule {
            span,
            removal: None,
            chain: None,
            at: Vec::new(),
            givens: Vec::new(),
            condition: condition.and_then(|condition| self.formula(condition, Wanted::Bool)),
            trigger: trigger.unwrap_or(Trigger::Held(0)),
            duration: if let Cue::After(span) | Cue::Every(span) = cue { Some(span) } else { None },
            actions: Vec::new(),
        }
    }

    fn duration(&mut self, span: Span, may_be_zero: bool) -> Option<Nanos> {
        match self.accept(span, time::parse(self.files.text(span)))? {
            0 if may_be_zero => Some(0),
            ..SHORTEST_TIMER => self.complain(
                span,
                format!("a timer runs for {} at least", time::show(SHORTEST_TIMER)),
                "check the unit",
            ),
            duration => Some(duration),
        }
    }

    fn message(&mut self, span: Span) -> Option<MessageId> {
        let element = self.accept(span, self.icd.resolve(self.files.text(span), &[Kind::Message]))?;
        self.icd.messages(element).pop()
    }

    fn formula(&mut self, span: Span, wanted: Wanted) -> Option<usize> {
        let formula =
            self.accept(span, Formula::new(self.files.text(span), span, wanted, self.icd, &self.variables))?;
        let reads = formula.expression.reads();
        if !reads.faults.is_empty() || reads.inputs.iter().any(|input| input.commanded) {
            return self.complain(
                span,
                "a model cannot use `commanded` or `hits`",
                "like real equipment, it sees only what is on the buses",
            );
        }
        self.formulas.push(formula);
        Some(self.formulas.len() - 1)
    }

    fn output(&mut self, span: Span, param: Span, value: Span, givens: &[usize]) -> Option<()> {
        let (driven, value) = self.drive(param, value, true)?;
        if let Some(earlier) =
            self.clauses.iter().find(|clause| clause.driven == driven && clause.givens == givens)
        {
            let hint = format!(
                "the first is at {}; put each in a `given` of its own",
                self.files.place(earlier.span)
            );
            return self.complain(param, "this output is defined twice", hint);
        }
        self.clauses.push(Clause { span, driven, givens: givens.into(), value });
        Some(())
    }

    /// The place of a parameter among those that are driven, and the formula of its value.
    fn drive(&mut self, span: Span, value: Span, is_output: bool) -> Option<(usize, usize)> {
        let param = self.accept(span, self.icd.param(self.files.text(span)))?;
        let known = self.driven.iter().position(|driven| driven.param == param);
        if let Some(earlier) =
            known.map(|place| &self.driven[place]).filter(|earlier| earlier.is_output != is_output)
        {
            let message =
                format!("{} has both an `output` and a `set`", self.icd.path(Element::Param(param)));
            let hint =
                format!("the other is at {}; let the output read a variable", self.files.place(earlier.span));
            return self.complain(span, message, hint);
        }
        self.driven.extend(known.is_none().then_some(Driven { param, span, is_output }));
        Some((known.unwrap_or(self.driven.len() - 1), self.formula(value, Wanted::ValueOf(param))?))
    }
}
