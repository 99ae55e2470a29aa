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
use crate::equipment::Host;
use crate::run::{Attached, Hub, RealTime, Rig, Station, VirtualTime, host_on_thread};

impl Builder {
    pub(super) fn has_stand_in(&self) -> bool {
        self.stand_in.is_some() || !self.models.suts.is_empty()
    }

    /// Leaves the place of the SUT to the real one. Units stay.
    pub(crate) fn drop_stand_in(&mut self) {
        self.stand_in = None;
        self.models.suts.clear();
    }

    pub(super) fn check_roles(&self, ports: &[Port<'_>], real_ports: bool) -> Result<(), Refusal> {
        if self.demands_real() {
            let virtual_ports = ports.iter().any(|port| matches!(port.kind, PortKind::Virtual(_)));
            refuse_unless_real(real_ports && !virtual_ports && !self.has_stand_in())?;
        }
        if self.stand_in.is_some() && !self.models.suts.is_empty() {
            let refusal =
                Refusal::new(Reason::Conflict, "Rust code and a model cannot both stand in for the SUT");
            return Err(refusal.hint("a model that plays a neighbour is a `unit`"));
        }
        if self.has_stand_in() && self.role != if real_ports { Role::Sut } else { Role::Tester } {
            let hint = "on real ports the bench plays it, with the role `sut` (`--as sut`); on virtual ones the bench tests it, as `tester`";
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
        mut bench: Station,
        far_ends: Vec<Attached>,
        clock: Clock,
        listener: Option<Listener>,
    ) -> Result<Box<dyn Connection>> {
        let config = bench.engine.config().clone();
        let real_time = config.has_real_port() || self.real_time || listener.is_some() || clock.is_emulated();
        let is_apart = self.has_stand_in() && !config.has_real_port();
        let mut far = is_apart.then(|| far_end(&config, far_ends, &clock)).transpose()?;
        let sut_config = far.as_ref().map_or(&config, |far| far.engine.config());
        let mut own_host = self.stand_in.take().map(|make| Host::new(sut_config, make)).transpose()?;
        let (crew, far_crew) = std::mem::take(&mut self.models).board(&mut bench, far.as_mut(), real_time)?;
        let mut rig = Rig::new(bench, crew);
        if let Some(station) = far {
            rig.add_far_end(station, own_host.take(), far_crew);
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
fn far_end(bench: &Config, drivers: Vec<Attached>, clock: &Clock) -> Result<Station> {
    let config = Arc::new(Config { role: Role::Sut, ..bench.clone() });
    let mut engine = Engine::new(config.clone())?;
    engine
        .execute(0, Owner(0), Plan::new(&config, &[Command::Start]))
        .map_err(|mut refused| refused.remove(0).refusal)?;
    Ok(Station::new(engine, drivers, clock))
}
