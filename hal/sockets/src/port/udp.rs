//! One UDP socket.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use avbus_drivers::{Delivery, Driver, DriverError};
use avbus_engine::{BusStatus, PortTraits, Traffic};
use avbus_icd::{Lanes, Nanos};
use rustix::net::{SocketType, sockopt};

use super::address::Addresses;
use super::intake::Intake;
use crate::bus::packet::{Content, content};
use crate::format::Format;

/// A flood cannot keep the bench from sending.
const READS_PER_TURN: usize = 256;
/// The kernel grants no more than `net.core.rmem_max`.
const RECEIVE_BUFFER: usize = 8 << 20;

pub struct Udp {
    socket: UdpSocket,
    format: Arc<Format>,
    intake: Intake,
    /// As the user named it.
    remote: Option<SocketAddr>,
    /// That, or else whoever last sent a sound message.
    peer: Option<SocketAddr>,
    buffer: Vec<u8>,
    overflows: u32,
    strangers: u64,
    unheard: u64,
}

impl Udp {
    pub fn open(
        format: Arc<Format>,
        Addresses { listen, remote }: Addresses,
        intake: Intake,
    ) -> io::Result<Self> {
        let address = listen.or(remote).ok_or(ErrorKind::InvalidInput)?;
        let socket = super::new_socket(address, SocketType::DGRAM)?;
        Intake::prepare(&socket)?;
        sockopt::set_socket_recv_buffer_size(&socket, RECEIVE_BUFFER)?;
        match listen {
            Some(own) => rustix::net::bind(&socket, &own)?,
            // It then has the one address that leads there, and hears nobody else.
            None => rustix::net::connect(&socket, &address)?,
        }
        let (socket, buffer) = (socket.into(), vec![0; 1 << 16]);
        Ok(Self {
            socket,
            format,
            intake,
            remote,
            peer: remote,
            buffer,
            overflows: 0,
            strangers: 0,
            unheard: 0,
        })
    }

    fn send_to(&mut self, message: &[u8], peer: SocketAddr) -> io::Result<usize> {
        match self.socket.send_to(message, peer) {
            // That is news of an earlier datagram.
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                self.unheard += 1;
                self.socket.send_to(message, peer)
            }
            sent => sent,
        }
    }

    fn take(&mut self, size: usize, from: Option<SocketAddr>, traffic: &mut Traffic) {
        let Self { intake, format, .. } = self;
        // Equipment often sends from another port than it listens on.
        if self.remote.is_some_and(|remote| from.is_none_or(|from| from.ip() != remote.ip())) {
            self.strangers += 1;
            return;
        }
        let (datagram, first) = (&self.buffer[..size], traffic.len());
        // Only a length field can show that a datagram holds several messages.
        let rest =
            if format.header.length.is_some() { intake.split(format, datagram, traffic).0 } else { datagram };
        if !rest.is_empty() || datagram.is_empty() {
            intake.deliver(rest, traffic);
        }
        let is_sound = |bytes: &[u8]| format.check(intake.direction, &bytes[1..]).is_ok();
        if self.remote.is_none()
            && self.peer != from
            && traffic.get(first).is_some_and(|it| is_sound(it.bytes))
        {
            self.peer = from;
        }
    }
}

impl Driver for Udp {
    fn traits(&self) -> PortTraits {
        super::traits()
    }

    fn send(&mut self, traffic: &Traffic) -> Result<[u64; Lanes::MAX], DriverError> {
        let mut dropped = 0;
        for packet in traffic.iter() {
            match (content(packet.bytes), self.peer) {
                (Content::Message(_, message), Some(peer)) => {
                    dropped += u64::from(self.send_to(message, peer).is_err())
                }
                (Content::Message(way, message), None) if super::is_periodic(&self.format, way, message) => {
                    self.unheard += 1
                }
                // There is no connection to close. The protocol itself ignores what comes meanwhile.
                (Content::Outage(_), _) => {}
                _ => dropped += 1,
            }
        }
        Ok([dropped, 0])
    }

    fn receive(&mut self, now: Nanos, traffic: &mut Traffic) -> Result<Delivery, DriverError> {
        let before = self.overflows;
        for _ in 0..READS_PER_TURN {
            match self.intake.read(&self.socket, now, &mut self.buffer) {
                Ok(arrival) => {
                    self.overflows = arrival.overflows.unwrap_or(self.overflows);
                    self.take(arrival.size, arrival.from, traffic);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.intake.time = self.intake.time.max(now);
                    break;
                }
                // Whatever else it says is news that an earlier datagram found nobody.
                Err(_) => self.unheard += 1,
            }
        }
        let dropped = [self.overflows.wrapping_sub(before).into(), 0];
        Ok(Delivery { dropped, ..Delivery::up_to(self.intake.time) })
    }

    fn report(&self, status: &mut BusStatus) {
        let state = self.peer.map_or("no peer yet".into(), |peer| format!("answering {peer}"));
        let counts = [("from another host", self.strangers), ("nobody was there to take it", self.unheard)];
        super::report(status, self.remote.is_none().then_some(state), &counts);
    }

    fn wakers(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.socket.as_fd()]
    }
}
