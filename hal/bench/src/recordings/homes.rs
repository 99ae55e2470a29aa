//! Which bus each interface of a capture is.

use std::sync::Arc;

use avbus_drivers::INLINE_SUFFIX;
use avbus_drivers::capture::{Contents, Interface};
use avbus_engine::bus::LINK_TYPE_ETHERNET;
use avbus_engine::{BusType, End};
use avbus_icd::{Bus, BusId, Element, Icd, Kind, Lanes, Reason, Refusal, Schema, suggest};

const LANE_NAMES: [&str; Lanes::MAX] = ["A", "B"];
const SCHEMES: [&str; 2] = ["capture", "ch10"];

/// What one interface is.
pub(crate) struct Home {
    /// The path of its bus, or what stands for that where the ICD has none.
    pub path: String,
    pub id: Option<BusId>,
    pub end: End,
    /// Without one, each record tells its own.
    pub lane: Option<usize>,
    /// Whether the user or a bench has said so, and its silence therefore means something.
    pub is_declared: bool,
}

impl Home {
    /// Its port, without the lane.
    pub fn name(&self) -> String {
        self.path.clone() + if self.end == End::Aircraft { INLINE_SUFFIX } else { "" }
    }
}

/// A bus that the user gave a port in the capture, and the interfaces of its lanes.
type Named = (String, Vec<String>);

#[derive(Clone)]
pub(crate) struct Homes {
    pub icd: Option<Arc<Icd>>,
    pub bus_types: Vec<Arc<dyn BusType>>,
    named: Vec<Named>,
}

/// The interfaces that a port names, if it is one in a capture.
pub(crate) fn interfaces_of(spec: &str) -> Option<Vec<String>> {
    let (scheme, list) = spec.trim().split_once(':')?;
    let is_ours = SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme));
    is_ours.then(|| list.split(',').map(|name| name.trim().into()).collect())
}

/// The path and the lane in the name that a bench gives an interface, such as `FWS/AFDX1:A`.
fn own_name(interface: &Interface) -> Option<(&str, Option<usize>)> {
    let (path, lane) = interface.name.split_once(':').unwrap_or((&interface.name, ""));
    let lane =
        LANE_NAMES.iter().position(|&name| name == lane).map(Some).or(lane.is_empty().then_some(None))?;
    matches!(path.split('/').collect::<Vec<_>>()[..], [sut, bus] if !sut.is_empty() && !bus.is_empty())
        .then_some((path, lane))
}

fn find_bus(icd: &Icd, path: &str) -> Option<BusId> {
    if let Ok(Element::Bus(id)) = icd.resolve(path, &[Kind::Bus]) { Some(id) } else { None }
}

fn is_called(number: usize, interface: &Interface, wanted: &str) -> bool {
    match interface.scheme {
        Some(_) => interface.name.eq_ignore_ascii_case(wanted),
        None => interface.name == wanted || wanted.parse() == Ok(number),
    }
}

/// What a user would write after `--port BUS=`.
fn spec(number: usize, interface: &Interface) -> String {
    interface.scheme.map_or(format!("capture:{number}"), |scheme| format!("{scheme}:{}", interface.name))
}

/// What an interface is called in a message.
pub(crate) fn title(number: usize, interface: &Interface) -> String {
    match interface.scheme {
        Some(_) => spec(number, interface),
        None => format!("interface {number} {}", interface.name).trim_end().into(),
    }
}

impl Homes {
    /// `ports` are each `BUS=capture:…` or `BUS=ch10:…`.
    pub fn new(
        icd: Option<Arc<Icd>>,
        bus_types: &[Arc<dyn BusType>],
        ports: &[(&str, &str)],
    ) -> Result<Self, Refusal> {
        let mut named = Vec::<Named>::new();
        for &(bus, spec) in ports {
            let interfaces = interfaces_of(spec).filter(|list| list.len() <= Lanes::MAX).ok_or_else(|| {
                Refusal::new(Reason::Syntax, format!("`{bus}={spec}` does not name a bus's place in a capture"))
                    .hint("write --port BUS=capture:IFA,IFB, with their names or numbers from 0, or BUS=ch10:CHANNEL.BUS")
            })?;
            let paths = match &icd {
                Some(icd) => icd
                    .glob(bus.trim(), &[Kind::Bus], |_| true)?
                    .into_iter()
                    .map(|bus| icd.path(bus))
                    .collect(),
                None => vec![bus.trim().into()],
            };
            named.extend(paths.into_iter().map(|path| (path, interfaces.clone())));
        }
        Ok(Self { icd, bus_types: bus_types.into(), named })
    }

    /// Joins the buses that were one medium, which only the file can tell.
    pub fn share(mut self, contents: &Contents) -> Result<Self, Refusal> {
        let Some(icd) = self.icd.take().and_then(Arc::into_inner) else { return Ok(self) };
        let medium = |(id, _): (BusId, &Bus)| {
            let path = icd.path(Element::Bus(id));
            let recorded = contents.interfaces.iter().filter_map(|interface| {
                let (own, _) = own_name(interface)?;
                (own == path || interface.shared_with.contains(&path)).then(|| vec![own.into()])
            });
            let named =
                self.named.iter().filter(|(bus, _)| *bus == path).map(|(_, interfaces)| interfaces.clone());
            named.chain(recorded).next()
        };
        let media: Vec<_> = icd.buses().map(medium).collect();
        let schemas: Vec<_> = self.bus_types.iter().map(|bus_type| &**bus_type as &dyn Schema).collect();
        self.icd = Some(Arc::new(icd.share(|bus| media[bus.0].as_ref(), &schemas)?));
        Ok(self)
    }

