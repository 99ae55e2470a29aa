//! What a loaded ICD says about each element, column by column. However a file spelled a thing, it comes out one way.

use avbus_afdx::{MAC_CONSTANT, VirtualLink};
use avbus_arinc429::{Negatives, Speed, SsmTable};
use avbus_icd::schema::afdx::{AfdxBus, PortKind, Vl};
use avbus_icd::schema::arinc429::Arinc429Bus;
use avbus_icd::{Auto, Bus, Coding, Field, Lanes, Message, Nanos, Param, Raw, Value, WordSlot};

use crate::column::Column;
use crate::text;

/// What one cell holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entry {
    /// A number, a flag or a user's text.
    Value(Value),
    /// Text of our own making.
    Spelled(String),
}

/// One column of one element.
pub(crate) struct Setting {
    pub column: Column,
    pub entry: Entry,
    /// Whether it would be so if the ICD left it out.
    pub is_default: bool,
}

#[derive(Default)]
pub(crate) struct Settings(pub Vec<Setting>);

impl Settings {
    fn add(&mut self, column: Column, entry: Entry) -> &mut Self {
        self.0.push(Setting { column, entry, is_default: false });
        self
    }

    fn spell(&mut self, column: Column, text: impl ToString) -> &mut Self {
        self.add(column, Entry::Spelled(text.to_string()))
    }

    fn whole(&mut self, column: Column, whole: impl TryInto<i128>) -> &mut Self {
        self.add(column, Entry::Value(Value::Int(whole.try_into().unwrap_or_default())))
    }

    fn number(&mut self, column: Column, number: f64) -> &mut Self {
        self.add(column, Entry::Value(Value::Float(number)))
    }

    fn flag(&mut self, column: Column, flag: bool) -> &mut Self {
        self.add(column, Entry::Value(Value::Bool(flag)))
    }

    fn text(&mut self, column: Column, text: &str) -> &mut Self {
        self.add(column, Entry::Value(Value::Text(text.into())))
    }

    fn duration(&mut self, column: Column, nanos: Nanos) -> &mut Self {
        self.spell(column, text::duration(nanos))
    }

    /// Says whether the last one added is the default.
    fn usual(&mut self, is_default: bool) {
        self.0.last_mut().into_iter().for_each(|last| last.is_default = is_default);
    }

    fn word(&mut self, word: &WordSlot) {
        self.spell(Column::Label, word.label);
        word.sdi.map(|sdi| self.whole(Column::Sdi, sdi));
        let ssm = match word.table {
            SsmTable::Bnr => "bnr",
            SsmTable::Bcd => "bcd",
            SsmTable::Discrete => "discrete",
        };
        self.spell(Column::Ssm, ssm);
    }
}

/// The columns that are particular to a bus type.
pub(crate) trait Tabular {
    fn bus(&self, settings: &mut Settings);

    /// The id and the settings of the link at `place`.
    fn link(&self, _place: usize) -> Settings {
        Settings::default()
    }

    fn message(&self, bus: &Bus, place: usize, settings: &mut Settings);

    /// Whether a parameter says at which byte it lies, and in which word.
    fn places_params(&self) -> bool;
}

/// The columns of a bus's type, if it is one that has some.
pub(crate) fn tabular(bus: &Bus) -> Option<&dyn Tabular> {
    let afdx = bus.detail.downcast_ref::<AfdxBus>().map(|afdx| afdx as &dyn Tabular);
    afdx.or_else(|| Some(bus.detail.downcast_ref::<Arinc429Bus>()?))
}

impl Tabular for Arinc429Bus {
    fn bus(&self, settings: &mut Settings) {
        match self.speed {
            Speed::HIGH => settings.spell(Column::Speed, "high"),
            Speed::LOW => settings.spell(Column::Speed, "low"),
            Speed(rate) => settings.spell(Column::Speed, format!("{rate} bit/s")),
        };
        settings.spell(Column::Direction, self.direction);
    }

    fn message(&self, bus: &Bus, place: usize, settings: &mut Settings) {
        let message = &bus.messages[place];
        message.words.iter().take(1).for_each(|word| settings.word(word));
        if let Some(interval) = &message.interval {
            let is_default = message.period.map(Arinc429Bus::usual_interval).as_ref() == Some(interval);
            settings.duration(Column::MinInterval, *interval.start()).usual(is_default);
            settings.duration(Column::MaxInterval, *interval.end()).usual(is_default);
        }
    }

    fn places_params(&self) -> bool {
        false
    }
}

impl Tabular for AfdxBus {
    fn bus(&self, settings: &mut Settings) {
        let megabits = self.bit_rate / 1_000_000;
        settings.spell(Column::Speed, if megabits == 1000 { "1G".into() } else { format!("{megabits}M") });
        let constant = self.mac_constant.map(|byte| format!("{byte:02x}")).join(":");
        settings.spell(Column::MacConstant, constant).usual(self.mac_constant == MAC_CONSTANT);
    }

