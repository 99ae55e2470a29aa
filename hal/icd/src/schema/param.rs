//! The keys that a parameter has on any bus.

use super::{auto, overlap};
use crate::file::Table;
use crate::{Coding, Layout, Param, Raw, Scale};

/// The keys that every parameter may have.
pub const PARAM_KEYS: &[&str] =
    &["type", "resolution", "offset", "unit", "min", "max", "default", "values", "description", "auto"];

/// Completes the parameters of one message from their tables and layouts, and checks that they fit together in
/// `size` bytes.
pub fn read_params(placed: Vec<(Table<'_>, Layout)>, size: Option<usize>) -> Vec<Param> {
    overlap::check(&placed, size);
    placed.into_iter().map(|(table, layout)| read_param(table, layout, size)).collect()
}

fn read_param(table: Table<'_>, layout: Layout, size: Option<usize>) -> Param {
    let text = |key| table.get(key).and_then(|item| item.text());
    let mut param = Param {
        name: table.name().into(),
        type_name: text("type").unwrap_or_default().trim().to_lowercase(),
        default: Raw::Int(0),
        layout,
        scale: Scale::new(1.0, 0.0),
        unit: text("unit").map(Into::into),
        min: None,
        max: None,
        wraps: table.get("wrap").and_then(|item| item.flag()).unwrap_or(false),
        values: Vec::new(),
        auto: None,
        description: text("description").map(Into::into),
    };
    if param.is_numeric() {
        read_numeric_keys(table, &mut param);
    } else {
        for item in ["resolution", "offset", "min", "max"].into_iter().filter_map(|key| table.get(key)) {
            item.key_problem(format!("a {} has no `{}`", param.type_name, item.key()), "remove it");
        }
    }
    param.default = param.zero();
    read_values(table, &mut param);
    if let Some(item) = table.get("default") {
        let encoded = item.value().and_then(|value| {
            item.accept(param.encode(&value).map_err(|mut refusal| {
                refusal.message.insert_str(0, "bad default: ");
                refusal.hint.get_or_insert_with(|| "without a default, zero is sent".into());
                refusal
            }))
        });
        param.default = encoded.unwrap_or(param.default);
    }
    param.auto = table.get("auto").and_then(|item| auto::read(item, &param, size));
    param
}

fn read_numeric_keys(table: Table<'_>, param: &mut Param) {
    let number = |key| table.get(key).and_then(|item| item.number());
    let Some(step) = read_step(table, &param.layout) else { return };
    let resolution = step / param.layout.fine_steps() as f64;
    param.scale = Scale::new(resolution, number("offset").unwrap_or(0.0));

    let field = param.range();
    (param.min, param.max) = (number("min"), number("max"));
    if param.range().is_empty() {
        let hint =
            format!("`min` comes below `max`, and the field holds {} to {}", field.start(), field.end());
        table.problem_at(&["min", "max"], format!("no value is in range for {}", param.name), hint);
        (param.min, param.max) = (None, None);
    }

    let turn = step * 2f64.powi(param.layout.field.bits as i32);
    let in_degrees =
        param.unit.as_ref().is_some_and(|unit| unit.to_lowercase().starts_with("deg") || unit == "°");
    if param.wraps && in_degrees && (turn / 360.0 - 1.0).abs() > 0.01 {
        let message = format!("{} would wrap at {turn} degrees, not at 360", param.name);
        table.problem_at(&["wrap"], message, format!("its `resolution` would be {}", step * 360.0 / turn));
    }
}

/// What the lowest bit of the parameter's field is worth.
fn read_step(table: Table<'_>, layout: &Layout) -> Option<f64> {
    let mut given = ["resolution", "range", "minutes"].into_iter().filter_map(|key| table.get(key));
    let Some(item) = given.next() else { return Some(1.0) };
    if let Some(other) = given.next() {
        other.key_problem(format!("`{}` and `{}` both give the step", item.key(), other.key()), "remove one");
    }
    let step = match (item.key(), layout.coding) {
        ("range", coding) => {
            item.number()? / 2f64.powi(layout.field.bits as i32 - i32::from(coding == Coding::Signed))
        }
        ("minutes", Coding::Bcd { digits, .. }) => 1.0 / f64::from(digits.steps_per_degree()?),
        _ => item.number()?,
    };
    if step <= 0.0 {
        item.problem(format!("`{}` must be above zero", item.key()), "it gives the size of one step");
    }
    (step > 0.0).then_some(step)
}

fn read_values(table: Table<'_>, param: &mut Param) {
    let Some(values) = table.get("values").and_then(|item| item.table()) else { return };
    let Some(range) = param.layout.raw_range() else {
        return values
            .problem(format!("a {} cannot have `values`", param.type_name), "only whole numbers have names");
    };
    for item in values.items() {
        let Some(raw) = item.integer(range.clone()) else { continue };
        if param.encode(&param.value_of(Raw::Int(raw))).is_err() {
            item.problem(
                format!("{} is out of range for {}", item.key(), param.name),
                "widen `min` and `max`",
            );
        }
        param.values.push((item.key().into(), raw));
    }
}
