//! What is checked and counted for one VL on one network.

use super::dissect::Seen;
use super::{Gaps, Numbering, Silence, widened};
use crate::{BAGS, Frame, Header, Reassembly, SequenceNumber, TokenBucket, VirtualLink};

pub(super) const INCOMPLETE: &str = "a datagram is incomplete";
/// A sender's crystal and a capture's may differ by one part in this many, which must not add up to a defect.
const CLOCK_TOLERANCE: u64 = 5_000;

/// One VL on one network.
#[derive(Debug)]
pub struct Lane {
    /// How many frames it brought.
    pub frames: u64,
    /// Their bytes, with the FCS.
    pub bytes: u64,
    /// The shortest and the longest of them.
    pub lengths: Option<(usize, usize)>,
    /// The times between them.
    pub gaps: Gaps,
    /// Their sequence numbers.
    pub numbering: Numbering,
    bucket: TokenBucket,
    /// One for each legal BAG, until the traffic breaks it.
    trials: [Option<TokenBucket>; BAGS.len()],
    pub(super) silence: Silence,
    reassembly: Reassembly,
    /// Datagrams whose fragments are passed over: they were reported, or the capture has not got all of them.
    spoiled: [Option<u16>; 4],
    has_begun_a_datagram: bool,
    /// How many datagrams were passed over since they began before the capture.
    begun_earlier: usize,
}

fn cost(bag: u64) -> u64 {
    bag - bag / CLOCK_TOLERANCE
}

impl Lane {
    pub(super) fn new(link: &VirtualLink) -> Self {
        let bucket = |bag| TokenBucket::new(cost(bag), link.max_jitter);
        Self {
            frames: 0,
            bytes: 0,
            lengths: None,
            gaps: Gaps::default(),
            numbering: Numbering::default(),
            bucket: bucket(link.bag),
            trials: BAGS.map(|bag| Some(bucket(bag))),
            silence: Silence::default(),
            reassembly: Reassembly::default(),
            spoiled: [None; 4],
            has_begun_a_datagram: false,
            begun_earlier: 0,
        }
    }

    pub(super) fn count(&mut self, time: u64, length: usize, statistics: bool) {
        (self.frames, self.bytes) = (self.frames + 1, self.bytes + length as u64);
        self.lengths = widened(self.lengths, length);
        if statistics {
            self.gaps.tick(time);
            for (trial, bag) in self.trials.iter_mut().zip(BAGS) {
                trial.take_if(|bucket| !bucket.take(time, cost(bag)));
            }
        }
    }

    /// Whether the BAG allows a frame now.
    pub(super) fn admit(&mut self, time: u64, bag: u64) -> bool {
        self.bucket.take(time, cost(bag))
    }

    /// Whether it has kept to the legal BAG at this place in [`BAGS`].
    pub(super) fn has_kept_to(&self, place: usize) -> bool {
        self.trials[place].is_some()
    }

    /// Returns the kind of defect in the frame's number, and what it is.
    pub(super) fn check_number(&mut self, seen: &Seen<'_>) -> Option<(&'static str, &'static str)> {
        match seen.number {
            Some(number) if seen.has_trailer => return self.numbering.take_doubtful(number),
            Some(number) => return self.numbering.take(number),
            None if seen.unnumbered => self.numbering.take_none(),
            None => self.numbering.take_unknown(),
        }
        None
    }

    /// Since when each datagram that will not be completed is overdue.
    pub(super) fn abandoned(&self, now: u64) -> impl Iterator<Item = u64> {
        self.reassembly.overdue(now)
    }

    pub(super) fn spoil(&mut self, header: &Header) {
        if header.is_fragment() {
            self.reassembly.discard(header);
            self.spoiled.rotate_right(1);
            self.spoiled[0] = Some(header.identification).filter(|_| header.more_fragments);
        }
    }

    /// Returns the IP data that the frame completes. A broken datagram is reported once.
    pub(super) fn reassemble<'a>(
        &'a mut self,
        time: u64,
        seen: &Seen<'a>,
        found: &mut impl FnMut(&'static str, &'static str),
    ) -> Option<&'a [u8]> {
        let header = seen.header;
        let is_first = header.fragment_offset == 0;
        let spoiled =
            self.spoiled.iter_mut().find(|id| **id == Some(header.identification)).and_then(Option::take);
        // The capture may have begun in the middle of a datagram on each sub-VL.
        let just_begun = !is_first
            && spoiled.is_none()
            && self.begun_earlier < self.spoiled.len()
            && (!self.has_begun_a_datagram
                || self.frames <= self.spoiled.len() as u64 && !self.reassembly.holds(&header));
        self.begun_earlier += usize::from(just_begun);
        self.has_begun_a_datagram |= is_first;
        if !seen.data_is_whole || !is_first && (spoiled.is_some() || just_begun) {
            self.spoil(&header);
            return None;
        }
        let frame = Frame { header, data: seen.data, sequence_number: SequenceNumber::RESET };
        if !self.reassembly.fits(time, &frame) {
            found("fragment", "a fragment is out of place");
            self.spoil(&header);
            return None;
        }
        if is_first && header.more_fragments && self.reassembly.would_abandon(&header) {
            found("fragment", INCOMPLETE);
        }
        self.reassembly.push(time, &frame).ok().flatten()
    }
}
