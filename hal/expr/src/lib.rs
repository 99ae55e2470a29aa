//! The one expression language, compiled against an ICD.
//!
//! Names are resolved and types checked once, by [`Condition::compile`]. Logic is three-valued: a parameter that
//! is stale or not `normal` is unknown, and so is whatever depends on it.
//!
//! An [`Expression`] has any type, and may also read the [`Variables`] of a model.

mod compile;
mod evaluate;
mod expression;
mod lexer;
mod number;
mod slip;
mod syntax;
mod variables;

use std::cmp::Ordering;

use avbus_icd::{Icd, MessageId, ParamId, Refusal, Status, Value};

pub use expression::{Expression, Term, Wanted};
pub use slip::{Slip, SlipKind, slips};
pub use variables::{Variable, VariableKind, Variables};

/// A parameter that an expression reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    /// Which one.
    pub param: ParamId,
    /// Whether its value before faults is meant, rather than the one on the wire.
    pub commanded: bool,
}

/// Everything that an expression reads, each once.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// The parameters whose values it needs.
    pub inputs: Vec<Input>,
    /// The messages that it asks about through `fresh` or `status`, which go by the clock.
    pub clocked: Vec<MessageId>,
    /// The parameters given to `status`.
    pub statuses: Vec<ParamId>,
    /// The ids or names given to `hits`.
    pub faults: Vec<String>,
    /// The places of variables among their [`Variables`].
    pub variables: Vec<usize>,
}

/// Where an expression gets its facts. `None` is unknown.
pub trait World {
    /// The value of a parameter that is fresh and normal.
    fn value(&self, input: Input) -> Option<Value>;
    /// Whether a message is fresh.
    fn fresh(&self, message: MessageId) -> Option<bool>;
    /// A parameter's status.
    fn status(&self, param: ParamId) -> Option<Status>;
    /// The hit count of the fault at this place in [`Reads::faults`].
    fn hits(&self, _fault: usize) -> u64 {
        0
    }
    /// A variable: a number, 0 or 1 for a flag, or the place of a state.
    fn variable(&self, _slot: usize) -> Option<f64> {
        None
    }
    /// Any value that compares with `constant` as the parameter's does. A search can leave the rest open.
    fn value_beside(&self, input: Input, _constant: f64) -> Option<Value> {
        self.value(input)
    }
    /// How a term compares with its constant, if a search would rather suppose that than have it worked out.
    fn suppose(&self, _term: &Term) -> Option<Option<Ordering>> {
        None
    }
}

/// An expression that is true, false or unknown.
#[derive(Clone, Debug)]
pub struct Condition(Expression);

impl Condition {
    /// Parses `text`, resolves its names and checks its types.
    pub fn compile(text: &str, icd: &Icd) -> Result<Self, Refusal> {
        Expression::compile(text, icd, &Variables::default(), Wanted::Bool).map(Self)
    }

    /// What it reads.
    pub fn reads(&self) -> &Reads {
        self.0.reads()
    }

    /// Its truth in `world`; `None` is unknown.
    pub fn evaluate(&self, world: &impl World) -> Option<bool> {
        self.0.truth(world)
    }
}
