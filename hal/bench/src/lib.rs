//! Drive and break the buses of an avionics computer by the names in its ICD.
//!
//! A [`Bench`] sends what the system under test (SUT) receives, and receives what it sends. With no port named it
//! runs in virtual time, where an [`Equipment`] can stand in for the SUT. The same calls work on real ports, and on
//! a bench that `busctl serve` runs.
//!
//! ```
//! use std::time::Duration;
//!
//! use avbus::{Bench, demo};
//!
//! let bench = Bench::builder().icd_text("fws.toml", demo::ICD).stand_in(demo::FlightWarning::new).start()?;
//! bench.tx_param::<f64>("AIRSPEED")?.set(360.0)?;
//! bench.expect("OVERSPEED").within(Duration::from_millis(300))?;
//!
//! let silence = bench.tx_bus("AFDX1")?.stop().inject()?;
//! bench.expect("DETECTION_LOST").within(Duration::from_millis(200))?;
//! drop(silence);
//! bench.finish()?;
//! # Ok::<(), avbus::Error>(())
//! ```

mod analysis;
mod bench;
pub mod campaign;
mod connection;
pub mod control;
pub mod demo;
mod equipment;
mod error;
mod handle;
pub mod model;
pub mod recordings;
mod report;
mod run;
mod scenario;
mod session;
mod setup;
pub mod signal;
mod table;
pub mod testing;
pub mod typed;
pub mod verbs;

/// For adding a port of your own.
pub use avbus_drivers as drivers;
/// ED-247 links.
pub use avbus_ed247 as ed247;
/// For adding a bus type of your own, and for the parts of a [`Command`].
pub use avbus_engine as engine;
pub use avbus_engine::{
    BenchStatus, BusStatus, Command, FaultId, FaultReport, FaultState, LatestMessage, LinkStatus,
    NO_VIOLATIONS, Outcome, Point, Received, Reply, Role, SutKind, Verdict, Waveform,
};
/// The ICD model.
pub use avbus_icd as icd;
pub use avbus_icd::file::{Problem, Problems};
pub use avbus_icd::{Reason, Refusal, Status, Value};
pub use avbus_macros::handles;
/// Buses of UDP and TCP messages.
pub use avbus_sockets as sockets;

pub use analysis::Analysis;
pub use bench::Bench;
pub use equipment::{Equipment, Inbox, Input, Io, Outbox, Output, Watch, Wiring};
pub use error::{Error, Failure, Part, Result};
pub use handle::{
    AfdxPart, Arinc429Part, Bus, Condition, Direction, Expectation, Fault, FaultGuard, Link, Message, Param,
    ParamValue, Reaction, Reading, Rx, SocketPart, Sut, Tx,
};
pub use report::{Checked, Report, ReportFiles, Results, Usage};
pub use run::Timing;
pub use scenario::{Operator, Progress, Scenario, Unattended};
pub use setup::Builder;
pub use table::read_table;
