//! A compiled model. Chains have become state variables and rules, so everything else knows only those.

use std::collections::BTreeMap;
use std::sync::Arc;

use avbus_engine::Command;
use avbus_expr::{Expression, Variables, Wanted, World};
use avbus_icd::{Icd, MessageId, Nanos, ParamId, Value};

use crate::files::{Files, Span};

/// The value of a chain's variable while it does not run.
pub(crate) const STOPPED: usize = 0;

/// A variable's slot, and the place of one of its states.
pub(crate) type InState = (usize, usize);

/// What is the same for a model and all its mutants.
pub(crate) struct Facts {
    pub icd: Arc<Icd>,
    pub files: Files,
    pub variables: Variables,
    pub slots: Vec<Slot>,
    /// The parameters that it reads, sorted.
    pub inputs: Vec<ParamId>,
    /// The messages that it reads in any way, sorted.
    pub messages: Vec<MessageId>,
    pub driven: Vec<Driven>,
    /// By their outputs. Of one output, those with more `given`s around them come first.
    pub clauses: Vec<Clause>,
    pub orders: Vec<Order>,
}

pub(crate) struct Slot {
    pub span: Span,
    pub role: Role,
    pub initial: f64,
    /// Where each state is written, and whether it is final.
    pub states: Vec<(Span, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    State,
    Var,
    /// Which step a chain is at.
    Chain,
    /// Whether one event of a `wait all` has come.
    Latch,
}

/// A parameter that gets its values from expressions.
pub(crate) struct Driven {
    pub param: ParamId,
    pub span: Span,
    /// From `output`, rather than from `set`.
    pub is_output: bool,
}

/// One `output` line.
pub(crate) struct Clause {
    pub span: Span,
    pub driven: usize,
    pub givens: Vec<usize>,
    pub value: usize,
}

/// A verb that a model gives its bench.
pub(crate) struct Order {
    pub span: Span,
    pub command: Command,
    /// The message that its target is or lies in, if there is just one.
    pub message: Option<MessageId>,
    /// The message, if all it does is send that as its parameters are set.
    pub sends: Option<MessageId>,
    /// The parameters that it changes in any other way.
    pub disturbs: Vec<ParamId>,
}

pub(crate) struct Formula {
    pub expression: Expression,
    pub span: Span,
    /// What is at `span`, but for a mutant.
    pub text: String,
    pub wanted: Wanted,
    pub requires: Vec<InState>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Trigger {
    /// Once, when the guard has held this long.
    Held(Nanos),
    Every(Nanos),
    Arrival(MessageId),
}

#[derive(Clone)]
pub(crate) struct Rule {
    /// Its event.
    pub span: Span,
    /// What to replace, and with what, to do away with it. A chain's run of actions has nothing of the kind.
    pub removal: Option<(Span, &'static str)>,
    /// The chain that it is a step of, and where that chain must be.
    pub chain: Option<usize>,
    pub at: Vec<InState>,
    /// Places among the formulas.
    pub givens: Vec<usize>,
    pub condition: Option<usize>,
    pub trigger: Trigger,
    pub duration: Option<Span>,
    pub actions: Vec<Action>,
}

#[derive(Clone)]
pub(crate) struct Action {
    /// Those that only make a chain work are not written anywhere.
    pub span: Option<Span>,
    pub deed: Deed,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Deed {
    Move(InState),
    /// Starts or stops a chain, whatever step that chain takes in the same round.
    Control(InState),
    Assign {
        slot: usize,
        formula: usize,
    },
    Set {
        driven: usize,
        formula: usize,
    },
    Order(usize),
    /// Pieces of text, each with any formula that follows it.
    Trace(Vec<(String, Option<usize>)>),
}

/// Something that rules write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Slot(usize),
    Driven(usize),
}

impl Deed {
    pub fn place(&self) -> Option<Place> {
        match *self {
            Self::Move((slot, _)) | Self::Control((slot, _)) | Self::Assign { slot, .. } => {
                Some(Place::Slot(slot))
            }
            Self::Set { driven, .. } => Some(Place::Driven(driven)),
            Self::Order(_) | Self::Trace(_) => None,
        }
    }

