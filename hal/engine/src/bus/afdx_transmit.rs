//! The sending half of an end system: each message goes to its VL's sender, and the VLs take their turns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use avbus_afdx::{Cut, Datagram, Header, Network, Transport, VlSender, size};
use avbus_icd::schema::afdx::{AfdxBus, Port, PortKind};
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Bus, Lanes, Nanos, Reason, Refusal};

use crate::{Outgoing, Peer, Role, Side, Wire};

/// The identifier of the bench's own echo requests.
const ECHO_ID: u16 = 1;

pub(super) struct Transmitter {
    pub framer: Framer,
    /// One for each VL; those that are not sent have none.
    links: Vec<Option<VlSender<Outgoing>>>,
    pub phases: Vec<Nanos>,
    /// Each VL that has something queued, under a time no later than its next slot.
    waiting: BinaryHeap<Reverse<(Nanos, usize)>>,
    just_served: Vec<usize>,
    lost_slots: bool,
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
            links[port.vl].get_or_insert_with(|| VlSender::new(&vl.link()));
            if message.period.is_some() {
                phases[index] = stagger(port.vl as u64, links.len() as u64, bag) + slots_taken[port.vl] * bag;
                slots_taken[port.vl] += size::frames(message.size, lmax).count() as u64;
            }
        }
        Ok(Self {
            framer: Framer { bus: afdx.clone(), sent: vec![[0; Lanes::MAX]; links.len()], frame: Vec::new() },
            links,
            phases,
            waiting: BinaryHeap::new(),
            just_served: Vec::new(),
            lost_slots: false,
        })
    }

    pub fn enqueue(&mut self, outgoing: Outgoing) {
        let port = &self.framer.bus.ports[outgoing.message()];
        let Some(link) = &mut self.links[port.vl] else { return };
        let was_idle = link.next_slot().is_none();
        link.enqueue(port.sub_vl, outgoing.due(), outgoing.payload(0).len(), outgoing);
        self.waiting.extend(link.next_slot().filter(|_| was_idle).map(|slot| Reverse((slot, port.vl))));
    }

    pub fn restart(&mut self, vl: usize) {
        self.links[vl].iter_mut().for_each(VlSender::reset);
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
            self.waiting.extend(
                self.links[vl].as_ref().and_then(VlSender::next_slot).map(|slot| Reverse((slot, vl))),
            );
        }
    }

    pub fn left_by(&mut self, time: Nanos) -> bool {
        for vl in self.just_served.drain(..) {
            self.lost_slots |= self.links[vl].as_mut().is_some_and(|link| link.left_by(time));
        }
        std::mem::take(&mut self.lost_slots)
    }

    /// Sends one frame of a VL on each of its networks, if its slot has come.
    fn serve(&mut self, place: usize, now: Nanos, horizon: Nanos, wire: &mut Wire<'_>) -> Option<()> {
        let link = self.links[place].as_mut()?;
        let time = link.next_slot().filter(|&slot| slot <= horizon)?.max(now);
        let (mut left, mut spacing) = (time, None);
        let finished = link.serve(|outgoing, cut| {
            spacing = outgoing.spacing();
            left = self.framer.send(outgoing, cut, time, wire);
        });
        match spacing {
            Some(spacing) => link.overrule(time + spacing),
            None => {
                self.lost_slots |= link.left_by(time);
                self.just_served.push(place);
            }
        }
        wire.finish(finished?, left);
        Some(())
    }

    pub fn interject(&mut self, outgoing: Outgoing, time: Nanos, wire: &mut Wire<'_>) -> u64 {
        let (mut left, mut frames) = (time, 0);
        if let Some(link) = &mut self.links[self.framer.bus.ports[outgoing.message()].vl] {
            link.interject(outgoing.payload(0).len(), |cut| {
                left = self.framer.send(&outgoing, cut, time, wire);
                frames += 1;
            });
        }
        wire.finish(outgoing, left);
        frames
    }
}

/// Makes the frames of all VLs.
pub(super) struct Framer {
    bus: AfdxBus,
    /// How many frames each VL has sent on each network.
    pub sent: Vec<[u64; Lanes::MAX]>,
    frame: Vec<u8>,
}

impl Framer {
    /// Sends one frame on each of its networks, and returns when the first copy leaves.
    fn send(&mut self, outgoing: &Outgoing, cut: Cut, time: Nanos, wire: &mut Wire<'_>) -> Nanos {
        let port = &self.bus.ports[outgoing.message()];
        let (vl, transport) = (self.bus.vls[port.vl].link(), transport(port, outgoing.to(), cut));
        let destination = outgoing.to().map_or(port.destination, |peer| *peer.address.ip());
        let is_last = cut.next_offset(outgoing.payload(0).len()).is_none();
        let copies = outgoing.lanes().iter().map(|lane| {
            let header = vl.header(Network::BOTH[lane], port.source, destination);
            let header = Header { mac_constant: self.bus.mac_constant, ..header };
            Datagram { transport, payload: outgoing.payload(lane) }.emit(header, cut, &mut self.frame);
            self.sent[port.vl][lane] += 1;
            wire.put_part(outgoing, lane, time, is_last, &mut self.frame)
        });
        copies.min().unwrap_or(time)
    }
}

fn transport(port: &Port, to: Option<Peer>, cut: Cut) -> Transport {
    match port.kind {
        PortKind::EchoRequest | PortKind::EchoReply => {
            let (id, sequence) =
                to.map_or((ECHO_ID, cut.identification), |peer| (peer.address.port(), peer.sequence));
            Transport::Echo { reply: port.kind == PortKind::EchoReply, id, sequence }
        }
        _ => {
            let destination = to.map_or(port.destination_port, |peer| peer.address.port());
            Transport::Udp { source: port.source_port, destination }
        }
    }
}

/// Gives each VL its own part of a millisecond, so that no two meet while periods are whole milliseconds,
/// and deals them round the milliseconds of their BAG.
fn stagger(place: u64, count: u64, bag: Nanos) -> Nanos {
    place * MILLISECOND % bag + place * MILLISECOND / count
}
