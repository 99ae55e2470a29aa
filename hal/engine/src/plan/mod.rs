//! From commands to actions: every name resolved and every value checked, before anything happens.

mod fault;
mod harm;
mod query;
mod target;

use std::net::SocketAddrV4;
use std::sync::Arc;

use avbus_expr::Condition;
use avbus_icd::{
    BusId, Element, Kind, Lanes, LinkId, MessageId, Nanos, ParamId, Reason, Refusal, Status, Value,
    ValueType, time,
};

use crate::fault::PlannedFault;
use crate::observe::Source;
use crate::send::Change;
use crate::{
    CheckSpec, Command, Config, Faults, NO_VIOLATIONS, Peer, Random, Refused, Resolved, Side, Target, TaskId,
    Waveform, Window,
};

#[derive(Clone)]
pub(crate) enum Action {
    Resolved(Resolved),
    Elements(Vec<Resolved>),
    Subscribe(Source),
    Follow(CheckSpec, Box<Condition>),
    Cancel(TaskId),
    Get(ParamId),
    Latest(MessageId),
    Activity(MessageId),
    /// With a duration, it is a task that waits for that long and then for the messages to go out.
    Change(Vec<(MessageId, Change)>, Option<Nanos>),
    Receive(MessageId),
    Await(MessageId, Nanos),
    Restart(Vec<LinkId>),
    SendRaw(BusId, Lanes, Vec<u8>),
    /// With the condition that it waits for.
    Inject(Box<PlannedFault>, Option<(CheckSpec, Box<Condition>)>),
    Trigger(Faults),
    Clear(Faults),
    Faults(Faults),
    Check(CheckSpec, Box<Condition>),
    Audit(CheckSpec),
    Conclude(TaskId),
    Wait(Nanos),
    Start,
    Status,
    Links,
    BeginScenario(Option<u64>),
    EndScenario,
    Reset,
}

/// Commands that are ready to take effect together. Making one is the slow part, and needs no engine.
#[derive(Clone, Default)]
pub struct Plan {
    pub(crate) actions: Vec<Result<Action, Refusal>>,
    pub(crate) dry_run: bool,
}

impl Plan {
    /// Resolves and checks `commands`. What is wrong with them is reported by [`Engine::execute`](crate::Engine::execute).
    pub fn new(config: &Config, commands: &[Command]) -> Self {
        Self { actions: commands.iter().map(|command| config.plan(command)).collect(), dry_run: false }
    }

    /// Makes it only check its commands, as if each came after the one before had finished.
    #[must_use]
    pub fn dry_run(self) -> Self {
        Self { dry_run: true, ..self }
    }

    /// The actions, if `admit` finds nothing more against any of them.
    pub(crate) fn admitted(
        self,
        mut admit: impl FnMut(&Action) -> Result<(), Refusal>,
    ) -> Result<Vec<Action>, Vec<Refused>> {
        let (mut actions, mut refused) = (Vec::new(), Vec::new());
        for (index, action) in self.actions.into_iter().enumerate() {
            match action.and_then(|action| admit(&action).map(|()| action)) {
                Ok(action) => actions.extend((!self.dry_run).then_some(action)),
                Err(refusal) => refused.push(Refused { index, refusal }),
            }
        }
        if refused.is_empty() { Ok(actions) } else { Err(refused) }
    }
}

