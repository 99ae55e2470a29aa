//! A Linux packet socket, as packet(7) describes it. This is the only `unsafe` code on the host.
#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::{io, mem, ptr, time::Duration};

use super::Socket;
use libc::{c_int, iovec, mmsghdr, socklen_t};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, netdevice, socket_with, sockopt};

/// The most frames that one system call moves.
pub(super) const BATCH: usize = 64;
/// Room for a jumbo frame.
const ETHTOOL_GDRVINFO: u32 = 3;
const FRAME_ROOM: usize = 9216;
/// A tenth of a second at line rate, for when the bench is not scheduled.
const QUEUE_BYTES: c_int = 16 << 20;

/// The control message that `SO_TIMESTAMPNS` adds. No other is asked for.
#[repr(C)]
#[derive(Clone, Copy)]
struct Stamp {
    header: libc::cmsghdr,
    date: libc::timespec,
}

pub(super) struct PacketSocket {
    fd: OwnedFd,
    index: u32,
    room: Vec<u8>,
    /// The date and length of each frame of the last batch.
    frames: Vec<(Duration, usize)>,
}

/// C structures of integers and pointers, for which all zeros is a valid value.
trait Plain: Copy {}
impl Plain for iovec {}
impl Plain for mmsghdr {}
impl Plain for Stamp {}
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

/// Whether the interface of this name has a link.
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

pub(super) fn has_carrier(socket: BorrowedFd<'_>, name: &str) -> io::Result<bool> {
    let mut request = request_about(name);
    // SAFETY: `request` outlives the call, which fills in the member of the union that is then read.
    let flags = unsafe {
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCGIFFLAGS as _, &raw mut request))?;
        request.ifr_ifru.ifru_flags
    };
    Ok(c_int::from(flags) & libc::IFF_RUNNING != 0)
}

impl PacketSocket {
    fn set<T: Copy>(&self, level: c_int, option: c_int, value: T) -> io::Result<()> {
        let length = size_of::<T>() as socklen_t;
        // SAFETY: the pointer and the length are those of `value`, which outlives the call.
        checked(unsafe {
            libc::setsockopt(self.fd.as_raw_fd(), level, option, (&raw const value).cast(), length)
        })
        .map(drop)
    }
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
        let socket = Self { fd, index, room: vec![0; BATCH * FRAME_ROOM], frames: Vec::with_capacity(BATCH) };

        socket.set(libc::SOL_SOCKET, libc::SO_TIMESTAMPNS, c_int::from(true))?;
        socket.set(libc::SOL_PACKET, libc::PACKET_IGNORE_OUTGOING, c_int::from(!hear_outgoing))?;
        for (forced, capped) in
            [(libc::SO_RCVBUFFORCE, libc::SO_RCVBUF), (libc::SO_SNDBUFFORCE, libc::SO_SNDBUF)]
        {
            // Going past the system's cap needs CAP_NET_ADMIN.
            socket
                .set(libc::SOL_SOCKET, forced, QUEUE_BYTES)
                .or_else(|_| socket.set(libc::SOL_SOCKET, capped, QUEUE_BYTES))?;
        }
        // VL addresses are multicast, and a real card filters those. The kernel undoes this when the socket closes.
        let all_multicast = libc::packet_mreq {
            mr_ifindex: index as c_int,
            mr_type: libc::PACKET_MR_ALLMULTI as u16,
            ..zeroed()
        };
        socket.set(libc::SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, all_multicast)?;

        let address = libc::sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
            sll_ifindex: index as c_int,
            ..zeroed()
        };
        // SAFETY: the pointer and the length are those of `address`, which outlives the call.
        checked(unsafe {
            libc::bind(socket.fd.as_raw_fd(), (&raw const address).cast(), size_of_val(&address) as socklen_t)
        })?;
        // Binding to an interface that is down succeeds, and leaves its error here.
        sockopt::socket_error(&socket.fd)??;
        Ok(socket)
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
                Err(error) => match Errno::from_io_error(&error) {
                    Some(Errno::INTR) => {}
                    Some(Errno::AGAIN | Errno::NOBUFS | Errno::MSGSIZE) => {
                        (done, dropped) = (done + 1, dropped + 1)
                    }
                    _ => return Err(error),
                },
            }
        }
        Ok(dropped)
    }

    fn read_batch(&mut self) -> io::Result<usize> {
        let (mut pieces, mut headers) = ([zeroed::<iovec>(); BATCH], [zeroed::<mmsghdr>(); BATCH]);
        let mut stamps = [zeroed::<Stamp>(); BATCH];
        let places = self.room.chunks_exact_mut(FRAME_ROOM).zip(&mut stamps);
        for ((piece, header), (room, stamp)) in pieces.iter_mut().zip(&mut headers).zip(places) {
            *piece = iovec { iov_base: room.as_mut_ptr().cast(), iov_len: room.len() };
            (header.msg_hdr.msg_iov, header.msg_hdr.msg_iovlen) = (piece, 1);
            (header.msg_hdr.msg_control, header.msg_hdr.msg_controllen) =
                (ptr::from_mut(stamp).cast(), size_of::<Stamp>() as _);
        }
        self.frames.clear();
        // SAFETY: each header points at its own piece of `room` and its own stamp, with their true lengths.
        let count = match checked(unsafe {
            libc::recvmmsg(self.fd.as_raw_fd(), headers.as_mut_ptr(), BATCH as u32, 0, ptr::null_mut())
        }) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
            result => result?,
        };
        for (header, Stamp { header: control, date }) in headers.iter().zip(stamps).take(count) {
            if (control.cmsg_level, control.cmsg_type) != (libc::SOL_SOCKET, libc::SCM_TIMESTAMPNS) {
                return Err(io::Error::other("the kernel gave a frame no timestamp"));
            }
            self.frames
                .push((Duration::new(date.tv_sec as u64, date.tv_nsec as u32), header.msg_len as usize));
        }
        Ok(count)
    }

    fn frame(&self, index: usize) -> Option<(Duration, &[u8])> {
        self.frames.get(index).map(|&(date, length)| (date, &self.room[index * FRAME_ROOM..][..length]))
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
