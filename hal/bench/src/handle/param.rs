//! The handle on a parameter.

use std::{marker::PhantomData, time::Duration};

use avbus_engine::{Command, Effect, ParamReading, Reply, Resolved, Side, Waveform};
use avbus_icd::{Kind, Refusal, Status};

use super::value::Numeric;
use super::{Direction, Expectation, Fault, Handle, Node, ParamValue, Tx, check_type};
use crate::session::Shared;
use crate::{Error, Failure, Result};

/// A parameter with values of type `T`, which the bench sends (`D` is [`Tx`]) or receives ([`Rx`](crate::Rx)).
#[derive(Clone)]
pub struct Param<T, D>(pub(super) Node, PhantomData<(T, D)>);

/// What a parameter was in the latest message on the wire.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading<T> {
    /// Its value, unless the bits spell none.
    pub value: Option<T>,
    /// Its status in that message.
    pub status: Status,
    /// Whether that message is within its timeout.
    pub fresh: bool,
    /// When that message arrived or left, since the bench began.
    pub time: Duration,
}

impl<T: ParamValue, D: Direction> Handle for Param<T, D> {
    const KIND: Kind = Kind::Param;
    const SIDE: Option<Side> = Some(D::SIDE);

    fn new(node: Node) -> Self {
        Self(node, PhantomData)
    }

    fn check(resolved: &Resolved) -> Result<(), Refusal> {
        check_type::<T>(resolved)
    }
}

impl<T: ParamValue, D> Param<T, D> {
    /// Its whole path.
    pub fn path(&self) -> &str {
        &self.0.resolved.path
    }

    /// Its value on the wire. Fails unless that is fresh and normal.
    pub fn get(&self) -> Result<T> {
        let reading = self.ask()?;
        let usable = reading.fresh && reading.status == Status::Normal;
        typed(&reading).filter(|_| usable).ok_or_else(|| Error::Unusable(reading.into()))
    }

    /// Its latest reading, however old or bad. There is none before the first message.
    pub fn read(&self) -> Result<Option<Reading<T>>> {
        let reading = self.ask()?;
        let ParamReading { status, fresh, time, .. } = reading;
        Ok(time.map(|time| Reading {
            value: typed(&reading),
            status,
            fresh,
            time: Duration::from_nanos(time),
        }))
    }

    /// Begins an expectation that it equals `value`.
    pub fn expect(&self, value: T) -> Expectation {
        Expectation::new(&self.0.shared, self.is(value).into())
    }

    pub(crate) fn parts(&self) -> (&Shared, &Resolved) {
        (&self.0.shared, &self.0.resolved)
    }

    fn ask(&self) -> Result<ParamReading> {
        match self.0.shared.lock().ask(Command::Get(self.0.target()))? {
            Reply::Reading(reading) => Ok(reading),
            _ => Err(Failure::unexpected_reply().into()),
        }
    }
}

fn typed<T: ParamValue>(reading: &ParamReading) -> Option<T> {
    T::from_value(reading.value.clone()?, reading.name.as_deref())
}

impl<T: ParamValue> Param<T, Tx> {
    /// Gives it a value and the status `normal`, from its message's next turn on. This ends any waveform.
    pub fn set(&self, value: T) -> Result<()> {
        self.0.shared.lock().tell(Command::Set {
            target: self.0.target(),
            value: Some(value.into_value()),
            status: None,
        })
    }

    /// Gives it a status, and so too every parameter that shares its status byte or SSM.
    pub fn set_status(&self, status: Status) -> Result<()> {
        self.0.shared.lock().tell(Command::Set { target: self.0.target(), value: None, status: Some(status) })
    }

    /// A fault by which it goes out with `value`, whatever it is set to.
    pub fn force(&self, value: T) -> Fault {
        self.0.fault(Effect::Force(value.into_value()))
    }
}

impl Param<bool, Tx> {
    /// Makes it true while a waveform between 0 and 1 is at 0.5 or above, and returns at once.
    pub fn stimulate(&self, waveform: Waveform) -> Result<()> {
        self.0.stimulate(waveform)
    }
}

impl<T: Numeric> Param<T, Tx> {
    /// Makes it follow a waveform, and returns at once.
    pub fn stimulate(&self, waveform: Waveform) -> Result<()> {
        self.0.stimulate(waveform)
    }

    /// Starts a straight line, which ends exactly on `to`.
    pub fn ramp(&self, from: f64, to: f64, duration: Duration) -> Result<()> {
        self.stimulate(Waveform::ramp(from, to, duration))
    }

    /// Starts a sine at `offset`, rising.
    pub fn sine(&self, offset: f64, amplitude: f64, period: Duration) -> Result<()> {
        self.stimulate(Waveform::sine(offset, amplitude, period))
    }
}