    /// The one that its result depends on.
    pub fn formula(&self) -> Option<usize> {
        if let Self::Assign { formula, .. } | Self::Set { formula, .. } = *self {
            Some(formula)
        } else {
            None
        }
    }

    pub fn target(&self) -> Option<InState> {
        if let Self::Move(target) | Self::Control(target) = *self { Some(target) } else { None }
    }
}

impl Rule {
    pub fn deeds(&self) -> impl Iterator<Item = &Deed> + Clone {
        self.actions.iter().map(|action| &action.deed)
    }

    pub fn guards(&self) -> impl Iterator<Item = usize> + Clone {
        self.givens.iter().copied().chain(self.condition)
    }

    /// Those that decide whether it fires and what it leaves behind.
    pub fn formulas(&self) -> impl Iterator<Item = usize> {
        self.guards().chain(self.deeds().filter_map(Deed::formula))
    }

    pub fn awaited(&self) -> Option<MessageId> {
        if let Trigger::Arrival(message) = self.trigger { Some(message) } else { None }
    }

    pub fn delay(&self) -> Nanos {
        match self.trigger {
            Trigger::Held(delay) | Trigger::Every(delay) => delay,
            Trigger::Arrival(_) => 0,
        }
    }
}

impl Clause {
    pub fn formulas(&self) -> impl Iterator<Item = usize> {
        self.givens.iter().copied().chain([self.value])
    }
}

/// Some rules or clauses, filed by a state that each needs, so that a step looks only at those that can matter.
#[derive(Default)]
pub(crate) struct Index {
    /// Sorted.
    pub all: Vec<usize>,
    anywhere: Vec<usize>,
    by_state: Vec<(usize, Vec<Vec<usize>>)>,
}

impl Index {
    fn new(all: Vec<usize>, home: impl Fn(usize) -> Option<InState>) -> Arc<Self> {
        let (mut anywhere, mut by_state) = (Vec::new(), BTreeMap::<usize, Vec<Vec<usize>>>::new());
        for &one in &all {
            match home(one) {
                Some((slot, state)) => {
                    let lists = by_state.entry(slot).or_default();
                    lists.resize(lists.len().max(state + 1), Vec::new());
                    lists[state].push(one);
                }
                None => anywhere.push(one),
            }
        }
        Arc::new(Self { all, anywhere, by_state: by_state.into_iter().collect() })
    }

    /// Lists those that can matter while the variables are as in `slots`, in order.
    pub fn find(&self, slots: &[f64], found: &mut Vec<usize>) {
        found.clone_from(&self.anywhere);
        let lists = self.by_state.iter().filter_map(|(slot, lists)| lists.get(slots[*slot] as usize));
        lists.for_each(|list| found.extend_from_slice(list));
        found.sort_unstable();
    }
}

#[derive(Clone)]
pub(crate) struct Program {
    pub facts: Arc<Facts>,
    pub formulas: Arc<Vec<Arc<Formula>>>,
    pub rules: Arc<Vec<Arc<Rule>>>,
    /// The rules and clauses that are in force.
    pub live_rules: Arc<Index>,
    pub live_clauses: Arc<Index>,
}

impl Program {
    /// The same with only these rules and clauses, each sorted.
    pub fn narrowed(&self, rules: Vec<usize>, clauses: Vec<usize>) -> Self {
        Self {
            live_rules: Index::new(rules, |rule| self.needs(&self.rules[rule]).last()),
            live_clauses: Index::new(clauses, |clause| {
                self.required(&self.facts.clauses[clause].givens).last()
            }),
            ..self.clone()
        }
    }

    /// The states in which alone these conditions can be true.
    pub fn required(&self, conditions: &[usize]) -> impl Iterator<Item = InState> {
        conditions.iter().flat_map(|&formula| self.formulas[formula].requires.iter().copied())
    }

    /// The states that a rule belongs to. Entering one anew restarts its timer.
    pub fn homes<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = InState> {
        self.required(&rule.givens).chain(rule.at.iter().copied())
    }

