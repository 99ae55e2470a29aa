//! UDP datagrams, cut into frames and put together again.

use std::net::Ipv4Addr;

use etherparse::{UdpHeader, UdpHeaderSlice};

use crate::size::{self, MAX_MESSAGE, UDP_HEADER};
use crate::{Frame, Header, SequenceNumber};

/// Each of a VL's four sub-VLs can have one datagram under way.
const MAX_PARTIAL: usize = 4;
/// The longest wait between two fragments: four sub-VLs at the largest BAG, twice over.
const FRAGMENT_TIMEOUT: u64 = 1_024_000_000;

/// A message with its UDP ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datagram<'a> {
    /// The UDP source port.
    pub source_port: u16,
    /// The UDP destination port.
    pub destination_port: u16,
    /// The message.
    pub payload: &'a [u8],
}

impl<'a> Datagram<'a> {
    /// Reads a whole datagram, if its length field is right. AFDX does not use the UDP checksum.
    pub fn parse(data: &'a [u8]) -> Option<Self> {
        let length = UdpHeaderSlice::from_slice(data).ok()?.length();
        Self::start(data).filter(|_| usize::from(length) == data.len())
    }

    /// Reads the ports from a first fragment, and as much of the message as it holds.
    pub fn start(data: &'a [u8]) -> Option<Self> {
        let udp = UdpHeaderSlice::from_slice(data).ok()?;
        Some(Self {
            source_port: udp.source_port(),
            destination_port: udp.destination_port(),
            payload: &data[UDP_HEADER..],
        })
    }

    /// The offset of the fragment that follows the one at `offset`, if there is one. The first is at 0.
    pub fn next_offset(&self, offset: u16, lmax: usize) -> Option<u16> {
        let remaining = self.length().saturating_sub(offset.into());
        let taken = size::next_fragment(remaining, lmax);
        (taken < remaining).then_some(offset + taken as u16)
    }

    /// Writes to `out` the frame that starts at `header.fragment_offset`.
    ///
    /// # Panics
    /// If that is neither 0 nor from [`Datagram::next_offset`].
    pub fn emit(&self, header: Header, lmax: usize, number: SequenceNumber, out: &mut Vec<u8>) {
        let next = self.next_offset(header.fragment_offset, lmax);
        let (start, end) = (usize::from(header.fragment_offset), next.map_or(self.length(), usize::from));
        let (source_port, destination_port) = (self.source_port, self.destination_port);
        let udp =
            UdpHeader { source_port, destination_port, length: self.length() as u16, checksum: 0 }.to_bytes();
        let udp: &[u8] = if start == 0 { &udp } else { &[] };
        let data = &self.payload[start.saturating_sub(UDP_HEADER)..end - UDP_HEADER];
        Header { more_fragments: next.is_some(), ..header }.emit(&[udp, data], number, out);
    }

    fn length(&self) -> usize {
        UDP_HEADER + self.payload.len()
    }
}

/// Why a fragment was of no use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the fragment continues no datagram, or makes it too long")]
pub struct ReassemblyError;

#[derive(Debug, Default)]
struct Partial {
    key: Option<(Ipv4Addr, Ipv4Addr, u16)>,
    last_heard: u64,
    data: Vec<u8>,
}

/// Joins the fragments of one VL, which arrive in order, in bounded memory.
#[derive(Debug, Default)]
pub struct Reassembly {
    partial: [Partial; MAX_PARTIAL],
}

impl Reassembly {
    /// Takes a frame, and returns the IP data that it completes.
    pub fn push<'a>(&'a mut self, now: u64, frame: &Frame<'a>) -> Result<Option<&'a [u8]>, ReassemblyError> {
        let header = &frame.header;
        let offset = usize::from(header.fragment_offset);
        if offset == 0 && !header.more_fragments {
            return Ok(Some(frame.data));
        }
        let key = Some((header.source, header.destination, header.identification));
        // A first fragment restarts its own place, or else takes a free one, or else the oldest.
        let partial = self.partial.iter_mut().min_by_key(|p| (p.key != key, p.key.is_some(), p.last_heard));
        let partial = partial.ok_or(ReassemblyError)?;
        if offset == 0 {
            partial.data.clear();
        } else if partial.key != key {
            return Err(ReassemblyError);
        } else if now.saturating_sub(partial.last_heard) > FRAGMENT_TIMEOUT {
            partial.key = None;
            return Err(ReassemblyError);
        }
        if offset != partial.data.len() || offset + frame.data.len() > MAX_MESSAGE + UDP_HEADER {
            return Err(ReassemblyError);
        }
        partial.data.extend_from_slice(frame.data);
        partial.last_heard = now;
        partial.key = key.filter(|_| header.more_fragments);
        Ok((!header.more_fragments).then_some(&partial.data))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::frame::tests::SAMPLE;

    fn cut(payload: &[u8], lmax: usize) -> Vec<Vec<u8>> {
        let datagram = Datagram { source_port: 1, destination_port: 2, payload };
        let (mut frames, mut next) = (Vec::new(), Some(0));
        while let Some(fragment_offset) = next {
            let mut out = Vec::new();
            datagram.emit(Header { fragment_offset, ..SAMPLE }, lmax, SequenceNumber(1), &mut out);
            next = datagram.next_offset(fragment_offset, lmax);
            frames.push(out);
        }
        frames
    }

    fn join<'a>(frames: impl IntoIterator<Item = (u64, &'a Vec<u8>)>) -> Vec<Vec<u8>> {
        let mut reassembly = Reassembly::default();
        let whole = |(now, bytes): (u64, &Vec<u8>)| {
            let data = reassembly.push(now, &Frame::parse(bytes).unwrap()).ok()??;
            Some(Datagram::parse(data)?.payload.to_vec())
        };
        frames.into_iter().filter_map(whole).collect()
    }

    #[test]
    fn a_lost_or_late_fragment_delivers_nothing() {
        let frames = cut(&[7; 4000], 1518);
        assert_eq!(join([(0, &frames[0]), (1, &frames[1]), (2, &frames[2])]), [[7; 4000]]);
        assert!(join([(0, &frames[0]), (1, &frames[2])]).is_empty());
        assert!(join([(0, &frames[1]), (1, &frames[2])]).is_empty());
        assert!(join([(0, &frames[0]), (1, &frames[1]), (2_000_000_000, &frames[2])]).is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn fragments_fit_lmax_and_join_again(length in 1..=MAX_MESSAGE, lmax in size::FRAME) {
            let payload: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
            let frames = cut(&payload, lmax);
            prop_assert!(frames.iter().all(|frame| (64..=lmax).contains(&(frame.len() + 4))));
            prop_assert!(frames.iter().map(|frame| frame.len() + 4).eq(size::frames(length, lmax)));
            prop_assert_eq!(join(frames.iter().map(|frame| (0, frame))), [payload]);
        }
    }
}
