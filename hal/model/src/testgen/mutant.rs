//! The small mistakes that could be made in building the unit, each as one change to the model's text.

use std::collections::BTreeSet;
use std::sync::Arc;

use avbus_expr::{SlipKind, Wanted, slips};
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Element, Nanos, ValueType};

use super::MutantKind;
use super::script::{duration, in_expression};
use crate::files::Span;
use crate::program::{Deed, Formula, InState, Program, Role, Rule, Trigger};
use crate::search::{Space, can_hold, status_place};

/// A transition is sent to so many wrong targets at most.
const MOST_TARGETS: usize = 3;
/// A transition that leaves more states than this gets one contract test for them all.
const MOST_SOURCES: usize = 16;

pub(super) enum Edit {
    Formula(usize, Arc<Formula>),
    Rule(usize, Arc<Rule>),
    Remove(usize),
    /// One more guard for a rule.
    Restrict(usize, Arc<Formula>),
}

pub(super) struct Draft {
    pub kind: MutantKind,
    pub span: Span,
    pub text: String,
    pub edit: Edit,
    /// Whether it changes a time by no more than a test can tell.
    pub is_slight: bool,
}

impl Edit {
    /// A part of the model with this change.
    pub fn apply(&self, part: &Program) -> Program {
        let (mut program, mut live) = (part.clone(), part.live_rules.all.clone());
        match self {
            Self::Formula(place, formula) => Arc::make_mut(&mut program.formulas)[*place] = formula.clone(),
            Self::Rule(place, rule) => Arc::make_mut(&mut program.rules)[*place] = rule.clone(),
            Self::Remove(place) => live.retain(|rule| rule != place),
            Self::Restrict(place, guard) => {
                Arc::make_mut(&mut Arc::make_mut(&mut program.rules)[*place])
                    .givens
                    .push(program.formulas.len());
                Arc::make_mut(&mut program.formulas).push(guard.clone());
            }
        }
        program.narrowed(live, part.live_clauses.all.clone())
    }
}

/// For each state that a transition can leave, if it does not name one: the model without it there.
pub(super) fn sources(program: &Program, space: &Space, id: usize) -> Vec<(InState, Edit)> {
    let (facts, rule) = (&program.facts, &*program.rules[id]);
    let is_free = |&(slot, _): &InState| {
        facts.slots[slot].role == Role::State && program.needs(rule).all(|it| it.0 != slot)
    };
    let Some((slot, target)) = rule.deeds().filter_map(Deed::target).find(is_free) else { return Vec::new() };
    let states = &facts.slots[slot].states;
    let source = |state: usize| {
        let text = format!("`{}` != `{}`", facts.variables[slot].name, facts.files.text(states[state].0));
        let guard = Formula::new(&text, rule.span, Wanted::Bool, &facts.icd, &facts.variables).ok()?;
        can_hold(program, space, &[rule], Some((slot, state)))
            .then(|| ((slot, state), Edit::Restrict(id, guard.into())))
    };
    (0..states.len())
        .filter(|&state| state != target && states.len() <= MOST_SOURCES)
        .filter_map(source)
        .collect()
}

pub(super) struct Mutator<'a> {
    pub program: &'a Program,
    pub space: &'a Space,
    pub drafts: Vec<Draft>,
}

