//! What a campaign tries, and how it judges a run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use avbus_icd::file::{Item, Problems, Source, read_toml};
use serde::Serialize;

/// What a campaign tries. The default is every fault that a receiver could notice, once at each instant and length.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Settings {
    /// Only the elements that match these paths or globs, and those beneath them.
    pub targets: Vec<String>,
    /// Only these kinds of fault.
    pub kinds: Vec<String>,
    /// Also the faults that give a value which looks valid.
    pub lies: bool,
    /// When faults start; by default, at four instants spread over the scenario.
    pub instants: Vec<Duration>,
    /// At most so many runs with one fault, chosen by the seed.
    pub budget: Option<u64>,
    /// So many more runs with two faults, chosen by the seed.
    pub pairs: u64,
    /// The condition by which the SUT says that it has noticed a fault.
    pub detected: Option<String>,
    /// How soon after the fault's start it must say so; by default, a second.
    pub within: Option<Duration>,
    /// The scenario that brings a real SUT back after each run, and checks that it is well.
    #[serde(skip)]
    pub reset: Option<PathBuf>,
}

impl Settings {
    /// Reads a TOML file that has `format = 1` and any of these fields, with durations as in an ICD.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Problems> {
        let path = path.as_ref();
        read_toml(&Source::read(path)?, |top| {
            top.allow(&[&[
                "format", "targets", "kinds", "lies", "instants", "budget", "pairs", "detected", "within",
                "reset",
            ]]);
            let list = |key| {
                top.get(key).and_then(|item| if item.is_text() { Some(vec![item]) } else { item.list() })
            };
            let items = |key| list(key).into_iter().flatten();
            let text = |item: Item<'_>| item.text().map(String::from);
            let duration = |item: Item<'_>| item.duration().map(Duration::from_nanos);
            let count = |key| top.get(key).and_then(|item| item.integer(0..=u64::MAX));
            Self {
                targets: items("targets").filter_map(text).collect(),
                kinds: items("kinds").filter_map(text).collect(),
                lies: top.get("lies").and_then(|item| item.flag()).unwrap_or(false),
                instants: items("instants").filter_map(duration).collect(),
                budget: count("budget"),
                pairs: count("pairs").unwrap_or(0),
                detected: top.get("detected").and_then(text),
                within: top.get("within").and_then(duration),
                reset: top.get("reset").and_then(text).map(|name| path.with_file_name(name)),
            }
        })
    }
}
