//! Any number of samples in bounded memory.

use std::ops::Range;

use crate::Nanos;

/// Past this many, stretches are made twice as long. Half of it is still one for each pixel of the widest plot.
const MOST_STRETCHES: usize = 8192;

pub(crate) type Point = (Nanos, f64);

/// The four samples that decide how a short stretch of time looks.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    first: Point,
    low: Point,
    high: Point,
    last: Point,
}

impl Stretch {
    fn of(point: Point) -> Self {
        Self { first: point, low: point, high: point, last: point }
    }

    fn extend(&mut self, later: &Self) {
        if later.low.1 < self.low.1 {
            self.low = later.low;
        }
        if later.high.1 > self.high.1 {
            self.high = later.high;
        }
        self.last = later.last;
    }
}

/// One value over time. Each sample holds until the next one, a gap or its timeout.
///
/// It never takes more than about a megabyte. Of samples too close to be told apart it keeps the first, the last, the
/// least and the greatest, and gaps that close become one. So no spike and no gap is lost.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub(crate) name: String,
    pub(crate) unit: String,
    pub(crate) states: Vec<(f64, String)>,
    timeout: Option<Nanos>,
    stretches: Vec<Stretch>,
    /// A stretch is 2 to the power of this in nanoseconds.
    shift: u32,
    gaps: Vec<Range<Nanos>>,
    /// Gaps that are no further apart than this are one.
    gap_spacing: Nanos,
    /// When the gap that has yet to end began, or will begin unless a sample comes.
    silent_from: Option<Nanos>,
    latest: Nanos,
    samples: u64,
}

impl Series {
    /// An empty one.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Gives it a unit.
    #[must_use]
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }

    /// Names its values, for its axis: `false` and `true`, or the states of an enumeration.
    #[must_use]
    pub fn states(self, states: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { states: states.into_iter().collect(), ..self }
    }

    /// Makes a gap begin wherever a sample gets older than this.
    #[must_use]
    pub fn timeout(self, timeout: impl Into<Option<Nanos>>) -> Self {
        Self { timeout: timeout.into(), ..self }
    }

    /// Adds a sample. One that is not finite is a gap, and a time before the latest counts as the latest.
    pub fn push(&mut self, time: Nanos, value: f64) {
        if !value.is_finite() {
            return self.gap(time);
        }
        let time = self.advance(time);
        if let Some(start) = self.silent_from.filter(|&start| start < time) {
            self.add_gap(start..time);
        }
        self.silent_from = self.timeout.map(|timeout| time.saturating_add(timeout));
        self.samples += 1;

        let stretch = Stretch::of((time, value));
        match self.stretches.last_mut() {
            Some(last) if last.first.0 >> self.shift == time >> self.shift => last.extend(&stretch),
            _ => self.stretches.push(stretch),
        }
        while self.stretches.len() > MOST_STRETCHES {
            self.shift += 1;
            let shift = self.shift;
            self.stretches.dedup_by(|later, earlier| {
                (later.first.0 >> shift == earlier.first.0 >> shift).then(|| earlier.extend(later)).is_some()
            });
        }
    }

    /// Says that there is no usable value from `time` until the next sample.
    pub fn gap(&mut self, time: Nanos) {
        let time = self.advance(time);
        self.silent_from = Some(self.silent_from.map_or(time, |start| start.min(time)));
    }

    /// Forgets its samples and gaps.
    pub fn clear(&mut self) {
        self.stretches.clear();
        self.gaps.clear();
        (self.shift, self.gap_spacing, self.silent_from, self.latest, self.samples) = Default::default();
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many samples it was given, gaps aside.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// Its least and its greatest value.
    pub fn extremes(&self) -> Option<(f64, f64)> {
        let each = self.stretches.iter().map(|stretch| (stretch.low.1, stretch.high.1));
        each.reduce(|all, next| (all.0.min(next.0), all.1.max(next.1)))
    }

    /// From the first thing that it was told to the last.
    pub(crate) fn span(&self) -> Option<[Nanos; 2]> {
        let first_sample = self.stretches.first().map(|stretch| stretch.first.0);
        let first = first_sample.into_iter().chain(self.gaps().next().map(|gap| gap.start)).min()?;
        Some([first, self.latest])
    }

    /// The samples that it has kept, in order. Some come more than once.
    pub(crate) fn points(&self) -> impl Iterator<Item = Point> {
        self.stretches.iter().flat_map(|&Stretch { first, low, high, last }| {
            if low.0 <= high.0 { [first, low, high, last] } else { [first, high, low, last] }
        })
    }

    /// In order. The last may have no end.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = Range<Nanos>> {
        self.gaps.iter().cloned().chain(self.silent_from.map(|start| start..Nanos::MAX))
    }

    fn advance(&mut self, time: Nanos) -> Nanos {
        self.latest = self.latest.max(time);
        self.latest
    }

    fn add_gap(&mut self, gap: Range<Nanos>) {
        match self.gaps.last_mut() {
            Some(last) if gap.start - last.end < self.gap_spacing => last.end = gap.end,
            _ => self.gaps.push(gap),
        }
        while self.gaps.len() > MOST_STRETCHES {
            self.gap_spacing = (2 * self.gap_spacing).max(1);
            let spacing = self.gap_spacing;
            self.gaps.dedup_by(|later, earlier| {
                (later.start - earlier.end < spacing).then(|| earlier.end = later.end).is_some()
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spike_and_gap_survives_in_bounded_memory() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut series, mut spikes, mut holes) = (Series::new("x"), Vec::new(), Vec::new());
        for time in (0..1_000_000).map(|step| step * 1000) {
            if time % 10_000_000 == 5_000_000 {
                spikes.push((time, if random.bool() { 2.0 } else { -1.0 } + random.f64() / 2.0));
                series.push(time, spikes[spikes.len() - 1].1);
            } else if random.u8(..20) == 0 {
                holes.push(time);
                series.gap(time);
            } else {
                series.push(time, random.f64());
            }
        }
        assert!(series.stretches.len() <= MOST_STRETCHES && series.gaps.len() <= MOST_STRETCHES);
        let (points, gaps) = (Vec::from_iter(series.points()), Vec::from_iter(series.gaps()));
        assert!(points.is_sorted_by_key(|point| point.0));
        assert!(spikes.iter().all(|spike| points.contains(spike)));
        assert!(holes.iter().all(|hole| gaps[gaps.partition_point(|gap| gap.end <= *hole)].contains(hole)));
    }

    #[test]
    fn a_gap_begins_at_the_timeout_or_at_a_bad_sample() {
        let mut series = Series::new("x").timeout(30);
        for (time, value) in [(0, 1.0), (30, 1.0), (100, 2.0), (110, f64::NAN), (120, f64::NAN), (130, 3.0)] {
            series.push(time, value);
        }
        assert_eq!(Vec::from_iter(series.gaps()), [60..100, 110..130, 160..Nanos::MAX]);
        assert_eq!((series.samples(), series.extremes()), (4, Some((1.0, 3.0))));
    }
}
