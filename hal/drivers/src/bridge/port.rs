//! The `bridge:` port: one channel of a board, which several buses may share.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use avbus_arinc429::{Signal, Speed};
use avbus_bridge::protocol::{CHANNELS, SPEEDS};
use avbus_engine::{End, Packet, PortTraits, Side, Traffic};
use avbus_icd::schema::arinc429::Arinc429Bus;
use avbus_icd::{BusId, Lanes, Nanos, Reason, Refusal, time};

use super::{LEAD, Link, find};
use crate::{Clock, Delivery, Driver, DriverError, PortRequest, Transport};

/// A board reports each millisecond, on what had ended by then.
const LAG: Nanos = 3 * time::MILLISECOND;

/// Opens `bridge:DEVICE:txN`, `bridge:SERIAL:rxN` and the like.
#[derive(Default)]
pub struct Bridge {
    boards: Mutex<HashMap<PathBuf, Weak<Mutex<Board>>>>,
}

struct Board {
    link: Link,
    /// The instant of the last exchange, so that each of its ports does not make another.
    served: Option<Nanos>,
}

/// Only the wire thread uses a board once it is open, so this never waits.
fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy)]
struct Channel {
    side: Side,
    number: usize,
    speed: Speed,
}

fn side_name(side: Side) -> &'static str {
    if side == Side::Tx { "tx" } else { "rx" }
}

fn parse(request: &PortRequest<'_>) -> Result<(PathBuf, Channel), Refusal> {
    let PortRequest { address, bus, role, .. } = *request;
    let Some(&Arinc429Bus { speed, direction }) = bus.detail.downcast_ref() else {
        let message = format!("{} is an {} bus, which a bridge does not carry", bus.name, bus.type_name);
        return Err(Refusal::new(Reason::Unsupported, message));
    };
    let side = role.side(direction);
    let (board, channel) = address.rsplit_once(':').unwrap_or_default();
    let named = |side| {
        (0..CHANNELS)
            .find(|number| channel.trim().eq_ignore_ascii_case(&format!("{}{number}", side_name(side))))
    };
    let Some(number) = named(side) else {
        let (wanted, verb) = (side_name(side), if side == Side::Tx { "sends" } else { "receives" });
        let refusal = match named(Side::Tx).or(named(Side::Rx)) {
            Some(_) => Refusal::new(
                Reason::WrongDirection,
                format!("this bench {verb} {}, which {channel} cannot", bus.name),
            ),
            None => Refusal::new(
                Reason::Syntax,
                format!("`bridge:{address}` does not name a board and a channel"),
            ),
        };
        return Err(refusal.hint(format!(
            "write bridge:DEVICE:{wanted}N or bridge:SERIAL:{wanted}N, with N from 0 to {}",
            CHANNELS - 1
        )));
    };
    if !SPEEDS.contains(&speed.0.get()) {
        let message = format!("{} has {} bit/s, and a bridge goes up to {}", bus.name, speed.0, SPEEDS.end());
        return Err(Refusal::new(Reason::Unsupported, message));
    }
    Ok((find(Some(board.trim()))?, Channel { side, number, speed }))
}

impl Transport for Bridge {
    fn scheme(&self) -> &'static str {
        "bridge"
    }

    fn check(&self, request: &PortRequest<'_>) -> Result<Vec<String>, Refusal> {
        let (device, Channel { side, number, .. }) = parse(request)?;
        Ok(vec![format!("{}:{}{number}", device.display(), side_name(side))])
    }

    fn open(&self, request: &PortRequest<'_>, clock: Clock) -> Result<Box<dyn Driver>, DriverError> {
        let (device, channel) = parse(request)?;
        let mut boards = lock(&self.boards);
        let board = match boards.get(&device).and_then(Weak::upgrade) {
            Some(board) => board,
            None => Arc::new(Mutex::new(Board { link: Link::open(&device, clock)?, served: None })),
        };
        boards.insert(device, Arc::downgrade(&board));

        let link = &mut lock(&board).link;
        let speeds = &mut link.session.speeds;
        (if channel.side == Side::Tx { &mut speeds.tx } else { &mut speeds.rx })[channel.number] =
            Some(channel.speed);
        let (file, emulated) = (link.file.clone(), link.is_emulated());
        Ok(Box::new(Port {
            bus: request.id,
            channel,
            board: board.clone(),
            file,
            emulated,
            packet: Vec::new(),
        }))
    }
}

struct Port {
    bus: BusId,
    channel: Channel,
    board: Arc<Mutex<Board>>,
    file: Arc<File>,
    emulated: bool,
    packet: Vec<u8>,
}

impl Driver for Port {
    fn traits(&self) -> PortTraits {
        let (lanes, emulated) = (Lanes::only(0), self.emulated);
        let lead = if self.channel.side == Side::Tx { LEAD } else { 0 };
        PortTraits { lanes, real: true, emulated, keeps_time: true, lead, lag: LAG, ..PortTraits::default() }
    }

    fn send(&mut self, traffic: &Traffic) -> Result<[u64; Lanes::MAX], DriverError> {
        let (session, mut dropped) = (&mut lock(&self.board).link.session, [0; Lanes::MAX]);
        for packet in traffic.iter() {
            match Signal::from_bytes(packet.bytes) {
                Some(signal) => session.send(self.channel.number, packet.time, signal),
                None => dropped[0] += 1,
            }
        }
        Ok(dropped)
    }

    fn receive(&mut self, now: Nanos, traffic: &mut Traffic) -> Result<Delivery, DriverError> {
        let Board { link, served } = &mut *lock(&self.board);
        if served.replace(now) != Some(now) {
            link.exchange()?;
        }
        let (session, Channel { side, number, speed }) = (&mut link.session, self.channel);
        let delivery = Delivery::up_to(session.settled().min(now));
        if side == Side::Tx {
            let losses = session.tx_losses(number);
            return Ok(Delivery { unsent: [losses.words, 0], delay: losses.delay, ..delivery });
        }
        while let Some((time, signal)) = session.received(number).pop_front_if(|(time, _)| *time <= now) {
            self.packet.clear();
            self.packet.extend(signal.to_bytes());
            let (duration, bytes) = (signal.nanos(speed), &self.packet);
            traffic.push(Packet {
                time,
                duration,
                bus: self.bus,
                end: End::Sut,
                lane: 0,
                side,
                damaged: false,
                bytes,
            });
        }
        let losses = session.rx_losses(number);
        Ok(Delivery { dropped: [losses.words, 0], delay: losses.delay, ..delivery })
    }

    fn next_arrival(&self) -> Option<Nanos> {
        Some(lock(&self.board).link.session.next_turn())
    }

    fn wakers(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.file.as_fd()]
    }
}
