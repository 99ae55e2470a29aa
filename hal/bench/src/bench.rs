//! The bench as a test sees it.

use std::panic::Location;
use std::path::Path;
use std::time::Duration;

use avbus_engine::{
    BenchStatus, CheckSpec, Command, Event, FaultReport, FaultState, Faults, LinkStatus, Outcome, Reply,
    TaskId, Verdict, Window,
};
use avbus_icd::time::from_duration;
use avbus_icd::{Icd, Reason, Refusal};

use crate::connection::Connection;
use crate::handle::{self, Bus, Expectation, Link, Message, Param, ParamValue, Rx, Sut, Tx};
use crate::session::{Session, Shared};
use crate::setup::{SutControl, real_is_demanded, refuse_unless_real};
use crate::{Builder, Error, Failure, Report, Result, control};

/// A running bench. Every call blocks; in virtual time, waiting is what moves the clock.
///
/// End a test with [`Bench::finish`], which fails unless the verdict is `pass`.
pub struct Bench {
    pub(crate) shared: Shared,
    /// A bench of another process has none: its SUT is that process's to look after.
    pub(crate) sut_control: Option<SutControl>,
    /// Whether dropping it closes it.
    is_owner: bool,
}

impl Bench {
    /// Begins to describe a bench in this process.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Joins the bench that listens on `socket`, such as one that `busctl serve` runs.
    /// [`control::default_socket`] gives the usual place.
    pub fn connect(socket: impl AsRef<Path>) -> Result<Self> {
        let bench = Self::new(Box::new(control::Remote::connect(socket.as_ref())?), None)?;
        if real_is_demanded() {
            bench.require_real()?;
        }
        Ok(bench)
    }

    pub(crate) fn new(connection: Box<dyn Connection>, sut_control: Option<SutControl>) -> Result<Self> {
        Ok(Self { shared: Shared::new(Session::new(connection)?), sut_control, is_owner: true })
    }

    pub(crate) fn borrowing(shared: &Shared) -> Self {
        Self { shared: shared.clone(), sut_control: None, is_owner: false }
    }

    /// Fails if the bench has a virtual port or a stand-in, as `--real` does.
    pub fn require_real(&self) -> Result<()> {
        Ok(refuse_unless_real(self.shared.lock().baseline.real)?)
    }

    /// Fails unless the bench runs on the very files that `icd` was read from.
    pub fn require_icd(&self, icd: &Icd) -> Result<()> {
        let running = self.shared.lock().baseline.icds.clone();
        match icd.fingerprints().into_iter().find(|(sut, fingerprint)| running.get(sut) != Some(fingerprint))
        {
            None => Ok(()),
            Some((sut, _)) => Err(Refusal::new(
                Reason::Conflict,
                format!("the running bench does not have this ICD of {sut}"),
            )
            .hint("start it again with this file, or leave out --icd to use its own")
            .into()),
        }
    }

    /// A SUT.
    pub fn sut(&self, path: &str) -> Result<Sut> {
        handle::find(&self.shared, path)
    }

    /// A bus on which this bench sends something.
    pub fn tx_bus(&self, path: &str) -> Result<Bus<Tx>> {
        handle::find(&self.shared, path)
    }

    /// A bus on which this bench receives something.
    pub fn rx_bus(&self, path: &str) -> Result<Bus<Rx>> {
        handle::find(&self.shared, path)
    }

    /// A link that this bench sends, such as `vl:100`.
    pub fn tx_link(&self, path: &str) -> Result<Link> {
        handle::find(&self.shared, path)
    }

    /// A message that this bench sends.
    pub fn tx_message(&self, path: &str) -> Result<Message<Tx>> {
        handle::find(&self.shared, path)
    }

    /// A message that this bench receives.
    pub fn rx_message(&self, path: &str) -> Result<Message<Rx>> {
        handle::find(&self.shared, path)
    }

    /// A parameter that this bench sends, whose values fit `T`.
    pub fn tx_param<T: ParamValue>(&self, path: &str) -> Result<Param<T, Tx>> {
        handle::find(&self.shared, path)
    }

    /// A parameter that this bench receives, whose values fit `T`.
    pub fn rx_param<T: ParamValue>(&self, path: &str) -> Result<Param<T, Rx>> {
        handle::find(&self.shared, path)
    }

    /// Begins an expectation about an expression, such as `"ENG_FIRE and N1 < 20"`, or about
    /// [`NO_VIOLATIONS`](crate::NO_VIOLATIONS).
    pub fn expect(&self, condition: impl Into<String>) -> Expectation {
        Expectation::new(&self.shared, condition.into())
    }

    /// Expects `condition` to hold from now until [`Bench::finish`].
    #[track_caller]
    pub fn always(&self, condition: impl Into<String>) -> Result<()> {
        let check = CheckSpec { condition: condition.into(), window: Window::Always };
        self.shared.lock().leave_check(Location::caller(), check).map(drop)
    }

    /// Lets time pass.
    pub fn wait(&self, duration: Duration) -> Result<()> {
        self.shared.wait(from_duration(duration))
    }

    /// Lets time pass until `condition` is true. That is no check, but it is a failure if it takes too long.
    #[track_caller]
    pub fn wait_until(&self, condition: impl Into<String>, within: Duration) -> Result<()> {
        let (place, window) =
            (Location::caller(), Window::Within { limit: from_duration(within), not_before: 0 });
        let outcome = self.shared.watch(place, CheckSpec { condition: condition.into(), window })?;
        if outcome.verdict == Verdict::Pass {
            Ok(())
        } else {
            self.shared.lock().judge(place, outcome).map(drop)
        }
    }

