//! The way of finished packets to one port: through the faults that act on them, and any wait that those impose.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use avbus_icd::time::{SECOND, sooner};
use avbus_icd::{BusId, Nanos, Refusal};

use crate::fault::{Harm, Hit};
use crate::{Carrier, Config, End, Flight, Hold, Packet, Random, Side, Traffic};

/// A packet that waits for the next one leaves after this long, or two periods, even if none comes.
const LONGEST_HOLD: Nanos = SECOND;

/// A packet as its protocol made it, or as it came in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    pub time: Nanos,
    pub duration: Nanos,
    pub lane: usize,
    /// There is none for one that the ICD lacks, or that was given as bytes.
    pub message: Option<usize>,
    /// Whether it is the last of its message.
    pub is_last: bool,
    pub damaged: bool,
}

impl Ticket {
    pub fn new(time: Nanos, lane: usize, message: Option<usize>) -> Self {
        Self { time, duration: 0, lane, message, is_last: true, damaged: false }
    }
}

/// By time, then by the order of coming.
type Waiting = Reverse<(Nanos, u64, Ticket, Vec<u8>)>;

pub(crate) struct Stage {
    bus: BusId,
    end: End,
    pub carrier: Box<dyn Carrier>,
    /// For each message.
    patience: Vec<Nanos>,
    waiting: BinaryHeap<Waiting>,
    /// Each with the time at which it gives up.
    held: Vec<(Hold, Ticket, Vec<u8>)>,
    order: u64,
    spare: Vec<Vec<u8>>,
    /// When each packet of the last [`Stage::release`] would have left, had the bench been in time.
    pub meant: Vec<Nanos>,
    /// The message of the last packet that a fault made late, and when that would have left.
    pub undelayed: Option<(usize, Nanos)>,
}

impl Stage {
    pub fn new(config: &Config, bus: BusId, end: End) -> Result<Self, Refusal> {
        let carrier = config.buses[bus.0].bus_type.carrier(&config.icd[bus])?;
        let patience =
            config.icd[bus].messages.iter().map(|message| LONGEST_HOLD.max(2 * message.period.unwrap_or(0)));
        let (waiting, held, spare, meant) = Default::default();
        Ok(Self {
            bus,
            end,
            carrier,
            patience: patience.collect(),
            waiting,
            held,
            order: 0,
            spare,
            meant,
            undelayed: None,
        })
    }

    /// When the line can take a packet.
    pub fn free_at(&self) -> Nanos {
        if self.carrier.paces() { self.carrier.busy_until() } else { 0 }
    }

    pub fn next_due(&self) -> Option<Nanos> {
        let held = self.held.iter().map(|(_, ticket, _)| ticket.time);
        sooner(self.waiting.peek().map(|Reverse((time, ..))| *time), held.min())
    }

    /// Takes a packet through `hits`, and returns when it leaves. With `traffic` that may be at once.
    pub fn put(
        &mut self,
        ticket: Ticket,
        bytes: &mut Vec<u8>,
        hits: &[Hit],
        traffic: Option<&mut Traffic>,
    ) -> Nanos {
        let Ticket { time, lane, message, damaged, .. } = ticket;
        let mut flight =
            Flight { bytes, message, lane, time, copies: 1, hold: None, damaged, random: Random::default() };
        self.carrier.before_faults(&mut flight);
        for hit in hits.iter().filter(|hit| hit.lanes.contains(lane)) {
            if let Harm::Wire(fault) = &*hit.harm {
                flight.random = hit.random;
                fault.apply(&mut flight, &mut *self.carrier);
            }
        }
        self.carrier.after_faults(&Flight { lane, bytes: &mut *flight.bytes, ..flight });

        let Flight { copies, hold, .. } = flight;
        let ticket = Ticket { time: flight.time, lane: flight.lane, damaged: flight.damaged, ..ticket };
        if (copies, hold, ticket.time) == (1, None, time)
            && self.waiting.is_empty()
            && let Some(traffic) = traffic
        {
            return self.launch(ticket, bytes, traffic);
        }
        if ticket.time > time {
            self.undelayed = message.map(|message| (message, time));
        }
        (0..copies).for_each(|_| self.keep(ticket, bytes, hold));
        ticket.time
    }

    /// Takes a packet that is to leave at its time, as it is.
    pub fn keep(&mut self, ticket: Ticket, bytes: &[u8], hold: Option<Hold>) {
        let mut copy = self.spare.pop().unwrap_or_default();
        bytes.clone_into(&mut copy);
        match hold.zip(ticket.message) {
            Some((hold, message)) => {
                self.held.push((hold, Ticket { time: ticket.time + self.patience[message], ..ticket }, copy))
            }
            None => {
                self.order += 1;
                self.waiting.push(Reverse((ticket.time, self.order, ticket, copy)));
            }
        }
    }

    /// Launches what is due by `horizon`, at times no earlier than `now`.
    pub fn release(&mut self, now: Nanos, horizon: Nanos, traffic: &mut Traffic) {
        let first = traffic.len();
        self.meant.clear();
        let note = |meant: &mut Vec<Nanos>, traffic: &Traffic, due: Nanos| {
            let launched = (first + meant.len()..).map_while(|index| traffic.get(index));
            meant.extend(launched.map(|packet| if due < now { due } else { packet.time }));
        };
        while self.waiting.peek().is_some_and(|Reverse((time, ..))| *time <= horizon)
            && let Some(Reverse((time, _, ticket, bytes))) = self.waiting.pop()
        {
            self.launch(Ticket { time: time.max(now), ..ticket }, &bytes, traffic);
            note(&mut self.meant, traffic, time);
            self.spare.push(bytes);
        }
        self.let_go(traffic, |_, held| (held.time <= horizon).then_some(held.time.max(now)));
        note(&mut self.meant, traffic, now);
    }

    fn launch(&mut self, ticket: Ticket, bytes: &[u8], traffic: &mut Traffic) -> Nanos {
        let start = self.carrier.launch(self.packet(ticket, bytes), traffic);
        self.let_go(traffic, |hold, held| {
            let has_passed = (held.message, held.lane) == (ticket.message, ticket.lane);
            (has_passed && (hold == Hold::NextPacket || ticket.is_last)).then_some(start)
        });
        start
    }

    /// Launches the held packets that `time` gives a time.
    fn let_go(&mut self, traffic: &mut Traffic, time: impl Fn(Hold, &Ticket) -> Option<Nanos>) {
        while let Some((place, time)) =
            (0..).zip(&self.held).find_map(|(at, (hold, held, _))| Some((at, time(*hold, held)?)))
        {
            let (_, ticket, bytes) = self.held.remove(place);
            self.carrier.launch(self.packet(Ticket { time, ..ticket }, &bytes), traffic);
            self.spare.push(bytes);
        }
    }

    fn packet<'a>(
        &self,
        Ticket { time, duration, lane, damaged, .. }: Ticket,
        bytes: &'a [u8],
    ) -> Packet<'a> {
        Packet { time, duration, bus: self.bus, end: self.end, lane, side: Side::Tx, damaged, bytes }
    }
}
