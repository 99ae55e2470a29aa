//! A bus in memory.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use avbus_engine::{BusStatus, Filter, Packet, PortTraits, Side, Traffic};
use avbus_icd::{Lanes, Nanos};

use crate::{Delivery, Driver, DriverError};

#[derive(Default)]
struct InFlight {
    /// In the order of arrival, each with its bytes.
    packets: VecDeque<(Packet<'static>, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
    free_at: [Nanos; Lanes::MAX],
    filter: Option<Box<dyn Filter>>,
    /// What that has dropped, by cause.
    dropped: BTreeMap<&'static str, u64>,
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
    outgoing: Arc<Line>,
    incoming: Arc<Line>,
    is_connected: bool,
    is_filtered: bool,
}

impl VirtualPort {
    /// A port with nothing at the far end. With no lanes, it is a bus that is off.
    pub fn unconnected(lanes: Lanes) -> Self {
        Self { lanes, outgoing: Line::new(), incoming: Line::new(), is_connected: false, is_filtered: false }
    }

    /// Gives this port a far end, and returns that.
    pub fn connect(&mut self) -> Self {
        self.is_connected = true;
        Self { outgoing: self.incoming.clone(), incoming: self.outgoing.clone(), ..*self }
    }

    /// Puts something in the path of what this port sends, and of what it receives.
    pub fn filter(&mut self, [outgoing, incoming]: [Box<dyn Filter>; 2]) {
        self.is_filtered = true;
        self.outgoing.change(|line| line.filter = Some(outgoing));
        self.incoming.change(|line| line.filter = Some(incoming));
    }
}

impl Driver for VirtualPort {
    fn traits(&self) -> PortTraits {
        PortTraits { lanes: self.lanes, ..PortTraits::default() }
    }

    fn send(&mut self, traffic: &Traffic) -> Result<[u64; Lanes::MAX], DriverError> {
        if !self.is_connected && !self.is_filtered {
            return Ok([0; Lanes::MAX]);
        }
        self.outgoing.change(|InFlight { packets, spare, free_at, filter, dropped }| {
            for packet in traffic.iter() {
                let start = packet.time.max(free_at[packet.lane]);
                let time = start + packet.duration;
                free_at[packet.lane] = time;
                if let Some(Err(why)) =
                    filter.as_mut().map(|filter| filter.admit(Packet { time: start, ..packet }))
                {
                    *dropped.entry(why).or_default() += 1;
                    continue;
                }
                if !self.is_connected {
                    continue;
                }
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

    fn report(&self, status: &mut BusStatus) {
        for line in [&self.outgoing, &self.incoming] {
            line.change(|line| {
                line.dropped
                    .iter()
                    .for_each(|(&why, count)| *status.discarded.entry(why.into()).or_default() += count)
            });
        }
    }

    fn next_arrival(&self) -> Option<Nanos> {
        Some(self.incoming.next_arrival.load(Relaxed)).filter(|&time| time < Nanos::MAX)
    }
}
