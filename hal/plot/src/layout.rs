//! Where everything goes: the title, the names of windows and marks, the panels, and the time axis.

use std::ops::Range;

use crate::axis::Axis;
use crate::scene::{Colour, LETTER, Scene, Shape, text_width};
use crate::{Nanos, Plot, Series};

const INK: Colour = [0x22, 0x22, 0x22, 255];
const FAINT_INK: Colour = [0x66, 0x66, 0x66, 255];
const GRID: Colour = [0xE6, 0xE6, 0xE6, 255];
const FRAME: Colour = [0xAA, 0xAA, 0xAA, 255];
const WINDOW: Colour = [0xD6, 0x27, 0x28, 255];
const WINDOW_OPACITY: u8 = 28;
const GAP_OPACITY: u8 = 110;
const PALETTE: [u32; 8] =
    [0x0072B2FF, 0xE08A00FF, 0x009E73FF, 0xB8569AFF, 0x3FA9E0FF, 0x7A4B2AFF, 0x5B3FA8FF, 0x6B7A00FF];

const ROW: f32 = 18.0;
const MARGIN: f32 = 12.0;
const PANEL: f32 = 150.0;
/// For each series, under its panel: where it has gaps, however short.
const GAP_STRIP: f32 = 4.0;
/// Windows and marks that find no room in so many rows go without their names.
const MOST_NAME_ROWS: usize = 8;
const MOST_STATES: usize = 16;

/// The series of one panel.
struct Panel<'a> {
    series: Vec<&'a Series>,
    height: f32,
    /// From the top of the panel.
    axis: Axis,
    ticks: Vec<(f64, String)>,
}

impl<'a> Panel<'a> {
    fn new(series: Vec<&'a Series>) -> Self {
        let states = &series[0].states;
        let extremes = series.iter().filter_map(|series| series.extremes());
        let is_named = (1..=MOST_STATES).contains(&states.len());
        let named = states.iter().filter(|_| is_named).map(|&(value, _)| (value, value));
        let extremes = extremes.chain(named).reduce(|all, next| (all.0.min(next.0), all.1.max(next.1)));
        let height = if is_named { ROW * states.len().max(2) as f32 + 4.0 } else { PANEL };
        let height = if extremes.is_some() { height } else { 2.0 * ROW };
        let (low, high) = extremes.unwrap_or_default();
        let axis = Axis::around(low, high, [height, 0.0]);

        let mut ticks = if is_named { states.clone() } else { extremes.map_or(vec![], |_| axis.ticks(24.0)) };
        if is_named {
            ticks.extend([low, high].map(|value| (value, value.to_string())));
            ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
            ticks.dedup_by(|upper, lower| axis.pixel(lower.0) - axis.pixel(upper.0) < 11.0);
        }
        Self { series, height, axis, ticks }
    }
}

fn panels(all: &[Series]) -> Vec<Panel<'_>> {
    let mut groups = Vec::<Vec<&Series>>::new();
    let can_share = |series: &Series| !series.unit.is_empty() && series.states.is_empty();
    for series in all {
        let fits = |group: &&mut Vec<&Series>| {
            can_share(series)
                && can_share(group[0])
                && group[0].unit == series.unit
                && group.len() < PALETTE.len()
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(series),
            None => groups.push(vec![series]),
        }
    }
    groups.into_iter().map(Panel::new).collect()
}

fn whole_range(plot: &Plot) -> Range<Nanos> {
    let windows = plot.windows.iter().flat_map(|(_, times)| [times.start, times.end]);
    let times = plot.series.iter().filter_map(Series::span).flatten().chain(windows);
    let times = times.chain(plot.marks.iter().map(|mark| mark.1)).filter(|&time| time < Nanos::MAX);
    times.clone().min().unwrap_or(0)..times.max().unwrap_or(0)
}

fn seconds(time: Nanos) -> f64 {
    time as f64 / 1e9
}

fn faded([red, green, blue, _]: Colour, opacity: u8) -> Colour {
    [red, green, blue, opacity]
}

/// A picture that grows downwards.
struct Page<'a> {
    plot: &'a Plot,
    scene: Scene,
    range: Range<Nanos>,
    time: Axis,
    ticks: Vec<(f64, String)>,
    sides: [f32; 2],
    y: f32,
}

