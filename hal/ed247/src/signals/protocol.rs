//! One end of a bus of signals.

use std::collections::VecDeque;
use std::sync::Arc;

use avbus_engine::bus::detail;
use avbus_engine::{
    BusType, Carrier, Description, Located, Mismatch, Outgoing, Packet, Protocol, Reception, Role, Side, Wire,
};
use avbus_icd::time::MICROSECOND;
use avbus_icd::{Bus, Nanos, Refusal, Value};

use super::{SignalBus, Signals, TAG, split_packet, start_packet};
use crate::Kind;

/// One of those that pcapng keeps for private use.
const LINK_TYPE: u16 = 151;
/// There is no line. This bounds `--babble` and `--period`.
const SAMPLE_TIME: Nanos = 10 * MICROSECOND;

/// The bus types that ED-247 adds to every bench.
pub fn bus_types() -> Vec<Arc<dyn BusType>> {
    vec![Arc::new(Signals)]
}

impl BusType for Signals {
    fn protocol(&self, bus: &Bus, role: Role) -> Result<Box<dyn Protocol>, Refusal> {
        let sent = bus.messages.iter().map(|message| role.side(message.direction) == Side::Tx).collect();
        Ok(Box::new(Sampler { shapes: Shapes::new(bus)?, sent, queue: VecDeque::new(), packet: Vec::new() }))
    }

    fn carrier(&self, bus: &Bus) -> Result<Box<dyn Carrier>, Refusal> {
        Ok(Box::new(Shapes::new(bus)?))
    }

    fn line_time(&self, _: &Bus, _: usize) -> Nanos {
        SAMPLE_TIME
    }

    fn link_type(&self) -> u16 {
        LINK_TYPE
    }
}

/// For each message: its size, and where its discretes are.
struct Shapes(Vec<(usize, Vec<usize>)>);

impl Shapes {
    fn new(bus: &Bus) -> Result<Self, Refusal> {
        let shapes = detail::<SignalBus>(bus)?.streams.iter().map(|stream| {
            let discretes = stream.signals.iter().filter(|_| stream.kind == Kind::Discrete);
            (stream.max_size, discretes.map(|signal| signal.place).collect())
        });
        Ok(Self(shapes.collect()))
    }

    /// A packet's message and sample, if it has the size of that message.
    fn open<'a>(&self, packet: &'a [u8]) -> Option<(usize, &'a [u8])> {
        split_packet(packet)
            .filter(|(message, sample)| self.0.get(*message).is_some_and(|own| own.0 == sample.len()))
    }
}

impl Carrier for Shapes {
    fn locate(&mut self, packet: &[u8]) -> Option<Located> {
        let (message, sample) = self.open(packet)?;
        let (payload, size) = (TAG..packet.len(), sample.len());
        Some(Located { message, id: 0, number: Some(0), is_last: true, payload, offset: 0, size })
    }

    /// A parameter is only the lowest bit of its discrete, and the others follow that. What `--corrupt` has done to
    /// another bit stays.
    fn reseal(&self, packet: &mut [u8]) {
        let Some((message, _)) = self.open(packet) else { return };
        for place in &self.0[message].1 {
            match &mut packet[TAG + place] {
                byte @ 0x01 => *byte = 0xFF,
                byte @ 0xFE => *byte = 0x00,
                _ => {}
            }
        }
    }
}

struct Sampler {
    shapes: Shapes,
    /// For each message, whether this end sends it.
    sent: Vec<bool>,
    /// By the times at which they are due.
    queue: VecDeque<Outgoing>,
    packet: Vec<u8>,
}

impl Sampler {
    fn send(&mut self, outgoing: Outgoing, mut time: Nanos, wire: &mut Wire<'_>) {
        if !outgoing.lanes().is_empty() {
            start_packet(outgoing.message(), &mut self.packet);
            self.packet.extend_from_slice(outgoing.payload(0));
            self.shapes.reseal(&mut self.packet);
            time = wire.put(&outgoing, 0, time, SAMPLE_TIME, &mut self.packet);
        }
        wire.finish(outgoing, time);
    }
}

impl Protocol for Sampler {
    /// Streams that are due together share a datagram.
    fn phase(&self, _: usize) -> Nanos {
        0
    }

    fn enqueue(&mut self, outgoing: Outgoing) {
        self.queue.insert(self.queue.partition_point(|other| other.due() <= outgoing.due()), outgoing);
    }

    fn next_due(&self) -> Option<Nanos> {
        Some(self.queue.front()?.due())
    }

    fn transmit(&mut self, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) {
        while let Some(outgoing) = self.queue.pop_front_if(|next| next.due() <= horizon) {
            let time = now.max(outgoing.due());
            self.send(outgoing, time, wire);
        }
    }

    fn interject(&mut self, outgoing: Outgoing, time: Nanos, wire: &mut Wire<'_>) -> u64 {
        self.send(outgoing, time, wire);
        1
    }

    fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        let Some((message, payload)) = self.shapes.open(packet.bytes) else {
            return Reception::Discarded("no sample of any stream");
        };
        if self.sent[message] {
            Reception::Foreign(Mismatch { field: "direction", near: message, found: 0 })
        } else if self.shapes.0[message].1.iter().any(|&place| !matches!(payload[place], 0x00 | 0x01 | 0xFF))
        {
            Reception::Discarded("a discrete is neither 0x00 nor 0xFF")
        } else {
            Reception::Delivered { message, payload, from: None }
        }
    }

    fn explain(&self, _: Mismatch) -> String {
        "a sample came in, but this bench is its sender".into()
    }

    fn describe(&self, packet: &[u8]) -> Description {
        let length = Value::Int(packet.len().saturating_sub(TAG) as i128);
        Description {
            message: self.shapes.open(packet).map(|(message, _)| message),
            fields: vec![("length", length)],
        }
    }
}
