//! Reading a board's pins as an oscilloscope would, with none of avbus's own code. Times are in nanoseconds.

use std::path::Path;

/// Three ticks of the board's clock.
const TOLERANCE: u64 = 24;

/// Each change of the output pins, with a bit for each GPIO.
pub struct Scope(Vec<(u64, u32)>);

/// The changes of one line: `H` for the pulse of a one, `L` for that of a zero, `_` for null, `X` for both pins.
pub type Edges = [(u64, char)];

impl Scope {
    /// Reads the emulator's file.
    pub fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap();
        let numbers: Vec<_> = bytes.as_chunks().0.iter().map(|&number| f64::from_le_bytes(number)).collect();
        Self(numbers.chunks(2).map(|pair| (pair[0].round() as u64, pair[1] as u32)).collect())
    }

    /// What a line driver makes of a channel's two pins: TX0IN is the even one, and TX1IN the odd one.
    pub fn line(&self, channel: usize) -> Vec<(u64, char)> {
        let mut edges = vec![(0, '_')];
        for &(time, pins) in &self.0 {
            let level = ['_', 'L', 'H', 'X'][pins as usize >> (2 * channel) & 3];
            if edges.len() > 1 && edges[edges.len() - 1].0 == time {
                edges.pop();
            }
            if edges[edges.len() - 1].1 != level {
                edges.push((time, level));
            }
        }
        edges.split_off(1)
    }

    /// Whether a channel's slope pin asks for fast edges at a time.
    pub fn is_fast(&self, channel: usize, time: u64) -> bool {
        self.0.iter().rfind(|&&(at, _)| at <= time).is_some_and(|(_, pins)| pins >> (16 + channel) & 1 == 1)
    }
}

/// Splits a line wherever it is at null for more than `silence`.
pub fn bursts(line: &Edges, silence: u64) -> Vec<&Edges> {
    line.chunk_by(|&(from, level), &(to, _)| level != '_' || to - from <= silence).collect()
}

/// A letter for each `half_bit` of a burst, up to its last pulse. Asserts that every edge is on that grid.
#[track_caller]
pub fn trace(burst: &Edges, half_bit: u64) -> String {
    let mut letters = String::new();
    for pair in burst.windows(2) {
        let ((from, level), (to, _)) = (pair[0], pair[1]);
        let halves = (to - from + half_bit / 2) / half_bit;
        assert!((to - from).abs_diff(halves * half_bit) <= TOLERANCE, "{level} lasts from {from} to {to}");
        letters.extend(std::iter::repeat_n(level, halves as usize));
    }
    assert_eq!(burst.last().map(|edge| edge.1), Some('_'), "the line is left away from null");
    letters
}

/// The trace of bits that are written in the order of the wire, with any spaces.
pub fn pulses(bits: &str) -> String {
    let pulses = bits.chars().filter(|&bit| bit != ' ').map(|bit| if bit == '1' { "H" } else { "L" });
    pulses.collect::<Vec<_>>().join("_")
}
