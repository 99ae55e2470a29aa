//! One end of the buses: an engine, its drivers, and the taps on its traffic.

use std::os::fd::BorrowedFd;

use avbus_drivers::{Clock, Driver};
use avbus_engine::{BusSetup, Command, Departure, End, Engine, Event, Owner, Plan, Reply, Traffic};
use avbus_icd::time::sooner;
use avbus_icd::{BusId, Lanes, Nanos};

use super::Worker;
use super::tap::{Note, Tap};
use crate::connection::Answer;
use crate::{Failure, Part};

/// An open port. A station has one for each bus in their order, and then those towards the aircraft.
pub(crate) type Attached = (BusId, End, Box<dyn Driver>);

pub(crate) struct Station {
    pub engine: Engine,
    drivers: Vec<Attached>,
    /// For real ports, which take time to send.
    clock: Option<Clock>,
    lag: Nanos,
    /// Every driver has delivered everything up to this time.
    delivered: Nanos,
    /// When they were last asked.
    asked: Nanos,
    incoming: Traffic,
    taps: Taps,
    /// For each bus, the lanes that it does not hear.
    unplugged: Vec<Lanes>,
}

/// Who gets a copy of the traffic.
#[derive(Default)]
struct Taps {
    recorder: Option<(Tap, Worker)>,
    stand_in: Option<(Tap, Worker)>,
    /// These may go when they like.
    watchers: Vec<Tap>,
}

impl Taps {
    fn all(&mut self) -> impl Iterator<Item = &mut Tap> {
        self.recorder.iter_mut().chain(&mut self.stand_in).map(|(tap, _)| tap).chain(&mut self.watchers)
    }

    fn note(&mut self, time: Nanos, note: impl FnOnce() -> Note) {
        if let Some((tap, _)) = &mut self.recorder {
            tap.note(time, note());
        }
    }
}

impl Station {
    pub fn new(mut engine: Engine, drivers: Vec<Attached>, clock: &Clock) -> Self {
        if engine.config().has_real_port() {
            engine.listen_from(clock.now());
        }
        let config = engine.config();
        let lag = config.buses.iter().flat_map(BusSetup::ports).map(|(.., port)| port.lag).max().unwrap_or(0);
        let clock = config.has_real_port().then(|| clock.clone());
        Self {
            unplugged: vec![Lanes::NONE; config.buses.len()],
            engine,
            drivers,
            clock,
            lag,
            delivered: 0,
            asked: 0,
            incoming: Traffic::default(),
            taps: Taps::default(),
        }
    }

    pub fn set_recorder(&mut self, recorder: (Tap, Worker)) {
        self.taps.recorder = Some(recorder);
    }

    pub fn set_stand_in(&mut self, stand_in: (Tap, Worker)) {
        self.taps.stand_in = Some(stand_in);
    }

    pub fn add_watcher(&mut self, tap: Tap) {
        self.taps.watchers.push(tap);
    }

    /// Makes it deaf on one network of every bus that has that.
    pub fn unplug(&mut self, network: &str) {
        for ((_, bus), unplugged) in self.engine.config().icd.buses().zip(&mut self.unplugged) {
            let lane = bus.lanes.iter().position(|name| name.eq_ignore_ascii_case(network));
            *unplugged = lane.map_or(*unplugged, |lane| unplugged.or(Lanes::only(lane)));
        }
    }

    pub fn wakers(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.drivers.iter().flat_map(|(.., driver)| driver.wakers())
    }

    /// Arrivals, time-outs and checks.
    pub fn take_in(&mut self, now: Nanos) -> Result<(), Failure> {
        self.incoming.clear();
        let since = std::mem::replace(&mut self.delivered, now);
        self.asked = now;
        for &mut (bus, end, ref mut driver) in &mut self.drivers {
            let first = self.incoming.len();
            let delivery = driver.receive(now, &mut self.incoming)?;
            self.incoming.assign(first, end);
            self.delivered = self.delivered.min(delivery.until);
            if delivery.dropped != [0; Lanes::MAX] {
                self.engine.lost(now, bus, delivery.dropped);
            }
            if delivery.unsent != [0; Lanes::MAX] || delivery.delay > 0 {
                self.engine.unsent(since, now, bus, delivery.unsent);
                self.engine.delayed(since, now, bus, delivery.delay);
            }
        }
        if !self.incoming.is_empty() {
            self.taps.all().for_each(|tap| tap.copy(&self.incoming));
            let heard =
                self.incoming.iter().filter(|packet| !self.unplugged[packet.bus.0].contains(packet.lane));
            heard.for_each(|packet| self.engine.receive(packet));
        }
        self.engine.observe(now, self.delivered);
        Ok(())
    }

