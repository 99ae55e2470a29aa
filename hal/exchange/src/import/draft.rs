//! Gathering rows into buses, links, messages and parameters. Rows may repeat a thing, but must agree about it.

use avbus_icd::file::cell::shown;
use avbus_icd::{Value, suggest, time};

use super::bus_type::BusType;
use super::cell::{Cell, Record, fit_name};
use super::heading::{Style, squeezed};
use super::node::{Fact, Named, Node};
use super::remark::{Log, Mistake, Place, argument, question, wrong};
use super::write::Keys;
use super::{Mapping, param};
use crate::column::{Column, Level};
use crate::text;

/// How many buses a new one is compared with, to find a slip in its name.
const MOST_COMPARED: usize = 200;

pub(super) struct Bus {
    pub bus_type: &'static BusType,
    pub links: Named<()>,
    pub messages: Named<Named<Keys>>,
    /// Each message whose first row leaves its period empty, after any message above it.
    unsaid_periods: Vec<(Option<usize>, usize)>,
}

pub(super) struct Draft<'a> {
    pub mapping: &'a Mapping,
    pub sut: Node<()>,
    pub buses: Named<Bus>,
}

/// What the rows of one table have in common, and what an empty cell repeats.
pub(super) struct Scope {
    sheet: String,
    columns: Vec<Column>,
    bus: Option<usize>,
    message: Option<usize>,
    /// The last label or VL.
    address: Option<Fact>,
}

impl Scope {
    pub fn new(sheet: &str, columns: Vec<Column>) -> Self {
        Self { sheet: fit_name(sheet.trim()), columns, bus: None, message: None, address: None }
    }
}

impl<T> Node<T> {
    /// Takes the mapping's values for the columns of its `level` that it has nothing in.
    fn fall_back(&mut self, level: Level, bus: (&str, &BusType), mapping: &Mapping, log: &mut Log) {
        for cell in fallbacks(mapping, bus, level) {
            if self.fact(cell.column).is_none() {
                self.learn(&cell, mapping, log);
            }
        }
    }
}

fn is_name(column: Column) -> bool {
    matches!(column, Column::Bus | Column::BusType | Column::Message)
}

fn fallbacks<'a>(
    mapping: &'a Mapping,
    (bus, bus_type): (&'a str, &'a BusType),
    level: Level,
) -> impl Iterator<Item = Cell<'a>> {
    let suits = move |column| bus_type.level(column) == level && !is_name(column);
    let own =
        mapping.defaults.iter().filter(move |fallback| fallback.bus.as_ref().is_none_or(|only| only == bus));
    own.filter(move |fallback| suits(fallback.heading.column)).filter_map(move |fallback| {
        let (column, style) = (fallback.heading.column, mapping.complete(fallback.heading));
        let mut cell = Cell { column, text: (&fallback.text).into(), style, place: Place::default() };
        bus_type.complete(&mut cell);
        // One file may have buses of both types.
        (fallback.bus.is_some() || bus_type.takes(&cell, mapping)).then_some(cell)
    })
}

/// A cell's name, with a note if it had to change.
fn name_in(cell: &Cell<'_>, log: &mut Log) -> String {
    let name = cell.name();
    if name != cell.shown_name() {
        log.note_once(
            cell.place,
            format!("{} cannot be in a path, and is now {}", shown(&cell.text), shown(&name)),
        );
    }
    name
}

impl<'a> Draft<'a> {
    pub fn new(mapping: &'a Mapping) -> Self {
        let sut = Node { name: "this file".into(), place: Place::default(), facts: Vec::new(), within: () };
        Self { mapping, sut, buses: Named::default() }
    }

