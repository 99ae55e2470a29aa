//! The file that says where the buses of one rig are.

use std::path::{Path, PathBuf};

use avbus_icd::file::{Item, Problems, Source, Table, read_toml};

use super::ports::PortChoice;
use super::sut_control::{Program, Ready};
use super::{Builder, SutControl};

#[derive(Default)]
pub(super) struct BenchFile {
    pub icds: Vec<PathBuf>,
    pub ports: Vec<PortChoice>,
    pub inline: Vec<PortChoice>,
    /// Each is the path of a bus or a message, and the name of its stream.
    pub streams: Vec<PortChoice>,
    pub sut: SutControl,
}

impl BenchFile {
    pub fn read(path: &Path) -> Result<Self, Problems> {
        let folder = path.parent().unwrap_or(Path::new(""));
        read_toml(&Source::read(path)?, |top| {
            top.allow(&[&["format", "icd", "ports", "inline", "streams", "sut"]]);
            let table = |key| top.get(key).and_then(|item| item.table());
            let icds =
                top.get("icd").and_then(|item| if item.is_text() { Some(vec![item]) } else { item.list() });
            let port = |item: Item<'_>| {
                Some(PortChoice {
                    bus: item.key().into(),
                    spec: item.text()?.into(),
                    place: Some(item.place()),
                })
            };
            let ports =
                |key| table(key).into_iter().flat_map(|ports| ports.items()).filter_map(port).collect();
            Self {
                icds: icds.into_iter().flatten().filter_map(|item| Some(folder.join(item.text()?))).collect(),
                ports: ports("ports"),
                inline: ports("inline"),
                streams: ports("streams"),
                sut: table("sut").map(|sut| read_sut(sut, folder)).unwrap_or_default(),
            }
        })
    }
}

impl Builder {
    /// The ICDs that its bench file names, if it has one.
    pub fn icds_of_bench_file(&self) -> Result<Vec<PathBuf>, Problems> {
        Ok(self.bench_file.as_deref().map(BenchFile::read).transpose()?.unwrap_or_default().icds)
    }
}

fn read_sut(table: Table<'_>, folder: &Path) -> SutControl {
    table.allow(&[&["setup", "reset", "ready"]]);
    let program = |key| {
        let item = table.get(key)?;
        let words: Option<Vec<_>> = item.list()?.iter().map(|word| word.text().map(String::from)).collect();
        if words.as_ref()?.is_empty() {
            item.problem(
                format!("`{key}` names no program"),
                "list the program and its arguments, as in [\"./power\", \"on\"]",
            );
        }
        Some(Program { words: words?, folder: folder.into() })
    };
    let ready = table.get("ready").and_then(|item| item.table()).and_then(|ready| {
        ready.allow(&[&["when", "within"]]);
        let (when, within) = (ready.require("when", "\"fresh(ALARMS)\""), ready.require("within", "\"30s\""));
        let (condition, within) =
            (when.and_then(|when| when.text()), within.and_then(|within| within.duration()));
        Some(Ready { condition: condition?.into(), within: within?, place: when?.place() })
    });
    SutControl { setup: program("setup"), reset: program("reset"), ready }
}
