//! What the rows have said so far about one element, and where.

use std::collections::HashMap;

use avbus_icd::Value;
use avbus_icd::file::cell::shown;

use super::Mapping;
use super::cell::Cell;
use super::remark::{Log, Place, wrong};
use crate::column::Column;

/// What one column says about one element.
#[derive(Clone)]
pub(super) struct Fact {
    pub column: Column,
    /// `None` where the cell says that there is none, or could not be read.
    pub value: Option<Value>,
    pub place: Place,
    /// As it was typed, so that the same again need not be read again.
    pub text: Box<str>,
}

/// A bus, a link or a message, and what it holds.
pub(super) struct Node<T> {
    pub name: String,
    pub place: Place,
    pub facts: Vec<Fact>,
    pub within: T,
}

/// Elements in the order of their first rows.
pub(super) struct Named<T> {
    pub nodes: Vec<Node<T>>,
    places: HashMap<String, usize>,
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self { nodes: Vec::new(), places: HashMap::new() }
    }
}

impl<T> Named<T> {
    pub fn find(&self, name: &str) -> Option<usize> {
        self.places.get(name).copied()
    }

    pub fn find_or_add(&mut self, name: &str, place: Place, within: impl FnOnce() -> T) -> usize {
        self.find(name).unwrap_or_else(|| {
            self.places.insert(name.into(), self.nodes.len());
            self.nodes.push(Node { name: name.into(), place, facts: Vec::new(), within: within() });
            self.nodes.len() - 1
        })
    }
}

impl<T> Node<T> {
    pub fn fact(&self, column: Column) -> Option<&Fact> {
        self.facts.iter().find(|fact| fact.column == column)
    }

    pub fn value(&self, column: Column) -> Option<&Value> {
        self.fact(column)?.value.as_ref()
    }

    pub fn learn(&mut self, cell: &Cell<'_>, mapping: &Mapping, log: &mut Log) {
        let known = self.fact(cell.column);
        if known.is_some_and(|known| (&*known.text, known.place.column) == (&*cell.text, cell.place.column)) {
            return;
        }
        let read = log.accept(cell.value(mapping));
        match (known, read) {
            (None, read) => self.facts.push(Fact::new(cell, read.flatten())),
            (Some(known), Some(value)) if value != known.value => {
                let (name, there) = (cell.column.name(), log.name(known.place));
                let [here, before] = [&*cell.text, &known.text].map(shown);
                let message = format!("the {name} of {} is {here} here, but {before} in {there}", self.name);
                let hint = match cell.column {
                    Column::Direction => "a line or a VL has one direction; give each its own bus or VL",
                    Column::Label | Column::Sdi | Column::Vl => "give each message a name of its own",
                    _ => "make them agree, or leave one empty",
                };
                log.add(cell.place.refuses(wrong(message, hint)));
            }
            _ => {}
        }
    }
}

impl Fact {
    pub fn new(cell: &Cell<'_>, value: Option<Value>) -> Self {
        Self { column: cell.column, value, place: cell.place, text: (*cell.text).into() }
    }
}
