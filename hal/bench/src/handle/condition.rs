//! Expressions that are put together from handles, so that the compiler checks their names and types.

use std::{fmt, ops::Not};

use avbus_icd::{Status, Value};

use super::value::Numeric;
use super::{Message, Param, ParamValue};

/// Something that is true, false or unknown. It goes wherever the text of an expression does.
///
/// A parameter that is stale or not `normal` is unknown, and so is `!` of that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    text: String,
    /// Whether it needs no brackets within another.
    is_tight: bool,
}

impl Condition {
    fn tight(text: String) -> Self {
        Self { text, is_tight: true }
    }

    fn operand(self) -> String {
        if self.is_tight { self.text } else { format!("({})", self.text) }
    }

    /// Both are true.
    #[must_use]
    pub fn and(self, other: impl Into<Self>) -> Self {
        format!("{} and {}", self.operand(), other.into().operand()).into()
    }

    /// One at least is true.
    #[must_use]
    pub fn or(self, other: impl Into<Self>) -> Self {
        format!("{} or {}", self.operand(), other.into().operand()).into()
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        let is_name = self.is_tight && !self.text.contains(' ');
        Self::tight(if is_name { format!("not {self}") } else { format!("not ({self})") })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<String> for Condition {
    fn from(text: String) -> Self {
        Self { text, is_tight: false }
    }
}

impl From<&str> for Condition {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Condition> for String {
    fn from(condition: Condition) -> Self {
        condition.text
    }
}

fn quoted(path: &str) -> String {
    let is_plain = path.starts_with(char::is_alphabetic)
        && path.chars().all(|c| c.is_alphanumeric() || "_/".contains(c));
    if is_plain { path.into() } else { format!("`{path}`") }
}

impl<T: ParamValue, D> Param<T, D> {
    /// It has this value.
    pub fn is(&self, value: T) -> Condition {
        let name = Condition::tight(quoted(self.path()));
        match value.into_value() {
            Value::Bool(true) => name,
            Value::Bool(false) => !name,
            // A quote cannot be written within text. Doubled, it is refused rather than taken for the text's end.
            Value::Text(text) => Condition::tight(format!("{name} == \"{}\"", text.replace('"', "\"\""))),
            number => Condition::tight(format!("{name} == {number}")),
        }
    }

    /// It has this status. That goes by the clock: it is `no-data` while its message is stale.
    pub fn has_status(&self, status: Status) -> Condition {
        Condition::tight(format!("status({}) == {status}", quoted(self.path())))
    }
}

impl<T: Numeric, D> Param<T, D> {
    fn compared(&self, operator: &str, value: T) -> Condition {
        Condition::tight(format!("{} {operator} {}", quoted(self.path()), value.into_value()))
    }

    /// It is greater than `limit`.
    pub fn above(&self, limit: T) -> Condition {
        self.compared(">", limit)
    }

    /// It is less than `limit`.
    pub fn below(&self, limit: T) -> Condition {
        self.compared("<", limit)
    }

    /// It is `low`, `high` or anything between.
    pub fn between(&self, low: T, high: T) -> Condition {
        self.compared(">=", low).and(self.compared("<=", high))
    }
}

impl<D> Message<D> {
    /// It has come, and is within its timeout.
    pub fn is_fresh(&self) -> Condition {
        Condition::tight(format!("fresh({})", quoted(self.path())))
    }
}
