//! What `type = "socket"` looks like in an ICD.

mod field;
mod header;
mod payload;

use std::sync::Arc;

use avbus_icd::file::Table;
use avbus_icd::schema::{BUS_KEYS, MESSAGE_KEYS, read_direction, read_timing};
use avbus_icd::{Bus, ByteOrder, Load, Message, Schema};

use crate::Socket;
use crate::format::{Form, Format, Header, LONGEST_MESSAGE};

const SPEEDS: [(&str, u64); 4] =
    [("100M", 100_000_000), ("10M", 10_000_000), ("1G", 1_000_000_000), ("10G", 10_000_000_000)];
/// With each entry of a group counted, so that a few lines cannot fill the memory.
const MOST_PARAMS: usize = 200_000;

impl Schema for Socket {
    fn name(&self) -> &'static str {
        "socket"
    }

    fn read_bus(&self, table: Table<'_>) -> Option<Bus> {
        table.allow(&[BUS_KEYS, header::KEYS, &["order", "speed"]]);
        let order = field::read_order(table).unwrap_or(ByteOrder::Big);
        let speed = table.get("speed").and_then(|item| item.choice(&SPEEDS)).unwrap_or(SPEEDS[0].1);
        let mut format = Format::new(header::read(table, order)?, speed);

        let (mut messages, mut load, mut room) = (Vec::<Message>::new(), Load::default(), MOST_PARAMS);
        for table in table.named_tables("message") {
            let Some((message, form)) = read_message(table, &format.header, order, room) else { continue };
            room -= message.params.len();
            let busy = format.line_time(format.header.size + message.size) as f64;
            load.add(message.direction, message.period.map_or(0.0, |period| busy / period as f64));
            if let Some(twin) = format.add(form) {
                let hint = match format.header.id {
                    Some(_) => "messages that go the same way need different ids",
                    None => "give the bus an id field, as in id = { type = \"u8\", byte = 0 }",
                };
                let problem = format!("{} cannot be told from {}", message.name, messages[twin].name);
                table.problem_at(&["id"], problem, hint);
            }
            messages.push(message);
        }
        if load.to_sut.max(load.from_sut) > 1.0 {
            let problem =
                format!("the periodic messages of {} are more than its `speed` carries", table.name());
            table.problem_at(&["speed"], problem, "it can be \"10M\", \"100M\", \"1G\" or \"10G\"");
        }
        let endian = if order == ByteOrder::Big { "big" } else { "little" };
        let summary = format!("{endian}-endian, {}", header::summary(&format.header));
        Some(Bus { summary, load, ..Bus::new(table.name(), self.name(), messages, Arc::new(format)) })
    }
}

fn read_message(table: Table<'_>, header: &Header, order: ByteOrder, room: usize) -> Option<(Message, Form)> {
    table.allow(&[MESSAGE_KEYS, &["direction", "id", "size", "part"]]);
    let id = match (&header.id, table.get("id")) {
        (Some(field), _) => table.require("id", "1").and_then(|item| item.integer(0..=field.most())),
        (None, Some(item)) => {
            let hint = "say where it lies in the header, as in id = { type = \"u8\", byte = 0 } on the bus";
            item.key_problem("this bus has no id field", hint);
            None
        }
        (None, None) => Some(0),
    };
    let (direction, (period, timeout)) = (read_direction(table), read_timing(table));
    let payload::Payload { shape, params, rules } = payload::read(table, order, room)?;

    let (name, size, whole) = (table.name(), shape.size(), header.size + shape.size());
    let countable = header.length.as_ref().map(|(field, uncounted)| field.most() as usize + uncounted);
    if whole > LONGEST_MESSAGE {
        let problem = format!("{name} has {whole} bytes with its header and all its parts");
        table.problem(problem, format!("the limit is {LONGEST_MESSAGE}"));
    } else if countable.is_some_and(|most| header.size + shape.longest() > most) {
        table.problem(format!("{name} can be longer than the length field can say"), "make it shorter");
    } else if whole == 0 {
        table.problem(format!("{name} has no bytes at all"), "give it a `size` or a parameter");
    }

    let sizes = if shape.varies() { format!("up to {}", shape.longest()) } else { size.to_string() };
    let address = header.id.as_ref().and(id).map(|id| format!("id {id}, ")).unwrap_or_default();
    let message = Message {
        summary: format!("{address}{sizes} bytes{rules}"),
        // Each command or event matters, and not only the latest.
        variable: shape.varies() || period.is_none() && size > 0,
        period,
        timeout,
        ..Message::new(name, direction?, size, params)
    };
    Some((message, Form { id: id?, direction: direction?, period, shape }))
}
