//! The line at the bottom where the user types. Its words mean what they mean on `busctl`'s command line.

use std::path::Path;

use avbus::engine::Resolved;
use avbus::icd::Kind;
use avbus::verbs::{Inject, Verb, refusal, shield_minus};
use avbus::{Command, Reason, Refusal};
use clap::{Args, Parser};

use super::tree::Tree;

/// With the row that it is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Filter,
    Set(usize),
    Inject(usize),
    Clear,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub text: String,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
enum Words {
    #[command(flatten)]
    Verb(Verb),
}

/// A kind of fault, as the prompt takes it.
pub struct FaultKind {
    name: String,
    /// Such as `delay=D`.
    pub usage: String,
    pub help: String,
    /// The help's heading says what it acts on.
    heading: String,
}

impl FaultKind {
    fn all() -> Vec<Self> {
        let inject = Inject::augment_args(clap::Command::new("inject"));
        let kind = |option: &clap::Arg| {
            let (name, heading) = (option.get_long()?, option.get_help_heading()?.strip_prefix("On ")?);
            let argument = option.get_value_names()?.first()?.trim_start_matches(char::is_alphabetic);
            let help = option.get_help()?.to_string();
            Some(Self {
                name: name.into(),
                usage: format!("{name}{argument}"),
                help: help.rsplit_once(": --").map_or(&*help, |(words, _)| words).into(),
                heading: heading.into(),
            })
        };
        inject.get_arguments().filter_map(kind).collect()
    }

    fn suits(&self, element: &Resolved) -> bool {
        let (kind, heading) = (element.element.kind(), &self.heading);
        let own_type = element.bus_type.as_ref().filter(|_| kind != Kind::Param);
        heading.split([' ', ',']).any(|word| word == kind.noun()) && !heading.contains("your own")
            || own_type.is_some_and(|name| heading.replace(' ', "").eq_ignore_ascii_case(name))
    }
}

impl Prompt {
    pub fn new(purpose: Purpose) -> Self {
        Self { purpose, text: String::new() }
    }

    /// What stands before the text.
    pub fn label(&self, tree: &Tree) -> String {
        match self.purpose {
            Purpose::Filter => "filter: ".into(),
            Purpose::Set(row) => format!("set {} to: ", tree.rows[row].name()),
            Purpose::Inject(row) => format!("fault on {}: ", tree.rows[row].name()),
            Purpose::Clear => "clear fault (its id or name, or --all): ".into(),
        }
    }

    /// If it asks for a fault: the kinds that suit its row and begin as typed so far.
    pub fn fault_kinds(&self, tree: &Tree) -> Option<Vec<FaultKind>> {
        let Purpose::Inject(row) = self.purpose else { return None };
        let typed = self.text.trim_start_matches([' ', '-']).split([' ', '=']).next().unwrap_or_default();
        let mut kinds = FaultKind::all();
        kinds.retain(|kind| kind.suits(&tree.rows[row].element) && kind.name.starts_with(typed));
        Some(kinds)
    }

    /// What it asks of the bench, if anything.
    pub fn command(&self, tree: &Tree) -> Option<Result<Command, Refusal>> {
        let Some(mut words) = shlex::split(&self.text) else {
            let unclosed = Refusal::new(Reason::Syntax, "a quote is never closed");
            return (self.purpose != Purpose::Filter).then_some(Err(unclosed));
        };
        let path = |row: usize| tree.rows[row].element.path.clone();
        let first = words.first()?.clone();
        let (replaced, start) = match self.purpose {
            Purpose::Filter => return None,
            Purpose::Set(row) => (0, vec!["set".into(), path(row)]),
            Purpose::Inject(row) => (1, vec!["inject".into(), fault_option(&first, &path(row))]),
            Purpose::Clear => (0, vec!["clear".into()]),
        };
        words.splice(..replaced, start);
        let parsed = Words::try_parse_from(words.into_iter().map(shield_minus));
        Some(
            parsed.map_err(|error| refusal(&error)).and_then(|Words::Verb(verb)| verb.command(Path::new(""))),
        )
    }
}

/// From `KIND[=ARGUMENT]` to the option of `inject`. The bench may know kinds that this program does not.
fn fault_option(typed: &str, path: &str) -> String {
    let typed = typed.trim_start_matches('-');
    let (name, argument) = typed.split_at(typed.find('=').unwrap_or(typed.len()));
    if FaultKind::all().iter().any(|kind| kind.name == name) {
        format!("--{name}={path}{argument}")
    } else {
        format!("--custom={path}={}", typed.replacen('=', ":", 1))
    }
}
