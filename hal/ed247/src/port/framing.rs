//! Making AFDX frames of received messages: at once for the bench itself, and a BAG apart for a real bus.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use avbus_afdx::{Cut, Datagram, Header, Network, Service, Transport, VlSender};
use avbus_icd::schema::afdx::AfdxBus;
use avbus_icd::{Bus, Lanes, Nanos};

use super::cargo::{Dock, Loaded};

/// The samples of one message that wait for their slots.
struct Queue {
    payloads: VecDeque<Vec<u8>>,
    /// How many may wait, unless each takes the place of the last, as on a sampling port.
    depth: Option<usize>,
}

pub(super) struct Framer {
    pub lanes: Lanes,
    pub shapes: bool,
    bus: AfdxBus,
    /// For each VL. What waits in them is the place of a message.
    senders: Vec<VlSender<usize>>,
    queues: Vec<Queue>,
    /// The next slot of each VL that has something to send.
    slots: BinaryHeap<Reverse<(Nanos, usize)>>,
    spare: Vec<Vec<u8>>,
    frame: Vec<u8>,
}

impl Framer {
    pub fn new(bus: &Bus, afdx: &AfdxBus) -> Self {
        let depths = bus.messages.iter().map(|message| message.variable.then_some(message.depth));
        Self {
            lanes: Lanes::ALL,
            shapes: false,
            bus: afdx.clone(),
            senders: afdx.vls.iter().map(|vl| VlSender::new(&vl.link())).collect(),
            queues: depths.map(|depth| Queue { payloads: VecDeque::new(), depth }).collect(),
            slots: BinaryHeap::new(),
            spare: Vec::new(),
            frame: Vec::new(),
        }
    }

    pub fn take(&mut self, message: usize, time: Nanos, payload: &[u8], dock: &mut Dock<'_>) -> Loaded {
        let Self { bus, lanes, frame, .. } = self;
        let (port, Queue { payloads, depth }) = (&bus.ports[message], &mut self.queues[message]);
        let sender = &mut self.senders[port.vl];
        if !self.shapes {
            sender.interject(payload.len(), |cut| {
                emit(bus, (message, payload, cut), (time, *lanes), frame, dock)
            });
            return Ok(());
        }
        let is_full = payloads.len() >= depth.unwrap_or(2);
        match (*depth, payloads.back_mut()) {
            (None, Some(older)) if older.len() == payload.len() => {
                older.copy_from_slice(payload);
                return Err("sampling message that a newer one replaced before its BAG allowed it");
            }
            _ if is_full => dock.dropped += 1,
            _ => {
                let mut copy = self.spare.pop().unwrap_or_default();
                payload.clone_into(&mut copy);
                payloads.push_back(copy);
                let was_idle = sender.next_slot().is_none();
                sender.enqueue(port.sub_vl, time, payload.len(), message);
                self.slots
                    .extend(sender.next_slot().filter(|_| was_idle).map(|slot| Reverse((slot, port.vl))));
            }
        }
        Ok(())
    }

    pub fn next_due(&self) -> Option<Nanos> {
        self.slots.peek().map(|next| next.0.0)
    }

    pub fn release(&mut self, now: Nanos, dock: &mut Dock<'_>) {
        while self.next_due().is_some_and(|slot| slot <= now)
            && let Some(Reverse((slot, vl))) = self.slots.pop()
        {
            let (sender, queues) = (&mut self.senders[vl], &mut self.queues);
            let finished = sender.serve(|&message, cut| {
                let part = (message, &*queues[message].payloads[0], cut);
                emit(&self.bus, part, (now, self.lanes), &mut self.frame, dock);
            });
            self.spare.extend(finished.and_then(|message| queues[message].payloads.pop_front()));
            sender.left_by(now);
            dock.delay = dock.delay.max(now - slot);
            self.slots.extend(sender.next_slot().map(|slot| Reverse((slot, vl))));
        }
    }
}

/// Puts one frame of a message on those of `lanes` that its VL has.
fn emit(
    bus: &AfdxBus,
    (message, payload, cut): (usize, &[u8], Cut),
    (time, lanes): (Nanos, Lanes),
    frame: &mut Vec<u8>,
    dock: &mut Dock<'_>,
) {
    let (port, vl) = (&bus.ports[message], &bus.vls[bus.ports[message].vl]);
    let transport = match port.service() {
        Service::Udp(destination) => Transport::Udp { source: port.source_port, destination },
        echo => Transport::Echo { reply: echo == Service::EchoReply, id: 1, sequence: cut.identification },
    };
    for lane in vl.networks.and(lanes).iter() {
        let usual = vl.link().header(Network::BOTH[lane], port.source, port.destination);
        Datagram { transport, payload }.emit(Header { mac_constant: bus.mac_constant, ..usual }, cut, frame);
        dock.put(time, lane, frame);
    }
}

#[cfg(test)]
mod tests {
    use avbus_afdx::view;
    use avbus_engine::Traffic;
    use avbus_engine::bus::{Afdx, detail};
    use avbus_icd::file::Source;
    use avbus_icd::time::MILLISECOND as MS;
    use avbus_icd::{BusId, Icd};

    use super::*;

    const ICD: &str = "format = 1\nsut = 'S'\n[bus.B]\ntype = 'afdx'
        vl.1 = { direction = 'to-sut', bag = '8ms', lmax = 64, networks = 'B' }
        message.SAMPLED = { vl = 1, port = 'sampling', udp = [1, 1], size = 1 }
        message.QUEUED = { vl = 1, port = 'queuing', udp = [1, 2], size = 99, depth = 2 }";

    #[test]
    fn towards_a_real_bus_frames_keep_their_bag_also_after_a_stall() {
        let icd = Icd::load(&[Source::new("test", ICD)], &[&Afdx]).unwrap();
        let (bus, mut traffic) = (BusId(0), Traffic::default());
        let mut framer = Framer { shapes: true, ..Framer::new(&icd[bus], detail(&icd[bus]).unwrap()) };
        let mut dock = Dock { bus, traffic: &mut traffic, dropped: 0, delay: 0 };
        let samples: [(usize, &[u8]); 5] = [(0, &[1]), (0, &[2]), (1, &[3; 30]), (1, &[4]), (1, &[5])];
        let taken = samples.map(|(message, sample)| framer.take(message, MS, sample, &mut dock).is_ok());
        assert_eq!((taken, dock.dropped), ([true, false, true, true, true], 1));

        (1..12).chain(30..50).for_each(|time| framer.release(time * MS, &mut dock));
        assert_eq!((dock.delay, framer.next_due()), (13 * MS, None));
        let frames = traffic.iter().map(|frame| (frame.time / MS, frame.lane, frame.bytes[view::DATA + 8]));
        assert_eq!(Vec::from_iter(frames), [(1, 1, 2), (9, 1, 3), (30, 1, 3), (41, 1, 4)]);
    }
}
