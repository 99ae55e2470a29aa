//! Signals from a recording.

use std::ops::ControlFlow;

use avbus_icd::{Element, Reason, Refusal};

use super::history::History;
use super::{KEPT, Signal};
use crate::recordings::{Entry, Recording};
use crate::session::Cell;
use crate::{ParamValue, Result};

impl Recording {
    /// Reads one parameter, and gives it as it stands at the end, with its last [`KEPT`] samples. A capture that
    /// has lost records to damage is refused.
    pub fn signal<T: ParamValue>(self, path: &str) -> Result<Signal<T>> {
        let (icd, range) = (self.icd().clone(), self.range.clone());
        let id = icd.param(path)?;
        let (param, path) = (&icd[id], icd.path(Element::Param(id)));
        if !T::fits(param.value_type(), !param.values.is_empty()) {
            let message = format!("{path} does not fit the type {}", std::any::type_name::<T>());
            return Err(Refusal::new(Reason::WrongType, message).into());
        }
        let mut history = History::new(path, icd[id.0].timeout, KEPT);
        (history.from, history.is_cut) = (range.start, range.start > 0);
        let summary = self.read(|entry| {
            if let Entry::Message { id: message, time, payload } = entry
                && message == id.0
            {
                let (value, status) = param.decode(payload);
                let name = value.as_ref().and_then(|value| param.name_of(value));
                history.push(time, value, name, status);
            }
            ControlFlow::Continue(())
        })?;
        if summary.is_damaged {
            let message = format!("samples of {} may be missing: {}", history.path, summary.notes.join("; "));
            return Err(Refusal::new(Reason::Syntax, message).into());
        }
        history.until = history.until.max(summary.duration.min(range.end));
        Ok(Signal { history: Cell::new(history), bench: None })
    }
}
