//! The receiving end of a line: from the times of its edges to words, with whatever is wrong with them.

use core::num::NonZeroU32;

use crate::{Flaws, Level, Signal, Speed, Word};

/// A pulse of this many of the line's bit times is no slow word any more.
const STUCK_BITS: u32 = 16;

/// Frames and classifies words. Times are in microseconds, and may wrap.
///
/// It takes the bit time from each word itself, so that a word at the wrong speed still gives its bits.
/// Every word goes to `sink` with the time of its first edge.
#[derive(Clone, Copy, Debug)]
pub struct Decoder {
    line: Speed,
    /// The line's bit time.
    nominal: u32,
    level: Level,
    /// The latest pulse, which is counted once the null after it has ended.
    pulse: Option<Level>,
    rise: u32,
    fall: u32,
    /// The bit time of the word so far; zero until its second pulse.
    period: u32,
    start: u32,
    length: u32,
    bits: [u32; 2],
    flaws: Flaws,
    /// When the last word ended, and its bit time.
    previous: Option<(u32, u32)>,
}

impl Decoder {
    /// Starts with the line at null.
    pub fn new(line: Speed) -> Self {
        Self {
            line,
            nominal: bit_micros(line),
            level: Level::Null,
            pulse: None,
            rise: 0,
            fall: 0,
            period: 0,
            start: 0,
            length: 0,
            bits: [0; 2],
            flaws: Flaws::default(),
            previous: None,
        }
    }

    /// Changes the speed that words are held against.
    pub fn set_speed(&mut self, line: Speed) {
        (self.line, self.nominal) = (line, bit_micros(line));
    }

    /// When the word that is still coming in began.
    pub fn pending_since(&self) -> Option<u32> {
        self.pulse.map(|_| self.start)
    }

    /// Takes a change of the line to `level`.
    #[inline]
    pub fn edge(&mut self, time: u32, level: Level, sink: &mut impl FnMut(u32, Signal)) {
        if core::mem::replace(&mut self.level, level) != Level::Null {
            self.fall = time;
        }
        if level == Level::Null {
            return;
        }
        let (period, width) = (self.period, self.fall.wrapping_sub(self.rise));
        let on_time = time.wrapping_sub(self.rise).abs_diff(period) < period / 4;
        // Nearly every pulse takes this way, which has no division.
        match self.pulse {
            Some(pulse @ (Level::Low | Level::High))
                if on_time && width < period - period / 4 && self.length < 63 =>
            {
                self.push(pulse)
            }
            _ => self.irregular(time, sink),
        }
        (self.pulse, self.rise) = (Some(level), time);
    }

    /// Learns that there was no other edge up to `now`, which may end a word.
    pub fn idle(&mut self, now: u32, sink: &mut impl FnMut(u32, Signal)) {
        // So that a wrap of the clock cannot bring it near again.
        self.previous.take_if(|(end, _)| now.wrapping_sub(*end).cast_signed() > 1 << 20);
        if self.pulse.is_none() {
            return;
        }
        let since = |time: u32| now.wrapping_sub(time).cast_signed().max(0).cast_unsigned();
        let (width, null) = match self.level {
            Level::Null => (self.fall.wrapping_sub(self.rise), since(self.fall)),
            _ => (since(self.rise), 0),
        };
        if width >= STUCK_BITS * self.nominal || null / 4 > width.max(self.period) {
            self.count_pulse(width, null, sink);
        }
    }

    #[inline]
    fn push(&mut self, pulse: Level) {
        if pulse == Level::High
            && let Some(half) = self.bits.get_mut(self.length as usize / 32)
        {
            *half |= 1 << (self.length % 32);
        }
        self.length += 1;
    }

    /// A pulse begins, and the one before was the first of its word, the last, or flawed.
    #[inline(never)]
    fn irregular(&mut self, time: u32, sink: &mut impl FnMut(u32, Signal)) {
        self.count_pulse(self.fall.wrapping_sub(self.rise), time.wrapping_sub(self.fall), sink);
        if self.length == 0 {
            self.start = time;
            self.flaws.gap = self.previous.and_then(|(end, period)| {
                let gap = time.wrapping_sub(end).cast_signed().max(0).cast_unsigned() + period / 2;
                (gap < u32::from(Signal::GAP) * period).then(|| (gap / period) as u8)
            });
        }
    }

    /// Counts the latest pulse and the null after it, and ends the word if they show that it is over.
    fn count_pulse(&mut self, width: u32, null: u32, sink: &mut impl FnMut(u32, Signal)) {
        let Some(pulse) = self.pulse.take() else { return };
        if width >= STUCK_BITS * self.nominal {
            self.flaws.stuck = Some(pulse);
            return self.finish(None, sink);
        }
        let (before, span) = (self.length, self.rise.wrapping_sub(self.start));
        let period =
            if before < 2 { self.guess_period(width, null) } else { (span + before / 2) / before }.max(1);
        self.period = period;

        // A bit that does not return to null runs into the next, if that has the same level.
        let unreturned = 4 * width >= 3 * period;
        if unreturned || pulse == Level::Both {
            self.flaws.unreturned.get_or_insert(before as u8 + 1);
        }
        let cells = if unreturned { (4 * width + 3 * period) / (4 * period) } else { 1 };
        (0..cells.min(Signal::MAX_BITS.into())).for_each(|_| self.push(pulse));

        let empty = width.saturating_add(null).saturating_add(period / 2).saturating_sub(cells * period);
        let (one_empty, two_empty) = (empty >= period, empty >= 2 * period);
        if two_empty
            || one_empty && self.length >= Signal::BITS.into()
            || self.length >= Signal::MAX_BITS.into()
        {
            self.flaws.speed = self.wrong_speed(before, span);
            self.finish(Some((self.rise.wrapping_add(cells * period), period)), sink);
        } else if one_empty {
            self.push(Level::Null);
            self.flaws.missing.get_or_insert(self.length as u8);
        }
    }

    /// The bit time by one pulse and its null. If they differ much, the shorter is half a bit.
    fn guess_period(&self, width: u32, null: u32) -> u32 {
        if self.period != 0 {
            return self.period;
        }
        let regular = null / 2 < width && width / 2 < null || null < width.div_ceil(8);
        let period = if regular { width + null } else { 2 * width.min(null) };
        if !regular && period.abs_diff(self.nominal) <= self.nominal / 3 { self.nominal } else { period }
    }

    /// The speed of `cells` bits in `span`, if even a microsecond's error in that cannot make it right.
    fn wrong_speed(&self, cells: u32, span: u32) -> Option<Speed> {
        let speed = |span: u32| NonZeroU32::new((cells * 1_000_000).checked_div(span)?).map(Speed);
        // A word of one or two pulses says too little.
        let mut speeds = [span, span + 1, span.saturating_sub(1)].into_iter().filter_map(speed);
        if cells < 2 || speeds.any(|speed| self.line.accepts(speed)) { None } else { speed(span) }
    }

    fn finish(&mut self, end: Option<(u32, u32)>, sink: &mut impl FnMut(u32, Signal)) {
        let length = self.length.min(Signal::MAX_BITS.into()) as u8;
        let [word, extra] = core::mem::take(&mut self.bits);
        let flaws = Flaws {
            length: (length != Signal::BITS).then_some(length),
            extra,
            ..core::mem::take(&mut self.flaws)
        };
        sink(self.start, Signal { word: Word::from_wire(word), flaws });
        (self.length, self.period, self.previous) = (0, 0, end);
    }
}

fn bit_micros(line: Speed) -> u32 {
    line.half_bit_nanos().div_ceil(500)
}
