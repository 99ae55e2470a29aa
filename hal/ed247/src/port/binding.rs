//! Finding the streams of a bus in an ECIC, and checking that they suit it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use avbus_drivers::PortRequest;
use avbus_engine::{Role, Side};
use avbus_icd::{Element, MessageId, Reason, Refusal, suggest};

use super::Slot;
use crate::ecic::quoted;
use crate::{Ecic, Flow, Socket, Stream, StreamId};

/// In `[streams]`: the message does not travel on ED-247.
const OFF: &str = "off";

/// The stream of one [`Slot`] and the way that the bench uses it, unless it is off.
pub(super) type Bound = Option<(StreamId, Flow)>;

/// An ECIC, with its streams by name.
pub(super) struct Catalogue {
    pub ecic: Arc<Ecic>,
    file: String,
    /// By their names in lower case.
    streams: HashMap<String, Vec<StreamId>>,
}

/// Whether a bench can use a socket for traffic that goes that way. A monitor also hears what is sent to a group.
pub(super) fn serves(socket: &Socket, flow: Flow, role: Role) -> bool {
    socket.flow == flow || role == Role::Monitor && socket.destination.ip().is_multicast()
}

impl Catalogue {
    pub fn new(path: &Path, ecic: Ecic) -> Self {
        let mut streams = HashMap::<_, Vec<_>>::new();
        ecic.streams()
            .for_each(|(id, stream)| streams.entry(stream.name.to_lowercase()).or_default().push(id));
        Self { ecic: ecic.into(), file: path.display().to_string(), streams }
    }

    pub fn describe(&self, id: StreamId) -> String {
        format!("stream {} of {}", self.ecic[id].name, self.file)
    }

    /// Letter case counts only where it tells streams apart.
    fn find(&self, name: &str) -> Option<StreamId> {
        match &self.streams.get(&name.to_lowercase())?[..] {
            &[only] => Some(only),
            several => several.iter().copied().find(|&id| self.ecic[id].name == name),
        }
    }

    pub fn bind(&self, request: &PortRequest<'_>, slots: &[Slot]) -> Result<Vec<Bound>, Refusal> {
        let (bus, whole) = (&request.bus.name, Element::Bus(request.id));
        let is_one_stream = slots.iter().any(|slot| slot.message.is_none());
        let is_named = |element| request.streams.contains_key(&element);
        let stray = match is_one_stream {
            true => (0..request.bus.messages.len())
                .any(|place| is_named(Element::Message(MessageId(request.id, place))))
                .then_some("is one stream, so [streams] must name the bus and not its messages"),
            false => is_named(whole).then_some("has a stream for each message, so [streams] must name those"),
        };
        match stray {
            Some(why) => Err(Refusal::new(Reason::WrongType, format!("{bus} {why}"))),
            None => slots.iter().map(|slot| self.bind_slot(request, slot)).collect(),
        }
    }

    fn bind_slot(&self, request: &PortRequest<'_>, slot: &Slot) -> Result<Bound, Refusal> {
        let (bus, usual) = (request.bus, &slot.stream.name);
        let (element, path) = match slot.message {
            Some(place) => (
                Element::Message(MessageId(request.id, place)),
                format!("{}/{}", bus.name, bus.messages[place].name),
            ),
            None => (Element::Bus(request.id), bus.name.clone()),
        };
        let chosen = request.streams.get(&element);
        let found = match chosen {
            Some(name) if name == OFF && slot.message.is_some() => return Ok(None),
            Some(name) => self.find(name),
            None => self.find(&slot.long_name(bus)).or_else(|| self.find(usual)),
        };
        let id = found.ok_or_else(|| {
            let name = chosen.unwrap_or(usual);
            let alike = self.ecic.streams().filter(|(_, stream)| stream.kind == slot.stream.kind);
            let near = suggest(name, alike.map(|(_, stream)| &*stream.name));
            let off = if slot.message.is_some() { ", or \"off\"" } else { "" };
            Refusal::new(Reason::Unknown, format!("{} has no stream {name} for {path}", self.file)).hint(format!(
                "{near}\n        a bench file can say which it is: under [streams], \"{path}\" = \"NAME\"{off}"
            ))
        })?;
        if let Some(problem) = &self.ecic[id].unsupported {
            return Err(quoted(problem, Reason::Unsupported));
        }
        let refuse =
            |reason, why| Refusal::new(reason, format!("{} cannot carry {path}: {why}", self.describe(id)));
        let is_variable = slot.message.is_some_and(|place| bus.messages[place].variable);
        if let Some(why) = difference(&self.ecic[id], &slot.stream, is_variable) {
            return Err(refuse(Reason::WrongType, why));
        }
        let flow = if request.role.side(slot.direction) == Side::Tx { Flow::Out } else { Flow::In };
        match self.obstacle(id, flow, request.role) {
            Some((why, hint)) => Err(refuse(Reason::WrongDirection, why).hint(hint)),
            None => Ok(Some((id, flow))),
        }
    }

    /// Why a stream cannot be used that way, and what to do.
    fn obstacle(&self, id: StreamId, flow: Flow, role: Role) -> Option<(String, &'static str)> {
        let channel = &self.ecic.channels[id.channel];
        let hint = match role {
            Role::Monitor => "a monitor hears only what is sent to it, or to a multicast group",
            _ => "each end has an ECIC of its own; is this the other end's?",
        };
        if let Some(other) = self.ecic[id].flow.filter(|&own| own != flow && role != Role::Monitor) {
            let verb = if flow == Flow::Out { "sends" } else { "receives" };
            return Some((format!("its Direction is {}, but the bench {verb} it there", other.name()), hint));
        }
        // What a stream sends never comes back by its channel's unicast sockets.
        let way = self.ecic[id].flow.unwrap_or(flow);
        let is_served = |socket: &Socket| socket.flow == way && serves(socket, flow, role);
        let why = format!("channel {} has no UDP_Socket that serves as {}", channel.name, flow.name());
        (!channel.sockets.iter().any(is_served)).then_some((why, hint))
    }
}

/// How the ECIC's stream differs from what the ICD needs.
fn difference(found: &Stream, needed: &Stream, is_variable: bool) -> Option<String> {
    if found.kind != needed.kind {
        return Some(format!("it is of the type {}, not {}", found.kind.element(), needed.kind.element()));
    }
    let is_too_small = found.max_size < needed.max_size && !is_variable;
    if is_too_small || found.kind.is_fixed() && found.max_size != needed.max_size {
        return Some(format!(
            "its SampleMaxSizeBytes is {}, and the ICD has {}",
            found.max_size, needed.max_size
        ));
    }
    // The two ends may call a signal by different names.
    let by_name: HashMap<_, _> = found.signals.iter().map(|signal| (&signal.name, signal)).collect();
    needed.signals.iter().find_map(|signal| {
        let by_place = || found.signals.binary_search_by_key(&signal.place, |own| own.place).ok();
        let own = by_name.get(&signal.name).copied().or_else(|| Some(&found.signals[by_place()?]));
        let is_alike = own.is_some_and(|own| {
            (own.place, own.number, own.size()) == (signal.place, signal.number, signal.size())
        });
        (!is_alike).then(|| format!("it does not have the signal {} as the ICD does", signal.name))
    })
}
