//! Giving each bus its port. All are checked before any is opened.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use avbus_drivers::{PortRequest, Transport};
use avbus_engine::{BusType, Filter, Policing, Role, Side};
use avbus_icd::file::{Problem, Problems};
use avbus_icd::{BusId, Direction, Element, Icd, Kind, Reason, Refusal, suggest};

use super::Builder;
use crate::{Error, Result};

/// `BUS=SPEC`, from the command line or from a place in a bench file.
pub(crate) struct PortChoice {
    pub bus: String,
    pub spec: String,
    pub place: Option<Problem>,
}

impl PortChoice {
    /// What buses that share it have in common, unless each such port is one by itself.
    fn medium(&self, bus: &str, transports: &[Arc<dyn Transport>]) -> Option<String> {
        let (scheme, address) = self.spec.trim().split_once(':')?;
        let scheme = scheme.to_lowercase();
        let named = if scheme == "switch" { address.contains(':') } else { !address.is_empty() };
        let has_many = transports.iter().any(|known| known.scheme() == scheme && known.carries_many());
        named.then(|| format!("{scheme}:{} {}", address.replace(", ", ","), if has_many { bus } else { "" }))
    }

    /// What a path in it is relative to.
    fn folder(&self) -> &Path {
        self.place.as_ref().and_then(|place| Path::new(&place.file).parent()).unwrap_or(Path::new(""))
    }

    fn blame(&self, refusal: Refusal) -> Error {
        match &self.place {
            Some(place) => Problems(vec![place.with(refusal)]).into(),
            None => refusal.into(),
        }
    }
}

type Chosen<'a> = HashMap<BusId, &'a PortChoice>;

/// Gives buses their ports. The choices of a later layer override those of an earlier one.
pub(super) fn layered<'a>(icd: &Icd, layers: [&'a [PortChoice]; 2]) -> Result<Chosen<'a>> {
    let mut chosen = Chosen::new();
    for layer in layers {
        chosen.extend(by_bus(icd, layer)?);
    }
    Ok(chosen)
}

/// Makes one bus of those that several SUTs have on the same port.
pub(super) fn join(icd: Icd, layers: [&[PortChoice]; 2], builder: &Builder) -> Result<Icd> {
    let chosen = BTreeMap::from_iter(layered(&icd, layers)?);
    let (mut media, mut seen) = (HashMap::new(), HashSet::new());
    for (&bus, choice) in &chosen {
        // Two buses of one SUT are left apart, to be refused as a slip.
        let medium = choice.medium(&icd[bus].name, &builder.transports);
        let medium = medium.filter(|medium| seen.insert((icd.parent(Element::Bus(bus)), medium.clone())));
        media.extend(medium.map(|medium| (bus, medium)));
    }
    Ok(icd.share(|bus| media.get(&bus), &builder.schemas())?)
}

/// The buses and messages that a bench file's `[streams]` gives names.
pub(super) fn stream_names(icd: &Icd, choices: &[PortChoice]) -> Result<HashMap<Element, String>> {
    let mut names = HashMap::new();
    for choice in choices {
        let name = choice.spec.trim();
        let elements = icd.glob(choice.bus.trim(), &[Kind::Bus, Kind::Message], |_| true);
        for element in elements.map_err(|refusal| choice.blame(refusal))? {
            if let Some(other) = names.insert(element, name.to_owned()).filter(|other| other != name) {
                let message = format!("{} has two streams, {other} and {name}", icd.path(element));
                return Err(choice.blame(Refusal::new(Reason::Conflict, message)));
            }
        }
    }
    Ok(names)
}

fn by_bus<'a>(icd: &Icd, layer: &'a [PortChoice]) -> Result<Chosen<'a>> {
    let mut chosen = HashMap::new();
    for choice in layer {
        for element in
            icd.glob(choice.bus.trim(), &[Kind::Bus], |_| true).map_err(|refusal| choice.blame(refusal))?
        {
            let Element::Bus(bus) = element else { continue };
            if let Some(other) = chosen.insert(bus, choice).filter(|other| other.spec != choice.spec) {
                let message =
                    format!("{} has two ports, {} and {}", icd.path(element), other.spec, choice.spec);
                return Err(choice.blame(Refusal::new(Reason::Conflict, message)));
            }
        }
    }
    Ok(chosen)
}

