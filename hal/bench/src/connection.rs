//! The one way to talk to a bench, whether it runs in virtual time, on a thread or in another process.

use avbus_engine::{Command, Config, Event, Plan, Refused, Reply};

use crate::Failure;
use crate::control::Remote;

/// A reply to each command, or why none was carried out.
pub(crate) type Answer = Result<Vec<Reply>, Vec<Refused>>;

/// What to do with some commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Carry them out at one instant.
    Run,
    /// Only say what is wrong with them.
    DryRun,
}

impl Mode {
    pub fn plan(self, config: &Config, commands: &[Command]) -> Plan {
        let plan = Plan::new(config, commands);
        if self == Self::DryRun { plan.dry_run() } else { plan }
    }

    /// Those of `commands` that belong in a recording.
    pub fn worth_recording(self, commands: Vec<Command>) -> Vec<Command> {
        commands.into_iter().filter(|command| self == Self::Run && !command.is_query()).collect()
    }
}

pub(crate) trait Connection: Send {
    fn request(&mut self, commands: Vec<Command>, mode: Mode) -> Result<Answer, Failure>;

    /// Lets time pass until one of this client's tasks finishes.
    fn next_event(&mut self) -> Result<Event, Failure>;

    /// Lets time pass until the bench stops by itself or is told to.
    fn wait_for_stop(&mut self);

    /// Itself, if the bench is in another process.
    fn as_remote(&mut self) -> Option<&mut Remote> {
        None
    }

    /// Ends this client's faults. A bench in this process is stopped, and its recording completed.
    fn close(self: Box<Self>) -> Result<(), Failure>;
}
