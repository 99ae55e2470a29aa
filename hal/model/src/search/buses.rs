//! The buses as a model sees them in a search: each input is either as it was, or open to choice.

use std::cmp::Ordering;

use avbus_expr::{Input, Term, World};
use avbus_icd::{MessageId, ParamId, Status, Value};

use super::choices::{Choices, Unknown};
use super::space::{Axis, EXACT, FRESH, Inputs, STALE, Space, UNDECIDED, Wiring};

/// Which inputs are open.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Freedom {
    None,
    /// Whatever a bench can bring about at one instant.
    Real,
    /// At least that. Messages with no period may change too, and calculations on inputs have any result.
    Any,
    /// Calculations on variables have any result too.
    AnyState,
}

pub(crate) struct Buses<'a> {
    pub space: &'a Space,
    pub before: &'a [f64],
    pub choices: &'a Choices,
    pub freedom: Freedom,
    /// The message that has just come.
    pub arrival: Option<MessageId>,
}

impl Buses<'_> {
    fn is_open(&self, dimension: usize) -> bool {
        match self.freedom {
            Freedom::None => false,
            Freedom::Real => {
                self.space.is_periodic(dimension) || self.arrival == Some(self.space.message(dimension))
            }
            Freedom::Any | Freedom::AnyState => true,
        }
    }

    fn get(&self, dimension: usize) -> f64 {
        if !self.is_open(dimension) {
            return self.before[dimension];
        }
        let (unknown, message) = (Unknown::Dimension(dimension), self.space.message(dimension));
        let count = match &self.space.dimensions[dimension].axis {
            Axis::Freshness { matters } if !matters || self.arrival == Some(message) => 1,
            Axis::Freshness { .. } if self.freedom == Freedom::Real => 2,
            Axis::Freshness { .. } => 2 + usize::from(self.space.facts.icd[message].timeout.is_some()),
            Axis::Status(statuses) => statuses.len(),
            Axis::Choice(values) => values.len(),
            Axis::Number { bounds, samples, are_all, .. } => {
                let (low, high) = self.choices.bounds(unknown).unwrap_or(*bounds);
                if low == high {
                    return low;
                }
                self.choices.sampled.set(self.choices.sampled.get().or((!are_all).then_some(dimension)));
                let first = self.pick(dimension, (low, high));
                let others = samples
                    .iter()
                    .copied()
                    .filter(|&sample| sample != first && (low..=high).contains(&sample));
                let mut options = [first].into_iter().chain(others);
                let chosen = options.nth(self.choices.choose(options.clone().count())).unwrap_or(first);
                return self.choices.narrow(unknown, (chosen, chosen));
            }
        };
        self.choices.settle(unknown, count)
    }

    /// The value to send from a range: the present one, one with a name, or the one nearest to a threshold.
    fn pick(&self, dimension: usize, (low, high): (f64, f64)) -> f64 {
        let Axis::Number { bounds, named, .. } = &self.space.dimensions[dimension].axis else { return low };
        let mut preferred = [self.before[dimension]].into_iter().chain(named.iter().copied());
        preferred.find(|value| (low..=high).contains(value)).unwrap_or(if low > bounds.0 {
            low
        } else {
            high
        })
    }

    /// Chooses what has come in a message with no period, as far as later states can read it.
    pub fn choose_lasting(&self) {
        self.space.lasting.iter().for_each(|&dimension| _ = self.get(dimension));
    }

    /// Inputs that agree with every choice of this run, and are otherwise as they were.
    pub fn after(&self) -> Inputs {
        let mut inputs = self.before.to_vec();
        self.choices.dimensions(|dimension, bounds| inputs[dimension] = self.pick(dimension, bounds));
        if let Some(dimension) = self.arrival.and_then(|message| self.space.dimension_of(message)) {
            inputs[dimension] = FRESH;
        }
        inputs.into()
    }

    /// The dimension of a parameter's value, if that can be used.
    fn usable(&self, param: ParamId) -> Option<usize> {
        let Wiring { message, status, value } = self.space.wiring_of(param)?;
        (self.get(message) == FRESH && self.get(status) == 0.0).then_some(value)
    }
}

impl World for Buses<'_> {
    fn value(&self, input: Input) -> Option<Value> {
        let dimension = self.usable(input.param)?;
        Some(self.space.value(dimension, self.get(dimension)))
    }

    fn value_beside(&self, input: Input, constant: f64) -> Option<Value> {
        let dimension = self.usable(input.param)?;
        let at = match self.space.dimensions[dimension].axis {
            Axis::Number { param, bounds, .. } if self.is_open(dimension) => {
                self.choices
                    .sampled
                    .set(self.choices.sampled.get().or((constant.abs() >= EXACT).then_some(dimension)));
                let around = || self.space.around(dimension, param, constant);
                self.choices.split(Unknown::Dimension(dimension), bounds, constant, around)
            }
            _ => self.get(dimension),
        };
        Some(self.space.value(dimension, at))
    }

    fn fresh(&self, message: MessageId) -> Option<bool> {
        let at = self.get(self.space.dimension_of(message)?);
        (at != UNDECIDED).then_some(at != STALE)
    }

    fn status(&self, param: ParamId) -> Option<Status> {
        let dimension = self.space.wiring_of(param)?.status;
        Some(if self.fresh(param.0)? {
            self.space.status(dimension, self.get(dimension))
        } else {
            Status::NoData
        })
    }

    /// Only [`Freedom::AnyState`] is used without a machine.
    fn variable(&self, slot: usize) -> Option<f64> {
        Some(self.choices.settle(Unknown::Slot(slot), self.space.facts.slots[slot].states.len().max(2)))
    }

    fn suppose(&self, term: &Term) -> Option<Option<Ordering>> {
        if !(self.freedom == Freedom::AnyState || self.freedom == Freedom::Any && !term.reads_variables) {
            return None;
        }
        let (unknown, whole, constant) = (Unknown::Term(term.key), (f64::MIN, f64::MAX), term.constant);
        if self.choices.bounds(unknown).is_none() {
            let is_known = self.choices.choose(2) == 0;
            self.choices.narrow(unknown, if is_known { whole } else { (f64::INFINITY, f64::INFINITY) });
        }
        let at =
            self.choices.split(unknown, whole, constant, || (constant.next_down(), true, constant.next_up()));
        Some(at.partial_cmp(&constant).filter(|_| at.is_finite()))
    }
}
