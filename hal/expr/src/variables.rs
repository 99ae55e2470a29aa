//! The names that a model adds to those of the ICD.

use std::{collections::HashMap, ops::Index};

use avbus_icd::{Reason, Refusal, suggest};

/// What a variable holds.
#[derive(Clone, Debug, PartialEq)]
pub enum VariableKind {
    /// A number.
    Number,
    /// True or false.
    Flag,
    /// One of these states.
    State(Vec<String>),
}

/// A variable of a model.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name, which hides a parameter of the same name.
    pub name: String,
    /// What it holds.
    pub kind: VariableKind,
}

/// A model's variables, each at a slot that counts from 0.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    all: Vec<(Variable, HashMap<String, usize>)>,
    slots: HashMap<String, usize>,
}

impl Variables {
    /// Adds one, and returns its slot.
    pub fn add(&mut self, variable: Variable) -> usize {
        let states = match &variable.kind {
            VariableKind::State(names) => names.iter().cloned().zip(0..).collect(),
            _ => HashMap::new(),
        };
        self.slots.insert(variable.name.clone(), self.all.len());
        self.all.push((variable, states));
        self.all.len() - 1
    }

    /// The slot of a name.
    pub fn slot(&self, name: &str) -> Option<usize> {
        self.slots.get(name).copied()
    }

    /// The place of a state among those of the variable at `slot`.
    pub fn state(&self, slot: usize, name: &str) -> Result<usize, Refusal> {
        let (variable, states) = &self.all[slot];
        states.get(name).copied().ok_or_else(|| {
            let known = if let VariableKind::State(names) = &variable.kind { &names[..] } else { &[] };
            Refusal::new(Reason::Unknown, format!("{} has no state `{name}`", variable.name))
                .hint(suggest(name, known.iter().map(String::as_str)))
                .blame(name)
        })
    }

    /// Improves the hint for an unknown name that is a state, or nearly a variable.
    pub(crate) fn hint(&self, name: &str, refusal: Refusal) -> Refusal {
        if refusal.reason != Reason::Unknown {
            return refusal;
        }
        if let Some((variable, _)) = self.all.iter().find(|(_, states)| states.contains_key(name)) {
            return refusal.hint(format!("to ask about the state, write `{} == {name}`", variable.name));
        }
        let hint = suggest(name, self.all.iter().map(|(variable, _)| &*variable.name));
        if hint.starts_with("did you mean") { refusal.hint(hint) } else { refusal }
    }
}

impl Index<usize> for Variables {
    type Output = Variable;

    fn index(&self, slot: usize) -> &Variable {
        &self.all[slot].0
    }
}
