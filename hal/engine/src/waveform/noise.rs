//! Which random numbers a source of noise gets.

use std::ops::ControlFlow;

use avbus_icd::Nanos;

use super::Waveform;
use crate::Random;

/// Where the noise in a [`Waveform`] comes from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Noise {
    /// The root of its choices.
    pub random: Random,
    /// How long each value lasts. With a message's period, the nth message gets the nth value whatever its phase.
    pub interval: Nanos,
}

impl Noise {
    /// The numbers for `source`, a part of `whole` that is described by `what`, at a time since `whole` began.
    pub(super) fn draw(
        self,
        whole: &Waveform,
        source: &Waveform,
        what: [f64; 2],
        time: Nanos,
    ) -> fastrand::Rng {
        // They depend on what it is, not on where it is, so that adding another source does not change them.
        let mut twins = 0;
        let _ = whole.count_twins_before(source, &mut twins);
        let kind = u64::from(matches!(source, Waveform::Gaussian { .. }));
        let branches = [kind, what[0].to_bits(), what[1].to_bits(), twins, time / self.interval.max(1)];
        branches.into_iter().fold(self.random, Random::at).draw()
    }
}

impl Waveform {
    fn count_twins_before(&self, source: &Self, twins: &mut u64) -> ControlFlow<()> {
        if std::ptr::eq(self, source) {
            return ControlFlow::Break(());
        }
        *twins += u64::from(self == source);
        self.parts().iter().try_for_each(|part| part.count_twins_before(source, twins))
    }
}
