//! Searching for the steps of a test, breadth first: through a model alone, or beside a mutant.

use std::collections::VecDeque;
use std::rc::Rc;

use avbus_icd::time::MILLISECOND;
use avbus_icd::time::sooner;
use avbus_icd::{MessageId, Nanos, Status};
use rustc_hash::FxHashSet;

use super::oracle::{Oracle, Stretch};
use super::run::{Player, Run, Snag, Stride, whole_ms};
use crate::machine::{Cause, number};
use crate::program::InState;
use crate::search::{Buses, Change, Choices, Freedom, Inputs, STALE};

/// How many ways to set the inputs are tried from one state.
const MOST_MOVES: usize = 4000;

/// One step of a test, and through its parents all those before it.
pub(super) struct Step {
    pub parent: Option<Rc<Step>>,
    pub depth: usize,
    /// The one message that the bench changes or sends as it begins.
    pub message: Option<MessageId>,
    pub stretches: Vec<Stretch>,
    pub fired: Vec<usize>,
    pub entered: Vec<InState>,
    /// The model at its end.
    pub run: Run,
}

/// Without recursion, for which a long test has too many steps.
impl Drop for Step {
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(mut step) = parent.and_then(Rc::into_inner) {
            parent = step.parent.take();
        }
    }
}

/// All the steps up to and with `last`.
pub(super) fn path(last: &Rc<Step>) -> Vec<Rc<Step>> {
    let mut steps = Vec::from_iter(std::iter::successors(Some(last.clone()), |step| step.parent.clone()));
    steps.reverse();
    steps
}

/// A place in a search.
#[derive(Clone)]
pub(super) struct Spot {
    pub step: Rc<Step>,
    pub mutant: Option<Run>,
    /// Whether the mutant fails a check of this step.
    pub is_caught: bool,
}

impl Spot {
    /// For a mutant that has done just as the model so far, if there is one.
    pub fn at(step: &Rc<Step>, has_mutant: bool) -> Self {
        Self { step: step.clone(), mutant: has_mutant.then(|| step.run.clone()), is_caught: false }
    }

    fn runs(&self) -> impl Iterator<Item = &Run> + Clone {
        [&self.step.run].into_iter().chain(&self.mutant)
    }
}

/// How long a step lasts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pace {
    /// Until its outputs have been checked.
    Settle,
    /// The same after the next timer.
    Timer,
    /// Only until the change is sure to have arrived.
    Brief,
    Until(Nanos),
}

#[derive(Clone, PartialEq)]
pub(super) struct Move {
    pub inputs: Inputs,
    pub arrival: Option<MessageId>,
    pub pace: Pace,
}

/// What tells two states of a search apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    /// Their variables alone.
    Coarse,
    /// Also which timers run, in what order, and whether they are half over.
    Medium,
    /// Also the exact times, and the inputs.
    Fine,
}

pub(super) struct Walker<'a> {
    pub model: Player<'a>,
    pub mutant: Option<Player<'a>>,
    /// The outputs whose lines the mutant has changed.
    pub changed: Vec<usize>,
    /// Whether the mutant was seen to stop its bench.
    pub broke: bool,
    pub grain: Grain,
}

impl<'a> Walker<'a> {
    pub fn new(model: Player<'a>) -> Self {
        Self { model, mutant: None, changed: Vec::new(), broke: false, grain: Grain::Coarse }
    }

    pub fn reactions(&self) -> usize {
        self.model.reactions + self.mutant.as_ref().map_or(0, |mutant| mutant.reactions)
    }

    /// The step with which every test starts.
    pub fn root(&mut self) -> Result<Rc<Step>, Snag> {
        let stride = self.model.start(|model, stride| model.lead(stride, 0, false))?;
        Ok(self.step(None, None, stride))
    }

    fn step(&self, parent: Option<&Rc<Step>>, message: Option<MessageId>, stride: Stride) -> Rc<Step> {
        let (Player { part, tolerance, .. }, before) = (&self.model, parent.map(|parent| &parent.run));
        let stretches = Oracle { part, before, stride: &stride, tolerance: *tolerance }.stretches();
        let (depth, Stride { run, log }) = (parent.map_or(0, |parent| parent.depth + 1), stride);
        Rc::new(Step {
            parent: parent.cloned(),
            depth,
            message,
            stretches,
            fired: log.fired,
            entered: log.entered,
            run,
        })
    }

