//! From tokens to a tree, by precedence climbing.

use std::{iter::Peekable, vec::IntoIter};

use avbus_icd::{Reason, Refusal, Value};

use crate::lexer::{Token, tokens};

const MAX_BYTES: usize = 100_000;
/// Compiling and evaluating recurse over the tree, and must not run out of stack.
const MAX_DEPTH: usize = 200;

const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const MINUS: u8 = 7;

/// An expression whose names are not yet resolved.
#[derive(Debug)]
pub(crate) enum Tree<'a> {
    Literal(Value),
    Name(&'a str),
    /// An operator or a function, with its operands.
    Apply(&'a str, Vec<Tree<'a>>),
}

pub(crate) fn parse(text: &str) -> Result<Tree<'_>, Refusal> {
    if text.len() > MAX_BYTES {
        return Err(Refusal::new(
            Reason::OutOfRange,
            format!("an expression can have {MAX_BYTES} characters"),
        ));
    }
    let mut parser = Parser { tokens: tokens(text)?.into_iter().peekable() };
    let tree = parser.expression(0, 0)?;
    match parser.tokens.peek() {
        None => Ok(tree),
        Some(_) => Err(parser.unexpected("an operator")),
    }
}

fn precedence(operator: &str) -> Option<u8> {
    match operator {
        "or" => Some(1),
        "and" => Some(2),
        "==" | "!=" | "<" | "<=" | ">" | ">=" => Some(COMPARISON),
        "+" | "-" => Some(5),
        "*" | "/" | "%" => Some(6),
        _ => None,
    }
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<(Token<'a>, &'a str)>>,
}

impl<'a> Parser<'a> {
    /// Reads operands and the operators between them that bind tighter than `floor`.
    fn expression(&mut self, floor: u8, mut depth: usize) -> Result<Tree<'a>, Refusal> {
        let mut left = self.operand(depth)?;
        let mut previous = None;
        while let Some(&(Token::Symbol(operator), _)) = self.tokens.peek()
            && let Some(level) = precedence(operator).filter(|&level| level > floor)
        {
            if level == COMPARISON && previous == Some(COMPARISON) {
                let refusal = Refusal::new(Reason::Syntax, "comparisons cannot be chained");
                return Err(refusal.hint("write `1 < X and X < 5`").blame(operator));
            }
            self.tokens.next();
            previous = Some(level);
            let right = self.expression(level, depth + 1)?;
            left = match left {
                // A long list of conditions is one node, and so counts as no deeper than a short one.
                Tree::Apply(same @ ("and" | "or"), mut operands) if same == operator => {
                    operands.push(right);
                    Tree::Apply(same, operands)
                }
                left => {
                    depth = depth.max(height(&left));
                    Tree::Apply(operator, vec![left, right])
                }
            };
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize) -> Result<Tree<'a>, Refusal> {
        if depth > MAX_DEPTH {
            return Err(Refusal::new(
                Reason::OutOfRange,
                format!("an expression can be {MAX_DEPTH} operators deep"),
            ));
        }
        let starts = |token: &Token<'_>| !matches!(token, Token::Symbol(s) if !["(", "-", "not", "true", "false"].contains(s));
        let Some((token, _)) = self.tokens.next_if(|(token, _)| starts(token)) else {
            return Err(self.unexpected("a value"));
        };
        Ok(match token {
            Token::Number(number) => Tree::Literal(number),
            Token::Text(text) => Tree::Literal(Value::Text(text.into())),
            Token::Name(function) if self.eat("(") => Tree::Apply(function, self.list(depth + 1)?),
            Token::Name(name) => Tree::Name(name),
            Token::Symbol("not") => Tree::Apply("not", vec![self.expression(NOT, depth + 1)?]),
            Token::Symbol("-") => {
                Tree::Apply("-", vec![Tree::Literal(Value::Int(0)), self.expression(MINUS, depth + 1)?])
            }
            Token::Symbol("(") => {
                let inner = self.expression(0, depth + 1)?;
                self.eat(")").then_some(inner).ok_or_else(|| self.unexpected("`)`"))?
            }
            Token::Symbol(word) => Tree::Literal(Value::Bool(word == "true")),
        })
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Tree<'a>>, Refusal> {
        let mut arguments = vec![self.expression(0, depth)?];
        while self.eat(",") {
            arguments.push(self.expression(0, depth)?);
        }
        self.eat(")").then_some(arguments).ok_or_else(|| self.unexpected("`,` or `)`"))
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.tokens.next_if(|(token, _)| *token == Token::Symbol(symbol)).is_some()
    }

    fn unexpected(&mut self, wanted: &str) -> Refusal {
        let Some(&(_, found)) = self.tokens.peek() else {
            return Refusal::new(Reason::Syntax, format!("the expression ends where {wanted} should be"));
        };
        Refusal::new(Reason::Syntax, format!("found `{found}` where {wanted} should be"))
            .hint("the operators are and, or, not (in lower case), == != < <= > >=, and + - * / %")
            .blame(found)
    }
}

pub(crate) fn height(tree: &Tree<'_>) -> usize {
    match tree {
        Tree::Apply(_, operands) => 1 + operands.iter().map(height).max().unwrap_or(0),
        Tree::Literal(_) | Tree::Name(_) => 0,
    }
}
