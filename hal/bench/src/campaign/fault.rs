//! One fault of a run, as a command and as a scenario's line.

use std::fmt;

use avbus_engine::FaultSpec;
use avbus_icd::time::{MICROSECOND, MILLISECOND, SECOND};
use avbus_icd::{Element, Nanos};

use crate::verbs::{effect, is_built_in};

/// A fault that the ICD allows, with no time yet.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub element: Element,
    pub path: String,
    pub kind: &'static str,
    pub argument: Option<String>,
    pub network: Option<&'static str>,
    /// For how long it is worth trying, the shortest first.
    pub lengths: Vec<Length>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Length {
    OneHit,
    For(Nanos),
    ToTheEnd,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Planted {
    pub entry: Entry,
    pub after: Nanos,
    pub length: Length,
}

/// A duration as it is typed, with nothing rounded off.
pub(super) fn typed(duration: Nanos) -> String {
    let units = [(SECOND, "s"), (MILLISECOND, "ms"), (MICROSECOND, "us")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| duration.is_multiple_of(*size)).unwrap_or((1, "ns"));
    format!("{}{unit}", duration / size)
}

impl Entry {
    pub fn spec(&self) -> FaultSpec {
        let mut spec = FaultSpec::new(self.path.as_str().into(), effect(self.kind, self.argument.clone()));
        spec.network = self.network.map(Into::into);
        spec
    }

    /// The matrix's column for it.
    pub fn column(&self) -> String {
        self.network.map_or(self.kind.into(), |network| format!("{} {network}", self.kind))
    }
}

impl Planted {
    pub fn spec(&self) -> FaultSpec {
        let mut spec = self.entry.spec();
        spec.after = self.after;
        match self.length {
            Length::OneHit => spec.count = Some(1),
            Length::For(duration) => spec.duration = Some(duration),
            Length::ToTheEnd => {}
        }
        spec
    }
}

impl fmt::Display for Planted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Entry { path, kind, argument, network, .. } = &self.entry;
        let with = |sign| argument.as_ref().map(|argument| format!("{sign}{argument}")).unwrap_or_default();
        let (kind, target) = match is_built_in(kind) {
            true => (*kind, format!("{path}{}", with('='))),
            false => ("custom", format!("{path}={kind}{}", with(':'))),
        };
        let is_plain = target.chars().all(|c| c.is_ascii_alphanumeric() || "_/:=.-+".contains(c));
        let quoted = if is_plain { None } else { shlex::try_quote(&target).ok() };
        write!(f, "inject --{kind} {}", quoted.as_deref().unwrap_or(&target))?;
        network.iter().try_for_each(|network| write!(f, " --network {network}"))?;
        write!(f, " --after {}", typed(self.after))?;
        match self.length {
            Length::OneHit => write!(f, " --count 1"),
            Length::For(duration) => write!(f, " --for {}", typed(duration)),
            Length::ToTheEnd => Ok(()),
        }
    }
}
