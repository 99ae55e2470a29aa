//! Reading a socket, with the time at which the kernel got each piece.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, SystemTime};

use avbus_drivers::Clock;
use avbus_engine::{End, Packet, Side, Traffic};
use avbus_icd::time::from_duration;
use avbus_icd::{BusId, Direction, Nanos};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrStorage, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;

use crate::bus::packet::mark;
use crate::format::{Cut, Format, LONGEST_MESSAGE};

/// What one call gave.
pub struct Arrival {
    pub size: usize,
    pub from: Option<SocketAddr>,
    /// How many datagrams the socket has had no room for, if any.
    pub overflows: Option<u32>,
}

pub struct Intake {
    bus: BusId,
    pub direction: Direction,
    clock: Clock,
    /// That of the latest arrival, or up to which all is delivered. It never goes back.
    pub time: Nanos,
    control: Vec<u8>,
    packet: Vec<u8>,
}

impl Intake {
    pub fn new(bus: BusId, direction: Direction, clock: Clock) -> Self {
        Self { bus, direction, clock, time: 0, control: nix::cmsg_space!(TimeSpec, u32), packet: Vec::new() }
    }

    pub fn prepare(socket: &impl AsFd) -> io::Result<()> {
        setsockopt(socket, sockopt::ReceiveTimestampns, &true)?;
        Ok(setsockopt(socket, sockopt::RxqOvfl, &1)?)
    }

    pub fn read(&mut self, socket: &impl AsRawFd, now: Nanos, buffer: &mut [u8]) -> io::Result<Arrival> {
        let buffers = &mut [IoSliceMut::new(buffer)];
        let got = recvmsg::<SockaddrStorage>(
            socket.as_raw_fd(),
            buffers,
            Some(&mut self.control),
            MsgFlags::empty(),
        )?;
        let (mut time, mut overflows) = (now, None);
        for message in got.cmsgs().into_iter().flatten() {
            match message {
                // So that a bench which was held up does not take the SUT for late.
                ControlMessageOwned::ScmTimestampns(stamp) if !self.clock.is_emulated() => {
                    let age = (SystemTime::UNIX_EPOCH + Duration::from(stamp)).elapsed().unwrap_or_default();
                    time = now.min(self.clock.now().saturating_sub(from_duration(age)));
                }
                ControlMessageOwned::RxqOvfl(count) => overflows = Some(count),
                _ => {}
            }
        }
        self.time = self.time.max(time);
        let from = got.address.and_then(|address| match address.as_sockaddr_in() {
            Some(&v4) => Some(v4.into()),
            None => address.as_sockaddr_in6().map(|&v6| v6.into()),
        });
        Ok(Arrival { size: got.bytes, from, overflows })
    }

    /// Delivers the whole messages at the start of `bytes`. Returns the rest, and why that is none.
    pub fn split<'a>(
        &mut self,
        format: &Format,
        mut bytes: &'a [u8],
        traffic: &mut Traffic,
    ) -> (&'a [u8], Cut) {
        loop {
            match format.cut(self.direction, bytes) {
                Cut::At(end) => self.deliver(bytes.split_off(..end).unwrap_or_default(), traffic),
                _ if bytes.is_empty() => return (bytes, Cut::Later),
                other => return (bytes, other),
            }
        }
    }

    /// Delivers any bytes as a message. The receive checks say what is wrong with them.
    pub fn deliver(&mut self, message: &[u8], traffic: &mut Traffic) {
        self.packet.clear();
        self.packet.push(mark(self.direction));
        self.packet.extend_from_slice(&message[..message.len().min(LONGEST_MESSAGE)]);
        let Self { time, bus, .. } = *self;
        let (end, side, bytes) = (End::Sut, Side::Rx, &*self.packet);
        traffic.push(Packet { time, duration: 0, bus, end, lane: 0, side, damaged: false, bytes });
    }
}