    fn link(&self, place: usize) -> Settings {
        let (vl @ Vl { bag, lmax, .. }, usual) = (self.vls[place], VirtualLink::new(0));
        let mut settings = Settings::default();
        settings.whole(Column::Vl, vl.id).spell(Column::Direction, vl.direction);
        bag.map(|bag| settings.duration(Column::Bag, bag));
        lmax.map(|lmax| settings.whole(Column::Lmax, lmax));
        let networks: String = vl.networks.iter().map(|lane| ["A", "B"][lane]).collect();
        settings.spell(Column::Networks, networks).usual(vl.networks == Lanes::ALL);
        settings.whole(Column::Equipment, vl.equipment).usual(vl.equipment == 0);
        settings.duration(Column::SkewMax, vl.skew_max).usual(vl.skew_max == Vl::usual_skew_max(bag));
        settings.duration(Column::MaxJitter, vl.max_jitter).usual(vl.max_jitter == usual.max_jitter);
        settings.flag(Column::Integrity, vl.integrity).usual(vl.integrity);
        settings.flag(Column::Redundancy, vl.redundancy).usual(vl.redundancy);
        settings
    }

    fn message(&self, bus: &Bus, place: usize, settings: &mut Settings) {
        let (message, port) = (&bus.messages[place], &self.ports[place]);
        let vl = &self.vls[port.vl];
        settings.whole(Column::Vl, vl.id).spell(Column::Port, port.kind.name());
        if !matches!(port.kind, PortKind::EchoRequest | PortKind::EchoReply) {
            settings.whole(Column::SourcePort, port.source_port);
            settings.whole(Column::DestinationPort, port.destination_port);
        }
        settings.whole(Column::Size, message.size);
        if message.variable {
            settings.whole(Column::Depth, message.depth).usual(message.depth == Message::USUAL_DEPTH);
        }
        message.reply.map(|reply| settings.text(Column::Reply, &bus.messages[reply].name));
        settings.whole(Column::SubVl, port.sub_vl).usual(port.sub_vl == 0);
        let partition = port.source.octets()[3];
        let by_partition = port.source == vl.usual_source(partition);
        if by_partition {
            settings.whole(Column::Partition, partition).usual(partition == 1);
        }
        settings.spell(Column::SourceIp, port.source).usual(by_partition);
        settings
            .spell(Column::DestinationIp, port.destination)
            .usual(port.destination == vl.usual_destination());
    }

    fn places_params(&self) -> bool {
        true
    }
}

pub(crate) fn of_bus(bus: &Bus) -> Settings {
    let mut settings = Settings::default();
    settings.spell(Column::BusType, bus.type_name);
    match tabular(bus) {
        Some(columns) => columns.bus(&mut settings),
        None => _ = settings.text(Column::Description, &bus.summary),
    }
    settings
}

pub(crate) fn of_link(bus: &Bus, place: usize) -> Settings {
    tabular(bus).map(|columns| columns.link(place)).unwrap_or_else(|| {
        let mut settings = Settings::default();
        settings.text(Column::Description, &bus.links[place].summary);
        settings
    })
}

pub(crate) fn of_message(bus: &Bus, place: usize) -> Settings {
    let (message, mut settings) = (&bus.messages[place], Settings::default());
    match tabular(bus) {
        Some(columns) => columns.message(bus, place, &mut settings),
        None => {
            settings.text(Column::Description, &message.summary).spell(Column::Direction, message.direction);
            settings.whole(Column::Size, message.size);
        }
    }
    message.period.map(|period| settings.duration(Column::Period, period));
    if let Some(timeout) = message.timeout {
        settings
            .duration(Column::Timeout, timeout)
            .usual(message.period.map(|period| 3 * period) == Some(timeout));
    }
    settings
}

pub(crate) fn of_param(bus: &Bus, param: &Param) -> Settings {
    let mut settings = Settings::default();
    settings.spell(Column::Type, &param.type_name);
    position(param, tabular(bus).is_none_or(Tabular::places_params), &mut settings);
    if param.is_numeric() {
        scale(param, &mut settings);
    }
    param.unit.as_ref().map(|unit| settings.text(Column::Unit, unit));
    default(param, &mut settings);
    if !param.values.is_empty() {
        settings.spell(Column::Values, named_values(&param.values));
    }
    match &param.auto {
        Some(Auto::Counter(counter)) => {
            let field_end = param.layout.raw_range().map(|field| field.end() + 1);
            settings.spell(Column::Auto, "counter");
            settings.whole(Column::CounterStart, counter.start).usual(counter.start == counter.cycle.start);
            settings.whole(Column::CounterStep, counter.step).usual(counter.step == 1);
            settings
                .whole(Column::CounterWrap, counter.cycle.end)
                .usual(Some(counter.cycle.end) == field_end);
        }
        Some(Auto::Crc(crc)) => {
            let over = format!("{}..{}", crc.bytes.start(), crc.bytes.end());
            settings.spell(Column::Auto, crc.name()).spell(Column::CrcOver, over);
        }
        None => {}
    }
    param.description.as_ref().map(|description| settings.text(Column::Description, description));
    settings
}

