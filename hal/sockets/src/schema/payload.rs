//! The parameters of a message, and the parts that follow them.

use std::collections::HashSet;
use std::sync::Arc;

use avbus_icd::file::{Item, Table};
use avbus_icd::schema::{PARAM_KEYS, read_params};
use avbus_icd::{Auto, ByteOrder, Coding, Param, Raw, suggest};

use super::field::{self, ANY_TYPE};
use crate::format::LONGEST_MESSAGE;
use crate::shape::{Control, MOST_PARTS, Part, Shape};

/// A part before its parameters have their places in the whole payload. The first is the message's own table.
struct Draft<'a> {
    table: Table<'a>,
    /// What stands before the names of its parameters.
    prefix: String,
    is_group: bool,
    params: Vec<Param>,
}

pub struct Payload {
    pub shape: Arc<Shape>,
    pub params: Vec<Param>,
    /// What its parts depend on, in words that go on a summary.
    pub rules: String,
}

/// Reads the payload of `message`, which may have up to `room` parameters.
pub fn read(message: Table<'_>, order: ByteOrder, room: usize) -> Option<Payload> {
    let tables = message.named_tables("part");
    if tables.len() >= MOST_PARTS {
        message.problem(format!("a message can have {} parts", MOST_PARTS - 1), "make it several messages");
        return None;
    }
    let (size, params) = read_entry(message, order);
    let mut drafts = vec![Draft { table: message, prefix: String::new(), is_group: false, params }];
    let mut parts = vec![Part { size, most: 1, count: None, choice: None }];
    for table in tables {
        let (draft, part) = read_part(table, order, &mut drafts);
        drafts.push(draft);
        parts.push(part);
    }

    let entries = Vec::from_iter(parts.iter().map(|part| part.most));
    if drafts.iter().zip(&entries).map(|(draft, most)| draft.params.len() * most).sum::<usize>() > room {
        let problem = format!("with each entry counted, a bus can have {} parameters", super::MOST_PARAMS);
        message.problem(problem, "lower the `most` of its groups");
        return None;
    }
    let (shape, mut all, mut names) = (Arc::new(Shape::new(parts)), Vec::new(), HashSet::new());
    for (part, (Draft { table, prefix, is_group, params }, most)) in drafts.iter().zip(entries).enumerate() {
        for (entry, param) in (0..most).flat_map(|entry| params.iter().map(move |param| (entry, param))) {
            let number = if *is_group { format!("{}_", entry + 1) } else { String::new() };
            let mut param = Param { name: format!("{prefix}{number}{}", param.name), ..param.clone() };
            shape.place(part, entry, &mut param.layout);
            if !names.insert(param.name.clone()) {
                let problem = format!("{} has two parameters called {}", message.name(), param.name);
                table.problem(problem, "rename one of them, or this part");
            }
            all.push(param);
        }
    }
    Some(Payload {
        shape,
        params: all,
        rules: drafts[1..].iter().filter_map(|draft| rule(draft.table)).collect(),
    })
}

fn rule(part: Table<'_>) -> Option<String> {
    let count = part.get("count").filter(Item::is_text).and_then(|name| Some(format!(" × {}", name.text()?)));
    let choice = part.get("when").and_then(|when| when.table()?.items().next());
    let choice = choice.and_then(|item| Some(format!(" when {} is {}", item.key(), item.value()?)));
    let both = String::from_iter(count.into_iter().chain(choice));
    (!both.is_empty()).then(|| format!(", {}{both}", part.name()))
}

/// The size and the parameters of one entry.
fn read_entry(table: Table<'_>, order: ByteOrder) -> (usize, Vec<Param>) {
    let place = |param| Some((param, field::read(param, order, ANY_TYPE, PARAM_KEYS)?));
    let placed = Vec::from_iter(table.named_tables("param").into_iter().filter_map(place));
    let end = placed.iter().map(|(_, layout)| layout.field.bytes().end).max().unwrap_or(0);
    let size = table.get("size").and_then(|item| item.integer(0..=LONGEST_MESSAGE)).unwrap_or(end);
    (size, read_params(placed, Some(size)))
}

