//! What the skeleton ICDs of all bus types have in common.

use avbus_afdx::analysis::{Gaps, Spread};
use avbus_icd::Nanos;
use avbus_icd::time::{MILLISECOND, show};

/// The period, if the gaps are steady enough to be one, and it held from the start of the capture to its `end`.
pub(super) fn period(gaps: &Gaps, end: Nanos) -> Option<Nanos> {
    let (median, jitter) = (gaps.spread()?.p50, Spread::of(gaps.jitter())?);
    let near = |step| {
        Some((median + step / 2) / step * step).filter(|round: &u64| round.abs_diff(median) < median / 50)
    };
    near(MILLISECOND)
        .or_else(|| near(MILLISECOND / 10))
        .filter(|period| jitter.p99 < median / 4 && gaps.longest_silence(end) / 3 < *period)
}

/// A line of TOML.
pub(super) fn duration_key(key: &str, duration: Nanos) -> String {
    format!("{key} = \"{}\"\n", show(duration).replace(' ', ""))
}
