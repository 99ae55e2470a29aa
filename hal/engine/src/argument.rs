//! Reading what follows the `=` of a fault.

use std::ops::RangeInclusive;

use avbus_icd::{Nanos, Reason, Refusal, Value, time};

/// A fault as it was asked for.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    /// Its name, as in `inject --KIND`.
    pub kind: &'a str,
    /// What follows the `=`.
    pub value: Option<&'a str>,
}

impl<'a> Argument<'a> {
    /// The longest that a fault may keep a packet back, since all that comes meanwhile is held in memory.
    pub const LONGEST_DELAY: Nanos = 10 * time::SECOND;

    /// The value, which may be empty.
    pub fn text(&self) -> &'a str {
        self.value.unwrap_or_default().trim()
    }

    /// Says what the fault takes instead.
    pub fn refuse(&self, takes: &str) -> Refusal {
        let found = self.value.map(|text| format!(", not `{text}`")).unwrap_or_default();
        Refusal::new(Reason::OutOfRange, format!("`{}` takes {takes}{found}", self.kind))
    }

    /// Refuses any value.
    pub fn none(&self) -> Result<(), Refusal> {
        self.value.map_or(Ok(()), |_| Err(self.refuse("no argument")))
    }

    /// A finite number.
    pub fn number(&self) -> Result<f64, Refusal> {
        Value::parse_number(self.text())
            .and_then(|value| value.as_f64())
            .ok_or_else(|| self.refuse("a number"))
    }

    /// A whole number, which is `what`.
    pub fn whole(&self, what: &str, range: RangeInclusive<i128>) -> Result<i128, Refusal> {
        match Value::parse_number(self.text()) {
            Some(Value::Int(number)) if range.contains(&number) => Ok(number),
            _ => Err(self.refuse(&format!("{what} from {} to {}", range.start(), range.end()))),
        }
    }

    /// A time above zero.
    pub fn duration(&self, longest: Nanos) -> Result<Nanos, Refusal> {
        let duration = time::parse(self.text()).ok().filter(|duration| (1..=longest).contains(duration));
        duration.ok_or_else(|| {
            self.refuse(&format!("a time with its unit, above 0 and up to {}", time::show(longest)))
        })
    }
}
