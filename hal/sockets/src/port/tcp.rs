//! One TCP connection, which is made again whenever it is lost.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use avbus_drivers::{Delivery, Driver, DriverError};
use avbus_engine::{BusStatus, PortTraits, Role, Traffic};
use avbus_icd::time::{MILLISECOND, SECOND};
use avbus_icd::{Lanes, Nanos};
use rustix::event::epoll;
use rustix::io::Errno;
use rustix::net::{SocketType, sockopt};

use super::address::Addresses;
use super::intake::Intake;
use super::outbox::Outbox;
use crate::bus::packet::{Content, Cutout, Outage, content};
use crate::format::{Cut, Format};

const RETRY: Nanos = 100 * MILLISECOND;
/// How long it waits for a connection: in each attempt, and with a message that has no period.
const PATIENCE: Nanos = SECOND;
/// A far end that has vanished without a word is given up after this long.
const SILENCE: Duration = Duration::from_secs(10);
/// A flood cannot keep the bench from sending.
const READS_PER_TURN: usize = 4;
/// Room for the longest message, wherever the one before it ended.
const BUFFER: usize = 1 << 17;

enum Link {
    Down,
    Connecting { stream: TcpStream, until: Nanos },
    Up { stream: TcpStream, peer: SocketAddr },
}

pub struct Tcp {
    format: Arc<Format>,
    address: SocketAddr,
    is_server: bool,
    listener: Option<TcpListener>,
    link: Link,
    /// The bench takes its wakers once, and sockets come and go.
    waker: OwnedFd,
    next_attempt: Nanos,
    cutout: Cutout,
    outage: Option<Outage>,
    intake: Intake,
    input: Vec<u8>,
    filled: usize,
    outbox: Outbox,
    /// Why the last attempt failed.
    trouble: Option<ErrorKind>,
    connections: u64,
    unheard: u64,
    /// Since the last delivery.
    unsent: u64,
}

impl Tcp {
    pub fn open(format: Arc<Format>, role: Role, addresses: Addresses, intake: Intake) -> io::Result<Self> {
        let (next_attempt, filled, connections, unheard, unsent) = Default::default();
        let mut port = Self {
            address: addresses.listen.or(addresses.remote).ok_or(ErrorKind::InvalidInput)?,
            is_server: addresses.listen.is_some(),
            listener: None,
            link: Link::Down,
            waker: epoll::create(epoll::CreateFlags::CLOEXEC)?,
            cutout: Cutout::new(&format, role),
            outage: None,
            input: vec![0; BUFFER],
            outbox: Outbox::default(),
            trouble: None,
            format,
            next_attempt,
            intake,
            filled,
            connections,
            unheard,
            unsent,
        };
        if port.is_server {
            port.listen()?;
        } else {
            // So that a far end which is there gets the very first messages. One that is not may come later.
            let first = TcpStream::connect_timeout(&port.address, Duration::from_nanos(PATIENCE));
            port.trouble = first.and_then(|stream| port.adopt(stream)).err().map(|error| error.kind());
        }
        Ok(port)
    }

    fn wake_for(&self, socket: impl AsFd) -> io::Result<()> {
        Ok(epoll::add(&self.waker, socket, epoll::EventData::new_u64(0), epoll::EventFlags::IN)?)
    }

    fn listen(&mut self) -> io::Result<()> {
        let listener = TcpListener::bind(self.address)?;
        listener.set_nonblocking(true).and(self.wake_for(&listener))?;
        self.listener = Some(listener);
        Ok(())
    }

    /// A new connection replaces the old: a far end that was reset never closes that.
    fn adopt(&mut self, stream: TcpStream) -> io::Result<()> {
        let peer = stream.peer_addr()?;
        // A client on loopback can be given the very port that it calls, and then answers itself.
        if peer == stream.local_addr()? {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        stream.set_nonblocking(true).and(stream.set_nodelay(true)).and(Intake::prepare(&stream))?;
        sockopt::set_socket_keepalive(&stream, true)?;
        sockopt::set_tcp_keepidle(&stream, SILENCE / 2)?;
        sockopt::set_tcp_keepintvl(&stream, SILENCE / 10)?;
        sockopt::set_tcp_user_timeout(&stream, SILENCE.as_millis() as u32)?;
        self.wake_for(&stream)?;
        if matches!(self.link, Link::Up { .. }) {
            self.hang_up();
        }
        (self.link, self.trouble) = (Link::Up { stream, peer }, None);
        self.connections += 1;
        Ok(())
    }

    fn hang_up(&mut self) {
        self.stop_waking();
        (self.link, self.filled) = (Link::Down, 0);
        self.give_up_outbox();
    }

    /// Closing is not enough: a program that is just being started may hold a copy of a socket.
    fn stop_waking(&self) {
        if let Link::Up { stream, .. } = &self.link {
            let _ = epoll::delete(&self.waker, stream);
        }
    }

    fn give_up_outbox(&mut self) {
        let (periodic, others) = self.outbox.clear();
        self.unheard += periodic;
        self.unsent += others;
    }

    /// Takes the next step towards a connection.
    fn connect(&mut self, now: Nanos) -> io::Result<()> {
        if let Some(listener) = &self.listener {
            return match listener.accept() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
                accepted => self.adopt(accepted?.0),
            };
        }
        if matches!(self.link, Link::Down) && now >= self.next_attempt {
            self.next_attempt = now + RETRY;
            if self.is_server {
                return self.listen();
            }
            let stream = TcpStream::from(super::new_socket(self.address, SocketType::STREAM)?);
            match rustix::net::connect(&stream, &self.address) {
                Ok(()) | Err(Errno::INPROGRESS) => {
                    self.link = Link::Connecting { stream, until: now + PATIENCE }
                }
                Err(error) => return Err(error.into()),
            }
        }
        match std::mem::replace(&mut self.link, Link::Down) {
            Link::Connecting { stream, .. } if stream.peer_addr().is_ok() => return self.adopt(stream),
            Link::Connecting { stream, .. } if let Some(error) = stream.take_error()? => return Err(error),
            Link::Connecting { until, .. } if now >= until => return Err(ErrorKind::TimedOut.into()),
            unchanged => self.link = unchanged,
        }
        Ok(())
    }

