//! Data and events that pass between components. Each has one producer, which cannot be copied.

use std::time::Duration;

use avbus_icd::time::{from_duration, show};

use super::Test;
use crate::Result;
use crate::session::Cell;

/// Makes a value that one component writes and any number read.
pub fn shared<T>(first: T) -> (Writer<T>, Reader<T>) {
    let value = Cell::new(first);
    (Writer(value.clone()), Reader(value))
}

/// The one end that can change a [`shared`] value.
pub struct Writer<T>(Cell<T>);

/// An end that reads a [`shared`] value. Clone it for each component.
#[derive(Clone)]
pub struct Reader<T>(Cell<T>);

impl<T> Writer<T> {
    /// Replaces the value.
    pub fn set(&mut self, value: T) {
        *self.0.lock() = value;
    }
}

impl<T: Clone> Reader<T> {
    /// The latest value.
    pub fn get(&self) -> T {
        self.0.lock().clone()
    }
}

#[derive(Default)]
struct Raised {
    times: u64,
    is_over: bool,
}

/// Makes an event that one component raises and any number hear.
pub fn event(name: &str) -> (Notifier, Listener) {
    let raised = Cell::<Raised>::default();
    (Notifier(raised.clone()), Listener { name: name.into(), raised, heard: 0 })
}

/// The one end that can raise an [`event`].
pub struct Notifier(Cell<Raised>);

/// An end that hears an [`event`]. Clone it for each component: each hears every time, and misses none.
#[derive(Clone)]
pub struct Listener {
    name: String,
    raised: Cell<Raised>,
    heard: u64,
}

impl Notifier {
    /// Raises it.
    pub fn raise(&mut self) {
        self.0.lock().times += 1;
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        self.0.lock().is_over = true;
    }
}

impl Listener {
    /// Whether it was raised once more than this end has heard.
    pub fn take(&mut self) -> bool {
        let is_new = self.raised.lock().times > self.heard;
        self.heard += u64::from(is_new);
        is_new
    }

    /// Waits until that is so, and returns whether it is. It gives up after `limit`, or once its producer has ended.
    pub fn wait_within(&mut self, test: &Test, limit: Duration) -> Result<bool> {
        let (raised, heard) = (self.raised.clone(), self.heard);
        test.shared.block_within(from_duration(limit), move |_| {
            let raised = raised.lock();
            raised.times > heard || raised.is_over
        })?;
        Ok(self.take())
    }

    /// Waits until that is so. If its producer ends first, or [patience](Test::set_patience) does, the verdict is
    /// `inconclusive`.
    #[track_caller]
    pub fn wait(&mut self, test: &Test) -> Result<()> {
        if self.wait_within(test, Duration::from_nanos(test.patience()))? {
            return Ok(());
        }
        let why = if self.raised.lock().is_over {
            "its producer has ended".into()
        } else {
            format!("not in {}", show(test.patience()))
        };
        test.inconclusive(&format!("`{}` is raised", self.name), &why)
    }
}
