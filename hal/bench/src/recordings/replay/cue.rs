//! Making a replay ready, while its bench is being set up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use avbus_engine::{End, Engine, Replayed, Role, Side};
use avbus_icd::{BusId, Element, Icd, Reason, Refusal};

use super::Replay;
use super::feeder::Feeder;
use super::sieve::Sieve;
use super::tape::{Alarm, reel};
use crate::recordings::homes::{Homes, interfaces_of};
use crate::recordings::source::Source;
use crate::recordings::{Summary, bare};
use crate::run::{Attached, Worker};
use crate::{Builder, Result};

const SLOWEST: f64 = 1e-3;

/// A replay whose bench has yet to start.
pub(crate) struct Cue {
    replay: Replay,
    role: Role,
    /// The ports that say where buses are in the capture.
    places: Vec<(String, String)>,
    homes: Homes,
    /// Only if there is no ICD: the capture, and the path in the bare ICD of each of its buses.
    bare: Option<(Source, BTreeMap<String, String>)>,
}

/// The same once its capture is open.
pub(crate) struct Cued {
    replay: Replay,
    source: Source,
    sieve: Sieve,
}

impl Cue {
    /// Takes a builder's replay, and those of its ports that are in the capture.
    pub fn take(builder: &mut Builder) -> Result<Option<Self>, Refusal> {
        let Some(replay) = builder.replay.take() else { return Ok(None) };
        let wrong = |reason, message: &str| Err(Refusal::new(reason, message));
        if builder.role == Role::Monitor {
            return wrong(Reason::Conflict, "a monitor never transmits, so it cannot replay");
        } else if !(SLOWEST..).contains(&replay.speed) {
            return wrong(Reason::OutOfRange, &format!("the speed of a replay is {SLOWEST} or more"));
        } else if replay.rounds == 0 {
            return wrong(Reason::OutOfRange, "a replay has one round or more");
        }
        if builder.recording.would_replace(&replay.capture.path) {
            return wrong(Reason::Conflict, "the recording would replace the capture that is being replayed");
        }
        let places = builder.ports.extract_if(.., |port| interfaces_of(&port.spec).is_some());
        let places = places.map(|port| (port.bus, port.spec)).collect();
        let homes = Homes::new(None, &builder.bus_types, &[])?;
        Ok(Some(Self { replay, role: builder.role, places, homes, bare: None }))
    }

    pub fn needs_icd(&self) -> bool {
        !self.replay.alone
    }

    pub fn is_both_ways(&self) -> bool {
        self.replay.both_ways
    }

    fn open(&mut self, icd: Option<Arc<Icd>>) -> Result<Source, Refusal> {
        let places: Vec<_> = self.places.iter().map(|(bus, spec)| (&**bus, &**spec)).collect();
        self.replay.capture.open(Homes::new(icd, &self.homes.bus_types, &places)?)
    }

    /// An ICD with the capture's buses. If that is one without a name, it takes the name in the only port.
    pub fn bare_icd(&mut self, ports: &[&str]) -> Result<Icd> {
        let source = self.open(None)?;
        let found = source.ports()?;
        let is_single =
            found.iter().all(|port| !port.home.is_declared && port.home.path == found[0].home.path);
        let path = |name| bare::path(if let ([given], true) = (ports, is_single) { given } else { name });
        let paths: BTreeMap<_, _> =
            found.iter().map(|port| (port.home.path.clone(), path(&port.home.path))).collect();
        let buses = found.iter().map(|port| (paths[&port.home.path].clone(), port.interface.link_type));
        let icd = bare::icd(&self.homes, &buses.collect())?;
        (self.bare, self.replay.both_ways) = (Some((source, paths)), true);
        Ok(icd)
    }

    /// Refuses a capture that holds nothing to send.
    pub fn load(mut self, icd: &Arc<Icd>) -> Result<Cued, Refusal> {
        let (source, paths) = match self.bare.take() {
            Some((source, paths)) => (source, Some(paths)),
            None => (self.open(Some(icd.clone()))?, None),
        };
        let (Self { replay, role, .. }, name) = (self, source.reader.name());
        if replay.rounds > 1 && source.reader.contents().size.is_none() {
            return Err(Refusal::new(
                Reason::Conflict,
                format!("{name} is a pipe, and cannot be read twice"),
            ));
        }
        if !replay.alone {
            Summary::of_start(source.reader.contents()).refuse_damage(name)?;
        }
        let mut sieve = Sieve::new(icd, role, &replay, paths, source.reader.contents())?;
        let named = icd.buses().filter(|(id, _)| source.homes.has_port(&icd.path(Element::Bus(*id))));
        let mut present: BTreeSet<_> = named.map(|(id, _)| id).collect();
        present.extend(source.ports()?.iter().filter_map(|port| sieve.bus_of(&port.home)));
        if !sieve.keep_to(&present, replay.alone) {
            let ours = if role.side(avbus_icd::Direction::ToSut) == Side::Tx { "to-sut" } else { "from-sut" };
            let refusal = Refusal::new(Reason::Conflict, format!("{name} has no bus with anything to send"));
            return Err(refusal
                .hint(format!("this bench sends what the ICD has as {ours}; --all sends the rest too")));
        }
        Ok(Cued { replay, source, sieve })
    }
}

impl Cued {
    /// What the engine is to know of a bus.
    pub fn on(&self, bus: BusId, role: Role) -> Option<Replayed> {
        self.sieve.is_replayed(bus).then_some(Replayed { by: role, both_ways: self.replay.both_ways })
    }

    /// Starts to read ahead, and returns the port through which a failure of that stops the bench.
    pub fn start(self, engine: &mut Engine) -> Result<Attached> {
        let Self { replay, source, sieve } = self;
        let (config, playhead) = (engine.config().clone(), replay.playhead());
        let (spool, mut tape) = reel(&config, playhead.clone());
        let feeder = Feeder::new(config, replay, sieve, spool)?;
        // It ends by itself once the tape has gone.
        drop(Worker::spawn("replay", || {
            feeder.run(source);
            Ok(())
        })?);
        tape.wind(true);
        playhead.0.failure.get().map_or(Ok(()), |refusal| Err(refusal.clone()))?;
        engine.replay(Box::new(tape))?;
        Ok((BusId(0), End::Aircraft, Box::new(Alarm(playhead))))
    }
}
