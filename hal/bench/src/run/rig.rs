//! The bench's end of the buses and, where they are virtual, a stand-in at the other.

use avbus_engine::{Command, Owner, Plan};
use avbus_icd::Nanos;
use avbus_icd::time::sooner;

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
    /// The bench's and the far end's.
    naps: [Nap; 2],
}

/// In virtual time most instants concern one end alone, and the other sleeps through them.
#[derive(Clone, Copy)]
enum Nap {
    Awake,
    /// Until that time, or until something arrives.
    Until(Option<Nanos>),
}

impl Nap {
    fn is_awake(self) -> bool {
        matches!(self, Self::Awake)
    }

    /// Returns when the end will wake.
    fn begin(&mut self, station: &Station, others: impl FnOnce() -> Option<Nanos>) -> Option<Nanos> {
        let alarm = match *self {
            Self::Until(alarm) => alarm,
            Self::Awake => {
                sooner(sooner(station.next_observation(), station.engine.next_transmission()), others())
            }
        };
        *self = Self::Until(alarm);
        sooner(alarm, station.next_arrival())
    }
}

/// A second engine with the roles swapped, so that the bench's faults reach it only through the buses.
struct FarEnd {
    station: Station,
    host: Option<Host>,
    crew: Option<Crew>,
}

impl FarEnd {
    /// When its equipment next has something to do.
    fn next_step(&self) -> Option<Nanos> {
        sooner(self.host.as_ref().and_then(|host| host.next_step), next_step(&self.crew, &self.station))
    }
}

fn next_step(crew: &Option<Crew>, station: &Station) -> Option<Nanos> {
    crew.as_ref()?.next_step(station)
}

impl Rig {
    pub fn new(bench: Station, crew: Option<Crew>) -> Self {
        Self { bench, crew, far: None, resets: 0, naps: [Nap::Awake; 2] }
    }

    pub fn add_far_end(&mut self, mut station: Station, host: Option<Host>, crew: Option<Crew>) {
        host.iter().flat_map(|host| &host.unplugged).for_each(|network| station.unplug(network));
        self.far = Some(FarEnd { station, host, crew });
    }

    /// All of an instant that comes before its commands.
    pub fn take_in(&mut self, now: Nanos) -> Result<(), Failure> {
        self.take_in_at(now, self.naps.map(Nap::is_awake))
    }

    fn take_in_at(&mut self, now: Nanos, [bench, far]: [bool; 2]) -> Result<(), Failure> {
        if let Some(FarEnd { station, host, crew }) = self.far.as_mut().filter(|_| far) {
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
        if !bench {
            return Ok(());
        }
        self.bench.take_in(now)?;
        self.crew.as_mut().map_or(Ok(()), |crew| crew.step(now, &mut self.bench))
    }

    /// All of an instant that comes after its commands.
    pub fn put_out(&mut self, now: Nanos) -> Result<(), Failure> {
        if self.resets != self.bench.engine.resets() {
            self.restart_models(now)?;
        }
        let [bench, far] = self.naps.map(Nap::is_awake);
        if bench {
            self.bench.put_out(now)?;
        }
        self.far.as_mut().filter(|_| far).map_or(Ok(()), |far| far.station.put_out(now))
    }

    /// Goes on to the next instant at which an end has work, or to `limit`, with only such ends awake.
    pub fn sleep(&mut self, now: Nanos, limit: Option<Nanos>) -> Option<Nanos> {
        let [bench, far] = &mut self.naps;
        let wakes = [
            bench.begin(&self.bench, || next_step(&self.crew, &self.bench)),
            self.far.as_ref().and_then(|end| far.begin(&end.station, || end.next_step())),
        ];
        let next = sooner(sooner(wakes[0], wakes[1]), limit)?.max(now);
        for (nap, wake) in self.naps.iter_mut().zip(wakes) {
            if wake.is_some_and(|wake| wake <= next) {
                *nap = Nap::Awake;
            }
        }
        Some(next)
    }

    /// Whether a task has just begun, and has yet to take its first look.
    pub fn owes_a_look(&self, now: Nanos) -> bool {
        self.naps[0].is_awake() && self.bench.engine.next_observation().is_some_and(|time| time <= now)
    }

    /// Brings the ends that have slept up to `now`, so that they can take commands.
    pub fn wake(&mut self, now: Nanos) -> Result<(), Failure> {
        let slept = std::mem::replace(&mut self.naps, [Nap::Awake; 2]).map(|nap| !nap.is_awake());
        self.take_in_at(now, slept)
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
        let far = self.far.as_ref().and_then(|far| sooner(far.station.next_intake(), far.next_step()));
        sooner(far, sooner(self.bench.next_intake(), next_step(&self.crew, &self.bench)))
    }

    pub fn next_transmission(&self) -> Option<Nanos> {
        let far = self.far.as_ref().and_then(|far| far.station.engine.next_transmission());
        sooner(far, self.bench.engine.next_transmission())
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        sooner(self.next_intake(), self.next_transmission())
    }
}
