//! Buses whose traffic comes from a capture. It goes through the faults as forwarded traffic does.

use avbus_icd::{BusId, MessageId, Nanos, Refusal};

use super::Engine;
use crate::send::Shared;
use crate::{End, Packet, Protocol, Reception, Role};

/// However far behind a replay is, no more than this is taken on between two looks at everything else.
const MOST_AT_ONCE: usize = 128;

/// Captured packets, in the order in which they are to be sent.
pub trait Tape: Send {
    /// Learns when its first packet is to leave.
    fn start(&mut self, at: Nanos);

    /// When it next wants [`Tape::take`] called, and for which bus if it knows. There is none at its end.
    fn next(&self) -> Option<(Nanos, Option<BusId>)>;

    /// Gives `send` its next packet, if that is to leave by `horizon`, and returns whether it did.
    fn take(&mut self, horizon: Nanos, send: &mut dyn FnMut(Packet<'_>)) -> bool;

    /// Learns that all that it gave has left by `time`, whatever faults held it up.
    fn played_out(&mut self, time: Nanos);
}

pub(super) struct Replay {
    tape: Box<dyn Tape>,
    /// For each bus: what reads back what is sent.
    listeners: Vec<Box<dyn Protocol>>,
}

impl Engine {
    /// Takes the traffic of the buses that its [`Config`](crate::Config) says are replayed. It must still be held.
    pub fn replay(&mut self, tape: Box<dyn Tape>) -> Result<(), Refusal> {
        let buses = self.config.icd.buses().zip(&self.config.buses);
        let listeners = buses.map(|((_, bus), setup)| setup.bus_type.protocol(bus, Role::Monitor));
        self.replay = Some(Replay { tape, listeners: listeners.collect::<Result<_, _>>()? });
        Ok(())
    }

    pub(super) fn start_replay(&mut self, at: Nanos) {
        self.replay.iter_mut().for_each(|replay| replay.tape.start(at));
    }

    pub(super) fn next_of_tape(&self) -> Option<(Nanos, Option<BusId>)> {
        self.replay.as_ref().filter(|_| !self.held)?.tape.next()
    }

    /// Puts what is due through the faults.
    pub(super) fn take_from_tape(&mut self, now: Nanos) {
        let Self { replay: Some(replay), held: false, forwarders, config, faults, observer, journal, .. } =
            self
        else {
            return;
        };
        let mut shared = Shared { config, faults, observer, journal };
        let mut send = |packet: Packet<'_>| {
            if let Some((_, forwarder)) = forwarders.iter_mut().find(|(bus, _)| *bus == packet.bus) {
                forwarder.take(Packet { end: End::Aircraft, ..packet }, &mut shared);
            }
        };
        for _ in 0..MOST_AT_ONCE {
            if !replay.tape.take(now + self.lead, &mut send) {
                break;
            }
        }
    }

    /// Ends a replay that has nothing left.
    pub(super) fn retire_tape(&mut self, now: Nanos) {
        let mut replayed = self.forwarders.iter().filter(|(bus, _)| self.config.is_replayed(*bus));
        let is_over = |replay: &mut Replay| {
            replay.tape.next().is_none() && replayed.all(|(_, forwarder)| forwarder.first_waiting().is_none())
        };
        if !self.held
            && let Some(mut replay) = self.replay.take_if(is_over)
        {
            replay.tape.played_out(now + self.lead);
        }
    }

    /// Reads a replayed packet as its receiver will, without counting it as received.
    pub(super) fn read_back(&mut self, packet: Packet<'_>) {
        if let Some(replay) = &mut self.replay
            && let Reception::Delivered { message, payload, .. } =
                replay.listeners[packet.bus.0].receive(packet)
        {
            self.observer.received(MessageId(packet.bus, message), packet.time, payload);
        }
    }
}
