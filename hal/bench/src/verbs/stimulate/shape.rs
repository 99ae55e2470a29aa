//! The basic waveforms, as they are typed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use avbus_engine::Waveform;
use avbus_icd::{Reason, Refusal};
use clap::{Args, Subcommand};

use crate::read_table;
use crate::verbs::{duration, number, unshielded};

#[derive(Clone, Debug, Subcommand)]
pub(super) enum Shape {
    /// One value
    Constant {
        /// The value
        #[arg(value_name = "X", value_parser = number)]
        value: f64,
    },
    /// One value, and then another
    Step {
        #[command(flatten)]
        ends: Ends,
        /// When it changes
        #[arg(long, value_name = "D", value_parser = span)]
        after: Duration,
    },
    /// A straight line, which takes the time given by --for
    Ramp(Ends),
    /// A sine that starts at its offset, rising
    Sine {
        /// From the offset to a peak
        #[arg(long, value_name = "A", value_parser = number)]
        amplitude: f64,
        #[command(flatten)]
        cycle: Cycle,
        /// The middle value
        #[arg(long, value_name = "X", value_parser = number, default_value = "0")]
        offset: f64,
    },
    /// High for the first half of each period, and low for the second
    Square {
        #[command(flatten)]
        levels: Levels,
        #[command(flatten)]
        cycle: Cycle,
    },
    /// High for a time and then low: once, or in each period
    Pulse {
        #[command(flatten)]
        levels: Levels,
        /// How long it is high
        #[arg(long, value_name = "D", value_parser = span)]
        width: Duration,
        /// The time from each pulse to the next
        #[arg(long, value_name = "D", value_parser = span)]
        period: Option<Duration>,
    },
    /// From low up to high and down again in each period
    Triangle {
        #[command(flatten)]
        levels: Levels,
        #[command(flatten)]
        cycle: Cycle,
    },
    /// A ramp in each period
    Saw {
        #[command(flatten)]
        ends: Ends,
        #[command(flatten)]
        cycle: Cycle,
    },
    /// From low up to high, a while there, and down again
    Trapezoid {
        #[command(flatten)]
        levels: Levels,
        /// The time on the way up
        #[arg(long, value_name = "D", value_parser = span)]
        rise: Duration,
        /// The time at the top
        #[arg(long, value_name = "D", value_parser = span)]
        hold: Duration,
        /// The time on the way down
        #[arg(long, value_name = "D", value_parser = span)]
        fall: Duration,
    },
    /// An approach that slows down; with --for, it is stretched to arrive then
    Exponential {
        #[command(flatten)]
        ends: Ends,
        /// The time in which it goes 63 % of the way
        #[arg(long, value_name = "D", value_parser = span)]
        time_constant: Duration,
    },
    /// Noise, spread evenly between two values
    Uniform(Levels),
    /// Noise with a normal distribution, cut off at four sigma
    Gaussian {
        /// Its mean
        #[arg(long, value_name = "X", value_parser = number, default_value = "0")]
        mean: f64,
        /// Its standard deviation
        #[arg(long, value_name = "X", value_parser = number)]
        sigma: f64,
    },
    /// Times and values from a CSV file
    Table {
        /// The file; in a scenario, relative to that
        file: PathBuf,
        /// The name of the values' column, or its number from 1, if there are several
        #[arg(long, value_name = "NAME")]
        column: Option<String>,
        /// Go straight from each value to the next, rather than hold it
        #[arg(long)]
        interpolate: bool,
    },
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct Ends {
    /// The first value
    #[arg(long, value_name = "X", value_parser = number)]
    from: f64,
    /// The last value
    #[arg(long, value_name = "X", value_parser = number)]
    to: f64,
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct Levels {
    /// The lower value
    #[arg(long, value_name = "X", value_parser = number)]
    low: f64,
    /// The upper value
    #[arg(long, value_name = "X", value_parser = number)]
    high: f64,
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct Cycle {
    /// The time of one cycle
    #[arg(long, value_name = "D", value_parser = span)]
    period: Duration,
}

pub(super) fn span(text: &str) -> Result<Duration, Refusal> {
    duration(text).map(Duration::from_nanos)
}

impl Shape {
    /// `length` is a `--for` that follows it directly.
    pub fn waveform(&self, length: Option<Duration>, folder: &Path) -> Result<Waveform, Refusal> {
        let waveform = match *self {
            Self::Ramp(Ends { from, to }) => {
                let message = "a ramp needs `--for`, before any `--then`, `--plus`, `--times` or `--repeat`";
                let length = length.ok_or_else(|| Refusal::new(Reason::Syntax, message))?;
                return Ok(Waveform::ramp(from, to, length));
            }
            Self::Exponential { ends: Ends { from, to }, time_constant } => {
                return Ok(Waveform::exponential(from, to, time_constant, length));
            }
            Self::Constant { value } => Waveform::Constant(value),
            Self::Step { ends, after } => Waveform::step(ends.from, ends.to, after),
            Self::Sine { amplitude, cycle, offset } => Waveform::sine(offset, amplitude, cycle.period),
            Self::Square { levels, cycle } => Waveform::square(levels.low, levels.high, cycle.period),
            Self::Pulse { levels, width, period: None } => Waveform::pulse(levels.low, levels.high, width),
            Self::Pulse { levels, width, period: Some(period) } if width < period => {
                Waveform::pulse(levels.low, levels.high, width).lasting(period).repeat(None)
            }
            Self::Pulse { .. } => {
                return Err(Refusal::new(Reason::Conflict, "`--width` must be shorter than `--period`"));
            }
            Self::Triangle { levels, cycle } => Waveform::triangle(levels.low, levels.high, cycle.period),
            Self::Saw { ends, cycle } => Waveform::saw(ends.from, ends.to, cycle.period),
            Self::Trapezoid { levels, rise, hold, fall } => {
                Waveform::trapezoid(levels.low, levels.high, [rise, hold, fall])
            }
            Self::Uniform(Levels { low, high }) => Waveform::Uniform([low, high]),
            Self::Gaussian { mean, sigma } => Waveform::Gaussian { mean, sigma },
            Self::Table { ref file, ref column, interpolate } => {
                read_table(folder.join(file), column.as_deref().map(unshielded), interpolate)?
            }
        };
        Ok(length.into_iter().fold(waveform, Waveform::lasting))
    }
}
