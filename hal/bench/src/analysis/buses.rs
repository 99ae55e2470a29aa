//! The analyser of each bus of a capture.

use avbus_drivers::capture::Contents;
use avbus_engine::analysis::{Analyser, Examined, Scope, Tally, Violation};
use avbus_engine::bus::LINK_TYPE_ARINC429;
use avbus_icd::{Direction, Element, Lanes, Nanos, Refusal, time};

use crate::recordings::homes::{Home, Homes, title};
use crate::recordings::source::maker;

/// A clock step that is lost in any tolerance.
const FINE_ENOUGH: Nanos = time::MICROSECOND;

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

pub(super) struct Buses {
    homes: Homes,
    watched: Vec<Watched>,
    /// For each interface, once it has a record.
    routes: Vec<Option<Route>>,
}

impl Buses {
    pub fn new(homes: Homes) -> Self {
        Self { homes, watched: Vec::new(), routes: Vec::new() }
    }

    pub fn has_icd(&self) -> bool {
        self.homes.icd.is_some()
    }

    pub fn take(&mut self, contents: &Contents, packet: Examined<'_>) -> Result<(), Refusal> {
        let route = match self.routes.get(packet.interface) {
            Some(&Some(route)) => route,
            _ => self.route(contents, packet.interface)?,
        };
        match route.map(|(bus, lane)| (&mut self.watched[bus], lane)) {
            Some((Watched { analyser: Some(analyser), tally, link_type, .. }, lane)) => {
                if packet.damaged && *link_type == u32::from(LINK_TYPE_ARINC429) {
                    tally.add(packet.time, Violation::new("line", "the recorder flagged an error in a word"));
                }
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
        let mut left_out = Vec::new();
        for (number, interface) in contents.interfaces.iter().enumerate() {
            match self.homes.home(contents, number) {
                Ok(Some(home)) if home.is_declared => drop(self.route(contents, number)?),
                Ok(None) => left_out.push(title(number, interface)),
                _ => {}
            }
        }
        notes.extend(match &left_out[..] {
            [] => None,
            [one] => Some(format!("{one} is no bus's port, and was not looked at")),
            [first, ..] => Some(format!(
                "{first} and {} more are no bus's port, and were not looked at",
                left_out.len() - 1
            )),
        });
        let paths =
            self.homes.icd.iter().flat_map(|icd| icd.buses().map(|(id, _)| icd.path(Element::Bus(id))));
        let absent: Vec<_> = paths.filter(|path| self.watched.iter().all(|bus| bus.name != *path)).collect();
        notes.extend((!absent.is_empty()).then(|| format!("not in this capture: {}", absent.join(", "))));
        notes.extend(
            had_no_sut(contents).then(|| "it was recorded with no SUT, so nothing from one is missed".into()),
        );
        Ok(self.watched)
    }

    fn route(&mut self, contents: &Contents, number: usize) -> Result<Route, Refusal> {
        let link_type = contents.interfaces[number].link_type;
        let route = self.homes.home(contents, number)?.map(|home| {
            let known =
                self.watched.iter().position(|bus| (&bus.name, bus.link_type) == (&home.name(), link_type));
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
        let homes =
            contents.interfaces.iter().enumerate().filter_map(|(number, interface)| {
                Some((interface, self.homes.home(contents, number).ok()??))
            });
        let own: Vec<_> = homes.filter(|(_, other)| other.name() == home.name()).collect();
        let lanes = own.iter().filter_map(|(_, other)| other.lane);
        let steps = own.iter().map(|(interface, _)| interface.clock_step);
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

        let bus = self.homes.icd.as_deref().zip(home.id).map(|(icd, id)| &icd[id]);
        let bus_type = self.homes.bus_type(bus, link_type);
        let (analyser, mut tally) =
            (bus_type.and_then(|known| known.analyser(bus, &scope)), Tally::default());
        if self.has_icd() && bus.is_none() && analyser.is_some() {
            tally.add(0, Violation::new("unknown", "the ICD has no such bus"));
        }
        Watched { name: home.name(), analyser, tally, link_type }
    }
}

fn had_no_sut(contents: &Contents) -> bool {
    maker(contents).is_some_and(|bench| bench["sut"] == "absent" && bench["role"] == "tester")
}
