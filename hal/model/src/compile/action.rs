//! What transitions and steps do.

use avbus_engine::{Command, Faults, Target};
use avbus_expr::{VariableKind, Wanted};
use avbus_icd::{Element, Kind, MessageId, ParamId, Reason, Refusal, suggest};

use super::Compiler;
use super::chain::FIRST_STEP;
use crate::files::Span;
use crate::program::{Action, Deed, Order, Role, STOPPED};
use crate::syntax::{self, folder_of};

impl Compiler<'_> {
    pub(super) fn action(&mut self, syntax::Action { span, deed }: syntax::Action) -> Option<Action> {
        let deed = match deed {
            syntax::Deed::Move { variable, state } => {
                let slot = self.slot(variable, Role::State)?;
                Deed::Move((slot, self.accept(state, self.variables.state(slot, self.files.text(state)))?))
            }
            syntax::Deed::Assign { variable, value } => {
                let slot = self.slot(variable, Role::Var)?;
                let wanted = if self.variables[slot].kind == VariableKind::Flag {
                    Wanted::Bool
                } else {
                    Wanted::Number
                };
                Deed::Assign { slot, formula: self.formula(value, wanted)? }
            }
            syntax::Deed::Set { param, value } => {
                self.drive(param, value, false).map(|(driven, formula)| Deed::Set { driven, formula })?
            }
            syntax::Deed::Start(chain) => Deed::Control((self.slot(chain, Role::Chain)?, FIRST_STEP)),
            syntax::Deed::Stop(chain) => Deed::Control((self.slot(chain, Role::Chain)?, STOPPED)),
            syntax::Deed::Trace(text) => self.trace(text)?,
            syntax::Deed::Verb => {
                let order = self.order(span);
                let order = self.accept(span, order)?;
                self.orders.push(order);
                Deed::Order(self.orders.len() - 1)
            }
        };
        Some(Action { span: Some(span), deed })
    }

    fn slot(&mut self, span: Span, wanted: Role) -> Option<usize> {
        let noun = |role| match role {
            Role::State => "state variable",
            Role::Chain => "chain",
            Role::Var | Role::Latch => "`var`",
        };
        let name = self.files.text(span);
        let Some(slot) = self.variables.slot(name) else {
            let fitting = (0..self.slots.len()).filter(|&slot| self.slots[slot].role == wanted);
            let hint = match self.icd.param(name) {
                Ok(_) => format!("it is a parameter: write `set {name} = …`"),
                Err(_) => suggest(name, fitting.map(|slot| &*self.variables[slot].name)),
            };
            return self.complain(span, format!("there is no {} `{name}`", noun(wanted)), hint);
        };
        let found = self.slots[slot].role;
        let hint = match found {
            _ if found == wanted => return Some(slot),
            Role::State => format!("write `{name} -> STATE`"),
            Role::Chain => format!("write `start {name}` or `stop {name}`"),
            Role::Var | Role::Latch => format!("write `{name} = EXPR`"),
        };
        self.complain(span, format!("`{name}` is a {}, not a {}", noun(found), noun(wanted)), hint)
    }

    /// A text with expressions in braces.
    fn trace(&mut self, mut rest: Span) -> Option<Deed> {
        let mut pieces = Vec::new();
        loop {
            let text = self.files.text(rest);
            let Some((open, length)) = text.find('{').and_then(|open| Some((open, text[open..].find('}')?)))
            else {
                pieces.push((text.into(), None));
                return Some(Deed::Trace(pieces));
            };
            pieces.push((
                text[..open].into(),
                Some(self.formula(rest.part(open + 1..open + length), Wanted::Any)?),
            ));
            rest = rest.part(open + length + 1..text.len());
        }
    }

    fn order(&self, span: Span) -> Result<Order, Refusal> {
        let words = shlex::split(self.files.text(span))
            .ok_or_else(|| Refusal::new(Reason::Syntax, "a quote is never closed"))?;
        let mut command = (self.verbs)(words, folder_of(&self.files.0[span.file].source))?;
        if command.lets_time_pass() {
            let refusal = Refusal::new(Reason::Unsupported, "an action takes no time");
            return Err(refusal.hint("in a chain, put `wait D;` after it").blame("--wait"));
        }
        if let Command::Clear(faults @ Faults::All) | Command::Trigger(faults @ Faults::All) = &mut command {
            *faults = Faults::Own;
        }
        let elements = match command.target_mut() {
            Some(Target::Path(path)) => self.icd.matching(path, &Kind::ALL, |_| true)?,
            _ => Vec::new(),
        };
        let sends = match (&command, &elements[..]) {
            (Command::Send { hex: None, .. }, &[Element::Message(message)]) => Some(message),
            _ => None,
        };
        let disturbs = elements
            .iter()
            .filter(|_| sends.is_none())
            .flat_map(|&element| self.params_in(element))
            .collect();
        let messages: Vec<_> = elements.iter().flat_map(|&element| self.icd.messages(element)).collect();
        let message = messages.first().copied().filter(|first| messages.iter().all(|other| other == first));
        Ok(Order { span, command, message, sends, disturbs })
    }

    fn params_in(&self, element: Element) -> Vec<ParamId> {
        if let Element::Param(param) = element {
            return vec![param];
        }
        let of = |message: MessageId| (0..self.icd[message].params.len()).map(move |at| ParamId(message, at));
        self.icd.messages(element).into_iter().flat_map(of).collect()
    }
}