pub(crate) fn arrange(plot: &Plot) -> Scene {
    let (panels, width) =
        (panels(&plot.series), plot.width.clamp(*Plot::WIDTHS.start(), *Plot::WIDTHS.end()));
    let labels = panels.iter().flat_map(|panel| &panel.ticks).map(|tick| text_width(&tick.1));
    let left = (labels.fold(3.0 * LETTER, f32::max) + 2.0 * MARGIN).min(width as f32 / 3.0).round();
    let sides = [left, width as f32 - 2.0 * MARGIN];
    let mut range = plot.range.clone().unwrap_or_else(|| whole_range(plot));
    if range.is_empty() {
        range.end = range.start.saturating_add(1_000_000_000);
    }
    let time = Axis::new([range.start, range.end].map(seconds), sides);
    let longest = time.ticks(70.0).iter().map(|tick| text_width(&tick.1)).fold(0.0, f32::max);
    let (scene, ticks) =
        (Scene { width, height: 0, shapes: Vec::new() }, time.ticks(longest.max(50.0) + 20.0));
    let mut page = Page { plot, scene, range, time, ticks, sides, y: MARGIN / 2.0 };

    if !plot.title.is_empty() {
        page.scene.text(left, page.y + ROW / 2.0, &plot.title, INK);
        page.y += ROW + MARGIN / 2.0;
    }
    page.names();
    let gaps = panels.iter().filter(|panel| page.panel(panel)).count();
    page.time_axis(gaps > 0);
    Scene { height: (page.y + MARGIN / 2.0) as u32, ..page.scene }
}

