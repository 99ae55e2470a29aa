//! A board's session with its host: what it does on each request, and what it reports.

use embedded_hal::digital::OutputPin;

use crate::frame::{Frame, Framer, is_newer};
use crate::log::Log;
use crate::protocol::{BATCH, CHANNELS, Report, Request, SILENCE_MICROS, Speeds, Status, TimedWord, VERSION};
use crate::rx::Reception;
use crate::tx::TxChannel;
use crate::{Channel, Event, POLL_MICROS, Receiver, Transmitter};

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

pub(crate) struct Service<T, S, R> {
    tx: [TxChannel<T, S>; CHANNELS],
    rx: Reception<R>,
    pub log: Log,
    emulated: bool,
    session: Session,
    /// The sequence number and time of the latest request.
    heard: (u32, u64),
    answer: Option<Answer>,
    status_is_due: bool,
}

impl<T: Transmitter, S: OutputPin, R: Receiver> Service<T, S, R> {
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
        }
    }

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

    fn reset(&mut self, session: Session) {
        self.tx.iter_mut().for_each(TxChannel::reset);
        self.rx.reset();
        self.session = session;
    }

    pub fn obey(&mut self, now: u64, frame: &Frame<'_, Request>) {
        match &frame.message {
            Request::Hello => {
                self.reset(Session::Greeted);
                self.answer = Some(Answer::Hello);
            }
            _ if self.session == Session::None => return self.answer = Some(Answer::NoSession),
            _ if !is_newer(frame.sequence, self.heard.0) => return,
            Request::Traffic(speeds) => self.take_traffic(now, speeds, frame.words()),
            Request::Log => self.answer = Some(Answer::Log),
            Request::Bye => {
                if core::mem::replace(&mut self.session, Session::None) == Session::Running {
                    self.log.note(now, Event::HostLeft);
                }
                self.rx.reset();
            }
        }
        self.heard = (frame.sequence, now);
    }

    fn take_traffic(&mut self, now: u64, speeds: &Speeds, words: impl Iterator<Item = TimedWord>) {
        if self.session == Session::Greeted && *speeds != Speeds::default() {
            self.session = Session::Running;
            self.log.note(now, Event::HostBegan);
        }
        self.tx.iter_mut().zip(speeds.tx).for_each(|(channel, speed)| channel.set_speed(speed));
        self.rx.set_speeds(speeds.rx);
        let mut urgent = false;
        for word in words {
            let due = word.time(now);
            urgent |= due < now + 2 * POLL_MICROS;
            let channel = self.tx.get_mut(usize::from(word.channel));
            if !channel.is_some_and(|channel| channel.accept(due, word.signal())) {
                self.log.note_trouble(now, Event::Refused(word.channel));
            }
        }
        // A word that came late must not wait for the next poll too.
        if urgent {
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

    /// Makes the next frame, if there is something to say.
    pub fn report(&mut self, now: u64, framer: &mut Framer) -> bool {
        let (heard, heard_at) = self.heard;
        if let Some(answer) = self.answer.take() {
            let report = match answer {
                Answer::Hello => Report::Hello { version: VERSION, answers: heard, emulated: self.emulated },
                Answer::Log => Report::Log(self.log.entries()),
                Answer::NoSession => Report::NoSession,
            };
            framer.make(&report, core::iter::empty());
        } else if self.session != Session::None && self.status_is_due {
            self.status_is_due = self.rx.waiting() > BATCH;
            let tx = self.tx.each_mut().map(TxChannel::report);
            let mut status = Status { heard, heard_at, now, tx, ..Status::default() };
            let words = self.rx.report(&mut status);
            framer.make(&Report::Status(status), words);
        } else {
            return false;
        }
        true
    }
}
