//! A parameter's value and status, in the same words on every bus.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Reason, Refusal, suggest};

/// A value in engineering units.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A discrete.
    Bool(bool),
    /// A whole number; wide enough for every `i64` and `u64`.
    Int(i128),
    /// Any other number.
    Float(f64),
    /// A string, or the hex digits of an opaque. As input, anything that a user may type for the parameter.
    Text(String),
}

impl Value {
    /// Reads a decimal, `0x` or `0b` number. Whole numbers stay exact.
    pub fn parse_number(text: &str) -> Option<Self> {
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
        let whole = match digits.get(..2) {
            Some("0x" | "0X") => u64::from_str_radix(&digits[2..], 16),
            Some("0b" | "0B") => u64::from_str_radix(&digits[2..], 2),
            _ => digits.parse(),
        };
        match whole {
            Ok(whole) => Some(Self::Int(sign * i128::from(whole))),
            Err(_) => text.parse().ok().filter(|real: &f64| real.is_finite()).map(Self::Float),
        }
    }

    /// The number, if this is one.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(whole) => Some(whole as f64),
            Self::Float(real) => Some(real),
            Self::Bool(_) | Self::Text(_) => None,
        }
    }
}

impl From<f32> for Value {
    /// Keeps the decimal digits, not the binary ones, so that a 32-bit 85.3 equals the 85.3 that a user types.
    fn from(real: f32) -> Self {
        let plain = f64::from(real);
        let exact = real.fract() == 0.0 && real.abs() < 1e7;
        Self::Float(if exact { plain } else { ryu::Buffer::new().format(real).parse().unwrap_or(plain) })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(whole) => whole.fmt(f),
            Self::Float(real) if *real == 0.0 || (1e-9..1e21).contains(&real.abs()) => real.fmt(f),
            Self::Float(real) => write!(f, "{real:e}"),
            // Text from the wire must not reach a terminal as control codes.
            Self::Text(text) => text.escape_debug().fmt(f),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(whole) => serializer.serialize_i128(*whole),
            Self::Float(real) if real.is_finite() => serializer.serialize_f64(*real),
            Self::Float(real) => serializer.collect_str(real),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Plain {
            Bool(bool),
            Signed(i64),
            Unsigned(u64),
            Float(f64),
            Text(String),
        }
        match Plain::deserialize(deserializer) {
            Ok(Plain::Bool(flag)) => Ok(Self::Bool(flag)),
            Ok(Plain::Signed(whole)) => Ok(Self::Int(whole.into())),
            Ok(Plain::Unsigned(whole)) => Ok(Self::Int(whole.into())),
            Ok(Plain::Float(real)) => Ok(Self::Float(real)),
            Ok(Plain::Text(text)) => Ok(Self::Text(text)),
            Err(_) => Err(de::Error::custom("a value is a boolean, a number or a string")),
        }
    }
}

/// Whether a value can be used, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Normal operation: the only status that satisfies an expectation.
    Normal,
    /// Functional test.
    Test,
    /// No computed data.
    Ncd,
    /// Failure warning. It travels on AFDX as `no-data`.
    Failure,
    /// No data.
    NoData,
    /// The bits make no sense: a bad status byte, parity, digit or CRC, or a float that is not a number.
    Invalid,
}

impl Status {
    const ALL: [Self; 6] = [Self::Normal, Self::Test, Self::Ncd, Self::Failure, Self::NoData, Self::Invalid];

    /// The word that users type and read.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Test => "test",
            Self::Ncd => "ncd",
            Self::Failure => "failure",
            Self::NoData => "no-data",
            Self::Invalid => "invalid",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Status {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        Self::ALL.into_iter().find(|status| status.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            Refusal::new(Reason::Unknown, format!("`{text}` is not a status"))
                .hint(suggest(text, Self::ALL.map(Self::name)))
                .blame(text)
        })
    }
}
