//! One client's conversation with a bench, which its handles share.

use avbus_engine::{
    BenchStatus, CheckSpec, Command, Event, FaultReport, Faults, Outcome, Reply, TaskId, Verdict,
};
use avbus_icd::{Nanos, Reason, Refusal};

use crate::connection::{Answer, Connection, Mode};
use crate::{Error, Failure, Report, Result};

pub(crate) struct Session {
    connection: Option<Box<dyn Connection>>,
    /// Tasks that finished while another was being waited for.
    pub finished: Vec<(TaskId, Option<Outcome>)>,
    /// Commands that are being gathered to take effect together.
    pub gathered: Option<Vec<Command>>,
    /// The `always` checks that the test's end concludes.
    pub always: Vec<TaskId>,
    /// When the last commands that changed anything took effect.
    pub last_effect: Option<Nanos>,
    pub report: Report,
    /// The counters when the session began.
    pub baseline: BenchStatus,
}

impl Session {
    pub fn new(mut connection: Box<dyn Connection>) -> Result<Self> {
        let reply =
            connection.request(vec![Command::Status], Mode::Run)?.ok().and_then(|mut replies| replies.pop());
        let Some(Reply::Status(baseline)) = reply else { return Err(Failure::unexpected_reply().into()) };
        let report = Report::new("test", &baseline);
        Ok(Self {
            connection: Some(connection),
            finished: Vec::new(),
            gathered: None,
            always: Vec::new(),
            last_effect: None,
            report,
            baseline,
        })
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
        let replies =
            self.request(commands, Mode::Run)?.map_err(|refused| match refused.into_iter().next() {
                Some(first) => Error::from(first.refusal),
                None => Failure::unexpected_reply().into(),
            })?;
        let done =
            replies.iter().find_map(|reply| if let Reply::Done(time) = reply { Some(*time) } else { None });
        self.last_effect = done.or(self.last_effect);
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
        let Reply::Task(task) = self.ask(command)? else { return Err(Failure::unexpected_reply().into()) };
        Ok(task)
    }

    pub fn next_finished(&mut self) -> Result<(TaskId, Option<Outcome>)> {
        loop {
            if let Event::Finished { task, outcome, .. } = self.connection()?.next_event()? {
                return Ok((task, outcome));
            }
        }
    }

    pub fn wait_for(&mut self, task: TaskId) -> Result<Option<Outcome>> {
        loop {
            if let Some(place) = self.finished.iter().position(|&(finished, _)| finished == task) {
                return Ok(self.finished.remove(place).1);
            }
            let next = self.next_finished()?;
            self.finished.push(next);
        }
    }

    /// Begins a check. One that is refused counts as an error, so that a test which ignores that cannot pass.
    pub fn begin_check(&mut self, check: CheckSpec) -> Result<TaskId> {
        let expected = check.to_string();
        self.begin(Command::Check(check)).inspect_err(|error| {
            let outcome = self.report.incident(
                Verdict::Error,
                &expected,
                format_args!("it could not be checked: {error}"),
            );
            self.report.add(outcome.into());
        })
    }

    /// Runs a check to its end, without counting it towards the verdict.
    pub fn watch(&mut self, check: CheckSpec) -> Result<Outcome> {
        let task = self.begin_check(check)?;
        Ok(self.wait_for(task)?.ok_or_else(Failure::unexpected_reply)?)
    }

    /// Counts an outcome towards the verdict, and fails unless it is a pass.
    pub fn judge(&mut self, outcome: Outcome) -> Result<Outcome> {
        self.report.add(outcome.clone().into());
        if outcome.verdict == Verdict::Pass { Ok(outcome) } else { Err(Error::Check(outcome.into())) }
    }

    /// Concludes the `always` checks, ends this client's faults, and weighs those that never hit.
    pub fn conclude(&mut self) -> Result<Report> {
        let always = std::mem::take(&mut self.always);
        self.execute(always.iter().copied().map(Command::Conclude).collect())?;
        let mut outcomes = always.into_iter().map(|task| self.wait_for(task)).collect::<Result<Vec<_>>>()?;
        self.faults(Command::Clear(Faults::Own))?;
        outcomes.extend(
            self.faults(Command::Faults(Faults::Own))?.iter().map(|fault| self.report.idle_fault(fault)),
        );
        outcomes.into_iter().flatten().for_each(|outcome| self.report.add(outcome.into()));
        let status = self.status()?;
        self.report.note_trouble(&self.baseline, &status);
        Ok(self.report.clone())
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
