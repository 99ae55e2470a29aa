//! A model that runs: it takes messages and the time, and says what to do. It does no I/O and reads no clock.

use avbus_expr::{Input, World};
use avbus_icd::file::Problem;
use avbus_icd::{MessageId, Nanos, ParamId, Status, Value, time};

use crate::Model;
use crate::machine::{Cause, Desk, Effect, Machine};
use crate::program::{Facts, Program, Trigger};

/// Something that a model wants done.
#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    /// Sends a parameter with this value, which is in its range, or with this status.
    Set(ParamId, Option<Value>, Status),
    /// Gives the command at this place among the [model's](Model::commands).
    Command(usize),
    /// Shows a text, from this time.
    Trace(Nanos, String),
}

/// What has come on the buses, decoded once for each message.
struct Senses {
    now: Nanos,
    /// One for each of the model's messages.
    heard: Vec<Heard>,
    /// One for each of its inputs.
    readings: Vec<(Option<Value>, Status)>,
}

struct Heard {
    has_come: bool,
    /// When it goes stale or, before the first, when it is known to be late.
    stale_at: Nanos,
    is_awaited: bool,
}

struct Buses<'a>(&'a Facts, &'a Senses);

impl Buses<'_> {
    fn reading(&self, param: ParamId) -> Option<&(Option<Value>, Status)> {
        self.1.readings.get(self.0.inputs.binary_search(&param).ok()?)
    }
}

impl World for Buses<'_> {
    fn value(&self, Input { param, .. }: Input) -> Option<Value> {
        let (value, status) = self.reading(param)?;
        value.as_ref().filter(|_| *status == Status::Normal && self.fresh(param.0) == Some(true)).cloned()
    }

    fn fresh(&self, message: MessageId) -> Option<bool> {
        let Heard { has_come, stale_at, .. } = self.1.heard[self.0.messages.binary_search(&message).ok()?];
        let in_time = self.1.now < stale_at;
        (has_come || !in_time).then_some(in_time)
    }

    fn status(&self, param: ParamId) -> Option<Status> {
        Some(if self.fresh(param.0)? { self.reading(param)?.1 } else { Status::NoData })
    }
}

/// One run of a [`Model`]. Its times count from its own start, and never go back.
pub struct Instance {
    program: Program,
    machine: Machine,
    desk: Desk,
    senses: Senses,
    /// What each output was last, and what it is now and by which clause.
    outputs: Vec<Output>,
    next: Nanos,
    acts: Vec<Act>,
}

#[derive(Clone, Default)]
struct Output {
    sent: Option<Option<Value>>,
    new: Option<(usize, Option<Value>)>,
}

/// What stops a model: a loop in which no time passes, or a value that its parameter cannot carry.
type Outcome = Result<(), Box<Problem>>;

impl Instance {
    /// Starts one, with every input unknown. Its first outputs are among its [acts](Self::acts).
    pub fn start(model: &Model) -> Result<Self, Box<Problem>> {
        let (program, facts) = (model.program.clone(), &model.program.facts);
        let heard = |&message: &MessageId| Heard {
            has_come: false,
            stale_at: facts.icd[message].timeout.map_or(0, |timeout| timeout + 1),
            is_awaited: program.rules.iter().any(|rule| rule.trigger == Trigger::Arrival(message)),
        };
        let senses = Senses {
            now: 0,
            heard: facts.messages.iter().map(heard).collect(),
            readings: vec![(None, Status::NoData); facts.inputs.len()],
        };
        let (machine, mut desk) = (Machine::new(&program), Desk::default());
        (desk.traces, desk.sets) = (true, true);
        let outputs = vec![Output::default(); facts.driven.len()];
        let mut instance = Self { program, machine, desk, senses, outputs, next: 0, acts: Vec::new() };
        instance.react(Cause::Inputs)?;
        Ok(instance)
    }

