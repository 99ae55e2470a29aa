//! An interface that is opened through libpcap.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use pcap::{Active, Capture, Direction, Linktype, Precision};
use rustix::io::Errno;

use super::{Batch, Socket, socket};

/// Room for an oversized frame, which is for the protocol to judge.
const SNAP_LENGTH: i32 = 2048;
const BUFFER_BYTES: i32 = 16 << 20;

pub(super) struct PcapSocket {
    name: String,
    capture: Capture<Active>,
    dropped: u32,
}

/// libpcap keeps only the text of the system's error, so its own way to name that is turned back into a number.
fn io_error(error: pcap::Error) -> io::Error {
    let text = error.to_string();
    let causes = [
        ("ermission", Errno::PERM),
        ("not permitted", Errno::PERM),
        ("No such device", Errno::NODEV),
        ("is not up", Errno::NETDOWN),
        ("is down", Errno::NETDOWN),
        ("went down", Errno::NETDOWN),
        ("disappeared", Errno::NETDOWN),
        ("No buffer space", Errno::NOBUFS),
        ("temporarily unavailable", Errno::AGAIN),
    ];
    causes
        .iter()
        .find(|(words, _)| text.contains(words))
        .map_or_else(|| io::Error::other(error), |&(_, errno)| errno.into())
}

impl Socket for PcapSocket {
    fn open(name: &str, hear_outgoing: bool) -> io::Result<Self> {
        let open = || {
            let capture =
                Capture::from_device(name)?.promisc(true).immediate_mode(true).precision(Precision::Nano);
            let capture = capture.snaplen(SNAP_LENGTH).buffer_size(BUFFER_BYTES).open()?.setnonblock()?;
            capture.direction(if hear_outgoing { Direction::InOut } else { Direction::In }).map(|()| capture)
        };
        let capture = open().map_err(io_error)?;
        if capture.get_datalink() != Linktype::ETHERNET {
            return Err(io::Error::other("it is no Ethernet interface"));
        }
        Ok(Self { name: name.into(), capture, dropped: 0 })
    }

    fn send_batch<'a>(&mut self, frames: impl Iterator<Item = &'a [u8]>) -> io::Result<u64> {
        let mut dropped = 0;
        for frame in frames {
            match self.capture.sendpacket(frame).map_err(io_error) {
                Err(error) if socket::is_loss(&error) => dropped += 1,
                sent => sent?,
            }
        }
        Ok(dropped)
    }

    fn fill(&mut self, batch: &mut Batch) -> io::Result<()> {
        while !batch.is_full() {
            let packet = match self.capture.next_packet() {
                Err(pcap::Error::TimeoutExpired) => break,
                packet => packet.map_err(io_error)?,
            };
            // At this precision, the field for microseconds holds nanoseconds.
            let date = Duration::new(packet.header.ts.tv_sec as u64, packet.header.ts.tv_usec as u32);
            batch.push(date, &[packet.data]);
        }
        Ok(())
    }

    fn has_carrier(&self) -> io::Result<bool> {
        socket::has_carrier(self.as_fd(), &self.name)
    }

    fn take_drop_count(&mut self) -> io::Result<u64> {
        let total = self.capture.stats().map_err(io_error)?.dropped;
        Ok(total.wrapping_sub(std::mem::replace(&mut self.dropped, total)).into())
    }
}

impl AsFd for PcapSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.capture.as_fd()
    }
}