impl Mutator<'_> {
    /// `blur` gives the difference in a rule's time that a test may miss.
    pub fn mutate(&mut self, blur: impl Fn(usize) -> Nanos) {
        let program = self.program;
        (0..program.rules.len()).for_each(|rule| self.rule(rule, blur(rule)));
        let clauses = &program.facts.clauses;
        let guards = program.rules.iter().flat_map(|rule| rule.guards());
        for guard in
            BTreeSet::from_iter(guards.chain(clauses.iter().flat_map(|clause| clause.givens.iter().copied())))
        {
            self.guard(guard);
        }
        let results = program.rules.iter().flat_map(|rule| rule.deeds().filter_map(Deed::formula));
        results.chain(clauses.iter().map(|clause| clause.value)).for_each(|formula| self.result(formula));
    }

    fn add(&mut self, kind: MutantKind, span: Span, text: impl Into<String>, edit: Edit) {
        self.drafts.push(Draft { kind, span, text: text.into(), edit, is_slight: false });
    }

    fn rule(&mut self, id: usize, blur: Nanos) {
        let (facts, rule) = (&*self.program.facts, &*self.program.rules[id]);
        if let Some((span, text)) = rule.removal {
            self.add(MutantKind::Missing, span, text, Edit::Remove(id));
        }
        if let Some(span) = rule.duration {
            // Twice, so that an input can be placed between the two times.
            let (delay, shift) = (rule.delay(), 2 * blur);
            let shorter = Some(delay.saturating_sub(shift)).filter(|&time| time >= MILLISECOND);
            let at_once = Some(0).filter(|_| matches!(rule.trigger, Trigger::Held(1..)));
            for time in shorter.or(at_once).into_iter().chain([delay + shift]) {
                let trigger = if let Trigger::Every(_) = rule.trigger {
                    Trigger::Every(time)
                } else {
                    Trigger::Held(time)
                };
                let edit = Edit::Rule(id, Rule { trigger, ..rule.clone() }.into());
                let is_slight = time.abs_diff(delay) <= blur;
                self.drafts.push(Draft {
                    kind: MutantKind::Time,
                    span,
                    text: duration(time),
                    edit,
                    is_slight,
                });
            }
        }
        let written =
            rule.actions.iter().enumerate().filter_map(|(place, it)| Some((place, it.span?, &it.deed)));
        let written = Vec::from_iter(written.filter(|(.., deed)| !matches!(deed, Deed::Trace(_))));
        for &(place, span, deed) in &written {
            let with = |deed| {
                let mut rule = rule.clone();
                rule.actions[place].deed = deed;
                Edit::Rule(id, rule.into())
            };
            if let Deed::Move((slot, target)) = *deed {
                let (states, source) =
                    (&facts.slots[slot].states, self.program.needs(rule).find(|it| it.0 == slot));
                let near = (1..states.len()).map(|step| (target + step) % states.len());
                let others = source
                    .map(|it| it.1)
                    .into_iter()
                    .chain(near.filter(|&state| source != Some((slot, state))));
                for other in others.filter(|&state| state != target).take(MOST_TARGETS) {
                    let text =
                        format!("{} -> {}", facts.variables[slot].name, facts.files.text(states[other].0));
                    self.add(MutantKind::Target, span, text, with(Deed::Move((slot, other))));
                }
            }
            // Without its only action a transition is missing. A chain that no longer stops itself has other steps.
            let is_own_chain = deed.target().is_some_and(|target| rule.chain == Some(target.0));
            if !is_own_chain && (written.len() > 1 || rule.chain.is_some()) {
                self.add(MutantKind::Action, span, "trace \"\"", with(Deed::Trace(Vec::new())));
            }
        }
    }

    fn guard(&mut self, id: usize) {
        let text = self.program.formulas[id].text.clone();
        self.slips(id, MutantKind::Guard);
        self.rewrite(id, MutantKind::Guard, "true".into());
        self.rewrite(id, MutantKind::Guard, format!("not ({text})"));
        for name in self.statuses(id) {
            self.rewrite(id, MutantKind::Status, format!("status({name}) != normal or ({text})"));
        }
    }

    fn result(&mut self, id: usize) {
        let Formula { text, wanted, expression, .. } = &*self.program.formulas[id];
        self.slips(id, MutantKind::Output);
        let param =
            if let Wanted::ValueOf(param) = wanted { Some(&self.program.facts.icd[*param]) } else { None };
        let mut others = Vec::new();
        if param.map_or(*wanted == Wanted::Bool, |param| param.value_type() == ValueType::Bool) {
            others.extend(["true".into(), "false".into()]);
            others.extend(expression.constant().is_none().then(|| format!("not ({text})")));
            for name in self.statuses(id) {
                self.rewrite(id, MutantKind::Status, format!("status({name}) == normal and ({text})"));
            }
        } else if let Some(param) = param.filter(|param| !param.values.is_empty()) {
            others.extend(param.values.iter().take(MOST_TARGETS + 1).map(|(name, _)| in_expression(name)));
        } else if expression.constant().is_none() {
            others.extend(["0".into(), format!("({text}) + 1")]);
        }
        others.into_iter().for_each(|other| self.rewrite(id, MutantKind::Output, other));
    }

    /// One periodic input of a formula for each status that they have.
    fn statuses(&self, id: usize) -> Vec<String> {
        let (icd, mut seen) = (&self.program.facts.icd, BTreeSet::new());
        let params = self.program.expression(id).reads().inputs.iter().map(|input| input.param);
        let params =
            params.filter(|&param| icd[param.0].period.is_some() && seen.insert(status_place(icd, param)));
        params.map(|param| in_expression(&self.space.path(Element::Param(param)))).collect()
    }

    fn slips(&mut self, id: usize, of_operand: MutantKind) {
        let original = self.program.formulas[id].text.clone();
        for slip in slips(&original) {
            let kind = match slip.kind {
                SlipKind::Operator => MutantKind::Operator,
                SlipKind::Constant => MutantKind::Constant,
                SlipKind::Operand => of_operand,
            };
            let mut text = original.clone();
            text.replace_range(slip.span, &slip.text);
            self.rewrite(id, kind, text.trim().into());
        }
    }

    /// Adds a mutant, if this is news and has the right type.
    fn rewrite(&mut self, id: usize, kind: MutantKind, text: String) {
        let (facts, original) = (&self.program.facts, &self.program.formulas[id]);
        let mut same_place = self.drafts.iter().rev().take_while(|draft| draft.span == original.span);
        if text != original.text
            && !same_place.any(|draft| draft.text == text)
            && let Ok(formula) =
                Formula::new(&text, original.span, original.wanted, &facts.icd, &facts.variables)
        {
            self.add(kind, original.span, text, Edit::Formula(id, formula.into()));
        }
    }
}
