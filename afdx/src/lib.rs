//! AFDX (ARINC 664 part 7) frames and end-system logic.
//!
//! Nothing here does I/O or reads a clock: times are arguments, in nanoseconds. Frames are given without
//! their FCS, as a raw socket and a capture hold them.
//!
//! An [`EndSystem`] has ports. Beneath them are a [`VlSender`] or a [`VlReceiver`] for each [`VirtualLink`], which
//! also serve by themselves. A [`Switch`] polices traffic, and an [`analysis::Analyser`] finds what is wrong with it.

pub mod analysis;
mod checks;
mod datagram;
mod end_system;
mod fragment;
mod frame;
mod link;
mod queue;
mod receiver;
mod sender;
mod sequence;
mod shaper;
pub mod size;
mod status;
mod switch;
pub mod view;

pub use checks::{Integrity, Redundancy};
pub use datagram::{Cut, Datagram, DatagramError, Service, Transport};
pub use end_system::{EndSystem, Message, PortMode, RxPort, SendError, TxPort};
pub use fragment::{Reassembly, ReassemblyError};
pub use frame::{Frame, FrameError, Header, Network};
pub use link::{BAGS, MAC_CONSTANT, MAX_JITTER, VirtualLink, jitter_bound};
pub use queue::{Overflow, PortQueue};
pub use receiver::{Counters, Fate, VlReceiver};
pub use sender::{SUB_VLS, VlSender};
pub use sequence::SequenceNumber;
pub use shaper::Shaper;
pub use status::FunctionalStatus;
pub use switch::{Dropped, Policing, Switch, TokenBucket};
