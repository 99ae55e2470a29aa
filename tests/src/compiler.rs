//! The compiler and rustdoc, on a user's source.
//!
//! They are run on the libraries that this program was linked with, since a Cargo project would build all those again.

use std::{env, fs, path::Path, path::PathBuf};

use crate::process::{Desk, Ran, output};

/// Runs a tool of this toolchain on `source`.
pub fn compile(desk: &Desk, tool: &str, arguments: &str, source: &str) -> Ran {
    let libraries = env::current_exe().unwrap().with_file_name("");
    let is_avbus = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libavbus-") && name.ends_with(".rlib")
    };
    // Any newer than this test's own differs only in its features.
    let builds = fs::read_dir(&libraries).unwrap().map(|entry| entry.unwrap().path()).filter(is_avbus);
    let avbus = builds.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap();

    desk.write("user.rs", source);
    let beside_cargo = Path::new(env!("CARGO")).with_file_name(tool);
    let program = if beside_cargo.exists() { beside_cargo } else { tool.into() };
    let mut command = desk.tool(program, &format!("user.rs --edition 2024 --crate-type lib {arguments}"));
    command.arg("-L").arg(libraries).arg("--extern").arg(format!("avbus={}", avbus.display()));
    output(command.env("CARGO_MANIFEST_DIR", desk.path("")))
}
