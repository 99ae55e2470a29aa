//! The JSON Schema says what the loader does. Each table of an ICD with every key is changed in the ways that the
//! schema forbids, and the loader's hints, which list what it takes, must list the same.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use toml::de::{DeTable, DeValue};

use crate::*;

const ED247_KEYS: &str =
    "\n[bus.IO]\ntype = 'ed247'\necic = '../../examples/gear_ecic.xml'\ncomponent = 'sut'
    period = '20ms'\nmessage.PROBES.param.SUPPLY.max = 32";

/// Socket and ED-247 buses have no spreadsheet, so the other tests do without them.
fn every_key() -> Value {
    parsed(&[EVERY_KEY, include_str!("socket_keys.toml"), ED247_KEYS].concat())
}

pub fn parsed(text: &str) -> Value {
    fn convert(value: &DeValue<'_>) -> Value {
        match value {
            DeValue::String(text) => json!(text),
            DeValue::Integer(whole) => json!(i64::from_str_radix(whole.as_str(), whole.radix()).unwrap()),
            DeValue::Float(real) => json!(real.as_str().parse::<f64>().unwrap()),
            DeValue::Boolean(flag) => json!(flag),
            DeValue::Array(items) => items.iter().map(|item| convert(item.get_ref())).collect(),
            DeValue::Table(table) => {
                table.iter().map(|(k, v)| (k.get_ref().to_string(), convert(v.get_ref()))).collect()
            }
            DeValue::Datetime(_) => unreachable!(),
        }
    }
    convert(&DeValue::Table(DeTable::parse(text).unwrap().into_inner()))
}

pub fn toml(document: &Value) -> String {
    fn entries(table: &Value, between: &str) -> String {
        let inline = |value: &Value| {
            if value.is_object() { format!("{{{}}}", entries(value, ",")) } else { value.to_string() }
        };
        let each = table
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| format!("{} = {}", json!(key), inline(value)));
        Vec::from_iter(each).join(between)
    }
    entries(document, "\n")
}

/// Of every key.
pub fn pointers(value: &Value, above: &str) -> Vec<String> {
    let within =
        |(key, inner)| [vec![format!("{above}/{key}")], pointers(inner, &format!("{above}/{key}"))].concat();
    value.as_object().into_iter().flatten().flat_map(within).collect()
}

fn names(list: &Value) -> BTreeSet<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn within<'a>(schema: &'a Value, key: &str) -> &'a Value {
    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])
}

/// The part of JSON Schema that ours uses, but for patterns.
fn fits(schema: &Value, value: &Value) -> bool {
    let kinds: &[&str] = match value {
        Value::Number(number) if number.is_i64() => &["integer", "number"],
        Value::Number(_) => &["number"],
        Value::String(_) => &["string"],
        Value::Bool(_) => &["boolean"],
        Value::Array(_) => &["array"],
        _ => &["object"],
    };
    let rule = |(keyword, rule): (&String, &Value)| match &**keyword {
        "type" => kinds.iter().any(|&kind| rule == kind || names(rule).contains(kind)),
        "anyOf" => rule.as_array().unwrap().iter().any(|choice| fits(choice, value)),
        "const" => rule == value,
        "enum" => rule.as_array().unwrap().contains(value),
        "minimum" => value.as_f64() >= rule.as_f64(),
        "maximum" => value.as_f64() <= rule.as_f64(),
        "items" => value.as_array().is_some_and(|items| items.iter().all(|item| fits(rule, item))),
        "minItems" | "maxItems" => value.as_array().is_some_and(|items| *rule == items.len()),
        "required" => names(rule).iter().all(|key| value.get(key).is_some()),
        "additionalProperties" => {
            value.as_object().into_iter().flatten().all(|(key, v)| fits(within(schema, key), v))
        }
        _ => true,
    };
    schema.as_object().is_some_and(|rules| rules.iter().all(rule))
}

struct Probe {
    document: Value,
    /// The schemas that were probed.
    seen: BTreeSet<String>,
}

impl Probe {
    /// What the loader says once the value at `pointer` is changed.
    fn says(&self, pointer: &str, change: impl FnOnce(&mut Value)) -> Vec<(String, String)> {
        let mut document = self.document.clone();
        change(document.pointer_mut(pointer).unwrap());
        let problems = load(&toml(&document)).err().into_iter().flat_map(|problems| problems.0);
        problems.map(|problem| (problem.message, problem.hint.unwrap_or_default())).collect()
    }

    fn choices(&self, pointer: &str, change: impl FnOnce(&mut Value)) -> BTreeSet<String> {
        let (_, hint) = self
            .says(pointer, change)
            .into_iter()
            .find(|(message, _)| message.contains("~~~"))
            .expect(pointer);
        hint.strip_prefix("choose from ").unwrap().split(", ").map(String::from).collect()
    }

