//! A model as a bench sees it. An input changes at some time within its message's period, so whatever follows from
//! it has a window rather than a time. A step whose result depends on where in a window something falls is refused.

use avbus_icd::time::MILLISECOND;
use avbus_icd::{MessageId, Nanos, Status, Value};

use super::part::{Part, Signal};
use crate::machine::{Cause, Desk, Effect, Machine, Timer};
use crate::program::{InState, Program};
use crate::search::{Buses, Choices, FRESH, Freedom, Inputs, STALE, Space};

/// A step ends after this many timers, even if the model has not come to rest.
const MOST_TIMERS: usize = 200;

/// Why a step cannot be part of a test.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Snag {
    /// Its result is left open, by timing or by an ambiguity.
    Race,
    /// The model would stop its bench.
    Broken,
}

/// A value on the wire, or none for `ncd`.
pub(super) type Shown = Option<Value>;

#[derive(Clone)]
pub(super) struct Output {
    pub value: Value,
    is_unknown: bool,
    pub shown: Shown,
    /// When the last message that could differ, or the last one that was sent by hand, has arrived.
    pub sure_from: Nanos,
}

#[derive(Clone)]
pub(super) struct Run {
    pub machine: Machine,
    pub inputs: Inputs,
    pub now: Nanos,
    /// When the last reaction is sure to be over.
    pub busy_until: Nanos,
    /// The time of each input from which a timer stems, and how much later it may have come.
    spreads: Vec<(Nanos, Nanos)>,
    /// One for each of the part's signals.
    pub outputs: Vec<Output>,
}

impl Run {
    pub fn spread_of(&self, timer: Timer) -> Nanos {
        self.spreads.iter().find(|(origin, _)| *origin == timer.origin).map_or(0, |found| found.1)
    }

    /// Whether the two will behave alike, but for how long their timers have run.
    pub fn is_like(&self, other: &Self) -> bool {
        self.machine.is_like(&other.machine)
            && self.outputs.iter().zip(&other.outputs).all(|(a, b)| a.shown == b.shown)
    }
}

/// A periodic signal changes, or another is sent, and that arrives within this time.
pub(super) struct Event {
    pub signal: usize,
    pub from: Nanos,
    pub until: Nanos,
    pub shown: Shown,
}

/// What happened in one step.
#[derive(Default)]
pub(super) struct Log {
    pub events: Vec<Event>,
    pub fired: Vec<usize>,
    pub entered: Vec<InState>,
}

/// A step under way.
pub(super) struct Stride {
    pub run: Run,
    pub log: Log,
}

/// Plays a part, or a mutant of it.
pub(super) struct Player<'a> {
    pub part: &'a Part,
    pub program: &'a Program,
    pub space: &'a Space,
    /// How far from the model's time a unit may be. A mutant has none: it does what its text says.
    pub tolerance: Nanos,
    pub reactions: usize,
    desk: Desk,
    no_choices: Choices,
}

impl<'a> Player<'a> {
    pub fn new(part: &'a Part, program: &'a Program, space: &'a Space, tolerance: Nanos) -> Self {
        let mut desk = Desk::default();
        (desk.sets, desk.idle) = (true, part.idle.clone());
        Self { part, program, space, tolerance, reactions: 0, desk, no_choices: Choices::default() }
    }

    /// From power-up, while the first of each message comes. `finish` lets the time of the step pass.
    pub fn start(
        &mut self,
        finish: impl Fn(&mut Self, &mut Stride) -> Result<(), Snag>,
    ) -> Result<Stride, Snag> {
        let icd = &self.program.facts.icd;
        let periodic = self.part.messages.iter().filter(|(id, _)| icd[**id].period.is_some());
        let mut latest = Vec::from_iter(periodic.map(|(&id, &spread)| (spread, id)));
        latest.sort_unstable();
        let ids = || latest.iter().map(|&(_, id)| id);
        let mut usual = self.wake(&Vec::from_iter((1..).zip(ids())))?;
        finish(self, &mut usual)?;
        for order in [Vec::from_iter((1..).zip(ids().rev())), latest.clone()] {
            let mut other = self.wake(&order)?;
            self.follow(&mut other, usual.run.now)?;
            if !other.run.is_like(&usual.run) {
                return Err(Snag::Race);
            }
        }
        Ok(usual)
    }