    /// Takes the mutant through a step that the model has taken: from `before`, or else from its start.
    pub fn replay(&mut self, before: Option<&Run>, step: &Rc<Step>) -> Option<Spot> {
        let Some(mutant) = &mut self.mutant else { return Some(Spot::at(step, false)) };
        let stride = match before {
            None => mutant.start(|mutant, stride| mutant.follow(stride, step.run.now)),
            Some(before) => mutant
                .begin(before, step.message, &step.run.inputs)
                .and_then(|mut stride| mutant.follow(&mut stride, step.run.now).map(|()| stride)),
        };
        let stride = stride.inspect_err(|snag| self.broke |= *snag == Snag::Broken).ok()?;
        let is_caught =
            Oracle { part: mutant.part, before, stride: &stride, tolerance: 0 }.is_caught_by(&step.stretches);
        Some(Spot { step: step.clone(), mutant: Some(stride.run), is_caught })
    }

    /// Makes a move one message at a time, since two would arrive in no certain order. It ends early at a catch.
    pub fn go(&mut self, from: &Spot, Move { inputs, arrival, pace }: &Move) -> Option<Spot> {
        let space = self.model.space;
        let differing =
            (0..inputs.len()).filter(|&at| inputs[at] != from.step.run.inputs[at] && space.is_periodic(at));
        let mut messages = Vec::from_iter(differing.map(|dimension| space.message(dimension)));
        messages.sort_unstable();
        messages.dedup();
        messages.extend(*arrival);
        let (last, mut spot) = (messages.pop(), None);
        for message in messages {
            let next = self.take(spot.as_ref().unwrap_or(from), Some(message), inputs, Pace::Brief)?;
            if next.is_caught {
                return Some(next);
            }
            spot = Some(next);
        }
        self.take(spot.as_ref().unwrap_or(from), last, inputs, *pace)
    }

    fn take(&mut self, from: &Spot, message: Option<MessageId>, wanted: &Inputs, pace: Pace) -> Option<Spot> {
        let (space, before) = (self.model.space, &from.step.run);
        let freshness = message.and_then(|message| space.dimension_of(message));
        let is_stopped = freshness.is_some_and(|dimension| wanted[dimension] == STALE);
        let changes =
            |at: usize| if is_stopped { Some(at) == freshness } else { Some(space.message(at)) == message };
        let inputs =
            (0..wanted.len()).map(|at| if changes(at) { wanted[at] } else { before.inputs[at] }).collect();
        let mut stride = self.model.begin(before, message, &inputs).ok()?;
        let least = match pace {
            Pace::Settle | Pace::Brief => 0,
            Pace::Until(time) => time,
            Pace::Timer => {
                let of_mutant =
                    self.mutant.as_mut().zip(from.mutant.as_ref()).and_then(|(mutant, before)| {
                        let run = mutant.begin(before, message, &inputs).ok()?.run;
                        let timer = run.machine.next_timer()?;
                        Some(timer.due + run.spread_of(timer) + mutant.part.tail())
                    });
                sooner(stride.run.machine.next_timer().map(|timer| timer.due), of_mutant)?
            }
        };
        self.model.lead(&mut stride, least, pace == Pace::Brief).ok()?;
        let step = self.step(Some(&from.step), message, stride);
        self.replay(from.mutant.as_ref(), &step)
    }