impl Config {
    fn plan(&self, command: &Command) -> Result<Action, Refusal> {
        Ok(match command {
            Command::Resolve { path, kind, side } => Action::Resolved(self.resolve(path, *kind, *side)?),
            Command::List => self.describe_all(self.icd.elements()),
            Command::Involved(command) => self.describe_all(self.involved(command)?),
            Command::Subscribe(subject) => self.plan_subscription(subject)?,
            Command::Cancel(task) => Action::Cancel(*task),
            Command::Get(target) => Action::Get(self.params(target, None, false)?[0]),
            Command::Activity(target) => Action::Activity(self.message(target, None)?),
            Command::Latest(target) => Action::Latest(self.message(target, None)?),
            Command::Set { target, value, status } => {
                let status = status.unwrap_or(Status::Normal);
                Action::Change(self.changes(target, |id| self.plan_set(id, value.as_ref(), status))?, None)
            }
            Command::Stimulate { target, waveform, wait } => self.plan_stimulate(target, waveform, *wait)?,
            Command::Send { target, hex, to } => self.plan_send(target, hex.as_deref(), *to)?,
            Command::Receive(target) => Action::Receive(self.queue(target)?),
            Command::Await { target, limit } => Action::Await(self.queue(target)?, time::checked(*limit)?),
            Command::Restart(target) => Action::Restart(self.links(target)?),
            Command::SendRaw { target, hex, network } => self.plan_raw(target, hex, network.as_deref())?,
            Command::Inject(spec) => {
                let window = Window::Within { limit: time::LONGEST, not_before: 0 };
                let check = spec.when.clone().map(|condition| CheckSpec { condition, window });
                let when =
                    check.map(|check| self.plan_check(&check).map(|condition| (check, condition.into())));
                Action::Inject(self.plan_fault(spec)?.into(), when.transpose()?)
            }
            Command::Trigger(faults) => Action::Trigger(faults.clone()),
            Command::Clear(faults) => Action::Clear(faults.clone()),
            Command::Faults(faults) => Action::Faults(faults.clone()),
            Command::Check(spec) if is_audit(spec) => Action::Audit(plan_audit(spec)?),
            Command::Check(spec) => Action::Check(spec.clone(), self.plan_check(spec)?.into()),
            Command::Conclude(task) => Action::Conclude(*task),
            Command::Wait(duration) => Action::Wait(time::checked(*duration)?),
            Command::Start => Action::Start,
            Command::Status => Action::Status,
            Command::Links => Action::Links,
            Command::BeginScenario { seed } => Action::BeginScenario(*seed),
            Command::EndScenario => Action::EndScenario,
            Command::Reset => Action::Reset,
        })
    }

    /// One change for each parameter that `target` names.
    fn changes(
        &self,
        target: &Target,
        change: impl Fn(ParamId) -> Result<Change, Refusal>,
    ) -> Result<Vec<(MessageId, Change)>, Refusal> {
        self.params(target, Some(Side::Tx), true)?.into_iter().map(|id| Ok((id.0, change(id)?))).collect()
    }

    pub(crate) fn plan_set(
        &self,
        id: ParamId,
        value: Option<&Value>,
        status: Status,
    ) -> Result<Change, Refusal> {
        self.require_own(id.0)?;
        let param = &self.icd[id];
        if !param.layout.can_say(status) {
            let hint = match param.layout.word {
                _ if status == Status::Invalid => "`invalid` is what a receiver makes of bad bits",
                Some(_) => "its SSM has no code for it; a source in that state stops sending the word",
                None => "it has no `status_byte`",
            };
            let message = format!("{} cannot be sent as {status}", param.name);
            return Err(Refusal::new(Reason::Unsupported, message).hint(hint));
        }
        let raw = value.map(|value| self.settable(id).and_then(|()| param.encode(value))).transpose()?;
        Ok(Change::Set { param: id.1, raw, status })
    }

    fn settable(&self, id: ParamId) -> Result<(), Refusal> {
        self.require_own(id.0)?;
        if self.icd[id].auto.is_some() {
            let message = format!("{} is filled in for every message", self.icd.path(Element::Param(id)));
            return Err(Refusal::new(Reason::Conflict, message).hint("`inject --force` overrides it"));
        }
        Ok(())
    }

    fn plan_stimulate(&self, target: &Target, waveform: &Waveform, wait: bool) -> Result<Action, Refusal> {
        waveform.check()?;
        if wait && waveform.duration().is_none() {
            return Err(Refusal::new(Reason::Conflict, "this waveform never ends")
                .hint("give it `--for`, or do not wait"));
        }
        let (extremes, shared) = (waveform.extremes(), Arc::new(waveform.clone()));
        let changes = self.changes(target, |id| {
            self.settable(id)?;
            let param = &self.icd[id];
            if param.value_type() != ValueType::Bool {
                param.check_sweep(extremes)?;
            } else if extremes[0] < 0.0 || extremes[1] > 1.0 {
                let message =
                    format!("{} is true or false, so its waveform stays within 0 and 1", param.name);
                return Err(Refusal::new(Reason::OutOfRange, message));
            }
            let random = Random::default().named(&self.icd.path(Element::Param(id)));
            Ok(Change::Stimulate { param: id.1, waveform: shared.clone(), random })
        })?;
        Ok(Action::Change(changes, waveform.duration().filter(|_| wait)))
    }