    fn wake(&mut self, arrivals: &[(Nanos, MessageId)]) -> Result<Stride, Snag> {
        let (icd, spread) = (&self.program.facts.icd, self.part.spread());
        let output = |signal: &Signal| {
            let value = icd[signal.param].value_of(icd[signal.param].default.clone());
            Output {
                shown: Some(value.clone()),
                value,
                is_unknown: false,
                sure_from: spread + signal.transit,
            }
        };
        let run = Run {
            machine: Machine::new(self.program),
            inputs: self.space.silence.clone(),
            now: 0,
            busy_until: spread,
            spreads: Vec::new(),
            outputs: self.part.signals.iter().map(output).collect(),
        };
        let mut stride = Stride { run, log: Log::default() };
        self.react(&mut stride, 0, 0, Cause::Inputs)?;
        for &(time, message) in arrivals {
            self.pass(&mut stride, time)?;
            let mut inputs = stride.run.inputs.to_vec();
            self.space.dimension_of(message).into_iter().for_each(|dimension| inputs[dimension] = FRESH);
            stride.run.inputs = inputs.into();
            self.react(&mut stride, time, spread.saturating_sub(time), Cause::Inputs)?;
        }
        stride.run.inputs = self.space.defaults.clone();
        Ok(stride)
    }

    /// Begins a step, in which the bench changes, stops, resumes or sends one message.
    pub fn begin(
        &mut self,
        before: &Run,
        message: Option<MessageId>,
        inputs: &Inputs,
    ) -> Result<Stride, Snag> {
        let mut stride = Stride { run: before.clone(), log: Log::default() };
        let Some((&id, &spread)) = message.and_then(|id| self.part.messages.get_key_value(&id)) else {
            stride.run.inputs = inputs.clone();
            return Ok(stride);
        };
        let message = &self.program.facts.icd[id];
        let is_stopped = self.space.dimension_of(id).is_some_and(|dimension| inputs[dimension] == STALE);
        let lapse = message.timeout.zip(message.period).filter(|_| is_stopped);
        let time = before.now + lapse.map_or(0, |(timeout, period)| timeout.saturating_sub(period));
        self.pass(&mut stride, time)?;
        if stride.run.busy_until + self.tolerance > time
            || self.is_contested(&stride.run, time, time + spread)
        {
            return Err(Snag::Race);
        }
        stride.run.inputs = inputs.clone();
        let cause = if message.period.is_some() { Cause::Inputs } else { Cause::Arrival(id) };
        self.react(&mut stride, time, spread, cause).map(|()| stride)
    }

    /// Ends a step at the first time from `least` at which no timer is near. Unless it `is_brief`, it leaves time to
    /// check every signal.
    pub fn lead(&mut self, stride: &mut Stride, least: Nanos, is_brief: bool) -> Result<(), Snag> {
        let soonest = stride.run.busy_until.max(stride.run.now + MILLISECOND);
        for fired in 0.. {
            let run = &mut stride.run;
            let calm = run.busy_until + self.tolerance + if is_brief { 0 } else { self.tail(run) };
            let end = calm.max(least).max(soonest).next_multiple_of(MILLISECOND);
            match run.machine.next_timer().filter(|timer| timer.due < end + self.tolerance) {
                Some(timer) if fired < MOST_TIMERS => {
                    self.fire(stride, timer)?;
                    continue;
                }
                Some(timer) => run.now = whole_ms(timer.due.saturating_sub(self.tolerance)),
                None => run.now = end,
            }
            break;
        }
        if stride.run.now < soonest { Err(Snag::Race) } else { Ok(()) }
    }

    /// Ends a step whose length is given.
    pub fn follow(&mut self, stride: &mut Stride, end: Nanos) -> Result<(), Snag> {
        stride.run.now = end;
        self.pass(stride, end + self.tolerance)
    }

    /// From a change within the unit until a check is sure to have seen it. One of `ncd` needs a period more.
    pub fn tail(&self, run: &Run) -> Nanos {
        let unknown = self.part.signals.iter().zip(&run.outputs).filter(|(_, output)| output.shown.is_none());
        self.part.tail() + unknown.filter_map(|(signal, _)| signal.period).max().unwrap_or(0)
    }

    /// Reacts only to learn which inputs are read.
    pub fn peek(&mut self, machine: &mut Machine, buses: &Buses<'_>, time: Nanos, cause: Cause) {
        self.desk.effects.clear();
        // A loop shows when the step is taken.
        let _ = machine.react(self.program, buses, time, cause, &mut self.desk);
        self.reactions += 1 + self.desk.effects.len() / 8;
    }

    fn pass(&mut self, stride: &mut Stride, until: Nanos) -> Result<(), Snag> {
        for _ in 0..=2 * MOST_TIMERS {
            match stride.run.machine.next_timer().filter(|timer| timer.due < until) {
                Some(timer) => self.fire(stride, timer)?,
                None => return Ok(()),
            }
        }
        Err(Snag::Race)
    }

