//! The Rust type of each parameter's values, and the enums for `values`.

use std::collections::HashMap;

use avbus_icd::{Param, Raw, Value, ValueType};

use crate::docs;
use crate::names::{Case, fold, identifiers};

/// The variant for a number that `values` has no name for.
const UNNAMED: &str = "Unnamed";

/// The enums of one ICD. Parameters whose `values` are the same share one, so that a test of one fits the others.
#[derive(Default)]
pub(crate) struct Enums {
    /// The name of each, under its source without a name.
    known: HashMap<String, String>,
    /// How often each name has been wanted.
    wanted: HashMap<String, usize>,
    /// Their definitions.
    pub source: String,
}

impl Enums {
    /// The name of the enum for a parameter, if it has `values`.
    pub fn add(&mut self, param: &Param) -> Option<String> {
        if param.values.is_empty() {
            return None;
        }
        let name = self.known.entry(definition(param, "Self")).or_insert_with(|| {
            let short = fold(&param.name, Case::Camel, &[]);
            let nth = *self.wanted.entry(short.clone()).and_modify(|count| *count += 1).or_insert(1);
            let name = if nth == 1 { short } else { format!("{short}_{nth}") };
            self.source += &definition(param, &name);
            name
        });
        Some(name.clone())
    }
}

/// Whether its `values` are what it is for. A quantity with a unit or a scale stays a number, and they only name a few.
pub(crate) fn is_enumerated(param: &Param) -> bool {
    let is_plain = param.unit.is_none() && param.value_type() != ValueType::Real;
    !param.values.is_empty() && (is_plain || param.value_type() == ValueType::Bool)
}

/// The narrowest standard type that holds every value of a parameter.
pub(crate) fn standard_type(param: &Param) -> String {
    match param.value_type() {
        ValueType::Bool => "bool".into(),
        ValueType::Single => "f32".into(),
        ValueType::Real => "f64".into(),
        ValueType::Text => "::std::string::String".into(),
        ValueType::Bytes => "::std::vec::Vec<u8>".into(),
        ValueType::Integer { min, max } => {
            let (letter, sign) = if min < 0 { ('i', 1) } else { ('u', 0) };
            let bits = u64::BITS - max.max(min.unsigned_abs().saturating_sub(1)).leading_zeros() + sign;
            format!("{letter}{}", bits.max(8).next_power_of_two())
        }
    }
}

fn literal(value: &Value) -> String {
    match value {
        Value::Float(real) => format!("{real:?}"),
        other => other.to_string(),
    }
}

fn definition(param: &Param, name: &str) -> String {
    let number = standard_type(param);
    let names: Vec<_> = param.values.iter().map(|(name, _)| &**name).collect();
    let (mut variants, mut constants) = (Vec::new(), String::new());
    let mut first_names = HashMap::new();
    for (identifier, (icd_name, raw)) in
        identifiers(&names, Case::Camel, &[UNNAMED]).into_iter().zip(&param.values)
    {
        let value = literal(&param.value_of(Raw::Int(*raw)));
        let doc = docs::attribute(&docs::sentence(icd_name, [value.clone()]));
        if !is_enumerated(param) {
            constants += &format!("{doc}pub const {identifier}: {number} = {value};\n");
        } else if let Some(first) = first_names.get(raw) {
            constants += &format!("{doc}pub const {identifier}: Self = Self::{first};\n");
        } else {
            first_names.insert(raw, identifier.clone());
            variants.push(Variant { doc, identifier, value });
        }
    }

    let mut source = if is_enumerated(param) {
        let field = param.layout.raw_range().map_or(0, |range| range.end() - range.start() + 1);
        enumeration(name, &number, &variants, field == variants.len() as i128)
    } else {
        format!("/// The numbers that the `values` of a parameter name.\npub enum {name} {{}}\n")
    };
    if !constants.is_empty() {
        source += &format!("impl {name} {{\n{constants}}}\n");
    }
    source
}

struct Variant {
    doc: String,
    identifier: String,
    value: String,
}

/// It is `complete` if the field can hold nothing but the `variants`.
fn enumeration(name: &str, number: &str, variants: &[Variant], complete: bool) -> String {
    let (mut body, mut numbers, mut named) = (String::new(), String::new(), String::new());
    for (index, Variant { doc, identifier, value }) in variants.iter().enumerate() {
        let pattern = if complete && index + 1 == variants.len() { "_" } else { value };
        body += &format!("{doc}{identifier},\n");
        numbers += &format!("Self::{identifier} => {value}, ");
        named += &format!("{pattern} => Self::{identifier}, ");
    }
    if !complete {
        body += &format!("/// A value that the ICD has no name for.\n{UNNAMED}({number}),\n");
        numbers += &format!("Self::{UNNAMED}(number) => number");
        named += &format!("_ => Self::{UNNAMED}(number)");
    }
    format!(
        "/// The `values` of a parameter.\n#[derive(Clone, Copy, Debug, PartialEq)]\n\
         pub enum {name} {{\n{body}}}\n\
         impl __::Named for {name} {{\ntype Number = {number};\n\
         #[inline] fn number(self) -> {number} {{ match self {{ {numbers} }} }}\n\
         #[inline] fn of(number: {number}) -> Self {{ match number {{ {named} }} }} }}\n"
    )
}
