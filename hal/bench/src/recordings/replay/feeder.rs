//! The thread that reads a capture ahead of the wire, and works out when each packet is to leave.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use avbus_drivers::capture::{Record, Renumbering};
use avbus_engine::bus::LINK_TYPE_ARINC429;
use avbus_engine::{Carrier, Config, End, Packet, Side, Traffic};
use avbus_icd::time::{LONGEST, MILLISECOND, show};
use avbus_icd::{BusId, Element, Lanes, Nanos, Refusal};

use super::Replay;
use super::rounds::Round;
use super::sieve::{Excuse, Sieve};
use super::tape::Spool;
use crate::recordings::Summary;
use crate::recordings::source::{Found, Port, Source};

/// A line that paces its packets may have this much waiting, before it holds up the other buses too.
const BACKLOG: Nanos = 20 * MILLISECOND;

struct Line {
    carrier: Box<dyn Carrier>,
    numbers: Renumbering,
    free_at: [Nanos; Lanes::MAX],
    /// The most by which its speed has made a packet late.
    behind: Nanos,
    has_sent: bool,
}

pub(super) struct Feeder {
    config: Arc<Config>,
    replay: Replay,
    sieve: Sieve,
    spool: Spool,
    lines: Vec<Line>,
    /// For each interface of the capture, once it has a record.
    buses: Vec<Option<Option<BusId>>>,
    round: u64,
    first_round: Round,
    /// Where this round begins, at the capture's own speed.
    offset: Nanos,
    latest: Nanos,
    is_over: bool,
    left_out: BTreeMap<Excuse, u64>,
    bytes: Vec<u8>,
    scratch: Traffic,
}

impl Feeder {
    pub fn new(config: Arc<Config>, replay: Replay, sieve: Sieve, spool: Spool) -> Result<Self, Refusal> {
        let lines = config.icd.buses().zip(&config.buses).map(|((_, bus), setup)| {
            let (numbers, free_at, behind, has_sent) = Default::default();
            Ok(Line { carrier: setup.bus_type.carrier(bus)?, numbers, free_at, behind, has_sent })
        });
        let lines = lines.collect::<Result<_, Refusal>>()?;
        let (buses, round, first_round, offset, latest, is_over, left_out, bytes, scratch) =
            Default::default();
        Ok(Self {
            config,
            replay,
            sieve,
            spool,
            lines,
            buses,
            round,
            first_round,
            offset,
            latest,
            is_over,
            left_out,
            bytes,
            scratch,
        })
    }

    pub fn run(mut self, source: Source) {
        if let Err(refusal) = self.rounds(source) {
            self.replay.playhead.0.failure.get_or_init(|| refusal);
        }
        let _ = self.spool.pass_on();
    }

    fn rounds(&mut self, mut source: Source) -> Result<(), Refusal> {
        let (homes, name) = (source.homes.clone(), source.reader.name().to_owned());
        loop {
            let outline = source.read(self.replay.capture.range.end, |found| {
                let flow = match found {
                    Found::Record(port, lane, record) => self.take(port, lane, record),
                    Found::Pause => self.spool.pass_on(),
                    Found::Note(..) => ControlFlow::Continue(()),
                };
                self.is_over = flow.is_break();
                Ok(flow)
            })?;
            let summary = self
                .replay
                .playhead
                .0
                .summary
                .get_or_init(|| Summary::new(&outline, self.replay.capture.range.start, self.notes()));
            if !self.replay.alone {
                summary.refuse_damage(&name)?;
            }
            self.round += 1;
            match self.first_round.length().filter(|_| !self.is_over && self.round < self.replay.rounds) {
                Some(length) => self.offset = self.offset.saturating_add(length),
                None => return Ok(()),
            }
            source = self.replay.capture.open(homes.clone())?;
        }
    }

