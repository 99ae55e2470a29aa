//! Resolving names and checking types.

use std::cmp::Ordering;

use avbus_icd::{Icd, Kind, ParamId, Reason, Refusal, Value, ValueType, suggest};

use crate::evaluate::{Known, Node};
use crate::number::Number;
use crate::syntax::Tree;
use crate::{Input, Reads};

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Bool,
    Number,
    Text,
    Status,
}

impl Type {
    fn of(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Int(_) | Value::Float(_) => Self::Number,
            Value::Text(_) => Self::Text,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::Number => "a number",
            Self::Text => "text",
            Self::Status => "a status",
        }
    }
}

/// What a function or an operator does.
#[derive(Clone, Copy)]
enum Meaning {
    Logic { decisive: bool },
    Not,
    Count,
    Equality(fn(Ordering) -> bool),
    Order(fn(Ordering) -> bool),
    Map(fn(Number) -> Option<Number>),
    Pair(fn(Number, Number) -> Option<Number>),
    Fold(fn(Number, Number) -> Option<Number>),
    Fresh,
    Status,
    Commanded,
    Hits,
}

const OPERATORS: &[(&str, Meaning)] = &[
    ("and", Meaning::Logic { decisive: false }),
    ("or", Meaning::Logic { decisive: true }),
    ("not", Meaning::Not),
    ("==", Meaning::Equality(Ordering::is_eq)),
    ("!=", Meaning::Equality(Ordering::is_ne)),
    ("<", Meaning::Order(Ordering::is_lt)),
    ("<=", Meaning::Order(Ordering::is_le)),
    (">", Meaning::Order(Ordering::is_gt)),
    (">=", Meaning::Order(Ordering::is_ge)),
    ("+", Meaning::Pair(Number::add)),
    ("-", Meaning::Pair(Number::subtract)),
    ("*", Meaning::Pair(Number::multiply)),
    ("/", Meaning::Pair(Number::divide)),
    ("%", Meaning::Pair(Number::remainder)),
];

const FUNCTIONS: &[(&str, Meaning)] = &[
    ("count", Meaning::Count),
    ("fresh", Meaning::Fresh),
    ("status", Meaning::Status),
    ("commanded", Meaning::Commanded),
    ("hits", Meaning::Hits),
    ("min", Meaning::Fold(Number::min)),
    ("max", Meaning::Fold(Number::max)),
    ("abs", Meaning::Map(Number::abs)),
    ("sqrt", Meaning::Map(|x| x.rising(f64::sqrt))),
    ("floor", Meaning::Map(|x| x.rising(f64::floor))),
    ("ceil", Meaning::Map(|x| x.rising(f64::ceil))),
    ("round", Meaning::Map(|x| x.rising(f64::round))),
    ("exp", Meaning::Map(|x| x.rising(f64::exp))),
    ("ln", Meaning::Map(|x| x.rising(f64::ln))),
    ("log10", Meaning::Map(|x| x.rising(f64::log10))),
    ("sin", Meaning::Map(|x| x.map(f64::sin))),
    ("cos", Meaning::Map(|x| x.map(f64::cos))),
    ("tan", Meaning::Map(|x| x.map(f64::tan))),
    ("asin", Meaning::Map(|x| x.map(f64::asin))),
    ("acos", Meaning::Map(|x| x.map(f64::acos))),
    ("atan", Meaning::Map(|x| x.map(f64::atan))),
    ("atan2", Meaning::Pair(|y, x| y.map_with(x, f64::atan2))),
    ("pow", Meaning::Pair(|x, y| x.map_with(y, f64::powf))),
];

pub(crate) fn condition(tree: &Tree<'_>, icd: &Icd) -> Result<(Node, Reads), Refusal> {
    let mut compiler = Compiler { icd, reads: Reads::default() };
    Ok((compiler.typed(tree, Type::Bool)?, compiler.reads))
}

