//! The Rust types of parameter values.

use avbus_engine::Resolved;
use avbus_icd::{Reason, Refusal, Value, ValueType};

/// A type for a parameter's values: `bool`, an integer, a float, `String` (text, or a name from `values`) or
/// `Vec<u8>` (an opaque).
pub trait ParamValue: Sized {
    /// Whether it can hold every value of such a parameter, without loss.
    fn fits(value_type: ValueType, has_names: bool) -> bool;

    /// Converts it for a command.
    fn into_value(self) -> Value;

    /// Converts what was read, which `values` may have a name for.
    fn from_value(value: Value, name: Option<&str>) -> Option<Self>;
}

/// The types that can follow a waveform.
pub trait Numeric: ParamValue {}

/// Refuses a type that does not fit a parameter, and names one that does.
pub(crate) fn check_type<T: ParamValue>(param: &Resolved) -> Result<(), Refusal> {
    let value_type = param.value_type.unwrap_or(ValueType::Bytes);
    if T::fits(value_type, param.has_names) {
        return Ok(());
    }
    let fitting = match value_type {
        ValueType::Bool => "bool",
        ValueType::Single => "f32",
        ValueType::Real => "f64",
        ValueType::Text => "String",
        ValueType::Bytes => "Vec<u8>",
        _ if i32::fits(value_type, false) => "i32",
        _ if i64::fits(value_type, false) => "i64",
        ValueType::Integer { .. } => "u64",
    };
    let message = format!("{} does not fit the type {}", param.path, std::any::type_name::<T>());
    Err(Refusal::new(Reason::WrongType, message).hint(format!("use {fitting}")))
}

fn is_integer_within(value_type: ValueType, least: i128, greatest: i128) -> bool {
    matches!(value_type, ValueType::Integer { min, max } if least <= min.into() && greatest >= max.into())
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Numeric for $integer {}

        impl ParamValue for $integer {
            fn fits(value_type: ValueType, _: bool) -> bool {
                is_integer_within(value_type, Self::MIN.into(), Self::MAX.into())
            }

            fn into_value(self) -> Value {
                Value::Int(self.into())
            }

            fn from_value(value: Value, _: Option<&str>) -> Option<Self> {
                if let Value::Int(whole) = value { whole.try_into().ok() } else { None }
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

impl Numeric for f64 {}

impl ParamValue for f64 {
    fn fits(value_type: ValueType, _: bool) -> bool {
        let exact = 1 << Self::MANTISSA_DIGITS;
        matches!(value_type, ValueType::Single | ValueType::Real)
            || is_integer_within(value_type, -exact, exact)
    }

    fn into_value(self) -> Value {
        Value::Float(self)
    }

    fn from_value(value: Value, _: Option<&str>) -> Option<Self> {
        value.as_f64()
    }
}

impl Numeric for f32 {}

impl ParamValue for f32 {
    fn fits(value_type: ValueType, _: bool) -> bool {
        value_type == ValueType::Single
    }

    fn into_value(self) -> Value {
        self.into()
    }

    fn from_value(value: Value, _: Option<&str>) -> Option<Self> {
        value.as_f64().map(|real| real as f32)
    }
}

impl ParamValue for bool {
    fn fits(value_type: ValueType, _: bool) -> bool {
        value_type == ValueType::Bool
    }

    fn into_value(self) -> Value {
        Value::Bool(self)
    }

    fn from_value(value: Value, _: Option<&str>) -> Option<Self> {
        if let Value::Bool(flag) = value { Some(flag) } else { None }
    }
}

impl ParamValue for String {
    fn fits(value_type: ValueType, has_names: bool) -> bool {
        has_names || value_type == ValueType::Text
    }

    fn into_value(self) -> Value {
        Value::Text(self)
    }

    fn from_value(value: Value, name: Option<&str>) -> Option<Self> {
        Some(match (name, value) {
            (Some(name), _) => name.into(),
            (None, Value::Text(text)) => text,
            (None, unnamed) => unnamed.to_string(),
        })
    }
}

impl ParamValue for Vec<u8> {
    fn fits(value_type: ValueType, _: bool) -> bool {
        value_type == ValueType::Bytes
    }

    fn into_value(self) -> Value {
        Value::Text(hex::encode(self))
    }

    fn from_value(value: Value, _: Option<&str>) -> Option<Self> {
        if let Value::Text(digits) = value { hex::decode(digits).ok() } else { None }
    }
}
