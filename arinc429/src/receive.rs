//! The receiving end of a line: from the times of its edges to words, with whatever is wrong with them.

use core::num::NonZeroU32;

use crate::{Flaws, Level, Signal, Speed, Word};

/// A pulse of this many of the line's bit times is no slow word any more.
const STUCK_BITS: u32 = 16;

/// A change of a line: the low 30 bits of its time in microseconds, and below them the new [`Level`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Edge(u32);

impl Edge {
    const LEVEL: u32 = 3;

    /// Makes one.
    pub const fn new(time: u32, level: Level) -> Self {
        Self(time << 2 | level as u32)
    }

    fn level(self) -> Level {
        Level::from_pins(self.0)
    }

    fn time(self, near: u32) -> u32 {
        near.wrapping_add_signed(self.0.wrapping_sub(near << 2).cast_signed() >> 2)
    }
}

/// Frames and classifies words. Times are in microseconds, and may wrap.
///
/// It takes the bit time from each word itself, so that a word at the wrong speed still gives its bits.
/// Every word goes to `sink` with the time of its first edge.
#[derive(Clone, Copy, Debug)]
pub struct Decoder {
    /// The slowest and the fastest speed that is right.
    band: (u32, u32),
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
            band: line.band().into_inner(),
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
        (self.band, self.nominal) = (line.band().into_inner(), bit_micros(line));
    }

    /// When the word that is still coming in began.
    pub fn pending_since(&self) -> Option<u32> {
        self.pulse.map(|_| self.start)
    }

    /// Takes the next changes of the line, which are within minutes of `now`.
    pub fn edges(&mut self, mut edges: &[Edge], now: u32, sink: &mut impl FnMut(u32, Signal)) {
        while let Some((edge, rest)) = edges.split_first() {
            let (time, level) = (edge.time(now), edge.level());
            if core::mem::replace(&mut self.level, level) != Level::Null {
                self.fall = time;
            }
            edges = rest;
            if level != Level::Null {
                self.begin_pulse(time, level, sink);
                edges = &rest[2 * self.take_regular_bits(rest.as_chunks().0)..];
            }
        }
    }

    /// Goes from the pulse that has just begun over all that are flawless and on time, and returns how many.
    /// Nearly every bit takes this way, which fits the registers of a small processor and has no division.
    #[inline(never)]
    fn take_regular_bits(&mut self, falls_and_rises: &[[Edge; 2]]) -> usize {
        let slack = self.period / 4;
        if slack == 0 || self.level == Level::Both {
            return 0;
        }
        // In an edge's own units, so that nothing needs unpacking.
        let (limit, spread) = ((self.period - slack) << 2, (2 * slack) << 2);
        let mut last = self.rise << 2;
        let room = falls_and_rises.len().min(31 - self.length as usize % 32);
        let regular = falls_and_rises[..room].iter().take_while(|&&[Edge(fall), Edge(rise)]| {
            let last = core::mem::replace(&mut last, rise & !Edge::LEVEL);
            let (to_null, to_one_pin) = (fall & Edge::LEVEL == 0, rise.wrapping_add(1) & 2 != 0);
            to_null
                && to_one_pin
                && fall.wrapping_sub(last) < limit
                && rise.wrapping_sub(last).wrapping_sub(limit) < spread
        });
        let regular = &falls_and_rises[..regular.count()];
        if let [between @ .., [_, latest]] = regular {
            let ones = between.iter().rfold(0, |ones, [_, rise]| ones << 1 | rise.0 >> 1 & 1);
            let ones = ones << 1 | u32::from(self.level == Level::High);
            self.push(ones, regular.len() as u32);
            (self.level, self.pulse, self.rise) =
                (latest.level(), Some(latest.level()), latest.time(self.rise));
        }
        regular.len()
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

    /// Adds bits that do not straddle bit 32, the first one lowest.
    fn push(&mut self, ones: u32, count: u32) {
        if let Some(half) = self.bits.get_mut(self.length as usize / 32) {
            *half |= ones << (self.length % 32);
        }
        self.length += count;
    }

    fn begin_pulse(&mut self, time: u32, level: Level, sink: &mut impl FnMut(u32, Signal)) {
        self.count_pulse(self.fall.wrapping_sub(self.rise), time.wrapping_sub(self.fall), sink);
        if self.length == 0 {
            self.start = time;
            self.flaws.gap = self.previous.and_then(|(end, period)| {
                let gap = time.wrapping_sub(end).cast_signed().max(0).cast_unsigned() + period / 2;
                (gap < u32::from(Signal::GAP) * period).then(|| (gap / period) as u8)
            });
        }
        (self.pulse, self.rise) = (Some(level), time);
    }

    /// Counts the latest pulse and the null after it, and ends the word if they show that it is over.
    fn count_pulse(&mut self, width: u32, null: u32, sink: &mut impl FnMut(u32, Signal)) {
        let Some(pulse) = self.pulse.take() else { return };
        if width >= STUCK_BITS * self.nominal {
            self.flaws.stuck = Some(pulse);
            return self.finish(None, sink);
        }
        let (before, span) = (self.length, self.rise.wrapping_sub(self.start));
        let period = match before {
            ..2 => self.guess_period(width, null),
            _ if span.abs_diff(before * self.period) <= before / 2 => self.period,
            _ => (span + before / 2) / before,
        }
        .max(1);
        self.period = period;

        // A bit that does not return to null runs into the next, if that has the same level.
        let unreturned = 4 * width >= 3 * period;
        if unreturned || pulse == Level::Both {
            self.flaws.unreturned.get_or_insert(before as u8 + 1);
        }
        let cells = if unreturned { (4 * width + 3 * period) / (4 * period) } else { 1 };
        (0..cells.min(Signal::MAX_BITS.into())).for_each(|_| self.push((pulse == Level::High).into(), 1));

        let empty = width.saturating_add(null).saturating_add(period / 2).saturating_sub(cells * period);
        let (one_empty, two_empty) = (empty >= period, empty >= 2 * period);
        if two_empty
            || one_empty && self.length >= Signal::BITS.into()
            || self.length >= Signal::MAX_BITS.into()
        {
            self.flaws.speed = self.wrong_speed(before, span);
            self.finish(Some((self.rise.wrapping_add(cells * period), period)), sink);
        } else if one_empty {
            self.push(0, 1);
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
        let micros = cells * 1_000_000;
        let (slowest, fastest) = self.band;
        let right = slowest.saturating_mul(span.saturating_sub(1)) <= micros
            && micros <= fastest.saturating_mul(span + 1);
        // A word of one or two pulses says too little.
        if cells < 2 || right { None } else { NonZeroU32::new(micros.checked_div(span)?).map(Speed) }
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
