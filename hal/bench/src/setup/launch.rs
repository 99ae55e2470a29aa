//! Starting a bench: first all that can be refused, then the ports, and last the SUT.

use std::sync::Arc;
use std::time::Duration;

use avbus_drivers::{Clock, VirtualPort};
use avbus_engine::{BusSetup, Command, Config, End, Engine, Owner, Plan, Role};
use avbus_icd::{Lanes, Reason, Refusal};

use super::ports::{Context, Port, PortKind, choose};
use super::{Builder, SutControl, real_is_demanded, refuse_unless_real};
use crate::connection::{Connection, Mode};
use crate::control::{Listener, Server};
use crate::equipment::{Host, Maker};
use crate::run::{Attached, Hub, RealTime, Rig, Station, VirtualTime, host_on_thread, record};
use crate::{Bench, Result, Scenario};

type Drivers = Vec<Attached>;

impl Builder {
    /// Opens the ports, runs the bench file's `setup` and, unless the bench is held, begins to send and waits for
    /// the SUT to be `ready`.
    pub fn start(mut self) -> Result<Bench> {
        let (icd, file) = self.load()?;
        let (icd, chosen) = choose(icd, [&file.ports, &self.ports], &self.schemas())?;
        let icd = Arc::new(icd);
        let context =
            Context { icd: &icd, role: self.role, bus_types: &self.bus_types, transports: &self.transports };
        let ports = context.assign(&chosen, [&file.inline, &self.inline])?;
        let real_ports = ports.iter().any(|port| matches!(port.kind, PortKind::Real(..)));
        self.check_roles(&ports, real_ports)?;
        // A second bench on the same socket must be refused before it touches a port or a recording.
        let listener = self.socket.as_deref().map(Listener::bind).transpose()?;

        let clock = self.clock.as_deref().map_or_else(|| Ok(Clock::start()), Clock::follow)?;
        let (mut drivers, mut far_ends, mut buses) = (Drivers::new(), Drivers::new(), Vec::new());
        let mut second_ports = Drivers::new();
        for (Port { spec, bus_type, kind, inline }, (id, bus)) in ports.into_iter().zip(icd.buses()) {
            let driver = match kind {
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
                    if self.stand_in.is_some() && !real_ports {
                        far_ends.push((id, End::Sut, Box::new(port.connect())));
                    }
                    Box::new(port)
                }
            };
            let mut setup = BusSetup { bus_type, port: spec.into(), traits: driver.traits(), inline: None };
            drivers.push((id, End::Sut, driver));
            if let Some((spec, transport, request)) = inline {
                let driver = transport.open(&request, clock.clone())?;
                if driver.traits().lanes != setup.traits.lanes {
                    return Err(Refusal::new(
                        Reason::Conflict,
                        format!("{} and {spec} do not have the same networks", setup.port),
                    )
                    .into());
                }
                setup.inline = Some((spec.into(), driver.traits()));
                second_ports.push((id, End::Aircraft, driver));
            }
            buses.push(setup);
        }
        drivers.append(&mut second_ports);
        let config = Arc::new(Config {
            icd: icd.clone(),
            role: self.role,
            buses,
            stand_in: self.stand_in.is_some(),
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

        let rig = Rig { bench: Station::new(engine, drivers, &clock), stand_in: None };
        let (hold, duration, stop) = (self.hold, self.duration, self.stop.clone());
        let bench = Bench::new(self.run(rig, far_ends, clock, listener)?, Some(sut_control))?;
        bench.sut_control.iter().try_for_each(SutControl::set_up)?;
        if let Some(duration) = duration {
            stop.set_time(bench.status()?.time.saturating_add(duration));
        }
        if !hold {
            bench.start()?;
        }
        Ok(bench)
    }

    fn demands_real(&self) -> bool {
        self.real || real_is_demanded()
    }

    fn check_roles(&self, ports: &[Port<'_>], real_ports: bool) -> Result<(), Refusal> {
        if self.demands_real() {
            let virtual_ports = ports.iter().any(|port| matches!(port.kind, PortKind::Virtual(_)));
            refuse_unless_real(real_ports && !virtual_ports && self.stand_in.is_none())?;
        }
        if self.stand_in.is_some() && self.role != if real_ports { Role::Sut } else { Role::Tester } {
            let hint = "on real ports the bench plays it, with the role `sut`; on virtual ones the bench tests it, as `tester`";
            return Err(Refusal::new(
                Reason::Conflict,
                format!("a stand-in does not go with the role `{}` here", self.role),
            )
            .hint(hint));
        }
        Ok(())
    }

    /// Adds the stand-in and the recorder, and gives the rig to a runner.
    fn run(
        mut self,
        mut rig: Rig,
        far_ends: Drivers,
        clock: Clock,
        listener: Option<Listener>,
    ) -> Result<Box<dyn Connection>> {
        let config = rig.bench.engine.config().clone();
        let real_time = config.has_real_port() || self.real_time || listener.is_some() || clock.is_emulated();
        let mut own_host = None;
        match self.stand_in.take() {
            Some(make) if config.has_real_port() => own_host = Some(Host::new(&config, make)?),
            Some(make) => rig.stand_in = Some(far_end(&config, make, far_ends, &clock)?),
            None => {}
        }
        if let Some(path) = &self.record {
            rig.bench.set_recorder(record(
                path,
                self.overwrite,
                &config,
                if real_time { clock.epoch() } else { Duration::ZERO },
            )?);
        }
        if !real_time {
            return Ok(Box::new(VirtualTime::new(rig, self.stop)?));
        }

        let (hub, inbox) = Hub::new(config)?;
        own_host.map(|host| host_on_thread(host, &mut rig.bench, &hub)).transpose()?;
        let server = listener.map(|listener| Server::start(listener, hub)).transpose()?;
        Ok(Box::new(RealTime::start(rig, inbox, clock, self.timing, self.stop, server)?))
    }
}

/// The stand-in's own end of the virtual buses. Like a real SUT, it sends whether or not the bench is held.
fn far_end(bench: &Config, make: Maker, drivers: Drivers, clock: &Clock) -> Result<(Station, Host)> {
    let config = Arc::new(Config { role: Role::Sut, ..bench.clone() });
    let (host, mut engine) = (Host::new(&config, make)?, Engine::new(config.clone())?);
    engine
        .execute(0, Owner(0), Plan::new(&config, &[Command::Start]))
        .map_err(|mut refused| refused.remove(0).refusal)?;
    Ok((Station::new(engine, drivers, clock), host))
}