    fn walk(&mut self, schema: &Value, pointer: &str) {
        let value = self.document.pointer(pointer).unwrap().clone();
        if let Some(choices) = schema["anyOf"].as_array() {
            return self.walk(choices.iter().find(|choice| fits(choice, &value)).expect(pointer), pointer);
        }
        if self.seen.insert(schema.to_string()) {
            self.compare(schema, pointer);
        }
        for key in value.as_object().into_iter().flat_map(|table| table.keys()) {
            self.walk(within(schema, key), &format!("{pointer}/{key}"));
        }
        if value.is_array() {
            self.walk(&schema["items"], &format!("{pointer}/0"));
        }
    }

    fn compare(&self, schema: &Value, pointer: &str) {
        if let Some(keys) = schema["properties"].as_object() {
            let mut known = self.choices(pointer, |table| table["~~~"] = json!(1));
            // It makes a parameter one of another kind, which has a schema of its own.
            known.retain(|key| key != "word" || keys.contains_key(key));
            assert_eq!(known, keys.keys().cloned().collect(), "{pointer}");
            for key in names(&schema["required"]) {
                assert!(
                    !self
                        .says(pointer, |table| _ = table.as_object_mut().unwrap().shift_remove(key))
                        .is_empty(),
                    "{pointer}/{key}"
                );
            }
        }
        if schema.get("enum").is_some() && !pointer.ends_with("/type") {
            let ours = names(&schema["enum"]).into_iter().map(String::from).collect();
            assert_eq!(self.choices(pointer, |word| *word = json!("~~~")), ours, "{pointer}");
        }
        if let Some(most) = schema["maximum"].as_i64() {
            let said = self.says(pointer, |number| *number = json!(most + 1));
            let hint = format!("it can be {} to {most}", schema["minimum"]);
            assert!(said.iter().any(|(_, said)| *said == hint), "{pointer}: {said:?}");
        }
    }
}

/// The tables that a schema describes, but for those within a bus that is `like` another.
fn tables(schema: &Value) -> Vec<&Value> {
    if schema["required"] == json!(["like"]) {
        return Vec::new();
    }
    let inner = schema
        .as_object()
        .into_iter()
        .flat_map(|rules| rules.values())
        .chain(schema.as_array().into_iter().flatten());
    inner.flat_map(tables).chain(schema.get("properties").map(|_| schema)).collect()
}

#[test]
fn keys_words_and_limits_are_the_loaders() {
    let schema: Value = serde_json::from_str(&avbus_exchange::json_schema()).unwrap();
    let mut probe = Probe { document: every_key(), seen: BTreeSet::new() };
    assert!(fits(&schema, &probe.document));
    probe.walk(&schema, "");
    for table in tables(&schema) {
        assert!(probe.seen.contains(&table.to_string()), "every_key.toml has no {}", table["properties"]);
    }

    let types_in = |bus: usize, in_word: bool| {
        let bus = &schema["properties"]["bus"]["additionalProperties"]["anyOf"][bus];
        let message = within(&bus["properties"]["message"], "any");
        let kinds = within(&message["properties"]["param"], "any")["anyOf"].as_array().unwrap().iter();
        let kinds = kinds.filter(|kind| kind["properties"].get("word").is_some() == in_word);
        BTreeSet::from_iter(
            kinds.flat_map(|kind| names(&kind["properties"]["type"]["enum"])).map(String::from),
        )
    };
    for (param, bus, in_word) in [
        ("NET/message/PLAIN/param/I8", 0, false),
        ("NET/message/WORDS/param/TUNED", 0, true),
        ("LINE/message/DATE/param/DATE", 1, false),
    ] {
        assert_eq!(
            probe.choices(&format!("/bus/{param}/type"), |word| *word = json!("~~~")),
            types_in(bus, in_word)
        );
    }
}

#[test]
fn the_schema_refuses_nothing_that_the_loader_takes() {
    let schema: Value = serde_json::from_str(&avbus_exchange::json_schema()).unwrap();
    let whole = every_key();
    for pointer in pointers(&whole, "") {
        let (mut less, (parent, key)) = (whole.clone(), pointer.rsplit_once('/').unwrap());
        less.pointer_mut(parent).unwrap().as_object_mut().unwrap().shift_remove(key);
        assert!(fits(&schema, &less) || load(&toml(&less)).is_err(), "{pointer}");
    }
    assert!(!fits(&schema, &parsed(&EVERY_KEY.replace("lmax = 400", "lmaxx = 400"))));
}
