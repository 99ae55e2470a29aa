//! Finding what a command is about, and whether it travels the right way.

use std::collections::BTreeSet;

use avbus_icd::{Element, Kind, LinkId, MessageId, ParamId, Reason, Refusal};

use crate::{Config, Role, Side, Target};

impl Config {
    /// One element or, from a glob, several: never none.
    pub(super) fn elements(
        &self,
        target: &Target,
        kinds: &[Kind],
        side: Option<Side>,
        globs: bool,
    ) -> Result<Vec<Element>, Refusal> {
        let wanted = |element| side.is_none_or(|side| self.has_side(element, side));
        let elements = match target {
            Target::Path(path) if globs => self.icd.glob(path, kinds, wanted)?,
            Target::Path(path) => vec![self.icd.resolve_among(path, kinds, wanted)?],
            &Target::Resolved(element) if self.icd.contains(element) && kinds.contains(&element.kind()) => {
                vec![element]
            }
            Target::Resolved(_) => {
                return Err(Refusal::new(Reason::Unknown, "that id names nothing of this kind here"));
            }
        };
        // Either all of them travel the right way, or none does.
        side.map(|side| self.require_side(elements[0], side)).transpose()?;
        Ok(elements)
    }

    pub(super) fn params(
        &self,
        target: &Target,
        side: Option<Side>,
        globs: bool,
    ) -> Result<Vec<ParamId>, Refusal> {
        Ok(self
            .elements(target, &[Kind::Param], side, globs)?
            .into_iter()
            .filter_map(Element::as_param)
            .collect())
    }

    pub(super) fn message(&self, target: &Target, side: Option<Side>) -> Result<MessageId, Refusal> {
        Ok(self.icd.messages(self.elements(target, &[Kind::Message], side, false)?[0])[0])
    }

    /// A message that is received into a queue.
    pub fn queue(&self, target: &Target) -> Result<MessageId, Refusal> {
        let id = self.message(target, Some(Side::Rx))?;
        if !self.icd[id].variable {
            let refusal = Refusal::new(Reason::WrongType, format!("{} has no queue", self.icd[id].name));
            return Err(refusal.hint("only its latest is kept; read its parameters"));
        }
        Ok(id)
    }

    pub(super) fn links(&self, target: &Target) -> Result<Vec<LinkId>, Refusal> {
        let elements = self.elements(target, &[Kind::Sut, Kind::Bus, Kind::Link], None, true)?;
        let messages = elements.iter().flat_map(|&element| self.icd.messages(element));
        let links: BTreeSet<_> = messages.filter_map(|id| Some(LinkId(id.0, self.icd[id].link?))).collect();
        if links.is_empty() {
            let message = format!("{} has no link that carries anything", self.icd.path(elements[0]));
            return Err(Refusal::new(Reason::Unsupported, message));
        }
        Ok(links.into_iter().collect())
    }

    fn has_side(&self, element: Element, side: Side) -> bool {
        self.icd.messages(element).into_iter().any(|message| {
            // What plays all the SUTs both sends and reads what one of them tells another.
            self.side(message) == side || self.role == Role::Sut && self.icd[message].between_suts
        })
    }

    pub(super) fn require_side(&self, element: Element, side: Side) -> Result<(), Refusal> {
        if self.has_side(element, side) {
            return Ok(());
        }
        let verb = if side == Side::Tx { "send" } else { "receive" };
        let what = if matches!(element.kind(), Kind::Message | Kind::Param) { "" } else { "anything on " };
        let hint = match self.role {
            Role::Tester => "it sends what is to-sut and receives what is from-sut; `--as sut` swaps that",
            Role::Sut => "it plays the SUT: it sends what is from-sut and receives what is to-sut",
            Role::Monitor => "it is a monitor, which never transmits",
        };
        let message = format!("this bench does not {verb} {what}{}", self.icd.path(element));
        Err(Refusal::new(Reason::WrongDirection, message).hint(hint).blame(self.icd.name(element)))
    }
}
