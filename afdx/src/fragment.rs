//! Putting the fragments of a datagram together again.

use std::net::Ipv4Addr;

use crate::size::{MAX_MESSAGE, UDP_HEADER};
use crate::{Frame, Header};

/// Each of a VL's four sub-VLs can have one datagram under way.
const MAX_PARTIAL: usize = 4;
/// The longest wait between two fragments: four sub-VLs at the largest BAG, twice over.
const FRAGMENT_TIMEOUT: u64 = 1_024_000_000;

/// Why a fragment was of no use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the fragment continues no datagram, or makes it too long")]
pub struct ReassemblyError;

type Key = Option<(Ipv4Addr, Ipv4Addr, u16)>;

fn key(header: &Header) -> Key {
    Some((header.source, header.destination, header.identification))
}

#[derive(Debug, Default)]
struct Partial {
    key: Key,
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
        if !header.is_fragment() {
            return Ok(Some(frame.data));
        }
        if !self.fits(now, frame) {
            return Err(ReassemblyError);
        }
        let partial = &mut self.partial[self.place(header)];
        partial.data.truncate(header.fragment_offset.into());
        partial.data.extend_from_slice(frame.data);
        partial.last_heard = now;
        partial.key = key(header).filter(|_| header.more_fragments);
        Ok((!header.more_fragments).then_some(&partial.data))
    }

    /// A datagram's own place, or else a free one, or else the oldest.
    fn place(&self, header: &Header) -> usize {
        let rank =
            |partial: &Partial| (partial.key != key(header), partial.key.is_some(), partial.last_heard);
        (0..MAX_PARTIAL).min_by_key(|&place| rank(&self.partial[place])).unwrap_or(0)
    }

    /// Whether a frame begins a datagram, or continues one in time and without making it too long.
    pub(crate) fn fits(&self, now: u64, Frame { header, data, .. }: &Frame<'_>) -> bool {
        let offset = usize::from(header.fragment_offset);
        let continues = |partial: &Partial| {
            let in_time = now.saturating_sub(partial.last_heard) <= FRAGMENT_TIMEOUT;
            partial.key == key(header) && partial.data.len() == offset && in_time
        };
        offset + data.len() <= MAX_MESSAGE + UDP_HEADER && (offset == 0 || self.partial.iter().any(continues))
    }

    pub(crate) fn holds(&self, header: &Header) -> bool {
        self.partial.iter().any(|partial| partial.key == key(header))
    }

    /// Whether a first fragment would take the place of an unfinished datagram.
    pub(crate) fn would_abandon(&self, header: &Header) -> bool {
        self.partial[self.place(header)].key.is_some()
    }

    pub(crate) fn discard(&mut self, header: &Header) {
        self.partial
            .iter_mut()
            .for_each(|partial| partial.key = partial.key.filter(|&own| Some(own) != key(header)));
    }

    /// When each datagram that can no longer be finished was last heard of.
    pub(crate) fn overdue(&self, now: u64) -> impl Iterator<Item = u64> {
        let unfinished = self.partial.iter().filter(|partial| partial.key.is_some());
        unfinished
            .map(|partial| partial.last_heard)
            .filter(move |&time| now.saturating_sub(time) > FRAGMENT_TIMEOUT)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::frame::tests::SAMPLE;
    use crate::{Cut, Datagram, SequenceNumber, Transport, size};

    fn cut(payload: &[u8], lmax: usize) -> Vec<Vec<u8>> {
        let datagram = Datagram { transport: Transport::Udp { source: 1, destination: 2 }, payload };
        let (mut frames, mut next) = (Vec::new(), Some(0));
        while let Some(offset) = next {
            let (cut, mut out) =
                (Cut { identification: 0, offset, lmax, number: SequenceNumber(1) }, Vec::new());
            datagram.emit(SAMPLE, cut, &mut out);
            next = cut.next_offset(payload.len());
            frames.push(out);
        }
        frames
    }

    fn join<'a>(frames: impl IntoIterator<Item = (u64, &'a Vec<u8>)>) -> Vec<Vec<u8>> {
        let mut reassembly = Reassembly::default();
        let whole = |(now, bytes): (u64, &Vec<u8>)| {
            let data = reassembly.push(now, &Frame::parse(bytes).unwrap()).ok()??;
            Some(Datagram::parse(Header::UDP, data).ok()?.payload.to_vec())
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
