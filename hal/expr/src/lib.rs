//! The one expression language, compiled against an ICD.
//!
//! Names are resolved and types checked once, by [`Condition::compile`]. Logic is three-valued: a parameter that
//! is stale or not `normal` is unknown, and so is whatever depends on it.

mod compile;
mod evaluate;
mod lexer;
mod number;
mod syntax;

use avbus_icd::{Icd, MessageId, ParamId, Refusal, Status, Value};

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
    /// The ids or names given to `hits`.
    pub faults: Vec<String>,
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
    fn hits(&self, fault: usize) -> u64;
}

/// An expression that is true, false or unknown.
#[derive(Clone, Debug)]
pub struct Condition {
    root: evaluate::Node,
    reads: Reads,
}

impl Condition {
    /// Parses `text`, resolves its names and checks its types.
    pub fn compile(text: &str, icd: &Icd) -> Result<Self, Refusal> {
        let (root, reads) = compile::condition(&syntax::parse(text)?, icd)?;
        Ok(Self { root, reads })
    }

    /// What it reads.
    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// Its truth in `world`; `None` is unknown.
    pub fn evaluate(&self, world: &impl World) -> Option<bool> {
        self.root.truth(world)
    }
}
