//! Times and durations, as integer nanoseconds.

use std::time::Duration;

use crate::{Reason, Refusal};

/// A duration, or a time since the bench began.
pub type Nanos = u64;

/// One microsecond.
pub const MICROSECOND: Nanos = 1_000;
/// One millisecond.
pub const MILLISECOND: Nanos = 1_000_000;
/// One second.
pub const SECOND: Nanos = 1_000_000_000;
/// The longest duration that is accepted anywhere, which keeps sums of times from overflowing.
pub const LONGEST: Nanos = 366 * 24 * 3600 * SECOND;

/// The earlier of two deadlines, where `None` is never. In a runner's loop it is far cheaper than chained iterators.
#[inline]
pub fn sooner(a: Option<Nanos>, b: Option<Nanos>) -> Option<Nanos> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}

/// Reads a duration with its unit, such as `500us`, `1.5s` or `2min 30s`.
pub fn parse(text: &str) -> Result<Nanos, Refusal> {
    // In lower case, or `1M` would be a month.
    let duration = humantime::parse_duration(&text.trim().to_lowercase()).map_err(|_| {
        Refusal::new(Reason::Syntax, format!("`{text}` is not a duration"))
            .hint("write a number and its unit, such as 500us, 32ms, 1.5s or 2min")
    })?;
    checked(from_duration(duration))
}

/// Refuses a duration over [`LONGEST`].
pub fn checked(duration: Nanos) -> Result<Nanos, Refusal> {
    if duration > LONGEST {
        return Err(Refusal::new(Reason::OutOfRange, "a duration can be 366 days at most"));
    }
    Ok(duration)
}

/// Converts a standard duration. One too long to count stays too long for [`checked`].
pub fn from_duration(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

/// Converts to seconds.
pub fn to_seconds(nanos: Nanos) -> f64 {
    nanos as f64 / SECOND as f64
}

/// Writes a duration for people, with up to three decimals: `32 ms`, `1.192 s`.
pub fn show(nanos: Nanos) -> String {
    let units = [(SECOND, "s"), (MILLISECOND, "ms"), (MICROSECOND, "us"), (1, "ns")];
    let (size, unit) = units.into_iter().find(|&(size, _)| nanos >= size).unwrap_or(units[0]);
    format!("{} {unit}", (nanos as f64 / size as f64 * 1e3).round() / 1e3)
}

/// For `#[serde(with = …)]`: JSON carries every time as seconds.
pub mod seconds {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    use super::Nanos;

    /// Writes seconds.
    pub fn serialize<S: Serializer>(nanos: &Nanos, serializer: S) -> Result<S::Ok, S::Error> {
        super::to_seconds(*nanos).serialize(serializer)
    }

    /// Reads seconds, which must not be negative.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Nanos, D::Error> {
        let duration = std::time::Duration::try_from_secs_f64(f64::deserialize(deserializer)?);
        duration.map(super::from_duration).map_err(D::Error::custom)
    }

    /// The same for a time that may be absent.
    pub mod option {
        use super::*;

        #[derive(Serialize, Deserialize)]
        struct Seconds(#[serde(with = "super")] Nanos);

        /// Writes seconds or null.
        pub fn serialize<S: Serializer>(nanos: &Option<Nanos>, serializer: S) -> Result<S::Ok, S::Error> {
            nanos.map(Seconds).serialize(serializer)
        }

        /// Reads seconds or null.
        pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Nanos>, D::Error> {
            Ok(Option::<Seconds>::deserialize(deserializer)?.map(|seconds| seconds.0))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_as_people_type_them() {
        for (text, nanos) in
            [("500us", 500_000), ("0.5ms", 500_000), ("8 MS", 8_000_000), ("1M", 60 * SECOND)]
        {
            assert_eq!(parse(text), Ok(nanos), "{text}");
        }
        for bad in ["32", "-1s", "1,5s", "", "400days", "99999999999999999999s"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn durations_as_people_read_them() {
        assert_eq!([0, 360_000, 32_000_000, 1_192_400_000].map(show), ["0 s", "360 us", "32 ms", "1.192 s"]);
    }
}
