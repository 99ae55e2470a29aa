//! What a model remembers, and how it reacts. Running, checking and writing tests all use this one definition.

use std::cmp::Ordering;

use avbus_expr::{Input, Term, World};
use avbus_icd::file::Problem;
use avbus_icd::{MessageId, Nanos, ParamId, Status, Value};

use crate::program::{Deed, Place, Program, Rule, Trigger};

/// A reaction that has not repeated itself after this many rounds is counting without end.
const MAX_ROUNDS: usize = 1 << 15;
/// Few reactions are longer, so few pay for the search for a repetition.
const USUAL_ROUNDS: usize = 8;

/// A rule whose guard holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Armed {
    pub rule: usize,
    /// None once it has fired.
    pub timer: Option<Timer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timer {
    pub due: Nanos,
    /// The reaction that started it. Of timers that are due at one instant, the older go first.
    pub reaction: u64,
    pub delay: Nanos,
    /// The time of the input from which it stems, by way of any other timers.
    pub origin: Nanos,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    Inputs,
    Arrival(MessageId),
    /// This one, and any that began with it and are as long.
    Timer(Timer),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Effect {
    Fired(usize),
    /// The second rule fired together with the first, and lost.
    Clash(usize, usize),
    /// Another branch of its chain did just the same.
    Yielded(usize),
    Set {
        driven: usize,
        formula: usize,
        value: Option<Value>,
    },
    Order(usize),
    Trace(String),
}

impl Effect {
    fn fired(&self) -> Option<usize> {
        if let Self::Fired(rule) = self { Some(*rule) } else { None }
    }
}

/// The rules that keep firing while no time passes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Endless(pub Vec<usize>);

impl Endless {
    pub fn problem(&self, program: &Program) -> Problem {
        let (files, rules) = (&program.facts.files, self.0.iter().map(|&rule| &program.rules[rule]));
        let places: Vec<_> = rules.clone().take(10).map(|rule| files.place(rule.span)).collect();
        let hint = format!(
            "the loop runs through {}; give one of its transitions a time or a message to wait for",
            places.join(", ")
        );
        files.problem(program.rules[self.0[0]].span, "the model loops without time passing", hint)
    }
}

/// What reactions leave behind, and the room in which they work.
#[derive(Default)]
pub(crate) struct Desk {
    pub effects: Vec<Effect>,
    /// A search has no use for texts, and a check none for values, which would only widen it.
    pub traces: bool,
    pub sets: bool,
    /// The variables that are not worth working out, sorted.
    pub idle: Vec<usize>,
    pub found: Vec<usize>,
    armed: Vec<Armed>,
    ready: Vec<usize>,
    /// The rule and the action that wrote each place in this round.
    writes: Vec<(Place, usize, usize)>,
}

impl Desk {
    pub fn fired(&self) -> impl Iterator<Item = usize> {
        self.effects.iter().filter_map(Effect::fired)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Machine {
    pub slots: Vec<f64>,
    /// By rule.
    pub armed: Vec<Armed>,
    reactions: u64,
}

impl Machine {
    pub fn new(program: &Program) -> Self {
        Self {
            slots: program.facts.slots.iter().map(|slot| slot.initial).collect(),
            armed: Vec::new(),
            reactions: 0,
        }
    }

    /// Becomes the same as `other`, in the memory that it has.
    pub fn copy(&mut self, other: &Self) {
        self.slots.clone_from(&other.slots);
        self.armed.clone_from(&other.armed);
        self.reactions = other.reactions;
    }

    /// The buses and its variables together.
    pub fn view<'a, W>(&'a self, buses: &'a W) -> View<'a, W> {
        View { slots: &self.slots, buses }
    }

    pub fn output(&self, program: &Program, driven: usize, buses: &impl World) -> Option<Value> {
        let mut clauses = Vec::new();
        program.live_clauses.find(&self.slots, &mut clauses);
        program.output(driven, &clauses, &self.view(buses))
    }

    pub fn timers(&self) -> impl Iterator<Item = Timer> + Clone {
        self.armed.iter().filter_map(|armed| armed.timer)
    }

    pub fn next_timer(&self) -> Option<Timer> {
        self.timers().min()
    }

    /// Whether the two are alike but for how long their timers have run.
    pub fn is_like(&self, other: &Self) -> bool {
        let waits = |armed: &Armed| (armed.rule, armed.timer.is_some());
        self.slots == other.slots && self.armed.iter().map(waits).eq(other.armed.iter().map(waits))
    }

    /// Fires rules, round after round, until none is ready.
    pub fn react(
        &mut self,
        program: &Program,
        buses: &impl World,
        now: Nanos,
        cause: Cause,
        desk: &mut Desk,
    ) -> Result<(), Endless> {
        self.reactions += 1;
        let origin = if let Cause::Timer(timer) = cause { timer.origin } else { now };
        let start = Timer { due: now, reaction: self.reactions, delay: 0, origin };
        // Brent's search for a cycle: the state at each power of two is compared with those after it.
        let mut earlier: Option<(Self, usize)> = None;
        for round in 0.. {
            self.arm(program, buses, start, if round == 0 { cause } else { Cause::Inputs }, desk);
            if desk.ready.is_empty() {
                break;
            }
            self.fire(program, buses, start, desk);
            if let Some((_, since)) =
                earlier.as_ref().filter(|(earlier, _)| round >= MAX_ROUNDS || earlier.is_like(self))
            {
                let mut rules: Vec<_> = desk.effects[*since..].iter().filter_map(Effect::fired).collect();
                rules.sort_unstable();
                rules.dedup();
                return Err(Endless(rules));
            }
            if round >= USUAL_ROUNDS && round.is_power_of_two() {
                earlier = Some((self.clone(), desk.effects.len()));
            }
        }
        Ok(())
    }

    /// Looks at every guard, all in the same state, and lists the rules that are ready.
    fn arm(&mut self, program: &Program, buses: &impl World, start: Timer, cause: Cause, desk: &mut Desk) {
        program.live_rules.find(&self.slots, &mut desk.found);
        desk.ready.clear();
        desk.armed.clear();
        let (world, mut before) = (self.view(buses), self.armed.iter().peekable());
        for &id in &desk.found {
            let rule = &program.rules[id];
            if let Trigger::Arrival(message) = rule.trigger {
                desk.ready.extend(
                    (cause == Cause::Arrival(message) && program.guard_holds(rule, &world)).then_some(id),
                );
                continue;
            }
            if !program.guard_holds(rule, &world) {
                continue;
            }
            while before.next_if(|armed| armed.rule < id).is_some() {}
            let anew = Some(Timer { due: start.due + rule.delay(), delay: rule.delay(), ..start });
            let mut timer = before.next_if(|armed| armed.rule == id).map_or(anew, |armed| armed.timer);
            let is_due = |timer: Timer| {
                timer.delay == 0
                    || matches!(cause, Cause::Timer(due) if (due.reaction, due.delay) == (timer.reaction, timer.delay))
            };
            if timer.is_some_and(is_due) {
                desk.ready.push(id);
                timer = anew.filter(|_| matches!(rule.trigger, Trigger::Every(_)));
            }
            desk.armed.push(Armed { rule: id, timer });
        }
        self.armed.clone_from(&desk.armed);
    }

    fn fire(&mut self, program: &Program, buses: &impl World, start: Timer, desk: &mut Desk) {
        desk.writes.clear();
        let ready = std::mem::take(&mut desk.ready);
        for &id in &ready {
            if let Some(winner) = rival(program, id, &desk.writes) {
                let differs = program.rules[id].chain.is_none()
                    || !does_the_same(program, &program.rules[winner], &program.rules[id]);
                desk.effects.push(if differs { Effect::Clash(winner, id) } else { Effect::Yielded(id) });
                continue;
            }
            desk.effects.push(Effect::Fired(id));
            for (action, deed) in program.rules[id].deeds().enumerate() {
                desk.writes.extend(deed.place().map(|place| (place, id, action)));
                self.act(program, buses, deed, desk);
            }
        }
        desk.ready = ready;

        let deeds = || desk.writes.iter().map(|&(_, rule, action)| &program.rules[rule].actions[action].deed);
        for deed in deeds() {
            if let Deed::Control((slot, state)) = *deed {
                self.slots[slot] = state as f64;
            }
        }
        // A state that is entered anew restarts its timers. A chain that comes to a step again takes it again.
        self.armed.retain(|armed| {
            let rule = &program.rules[armed.rule];
            let is_new = armed.timer.is_some_and(|timer| timer.reaction == start.reaction);
            let is_entered = |home| deeds().any(|deed| deed.target() == Some(home));
            is_new || rule.delay() == 0 && rule.chain.is_none() || !program.homes(rule).any(is_entered)
        });
    }

    fn act(&mut self, program: &Program, buses: &impl World, deed: &Deed, desk: &mut Desk) {
        let value = |formula: usize| program.expression(formula).value(&self.view(buses));
        match *deed {
            Deed::Move((slot, state)) => self.slots[slot] = state as f64,
            Deed::Assign { slot, formula } if desk.idle.binary_search(&slot).is_err() => {
                // Adding 0 makes one number of 0 and -0.
                self.slots[slot] =
                    value(formula).as_ref().and_then(number).map_or(self.slots[slot], |number| number + 0.0);
            }
            Deed::Set { driven, formula } if desk.sets => {
                desk.effects.push(Effect::Set { driven, formula, value: value(formula) })
            }
            Deed::Order(order) => desk.effects.push(Effect::Order(order)),
            Deed::Trace(ref pieces) if desk.traces => {
                let shown = |formula| value(formula).map_or("unknown".into(), |value| value.to_string());
                let pieces = pieces
                    .iter()
                    .map(|(text, formula)| text.clone() + &formula.map(shown).unwrap_or_default());
                desk.effects.push(Effect::Trace(pieces.collect()));
            }
            Deed::Control(_) | Deed::Assign { .. } | Deed::Set { .. } | Deed::Trace(_) => {}
        }
    }
}

/// A flag is kept as 0 or 1.
pub(crate) fn number(value: &Value) -> Option<f64> {
    if let Value::Bool(flag) = value { Some(u8::from(*flag).into()) } else { value.as_f64() }
}

/// An earlier rule of this round with which a rule cannot agree.
fn rival(program: &Program, id: usize, writes: &[(Place, usize, usize)]) -> Option<usize> {
    let rule = &program.rules[id];
    let opposed = |&&(place, other, action): &&(Place, usize, usize)| {
        let earlier = &program.rules[other].actions[action].deed;
        rule.deeds().any(|deed| deed.place() == Some(place) && conflict(program, earlier, deed))
            || rule.chain.is_some_and(|chain| {
                place == Place::Slot(chain)
                    && matches!(earlier, Deed::Move(_))
                    && rule.deeds().any(|deed| matches!(deed, Deed::Move((slot, _)) if *slot == chain))
            })
    };
    writes.iter().find(opposed).map(|&(_, other, _)| other)
}

/// Whether two deeds that write the same place cannot both be done. `n = n + 1` builds on what came before.
pub(crate) fn conflict(program: &Program, first: &Deed, second: &Deed) -> bool {
    let builds_on = |deed: &Deed| matches!(*deed, Deed::Assign { slot, formula } if program.expression(formula).reads().variables.contains(&slot));
    match (first, second) {
        (Deed::Move(_), Deed::Control(_)) | (Deed::Control(_), Deed::Move(_)) => false,
        _ => !(is_same(program, first, second) || builds_on(first) && builds_on(second)),
    }
}

fn is_same(program: &Program, first: &Deed, second: &Deed) -> bool {
    let text = |formula: usize| &program.formulas[formula].text;
    match (first, second) {
        (Deed::Order(a), Deed::Order(b)) => {
            program.facts.orders[*a].command == program.facts.orders[*b].command
        }
        _ => {
            first == second
                || first.place() == second.place()
                    && first.formula().zip(second.formula()).is_some_and(|(a, b)| text(a) == text(b))
        }
    }
}

pub(crate) fn does_the_same(program: &Program, first: &Rule, second: &Rule) -> bool {
    let matters = |deed: &&Deed| !matches!(deed, Deed::Trace(_));
    let (first, second) = (first.deeds().filter(matters), second.deeds().filter(matters));
    first.clone().count() == second.clone().count() && first.zip(second).all(|(a, b)| is_same(program, a, b))
}

/// The buses, and a machine's variables.
pub(crate) struct View<'a, W> {
    slots: &'a [f64],
    buses: &'a W,
}

impl<W: World> World for View<'_, W> {
    fn value(&self, input: Input) -> Option<Value> {
        self.buses.value(input)
    }

    fn fresh(&self, message: MessageId) -> Option<bool> {
        self.buses.fresh(message)
    }

    fn status(&self, param: ParamId) -> Option<Status> {
        self.buses.status(param)
    }

    fn variable(&self, slot: usize) -> Option<f64> {
        Some(self.slots[slot])
    }

    fn value_beside(&self, input: Input, constant: f64) -> Option<Value> {
        self.buses.value_beside(input, constant)
    }

    fn suppose(&self, term: &Term) -> Option<Option<Ordering>> {
        self.buses.suppose(term)
    }
}
