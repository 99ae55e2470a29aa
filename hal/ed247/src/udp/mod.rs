//! The sockets of one component.

mod inlet;
mod sequence;
mod socket;

use std::io;
use std::net::SocketAddrV4;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use avbus_drivers::DriverError;
use avbus_icd::time::sooner;
use avbus_icd::{Nanos, Reason, Refusal};
use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

use self::inlet::Inlet;
use self::socket::Udp;
use crate::{Ecic, Encoder, Flow, Malformed, Sample, Socket, StreamId};

/// What [`Endpoint::receive`] finds on a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival<'a> {
    /// A sample, and the date at which the kernel got it.
    Sample(Sample<'a>, Nanos),
    /// So many datagrams are missing from the sequence, or found the socket's queue full.
    Lost(u64),
    /// A datagram cannot be read.
    Malformed(Malformed),
}

/// A channel that sends.
struct Outlet {
    encoder: Encoder,
    /// The place of each socket, and where it sends to.
    routes: Vec<(usize, SocketAddrV4)>,
    is_pending: bool,
}

/// Sends and receives the samples of one [`Ecic`]. No method blocks. It is readable when something has come.
///
/// Dates are nanoseconds since 1970.
pub struct Endpoint {
    ecic: Arc<Ecic>,
    sockets: Vec<Udp>,
    /// For each channel.
    outlets: Vec<Option<Outlet>>,
    /// The channels that have samples to send.
    pending: Vec<usize>,
    inlets: Vec<Inlet>,
    poll: Epoll,
    /// Room for one more than there are inlets.
    ready: Vec<EpollEvent>,
    buffer: Vec<u8>,
}

fn failure(ecic: &Ecic, channel: usize, what: String) -> impl FnOnce(io::Error) -> DriverError {
    move |cause| {
        let device = format!("ED-247 channel {} cannot {what}", ecic.channels[channel].name);
        let hint = match cause.raw_os_error().map(Errno::from_raw) {
            Some(Errno::EADDRINUSE) => "another program, or this bench's other port, has that address",
            Some(Errno::EADDRNOTAVAIL) => "this machine lacks that address; is this the other end's ECIC?",
            Some(Errno::ENODEV) => "give the socket a MulticastInterfaceIP that this machine has",
            _ => return DriverError::Io { device, cause },
        };
        Refusal::new(Reason::Conflict, format!("{device}: {cause}")).hint(hint).into()
    }
}

fn poll_failure(cause: Errno) -> DriverError {
    DriverError::Io { device: "the ED-247 sockets".into(), cause: cause.into() }
}

