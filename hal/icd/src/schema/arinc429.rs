//! `type = "arinc429"`. A message is one word, or a coarse and a fine one, each a big-endian `u32` in wire order.

use std::num::NonZeroU32;

use avbus_arinc429::{Label, Speed};

use super::word::{self, WORD_BYTES, WordKeys};
use super::{BUS_KEYS, MESSAGE_KEYS, Schema, overloaded, read_direction, read_params, read_timing};
use crate::file::Table;
use crate::{Bus, Direction, Lanes, Load, Message, WordSlot, time};

/// The ARINC 429 bus type.
#[derive(Clone, Copy, Debug)]
pub struct Arinc429;

/// The [`Bus::detail`] of an ARINC 429 bus.
#[derive(Clone, Copy, Debug)]
pub struct Arinc429Bus {
    /// Its speed.
    pub speed: Speed,
    /// Which way all of its words travel.
    pub direction: Direction,
}

impl Schema for Arinc429 {
    fn name(&self) -> &'static str {
        "arinc429"
    }

    fn read_bus(&self, table: Table<'_>) -> Option<Bus> {
        table.allow(&[BUS_KEYS, &["direction", "speed"]]);
        let direction = read_direction(table).unwrap_or(Direction::ToSut);
        let speed = read_speed(table).unwrap_or(Speed::HIGH);

        let mut messages = Vec::new();
        let mut load = Load::default();
        for table in table.named_tables("message") {
            let Some(message) = read_message(table, direction) else { continue };
            check_address(table, &message, &messages);
            let busy = speed.slot_nanos() * message.words.len() as u64;
            load.add(direction, message.period.map_or(0.0, |period| busy as f64 / period as f64));
            messages.push(message);
        }
        let share = load.to_sut + load.from_sut;
        if overloaded(share) {
            let message =
                format!("{} cannot carry its periods: they take {:.1} % of it", table.name(), 100.0 * share);
            let slot = time::show(speed.slot_nanos());
            table.problem(
                message,
                format!("a word takes {slot} at this speed; lengthen periods or raise `speed`"),
            );
        }
        Some(Bus {
            name: table.name().into(),
            type_name: self.name(),
            summary: format!("{direction}, {} kbit/s", f64::from(speed.0.get()) / 1e3),
            lanes: &[""],
            load,
            links: Vec::new(),
            messages,
            detail: Box::new(Arinc429Bus { speed, direction }),
        })
    }
}

fn read_speed(table: Table<'_>) -> Option<Speed> {
    let item = table.require("speed", "\"high\"")?;
    if item.is_text() {
        return item.choice(&[("high", Speed::HIGH), ("low", Speed::LOW)]);
    }
    NonZeroU32::new(item.integer(Speed::RANGE)?).map(Speed)
}

fn read_message(table: Table<'_>, direction: Direction) -> Option<Message> {
    table.allow(&[MESSAGE_KEYS, &["label", "sdi", "ssm"]]);
    let (period, timeout) = read_timing(table);
    let keys = WordKeys::read(table, 0, false);
    let stand_in = WordKeys { byte: 0, label: Label(0), sdi: None, natural: false, ssm: None };

    let mut params: Vec<_> =
        table.named_tables("param").into_iter().filter_map(|t| word::read_param(t, 0, &[])).collect();
    let slot = word::settle(keys.unwrap_or(stand_in), &mut params.iter_mut().collect::<Vec<_>>());
    let mut words = vec![slot];
    for param in &mut params {
        word::read_fine(param, Some(WORD_BYTES), &mut words);
    }
    let size = WORD_BYTES * words.len();
    let params =
        read_params(params.into_iter().map(|param| (param.table, param.layout)).collect(), Some(size));
    let fine = words.get(1).map(|fine| format!(" and {}", fine.label)).unwrap_or_default();
    let sdi = slot.sdi.map(|sdi| format!(", SDI {sdi}")).unwrap_or_default();
    Some(Message {
        name: table.name().into(),
        summary: format!("label {}{fine}{sdi}", keys?.label),
        link: None,
        direction,
        lanes: Lanes::only(0),
        size,
        variable: false,
        period,
        timeout,
        words,
        params,
    })
}

fn check_address(table: Table<'_>, message: &Message, earlier: &[Message]) {
    let clash = |one: &WordSlot, other: &WordSlot| {
        one.label == other.label && one.sdi.zip(other.sdi).is_none_or(|(ours, theirs)| ours == theirs)
    };
    let clashes =
        |other: &&Message| other.words.iter().any(|other| message.words.iter().any(|one| clash(one, other)));
    let with_itself = matches!(&message.words[..], [coarse, fine] if clash(coarse, fine));
    if let Some(other) = earlier.iter().find(clashes).or(with_itself.then_some(message)) {
        let text = format!("duplicate label and SDI: {} has {} too", other.name, other.summary);
        table.problem_at(&["label"], text, "give each its own `sdi`; a message without one takes them all");
    }
}
