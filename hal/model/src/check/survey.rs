//! Finding out what can happen in one part of a model.
//!
//! An abstract search shows what is impossible. Searches in real time then look for an example of everything else.
//! What neither settles is undecided.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::parts::Parts;
use crate::machine::{Effect, Endless, Machine, conflict};
use crate::program::{Deed, InState, Place, Program, Role, Rule};
use crate::search::{Explorer, Mode, Space, Visit, can_hold};

/// In reactions, of which a core does one or two million a second.
const PROOF_BUDGET: usize = 2_000_000;
const EXAMPLE_BUDGET: usize = 300_000;
/// For all parts together, after which each gets only a little.
const WHOLE_BUDGET: usize = 10_000_000;
const LEAST_BUDGET: usize = 20_000;

/// Something that may happen.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Goal {
    Fires(usize),
    /// The model is in the states that a rule needs, which never fires.
    Nears(usize),
    Clash(usize, usize),
    Loop(Endless),
    Stuck(InState),
}

pub(super) struct Survey<'a> {
    pub program: &'a Program,
    pub space: &'a Space,
    pub parts: Parts<'a>,
    /// What can happen, with an example of all but firings.
    pub found: BTreeMap<Goal, Vec<String>>,
    /// What could be neither found nor ruled out.
    pub open: BTreeSet<Goal>,
    pub never: BTreeSet<usize>,
    /// The rules whose timers start.
    pub started: BTreeSet<usize>,
    /// For each part that could not be searched to its end: one of its rules, and why not.
    pub gaps: Vec<(usize, String)>,
    pub states: usize,
    idle: Vec<usize>,
    budget: usize,
}

/// A part, and its variables that can be at a dead end, each with those whose final states excuse it.
struct Part {
    program: Program,
    slots: Vec<usize>,
    movers: Vec<(usize, Vec<usize>)>,
}

/// The steps of an abstract search.
#[derive(Default)]
struct Graph {
    edges: FxHashSet<(usize, usize)>,
    /// Each state from which one step changes a variable.
    moves: FxHashSet<(usize, usize)>,
}

impl<'a> Survey<'a> {
    pub fn new(program: &'a Program, space: &'a Space) -> Self {
        let (parts, (found, open, never, started, gaps)) = (Parts::new(program), Default::default());
        let idle = parts.idle(std::iter::empty());
        Self {
            program,
            space,
            parts,
            found,
            open,
            never,
            started,
            gaps,
            states: 0,
            idle,
            budget: WHOLE_BUDGET,
        }
    }

