//! One client's conversation with a bench, which its handles and components share.

mod cell;
mod crew;
mod evidence;
mod follow;
mod judge;
mod turns;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use avbus_engine::{BenchStatus, Command, Event, FaultReport, Outcome, Reply, TaskId};
use avbus_icd::{Nanos, Reason, Refusal};

pub(crate) use self::cell::Cell;
pub(crate) use self::crew::{Crew, Stepper};
use self::evidence::Evidence;
use self::follow::Following;
pub(crate) use self::follow::truth_of;
pub(crate) use self::judge::{Place, Site};
pub(crate) use self::turns::Shared;
use crate::connection::{Answer, Connection, Mode};
use crate::{Failure, Part, Report, Result};

pub(crate) struct Session {
    connection: Option<Box<dyn Connection>>,
    /// The time of the latest event. Signals and components live by it.
    pub now: Nanos,
    /// Tasks that finished while another was being waited for.
    pub finished: Vec<(TaskId, Option<Outcome>)>,
    /// The checks that nobody waits for. They count when they are decided, at the latest when the test ends.
    pending: Vec<(TaskId, Site)>,
    /// Commands that are being gathered to take effect together.
    pub gathered: Option<Vec<Command>>,
    /// When the last commands that changed anything took effect.
    pub last_effect: Option<Nanos>,
    pub report: Report,
    /// The counters when the session began.
    pub baseline: BenchStatus,
    /// Whether a refused command counts as an error, even if the test ignores it.
    is_case: bool,
    /// When the test began.
    pub began: Nanos,
    pub crew: Crew,
    pub evidence: Evidence,
    following: Following,
    /// What has ended all waiting.
    failure: Option<Failure>,
}

impl Session {
    pub fn new(mut connection: Box<dyn Connection>) -> Result<Self> {
        let reply =
            connection.request(vec![Command::Status], Mode::Run)?.ok().and_then(|mut replies| replies.pop());
        let Some(Reply::Status(baseline)) = reply else { return Err(Failure::unexpected_reply().into()) };
        Ok(Self {
            connection: Some(connection),
            now: baseline.time,
            began: baseline.time,
            is_case: false,
            finished: Vec::new(),
            pending: Vec::new(),
            gathered: None,
            last_effect: None,
            report: Report::new("test", &baseline),
            baseline,
            crew: Crew::default(),
            evidence: Evidence::default(),
            following: Following::default(),
            failure: None,
        })
    }

    /// Begins a test case, on a bench that is ready.
    pub fn begin_case(&mut self, wants_plot: bool) -> Result<()> {
        self.began = self.status()?.time;
        (self.is_case, self.evidence.is_wanted, self.evidence.wants_plot) = (true, true, wants_plot);
        Ok(())
    }

    pub fn connection(&mut self) -> Result<&mut Box<dyn Connection>, Failure> {
        self.connection.as_mut().ok_or_else(Failure::stopped)
    }

    pub fn request(&mut self, commands: Vec<Command>, mode: Mode) -> Result<Answer> {
        if self.gathered.is_some() && !commands.iter().all(Command::is_query) {
            let message = "only values, statuses, waveforms and sends can be given `together`";
            return Err(Refusal::new(Reason::Unsupported, message)
                .hint("`Bench::execute` takes any commands")
                .into());
        }
        Ok(self.connection()?.request(commands, mode)?)
    }

    pub fn execute(&mut self, commands: Vec<Command>) -> Result<Vec<Reply>> {
        let uses = self.uses(&commands);
        if let Err(refusal) = self.crew.admit(&commands, &uses) {
            return Err(self.misuse(refusal));
        }
        // Whoever begins a check reports its refusal with its place.
        let must_work = self.is_case
            && commands.iter().any(|command| !command.is_query() && !matches!(command, Command::Check(_)));
        let replies = match self.request(commands, Mode::Run)?.map_err(|refused| refused.into_iter().next()) {
            Ok(replies) => replies,
            Err(Some(first)) if must_work => return Err(self.misuse(first.refusal)),
            Err(first) => {
                return Err(first.map_or(Failure::unexpected_reply().into(), |first| first.refusal.into()));
            }
        };
        self.evidence.note(&uses);
        let done =
            replies.iter().find_map(|reply| if let Reply::Done(time) = reply { Some(*time) } else { None });
        if let Some(time) = done {
            self.last_effect = done;
            self.crew.note_effect(time.saturating_sub(self.now + self.baseline.lead));
        }
        Ok(replies)
    }

