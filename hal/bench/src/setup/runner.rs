//! Joining a bench's equipment and recorder to its ports, and giving all that to a runner.

use std::sync::Arc;
use std::time::Duration;

use avbus_drivers::Clock;
use avbus_engine::{Command, Config, Engine, Owner, Plan, Role};
use avbus_icd::{Reason, Refusal};

use super::ports::{Port, PortKind};
use super::{Builder, refuse_unless_real};
use crate::Result;
use crate::connection::Connection;
use crate::control::{Listener, Server};
use crate::equipment::{Host, Maker};
use crate::run::{Attached, Hub, RealTime, Rig, Station, VirtualTime, host_on_thread};

impl Builder {
    pub(super) fn has_stand_in(&self) -> bool {
        self.stand_in.is_some()
    }

    pub(super) fn check_roles(&self, ports: &[Port<'_>], real_ports: bool) -> Result<(), Refusal> {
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
    pub(super) fn run(
        mut self,
        bench: Station,
        far_ends: Vec<Attached>,
        clock: Clock,
        listener: Option<Listener>,
    ) -> Result<Box<dyn Connection>> {
        let mut rig = Rig { bench, stand_in: None };
        let config = rig.bench.engine.config().clone();
        let real_time = config.has_real_port() || self.real_time || listener.is_some() || clock.is_emulated();
        let mut own_host = None;
        match self.stand_in.take() {
            Some(make) if config.has_real_port() => own_host = Some(Host::new(&config, make)?),
            Some(make) => rig.stand_in = Some(far_end(&config, make, far_ends, &clock)?),
            None => {}
        }
        self.recording.start(&mut rig.bench, if real_time { clock.epoch() } else { Duration::ZERO })?;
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
fn far_end(bench: &Config, make: Maker, drivers: Vec<Attached>, clock: &Clock) -> Result<(Station, Host)> {
    let config = Arc::new(Config { role: Role::Sut, ..bench.clone() });
    let (host, mut engine) = (Host::new(&config, make)?, Engine::new(config.clone())?);
    engine
        .execute(0, Owner(0), Plan::new(&config, &[Command::Start]))
        .map_err(|mut refused| refused.remove(0).refusal)?;
    Ok((Station::new(engine, drivers, clock), host))
}