impl Endpoint {
    /// One with no channel open.
    pub fn new(ecic: Arc<Ecic>) -> Result<Self, DriverError> {
        Ok(Self {
            outlets: ecic.channels.iter().map(|_| None).collect(),
            ecic,
            sockets: Vec::new(),
            pending: Vec::new(),
            inlets: Vec::new(),
            poll: Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).map_err(poll_failure)?,
            ready: vec![EpollEvent::empty()],
            buffer: vec![0; 1 << 16],
        })
    }

    /// Opens the sockets that a channel has for one direction, unless they are open.
    pub fn open(&mut self, channel: usize, flow: Flow) -> Result<(), DriverError> {
        let ecic = self.ecic.clone();
        let mut sockets = ecic.channels[channel].sockets.iter().filter(|socket| socket.flow == flow);
        if flow == Flow::In {
            return sockets.try_for_each(|socket| self.listen(channel, socket));
        }
        if self.outlets[channel].is_none() {
            let route = |socket: &Socket| {
                let failed = failure(&ecic, channel, format!("send from {}", socket.sender()));
                Ok((self.sender(socket).map_err(failed)?, socket.destination))
            };
            let routes = sockets.map(route).collect::<Result<_, DriverError>>()?;
            let encoder = Encoder::new(ecic.channels[channel].clone(), ecic.identifier);
            self.outlets[channel] = Some(Outlet { encoder, routes, is_pending: false });
        }
        Ok(())
    }

    /// The place of the socket that is bound to `address`. Channels share it.
    fn bound(&mut self, address: SocketAddrV4, is_shared: bool) -> io::Result<usize> {
        let known = self.sockets.iter().position(|socket| is_shared && socket.address == address);
        if known.is_none() {
            self.sockets.push(Udp::bind(address)?);
        }
        Ok(known.unwrap_or(self.sockets.len() - 1))
    }

    fn sender(&mut self, socket: &Socket) -> io::Result<usize> {
        let (address, is_multicast) = (socket.sender(), socket.destination.ip().is_multicast());
        // Multicast has settings of its own, so it shares a socket only where the port number makes it.
        let place = self.bound(address, !is_multicast || address.port() != 0)?;
        if is_multicast {
            self.sockets[place].send_to_groups(socket.ttl)?;
        }
        Ok(place)
    }

    /// Receives a channel at the destination of one of its sockets.
    pub(crate) fn listen(&mut self, channel: usize, socket: &Socket) -> Result<(), DriverError> {
        let (ecic, address) = (self.ecic.clone(), socket.destination);
        let failed = || failure(&ecic, channel, format!("listen on {address}"));
        let place = self.bound(address, true).map_err(failed())?;
        match self.inlets.iter().find(|inlet| inlet.socket == place) {
            Some(inlet) if inlet.channel != channel => {
                let [one, other] = [inlet.channel, channel].map(|channel| &ecic.channels[channel].name);
                let message = format!("ED-247 channels {one} and {other} both listen on {address}");
                return Err(Refusal::new(Reason::Conflict, message)
                    .hint("give each a DstPort of its own")
                    .into());
            }
            Some(_) => {}
            None => {
                let event = EpollEvent::new(EpollFlags::EPOLLIN, self.inlets.len() as u64);
                self.poll.add(&self.sockets[place], event).map_err(poll_failure)?;
                self.inlets.push(Inlet::new(channel, place, self.sockets[place].listen().map_err(failed())?));
                self.ready.push(EpollEvent::empty());
            }
        }
        self.sockets[place].join(socket.interface).map_err(failed())
    }

    /// Keeps a sample for [`Endpoint::flush`]. Returns false if its channel is not open for sending, or its stream
    /// cannot carry one of that size.
    #[inline]
    #[must_use]
    pub fn push(&mut self, id: StreamId, date: Nanos, payload: &[u8]) -> bool {
        let Some(outlet) = &mut self.outlets[id.channel] else { return false };
        if !std::mem::replace(&mut outlet.is_pending, true) {
            self.pending.push(id.channel);
        }
        outlet.encoder.push(id.stream, date, payload)
    }

    /// Sends what was pushed, at `date`. Returns how many samples the kernel had no room for.
    pub fn flush(&mut self, date: Nanos) -> Result<u64, DriverError> {
        let mut unsent = 0;
        while let Some(channel) = self.pending.pop() {
            let Some(Outlet { encoder, routes, is_pending }) = &mut self.outlets[channel] else { continue };
            *is_pending = false;
            encoder.finish(date, |bytes, frames| {
                for &(socket, to) in &*routes {
                    let sent = self.sockets[socket].send(to, bytes, frames);
                    unsent +=
                        sent.map_err(|cause| failure(&self.ecic, channel, format!("send to {to}"))(cause))?;
                }
                Ok::<_, DriverError>(())
            })?;
        }
        Ok(unsent)
    }

    /// Gives `found` what has come, with the place of its channel. A flood is read in pieces: if more is waiting, this
    /// returns the date up to which everything was read.
    pub fn receive(
        &mut self,
        mut found: impl FnMut(usize, Arrival<'_>),
    ) -> Result<Option<Nanos>, DriverError> {
        let count = self.poll.wait(&mut self.ready, EpollTimeout::ZERO).map_err(poll_failure)?;
        let mut reached = None;
        for event in &self.ready[..count] {
            let inlet = &mut self.inlets[event.data() as usize];
            let (socket, channel) = (&self.sockets[inlet.socket], inlet.channel);
            let read = inlet
                .read(socket, &self.ecic.channels[channel], &mut self.buffer, |what| found(channel, what));
            let behind = read.map_err(|cause| failure(&self.ecic, channel, "receive".into())(cause))?;
            reached = sooner(reached, behind);
        }
        Ok(reached)
    }
}

impl AsFd for Endpoint {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poll.0.as_fd()
    }
}

impl Socket {
    /// The address that it sends from. For multicast that chooses the interface too.
    fn sender(&self) -> SocketAddrV4 {
        let by_interface = self.destination.ip().is_multicast() && self.source.ip().is_unspecified();
        if by_interface { SocketAddrV4::new(self.interface, self.source.port()) } else { self.source }
    }
}
