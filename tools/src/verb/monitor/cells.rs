//! What each column says about one row.

use avbus::engine::{ParamReading, Side};
use avbus::icd::{Element, Kind, Nanos};
use avbus::{BusStatus, FaultState, Status};
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use super::feed::{MessageState, Snapshot};
use super::text::{self, span};
use super::tree::{Row, Tree};

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().fg(Color::DarkGray);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const DOUBTFUL: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::LightRed);
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const FAULT: Style = Style::new().fg(Color::LightMagenta);

/// A measured period that is off by more than this share stands out.
const PERIOD_TOLERANCE: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Name,
    Value,
    Unit,
    Status,
    Age,
    Period,
    Errors,
    Faults,
    History,
}

/// One row, as a snapshot has it.
pub struct Cells<'a> {
    pub tree: &'a Tree,
    pub place: usize,
    pub snapshot: Option<&'a Snapshot>,
}

impl<'a> Cells<'a> {
    pub fn row(&self) -> &'a Row {
        &self.tree.rows[self.place]
    }

    pub fn get(&self, column: Column, width: usize) -> Option<Span<'static>> {
        match column {
            Column::Name => Some(self.name()),
            Column::Value => self.value(),
            Column::Unit => Some(span(self.row().element.unit.as_ref()?, PLAIN)),
            Column::Status => self.status(),
            Column::Age => {
                let (time, is_fresh) = self.arrival()?;
                let age = self.snapshot?.status.time.saturating_sub(time?);
                Some(span(text::duration(age), if is_fresh { FAINT } else { BAD }))
            }
            Column::Period => self.period(),
            Column::Errors => {
                self.errors().map(|count| span(count.to_string(), if count > 0 { BAD } else { FAINT }))
            }
            Column::Faults => {
                let faults = self.snapshot?.faults.iter().filter(|fault| fault.state == FaultState::Active);
                let kinds =
                    faults.filter(|fault| self.tree.is_hit(self.place, fault)).map(|fault| &*fault.kind);
                Some(span(Vec::from_iter(kinds).join(","), FAULT))
            }
            Column::History => {
                let history = Vec::from(self.snapshot?.params.get(&self.place)?.history.clone());
                Some(span(text::sparkline(&history, width), ACCENT))
            }
        }
    }

    pub fn reading(&self) -> Option<&'a ParamReading> {
        Some(&self.snapshot?.params.get(&self.place)?.reading)
    }

    pub fn message(&self) -> Option<&'a MessageState> {
        self.snapshot?.messages.get(&self.place)
    }

    pub fn bus(&self) -> Option<&'a BusStatus> {
        let Element::Bus(bus) = self.row().element.element else { return None };
        self.snapshot?.status.buses.get(bus.0)
    }

    fn name(&self) -> Span<'static> {
        let row = self.row();
        let fold = self.tree.is_folded(self.place).map_or(" ", |folded| if folded { "▸" } else { "▾" });
        let style = if row.depth < 2 { PLAIN.bold() } else { PLAIN };
        span(format!("{}{fold} {}", "  ".repeat(row.depth), row.name()), style)
    }

    /// When its message last came or went, and whether that is fresh.
    fn arrival(&self) -> Option<(Option<Nanos>, bool)> {
        let of_message = || self.message().map(|message| (message.activity.time, message.activity.fresh));
        self.reading().map(|reading| (reading.time, reading.fresh)).or_else(of_message)
    }

    fn value(&self) -> Option<Span<'static>> {
        if let Some(bus) = self.bus().filter(|bus| bus.violations > 0) {
            return Some(span(format!("{} violations", bus.violations), BAD));
        }
        if let Some(message) = self.message() {
            let verb = if self.row().element.side == Some(Side::Tx) { "sent" } else { "received" };
            return Some(span(format!("{} {verb}", message.activity.count), FAINT));
        }
        let ParamReading { name, value, status, fresh, .. } = self.reading()?;
        let style = if *fresh && *status == Status::Normal { PLAIN.bold() } else { FAINT };
        Some(span(name.clone().or(value.as_ref().map(text::value))?, style))
    }

    fn status(&self) -> Option<Span<'static>> {
        let element = &self.row().element;
        if element.off {
            return Some(span("off", FAINT));
        }
        Some(match (self.arrival()?, self.reading().map(|reading| reading.status)) {
            ((None, _), _) => span("never", if element.period.is_some() { BAD } else { FAINT }),
            ((_, false), _) => span("stale", BAD),
            (_, None) => span("fresh", GOOD),
            (_, Some(status @ Status::Normal)) => span(status.name(), GOOD),
            (_, Some(status @ (Status::Test | Status::Ncd))) => span(status.name(), DOUBTFUL),
            (_, Some(status)) => span(status.name(), BAD),
        })
    }

    fn period(&self) -> Option<Span<'static>> {
        let (measured, nominal) = (self.message()?.measured_period(), self.row().element.period);
        let is_off = |(measured, nominal): (Nanos, Nanos)| {
            measured.abs_diff(nominal) as f64 > PERIOD_TOLERANCE * nominal as f64
        };
        let style = if measured.zip(nominal).is_some_and(is_off) { DOUBTFUL } else { PLAIN };
        let shown = |period: Option<Nanos>, show: fn(Nanos) -> String| period.map_or("-".into(), show);
        let nominal = shown(nominal, avbus::icd::time::show);
        Some(span(format!("{:>7} / {nominal}", shown(measured, text::duration)), style))
    }

    fn errors(&self) -> Option<u64> {
        let (row, snapshot) = (self.row(), self.snapshot?);
        match row.kind() {
            Kind::Bus => {
                self.bus().map(|bus| bus.dropped + bus.unmatched + bus.discarded.values().sum::<u64>())
            }
            Kind::Link => Some(
                snapshot
                    .links
                    .get(&row.element.path)?
                    .networks
                    .values()
                    .map(|lane| lane.out_of_sequence)
                    .sum(),
            ),
            Kind::Message => Some(self.message()?.activity.timeouts),
            Kind::Sut | Kind::Param => None,
        }
    }
}
