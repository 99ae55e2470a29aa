//! The checks that count and time events: counts, periods and reaction times.

use std::ops::RangeInclusive;
use std::panic::Location;
use std::time::Duration;

use avbus_engine::{Observation, Outcome, Side, Subject, Verdict};
use avbus_icd::time::{self, SECOND, from_duration, show};
use avbus_icd::{Nanos, Reason, Refusal};

use super::Message;
use crate::session::{Cell, Place, Shared, truth_of};
use crate::{Bench, Result};

/// How long a reaction waits for its cause.
const PATIENCE: Nanos = 10 * SECOND;

fn verdict(is_right: bool) -> Verdict {
    if is_right { Verdict::Pass } else { Verdict::Fail }
}

fn span<T: PartialEq>(range: &RangeInclusive<T>, show: impl Fn(&T) -> String) -> String {
    let (least, most) = (show(range.start()), show(range.end()));
    if range.start() == range.end() { least } else { format!("{least} to {most}") }
}

/// The instants at which something happened within a window.
#[derive(Default)]
struct Tally {
    window: Option<RangeInclusive<Nanos>>,
    count: u64,
    first: Option<Nanos>,
    last: Option<Nanos>,
    gaps: Option<(Nanos, Nanos)>,
    /// For a condition.
    truth: Option<bool>,
    first_unknown: Option<Nanos>,
}

impl Tally {
    fn counts(&self, time: Nanos) -> bool {
        self.window.as_ref().is_some_and(|window| window.contains(&time))
    }

    fn add(&mut self, time: Nanos) {
        if !self.counts(time) {
            return;
        }
        if let Some(gap) = self.last.replace(time).map(|last| time.saturating_sub(last)) {
            self.gaps = Some(self.gaps.map_or((gap, gap), |(least, most)| (least.min(gap), most.max(gap))));
        }
        self.first.get_or_insert(time);
        self.count += 1;
    }

    fn change(&mut self, seen: Observation) {
        match (std::mem::replace(&mut self.truth, truth_of(&seen)), self.truth) {
            (Some(false), Some(true)) => self.add(seen.time),
            (_, None) if self.counts(seen.time) => _ = self.first_unknown.get_or_insert(seen.time),
            _ => {}
        }
    }
}

/// Lets time pass until the bench's present has been seen and `is_known`, or `patience` is over.
fn settle(
    shared: &Shared,
    patience: Nanos,
    is_known: impl Fn() -> bool + Send + Clone + 'static,
) -> Result<Nanos> {
    shared.wait(0)?;
    if !is_known() {
        shared.block_within(patience, move |_| is_known())?;
    }
    Ok(shared.lock().now)
}

/// Refuses limits that nothing can meet, and a time in which nothing can be seen.
fn require_sense<T: PartialOrd>(limits: &RangeInclusive<T>, duration: Nanos) -> Result<()> {
    let message = match time::checked(duration)? {
        0 => "nothing can be seen in no time",
        _ if limits.is_empty() => "the least is greater than the most",
        _ => return Ok(()),
    };
    Err(Refusal::new(Reason::OutOfRange, message).into())
}

fn conclude(
    shared: &Shared,
    place: Place,
    found: (Verdict, String),
    expected: String,
    start: Nanos,
) -> Result<Outcome> {
    let mut session = shared.lock();
    let window = start..=session.now;
    let outcome = session.outcome(found.0, expected, found.1, window);
    session.judge(place, outcome)
}

#[track_caller]
pub(super) fn rises(
    shared: &Shared,
    condition: &str,
    count: RangeInclusive<u64>,
    duration: Nanos,
) -> Result<Outcome> {
    let (place, tally) = (Location::caller(), Cell::<Tally>::default());
    let expected =
        format!("{condition} becomes true {} times in {}", span(&count, u64::to_string), show(duration));
    let patience = shared.lock().checking(place, &expected, |session| {
        require_sense(&count, duration)?;
        session.follow(condition, &tally, Tally::change)
    })?;
    let known = tally.clone();
    let start = settle(shared, patience, move || known.lock().truth.is_some())?;
    {
        let mut tally = tally.lock();
        (tally.window, tally.first_unknown) =
            (Some(start..=start + duration), tally.truth.is_none().then_some(start));
    }
    shared.wait(duration)?;
    let found = match *tally.lock() {
        Tally { first_unknown: Some(time), .. } => {
            (Verdict::Fail, format!("unknown after {}", show(time - start)))
        }
        Tally { count: seen, .. } => (verdict(count.contains(&seen)), format!("it did so {seen} times")),
    };
    conclude(shared, place, found, expected, start)
}

