//! A Linux packet socket, as packet(7) describes it. With its ring, this is the only `unsafe` code on the host.
#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::{io, mem};

use avbus_afdx::size::{ETHERNET_HEADER, FCS};
use libc::{c_int, iovec, mmsghdr, socklen_t};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SendFlags, SocketFlags, SocketType, netdevice, socket_with, sockopt};

use super::ring::Ring;
use super::{BATCH, Batch, Socket};

const ETHTOOL_GDRVINFO: u32 = 3;
/// A tenth of a second at line rate, for when the card takes no frames.
const QUEUE_BYTES: c_int = 16 << 20;

pub(super) struct PacketSocket {
    fd: OwnedFd,
    index: u32,
    ring: Ring,
    sends_own_fcs: bool,
    /// A frame with an FCS after it.
    sealed: Vec<u8>,
}

/// C structures of integers and pointers, for which all zeros is a valid value.
trait Plain: Copy {}
impl Plain for iovec {}
impl Plain for mmsghdr {}
impl Plain for libc::sockaddr_ll {}
impl Plain for libc::packet_mreq {}
impl Plain for libc::tpacket_stats {}
impl Plain for libc::ifreq {}

fn zeroed<T: Plain>() -> T {
    // SAFETY: `Plain` is implemented only for types for which all zeros is valid.
    unsafe { mem::zeroed() }
}

fn checked(result: c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

fn request_about(name: &str) -> libc::ifreq {
    let mut request = zeroed::<libc::ifreq>();
    request.ifr_name.iter_mut().zip(name.as_bytes()).for_each(|(place, &byte)| *place = byte as _);
    request
}

pub(super) fn mtu(socket: BorrowedFd<'_>, name: &str) -> io::Result<usize> {
    let mut request = request_about(name);
    // SAFETY: `request` outlives the call, which fills in the member of the union that is then read.
    unsafe {
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFMTU as _, &raw mut request))?;
        Ok(request.ifr_ifru.ifru_mtu as usize)
    }
}

pub(super) fn is_veth(socket: BorrowedFd<'_>, name: &str) -> bool {
    // `struct ethtool_drvinfo`: the command, then the driver's name.
    let (mut request, mut info) = (request_about(name), [0u8; 196]);
    info[..4].copy_from_slice(&ETHTOOL_GDRVINFO.to_ne_bytes());
    request.ifr_ifru.ifru_data = info.as_mut_ptr().cast();
    // SAFETY: both outlive the call, and `info` has the size of what the kernel copies there.
    let result = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut request) };
    result == 0 && info[4..].starts_with(b"veth\0")
}

/// Whether the interface of this name has a link.
pub(super) fn has_carrier(socket: BorrowedFd<'_>, name: &str) -> io::Result<bool> {
    let mut request = request_about(name);
    // SAFETY: `request` outlives the call, which fills in the member of the union that is then read.
    let flags = unsafe {
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFFLAGS as _, &raw mut request))?;
        request.ifr_ifru.ifru_flags
    };
    Ok(c_int::from(flags) & libc::IFF_RUNNING != 0)
}

fn set<T: Copy>(socket: &OwnedFd, level: c_int, option: c_int, value: T) -> io::Result<()> {
    let length = size_of::<T>() as socklen_t;
    // SAFETY: the pointer and the length are those of `value`, which outlives the call.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, (&raw const value).cast(), length) })
        .map(drop)
}

/// Does something while the last four bytes of a frame count as its FCS.
fn with_own_fcs<T>(socket: &OwnedFd, work: impl FnOnce() -> T) -> io::Result<T> {
    set(socket, libc::SOL_SOCKET, libc::SO_NOFCS, c_int::from(true))?;
    let result = work();
    set(socket, libc::SOL_SOCKET, libc::SO_NOFCS, c_int::from(false)).map(|()| result)
}

/// Every interface takes the option. `packet_snd` asks the driver first and looks at the length second, so the way
/// in which it refuses an oversized frame tells, with nothing sent.
fn takes_own_fcs(socket: &OwnedFd, mtu: usize) -> io::Result<bool> {
    let oversized = vec![0; 2 * (ETHERNET_HEADER + mtu + FCS)];
    with_own_fcs(socket, || rustix::net::send(socket, &oversized, SendFlags::empty()) == Err(Errno::MSGSIZE))
}

/// Whether a send failed for that frame alone.
pub(super) fn is_loss(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::AGAIN | Errno::NOBUFS | Errno::MSGSIZE))
}

