//! Why a name, a value or a command was not accepted.

use serde::{Deserialize, Serialize};

/// The kind of a [`Refusal`], for programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// The text cannot be read.
    Syntax,
    /// Nothing has that name.
    Unknown,
    /// Several things have that name.
    Ambiguous,
    /// The thing named is of another kind or type.
    WrongType,
    /// It travels the other way.
    WrongDirection,
    /// A number does not fit.
    OutOfRange,
    /// The bus, the port or the bench cannot do that.
    Unsupported,
    /// It contradicts something else that was asked for.
    Conflict,
}

/// Bad input, refused before it had any effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}{}", hint.as_ref().map(|hint| format!("\n  hint: {hint}")).unwrap_or_default())]
pub struct Refusal {
    /// Its kind.
    pub reason: Reason,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The piece of the input that is to blame, so that it can be pointed at.
    pub culprit: Option<String>,
}

impl Refusal {
    /// A refusal without a hint.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), hint: None, culprit: None }
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Adds the piece of the input that is to blame.
    #[must_use]
    pub fn blame(self, culprit: impl Into<String>) -> Self {
        Self { culprit: Some(culprit.into()), ..self }
    }
}

/// The candidate most like `word`, if any is like it at all.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The cost grows with the word's length, and no long word is a slip of the keys.
    let word: String = word.to_lowercase().chars().take(200).collect();
    let scored = candidates.into_iter().map(|name| (strsim::jaro_winkler(&word, &name.to_lowercase()), name));
    let alike = scored.filter(|&(score, _)| score > 0.75);
    alike.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, name)| name)
}

/// A hint for a `word` that is none of `known`: the nearest one, or else the choice.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there is none to choose from".into(),
        None => format!("choose from {}", list(known.into_iter(), 20)),
    }
}

/// Joins the first `most` items, and counts the rest.
pub(crate) fn list(items: impl ExactSizeIterator<Item = impl ToString>, most: usize) -> String {
    let rest = items.len().saturating_sub(most);
    let shown = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if rest == 0 { shown } else { format!("{shown} and {rest} more") }
}
