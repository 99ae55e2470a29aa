//! avbus from the outside. Tests that need tools besides Rust are ignored by `cargo test`; `tests/run` runs them.

mod analysis;
mod analysis_edges;
mod authoring;
mod bridge;
mod campaigns;
mod cli;
mod control_socket;
mod ed247;
mod end_system;
mod expectations;
mod extension;
mod fault_kinds;
mod fault_triggers;
mod faults;
mod icd_files;
mod in_line;
mod library;
mod models;
mod monitor;
mod outside_data;
mod recordings;
mod scenarios;
mod shared_bus;
mod sockets;
mod stimulation;
mod tables;
mod traffic;
mod typed;
mod wire;
mod words;
mod worked_examples;

use std::time::Duration;

use avbus::demo::{FlightWarning, ICD};
use avbus::{Bench, Builder, Report, Scenario, Unattended};
use avbus_tests::{capture::Capture, process::Desk};

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

fn desk() -> Desk {
    Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"))
}

/// The flight warning ICD with nothing at the far end.
fn alone() -> Builder {
    Bench::builder().icd_text("fws.toml", ICD)
}

/// The same with its SUT.
fn with_sut() -> Builder {
    alone().stand_in(FlightWarning::new)
}

/// Runs a scenario in virtual time, and returns its report and its recording.
fn play(builder: Builder, scenario: &str) -> (Report, Capture) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bench = builder.record(file.path()).hold().start().unwrap();
    let report =
        bench.run(&[Scenario::from_text("test", scenario)], None, &mut Unattended).unwrap().remove(0);
    bench.close().unwrap();
    (report, Capture::read(file.path()))
}

fn record(scenario: &str) -> Capture {
    play(alone(), scenario).1
}
