//! One socket that a channel is received on.

use std::io;

use avbus_icd::Nanos;

use super::Arrival;
use super::sequence::Sequences;
use super::socket::{Received, Udp};
use crate::Channel;

/// About what the kernel adds to each datagram, in its count of what is queued.
const OVERHEAD: usize = 1024;
/// A flood is read in pieces of this much, so that sending goes on between them.
const READ_BUDGET: usize = 64 * OVERHEAD;

pub(super) struct Inlet {
    pub channel: usize,
    pub socket: usize,
    sequences: Sequences,
    /// How much the socket's queue holds, and how much was read since it was last empty.
    capacity: usize,
    backlog: usize,
    /// The socket's count of drops, as far as it was reported.
    drops: u32,
}

impl Inlet {
    pub fn new(channel: usize, socket: usize, capacity: usize) -> Self {
        Self { channel, socket, sequences: Sequences::default(), capacity, backlog: 0, drops: 0 }
    }

    /// If more is waiting, returns the date of the last that it read.
    pub fn read(
        &mut self,
        socket: &Udp,
        channel: &Channel,
        buffer: &mut [u8],
        mut found: impl FnMut(Arrival<'_>),
    ) -> io::Result<Option<Nanos>> {
        let budget = self.backlog + READ_BUDGET;
        while let Some(Received { date, size, segment, drops }) = socket.receive(buffer)? {
            self.note_drops(drops, &mut found);
            for datagram in buffer[..size].chunks(segment.max(1)) {
                self.take(channel, datagram, date, &mut found);
            }
            self.backlog += size + OVERHEAD;
            // Only a socket that is still readable is come back to.
            if self.backlog >= budget && socket.has_more() {
                return Ok(Some(date));
            }
        }
        // The queue may have been full, and no check must end before it knows.
        if std::mem::take(&mut self.backlog) > self.capacity / 8 {
            self.note_drops(socket.drops().unwrap_or(self.drops), &mut found);
        }
        Ok(None)
    }

    fn take(&mut self, channel: &Channel, datagram: &[u8], date: Nanos, found: &mut impl FnMut(Arrival<'_>)) {
        if let Err(cause) = channel.decode(datagram, |sample| found(Arrival::Sample(sample, date))) {
            found(Arrival::Malformed(cause));
        }
        let missing = channel.header_of(datagram).map_or(0, |header| self.sequences.missing_before(header));
        if missing > 0 {
            found(Arrival::Lost(missing));
        }
    }

    fn note_drops(&mut self, total: u32, found: &mut impl FnMut(Arrival<'_>)) {
        if let Ok(new @ 1..) = u64::try_from(total.wrapping_sub(self.drops).cast_signed()) {
            self.drops = total;
            self.sequences.excuse(new);
            found(Arrival::Lost(new));
        }
    }
}
