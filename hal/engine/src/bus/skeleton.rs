//! What the skeleton ICDs of all bus types have in common.

use avbus_afdx::analysis::{Gaps, Spread};
use avbus_icd::time::{MILLISECOND, show};

/// The line of TOML for a period, if the gaps are steady enough to be one.
pub(super) fn period_key(gaps: &Gaps) -> Option<String> {
    let (median, jitter) = (gaps.spread()?.p50, Spread::of(gaps.jitter())?);
    let near = |step| {
        Some((median + step / 2) / step * step).filter(|round: &u64| round.abs_diff(median) < median / 50)
    };
    let period = near(MILLISECOND).or_else(|| near(MILLISECOND / 10)).filter(|_| jitter.p99 < median / 4)?;
    Some(format!("period = \"{}\"\n", show(period).replace(' ', "")))
}
