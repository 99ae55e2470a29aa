//! The verbs that act on a running bench, spelt the same on `busctl`'s command line and in a scenario.

mod inject;
mod kinds;
mod stimulate;
mod usage;

use std::{ffi::OsString, fs::File, io::Read, net::SocketAddrV4, path::Path, path::PathBuf};

use avbus_engine::{CheckSpec, Command, Faults, Target, Window};
use avbus_icd::{Nanos, Reason, Refusal, Status, Value, time};
use clap::{ArgGroup, Subcommand};

pub use self::inject::Inject;
pub(crate) use self::inject::{effect, is_built_in};
pub use self::stimulate::Stimulate;
pub use self::usage::refusal;

/// More than any message holds, so that the bench can name the real limit.
const MAX_PAYLOAD_BYTES: u64 = 1 << 20;

/// A verb with its arguments.
#[derive(Clone, Debug, Subcommand)]
#[non_exhaustive]
pub enum Verb {
    /// Read a parameter as it was last on the wire
    Get {
        /// The parameter; leading segments may be left out
        path: String,
    },
    /// Give parameters a value, from their message's next turn on
    Set {
        /// The parameter, or a glob
        path: String,
        /// A number in the parameter's unit, a name from its `values`, true or false
        #[arg(required_unless_present = "status")]
        value: Option<String>,
        /// normal (the default), ncd, test, failure or no-data
        #[arg(long)]
        status: Option<Status>,
    },
    /// Send a message once: as its parameters are set, or with a given payload
    Send {
        /// The message; with --raw, the bus
        message: String,
        /// Send the bytes as a whole frame without its FCS, or as a word, exactly as they are
        #[arg(long, requires = "bytes", conflicts_with = "to")]
        raw: bool,
        /// The one AFDX network that a raw frame leaves by
        #[arg(long, requires = "raw")]
        network: Option<String>,
        /// The payload in hex
        #[arg(long, value_name = "BYTES", group = "bytes")]
        hex: Option<String>,
        /// A file that holds the payload
        #[arg(long, group = "bytes")]
        file: Option<PathBuf>,
        /// Where it goes, from a SAP port
        #[arg(long, value_name = "IP:PORT")]
        to: Option<SocketAddrV4>,
    },
    /// Make parameters follow a waveform
    #[command(
        subcommand_value_name = "WAVEFORM",
        subcommand_help_heading = "Waveforms",
        disable_help_subcommand = true
    )]
    Stimulate(Box<Stimulate>),
    /// Add a fault to what this bench sends or forwards
    Inject(Box<Inject>),
    /// Start the faults that were injected with --arm, all at one instant
    Trigger {
        /// Only those of this id or name
        fault: Option<String>,
    },
    /// List the faults and how many messages each has hit
    Faults {
        /// Include those that have ended
        #[arg(long)]
        all: bool,
    },
    /// End faults
    #[command(group = ArgGroup::new("which").required(true))]
    Clear {
        /// The fault's id or name
        #[arg(group = "which")]
        fault: Option<String>,
        /// Every fault; in a scenario, every one of its own
        #[arg(long, group = "which")]
        all: bool,
    },
    /// Check that a condition becomes true, or stays true
    #[command(group = ArgGroup::new("window").required(true))]
    Expect {
        /// An expression, such as 'ENG_FIRE and N1 < 20', or 'no protocol violations'
        #[arg(required = true, value_name = "EXPR")]
        words: Vec<String>,
        /// It becomes true within this time
        #[arg(long, value_name = "D", value_parser = duration, group = "window")]
        within: Option<Nanos>,
        /// …and not before this time
        #[arg(long, value_name = "D", value_parser = duration, conflicts_with = "duration")]
        not_before: Option<Nanos>,
        /// It stays true for this time
        #[arg(long = "for", value_name = "D", value_parser = duration, group = "window")]
        duration: Option<Nanos>,
    },
    /// Show the counters, protocol violations, and why traffic matched nothing in the ICD
    Status {
        /// Show the counters of each link and network instead
        #[arg(long)]
        links: bool,
    },
    /// Reset this bench's end of links: it sends from number 0, and takes any number next
    Restart {
        /// A SUT, bus or link, or a glob
        path: String,
    },
    /// Let a bench that was started with --hold begin to send
    Start,
}

