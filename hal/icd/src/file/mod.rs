//! Reading the files that users write, and saying where they are wrong.

mod problem;
mod table;

pub use problem::{Problem, Problems, Source};
pub use table::{Item, Table, read_toml};
