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
    /// The time of one of its bits.
    bit: u32,
}

impl Pacer {
    /// When the usual gap after the last word is over.
    pub fn free_at(&self) -> u64 {
        self.end + u64::from(Signal::GAP) * u64::from(self.bit)
    }

    /// Learns that the last word starts later than [`Pacer::take`] said.
    pub fn postpone(&mut self, by: u64) {
        self.end += by;
    }

    /// Gives `signal` the line, and returns when it starts: at `due`, or after its gap.
    pub fn take(&mut self, due: u64, signal: &Signal, line: Speed) -> u64 {
        let bit = 2 * signal.speed(line).half_bit_nanos();
        // Between two speeds the gap is the slower one's, so that a wrong speed harms no other word.
        let gap = u64::from(signal.flaws.gap.unwrap_or(Signal::GAP)) * u64::from(bit.max(self.bit));
        let start = if self.bit == 0 { due } else { due.max(self.end + gap) };
        *self = Self { end: start + u64::from(signal.length()) * u64::from(bit), bit };
        start
    }
}
