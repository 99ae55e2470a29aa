//! The bench's own trouble, which must never be blamed on the SUT.

use avbus_icd::{BusId, Icd, Nanos, time};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Mishap {
    /// Messages left late, but too little for a receiver to find them stale.
    Late(Nanos),
    /// Messages left so late that a receiver may have found them stale.
    Starved(BusId, Nanos),
    LostSending(BusId),
    LostReceiving(BusId),
}

impl Mishap {
    pub(super) fn may_upset_sut(self) -> bool {
        matches!(self, Self::Starved(..) | Self::LostSending(_))
    }

    pub(crate) fn describe(self, icd: &Icd) -> String {
        match self {
            Self::Late(by) => format!("the bench fell {} behind its schedule", time::show(by)),
            Self::Starved(bus, by) => {
                format!("the bench fell {} behind its schedule on {}", time::show(by), icd[bus].name)
            }
            Self::LostSending(bus) => format!("the bench failed to send some traffic on {}", icd[bus].name),
            Self::LostReceiving(bus) => format!("the bench lost some traffic from {}", icd[bus].name),
        }
    }
}

/// The mishaps within one check's window.
#[derive(Default)]
pub(super) struct Trouble {
    /// The worst delay. An answer that is off by less may be the bench's doing.
    pub late: Nanos,
    /// One after which the SUT may have seen something else than the test meant.
    pub upset: Option<Mishap>,
    /// One after which the check may have missed a sample.
    pub blind: Option<Mishap>,
}

impl Trouble {
    pub fn note(&mut self, mishap: Mishap) {
        match mishap {
            Mishap::Late(by) => self.late = self.late.max(by),
            Mishap::Starved(..) | Mishap::LostSending(_) => self.upset = Some(mishap),
            Mishap::LostReceiving(_) => self.blind = Some(mishap),
        }
    }
}
