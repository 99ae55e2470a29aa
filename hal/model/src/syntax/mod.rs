//! A model as it is written. Expressions and verbs are left as text, for the languages that they belong to.

mod parser;
mod scanner;

use std::path::{Path, PathBuf};

use avbus_icd::file::{Problem, Source};

use self::parser::Parser;
use crate::files::{Files, Span};

const MAX_FILES: usize = 200;

pub(crate) enum Item {
    Include {
        line: Span,
        path: Span,
    },
    /// Each state comes with whether it is `final`.
    State {
        name: Span,
        states: Vec<(Span, bool)>,
        initial: Option<Span>,
    },
    Var {
        name: Span,
        initial: Span,
    },
    Given {
        condition: Span,
        items: Vec<Item>,
    },
    When {
        whole: Span,
        event: Event,
        actions: Vec<Action>,
    },
    Output {
        whole: Span,
        param: Span,
        value: Span,
    },
    Chain {
        name: Span,
        steps: Vec<Step>,
    },
}

/// What a transition waits for. With nothing at all, it fires as soon as its `given` holds.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub span: Span,
    pub condition: Option<Span>,
    pub cue: Cue,
}

#[derive(Clone, Copy)]
pub(crate) enum Cue {
    AtOnce,
    After(Span),
    Every(Span),
    Receive(Span),
}

#[derive(Clone, Copy)]
pub(crate) struct Action {
    pub span: Span,
    pub deed: Deed,
}

#[derive(Clone, Copy)]
pub(crate) enum Deed {
    Move {
        variable: Span,
        state: Span,
    },
    Assign {
        variable: Span,
        value: Span,
    },
    Set {
        param: Span,
        value: Span,
    },
    Start(Span),
    Stop(Span),
    Trace(Span),
    /// A line of a scenario.
    Verb,
}

pub(crate) enum Step {
    Action(Action),
    Label(Span),
    Goto(Span),
    /// Goes on by the branch whose event comes first. A plain `wait` has one.
    Select(Vec<(Event, Vec<Step>)>),
    All(Vec<Event>),
}

/// Parses a file, and those that it includes in their places. A file is included only once.
pub(crate) fn read(source: Source, files: &mut Files, problems: &mut Vec<Problem>) -> Vec<Item> {
    let mut seen = Vec::from_iter(std::fs::canonicalize(source.name()));
    read_within(source, files, &mut seen, problems)
}

fn read_within(
    source: Source,
    files: &mut Files,
    seen: &mut Vec<PathBuf>,
    problems: &mut Vec<Problem>,
) -> Vec<Item> {
    let folder = folder_of(&source).to_owned();
    let file = files.add(source);
    let mut all = Vec::new();
    for item in Parser::new(files, file).file(problems) {
        let Item::Include { line, path: span } = item else {
            all.push(item);
            continue;
        };
        let path = folder.join(files.text(span));
        let inner = match std::fs::canonicalize(&path) {
            Ok(real) if seen.contains(&real) => Ok(None),
            Ok(_) if seen.len() >= MAX_FILES => {
                Err(vec![files.problem(span, format!("a model can have {MAX_FILES} files"), "")])
            }
            Ok(real) => {
                seen.push(real);
                Source::read(&path).map(Some).map_err(|problems| problems.0)
            }
            Err(error) => {
                let message = format!("{} cannot be read: {error}", path.display());
                Err(vec![files.problem(
                    span,
                    message,
                    "a path starts at the folder of the file that names it",
                )])
            }
        };
        let inner = inner.map_err(|more| problems.extend(more)).ok().flatten();
        let place = inner.as_ref().map(|_| files.0.len());
        files.0[file].includes.push((line, place));
        all.extend(inner.into_iter().flat_map(|inner| read_within(inner, files, seen, problems)));
    }
    all
}

/// Where the paths in a file start.
pub(crate) fn folder_of(source: &Source) -> &Path {
    Path::new(source.name()).parent().unwrap_or(Path::new(""))
}
