//! A bus in memory.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use avbus_engine::{Packet, PortTraits, Side, Traffic};
use avbus_icd::{Lanes, Nanos};

use crate::{Delivery, Driver, DriverError};

#[derive(Default)]
struct InFlight {
    /// In the order of arrival, each with its bytes.
    packets: VecDeque<(Packet<'static>, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
    free_at: [Nanos; Lanes::MAX],
}

/// One direction.
struct Line {
    in_flight: Mutex<InFlight>,
    /// Kept outside the lock, since the runner asks for it at every step.
    next_arrival: AtomicU64,
}

impl Line {
    fn new() -> Arc<Self> {
        Arc::new(Self { in_flight: Mutex::default(), next_arrival: AtomicU64::new(Nanos::MAX) })
    }

    fn change(&self, change: impl FnOnce(&mut InFlight)) {
        let mut in_flight = self.in_flight.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut in_flight);
        self.next_arrival
            .store(in_flight.packets.front().map_or(Nanos::MAX, |(packet, _)| packet.time), Relaxed);
    }
}

/// One end of a virtual bus. A packet arrives when its last bit would, after those before it on its lane.
pub struct VirtualPort {
    lanes: Lanes,
    outgoing: Option<Arc<Line>>,
    incoming: Arc<Line>,
}

impl VirtualPort {
    /// A port with nothing at the far end. With no lanes, it is a bus that is off.
    pub fn unconnected(lanes: Lanes) -> Self {
        Self { lanes, outgoing: None, incoming: Line::new() }
    }

    /// Gives this port a far end, and returns that.
    pub fn connect(&mut self) -> Self {
        let far = Self { outgoing: Some(self.incoming.clone()), ..Self::unconnected(self.lanes) };
        self.outgoing = Some(far.incoming.clone());
        far
    }
}

impl Driver for VirtualPort {
    fn traits(&self) -> PortTraits {
        PortTraits { lanes: self.lanes, ..PortTraits::default() }
    }

    fn send(&mut self, traffic: &Traffic) -> Result<[u64; Lanes::MAX], DriverError> {
        let Some(line) = &self.outgoing else { return Ok([0; Lanes::MAX]) };
        line.change(|InFlight { packets, spare, free_at }| {
            for packet in traffic.iter() {
                let time = packet.time.max(free_at[packet.lane]) + packet.duration;
                free_at[packet.lane] = time;
                let mut bytes = spare.pop().unwrap_or_default();
                packet.bytes.clone_into(&mut bytes);
                let place = packets.partition_point(|(earlier, _)| earlier.time <= time);
                packets.insert(place, (Packet { time, side: Side::Rx, bytes: &[], ..packet }, bytes));
            }
        });
        Ok([0; Lanes::MAX])
    }

    fn receive(&mut self, now: Nanos, traffic: &mut Traffic) -> Result<Delivery, DriverError> {
        if self.next_arrival().is_some_and(|time| time <= now) {
            self.incoming.change(|InFlight { packets, spare, .. }| {
                while let Some((packet, bytes)) = packets.pop_front_if(|(packet, _)| packet.time <= now) {
                    traffic.push(Packet { bytes: &bytes, ..packet });
                    spare.push(bytes);
                }
            });
        }
        Ok(Delivery::up_to(now))
    }

    fn next_arrival(&self) -> Option<Nanos> {
        Some(self.incoming.next_arrival.load(Relaxed)).filter(|&time| time < Nanos::MAX)
    }
}
