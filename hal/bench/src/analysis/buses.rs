//! Which bus each interface of a capture is.

use avbus_drivers::INLINE_SUFFIX;
use avbus_drivers::capture::{Contents, Interface};
use avbus_engine::analysis::{Analyser, Examined, Scope, Tally, Violation};
use avbus_icd::{
    Bus, BusId, Direction, Element, Icd, Kind, Lanes, Nanos, Reason, Refusal, Schema, suggest, time,
};

use super::Setting;

/// A clock step that is lost in any tolerance.
const FINE_ENOUGH: Nanos = time::MICROSECOND;
const LANE_NAMES: [&str; Lanes::MAX] = ["A", "B"];

/// An interface's place among the watched buses and its lane, unless it is left out.
type Route = Option<(usize, Option<usize>)>;

/// One bus of a capture.
pub(super) struct Watched {
    pub name: String,
    /// There is none for a link type that is not known.
    pub analyser: Option<Box<dyn Analyser>>,
    pub tally: Tally,
    link_type: u32,
}

/// What one interface is.
struct Home {
    name: String,
    id: Option<BusId>,
    lane: Option<usize>,
    /// Whether the user or a bench has said so, and its silence therefore means something.
    is_declared: bool,
}

pub(super) struct Buses<'a> {
    setting: Setting<'a>,
    /// Each bus that the user gave a port, and the interfaces of its lanes.
    named: Vec<(String, Vec<&'a str>)>,
    is_shared: bool,
    watched: Vec<Watched>,
    /// For each interface, once it has a record.
    routes: Vec<Option<Route>>,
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

impl<'a> Buses<'a> {
    pub fn new(setting: Setting<'a>) -> Result<Self, Refusal> {
        let mut named = Vec::new();
        for &(bus, spec) in &setting.ports {
            let interfaces = spec
                .trim()
                .strip_prefix("capture:")
                .map(|list| Vec::from_iter(list.split(',').map(str::trim)));
            let Some((icd, interfaces)) =
                setting.icd.as_ref().zip(interfaces.filter(|list| list.len() <= Lanes::MAX))
            else {
                return Err(Refusal::new(
                    Reason::Syntax,
                    format!("`{bus}={spec}` does not name an ICD's bus and its interfaces"),
                )
                .hint(
                    "write --icd FILE --port BUS=capture:IFA,IFB, with their names or their numbers from 0",
                ));
            };
            named.extend(
                icd.glob(bus.trim(), &[Kind::Bus], |_| true)?
                    .into_iter()
                    .map(|bus| (icd.path(bus), interfaces.clone())),
            );
        }
        Ok(Self { setting, named, is_shared: false, watched: Vec::new(), routes: Vec::new() })
    }

    pub fn has_icd(&self) -> bool {
        self.setting.icd.is_some()
    }

    pub fn take(&mut self, contents: &Contents, packet: Examined<'_>) -> Result<(), Refusal> {
        let route = match self.routes.get(packet.interface) {
            Some(&Some(route)) => route,
            _ => self.route(contents, packet.interface)?,
        };
        match route.map(|(bus, lane)| (&mut self.watched[bus], lane)) {
            Some((Watched { analyser: Some(analyser), tally, .. }, lane)) => {
                analyser.take(Examined { lane, ..packet }, tally)
            }
            Some((bus, _)) => {
                bus.tally.add(packet.time, Violation::new("not-afdx", "neither Ethernet nor ARINC 429"))
            }
            None => {}
        }
        Ok(())
    }

    /// Also gives the buses that had no record, and notes what was not looked at.
    pub fn finish(mut self, contents: &Contents, notes: &mut Vec<String>) -> Result<Vec<Watched>, Refusal> {
        self.share(contents)?;
        for (number, interface) in contents.interfaces.iter().enumerate() {
            match self.home(number, interface) {
                Ok(Some(home)) if home.is_declared => drop(self.route(contents, number)?),
                Ok(None) => notes.push(format!(
                    "interface {number} {} is no bus's port, and was not looked at",
                    interface.name
                )),
                _ => {}
            }
        }
        for wanted in self.named.iter().flat_map(|(_, interfaces)| interfaces) {
            if !contents
                .interfaces
                .iter()
                .enumerate()
                .any(|(number, interface)| is_called(number, interface, wanted))
            {
                let hint = suggest(wanted, contents.interfaces.iter().map(|interface| &*interface.name));
                return Err(Refusal::new(
                    Reason::Unknown,
                    format!("the capture has no interface `{wanted}`"),
                )
                .hint(hint));
            }
        }
        let paths =
            self.setting.icd.iter().flat_map(|icd| icd.buses().map(|(id, _)| icd.path(Element::Bus(id))));
        let absent: Vec<_> = paths.filter(|path| self.watched.iter().all(|bus| bus.name != *path)).collect();
        notes.extend((!absent.is_empty()).then(|| format!("not in this capture: {}", absent.join(", "))));
        notes.extend(
            had_no_sut(contents).then(|| "it was recorded with no SUT, so nothing from one is missed".into()),
        );
        Ok(self.watched)
    }

    /// Joins the buses that were one medium. Only the file can tell, so this waits for its first interfaces.
    fn share(&mut self, contents: &Contents) -> Result<(), Refusal> {
        let Some(icd) = self.setting.icd.take_if(|_| !std::mem::replace(&mut self.is_shared, true)) else {
            return Ok(());
        };
        let medium = |(id, _): (BusId, &Bus)| {
            let path = icd.path(Element::Bus(id));
            let recorded = contents.interfaces.iter().filter_map(|interface| {
                let (own, _) = own_name(interface)?;
                (own == path || interface.shared_with.contains(&path)).then(|| vec![own])
            });
            let named =
                self.named.iter().filter(|(bus, _)| *bus == path).map(|(_, interfaces)| interfaces.clone());
            named.chain(recorded).next()
        };
        let media: Vec<_> = icd.buses().map(medium).collect();
        let schemas: Vec<_> =
            self.setting.bus_types.iter().map(|bus_type| &**bus_type as &dyn Schema).collect();
        self.setting.icd = Some(icd.share(|bus| media[bus.0].as_ref(), &schemas)?);
        Ok(())
    }

    fn fits(&self, bus: &Bus, link_type: u32) -> bool {
        self.setting
            .bus_types
            .iter()
            .any(|known| known.name() == bus.type_name && u32::from(known.link_type()) == link_type)
    }

    /// There is none for an interface that the user's ports leave out.
    fn home(&self, number: usize, interface: &Interface) -> Result<Option<Home>, Refusal> {
        let icd = self.setting.icd.as_ref();
        let declared = |path: &str, lane| {
            let (path, suffix) = path.split_at(path.trim_end_matches(INLINE_SUFFIX).len());
            let found = icd
                .and_then(|icd| Some((icd, find_bus(icd, path)?)))
                .filter(|(icd, id)| self.fits(&icd[*id], interface.link_type));
            let name = found.map_or(path.into(), |(icd, id)| icd.path(Element::Bus(id))) + suffix;
            Some(Home { name, id: found.map(|(_, id)| id), lane, is_declared: true })
        };
        if !self.named.is_empty() {
            return Ok(self.named.iter().find_map(|(path, interfaces)| {
                // One interface alone may have both networks on it.
                let lane = interfaces.iter().position(|wanted| is_called(number, interface, wanted))?;
                declared(path, Some(lane).filter(|_| interfaces.len() > 1))
            }));
        }
        if let Some((path, lane)) = own_name(interface) {
            let is_in_icd = |path: &&str| icd.is_some_and(|icd| find_bus(icd, path).is_some());
            let mut paths = [path].into_iter().chain(interface.shared_with.iter().map(String::as_str));
            return Ok(declared(paths.find(is_in_icd).unwrap_or(path), lane));
        }

        let fitting = icd.iter().flat_map(|icd| {
            icd.buses()
                .filter(|(_, bus)| self.fits(bus, interface.link_type))
                .map(|(id, _)| (icd.path(Element::Bus(id)), id))
        });
        let (name, id) = match &fitting.collect::<Vec<_>>()[..] {
            [] => (self.anonymous(number, interface), None),
            [(path, id)] => (path.clone(), Some(*id)),
            several => {
                let paths: Vec<_> = several.iter().map(|(path, _)| &**path).collect();
                let message = format!(
                    "interface {number} {} of the capture could be {}",
                    interface.name,
                    paths.join(" or ")
                );
                return Err(Refusal::new(Reason::Ambiguous, message)
                    .hint(format!("say which, as in --port {}=capture:{number}", paths[0])));
            }
        };
        Ok(Some(Home { name, id, lane: None, is_declared: false }))
    }

    /// Ethernet interfaces are taken for the networks of one bus, and every other for a bus by itself.
    fn anonymous(&self, number: usize, interface: &Interface) -> String {
        match interface.link_type == u32::from(avbus_engine::bus::LINK_TYPE_ETHERNET) {
            true => "AFDX".into(),
            false => format!("interface {number}"),
        }
    }

    fn route(&mut self, contents: &Contents, number: usize) -> Result<Route, Refusal> {
        self.share(contents)?;
        let link_type = contents.interfaces[number].link_type;
        let route = self.home(number, &contents.interfaces[number])?.map(|home| {
            let known =
                self.watched.iter().position(|bus| (&bus.name, bus.link_type) == (&home.name, link_type));
            let place = known.unwrap_or(self.watched.len());
            if known.is_none() {
                self.watched.push(self.watch(contents, &home, link_type));
            }
            (place, home.lane)
        });
        self.routes.resize(self.routes.len().max(number + 1), None);
        self.routes[number] = Some(route);
        Ok(route)
    }

    fn watch(&self, contents: &Contents, home: &Home, link_type: u32) -> Watched {
        let homes = contents
            .interfaces
            .iter()
            .enumerate()
            .filter_map(|(number, interface)| Some((interface, self.home(number, interface).ok()??)));
        let own: Vec<_> = homes.filter(|(_, other)| other.name == home.name).collect();
        let lanes = own.iter().filter_map(|(_, other)| other.lane);
        let steps = own.iter().map(|(interface, _)| time::from_duration(interface.clock_step));
        let unconnected = lanes.fold(Lanes::ALL, |rest, lane| rest.without(Lanes::only(lane)));
        let directions =
            [Direction::ToSut].into_iter().chain((!had_no_sut(contents)).then_some(Direction::FromSut));
        let scope = Scope {
            lanes: Lanes::ALL.without(unconnected),
            directions: directions.collect(),
            statistics: true,
            clock_step: steps.filter(|&step| step > FINE_ENOUGH).max().unwrap_or(0),
            keeps_fcs: own.iter().any(|(interface, _)| interface.keeps_fcs),
        };

        let bus = self.setting.icd.as_ref().zip(home.id).map(|(icd, id)| &icd[id]);
        let mut types =
            self.setting.bus_types.iter().filter(|known| u32::from(known.link_type()) == link_type);
        let bus_type = types.find(|known| bus.is_none_or(|bus| bus.type_name == known.name()));
        let (analyser, mut tally) =
            (bus_type.and_then(|known| known.analyser(bus, &scope)), Tally::default());
        if self.has_icd() && bus.is_none() && analyser.is_some() {
            tally.add(0, Violation::new("unknown", "the ICD has no such bus"));
        }
        Watched { name: home.name.clone(), analyser, tally, link_type }
    }
}

fn is_called(number: usize, interface: &Interface, wanted: &str) -> bool {
    interface.name == wanted || wanted.parse() == Ok(number)
}

fn had_no_sut(contents: &Contents) -> bool {
    let note =
        contents.first_note.as_deref().and_then(|note| serde_json::from_str::<serde_json::Value>(note).ok());
    note.is_some_and(|note| note["bench"]["sut"] == "absent" && note["bench"]["role"] == "tester")
}
