//! The panel about the selected row.

use avbus::icd::Kind;
use avbus::icd::time::{show, to_seconds};
use avbus::{BusStatus, Value};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Text};
use ratatui::widgets::canvas::{self, Canvas};

use super::cells::{BAD, Cells, FAINT, PLAIN};
use super::feed::{HISTORY, ParamState, TICK, widest};
use super::text::{self, span};

pub fn draw(cells: &Cells<'_>, frame: &mut Frame<'_>, area: Rect) {
    match cells.snapshot.and_then(|snapshot| snapshot.params.get(&cells.place)) {
        Some(param) => plot(param, frame, area),
        None => frame.render_widget(Text::from_iter(lines(cells).unwrap_or_default()), area),
    }
}

fn plain(text: String) -> Line<'static> {
    span(text, PLAIN).into()
}

fn lines(cells: &Cells<'_>) -> Option<Vec<Line<'static>>> {
    let (element, snapshot) = (&cells.row().element, cells.snapshot?);
    Some(match cells.row().kind() {
        Kind::Sut => {
            let schedule = &snapshot.status.schedule;
            let (worst, late, missed) = (show(schedule.worst), schedule.late, schedule.missed);
            vec![plain(format!(
                "the bench's schedule: worst delay {worst}, {late} over 1 ms, {missed} messages left out"
            ))]
        }
        Kind::Bus => bus(cells.bus()?),
        Kind::Link => {
            let networks = snapshot.links.get(&element.path)?.networks.iter();
            Vec::from_iter(networks.map(|(name, lane)| {
                let (sent, received, wrong, copies) = (lane.sent, lane.received, lane.out_of_sequence, lane.copies);
                plain(format!("{name}: {sent} sent, {received} received, {wrong} out of sequence, {copies} second copies"))
            }))
        }
        Kind::Message => {
            let timeouts = cells.message()?.activity.timeouts;
            let stale =
                |timeout| format!("stale after {}; times that it has gone stale: {timeouts}", show(timeout));
            vec![plain(element.timeout.map_or("it never goes stale".into(), stale))]
        }
        Kind::Param => Vec::new(),
    })
}

fn bus(bus: &BusStatus) -> Vec<Line<'static>> {
    let counts = [
        ("lost by the bench", bus.dropped),
        ("not in the ICD", bus.unmatched),
        ("violations", bus.violations),
    ];
    let counts =
        counts.into_iter().filter(|&(_, count)| count > 0).map(|(what, count)| format!("{count} {what}"));
    let discarded = bus.discarded.iter().map(|(cause, count)| format!("{count} discarded: {cause}"));
    let mismatches = bus.mismatches.iter().map(|mismatch| format!("{}: {}", mismatch.count, mismatch.detail));
    let errors = [Vec::from_iter(counts.chain(discarded)).join(", ")].into_iter().chain(mismatches);

    let mut lines = vec![plain(format!("port {}: {} sent, {} received", bus.port, bus.sent, bus.received))];
    lines.extend(errors.map(|error| span(error, BAD).into()));
    lines
}

/// Each tick is a stroke from its least value to its greatest, so that one odd sample shows.
fn plot(param: &ParamState, frame: &mut Frame<'_>, area: Rect) {
    let Some((least, greatest)) = param.history.iter().copied().fold(None, widest) else {
        return frame.render_widget(span(param.reading.to_string(), PLAIN), area);
    };
    let [top, bottom] = [greatest, least].map(|value| text::value(&Value::Float(value)));
    let age = format!("{} s", to_seconds(TICK * HISTORY as u64));
    let width = top.len().max(bottom.len()).max(age.len()) as u16;
    let [scale, area] =
        Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).spacing(1).areas(area);
    let label = |line| match line {
        0 => span(&top, PLAIN),
        _ if line + 1 == scale.height => span(&bottom, PLAIN),
        _ => span(if line == scale.height / 2 { &age } else { "" }, FAINT),
    };
    frame.render_widget(Text::from_iter((0..scale.height).map(label)).right_aligned(), scale);

    let level = |value| text::share(value, least, greatest);
    let paint = |canvas: &mut canvas::Context<'_>| {
        let mut before = None;
        for (x, &now) in (HISTORY - param.history.len()..).map(|tick| tick as f64).zip(&param.history) {
            if let Some((low, high)) = now {
                let (x1, y1) = before.map_or((x, low), |(_, last): (f64, f64)| (x - 1.0, last));
                let (near, far) =
                    if (y1 - low).abs() < (y1 - high).abs() { (low, high) } else { (high, low) };
                canvas.draw(&canvas::Line::new(x1, level(y1), x, level(near), Color::Cyan));
                canvas.draw(&canvas::Line::new(x, level(near), x, level(far), Color::Cyan));
                before = Some((near, far));
            } else {
                before = None;
            }
        }
    };
    let canvas = Canvas::default().x_bounds([0.0, (HISTORY - 1) as f64]).y_bounds([0.0, 1.0]).paint(paint);
    frame.render_widget(canvas, area);
}
