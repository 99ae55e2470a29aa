//! Finding tests for one part of a model: for each mutant a test that catches it, or a proof that none can.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

use avbus_icd::Nanos;
use rustc_hash::FxHashMap;

use super::mutant::Edit;
use super::part::Part;
use super::run::{Player, Snag};
use super::walk::{Grain, Move, Pace, Spot, Step, Walker, path};
use super::{Purpose, proof};
use crate::program::{Deed, InState, Program, Role, Trigger};
use crate::search::{Inputs, Space};

/// In reactions, of which a core does about a million a second.
const NEAR_BUDGET: usize = 5_000;
const FAR_BUDGET: usize = 1_000_000;
const FINE_BUDGET: usize = 50_000;
const LEAST_BUDGET: usize = 250;
/// What each mutant may spend on the tests that there are, whatever is left in the purse.
const REUSE_ALLOWANCE: usize = 600;
/// A test of more steps than this is added to, rather than repeated for the sake of its last step.
const LONG: usize = 20;
/// How many tests are tried on a mutant before one is made for it, and at first for how many steps past its place.
const MOST_REPLAYS: usize = 16;
const REPLAY_REACH: usize = 2 * LONG;

/// The reactions that are left for a whole model. They bound its time, however many mutants are hard to catch.
pub(super) struct Purse {
    searching: usize,
    reusing: usize,
    homing: usize,
}

impl Purse {
    pub fn new() -> Self {
        Self { searching: 8_000_000, reusing: 8_000_000, homing: 2_000_000 }
    }
}

/// A test in the making.
pub(super) struct Trial {
    pub purpose: Purpose,
    pub titles: Vec<String>,
    pub steps: Vec<Rc<Step>>,
    /// The step in which each state is first entered.
    entries: FxHashMap<InState, usize>,
}

impl Trial {
    fn extend_to(&mut self, last: &Rc<Step>) {
        let known = self.steps.len();
        let more = std::iter::successors(Some(last), |step| step.parent.as_ref());
        self.steps.extend(more.take_while(|step| step.depth >= known).cloned());
        self.steps[known..].reverse();
        for step in &self.steps[known..] {
            step.entered.iter().for_each(|&state| _ = self.entries.entry(state).or_insert(step.depth));
        }
    }
}

pub(super) enum Verdict {
    /// By the trial at this place.
    Caught(usize),
    Equivalent,
    /// It loops, or sends what its parameter cannot carry.
    Invalid,
    Undecided(String),
}

/// What is wanted for a mutant.
pub(super) struct Wish {
    pub purpose: Purpose,
    pub title: String,
    /// A test for it alone, if that is short.
    pub wants_own: bool,
}

pub(super) struct Hunter<'a> {
    pub part: &'a Part,
    space: &'a Space,
    tolerance: Nanos,
    /// The step with which every test starts, or why there is none.
    pub root: Result<Rc<Step>, String>,
    /// For each state, the last step before the shortest way enters it. None if the start does.
    atlas: FxHashMap<InState, Option<Rc<Step>>>,
    pub trials: Vec<Trial>,
    /// For how many steps a mutant may have to be followed until it shows.
    reach: usize,
    last_catch: usize,
}

/// Where a mutant can differ from its model.
#[derive(Default)]
struct Reach {
    /// States without which it cannot.
    pub homes: Option<BTreeSet<InState>>,
    /// The outputs whose lines it changes.
    pub outputs: Vec<usize>,
}

impl Reach {
    /// Of an edit to these rules and clauses.
    pub fn new(programs: [&Program; 2], rules: &[usize], clauses: &[usize]) -> Self {
        let mut reach = Self::default();
        let mut narrow = |needs: BTreeSet<_>| {
            reach.homes = Some(reach.homes.take().map_or(needs.clone(), |homes| &homes & &needs))
        };
        for program in programs {
            rules.iter().for_each(|&rule| narrow(program.needs(&program.rules[rule]).collect()));
            clauses
                .iter()
                .for_each(|&it| narrow(program.required(&program.facts.clauses[it].givens).collect()));
        }
        Self {
            outputs: clauses.iter().map(|&clause| programs[0].facts.clauses[clause].driven).collect(),
            ..reach
        }
    }
}