impl<D> Message<D> {
    /// Blocks for `duration`, and expects it so many times.
    #[track_caller]
    pub fn expect_count(&self, count: RangeInclusive<u64>, duration: Duration) -> Result<Outcome> {
        let expected = format!("comes {} times", span(&count, u64::to_string));
        self.measure(&expected, &count, duration, |tally, _| {
            (verdict(count.contains(&tally.count)), format!("it came {} times", tally.count))
        })
    }

    /// Blocks for `duration`, and expects every time from one to the next to lie within `period`. No longer
    /// silence may begin or end the window either.
    #[track_caller]
    pub fn expect_period(&self, period: RangeInclusive<Duration>, duration: Duration) -> Result<Outcome> {
        let period = from_duration(*period.start())..=from_duration(*period.end());
        let expected = format!("comes every {}", span(&period, |&time| show(time)));
        self.measure(&expected, &period, duration, |tally, window| {
            let (Some((least, most)), Some(first), Some(last)) = (tally.gaps, tally.first, tally.last) else {
                return (Verdict::Fail, format!("it came {} times", tally.count));
            };
            let seen =
                format!("every {} ({} samples)", span(&(least..=most), |&time| show(time)), tally.count);
            match (first - window.start()).max(window.end() - last) {
                silence if silence > *period.end() => {
                    (Verdict::Fail, format!("{seen}, and not at all for {}", show(silence)))
                }
                _ => (verdict(period.contains(&least) && period.contains(&most)), seen),
            }
        })
    }

    #[track_caller]
    fn measure(
        &self,
        expected: &str,
        limits: &RangeInclusive<u64>,
        duration: Duration,
        weigh: impl FnOnce(&Tally, RangeInclusive<Nanos>) -> (Verdict, String),
    ) -> Result<Outcome> {
        let (place, tally, shared) = (Location::caller(), Cell::<Tally>::default(), &self.0.shared);
        let (duration, message) = (from_duration(duration), &self.0.resolved);
        let expected = format!("{} {expected} in {}", message.path, show(duration));
        shared.lock().checking(place, &expected, |session| {
            require_sense(limits, duration)?;
            session.note_checked(message)?;
            session.subscribe(Subject::Message(self.0.target()), &tally, |tally, seen| tally.add(seen.time))
        })?;
        let start = settle(shared, 0, || true)?;
        // At one instant arrivals come before a test's commands, and sends after them.
        let first = start + Nanos::from(message.side == Some(Side::Rx));
        tally.lock().window = Some(first..=first + duration - 1);
        shared.wait(duration)?;
        let found = weigh(&tally.lock(), start..=start + duration);
        conclude(shared, place, found, expected, start)
    }
}

/// One side of a reaction.
#[derive(Default)]
struct Edge {
    truth: Option<bool>,
    rose: Option<Nanos>,
}

#[derive(Default)]
struct Edges {
    is_armed: bool,
    cause: Edge,
    effect: Edge,
    /// Why the time between the two would mean nothing.
    doubt: Option<&'static str>,
}

impl Edges {
    fn cause(&mut self, seen: Observation) {
        let before = std::mem::replace(&mut self.cause.truth, truth_of(&seen));
        if self.is_armed && self.cause.rose.is_none() && self.cause.truth == Some(true) {
            self.cause.rose = Some(seen.time);
            self.doubt = match (before, self.effect.truth) {
                (None, _) => Some("the cause was unknown before it was true"),
                (_, None) => Some("the effect was unknown when the cause came"),
                (_, Some(true)) => Some("the effect was there before its cause"),
                _ => None,
            };
        }
    }

