//! Writes the typed handles of an ICD as Rust source.
//!
//! Most tests use the macro `avbus::handles!`. An ICD with a bus type of your own needs a build script, since only
//! there can your [`Schema`] run:
//!
//! ```no_run
//! # use avbus_codegen::icd::schema::arinc429::Arinc429 as Wiring;
//! avbus_codegen::Handles::new("gear.toml").bus_type(Wiring).build("gear");
//! ```
//!
//! The crate then has `include!(concat!(env!("OUT_DIR"), "/gear.rs"));` where it wants the module `gear`.

mod docs;
mod names;
mod tree;
mod values;

use std::path::{Path, PathBuf};
use std::{env, fs, slice};

/// The ICD model, for a [`Schema`] that a build script and a test share.
pub use avbus_icd as icd;
use avbus_icd::file::{Problems, Source};
use avbus_icd::schema::{afdx::Afdx, arinc429::Arinc429};
use avbus_icd::{Icd, Schema};
use avbus_sockets::Socket;

/// The handles of one ICD file, before they are written.
#[must_use = "nothing is written until `build` or `source` is called"]
pub struct Handles {
    icd: PathBuf,
    bus_types: Vec<BusType>,
}

struct BusType {
    schema: Box<dyn Schema>,
    /// The path of the type that adds its faults to a handle.
    faults: Option<String>,
}

impl Handles {
    /// Begins with the bus types that come with avbus.
    pub fn new(icd: impl AsRef<Path>) -> Self {
        Self { icd: icd.as_ref().into(), bus_types: Vec::new() }
            .bus_type_with_faults(Afdx, "::avbus::AfdxPart")
            .bus_type_with_faults(Arinc429, "::avbus::Arinc429Part")
            .bus_type_with_faults(Socket, "::avbus::SocketPart")
            .bus_type(avbus_ed247::Signals)
    }

    /// Adds a bus type of your own. Its handles offer the faults that every bus has.
    pub fn bus_type(mut self, schema: impl Schema + 'static) -> Self {
        self.bus_types.push(BusType { schema: Box::new(schema), faults: None });
        self
    }

    /// Adds a bus type that has faults of its own, as methods of the type whose path is `faults`, such as
    /// `"crate::Wired"`.
    ///
    /// Each bus, link and message that the bench sends then has a `Wired<H>` in place of its handle `H`. That type
    /// is `From<H>`, and derefs to `H`.
    pub fn bus_type_with_faults(mut self, schema: impl Schema + 'static, faults: &str) -> Self {
        self.bus_types.push(BusType { schema: Box::new(schema), faults: Some(faults.into()) });
        self
    }

    /// Reads the ICD, and gives what goes between the braces of its module.
    pub fn source(&self) -> Result<String, Problems> {
        let file = Source::read(&self.icd)?;
        let schemas: Vec<_> = self.bus_types.iter().map(|bus_type| &*bus_type.schema).collect();
        let icd = Icd::load(slice::from_ref(&file), &schemas)?;
        let faults = self
            .bus_types
            .iter()
            .filter_map(|bus_type| Some((bus_type.schema.name(), bus_type.faults.as_deref()?)))
            .collect();
        Ok(tree::write(&icd, &file, faults))
    }

    /// For a build script: writes `pub mod MODULE { … }` to `$OUT_DIR/MODULE.rs`, and has Cargo run the script again
    /// when the ICD changes. Any problem fails the build, with its file and line.
    pub fn build(self, module: &str) {
        println!("cargo::rerun-if-changed={}", self.icd.display());
        if let Err(problem) = self.write(module) {
            problem.lines().for_each(|line| println!("cargo::error={line}"));
        }
    }

    fn write(&self, module: &str) -> Result<(), String> {
        let folder = env::var_os("OUT_DIR").ok_or("OUT_DIR is not set: call `build` from a build script")?;
        let source = self.source().map_err(|problems| problems.to_string())?;
        let path = Path::new(&folder).join(format!("{module}.rs"));
        fs::write(&path, format!("pub mod {module} {{\n{source}}}\n"))
            .map_err(|error| format!("{} cannot be written: {error}", path.display()))
    }
}
