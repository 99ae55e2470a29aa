//! Starting a bench: first all that can be refused, then the ports, and last the SUT.

use std::sync::Arc;

use avbus_drivers::{Clock, VirtualPort};
use avbus_engine::{BusSetup, Command, Config, End, Engine, Owner, PortTraits, Role};
use avbus_icd::{Icd, Lanes, Reason, Refusal};

use super::bench_file::BenchFile;
use super::ports::{Context, Port, PortChoice, PortKind, join, layered, stream_names};
use super::{Builder, SutControl, real_is_demanded, refuse_unless_real};
use crate::connection::Mode;
use crate::control::Listener;
use crate::recordings::replay::Cue;
use crate::run::{Attached, Station};
use crate::{Bench, Result, Scenario};

type Drivers = Vec<Attached>;

impl Builder {
    /// Opens the ports, runs the bench file's `setup` and, unless the bench is held, begins to send and waits for
    /// the SUT to be `ready`.
    pub fn start(mut self) -> Result<Bench> {
        let mut cue = Cue::take(&mut self)?;
        let (icd, file) = self.icd_and_file(cue.as_mut())?;
        let chosen = layered(&icd, [&file.ports, &self.ports])?;
        let sends_all = cue.as_ref().is_some_and(Cue::is_both_ways);
        let replay = cue.map(|cue| cue.load(&icd)).transpose()?;
        let (bus_types, transports) = (&self.bus_types, &self.transports);
        let streams = &stream_names(&icd, &file.streams)?;
        let context = Context { icd: &icd, role: self.role, sends_all, bus_types, transports, streams };
        let ports = context.assign(&chosen, [&file.inline, &self.inline])?;
        let replayed = |bus| replay.as_ref().and_then(|replay| replay.on(bus, self.role));
        if ports
            .iter()
            .zip(icd.buses())
            .any(|(port, (id, _))| port.inline.is_some() && replayed(id).is_some())
        {
            return Err(Refusal::new(Reason::Conflict, "a bus cannot be both in line and replayed").into());
        }
        let real_ports = ports.iter().any(|port| matches!(port.kind, PortKind::Real(..)));
        self.check_roles(&ports, real_ports)?;
        // A second bench on the same socket must be refused before it touches a port or a recording.
        let listener = self.socket.as_deref().map(Listener::bind).transpose()?;

        let clock = self.clock.as_deref().map_or_else(|| Ok(Clock::start()), Clock::follow)?;
        let (mut drivers, mut far_ends, mut buses) = (Drivers::new(), Drivers::new(), Vec::new());
        let mut second_ports = Drivers::new();
        for (Port { spec, bus_type, kind, inline }, (id, bus)) in ports.into_iter().zip(icd.buses()) {
            let mut driver = match kind {
                PortKind::Real(transport, request) => transport.open(&request, clock.clone())?,
                PortKind::Off | PortKind::Virtual(_) => {
                    let mut port = VirtualPort::unconnected(Lanes::first(if matches!(kind, PortKind::Off) {
                        0
                    } else {
                        bus.lanes.len()
                    }));
                    if let PortKind::Virtual(Some(switch)) = kind {
                        port.filter(switch);
                    }
                    if self.has_stand_in() && !real_ports {
                        far_ends.push((id, End::Sut, Box::new(port.connect())));
                    }
                    Box::new(port)
                }
            };
            let mut far = None;
            if let Some((far_spec, transport, request)) = inline {
                let mut second = transport.open(&request, clock.clone())?;
                second.face(&driver.traits());
                driver.face(&second.traits());
                if second.traits().lanes != driver.traits().lanes {
                    let message = format!("{spec} and {far_spec} do not have the same networks");
                    return Err(Refusal::new(Reason::Conflict, message).into());
                }
                far = Some((far_spec.into(), second.traits()));
                second_ports.push((id, End::Aircraft, second));
            }
            let traits = PortTraits { replayed: replayed(id), ..driver.traits() };
            buses.push(BusSetup { bus_type, port: spec.into(), traits, inline: far });
            drivers.push((id, End::Sut, driver));
        }
        drivers.append(&mut second_ports);
        let config = Arc::new(Config {
            icd: icd.clone(),
            role: self.role,
            buses,
            stand_in: self.has_stand_in(),
            seed: self.seed,
        });
        // Only an open port can tell that it is emulated.
        refuse_unless_real(config.is_real() || !self.demands_real())?;
        let mut engine = Engine::new(config.clone())?;
        // Only the side that tests the SUT may switch it on and off.
        let sut_control = if self.role == Role::Tester { file.sut } else { SutControl::default() };
        let mut dry_run =
            |commands: Vec<Command>| engine.execute(0, Owner(0), Mode::DryRun.plan(&config, &commands));
        sut_control.check(&mut dry_run)?;
        Scenario::check_all(&self.scenarios, |commands| Ok(dry_run(commands)))?;

        drivers.extend(replay.map(|replay| replay.start(&mut engine)).transpose()?);
        let station = Station::new(engine, drivers, &clock);
        let (hold, duration, stop) = (self.hold, self.duration, self.stop.clone());
        let bench = Bench::new(self.run(station, far_ends, clock, listener)?, Some(sut_control))?;
        bench.sut_control.iter().try_for_each(SutControl::set_up)?;
        if let Some(duration) = duration {
            stop.set_time(bench.status()?.time.saturating_add(duration));
        }
        if !hold {
            bench.start()?;
        }
        Ok(bench)
    }

    /// The ICD with its shared buses joined, and the bench file.
    pub(super) fn icd_and_file(&mut self, cue: Option<&mut Cue>) -> Result<(Arc<Icd>, BenchFile)> {
        if let Some(icd) = self.joined_icd.clone() {
            return Ok((icd, self.read_bench_file()?));
        }
        let (icd, file) = match cue.filter(|cue| !cue.needs_icd() && !self.names_an_icd()) {
            Some(cue) => self.bare(cue)?,
            None => self.load()?,
        };
        Ok((join(icd, [&file.ports, &self.ports], self)?.into(), file))
    }

    /// What stands for the ICD and the bench file, in a replay that has neither.
    fn bare(&self, cue: &mut Cue) -> Result<(Icd, BenchFile)> {
        let icd = cue.bare_icd(&Vec::from_iter(self.ports.iter().map(|port| port.bus.trim())))?;
        let mut file = BenchFile::default();
        if !self.ports.is_empty() {
            file.ports.push(PortChoice { bus: "*".into(), spec: "off".into(), place: None });
        }
        Ok((icd, file))
    }

    pub(super) fn demands_real(&self) -> bool {
        self.real || real_is_demanded()
    }
}