    /// Every way to set the inputs that the next reactions tell apart, those with the fewest changes first.
    fn moves(&mut self, from: &Spot) -> Vec<Move> {
        let Player { part, space, tolerance, .. } = self.model;
        let run = &from.step.run;
        let icd = &part.program.facts.icd;
        let by_hand = Vec::from_iter(part.messages.keys().copied().filter(|&id| icd[id].period.is_none()));
        let soon = run.now + 2 * (part.spread() + tolerance) + self.model.tail(run);
        let (choices, mut moves, mut tries) = (Choices::default(), Vec::new(), 0);
        let mut machines = Vec::from_iter(from.runs().map(|run| run.machine.clone()));
        choices.for_each(|| {
            let arrival = choices.choose(by_hand.len() + 1).checked_sub(1).map(|at| by_hand[at]);
            let buses =
                Buses { space, before: &run.inputs, choices: &choices, freedom: Freedom::Real, arrival };
            let mut players = Vec::from_iter([&mut self.model].into_iter().chain(&mut self.mutant));
            for ((machine, player), before) in machines.iter_mut().zip(&mut players).zip(from.runs()) {
                machine.copy(&before.machine);
                player.peek(machine, &buses, run.now, arrival.map_or(Cause::Inputs, Cause::Arrival));
            }
            arrival.inspect(|_| buses.choose_lasting());
            let due = machines.iter().filter_map(|machine| machine.next_timer()).map(|timer| timer.due).min();
            let paces = due.map_or(1, |due| if due < soon && self.grain != Grain::Coarse { 3 } else { 2 });
            let pace = [Pace::Settle, Pace::Timer, Pace::Brief][choices.choose(paces)];
            for (machine, player) in machines.iter_mut().zip(&mut players) {
                if let Some(timer) =
                    machine.next_timer().filter(|it| pace == Pace::Timer && Some(it.due) == due)
                {
                    player.peek(machine, &buses, timer.due, Cause::Timer(timer));
                }
            }
            if let [model, mutant] = &machines[..] {
                // One output at a time, so that their inputs add up rather than multiply.
                let suspects = part.suspects(&self.changed, [&model.slots, &mutant.slots]);
                if let Some(&driven) = suspects.get(choices.choose(suspects.len())) {
                    machines
                        .iter()
                        .zip(&players)
                        .for_each(|(machine, it)| _ = machine.output(it.program, driven, &buses));
                }
            }
            moves.push(Move { inputs: buses.after(), arrival, pace });
            tries += 1;
            tries < MOST_MOVES
        });

        let late = run
            .machine
            .next_timer()
            .and_then(|timer| timer.due.checked_sub(part.spread() + tolerance + MILLISECOND));
        let late = late.map(whole_ms).filter(|&time| time > run.now);
        moves.extend(late.map(|time| Move {
            inputs: run.inputs.clone(),
            arrival: None,
            pace: Pace::Until(time),
        }));
        let is_possible = |inputs: &Inputs| {
            let changes = space.changes(&run.inputs, inputs, |_| false);
            !changes.iter().any(|change| matches!(change, Change::Set(.., Status::Invalid)))
        };
        moves.retain(|it| !space.has_invalid || is_possible(&it.inputs));
        let bits = |inputs: &Inputs| Vec::from_iter(inputs.iter().map(|at| at.to_bits()));
        moves.sort_by_cached_key(|it| {
            (space.effort(&run.inputs, &it.inputs), it.arrival, it.pace, bits(&it.inputs))
        });
        moves.dedup();
        moves
    }

    fn key(&self, spot: &Spot) -> Vec<u64> {
        let Player { part, space, tolerance, .. } = self.model;
        let (mut key, Run { inputs, now, .. }) = (Vec::new(), &spot.step.run);
        let now = *now;
        let timers = spot.runs().flat_map(|run| run.machine.timers());
        for run in spot.runs() {
            key.extend(part.slots.iter().map(|&slot| run.machine.slots[slot].to_bits()));
            key.extend(run.outputs.iter().zip(&part.signals).filter_map(|(output, signal)| {
                number(&output.value)
                    .filter(|_| !part.program.facts.driven[signal.driven].is_output)
                    .map(f64::to_bits)
            }));
            if self.grain == Grain::Coarse {
                continue;
            }
            for armed in &run.machine.armed {
                let left = armed.timer.map_or(0, |timer| {
                    let (left, sooner) =
                        (timer.due.saturating_sub(now), timers.clone().filter(|it| it.due < timer.due));
                    1 + if self.grain == Grain::Fine {
                        left
                    } else {
                        2 * sooner.count() as u64 + u64::from(2 * left < timer.delay)
                    }
                });
                key.extend([armed.rule as u64, left]);
            }
            key.push(u64::MAX - u64::from(run.busy_until + tolerance + part.tail() > now));
        }
        match self.grain == Grain::Fine {
            true => key.extend(inputs.iter().map(|at| at.to_bits())),
            false => key.extend(space.lasting.iter().map(|&dimension| inputs[dimension].to_bits())),
        }
        key
    }

    /// Shows `visit` each move's start and end, and whether that is new, until it gives a result or so many
    /// reactions are spent.
    pub fn search<T>(
        &mut self,
        start: Spot,
        budget: usize,
        mut visit: impl FnMut(&mut Self, &Spot, &Spot, bool) -> Option<T>,
    ) -> Option<T> {
        let limit = self.reactions() + budget;
        let (mut known, mut open) = (FxHashSet::from_iter([self.key(&start)]), VecDeque::from([start]));
        while let Some(from) = open.pop_front().filter(|_| self.reactions() < limit && !self.broke) {
            for next in self.moves(&from) {
                let Some(spot) = self.go(&from, &next) else { continue };
                let is_new = known.insert(self.key(&spot));
                if let Some(found) = visit(self, &from, &spot, is_new) {
                    return Some(found);
                }
                open.extend(is_new.then_some(spot));
            }
        }
        None
    }

    /// The last step of a test that catches the mutant.
    pub fn catch(&mut self, start: Spot, budget: usize) -> Option<Rc<Step>> {
        match start.is_caught {
            true => Some(start.step),
            false => self.search(start, budget, |_, _, spot, _| spot.is_caught.then(|| spot.step.clone())),
        }
    }
}
