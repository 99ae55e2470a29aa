//! The library from outside.

mod diff;
mod habits;
mod round_trip;
mod schema;
mod spreadsheets;
mod veristand;
mod workbooks;

use avbus_exchange::{ImportError, Imported, Mapping};
use avbus_icd::Icd;
use avbus_icd::file::{Problems, Source};
use avbus_icd::schema::{afdx::Afdx, arinc429::Arinc429};

const EVERY_KEY: &str = include_str!("every_key.toml");

fn load(text: &str) -> Result<Icd, Problems> {
    Icd::load(
        &[Source::new("icd.toml", text)],
        &[&Afdx, &Arinc429, &avbus_sockets::Socket, &avbus_ed247::Signals],
    )
}

/// Imports a file called `S`, with the lines of a mapping file.
fn import(contents: impl AsRef<[u8]>, mapping: &str) -> Result<Imported, ImportError> {
    let folder = tempfile::tempdir().unwrap();
    let [file, mapping_file] = ["S", "mapping"].map(|name| folder.path().join(name));
    std::fs::write(&file, contents).unwrap();
    std::fs::write(&mapping_file, format!("format = 1\n{mapping}")).unwrap();
    avbus_exchange::import(file, &Mapping::read(mapping_file).unwrap_or_else(|problems| panic!("{problems}")))
}

fn changes(old: &Icd, new: &Icd) -> Vec<String> {
    avbus_exchange::diff(old, new).iter().map(ToString::to_string).collect()
}

/// Asserts that a file means the same as the buses in `toml`, and gives its notes.
#[track_caller]
fn imports_as(contents: impl AsRef<[u8]>, mapping: &str, toml: &str) -> String {
    let shown = String::from_utf8_lossy(contents.as_ref()).chars().take(400).collect::<String>();
    let imported = import(contents, mapping).unwrap_or_else(|error| panic!("{shown}\n{error}"));
    let expected = load(&format!("format = 1\nsut = 'S'\n{toml}")).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(changes(&expected, &imported.icd), [""; 0], "{shown}");
    imported.notes.iter().map(|note| format!("{note}\n")).collect()
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[track_caller]
fn is_refused(contents: impl AsRef<[u8]>, mapping: &str, cause: &str) {
    match import(contents, mapping) {
        Ok(imported) => panic!("no {cause:?}, but:\n{}", imported.toml),
        Err(error) => has(&error.to_string(), &[cause]),
    }
}

/// A TOML string.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.chars().map(|c| format!("\\U{:08X}", u32::from(c))).collect::<String>())
}