impl Socket for PacketSocket {
    fn open(interface: &str, hear_outgoing: bool) -> io::Result<Self> {
        // With no protocol it hears nothing, from any interface, until it is bound.
        let fd = socket_with(
            AddressFamily::PACKET,
            SocketType::RAW,
            SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
            None,
        )?;
        let index = netdevice::name_to_index(&fd, interface)?;
        set(&fd, libc::SOL_PACKET, libc::PACKET_IGNORE_OUTGOING, c_int::from(!hear_outgoing))?;
        // Going past the system's cap needs CAP_NET_ADMIN.
        set(&fd, libc::SOL_SOCKET, libc::SO_SNDBUFFORCE, QUEUE_BYTES)
            .or_else(|_| set(&fd, libc::SOL_SOCKET, libc::SO_SNDBUF, QUEUE_BYTES))?;
        // A real card would filter out the VL addresses, and in line other units' too. The kernel undoes this when
        // the socket closes.
        let promiscuous = libc::packet_mreq {
            mr_ifindex: index as c_int,
            mr_type: libc::PACKET_MR_PROMISC as u16,
            ..zeroed()
        };
        set(&fd, libc::SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, promiscuous)?;

        let mtu = mtu(fd.as_fd(), interface)?;
        let shape = Ring::request(mtu);
        set(&fd, libc::SOL_PACKET, libc::PACKET_VERSION, libc::tpacket_versions::TPACKET_V2 as c_int)?;
        set(&fd, libc::SOL_PACKET, libc::PACKET_RX_RING, shape)?;
        let ring = Ring::map(fd.as_fd(), shape)?;

        let address = libc::sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
            sll_ifindex: index as c_int,
            ..zeroed()
        };
        // SAFETY: the pointer and the length are those of `address`, which outlives the call.
        checked(unsafe {
            libc::bind(fd.as_raw_fd(), (&raw const address).cast(), size_of_val(&address) as socklen_t)
        })?;
        // Binding to an interface that is down succeeds, and leaves its error here.
        sockopt::socket_error(&fd)??;
        Ok(Self { sends_own_fcs: takes_own_fcs(&fd, mtu)?, fd, index, ring, sealed: Vec::new() })
    }

    fn can_damage(&self) -> bool {
        self.sends_own_fcs
    }

    fn send_damaged(&mut self, frame: &[u8]) -> io::Result<u64> {
        frame.clone_into(&mut self.sealed);
        self.sealed.extend(avbus_afdx::view::wrong_fcs(frame));
        let send = || rustix::net::send(&self.fd, &self.sealed, SendFlags::empty());
        match with_own_fcs(&self.fd, send)?.map_err(io::Error::from) {
            Err(error) if is_loss(&error) => Ok(1),
            sent => sent.map(|_| 0),
        }
    }

    fn send_batch<'a>(&mut self, frames: impl Iterator<Item = &'a [u8]>) -> io::Result<u64> {
        let (mut pieces, mut headers) = ([zeroed::<iovec>(); BATCH], [zeroed::<mmsghdr>(); BATCH]);
        let mut count = 0;
        for ((piece, header), frame) in pieces.iter_mut().zip(&mut headers).zip(frames) {
            *piece = iovec { iov_base: frame.as_ptr().cast_mut().cast(), iov_len: frame.len() };
            (header.msg_hdr.msg_iov, header.msg_hdr.msg_iovlen) = (piece, 1);
            count += 1;
        }
        let (mut done, mut dropped) = (0, 0);
        while done < count {
            let rest = &mut headers[done..count];
            // SAFETY: each header points at one of `pieces`, and that at a frame which the kernel only reads.
            match checked(unsafe {
                libc::sendmmsg(self.fd.as_raw_fd(), rest.as_mut_ptr(), rest.len() as u32, 0)
            }) {
                Ok(sent) => done += sent,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if is_loss(&error) => (done, dropped) = (done + 1, dropped + 1),
                Err(error) => return Err(error),
            }
        }
        Ok(dropped)
    }

    fn fill(&mut self, batch: &mut Batch) -> io::Result<()> {
        while !batch.is_full() && self.ring.take(batch) {}
        Ok(())
    }

    fn has_carrier(&self) -> io::Result<bool> {
        has_carrier(self.as_fd(), netdevice::index_to_name_inlined(&self.fd, self.index)?.as_str())
    }

    fn take_drop_count(&mut self) -> io::Result<u64> {
        let mut counts = zeroed::<libc::tpacket_stats>();
        let mut length = size_of_val(&counts) as socklen_t;
        // SAFETY: the pointer and the length are those of `counts`, which outlives the call.
        checked(unsafe {
            libc::getsockopt(
                self.fd.as_raw_fd(),
                libc::SOL_PACKET,
                libc::PACKET_STATISTICS,
                (&raw mut counts).cast(),
                &mut length,
            )
        })?;
        Ok(counts.tp_drops.into())
    }
}

impl AsFd for PacketSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}