    pub fn add(&mut self, cone: &BTreeSet<Place>, rules: Vec<usize>) {
        let roles = &self.program.facts.slots;
        let slots_of = |cone: &BTreeSet<Place>| {
            Vec::from_iter(
                cone.iter()
                    .filter_map(|place| if let Place::Slot(slot) = place { Some(*slot) } else { None }),
            )
        };
        let slots: Vec<_> = slots_of(cone).into_iter().filter(|slot| !self.idle.contains(slot)).collect();
        let has_final = |slot: &usize| {
            roles[*slot].role == Role::State && roles[*slot].states.iter().any(|state| state.1)
        };
        let excusers = |slot| match slots.iter().any(has_final) {
            true => slots_of(&self.parts.cone([Place::Slot(slot)])).into_iter().filter(has_final).collect(),
            false => Vec::new(),
        };
        let movers = slots.iter().filter(|&&slot| matches!(roles[slot].role, Role::State | Role::Chain));
        let movers = movers.map(|&slot| (slot, excusers(slot))).collect();
        let part = Part { program: self.program.narrowed(rules, Vec::new()), slots, movers };

        let (programs, space) = ([&part.program], self.space);
        let mut explorer =
            Explorer::new(&programs, space, Mode::Abstract, part.slots.clone(), self.allow(PROOF_BUDGET));
        explorer.desks[0].idle.clone_from(&self.idle);
        let (mut possible, mut graph) = (BTreeSet::new(), Graph::default());
        let is_complete = explorer.run(|visit| {
            happenings(visit, |goal| _ = possible.insert(goal));
            graph.add(&part, visit);
            true
        });
        self.budget += explorer.budget;
        let machines = (0..explorer.len()).map(|node| explorer.machine(node));
        let places = |machine: &Machine| {
            Vec::from_iter(part.movers.iter().map(|(slot, _)| machine.slots[*slot] as usize))
        };
        self.states += machines.clone().map(places).collect::<FxHashSet<_>>().len();

        let gap = match explorer.sampled {
            Some(input) => Some(format!("only some values of {} were tried", space.name(input))),
            None => (!is_complete).then(|| format!("the search stopped after {} states", explorer.len())),
        };
        let stuck = gap.is_none().then(|| graph.stuck(&part, &explorer));
        match &stuck {
            Some(stuck) => {
                self.started.extend(machines.flat_map(|machine| &machine.armed).map(|armed| armed.rule));
                possible.extend(
                    stuck.iter().map(|&(node, slot)| {
                        Goal::Stuck((slot, explorer.machine(node).slots[slot] as usize))
                    }),
                );
            }
            None => possible = self.locally_possible(&part),
        }
        let never = Vec::from_iter(
            part.program
                .live_rules
                .all
                .iter()
                .copied()
                .filter(|&rule| !possible.contains(&Goal::Fires(rule))),
        );
        self.never.extend(&never);
        self.gaps.extend(part.program.live_rules.all.first().copied().zip(gap));

        let is_stuck = |machine: &Machine, slot| match &stuck {
            Some(stuck) => explorer.find(machine).is_some_and(|node| stuck.contains(&(node, slot))),
            None => !part.excuses(machine, slot),
        };
        let is_near = |&rule: &usize| {
            (0..explorer.len()).any(|node| nears(&part.program, rule, explorer.machine(node)))
        };
        possible.extend(never.into_iter().take(100).filter(is_near).map(Goal::Nears));
        self.find_examples(&part, space, possible, stuck.is_none(), is_stuck);
    }

    /// Takes a budget from that of the whole.
    fn allow(&mut self, most: usize) -> usize {
        let allowed = self.budget.clamp(LEAST_BUDGET, most);
        self.budget = self.budget.saturating_sub(allowed);
        allowed
    }

    /// Without a proof, nothing says when to stop, so the first search goes `to_the_end`.
    fn find_examples(
        &mut self,
        part: &Part,
        space: &Space,
        mut wanted: BTreeSet<Goal>,
        to_the_end: bool,
        is_stuck: impl Fn(&Machine, usize) -> bool,
    ) {
        wanted.retain(|goal| !self.found.contains_key(goal));
        let (program, programs) = (&part.program, [&part.program]);
        let ticking = program.rules.iter().filter(|rule| program.ticks(rule)).flat_map(|rule| rule.deeds());
        let drifting: Vec<_> = ticking
            .filter_map(|deed| if let Deed::Assign { slot, .. } = deed { Some(*slot) } else { None })
            .collect();
        for mode in [Mode::Coarse, Mode::Exact, Mode::Late] {
            let goes_on = to_the_end && mode == Mode::Coarse;
            if wanted.is_empty() && !goes_on {
                break;
            }
            let slots = part
                .slots
                .iter()
                .copied()
                .filter(|slot| mode != Mode::Coarse || !drifting.contains(slot))
                .collect();
            let budget = self.allow(if mode == Mode::Coarse { PROOF_BUDGET } else { EXAMPLE_BUDGET });
            let mut explorer = Explorer::new(&programs, space, mode, slots, budget);
            explorer.desks[0].idle.clone_from(&self.idle);
            let mut seen = 0;
            explorer.run(|visit| {
                let mut goals = Vec::new();
                happenings(visit, |goal| goals.push(goal));
                if visit.to == Ok(seen) {
                    seen += 1;
                    let machine = &visit.machines()[0];
                    let here = part.movers.iter().map(|&(slot, _)| (slot, machine.slots[slot] as usize));
                    goals.extend(
                        here.filter(|&state| {
                            wanted.contains(&Goal::Stuck(state)) && is_stuck(machine, state.0)
                        })
                        .map(Goal::Stuck),
                    );
                    let near = wanted.range(Goal::Nears(0)..Goal::Clash(0, 0));
                    goals.extend(
                        near.filter(
                            |goal| matches!(goal, Goal::Nears(rule) if nears(program, *rule, machine)),
                        )
                        .cloned(),
                    );
                }
                for goal in goals {
                    wanted.remove(&goal);
                    let is_firing = matches!(goal, Goal::Fires(_));
                    self.found
                        .entry(goal)
                        .or_insert_with(|| if is_firing { Vec::new() } else { visit.example() });
                }
                goes_on || !wanted.is_empty()
            });
            self.budget += explorer.budget;
            wanted.retain(|goal| !matches!(goal, Goal::Nears(_)));
        }
        self.open.extend(wanted);
    }

