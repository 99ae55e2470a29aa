//! One UDP socket on Linux. Datagrams of one size cross into and out of the kernel many at a time.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;

use avbus_icd::Nanos;
use nix::errno::Errno;
use nix::sys::socket::{
    AddressFamily, ControlMessageOwned, MsgFlags, SockFlag, SockType, SockaddrIn, bind, getsockopt, recvmsg,
    setsockopt, socket, sockopt,
};
use nix::sys::time::TimeValLike;

use crate::frame::{LARGEST_DATAGRAM, USUAL_DATAGRAM};

/// Room for a stall of the bench. The system's `rmem_max` and `wmem_max` may allow less.
const QUEUE_BYTES: usize = 4 << 20;
/// Every kernel that has `UDP_SEGMENT` takes this many datagrams in one call.
const MAX_SEGMENTS: usize = 64;

pub(super) struct Udp {
    socket: UdpSocket,
    pub address: SocketAddrV4,
    /// The size into which the kernel cuts what is sent, or zero.
    segment: usize,
    /// Whether it has never refused to.
    can_segment: bool,
}

/// Datagrams that came together.
pub(super) struct Received {
    pub date: Nanos,
    /// How many bytes they have in all.
    pub size: usize,
    /// How many each has. The last may have fewer.
    pub segment: usize,
    /// How many the socket had ever dropped when they came.
    pub drops: u32,
}

/// The kernel's own alignment for control messages.
#[repr(align(8))]
struct Control([u8; 128]);

impl Udp {
    pub fn bind(address: SocketAddrV4) -> io::Result<Self> {
        let flags = SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC;
        let socket = socket(AddressFamily::Inet, SockType::Datagram, flags, None)?;
        // Only a group may have several listeners. Of two on one unicast address, one would hear nothing.
        setsockopt(&socket, sockopt::ReuseAddr, &address.ip().is_multicast())?;
        setsockopt(&socket, sockopt::SndBuf, &QUEUE_BYTES)?;
        bind(socket.as_raw_fd(), &SockaddrIn::from(address))?;
        Ok(Self { socket: socket.into(), address, segment: 0, can_segment: true })
    }

    /// Linux sends multicast by the interface that has the socket's address.
    pub fn send_to_groups(&self, ttl: u8) -> io::Result<()> {
        self.socket.set_multicast_ttl_v4(ttl.into())
    }

    /// Prepares it for [`Udp::receive`], and returns how many bytes its queue holds.
    pub fn listen(&self) -> io::Result<usize> {
        setsockopt(self, sockopt::RcvBuf, &QUEUE_BYTES)?;
        setsockopt(self, sockopt::ReceiveTimestampns, &true)?;
        setsockopt(self, sockopt::RxqOvfl, &1)?;
        // An old kernel gives the datagrams one by one.
        let _ = setsockopt(self, sockopt::UdpGroSegment, &true);
        Ok(getsockopt(self, sockopt::RcvBuf)?)
    }

    /// Joins the group that it is bound to, if it is one.
    pub fn join(&self, interface: Ipv4Addr) -> io::Result<()> {
        if !self.address.ip().is_multicast() {
            return Ok(());
        }
        match self.socket.join_multicast_v4(self.address.ip(), &interface) {
            Err(joined) if joined.kind() == ErrorKind::AddrInUse => Ok(()),
            result => result,
        }
    }

    /// Sends frames, given as an [`Encoder`](crate::Encoder) does. Returns how many samples found no room.
    pub fn send(
        &mut self,
        to: SocketAddrV4,
        mut bytes: &[u8],
        mut frames: &[(usize, u64)],
    ) -> io::Result<u64> {
        let mut unsent = 0;
        while let [(size, _), ..] = *frames {
            let most = if self.can_segment && size <= USUAL_DATAGRAM { MAX_SEGMENTS } else { 1 };
            let alike = frames.iter().take(most.min(LARGEST_DATAGRAM / size));
            let count = alike.take_while(|frame| frame.0 == size).count();
            let (run, rest) = bytes.split_at(count * size);
            match self.send_run(to, run, size) {
                Ok(()) => {}
                Err(error) if is_full(&error) => {
                    unsent += frames[..count].iter().map(|frame| frame.1).sum::<u64>()
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                // Not every kernel, card and MTU allows it.
                Err(_) if self.can_segment && (count > 1 || self.segment > 0) => {
                    self.can_segment = false;
                    continue;
                }
                Err(error) => return Err(error),
            }
            (bytes, frames) = (rest, &frames[count..]);
        }
        Ok(unsent)
    }

    /// Sends datagrams of `size` bytes each.
    fn send_run(&mut self, to: SocketAddrV4, run: &[u8], size: usize) -> io::Result<()> {
        let is_left_whole = self.can_segment && size <= self.segment;
        let segment = if run.len() > size { size } else { usize::from(is_left_whole) * self.segment };
        if segment != self.segment {
            setsockopt(self, sockopt::UdpGsoSegment, &(segment as i32))?;
            self.segment = segment;
        }
        self.socket.send_to(run, to).map(drop)
    }

    /// Reads into `buffer`, unless nothing has come.
    pub fn receive(&self, buffer: &mut [u8]) -> io::Result<Option<Received>> {
        let (mut pieces, mut control) = ([IoSliceMut::new(buffer)], Control([0; _]));
        let message = match recvmsg::<()>(
            self.socket.as_raw_fd(),
            &mut pieces,
            Some(&mut control.0),
            MsgFlags::empty(),
        ) {
            Err(Errno::EAGAIN) => return Ok(None),
            message => message?,
        };
        let mut received = Received { date: 0, size: message.bytes, segment: message.bytes, drops: 0 };
        for control in message.cmsgs()? {
            match control {
                ControlMessageOwned::ScmTimestampns(date) => received.date = date.num_nanoseconds() as Nanos,
                ControlMessageOwned::UdpGroSegments(size) => received.segment = size as usize,
                ControlMessageOwned::RxqOvfl(drops) => received.drops = drops,
                _ => {}
            }
        }
        Ok(Some(received))
    }

    pub fn has_more(&self) -> bool {
        self.socket.peek(&mut []).is_ok()
    }

    /// How many datagrams it has ever dropped. This is slow, but needs no later datagram to tell of them.
    pub fn drops(&self) -> Option<u32> {
        let own =
            std::fs::metadata(format!("/proc/self/fd/{}", self.socket.as_raw_fd())).ok()?.ino().to_string();
        let table = std::fs::read_to_string("/proc/thread-self/net/udp").ok()?;
        let row = table.lines().find(|row| row.split_whitespace().nth(9) == Some(&own))?;
        row.split_whitespace().last()?.parse().ok()
    }
}

fn is_full(error: &io::Error) -> bool {
    error.kind() == ErrorKind::WouldBlock || error.raw_os_error() == Some(Errno::ENOBUFS as i32)
}

impl AsFd for Udp {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
