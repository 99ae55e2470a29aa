//! A compiled expression and its three-valued evaluation.

use std::cmp::Ordering;

use avbus_icd::{MessageId, ParamId, Status, Value};

use crate::number::Number;
use crate::{Input, World};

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

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Constant(Known),
    Input(Input),
    Fresh(MessageId),
    Status(ParamId),
    Hits(usize),
    Not(Box<Node>),
    /// `or` if one true operand decides it, `and` if a false one does.
    Logic {
        decisive: bool,
        operands: Vec<Node>,
    },
    Count(Vec<Node>),
    Compare(fn(Ordering) -> bool, Box<[Node; 2]>),
    Map(fn(Number) -> Option<Number>, Box<Node>),
    Fold(fn(Number, Number) -> Option<Number>, Vec<Node>),
}

impl Node {
    pub fn truth(&self, world: &impl World) -> Option<bool> {
        let Known::Bool(flag) = self.value(world)? else { return None };
        Some(flag)
    }

    fn number(&self, world: &impl World) -> Option<Number> {
        let Known::Number(number) = self.value(world)? else { return None };
        Some(number)
    }

    fn value(&self, world: &impl World) -> Option<Known> {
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
            Self::Compare(test, operands) => match (operands[0].value(world)?, operands[1].value(world)?) {
                (Known::Number(a), Known::Number(b)) => a.compare(b, *test),
                (Known::Bool(a), Known::Bool(b)) => Some(test(a.cmp(&b))),
                (Known::Text(a), Known::Text(b)) => Some(test(a.cmp(&b))),
                (Known::Status(a), Known::Status(b)) => Some(test(a.cmp(&b))),
                _ => None,
            }
            .map(Known::Bool),
            Self::Map(function, operand) => function(operand.number(world)?).map(Known::Number),
            Self::Fold(function, operands) => {
                let numbers = operands.iter().map(|operand| operand.number(world));
                numbers.reduce(|a, b| function(a?, b?))?.map(Known::Number)
            }
        }
    }
}
