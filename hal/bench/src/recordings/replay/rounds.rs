//! How long one round of a looped replay is.

use std::collections::BTreeMap;

use avbus_icd::Nanos;
use avbus_icd::time::SECOND;

/// A bus, a lane, and on it a link, a message or all the rest.
pub(super) type Stream = (usize, usize, Option<usize>, Option<usize>);

struct Seen {
    first: Nanos,
    last: Nanos,
    count: u64,
    least_spacing: Nanos,
}

/// The times of what the first round sends.
#[derive(Default)]
pub(super) struct Round(BTreeMap<Stream, Seen>);

impl Round {
    pub fn add(&mut self, stream: Stream, time: Nanos, least_spacing: impl FnOnce() -> Nanos) {
        let new = || Seen { first: time, last: time, count: 0, least_spacing: least_spacing() };
        let seen = self.0.entry(stream).or_insert_with(new);
        (seen.last, seen.count) = (time.max(seen.last), seen.count + 1);
    }

    /// The least in which the fastest stream keeps its rhythm and no link breaks its spacing. Anything longer would
    /// let that stream go stale between rounds. There is none if nothing was sent.
    pub fn length(&self) -> Option<Nanos> {
        let streams = || self.0.values();
        let means = streams().filter_map(|seen| (seen.last - seen.first).checked_div(seen.count - 1));
        let beat = means.filter(|&mean| mean > 0).min().unwrap_or(SECOND);
        let whole = streams().map(|seen| seen.last).max()? - streams().map(|seen| seen.first).min()?;
        let each =
            streams().map(|seen| (seen.last - seen.first).saturating_add(beat.max(seen.least_spacing)));
        each.chain([whole]).max()
    }
}