    /// Does what the faults say at `now` and, unless they have cut the link, keeps it up.
    fn tend(&mut self, now: Nanos) {
        let outage = self.cutout.at(now);
        if std::mem::replace(&mut self.outage, outage) != outage {
            self.stop_waking();
            self.listener.iter().for_each(|listener| _ = epoll::delete(&self.waker, listener));
            if outage == Some(Outage::Disconnected) {
                self.flush();
                self.hang_up();
                (self.listener, self.next_attempt) = (None, now);
            } else if outage.is_none() {
                // What came during a stall arrives now.
                self.intake.time = self.intake.time.max(now);
                let stream =
                    if let Link::Up { stream, .. } = &self.link { Some(stream.as_fd()) } else { None };
                let sockets = self.listener.iter().map(AsFd::as_fd).chain(stream);
                sockets.for_each(|socket| drop(self.wake_for(socket)));
            }
        }
        if outage.is_none()
            && let Err(error) = self.connect(now)
        {
            self.trouble = Some(error.kind());
        }
    }

    fn flush(&mut self) {
        if let Link::Up { stream, .. } = &self.link
            && self.outbox.flush(stream).is_err()
        {
            // Reading finds that the link is gone, after what the far end said last.
            self.give_up_outbox();
        }
    }

    /// Returns whether there may be more.
    fn read(&mut self, now: Nanos, traffic: &mut Traffic) -> bool {
        let (Link::Up { stream, .. }, None) = (&self.link, self.outage) else { return false };
        let size = match self.intake.read(stream, now, &mut self.input[self.filled..]) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            read => read.map_or(0, |arrival| arrival.size),
        };
        let end = self.filled + size;
        let (rest, cut) = self.intake.split(&self.format, &self.input[..end], traffic);
        if size > 0 && cut == Cut::Later {
            self.filled = rest.len();
            self.input.copy_within(end - self.filled..end, 0);
            return true;
        }
        // It has ended, or nothing says where the next message begins. Only a new connection can.
        if !rest.is_empty() {
            self.intake.deliver(rest, traffic);
        }
        self.hang_up();
        false
    }
}

impl Driver for Tcp {
    fn traits(&self) -> PortTraits {
        super::traits()
    }

    fn send(&mut self, traffic: &Traffic) -> Result<[u64; Lanes::MAX], DriverError> {
        let mut dropped = 0;
        for packet in traffic.iter() {
            let content = content(packet.bytes);
            self.cutout.note(packet.time, content);
            if self.cutout.at(packet.time) != self.outage {
                self.tend(packet.time);
            }
            match content {
                Content::Message(way, message) => match super::is_periodic(&self.format, way, message) {
                    true if !matches!(self.link, Link::Up { .. }) => self.unheard += 1,
                    is_periodic => dropped += u64::from(!self.outbox.push(packet.time, message, is_periodic)),
                },
                Content::Outage(_) => {}
                Content::Nonsense => dropped += 1,
            }
        }
        self.flush();
        Ok([dropped, 0])
    }

    fn receive(&mut self, now: Nanos, traffic: &mut Traffic) -> Result<Delivery, DriverError> {
        // The old connection has its say before a new one replaces it.
        if !(0..READS_PER_TURN).all(|_| self.read(now, traffic)) {
            self.intake.time = self.intake.time.max(now);
        }
        self.tend(now);
        self.flush();
        if !matches!(self.link, Link::Up { .. }) && self.outbox.since().is_some_and(|at| now >= at + PATIENCE)
        {
            self.give_up_outbox();
        }
        Ok(Delivery { unsent: [std::mem::take(&mut self.unsent), 0], ..Delivery::up_to(self.intake.time) })
    }

    fn next_arrival(&self) -> Option<Nanos> {
        let is_busy = matches!(self.link, Link::Connecting { .. }) || self.outbox.since().is_some();
        is_busy.then_some(self.intake.time + MILLISECOND)
    }

    fn report(&self, status: &mut BusStatus) {
        let state = match (&self.link, self.outage, self.trouble) {
            (_, Some(outage), _) => outage.name().into(),
            (Link::Up { peer, .. }, ..) => format!("connection {}, with {peer}", self.connections),
            (.., Some(cause)) => format!("not connected: {cause}"),
            _ => "not connected".into(),
        };
        super::report(status, Some(state), &[("nobody was there to take it", self.unheard)]);
    }

    fn wakers(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.waker.as_fd()]
    }
}
