//! The timing rules of expectations.

use avbus_expr::{Condition, World};
use avbus_icd::{MessageId, Nanos, Value};

use super::Feed;
use super::trouble::{Mishap, Trouble};
use super::view::{Facts, View};
use crate::{CheckSpec, FaultId, Owner, TaskId, Window};

/// How a check ended, before the bench's own trouble is weighed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Finding {
    BecameTrue,
    TooEarly,
    /// True in the first sample that counts, and in the one before: whether it came too early is not known.
    AlreadyTrue,
    /// True, but so near a limit that the bench's lateness decides on which side.
    TooClose,
    NeverTrue,
    Held,
    Broke,
    NoArrival(MessageId),
}

pub(crate) struct Check {
    pub(super) owner: Owner,
    pub(super) task: TaskId,
    pub(super) spec: CheckSpec,
    pub(super) condition: Condition,
    pub(super) start: Nanos,
    end: Option<Nanos>,
    /// The feeds whose values it reads.
    feeds: Vec<Feed>,
    /// Those of them from which nothing has come since the start.
    pub(super) awaited: Vec<Feed>,
    /// Those that it reads, and that have come since it last looked.
    unseen: Vec<Feed>,
    pub(super) hits: Vec<(FaultId, u64)>,
    pub(super) samples: u64,
    pub(super) last_sample: Option<Nanos>,
    /// For a condition on one parameter: the one value that it has had throughout, or else `Some(None)`.
    pub(super) constant: Option<Option<Value>>,
    pub(super) trouble: Trouble,
    /// Whether it only reports each change, and is never decided.
    pub(super) follows: bool,
    reported: Option<Option<bool>>,
    /// Whether the condition was true at the start, and has not been seen otherwise since.
    true_all_along: Option<bool>,
    /// When it next needs to look; `None` once it is decided.
    wake: Option<Nanos>,
}

impl Check {
    pub fn new(
        owner: Owner,
        task: TaskId,
        spec: CheckSpec,
        condition: Condition,
        hits: Vec<(FaultId, u64)>,
        start: Nanos,
    ) -> Self {
        let inputs = condition.reads().inputs.iter();
        let mut feeds: Vec<_> =
            inputs.map(|input| Feed { message: input.param.0, commanded: input.commanded }).collect();
        feeds.sort_unstable();
        feeds.dedup();
        let end = match spec.window {
            Window::Within { limit: duration, .. } | Window::For(duration) => Some(start + duration),
            Window::Always => None,
        };
        Self {
            owner,
            task,
            spec,
            condition,
            start,
            end,
            awaited: feeds.clone(),
            feeds,
            unseen: Vec::new(),
            hits,
            samples: 0,
            last_sample: None,
            constant: None,
            follows: false,
            reported: None,
            trouble: Trouble::default(),
            true_all_along: None,
            wake: Some(start),
        }
    }

    /// Makes it one that only reports. What came before it counts too, for as long as that is fresh.
    pub(super) fn following(self) -> Self {
        Self { follows: true, awaited: Vec::new(), ..self }
    }

    /// The truth of one that only reports, if that is not what it last reported.
    pub(super) fn change(&mut self, now: Nanos, facts: &Facts) -> Option<Option<bool>> {
        self.unseen.clear();
        let truth = self.condition.evaluate(&self.view(now, facts));
        self.wake = Some(self.next_change(now, facts));
        (self.reported.replace(truth) != Some(truth)).then_some(truth)
    }

    /// Every message that it reads in any way.
    pub(super) fn messages(&self) -> impl Iterator<Item = MessageId> {
        self.feeds.iter().map(|feed| feed.message).chain(self.clocked())
    }

    fn clocked(&self) -> impl Iterator<Item = MessageId> {
        self.condition.reads().clocked.iter().copied()
    }

    pub(super) fn wake(&self) -> Nanos {
        self.wake.unwrap_or(Nanos::MAX)
    }

    pub(super) fn is_decided(&self) -> bool {
        self.wake.is_none()
    }

    fn look_by(&mut self, time: Nanos) {
        self.wake = self.wake.map(|wake| wake.min(time.max(self.start)));
    }

    pub(super) fn close(&mut self, at: Nanos) {
        self.end = self.end.or(Some(at));
        self.look_by(at);
    }

    pub(super) fn counts(&self, fault: FaultId) -> bool {
        self.hits.iter().any(|&(id, _)| id == fault)
    }

    pub(super) fn count(&mut self, fault: FaultId, total: u64, time: Nanos) {
        self.hits.iter_mut().filter(|(id, _)| *id == fault).for_each(|(_, hits)| *hits = total);
        self.look_by(time);
    }

    pub(super) fn has_unseen(&self, feed: Feed) -> bool {
        self.unseen.contains(&feed)
    }

