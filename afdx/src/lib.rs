//! AFDX (ARINC 664 part 7) frames and end-system logic.
//!
//! Nothing here does I/O or reads a clock: times are arguments, in nanoseconds. Frames are given without
//! their FCS, as a raw socket and a capture hold them.

mod fragment;
mod frame;
mod receive;
mod sequence;
mod shaper;
pub mod size;
mod status;

pub use fragment::{Datagram, Reassembly, ReassemblyError};
pub use frame::{Frame, FrameError, Header, Network};
pub use receive::{Integrity, Redundancy};
pub use sequence::SequenceNumber;
pub use shaper::Shaper;
pub use status::FunctionalStatus;
