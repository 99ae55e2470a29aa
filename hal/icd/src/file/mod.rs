//! Reading the files that users write, and saying where they are wrong.

pub mod cell;
mod csv;
mod problem;
mod table;

pub use self::csv::{Csv, Row, decode_text};
pub use problem::{Problem, Problems, Source, read_bytes};
pub use table::{Item, Table, read_toml};