pub(super) enum PortKind<'a> {
    Off,
    /// With what a switch does to the traffic that the bench sends, and to the rest.
    Virtual(Option<[Box<dyn Filter>; 2]>),
    Real(&'a dyn Transport, PortRequest<'a>),
}

pub(super) struct Port<'a> {
    pub spec: &'a str,
    pub bus_type: Arc<dyn BusType>,
    pub kind: PortKind<'a>,
    /// The port towards the aircraft, if the bench is in line.
    pub inline: Option<(&'a str, &'a dyn Transport, PortRequest<'a>)>,
}

/// What is needed to make sense of a port.
pub(super) struct Context<'a> {
    pub icd: &'a Icd,
    pub role: Role,
    /// Whether it replays both sides, and so sends even on a bus that its role only receives.
    pub sends_all: bool,
    pub bus_types: &'a [Arc<dyn BusType>],
    pub transports: &'a [Arc<dyn Transport>],
    pub streams: &'a HashMap<Element, String>,
}

impl<'a> Context<'a> {
    /// One port for each bus, and a second for those in the layers of `inline`.
    pub fn assign(&self, chosen: &Chosen<'a>, inline: [&'a [PortChoice]; 2]) -> Result<Vec<Port<'a>>> {
        let mut taken = HashMap::new();
        let mut ports = Vec::new();
        for (id, bus) in self.icd.buses() {
            let bus_type = self.bus_types.iter().find(|known| known.name() == bus.type_name);
            let bus_type = bus_type
                .ok_or_else(|| {
                    Refusal::new(Reason::Unknown, format!("no bus type is called {}", bus.type_name))
                })?
                .clone();
            ports.push(match chosen.get(&id) {
                None => Port { spec: "virtual", bus_type, kind: PortKind::Virtual(None), inline: None },
                Some(choice) => {
                    let kind = self
                        .parse(id, choice, &*bus_type, &mut taken)
                        .map_err(|refusal| choice.blame(refusal))?;
                    Port { spec: choice.spec.trim(), bus_type, kind, inline: None }
                }
            });
        }

        let [from_file, given] = inline.map(|layer| by_bus(self.icd, layer));
        for (id, choice) in BTreeMap::from_iter(from_file?.into_iter().chain(given?)) {
            self.put_in_line(id, choice, &mut ports[id.0], &mut taken)
                .map_err(|refusal| choice.blame(refusal))?;
        }

        let unnamed: Vec<_> =
            self.icd.buses().filter(|(id, _)| !chosen.contains_key(id)).map(|(_, bus)| &*bus.name).collect();
        if let Some(first) =
            unnamed.first().filter(|_| ports.iter().any(|port| matches!(port.kind, PortKind::Real(..))))
        {
            let message =
                format!("one bus has a real port, so every bus needs one: {} has none", unnamed.join(", "));
            return Err(Refusal::new(Reason::Conflict, message)
                .hint(format!("if that is meant, add --port {first}=off"))
                .into());
        }
        Ok(ports)
    }

    fn role_on(&self, id: BusId) -> Role {
        match self.icd[id].messages.first().map(|message| message.direction) {
            _ if !self.sends_all => self.role,
            Some(Direction::ToSut) => Role::Tester,
            _ => Role::Sut,
        }
    }

    fn put_in_line(
        &self,
        id: BusId,
        choice: &'a PortChoice,
        port: &mut Port<'a>,
        taken: &mut HashMap<String, BusId>,
    ) -> Result<(), Refusal> {
        if self.role != Role::Tester {
            return Err(Refusal::new(
                Reason::Conflict,
                format!("a bench with the role `{}` cannot be in line", self.role),
            ));
        }
        // Towards the aircraft, the bench stands where the SUT would.
        let second = Self { role: Role::Sut, ..*self }.parse(id, choice, &*port.bus_type, taken)?;
        let (PortKind::Real(..), PortKind::Real(transport, request)) = (&port.kind, second) else {
            let name = &self.icd[id].name;
            return Err(Refusal::new(Reason::Conflict, format!("in line, {name} needs two real ports"))
                .hint(format!(
                    "--port {name}=… is towards the SUT, and --inline {name}=… towards the aircraft"
                )));
        };
        port.inline = Some((choice.spec.trim(), transport, request));
        Ok(())
    }

    fn switch(
        &self,
        id: BusId,
        policing: &str,
        bus_type: &dyn BusType,
    ) -> Result<[Box<dyn Filter>; 2], Refusal> {
        let policing = match &*policing.to_lowercase() {
            "" | "frames" => Policing::Frames,
            "bytes" => Policing::Bytes,
            _ => {
                let refusal = Refusal::new(Reason::Syntax, format!("a switch cannot police by `{policing}`"));
                return Err(
                    refusal.hint("write switch:frames or switch:bytes, and then :NAME if SUTs share it")
                );
            }
        };
        let (bus, mut ways) = (&self.icd[id], [Direction::ToSut, Direction::FromSut]);
        ways.sort_by_key(|&way| self.role.side(way) == Side::Rx);
        let [sent, received] = ways.map(|way| bus_type.switch(bus, way, policing));
        let none = || {
            Refusal::new(
                Reason::Unsupported,
                format!("{} is an {} bus, which has no switch", bus.name, bus.type_name),
            )
        };
        sent.zip(received).map(Into::into).ok_or_else(none)
    }

    /// `taken` holds the interfaces and devices that earlier buses use.
    fn parse(
        &self,
        id: BusId,
        choice: &'a PortChoice,
        bus_type: &dyn BusType,
        taken: &mut HashMap<String, BusId>,
    ) -> Result<PortKind<'a>, Refusal> {
        let spec = choice.spec.trim();
        let (scheme, address) = spec.split_once(':').unwrap_or((spec, ""));
        let (kind, needs) = match (&*scheme.to_lowercase(), address) {
            ("capture" | "ch10", _) => {
                let message = format!("`{spec}` is a place in a capture, and this bench replays none");
                return Err(Refusal::new(Reason::Conflict, message).hint("add --replay FILE"));
            }
            ("off", "") => (PortKind::Off, Vec::new()),
            ("virtual", "") => (PortKind::Virtual(None), Vec::new()),
            ("virtual", name) => (PortKind::Virtual(None), vec![format!("virtual:{name}")]),
            ("switch", address) => {
                let (policing, name) = address.split_once(':').unwrap_or((address, ""));
                let needs = (!name.is_empty()).then(|| format!("virtual:{name}"));
                (PortKind::Virtual(Some(self.switch(id, policing, bus_type)?)), Vec::from_iter(needs))
            }
            (scheme, _) => {
                let Some(transport) = self.transports.iter().find(|transport| transport.scheme() == scheme)
                else {
                    let known = self
                        .transports
                        .iter()
                        .map(|transport| transport.scheme())
                        .chain(["virtual", "switch", "off"]);
                    return Err(Refusal::new(
                        Reason::Unknown,
                        format!("`{spec}` is no kind of port that this avbus has"),
                    )
                    .hint(suggest(scheme, known)));
                };
                let request = PortRequest {
                    address,
                    id,
                    bus: &self.icd[id],
                    link_type: bus_type.link_type(),
                    role: self.role_on(id),
                    folder: choice.folder(),
                    streams: self.streams,
                };
                (PortKind::Real(&**transport, request), transport.check(&request)?)
            }
        };
        for need in needs {
            if let Some(other) = taken.insert(need.clone(), id) {
                let message = format!("{need} is already a port of {}", self.icd.path(Element::Bus(other)));
                return Err(Refusal::new(Reason::Conflict, message)
                    .hint("each bus and network needs its own; buses of several SUTs can share a whole port, written alike"));
            }
        }
        Ok(kind)
    }
}
