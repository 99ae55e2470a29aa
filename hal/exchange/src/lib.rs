//! ICDs to and from other people's files and tools.
//!
//! [`import`] reads spreadsheets and NI VeriStand's parameter files, and [`export`] writes spreadsheets that import
//! back to the same ICD. [`diff`] compares two revisions. [`json_schema`] serves editors, and [`dissector`] Wireshark.

mod column;
mod diff;
mod dissector;
mod export;
mod import;
mod json_schema;
mod settings;
mod text;

pub use diff::{Change, ChangeKind, Difference, diff};
pub use dissector::dissector;
pub use export::{Format, export};
pub use import::{ImportError, Imported, Mapping, Remark, import};
pub use json_schema::json_schema;
