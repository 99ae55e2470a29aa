//! `type = "arinc429"`. A message is one word, or a coarse and a fine one, each a big-endian `u32` in wire order.

use std::{num::NonZeroU32, ops::RangeInclusive, sync::Arc};

use avbus_arinc429::{Label, Speed};

use super::word::{self, WORD_BYTES, WordKeys};
use super::{BUS_KEYS, MESSAGE_KEYS, Schema, overloaded, read_direction, read_params, read_timing};
use crate::file::Table;
use crate::share::{Places, agreed, joint_direction};
use crate::{Bus, Direction, Message, Nanos, WordSlot, time};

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
        for table in table.named_tables("message") {
            let Some(message) = read_message(table, direction) else { continue };
            check_address(table, &message, &messages);
            messages.push(message);
        }
        let (bus, share) = Arinc429Bus { speed, direction }.finish(table.name(), messages);
        if overloaded(share) {
            let message =
                format!("{} cannot carry its periods: they take {:.1} % of it", table.name(), 100.0 * share);
            let slot = time::show(speed.slot_nanos());
            table.problem(
                message,
                format!("a word takes {slot} at this speed; lengthen periods or raise `speed`"),
            );
        }
        Some(bus)
    }

    fn join(&self, medium: &mut Bus, other: &Bus) -> Result<Places, String> {
        let details =
            medium.detail.downcast_ref::<Arinc429Bus>().zip(other.detail.downcast_ref::<Arinc429Bus>());
        let (&joint, more) = details.ok_or("they are of different types")?;
        agreed("the bus", "speed", Some(joint.speed), Some(more.speed))?;
        // A line has one transmitter, so if that is a SUT, the bench can send nothing on it.
        let direction = joint_direction("on it", joint.direction, more.direction)?;

        let (mut places, mut messages) = (Places::default(), std::mem::take(&mut medium.messages));
        for message in &other.messages {
            let place = messages.iter().position(|known| clash(known, message));
            if let Some(known) = place.map(|place| &messages[place]) {
                agreed(&message.name, "label and sdi", Some(&known.summary), Some(&message.summary))?;
            }
            messages.extend(place.is_none().then(|| message.clone()));
            places.messages.push(place.unwrap_or(messages.len() - 1));
        }
        messages.iter_mut().for_each(|message| message.direction = direction);
        let share;
        (*medium, share) = Arinc429Bus { direction, ..joint }.finish(&medium.name, messages);
        if overloaded(share) { Err("one line cannot carry the words of both".into()) } else { Ok(places) }
    }
}

impl Arinc429Bus {
    /// The `interval` of a message that states none: up to just short of two periods, so that one lost word shows.
    pub fn usual_interval(period: Nanos) -> RangeInclusive<Nanos> {
        period / 2..=2 * period - period / 10
    }

    /// Makes the bus, and says what share of it the periods take.
    fn finish(self, name: &str, messages: Vec<Message>) -> (Bus, f64) {
        let busy = |message: &Message| (self.speed.slot_nanos() * message.words.len() as u64) as f64;
        let share = messages
            .iter()
            .filter_map(|message| Some(busy(message) / message.period? as f64))
            .fold(0.0, |sum, share| sum + share);
        let mut bus = Bus::new(name, Arinc429.name(), messages, Arc::new(self));
        bus.summary = format!("{}, {} kbit/s", self.direction, f64::from(self.speed.0.get()) / 1e3);
        bus.load.add(self.direction, share);
        (bus, share)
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
    table.allow(&[MESSAGE_KEYS, &["label", "sdi", "ssm", "interval"]]);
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
        summary: format!("label {}{fine}{sdi}", keys?.label),
        period,
        timeout,
        interval: read_interval(table, period),
        words,
        ..Message::new(table.name(), direction, size, params)
    })
}

fn read_interval(table: Table<'_>, period: Option<Nanos>) -> Option<RangeInclusive<Nanos>> {
    let Some(item) = table.get("interval") else {
        return period.map(Arinc429Bus::usual_interval);
    };
    let limits: Option<Vec<_>> = item.list()?.iter().map(|limit| limit.duration()).collect();
    match limits?[..] {
        [least, most] if least <= most && period.is_none_or(|period| (least..=most).contains(&period)) => {
            Some(least..=most)
        }
        _ => {
            item.problem(
                "these are not limits around the period",
                "write interval = [\"31.3ms\", \"62.5ms\"]",
            );
            None
        }
    }
}

fn same_address(one: &WordSlot, other: &WordSlot) -> bool {
    one.label == other.label && one.sdi.zip(other.sdi).is_none_or(|(ours, theirs)| ours == theirs)
}

fn clash(one: &Message, other: &Message) -> bool {
    one.words.iter().any(|one| other.words.iter().any(|other| same_address(one, other)))
}

fn check_address(table: Table<'_>, message: &Message, earlier: &[Message]) {
    let with_itself = matches!(&message.words[..], [coarse, fine] if same_address(coarse, fine));
    if let Some(other) = earlier.iter().find(|other| clash(other, message)).or(with_itself.then_some(message))
    {
        let text = format!("duplicate label and SDI: {} has {} too", other.name, other.summary);
        table.problem_at(&["label"], text, "give each its own `sdi`; a message without one takes them all");
    }
}
