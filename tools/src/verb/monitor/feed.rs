//! The thread that talks to the bench.
//!
//! It asks only about the rows in and near the view, and it never waits for the screen: what the screen has not taken
//! is replaced. So neither a large ICD nor a slow terminal makes more work for the bench.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{thread, time::Duration};

use avbus::engine::{Activity, Event, Faults, Observation, ParamReading, Resolved, Subject, Target, TaskId};
use avbus::icd::time::{MILLISECOND, SECOND};
use avbus::icd::{Kind, Nanos};
use avbus::{
    Bench, BenchStatus, Command, Error, Failure, FaultReport, FaultState, LinkStatus, Part, Reply, Result,
    Status, Value,
};

use super::tree::Row;

/// The time from one look at the bench to the next.
pub const TICK: Nanos = 100 * MILLISECOND;
/// How many looks a parameter's history has.
pub const HISTORY: usize = 200;
/// A period is measured over this many looks that each found a new message.
const PERIOD_WINDOW: usize = 10;
/// The bench can only count all links at once, so it is asked less often.
const LINKS_EVERY: Nanos = SECOND;
/// How long the monitor waits on leaving for the bench to end its faults.
const FAREWELL: Duration = Duration::from_secs(1);

/// The least and the greatest usable value of a parameter during one tick.
pub type Span = Option<(f64, f64)>;

#[derive(Clone)]
pub struct ParamState {
    pub reading: ParamReading,
    /// The oldest first.
    pub history: VecDeque<Span>,
}

#[derive(Clone)]
pub struct MessageState {
    pub activity: Activity,
    /// Some recent counts, each with the time of the message that made it.
    counts: VecDeque<(u64, Nanos)>,
}

impl MessageState {
    /// The mean time between the latest messages, unless they have stopped.
    pub fn measured_period(&self) -> Option<Nanos> {
        let (first, last) = (self.counts.front()?, self.counts.back()?);
        last.1.saturating_sub(first.1).checked_div(last.0 - first.0)
    }
}

/// The bench at one instant. Rows are named by their places in the tree.
#[derive(Clone)]
pub struct Snapshot {
    pub status: BenchStatus,
    /// Those that have not ended.
    pub faults: Vec<FaultReport>,
    pub links: Arc<HashMap<String, LinkStatus>>,
    pub params: HashMap<usize, ParamState>,
    pub messages: HashMap<usize, MessageState>,
}

/// What the screen wants to know about.
#[derive(Clone, Default)]
pub struct View {
    pub rows: Vec<usize>,
    /// Of this one every sample is seen.
    pub selected: Option<usize>,
}

#[derive(Default)]
struct Exchange {
    view: View,
    snapshot: Option<Snapshot>,
}

/// The screen's end.
pub struct Feed {
    exchange: Arc<Mutex<Exchange>>,
    commands: Sender<Command>,
    /// The answer to each command; the last is why the thread ended.
    answers: Receiver<Answer>,
}

enum Answer {
    Reply(Result<Reply>),
    End(Result<()>),
}

fn lock(exchange: &Mutex<Exchange>) -> MutexGuard<'_, Exchange> {
    exchange.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failure(message: impl ToString) -> Error {
    Failure { part: Part::Socket, message: message.to_string() }.into()
}

fn unexpected() -> Error {
    failure("the bench's reply does not fit the monitor's question")
}

/// Every element of the bench's ICD.
pub fn list(bench: &Bench) -> Result<Vec<Resolved>> {
    let Some(Reply::Elements(elements)) = bench.execute(vec![Command::List])?.pop() else {
        return Err(unexpected());
    };
    Ok(elements)
}

impl Feed {
    pub fn start(bench: Bench, rows: Arc<[Row]>) -> Result<Self> {
        let ((commands, orders), (reports, answers)) = (mpsc::channel(), mpsc::channel());
        let exchange = Arc::<Mutex<Exchange>>::default();
        let state = Snapshot {
            status: bench.status()?,
            faults: Vec::new(),
            links: Arc::default(),
            params: HashMap::new(),
            messages: HashMap::new(),
        };
        let worker = Worker { bench, rows, exchange: exchange.clone(), state, followed: None, links_due: 0 };
        let run = move || drop(reports.send(Answer::End(worker.run(&orders, &reports))));
        thread::Builder::new().name("feed".into()).spawn(run).map_err(failure)?;
        Ok(Self { exchange, commands, answers })
    }

    pub fn show(&self, view: View) {
        lock(&self.exchange).view = view;
    }

    /// The latest, if it has not been taken yet.
    pub fn take_snapshot(&self) -> Option<Snapshot> {
        lock(&self.exchange).snapshot.take()
    }

    pub fn send(&self, command: Command) {
        // If the thread has ended, `take_reply` says why.
        let _ = self.commands.send(command);
    }

    /// What came of a command, if anything has. The outer error is the end of the feed.
    pub fn take_reply(&self) -> Result<Option<Result<Reply>>> {
        match self.answers.try_recv() {
            Ok(Answer::Reply(reply)) => Ok(Some(reply)),
            Ok(Answer::End(Err(error))) => Err(error),
            Err(TryRecvError::Empty) => Ok(None),
            _ => Err(failure("the monitor has lost its connection")),
        }
    }

    /// Lets the last commands through and hangs up, which ends the monitor's faults. A bench that hangs is not waited for.
    pub fn close(self) {
        drop(self.commands);
        while let Ok(Answer::Reply(_)) = self.answers.recv_timeout(FAREWELL) {}
    }
}

/// The subscription to the selected parameter.
struct Followed {
    row: usize,
    task: TaskId,
    /// Its samples since the last look.
    seen: Span,
}

