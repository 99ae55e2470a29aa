//! Holding traffic back until a condition comes true.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use avbus_engine::{
    BusSetup, CheckSpec, Command, Config, Engine, Event, NO_VIOLATIONS, Owner, Plan, Role, Side, Verdict,
    Window,
};
use avbus_icd::time::LONGEST;
use avbus_icd::{Nanos, Reason, Refusal};

use crate::run::tap::Batch;

const MOST_HELD_BYTES: usize = 1 << 30;

pub(super) struct Trigger {
    config: Arc<Config>,
    /// A second engine that only listens, so that the condition means what it would in a check.
    listener: Engine,
    before: Nanos,
    /// Each with its latest time and its size.
    held: VecDeque<(Nanos, usize, Batch)>,
    held_bytes: usize,
}

impl Trigger {
    pub fn new(config: &Arc<Config>, condition: &str, before: Nanos) -> Result<Self, Refusal> {
        let refuse = |refusal: Refusal| Refusal {
            message: format!("the recording's trigger: {}", refusal.message),
            ..refusal
        };
        if condition.trim().eq_ignore_ascii_case(NO_VIOLATIONS) {
            return Err(refuse(Refusal::new(
                Reason::Unsupported,
                "that is true of a time, not of an instant",
            )));
        }
        let buses = config.buses.iter().map(|bus| BusSetup { inline: None, ..bus.clone() });
        let monitor =
            Arc::new(Config { role: Role::Monitor, buses: buses.collect(), ..Config::clone(config) });
        let window = Window::Within { limit: LONGEST, not_before: 0 };
        let commands = [Command::Start, Command::Check(CheckSpec { condition: condition.into(), window })];
        let mut listener = Engine::new(monitor.clone())?;
        listener
            .execute(0, Owner(0), Plan::new(&monitor, &commands))
            .map_err(|mut all| refuse(all.remove(0).refusal))?;
        Ok(Self { config: config.clone(), listener, before, held: VecDeque::new(), held_bytes: 0 })
    }

    /// Keeps a copy of a batch, and returns when the condition came true, if it has.
    pub fn take(&mut self, batch: &Batch) -> io::Result<Option<Nanos>> {
        // In line, a unit gets only what leaves.
        let delivered =
            batch.traffic.iter().filter(|it| it.side == Side::Tx || !self.config.is_in_line(it.bus));
        delivered.for_each(|packet| self.listener.receive(packet));
        self.listener.observe(batch.until, batch.until);

        let times =
            batch.traffic.iter().map(|packet| packet.time).chain(batch.notes.iter().map(|note| note.0));
        let size = batch.traffic.footprint() + size_of_val(&batch.notes[..]) + size_of::<Batch>();
        let copy = Batch { traffic: batch.traffic.clone(), notes: batch.notes.clone(), ..*batch };
        self.held.push_back((times.max().unwrap_or(0), size, copy));
        self.held_bytes += size;
        if self.held_bytes > MOST_HELD_BYTES {
            return Err(io::Error::other(
                "what is to be kept from before the trigger takes more than 1 GB of memory",
            ));
        }
        Ok(self.listener.events().find_map(|(.., event)| match event {
            Event::Finished { outcome: Some(outcome), .. } if outcome.verdict == Verdict::Pass => {
                Some(outcome.end)
            }
            _ => None,
        }))
    }

    /// The oldest batch, if all of it is too long before `now` to be wanted.
    pub fn expired(&mut self, now: Nanos) -> Option<Batch> {
        let (_, size, batch) =
            self.held.pop_front_if(|(latest, ..)| *latest < now.saturating_sub(self.before))?;
        self.held_bytes -= size;
        Some(batch)
    }

    pub fn into_held(self) -> impl Iterator<Item = Batch> {
        self.held.into_iter().map(|(.., batch)| batch)
    }
}
