//! The commands that only look: at the ICD, or at the traffic.

use avbus_icd::time::{self, MICROSECOND};
use avbus_icd::{Element, Kind, Nanos, Reason, Refusal};

use super::{Action, is_audit};
use crate::observe::Source;
use crate::{CheckSpec, Command, Config, FaultSpec, Resolved, Side, Subject, Window};

const SHORTEST_TICK: Nanos = 100 * MICROSECOND;

impl Config {
    /// Finds an element for a handle.
    pub fn resolve(&self, path: &str, kind: Kind, side: Option<Side>) -> Result<Resolved, Refusal> {
        let element = self.elements(&path.into(), &[kind], side, false)?[0];
        Ok(self.describe(element, self.icd.paths(element, path).into_iter().next().unwrap_or_default()))
    }

    pub(super) fn describe_all(&self, elements: impl IntoIterator<Item = Element>) -> Action {
        Action::Elements(
            elements.into_iter().map(|element| self.describe(element, self.icd.path(element))).collect(),
        )
    }

    fn describe(&self, element: Element, path: String) -> Resolved {
        let param = element.as_param().map(|id| &self.icd[id]);
        let first = self.icd.messages(element).first().copied().filter(|_| element.kind() != Kind::Sut);
        let message = first.filter(|_| matches!(element.kind(), Kind::Message | Kind::Param));
        Resolved {
            element,
            path,
            value_type: param.map(|param| param.value_type()),
            has_names: param.is_some_and(|param| !param.values.is_empty()),
            unit: param.and_then(|param| param.unit.clone()),
            bus_type: first.map(|id| self.icd[id.0].type_name.to_string()),
            off: first.is_some_and(|id| self.is_off(id.0)),
            side: message.map(|id| self.side(id)),
            period: message.and_then(|id| self.icd[id].period),
            timeout: message.and_then(|id| self.icd[id].timeout),
        }
    }

    /// What a command drives, breaks or checks.
    pub(super) fn involved(&self, command: &Command) -> Result<Vec<Element>, Refusal> {
        match command {
            Command::Set { target, .. } | Command::Stimulate { target, .. } => {
                self.elements(target, &[Kind::Param], Some(Side::Tx), true)
            }
            Command::Send { target, .. } => self.elements(target, &[Kind::Message], Some(Side::Tx), false),
            Command::SendRaw { target, .. } => self.elements(target, &[Kind::Bus], Some(Side::Tx), false),
            Command::Inject(FaultSpec { target, effect, .. }) => self.fault_targets(target, effect.kind()),
            Command::Check(spec) if !is_audit(spec) => {
                let condition = self.plan_check(spec)?;
                let reads = condition.reads();
                let params = reads.inputs.iter().map(|input| Element::Param(input.param));
                Ok(params.chain(reads.clocked.iter().copied().map(Element::Message)).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn plan_subscription(&self, subject: &Subject) -> Result<Action, Refusal> {
        Ok(Action::Subscribe(match subject {
            Subject::Param(target) => Source::Param(self.params(target, None, false)?[0]),
            Subject::Message(target) => Source::Message(self.message(target, None)?),
            &Subject::Clock(period) if period < SHORTEST_TICK => {
                let message = format!("a period is at least {}", time::show(SHORTEST_TICK));
                return Err(Refusal::new(Reason::OutOfRange, message));
            }
            &Subject::Clock(period) => Source::Clock { period: time::checked(period)?, next: 0 },
            Subject::Condition(condition) => {
                let spec = CheckSpec { condition: condition.clone(), window: Window::Always };
                let condition = self.plan_check(&spec)?;
                let reads = condition.reads();
                let mut messages =
                    reads.inputs.iter().map(|input| input.param.0).chain(reads.clocked.iter().copied());
                if let Some(off) = messages.find(|message| self.is_off(message.0)) {
                    let message = format!("{} is off, so nothing is known of it", self.icd[off.0].name);
                    return Err(Refusal::new(Reason::Conflict, message));
                }
                return Ok(Action::Follow(spec, condition.into()));
            }
        }))
    }
}
