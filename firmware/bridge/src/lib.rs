//! The ARINC 429 bridge: what a board does, and what it and its host say to each other.
//!
//! It does no I/O and reads no clock. A board's own program gives a [`Board`] its lines, the bytes from the host and
//! the time in microseconds. The host's driver uses [`protocol`] and [`frame`] from the other side.
#![no_std]

mod board;
pub mod frame;
pub mod identity;
mod line;
mod log;
pub mod protocol;
mod rx;
mod service;
mod tx;

pub use board::{Board, POLL_MICROS};
pub use line::{Channel, Overrun, Receiver, Transmitter};
pub use log::Event;