    /// Takes a message. Time-outs of the same instant come after it.
    pub fn receive(&mut self, time: Nanos, message: MessageId, payload: &[u8]) -> Outcome {
        let Ok(place) = self.program.facts.messages.binary_search(&message) else { return Ok(()) };
        self.advance(time.saturating_sub(1))?;
        let (Facts { icd, inputs, .. }, senses) = (&*self.program.facts, &mut self.senses);
        let heard = &mut senses.heard[place];
        let mut is_news =
            heard.is_awaited || !heard.has_come || heard.stale_at <= senses.now || self.next <= time;
        senses.now = senses.now.max(time);
        heard.has_come = true;
        heard.stale_at = icd[message].timeout.map_or(Nanos::MAX, |timeout| senses.now + timeout + 1);
        let first = inputs.partition_point(|param| param.0 < message);
        for (param, reading) in
            inputs[first..].iter().take_while(|param| param.0 == message).zip(&mut senses.readings[first..])
        {
            let new = icd[*param].decode(payload);
            is_news |= *reading != new;
            *reading = new;
        }
        if is_news {
            return self.react(Cause::Arrival(message));
        }
        self.plan_next();
        Ok(())
    }

    /// Goes through every time-out up to and at `until`.
    pub fn advance(&mut self, until: Nanos) -> Outcome {
        while self.next <= until {
            let lapses = self.next > self.senses.now
                && self.senses.heard.iter().any(|heard| heard.stale_at == self.next);
            self.senses.now = self.next;
            self.react(self.machine.next_timer().filter(|_| !lapses).map_or(Cause::Inputs, Cause::Timer))?;
        }
        Ok(())
    }

    /// When it next has something to do if no message comes.
    pub fn next_deadline(&self) -> Option<Nanos> {
        Some(self.next).filter(|&next| next < Nanos::MAX)
    }

    /// Takes what it has asked for, in order.
    pub fn acts(&mut self) -> impl Iterator<Item = Act> {
        self.acts.drain(..)
    }

    fn plan_next(&mut self) {
        let lapses =
            self.senses.heard.iter().map(|heard| heard.stale_at).filter(|&time| time > self.senses.now);
        self.next = lapses.chain(self.machine.timers().map(|timer| timer.due)).min().unwrap_or(Nanos::MAX);
    }

    fn react(&mut self, cause: Cause) -> Outcome {
        let Self { program, machine, desk, senses, outputs, acts, .. } = self;
        let (buses, now) = (Buses(&program.facts, senses), senses.now);
        let when = |mut problem: Problem| {
            problem.message += &format!(", {} after the model began", time::show(now));
            Box::new(problem)
        };
        machine.react(program, &buses, now, cause, desk).map_err(|endless| when(endless.problem(program)))?;

        // Outputs go first, so that a message sent in this reaction has their new values.
        program.outputs(&machine.slots, &machine.view(&buses), &mut desk.found, |place, value| {
            let clause = &program.facts.clauses[place];
            outputs[clause.driven].new = Some((clause.value, value));
        });
        for (driven, output) in
            outputs.iter_mut().enumerate().filter(|(driven, _)| program.facts.driven[*driven].is_output)
        {
            let (formula, value) = output.new.take().unwrap_or_default();
            if output.sent.as_ref() != Some(&value) {
                output.sent = Some(value.clone());
                acts.extend(setting(program, driven, formula, value).map_err(|problem| when(*problem))?);
            }
        }
        for effect in desk.effects.drain(..) {
            match effect {
                Effect::Set { driven, formula, value } => {
                    acts.extend(setting(program, driven, formula, value).map_err(|problem| when(*problem))?)
                }
                Effect::Order(order) => acts.push(Act::Command(order)),
                Effect::Trace(text) => acts.push(Act::Trace(now, text)),
                Effect::Fired(_) | Effect::Clash(..) | Effect::Yielded(_) => {}
            }
        }
        self.plan_next();
        Ok(())
    }
}

/// An unknown value is sent as `ncd`. A parameter that has no status can only keep its last value.
fn setting(
    program: &Program,
    driven: usize,
    formula: usize,
    value: Option<Value>,
) -> Result<Option<Act>, Box<Problem>> {
    let Facts { icd, files, .. } = &*program.facts;
    let param = program.facts.driven[driven].param;
    let Some(value) = value else {
        return Ok(icd[param].layout.can_say(Status::Ncd).then_some(Act::Set(param, None, Status::Ncd)));
    };
    icd[param].encode(&value).map_err(|refusal| files.refused(program.formulas[formula].span, refusal))?;
    Ok(Some(Act::Set(param, Some(value), Status::Normal)))
}
