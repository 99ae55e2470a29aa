//! The host's side of the bridge protocol. It does no I/O and reads no clock.

use std::collections::VecDeque;

use avbus_arinc429::Signal;
use avbus_bridge::Event;
use avbus_bridge::frame::{Deframer, Framer, is_newer};
use avbus_bridge::protocol::{BATCH, CHANNELS, QUEUE, Report, Request, Speeds, Status, TimedWord, VERSION};
use avbus_icd::Nanos;
use avbus_icd::time::{MICROSECOND, MILLISECOND};

use super::BridgeError;
use super::clock_map::{ClockMap, Exchange};

/// How long before its time a word is given to the board.
pub const LEAD: Nanos = 10 * MILLISECOND;
/// Words are gathered for this long, and a request goes out even if there are none.
const TURN: Nanos = MILLISECOND;
/// Turns are counted rather than time, so that a host which was itself asleep does not blame the board.
const MAX_UNANSWERED_TURNS: u32 = 500;
/// Checks wait for the board to catch up, which one that is this far behind will not do.
const MAX_BACKLOG_MICROS: u64 = 3_000_000;
const TURNS_PER_HELLO: u32 = 50;

type Batch = heapless::Vec<TimedWord, BATCH>;

/// What went wrong with the words of one channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// How many were lost.
    pub words: u64,
    /// By how much one missed its time, at worst.
    pub delay: Nanos,
}

#[derive(Default)]
struct Outbound {
    waiting: VecDeque<(Nanos, Signal)>,
    /// These three count from the start of the session, and wrap.
    given: u32,
    lost: u32,
    delays: u32,
    /// How many more words the board has room for.
    room: usize,
    losses: Losses,
}

#[derive(Default)]
struct Inbound {
    /// Each with the time of its end.
    waiting: VecDeque<(Nanos, Signal)>,
    /// Those received or known to be lost.
    count: u32,
    /// No later word is given an earlier time.
    latest: Nanos,
    losses: Losses,
}

/// A request that the board has not yet been seen to get past.
struct Asked {
    sequence: u32,
    time: Nanos,
    given: [u32; CHANNELS],
}

/// One conversation with a board. Times are the host's.
pub struct Session {
    /// Which channels are on.
    pub speeds: Speeds,
    tx: [Outbound; CHANNELS],
    rx: [Inbound; CHANNELS],
    clocks: ClockMap,
    framer: Framer,
    deframer: Deframer,
    output: Vec<u8>,
    asked: VecDeque<Asked>,
    /// The number of the latest report; there is none before the board's `Hello`.
    last_report: Option<u32>,
    next_turn: Nanos,
    unanswered_turns: u32,
    settled: Nanos,
    emulated: bool,
    log: Option<Vec<(u64, Event)>>,
}

impl Session {
    /// `sequence` should differ from session to session, so that an old answer is not taken for a new one.
    pub fn new(sequence: u32) -> Self {
        Self {
            speeds: Speeds::default(),
            tx: Default::default(),
            rx: Default::default(),
            clocks: ClockMap::default(),
            framer: Framer::new(sequence),
            deframer: Deframer::default(),
            output: Vec::new(),
            asked: VecDeque::new(),
            last_report: None,
            next_turn: 0,
            unanswered_turns: 0,
            settled: 0,
            emulated: false,
            log: None,
        }
    }

    /// Whether the board has answered and its clock is known, so that words can be sent.
    pub fn is_ready(&self) -> bool {
        self.clocks.is_set()
    }

    /// Whether the board says that it has no real lines.
    pub fn is_emulated(&self) -> bool {
        self.emulated
    }

    /// Up to this time, every word has been received or reported as lost, and so has every word that was to be sent.
    pub fn settled(&self) -> Nanos {
        self.settled
    }

    /// When [`Session::take_turn`] next has something to do.
    pub fn next_turn(&self) -> Nanos {
        self.next_turn
    }

    /// Takes a word that is to start at `time`, which should be [`LEAD`] away.
    pub fn send(&mut self, channel: usize, time: Nanos, signal: Signal) {
        self.tx[channel].waiting.push_back((time, signal));
        self.next_turn = self.next_turn.min(time.saturating_sub(LEAD / 2));
    }

    /// The words that a channel has received, each with the time of its end.
    pub fn received(&mut self, channel: usize) -> &mut VecDeque<(Nanos, Signal)> {
        &mut self.rx[channel].waiting
    }

    /// What went wrong on a transmit channel since the last call.
    pub fn tx_losses(&mut self, channel: usize) -> Losses {
        std::mem::take(&mut self.tx[channel].losses)
    }

    /// What went wrong on a receive channel since the last call.
    pub fn rx_losses(&mut self, channel: usize) -> Losses {
        std::mem::take(&mut self.rx[channel].losses)
    }

    /// Asks for the board's log, and returns it if an earlier call has been answered.
    pub fn log(&mut self, now: Nanos) -> Option<Vec<(u64, Event)>> {
        self.ask(now, &Request::Log, &[]);
        self.log.take()
    }

    /// Hands over the last words and says goodbye.
    pub fn end(&mut self, now: Nanos) {
        self.give_words(now);
        self.ask(now, &Request::Bye, &[]);
    }

    /// The bytes for the board. Remove those that have gone.
    pub fn output(&mut self) -> &mut Vec<u8> {
        &mut self.output
    }