    /// Whether a timer that stems from another input could run out before something that is over by `until`.
    fn is_contested(&self, run: &Run, origin: Nanos, until: Nanos) -> bool {
        run.machine.timers().any(|timer| timer.origin != origin && timer.due < until + self.tolerance)
    }

    fn fire(&mut self, stride: &mut Stride, timer: Timer) -> Result<(), Snag> {
        let spread = stride.run.spread_of(timer);
        if self.is_contested(&stride.run, timer.origin, timer.due + spread) {
            return Err(Snag::Race);
        }
        self.react(stride, timer.due, spread, Cause::Timer(timer))
    }

    fn react(&mut self, stride: &mut Stride, time: Nanos, spread: Nanos, cause: Cause) -> Result<(), Snag> {
        let Self { part, program, space, desk, no_choices: choices, .. } = self;
        let (Stride { run, log }, facts) = (stride, &*program.facts);
        let buses = Buses { space, before: &run.inputs, choices, freedom: Freedom::None, arrival: None };
        desk.effects.clear();
        let reacted = run.machine.react(program, &buses, time, cause, desk);
        self.reactions += 1 + desk.effects.len() / 8;
        reacted.map_err(|_| Snag::Broken)?;
        run.busy_until = run.busy_until.max(time + spread);
        run.spreads.extend((!matches!(cause, Cause::Timer(_))).then_some((time, spread)));
        run.spreads.retain(|&(origin, _)| run.machine.timers().any(|timer| timer.origin == origin));

        let mut wire = Wire { part, program, outputs: &mut run.outputs, log, time, spread };
        let (slots, view) = (&run.machine.slots, run.machine.view(&buses));
        program.live_clauses.find(slots, &mut desk.found);
        for signal in part.signals.iter().filter(|signal| facts.driven[signal.driven].is_output) {
            wire.set(signal.driven, program.output(signal.driven, &desk.found, &view))?;
        }
        let mut sent = Vec::new();
        for effect in desk.effects.drain(..) {
            match effect {
                Effect::Fired(rule) => {
                    wire.log.fired.push(rule);
                    wire.log.entered.extend(program.rules[rule].deeds().filter_map(|deed| deed.target()));
                }
                Effect::Clash(..) if self.tolerance > 0 => return Err(Snag::Race),
                Effect::Set { driven, value, .. } => wire.set(driven, value)?,
                Effect::Order(order) => {
                    sent.extend(facts.orders[order].sends);
                    wire.publish(facts.orders[order].sends.as_slice());
                }
                _ => {}
            }
        }
        // Once more, since a unit may as well send after all that it sets at one instant.
        wire.publish(&sent);
        Ok(())
    }
}

/// The outputs during one reaction.
struct Wire<'a> {
    part: &'a Part,
    program: &'a Program,
    outputs: &'a mut [Output],
    log: &'a mut Log,
    time: Nanos,
    spread: Nanos,
}

impl Wire<'_> {
    fn set(&mut self, driven: usize, value: Option<Value>) -> Result<(), Snag> {
        let Some(signal) = self.part.signal_of(driven) else { return Ok(()) };
        let (param, output) =
            (&self.program.facts.icd[self.part.signals[signal].param], &mut self.outputs[signal]);
        output.is_unknown = value.is_none() && param.layout.can_say(Status::Ncd);
        if let Some(value) = value.filter(|value| *value != output.value) {
            output.value = param.value_of(param.encode(&value).map_err(|_| Snag::Broken)?);
        }
        Ok(())
    }

    /// Notes the periodic signals that have changed, and the others whose messages are `sent`.
    fn publish(&mut self, sent: &[MessageId]) {
        for (place, signal) in self.part.signals.iter().enumerate() {
            let is_known = signal.peers.iter().all(|&peer| !self.outputs[peer].is_unknown);
            let output = &mut self.outputs[place];
            let shown = is_known.then_some(&output.value);
            if signal.period.map_or(sent.contains(&signal.param.0), |_| shown != output.shown.as_ref()) {
                let until = self.time + self.spread + signal.transit;
                (output.shown, output.sure_from) = (shown.cloned(), output.sure_from.max(until));
                self.log.events.push(Event {
                    signal: place,
                    from: self.time,
                    until,
                    shown: output.shown.clone(),
                });
            }
        }
    }
}

/// Rounds down.
pub(super) fn whole_ms(time: Nanos) -> Nanos {
    time - time % MILLISECOND
}
