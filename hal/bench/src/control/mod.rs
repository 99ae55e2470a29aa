//! The control socket: how `busctl` and other programs reach a running bench.
//!
//! It is a Unix socket that only its owner can open, and carries one JSON value a line. Nothing else passes between
//! the two ends, so SSH can forward it to another machine.

mod conversation;
mod listener;
mod play;
mod protocol;
mod remote;
mod server;
mod watch;

pub use self::listener::default_socket;
pub use self::remote::TrafficWatch;
pub use self::watch::{SeenPacket, SeenTraffic};
pub(crate) use self::{listener::Listener, play::Play, remote::Remote, server::Server};
