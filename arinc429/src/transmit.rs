//! The sending end of a line: words become symbols of half a bit each, and keep their gaps.

use crate::{Level, Signal, Speed};

const GROUPS: usize = 2 * Signal::MAX_BITS as usize / Symbols::PER_GROUP + 1;

/// The levels of one word, half a bit each. The last is always null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbols {
    groups: [u32; GROUPS],
    count: usize,
}

impl Symbols {
    /// How many symbols each of [`Symbols::groups`] holds.
    pub const PER_GROUP: usize = 16;

    /// The waveform of `signal`, flaws and all.
    pub fn new(signal: &Signal) -> Self {
        let (flaws, length) = (signal.flaws, usize::from(signal.length()));
        let mut symbols = Self { groups: [0; GROUPS], count: 2 * length };
        // Eight bits at a time, since a small processor does this for every word.
        for (group, byte) in symbols.groups[..length.div_ceil(8)].iter_mut().zip(signal.bits().to_le_bytes())
        {
            let ones = u32::from(byte);
            let ones = (ones | ones << 12) & 0x000F_000F;
            let ones = (ones | ones << 6) & 0x0303_0303;
            let ones = (ones | ones << 3) & 0x1111_1111;
            *group = flaws.stuck.map_or(0x1111_1111 + ones, |level| 0x5555_5555 * level as u32);
        }
        let first_half =
            |bit: Option<u8>| Some(2 * usize::from(bit?).checked_sub(1)?).filter(|&at| at < 2 * length);
        if let Some(at) = first_half(flaws.unreturned) {
            symbols.set(at + 1, symbols.get(at));
        }
        if let Some(at) = first_half(flaws.missing) {
            symbols.set(at, Level::Null);
        }
        if length == 0 || symbols.get(2 * length - 1) != Level::Null {
            symbols.set(2 * length, Level::Null);
            symbols.count += 1;
        }
        symbols
    }

    /// How many there are; at least one.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The symbols at two bits each, the first one lowest. What follows the last has no meaning.
    pub fn groups(&self) -> &[u32] {
        &self.groups[..self.count.div_ceil(Self::PER_GROUP)]
    }

    /// The symbols in turn.
    pub fn levels(&self) -> impl Iterator<Item = Level> {
        (0..self.count).map(|at| self.get(at))
    }

    fn get(&self, at: usize) -> Level {
        Level::from_pins(self.groups[at / Self::PER_GROUP] >> (at % Self::PER_GROUP * 2))
    }

    fn set(&mut self, at: usize, level: Level) {
        let (group, shift) = (&mut self.groups[at / Self::PER_GROUP], at % Self::PER_GROUP * 2);
        *group = *group & !(3 << shift) | (level as u32) << shift;
    }
}

/// Keeps the words of one line their gaps apart. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pacer {
    /// When the last word ends.
    end: u64,
    /// Its speed, and the length of a pulse at that. A small processor cannot afford to divide for every word.
    speed: Option<Speed>,
    half_bit: u32,
}

impl Pacer {
    /// The length of the last word's pulses.
    pub fn half_bit(&self) -> u32 {
        self.half_bit
    }

    /// When the usual gap after the last word is over.
    pub fn free_at(&self) -> u64 {
        self.end + nanos(Signal::GAP, self.half_bit)
    }

    /// Learns that the last word starts later than [`Pacer::take`] said.
    pub fn postpone(&mut self, by: u64) {
        self.end += by;
    }

    /// Gives `signal` the line, and returns when it starts: at `due`, or after its gap.
    pub fn take(&mut self, due: u64, signal: &Signal, line: Speed) -> u64 {
        let speed = signal.speed(line);
        let half_bit = if self.speed == Some(speed) { self.half_bit } else { speed.half_bit_nanos() };
        // Between two speeds the gap is the slower one's, so that a wrong speed harms no other word.
        let gap = nanos(signal.flaws.gap.unwrap_or(Signal::GAP), half_bit.max(self.half_bit));
        let start = if self.speed.is_none() { due } else { due.max(self.end + gap) };
        *self = Self { end: start + nanos(signal.length(), half_bit), speed: Some(speed), half_bit };
        start
    }
}

/// In 32 bits, which a small processor multiplies at once. Every speed of [`Speed::RANGE`] fits.
fn nanos(bits: u8, half_bit: u32) -> u64 {
    (2 * u32::from(bits) * half_bit.min(1 << 23)).into()
}
