//! What a client can follow sample by sample.

use avbus_icd::time::seconds;
use avbus_icd::{Nanos, Status, Value};
use serde::{Deserialize, Serialize};

use crate::{Target, TaskId};

/// What [`Command::Subscribe`](crate::Command::Subscribe) follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// A parameter's value and status in each message.
    Param(Target),
    /// Each time that a message arrives or leaves. Its samples have no value.
    Message(Target),
    /// An expression, at once and then whenever it changes: true, false, or no value for unknown.
    Condition(String),
    /// The bench's clock, at once and then with this period.
    Clock(#[serde(with = "seconds")] Nanos),
}

/// What one subscription saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// Which subscription.
    pub task: TaskId,
    /// When.
    #[serde(with = "seconds")]
    pub time: Nanos,
    /// The value, if there is one.
    pub value: Option<Value>,
    /// The name that `values` has for it.
    pub name: Option<String>,
    /// A parameter's status; `normal` for anything else.
    pub status: Status,
}

impl Observation {
    pub(crate) fn new(task: TaskId, time: Nanos, value: Option<Value>) -> Self {
        Self { task, time, value, name: None, status: Status::Normal }
    }
}
