//! The sizes of frames, and what fits in them.

use std::ops::RangeInclusive;

/// The two addresses and the EtherType.
pub const ETHERNET_HEADER: usize = 14;
pub(crate) const IP_HEADER: usize = 20;
/// The size of a UDP header.
pub const UDP_HEADER: usize = 8;
const SEQUENCE_NUMBER: usize = 1;
/// Preamble, start delimiter and the gap after a frame.
const LINE_OVERHEAD: usize = 20;
const IP_OVERHEAD: usize = ETHERNET_HEADER + IP_HEADER + SEQUENCE_NUMBER + FCS;

/// The frame check sequence, which Lmax counts and a socket does not see.
pub const FCS: usize = 4;
/// The legal frame lengths, with the FCS.
pub const FRAME: RangeInclusive<usize> = 64..=1518;
/// What a frame adds to a message: headers, sequence number and FCS.
pub const OVERHEAD: usize = IP_OVERHEAD + UDP_HEADER;
/// The largest message that needs no more than a frame of the least length.
pub const PADDED_MESSAGE: usize = *FRAME.start() - OVERHEAD;
/// The largest queuing or SAP message.
pub const MAX_MESSAGE: usize = 8192;

/// How many of the `remaining` bytes of a UDP datagram the next frame takes, for a legal `lmax`.
pub fn next_fragment(remaining: usize, lmax: usize) -> usize {
    let room = lmax - IP_OVERHEAD;
    // IP counts fragment offsets in units of eight bytes.
    if remaining <= room { remaining } else { room & !7 }
}

/// The lengths, with FCS, of the frames that carry a message of `size` bytes, for a legal `lmax`.
pub fn frames(size: usize, lmax: usize) -> impl Iterator<Item = usize> {
    let mut remaining = size + UDP_HEADER;
    std::iter::from_fn(move || {
        let taken = next_fragment(remaining, lmax);
        remaining -= taken;
        (taken > 0).then_some((taken + IP_OVERHEAD).max(*FRAME.start()))
    })
}

/// How long a frame of `length` bytes, with FCS, occupies a link of `bit_rate` bit/s, in nanoseconds.
pub fn line_nanos(length: usize, bit_rate: u64) -> u64 {
    on_line(length) * 8_000_000_000 / bit_rate
}

/// How many bytes of a link a frame of `length` bytes, with FCS, takes.
pub fn on_line(length: usize) -> u64 {
    (length + LINE_OVERHEAD) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_sizes() {
        assert!(frames(1, 64).eq([64]));
        assert!(frames(17, 64).eq([64]));
        assert!(frames(1471, 1518).eq([1518]));
        assert!(frames(1472, 1518).eq([1511, 64]));
        assert_eq!(frames(8192, 1518).count(), 6);
        assert_eq!(line_nanos(64, 100_000_000), 6_720);
    }
}
