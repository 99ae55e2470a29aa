//! From the lines of a scenario to commands.

use std::path::Path;

use avbus_engine::{CheckSpec, Command, Window};
use avbus_icd::file::Source;
use avbus_icd::{Nanos, Reason, Refusal, suggest};
use clap::{ArgGroup, CommandFactory, FromArgMatches, Parser};

use super::{Line, Scenario, Step};
use crate::verbs::{Verb, duration, joined, refusal, shield_minus};

/// Past these, the file is not a scenario, or not one that anybody would wait for.
const MAX_LINES: usize = 1_000_000;
const MAX_UNREADABLE: usize = 100;

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, disable_help_subcommand = true)]
enum Words {
    #[command(flatten)]
    Verb(Verb),
    #[command(group = ArgGroup::new("what").required(true))]
    Wait {
        #[arg(value_name = "D", value_parser = duration, group = "what", conflicts_with = "within")]
        duration: Option<Nanos>,
        #[arg(long, value_name = "EXPR", num_args = 1.., group = "what", requires = "within")]
        until: Vec<String>,
        #[arg(long, value_name = "D", value_parser = duration)]
        within: Option<Nanos>,
    },
    Always {
        #[arg(required = true, value_name = "EXPR")]
        words: Vec<String>,
    },
    Section {
        #[arg(required = true, allow_hyphen_values = true)]
        name: Vec<String>,
    },
    Verifies {
        #[arg(required = true, value_name = "REQUIREMENT")]
        tags: Vec<String>,
    },
    Prompt {
        #[arg(required = true, allow_hyphen_values = true)]
        text: Vec<String>,
    },
}

pub(super) fn scenario(source: Source, folder: &Path) -> Scenario {
    let mut scenario = Scenario { source, folder: folder.into(), lines: Vec::new(), unreadable: Vec::new() };
    let (mut grammar, mut offset, mut section) = (Words::command(), 0, None);
    for (number, whole) in (1..).zip(scenario.source.text().split_inclusive('\n')) {
        let start = offset + whole.len() - whole.trim_start().len();
        let span = start..start + whole.trim().len();
        offset += whole.len();
        if number > MAX_LINES || scenario.unreadable.len() >= MAX_UNREADABLE {
            let message =
                format!("reading stops after {MAX_LINES} lines, or {MAX_UNREADABLE} that make no sense");
            scenario.unreadable.push(scenario.problem(span, Refusal::new(Reason::OutOfRange, message)));
            break;
        }
        match step(whole.trim(), &mut grammar, folder) {
            Ok(None) => {}
            Ok(Some(step)) => {
                if let Step::Section(name) = &step {
                    section = Some(name.as_str().into());
                }
                scenario.lines.push(Line { number, section: section.clone(), span, step });
            }
            Err(refusal) => scenario.unreadable.push(scenario.problem(span, refusal)),
        }
    }
    scenario
}

fn step(line: &str, grammar: &mut clap::Command, folder: &Path) -> Result<Option<Step>, Refusal> {
    // With carriage returns alone between lines, a comment would swallow the rest of the file.
    if line.contains('\r') {
        return Err(Refusal::new(Reason::Syntax, "there is a carriage return within this line")
            .hint("save the file with LF or CRLF line ends"));
    }
    let unclosed = || {
        Refusal::new(Reason::Syntax, "a quote is never closed")
            .hint("put text with an apostrophe in double quotes")
    };
    // A line that was pasted from a document may have no-break spaces.
    let mut words = shlex::split(&line.replace(['\u{A0}', '\u{202F}'], " ")).ok_or_else(unclosed)?;
    let Some(verb) = words.first_mut() else { return Ok(None) };
    if grammar.find_subcommand(verb.to_lowercase()).is_none() {
        let verbs = grammar.get_subcommands().map(clap::Command::get_name);
        let hint = if verb == "busctl" { "leave out the word `busctl`".into() } else { suggest(verb, verbs) };
        return Err(Refusal::new(
            Reason::Unknown,
            format!("a scenario has no command `{}`", verb.escape_debug()),
        )
        .hint(hint)
        .blame(&**verb));
    }
    verb.make_ascii_lowercase();

    let matches = grammar.try_get_matches_from_mut(words.into_iter().map(shield_minus));
    let check = |words: &[String], window| Command::Check(CheckSpec { condition: joined(words), window });
    Ok(Some(
        match matches
            .and_then(|matches| Words::from_arg_matches(&matches))
            .map_err(|error| refusal(&error))?
        {
            Words::Verb(verb) => Step::Command(verb.command(folder)?),
            Words::Wait { duration: Some(duration), .. } => Step::Command(Command::Wait(duration)),
            Words::Wait { until, within, .. } => {
                Step::Until(check(&until, Window::Within { limit: within.unwrap_or(0), not_before: 0 }))
            }
            Words::Always { words } => Step::Command(check(&words, Window::Always)),
            Words::Section { name } => Step::Section(joined(&name)),
            Words::Verifies { tags } => Step::Verifies(tags),
            Words::Prompt { text } => Step::Prompt(joined(&text)),
        },
    ))
}
