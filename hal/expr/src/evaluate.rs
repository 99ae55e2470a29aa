//! A compiled expression and its three-valued evaluation.

use std::{cmp::Ordering, sync::Arc};

use avbus_icd::{MessageId, ParamId, Status, Value};

use crate::number::Number;
use crate::{Input, Term, World};

/// A value that is known. The compiler has seen to it that each node gets the type that it takes.
#[derive(Clone, Debug)]
pub(crate) enum Known {
    Bool(bool),
    Number(Number),
    Text(String),
    Status(Status),
}

impl From<Value> for Known {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(flag) => Self::Bool(flag),
            Value::Int(whole) => Self::Number(Number::Whole(whole)),
            Value::Float(real) => Self::Number(Number::Between(real, real)),
            Value::Text(text) => Self::Text(text),
        }
    }
}

impl Known {
    /// A range has none.
    pub fn into_value(self) -> Option<Value> {
        Some(match self {
            Self::Bool(flag) => Value::Bool(flag),
            Self::Number(Number::Whole(whole)) => Value::Int(whole),
            Self::Number(number) => Value::Float(number.known()?),
            Self::Text(text) => Value::Text(text),
            Self::Status(status) => Value::Text(status.to_string()),
        })
    }
}

/// What a comparison of two numbers is about.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    /// A parameter, on the left or the right of a constant.
    Input {
        side: usize,
        input: Input,
        constant: f64,
    },
    /// `flipped` if the term is on the right.
    Term {
        term: Term,
        flipped: bool,
    },
    Other,
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Constant(Known),
    Input(Input),
    Fresh(MessageId),
    Status(ParamId),
    Hits(usize),
    Variable(usize),
    /// Whether a variable has this value.
    Is(usize, usize),
    /// What stands for each of a variable's states.
    Table(usize, Arc<[Known]>),
    If(Box<[Node; 3]>),
    Not(Box<Node>),
    /// `or` if one true operand decides it, `and` if a false one does.
    Logic {
        decisive: bool,
        operands: Vec<Node>,
    },
    Count(Vec<Node>),
    Compare(fn(Ordering) -> bool, Box<[Node; 2]>, Subject),
    Map(fn(Number) -> Option<Number>, Box<Node>),
    Fold(fn(Number, Number) -> Option<Number>, Vec<Node>),
}

impl Node {
    pub fn truth(&self, world: &impl World) -> Option<bool> {
        let Known::Bool(flag) = self.value(world)? else { return None };
        Some(flag)
    }

    /// Whether it is known to be `wanted`. This reads no more than it takes to tell.
    pub fn is(&self, wanted: bool, world: &impl World) -> bool {
        match self {
            Self::Is(slot, value) => world.variable(*slot).is_some_and(|it| (it == *value as f64) == wanted),
            Self::Not(operand) => operand.is(!wanted, world),
            Self::Logic { decisive, operands } if *decisive == wanted => {
                operands.iter().any(|operand| operand.is(wanted, world))
            }
            Self::Logic { operands, .. } => operands.iter().all(|operand| operand.is(wanted, world)),
            _ => self.truth(world) == Some(wanted),
        }
    }

    pub fn operands(&self) -> &[Node] {
        match self {
            Self::Not(one) | Self::Map(_, one) => std::slice::from_ref(one),
            Self::Logic { operands, .. } | Self::Count(operands) | Self::Fold(_, operands) => operands,
            Self::Compare(_, operands, _) => &operands[..],
            Self::If(operands) => &operands[..],
            _ => &[],
        }
    }

    fn number(&self, world: &impl World) -> Option<Number> {
        let Known::Number(number) = self.value(world)? else { return None };
        Some(number)
    }

    pub fn value(&self, world: &impl World) -> Option<Known> {
        match self {
            Self::Constant(known) => Some(known.clone()),
            Self::Input(input) => world.value(*input).map(Known::from),
            Self::Fresh(message) => world.fresh(*message).map(Known::Bool),
            Self::Status(param) => world.status(*param).map(Known::Status),
            Self::Hits(fault) => Some(Known::Number(Number::Whole(world.hits(*fault).into()))),
            Self::Not(operand) => operand.truth(world).map(|flag| Known::Bool(!flag)),
            Self::Logic { decisive, operands } => {
                let mut result = Some(!decisive);
                for operand in operands {
                    match operand.truth(world) {
                        Some(flag) if flag == *decisive => return Some(Known::Bool(flag)),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result.map(Known::Bool)
            }
            Self::Count(operands) => {
                let (least, most) = operands.iter().map(|operand| operand.truth(world)).fold(
                    (0, 0),
                    |(least, most), truth| {
                        (least + u32::from(truth == Some(true)), most + u32::from(truth != Some(false)))
                    },
                );
                Some(Known::Number(Number::Between(least.into(), most.into())))
            }
            Self::Variable(slot) => {
                world.variable(*slot).and_then(|it| Number::spanning([it])).map(Known::Number)
            }
            Self::Is(slot, value) => world.variable(*slot).map(|it| Known::Bool(it == *value as f64)),
            Self::Table(slot, table) => table.get(world.variable(*slot)? as usize).cloned(),
            Self::If(operands) => operands[if operands[0].truth(world)? { 1 } else { 2 }].value(world),
            Self::Compare(test, operands, subject) => {
                compare(*test, operands, subject, world).map(Known::Bool)
            }
            Self::Map(function, operand) => function(operand.number(world)?).map(Known::Number),
            Self::Fold(function, operands) => {
                let numbers = operands.iter().map(|operand| operand.number(world));
                numbers.reduce(|a, b| function(a?, b?))?.map(Known::Number)
            }
        }
    }
}

fn compare(
    test: fn(Ordering) -> bool,
    sides: &[Node; 2],
    subject: &Subject,
    world: &impl World,
) -> Option<bool> {
    if let Subject::Term { term, flipped } = subject
        && let Some(order) = world.suppose(term)
    {
        return order.map(|order| test(if *flipped { order.reverse() } else { order }));
    }
    let value = |place: usize| match *subject {
        Subject::Input { side, input, constant } if side == place => {
            world.value_beside(input, constant).map(Known::from)
        }
        _ => sides[place].value(world),
    };
    match (value(0)?, value(1)?) {
        (Known::Number(a), Known::Number(b)) => a.compare(b, test),
        (Known::Bool(a), Known::Bool(b)) => Some(test(a.cmp(&b))),
        (Known::Text(a), Known::Text(b)) => Some(test(a.cmp(&b))),
        (Known::Status(a), Known::Status(b)) => Some(test(a.cmp(&b))),
        _ => None,
    }
}
