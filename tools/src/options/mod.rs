//! Options that several verbs share.

mod model;
mod record;

use std::path::PathBuf;
use std::sync::{Arc, atomic::AtomicBool};

use avbus::verbs::assignment;
use avbus::{Builder, Failure, Part, Result, Role, Timing};
use clap::{Args, ValueEnum};
use signal_hook::consts::{SIGINT, SIGTERM};

pub use self::{model::ModelOptions, record::RecordOptions};

#[derive(Args, Clone)]
pub struct IcdOptions {
    /// The ICD of a SUT; repeat it for several
    #[arg(long, value_name = "FILE")]
    pub icd: Vec<PathBuf>,
    /// A bench file, which names ICDs and ports [default: $AVBUS_BENCH]
    #[arg(long, value_name = "FILE")]
    pub bench: Option<PathBuf>,
}

impl IcdOptions {
    pub fn apply(self, builder: Builder) -> Builder {
        let builder = self.icd.into_iter().fold(builder, Builder::icd);
        self.bench.into_iter().fold(builder, Builder::bench_file).bench_file_from_env()
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OtherRole {
    /// Send what is from-sut, and receive what is to-sut
    Sut,
    /// Receive both, and never transmit
    Monitor,
}

// What a bench is joined to.
#[derive(Args, Clone)]
pub struct RigOptions {
    #[command(flatten)]
    pub files: IcdOptions,
    /// Where a bus is: eth:IFA[,IFB], pcap:IFA[,IFB], bridge:DEVICE:txN or rxN, virtual[:NAME], switch or off.
    /// With none, every bus is virtual
    #[arg(long, value_name = "BUS=SPEC", value_parser = assignment)]
    pub port: Vec<(String, String)>,
    /// A second port for a bus, towards the aircraft. The bench forwards between the two, and faults act on that
    #[arg(long, value_name = "BUS=SPEC", value_parser = assignment)]
    pub inline: Vec<(String, String)>,
    /// Refuse virtual ports and stand-ins, for a run that must count as evidence [env: AVBUS_REAL]
    #[arg(long)]
    pub real: bool,
    /// How to wait for the next send on a real port
    #[arg(long, value_enum, default_value_t)]
    timing: Timing,
    /// Follow the clock of the emulator at this socket
    #[arg(long, value_name = "SOCKET")]
    pub clock: Option<PathBuf>,
    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub models: ModelOptions,
}

impl RigOptions {
    pub fn apply(self, builder: Builder) -> Builder {
        let builder = self.models.apply(self.files.apply(builder));
        let builder = self.port.iter().fold(builder, |builder, (bus, spec)| builder.port(bus, spec));
        let builder = self.inline.iter().fold(builder, |builder, (bus, spec)| builder.inline(bus, spec));
        let builder = self.clock.into_iter().fold(builder, Builder::clock);
        let builder = if self.real { builder.real() } else { builder };
        builder.timing(self.timing).seed(self.seed.unwrap_or(0))
    }
}

#[derive(Args)]
pub struct BenchOptions {
    #[command(flatten)]
    pub rig: RigOptions,
    /// Play another side than the SUT's surroundings
    #[arg(long = "as", value_name = "ROLE", ignore_case = true)]
    pub role: Option<OtherRole>,
    #[command(flatten)]
    pub recording: RecordOptions,
}

impl BenchOptions {
    /// The bench that these describe. SIGINT and SIGTERM stop it cleanly.
    pub fn apply(self, builder: Builder) -> Result<Builder> {
        let role = match self.role {
            None => Role::Tester,
            Some(OtherRole::Sut) => Role::Sut,
            Some(OtherRole::Monitor) => Role::Monitor,
        };
        Ok(self.recording.apply(self.rig.apply(builder)).role(role).stop_flag(stop_on_signals()?))
    }
}

/// A flag that SIGINT and SIGTERM set; a second one ends the process at once.
pub fn stop_on_signals() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())
            .and_then(|_| signal_hook::flag::register(signal, stop.clone()))
            .map_err(|error| Failure {
                part: Part::Runner,
                message: format!("cannot handle signals: {error}"),
            })?;
    }
    Ok(stop)
}
