//! What `type = "ed247"` looks like in an ICD.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use avbus_icd::file::{Item, Table};
use avbus_icd::schema::{BUS_KEYS, MESSAGE_KEYS, PARAM_KEYS, read_params, read_timing};
use avbus_icd::{Bus, Direction, Message, Nanos, Param, Raw, Reason, Scale, Schema, suggest};

use super::{SignalBus, Signals};
use crate::ecic::quoted;
use crate::{Ecic, Flow, Signal, Stream};

const MAX_STREAMS: usize = 1 << 16;
/// Without a limit, arrays let a small file fill the memory.
const MAX_PARAMS: usize = 1_000_000;

impl Schema for Signals {
    fn name(&self) -> &'static str {
        "ed247"
    }

    fn read_bus(&self, table: Table<'_>) -> Option<Bus> {
        table.allow(&[BUS_KEYS, &["ecic", "component", "period"]]);
        // What the file's own component receives.
        let components = [("sut", Flow::In), ("bench", Flow::Out)];
        let to_sut = table.get("component").map_or(Some(Flow::In), |item| item.choice(&components))?;
        let item = table.require("ecic", "\"sut.xml\"")?;
        let mut streams = read_streams(item)?;

        let mut details = by_name(table.named_tables("message"));
        let (mut messages, mut names, period) = (Vec::new(), HashSet::new(), read_timing(table).0);
        for stream in &mut streams {
            let name = segment(&stream.name);
            if !names.insert(name.clone()) {
                item.problem(format!("two of its streams would be called {name}"), "rename one");
            }
            let Some(flow) = stream.flow else {
                item.problem(format!("its stream {name} has no single Direction"), "make that In or Out");
                continue;
            };
            let direction = if flow == to_sut { Direction::ToSut } else { Direction::FromSut };
            let detail = details.remove(&*name);
            let message = Message::new(&name, direction, stream.max_size, read_signals(stream, detail, item));
            messages.push(with_timing(message, stream, detail, period));
            stream.period = messages.last()?.period;
        }
        refuse_rest(details, "discrete, analogue or NAD stream", &names);
        let bus = Bus::new(table.name(), self.name(), messages, Arc::new(SignalBus { streams }));
        Some(Bus { summary: format!("the signals of {}", item.text()?), ..bus })
    }
}

fn by_name<'a>(tables: Vec<Table<'a>>) -> HashMap<&'a str, Table<'a>> {
    tables.into_iter().map(|table| (table.name(), table)).collect()
}

/// Notes the tables that add to something which the ECIC lacks.
fn refuse_rest(tables: HashMap<&str, Table<'_>>, what: &str, known: &HashSet<String>) {
    for (name, table) in tables {
        let mut known = Vec::from_iter(known.iter().map(String::as_str));
        known.sort_unstable();
        table.problem(format!("the ECIC has no {what} {name}"), suggest(name, known));
    }
}

/// A name that is fit for a path.
fn segment(name: &str) -> String {
    name.replace(|c: char| c.is_control() || "/:*?=`".contains(c), "_")
}

/// The streams with signals of the file that `item` names, beside the ICD.
fn read_streams(item: Item<'_>) -> Option<Vec<Stream>> {
    let path = Path::new(&item.place().file).parent().unwrap_or(Path::new("")).join(item.text()?);
    let ecic = item.accept(Ecic::read(&path).map_err(|problems| quoted(&problems.0[0], Reason::Syntax)))?;
    let streams = ecic.channels.into_iter().flat_map(|channel| channel.streams);
    let streams = Vec::from_iter(streams.filter(|stream| stream.kind.has_layout()));
    let signals = streams.iter().flat_map(|stream| &stream.signals);
    let problem = if streams.is_empty() {
        "has no discrete, analogue or NAD stream".into()
    } else if streams.len() > MAX_STREAMS {
        format!("has more than {MAX_STREAMS} streams of signals")
    } else if signals.map(|signal| signal.size() / signal.number.width).sum::<usize>() > MAX_PARAMS {
        format!("has more than {MAX_PARAMS} signals and elements of arrays")
    } else {
        return Some(streams);
    };
    item.problem(format!("{} {problem}", path.display()), "");
    None
}

/// The message's own keys come first, then the ECIC's period, and last the bus's.
fn with_timing(
    message: Message,
    stream: &Stream,
    detail: Option<Table<'_>>,
    usual: Option<Nanos>,
) -> Message {
    detail.inspect(|table| table.allow(&[MESSAGE_KEYS]));
    let (period, timeout) = detail.map(read_timing).unwrap_or_default();
    let period = period.or(stream.period).or(usual);
    let summary = format!("{}, {} bytes", stream.kind.element(), stream.max_size);
    Message { summary, period, timeout: timeout.or(period.map(|period| 3 * period)), ..message }
}

/// One parameter for each signal, or for each element of an array. The ICD may say more about any of them.
fn read_signals(stream: &Stream, message: Option<Table<'_>>, ecic: Item<'_>) -> Vec<Param> {
    let mut details = by_name(message.map(|table| table.named_tables("param")).unwrap_or_default());
    let keys = Vec::from_iter(PARAM_KEYS.iter().copied().filter(|&key| key != "type"));
    let (mut params, mut names) = (Vec::new(), HashSet::new());
    for plain in stream.signals.iter().flat_map(elements) {
        if !names.insert(plain.name.clone()) {
            ecic.problem(
                format!("two signals of {} would be called {}", stream.name, plain.name),
                "rename one",
            );
        }
        let detailed = details.remove(&*plain.name).and_then(|table| {
            table.allow(&[&keys]);
            read_params(vec![(table, plain.layout.clone())], Some(stream.max_size)).pop()
        });
        params.push(match detailed {
            None => plain,
            Some(own) => Param {
                type_name: plain.type_name,
                unit: own.unit.or(plain.unit),
                description: own.description.or(plain.description),
                ..own
            },
        });
    }
    refuse_rest(details, "signal", &names);
    params
}

/// Those of an array are called `NAME_0` or, with two dimensions, `NAME_0_0`.
fn elements(signal: &Signal) -> impl Iterator<Item = Param> {
    let count = signal.size() / signal.number.width;
    let text = |text: &String| (!text.is_empty()).then(|| text.clone());
    (0..count).map(move |index| {
        let (mut name, mut stride) = (segment(&signal.name), count);
        for length in signal.dimensions.iter().filter(|_| count > 1) {
            stride /= length;
            name += &format!("_{}", index / stride % length);
        }
        let param = Param {
            name,
            type_name: signal.number.name().into(),
            layout: signal.number.layout(signal.place + index * signal.number.width),
            scale: Scale::new(1.0, 0.0),
            unit: text(&signal.unit),
            min: None,
            max: None,
            wraps: false,
            default: Raw::Int(0),
            values: Vec::new(),
            auto: None,
            description: text(&signal.comment),
        };
        Param { default: param.zero(), ..param }
    })
}
