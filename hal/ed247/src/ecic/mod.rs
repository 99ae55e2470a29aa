//! The ECIC file, which says what one component sends and receives.

mod read;
mod signal;
mod write;
mod xml;

use std::net::{Ipv4Addr, SocketAddrV4};

use avbus_icd::file::Problem;
use avbus_icd::{Nanos, Reason, Refusal};

pub use self::signal::{Number, Signal};

const ROOT: &str = "ED247ComponentInstanceConfiguration";

/// One component's channels.
#[derive(Clone, Debug, PartialEq)]
pub struct Ecic {
    /// The component's name.
    pub name: String,
    /// What stands for it in the headers that it sends.
    pub identifier: u16,
    /// Its channels.
    pub channels: Vec<Channel>,
}

/// The place of a stream in an [`Ecic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamId {
    /// The place of its channel.
    pub channel: usize,
    /// Its place in that.
    pub stream: usize,
}

impl Ecic {
    /// Every stream.
    pub fn streams(&self) -> impl Iterator<Item = (StreamId, &Stream)> {
        self.channels.iter().enumerate().flat_map(|(channel, Channel { streams, .. })| {
            streams.iter().enumerate().map(move |(stream, found)| (StreamId { channel, stream }, found))
        })
    }
}

/// A problem in an ECIC, for another file's to quote. That has an excerpt of its own.
pub(crate) fn quoted(Problem { file, line, column, message, hint, .. }: &Problem, reason: Reason) -> Refusal {
    let place = if *line == 0 { String::new() } else { format!(":{line}:{column}:") };
    Refusal { hint: hint.clone(), ..Refusal::new(reason, format!("{file}{place} {message}")) }
}

impl std::ops::Index<StreamId> for Ecic {
    type Output = Stream;

    fn index(&self, id: StreamId) -> &Stream {
        &self.channels[id.channel].streams[id.stream]
    }
}

/// Streams that share their datagrams.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    /// Its name.
    pub name: String,
    /// Whether it is a `MultiChannel`, whose frames have a block for each stream.
    pub is_multi: bool,
    /// What its frames begin with.
    pub header: HeaderMode,
    /// Where they go and come from.
    pub sockets: Vec<Socket>,
    /// Its streams, by ascending UID.
    pub streams: Vec<Stream>,
}

/// What the frames of a channel begin with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderMode {
    /// Nothing.
    Absent,
    /// The sender's identifier, a sequence number, and zeros.
    Numbered,
    /// The same with the date of sending in place of the zeros.
    Stamped,
}

/// Which way something travels, seen from the component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// It receives it.
    In,
    /// It sends it.
    Out,
}

impl Flow {
    const NAMES: [(&str, Self); 2] = [("In", Self::In), ("Out", Self::Out)];

    pub(crate) const fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// One `UDP_Socket`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Socket {
    /// Which way it works.
    pub flow: Flow,
    /// Where it sends to, or listens.
    pub destination: SocketAddrV4,
    /// Where it sends from. Zeros leave the choice to the system.
    pub source: SocketAddrV4,
    /// The address of the interface for multicast, or zeros.
    pub interface: Ipv4Addr,
    /// How many routers a multicast datagram may reach.
    pub ttl: u8,
}

/// What a stream carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The words of one ARINC 429 line.
    A429,
    /// One AFDX message.
    A664,
    /// CAN frames.
    A825,
    /// The bytes of a serial line.
    Serial,
    /// Ethernet frames.
    Ethernet,
    /// Signals of one byte, 0x00 or 0xFF.
    Discrete,
    /// Signals of one 32-bit float.
    Analogue,
    /// Non-avionic data: numbers and arrays of them.
    Nad,
    /// The same with arrays whose lengths vary.
    VariableNad,
    /// MIL-STD-1553, audio or video, whose samples cannot be read.
    Other,
}

impl Kind {
    const ELEMENTS: [(&str, Self); 12] = [
        ("A429_Stream", Self::A429),
        ("A664_Stream", Self::A664),
        ("A825_Stream", Self::A825),
        ("SERIAL_Stream", Self::Serial),
        ("ETH_Stream", Self::Ethernet),
        ("DIS_Stream", Self::Discrete),
        ("ANA_Stream", Self::Analogue),
        ("NAD_Stream", Self::Nad),
        ("VNAD_Stream", Self::VariableNad),
        ("M1553_Stream", Self::Other),
        ("AUDIO_Stream", Self::Other),
        ("VIDEO_Stream", Self::Other),
    ];

    /// Its element in an ECIC.
    pub(crate) const fn element(self) -> &'static str {
        Self::ELEMENTS[self as usize].0
    }

    /// Whether its samples are signals at fixed places.
    pub(crate) const fn has_layout(self) -> bool {
        matches!(self, Self::Discrete | Self::Analogue | Self::Nad)
    }

    /// Whether all samples of a stream have one size.
    pub(crate) const fn is_fixed(self) -> bool {
        self.has_layout() || matches!(self, Self::A429)
    }
}

/// Which samples of a frame carry the date of their data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamps {
    /// None.
    None,
    /// The first of each stream, for all.
    First,
    /// The first, and the others as offsets from it.
    Each,
}

/// A series of samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    /// Its name, which is unique in the file.
    pub name: String,
    /// What it carries.
    pub kind: Kind,
    /// Its number in a `MultiChannel`.
    pub uid: u16,
    /// Which way it travels, unless both.
    pub flow: Option<Flow>,
    /// How many of its samples a frame may have.
    pub max_samples: usize,
    /// How many bytes a sample may have.
    pub max_size: usize,
    /// How many bytes state the size of each sample: 0, 1 or 2.
    pub size_field: usize,
    /// Which samples are dated.
    pub stamps: Stamps,
    /// How often its signals are sampled.
    pub period: Option<Nanos>,
    /// Its signals, in the order of their places.
    pub signals: Vec<Signal>,
    /// What keeps it from being used. The other streams of the file still can be.
    pub unsupported: Option<Problem>,
}

impl Stream {
    /// One with the schema's defaults.
    pub(crate) fn new(name: &str, kind: Kind, max_size: usize) -> Self {
        Self {
            name: name.into(),
            kind,
            uid: 0,
            flow: None,
            max_samples: 1,
            max_size,
            size_field: if kind.is_fixed() { 0 } else { 2 - usize::from(kind == Kind::A825) },
            stamps: Stamps::None,
            period: None,
            signals: Vec::new(),
            unsupported: None,
        }
    }
}