    /// What the guards allow by themselves. Of dead ends, only those states that nothing at all leaves.
    fn locally_possible(&self, Part { program, movers, .. }: &Part) -> BTreeSet<Goal> {
        let rule = |id: usize| &*program.rules[id];
        let mut waiting: Vec<_> = program
            .live_rules
            .all
            .iter()
            .copied()
            .filter(|&id| can_hold(program, self.space, &[rule(id)], None))
            .collect();
        let (mut rules, mut entered) = (Vec::new(), BTreeSet::new());
        loop {
            let slots = &program.facts.slots;
            let is_reached = |(slot, state): InState| {
                slots[slot].role == Role::Var
                    || slots[slot].initial == state as f64
                    || entered.contains(&(slot, state))
            };
            let ready: Vec<_> =
                waiting.extract_if(.., |id| program.needs(rule(*id)).all(is_reached)).collect();
            if ready.is_empty() {
                break;
            }
            entered.extend(ready.iter().flat_map(|&id| rule(id).deeds().filter_map(Deed::target)));
            rules.extend(ready);
        }
        rules.sort_unstable();

        let mut goals: BTreeSet<_> = rules.iter().copied().map(Goal::Fires).collect();
        for (at, &first) in rules.iter().enumerate() {
            let clashes = |second: &&usize| {
                may_clash(program, rule(first), rule(**second))
                    && can_hold(program, self.space, &[rule(first), rule(**second)], None)
            };
            goals.extend(rules[at + 1..].iter().filter(clashes).map(|&second| Goal::Clash(first, second)));
        }
        for &(slot, _) in movers {
            let it = &program.facts.slots[slot];
            for state in (0..it.states.len()).filter(|&state| {
                !it.states[state].1 && (it.initial == state as f64 || entered.contains(&(slot, state)))
            }) {
                let leaves = |id: &usize| {
                    moves(program, rule(*id), (slot, state))
                        && can_hold(program, self.space, &[rule(*id)], Some((slot, state)))
                };
                goals.extend((!rules.iter().any(leaves)).then_some(Goal::Stuck((slot, state))));
            }
        }
        goals
    }
}

impl Part {
    fn excuses(&self, machine: &Machine, slot: usize) -> bool {
        let is_final = |&slot: &usize| self.program.facts.slots[slot].states[machine.slots[slot] as usize].1;
        is_final(&slot)
            || self.movers.iter().any(|(mover, excusers)| *mover == slot && excusers.iter().any(is_final))
    }
}

