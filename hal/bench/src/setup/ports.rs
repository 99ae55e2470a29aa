//! Giving each bus its port. All are checked before any is opened.

use std::collections::HashMap;
use std::sync::Arc;

use avbus_drivers::{PortRequest, Transport};
use avbus_engine::{BusType, Role};
use avbus_icd::file::{Problem, Problems};
use avbus_icd::{BusId, Element, Icd, Kind, Reason, Refusal, suggest};

use crate::{Error, Result};

/// `BUS=SPEC`, from the command line or from a place in a bench file.
pub(super) struct PortChoice {
    pub bus: String,
    pub spec: String,
    pub place: Option<Problem>,
}

impl PortChoice {
    fn blame(&self, refusal: Refusal) -> Error {
        match &self.place {
            Some(place) => Problems(vec![place.with(refusal)]).into(),
            None => refusal.into(),
        }
    }
}

pub(super) enum PortKind<'a> {
    Off,
    Virtual,
    Real(&'a dyn Transport, PortRequest<'a>),
}

pub(super) struct Port<'a> {
    pub spec: &'a str,
    pub bus_type: Arc<dyn BusType>,
    pub kind: PortKind<'a>,
}

/// What is needed to make sense of a port.
pub(super) struct Context<'a> {
    pub icd: &'a Icd,
    pub role: Role,
    pub bus_types: &'a [Arc<dyn BusType>],
    pub transports: &'a [Arc<dyn Transport>],
}

impl<'a> Context<'a> {
    /// One port for each bus. The choices of a later layer override those of an earlier one.
    pub fn assign(&self, layers: [&'a [PortChoice]; 2]) -> Result<Vec<Port<'a>>> {
        let mut chosen = HashMap::new();
        for layer in layers {
            chosen.extend(self.by_bus(layer)?);
        }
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
                None => Port { spec: "virtual", bus_type, kind: PortKind::Virtual },
                Some(choice) => {
                    let kind = self
                        .parse(id, &choice.spec, &*bus_type, &mut taken)
                        .map_err(|refusal| choice.blame(refusal))?;
                    Port { spec: choice.spec.trim(), bus_type, kind }
                }
            });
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

    fn by_bus(&self, layer: &'a [PortChoice]) -> Result<HashMap<BusId, &'a PortChoice>> {
        let mut chosen = HashMap::new();
        for choice in layer {
            for element in self
                .icd
                .glob(choice.bus.trim(), &[Kind::Bus], |_| true)
                .map_err(|refusal| choice.blame(refusal))?
            {
                let Element::Bus(bus) = element else { continue };
                if let Some(other) = chosen.insert(bus, choice).filter(|other| other.spec != choice.spec) {
                    let message = format!(
                        "{} has two ports, {} and {}",
                        self.icd.path(element),
                        other.spec,
                        choice.spec
                    );
                    return Err(choice.blame(Refusal::new(Reason::Conflict, message)));
                }
            }
        }
        Ok(chosen)
    }

    /// `taken` holds the interfaces and devices that earlier buses use.
    fn parse(
        &self,
        id: BusId,
        spec: &'a str,
        bus_type: &dyn BusType,
        taken: &mut HashMap<String, BusId>,
    ) -> Result<PortKind<'a>, Refusal> {
        let (scheme, address) = spec.trim().split_once(':').unwrap_or((spec.trim(), ""));
        let (kind, needs) = match (&*scheme.to_lowercase(), address) {
            ("off", "") => (PortKind::Off, Vec::new()),
            ("virtual", "") => (PortKind::Virtual, Vec::new()),
            ("virtual", name) => (PortKind::Virtual, vec![format!("virtual:{name}")]),
            (scheme, _) => {
                let Some(transport) = self.transports.iter().find(|transport| transport.scheme() == scheme)
                else {
                    let known =
                        self.transports.iter().map(|transport| transport.scheme()).chain(["virtual", "off"]);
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
                    role: self.role,
                };
                (PortKind::Real(&**transport, request), transport.check(&request)?)
            }
        };
        for need in needs {
            if let Some(other) = taken.insert(need.clone(), id) {
                let message = format!("{need} is already a port of {}", self.icd.path(Element::Bus(other)));
                return Err(Refusal::new(Reason::Conflict, message)
                    .hint("each bus, and each of its networks, needs its own"));
            }
        }
        Ok(kind)
    }
}
