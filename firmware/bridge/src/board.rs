//! A board's session with its host.

use embedded_hal::digital::OutputPin;

use crate::frame::{Deframer, Framer, is_newer};
use crate::log::Log;
use crate::protocol::{BATCH, CHANNELS, Report, Request, SILENCE_MICROS, Speeds, Status, TimedWord, VERSION};
use crate::rx::Reception;
use crate::tx::TxChannel;
use crate::{Channel, Event, Receiver, Transmitter};

/// [`Board::poll`] must be called this often.
pub const POLL_MICROS: u64 = 1_000;

#[derive(Clone, Copy, PartialEq)]
enum Session {
    None,
    /// No channel is on yet, so the host may take its time.
    Greeted,
    Running,
}

#[derive(Clone, Copy)]
enum Answer {
    Hello,
    Log,
    NoSession,
}

/// All that a bridge does. Times are microseconds since it started.
pub struct Board<T, S, R> {
    tx: [TxChannel<T, S>; CHANNELS],
    rx: Reception<R>,
    log: Log,
    emulated: bool,
    session: Session,
    /// The sequence number and time of the latest request.
    heard: (u32, u64),
    answer: Option<Answer>,
    status_is_due: bool,
    deframer: Deframer,
    framer: Framer,
    /// How much of the latest frame has been sent.
    sent: usize,
}

impl<T: Transmitter, S: OutputPin, R: Receiver> Board<T, S, R> {
    /// Starts with every channel off. An `emulated` board says so to its host, which then takes it for no real port.
    pub fn new(channels: [Channel<T, S, R>; CHANNELS], emulated: bool) -> Self {
        let [(t0, r0), (t1, r1), (t2, r2), (t3, r3)] =
            channels.map(|channel| ((channel.transmitter, channel.slope), channel.receiver));
        Self {
            tx: [t0, t1, t2, t3].map(|(line, slope)| TxChannel::new(line, slope)),
            rx: Reception::new([r0, r1, r2, r3]),
            log: Log::default(),
            emulated,
            session: Session::None,
            heard: (0, 0),
            answer: None,
            status_is_due: false,
            deframer: Deframer::default(),
            framer: Framer::new(0),
            sent: 0,
        }
    }

    /// Adds to its log.
    pub fn note(&mut self, now: u64, event: Event) {
        self.log.note(now, event);
    }

    /// Takes bytes from the host.
    pub fn receive(&mut self, now: u64, mut bytes: &[u8]) {
        while let Some(frame) = self.deframer.next(&mut bytes) {
            match &frame {
                Ok((sequence, request)) => self.obey(now, *sequence, request),
                Err(_) => self.log.note_trouble(now, Event::BadFrame),
            }
        }
    }

    /// Feeds the transmitters and reads the receivers.
    pub fn poll(&mut self, now: u64) {
        let silent = now.saturating_sub(self.heard.1) >= SILENCE_MICROS;
        if silent && self.session != Session::Greeted {
            if self.session == Session::Running {
                self.log.note(now, Event::HostSilent);
            }
            self.reset(Session::None);
        }
        self.feed(now);
        self.rx.poll(now, &mut self.log);
        self.status_is_due = !silent;
    }

    /// The bytes that wait to go to the host. Say with [`Board::sent`] how many went.
    pub fn output(&mut self, now: u64) -> &[u8] {
        if self.sent == self.framer.frame().len()
            && let Some(report) = self.next_report(now)
        {
            self.framer.make(&report);
            self.sent = 0;
        }
        &self.framer.frame()[self.sent..]
    }

    /// Learns that `count` bytes of [`Board::output`] are on their way.
    pub fn sent(&mut self, count: usize) {
        self.sent = (self.sent + count).min(self.framer.frame().len());
    }

    fn reset(&mut self, session: Session) {
        self.tx.iter_mut().for_each(TxChannel::reset);
        self.rx.reset();
        self.session = session;
    }

    fn obey(&mut self, now: u64, sequence: u32, request: &Request) {
        match request {
            Request::Hello => {
                self.reset(Session::Greeted);
                self.answer = Some(Answer::Hello);
            }
            _ if self.session == Session::None => return self.answer = Some(Answer::NoSession),
            _ if !is_newer(sequence, self.heard.0) => return,
            Request::Traffic { speeds, words } => self.take_traffic(now, speeds, words),
            Request::Log => self.answer = Some(Answer::Log),
            Request::Bye => {
                if core::mem::replace(&mut self.session, Session::None) == Session::Running {
                    self.log.note(now, Event::HostLeft);
                }
                self.rx.reset();
            }
        }
        self.heard = (sequence, now);
    }

    fn take_traffic(&mut self, now: u64, speeds: &Speeds, words: &[TimedWord]) {
        if self.session == Session::Greeted && *speeds != Speeds::default() {
            self.session = Session::Running;
            self.log.note(now, Event::HostBegan);
        }
        self.tx.iter_mut().zip(speeds.tx).for_each(|(channel, speed)| channel.set_speed(speed));
        self.rx.set_speeds(speeds.rx);
        for word in words {
            let channel = self.tx.get_mut(usize::from(word.channel));
            if !channel.is_some_and(|channel| channel.accept(word.time, word.signal())) {
                self.log.note_trouble(now, Event::Refused(word.channel));
            }
        }
        // A word that came late must not wait for the next poll too.
        if words.iter().any(|word| word.time < now + 2 * POLL_MICROS) {
            self.feed(now);
        }
    }

    fn feed(&mut self, now: u64) {
        for (number, channel) in (0..).zip(&mut self.tx) {
            if !channel.feed(now) {
                self.log.note_trouble(now, Event::Late(number));
            }
        }
    }

    fn next_report(&mut self, now: u64) -> Option<Report> {
        if let Some(answer) = self.answer.take() {
            return Some(match answer {
                Answer::Hello => {
                    Report::Hello { version: VERSION, answers: self.heard.0, emulated: self.emulated }
                }
                Answer::Log => Report::Log(self.log.entries()),
                Answer::NoSession => Report::NoSession,
            });
        }
        if self.session == Session::None || !self.status_is_due {
            return None;
        }
        self.status_is_due = self.rx.waiting() > BATCH;
        let (heard, heard_at) = self.heard;
        let tx = self.tx.each_mut().map(TxChannel::report);
        let mut status = Status { heard, heard_at, now, tx, ..Status::default() };
        self.rx.report(&mut status);
        Some(Report::Status(status))
    }
}