    /// Makes the requests that are due.
    pub fn take_turn(&mut self, now: Nanos) -> Result<(), BridgeError> {
        if now < self.next_turn {
            return Ok(());
        }
        self.next_turn = now + TURN;
        match self.last_report {
            None if self.unanswered_turns >= MAX_UNANSWERED_TURNS => return Err(BridgeError::NoBridge),
            Some(_) if self.unanswered_turns >= MAX_UNANSWERED_TURNS => return Err(BridgeError::Silent),
            None if self.unanswered_turns.is_multiple_of(TURNS_PER_HELLO) => {
                self.ask(now, &Request::Hello, &[])
            }
            None => {}
            Some(_) => self.give_words(now),
        }
        self.unanswered_turns += 1;
        Ok(())
    }

    fn give_words(&mut self, now: Nanos) {
        loop {
            let mut words = Batch::new();
            for (channel, tx) in (0..).zip(&mut self.tx) {
                while let Some(&(time, signal)) = tx.waiting.front().filter(|_| tx.room > 0)
                    && words.push(TimedWord::new(channel, self.clocks.to_board(time), signal)).is_ok()
                {
                    tx.waiting.pop_front();
                    (tx.room, tx.given) = (tx.room - 1, tx.given.wrapping_add(1));
                }
            }
            self.ask(now, &Request::Traffic(self.speeds), &words);
            if !words.is_full() {
                return;
            }
        }
    }

    fn ask(&mut self, time: Nanos, request: &Request, words: &[TimedWord]) {
        let sequence = self.framer.make(request, words.iter().copied());
        self.output.extend_from_slice(self.framer.frame());
        self.asked.push_back(Asked { sequence, time, given: self.tx.each_ref().map(|tx| tx.given) });
    }

    /// Takes bytes from the board, which were read no later than `now`.
    pub fn receive(&mut self, now: Nanos, mut bytes: &[u8]) -> Result<(), BridgeError> {
        while let Some(frame) = self.deframer.next(&mut bytes) {
            // The counters of the next good frame show what a bad one held.
            let Ok(frame) = frame else { continue };
            let (sequence, words): (_, Batch) = (frame.sequence, frame.words().take(BATCH).collect());
            match (frame.message, self.last_report) {
                (Report::Hello { version, answers, emulated }, None)
                    if self.asked.iter().any(|asked| asked.sequence == answers) =>
                {
                    if version != VERSION {
                        return Err(BridgeError::Version(version));
                    }
                    self.emulated = emulated;
                }
                // What was left over from an earlier session, or a copy.
                (_, last) if last.is_none_or(|last| !is_newer(sequence, last)) => continue,
                (Report::Status(status), last) => {
                    self.take_status(now, &status, &words, last == Some(sequence.wrapping_sub(1)))?;
                }
                (Report::Log(entries), _) => self.log = Some(entries.to_vec()),
                (Report::NoSession, _) => return Err(BridgeError::SessionOver),
                (Report::Hello { .. }, _) => {}
            }
            self.last_report = Some(sequence);
        }
        Ok(())
    }

    fn take_status(
        &mut self,
        now: Nanos,
        status: &Status,
        words: &[TimedWord],
        none_missed: bool,
    ) -> Result<(), BridgeError> {
        let mut heard_more = false;
        while self.asked.pop_front_if(|asked| is_newer(status.heard, asked.sequence)).is_some() {
            (self.unanswered_turns, heard_more) = (0, true);
        }
        let Some(asked) = self.asked.front().filter(|asked| asked.sequence == status.heard) else {
            return Ok(());
        };
        let exchange = Exchange { sent: asked.time, heard: status.heard_at, answered: status.now, read: now };
        // Statuses that piled up while the host was away say little about the clocks.
        let astray = if heard_more { self.clocks.learn(exchange) } else { 0 };

        for ((tx, report), given) in self.tx.iter_mut().zip(status.tx).zip(asked.given) {
            tx.losses.words += growth(&mut tx.lost, given.wrapping_sub(report.accepted));
            let delays = growth(&mut tx.delays, report.delays);
            let worst = if none_missed { report.worst.into() } else { delays };
            tx.losses.delay = tx.losses.delay.max(worst * MICROSECOND).max(astray);
            tx.room =
                QUEUE.saturating_sub(usize::from(report.queued) + tx.given.wrapping_sub(given) as usize);
        }
        for word in words {
            let channel = usize::from(word.channel);
            let Some(rx) = self.rx.get_mut(channel) else { continue };
            rx.count = rx.count.wrapping_add(1);
            let Some(speed) = self.speeds.rx[channel] else { continue };
            let end = self.clocks.to_host(word.time(status.now)).saturating_add(word.signal().nanos(speed));
            rx.latest = rx.latest.max(end).max(self.settled + 1);
            rx.waiting.push_back((rx.latest, word.signal()));
        }
        for (rx, count) in self.rx.iter_mut().zip(status.rx) {
            rx.losses.words += growth(&mut rx.count, count);
            rx.losses.delay = rx.losses.delay.max(astray);
        }
        // No further than the board is known to have heard: later requests may turn out to be lost.
        if self.clocks.is_set() {
            self.settled = self.settled.max(self.clocks.to_host(status.settled).min(asked.time));
        }
        if status.now.saturating_sub(status.settled) > MAX_BACKLOG_MICROS {
            Err(BridgeError::Swamped)
        } else {
            Ok(())
        }
    }
}

/// Brings a wrapping counter up to date, and returns by how much.
fn growth(counter: &mut u32, new: u32) -> u64 {
    new.wrapping_sub(std::mem::replace(counter, new)).into()
}
