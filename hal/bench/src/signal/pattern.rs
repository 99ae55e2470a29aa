//! Finding runs of samples.

use std::ops::{Bound, RangeBounds, RangeInclusive};

use avbus_icd::{Reason, Refusal};

use super::{Sample, Trace};
use crate::Result;

type Test<'a, T> = Box<dyn Fn(&T) -> bool + 'a>;

struct Run<'a, T> {
    lengths: RangeInclusive<usize>,
    /// Without one, any value will do.
    holds: Option<Test<'a, T>>,
}

/// Runs of samples, one after another: "5 to 40 in a row above 5,000, and then 3 or more below 100".
///
/// A match never begins or ends in the middle of a run, so 100 in a row are no match for 5 to 40.
pub struct Pattern<'a, T>(Vec<Run<'a, T>>);

impl<'a, T> Pattern<'a, T> {
    /// So many samples in a row of which something holds.
    pub fn run(lengths: impl RangeBounds<usize>, holds: impl Fn(&T) -> bool + 'a) -> Self {
        Self(Vec::new()).then(lengths, holds)
    }

    /// So many samples of any value.
    pub fn any(lengths: impl RangeBounds<usize>) -> Self {
        Self(Vec::new()).then_any(lengths)
    }

    /// Adds such a run at its end.
    #[must_use]
    pub fn then(self, lengths: impl RangeBounds<usize>, holds: impl Fn(&T) -> bool + 'a) -> Self {
        self.with(lengths, Some(Box::new(holds)))
    }

    /// Adds so many samples of any value.
    #[must_use]
    pub fn then_any(self, lengths: impl RangeBounds<usize>) -> Self {
        self.with(lengths, None)
    }

    fn with(mut self, lengths: impl RangeBounds<usize>, holds: Option<Test<'a, T>>) -> Self {
        let least = match lengths.start_bound() {
            Bound::Included(&least) => least,
            Bound::Excluded(&below) => below.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let lengths = match lengths.end_bound() {
            Bound::Included(&most) => least..=most,
            Bound::Excluded(&above) => {
                above.checked_sub(1).map_or(RangeInclusive::new(1, 0), |most| least..=most)
            }
            Bound::Unbounded => least..=usize::MAX,
        };
        self.0.push(Run { lengths, holds });
        self
    }
}

impl<T> Run<'_, T> {
    fn fits(&self, sample: &Sample<T>) -> bool {
        sample.value.as_ref().is_some_and(|value| self.holds.as_ref().is_none_or(|holds| holds(value)))
    }
}

impl<T> Trace<T> {
    /// Whether all of it is one match. Like the other searches, this fails if it has a [gap](Trace::first_gap).
    pub fn matches(&self, pattern: &Pattern<'_, T>) -> Result<bool> {
        self.require_no_gap()?;
        Ok(self.ends(pattern, |end| end == self.samples.len())[0].is_some())
    }

    /// The samples of the first match.
    pub fn find(&self, pattern: &Pattern<'_, T>) -> Result<Option<&[Sample<T>]>> {
        self.search(pattern)?.next().transpose()
    }

    /// How many matches it has.
    pub fn count(&self, pattern: &Pattern<'_, T>) -> Result<usize> {
        Ok(self.find_all(pattern)?.len())
    }

    /// The samples of each match. Each is as long as it can be, and begins after the one before. One whose run may
    /// go on beyond the trace, and so be too long, is an error.
    pub fn find_all(&self, pattern: &Pattern<'_, T>) -> Result<Vec<&[Sample<T>]>> {
        self.search(pattern)?.collect()
    }

    fn search(&self, pattern: &Pattern<'_, T>) -> Result<impl Iterator<Item = Result<&[Sample<T>]>>> {
        self.require_no_gap()?;
        let (samples, [first, last]) = (
            &self.samples,
            [pattern.0.first(), pattern.0.last()].map(|run| run.filter(|run| run.holds.is_some())),
        );
        let cuts = move |run: Option<&Run<'_, T>>, at: usize| {
            let around = at.checked_sub(1).and_then(|before| samples.get(before..=at));
            run.zip(around).is_some_and(|(run, pair)| pair.iter().all(|one| run.fits(one)))
        };
        let (ends, mut next) = (self.ends(pattern, |end| !cuts(last, end)), 0);
        Ok((0..samples.len()).filter_map(move |at| {
            next = ends[at].filter(|&end| at >= next && end > at && !cuts(first, at))?;
            let is_open = |run: Option<&Run<'_, T>>, edge: usize| {
                run.is_some_and(|run| *run.lengths.end() < usize::MAX && run.fits(&samples[edge]))
            };
            if at == 0 && is_open(first, 0) || next == samples.len() && is_open(last, next - 1) {
                let refusal = Refusal::new(
                    Reason::OutOfRange,
                    format!("a run of {} may go on beyond its trace", self.name),
                );
                return Some(Err(refusal.hint("take a longer trace, or give that run no maximum").into()));
            }
            Some(Ok(&samples[at..next]))
        }))
    }

    /// For each place, where a match from there ends. It takes one pass for each run, from the last.
    fn ends(&self, pattern: &Pattern<'_, T>, may_end: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
        let samples = &self.samples;
        let mut ends: Vec<_> = (0..=samples.len()).map(|end| may_end(end).then_some(end)).collect();
        for run in pattern.0.iter().rev() {
            // For each place, the last one up to there from which the later runs match.
            let onward = ends.iter().enumerate().scan(None, |last, (at, end)| {
                *last = end.map(|end| (at, end)).or(*last);
                Some(*last)
            });
            let (onward, mut length): (Vec<_>, _) = (onward.collect(), 0);
            for at in (0..=samples.len()).rev() {
                length = if samples.get(at).is_some_and(|sample| run.fits(sample)) { length + 1 } else { 0 };
                let next = onward[at + length.min(*run.lengths.end())];
                ends[at] = next
                    .filter(|&(next, _)| next >= at.saturating_add(*run.lengths.start()))
                    .map(|(_, end)| end);
            }
        }
        ends
    }
}