struct Worker {
    bench: Bench,
    rows: Arc<[Row]>,
    exchange: Arc<Mutex<Exchange>>,
    state: Snapshot,
    followed: Option<Followed>,
    links_due: Nanos,
}

/// A value that can be plotted.
fn number(value: Option<&Value>, status: Status) -> Span {
    let number = match value.filter(|_| status == Status::Normal)? {
        &Value::Bool(flag) => u8::from(flag).into(),
        other => other.as_f64()?,
    };
    Some((number, number))
}

pub fn widest(one: Span, other: Span) -> Span {
    one.into_iter().chain(other).reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, most: usize) {
    queue.drain(..(queue.len() + 1).saturating_sub(most));
    queue.push_back(item);
}

impl Worker {
    fn run(mut self, orders: &Receiver<Command>, reports: &Sender<Answer>) -> Result<()> {
        let clock = self.subscribe(Subject::Clock(TICK))?;
        loop {
            self.wait_for_tick(clock)?;
            loop {
                match orders.try_recv() {
                    Ok(command) => drop(reports.send(Answer::Reply(self.ask(command)))),
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => return self.bench.close(),
                }
            }
            let view = lock(&self.exchange).view.clone();
            self.look(&view.rows)?;
            self.follow(view.selected.filter(|&row| self.rows[row].kind() == Kind::Param))?;
            let snapshot = self.state.clone();
            lock(&self.exchange).snapshot = Some(snapshot);
        }
    }

    fn ask(&self, command: Command) -> Result<Reply> {
        self.bench.execute(vec![command])?.pop().ok_or_else(unexpected)
    }

    fn subscribe(&self, subject: Subject) -> Result<TaskId> {
        let Reply::Task(task) = self.ask(Command::Subscribe(subject))? else { return Err(unexpected()) };
        Ok(task)
    }

    fn target(&self, row: usize) -> Target {
        Target::Resolved(self.rows[row].element.element)
    }

    /// Ticks that came while the monitor was busy or suspended are passed over.
    fn wait_for_tick(&mut self, clock: TaskId) -> Result<()> {
        let mut is_due = false;
        while !is_due {
            let Event::Seen { observations, .. } = self.bench.next_event()? else { continue };
            for Observation { task, time, value, status, .. } in observations {
                is_due |= task == clock && time + TICK / 2 > self.state.status.time;
                if let Some(followed) = self.followed.as_mut().filter(|followed| followed.task == task) {
                    followed.seen = widest(followed.seen, number(value.as_ref(), status));
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, row: Option<usize>) -> Result<()> {
        if let Some(old) = self.followed.take_if(|followed| Some(followed.row) != row) {
            self.ask(Command::Cancel(old.task))?;
        }
        if let (Some(row), None) = (row, &self.followed) {
            self.followed =
                Some(Followed { row, task: self.subscribe(Subject::Param(self.target(row)))?, seen: None });
        }
        Ok(())
    }

    /// Asks about `rows` at one instant, and forgets all others.
    fn look(&mut self, rows: &[usize]) -> Result<()> {
        let question = |&row: &usize| match self.rows[row].kind() {
            Kind::Param => Some((row, Command::Get(self.target(row)))),
            Kind::Message => Some((row, Command::Activity(self.target(row)))),
            _ => None,
        };
        let (asked, mut commands): (Vec<_>, Vec<_>) = rows.iter().filter_map(question).unzip();
        commands.extend([Command::Status, Command::Faults(Faults::All)]);
        if self.state.status.time >= self.links_due
            && rows.iter().any(|&row| self.rows[row].kind() == Kind::Link)
        {
            self.links_due = self.state.status.time + LINKS_EVERY;
            commands.push(Command::Links);
        }

        let mut replies = self.bench.execute(commands)?.into_iter();
        let (mut params, mut messages) = (HashMap::new(), HashMap::new());
        for (row, reply) in asked.into_iter().zip(replies.by_ref()) {
            match reply {
                Reply::Reading(reading) => drop(params.insert(row, self.param(row, reading))),
                Reply::Activity(activity) => drop(messages.insert(row, self.message(row, activity))),
                _ => return Err(unexpected()),
            }
        }
        (self.state.params, self.state.messages) = (params, messages);
        for reply in replies {
            match reply {
                Reply::Status(status) => self.state.status = status,
                Reply::Faults(mut faults) => {
                    faults.retain(|fault| fault.state != FaultState::Ended);
                    self.state.faults = faults;
                }
                Reply::Links(links) => {
                    self.state.links =
                        Arc::new(links.into_iter().map(|link| (link.path.clone(), link)).collect());
                }
                _ => return Err(unexpected()),
            }
        }
        Ok(())
    }

    fn param(&mut self, row: usize, reading: ParamReading) -> ParamState {
        let mut history = self.state.params.remove(&row).map(|old| old.history).unwrap_or_default();
        let latest = number(reading.value.as_ref(), reading.status).filter(|_| reading.fresh);
        let followed = self.followed.as_mut().filter(|followed| followed.row == row);
        push_bounded(
            &mut history,
            widest(latest, followed.and_then(|followed| followed.seen.take())),
            HISTORY,
        );
        ParamState { reading, history }
    }

    fn message(&mut self, row: usize, activity: Activity) -> MessageState {
        let mut counts = self.state.messages.remove(&row).map(|old| old.counts).unwrap_or_default();
        match activity.time.filter(|_| activity.fresh) {
            None => counts.clear(),
            Some(time) if counts.back().is_none_or(|&(count, _)| count < activity.count) => {
                push_bounded(&mut counts, (activity.count, time), PERIOD_WINDOW);
            }
            Some(_) => {}
        }
        MessageState { activity, counts }
    }
}
