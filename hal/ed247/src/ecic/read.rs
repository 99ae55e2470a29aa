//! From XML to an [`Ecic`].

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::Path;

use avbus_icd::file::{Problem, Problems, Source, decode_text, read_bytes};
use avbus_icd::time::MICROSECOND;

use super::xml::{Element, Read, read_xml};
use super::{Channel, Ecic, Flow, HeaderMode, Kind, Number, ROOT, Signal, Socket, Stamps, Stream};

const LARGEST_SAMPLE: usize = u16::MAX as usize;
const USUAL_A664_SIZE: usize = 1471;
const A825_SIZE: usize = 69;

impl Ecic {
    /// Reads and checks a file.
    pub fn read(path: &Path) -> Result<Self, Problems> {
        // What is not UTF-8 may still be XML that says it is Latin-1.
        let source = Source::read(path).or_else(|problems| {
            read_bytes(path)
                .map(|bytes| Source::new(path.display().to_string(), decode_text(&bytes)))
                .or(Err(problems))
        })?;
        Self::parse(&source)
    }

    /// The same for a text in memory.
    pub fn parse(source: &Source) -> Result<Self, Problems> {
        read_xml(source, read_root).map_err(|problem| Problems(vec![*problem]))
    }
}

fn read_root(root: Element<'_>) -> Read<Ecic> {
    if root.name() != ROOT {
        return Err(root.problem("this is no ECIC", &format!("the outermost element of one is {ROOT}")));
    }
    let attributes = "Name StandardRevision Identifier ComponentType ComponentVersion Comment";
    check_revision(root.allow(attributes, "FileProducer Channels")?)?;
    let mut names = HashSet::new();
    let channels = root.require_child("Channels")?.allow("", "Channel MultiChannel")?.children();
    Ok(Ecic {
        name: root.require_text("Name")?.into(),
        identifier: root.number("Identifier", None, 0..=u16::MAX)?,
        channels: channels.map(|channel| read_channel(channel, &mut names)).collect::<Read<_>>()?,
    })
}

fn check_revision(element: Element<'_>) -> Read<()> {
    let wanted = || "only revision A of ED-247 is supported".into();
    element.value("StandardRevision", None, wanted, |text| text.eq_ignore_ascii_case("A").then_some(()))
}

/// Reads a child such as `Header`: its `Enable`, and the attribute that adds to that, if it has one.
fn read_switch(parent: Element<'_>, name: &str, default: bool, more: &str) -> Read<(bool, bool)> {
    let Some(child) = parent.child(name)? else { return Ok((default, false)) };
    child.allow(&format!("Enable {more}"), "")?;
    Ok((child.flag("Enable", default)?, child.flag(more, false)?))
}

/// `names` holds those of the streams so far.
fn read_channel<'a>(channel: Element<'a>, names: &mut HashSet<&'a str>) -> Read<Channel> {
    let is_multi = channel.name() == "MultiChannel";
    let list = if is_multi { "Streams" } else { "Stream" };
    channel.allow("Name Comment", &format!("FrameFormat ComInterface Header {list}"))?;
    channel.child("FrameFormat")?.map(check_revision).transpose()?;

    let list = channel.require_child(list)?.allow("", &Kind::ELEMENTS.map(|(name, _)| name).join(" "))?;
    let (mut streams, mut uids) = (Vec::new(), HashSet::new());
    for element in list.children() {
        let stream = read_stream(element, is_multi)?;
        if !names.insert(element.text("Name")) {
            return Err(element.problem(format!("two streams are called {}", stream.name), "rename one"));
        } else if !uids.insert(stream.uid) && is_multi {
            return Err(element.problem(format!("two streams of this channel have UID {}", stream.uid), ""));
        }
        streams.push(stream);
    }
    if !is_multi && streams.len() != 1 {
        return Err(list.problem("a Channel has exactly one stream", "a MultiChannel can have several"));
    }
    streams.sort_by_key(|stream| stream.uid);

    let flow = streams.iter().map(|stream| stream.flow).reduce(|one, other| one.filter(|_| one == other));
    let sockets = channel.require_child("ComInterface")?.allow("", "UDP_Sockets")?;
    let sockets = sockets.require_child("UDP_Sockets")?.allow("", "UDP_Socket")?.children();
    Ok(Channel {
        name: channel.require_text("Name")?.into(),
        is_multi,
        header: match read_switch(channel, "Header", false, "TransportTimestamp")? {
            (false, _) => HeaderMode::Absent,
            (true, false) => HeaderMode::Numbered,
            (true, true) => HeaderMode::Stamped,
        },
        sockets: sockets.map(|socket| read_socket(socket, flow.flatten())).collect::<Read<_>>()?,
        streams,
    })
}

/// `flow` is that of its streams, if they agree.
fn read_socket(socket: Element<'_>, flow: Option<Flow>) -> Read<Socket> {
    socket.allow("DstIP DstPort SrcIP SrcPort MulticastInterfaceIP MulticastTTL Direction", "")?;
    let any = Some(Ipv4Addr::UNSPECIFIED);
    Ok(Socket {
        flow: socket.choice("Direction", flow, &Flow::NAMES)?,
        destination: SocketAddrV4::new(
            socket.address("DstIP", None)?,
            socket.number("DstPort", None, 1..=u16::MAX)?,
        ),
        source: SocketAddrV4::new(
            socket.address("SrcIP", any)?,
            socket.number("SrcPort", Some(0), 0..=u16::MAX)?,
        ),
        interface: socket.address("MulticastInterfaceIP", any)?,
        ttl: socket.number("MulticastTTL", Some(1), 0..=u8::MAX)?,
    })
}

