//! The description of a bench.

use std::path::{Path, PathBuf};
use std::sync::{Arc, atomic::AtomicBool};
use std::time::Duration;

use avbus_drivers::{Ethernet, Transport, bridge::Bridge};
use avbus_engine::bus::{Afdx, Arinc429};
use avbus_engine::{BusType, Role};
use avbus_icd::file::{Problems, Source};
use avbus_icd::{Icd, Nanos, Reason, Refusal, Schema, time};

use super::bench_file::BenchFile;
use super::ports::{PortChoice, join};
use crate::equipment::Maker;
use crate::model::Models;
use crate::recordings::Replay;
use crate::run::{RecordSettings, Stop};
use crate::{Equipment, Result, Scenario, Timing, Wiring};

pub(super) enum IcdFile {
    Path(PathBuf),
    Text(Source),
}

/// Describes a bench, which [`Builder::start`] then runs.
///
/// With no port named, every bus is virtual and so is time. Nothing is opened that was not named.
#[must_use = "nothing runs until `start` is called"]
pub struct Builder {
    pub(super) icds: Vec<IcdFile>,
    /// What those come to, with shared buses joined, if that is known already.
    pub(super) joined_icd: Option<Arc<Icd>>,
    pub(super) bench_file: Option<PathBuf>,
    pub(crate) ports: Vec<PortChoice>,
    pub(super) inline: Vec<PortChoice>,
    pub(crate) role: Role,
    pub(super) hold: bool,
    pub(super) real: bool,
    pub(super) real_time: bool,
    pub(super) timing: Timing,
    pub(super) clock: Option<PathBuf>,
    pub(super) seed: u64,
    pub(crate) recording: RecordSettings,
    pub(crate) replay: Option<Replay>,
    pub(crate) models: Models,
    pub(super) socket: Option<PathBuf>,
    pub(super) duration: Option<Nanos>,
    pub(super) stop: Stop,
    pub(crate) stand_in: Option<Maker>,
    pub(super) scenarios: Vec<Scenario>,
    pub(crate) bus_types: Vec<Arc<dyn BusType>>,
    pub(super) transports: Vec<Arc<dyn Transport>>,
}

impl Default for Builder {
    fn default() -> Self {
        let bus_types: Vec<Arc<dyn BusType>> = vec![Arc::new(Afdx), Arc::new(Arinc429)];
        let transports: Vec<Arc<dyn Transport>> =
            vec![Arc::new(Ethernet::Raw), Arc::new(Ethernet::Libpcap), Arc::new(Bridge::default())];
        Self {
            icds: Vec::new(),
            joined_icd: None,
            bench_file: None,
            ports: Vec::new(),
            inline: Vec::new(),
            role: Role::Tester,
            hold: false,
            real: false,
            real_time: false,
            timing: Timing::Sleep,
            clock: None,
            seed: 0,
            recording: RecordSettings::default(),
            replay: None,
            models: Models::default(),
            socket: None,
            duration: None,
            stop: Stop::never(),
            stand_in: None,
            scenarios: Vec::new(),
            bus_types: [bus_types, avbus_ed247::bus_types(), avbus_sockets::bus_types()].concat(),
            transports: [transports, avbus_ed247::transports(), avbus_sockets::transports()].concat(),
        }
    }
}

impl Builder {
    /// Adds the ICD of one SUT. Any that is added replaces those of the bench file.
    pub fn icd(mut self, path: impl AsRef<Path>) -> Self {
        self.icds.push(IcdFile::Path(path.as_ref().into()));
        self
    }

    /// Adds an ICD that is in memory, under a name for messages.
    pub fn icd_text(mut self, name: &str, text: &str) -> Self {
        self.icds.push(IcdFile::Text(Source::new(name, text)));
        self
    }

    /// Takes ICDs, ports and the SUT's commands from a bench file.
    pub fn bench_file(self, path: impl AsRef<Path>) -> Self {
        Self { bench_file: Some(path.as_ref().into()), ..self }
    }

    /// Takes the bench file that `AVBUS_BENCH` names, if it is set and no other was given.
    pub fn bench_file_from_env(self) -> Self {
        let named = std::env::var_os("AVBUS_BENCH").filter(|path| !path.is_empty());
        Self { bench_file: self.bench_file.or(named.map(Into::into)), ..self }
    }

    /// Says where a bus is, as `--port BUS=SPEC` does. This overrides the bench file.
    pub fn port(mut self, bus: &str, spec: &str) -> Self {
        self.ports.push(PortChoice { bus: bus.into(), spec: spec.into(), place: None });
        self
    }

    /// Names a second port for a bus, towards the aircraft, as `--inline BUS=SPEC` does. The bench then forwards between the two.
    pub fn inline(mut self, bus: &str, spec: &str) -> Self {
        self.inline.push(PortChoice { bus: bus.into(), spec: spec.into(), place: None });
        self
    }

    /// Chooses which side of the buses the bench plays.
    pub fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Keeps the bench silent until [`Bench::start`](crate::Bench::start), so that the first messages can be set.
    pub fn hold(self) -> Self {
        Self { hold: true, ..self }
    }

    /// Refuses virtual ports and stand-ins, for a run that must count as evidence. `AVBUS_REAL` does so too.
    pub fn real(self) -> Self {
        Self { real: true, ..self }
    }

    /// Runs in real time even if no port is real.
    pub fn real_time(self) -> Self {
        Self { real_time: true, ..self }
    }

    /// Chooses how the wire thread waits.
    pub fn timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    /// Follows the clock of an emulator, in place of the machine's; see [`Clock::follow`](avbus_drivers::Clock::follow).
    pub fn clock(self, socket: impl AsRef<Path>) -> Self {
        Self { clock: Some(socket.as_ref().into()), ..self }
    }