    /// Carries out a plan, and records the commands that it came from.
    pub fn execute(&mut self, now: Nanos, owner: Owner, plan: Plan, commands: Vec<Command>) -> Answer {
        let mut replies = self.engine.execute(now, owner, plan)?;
        for reply in &mut replies {
            if let Reply::Status(status) = reply {
                self.drivers.iter().for_each(|(bus, _, driver)| driver.report(&mut status.buses[bus.0]));
            }
        }
        commands.into_iter().for_each(|command| self.taps.note(now, || Note::Command(command)));
        Ok(replies)
    }

    /// Sends.
    pub fn put_out(&mut self, now: Nanos) -> Result<(), Failure> {
        let mut result = Ok(());
        self.engine.transmit(now, |bus, traffic| {
            let end = traffic.get(0).map_or(End::Sut, |packet| packet.end);
            let port = self.drivers[bus.0..].iter_mut().find(|port| (port.0, port.1) == (bus, end));
            let sent = port.map_or(Ok([0; Lanes::MAX]), |(.., driver)| driver.send(traffic));
            let time = self.clock.as_ref().map_or(now, Clock::now);
            self.taps.all().for_each(|tap| tap.copy(traffic));
            Departure { time, dropped: sent.map_err(|error| result = Err(error)).unwrap_or_default() }
        });
        Ok(result?)
    }

    /// Records what has happened, and gives `deliver` what a client waits for.
    pub fn pass_on_events(&mut self, mut deliver: impl FnMut(Owner, Event)) {
        if !self.engine.has_events() {
            return;
        }
        for (time, owner, event) in self.engine.events() {
            if !matches!(event, Event::Seen { .. } | Event::Trouble { .. }) {
                self.taps.note(time, || Note::Event(event.clone()));
            }
            if let Some(owner) = owner {
                deliver(owner, event);
            }
        }
    }

    /// When [`Station::take_in`] next has something to do that no file descriptor will announce.
    pub fn next_intake(&self) -> Option<Nanos> {
        sooner(self.next_arrival(), self.next_observation())
    }

    pub fn next_arrival(&self) -> Option<Nanos> {
        self.drivers.iter().fold(None, |next, (.., driver)| sooner(next, driver.next_arrival()))
    }

    pub fn next_observation(&self) -> Option<Nanos> {
        // A driver that is further behind than usual is not asked again at once.
        self.engine.next_observation().map(|time| (time + self.lag).max(self.asked + self.lag / 4))
    }

    /// Passes traffic on to the readers that are ready for it, and returns when to do so next.
    pub fn offer_to_taps(&mut self, now: Nanos) -> Result<Option<Nanos>, Failure> {
        let until = self.delivered;
        self.taps.watchers.retain_mut(|tap| tap.offer(now, until));
        for slot in [&mut self.taps.recorder, &mut self.taps.stand_in] {
            if slot.as_mut().is_some_and(|(tap, _)| !tap.offer(now, until)) {
                return Err(why_gone(slot));
            }
        }
        Ok(self.taps.all().map(|tap| tap.next_flush).min())
    }

    /// In virtual time nothing is lost by waiting for the recorder.
    pub fn wait_for_recorder(&mut self) -> Result<(), Failure> {
        let gone = self
            .taps
            .recorder
            .as_mut()
            .is_some_and(|(tap, _)| tap.is_full() && !tap.hand_over(self.delivered));
        if gone { Err(why_gone(&mut self.taps.recorder)) } else { Ok(()) }
    }

    /// Closes the ports and completes the recording.
    pub fn close(mut self) -> Result<(), Failure> {
        self.pass_on_events(|_, _| ());
        let Some((mut tap, recorder)) = self.taps.recorder.take() else { return Ok(()) };
        tap.hand_over(self.delivered);
        drop((tap, self));
        recorder.join()
    }
}

fn why_gone(slot: &mut Option<(Tap, Worker)>) -> Failure {
    let failure = slot.take().and_then(|(_, worker)| worker.join().err());
    failure.unwrap_or_else(|| Failure::new(Part::Runner, "a thread of the bench ended too early"))
}
