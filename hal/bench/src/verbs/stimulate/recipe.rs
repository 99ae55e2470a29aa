//! The options that build on a shape. Each acts on all that is before it, an order which clap's derive would lose.

use std::path::Path;
use std::time::Duration;

use avbus_engine::Waveform;
use avbus_icd::{Reason, Refusal};
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, Subcommand};

use super::shape::{Shape, span};
use crate::verbs::{refusal, shield_minus, unshielded};

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    shape: Shape,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    For(Duration),
    Repeat(Option<u64>),
    Then(String),
    Plus(String),
    Times(String),
}

type Reader = fn(&str) -> Result<Step, Refusal>;

/// The name, the value's name, the help and the reader of each.
const OPTIONS: [(&str, &str, &str, Reader); 5] = [
    ("for", "D", "End after this time, and keep the last value", |text| span(text).map(Step::For)),
    ("repeat", "N", "Play it N times in all, or `forever`; of a periodic shape, N cycles", |text| {
        count(text).map(Step::Repeat)
    }),
    ("then", "WAVEFORM", "Go on with another, in quotes", |text| quoted(text).map(Step::Then)),
    ("plus", "WAVEFORM", "Add another, in quotes", |text| quoted(text).map(Step::Plus)),
    ("times", "WAVEFORM", "Multiply by another, in quotes", |text| quoted(text).map(Step::Times)),
];

fn count(text: &str) -> Result<Option<u64>, Refusal> {
    if text.eq_ignore_ascii_case("forever") {
        return Ok(None);
    }
    text.parse().map(Some).map_err(|_| Refusal::new(Reason::Syntax, "it is neither a count nor `forever`"))
}

/// Every shape has arguments, so one word means that the quotes were left out.
fn quoted(text: &str) -> Result<String, Refusal> {
    if !text.trim().contains(char::is_whitespace) {
        return Err(Refusal::new(Reason::Syntax, "it is not a whole waveform")
            .hint("put the shape and its arguments in quotes, as in 'constant 5 --for 1s'"));
    }
    Ok(unshielded(text).into())
}

impl Recipe {
    /// `depth` counts the recipes around it.
    pub fn waveform(&self, folder: &Path, depth: usize) -> Result<Waveform, Refusal> {
        let (length, steps) = match &self.steps[..] {
            [Step::For(length), rest @ ..] => (Some(*length), rest),
            all => (None, all),
        };
        let nested = |text: &str| match depth {
            ..Waveform::MAX_DEPTH => Self::parse(text)?.waveform(folder, depth + 1),
            _ => Err(Refusal::new(Reason::OutOfRange, format!("a waveform can be {depth} levels deep"))),
        };
        let mut waveform = self.shape.waveform(length, folder)?;
        for step in steps {
            waveform = match step {
                Step::For(length) => waveform.lasting(*length),
                Step::Repeat(times) => waveform.repeat(*times),
                Step::Then(text) => waveform.then(nested(text)?),
                Step::Plus(text) => waveform + nested(text)?,
                Step::Times(text) => waveform * nested(text)?,
            };
            // Now, before it is too deep even to be dropped.
            waveform.check()?;
        }
        Ok(waveform)
    }

    fn parse(text: &str) -> Result<Self, Refusal> {
        let unclosed = || Refusal::new(Reason::Syntax, format!("a quote is never closed in `{text}`"));
        let words = shlex::split(text).ok_or_else(unclosed)?;
        let grammar = Command::new("waveform").no_binary_name(true).subcommand_required(true);
        Self::augment_subcommands(grammar.disable_help_flag(true).disable_help_subcommand(true))
            .try_get_matches_from(words.into_iter().map(shield_minus))
            .and_then(|matches| Self::from_arg_matches(&matches))
            .map_err(|error| {
                let refusal = refusal(&error);
                Refusal { message: format!("in `{text}`: {}", refusal.message), ..refusal }.blame(text)
            })
    }
}

impl FromArgMatches for Recipe {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut steps = Vec::new();
        if let Some((_, own)) = matches.subcommand() {
            for (name, ..) in OPTIONS {
                let places = own.indices_of(name).into_iter().flatten();
                steps.extend(places.zip(own.get_many::<Step>(name).into_iter().flatten().cloned()));
            }
        }
        steps.sort_by_key(|&(place, _)| place);
        Ok(Self {
            shape: Shape::from_arg_matches(matches)?,
            steps: steps.into_iter().map(|(_, step)| step).collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Subcommand for Recipe {
    fn augment_subcommands(command: Command) -> Command {
        let options = OPTIONS.map(|(name, value, help, reader)| {
            let option = Arg::new(name).long(name).value_name(value).help(help).value_parser(reader);
            option.action(ArgAction::Append).help_heading("Each acts on all that is before it")
        });
        Shape::augment_subcommands(command).mut_subcommands(|shape| shape.args(&options))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Shape::has_subcommand(name)
    }
}