    /// What the mapping gives for a column on all buses.
    pub fn given(&self, column: Column) -> Option<&'a str> {
        let mut general = self.mapping.defaults.iter().filter(|fallback| fallback.bus.is_none());
        general.find(|fallback| fallback.heading.column == column).map(|fallback| &*fallback.text)
    }

    pub fn add(&mut self, mut record: Record<'_>, scope: &mut Scope, log: &mut Log) {
        if let Some(cell) = record.cells.extract_if(.., |cell| cell.is_ssm_value()).last() {
            let message = "not imported: values of the SSM, which follows from a parameter's status";
            log.note_once(Place { row: 0, ..cell.place }, message.into());
        }
        let found = self.find_bus(&record, scope, log);
        let Some(at) = log.accept(found) else { return };
        if scope.bus.replace(at) != Some(at) {
            (scope.message, scope.address) = (None, None);
        }
        let has_bus = scope.columns.contains(&Column::Bus) || self.given(Column::Bus).is_some();
        let (mapping, bus) = (self.mapping, &mut self.buses.nodes[at]);
        let bus_type = bus.within.bus_type;
        let is_foreign =
            |cell: &Cell<'_>| bus_type.lacks.contains(&cell.column) && cell.column.level() != Level::Param;
        record
            .cells
            .iter()
            .filter(|cell| is_foreign(cell))
            .for_each(|cell| pass_over(cell, bus_type, has_bus, log));
        record.cells.iter_mut().for_each(|cell| bus_type.complete(cell));
        let of = |level| {
            record.cells.iter().filter(move |cell| {
                bus_type.level(cell.column) == level && !is_name(cell.column) && !is_foreign(cell)
            })
        };
        of(Level::Sut).for_each(|cell| self.sut.learn(cell, mapping, log));
        of(Level::Bus).for_each(|cell| bus.learn(cell, mapping, log));

        let address = address(&record, bus_type, mapping, log);
        let has_param = of(Level::Param).next().is_some();
        let has_message =
            has_param || record.get(Column::Message).is_some() || of(Level::Message).next().is_some();
        scope.address = address[0].clone().or(scope.address.take());
        let messages = &mut bus.within.messages;
        let known = messages.nodes.len();
        scope.message =
            has_message.then(|| find_message(messages, &record, address, bus_type, scope, log)).flatten();
        if scope.message == Some(known) && scope.columns.contains(&Column::Period) {
            let above =
                known.checked_sub(1).filter(|&above| messages.nodes[above].place.sheet == record.place.sheet);
            bus.within.unsaid_periods.extend(record.get(Column::Period).is_none().then_some((above, known)));
        }
        let mut message = scope.message.map(|at| &mut messages.nodes[at]);
        if let Some(message) = &mut message {
            let own = of(Level::Message).chain(record.get(Column::Vl));
            own.for_each(|cell| message.learn(cell, mapping, log));
        }

        let vl = message.as_ref().map_or(scope.address.as_ref(), |message| message.fact(Column::Vl));
        match (
            vl.filter(|vl| vl.column == Column::Vl).and_then(|vl| vl.value.as_ref()),
            of(Level::Link).next(),
        ) {
            (Some(id), _) => {
                let at = bus.within.links.find_or_add(&id.to_string(), record.place, || ());
                let own = of(Level::Link).filter(|cell| cell.column != Column::Vl);
                own.for_each(|cell| bus.within.links.nodes[at].learn(cell, mapping, log));
            }
            (None, Some(cell)) => {
                let message = format!("`{}` describes a VL, but this row has none", cell.column.name());
                log.add(cell.place.refuses(wrong(message, "fill in the column `vl`")));
            }
            (None, None) => {}
        }
        if let Some(message) = message.filter(|_| has_param) {
            let mut record = record.clone();
            for cell in fallbacks(mapping, (&bus.name, bus_type), Level::Param) {
                if record.get(cell.column).is_none() {
                    record.cells.push(cell);
                }
            }
            let is_bnr = record.get(Column::Type).is_some_and(|cell| cell.type_word().ok() == Some("bnr"));
            let says_sign = [Column::SignBit, Column::Signed].into_iter().any(|c| record.get(c).is_some());
            if is_bnr && !says_sign && scope.columns.contains(&Column::SignBit) {
                let (style, place) = (Style::default(), record.place);
                record.cells.push(Cell { column: Column::Signed, text: "no".into(), style, place });
            }
            let added = add_param(message, &record, bus_type, mapping, log);
            log.accept(added);
        }
    }

    fn find_bus(&mut self, record: &Record<'_>, scope: &Scope, log: &mut Log) -> Result<usize, Mistake> {
        let shown_type = BusType::of(record, &scope.columns)?;
        let has_column = scope.columns.contains(&Column::Bus);
        let name = match (record.get(Column::Bus), scope.bus) {
            (Some(cell), _) => name_in(cell, log),
            (None, Some(above)) if has_column => return Ok(above),
            (None, _) if let Some(name) = self.given(Column::Bus) => name.into(),
            (None, _) if let Some(bus) = self.bus_of_message(record, scope)? => return Ok(bus),
            (None, Some(above))
                if shown_type.is_none() || record.get(Column::Message).is_none() && !has_address(record) =>
            {
                return Ok(above);
            }
            (None, _) => shown_type.and_then(|bus_type| bus_type.usual_name).unwrap_or(&scope.sheet).into(),
        };
        if let Some(known) = self.buses.find(&name) {
            let is_other = |named| named != self.buses.nodes[known].within.bus_type.name;
            return match record.get(Column::BusType) {
                Some(cell) if is_other(cell.bus_type_word()?) => {
                    Err(cell.is_not("the type that this bus has above", "give each bus one type"))
                }
                _ => Ok(known),
            };
        }
        let bus_type = shown_type.ok_or_else(|| {
            let hint =
                "give its first row a label or a VL, or fill in a column `bus_type` with arinc429 or afdx";
            record.place.refuses(question(format!("the type of the bus {name} is not known"), hint))
        })?;
        if let Some(alike) =
            self.buses.nodes.iter().take(MOST_COMPARED).find(|bus| squeezed(&bus.name) == squeezed(&name))
        {
            log.note(record.place, format!("{} and {} are two buses", shown(&alike.name), shown(&name)));
        }
        let bus = || Bus {
            bus_type,
            links: Named::default(),
            messages: Named::default(),
            unsaid_periods: Vec::new(),
        };
        Ok(self.buses.find_or_add(&name, record.place, bus))
    }

    /// The bus of a message that another table has described.
    fn bus_of_message(&self, record: &Record<'_>, scope: &Scope) -> Result<Option<usize>, Mistake> {
        let refers = !scope.columns.contains(&Column::Label) && !scope.columns.contains(&Column::Vl)
            || record.get(Column::Byte).is_some() && !scope.columns.contains(&Column::Vl);
        let Some(cell) = record.get(Column::Message).filter(|_| refers) else { return Ok(None) };
        let name = cell.name();
        let mut buses = (0..self.buses.nodes.len())
            .filter(|&at| self.buses.nodes[at].within.messages.find(&name).is_some());
        match (buses.next(), buses.next()) {
            (only, None) => Ok(only),
            _ => Err(cell.is_not("the name of one message only", "add a column `bus`")),
        }
    }

    /// Fills in what the mapping gives, and asks for what is still missing.
    pub fn finish(&mut self, log: &mut Log) {
        let mapping = self.mapping;
        for name in mapping.defaults.iter().filter_map(|fallback| fallback.bus.as_ref()) {
            if self.buses.find(name).is_none() && !self.buses.nodes.is_empty() {
                let hint = suggest(name, self.buses.nodes.iter().map(|bus| &*bus.name));
                log.add(Place::default().refuses(question(format!("there is no bus {}", shown(name)), hint)));
            }
        }
        for bus in &mut self.buses.nodes {
            let (name, bus_type) = (bus.name.clone(), bus.within.bus_type);
            bus.fall_back(Level::Bus, (&name, bus_type), mapping, log);
            for &column in bus_type.needs.iter().filter(|&&column| bus.fact(column).is_none()) {
                log.add(bus.place.refuses(missing(column, &format!("the bus {name}"), &name)));
            }
            for link in &mut bus.within.links.nodes {
                link.fall_back(Level::Link, (&name, bus_type), mapping, log);
                if link.fact(Column::Direction).is_none() {
                    log.add(link.place.refuses(missing(
                        Column::Direction,
                        &format!("a VL on {name}"),
                        &name,
                    )));
                }
            }
            bus.within
                .messages
                .nodes
                .iter_mut()
                .for_each(|m| m.fall_back(Level::Message, (&name, bus_type), mapping, log));
            bus.within.settle_periods(mapping, log);
        }
    }
}