impl<'a> Hunter<'a> {
    pub fn new(part: &'a Part, space: &'a Space, tolerance: Nanos) -> Self {
        let mut hunter = Self {
            part,
            space,
            tolerance,
            root: Err(String::new()),
            atlas: FxHashMap::default(),
            trials: Vec::new(),
            reach: REPLAY_REACH,
            last_catch: 0,
        };
        let why = |snag| match snag {
            Snag::Race => "how it starts is ambiguous, or depends on when the first messages come".into(),
            Snag::Broken => "with default inputs it loops, or sends a value that is out of range".into(),
        };
        hunter.root = part.obstacle.clone().map_or_else(|| hunter.walker().root().map_err(why), Err);
        hunter.explore();
        hunter
    }

    pub fn walker(&self) -> Walker<'a> {
        Walker::new(Player::new(self.part, &self.part.program, self.space, self.tolerance))
    }

    fn explore(&mut self) {
        let (Ok(root), program) = (&self.root, &self.part.program) else { return };
        let first = self.part.slots.iter().map(|&slot| (slot, program.facts.slots[slot].initial as usize));
        let mut atlas =
            FxHashMap::from_iter(first.chain(root.entered.iter().copied()).map(|state| (state, None)));
        let deeds = program.live_rules.all.iter().flat_map(|&rule| program.rules[rule].deeds());
        let mut wanted =
            BTreeSet::from_iter(deeds.filter_map(Deed::target).filter(|state| !atlas.contains_key(state)));
        for grain in [Grain::Coarse, Grain::Medium] {
            let budget = if wanted.is_empty() { 0 } else { FAR_BUDGET };
            Walker { grain, ..self.walker() }.search(Spot::at(root, false), budget, |_, from, to, _| {
                let steps = std::iter::successors(Some(&to.step), |step| step.parent.as_ref());
                let entered =
                    steps.take_while(|step| step.depth > from.step.depth).flat_map(|step| &step.entered);
                atlas.extend(
                    entered
                        .filter(|state| wanted.remove(state))
                        .map(|&state| (state, Some(from.step.clone()))),
                );
                wanted.is_empty().then_some(())
            });
        }
        self.atlas = atlas;
    }

    /// The last step up to which a mutant is known to do as the model does.
    fn seed(&self, homes: impl IntoIterator<Item = InState>) -> Option<&Rc<Step>> {
        homes.into_iter().filter_map(|home| self.atlas.get(&home)?.as_ref()).max_by_key(|step| step.depth)
    }

    /// How far from the start some states are.
    pub fn depth(&self, states: impl IntoIterator<Item = InState>) -> usize {
        self.seed(states).map_or(0, |step| step.depth)
    }

    /// `rules` and `clauses` are those of this part that the edit touches.
    pub fn hunt(
        &mut self,
        edit: &Edit,
        [rules, clauses]: [&[usize]; 2],
        wish: Wish,
        purse: &mut Purse,
    ) -> Verdict {
        let (part, space, mutant) = (self.part, self.space, edit.apply(&self.part.program));
        let Reach { homes, outputs } = Reach::new([&part.program, &mutant], rules, clauses);
        // A flag gets its value from an expression, so nothing notes when it does.
        let homes =
            homes.into_iter().flatten().filter(|home| part.program.facts.slots[home.0].role != Role::Var);
        let homes = Vec::from_iter(homes);
        let mut walker =
            Walker { mutant: Some(Player::new(part, &mutant, space, 0)), changed: outputs, ..self.walker() };
        let (root, seed) = (self.root.clone().ok(), self.seed(homes.iter().copied()).cloned());
        let from_start = |walker: &mut Walker<'_>| walker.replay(None, root.as_ref()?);
        let is_far = seed.as_ref().is_some_and(|seed| seed.depth > LONG);
        let budget = if is_far || !wish.wants_own { REUSE_ALLOWANCE + purse.reusing / 100 } else { 0 };
        let reused = self.reuse(&mut walker, &homes, is_far, budget);
        purse.reusing = purse.reusing.saturating_sub(walker.reactions().saturating_sub(REUSE_ALLOWANCE));
        if let Some(trial) = reused {
            let Trial { purpose, titles, .. } = &mut self.trials[trial];
            let is_news = *purpose == wish.purpose && (wish.wants_own || wish.purpose == Purpose::Mutation);
            titles.extend(is_news.then_some(wish.title));
            self.last_catch = trial;
            return Verdict::Caught(trial);
        }

        // No one mutant may take what all the others need.
        let (before, share) = (walker.reactions(), purse.searching / 16);
        let allowed = |most: usize| share.clamp(LEAST_BUDGET, most);
        let depth = seed.as_ref().map_or(0, |seed| seed.depth);
        let near = seed.map(|seed| Spot::at(&seed, true)).or_else(|| from_start(&mut walker));
        let mut found = near.clone().and_then(|start| walker.catch(start, allowed(NEAR_BUDGET)));
        if found.is_none() && !walker.broke {
            let mut left = allowed(FAR_BUDGET);
            let is_proved = proof::is_equivalent(part, &mutant, rules, &walker.changed, space, &mut left);
            let start = from_start(&mut walker);
            let searches = [
                (Grain::Coarse, &start, FAR_BUDGET),
                (Grain::Medium, &near, FINE_BUDGET),
                (Grain::Medium, &start, FINE_BUDGET),
                (Grain::Fine, &near, FINE_BUDGET),
            ];
            found = searches.into_iter().filter(|_| !is_proved && share > LEAST_BUDGET).find_map(
                |(grain, start, most)| {
                    walker.grain = grain;
                    walker.catch(start.clone()?, allowed(most))
                },
            );
            purse.searching =
                purse.searching.saturating_sub(allowed(FAR_BUDGET) - left + walker.reactions() - before);
            if is_proved {
                return Verdict::Equivalent;
            }
        }
        match found {
            Some(last) => {
                self.reach = self.reach.max(2 * last.depth.saturating_sub(depth));
                Verdict::Caught(self.add(wish.purpose, wish.title, &last))
            }
            None if walker.broke => Verdict::Invalid,
            None => Verdict::Undecided(self.excuse()),
        }
    }

    fn excuse(&self) -> String {
        let (program, blur) = (&self.part.program, self.part.spread() + 2 * self.tolerance);
        let mut rules = program.live_rules.all.iter().map(|&rule| &program.rules[rule]);
        match (&self.root, rules.find(|rule| matches!(rule.trigger, Trigger::Every(period) if period < blur)))
        {
            (Err(why), _) => format!("its part of the model cannot be driven: {why}"),
            (_, Some(rule)) => format!(
                "`{}` is too fast for a test to act between two of its ticks",
                program.facts.files.quote(rule.span)
            ),
            _ => "no test was found, and no proof that there is none".into(),
        }
    }

    /// A trial that catches the mutant as it is or, if the mutant `is_far`, with a few more steps.
    fn reuse(
        &mut self,
        walker: &mut Walker<'_>,
        homes: &[InState],
        is_far: bool,
        budget: usize,
    ) -> Option<usize> {
        let entry = |trial: &Trial| {
            let entry = |home| {
                if let Some(None) = self.atlas.get(home) { Some(0) } else { trial.entries.get(home).copied() }
            };
            homes.iter().try_fold(0, |latest, home| Some(entry(home)?.max(latest)))
        };
        let is_long = |trial: &Trial| trial.steps.len() > LONG;
        let fitting =
            self.trials.iter().enumerate().filter(|(_, it)| is_far && is_long(it) || entry(it).is_some());
        let mut fitting = Vec::from_iter(fitting.map(|(place, _)| place));
        if fitting.len() > 2 * MOST_REPLAYS {
            // The long ones see the most.
            let between = Vec::from_iter(fitting.drain(MOST_REPLAYS..fitting.len() - MOST_REPLAYS));
            fitting
                .extend(between.into_iter().filter(|&place| is_long(&self.trials[place])).take(MOST_REPLAYS));
        }
        // The one that caught the last mutant is the likeliest.
        fitting.sort_by_key(|&place| place != self.last_catch);
        let mut ends = Vec::new();
        for place in fitting {
            let steps = &self.trials[place].steps;
            let first = entry(&self.trials[place]).unwrap_or(steps.len());
            let mut spot = first.checked_sub(1).map(|before| Spot::at(&steps[before], true));
            let reach = if homes.is_empty() { usize::MAX } else { self.reach };
            for step in steps[first..].iter().take(reach.min(budget.saturating_sub(walker.reactions()))) {
                spot = walker.replay(spot.as_ref().and_then(|spot| spot.mutant.as_ref()), step);
                match &spot {
                    Some(Spot { is_caught: true, .. }) => return Some(place),
                    Some(_) => {}
                    None => break,
                }
            }
            let is_at_end = |spot: &Spot| spot.step.depth + 1 == steps.len();
            ends.extend(
                spot.filter(|spot| is_far && is_long(&self.trials[place]) && is_at_end(spot))
                    .map(|spot| (place, spot)),
            );
        }
        // The furthest first, since the mutants come in the order of their distance.
        ends.sort_by_key(|(_, end)| Reverse(end.step.depth));
        let (place, last) = ends.into_iter().find_map(|(place, end)| {
            let left = (2 * budget).saturating_sub(walker.reactions());
            Some((place, walker.catch(end, left.min(LEAST_BUDGET))?))
        })?;
        self.trials[place].extend_to(&last);
        Some(place)
    }

    fn add(&mut self, purpose: Purpose, title: String, last: &Rc<Step>) -> usize {
        let mut trial =
            Trial { purpose, titles: vec![title], steps: Vec::new(), entries: FxHashMap::default() };
        trial.extend_to(last);
        self.trials.push(trial);
        self.trials.len() - 1
    }

    /// Adds to a rule's contract test those in which it must not fire: its condition is true but has a bad status,
    /// or breaks off before its time.
    pub fn vary(&mut self, trial: usize, id: usize, title: &str) -> Option<()> {
        let (program, steps) = (&self.part.program, &self.trials[trial].steps);
        let (rule, icd) = (&program.rules[id], &program.facts.icd);
        let fires = steps.iter().position(|step| step.fired.contains(&id)).filter(|_| steps.len() <= LONG)?;
        let inputs = rule.guards().flat_map(|guard| &program.expression(guard).reads().inputs);
        let mut params = inputs.map(|input| input.param).filter(|param| icd[param.0].period.is_some());
        let cause = steps[..=fires].iter().rfind(|step| step.message.is_some())?;
        let param = params.find(|param| Some(param.0) == cause.message)?;
        let (before, mut walker) = (Spot::at(cause.parent.as_ref()?, false), self.walker());
        let (now, off, on) = (before.step.run.now, &before.step.run.inputs, &cause.run.inputs);
        let mut play = |moves: &[(&Inputs, Pace)]| {
            let go = |spot, &(inputs, pace): &(&Inputs, _)| {
                walker.go(&spot, &Move { inputs: inputs.clone(), arrival: None, pace })
            };
            let last = moves.iter().try_fold(before.clone(), go)?.step;
            let fired = path(&last).iter().skip(cause.depth).position(|step| step.fired.contains(&id));
            Some((last, fired))
        };
        let spoiled = self.space.spoiled(on, param);
        let unknown = spoiled.and_then(|inputs| play(&[(&inputs, Pace::Until(steps[fires].run.now))]));
        let half = Pace::Until(now + rule.delay() / 2);
        let broken =
            (rule.delay() > 0).then(|| play(&[(on, half), (off, Pace::Brief), (on, Pace::Timer)])).flatten();
        if let Some((last, None)) = unknown {
            self.add(
                Purpose::Contract,
                format!("{title}, but not while {} has a bad status", icd[param].name),
                &last,
            );
        }
        if let Some((last, Some(2))) = broken {
            self.add(Purpose::Contract, format!("{title}, with its time counted anew after a break"), &last);
        }
        Some(())
    }

    /// More steps after `last`, which put the inputs at their defaults and, if there is a way, the model at its start.
    pub fn homecoming(&self, last: &Rc<Step>, purse: &mut Purse) -> Rc<Step> {
        let (Ok(root), mut walker) = (&self.root, self.walker()) else { return last.clone() };
        let rest = |walker: &mut Walker<'_>, from: &Spot| {
            let inputs = &from.step.run.inputs;
            let wanted = (0..inputs.len())
                .map(|at| if self.space.is_periodic(at) { root.run.inputs[at] } else { inputs[at] });
            let rest = Move { inputs: wanted.collect(), arrival: None, pace: Pace::Settle };
            if rest.inputs == *inputs {
                Some(from.step.clone())
            } else {
                walker.go(from, &rest).map(|spot| spot.step)
            }
        };
        let (start, is_home) = (Spot::at(last, false), |step: &Rc<Step>| step.run.is_like(&root.run));
        let at_rest = rest(&mut walker, &start);
        at_rest.clone().filter(is_home).unwrap_or_else(|| {
            let budget = (purse.homing / 50).min(4 * NEAR_BUDGET);
            let home = walker.search(start, budget, |walker, _, to, is_new| {
                // A reset is quicker than a long way round.
                if to.step.depth > last.depth + 2 * LONG {
                    return Some(None);
                }
                is_new.then(|| rest(walker, to))?.filter(is_home).map(Some)
            });
            purse.homing = purse.homing.saturating_sub(walker.reactions());
            home.flatten().or(at_rest).unwrap_or_else(|| last.clone())
        })
    }
}