    /// Notes a message. One of the bench's own counts if it was `encoded` after the commands before the check.
    pub(super) fn arrive(&mut self, feed: Feed, time: Nanos, encoded: Option<Nanos>) {
        let counts = self.follows || encoded.map_or(time > self.start, |encoded| encoded >= self.start);
        let read = counts && self.feeds.contains(&feed);
        if read {
            self.awaited.retain(|&awaited| awaited != feed);
        }
        if read
            || (self.follows || time > self.start)
                && !feed.commanded
                && self.clocked().any(|message| message == feed.message)
        {
            self.samples += u64::from(!feed.commanded);
            self.last_sample = Some(time);
            self.unseen.push(feed);
            self.look_by(time);
        }
    }

    pub(super) fn is_soon_after(&self, time: Nanos, facts: &Facts) -> bool {
        let timeouts = self.messages().filter_map(|message| facts.config.icd[message].timeout);
        self.start <= time + timeouts.max().unwrap_or(0)
    }

    pub(super) fn suffer(&mut self, since: Nanos, mishap: Mishap) {
        let concerns = match mishap {
            Mishap::LostReceiving(bus) => self.messages().any(|message| message.0 == bus),
            _ => self.end.is_none_or(|end| since <= end) || !self.awaited.is_empty(),
        };
        if concerns {
            self.trouble.note(mishap);
        }
    }

    pub(super) fn view<'a>(&'a self, now: Nanos, facts: &'a Facts) -> View<'a> {
        View { facts, now, awaited: &self.awaited, hits: &self.hits }
    }

    pub(super) fn evaluate(&mut self, now: Nanos, facts: &Facts) -> Option<Finding> {
        self.unseen.clear();
        let truth = self.condition.evaluate(&self.view(now, facts));
        let finding = match self.spec.window {
            Window::Within { limit, not_before } => {
                let earlier =
                    || self.condition.evaluate(&View { awaited: &[], ..self.view(now, facts) }) == Some(true);
                self.true_all_along = Some(
                    not_before > 0 && self.true_all_along.unwrap_or_else(earlier) && truth != Some(false),
                );
                self.note_value(now, facts);
                self.becomes(truth, now - self.start, limit, not_before)
            }
            Window::For(_) | Window::Always => self.holds(truth, now, facts),
        };
        self.wake = finding.is_none().then(|| self.next_change(now, facts));
        finding
    }

    fn note_value(&mut self, now: Nanos, facts: &Facts) {
        let reads = self.condition.reads();
        if let ([input], [], [], []) =
            (&reads.inputs[..], &reads.clocked[..], &reads.faults[..], &self.awaited[..])
        {
            let value = self.view(now, facts).value(*input);
            self.constant = Some(
                value.filter(|value| self.constant.as_ref().is_none_or(|old| old.as_ref() == Some(value))),
            );
        }
    }

    fn becomes(
        &self,
        truth: Option<bool>,
        elapsed: Nanos,
        limit: Nanos,
        not_before: Nanos,
    ) -> Option<Finding> {
        let late = self.trouble.late;
        if truth != Some(true) {
            // It watches on for as long as the bench was late, to tell a slow SUT from a late stimulus.
            return (elapsed >= limit + late).then_some(Finding::NeverTrue);
        }
        Some(if elapsed < not_before {
            Finding::TooEarly
        } else if self.true_all_along == Some(true) {
            Finding::AlreadyTrue
        } else if elapsed > limit || not_before > 0 && elapsed < not_before + late {
            Finding::TooClose
        } else {
            Finding::BecameTrue
        })
    }

    fn holds(&self, truth: Option<bool>, now: Nanos, facts: &Facts) -> Option<Finding> {
        if let Some(overdue) = self.awaited.iter().find(|feed| now >= self.overdue_at(feed.message, facts)) {
            return Some(Finding::NoArrival(overdue.message));
        }
        let undecided = |message| facts.undecided_until(message).is_some_and(|until| now < until);
        let waiting = !self.awaited.is_empty() || self.clocked().any(undecided);
        match truth {
            Some(false) => Some(Finding::Broke),
            _ if waiting => None,
            None => Some(Finding::Broke),
            Some(true) => self.end.is_some_and(|end| now >= end).then_some(Finding::Held),
        }
    }

    /// When the first arrival of a message is too late: after its timeout or, without one, after the window.
    fn overdue_at(&self, message: MessageId, facts: &Facts) -> Nanos {
        facts.config.icd[message]
            .timeout
            .map(|timeout| self.start + timeout + 1)
            .or(self.end)
            .unwrap_or(Nanos::MAX)
    }

    /// The next instant at which the clock alone could decide it.
    fn next_change(&self, now: Nanos, facts: &Facts) -> Nanos {
        let stale = self.feeds.iter().map(|feed| facts.store(feed.commanded).stale_at(feed.message));
        let clocked =
            self.clocked().map(|message| facts.wire.stale_at(message).or(facts.undecided_until(message)));
        let overdue = self.awaited.iter().map(|feed| Some(self.overdue_at(feed.message, facts)));
        let ends = [self.end, self.end.map(|end| end + self.trouble.late)];
        stale
            .chain(clocked)
            .chain(overdue)
            .chain(ends)
            .flatten()
            .filter(|&time| time > now)
            .min()
            .unwrap_or(Nanos::MAX)
    }
}
