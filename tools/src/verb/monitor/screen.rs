//! Where everything goes on the screen. Only the rows that are on it are looked at.

use avbus::FaultState;
use avbus::icd::time::to_seconds;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, Paragraph, Wrap};

use super::app::{App, KEYS};
use super::cells::{ACCENT, BAD, Cells, Column, DOUBTFUL, FAINT, FAULT, GOOD, PLAIN};
use super::detail;
use super::prompt::FaultKind;
use super::text::{cut, span};
use crate::verb::status::settings;

/// Each with its heading, its least width, and its rank: a narrow screen leaves out the highest first.
const COLUMNS: [(Column, &str, usize, u8); 9] = [
    (Column::Name, "NAME", 20, 0),
    (Column::Value, "VALUE", 14, 1),
    (Column::Unit, "UNIT", 5, 3),
    (Column::Status, "STATUS", 7, 2),
    (Column::Age, "AGE", 7, 4),
    (Column::Period, "PERIOD", 16, 5),
    (Column::Errors, "ERR", 4, 6),
    (Column::Faults, "FAULT", 7, 8),
    (Column::History, "HISTORY", 12, 7),
];
/// How much wider these columns get where there is room, in turn. The history has what is left.
const GROWTH: [(Column, usize); 4] =
    [(Column::Name, 4), (Column::History, 8), (Column::Value, 6), (Column::Name, 16)];
const MOST_FAULT_LINES: usize = 4;
const HINTS: &str = "/ filter  p pause  s set  i inject  c clear  ? help  q quit";

pub fn draw(app: &mut App, frame: &mut Frame<'_>) {
    let screen = frame.area();
    let (faults, footer) = (fault_lines(app), footer(app, screen.width.into()));
    let kinds = app.prompt.as_ref().and_then(|prompt| prompt.fault_kinds(&app.tree));
    let panel = |lines: usize| if lines == 0 || screen.height < 16 { 0 } else { lines as u16 + 1 };
    let [title, table, about, fault_list, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(panel(usize::from(screen.height / 6).clamp(3, 8))),
        Constraint::Length(panel(faults.len())),
        Constraint::Length(footer.len() as u16),
    ])
    .areas(screen);

    app.scroll(usize::from(table.height).saturating_sub(1));
    frame.render_widget(heading(app), title);
    frame.render_widget(if app.shows_help { help() } else { rows(app, table.width.into()) }, table);
    if let Some(kinds) = kinds {
        let area = titled(frame, about, "KIND[=ARGUMENT] [--for D] [--count N] [--every N] [--network A] …");
        frame.render_widget(
            Paragraph::new(kind_lines(&kinds, area.height.into())).wrap(Wrap { trim: true }),
            area,
        );
    } else if let Some(place) = app.selected() {
        let cells = Cells { tree: &app.tree, place, snapshot: app.snapshot.as_ref() };
        let area = titled(frame, about, &cells.row().element.path);
        detail::draw(&cells, frame, area);
    }
    let area = titled(frame, fault_list, "Faults");
    frame.render_widget(Text::from(faults), area);
    if let Some(typed) = footer.last().filter(|_| app.prompt.is_some()) {
        frame.set_cursor_position((typed.width() as u16, screen.height.saturating_sub(1)));
    }
    frame.render_widget(Text::from(footer), bottom);
}

/// Draws a rule with a title, and gives what is left beneath it.
fn titled(frame: &mut Frame<'_>, area: Rect, title: &str) -> Rect {
    let block =
        Block::new().borders(Borders::TOP).border_style(FAINT).title(span(format!("{title} "), ACCENT));
    frame.render_widget(&block, area);
    block.inner(area)
}

/// Warnings come first, where a narrow screen still has them.
fn heading(app: &App) -> Line<'static> {
    let status = app.snapshot.as_ref().map(|snapshot| &snapshot.status);
    let lost = status
        .map_or(0, |status| status.schedule.missed + status.buses.iter().map(|bus| bus.dropped).sum::<u64>());
    let parts = [
        app.silence
            .map(|seconds| span(format!(" NO ANSWER FROM THE BENCH FOR {seconds} s "), BAD.reversed())),
        app.is_paused.then(|| span(" PAUSED ", DOUBTFUL.reversed())),
        status.map(|status| span(format!("{:.1} s", to_seconds(status.time)), PLAIN.bold())),
        (!app.filter.is_empty()).then(|| span(format!("filter: {}", app.filter), DOUBTFUL)),
        (lost > 0).then(|| span(format!("{lost} lost by the bench"), BAD)),
        status.map(|status| span(settings(status), PLAIN)),
    ];
    Line::from_iter(parts.into_iter().flatten().flat_map(|part| [part, Span::raw("  ")]))
}

