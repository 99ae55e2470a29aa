//! Ports and recordings: everything in avbus that touches a wire or a capture file.
//!
//! A [`Transport`] opens the ports of one scheme, such as `eth:`. Each open port is a [`Driver`].

pub mod bridge;
pub mod capture;
mod clock;
mod driver;
mod ethernet;
mod recording;
mod virtual_port;

pub use clock::Clock;
pub use driver::{Delivery, Driver, DriverError, PortRequest, Transport};
pub use ethernet::Ethernet;
pub use recording::{INLINE_SUFFIX, Recording};
pub use virtual_port::VirtualPort;
