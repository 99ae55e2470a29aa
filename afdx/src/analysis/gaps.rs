//! The times between things that come again and again.

use std::collections::BTreeMap;

const FINEST: u64 = 100;
const MOST_VALUES: usize = 1000;

/// Percentiles of some times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spread {
    /// The least.
    pub min: u64,
    /// The median.
    pub p50: u64,
    /// The 99th percentile.
    pub p99: u64,
    /// The greatest.
    pub max: u64,
}

impl Spread {
    /// Of times that each come with a count.
    pub fn of(values: impl Iterator<Item = (u64, u64)>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        values.sort_unstable();
        let total: u64 = values.iter().map(|(_, count)| count).sum();
        let percentile = |percent: u64| {
            let mut counted = 0;
            let reaches = |&&(_, count): &&(u64, u64)| {
                counted += count;
                100 * counted >= percent * total
            };
            values.iter().find(reaches).map(|(value, _)| *value)
        };
        Some(Self { min: percentile(0)?, p50: percentile(50)?, p99: percentile(99)?, max: percentile(100)? })
    }
}

/// How often each gap occurs, in bounded memory: to 0.1 µs, or as much coarser as leaves a thousand values.
#[derive(Clone, Debug, Default)]
pub struct Gaps {
    first: Option<u64>,
    last: Option<u64>,
    counts: BTreeMap<u64, u64>,
    coarseness: u32,
}

impl Gaps {
    /// Notes the time of the next one.
    pub fn tick(&mut self, time: u64) {
        self.first.get_or_insert(time);
        if let Some(last) = self.last.replace(time) {
            self.add(time.saturating_sub(last));
        }
    }

    /// Notes a gap that was measured elsewhere.
    pub fn add(&mut self, gap: u64) {
        self.count(gap, 1);
        while self.counts.len() > MOST_VALUES {
            self.coarseness += 1;
            std::mem::take(&mut self.counts).into_iter().for_each(|(gap, count)| self.count(gap, count));
        }
    }

    fn count(&mut self, gap: u64, count: u64) {
        let unit = FINEST * 10u64.pow(self.coarseness);
        *self.counts.entry(gap.saturating_add(unit / 2) / unit * unit).or_default() += count;
    }

    /// Their percentiles.
    pub fn spread(&self) -> Option<Spread> {
        Spread::of(self.counts.iter().map(|(&gap, &count)| (gap, count)))
    }

    /// The longest time without one, from zero to `end`.
    pub fn longest_silence(&self, end: u64) -> u64 {
        let longest = self.counts.last_key_value().map_or(0, |(&gap, _)| gap);
        longest.max(self.first.unwrap_or(end)).max(end.saturating_sub(self.last.unwrap_or(0)))
    }

    /// Each one's distance from their median, for [`Spread::of`].
    pub fn jitter(&self) -> impl Iterator<Item = (u64, u64)> {
        let median = self.spread().unwrap_or_default().p50;
        self.counts.iter().map(move |(&gap, &count)| (gap.abs_diff(median), count))
    }
}

/// Watches for something that must come within a timeout, from time zero on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silence {
    last: Option<u64>,
}

impl Silence {
    /// Since when it is overdue, if it is, and what to say about that.
    pub fn overdue(&self, now: u64, timeout: Option<u64>) -> Option<(u64, &'static str)> {
        let due = self.last.unwrap_or(0).checked_add(timeout?).filter(|&due| now > due)?;
        Some((due, if self.last.is_some() { "silent for longer than its timeout" } else { "has not come" }))
    }

    /// Notes that it came, and returns the silence that this ends.
    pub fn end(&mut self, now: u64, timeout: Option<u64>) -> Option<(u64, &'static str)> {
        self.last.get_or_insert(0);
        let overdue = self.overdue(now, timeout);
        self.last = self.last.max(Some(now));
        overdue
    }
}
