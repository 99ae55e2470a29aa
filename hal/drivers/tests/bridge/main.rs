//! The host's session and the board's logic, joined in virtual time by a serial cable that the test can harm.

mod damage;
mod timing;

use std::collections::VecDeque;

use avbus_arinc429::{Signal, Speed, Word};
use avbus_drivers::bridge::{BridgeError, CHANNELS, EmulatedBoard, LEAD, Session, emulated_boards};

const US: u64 = 1_000;
const MS: u64 = 1_000_000;
const SLOT: u64 = 360 * US;
const STEP: u64 = 100 * US;
/// The board started this long before the host, which makes its 32-bit microseconds wrap within the first second.
const HEAD_START: u64 = (1 << 32) * US - 500 * MS;

type Harm = Box<dyn FnMut(&mut Vec<u8>)>;

/// One direction of the cable.
struct Pipe {
    bytes: VecDeque<(u64, Vec<u8>)>,
    harm: Harm,
}

impl Pipe {
    fn new() -> Self {
        Self { bytes: VecDeque::new(), harm: Box::new(|_| ()) }
    }

    fn put(&mut self, arrival: u64, mut bytes: Vec<u8>) {
        (self.harm)(&mut bytes);
        self.bytes.push_back((arrival, bytes));
    }

    fn take(&mut self, now: u64) -> Vec<u8> {
        std::iter::from_fn(|| self.bytes.pop_front_if(|(time, _)| *time <= now))
            .flat_map(|piece| piece.1)
            .collect()
    }
}

struct Rig {
    now: u64,
    session: Session,
    board: EmulatedBoard,
    /// How much faster the board's clock runs.
    drift: f64,
    to_board: Pipe,
    to_host: Pipe,
    host_sleeps: bool,
    /// How long the host takes to read each frame, and when it can take the next.
    usb_pause: u64,
    usb_free: u64,
    random: fastrand::Rng,
    /// How many words were given to each channel.
    given: u32,
}

impl Rig {
    fn unready() -> Self {
        Self {
            now: 0,
            session: Session::new(u32::MAX - 100),
            board: emulated_boards(1).remove(0),
            drift: 0.0,
            to_board: Pipe::new(),
            to_host: Pipe::new(),
            host_sleeps: false,
            usb_pause: 0,
            usb_free: 0,
            random: fastrand::Rng::with_seed(1),
            given: 0,
        }
    }

    /// With every channel on at high speed.
    fn new() -> Self {
        let mut rig = Self::unready();
        rig.run(50 * MS).unwrap();
        assert!(rig.session.is_ready());
        (rig.session.speeds.tx, rig.session.speeds.rx) =
            ([Some(Speed::HIGH); CHANNELS], [Some(Speed::HIGH); CHANNELS]);
        rig
    }

    fn board_micros(&self, host: u64) -> u64 {
        (HEAD_START + host).saturating_add_signed((host as f64 * self.drift) as i64) / US
    }

    fn step(&mut self) -> Result<(), BridgeError> {
        self.now += STEP;
        let (now, micros) = (self.now, self.board_micros(self.now));
        self.board.receive(micros, &self.to_board.take(now));
        if now.is_multiple_of(MS) {
            self.board.poll(micros);
        }
        while now >= self.usb_free
            && let output @ [_, ..] = self.board.output(micros)
        {
            let count = output.len();
            self.to_host.put(now + self.random.u64(1..MS), output.into());
            self.board.sent(count);
            self.usb_free = now + self.usb_pause;
        }
        if !self.host_sleeps {
            self.session.receive(now, &self.to_host.take(now))?;
            self.session.take_turn(now)?;
            if !self.session.output().is_empty() {
                self.to_board.put(now + self.random.u64(1..MS), std::mem::take(self.session.output()));
            }
        }
        Ok(())
    }

    fn run(&mut self, duration: u64) -> Result<(), BridgeError> {
        (0..duration / STEP).try_for_each(|_| self.step())
    }

    /// Gives every channel its next [`numbered`] word.
    fn give(&mut self, time: u64) {
        (0..CHANNELS).for_each(|channel| self.session.send(channel, time, numbered(channel, self.given)));
        self.given += 1;
    }

    /// Sends words `spacing` apart for `duration`, each with its lead.
    fn stream(&mut self, spacing: u64, duration: u64) -> Result<(), BridgeError> {
        for time in (self.now + LEAD..self.now + LEAD + duration).step_by(spacing as usize) {
            while self.now + LEAD < time {
                self.step()?;
            }
            self.give(time);
        }
        Ok(())
    }

    /// The numbers of the words that a channel has received. Asserts that each was sent there, and in that order.
    fn numbers(&mut self, channel: usize) -> Vec<u32> {
        let words: Vec<_> = self.session.received(channel).drain(..).map(|(_, signal)| signal).collect();
        let numbers: Vec<_> = words.iter().map(|signal| signal.word.field(11..=29)).collect();
        assert!(words.iter().zip(&numbers).all(|(&word, &number)| word == numbered(channel, number)));
        assert!(numbers.is_sorted_by(|a, b| a < b) && numbers.last() < Some(&self.given));
        numbers
    }
}

fn numbered(channel: usize, number: u32) -> Signal {
    let word = Word::from_wire(number.wrapping_mul(0x9E37_79B9)).with_sdi(channel as u8);
    word.with_field(11..=29, number).with_odd_parity().into()
}