/// The columns that fit, each with its heading and its width.
fn columns(width: usize) -> Vec<(Column, &'static str, usize)> {
    let needed =
        |rank| COLUMNS.iter().filter(|column| column.3 <= rank).map(|column| column.2 + 1).sum::<usize>() - 1;
    let last = (0..COLUMNS.len() as u8).rfind(|&rank| needed(rank) <= width).unwrap_or(0);
    let fitting = COLUMNS.iter().filter(|column| column.3 <= last);
    let mut columns: Vec<_> = fitting.map(|&(column, heading, width, _)| (column, heading, width)).collect();
    let mut spare = width.saturating_sub(needed(last));
    for (growing, most) in GROWTH.into_iter().chain([(Column::History, usize::MAX)]) {
        if let Some((.., width)) = columns.iter_mut().find(|column| column.0 == growing) {
            *width += most.min(spare);
            spare -= most.min(spare);
        }
    }
    columns
}

fn rows(app: &App, width: usize) -> Text<'static> {
    let columns = columns(width);
    let line = |cell: &dyn Fn(Column, &str, usize) -> Option<Span<'static>>| {
        let padded = |&(column, heading, width): &(Column, &str, usize)| {
            let cell = cut(cell(column, heading, width).unwrap_or_default(), width);
            let padding = Span::raw(" ".repeat(width.saturating_sub(cell.width())));
            match column {
                Column::Value | Column::Age | Column::Errors => [padding, cell, Span::raw(" ")],
                _ => [cell, padding, Span::raw(" ")],
            }
        };
        Line::from_iter(columns.iter().flat_map(padded))
    };

    let mut text = Text::from(line(&|_, heading, _| Some(span(heading, ACCENT.bold()))));
    for (number, &place) in app.tree.shown.iter().enumerate().skip(app.top).take(app.height) {
        let cells = Cells { tree: &app.tree, place, snapshot: app.snapshot.as_ref() };
        let mut line = line(&|column, _, width| cells.get(column, width));
        if let Some(name) = line.spans.get_mut(..2).filter(|_| number == app.cursor) {
            name.iter_mut().for_each(|part| part.style = part.style.reversed());
        }
        text.push_line(line);
    }
    if app.tree.shown.is_empty() {
        text.push_line(span("no path matches the filter; Esc shows all again", DOUBTFUL));
    }
    text
}

fn help() -> Text<'static> {
    Text::from_iter(
        KEYS.iter()
            .map(|[keys, deed]| Line::from(vec![span(format!("{keys:>11}  "), ACCENT), span(deed, PLAIN)])),
    )
}

/// Each with what it does, if there is room for that.
fn kind_lines(kinds: &[FaultKind], height: usize) -> Text<'static> {
    if kinds.len() > height {
        return span(Vec::from_iter(kinds.iter().map(|kind| &*kind.usage)).join("  "), PLAIN).into();
    }
    Text::from_iter(kinds.iter().map(|kind| span(format!("{}: {}", kind.usage, kind.help), PLAIN)))
}

/// The newest, if there are too many.
fn fault_lines(app: &App) -> Vec<Line<'static>> {
    let faults = app.snapshot.as_ref().map_or(&[][..], |snapshot| &snapshot.faults);
    let hidden = if faults.len() > MOST_FAULT_LINES { faults.len() + 1 - MOST_FAULT_LINES } else { 0 };
    let older =
        (hidden > 0).then(|| span(format!("{hidden} older ones, which `busctl faults` lists"), FAINT));
    let newer = faults[hidden..]
        .iter()
        .map(|fault| span(fault.to_string(), if fault.state == FaultState::Active { FAULT } else { PLAIN }));
    older.into_iter().chain(newer).map(Line::from).collect()
}

fn footer(app: &App, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    if let Some(notice) = &app.notice {
        let style = if notice.is_error { BAD } else { GOOD };
        lines.extend(notice.text.lines().take(3).map(|line| Line::from(cut(span(line, style), width))));
    }
    lines.push(match &app.prompt {
        None => span(HINTS, FAINT).into(),
        Some(prompt) => {
            let label = cut(span(prompt.label(&app.tree), ACCENT), width * 2 / 3);
            // Its end is what is being typed.
            let hidden = (label.width() + prompt.text.chars().count() + 1).saturating_sub(width);
            Line::from(vec![label, span(String::from_iter(prompt.text.chars().skip(hidden)), PLAIN)])
        }
    });
    lines
}
