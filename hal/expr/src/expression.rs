//! An expression of any type, and what a search needs to know about one.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use avbus_icd::{Icd, MessageId, ParamId, Refusal, Status, Value};

use crate::evaluate::{Known, Node, Subject};
use crate::{Input, Reads, Variables, World, compile, syntax};

/// What an expression must give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// True or false.
    Bool,
    /// A number.
    Number,
    /// A value for this parameter. A state stands for the one of its name or, without `values`, for its place.
    ValueOf(ParamId),
    /// Anything.
    Any,
}

/// A calculation that is compared with a constant. `A > B` counts as `A - B` beside 0.
#[derive(Clone, Debug)]
pub struct Term {
    /// The same wherever the same calculation is written.
    pub key: u64,
    /// What it is compared with.
    pub constant: f64,
    /// Whether a variable is part of it.
    pub reads_variables: bool,
}

/// A compiled expression.
#[derive(Clone, Debug)]
pub struct Expression {
    root: Node,
    reads: Reads,
}

impl Expression {
    /// Parses `text`, resolves its names and checks its types.
    pub fn compile(text: &str, icd: &Icd, variables: &Variables, wanted: Wanted) -> Result<Self, Refusal> {
        let (root, reads) = compile::compile(&syntax::parse(text)?, icd, variables, wanted)?;
        Ok(Self { root, reads })
    }

    /// What it reads.
    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// Its value in `world`; `None` is unknown.
    pub fn value(&self, world: &impl World) -> Option<Value> {
        self.root.value(world)?.into_value()
    }

    /// The truth of a condition; `None` is unknown.
    pub fn truth(&self, world: &impl World) -> Option<bool> {
        self.root.truth(world)
    }

    /// Whether a condition is true, which can take less reading than its [`truth`](Self::truth).
    pub fn holds(&self, world: &impl World) -> bool {
        self.root.is(true, world)
    }

    /// Its value, if it reads nothing.
    pub fn constant(&self) -> Option<Value> {
        if let Node::Constant(known) = &self.root { known.clone().into_value() } else { None }
    }

    /// The variables and values without which a condition cannot be true, as far as its `and`s show them.
    pub fn requires(&self) -> Vec<(usize, usize)> {
        fn of(node: &Node) -> Vec<(usize, usize)> {
            match node {
                Node::Is(slot, value) => vec![(*slot, *value)],
                Node::Logic { decisive: false, operands } => operands.iter().flat_map(of).collect(),
                _ => Vec::new(),
            }
        }
        of(&self.root)
    }

    /// Every number and text in it.
    pub fn constants(&self) -> Vec<Value> {
        fn of(node: &Node) -> Vec<Value> {
            match node {
                Node::Constant(known @ (Known::Number(_) | Known::Text(_))) => {
                    Vec::from_iter(known.clone().into_value())
                }
                _ => node.operands().iter().flat_map(of).collect(),
            }
        }
        of(&self.root)
    }
}

/// A world in which nothing is known.
struct Void;

impl World for Void {
    fn value(&self, _: Input) -> Option<Value> {
        None
    }

    fn fresh(&self, _: MessageId) -> Option<bool> {
        None
    }

    fn status(&self, _: ParamId) -> Option<Status> {
        None
    }
}

/// Works out what depends on constants alone, so that `-5` is one.
pub(crate) fn folded(node: Node) -> Node {
    let operands = node.operands();
    let is_fixed =
        !operands.is_empty() && operands.iter().all(|operand| matches!(operand, Node::Constant(_)));
    is_fixed.then(|| node.value(&Void)).flatten().map_or(node, Node::Constant)
}

/// What a comparison of these two numbers is about.
pub(crate) fn subject(sides: &[Node; 2]) -> Subject {
    // A count of conditions has few values, and is better worked out than supposed.
    fn is_open(node: &Node) -> bool {
        match node {
            Node::Input(_) | Node::Variable(_) => true,
            Node::Count(_) => false,
            Node::If(operands) => operands[1..].iter().any(is_open),
            _ => node.operands().iter().any(is_open),
        }
    }
    fn reads_variables(node: &Node) -> bool {
        matches!(node, Node::Variable(_) | Node::Is(..) | Node::Table(..))
            || node.operands().iter().any(reads_variables)
    }
    let number =
        |node: &Node| if let Node::Constant(Known::Number(number)) = node { number.known() } else { None };
    let key = |node: &Node| BuildHasherDefault::<DefaultHasher>::default().hash_one(format!("{node:?}"));
    let term = |key, constant, flipped| Subject::Term {
        term: Term { key, constant, reads_variables: sides.iter().any(reads_variables) },
        flipped,
    };
    if !sides.iter().any(is_open) {
        return Subject::Other;
    }
    match [0, 1].into_iter().find_map(|side| Some((side, number(&sides[1 - side])?))) {
        Some((side, constant)) => match sides[side] {
            Node::Input(input) => Subject::Input { side, input, constant },
            ref node => term(key(node), constant, side == 1),
        },
        None => {
            let (left, right) = (key(&sides[0]), key(&sides[1]));
            term(left.min(right).rotate_left(1) ^ left.max(right), 0.0, left > right)
        }
    }
}
