//! State that a subscription or a component writes, and another reads.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Its copies are one value. Whoever locks both, locks the session first.
#[derive(Default)]
pub(crate) struct Cell<T>(Arc<Mutex<T>>);

impl<T> Cell<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_last_copy(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl<T> Clone for Cell<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
