//! Resolving names and checking types.

use std::cmp::Ordering;

use avbus_icd::{Icd, Kind, Param, ParamId, Reason, Refusal, Value, ValueType, suggest};

use crate::evaluate::{Known, Node, Subject};
use crate::expression::{folded, subject};
use crate::number::Number;
use crate::syntax::{Tree, height};
use crate::{Input, Reads, VariableKind, Variables, Wanted};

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

    fn of_param(param: &Param) -> Self {
        match param.value_type() {
            ValueType::Bool => Self::Bool,
            ValueType::Text | ValueType::Bytes => Self::Text,
            ValueType::Integer { .. } | ValueType::Single | ValueType::Real => Self::Number,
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
    If,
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
    ("if", Meaning::If),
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

const STACK_A_LEVEL: usize = 64 * 1024;

pub(crate) fn compile(
    tree: &Tree<'_>,
    icd: &Icd,
    variables: &Variables,
    wanted: Wanted,
) -> Result<(Node, Reads), Refusal> {
    let mut compiler = Compiler { icd, variables, reads: Reads::default() };
    // In a debug build, the deepest expression needs more stack than a test's thread has.
    let needed = (height(tree) + 1) * STACK_A_LEVEL;
    let root = stacker::maybe_grow(needed, needed, || match wanted {
        Wanted::Bool => compiler.typed(tree, Type::Bool),
        Wanted::Number => compiler.typed(tree, Type::Number),
        Wanted::ValueOf(param) => compiler.value_of(tree, &icd[param]),
        Wanted::Any => compiler.any(tree).map(|(node, _)| node),
    })?;
    Ok((root, compiler.reads))
}

struct Compiler<'a> {
    icd: &'a Icd,
    variables: &'a Variables,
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
            Tree::Name(name) => match self.variables.slot(name) {
                Some(slot) => Ok(self.variable(slot)),
                None => self.input(tree, false).map_err(|refusal| self.variables.hint(name, refusal)),
            },
            Tree::Apply(name, operands) => {
                self.apply(name, operands).map(|(node, found)| (folded(node), found))
            }
        }
    }

    fn variable(&mut self, slot: usize) -> (Node, Type) {
        note(&mut self.reads.variables, slot);
        match &self.variables[slot].kind {
            VariableKind::Number => (Node::Variable(slot), Type::Number),
            VariableKind::Flag => (Node::Is(slot, 1), Type::Bool),
            VariableKind::State(names) => {
                (Node::Table(slot, names.iter().cloned().map(Known::Text).collect()), Type::Text)
            }
        }
    }

    /// The place and the states of the state variable that `tree` names.
    fn states(&self, tree: &Tree<'_>) -> Option<(usize, &[String])> {
        let slot = self.variables.slot(name_in(tree).ok()?)?;
        let VariableKind::State(names) = &self.variables[slot].kind else { return None };
        Some((slot, names))
    }

    /// Compiles `Alarm == On`, if this is a comparison of that kind.
    fn is_in_state(&mut self, variable: &Tree<'_>, state: &Tree<'_>) -> Option<Result<Node, Refusal>> {
        let (slot, _) = self.states(variable)?;
        let found = match state {
            Tree::Name(name) => self.variables.state(slot, name),
            Tree::Literal(value) => self.variables.state(slot, &value.to_string()),
            Tree::Apply(..) => return None,
        };
        if found.is_err() && self.states(state).is_some() {
            return None;
        }
        note(&mut self.reads.variables, slot);
        Some(found.map(|value| Node::Is(slot, value)))
    }

    /// Compiles what is to be sent as `param`, whose `values` give names a meaning.
    fn value_of(&mut self, tree: &Tree<'_>, param: &Param) -> Result<Node, Refusal> {
        let encoded = |value: &Value| param.encode(value).map(|raw| Known::from(param.value_of(raw)));
        match tree {
            Tree::Apply("if", operands) if operands.len() == 3 => {
                let choice = self.typed(&operands[0], Type::Bool)?;
                let (yes, no) = (self.value_of(&operands[1], param)?, self.value_of(&operands[2], param)?);
                Ok(Node::If([choice, yes, no].into()))
            }
            _ if let Some((slot, states)) = self.states(tree) => {
                let value = |(place, state): (usize, &String)| {
                    let like = || param.values.iter().find(|(name, _)| name.eq_ignore_ascii_case(state));
                    encoded(&match like().filter(|_| param.named(state).is_none()) {
                        Some((name, _)) => Value::Text(name.clone()),
                        None if param.values.is_empty() && param.is_numeric() => Value::Int(place as i128),
                        None => Value::Text(state.clone()),
                    })
                };
                let table = states.iter().enumerate().map(value).collect::<Result<_, _>>()?;
                note(&mut self.reads.variables, slot);
                Ok(Node::Table(slot, table))
            }
            Tree::Name(name) if self.variables.slot(name).is_none() && self.is_value_name(tree, param) => {
                encoded(&Value::Text((*name).into())).map(Node::Constant)
            }
            Tree::Literal(value) => encoded(value).map(Node::Constant),
            _ => match self.typed(tree, Type::of_param(param))? {
                Node::Constant(known) if let Some(value) = known.clone().into_value() => {
                    encoded(&value).map(Node::Constant)
                }
                node => Ok(node),
            },
        }
    }

    /// Also of a name that is no parameter either, so that `encode` says which names there are.
    fn is_value_name(&self, tree: &Tree<'_>, param: &Param) -> bool {
        let Tree::Name(name) = tree else { return false };
        param.named(name).is_some()
            || !param.values.is_empty() && self.param(tree).is_err() && self.variables.slot(name).is_none()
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
            (Meaning::If, [choice, yes, no]) => {
                let (choice, (yes, found)) = (self.typed(choice, Type::Bool)?, self.any(yes)?);
                (Node::If([choice, yes, self.typed(no, found)?].into()), found)
            }
            (Meaning::Equality(test), [a, b]) => {
                match self.is_in_state(a, b).or_else(|| self.is_in_state(b, a)) {
                    Some(is) if test(Ordering::Equal) => (is?, Type::Bool),
                    Some(is) => (Node::Not(is?.into()), Type::Bool),
                    None => (self.compare(test, a, b, None)?, Type::Bool),
                }
            }
            (Meaning::Order(test), [a, b]) => (self.compare(test, a, b, Some(Type::Number))?, Type::Bool),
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
                note(&mut self.reads.statuses, param);
                (Node::Status(param), Type::Status)
            }
            (Meaning::Hits, [one]) => {
                let label = if let Tree::Literal(id) = one { id.to_string() } else { name_in(one)?.into() };
                (Node::Hits(note(&mut self.reads.faults, label)), Type::Number)
            }
            _ => {
                let takes = match meaning {
                    Meaning::If => "a condition and two values",
                    Meaning::Pair(_) => "two arguments",
                    _ => "one argument",
                };
                return Err(Refusal::new(Reason::Syntax, format!("`{name}` takes {takes}")).blame(name));
            }
        })
    }

    /// Either side of a comparison may be a name that only the other gives a meaning.
    fn compare(
        &mut self,
        test: fn(Ordering) -> bool,
        a: &Tree<'_>,
        b: &Tree<'_>,
        wanted: Option<Type>,
    ) -> Result<Node, Refusal> {
        let mut side = |tree, other| match self.constant_beside(tree, other) {
            Some(constant) => constant,
            None => self.any(tree),
        };
        let ((a_node, a_type), (b_node, b_type)) = (side(a, b)?, side(b, a)?);
        match wanted.unwrap_or(a_type) {
            wanted if a_type != wanted => Err(mismatch(a, a_type, wanted)),
            wanted if b_type != wanted => Err(mismatch(b, b_type, wanted)),
            _ => {
                let sides = [a_node, b_node];
                let subject = if a_type == Type::Number { subject(&sides) } else { Subject::Other };
                Ok(Node::Compare(test, sides.into(), subject))
            }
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
            (_, Tree::Name(name)) if self.variables.slot(name).is_some() => return None,
            (_, Tree::Apply("commanded", arguments)) => &arguments[0],
            _ => other,
        };
        let param = &self.icd[self.param(other).ok()?];
        let text = match tree {
            Tree::Name(name) if self.is_value_name(tree, param) => name,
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
        Ok((Node::Input(input), Type::of_param(&self.icd[input.param])))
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
