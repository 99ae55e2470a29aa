//! Going through the states of a model, or of two side by side, breadth first.

use avbus_icd::time::{self, MILLISECOND};
use avbus_icd::{Element, MessageId, Nanos, Status};
use rustc_hash::FxHashMap;

use super::{Buses, Change, Choices, Freedom, Inputs, Space};
use crate::machine::{Cause, Desk, Effect, Endless, Machine, Timer};
use crate::program::Program;

/// How many ticks of `every` a coarse search sits through, to see a plant reach a threshold.
const PATIENCE: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Timers keep only their order of starting, and may run out in any order that this allows. It finds all that
    /// can happen and maybe more, so what it does not find is impossible.
    Abstract,
    /// The others keep real times, so what they find can happen. This one looks at each abstract state once.
    Coarse,
    /// Tells states apart by the time left on their timers.
    Exact,
    /// Also changes inputs just before a timer runs out.
    Late,
}

#[derive(Clone)]
struct Node {
    machines: Vec<Machine>,
    inputs: Inputs,
    now: Nanos,
    /// How it was reached.
    parent: usize,
    arrival: Option<MessageId>,
}

pub(crate) struct Explorer<'a> {
    programs: &'a [&'a Program],
    space: &'a Space,
    mode: Mode,
    /// The variables that tell states apart.
    slots: Vec<usize>,
    arrivals: Vec<MessageId>,
    nodes: Vec<Node>,
    known: FxHashMap<Box<[u64]>, usize>,
    pub desks: Vec<Desk>,
    /// How many reactions it may still try.
    pub budget: usize,
    /// An input that it tried only with samples.
    pub sampled: Option<usize>,
}

/// One step from a state.
pub(crate) struct Visit<'a> {
    pub explorer: &'a Explorer<'a>,
    pub buses: &'a Buses<'a>,
    pub from: usize,
    pub to: Result<usize, Endless>,
    after: &'a Node,
}