impl Bus {
    /// A message with no period is never sent by itself and never goes stale, so that is not assumed lightly.
    fn settle_periods(&mut self, mapping: &Mapping, log: &mut Log) {
        let (messages, sampling) = (&mut self.messages.nodes, Value::Text("sampling".into()));
        for &(above, at) in &self.unsaid_periods {
            let is_open = messages[at].fact(Column::Period).is_none()
                && messages[at].value(Column::Port).is_none_or(|port| *port == sampling);
            let period = above
                .and_then(|above| messages[above].fact(Column::Period))
                .filter(|period| period.value.is_some())
                .cloned();
            match (period.filter(|_| is_open), mapping.answer_to("empty_period")) {
                (Some(period), Some("above")) => messages[at].facts.push(period),
                (Some(_), None) => log.add(messages[at].place.refuses(question(
                    "does a message with an empty period have that of the one above, or none?",
                    "add --empty-period above or --empty-period aperiodic",
                ))),
                (None, None) if is_open => log.note_once(
                    messages[at].place,
                    "here and below, a message with an empty period has none".into(),
                ),
                _ => {}
            }
        }
    }
}

/// Leaves out a cell that only the other bus type has a key for, unless it may be what tells the buses apart.
fn pass_over(cell: &Cell<'_>, bus_type: &BusType, has_bus: bool, log: &mut Log) {
    let message = format!("a bus of type {} has no `{}`", bus_type.name, cell.column.name());
    if !has_bus && matches!(cell.column, Column::Port | Column::Networks | Column::Equipment) {
        let hint =
            "if this column names the bus, add --column 'HEADING=bus', or else --column 'HEADING=ignore'";
        log.add(cell.place.refuses(question(message, hint)));
    } else {
        log.note_once(cell.place, format!("not imported, here and below: {message}"));
    }
}

