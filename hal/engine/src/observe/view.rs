//! The world as one check sees it.

use std::sync::Arc;

use avbus_expr::{Input, World};
use avbus_icd::{MessageId, Nanos, ParamId, Status, Value};

use super::{Feed, Store};
use crate::{Config, FaultId};

/// What is the same for every check.
pub(super) struct Facts {
    pub config: Arc<Config>,
    pub wire: Store,
    pub commanded: Store,
    /// When the bench stopped being held.
    pub began: Option<Nanos>,
}

impl Facts {
    pub fn store(&self, commanded: bool) -> &Store {
        if commanded { &self.commanded } else { &self.wire }
    }

    /// When it will be known whether a message that never came is late, or just not due yet.
    /// Without this, `not fresh(…)` would be true of a healthy SUT in a bench's first moments.
    pub fn undecided_until(&self, message: MessageId) -> Option<Nanos> {
        let timeout = self.config.icd[message].timeout.filter(|_| self.wire.time(message).is_none())?;
        Some(self.began.unwrap_or(0) + timeout + 1)
    }
}

pub(super) struct View<'a> {
    pub facts: &'a Facts,
    pub now: Nanos,
    /// The feeds from which nothing that counts has come yet.
    pub awaited: &'a [Feed],
    pub hits: &'a [(FaultId, u64)],
}

impl World for View<'_> {
    fn value(&self, Input { param, commanded }: Input) -> Option<Value> {
        let counts = !self.awaited.contains(&Feed { message: param.0, commanded });
        counts.then(|| self.facts.store(commanded).usable(param, self.now))?
    }

    fn fresh(&self, message: MessageId) -> Option<bool> {
        let decided = self.facts.undecided_until(message).is_none_or(|until| self.now >= until);
        decided.then(|| self.facts.wire.is_fresh(message, self.now))
    }

    fn status(&self, param: ParamId) -> Option<Status> {
        Some(if self.fresh(param.0)? { self.facts.wire.decode(param).1 } else { Status::NoData })
    }

    fn hits(&self, fault: usize) -> u64 {
        self.hits.get(fault).map_or(0, |&(_, hits)| hits)
    }
}