    fn take(&mut self, port: &Port, lane: usize, record: &Record<'_>) -> ControlFlow<()> {
        let time = record.time.checked_sub(self.replay.capture.range.start);
        let Some(time) = time.filter(|_| port.delivers(record)) else { return ControlFlow::Continue(()) };
        self.buses.resize(self.buses.len().max(record.interface + 1), None);
        let bus = *self.buses[record.interface].get_or_insert_with(|| self.sieve.bus_of(&port.home));
        match bus
            .ok_or("on no bus of the ICD")
            .and_then(|bus| self.admit(bus, lane, time, record).map(|()| bus))
        {
            Ok(bus) => self.send(bus, lane, time),
            Err(excuse) => {
                *self.left_out.entry(excuse).or_default() += 1;
                ControlFlow::Continue(())
            }
        }
    }

    /// Leaves the bytes to send in `self.bytes`.
    fn admit(&mut self, bus: BusId, lane: usize, time: Nanos, record: &Record<'_>) -> Result<(), Excuse> {
        let (line, setup, icd) = (&mut self.lines[bus.0], &self.config.buses[bus.0], &self.config.icd[bus]);
        let shortest = *setup.bus_type.lengths().start();
        if record.damaged || record.bytes.len() < record.length.max(shortest) {
            return Err("damaged or cut short");
        }
        let message = line.carrier.locate(record.bytes).map(|found| found.message);
        let verdict = self.sieve.admit(bus, message, record.side);
        record.bytes.clone_into(&mut self.bytes);
        line.numbers.take(&mut self.bytes, self.round, verdict.is_ok());
        verdict?;
        if !setup.traits.lanes.contains(lane) {
            return Err("on a bus or network that has no port");
        } else if setup
            .traits
            .lengths
            .as_ref()
            .is_some_and(|(lengths, _)| !lengths.contains(&self.bytes.len()))
        {
            return Err("of a length that the port cannot send");
        }
        if self.round == 0 && self.replay.rounds > 1 {
            let link = message.and_then(|place| icd.messages[place].link);
            let spacing = || message.and_then(|place| setup.bus_type.least_spacing(icd, place)).unwrap_or(0);
            self.first_round.add((bus.0, lane, link, message.filter(|_| link.is_none())), time, spacing);
        }
        Ok(())
    }

    /// Every time is worked out from the start, so that no error adds up.
    fn send(&mut self, bus: BusId, lane: usize, time: Nanos) -> ControlFlow<()> {
        let (line, speed, time) =
            (&mut self.lines[bus.0], self.replay.speed, self.offset.saturating_add(time));
        let due = if speed == 1.0 { time } else { (time as f64 / speed).round() as Nanos };
        // At its own speed a frame leaves when it did, even if the capture's clock has bunched it with others.
        let free_at = match line.carrier.paces() {
            true => line.carrier.busy_until().saturating_sub(BACKLOG),
            false if speed > 1.0 => line.free_at[lane],
            false => 0,
        };
        self.latest = self.latest.max(due).max(free_at);
        if self.latest >= self.replay.duration.min(LONGEST) {
            return ControlFlow::Break(());
        }
        let (time, bytes) = (self.latest, &self.bytes[..]);
        let packet =
            Packet { time, duration: 0, bus, end: End::Sut, lane, side: Side::Tx, damaged: false, bytes };
        self.scratch.clear();
        let start = line.carrier.launch(packet, &mut self.scratch);
        line.free_at[lane] = start + self.scratch.iter().last().map_or(0, |packet| packet.duration);
        if free_at == time {
            line.behind = line.behind.max(start - due);
        }
        line.has_sent = true;
        self.spool.add(packet, line.free_at[lane])
    }

    fn notes(&self) -> Vec<String> {
        let mut notes =
            Vec::from_iter(self.left_out.iter().map(|(why, count)| format!("{count} left out: {why}")));
        let mut guesses_speed = false;
        for ((id, _), line) in self.config.icd.buses().zip(&self.lines).filter(|(_, line)| line.has_sent) {
            let path = self.config.icd.path(Element::Bus(id));
            if line.behind > BACKLOG && self.replay.speed.is_finite() {
                notes.push(format!(
                    "{path} is too slow for this traffic, and put it back by {}",
                    show(line.behind)
                ));
            }
            guesses_speed |=
                !self.sieve.has_icd() && self.config.buses[id.0].bus_type.link_type() == LINK_TYPE_ARINC429;
        }
        notes.extend(guesses_speed.then(|| "without an ICD, ARINC 429 is sent at high speed".into()));
        notes
    }
}
