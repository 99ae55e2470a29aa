//! The tree of SUTs, buses, links, messages and parameters.

use std::{any::Any, collections::HashMap, fmt, ops::Index, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{Nanos, Param, WordSlot};

/// Which way something travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    /// The SUT receives it.
    ToSut,
    /// The SUT sends it.
    FromSut,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::ToSut { "to-sut" } else { "from-sut" })
    }
}

/// A set of a bus's lanes: the parallel wires that carry copies of its traffic, such as AFDX's two networks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(u8);

impl Lanes {
    /// The most lanes that a bus can have.
    pub const MAX: usize = 2;
    /// No lane.
    pub const NONE: Self = Self(0);
    /// Every lane.
    pub const ALL: Self = Self::first(Self::MAX);

    /// The first `count` lanes.
    pub const fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    /// One lane.
    pub const fn only(lane: usize) -> Self {
        Self(1 << lane)
    }

    /// Whether `lane` is in the set.
    pub const fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    /// Whether no lane is in the set.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The lanes that are in both sets.
    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The lanes that are not in `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The lanes, in order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..Self::MAX).filter(move |&lane| self.contains(lane))
    }
}

/// A system under test.
pub struct Sut {
    /// The first segment of every path in it.
    pub name: String,
    /// A hash of its file's text, whatever the line ends.
    pub fingerprint: u64,
    pub(crate) buses: Range<usize>,
}

/// The share of a bus's capacity that its periodic messages take, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Load {
    /// Towards the SUT.
    pub to_sut: f64,
    /// From the SUT.
    pub from_sut: f64,
}

impl Load {
    /// Adds one message's share.
    pub fn add(&mut self, direction: Direction, share: f64) {
        *if direction == Direction::ToSut { &mut self.to_sut } else { &mut self.from_sut } += share;
    }
}

/// A bus, as its [`Schema`](crate::Schema) read it.
pub struct Bus {
    /// Its segment of a path.
    pub name: String,
    /// The [name](crate::Schema::name) of its schema.
    pub type_name: &'static str,
    /// Its settings in a few words.
    pub summary: String,
    /// The names of its lanes, up to [`Lanes::MAX`]. A single lane has the empty name.
    pub lanes: &'static [&'static str],
    /// How busy it is.
    pub load: Load,
    /// Its links.
    pub links: Vec<Link>,
    /// Its messages.
    pub messages: Vec<Message>,
    /// What only its own bus type understands.
    pub detail: Box<dyn Any + Send + Sync>,
}

/// A group of messages within a bus, such as a virtual link.
pub struct Link {
    /// Its segment of a path, such as `vl:100`.
    pub name: String,
    /// Its settings in a few words.
    pub summary: String,
    /// Which way it travels.
    pub direction: Direction,
}

/// What is sent as one: a UDP payload or a word.
pub struct Message {
    /// Its segment of a path.
    pub name: String,
    /// Its address in a few words.
    pub summary: String,
    /// The place of its link in [`Bus::links`].
    pub link: Option<usize>,
    /// Which way it travels.
    pub direction: Direction,
    /// The lanes that carry it.
    pub lanes: Lanes,
    /// The size of its payload in bytes.
    pub size: usize,
    /// Whether the payload may be shorter than `size`.
    pub variable: bool,
    /// How often it is sent by itself.
    pub period: Option<Nanos>,
    /// The age past which it is stale.
    pub timeout: Option<Nanos>,
    /// The ARINC 429 words in its payload.
    pub words: Vec<WordSlot>,
    /// Its parameters.
    pub params: Vec<Param>,
}

impl Message {
    /// The payload in which every parameter is normal and has its default, before words are sealed.
    pub fn default_payload(&self) -> Vec<u8> {
        let mut payload = vec![0; self.size];
        self.words.iter().for_each(|word| word.prepare(&mut payload));
        // All of these first: the bits of an SDI that is not used may be another parameter's.
        self.params.iter().for_each(|param| param.layout.prepare(&mut payload));
        for param in &self.params {
            param.layout.write(&mut payload, &param.default);
        }
        payload
    }
}

/// The place of a bus among those of all SUTs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BusId(pub usize);

/// A bus, and the place of a link in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LinkId(pub BusId, pub usize);

/// A bus, and the place of a message in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MessageId(pub BusId, pub usize);

/// A message, and the place of a parameter in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ParamId(pub MessageId, pub usize);

/// Anything that a path can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Element {
    /// A SUT, by its place in [`Icd::suts`].
    Sut(usize),
    /// A bus.
    Bus(BusId),
    /// A link.
    Link(LinkId),
    /// A message.
    Message(MessageId),
    /// A parameter.
    Param(ParamId),
}

/// The level of an [`Element`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A SUT.
    Sut,
    /// A bus.
    Bus,
    /// A link.
    Link,
    /// A message.
    Message,
    /// A parameter.
    Param,
}

impl Kind {
    /// Every level.
    pub const ALL: [Self; 5] = [Self::Sut, Self::Bus, Self::Link, Self::Message, Self::Param];

    /// The word for it in a sentence.
    pub const fn noun(self) -> &'static str {
        match self {
            Self::Sut => "SUT",
            Self::Bus => "bus",
            Self::Link => "link",
            Self::Message => "message",
            Self::Param => "parameter",
        }
    }
}

impl Element {
    /// Its id, if it is a parameter.
    pub const fn as_param(self) -> Option<ParamId> {
        if let Self::Param(id) = self { Some(id) } else { None }
    }

    /// Its level.
    pub const fn kind(self) -> Kind {
        match self {
            Self::Sut(_) => Kind::Sut,
            Self::Bus(_) => Kind::Bus,
            Self::Link(_) => Kind::Link,
            Self::Message(_) => Kind::Message,
            Self::Param(_) => Kind::Param,
        }
    }
}

/// The checked contents of one or more ICD files. Index it with the ids that its paths resolve to.
#[derive(Default)]
pub struct Icd {
    pub(crate) suts: Vec<Sut>,
    pub(crate) buses: Vec<Bus>,
    /// Every element under the last segment of its path.
    pub(crate) names: HashMap<String, Vec<Element>>,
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