/// With `..`, which no spreadsheet takes for a date.
fn span(field: Field, first: u32) -> String {
    format!("{}..{}", field.low + first, field.low + field.bits - 1 + first)
}

fn position(param: &Param, is_placed: bool, settings: &mut Settings) {
    let (layout, field) = (&param.layout, param.layout.field);
    if is_placed {
        settings.whole(Column::Byte, field.byte);
    }
    match (layout.word, layout.coding) {
        (Some(_), Coding::Bool) => _ = settings.whole(Column::WordBits, field.low + 1),
        (Some(_), _) => _ = settings.spell(Column::WordBits, span(field, 1)),
        (None, Coding::Bool) => _ = settings.whole(Column::Bits, field.low),
        (None, Coding::String) => _ = settings.whole(Column::Length, layout.capacity()),
        (None, Coding::Opaque | Coding::CountedOpaque) => {
            let variable = layout.coding == Coding::CountedOpaque;
            settings
                .whole(Column::Length, layout.capacity())
                .flag(Column::Variable, variable)
                .usual(!variable);
        }
        (None, _) => {
            settings.spell(Column::Bits, span(field, 0)).usual(field.bits as usize == 8 * field.width)
        }
    }
    layout.status_byte.map(|byte| settings.whole(Column::StatusByte, byte));
    if let Some(word) = layout.word.filter(|_| is_placed) {
        settings.word(&word);
        settings.spell(Column::Layout, if word.natural { "natural" } else { "wire" }).usual(!word.natural);
    }
    if let Coding::Bcd { digits, signed } = layout.coding {
        let widths = |digits: avbus_arinc429::Digits| Vec::from_iter(digits.widths().map(|w| w.to_string()));
        let usual = avbus_arinc429::Digits::usual(digits.bits());
        settings.flag(Column::Signed, signed);
        settings.spell(Column::Digits, widths(digits).join("+")).usual(widths(digits) == widths(usual));
    } else if param.type_name == "bnr" {
        let signed = layout.coding == Coding::Signed;
        settings.flag(Column::Signed, signed).usual(signed);
    }
    if let Some(fine) = &layout.fine {
        settings.spell(Column::FineLabel, fine.word.label).spell(Column::FineBits, span(fine.field, 1));
        if let Some(sdi) = fine.word.sdi {
            settings.whole(Column::FineSdi, sdi).usual(layout.word.and_then(|word| word.sdi) == Some(sdi));
        }
        is_placed.then(|| settings.whole(Column::FineByte, fine.field.byte));
        settings.spell(Column::Negatives, negatives(fine.split.negatives));
    }
}

pub(crate) fn negatives(rule: Negatives) -> &'static str {
    match rule {
        Negatives::Append => "append",
        Negatives::Magnitude => "magnitude",
        Negatives::Signed => "signed",
    }
}

fn scale(param: &Param, settings: &mut Settings) {
    let step = param.scale.resolution() * param.layout.fine_steps() as f64;
    match param.layout.coding {
        Coding::Bcd { digits, .. } if let Some(steps) = digits.steps_per_degree() => {
            settings.number(Column::Minutes, 60.0 / f64::from(steps));
        }
        _ => settings
            .number(Column::Resolution, step)
            .usual(step == 1.0 && !matches!(&*param.type_name, "bnr" | "bcd")),
    }
    settings.number(Column::Offset, param.scale.offset()).usual(param.scale.offset() == 0.0);
    param.min.map(|min| settings.number(Column::Min, min));
    param.max.map(|max| settings.number(Column::Max, max));
    settings.flag(Column::Wrap, param.wraps).usual(!param.wraps);
}

fn default(param: &Param, settings: &mut Settings) {
    let is_default = param.default == param.zero();
    let name = param.values.iter().find(|&&(_, raw)| param.default == Raw::Int(raw));
    let value = match (name, param.value_of(param.default.clone())) {
        (Some((name, _)), _) => Value::Text(name.clone()),
        // A default at a limit may have been rounded to a step beyond it.
        (None, Value::Float(real)) if !is_default => {
            Value::Float(real.max(param.min.unwrap_or(real)).min(param.max.unwrap_or(f64::MAX)))
        }
        (None, value) => value,
    };
    settings.add(Column::Default, Entry::Value(value)).usual(is_default);
}

/// `OFF=0; ON=1`, or a TOML table if a name would not survive that.
fn named_values(values: &[(String, i128)]) -> String {
    let is_plain = |name: &str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    if !values.iter().all(|(name, _)| is_plain(name)) {
        return text::named_values(values);
    }
    Vec::from_iter(values.iter().map(|(name, raw)| format!("{name}={raw}"))).join("; ")
}
