//! What can be expected of a unit during one step, and whether a mutant is sure to miss that.

use avbus_icd::time::MILLISECOND;
use avbus_icd::{Nanos, Param, Value};

use super::part::{Part, margin};
use super::run::{Event, Run, Shown, Stride, whole_ms};

/// A stretch of a step, and the signals that are certain in it.
pub(super) struct Stretch {
    pub begin: Nanos,
    pub end: Nanos,
    pub terms: Vec<(usize, Shown)>,
}

/// One step of one player.
pub(super) struct Oracle<'a> {
    pub part: &'a Part,
    /// None for the step with which a test starts.
    pub before: Option<&'a Run>,
    pub stride: &'a Stride,
    pub tolerance: Nanos,
}

impl Oracle<'_> {
    fn events(&self, signal: usize) -> impl Iterator<Item = &Event> + Clone {
        self.stride.log.events.iter().filter(move |event| event.signal == signal)
    }

    /// What a signal was as the step began, and from when that is on the wire.
    fn first(&self, signal: usize) -> (&Shown, Nanos) {
        match self.before {
            Some(before) => (&before.outputs[signal].shown, before.outputs[signal].sure_from),
            // What a unit sends as it wakes is not checked, unless it is sent by hand.
            None => {
                let output = &self.stride.run.outputs[signal];
                (&output.shown, if self.part.signals[signal].period.is_some() { output.sure_from } else { 0 })
            }
        }
    }

    /// When a check can begin. One of a status looks at the latest message too, however old that is.
    fn sure(&self, signal: usize, shown: &Shown, arrived: Nanos) -> Nanos {
        let is_status = shown.is_none() && self.tolerance > 0;
        arrived + self.tolerance + self.part.signals[signal].period.filter(|_| is_status).unwrap_or(0)
    }

    /// What a periodic signal is throughout.
    fn steady(&self, signal: usize, begin: Nanos, end: Nanos) -> Option<&Shown> {
        let (mut shown, mut arrived) = self.first(signal);
        for event in self.events(signal).take_while(|event| event.from < end + self.tolerance) {
            (shown, arrived) = (&event.shown, arrived.max(event.until));
        }
        (self.sure(signal, shown, arrived) <= begin).then_some(shown)
    }

    /// The messages sent by hand that may arrive, unless one from an earlier step may too.
    fn sent(&self, signal: usize, begin: Nanos, end: Nanos) -> Option<impl Iterator<Item = &Event> + Clone> {
        let overlaps =
            move |event: &&Event| event.until + self.tolerance > begin && event.from < end + self.tolerance;
        let is_clear = self.before.is_none() || self.first(signal).1 + self.tolerance <= begin;
        is_clear.then(|| self.events(signal).filter(overlaps))
    }

    /// What a check that lasts from `begin` to `end` can ask of a signal.
    pub fn term(&self, signal: usize, begin: Nanos, end: Nanos) -> Option<Shown> {
        let is_unwritable = |sign: char| sign == '"' || sign.is_control();
        let certain = self.certain(signal, begin, end);
        certain.filter(|shown| !matches!(shown, Some(Value::Text(text)) if text.contains(is_unwritable)))
    }

    fn certain(&self, place: usize, begin: Nanos, end: Nanos) -> Option<Shown> {
        let signal = Some(&self.part.signals[place]).filter(|signal| signal.is_visible)?;
        if signal.period.is_some() {
            return self.steady(place, begin, end).filter(|_| end - begin >= signal.dwell()).cloned();
        }
        // Such a check wants one message at least, and none that differs or goes stale.
        let mut sent = self.sent(place, begin, end)?;
        let first = sent.clone().next()?;
        let earliest =
            first.from.saturating_sub(self.tolerance).max(self.before.map_or(0, |before| before.now));
        let timeout = self.part.program.facts.icd[signal.param.0].timeout;
        let is_within = earliest >= begin && first.until + self.tolerance <= end;
        let is_sure = is_within && timeout.is_none_or(|timeout| timeout >= end - begin);
        first.shown.clone().filter(|_| is_sure && sent.all(|event| event.shown == first.shown)).map(Some)
    }

    /// The whole step, cut wherever a signal becomes certain or ceases to be.
    pub fn stretches(&self) -> Vec<Stretch> {
        let (begin, end) = (self.before.map_or(0, |before| before.now), self.stride.run.now);
        let window = |event: &Event| {
            let sure = self.sure(event.signal, &event.shown, event.until);
            [whole_ms(event.from.saturating_sub(self.tolerance)), sure.next_multiple_of(MILLISECOND)]
        };
        let (signals, events) = (&self.part.signals, &self.stride.log.events);
        let at_first = (0..signals.len()).filter(|&signal| signals[signal].period.is_some()).map(|signal| {
            let (shown, arrived) = self.first(signal);
            self.sure(signal, shown, arrived).next_multiple_of(MILLISECOND)
        });
        let by_hand = events.iter().filter(|event| signals[event.signal].period.is_none()).map(window);
        let cuts = at_first.chain(events.iter().flat_map(window)).filter(|cut| (begin..end).contains(cut));
        let cuts = cuts.filter(|&cut| !by_hand.clone().any(|[from, until]| from < cut && cut < until));
        let mut cuts = Vec::from_iter(cuts.chain([begin, end]));
        cuts.sort_unstable();
        cuts.dedup();
        let stretch = |&[begin, end]: &[Nanos; 2]| {
            let terms =
                (0..signals.len()).filter_map(|signal| Some((signal, self.term(signal, begin, end)?)));
            Stretch { begin, end, terms: terms.collect() }
        };
        cuts.array_windows().map(stretch).collect()
    }

    /// Whether one of these checks fails against this player, wherever in their periods the messages are.
    pub fn is_caught_by(&self, stretches: &[Stretch]) -> bool {
        stretches
            .iter()
            .any(|it| it.terms.iter().any(|(signal, shown)| self.misses(*signal, shown, it.begin, it.end)))
    }

    fn misses(&self, place: usize, expected: &Shown, begin: Nanos, end: Nanos) -> bool {
        let signal = &self.part.signals[place];
        let is_wrong = |shown: &Shown| differs(&self.part.program.facts.icd[signal.param], expected, shown);
        if signal.period.is_none() {
            return self.sent(place, begin, end).is_some_and(|mut sent| {
                sent.clone().next().is_none()
                    || sent.any(|it| it.from >= begin && it.until <= end && is_wrong(&it.shown))
            });
        }
        let starts = self.events(place).map(|event| event.until).chain([self.first(place).1]);
        let mut starts = starts.map(|start| start.max(begin)).filter(|start| start + signal.dwell() <= end);
        starts.any(|start| self.steady(place, start, start + signal.dwell()).is_some_and(is_wrong))
    }
}

fn differs(param: &Param, expected: &Shown, shown: &Shown) -> bool {
    let apart = || {
        let (expected, shown) = (expected.as_ref()?, shown.as_ref()?);
        Some((expected.as_f64()? - shown.as_f64()?).abs() > 1.5 * margin(param, expected)?)
    };
    apart().unwrap_or(expected != shown)
}
