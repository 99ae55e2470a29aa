//! The whole ICD, and the ways around its tree.

use std::{collections::HashMap, ops::Index};

use crate::share::Aliases;
use crate::{Bus, BusId, Element, Link, LinkId, Message, MessageId, Param, ParamId, Sut};

/// The checked contents of one or more ICD files. Index it with the ids that its paths resolve to.
#[derive(Default)]
pub struct Icd {
    pub(crate) suts: Vec<Sut>,
    pub(crate) buses: Vec<Bus>,
    /// Every element under the last segment of its path.
    pub(crate) names: HashMap<String, Vec<Element>>,
    /// Where buses are shared, names are found through these.
    pub(crate) aliases: Option<Box<Aliases>>,
}

impl Icd {
    /// The SUTs, in the order of their files.
    pub fn suts(&self) -> &[Sut] {
        &self.suts
    }

    /// Each SUT's name, with its [`Sut::fingerprint`] in hex.
    pub fn fingerprints(&self) -> std::collections::BTreeMap<String, String> {
        self.suts.iter().map(|sut| (sut.name.clone(), format!("{:016x}", sut.fingerprint))).collect()
    }

    /// Every bus.
    pub fn buses(&self) -> impl ExactSizeIterator<Item = (BusId, &Bus)> {
        self.buses.iter().enumerate().map(|(index, bus)| (BusId(index), bus))
    }

    /// Every element, each before those within it.
    pub fn elements(&self) -> impl Iterator<Item = Element> {
        fn within(icd: &Icd, element: Element) -> Box<dyn Iterator<Item = Element> + '_> {
            Box::new(
                [element].into_iter().chain(icd.children(element).into_iter().flat_map(|e| within(icd, e))),
            )
        }
        (0..self.suts.len()).flat_map(|sut| within(self, Element::Sut(sut)))
    }

    /// The elements whose paths are one segment longer.
    pub fn children(&self, element: Element) -> Vec<Element> {
        match element {
            Element::Sut(_) if let Some(aliases) = &self.aliases => {
                aliases.follow(aliases.tree.children(element))
            }
            Element::Sut(sut) => self.suts[sut].buses.clone().map(|bus| Element::Bus(BusId(bus))).collect(),
            Element::Bus(bus) => {
                let links = (0..self[bus].links.len()).map(|link| Element::Link(LinkId(bus, link)));
                links.chain(self.messages_of(bus).map(Element::Message)).collect()
            }
            Element::Message(id) => {
                (0..self[id].params.len()).map(|at| Element::Param(ParamId(id, at))).collect()
            }
            Element::Link(_) | Element::Param(_) => Vec::new(),
        }
    }

    /// The element whose path is one segment shorter.
    pub fn parent(&self, element: Element) -> Option<Element> {
        match element {
            Element::Sut(_) => None,
            Element::Bus(_) if let Some(aliases) = &self.aliases => {
                aliases.tree.parent(aliases.named[&element])
            }
            Element::Bus(bus) => {
                self.suts.iter().position(|sut| sut.buses.contains(&bus.0)).map(Element::Sut)
            }
            Element::Link(LinkId(bus, _)) | Element::Message(MessageId(bus, _)) => Some(Element::Bus(bus)),
            Element::Param(ParamId(message, _)) => Some(Element::Message(message)),
        }
    }

    /// The messages that an element holds, is, or lies in.
    pub fn messages(&self, element: Element) -> Vec<MessageId> {
        match element {
            Element::Sut(_) if let Some(aliases) = &self.aliases => {
                let own = aliases.follow(aliases.tree.messages(element).into_iter().map(Element::Message));
                own.into_iter().flat_map(|message| self.messages(message)).collect()
            }
            Element::Sut(sut) => {
                self.suts[sut].buses.clone().flat_map(|bus| self.messages_of(BusId(bus))).collect()
            }
            Element::Bus(bus) => self.messages_of(bus).collect(),
            Element::Link(LinkId(bus, link)) => {
                self.messages_of(bus).filter(|&m| self[m].link == Some(link)).collect()
            }
            Element::Message(message) | Element::Param(ParamId(message, _)) => vec![message],
        }
    }

    fn messages_of(&self, bus: BusId) -> impl Iterator<Item = MessageId> + use<> {
        (0..self[bus].messages.len()).map(move |message| MessageId(bus, message))
    }

    /// Whether an id from elsewhere stands for something here.
    pub fn contains(&self, element: Element) -> bool {
        match element {
            Element::Sut(sut) => sut < self.suts.len(),
            Element::Bus(bus) => bus.0 < self.buses.len(),
            Element::Link(LinkId(bus, at)) => self.contains(Element::Bus(bus)) && at < self[bus].links.len(),
            Element::Message(MessageId(bus, at)) => {
                self.contains(Element::Bus(bus)) && at < self[bus].messages.len()
            }
            Element::Param(ParamId(id, at)) => {
                self.contains(Element::Message(id)) && at < self[id].params.len()
            }
        }
    }

    /// The last segment of an element's path.
    pub fn name(&self, element: Element) -> &str {
        match element {
            Element::Sut(sut) => &self.suts[sut].name,
            Element::Bus(bus) => &self[bus].name,
            Element::Link(link) => &self[link].name,
            Element::Message(message) => &self[message].name,
            Element::Param(param) => &self[param].name,
        }
    }
}

impl Index<BusId> for Icd {
    type Output = Bus;

    fn index(&self, id: BusId) -> &Bus {
        &self.buses[id.0]
    }
}

impl Index<LinkId> for Icd {
    type Output = Link;

    fn index(&self, id: LinkId) -> &Link {
        &self[id.0].links[id.1]
    }
}

impl Index<MessageId> for Icd {
    type Output = Message;

    fn index(&self, id: MessageId) -> &Message {
        &self[id.0].messages[id.1]
    }
}

impl Index<ParamId> for Icd {
    type Output = Param;

    fn index(&self, id: ParamId) -> &Param {
        &self[id.0].params[id.1]
    }
}
