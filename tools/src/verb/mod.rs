//! One file for each verb; those that are a single command to a running bench share `on_bench`.

pub mod analyze;
pub mod bridge;
pub mod campaign;
pub mod check;
pub mod demo;
mod diagram;
pub mod dump;
pub mod icd_files;
pub mod list;
pub mod model;
pub mod monitor;
pub mod on_bench;
pub mod receive;
pub mod recordings;
pub mod run;
pub mod serve;
mod status;
mod table;