impl Graph {
    fn add(&mut self, part: &Part, visit: &Visit<'_>) {
        let Ok(to) = visit.to else {
            // A loop is reported as what it is.
            return self.moves.extend(part.movers.iter().map(|mover| (visit.from, mover.0)));
        };
        if visit.is_start() {
            return;
        }
        self.edges.extend((to != visit.from).then_some((to, visit.from)));
        let before = visit.explorer.machine(visit.from);
        for rule in visit.explorer.desks[0].fired().map(|rule| &*part.program.rules[rule]) {
            let slots = rule.deeds().filter_map(Deed::target).map(|target| target.0);
            let moved = slots.filter(|&slot| moves(&part.program, rule, (slot, before.slots[slot] as usize)));
            self.moves.extend(moved.map(|slot| (visit.from, slot)));
        }
    }

    /// Each state, with each variable that can never change again from there.
    fn stuck(&self, part: &Part, explorer: &Explorer<'_>) -> BTreeSet<(usize, usize)> {
        let mut sources = vec![Vec::new(); explorer.len()];
        self.edges.iter().for_each(|&(to, from)| sources[to].push(from));
        let mut stuck = BTreeSet::new();
        // The states that have no way out, whatever the other variables are.
        let mut escapes = BTreeSet::new();
        for &(slot, _) in &part.movers {
            let mut is_free = vec![false; explorer.len()];
            let mut open: Vec<_> =
                (0..explorer.len()).filter(|&node| self.moves.contains(&(node, slot))).collect();
            while let Some(node) = open.pop() {
                if !std::mem::replace(&mut is_free[node], true) {
                    open.extend(&sources[node]);
                }
            }
            for (node, machine) in (0..explorer.len()).map(|node| (node, explorer.machine(node))) {
                match is_free[node] {
                    true => _ = escapes.insert((slot, machine.slots[slot] as usize)),
                    false => stuck.extend((!part.excuses(machine, slot)).then_some((node, slot))),
                }
            }
        }
        // Where one variable is in a state with no way out, others that wait for it are no news.
        let is_trap = |&(node, slot): &(usize, usize)| {
            !escapes.contains(&(slot, explorer.machine(node).slots[slot] as usize))
        };
        let trapped: BTreeSet<_> = stuck.iter().filter(|one| is_trap(one)).map(|one| one.0).collect();
        stuck.retain(|one| is_trap(one) || !trapped.contains(&one.0));
        stuck
    }
}

/// Whether a rule takes a variable out of a state. A chain that comes round to the same step has moved too.
fn moves(program: &Program, rule: &Rule, (slot, state): InState) -> bool {
    let is_chain = program.facts.slots[slot].role == Role::Chain;
    rule.deeds().filter_map(Deed::target).any(|target| target.0 == slot && (is_chain || target.1 != state))
}

fn nears(program: &Program, rule: usize, machine: &Machine) -> bool {
    program.needs(&program.rules[rule]).all(|(slot, state)| machine.slots[slot] == state as f64)
}

fn may_clash(program: &Program, first: &Rule, second: &Rule) -> bool {
    let is_apart = program
        .needs(first)
        .any(|one| program.needs(second).any(|other| one.0 == other.0 && one.1 != other.1));
    let are_two_messages = first.awaited().zip(second.awaited()).is_some_and(|(one, other)| one != other);
    let conflicts = |deed: &Deed| {
        second.deeds().any(|other| {
            deed.place().is_some() && deed.place() == other.place() && conflict(program, deed, other)
        })
    };
    !is_apart && !are_two_messages && first.delay() == second.delay() && first.deeds().any(conflicts)
}

/// A rule that loses a clash or is part of a loop counts as firing, since that is reported already.
fn happenings(visit: &Visit<'_>, mut take: impl FnMut(Goal)) {
    for effect in &visit.explorer.desks[0].effects {
        match *effect {
            Effect::Fired(rule) => take(Goal::Fires(rule)),
            Effect::Clash(winner, loser) => {
                [Goal::Clash(winner, loser), Goal::Fires(loser)].into_iter().for_each(&mut take)
            }
            Effect::Yielded(rule) => take(Goal::Fires(rule)),
            _ => {}
        }
    }
    if let Err(endless) = &visit.to {
        take(Goal::Loop(endless.clone()));
    }
}
