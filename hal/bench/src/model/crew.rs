//! The models at one end of the buses, as they run.
//!
//! Like checks they are compiled, bounded and free of I/O, so they run beside the engine on every runner.

use std::{fmt::Display, sync::Arc, time::Duration};

use avbus_engine::{BusSetup, Command, Owner, Plan};
use avbus_icd::Nanos;

use super::{Act, Instance, Model, Trace, trace::Tracer};
use crate::run::Station;
use crate::{Failure, Part};

/// Clients count up from 0, and the engine's own owners down from the end.
const FIRST_OWNER: u64 = 1 << 62;

pub(crate) struct Crew {
    players: Vec<Player>,
    tracer: Tracer,
    /// When they were last started again. At first they start with their bench.
    restarted: Nanos,
    /// How long after its time a message may still turn up, and so how late a time-out must be taken.
    lag: Nanos,
    last_step: Nanos,
}

struct Player {
    model: Model,
    name: Arc<str>,
    instance: Instance,
    /// One for each of the model's commands.
    plans: Vec<(Plan, Command)>,
    owner: Owner,
}

fn failure(cause: impl Display) -> Failure {
    Failure::new(Part::StandIn, format!("a model failed: {cause}"))
}

impl Crew {
    /// Their first outputs are in the very first messages.
    pub(super) fn new(models: Vec<Model>, station: &mut Station, tracer: Tracer) -> Result<Self, Failure> {
        let config = station.engine.config().clone();
        let mut players = Vec::new();
        for (model, owner) in models.into_iter().zip((FIRST_OWNER..).map(Owner)) {
            model.messages().iter().for_each(|&message| station.engine.followed().follow(message));
            let plan =
                |command: &Command| (Plan::new(&config, std::slice::from_ref(command)), command.clone());
            let (plans, instance) =
                (model.commands().map(plan).collect(), Instance::start(&model).map_err(failure)?);
            players.push(Player { name: model.name().into(), model, instance, plans, owner });
        }
        let lag = config.buses.iter().flat_map(BusSetup::ports).map(|(.., port)| port.lag).max().unwrap_or(0);
        let mut crew = Self { players, tracer, restarted: 0, lag, last_step: 0 };
        crew.act(0, station).map(|()| crew)
    }

    /// The time from which the models count. They stand still while their bench is held.
    fn origin(&self, station: &Station) -> Option<Nanos> {
        station.engine.began().map(|began| began.max(self.restarted))
    }

    /// Takes the models through all that the engine has observed.
    pub fn step(&mut self, now: Nanos, station: &mut Station) -> Result<(), Failure> {
        self.last_step = now;
        if let Some(origin) = self.origin(station) {
            let observed = station.engine.observed().checked_sub(origin);
            for Player { instance, .. } in &mut self.players {
                for (time, message, payload) in
                    station.engine.followed().iter().filter(|copy| copy.0 >= origin)
                {
                    instance.receive(time - origin, message, payload).map_err(failure)?;
                }
                observed.map_or(Ok(()), |observed| instance.advance(observed)).map_err(failure)?;
            }
        }
        station.engine.followed().clear();
        self.act(now, station)
    }

    /// Ends their faults, and starts them from their first states.
    pub fn restart(&mut self, now: Nanos, station: &mut Station) -> Result<(), Failure> {
        self.restarted = now;
        for player in &mut self.players {
            station.engine.release(now, player.owner);
            player.instance = Instance::start(&player.model).map_err(failure)?;
        }
        self.act(now, station)
    }

    pub fn next_step(&self, station: &Station) -> Option<Nanos> {
        let deadline = self.players.iter().filter_map(|player| player.instance.next_deadline()).min()?;
        // A driver that is further behind than usual is not asked again at once.
        Some((self.origin(station)? + deadline + self.lag).max(self.last_step + self.lag / 4))
    }

    fn act(&mut self, now: Nanos, station: &mut Station) -> Result<(), Failure> {
        let origin = self.origin(station).unwrap_or(0);
        for Player { model, name, instance, plans, owner } in &mut self.players {
            for act in instance.acts() {
                match act {
                    Act::Set(param, value, status) => {
                        station.engine.set(now, param, value.as_ref(), status).map_err(failure)?
                    }
                    Act::Trace(time, text) => self.tracer.tell(Trace {
                        time: Duration::from_nanos(origin + time),
                        model: name.clone(),
                        text,
                    }),
                    Act::Command(place) => {
                        let (plan, command) = plans[place].clone();
                        // A fault that has not been injected yet needs no clearing.
                        let may_miss = matches!(command, Command::Clear(_) | Command::Trigger(_));
                        if let (Err(mut refused), false) =
                            (station.execute(now, *owner, plan, vec![command]), may_miss)
                        {
                            return Err(failure(model.blame_command(place, refused.remove(0).refusal)));
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