fn read_stream(element: Element<'_>, is_multi: bool) -> Read<Stream> {
    let kind =
        Kind::ELEMENTS.iter().find(|(name, _)| *name == element.name()).map_or(Kind::Other, |pair| pair.1);
    let (usual_size, children, size_switch) = match kind {
        Kind::A429 => (Some(4), "", None),
        Kind::A664 => (Some(USUAL_A664_SIZE), "MessageSize", Some("MessageSize")),
        Kind::A825 => (Some(A825_SIZE), "", None),
        Kind::Serial => (None, "", None),
        Kind::Ethernet => (None, "Frame FrameSize", Some("FrameSize")),
        Kind::Discrete | Kind::Analogue | Kind::Nad => (None, "Signals", None),
        Kind::VariableNad => (Some(LARGEST_SAMPLE), "Signals", None),
        Kind::Other => (Some(1), "Terminals Encoding", None),
    };
    let attributes = "Name UID Direction SampleMaxNumber SampleMaxSizeBytes ICD Comment";
    element.allow(attributes, &format!("DataTimestamp Errors PacketStrategy {children}"))?;
    let sizes = match kind {
        Kind::A429 => 4..=4,
        Kind::A825 => 1..=u8::MAX.into(),
        Kind::Other => 1..=usize::MAX,
        _ => 1..=LARGEST_SAMPLE,
    };
    let max_size = element.number("SampleMaxSizeBytes", usual_size, sizes)?;
    let mut stream = Stream::new(element.require_text("Name")?, kind, max_size);
    if is_multi {
        stream.uid = element.number("UID", None, 0..=u16::MAX)?;
    }
    let flows = [("In", Some(Flow::In)), ("Out", Some(Flow::Out)), ("InOut", None)];
    stream.flow = element.choice("Direction", Some(None), &flows)?;
    stream.max_samples = element.number("SampleMaxNumber", Some(1), 1..=u32::MAX as usize)?;
    if size_switch.map(|name| read_switch(element, name, true, "")).transpose()?.is_some_and(|(on, _)| !on) {
        stream.size_field = 0;
    }
    stream.stamps = match read_switch(element, "DataTimestamp", false, "SampleDataTimestampOffset")? {
        (false, _) => Stamps::None,
        (true, false) => Stamps::First,
        (true, true) => Stamps::Each,
    };
    if children == "Signals" {
        read_signals(element.require_child("Signals")?, &mut stream)?;
    }
    Ok(Stream { unsupported: unsupported(element, &stream)?, ..stream })
}

fn unsupported(element: Element<'_>, stream: &Stream) -> Read<Option<Problem>> {
    let (place, what, hint) = if stream.kind == Kind::Other {
        (element, element.name(), "")
    } else if let Some(strategy) = element.child("PacketStrategy")? {
        (strategy, "PacketStrategy", "remove it; each sample is sent as soon as it is due")
    } else if read_switch(element, "Errors", false, "")?.0 {
        (element.require_child("Errors")?, "Errors Enable=\"Yes\"", "turn it off at both ends")
    } else {
        return Ok(None);
    };
    Ok(Some(*place.problem(format!("stream {}: {what} is not supported", stream.name), hint)))
}

fn read_signals(list: Element<'_>, stream: &mut Stream) -> Read<()> {
    list.allow("SamplingPeriodUs", "Signal")?;
    let period = u64::from(list.number("SamplingPeriodUs", Some(0), 0..=u32::MAX)?);
    stream.period = (period > 0).then_some(period * MICROSECOND);
    let read = |element| Ok((read_signal(element, stream.kind)?, element));
    let mut signals: Vec<_> = list.children().map(read).collect::<Read<_>>()?;
    signals.sort_by_key(|(signal, _)| signal.place);
    let mut end = 0;
    for (signal, element) in signals {
        if stream.kind.has_layout() {
            if let Some(other) = stream.signals.last().filter(|_| signal.place < end) {
                return Err(element.problem(format!("{} overlaps {}", signal.name, other.name), ""));
            }
            end = signal.place.saturating_add(signal.size());
            if end > stream.max_size {
                let message = format!("{} ends past the {} bytes of a sample", signal.name, stream.max_size);
                return Err(element.problem(message, "raise SampleMaxSizeBytes"));
            }
        }
        stream.signals.push(signal);
    }
    Ok(())
}

fn read_signal(element: Element<'_>, kind: Kind) -> Read<Signal> {
    let (place, more, number) = match kind {
        Kind::Discrete => ("ByteOffset", "", Some(Number::DISCRETE)),
        Kind::Analogue => ("ByteOffset", "ElectricalUnit", Some(Number::ANALOGUE)),
        Kind::Nad => ("ByteOffset", "Type Unit Dimensions", None),
        _ => ("Position", "Type Unit MaxNumber", None),
    };
    element.allow(&format!("Name ICD Comment {place} {more}"), "")?;
    let counts = |text: &str| {
        text.split(['x', 'X']).map(|count| count.trim().parse().ok().filter(|&count| count > 0)).collect()
    };
    Ok(Signal {
        name: element.require_text("Name")?.into(),
        place: element.number(place, None, 0..=LARGEST_SAMPLE)?,
        number: element.choice("Type", number, &Number::NAMES)?,
        dimensions: match kind {
            Kind::VariableNad => vec![element.number("MaxNumber", None, 1..=LARGEST_SAMPLE)?],
            _ => element.value("Dimensions", Some(vec![1]), || "write them as in 8 or 2x3".into(), counts)?,
        },
        unit: element.text(if kind == Kind::Analogue { "ElectricalUnit" } else { "Unit" }).into(),
        comment: element.text("Comment").into(),
    })
}
