//! What a board remembers for `busctl bridge log`, and tells a debug probe through `defmt`.

use core::fmt;

use heapless::{HistoryBuf, Vec};
use serde::{Deserialize, Serialize};

use crate::protocol::LOG_LENGTH;

/// Something that happened on a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Event {
    /// It was powered up or reset.
    Started,
    /// It started after its watchdog had found it hung.
    StartedByWatchdog,
    /// A host began to use its lines.
    HostBegan,
    /// That host said goodbye.
    HostLeft,
    /// That host fell silent.
    HostSilent,
    /// Bytes from the host made no frame.
    BadFrame,
    /// A word for this transmit channel was refused.
    Refused(u8),
    /// A word on this transmit channel started late.
    Late(u8),
    /// Traffic on this receive channel was lost.
    Overflow(u8),
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started => f.write_str("started"),
            Self::StartedByWatchdog => f.write_str("started again by the watchdog, after a hang"),
            Self::HostBegan => f.write_str("a host began to use the lines"),
            Self::HostLeft => f.write_str("the host left"),
            Self::HostSilent => f.write_str("the host was silent for a second; all lines are at null"),
            Self::BadFrame => f.write_str("a frame from the host was damaged"),
            Self::Refused(channel) => {
                write!(f, "tx{channel}: a word found the queue full or the channel off")
            }
            Self::Late(channel) => write!(f, "tx{channel}: a word started late"),
            Self::Overflow(channel) => {
                write!(f, "rx{channel}: traffic came faster than it was taken, and was lost")
            }
        }
    }
}

/// Trouble that comes with every word is noted once in this many microseconds; the counters have the rest.
const REPEAT_MICROS: u64 = 10_000_000;

#[derive(Default)]
pub(crate) struct Log(HistoryBuf<(u64, Event), LOG_LENGTH>);

impl Log {
    pub fn note(&mut self, now: u64, event: Event) {
        #[cfg(feature = "defmt")]
        defmt::info!("{}", event);
        self.0.write((now, event));
    }

    pub fn note_trouble(&mut self, now: u64, event: Event) {
        if !self.0.iter().any(|&(time, earlier)| earlier == event && now < time + REPEAT_MICROS) {
            self.note(now, event);
        }
    }

    pub fn entries(&self) -> Vec<(u64, Event), LOG_LENGTH> {
        self.0.oldest_ordered().copied().collect()
    }
}