    fn effect(&mut self, seen: Observation) {
        let before = std::mem::replace(&mut self.effect.truth, truth_of(&seen));
        if self.cause.rose.is_some() && self.effect.rose.is_none() && self.effect.truth == Some(true) {
            self.effect.rose = Some(seen.time);
            self.doubt =
                self.doubt.or(before.is_none().then_some("the effect was unknown before it was true"));
        }
    }
}

/// A stopwatch that runs from one event on the buses to another.
#[must_use = "nothing is checked until `within` or `between` is called"]
pub struct Reaction {
    shared: Shared,
    edges: Cell<Edges>,
    what: String,
    start: Nanos,
    /// Where it was set, until it is given its limits.
    unused: Option<Place>,
}

impl Drop for Reaction {
    fn drop(&mut self) {
        if self.unused.is_some() {
            self.shared.lock().incident(
                self.unused,
                Verdict::Inconclusive,
                &self.what,
                "it was given no limit",
            );
        }
    }
}

impl Bench {
    /// Sets a stopwatch that starts when `cause` next becomes true on the wire, and stops when `effect` then does.
    /// This blocks until both are known. Bring the cause about afterwards, and then give the limits.
    #[track_caller]
    pub fn reaction(&self, cause: impl Into<String>, effect: impl Into<String>) -> Result<Reaction> {
        let (cause, effect, edges) = (cause.into(), effect.into(), Cell::<Edges>::default());
        let what = format!("{effect} follows {cause}");
        let patience = self.shared.lock().checking(Location::caller(), &what, |session| {
            Ok(session.follow(&cause, &edges, Edges::cause)?.max(session.follow(
                &effect,
                &edges,
                Edges::effect,
            )?))
        })?;
        let known = edges.clone();
        let start = settle(&self.shared, patience, move || {
            let edges = known.lock();
            edges.cause.truth.is_some() && edges.effect.truth.is_some()
        })?;
        edges.lock().is_armed = true;
        Ok(Reaction { shared: self.shared.clone(), edges, what, start, unused: Some(Location::caller()) })
    }
}

impl Reaction {
    /// The effect takes `most` at most. See [`Reaction::between`].
    #[track_caller]
    pub fn within(self, most: Duration) -> Result<Outcome> {
        self.between(Duration::ZERO, most)
    }

    /// The effect takes from `least` to `most`. This blocks until that is decided, and waits up to 10 s for the
    /// cause. In a passed outcome, `start` and `end` are the times of the two.
    #[track_caller]
    pub fn between(mut self, least: Duration, most: Duration) -> Result<Outcome> {
        self.unused = None;
        let (shared, limits) = (&self.shared, from_duration(least)..=from_duration(most));
        let expected = format!("{} after {}", self.what, span(&limits, |&time| show(time)));
        shared.lock().checking(Location::caller(), &expected, |_| require_sense(&limits, *limits.end()))?;
        let edges = self.edges.clone();
        shared.block_within(PATIENCE, move |_| edges.lock().cause.rose.is_some())?;
        let Some(cause) = self.edges.lock().cause.rose else {
            let found = (Verdict::Inconclusive, "the cause never came".into());
            return conclude(shared, Location::caller(), found, expected, self.start);
        };
        let (edges, left) = (self.edges.clone(), (cause + limits.end()).saturating_sub(shared.lock().now));
        shared.block_within(left, move |_| edges.lock().effect.rose.is_some())?;

        let mut session = shared.lock();
        let Edges { doubt, effect: Edge { rose, .. }, .. } = *self.edges.lock();
        let (verdict, seen) = match (doubt, rose.map(|effect| effect.saturating_sub(cause))) {
            (Some(doubt), _) => (Verdict::Inconclusive, doubt.into()),
            (_, Some(taken)) => (verdict(limits.contains(&taken)), format!("it took {}", show(taken))),
            (_, None) => (Verdict::Fail, format!("it had not come after {}", show(*limits.end()))),
        };
        let window = cause..=rose.unwrap_or(session.now);
        let outcome = session.outcome(verdict, expected, seen, window);
        session.judge(Location::caller(), outcome)
    }
}
