//! Running a piece of code once for each way in which its questions can be answered.
//!
//! Nothing is chosen until it is asked for, and a number is narrowed only as far as comparisons tell its values
//! apart. So the work goes with what a state reads, not with all the inputs that a model has.

use std::cell::{Cell, RefCell};

/// Something whose value is open.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    Dimension(usize),
    Term(u64),
    Slot(usize),
}

/// From the first to the second.
pub(super) type Bounds = (f64, f64);

#[derive(Default)]
pub(crate) struct Choices {
    /// Each choice of this run: which option, and of how many.
    path: RefCell<Vec<(usize, usize)>>,
    depth: Cell<usize>,
    bounds: RefCell<Vec<(Unknown, Bounds)>>,
    /// Whether some input was tried with samples, which need not show all that it can do.
    pub sampled: Cell<Option<usize>>,
}

impl Choices {
    /// Calls `run` until every way has been tried, or until it returns false. Returns whether all were.
    pub fn for_each(&self, mut run: impl FnMut() -> bool) -> bool {
        self.path.borrow_mut().clear();
        loop {
            self.depth.set(0);
            self.bounds.borrow_mut().clear();
            if !run() {
                return false;
            }
            let mut path = self.path.borrow_mut();
            while path.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
            let Some((taken, _)) = path.last_mut() else { return true };
            *taken += 1;
        }
    }

    /// One of `0..count`.
    pub fn choose(&self, count: usize) -> usize {
        if count <= 1 {
            return 0;
        }
        let (mut path, depth) = (self.path.borrow_mut(), self.depth.replace(self.depth.get() + 1));
        if depth == path.len() {
            path.push((0, count));
        }
        path[depth].0
    }

    pub(super) fn bounds(&self, unknown: Unknown) -> Option<Bounds> {
        self.bounds.borrow().iter().find(|known| known.0 == unknown).map(|known| known.1)
    }

    pub(super) fn narrow(&self, unknown: Unknown, bounds: Bounds) -> f64 {
        let mut all = self.bounds.borrow_mut();
        match all.iter_mut().find(|known| known.0 == unknown) {
            Some(known) => known.1 = bounds,
            None => all.push((unknown, bounds)),
        }
        bounds.0
    }

    /// One of `0..count`, and the same when it is asked again.
    pub(super) fn settle(&self, unknown: Unknown, count: usize) -> f64 {
        self.bounds(unknown).map(|bounds| bounds.0).unwrap_or_else(|| {
            let chosen = self.choose(count) as f64;
            self.narrow(unknown, (chosen, chosen))
        })
    }

    /// Puts a number below, at or above `constant`, and returns a value from there. `around` gives the nearest
    /// values on each side, and whether the constant is a value itself.
    pub(super) fn split(
        &self,
        unknown: Unknown,
        whole: Bounds,
        constant: f64,
        around: impl FnOnce() -> (f64, bool, f64),
    ) -> f64 {
        let (low, high) = self.bounds(unknown).unwrap_or(whole);
        if low == high || constant < low || constant > high {
            return low;
        }
        let (below, is_value, above) = around();
        let parts = [
            is_value.then_some((constant, constant)),
            (high > constant).then_some((above.min(high), high)),
            (low < constant).then_some((low, below.max(low))),
        ];
        let mut parts = parts.into_iter().flatten();
        let chosen = self.choose(parts.clone().count());
        self.narrow(unknown, parts.nth(chosen).unwrap_or((low, high)))
    }

    /// The dimensions that this run has narrowed.
    pub(super) fn dimensions(&self, mut take: impl FnMut(usize, Bounds)) {
        for &(unknown, bounds) in &*self.bounds.borrow() {
            if let Unknown::Dimension(dimension) = unknown {
                take(dimension, bounds);
            }
        }
    }
}