    pub fn ask(&mut self, command: Command) -> Result<Reply> {
        Ok(self.execute(vec![command])?.pop().ok_or_else(Failure::unexpected_reply)?)
    }

    /// Gives a command whose reply does not matter, so that it can wait for others.
    pub fn tell(&mut self, command: Command) -> Result<()> {
        match &mut self.gathered {
            Some(gathered) => gathered.push(command),
            None => drop(self.ask(command)?),
        }
        Ok(())
    }

    pub fn status(&mut self) -> Result<BenchStatus> {
        let Reply::Status(status) = self.ask(Command::Status)? else {
            return Err(Failure::unexpected_reply().into());
        };
        Ok(status)
    }

    /// Gives a command that is answered by a list of faults.
    pub fn faults(&mut self, command: Command) -> Result<Vec<FaultReport>> {
        let Reply::Faults(faults) = self.ask(command)? else {
            return Err(Failure::unexpected_reply().into());
        };
        Ok(faults)
    }

    /// Gives a command that takes time, without waiting for it.
    pub fn begin(&mut self, command: Command) -> Result<TaskId> {
        if command.lets_time_pass() {
            self.may_wait()?;
        }
        self.start_task(command)
    }

    fn start_task(&mut self, command: Command) -> Result<TaskId> {
        let Reply::Task(task) = self.ask(command)? else { return Err(Failure::unexpected_reply().into()) };
        Ok(task)
    }

    fn may_wait(&mut self) -> Result<()> {
        self.crew.may_wait().map_err(|refusal| self.misuse(refusal))
    }

    /// Lets time pass until the next event, and returns the task that it finishes if somebody may wait for that.
    pub fn pump(&mut self) -> Result<Option<(TaskId, Option<Outcome>)>, Failure> {
        match self.next_event()? {
            Event::Finished { task, outcome, time } => {
                self.now = self.now.max(time);
                let Some(place) = self.pending.iter().position(|&(pending, _)| pending == task) else {
                    return Ok(Some((task, outcome)));
                };
                let (_, site) = self.pending.remove(place);
                outcome.into_iter().for_each(|outcome| drop(self.record(site.clone(), outcome)));
            }
            Event::Seen { time, observations } => {
                self.now = self.now.max(time);
                observations.into_iter().try_for_each(|observation| self.pass_on(observation))?;
            }
            Event::Trouble { since, until, what } => self.following.note_trouble(since, until, what),
            _ => {}
        }
        Ok(None)
    }

    /// In virtual time a stand-in runs within this call, on whichever thread waits. Its failure must reach them all.
    fn next_event(&mut self) -> Result<Event, Failure> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let connection = self.connection()?;
        let event = catch_unwind(AssertUnwindSafe(|| connection.next_event())).unwrap_or_else(|panic| {
            Err(Failure::new(
                Part::StandIn,
                format!("the stand-in for the SUT panicked: {}", panic_text(&*panic)),
            ))
        });
        event.inspect_err(|failure| self.failure = Some(failure.clone()))
    }

    /// The outcome of a task, if it has finished.
    fn take_finished(&mut self, task: TaskId) -> Option<Option<Outcome>> {
        let place = self.finished.iter().position(|&(finished, _)| finished == task)?;
        Some(self.finished.remove(place).1)
    }

    /// Waits for a task, with no turn for any component.
    pub fn wait_alone(&mut self, task: TaskId) -> Result<Option<Outcome>> {
        loop {
            if let Some(outcome) = self.take_finished(task) {
                return Ok(outcome);
            }
            let next = self.pump()?;
            self.finished.extend(next);
        }
    }

    pub fn close(&mut self) -> Result<()> {
        Ok(self.connection.take().map_or(Ok(()), Connection::close)?)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Whoever cares about the recording's last bytes calls `finish` or `close`.
        let _ = self.close();
    }
}

fn panic_text(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(|text| &**text).or(panic.downcast_ref::<&str>().copied());
    text.unwrap_or("it panicked")
}
