//! The sockets of one ECIC, and what they have brought for each of the buses that share them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use avbus_drivers::{Clock, DriverError};
use avbus_engine::Role;
use avbus_icd::{Nanos, time};

use super::binding::{Bound, serves};
use crate::{Arrival, Ecic, Endpoint, Flow};

const LOST: &str = "ED-247 datagram lost on the way, or to a full queue";

/// What has come for one bus.
#[derive(Default)]
pub(super) struct Inbox {
    /// The time, the slot and the bytes of each sample.
    samples: Vec<(Nanos, usize, Range<usize>)>,
    bytes: Vec<u8>,
    spare: Vec<u8>,
    /// How many datagrams were lost or unreadable since the bus last asked.
    pub dropped: u64,
    /// Everything of the bus that was not passed on, by cause.
    pub discarded: BTreeMap<&'static str, u64>,
}

impl Inbox {
    pub fn first_time(&self) -> Option<Nanos> {
        self.samples.iter().map(|sample| sample.0).min()
    }

    pub fn discard(&mut self, cause: &'static str, count: u64) {
        *self.discarded.entry(cause).or_default() += count;
    }

    /// Gives `take` the samples that came by `until`, in the order of their times. An error discards one.
    pub fn drain(
        &mut self,
        until: Nanos,
        mut take: impl FnMut(Nanos, usize, &[u8]) -> Result<(), &'static str>,
    ) {
        self.samples.sort_unstable_by_key(|(time, _, bytes)| (*time, bytes.start, bytes.end));
        let due = self.samples.partition_point(|sample| sample.0 <= until);
        for (time, slot, bytes) in self.samples.drain(..due) {
            if let Err(cause) = take(time, slot, &self.bytes[bytes]) {
                *self.discarded.entry(cause).or_default() += 1;
            }
        }
        self.spare.clear();
        for (.., bytes) in &mut self.samples {
            let start = self.spare.len();
            self.spare.extend_from_slice(&self.bytes[bytes.clone()]);
            *bytes = start..self.spare.len();
        }
        std::mem::swap(&mut self.bytes, &mut self.spare);
    }
}

/// Who receives what of one channel.
#[derive(Clone, Default)]
struct Routes {
    /// For each stream: the place of an inbox, and of a slot in its bus.
    streams: Vec<Option<(usize, usize)>>,
    inboxes: Vec<usize>,
}

pub(super) struct Exchange {
    pub endpoint: Endpoint,
    pub inboxes: Vec<Inbox>,
    pub clock: Clock,
    /// The date of the bench's time zero.
    pub epoch: Nanos,
    ecic: Arc<Ecic>,
    routes: Vec<Routes>,
    /// When the sockets were last read, and up to when that has brought everything.
    polled: Option<(Nanos, Nanos)>,
}

impl Exchange {
    pub fn new(ecic: Arc<Ecic>, clock: Clock) -> Result<Self, DriverError> {
        let routes = ecic.channels.iter().map(|channel| vec![None; channel.streams.len()]);
        Ok(Self {
            routes: routes.map(|streams| Routes { streams, inboxes: Vec::new() }).collect(),
            endpoint: Endpoint::new(ecic.clone())?,
            inboxes: Vec::new(),
            epoch: time::from_duration(clock.epoch()),
            clock,
            ecic,
            polled: None,
        })
    }

    /// Opens what one more bus needs, and returns the place of its inbox.
    pub fn admit(&mut self, streams: &[Bound], role: Role) -> Result<usize, DriverError> {
        let inbox = self.inboxes.len();
        self.inboxes.push(Inbox::default());
        for (slot, &(id, flow)) in
            streams.iter().enumerate().filter_map(|(slot, id)| Some((slot, id.as_ref()?)))
        {
            if flow == Flow::Out {
                self.endpoint.open(id.channel, flow)?;
                continue;
            }
            let routes = &mut self.routes[id.channel];
            routes.streams[id.stream] = Some((inbox, slot));
            if !routes.inboxes.contains(&inbox) {
                routes.inboxes.push(inbox);
                let sockets = &self.ecic.channels[id.channel].sockets;
                let mut heard = sockets.iter().filter(|socket| serves(socket, flow, role));
                heard.try_for_each(|socket| self.endpoint.listen(id.channel, socket))?;
            }
        }
        Ok(inbox)
    }

    /// Fills the inboxes, once for all buses. Returns the time up to which they have everything.
    pub fn poll(&mut self, now: Nanos) -> Result<Nanos, DriverError> {
        if let Some((_, reached)) = self.polled.filter(|&(last, _)| last == now) {
            return Ok(reached);
        }
        self.epoch = self.clock.current_epoch().map_or(self.epoch, time::from_duration);
        let Self { inboxes, routes, clock, epoch, .. } = self;
        let mut present = now;
        let behind = self.endpoint.receive(|channel, arrival| {
            let (cause, count) = match arrival {
                Arrival::Lost(count) => (LOST, count),
                Arrival::Malformed(malformed) => (malformed.reason(), 1),
                Arrival::Sample(sample, date) => {
                    let Some((inbox, slot)) = routes[channel].streams[sample.stream] else { return };
                    let (time, Inbox { samples, bytes, .. }) =
                        (date.saturating_sub(*epoch), &mut inboxes[inbox]);
                    // A stamp from the future means that the date was set back. It is not waited for.
                    if time > present {
                        present = clock.now();
                    }
                    samples.push((time.min(present), slot, bytes.len()..bytes.len() + sample.payload.len()));
                    return bytes.extend_from_slice(sample.payload);
                }
            };
            // Nobody knows whose samples were in it.
            for &inbox in &routes[channel].inboxes {
                inboxes[inbox].dropped += count;
                inboxes[inbox].discard(cause, count);
            }
        })?;
        let reached = behind.map_or(now, |date| date.saturating_sub(self.epoch).min(now));
        self.polled = Some((now, reached));
        Ok(reached)
    }
}
