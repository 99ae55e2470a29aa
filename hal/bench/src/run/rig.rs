//! The bench's end of the buses and, where they are virtual, a stand-in at the other.

use avbus_icd::Nanos;

use super::Station;
use crate::Failure;
use crate::equipment::Host;

pub(crate) struct Rig {
    pub bench: Station,
    /// A second engine with the roles swapped, so that the bench's faults reach it only through the buses.
    pub stand_in: Option<(Station, Host)>,
}

impl Rig {
    /// All of an instant that comes before its commands.
    pub fn take_in(&mut self, now: Nanos) -> Result<(), Failure> {
        if let Some((station, host)) = &mut self.stand_in {
            station.take_in(now)?;
            host.step(now, &mut station.engine)?;
            host.pass_on(now, &mut station.engine)?;
        }
        self.bench.take_in(now)
    }

    /// All of an instant that comes after its commands.
    pub fn put_out(&mut self, now: Nanos) -> Result<(), Failure> {
        self.bench.put_out(now)?;
        self.stand_in.as_mut().map_or(Ok(()), |(station, _)| station.put_out(now))
    }

    pub fn next_intake(&self) -> Option<Nanos> {
        let far = self.stand_in.iter().flat_map(|(station, host)| [station.next_intake(), host.next_step]);
        far.chain([self.bench.next_intake()]).flatten().min()
    }

    pub fn next_transmission(&self) -> Option<Nanos> {
        let far = self.stand_in.as_ref().and_then(|(station, _)| station.engine.next_transmission());
        far.into_iter().chain(self.bench.engine.next_transmission()).min()
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        self.next_intake().into_iter().chain(self.next_transmission()).min()
    }
}