fn read_part<'a>(table: Table<'a>, order: ByteOrder, earlier: &mut [Draft<'_>]) -> (Draft<'a>, Part) {
    table.allow(&[&["size", "param", "count", "most", "when"]]);
    let (size, params) = read_entry(table, order);
    if size == 0 && table.get("param").is_none() {
        table.problem(format!("{} has no bytes", table.name()), "give it a `size` or a parameter");
    }
    if let Some(param) = params.iter().find(|param| matches!(param.auto, Some(Auto::Crc(_)))) {
        let hint = "a CRC lies among the message's own parameters, and covers only those";
        table.problem(format!("{} cannot be a CRC, since it is in a part", param.name), hint);
    }
    let entries =
        |item: Option<Item<'_>>| item.and_then(|item| item.integer(1..=LONGEST_MESSAGE)).unwrap_or(1);
    let (most, count) = match table.get("count") {
        Some(name) if name.is_text() => {
            let most = entries(table.require("most", "8"));
            (most, read_count(name, most, earlier))
        }
        fixed => {
            if let Some(most) = table.get("most") {
                most.key_problem(
                    "`most` limits a count that a field gives",
                    "add one, as in count = \"COUNT\"",
                );
            }
            (entries(fixed), None)
        }
    };
    let choice = table.get("when").and_then(|when| read_choice(when.table()?, earlier));
    let (prefix, is_group) = (format!("{}_", table.name()), table.get("count").is_some());
    (Draft { table, prefix, is_group, params }, Part { size, most, count, choice })
}

/// Finds the parameter that `item` names, in what comes before the part and only once.
fn control<'a>(item: Item<'_>, name: &str, earlier: &'a mut [Draft<'_>]) -> Option<(Control, &'a mut Param)> {
    let singles = earlier.iter().enumerate().filter(|(_, draft)| !draft.is_group);
    let known = Vec::from_iter(singles.flat_map(|(part, Draft { prefix, params, .. })| {
        params.iter().enumerate().map(move |(at, param)| (format!("{prefix}{}", param.name), part, at))
    }));
    let Some(&(_, part, at)) = known.iter().find(|known| known.0 == name) else {
        let problem = format!("no parameter {name} comes before this part, outside any group");
        item.problem(problem, suggest(name, known.iter().map(|known| &*known.0)));
        return None;
    };
    let param = &mut earlier[part].params[at];
    Some((Control { part, layout: param.layout.clone() }, param))
}

fn read_count(item: Item<'_>, most: usize, earlier: &mut [Draft<'_>]) -> Option<Control> {
    let (control, param) = control(item, item.text()?, earlier)?;
    let is_plain =
        param.layout.coding == Coding::Unsigned && param.scale.is_identity() && param.auto.is_none();
    if !is_plain || !param.holds(most as i128) {
        let hint = "it needs an unsigned type that is wide enough, with no scale and no `auto`";
        item.problem(format!("{} cannot count up to {most} entries", param.name), hint);
    } else if matches!(param.default, Raw::Int(default) if default > most as i128) {
        item.problem(format!("the default of {} is more than {most} entries", param.name), "raise `most`");
    }
    // So that only a fault can promise more than there is room for.
    param.max = Some(param.max.unwrap_or(f64::MAX).min(most as f64));
    Some(control)
}

fn read_choice(when: Table<'_>, earlier: &mut [Draft<'_>]) -> Option<(Control, i128)> {
    let [item] = when.items().collect::<Vec<_>>()[..] else {
        when.problem("`when` names one parameter", "write it as in when = { KIND = 2 }");
        return None;
    };
    let (control, param) = control(item, item.key(), earlier)?;
    if param.layout.raw_range().is_none() {
        item.key_problem(
            format!("a {} cannot choose a part", param.type_name),
            "use a whole number or a bool",
        );
        return None;
    }
    let Raw::Int(value) = item.accept(param.encode(&item.value()?))? else { return None };
    Some((control, value))
}