    /// Whether the user has said where a bus is.
    pub fn has_port(&self, path: &str) -> bool {
        self.named.iter().any(|(named, _)| named == path)
    }

    /// Refuses a port that names what a whole capture lacks.
    pub fn check_ports(&self, contents: &Contents) -> Result<(), Refusal> {
        let has = |wanted| (0..).zip(&contents.interfaces).any(|(number, it)| is_called(number, it, wanted));
        match self.named.iter().flat_map(|(_, interfaces)| interfaces).find(|wanted| !has(wanted)) {
            Some(wanted) if contents.is_complete => {
                let names = contents.interfaces.iter().map(|interface| &*interface.name);
                let refusal =
                    Refusal::new(Reason::Unknown, format!("the capture has no interface `{wanted}`"));
                Err(refusal.hint(suggest(wanted, names.filter(|name| !name.is_empty()))))
            }
            _ => Ok(()),
        }
    }

    /// The type of a bus of the ICD or, without one, the first with that link type.
    pub fn bus_type(&self, bus: Option<&Bus>, link_type: u32) -> Option<&Arc<dyn BusType>> {
        self.bus_types.iter().find(|known| {
            u32::from(known.link_type()) == link_type && bus.is_none_or(|bus| bus.type_name == known.name())
        })
    }

    fn declared(&self, path: &str, lane: Option<usize>, link_type: u32) -> Home {
        let (path, end) =
            path.strip_suffix(INLINE_SUFFIX).map_or((path, End::Sut), |path| (path, End::Aircraft));
        let found = self.icd.as_deref().and_then(|icd| Some((icd, find_bus(icd, path)?)));
        let found = found.filter(|(icd, id)| self.bus_type(Some(&icd[*id]), link_type).is_some());
        let path = found.map_or(path.into(), |(icd, id)| icd.path(Element::Bus(id)));
        Home { path, id: found.map(|(_, id)| id), end, lane, is_declared: true }
    }

    /// There is none for an interface that the user's ports leave out.
    pub fn home(&self, contents: &Contents, number: usize) -> Result<Option<Home>, Refusal> {
        let interface @ &Interface { link_type, .. } = &contents.interfaces[number];
        if !self.named.is_empty() {
            return Ok(self.named.iter().find_map(|(path, interfaces)| {
                // One interface alone may have both networks on it.
                let lane = interfaces.iter().position(|wanted| is_called(number, interface, wanted))?;
                Some(self.declared(path, Some(lane).filter(|_| interfaces.len() > 1), link_type))
            }));
        }
        if let Some((path, lane)) = own_name(interface) {
            let mut paths = [path].into_iter().chain(interface.shared_with.iter().map(String::as_str));
            let path = paths.find(|path| self.is_in_icd(path)).unwrap_or(path);
            return Ok(Some(self.declared(path, lane, link_type)));
        }
        // A text log may call its buses as the ICD does.
        let is_by_name =
            |interface: &Interface| interface.scheme.is_some() && self.called(&interface.name).is_some();
        if contents.interfaces.iter().any(is_by_name) {
            let path = self.called(&interface.name).unwrap_or_else(|| interface.name.clone());
            return Ok(Some(self.declared(&path, None, link_type)));
        }
        self.only_fit(contents, number).map(Some)
    }

    fn is_in_icd(&self, path: &str) -> bool {
        self.icd.as_ref().is_some_and(|icd| find_bus(icd, path).is_some())
    }

    /// The path of the one bus that has this name, in any letter case.
    fn called(&self, name: &str) -> Option<String> {
        let icd = self.icd.as_ref()?;
        let mut alike = icd.buses().filter(|(_, bus)| bus.name.eq_ignore_ascii_case(name)).map(|(id, _)| id);
        let id = find_bus(icd, name).or_else(|| alike.next().filter(|_| alike.next().is_none()))?;
        Some(icd.path(Element::Bus(id)))
    }

    fn only_fit(&self, contents: &Contents, number: usize) -> Result<Home, Refusal> {
        let interface = &contents.interfaces[number];
        let fitting = self.icd.iter().flat_map(|icd| {
            let buses =
                icd.buses().filter(|(_, bus)| self.bus_type(Some(bus), interface.link_type).is_some());
            buses.map(|(id, _)| (icd.path(Element::Bus(id)), id))
        });
        let ambiguous = |message: String, path: &str| {
            let hint = format!("say which, as in --port {path}={}", spec(number, interface));
            Err(Refusal::new(Reason::Ambiguous, message)
                .hint(hint + "; `busctl analyze` shows what each carries"))
        };
        // Ethernet interfaces are taken for the networks of one bus, and every other for a bus by itself.
        let is_ethernet = interface.link_type == u32::from(LINK_TYPE_ETHERNET);
        let is_rival =
            |other: &Interface| other.link_type == interface.link_type && other.name != interface.name;
        let (path, id) = match &fitting.collect::<Vec<_>>()[..] {
            [] if is_ethernet => ("AFDX".into(), None),
            [] if interface.scheme.is_some() => (spec(number, interface), None),
            [] => (format!("interface {number}"), None),
            [(path, _)] if !is_ethernet && contents.interfaces.iter().any(is_rival) => {
                return ambiguous(format!("the capture has several buses that could be {path}"), path);
            }
            [(path, id)] => (path.clone(), Some(*id)),
            several => {
                let paths: Vec<_> = several.iter().map(|(path, _)| &**path).collect();
                let message =
                    format!("{} of the capture could be {}", title(number, interface), paths.join(" or "));
                return ambiguous(message, paths[0]);
            }
        };
        Ok(Home { path, id, end: End::Sut, lane: None, is_declared: false })
    }
}
