//! Clap's errors, for words that did not come from a shell.

use avbus_icd::{Reason, Refusal};
use clap::error::{ContextKind, ErrorKind};

use super::unshielded;

/// Keeps clap's first paragraph and its tip, without the usage that is meant for a shell.
pub fn refusal(error: &clap::Error) -> Refusal {
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return Refusal::new(Reason::Syntax, "this command lacks its arguments");
    }
    let text = error.to_string();
    let lines = || text.trim_start_matches("error: ").lines().map(str::trim);
    let first_paragraph = lines().take_while(|line| !line.is_empty() && !line.starts_with("hint: "));
    let culprit = [ContextKind::InvalidValue, ContextKind::InvalidSubcommand, ContextKind::InvalidArg]
        .into_iter()
        .find_map(|kind| error.get(kind));
    Refusal {
        reason: Reason::Syntax,
        message: first_paragraph.collect::<Vec<_>>().join(" "),
        hint: lines()
            .find_map(|line| line.strip_prefix("tip: ").or(line.strip_prefix("hint: ")))
            .map(Into::into),
        culprit: culprit
            .map(|culprit| unshielded(&culprit.to_string()).split(" <").next().unwrap_or_default().into())
            .filter(|culprit: &String| !culprit.is_empty()),
    }
}
