//! The bus type `ed247`: each discrete, analogue or NAD stream of an ECIC is a message, and each signal a parameter.
//!
//! A packet is the place of its message as a big-endian `u16`, and then the sample as ED-247 carries it.

#[cfg(feature = "traffic")]
pub(crate) mod protocol;
mod schema;

use crate::Stream;

/// How many bytes say which message a packet is.
const TAG: usize = 2;

/// The bus type `ed247`, of the discrete, analogue and NAD streams in an ECIC.
#[derive(Clone, Copy, Debug)]
pub struct Signals;

/// What the schema leaves in [`Bus::detail`](avbus_icd::Bus::detail).
pub(crate) struct SignalBus {
    /// For each message.
    pub streams: Vec<Stream>,
}

/// Makes `packet` the beginning of one.
pub(crate) fn start_packet(message: usize, packet: &mut Vec<u8>) {
    packet.clear();
    packet.extend_from_slice(&(message as u16).to_be_bytes());
}

/// A packet's message and sample.
pub(crate) fn split_packet(packet: &[u8]) -> Option<(usize, &[u8])> {
    packet.split_first_chunk::<TAG>().map(|(tag, sample)| (u16::from_be_bytes(*tag).into(), sample))
}
