//! The host's side of the ARINC 429 bridge: the `bridge:` port, and what it takes to look after a board.

mod bootsel;
mod clock_map;
mod device;
mod emulated;
mod error;
mod image;
mod link;
mod port;
mod pty;
mod selftest;
mod session;

pub use avbus_bridge::protocol::CHANNELS;

pub use self::bootsel::{bootsel_drives, flash};
pub use self::device::{Attached, attached, find};
pub use self::emulated::{Cable, EmulatedBoard, Unconnected, emulated_boards};
pub use self::error::BridgeError;
pub use self::image::Image;
pub use self::link::Link;
pub use self::port::Bridge;
pub use self::pty::{Pty, emulate};
pub use self::selftest::LoopResult;
pub use self::session::{LEAD, Losses, Session};
