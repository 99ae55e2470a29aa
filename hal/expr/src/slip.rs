//! The small mistakes that could be made in writing an expression, for mutation testing.

use std::ops::Range;

use avbus_icd::Value;

use crate::lexer::{Token, tokens};

const CONFUSIONS: &[(&str, &[&str])] = &[
    ("and", &["or"]),
    ("or", &["and"]),
    ("not", &[""]),
    ("==", &["!=", "<=", ">="]),
    ("!=", &["==", "<", ">"]),
    ("<", &["<=", ">=", "!="]),
    ("<=", &["<", ">", "=="]),
    (">", &[">=", "<=", "!="]),
    (">=", &[">", "<", "=="]),
    ("+", &["-"]),
    ("-", &["+"]),
    ("*", &[" / "]),
    ("/", &["*"]),
    ("min", &["max"]),
    ("max", &["min"]),
];

/// What a [`Slip`] changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SlipKind {
    /// An operator becomes another.
    Operator,
    /// A number is a little off, or `true` and `false` are swapped.
    Constant,
    /// One operand of `and`, `or` or `count` is left out.
    Operand,
}

/// One change to the text of an expression. The result need not have the right types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slip {
    /// What it changes.
    pub kind: SlipKind,
    /// The bytes that it replaces.
    pub span: Range<usize>,
    /// What takes their place.
    pub text: String,
}

/// Every slip in `text`, from left to right.
pub fn slips(text: &str) -> Vec<Slip> {
    let tokens = tokens(text).unwrap_or_default();
    let start = |at: usize| tokens[at].1.as_ptr().addr() - text.as_ptr().addr();
    let mut slips = Vec::new();
    let mut add = |kind, first: usize, last: usize, text: &str| {
        let slip = Slip { kind, span: start(first)..start(last) + tokens[last].1.len(), text: text.into() };
        slips.extend((!slips.contains(&slip)).then_some(slip));
    };
    // For each open bracket: where its operand began, what stands in for one, and whether it is a `count`.
    let mut levels = vec![(0, None, false)];
    for at in 0..=tokens.len() {
        let word = tokens.get(at).map_or(")", |token| token.1);
        let Some((first, before, counts)) = levels.last_mut() else { break };
        let neutral = match word {
            "and" => Some("true"),
            "or" => Some("false"),
            _ => counts.then_some("false"),
        };
        if ["and", "or", ",", ")"].contains(&word) {
            let stand_ins = [*before, neutral].into_iter().flatten().filter(|_| *first < at);
            stand_ins.for_each(|text| add(SlipKind::Operand, *first, at - 1, text));
            (*first, *before) = (at + 1, neutral);
        }
        match word {
            "(" => levels.push((at + 1, None, at > 0 && tokens[at - 1].1 == "count")),
            ")" => drop(levels.pop()),
            "true" => add(SlipKind::Constant, at, at, "false"),
            "false" => add(SlipKind::Constant, at, at, "true"),
            _ => match &tokens[at].0 {
                Token::Number(number) => {
                    near(number).iter().for_each(|text| add(SlipKind::Constant, at, at, text))
                }
                _ => (CONFUSIONS.iter().filter(|(known, _)| *known == word))
                    .flat_map(|(_, others)| *others)
                    .for_each(|other| add(SlipKind::Operator, at, at, other)),
            },
        }
    }
    slips.sort_by_key(|slip| slip.span.start);
    slips
}

fn near(number: &Value) -> [String; 2] {
    let near = match *number {
        Value::Int(whole) => [whole - 1, whole + 1].map(Value::Int),
        Value::Float(real) if real != 0.0 => [0.9, 1.1].map(|factor| Value::from((real * factor) as f32)),
        _ => [-1, 1].map(Value::Int),
    };
    near.map(|value| value.to_string())
}