impl Page<'_> {
    fn x(&self, time: Nanos) -> f32 {
        self.time.pixel(seconds(time))
    }

    /// The pixels of a stretch of time, if it is in the picture. Even the shortest has some.
    fn across(&self, times: &Range<Nanos>) -> Option<[f32; 2]> {
        let left = self.x(times.start).floor().min(self.sides[1] - 1.0);
        let is_shown = times.start <= self.range.end && times.end >= self.range.start;
        is_shown.then(|| [left, self.x(times.end).ceil().max(left + 1.0)])
    }

    /// The same for several in the order of their starts, of which those that touch are joined.
    fn bands(&self, stretches: impl Iterator<Item = Range<Nanos>>) -> Vec<[f32; 2]> {
        let mut bands: Vec<_> = stretches.filter_map(|times| self.across(&times)).collect();
        bands.dedup_by(|later, earlier| {
            (later[0] <= earlier[1]).then(|| earlier[1] = earlier[1].max(later[1])).is_some()
        });
        bands
    }

    /// Each window as a bar under its name, and each mark likewise, in the first row that has room.
    fn names(&mut self) {
        let windows = self.plot.windows.iter().map(|(name, times)| (name, times.clone(), WINDOW));
        let marks = self.plot.marks.iter().map(|(name, time)| (name, *time..*time, INK));
        let mut named: Vec<_> = windows.chain(marks).collect();
        named.sort_by_key(|(_, times, _)| times.start);
        let (mut row_ends, mut unnamed) = (Vec::<f32>::new(), 0);
        for (name, times, colour) in named {
            let Some([start, end]) = self.across(&times) else { continue };
            let left = start.min(self.scene.width as f32 - text_width(name) - 2.0);
            let row = row_ends.iter().position(|&taken| taken <= left).unwrap_or(row_ends.len());
            if row == MOST_NAME_ROWS {
                unnamed += 1;
                continue;
            }
            row_ends.resize(row_ends.len().max(row + 1), 0.0);
            row_ends[row] = end.max(left + text_width(name)) + LETTER;
            let top = self.y + row as f32 * (ROW + 2.0);
            self.scene.text(left, top + 7.0, name, colour);
            self.scene.fill([start, end.max(start + 3.0)], [top + ROW - 3.0, top + ROW], colour);
        }
        self.y += row_ends.len() as f32 * (ROW + 2.0);
        if unnamed > 0 {
            let text = format!("and {unnamed} more, for whose names there is no room");
            self.scene.text(self.sides[0], self.y + ROW / 2.0, &text, FAINT_INK);
            self.y += ROW;
        }
    }

    fn legend(&mut self, panel: &Panel<'_>) {
        let mut x = self.sides[0];
        for (series, colour) in panel.series.iter().zip(PALETTE.map(u32::to_be_bytes)) {
            let unit = if series.unit.is_empty() { String::new() } else { format!(" ({})", series.unit) };
            let empty = if series.samples() == 0 { ": no valid sample" } else { "" };
            let text = format!("{}{unit}{empty}", series.name);
            if x > self.sides[0] && x + ROW + text_width(&text) > self.sides[1] {
                (x, self.y) = (self.sides[0], self.y + ROW);
            }
            let middle = self.y + ROW / 2.0 + 1.0;
            self.scene.fill([x, x + ROW - 5.0], [middle - 1.0, middle + 2.0], colour);
            self.scene.text(x + ROW, middle, &text, INK);
            x += 2.0 * ROW + text_width(&text).round();
        }
        self.y += ROW + 2.0;
    }

    /// Returns whether it has any gap.
    fn panel(&mut self, panel: &Panel<'_>) -> bool {
        self.legend(panel);
        let (top, sides) = (self.y, self.sides);
        let edges = [top, top + panel.height];
        for (value, label) in &panel.ticks {
            let y = top + panel.axis.pixel(*value);
            self.scene.rule(sides, y, GRID);
            self.scene.text(sides[0] - 6.0 - text_width(label), y, label, FAINT_INK);
        }
        self.ticks.iter().for_each(|tick| self.scene.post(self.time.pixel(tick.0), edges, GRID));
        let mut windows: Vec<_> = self.plot.windows.iter().map(|window| window.1.clone()).collect();
        windows.sort_by_key(|times| times.start);
        for band in self.bands(windows.into_iter()) {
            let is_thin = band[1] - band[0] < 3.0;
            self.scene.fill(band, edges, faded(WINDOW, if is_thin { GAP_OPACITY } else { WINDOW_OPACITY }));
        }
        for &(_, time) in &self.plot.marks {
            self.across(&(time..time)).into_iter().for_each(|x| self.scene.post(x[0], edges, INK));
        }
        edges.into_iter().for_each(|y| self.scene.rule([sides[0], sides[1] + 1.0], y, FRAME));
        sides.into_iter().for_each(|x| self.scene.post(x, edges, FRAME));

        self.y = edges[1] + 2.0;
        let bare = self.y;
        for (series, colour) in panel.series.iter().zip(PALETTE.map(u32::to_be_bytes)) {
            let runs = self.trace(series, |value| top + panel.axis.pixel(value));
            self.scene.shapes.push(Shape::Lines { runs, width: 1.5, colour });
            let gaps = self.bands(series.gaps().filter(|gap| gap.end > self.range.start));
            for &band in &gaps {
                self.scene.fill(band, [self.y, self.y + GAP_STRIP], faded(colour, GAP_OPACITY));
            }
            self.y += if gaps.is_empty() { 0.0 } else { GAP_STRIP + 1.0 };
        }
        let has_gaps = self.y > bare;
        self.y += 2.0;
        has_gaps
    }

    /// Steps from each sample to the next, broken at each gap.
    fn trace(&self, series: &Series, y: impl Fn(f64) -> f32) -> Vec<Vec<(f32, f32)>> {
        let mut points = series.points().take_while(|point| point.0 <= self.range.end).peekable();
        let (mut gaps, mut runs, mut run) = (series.gaps().peekable(), Vec::new(), Vec::new());
        while let Some((time, value)) = points.next() {
            while gaps.next_if(|gap| gap.end <= time).is_some() {}
            let next = points.peek().map_or(self.range.end, |point| point.0);
            let cut = gaps.peek().map(|gap| gap.start.max(time)).filter(|&start| start < next);
            if cut.unwrap_or(next) >= self.range.start {
                extend(&mut run, (self.x(time), y(value)));
                extend(&mut run, (self.x(cut.unwrap_or(next)), y(value)));
            }
            if (cut.is_some() || points.peek().is_none()) && !run.is_empty() {
                // A stroke of no length would not be drawn.
                if let [(x, y)] = run[..] {
                    run.push((x + 0.5, y));
                }
                runs.push(std::mem::take(&mut run));
            }
        }
        runs.dedup();
        runs
    }

    fn time_axis(&mut self, has_gaps: bool) {
        for (value, label) in &self.ticks {
            let x = self.time.pixel(*value) - text_width(label) / 2.0;
            self.scene.text(x, self.y + ROW / 2.0, label, FAINT_INK);
        }
        let ([left, right], y) = (self.sides, self.y + 1.5 * ROW);
        self.scene.text(right - text_width("time (s)"), y, "time (s)", INK);
        if has_gaps {
            self.scene.fill([left, left + ROW - 5.0], [y - 2.0, y + 2.0], faded(FAINT_INK, GAP_OPACITY));
            self.scene.text(left + ROW, y, "stale or not valid", FAINT_INK);
        }
        self.y += 2.0 * ROW;
    }
}

/// Adds a point to a run of steps, at the resolution that shows, unless it says nothing new.
fn extend(run: &mut Vec<(f32, f32)>, (x, y): (f32, f32)) {
    let point = (x.floor() + 0.5, (y * 4.0).round() / 4.0);
    let between = |a: f32, b: f32, c: f32| (a.min(c)..=a.max(c)).contains(&b);
    match run[..] {
        [.., last] if last == point => {}
        [.., before, ref mut last] if before.1 == last.1 && last.1 == point.1 => *last = point,
        [.., before, ref mut last] if before.0 == point.0 && between(before.1, last.1, point.1) => {
            *last = point
        }
        _ => run.push(point),
    }
}
