//! From an [`Ecic`] to XML.

use std::fmt::{self, Display, Formatter};

use avbus_icd::time::MICROSECOND;

use super::{Channel, Ecic, HeaderMode, Kind, Signal, Socket, Stamps, Stream};

/// Writes elements, each on a line of its own.
struct Writer<'a, 'f> {
    out: &'a mut Formatter<'f>,
    depth: usize,
}

/// An attribute whose value is empty is left out.
type Attributes<'a> = &'a [(&'a str, &'a dyn Display)];

impl Writer<'_, '_> {
    fn tag(&mut self, name: &str, attributes: Attributes<'_>, end: &str) -> fmt::Result {
        write!(self.out, "{:indent$}<{name}", "", indent = 2 * self.depth)?;
        for (name, value) in attributes {
            let value = value.to_string().replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
            if !value.is_empty() {
                write!(self.out, " {name}=\"{value}\"")?;
            }
        }
        writeln!(self.out, "{end}")
    }

    fn leaf(&mut self, name: &str, attributes: Attributes<'_>) -> fmt::Result {
        self.tag(name, attributes, "/>")
    }

    fn parent(
        &mut self,
        name: &str,
        attributes: Attributes<'_>,
        children: impl FnOnce(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        self.tag(name, attributes, ">")?;
        self.depth += 1;
        children(self)?;
        self.depth -= 1;
        self.tag(&format!("/{name}"), &[], ">")
    }

    fn channel(&mut self, channel: &Channel) -> fmt::Result {
        let (element, list) =
            if channel.is_multi { ("MultiChannel", "Streams") } else { ("Channel", "Stream") };
        self.parent(element, &[("Name", &channel.name)], |xml| {
            xml.leaf("FrameFormat", &[("StandardRevision", &"A")])?;
            xml.parent("ComInterface", &[], |xml| {
                xml.parent("UDP_Sockets", &[], |xml| {
                    channel.sockets.iter().try_for_each(|one| xml.socket(one))
                })
            })?;
            let enable = yes(channel.header != HeaderMode::Absent);
            let stamped = yes(channel.header == HeaderMode::Stamped);
            xml.leaf("Header", &[("Enable", &enable), ("TransportTimestamp", &stamped)])?;
            xml.parent(list, &[], |xml| {
                channel.streams.iter().try_for_each(|stream| xml.stream(stream, channel.is_multi))
            })
        })
    }

    fn socket(&mut self, Socket { flow, destination, source, interface, ttl }: &Socket) -> fmt::Result {
        self.leaf(
            "UDP_Socket",
            &[
                ("Direction", &flow.name()),
                ("DstIP", destination.ip()),
                ("DstPort", &destination.port()),
                ("SrcIP", &only_if(!source.ip().is_unspecified(), source.ip())),
                ("SrcPort", &only_if(source.port() != 0, source.port())),
                ("MulticastInterfaceIP", &only_if(!interface.is_unspecified(), interface)),
                ("MulticastTTL", &only_if(*ttl != 1, ttl)),
            ],
        )
    }

    fn stream(&mut self, stream: &Stream, is_multi: bool) -> fmt::Result {
        let Stream { kind, stamps, .. } = *stream;
        let states_size = !matches!(kind, Kind::A429 | Kind::A825 | Kind::VariableNad);
        let attributes: Attributes<'_> = &[
            ("Name", &stream.name),
            ("UID", &only_if(is_multi, stream.uid)),
            ("Direction", &only_if(kind != Kind::A825, stream.flow.map_or("InOut", |flow| flow.name()))),
            ("SampleMaxNumber", &stream.max_samples),
            ("SampleMaxSizeBytes", &only_if(states_size, stream.max_size)),
        ];
        self.parent(kind.element(), attributes, |xml| {
            let (enable, offsets) = (yes(stamps != Stamps::None), yes(stamps == Stamps::Each));
            xml.leaf("DataTimestamp", &[("Enable", &enable), ("SampleDataTimestampOffset", &offsets)])?;
            if stream.size_field == 0 && !kind.is_fixed() {
                xml.leaf(if kind == Kind::A664 { "MessageSize" } else { "FrameSize" }, &[("Enable", &"No")])?;
            }
            if stream.signals.is_empty() {
                return Ok(());
            }
            xml.parent(
                "Signals",
                &[("SamplingPeriodUs", &(stream.period.unwrap_or(0) / MICROSECOND))],
                |xml| stream.signals.iter().try_for_each(|signal| xml.signal(signal, kind)),
            )
        })
    }

    fn signal(&mut self, signal: &Signal, kind: Kind) -> fmt::Result {
        let (place, count) =
            if kind == Kind::VariableNad { ("Position", "MaxNumber") } else { ("ByteOffset", "Dimensions") };
        let is_typed = matches!(kind, Kind::Nad | Kind::VariableNad);
        let dimensions = Vec::from_iter(signal.dimensions.iter().map(usize::to_string)).join("x");
        self.leaf(
            "Signal",
            &[
                ("Name", &signal.name),
                (place, &signal.place),
                ("Type", &only_if(is_typed, signal.number.name())),
                (count, &only_if(is_typed, dimensions)),
                (if is_typed { "Unit" } else { "ElectricalUnit" }, &signal.unit),
                ("Comment", &signal.comment),
            ],
        )
    }
}

fn yes(flag: bool) -> &'static str {
    if flag { "Yes" } else { "No" }
}

fn only_if(condition: bool, value: impl Display) -> String {
    if condition { value.to_string() } else { String::new() }
}

/// Its text as a file. What a stream's [`unsupported`](Stream::unsupported) is about is not kept.
impl Display for Ecic {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
        let attributes: Attributes<'_> =
            &[("Name", &self.name), ("StandardRevision", &"A"), ("Identifier", &self.identifier)];
        Writer { out, depth: 0 }.parent(super::ROOT, attributes, |xml| {
            xml.parent("Channels", &[], |xml| self.channels.iter().try_for_each(|one| xml.channel(one)))
        })
    }
}