    /// Makes the reports of this bench carry a plot of what was checked, stimulated and faulted from now on,
    /// for [`ReportFiles::html`](crate::ReportFiles::html).
    pub fn keep_plots(&self) {
        let evidence = &mut self.shared.lock().evidence;
        (evidence.is_wanted, evidence.wants_plot) = (true, true);
    }

    /// Makes the values, statuses, waveforms and sends that `changes` gives take effect at one instant, or not
    /// at all. In virtual time all calls between two waits do so anyway; in real time a message could go between.
    pub fn together(&self, changes: impl FnOnce() -> Result<()>) -> Result<()> {
        struct Gathering<'a>(&'a Shared);
        impl Drop for Gathering<'_> {
            fn drop(&mut self) {
                self.0.lock().gathered = None;
            }
        }

        if self.shared.lock().gathered.is_some() {
            return changes();
        }
        self.shared.lock().gathered = Some(Vec::new());
        let _also_on_panic = Gathering(&self.shared);
        changes()?;
        let mut session = self.shared.lock();
        let commands = session.gathered.take().unwrap_or_default();
        session.execute(commands).map(drop)
    }

    /// When the latest `set`, waveform or `send` takes effect, since the bench began. With a bridge that is a little
    /// after the call.
    pub fn last_effect(&self) -> Option<Duration> {
        self.shared.lock().last_effect.map(Duration::from_nanos)
    }

    /// Lets a [held](Builder::hold) bench begin to send, and waits for the SUT if the bench file says how.
    pub fn start(&self) -> Result<()> {
        let mut session = self.shared.lock();
        session.ask(Command::Start)?;
        self.sut_control.iter().try_for_each(|control| control.wait_until_ready(&mut session))
    }

    /// The bench's time, settings and counters.
    pub fn status(&self) -> Result<BenchStatus> {
        self.shared.lock().status()
    }

    /// The counters of each link, on each network.
    pub fn links(&self) -> Result<Vec<LinkStatus>> {
        match self.shared.lock().ask(Command::Links)? {
            Reply::Links(links) => Ok(links),
            _ => Err(Failure::unexpected_reply().into()),
        }
    }

    /// Resets this bench's end of the links at and beneath `path`: it sends from number 0, and takes any number next.
    pub fn restart(&self, path: &str) -> Result<()> {
        self.shared.lock().tell(Command::Restart(path.into()))
    }

    /// The time since the bench began.
    pub fn now(&self) -> Result<Duration> {
        Ok(Duration::from_nanos(self.status()?.time))
    }

    /// The faults that are armed or active, whoever made them.
    pub fn faults(&self) -> Result<Vec<FaultReport>> {
        let all = self.shared.lock().faults(Command::Faults(Faults::All))?;
        Ok(all.into_iter().filter(|fault| fault.state != FaultState::Ended).collect())
    }

    /// Starts all of this bench's [armed](crate::Fault::armed) faults at one instant, and lists them.
    pub fn trigger(&self) -> Result<Vec<FaultReport>> {
        self.shared.lock().faults(Command::Trigger(Faults::Own))
    }

    /// Gives any commands, to take effect at one instant or not at all.
    pub fn execute(&self, commands: Vec<Command>) -> Result<Vec<Reply>> {
        self.shared.lock().execute(commands)
    }

    /// Lets time pass until a task from [`Bench::execute`] finishes. A check's outcome counts towards the
    /// verdict, and is an error unless it passed.
    #[track_caller]
    pub fn wait_for(&self, task: TaskId) -> Result<Option<Outcome>> {
        let place = Location::caller();
        self.shared.wait_for(task)?.map(|outcome| self.shared.lock().judge(place, outcome)).transpose()
    }

    /// Lets time pass until there is an event for this client, and gives it as it is. This is for a program that
    /// [subscribes](Command::Subscribe) through [`Bench::execute`]; a test has [`Param::watch`].
    pub fn next_event(&self) -> Result<Event> {
        Ok(self.shared.lock().connection()?.next_event()?)
    }

    /// Ends a test: concludes its `always` checks, ends its faults and closes the bench.
    /// Fails unless the verdict is `pass`, so also if nothing was checked or a fault hit nothing.
    pub fn finish(self) -> Result<Report> {
        let report = self.shared.lock().conclude();
        // Why the bench failed says more than that it has stopped.
        self.close()?;
        match report? {
            report if report.verdict == Verdict::Pass => Ok(report),
            report => Err(Error::Verdict(report.into())),
        }
    }

    /// Closes the bench without a verdict. One in this process stops and completes its recording.
    pub fn close(self) -> Result<()> {
        self.shared.lock().close()
    }

    /// Lets the bench run until its [duration](Builder::duration) is over, it is
    /// [told to stop](Builder::stop_flag) or it fails, and then closes it.
    pub fn run_until_stopped(self) -> Result<()> {
        self.shared.lock().connection()?.wait_for_stop();
        self.close()
    }
}

/// Handles may outlive their bench, but must not keep it sending.
impl Drop for Bench {
    fn drop(&mut self) {
        if self.is_owner {
            let _ = self.shared.lock().close();
        }
    }
}
