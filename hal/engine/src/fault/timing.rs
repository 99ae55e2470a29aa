//! The faults that move or repeat packets on any kind of bus.

use avbus_icd::Nanos;

use crate::{Carrier, Flight, Hold, WireFault};

pub(crate) enum TimingFault {
    Delay(Nanos),
    Jitter(Nanos),
    Duplicate,
    Reorder,
}

impl WireFault for TimingFault {
    fn apply(&self, flight: &mut Flight<'_>, _: &mut dyn Carrier) {
        match *self {
            Self::Delay(delay) => flight.time += delay,
            Self::Jitter(most) => flight.time += flight.random.draw().u64(..=most),
            Self::Duplicate => flight.copies = flight.copies.saturating_add(flight.copies.min(1)),
            Self::Reorder => flight.hold = Some(Hold::NextMessage),
        }
    }

    fn spares_the_next(&self) -> bool {
        matches!(self, Self::Reorder)
    }
}