struct Compiler<'a> {
    icd: &'a Icd,
    reads: Reads,
}

impl Compiler<'_> {
    fn typed(&mut self, tree: &Tree<'_>, wanted: Type) -> Result<Node, Refusal> {
        let (node, found) = self.any(tree)?;
        if found == wanted { Ok(node) } else { Err(mismatch(tree, found, wanted)) }
    }

    fn all(&mut self, trees: &[Tree<'_>], wanted: Type) -> Result<Vec<Node>, Refusal> {
        trees.iter().map(|tree| self.typed(tree, wanted)).collect()
    }

    fn any(&mut self, tree: &Tree<'_>) -> Result<(Node, Type), Refusal> {
        match tree {
            Tree::Literal(value) => Ok((Node::Constant(value.clone().into()), Type::of(value))),
            Tree::Name(_) => self.input(tree, false),
            Tree::Apply(name, operands) => self.apply(name, operands),
        }
    }

    fn apply(&mut self, name: &str, operands: &[Tree<'_>]) -> Result<(Node, Type), Refusal> {
        let Some(&(_, meaning)) = OPERATORS.iter().chain(FUNCTIONS).find(|(known, _)| *known == name) else {
            let hint = suggest(name, FUNCTIONS.iter().map(|&(known, _)| known));
            return Err(Refusal::new(Reason::Unknown, format!("there is no function `{name}`"))
                .hint(hint)
                .blame(name));
        };
        Ok(match (meaning, operands) {
            (Meaning::Logic { decisive }, _) => {
                (Node::Logic { decisive, operands: self.all(operands, Type::Bool)? }, Type::Bool)
            }
            (Meaning::Not, [one]) => (Node::Not(self.typed(one, Type::Bool)?.into()), Type::Bool),
            (Meaning::Count, _) => (Node::Count(self.all(operands, Type::Bool)?), Type::Number),
            (Meaning::Equality(test), [a, b]) => {
                (Node::Compare(test, self.alike(a, b, None)?.into()), Type::Bool)
            }
            (Meaning::Order(test), [a, b]) => {
                (Node::Compare(test, self.alike(a, b, Some(Type::Number))?.into()), Type::Bool)
            }
            (Meaning::Map(function), [one]) => {
                (Node::Map(function, self.typed(one, Type::Number)?.into()), Type::Number)
            }
            (Meaning::Pair(function), [_, _]) | (Meaning::Fold(function), _) => {
                (Node::Fold(function, self.all(operands, Type::Number)?), Type::Number)
            }
            (Meaning::Commanded, [one]) => self.input(one, true)?,
            (Meaning::Fresh, [one]) => {
                let path = name_in(one)?;
                let element = match self.icd.resolve(path, &[Kind::Message]) {
                    Err(refusal) if refusal.reason == Reason::WrongType => {
                        self.icd.resolve(path, &[Kind::Param])?
                    }
                    resolved => resolved?,
                };
                let message = self.icd.messages(element)[0];
                note(&mut self.reads.clocked, message);
                (Node::Fresh(message), Type::Bool)
            }
            (Meaning::Status, [one]) => {
                let param = self.param(one)?;
                note(&mut self.reads.clocked, param.0);
                (Node::Status(param), Type::Status)
            }
            (Meaning::Hits, [one]) => {
                let label = if let Tree::Literal(id) = one { id.to_string() } else { name_in(one)?.into() };
                (Node::Hits(note(&mut self.reads.faults, label)), Type::Number)
            }
            _ => {
                let takes =
                    if matches!(meaning, Meaning::Pair(_)) { "two arguments" } else { "one argument" };
                return Err(Refusal::new(Reason::Syntax, format!("`{name}` takes {takes}")).blame(name));
            }
        })
    }

    /// Compiles the two sides of a comparison, either of which may be a name that only the other gives a meaning.
    fn alike(&mut self, a: &Tree<'_>, b: &Tree<'_>, wanted: Option<Type>) -> Result<[Node; 2], Refusal> {
        let mut side = |tree, other| match self.constant_beside(tree, other) {
            Some(constant) => constant,
            None => self.any(tree),
        };
        let ((a_node, a_type), (b_node, b_type)) = (side(a, b)?, side(b, a)?);
        match wanted.unwrap_or(a_type) {
            wanted if a_type != wanted => Err(mismatch(a, a_type, wanted)),
            wanted if b_type != wanted => Err(mismatch(b, b_type, wanted)),
            _ => Ok([a_node, b_node]),
        }
    }

    /// Reads `tree` as a status, a name from `values` or an opaque, if `other` calls for that.
    fn constant_beside(&self, tree: &Tree<'_>, other: &Tree<'_>) -> Option<Result<(Node, Type), Refusal>> {
        let other = match (tree, other) {
            (Tree::Name(name), Tree::Apply("status", _)) => {
                return Some(
                    name.parse().map(|status| (Node::Constant(Known::Status(status)), Type::Status)),
                );
            }
            (_, Tree::Apply("commanded", arguments)) => &arguments[0],
            _ => other,
        };
        let param = &self.icd[self.param(other).ok()?];
        let text = match tree {
            Tree::Name(name) if param.named(name).is_some() => name,
            // Not a parameter either: `encode` says which names there are.
            Tree::Name(name) if !param.values.is_empty() && self.param(tree).is_err() => name,
            // Through the codec, so that hex digits match in either case, and text that can never match is refused.
            Tree::Literal(Value::Text(text)) if !param.is_numeric() || !param.values.is_empty() => &**text,
            _ => return None,
        };
        let value = param.encode(&Value::Text(text.into())).map(|raw| param.value_of(raw));
        Some(value.map(|value| (Node::Constant(value.clone().into()), Type::of(&value))))
    }

    fn input(&mut self, tree: &Tree<'_>, commanded: bool) -> Result<(Node, Type), Refusal> {
        let input = Input { param: self.param(tree)?, commanded };
        note(&mut self.reads.inputs, input);
        let found = match self.icd[input.param].value_type() {
            ValueType::Bool => Type::Bool,
            ValueType::Text | ValueType::Bytes => Type::Text,
            ValueType::Integer { .. } | ValueType::Single | ValueType::Real => Type::Number,
        };
        Ok((Node::Input(input), found))
    }

    fn param(&self, tree: &Tree<'_>) -> Result<ParamId, Refusal> {
        let path = name_in(tree)?;
        let is_operand = |text| Value::parse_number(text).is_some() || self.icd.param(text).is_ok();
        self.icd.param(path).map_err(|refusal| match path.split_once('/') {
            Some((first, _)) if is_operand(first) => refusal.hint("division needs spaces around it"),
            _ => refusal,
        })
    }
}

fn name_in<'a>(tree: &Tree<'a>) -> Result<&'a str, Refusal> {
    match tree {
        Tree::Name(name) => Ok(name),
        _ => Err(Refusal::new(Reason::Syntax, "this function takes a name, not a value")),
    }
}

/// The place of `item` in `list`, to which it is added if it is new.
fn note<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

fn mismatch(tree: &Tree<'_>, found: Type, wanted: Type) -> Refusal {
    let (what, culprit) = match tree {
        Tree::Literal(value) => (format!("`{value}`"), value.to_string()),
        Tree::Name(name) => ((*name).into(), (*name).into()),
        Tree::Apply(name, _) => (format!("the result of `{name}`"), (*name).into()),
    };
    let refusal =
        Refusal::new(Reason::WrongType, format!("{what} is {}, not {}", found.noun(), wanted.noun()));
    match wanted {
        Type::Bool if found == Type::Number => {
            refusal.hint("a number needs a comparison, and a bool needs none")
        }
        _ => refusal,
    }
    .blame(culprit)
}
