//! A board as its own program sees it: bytes in, bytes out, and a poll.

use embedded_hal::digital::OutputPin;

use crate::frame::{Deframer, Framer};
use crate::protocol::CHANNELS;
use crate::service::Service;
use crate::{Channel, Event, Receiver, Transmitter};

/// [`Board::poll`] must be called this often.
pub const POLL_MICROS: u64 = 1_000;

/// All that a bridge does. Times are microseconds since it started.
pub struct Board<T, S, R> {
    service: Service<T, S, R>,
    deframer: Deframer,
    framer: Framer,
    /// How much of the latest frame has been sent.
    sent: usize,
}

impl<T: Transmitter, S: OutputPin, R: Receiver> Board<T, S, R> {
    /// Starts with every channel off. An `emulated` board says so to its host, which then takes it for no real port.
    pub fn new(channels: [Channel<T, S, R>; CHANNELS], emulated: bool) -> Self {
        Self {
            service: Service::new(channels, emulated),
            deframer: Deframer::default(),
            framer: Framer::new(0),
            sent: 0,
        }
    }

    /// Adds to its log.
    pub fn note(&mut self, now: u64, event: Event) {
        self.service.log.note(now, event);
    }

    /// Takes bytes from the host.
    pub fn receive(&mut self, now: u64, mut bytes: &[u8]) {
        while let Some(frame) = self.deframer.next(&mut bytes) {
            match &frame {
                Ok(frame) => self.service.obey(now, frame),
                Err(_) => self.service.log.note_trouble(now, Event::BadFrame),
            }
        }
    }

    /// Feeds the transmitters and reads the receivers.
    pub fn poll(&mut self, now: u64) {
        self.service.poll(now);
    }

    /// The bytes that wait to go to the host. Say with [`Board::sent`] how many went.
    pub fn output(&mut self, now: u64) -> &[u8] {
        if self.sent == self.framer.frame().len() && self.service.report(now, &mut self.framer) {
            self.sent = 0;
        }
        &self.framer.frame()[self.sent..]
    }

    /// Learns that `count` bytes of [`Board::output`] are on their way.
    pub fn sent(&mut self, count: usize) {
        self.sent = (self.sent + count).min(self.framer.frame().len());
    }
}
