//! The messages that a TCP connection has yet to take.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};

use avbus_icd::Nanos;

/// A far end that does not read must not fill the memory.
const ROOM: usize = 1 << 20;

struct Entry {
    /// How many of its bytes are still here.
    left: usize,
    is_periodic: bool,
    time: Nanos,
}

#[derive(Default)]
pub struct Outbox {
    bytes: VecDeque<u8>,
    entries: VecDeque<Entry>,
}

impl Outbox {
    /// Returns whether there was room for all of it.
    pub fn push(&mut self, time: Nanos, message: &[u8], is_periodic: bool) -> bool {
        let fits = self.bytes.len() + message.len() <= ROOM;
        if fits && !message.is_empty() {
            self.bytes.extend(message);
            self.entries.push_back(Entry { left: message.len(), is_periodic, time });
        }
        fits
    }

    /// When the oldest came.
    pub fn since(&self) -> Option<Nanos> {
        Some(self.entries.front()?.time)
    }

    /// Gives `stream` as much as it takes now.
    pub fn flush(&mut self, mut stream: impl Write) -> io::Result<()> {
        while !self.bytes.is_empty() {
            let mut taken = match stream.write(self.bytes.as_slices().0) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                taken => taken?,
            };
            self.bytes.drain(..taken);
            while let Some(entry) = self.entries.pop_front_if(|entry| entry.left <= taken) {
                taken -= entry.left;
            }
            self.entries.front_mut().into_iter().for_each(|entry| entry.left -= taken);
        }
        Ok(())
    }

    /// Gives up all of them, and returns how many were periodic and how many not.
    pub fn clear(&mut self) -> (u64, u64) {
        let periodic = self.entries.iter().filter(|entry| entry.is_periodic).count();
        let others = self.entries.len() - periodic;
        self.bytes.clear();
        self.entries.clear();
        (periodic as u64, others as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes so many bytes, three at a time.
    struct Narrow(usize, Vec<u8>);

    impl Write for Narrow {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let count = bytes.len().min(3).min(self.0);
            self.0 -= count;
            self.1.extend(&bytes[..count]);
            if count == 0 { Err(ErrorKind::WouldBlock.into()) } else { Ok(count) }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_message_waits_until_its_last_byte_is_taken() {
        let (mut outbox, mut stream) = (Outbox::default(), Narrow(7, Vec::new()));
        assert!(
            outbox.push(1, b"abcd", true) && outbox.push(2, b"efgh", false) && outbox.push(3, b"ij", true)
        );
        assert!(!outbox.push(4, &vec![0; ROOM], true));
        outbox.flush(&mut stream).unwrap();
        assert_eq!(outbox.since(), Some(2));
        stream.0 = 1;
        outbox.flush(&mut stream).unwrap();
        assert_eq!((outbox.since(), outbox.clear(), &stream.1[..]), (Some(3), (1, 0), &b"abcdefgh"[..]));
    }
}
