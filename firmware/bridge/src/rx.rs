//! The receive channels, and the words that wait for the host.

use avbus_arinc429::{Decoder, Speed};
use heapless::Deque;

use crate::log::Log;
use crate::protocol::{BATCH, CHANNELS, Status, TimedWord, widen};
use crate::{Event, Receiver};

/// With every channel saturated, this bridges 90 ms in which the host reads nothing.
const WAITING: usize = 1024;
/// An edge may take this long to show in a receiver's memory.
const SLACK_MICROS: u64 = 3;

struct RxChannel<R> {
    line: R,
    /// It runs while the channel is off too, so that turning it on in the middle of a word is no error.
    decoder: Decoder,
    speed: Option<Speed>,
}

pub(crate) struct Reception<R> {
    channels: [RxChannel<R>; CHANNELS],
    waiting: Deque<TimedWord, WAITING>,
    /// For each channel, how many words were reported or lost.
    counts: [u32; CHANNELS],
    /// Every word that began before this has been decoded.
    decoded: u64,
    /// The same for reporting.
    settled: u64,
}

impl<R: Receiver> Reception<R> {
    pub fn new(lines: [R; CHANNELS]) -> Self {
        Self {
            channels: lines.map(|line| RxChannel { line, decoder: Decoder::new(Speed::HIGH), speed: None }),
            waiting: Deque::new(),
            counts: [0; CHANNELS],
            decoded: 0,
            settled: 0,
        }
    }

    pub fn reset(&mut self) {
        self.set_speeds([None; CHANNELS]);
        self.waiting.clear();
        self.settled = self.decoded;
        self.counts = [0; CHANNELS];
    }

    pub fn set_speeds(&mut self, speeds: [Option<Speed>; CHANNELS]) {
        for (channel, speed) in
            self.channels.iter_mut().zip(speeds).filter(|(channel, speed)| channel.speed != *speed)
        {
            channel.speed = speed;
            speed.into_iter().for_each(|speed| channel.decoder.set_speed(speed));
        }
    }

    pub fn poll(&mut self, now: u64, log: &mut Log) {
        let sure = now.saturating_sub(SLACK_MICROS);
        self.decoded = sure;
        for (number, RxChannel { line, decoder, speed }) in (0..).zip(&mut self.channels) {
            let mut lost = 0;
            let mut sink = |time, signal| {
                if speed.is_some() {
                    lost += u32::from(
                        self.waiting.push_back(TimedWord::new(number, u64::from(time), signal)).is_err(),
                    );
                }
            };
            if let Ok(parts) = line.edges(now) {
                parts.iter().for_each(|edges| decoder.edges(edges, now as u32, &mut sink));
                decoder.idle(sure as u32, &mut sink);
            } else {
                // How many words that was is not known.
                (*decoder, lost) = (Decoder::new(speed.unwrap_or(Speed::HIGH)), speed.is_some().into());
            }
            if lost > 0 {
                self.counts[usize::from(number)] = self.counts[usize::from(number)].wrapping_add(lost);
                log.note_trouble(now, Event::Overflow(number));
            }
            if let Some(start) = decoder.pending_since().filter(|_| speed.is_some()) {
                self.decoded = self.decoded.min(widen(start, now));
            }
        }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Fills in its part of `status`, and returns the words that must go with that.
    pub fn report(&mut self, status: &mut Status) -> impl Iterator<Item = TimedWord> + use<'_, R> {
        for word in self.waiting.iter().take(BATCH) {
            let count = &mut self.counts[usize::from(word.channel)];
            *count = count.wrapping_add(1);
        }
        if self.waiting.len() <= BATCH {
            self.settled = self.decoded;
        }
        (status.settled, status.rx) = (self.settled, self.counts);
        core::iter::from_fn(|| self.waiting.pop_front())
    }
}
