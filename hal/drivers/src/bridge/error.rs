//! Why a board cannot be used.

use std::io;

use avbus_bridge::protocol::VERSION;

/// Why a bridge cannot be opened, or can no longer be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BridgeError {
    /// The user may not open its device.
    #[error("permission denied\n  hint: join the group that owns the device, which is `dialout` on Debian")]
    Permission,
    /// Another program has it.
    #[error("another program is using it\n  hint: one bench has a whole board; stop that one first")]
    Busy,
    /// Its device cannot be opened for another reason.
    #[error("it cannot be opened as a serial port: {0}")]
    Open(io::Error),
    /// Nothing answered the greeting.
    #[error("no bridge answers there\n  hint: `busctl bridge list` shows the boards that have the firmware")]
    NoBridge,
    /// Its firmware has this other version of the protocol.
    #[error(
        "its firmware speaks version {0} of the protocol, and this avbus speaks {VERSION}\n  \
         hint: build this avbus's firmware, and `busctl bridge flash` it"
    )]
    Version(u16),
    /// Its device is gone.
    #[error("the bridge was unplugged: {0}")]
    Unplugged(io::Error),
    /// It has stopped answering.
    #[error("the bridge has not answered for half a second")]
    Silent,
    /// It receives more than it can report.
    #[error("the bridge cannot keep up with its receivers\n  hint: look for noise on a line")]
    Swamped,
    /// It has ended the session.
    #[error("the bridge has stopped its lines: it was reset, or heard nothing from the bench for a second")]
    SessionOver,
    /// Waiting for it failed.
    #[error("{0}")]
    Clock(io::Error),
}
