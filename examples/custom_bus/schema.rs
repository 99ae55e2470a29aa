//! What `type = "wires"` looks like in an ICD. Both the build script and the program have this module.

use std::sync::Arc;

use crate::icd::file::Table;
use crate::icd::schema::{BUS_KEYS, MESSAGE_KEYS, PARAM_KEYS, read_direction, read_params, read_timing};
use crate::icd::{Bus, Coding, Direction, Field, Layout, Message, Schema};

/// How many pins a connector has. They count from 1.
pub const PINS: usize = 8;
/// Each is scanned as a 16-bit number: microamperes, or 0 and 1.
pub const BYTES_A_PIN: usize = 2;

/// The discrete and analogue wires of an I/O card. A message is one scan of a connector.
pub struct Wires;

impl Schema for Wires {
    fn name(&self) -> &'static str {
        "wires"
    }

    fn read_bus(&self, bus: Table<'_>) -> Option<Bus> {
        bus.allow(&[BUS_KEYS, &["direction"]]);
        let (direction, connectors) = (read_direction(bus)?, bus.named_tables("message"));
        if connectors.len() > u8::MAX.into() {
            bus.problem("a card has 255 connectors at most", "add a bus for the others");
        }
        let messages = connectors.into_iter().map(|connector| read_connector(connector, direction)).collect();
        let summary = format!("{PINS} pins a connector");
        Some(Bus { summary, ..Bus::new(bus.name(), self.name(), messages, Arc::new(())) })
    }
}

fn read_connector(connector: Table<'_>, direction: Direction) -> Message {
    connector.allow(&[MESSAGE_KEYS]);
    let pins = connector.named_tables("param").into_iter().filter_map(|pin| Some((pin, read_pin(pin)?)));
    let params = read_params(pins.collect(), Some(PINS * BYTES_A_PIN));
    let (period, timeout) = read_timing(connector);
    let summary = format!("{} pins in use", params.len());
    Message {
        period,
        timeout,
        summary,
        ..Message::new(connector.name(), direction, PINS * BYTES_A_PIN, params)
    }
}

fn read_pin(pin: Table<'_>) -> Option<Layout> {
    pin.allow(&[PARAM_KEYS, &["pin"]]);
    let number = pin.require("pin", "1")?.integer(1..=PINS)?;
    let field = Field::whole((number - 1) * BYTES_A_PIN, BYTES_A_PIN);
    let kinds = [("discrete", (1, Coding::Bool)), ("analogue", (field.bits, Coding::Unsigned))];
    let (bits, coding) = pin.require("type", "\"discrete\"")?.choice(&kinds)?;
    Some(Layout::new(Field { bits, ..field }, coding))
}
