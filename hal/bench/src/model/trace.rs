//! What models say with `trace`.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, time::Duration};

use avbus_icd::time;
use crossbeam_channel::{Sender, bounded};

use crate::Failure;
use crate::run::Worker;

/// How many can wait for a slow listener before some are left out.
const BACKLOG: usize = 10_000;

/// One text from a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// The time since the bench began.
    pub time: Duration,
    /// The name of the model's file.
    pub model: Arc<str>,
    /// The text.
    pub text: String,
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}: {}", time::show(time::from_duration(self.time)), self.model, self.text)
    }
}

pub(super) type Listener = Box<dyn FnMut(Trace) + Send>;

/// The way to the listener, which the models at both ends of the buses share.
#[derive(Clone)]
pub(super) struct Tracer(Arc<Mutex<Listener>>);

impl Tracer {
    /// In real time the listener gets a thread of its own, so that a terminal cannot hold up the wire.
    pub fn new(listener: Option<Listener>, real_time: bool) -> Result<Self, Failure> {
        // If standard error is closed, there is nobody to tell.
        let print = |trace: Trace| drop(std::io::stderr().write_all(format!("{trace}\n").as_bytes()));
        let mut listener = listener.unwrap_or_else(|| Box::new(print));
        if real_time {
            let (sender, receiver) = bounded(BACKLOG);
            let worker = Worker::spawn("trace", move || {
                receiver.into_iter().for_each(listener);
                Ok(())
            })?;
            let mut relay = Relay { ends: Some((sender, worker)), left_out: 0 };
            listener = Box::new(move |trace| relay.pass_on(trace));
        }
        Ok(Self(Arc::new(Mutex::new(listener))))
    }

    pub fn tell(&self, trace: Trace) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)(trace);
    }
}

struct Relay {
    ends: Option<(Sender<Trace>, Worker)>,
    left_out: u64,
}

impl Relay {
    fn pass_on(&mut self, mut trace: Trace) {
        if self.left_out > 0 {
            trace.text +=
                &format!(" ({} traces before this one came too fast, and are left out)", self.left_out);
        }
        let is_sent = self.ends.as_ref().is_some_and(|(sender, _)| sender.try_send(trace).is_ok());
        self.left_out = if is_sent { 0 } else { self.left_out + 1 };
    }
}

/// The last traces are not lost when the bench closes.
impl Drop for Relay {
    fn drop(&mut self) {
        if let Some((sender, worker)) = self.ends.take() {
            drop(sender);
            let _ = worker.join();
        }
    }
}
