//! The sending half of an end system: queues, BAG shaping, numbering and framing.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use avbus_afdx::{Datagram, Header, Network, SequenceNumber, Shaper, size};
use avbus_icd::schema::afdx::AfdxBus;
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Bus, Nanos, Reason, Refusal};

use crate::{Outgoing, Role, Side, Wire};

const NETWORKS: [Network; 2] = [Network::A, Network::B];

struct Queued {
    outgoing: Outgoing,
    identification: u16,
    fragment_offset: u16,
}

struct Link {
    shaper: Shaper,
    lmax: usize,
    number: SequenceNumber,
    identification: u16,
    /// One for each number that a sub-VL can have.
    queues: [VecDeque<Queued>; 5],
    last_served: usize,
}

impl Link {
    fn next_slot(&self) -> Option<Nanos> {
        let ready = self.queues.iter().filter_map(VecDeque::front).map(|first| first.outgoing.due()).min()?;
        Some(self.shaper.slot(ready))
    }

    /// The next queue in round robin that has a frame ready for `slot`.
    fn next_queue(&self, slot: Nanos) -> Option<usize> {
        let mut in_turn = (1..=self.queues.len()).map(|step| (self.last_served + step) % self.queues.len());
        in_turn.find(|&queue| self.queues[queue].front().is_some_and(|first| first.outgoing.due() <= slot))
    }
}

pub(super) struct Transmitter {
    bus: AfdxBus,
    /// One for each VL; those that are not sent have none.
    links: Vec<Option<Link>>,
    pub phases: Vec<Nanos>,
    /// Each VL that has something queued, under a time no later than its next slot.
    waiting: BinaryHeap<Reverse<(Nanos, usize)>>,
    just_served: Vec<usize>,
    lost_slots: bool,
    frame: Vec<u8>,
}

impl Transmitter {
    pub fn new(bus: &Bus, afdx: &AfdxBus, role: Role) -> Result<Self, Refusal> {
        let mut links: Vec<_> = afdx.vls.iter().map(|_| None).collect();
        let mut slots_taken = vec![0; links.len()];
        let mut phases = vec![0; bus.messages.len()];
        for (index, port) in afdx
            .ports
            .iter()
            .enumerate()
            .filter(|(_, port)| role.side(afdx.vls[port.vl].direction) == Side::Tx)
        {
            let (vl, message) = (afdx.vls[port.vl], &bus.messages[index]);
            let (bag, lmax) = vl.bag.zip(vl.lmax).ok_or_else(|| {
                Refusal::new(
                    Reason::Unsupported,
                    format!("VL {} of {} cannot be sent without `bag` and `lmax`", vl.id, bus.name),
                )
                .hint("add them to the ICD; only a VL that is just received can do without")
            })?;
            links[port.vl].get_or_insert_with(|| Link {
                shaper: Shaper::new(bag, vl.max_jitter),
                lmax,
                number: SequenceNumber::RESET,
                identification: 0,
                queues: Default::default(),
                last_served: 0,
            });
            if message.period.is_some() {
                phases[index] = stagger(port.vl as u64, links.len() as u64, bag) + slots_taken[port.vl] * bag;
                slots_taken[port.vl] += size::frames(message.size, lmax).count() as u64;
            }
        }
        Ok(Self {
            bus: afdx.clone(),
            links,
            phases,
            waiting: BinaryHeap::new(),
            just_served: Vec::new(),
            lost_slots: false,
            frame: Vec::new(),
        })
    }

    pub fn enqueue(&mut self, outgoing: Outgoing) {
        let port = &self.bus.ports[outgoing.message()];
        let Some(link) = &mut self.links[port.vl] else { return };
        if link.next_slot().is_none() {
            self.waiting.push(Reverse((link.shaper.slot(outgoing.due()), port.vl)));
        }
        link.queues[usize::from(port.sub_vl)].push_back(Queued {
            outgoing,
            identification: link.identification,
            fragment_offset: 0,
        });
        link.identification = link.identification.wrapping_add(1);
    }

    pub fn next_due(&self) -> Option<Nanos> {
        self.waiting.peek().map(|&Reverse((slot, _))| slot)
    }

    pub fn transmit(&mut self, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) {
        self.just_served.clear();
        while self.next_due().is_some_and(|slot| slot <= horizon)
            && let Some(Reverse((_, vl))) = self.waiting.pop()
        {
            self.serve(vl, now, horizon, wire);
            self.waiting
                .extend(self.links[vl].as_ref().and_then(Link::next_slot).map(|slot| Reverse((slot, vl))));
        }
    }

    pub fn left_by(&mut self, time: Nanos) -> bool {
        for vl in self.just_served.drain(..) {
            self.lost_slots |= self.links[vl].as_mut().is_some_and(|link| link.shaper.left_by(time));
        }
        std::mem::take(&mut self.lost_slots)
    }

    /// Sends one frame of a VL on each of its networks, if its slot has come.
    fn serve(&mut self, place: usize, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) -> Option<()> {
        let link = self.links[place].as_mut()?;
        let slot = link.next_slot().filter(|&slot| slot <= horizon)?;
        let time = slot.max(now);
        link.last_served = link.next_queue(slot)?;
        let mut queued = link.queues[link.last_served].pop_front()?;
        let (vl, port, outgoing) =
            (&self.bus.vls[place], &self.bus.ports[queued.outgoing.message()], &queued.outgoing);

        let datagram = |lane| Datagram {
            source_port: port.source_port,
            destination_port: port.destination_port,
            payload: outgoing.payload(lane),
        };
        for lane in outgoing.lanes().iter() {
            let header = Header {
                mac_constant: self.bus.mac_constant,
                vl: vl.id,
                equipment: vl.equipment,
                interface_id: NETWORKS[lane].interface_id(),
                source: port.source,
                destination: port.destination,
                protocol: Header::UDP,
                identification: queued.identification,
                dont_fragment: false,
                more_fragments: false,
                fragment_offset: queued.fragment_offset,
            };
            datagram(lane).emit(header, link.lmax, link.number, &mut self.frame);
            let duration = size::line_nanos(self.frame.len() + size::FCS, self.bus.bit_rate);
            wire.put(outgoing, lane, time, duration, &mut self.frame);
        }
        link.number = link.number.next();
        link.shaper.take(slot);
        self.lost_slots |= link.shaper.left_by(time);
        self.just_served.push(place);

        match datagram(0).next_offset(queued.fragment_offset, link.lmax) {
            Some(offset) => {
                queued.fragment_offset = offset;
                link.queues[link.last_served].push_front(queued);
            }
            None => wire.finish(queued.outgoing, time),
        }
        Some(())
    }
}

/// Gives each VL its own part of a millisecond, so that no two meet while periods are whole milliseconds,
/// and deals them round the milliseconds of their BAG.
fn stagger(place: u64, count: u64, bag: Nanos) -> Nanos {
    place * MILLISECOND % bag + place * MILLISECOND / count
}