/// Reads a duration with its unit, for clap.
pub fn duration(text: &str) -> Result<Nanos, Refusal> {
    time::parse(unshielded(text))
}

/// Reads `NAME=VALUE`, for clap.
pub fn assignment(text: &str) -> Result<(String, String), Refusal> {
    let (name, value) = text
        .split_once('=')
        .ok_or_else(|| Refusal::new(Reason::Syntax, "it needs an `=`, with no spaces around it"))?;
    Ok((name.into(), value.into()))
}

fn number(text: &str) -> Result<f64, Refusal> {
    let number = Value::parse_number(unshielded(text)).and_then(|value| value.as_f64());
    number.ok_or_else(|| Refusal::new(Reason::Syntax, "it is not a finite number with a decimal point"))
}

/// A zero-width space. Any other mark would show in clap's messages.
const SHIELD: char = '\u{200B}';

/// Keeps clap from taking `-5`, `-1e-3` or `-EGT > 0)` for options: no verb has a short option but `-h`, `-V` and `-o`.
pub fn shield_minus(word: impl Into<OsString>) -> OsString {
    let word = word.into();
    match word.to_str() {
        Some(text)
            if text.starts_with('-')
                && !text.starts_with("--")
                && !["-", "-h", "-V", "-o"].contains(&text) =>
        {
            format!("{SHIELD}{text}").into()
        }
        _ => word,
    }
}

pub(crate) fn unshielded(word: &str) -> &str {
    word.strip_prefix(SHIELD).unwrap_or(word)
}

/// Several words as the one text that they were before the shell or the scenario split them.
pub(crate) fn joined(words: &[String]) -> String {
    words.iter().map(|word| unshielded(word)).collect::<Vec<_>>().join(" ")
}

impl Verb {
    /// The command that it stands for. Files are found from `folder`.
    pub fn command(&self, folder: &Path) -> Result<Command, Refusal> {
        Ok(match self {
            Self::Get { path } => Command::Get(target(path)),
            Self::Set { path, value, status } => Command::Set {
                target: target(path),
                value: value.as_deref().map(|value| Value::Text(unshielded(value).into())),
                status: *status,
            },
            Self::Send { message, raw, network, hex, file, to } => {
                let from_file = file.as_ref().map(|file| read_payload(&folder.join(file))).transpose()?;
                match (target(message), from_file.or(hex.clone())) {
                    (target, Some(hex)) if *raw => Command::SendRaw { target, hex, network: network.clone() },
                    (target, hex) => Command::Send { target, hex, to: *to },
                }
            }
            Self::Stimulate(stimulate) => stimulate.command(folder)?,
            Self::Inject(inject) => Command::Inject(inject.spec()),
            Self::Trigger { fault } => Command::Trigger(fault.clone().map_or(Faults::All, Faults::Label)),
            Self::Faults { .. } => Command::Faults(Faults::All),
            Self::Clear { fault, .. } => Command::Clear(fault.clone().map_or(Faults::All, Faults::Label)),
            Self::Expect { words, within, not_before, duration } => {
                let within =
                    || Window::Within { limit: within.unwrap_or(0), not_before: not_before.unwrap_or(0) };
                Command::Check(CheckSpec {
                    condition: joined(words),
                    window: duration.map_or_else(within, Window::For),
                })
            }
            Self::Status { links } => {
                if *links {
                    Command::Links
                } else {
                    Command::Status
                }
            }
            Self::Restart { path } => Command::Restart(target(path)),
            Self::Start => Command::Start,
        })
    }
}

fn target(path: &str) -> Target {
    unshielded(path).into()
}

fn read_payload(path: &Path) -> Result<String, Refusal> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_PAYLOAD_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 <= MAX_PAYLOAD_BYTES => Ok(hex::encode(bytes)),
        Ok(_) => {
            Err(Refusal::new(Reason::OutOfRange, format!("{} is larger than any message", path.display())))
        }
        Err(error) => {
            Err(Refusal::new(Reason::Unknown, format!("{} cannot be read: {error}", path.display())))
        }
    }
}
