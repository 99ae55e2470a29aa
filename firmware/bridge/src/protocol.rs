//! The messages between a host and a board. Times are the board's, in microseconds since it started.
//!
//! Nothing is sent twice, since a late word is a wrong one. Instead every counter runs from the last `Hello`, so that
//! the next message that arrives shows what was lost.

use avbus_arinc429::{Flaws, Signal, Speed, Word};
use heapless::Vec;
use serde::{Deserialize, Serialize};

use crate::{Event, frame::Message};

/// Changes with any message but the two `Hello`s, which never change.
pub const VERSION: u16 = 1;
/// How many transmit channels there are, and how many receive channels.
pub const CHANNELS: usize = 4;
/// How many words can wait on a board for one transmit channel.
pub const QUEUE: usize = 128;
/// The most words in one frame.
pub const BATCH: usize = 16;
/// How many events a board remembers.
pub const LOG_LENGTH: usize = 32;
/// A board that hears nothing for this long stops sending.
pub const SILENCE_MICROS: u64 = 1_000_000;
/// A word that starts later than this after its time is reported.
pub const PUNCTUAL_MICROS: u32 = 10;
/// The speeds of a channel in bit/s. Edges are timed to a microsecond, which is too coarse for more.
pub const SPEEDS: core::ops::RangeInclusive<u32> = 1_000..=125_000;

/// A word to send, or one that was received.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimedWord {
    /// Its channel.
    pub channel: u8,
    /// The low bits of the time at which its first bit starts.
    #[serde(with = "postcard::fixint::le")]
    time: u32,
    #[serde(with = "postcard::fixint::le")]
    word: u32,
    flaws: Option<Flaws>,
}

impl TimedWord {
    /// Makes one. Of its `time`, 32 bits are kept.
    pub fn new(channel: u8, time: u64, Signal { word, flaws }: Signal) -> Self {
        let flaws = (flaws != Flaws::default()).then_some(flaws);
        Self { channel, time: time as u32, word: word.to_wire(), flaws }
    }

    /// When its first bit starts, which must be within half an hour of `near`.
    pub fn time(&self, near: u64) -> u64 {
        widen(self.time, near)
    }

    /// The word and its flaws.
    pub fn signal(&self) -> Signal {
        Signal { word: Word::from_wire(self.word), flaws: self.flaws.unwrap_or_default() }
    }
}

/// The speed of each channel that is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speeds {
    /// Of the transmit channels.
    pub tx: [Option<Speed>; CHANNELS],
    /// Of the receive channels.
    pub rx: [Option<Speed>; CHANNELS],
}

/// From the host to the board.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Begins a session: every channel is off, and every queue and counter empty.
    Hello,
    /// Keeps the session alive, and says which channels are on, so that none depends on another having arrived.
    /// The words to send follow it, those of one channel in the order of their times.
    Traffic(Speeds),
    /// Asks for [`Report::Log`].
    Log,
    /// Ends the session. The words that are queued still go out.
    Bye,
}

/// From the board to the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to put the log on")]
pub enum Report {
    /// Answers [`Request::Hello`].
    Hello {
        /// The board's [`VERSION`].
        version: u16,
        /// The sequence number of that request.
        answers: u32,
        /// Whether it has no real lines.
        emulated: bool,
    },
    /// Comes every millisecond of a session, and sooner when it is full. Received words follow it.
    Status(Status),
    /// The latest events with their times, the oldest first.
    Log(Vec<(u64, Event), LOG_LENGTH>),
    /// Answers a request outside a session.
    NoSession,
}

impl Message for Request {
    const MARK: u8 = b'>';
}

impl Message for Report {
    const MARK: u8 = b'<';
}

/// How a board is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// The sequence number of the latest request.
    pub heard: u32,
    /// When that came.
    pub heard_at: u64,
    /// When this was made.
    pub now: u64,
    /// Every word that began before this time has been reported, or counted as lost.
    pub settled: u64,
    /// The transmit channels.
    pub tx: [TxStatus; CHANNELS],
    /// How many words each receive channel has reported, up to the end of this frame, or lost.
    pub rx: [u32; CHANNELS],
}

/// How a transmit channel is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TxStatus {
    /// How many words it has taken into its queue.
    pub accepted: u32,
    /// How many of them are still there.
    pub queued: u8,
    /// The sum of the delays of the words that were not [punctual](PUNCTUAL_MICROS).
    pub delays: u32,
    /// The longest of those delays since the last status.
    pub worst: u32,
}

/// The time that has these low bits and is closest to `near`.
pub(crate) fn widen(time: u32, near: u64) -> u64 {
    near.saturating_add_signed(time.wrapping_sub(near as u32).cast_signed().into())
}
