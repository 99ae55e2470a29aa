//! A stand-in on real ports. It is user code, so it runs beside the wire thread, on a copy of the traffic.

use std::sync::Arc;

use avbus_engine::{Command, Engine, Side, Target};
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Element, Nanos};

use super::tap::Batch;
use super::{Client, Hub, Station, Tap, Worker};
use crate::connection::Mode;
use crate::equipment::{self, Host};
use crate::{Failure, Result};

/// How long traffic may wait before the stand-in sees it.
const REACTION: Nanos = MILLISECOND;

struct StandIn {
    host: Host,
    /// An engine that stays held: it only receives.
    mirror: Engine,
    client: Client,
    now: Nanos,
}

/// Lets `host` drive the outputs of `station`, which plays the SUT.
pub(crate) fn host_on_thread(mut host: Host, station: &mut Station, hub: &Arc<Hub>) -> Result<()> {
    let mut mirror = Engine::new(hub.config.clone())?;
    // Its first outputs are in the very first messages.
    host.step(0, &mut mirror)?;
    host.pass_on(0, &mut station.engine)?;
    let mut stand_in = StandIn { host, mirror, client: hub.join()?, now: 0 };
    let (tap, reader) = Tap::new(REACTION);
    station.set_stand_in((
        tap,
        Worker::spawn("stand-in", move || reader.for_each(|batch| stand_in.react(batch)))?,
    ));
    Ok(())
}

impl StandIn {
    fn react(&mut self, batch: &Batch) -> Result<(), Failure> {
        if batch.lost > 0 {
            return Err(equipment::failure("it cannot keep up with the traffic"));
        }
        let received = || batch.traffic.iter().filter(|packet| packet.side == Side::Rx);
        received().for_each(|packet| self.mirror.receive(packet));
        let mut times: Vec<_> = received().map(|packet| packet.time).chain([batch.until]).collect();
        times.sort_unstable();
        for time in times {
            while let Some(earlier) = self.host.next_step.filter(|&next| next < time) {
                self.step(earlier)?;
            }
            self.step(time)?;
        }

        let set = |(param, value, status)| Command::Set {
            target: Target::Resolved(Element::Param(param)),
            value,
            status: Some(status),
        };
        let commands: Vec<_> =
            self.host.settings.drain(..).map(set).chain(self.host.sends.drain(..)).collect();
        if commands.is_empty() {
            return Ok(());
        }
        self.client
            .request(commands, Mode::Run)?
            .map(drop)
            .map_err(|refused| equipment::failure(&refused[0].refusal))
    }

    fn step(&mut self, time: Nanos) -> Result<(), Failure> {
        self.now = self.now.max(time);
        self.mirror.observe(self.now, self.now);
        self.host.step(self.now, &mut self.mirror)
    }
}
