//! Plots of values against time, as SVG or PNG. It needs no system library and no system font.
//!
//! ```
//! use avbus_plot::{Plot, Series};
//!
//! let mut speed = Series::new("AIRSPEED").unit("kt").timeout(300_000_000);
//! speed.push(0, 250.0);
//! speed.push(100_000_000, 255.5);
//! speed.gap(200_000_000);
//!
//! let mut plot = Plot::default();
//! plot.add(speed);
//! plot.window("stop ADC1", 200_000_000..500_000_000);
//! plot.mark("check failed", 450_000_000);
//! assert!(plot.svg().starts_with("<svg"));
//! ```

mod axis;
mod layout;
mod png;
mod scene;
mod series;
mod svg;

use std::ops::Range;

pub use series::Series;

/// A time in nanoseconds.
pub type Nanos = u64;

/// Series over one time axis. Those that have the same unit share a panel, and every other has its own.
#[derive(Clone, Debug)]
pub struct Plot {
    /// What stands above it.
    pub title: String,
    /// Its width in pixels. Its height follows from its panels.
    pub width: u32,
    /// The times that it shows; by default, all that anything in it has.
    pub range: Option<Range<Nanos>>,
    series: Vec<Series>,
    windows: Vec<(String, Range<Nanos>)>,
    marks: Vec<(String, Nanos)>,
}

impl Default for Plot {
    fn default() -> Self {
        let (title, range, series, windows, marks) = Default::default();
        Self { title, width: 1000, range, series, windows, marks }
    }
}

impl Plot {
    /// The widths that it can be drawn at. Any other is taken as the nearest of these.
    pub const WIDTHS: std::ops::RangeInclusive<u32> = 400..=4000;

    /// Adds a series.
    pub fn add(&mut self, series: Series) {
        self.series.push(series);
    }

    /// Shades a stretch of time in every panel. One that ends at `Nanos::MAX` lasts to the end of the plot.
    pub fn window(&mut self, name: impl Into<String>, times: Range<Nanos>) {
        self.windows.push((name.into(), times));
    }

    /// Draws a line through every panel at an instant.
    pub fn mark(&mut self, name: impl Into<String>, time: Nanos) {
        self.marks.push((name.into(), time));
    }

    /// Its series, in the order in which they were added.
    pub fn series(&self) -> &[Series] {
        &self.series
    }

    /// An `<svg>` element, fit for a file or for an HTML page. It has no script, style sheet or id.
    pub fn svg(&self) -> String {
        svg::render(&layout::arrange(self))
    }

    /// A PNG file.
    pub fn png(&self) -> std::io::Result<Vec<u8>> {
        png::render(&layout::arrange(self))
    }
}
