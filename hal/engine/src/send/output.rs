//! One message that the bench sends: from values and waveforms, through faults, to payloads.

use std::sync::Arc;

use avbus_icd::{Auto, Lanes, Message, MessageId, Nanos, Raw, Status};

use super::Shared;
use crate::fault::{Aim, Harm};
use crate::{Noise, Outgoing, Random, Waveform};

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
    /// Which parameters were forced on which lanes in the message being composed.
    forced: Vec<(usize, Lanes)>,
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
            forced: Vec::new(),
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
        let Shared { config, faults, journal, .. } = shared;
        let (message, event) = (&config.icd[id], (id, outgoing.due));
        let [payload, ..] = &mut outgoing.payloads;
        payload.clear();
        match given {
            Some(given) => payload.extend_from_slice(given),
            None => self.encode(message, outgoing.due, payload),
        }
        self.forced.clear();
        outgoing.lanes_differ = false;
        outgoing.wire_faults.clear();
        outgoing.commanded.clear();
        if self.reports_commanded {
            outgoing.commanded.extend_from_slice(&outgoing.payloads[0]);
            self.seal(message, 0, &mut outgoing.commanded);
        }

        // Each stage sees only what the ones before let through, so that a hit is always one that mattered.
        let mut stopped = false;
        faults.strike(event, journal, |aim| matches!(aim.harm, Harm::Stop), |_| stopped = true);
        if stopped {
            return false;
        }
        let reaches = |aim: &Aim, lanes: Lanes| !aim.lanes.and(lanes).is_empty();
        let lanes = outgoing.lanes;
        let drops = |aim: &Aim| matches!(aim.harm, Harm::Drop) && reaches(aim, lanes);
        faults.strike(event, journal, drops, |aim| outgoing.lanes = outgoing.lanes.without(aim.lanes));

        let (lanes, size) = (outgoing.lanes, outgoing.payloads[0].len());
        let changes = |aim: &Aim| match &aim.harm {
            Harm::Force(params) => {
                reaches(aim, lanes)
                    && params.iter().any(|(at, _)| message.params[*at].layout.field.bytes().end <= size)
            }
            Harm::Wire(_) => reaches(aim, lanes),
            Harm::Stop | Harm::Drop => false,
        };
        faults.strike(event, journal, changes, |aim| self.change(message, aim, outgoing));

        if given.is_none() || !self.forced.is_empty() {
            let in_use = if outgoing.lanes_differ { Lanes::MAX } else { 1 };
            (0..in_use).for_each(|lane| self.seal(message, lane, &mut outgoing.payloads[lane]));
        }
        self.composed += u64::from(given.is_none());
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
    }

    fn change(&mut self, message: &Message, aim: &Aim, outgoing: &mut Outgoing) {
        match &aim.harm {
            Harm::Wire(fault) => outgoing.wire_faults.push((aim.lanes, fault.clone())),
            Harm::Force(params) => {
                if aim.lanes != Lanes::ALL && !outgoing.lanes_differ {
                    let [first, others @ ..] = &mut outgoing.payloads;
                    others.iter_mut().for_each(|other| other.clone_from(first));
                    outgoing.lanes_differ = true;
                }
                for (at, raw) in params {
                    for lane in aim.lanes.iter().filter(|&lane| lane == 0 || outgoing.lanes_differ) {
                        message.params[*at].layout.write(&mut outgoing.payloads[lane], raw);
                    }
                    self.forced.push((*at, aim.lanes));
                }
            }
            Harm::Stop | Harm::Drop => {}
        }
    }

    /// Makes parity and CRCs right around whatever was written, but for a CRC that was itself forced.
    fn seal(&self, message: &Message, lane: usize, payload: &mut [u8]) {
        message.words.iter().for_each(|word| word.seal(payload));
        for &at in &self.automatic {
            let param = &message.params[at];
            if let Some(Auto::Crc(crc)) = &param.auto
                && !self.forced.iter().any(|&(forced, lanes)| forced == at && lanes.contains(lane))
                && let Some(raw) = crc.over(payload)
            {
                param.layout.write(payload, &raw);
            }
        }
    }
}
