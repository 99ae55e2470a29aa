//! One bus on an `ed247:` port.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};

use avbus_drivers::{Delivery, Driver, DriverError, PortRequest};
use avbus_engine::{BusStatus, PortTraits, Traffic};
use avbus_icd::time::MICROSECOND;
use avbus_icd::time::sooner;
use avbus_icd::{BusId, Lanes, Nanos};

use super::binding::Bound;
use super::cargo::{Cargo, Dock};
use super::exchange::Exchange;
use super::lock;
use crate::Flow;

/// The kernel stamps a datagram a little before it can be read.
const LAG: Nanos = 100 * MICROSECOND;

pub(super) struct Port {
    bus: BusId,
    cargo: Box<dyn Cargo>,
    /// For each slot.
    streams: Vec<Bound>,
    exchange: Arc<Mutex<Exchange>>,
    inbox: usize,
    waker: OwnedFd,
    is_in_line: bool,
    /// The time of the last sample that it delivered.
    latest: Nanos,
}

impl Port {
    pub fn open(
        request: &PortRequest<'_>,
        cargo: Box<dyn Cargo>,
        streams: Vec<Bound>,
        exchange: Arc<Mutex<Exchange>>,
    ) -> Result<Self, DriverError> {
        let inbox = lock(&exchange).admit(&streams, request.role)?;
        let waker = lock(&exchange).endpoint.as_fd().try_clone_to_owned();
        let waker = waker.map_err(|cause| DriverError::Io { device: request.address.into(), cause })?;
        Ok(Self { bus: request.id, cargo, streams, exchange, inbox, waker, is_in_line: false, latest: 0 })
    }
}

impl Driver for Port {
    fn traits(&self) -> PortTraits {
        let omits = (0..self.streams.len()).filter(|&slot| self.streams[slot].is_none()).collect();
        PortTraits { real: true, lag: LAG, omits, ..self.cargo.traits() }
    }

    fn face(&mut self, other: &PortTraits) {
        self.is_in_line = true;
        self.cargo.face(other);
    }

    fn send(&mut self, traffic: &Traffic) -> Result<[u64; Lanes::MAX], DriverError> {
        let Exchange { endpoint, inboxes, clock, epoch, .. } = &mut *lock(&self.exchange);
        let mut dropped = [0; Lanes::MAX];
        for packet in traffic.iter() {
            let carried = self.cargo.unload(packet).and_then(|sample| {
                match sample.and_then(|(slot, payload)| Some((self.streams[slot]?, payload))) {
                    None => Ok(()),
                    Some(((_, Flow::In), _)) => Err("message against the direction of its ED-247 stream"),
                    Some(((id, _), payload)) if endpoint.push(id, *epoch + packet.time, payload) => Ok(()),
                    Some(_) => Err("message of a size that its ED-247 stream cannot carry"),
                }
            });
            if let Err(cause) = carried {
                inboxes[self.inbox].discard(cause, 1);
                // A gateway passes on only what has a stream. What the bench itself meant to send is its loss.
                dropped[packet.lane] += u64::from(!self.is_in_line);
            }
        }
        dropped[0] += endpoint.flush(*epoch + clock.now())?;
        Ok(dropped)
    }

    fn receive(&mut self, now: Nanos, traffic: &mut Traffic) -> Result<Delivery, DriverError> {
        let mut exchange = lock(&self.exchange);
        let reached = exchange.poll(now)?;
        let inbox = &mut exchange.inboxes[self.inbox];
        let mut dock = Dock { bus: self.bus, traffic, dropped: std::mem::take(&mut inbox.dropped), delay: 0 };
        inbox.drain(reached, |time, slot, sample| {
            self.latest = self.latest.max(time);
            self.cargo.load(slot, self.latest, sample, &mut dock)
        });
        self.cargo.release(now, &mut dock);
        Ok(Delivery {
            dropped: [dock.dropped, 0],
            delay: dock.delay,
            ..Delivery::up_to(reached.saturating_sub(LAG))
        })
    }

    fn next_arrival(&self) -> Option<Nanos> {
        sooner(lock(&self.exchange).inboxes[self.inbox].first_time(), self.cargo.next_due())
    }

    fn report(&self, status: &mut BusStatus) {
        for (&cause, count) in &lock(&self.exchange).inboxes[self.inbox].discarded {
            *status.discarded.entry(cause.into()).or_default() += count;
        }
    }

    fn wakers(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.waker.as_fd()]
    }
}
