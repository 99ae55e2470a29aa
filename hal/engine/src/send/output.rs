//! One message that the bench sends: from values and waveforms, through faults, to payloads.

use std::sync::Arc;

use avbus_icd::{Auto, Lanes, Message, MessageId, Nanos, Raw, Status};

use super::Shared;
use crate::fault::{Offer, change_payload, seal};
use crate::{FaultId, Noise, Outgoing, Random, Waveform};

struct Running {
    param: usize,
    waveform: Arc<Waveform>,
    noise: Noise,
    start: Nanos,
}

pub(super) struct Output {
    /// The payload with every value as commanded and every status normal. Only what changes is written again.
    values: Vec<u8>,
    statuses: Vec<(usize, Status)>,
    waveforms: Vec<Running>,
    /// The places of the parameters that have an `auto`.
    automatic: Vec<usize>,
    composed: u64,
    /// The last payload that was not stopped, before other faults.
    previous: Vec<u8>,
    /// The fault that has taken over its period.
    pub pacemaker: Option<FaultId>,
    pub reports_commanded: bool,
    pub periodic_waiting: usize,
    pub sends_waiting: usize,
}

impl Output {
    pub fn new(message: &Message) -> Self {
        Self {
            values: message.default_payload(),
            statuses: Vec::new(),
            waveforms: Vec::new(),
            automatic: (0..message.params.len()).filter(|&at| message.params[at].auto.is_some()).collect(),
            composed: 0,
            previous: Vec::new(),
            pacemaker: None,
            reports_commanded: false,
            periodic_waiting: 0,
            sends_waiting: 0,
        }
    }

    pub fn set(&mut self, message: &Message, param: usize, raw: Option<Raw>, status: Status) {
        if let Some(raw) = raw {
            self.waveforms.retain(|running| running.param != param);
            message.params[param].layout.write(&mut self.values, &raw);
        }
        self.statuses.retain(|&(other, _)| other != param);
        self.statuses.extend((status != Status::Normal).then_some((param, status)));
    }

    pub fn stimulate(
        &mut self,
        message: &Message,
        param: usize,
        waveform: Arc<Waveform>,
        random: Random,
        start: Nanos,
    ) {
        self.set(message, param, None, Status::Normal);
        self.waveforms.retain(|running| running.param != param);
        let noise = Noise { random, interval: message.period.unwrap_or(1) };
        self.waveforms.push(Running { param, waveform, noise, start });
    }

    /// Counters go on: to the SUT, the sender is still the same one.
    pub fn reset(&mut self, message: &Message) {
        self.values = message.default_payload();
        self.statuses.clear();
        self.waveforms.clear();
    }

    /// Fills in `outgoing` from the parameters, or from a `given` payload. Returns false if a fault stops it.
    pub fn compose(
        &mut self,
        id: MessageId,
        given: Option<&[u8]>,
        outgoing: &mut Outgoing,
        shared: &mut Shared<'_>,
    ) -> bool {
        let (message, due) = (&shared.config.icd[id], outgoing.due);
        let [payload, others @ ..] = &mut outgoing.payloads;
        payload.clear();
        match given {
            Some(given) => payload.extend_from_slice(given),
            None => self.encode(message, due, payload),
        }
        outgoing.commanded.clear();
        if self.reports_commanded {
            outgoing.commanded.extend_from_slice(payload);
        }

        let previous = if self.previous.is_empty() { &*payload } else { &self.previous };
        let offer = Offer {
            message: id,
            icd: Some(message),
            due,
            lanes: outgoing.lanes,
            size: payload.len(),
            payload: Some(payload),
            previous,
        };
        outgoing.hits.clear();
        outgoing.lanes_differ = false;
        let Some(lanes) = shared.faults.strike(&offer, shared.journal, &mut outgoing.hits) else {
            return false;
        };
        outgoing.lanes = lanes;
        self.previous.clone_from(payload);
        self.composed += u64::from(given.is_none());

        let changes = || outgoing.hits.iter().filter(|hit| hit.changes_payload());
        outgoing.lanes_differ = changes().any(|hit| hit.lanes != Lanes::ALL);
        if changes().next().is_some() {
            for (lane, other) in (1..).zip(others).filter(|_| outgoing.lanes_differ) {
                other.clone_from(payload);
                change_payload(message, &outgoing.hits, lane, other);
            }
            change_payload(message, &outgoing.hits, 0, payload);
        }
        true
    }

    fn encode(&mut self, message: &Message, due: Nanos, payload: &mut Vec<u8>) {
        let values = &mut self.values;
        self.waveforms.retain(|Running { param, waveform, noise, start }| {
            let (param, elapsed) = (&message.params[*param], due.saturating_sub(*start));
            // Its extremes were checked beforehand; a rounding error just past them keeps the last value.
            if let Some(raw) = param.encode_number(waveform.value(elapsed, *noise)) {
                param.layout.write(values, &raw);
            }
            waveform.duration().is_none_or(|duration| elapsed < duration)
        });
        for param in self.automatic.iter().map(|&at| &message.params[at]) {
            if let Some(Auto::Counter(counter)) = &param.auto {
                param.layout.write(values, &counter.value(self.composed));
            }
        }
        payload.extend_from_slice(values);
        self.statuses.iter().for_each(|&(at, status)| message.params[at].layout.degrade(payload, status));
        seal(message, self.automatic.iter().copied(), payload);
    }
}
