//! The bench's end of the buses and, where they are virtual, a stand-in at the other.

use avbus_engine::{Command, Owner, Plan};
use avbus_icd::Nanos;

use super::Station;
use crate::Failure;
use crate::equipment::Host;
use crate::model::Crew;

pub(crate) struct Rig {
    pub bench: Station,
    /// The models that send through the bench's own ports.
    crew: Option<Crew>,
    far: Option<FarEnd>,
    /// How many of the bench's resets the models have followed.
    resets: u64,
}

/// A second engine with the roles swapped, so that the bench's faults reach it only through the buses.
struct FarEnd {
    station: Station,
    host: Option<Host>,
    crew: Option<Crew>,
}

impl Rig {
    pub fn new(bench: Station, crew: Option<Crew>) -> Self {
        Self { bench, crew, far: None, resets: 0 }
    }

    pub fn add_far_end(&mut self, mut station: Station, host: Option<Host>, crew: Option<Crew>) {
        host.iter().flat_map(|host| &host.unplugged).for_each(|network| station.unplug(network));
        self.far = Some(FarEnd { station, host, crew });
    }

    /// All of an instant that comes before its commands.
    pub fn take_in(&mut self, now: Nanos) -> Result<(), Failure> {
        if let Some(FarEnd { station, host, crew }) = &mut self.far {
            station.take_in(now)?;
            if let Some(host) = host {
                host.step(now, &mut station.engine)?;
                host.pass_on(now, &mut station.engine)?;
            }
            if let Some(crew) = crew {
                crew.step(now, station)?;
                station.pass_on_events(|_, _| ());
            }
        }
        self.bench.take_in(now)?;
        self.crew.as_mut().map_or(Ok(()), |crew| crew.step(now, &mut self.bench))
    }

    /// All of an instant that comes after its commands.
    pub fn put_out(&mut self, now: Nanos) -> Result<(), Failure> {
        if self.resets != self.bench.engine.resets() {
            self.restart_models(now)?;
        }
        self.bench.put_out(now)?;
        self.far.as_mut().map_or(Ok(()), |far| far.station.put_out(now))
    }

    /// Between scenarios, so that each finds the models as the first did.
    fn restart_models(&mut self, now: Nanos) -> Result<(), Failure> {
        self.resets = self.bench.engine.resets();
        if let Some(FarEnd { station, crew: Some(crew), .. }) = &mut self.far {
            let reset = Plan::new(station.engine.config(), &[Command::Reset]);
            // Nothing can be wrong with it.
            let _ = station.engine.execute(now, Owner(0), reset);
            crew.restart(now, station)?;
        }
        self.crew.as_mut().map_or(Ok(()), |crew| crew.restart(now, &mut self.bench))
    }

    pub fn next_intake(&self) -> Option<Nanos> {
        let models = |crew: &Option<Crew>, station| crew.as_ref()?.next_step(station);
        let far = self.far.iter().flat_map(|FarEnd { station, host, crew }| {
            [station.next_intake(), host.as_ref().and_then(|host| host.next_step), models(crew, station)]
        });
        far.chain([self.bench.next_intake(), models(&self.crew, &self.bench)]).flatten().min()
    }

    pub fn next_transmission(&self) -> Option<Nanos> {
        let far = self.far.as_ref().and_then(|far| far.station.engine.next_transmission());
        far.into_iter().chain(self.bench.engine.next_transmission()).min()
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        self.next_intake().into_iter().chain(self.next_transmission()).min()
    }
}
