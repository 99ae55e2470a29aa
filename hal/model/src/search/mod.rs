//! Trying a model with every input that can matter.

mod buses;
mod choices;
mod explore;
mod local;
mod space;

pub(crate) use self::buses::{Buses, Freedom};
pub(crate) use self::choices::Choices;
pub(crate) use self::explore::{Explorer, Mode, Visit};
pub(crate) use self::local::{are_alike, can_hold};
pub(crate) use self::space::{Change, FRESH, Inputs, STALE, Space, status_place};