fn missing(column: Column, of: &str, bus: &str) -> avbus_icd::Refusal {
    let (name, choices) =
        (column.name(), if column == Column::Speed { ["high", "low"] } else { ["to-sut", "from-sut"] });
    let [one, other] = choices.map(|choice| argument(&format!("{bus}={choice}")));
    let hint = format!("add --{name} {one} or {other}; without the name, it is for every bus");
    question(format!("the {name} of {of} is not known"), hint)
}

fn has_address(record: &Record<'_>) -> bool {
    record.get(Column::Vl).is_some()
        || record.get(Column::Label).is_some() && record.get(Column::Byte).is_none()
}

/// A cell that cannot be read stands for itself, so that the rest of its row is looked at too.
fn address(record: &Record<'_>, bus_type: &BusType, mapping: &Mapping, log: &mut Log) -> [Option<Fact>; 2] {
    bus_type.address.map(|(column, _)| {
        let cell = record.get(column)?;
        Some(Fact::new(
            cell,
            log.accept(cell.value(mapping)).unwrap_or_else(|| Some(Value::Text(cell.name()))),
        ))
    })
}

/// The message that a row names, or else that of the row above, or else one that is named after its address.
fn find_message(
    messages: &mut Named<Named<Keys>>,
    record: &Record<'_>,
    mut address: [Option<Fact>; 2],
    bus_type: &BusType,
    scope: &Scope,
    log: &mut Log,
) -> Option<usize> {
    let named = record.get(Column::Message).map(|cell| name_in(cell, log));
    let agrees = |&above: &usize| {
        address.iter().flatten().all(|fact| messages.nodes[above].value(fact.column) == fact.value.as_ref())
    };
    if let Some(above) = scope.message.filter(|_| named.is_none()).filter(agrees) {
        return Some(above);
    }
    let repeats = address[0].is_none() && (bus_type.shares_address || address[1].is_some());
    if repeats {
        address[0].clone_from(&scope.address);
    }
    let parts = address
        .iter()
        .zip(bus_type.address)
        .filter_map(|(fact, (_, mark))| Some(format!("{mark}{}", fact.as_ref()?.value.as_ref()?)));
    let Some(name) = named.or_else(|| address[0].is_some().then(|| parts.collect())) else {
        let hint = format!("fill in the column `message` or `{}`", bus_type.address[0].0.name());
        log.add(record.place.refuses(wrong("this row belongs to no message", hint)));
        return None;
    };
    let is_new = messages.find(&name).is_none();
    let at = messages.find_or_add(&name, record.place, Named::default);
    if is_new && repeats {
        messages.nodes[at].facts.extend(address[0].take());
    }
    if is_new && !scope.columns.contains(&Column::Period) {
        messages.nodes[at].facts.extend(period_between(record, log));
    }
    Some(at)
}

/// Where a table gives only the limits of the time between two words, the period lies midway.
fn period_between(record: &Record<'_>, log: &mut Log) -> Option<Fact> {
    let (least, most) = record.get(Column::MinInterval).zip(record.get(Column::MaxInterval))?;
    let [one, other] = [least, most].map(|cell| cell.duration().ok().flatten());
    let message = "each period is taken midway between the least and the greatest interval";
    log.note_once(Place { row: 0, ..least.place }, message.into());
    let period = Value::Text(text::duration(time::checked(one?.midpoint(other?)).ok()?));
    Some(Fact { column: Column::Period, ..Fact::new(least, Some(period)) })
}

fn add_param(
    message: &mut Node<Named<Keys>>,
    record: &Record<'_>,
    bus_type: &BusType,
    mapping: &Mapping,
    log: &mut Log,
) -> Result<(), Mistake> {
    if let Some(cell) = param::filler(record, bus_type) {
        log.note(record.place, format!("not imported, since it is no parameter: {}", shown(&cell.text)));
        return Ok(());
    }
    // A word with one parameter often has one name for both.
    let cell = record
        .get(Column::Param)
        .or(record.get(Column::Message).filter(|_| record.get(Column::Type).is_some()));
    let cell = cell.ok_or_else(|| {
        record.place.refuses(wrong("this row's parameter has no name", "fill in the column `parameter`"))
    })?;
    let (name, params) = (name_in(cell, log), &mut message.within);
    if let Some(earlier) = params.find(&name) {
        let text = format!(
            "{} has a parameter {name} in {} too",
            message.name,
            log.name(params.nodes[earlier].place)
        );
        return Err(cell.place.refuses(wrong(text, "give each a name of its own")));
    }
    let keys = param::read(record, bus_type, mapping, log)?;
    params.find_or_add(&name, record.place, || keys);
    Ok(())
}