impl<'a> Explorer<'a> {
    pub fn new(
        programs: &'a [&'a Program],
        space: &'a Space,
        mode: Mode,
        slots: Vec<usize>,
        budget: usize,
    ) -> Self {
        let program = programs[0];
        let rules = || program.live_rules.all.iter().map(|&rule| &*program.rules[rule]);
        let awaited = rules().filter_map(|rule| rule.awaited());
        let read = program.messages(rules().flat_map(|rule| rule.formulas()));
        let sent_by_hand =
            read.filter(|&id| mode != Mode::Abstract && program.facts.icd[id].period.is_none());
        let mut arrivals: Vec<_> = awaited.chain(sent_by_hand).collect();
        arrivals.sort_unstable();
        arrivals.dedup();
        let desks = programs.iter().map(|_| Desk::default()).collect();
        let (nodes, known) = Default::default();
        Self { programs, space, mode, slots, arrivals, nodes, known, desks, budget, sampled: None }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn machine(&self, node: usize) -> &Machine {
        &self.nodes[node].machines[0]
    }

    /// The abstract state that a machine is in.
    pub fn find(&self, machine: &Machine) -> Option<usize> {
        let mut key = Vec::new();
        self.key(std::slice::from_ref(machine), &[], 0, &mut key);
        self.known.get(&key[..]).copied()
    }

    /// Shows `visit` every step until it returns false or the budget is spent. Returns whether it saw them all.
    pub fn run(&mut self, mut visit: impl FnMut(&Visit<'_>) -> bool) -> bool {
        let (space, choices, mut key) = (self.space, Choices::default(), Vec::new());
        let machines = self.programs.iter().map(|program| Machine::new(program)).collect();
        let mut after = Node { machines, inputs: space.defaults.clone(), now: 0, parent: 0, arrival: None };
        let silence =
            Buses { space, before: &space.silence, choices: &choices, freedom: Freedom::None, arrival: None };
        let to = self.react(&mut after, &silence, Cause::Inputs).map(|()| self.place(&after, &mut key));
        let mut goes_on = visit(&Visit { explorer: self, buses: &silence, from: 0, to, after: &after });

        let freedom = if self.mode == Mode::Abstract { Freedom::Any } else { Freedom::Real };
        let mut from = 0;
        while goes_on && from < self.nodes.len() {
            let before = self.nodes[from].clone();
            goes_on = choices.for_each(|| {
                let arrival =
                    choices.choose(self.arrivals.len() + 1).checked_sub(1).map(|at| self.arrivals[at]);
                let buses = Buses { space, before: &before.inputs, choices: &choices, freedom, arrival };
                after
                    .machines
                    .iter_mut()
                    .zip(&before.machines)
                    .for_each(|(after, before)| after.copy(before));
                (after.now, after.parent, after.arrival) = (before.now, from, arrival);
                self.desks.iter_mut().for_each(|desk| desk.effects.clear());
                let stepped = self.step(&before, &mut after, &buses);
                if freedom == Freedom::Real {
                    arrival.inspect(|_| buses.choose_lasting());
                    after.inputs = buses.after();
                }
                let to = stepped.map(|()| self.place(&after, &mut key));
                visit(&Visit { explorer: self, buses: &buses, from, to, after: &after }) && self.budget > 0
            });
            from += 1;
        }
        self.sampled = choices.sampled.get();
        goes_on
    }

    fn react(&mut self, node: &mut Node, buses: &Buses<'_>, cause: Cause) -> Result<(), Endless> {
        for ((machine, program), desk) in node.machines.iter_mut().zip(self.programs).zip(&mut self.desks) {
            let before = desk.effects.len();
            let reacted = machine.react(program, buses, node.now, cause, desk);
            self.budget = self.budget.saturating_sub(1 + desk.effects.len().saturating_sub(before) / 8);
            reacted?;
        }
        Ok(())
    }

    /// Changes the inputs. If that moves nothing, they are inputs under which time can pass, and it does.
    fn step(&mut self, before: &Node, node: &mut Node, buses: &Buses<'_>) -> Result<(), Endless> {
        self.react(node, buses, node.arrival.map_or(Cause::Inputs, Cause::Arrival))?;
        let is_still =
            |node: &Node| node.machines.iter().zip(&before.machines).all(|(now, before)| now.is_like(before));
        if node.arrival.is_some() || !is_still(node) || self.desks.iter().any(|desk| !desk.effects.is_empty())
        {
            return Ok(());
        }
        if self.mode == Mode::Abstract {
            let timers = next_timers(&node.machines);
            // The last choice lets no time pass. Only a comparison of two has any use for that.
            let chosen = timers.get(buses.choices.choose(timers.len() + self.programs.len() - 1));
            return chosen.map_or(Ok(()), |&timer| self.react(node, buses, Cause::Timer(timer)));
        }
        for _ in 0..PATIENCE {
            let Some(timer) = node.machines[0].next_timer() else { break };
            if self.mode == Mode::Late && timer.due > node.now + MILLISECOND && buses.choices.choose(2) == 1 {
                node.now = timer.due - MILLISECOND;
                break;
            }
            node.now = timer.due;
            let (earlier, done) = (node.machines[0].clone(), self.desks[0].effects.len());
            self.react(node, buses, Cause::Timer(timer))?;
            let (program, machine) = (self.programs[0], &node.machines[0]);
            let ticks = |effect: &Effect| !matches!(*effect, Effect::Fired(rule) if !program.ticks(&program.rules[rule]));
            let only_drifts = machine.slots != earlier.slots
                && self.slots.iter().all(|&slot| machine.slots[slot] == earlier.slots[slot])
                && machine
                    .armed
                    .iter()
                    .map(|armed| armed.rule)
                    .eq(earlier.armed.iter().map(|armed| armed.rule))
                && self.desks[0].effects[done..].iter().all(ticks);
            if self.mode != Mode::Coarse || !only_drifts {
                break;
            }
        }
        Ok(())
    }

    fn key(&self, machines: &[Machine], inputs: &[f64], now: Nanos, key: &mut Vec<u64>) {
        key.clear();
        let timers = machines.iter().flat_map(Machine::timers);
        for machine in machines {
            key.extend(self.slots.iter().map(|&slot| machine.slots[slot].to_bits()));
            for armed in &machine.armed {
                let older =
                    |timer: Timer| 1 + timers.clone().filter(|other| other.reaction < timer.reaction).count();
                key.push((armed.rule as u64) << 32 | armed.timer.map_or(0, older) as u64);
                key.extend(
                    armed
                        .timer
                        .filter(|_| matches!(self.mode, Mode::Exact | Mode::Late))
                        .map(|timer| timer.due - now),
                );
            }
            key.push(u64::MAX);
        }
        if self.mode != Mode::Abstract {
            key.extend(self.space.lasting.iter().map(|&dimension| inputs[dimension].to_bits()));
        }
    }

    /// The place of a state, which is added if it is new.
    fn place(&mut self, node: &Node, key: &mut Vec<u64>) -> usize {
        self.key(&node.machines, &node.inputs, node.now, key);
        self.known.get(&key[..]).copied().unwrap_or_else(|| {
            self.known.insert(key[..].into(), self.nodes.len());
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }
}

/// The timers that can run out next: all but those that began no sooner than another and are no shorter.
fn next_timers(machines: &[Machine]) -> Vec<Timer> {
    let mut timers: Vec<_> = machines.iter().flat_map(Machine::timers).collect();
    timers.sort_unstable_by_key(|timer| (timer.reaction, timer.delay));
    timers.dedup_by(|later, kept| later.delay >= kept.delay);
    timers
}

impl Visit<'_> {
    /// Whether this is how the first state came about.
    pub fn is_start(&self) -> bool {
        self.buses.freedom == Freedom::None
    }

    pub fn machines(&self) -> &[Machine] {
        &self.after.machines
    }

    /// What a bench does from the start to take this step, in the words of a scenario.
    pub fn example(&self) -> Vec<String> {
        let (nodes, space) = (&self.explorer.nodes, self.explorer.space);
        let mut path = vec![self.after];
        while let Some(parent) =
            path.last().and_then(|last| nodes.get(last.parent).filter(|parent| !std::ptr::eq(*parent, *last)))
        {
            path.push(parent);
        }
        let (mut lines, mut waited) = (Vec::new(), 0);
        for (before, after) in path.iter().rev().zip(path.iter().rev().skip(1)) {
            let changes = space.changes(&before.inputs, &after.inputs, |_| false).into_iter();
            let send = after.arrival.map(|message| format!("send {}", space.path(Element::Message(message))));
            let together: Vec<_> = changes.map(|change| line(space, change)).chain(send).collect();
            if !together.is_empty() {
                lines.extend(
                    (waited > 0).then(|| format!("wait {}", time::show(std::mem::take(&mut waited)))),
                );
                lines.push(together.join(", "));
            }
            waited += after.now - before.now;
        }
        lines.extend((waited > 0).then(|| format!("wait {}", time::show(waited))));
        lines
    }
}

fn line(space: &Space, change: Change) -> String {
    match change {
        Change::Set(param, value, status) => {
            let name = space.facts.icd[param].name_of(&value).map_or_else(|| value.to_string(), Into::into);
            let status = if status == Status::Normal { String::new() } else { format!(" --status {status}") };
            format!("set {} {name}{status}", space.path(Element::Param(param)))
        }
        Change::Stop(message) => format!("let {} go stale", space.path(Element::Message(message))),
        Change::Resume(message) => format!("let {} come again", space.path(Element::Message(message))),
    }
}
