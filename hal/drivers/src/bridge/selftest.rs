//! Testing a board whose transmitters are wired to its receivers.

use std::num::NonZeroU32;

use avbus_arinc429::{Flaws, Level, Pacer, Signal, Speed, Word};
use avbus_icd::Nanos;

use super::{LEAD, Link, Losses};
use crate::DriverError;

/// So far ahead that no stall of the host makes a word late.
const START: Nanos = 10 * LEAD;

/// How one channel did at one speed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopResult {
    /// The number of its transmitter, and of its receiver.
    pub channel: usize,
    /// In bit/s.
    pub speed: u32,
    /// How many words were sent, good ones and faulty ones.
    pub words: usize,
    /// What was wrong, if anything.
    pub problem: Option<String>,
}

impl Link {
    /// Sends good and faulty words on `channels` at both speeds, and sees that each comes back as it went.
    /// All have label 000, which no equipment uses.
    pub fn selftest(&mut self, channels: &[usize]) -> Result<Vec<LoopResult>, DriverError> {
        let mut results = Vec::new();
        for speed in [Speed::HIGH, Speed::LOW] {
            let (start, mut end) = (self.clock.now() + START, 0);
            for &channel in channels {
                self.session.speeds.tx[channel] = Some(speed);
                self.session.speeds.rx[channel] = Some(speed);
                let mut pacer = Pacer::default();
                for signal in pattern(channel, speed) {
                    self.session.send(channel, pacer.take(start, &signal, speed), signal);
                }
                end = pacer.free_at() + LEAD;
            }
            while self.session.settled() < end {
                self.wait()?;
            }
            for &channel in channels {
                let sent = pattern(channel, speed);
                let seen: Vec<_> =
                    self.session.received(channel).drain(..).map(|(_, signal)| signal).collect();
                let losses = [self.session.tx_losses(channel), self.session.rx_losses(channel)];
                let problem = match losses.map(|Losses { words, .. }| words).iter().sum() {
                    0 => compare(&sent, &seen, speed),
                    lost => Some(format!("{lost} words were lost between the board and this machine")),
                };
                results.push(LoopResult { channel, speed: speed.0.get(), words: sent.len(), problem });
            }
        }
        results.sort_by_key(|result| result.channel);
        Ok(results)
    }
}

/// A one in each data bit, then each fault. The SDI is the channel, so that crossed cables show.
fn pattern(channel: usize, speed: Speed) -> Vec<Signal> {
    let word = |bits: u32| Word::from_wire(bits).with_sdi(channel as u8).with_odd_parity();
    let (good, none) = (word(0x5555_5000), Flaws::default());
    let flaws = [
        Flaws { gap: Some(2), ..none },
        Flaws { length: Some(31), ..none },
        Flaws { length: Some(33), ..none },
        Flaws { speed: NonZeroU32::new(speed.0.get() / 5 * 4).map(Speed), ..none },
        Flaws { unreturned: Some(20), ..none },
        Flaws { missing: Some(20), ..none },
        Flaws { stuck: Some(Level::High), ..none },
    ];
    let plain = (10..31).map(|bit| word(1 << bit)).chain([Word::from_wire(good.to_wire() ^ 1 << 31), good]);
    plain.map(Signal::from).chain(flaws.map(|flaws| Signal { word: good, flaws })).collect()
}

fn compare(sent: &[Signal], seen: &[Signal], speed: Speed) -> Option<String> {
    let (Some(first), Some(back)) = (sent.first(), seen.first()) else {
        return Some("nothing came back; is the cable in?".into());
    };
    if back.word.to_wire() == !first.word.to_wire() {
        return Some("every bit came back inverted: wires A and B are crossed".into());
    }
    if back.word != first.word && *back == first.word.with_sdi(back.word.sdi()).with_odd_parity().into() {
        return Some(format!("the words of tx{} came back here", back.word.sdi()));
    }
    let name = |signal: &Signal| match signal.error(speed) {
        Some(error) => error.name().into(),
        None => format!("{:08x}", signal.word.to_wire()),
    };
    match sent.iter().map(name).zip(seen.iter().map(name)).find(|(sent, seen)| sent != seen) {
        Some((sent, seen)) => Some(format!("{sent} came back as {seen}")),
        None => (sent.len() != seen.len()).then(|| format!("{} words came back", seen.len())),
    }
}
