//! Typed handles. Each offers only what fits its level and its direction, and its path is resolved once.

mod condition;
mod expectation;
mod fault;
mod group;
mod kinds;
mod measure;
mod param;
mod value;

use std::sync::Arc;

use avbus_engine::{Command, Effect, Reply, Resolved, Side, Target, Waveform};
use avbus_icd::{Kind, Refusal};

pub use self::condition::Condition;
pub use self::expectation::Expectation;
pub use self::fault::{Fault, FaultGuard};
pub use self::group::{Bus, Link, Message, Sut};
pub use self::kinds::{AfdxPart, Arinc429Part, SocketPart};
pub use self::measure::Reaction;
pub use self::param::{Param, Reading};
pub use self::value::ParamValue;
pub(crate) use self::value::check_type;
use crate::session::Shared;
use crate::{Failure, Result};

/// Marks a handle on something that this bench sends. It can be set and broken.
///
/// What the bench receives cannot:
/// ```compile_fail,E0599
/// fn test(bench: &avbus::Bench) -> avbus::Result<()> {
///     bench.rx_param::<bool>("ENG_FIRE")?.set(true)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tx;

/// Marks a handle on something that this bench receives. It can only be read.
#[derive(Clone, Copy, Debug)]
pub struct Rx;

/// [`Tx`] or [`Rx`].
pub trait Direction {
    /// The same as a value.
    const SIDE: Side;
}

impl Direction for Tx {
    const SIDE: Side = Side::Tx;
}

impl Direction for Rx {
    const SIDE: Side = Side::Rx;
}

/// What every handle is inside.
#[derive(Clone)]
pub(crate) struct Node {
    shared: Shared,
    /// Shared, so that a tree of ten thousand handles is small.
    resolved: Arc<Resolved>,
}

impl Node {
    pub fn new(shared: &Shared, resolved: Resolved) -> Self {
        Self { shared: shared.clone(), resolved: resolved.into() }
    }

    fn target(&self) -> Target {
        Target::Resolved(self.resolved.element)
    }

    fn child<H: Handle>(&self, name: &str) -> Result<H> {
        find(&self.shared, &format!("{}/{name}", self.resolved.path))
    }

    fn stimulate(&self, waveform: Waveform) -> Result<()> {
        self.shared.lock().tell(Command::Stimulate { target: self.target(), waveform, wait: false })
    }

    fn fault(&self, effect: Effect) -> Fault {
        Fault::new(&self.shared, self.target(), effect)
    }

    fn named_fault(&self, kind: &str, argument: Option<String>) -> Fault {
        self.fault(Effect::Other { kind: kind.into(), argument })
    }
}

pub(crate) trait Handle: Sized {
    const KIND: Kind;
    const SIDE: Option<Side>;

    fn new(node: Node) -> Self;

    /// Refuses an element that this type of handle does not fit.
    fn check(_: &Resolved) -> Result<(), Refusal> {
        Ok(())
    }
}

pub(crate) fn find<H: Handle>(shared: &Shared, path: &str) -> Result<H> {
    match shared.lock().ask(Command::Resolve { path: path.into(), kind: H::KIND, side: H::SIDE })? {
        Reply::Resolved(resolved) => Ok(H::check(&resolved).map(|()| H::new(Node::new(shared, resolved)))?),
        _ => Err(Failure::unexpected_reply().into()),
    }
}
