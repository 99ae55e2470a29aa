//! What the end-to-end tests and the benchmarks share.

pub mod capture;
pub mod compiler;
pub mod cpu;
pub mod forge;
pub mod icd;
pub mod network;
pub mod pico;
pub mod process;
pub mod scope;
pub mod terminal;

/// One millisecond in nanoseconds.
pub const MS: u64 = 1_000_000;

/// The Rust in the manual is compiled and run.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/handles.md")]
#[doc = include_str!("../../docs/library.md")]
#[doc = include_str!("../../docs/models.md")]
#[doc = include_str!("../../docs/recordings.md")]
#[doc = include_str!("../../docs/sockets.md")]
#[doc = include_str!("../../docs/stimulation.md")]
#[doc = include_str!("../../docs/writing-tests.md")]
struct Manual;
