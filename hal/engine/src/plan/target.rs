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
        let elements =
            self.find(target, kinds, |element| side.is_none_or(|side| self.has_side(element, side)), globs)?;
        // Either all of them travel the right way, or none does.
        side.map(|side| self.require_side(elements[0], side)).transpose()?;
        Ok(elements)
    }

    /// The same for a fault, which acts on what the bench sends or forwards.
    pub(super) fn breakable(&self, target: &Target, kinds: &[Kind]) -> Result<Vec<Element>, Refusal> {
        let passes = |element| self.icd.messages(element).into_iter().any(|message| self.passes(message));
        let elements = self.find(target, kinds, passes, true)?;
        if !passes(elements[0]) {
            self.require_side(elements[0], Side::Tx).map_err(|refusal| refusal.hint("to break what another unit sends, put the bench between the two with `--inline BUS=SPEC`"))?;
        }
        Ok(elements)
    }

    /// Whether the bench sends or forwards a message.
    pub(super) fn passes(&self, message: MessageId) -> bool {
        let both_ways = self.buses[message.0.0].traits.replayed.is_some_and(|replayed| replayed.both_ways);
        self.side(message) == Side::Tx || self.is_in_line(message.0) || both_ways
    }

    /// Refuses a message that the bench does not encode itself.
    pub(super) fn require_own(&self, message: MessageId) -> Result<(), Refusal> {
        if !self.is_replayed(message.0) {
            return Ok(());
        }
        let text = format!("{} is replayed from a capture", self.icd.path(Element::Message(message)));
        Err(Refusal::new(Reason::Conflict, text).hint("`inject --force` changes a value on the way"))
    }

    /// Those that are `wanted`, if there are any.
    fn find(
        &self,
        target: &Target,
        kinds: &[Kind],
        wanted: impl Fn(Element) -> bool,
        globs: bool,
    ) -> Result<Vec<Element>, Refusal> {
        Ok(match target {
            Target::Path(path) if globs => self.icd.glob(path, kinds, wanted)?,
            Target::Path(path) => vec![self.icd.resolve_among(path, kinds, wanted)?],
            &Target::Resolved(element) if self.icd.contains(element) && kinds.contains(&element.kind()) => {
                vec![element]
            }
            Target::Resolved(_) => {
                return Err(Refusal::new(Reason::Unknown, "that id names nothing of this kind here"));
            }
        })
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
        let is_in_line = self.icd.messages(element).iter().any(|message| self.is_in_line(message.0));
        let hint = match self.role {
            _ if is_in_line => "in line it only forwards; `inject --force` changes a value on the way",
            Role::Tester => "it sends what is to-sut and receives what is from-sut; `--as sut` swaps that",
            Role::Sut => "it plays the SUT: it sends what is from-sut and receives what is to-sut",
            Role::Monitor => "it is a monitor, which never transmits",
        };
        let message = format!("this bench does not {verb} {what}{}", self.icd.path(element));
        Err(Refusal::new(Reason::WrongDirection, message).hint(hint).blame(self.icd.name(element)))
    }
}
