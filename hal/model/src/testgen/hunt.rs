//! Finding tests for one part of a model: for each mutant a test that catches it, or a proof that none can.

use std::collections::BTreeSet;
use std::rc::Rc;

use avbus_icd::Nanos;
use rustc_hash::FxHashMap;

use super::mutant::Edit;
use super::part::Part;
use super::run::{Player, Snag};
use super::walk::{Move, Pace, Spot, Step, Walker, path};
use super::{Purpose, proof};
use crate::program::{Deed, InState, Program, Trigger};
use crate::search::{Inputs, Space};

/// In reactions, of which a core does about a million a second.
const ATLAS_BUDGET: usize = 3_000_000;
const NEAR_BUDGET: usize = 5_000;
const FAR_BUDGET: usize = 200_000;
const PROOF_BUDGET: usize = 500_000;
/// For all searches that find nothing, after which each gets only a little.
pub(super) const WASTE_BUDGET: usize = 15_000_000;
const LEAST_BUDGET: usize = 1_000;
/// A test of more steps than this is added to, rather than repeated for the sake of its last step.
const LONG: usize = 20;
/// How many tests are tried on a mutant before one is made for it, and for how many steps past its place.
const MOST_REPLAYS: usize = 16;
const REPLAY_REACH: usize = 2 * LONG;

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
        if !wanted.is_empty() {
            self.walker().search(Spot::at(root, false), ATLAS_BUDGET, |_, from, to, _| {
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

    /// `rules` and `clauses` are those of this part that the edit touches. What finds nothing is taken from `waste`.
    pub fn hunt(
        &mut self,
        edit: &Edit,
        [rules, clauses]: [&[usize]; 2],
        wish: Wish,
        waste: &mut usize,
    ) -> Verdict {
        let (part, space, mutant) = (self.part, self.space, edit.apply(&self.part.program));
        let Reach { homes, outputs } = Reach::new([&part.program, &mutant], rules, clauses);
        let homes = Vec::from_iter(homes.into_iter().flatten());
        let mut walker =
            Walker { mutant: Some(Player::new(part, &mutant, space, 0)), changed: outputs, ..self.walker() };
        let (root, seed) = (self.root.clone().ok(), self.seed(homes.iter().copied()).cloned());
        let from_start = |walker: &mut Walker<'_>| walker.replay(None, root.as_ref()?);
        let is_far = seed.as_ref().is_some_and(|seed| seed.depth > LONG);
        if (is_far || !wish.wants_own)
            && let Some(trial) = self.reuse(&mut walker, &homes, is_far)
        {
            let Trial { purpose, titles, .. } = &mut self.trials[trial];
            let is_news = *purpose == wish.purpose && (wish.wants_own || wish.purpose == Purpose::Mutation);
            titles.extend(is_news.then_some(wish.title));
            return Verdict::Caught(trial);
        }

        let (before, allowed) = (walker.reactions(), |most: usize| (*waste).clamp(LEAST_BUDGET, most));
        let near = seed.map(|seed| Spot::at(&seed, true)).or_else(|| from_start(&mut walker));
        let mut found = near.clone().and_then(|start| walker.catch(start, NEAR_BUDGET));
        let mut spent = 0;
        if found.is_none() {
            let mut budget = allowed(PROOF_BUDGET);
            let is_proved = proof::is_equivalent(part, &mutant, &walker.changed, space, &mut budget);
            spent = allowed(PROOF_BUDGET) - budget;
            if is_proved {
                return Verdict::Equivalent;
            }
            for (start, is_thorough) in [(from_start(&mut walker), false), (near, true)] {
                walker.is_thorough = is_thorough;
                found = found.or_else(|| walker.catch(start?, allowed(FAR_BUDGET)));
            }
        }
        match found {
            Some(last) => return Verdict::Caught(self.add(wish.purpose, wish.title, &last)),
            None => *waste = waste.saturating_sub(spent + walker.reactions() - before),
        }
        if walker.broke { Verdict::Invalid } else { Verdict::Undecided(self.excuse()) }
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
    fn reuse(&mut self, walker: &mut Walker<'_>, homes: &[InState], is_far: bool) -> Option<usize> {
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
        let mut ends = Vec::new();
        for place in fitting {
            let steps = &self.trials[place].steps;
            let first = entry(&self.trials[place]).unwrap_or(steps.len());
            let mut spot = first.checked_sub(1).map(|before| Spot::at(&steps[before], true));
            for step in steps[first..].iter().take(if homes.is_empty() { usize::MAX } else { REPLAY_REACH }) {
                spot = walker.replay(spot.as_ref().and_then(|spot| spot.mutant.as_ref()), step);
                match &spot {
                    Some(Spot { is_caught: true, .. }) => return Some(place),
                    Some(_) => {}
                    None => break,
                }
            }
            ends.extend(
                spot.filter(|spot| is_far && spot.step.depth + 1 == steps.len().max(LONG + 1))
                    .map(|spot| (place, spot)),
            );
        }
        let mut latest = ends.into_iter().rev().take(MOST_REPLAYS);
        let (place, last) =
            latest.find_map(|(place, end)| Some((place, walker.catch(end, LEAST_BUDGET / 4)?)))?;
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
    pub fn homecoming(&self, last: &Rc<Step>, waste: &mut usize) -> Rc<Step> {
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
            let budget = (*waste / 100).min(4 * NEAR_BUDGET);
            let home = walker.search(start, budget, |walker, _, to, is_new| {
                is_new.then(|| rest(walker, to))?.filter(is_home)
            });
            *waste = waste.saturating_sub(home.as_ref().map_or(10 * walker.reactions(), |_| 0));
            home.or(at_rest).unwrap_or_else(|| last.clone())
        })
    }
}
