//! Enums as the types of parameters.

use avbus_icd::{Value, ValueType};

use crate::ParamValue;

/// An enum for the `values` of a parameter, as [`handles!`](crate::handles) generates them.
pub trait Named: Copy {
    /// The type that the parameter would have without names.
    type Number: ParamValue;

    /// What it stands for.
    fn number(self) -> Self::Number;

    /// The variant that stands for a value of the parameter.
    fn of(number: Self::Number) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Named> ParamValue for T {
    fn fits(value_type: ValueType, has_names: bool) -> bool {
        has_names && T::Number::fits(value_type, has_names)
    }

    fn into_value(self) -> Value {
        self.number().into_value()
    }

    fn from_value(value: Value, _: Option<&str>) -> Option<Self> {
        T::Number::from_value(value, None).map(T::of)
    }
}
