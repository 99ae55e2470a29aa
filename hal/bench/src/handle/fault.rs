//! A fault before it is injected, and the guard that ends it.

use std::time::Duration;

use avbus_engine::{Command, Effect, FaultId, FaultReport, FaultSpec, Faults, Target};
use avbus_icd::time::from_duration;

use crate::connection::Mode;
use crate::session::Shared;
use crate::{Failure, Result};

/// A fault that is being described. By default it hits every message from [`Fault::inject`] on.
#[must_use = "nothing happens until `inject` is called"]
pub struct Fault {
    shared: Shared,
    spec: FaultSpec,
}

impl Fault {
    pub(super) fn new(shared: &Shared, target: Target, effect: Effect) -> Self {
        Self { shared: shared.clone(), spec: FaultSpec::new(target, effect) }
    }

    /// It waits until an expression becomes true.
    pub fn when(mut self, condition: &str) -> Self {
        self.spec.when = Some(condition.into());
        self
    }

    /// It waits for [`Bench::trigger`](crate::Bench::trigger).
    pub fn armed(mut self) -> Self {
        self.spec.armed = true;
        self
    }

    /// It starts after this long, counted from the end of any such wait.
    pub fn after(mut self, delay: Duration) -> Self {
        self.spec.after = from_duration(delay);
        self
    }

    /// It ends after this long, if its guard lasts that long.
    pub fn lasting(mut self, duration: Duration) -> Self {
        self.spec.duration = Some(from_duration(duration));
        self
    }

    /// It ends after this many hits.
    pub fn count(mut self, hits: u64) -> Self {
        self.spec.count = Some(hits);
        self
    }

    /// It hits only every `nth` message.
    pub fn every(mut self, nth: u64) -> Self {
        self.spec.every = Some(nth);
        self
    }

    /// It hits each message with this chance.
    pub fn probability(mut self, chance: f64) -> Self {
        self.spec.probability = Some(chance);
        self
    }

    /// It acts on one AFDX network, `"A"` or `"B"`.
    pub fn network(mut self, network: &str) -> Self {
        self.spec.network = Some(network.into());
        self
    }

    /// It has a name, for `hits(NAME)` in an expression.
    pub fn named(mut self, name: &str) -> Self {
        self.spec.name = Some(name.into());
        self
    }

    /// Adds it to the bench.
    pub fn inject(self) -> Result<FaultGuard> {
        let shared = self.shared.clone();
        self.inject_unguarded().map(|id| FaultGuard { shared, id })
    }

    pub(crate) fn inject_unguarded(self) -> Result<FaultId> {
        Ok(report(&self.shared, Command::Inject(self.spec))?.id)
    }
}

/// An injected fault. It ends when this is dropped, also in a panic, and when the process dies.
#[must_use = "the fault ends when its guard is dropped"]
pub struct FaultGuard {
    shared: Shared,
    id: FaultId,
}

impl FaultGuard {
    /// Its number, as `busctl faults` shows it.
    pub fn id(&self) -> FaultId {
        self.id
    }

    /// How many messages it has hit.
    pub fn hits(&self) -> Result<u64> {
        Ok(self.report()?.hits)
    }

    /// When it takes effect, what it can hit, and what it has done.
    pub fn report(&self) -> Result<FaultReport> {
        report(&self.shared, Command::Faults(Faults::Id(self.id)))
    }

    /// Ends it, and says what it did.
    pub fn clear(self) -> Result<FaultReport> {
        report(&self.shared, Command::Clear(Faults::Id(self.id)))
    }
}

impl Drop for FaultGuard {
    fn drop(&mut self) {
        // Past the session, which refuses commands within `together`. If the bench is gone, so is the fault.
        if let Ok(connection) = self.shared.lock().connection() {
            let _ = connection.request(vec![Command::Clear(Faults::Id(self.id))], Mode::Run);
        }
    }
}

fn report(shared: &Shared, command: Command) -> Result<FaultReport> {
    Ok(shared.lock().faults(command)?.pop().ok_or_else(Failure::unexpected_reply)?)
}
