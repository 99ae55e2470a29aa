//! SUTs, buses, links and messages, and their ids.

use std::ops::{Range, RangeInclusive};
use std::{any::Any, fmt, sync::Arc};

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

    /// The lanes that are in either.
    #[must_use]
    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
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
#[derive(Clone)]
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
#[derive(Clone)]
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
    /// The shares that its links may take at most, on a bus that has such limits.
    pub reserved: Option<Load>,
    /// Who sends its links.
    pub transmitters: Vec<Transmitter>,
    /// Its links.
    pub links: Vec<Link>,
    /// Its messages.
    pub messages: Vec<Message>,
    /// What only its own bus type understands.
    pub detail: Arc<dyn Any + Send + Sync>,
}

impl Bus {
    /// One with a single lane, and nothing else to say for itself.
    pub fn new(
        name: &str,
        type_name: &'static str,
        messages: Vec<Message>,
        detail: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        let (summary, load, reserved, transmitters, links) = Default::default();
        Self {
            name: name.into(),
            type_name,
            summary,
            lanes: &[""],
            load,
            reserved,
            transmitters,
            links,
            messages,
            detail,
        }
    }
}

/// A unit that sends several links through one output, so that they can delay each other.
#[derive(Clone, Debug, Serialize)]
pub struct Transmitter {
    /// What it is called.
    pub name: String,
    /// Which way its links travel.
    pub direction: Direction,
    /// How many it has.
    pub links: usize,
    /// How long a frame can wait if all are due at once.
    #[serde(with = "crate::time::seconds")]
    pub jitter_bound: Nanos,
    /// How long the standard lets it wait.
    #[serde(with = "crate::time::seconds")]
    pub jitter_limit: Nanos,
}

/// A group of messages within a bus, such as a virtual link.
#[derive(Clone)]
pub struct Link {
    /// Its segment of a path, such as `vl:100`.
    pub name: String,
    /// Its settings in a few words.
    pub summary: String,
    /// Which way it travels.
    pub direction: Direction,
}

/// What is sent as one: a UDP payload or a word.
#[derive(Clone)]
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
    /// How many can wait to be sent and, if it is `variable`, to be read.
    pub depth: usize,
    /// Whether the sender may choose a destination for each one.
    pub any_destination: bool,
    /// The place of the message with which its receiver sends the payload back.
    pub reply: Option<usize>,
    /// Whether one SUT sends it to another.
    pub between_suts: bool,
    /// The limits of the time between two.
    pub interval: Option<RangeInclusive<Nanos>>,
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
    /// The `depth` of one that states none.
    pub const USUAL_DEPTH: usize = 1024;

    /// One of a fixed size on the first lane, with no period.
    pub fn new(name: &str, direction: Direction, size: usize, params: Vec<Param>) -> Self {
        Self {
            name: name.into(),
            summary: String::new(),
            link: None,
            direction,
            lanes: Lanes::only(0),
            size,
            variable: false,
            depth: Self::USUAL_DEPTH,
            any_destination: false,
            reply: None,
            between_suts: false,
            interval: None,
            period: None,
            timeout: None,
            words: Vec::new(),
            params,
        }
    }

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
    /// A SUT, by its place in [`Icd::suts`](crate::Icd::suts).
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