    fn plan_send(
        &self,
        target: &Target,
        hex: Option<&str>,
        to: Option<SocketAddrV4>,
    ) -> Result<Action, Refusal> {
        let id = self.message(target, Some(Side::Tx))?;
        self.require_own(id)?;
        let message = &self.icd[id];
        if to.is_some() && !message.any_destination {
            let refusal =
                Refusal::new(Reason::Unsupported, format!("{} has a fixed destination", message.name));
            return Err(refusal.hint("only a `sap` port sends to any"));
        }
        let payload = hex.map(bytes).transpose()?;
        let least = if message.variable { 1 } else { message.size };
        if let Some(size) =
            payload.as_ref().map(Vec::len).filter(|size| !(least..=message.size).contains(size))
        {
            let sizes = if message.variable { format!("1 to {}", message.size) } else { least.to_string() };
            return Err(Refusal::new(
                Reason::OutOfRange,
                format!("{} has {sizes} bytes, not {size}", message.name),
            ));
        }
        Ok(Action::Change(
            vec![(id, Change::Send(payload, to.map(|address| Peer { address, sequence: 0 })))],
            None,
        ))
    }

    fn plan_raw(&self, target: &Target, hex: &str, network: Option<&str>) -> Result<Action, Refusal> {
        let bus = self.icd.messages(self.elements(target, &[Kind::Bus], Some(Side::Tx), false)?[0])[0].0;
        let (setup, bytes) = (&self.buses[bus.0], bytes(hex)?);
        let lengths = setup.bus_type.lengths();
        if !lengths.contains(&bytes.len()) {
            let (least, most) = lengths.into_inner();
            let sizes = if least == most { least.to_string() } else { format!("{least} to {most}") };
            let message =
                format!("{} carries {sizes} bytes at a time, not {}", self.icd[bus].name, bytes.len());
            return Err(Refusal::new(Reason::OutOfRange, message));
        }
        self.check_length(bus, bytes.len())?;
        let lanes = self.lanes(bus, network).ok_or_else(|| {
            Refusal::new(
                Reason::Unsupported,
                format!("{} has no network {}", setup.port, network.unwrap_or_default()),
            )
        })?;
        Ok(Action::SendRaw(bus, lanes.and(setup.traits.lanes), bytes))
    }

    fn plan_check(&self, spec: &CheckSpec) -> Result<Condition, Refusal> {
        match spec.window {
            Window::Within { limit, not_before } if not_before > limit => {
                return Err(Refusal::new(Reason::Conflict, "`--not-before` is later than `--within`"));
            }
            Window::Within { limit: duration, .. } | Window::For(duration) => drop(time::checked(duration)?),
            Window::Always => {}
        }
        let condition = Condition::compile(&spec.condition, &self.icd)?;
        for input in condition.reads().inputs.iter().filter(|input| input.commanded) {
            self.require_side(Element::Param(input.param), Side::Tx)?;
            self.require_own(input.param.0)?;
        }
        Ok(condition)
    }
}

fn bytes(hex: &str) -> Result<Vec<u8>, Refusal> {
    hex::decode(hex.trim_start_matches("0x").replace([' ', ':'], ""))
        .map_err(|error| Refusal::new(Reason::Syntax, format!("the payload is not hex: {error}")))
}

fn is_audit(spec: &CheckSpec) -> bool {
    spec.condition.to_lowercase().split_whitespace().eq(NO_VIOLATIONS.split(' '))
}

fn plan_audit(spec: &CheckSpec) -> Result<CheckSpec, Refusal> {
    match spec.window {
        Window::Within { .. } => {
            Err(Refusal::new(Reason::Conflict, format!("`{NO_VIOLATIONS}` is true of any single moment"))
                .hint("expect it `--for` a time, or `always`"))
        }
        Window::For(duration) => time::checked(duration).map(|_| spec.clone()),
        Window::Always => Ok(spec.clone()),
    }
}
