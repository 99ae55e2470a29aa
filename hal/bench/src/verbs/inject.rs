//! The arguments of `inject`.

use avbus_engine::{Effect, FaultSpec};
use avbus_icd::{Nanos, Value};
use clap::{Arg, ArgGroup, ArgMatches, Args, FromArgMatches};

use super::kinds::HEADINGS;
use super::{assignment, duration, number, target, unshielded};

const USAGE: &str = "busctl inject --KIND TARGET[=ARGUMENT] [OPTIONS]";

/// The one `--KIND TARGET[=ARGUMENT]` of an `inject`.
#[derive(Clone, Debug)]
struct Kind {
    name: &'static str,
    path: String,
    argument: Option<String>,
}

impl Args for Kind {
    fn augment_args(command: clap::Command) -> clap::Command {
        let options = HEADINGS.iter().flat_map(|&(heading, kinds)| {
            kinds.iter().map(move |&(name, value, example, help)| {
                let option = Arg::new(name)
                    .long(name)
                    .value_name(value)
                    .help(format!("{help}: --{name} {example}"))
                    .help_heading(heading);
                option.group("kind").value_parser(move |text: &str| {
                    match value.contains('=') && (text.contains('=') || !value.contains("[=")) {
                        true => assignment(text).map(|(path, argument)| Self {
                            name,
                            path,
                            argument: Some(argument),
                        }),
                        false => Ok(Self { name, path: text.into(), argument: None }),
                    }
                })
            })
        });
        command.group(ArgGroup::new("kind").required(true)).args(options).override_usage(USAGE)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Kind {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = matches.get_one::<clap::Id>("kind").and_then(|name| matches.get_one(name.as_str()));
        given.cloned().ok_or_else(|| clap::Error::new(clap::error::ErrorKind::MissingRequiredArgument))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|kind| *self = kind)
    }
}

/// The arguments of `inject`.
#[derive(Clone, Debug, Args)]
pub struct Inject {
    #[command(flatten)]
    kind: Kind,
    /// Start when this expression becomes true
    #[arg(long, value_name = "EXPR", help_heading = "When")]
    when: Option<String>,
    /// Wait for `trigger`
    #[arg(long, help_heading = "When")]
    arm: bool,
    /// Start after this time, counted from any --when or `trigger`
    #[arg(long, value_name = "D", value_parser = duration, help_heading = "When")]
    after: Option<Nanos>,
    /// End after this time
    #[arg(long = "for", value_name = "D", value_parser = duration, help_heading = "When")]
    duration: Option<Nanos>,
    /// End after this many hits
    #[arg(long, value_name = "N", help_heading = "When")]
    count: Option<u64>,
    /// Hit only every Nth message
    #[arg(long, value_name = "N", help_heading = "When")]
    every: Option<u64>,
    /// Hit each message with this chance, up to 1
    #[arg(long, value_name = "P", value_parser = number, help_heading = "When")]
    probability: Option<f64>,
    /// Act on one AFDX network only, A or B
    #[arg(long)]
    network: Option<String>,
    /// A name for `clear` and `hits()`
    #[arg(long)]
    name: Option<String>,
}

impl Inject {
    pub(super) fn spec(&self) -> FaultSpec {
        let Kind { name, path, argument } = self.kind.clone();
        let mut spec = FaultSpec::new(target(&path), effect(name, argument));
        (spec.name, spec.network) = (self.name.clone(), self.network.clone());
        (spec.armed, spec.when) = (self.arm, self.when.as_deref().map(|when| unshielded(when).into()));
        (spec.after, spec.duration) = (self.after.unwrap_or(0), self.duration);
        (spec.count, spec.every, spec.probability) = (self.count, self.every, self.probability);
        spec
    }
}

/// What `--KIND TARGET=ARGUMENT` does.
pub(crate) fn effect(kind: &str, argument: Option<String>) -> Effect {
    match kind {
        "stop" => Effect::Stop,
        "drop" => Effect::Drop,
        "force" => Effect::Force(Value::Text(argument.unwrap_or_default())),
        "custom" => {
            let text = argument.unwrap_or_default();
            let (kind, argument) =
                text.split_once(':').map_or((&*text, None), |(kind, rest)| (kind, Some(rest)));
            Effect::Other { kind: kind.into(), argument: argument.map(Into::into) }
        }
        _ => Effect::Other { kind: kind.into(), argument },
    }
}

/// Whether `inject` has an option for a kind. Any other goes with `--custom`.
pub(crate) fn is_built_in(kind: &str) -> bool {
    HEADINGS.iter().flat_map(|(_, kinds)| *kinds).any(|(name, ..)| *name == kind)
}
