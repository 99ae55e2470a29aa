//! What a board must provide for each channel.

use avbus_arinc429::{Edge, Symbols};

/// The two logic pins of a line driver, with a timer of their own.
pub trait Transmitter {
    /// Whether [`Transmitter::play`] can take the longest word.
    fn has_room(&self) -> bool;

    /// Plays `symbols` of `half_bit` nanoseconds each, after those given before, from the board's time `start` in
    /// nanoseconds. Returns how much later it will really start.
    fn play(&mut self, start: u64, half_bit: u32, symbols: &Symbols) -> u64;
}

/// Edges came faster than they were taken, and some are lost.
#[derive(Clone, Copy, Debug)]
pub struct Overrun;

/// The two logic pins of a line receiver, with a memory of their changes.
pub trait Receiver {
    /// The changes since the last call, up to `now` at least, in two parts as a ring holds them.
    /// After an overrun they are lost.
    fn edges(&mut self, now: u64) -> Result<[&[Edge]; 2], Overrun>;
}

/// The hardware of one transmit channel and one receive channel.
pub struct Channel<T, S, R> {
    /// The line driver's data pins.
    pub transmitter: T,
    /// Its slope pin, high for the fast edges of high speed.
    pub slope: S,
    /// The line receiver's pins.
    pub receiver: R,
}