    /// Chooses the seed of every random choice; 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Records traffic, commands and faults to a new pcapng file.
    pub fn record(mut self, path: impl AsRef<Path>) -> Self {
        self.recording.path = Some(path.as_ref().into());
        self
    }

    /// Holds the recording back until an expression first becomes true, and keeps what came up to `before` that.
    pub fn record_when(mut self, condition: impl Into<String>, before: Duration) -> Self {
        self.recording.trigger = Some((condition.into(), time::from_duration(before)));
        self
    }

    /// Ends the recording this long after its trigger or, without one, after the bench began. The bench goes on.
    pub fn record_for(mut self, duration: Duration) -> Self {
        self.recording.duration = Some(time::from_duration(duration));
        self
    }

    /// Records to numbered files of up to `bytes` each, `NAME-0001.pcapng` and so on, and keeps all of them or the
    /// latest so many.
    pub fn record_rotating(mut self, bytes: u64, keep: Option<u64>) -> Self {
        (self.recording.size, self.recording.keep) = (Some(bytes), keep);
        self
    }

    /// Lets the recording replace an existing file.
    pub fn overwrite(mut self) -> Self {
        self.recording.overwrite = true;
        self
    }

    /// Sends a capture, from the moment that the bench starts. On the buses that it has, it takes the place of all
    /// that the bench would send; faults act on it. A [`port`](Builder::port) `capture:…` or `ch10:…` says where a
    /// bus is in it, beside the port that says where it goes.
    pub fn replay(self, replay: impl Into<Replay>) -> Self {
        Self { replay: Some(replay.into()), ..self }
    }

    /// Listens on a control socket, for `busctl` and [`Bench::connect`](crate::Bench::connect). This means real time.
    pub fn listen(self, socket: impl AsRef<Path>) -> Self {
        Self { socket: Some(socket.as_ref().into()), ..self }
    }

    /// Stops the bench this long after its `setup`. Nothing is sent from then on.
    pub fn duration(self, duration: Duration) -> Self {
        Self { duration: Some(time::from_duration(duration)), ..self }
    }

    /// Stops the bench when `flag` becomes true, as a signal handler may make it.
    pub fn stop_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.stop.flag = flag;
        self
    }

    /// Lets Rust code stand in for the SUT: at the far end of virtual buses or, with [`Role::Sut`], on real ports.
    pub fn stand_in<E: Equipment>(self, make: impl FnOnce(&mut Wiring<'_>) -> Result<E> + 'static) -> Self {
        Self { stand_in: Some(Box::new(|wiring| Ok(Box::new(make(wiring)?)))), ..self }
    }

    /// Makes [`Builder::start`] refuse these scenarios' mistakes before it creates a recording or powers the SUT.
    pub fn vet(self, scenarios: &[Scenario]) -> Self {
        Self { scenarios: scenarios.into(), ..self }
    }

    /// Adds a bus type of your own.
    pub fn bus_type(mut self, bus_type: impl BusType + 'static) -> Self {
        self.bus_types.push(Arc::new(bus_type));
        self
    }

    /// Adds a kind of port of your own.
    pub fn transport(mut self, transport: impl Transport + 'static) -> Self {
        self.transports.push(Arc::new(transport));
        self
    }

    /// Reads and checks the bench file and the ICDs, and opens nothing else.
    pub fn load_icd(mut self) -> Result<Icd> {
        // A bench file's ports say which buses are shared, but need not suit an ICD that replaces its own.
        let replaced = !self.icds.is_empty();
        let (icd, file) = self.load()?;
        join(icd, [if replaced { &[] } else { &file.ports }, &self.ports], &self)
    }

    /// Reads and checks one ICD file by itself, with the bus types that this builder knows.
    pub fn read_icd(&self, path: impl AsRef<Path>) -> Result<Icd> {
        Ok(Icd::load(&[Source::read(path.as_ref())?], &self.schemas())?)
    }

    pub(crate) fn names_an_icd(&self) -> bool {
        !self.icds.is_empty() || self.bench_file.is_some()
    }

    pub(crate) fn load_if_named(&mut self) -> Result<Option<Icd>> {
        self.names_an_icd().then(|| self.load_named()).transpose()
    }

    /// The ICDs as they are written, with no buses joined.
    pub(crate) fn load_named(&mut self) -> Result<Icd> {
        Ok(self.load()?.0)
    }

    pub(super) fn schemas(&self) -> Vec<&dyn Schema> {
        self.bus_types.iter().map(|bus_type| &**bus_type as &dyn Schema).collect()
    }

    pub(super) fn read_bench_file(&self) -> Result<BenchFile> {
        Ok(self.bench_file.as_deref().map(BenchFile::read).transpose()?.unwrap_or_default())
    }

    pub(super) fn load(&mut self) -> Result<(Icd, BenchFile)> {
        let mut file = self.read_bench_file()?;
        if self.icds.is_empty() {
            self.icds.extend(file.icds.drain(..).map(IcdFile::Path));
        }
        if self.icds.is_empty() {
            return Err(Refusal::new(Reason::Unknown, "no ICD is named")
                .hint("add --icd FILE, or --bench FILE")
                .into());
        }
        let (mut sources, mut problems) = (Vec::new(), Vec::new());
        for icd in self.icds.drain(..) {
            match icd {
                IcdFile::Text(source) => sources.push(source),
                IcdFile::Path(path) => Source::read(&path)
                    .map_or_else(|more| problems.extend(more.0), |source| sources.push(source)),
            }
        }
        let icd = Icd::load(&sources, &self.schemas()).map_err(|more| problems.extend(more.0));
        match icd {
            Ok(icd) if problems.is_empty() => Ok((icd, file)),
            _ => Err(Problems(problems).into()),
        }
    }
}