    /// The states in which alone a rule can fire.
    pub fn needs<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = InState> {
        self.required(rule.condition.as_slice()).chain(self.homes(rule))
    }

    pub fn expression(&self, formula: usize) -> &Expression {
        &self.formulas[formula].expression
    }

    pub fn guard_holds(&self, rule: &Rule, world: &impl World) -> bool {
        rule.at.iter().all(|&(slot, state)| world.variable(slot) == Some(state as f64))
            && rule.guards().all(|guard| self.expression(guard).holds(world))
    }

    /// A clause's value, if it decides its output. A `given` that is unknown does, and makes it unknown.
    pub fn clause_value(&self, clause: &Clause, world: &impl World) -> Option<Option<Value>> {
        let mut is_sure = true;
        for &given in &clause.givens {
            match self.expression(given).truth(world) {
                Some(false) => return None,
                truth => is_sure &= truth.is_some(),
            }
        }
        Some(is_sure.then(|| self.expression(clause.value).value(world)).flatten())
    }

    /// Gives `take` the value of each output that a clause decides, and that clause.
    pub fn outputs(
        &self,
        slots: &[f64],
        world: &impl World,
        clauses: &mut Vec<usize>,
        mut take: impl FnMut(usize, Option<Value>),
    ) {
        self.live_clauses.find(slots, clauses);
        let mut decided = None;
        for &place in &*clauses {
            let clause = &self.facts.clauses[place];
            if decided != Some(clause.driven)
                && let Some(value) = self.clause_value(clause, world)
            {
                decided = Some(clause.driven);
                take(place, value);
            }
        }
    }

    /// The value of one output, of the `clauses` that can matter.
    pub fn output(&self, driven: usize, clauses: &[usize], world: &impl World) -> Option<Value> {
        let clauses = clauses.iter().map(|&place| &self.facts.clauses[place]);
        clauses
            .filter(|clause| clause.driven == driven)
            .find_map(|clause| self.clause_value(clause, world))?
    }

    /// The variables that some formulas read.
    pub fn reads(&self, formulas: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        formulas.flat_map(|formula| self.expression(formula).reads().variables.iter().copied())
    }

    /// The messages that some formulas read.
    pub fn messages(&self, formulas: impl Iterator<Item = usize>) -> impl Iterator<Item = MessageId> {
        formulas.map(|formula| self.expression(formula).reads()).flat_map(|reads| {
            reads.inputs.iter().map(|input| input.param.0).chain(reads.clocked.iter().copied())
        })
    }

    /// What a rule reads or writes.
    pub fn places<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = Place> {
        let read = self.reads(rule.formulas()).chain(rule.at.iter().map(|at| at.0));
        read.map(Place::Slot).chain(rule.deeds().filter_map(Deed::place))
    }

    /// Whether a rule fires again and again with no change in its inputs.
    pub fn ticks(&self, rule: &Rule) -> bool {
        match rule.trigger {
            Trigger::Held(_) => false,
            Trigger::Every(_) => true,
            Trigger::Arrival(message) => self.facts.icd[message].period.is_some(),
        }
    }

    /// A state for people: `Alarm == On`.
    pub fn state_name(&self, (slot, state): InState) -> String {
        let Facts { files, variables, slots, .. } = &*self.facts;
        let (name, span) = (&variables[slot].name, slots[slot].states[state].0);
        match slots[slot].role {
            Role::Chain if state == STOPPED => format!("{name} == stopped"),
            Role::Chain => format!("chain {name} at `{}`", files.quote(span)),
            _ => format!("{name} == {}", files.text(span)),
        }
    }

    /// What a rule waits for and does, for people.
    pub fn rule_name(&self, rule: &Rule) -> String {
        let files = &self.facts.files;
        let written = rule.actions.iter().filter_map(|action| action.span);
        let actions: Vec<_> = written.clone().map(|span| files.quote(span)).collect();
        match written.min() {
            None => files.quote(rule.span),
            Some(first) if first.start == rule.span.start => actions.join(", "),
            Some(_) => format!("{} then {}", files.quote(rule.span), actions.join(", ")),
        }
    }
}
