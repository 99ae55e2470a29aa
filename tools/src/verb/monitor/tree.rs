//! The ICD as rows, and which of them the filter and the folds leave.

use std::sync::Arc;

use avbus::FaultReport;
use avbus::engine::Resolved;
use avbus::icd::Kind;
use wildmatch::WildMatch;

/// Up to this many rows start unfolded.
const FEW_ROWS: usize = 500;

pub struct Row {
    pub element: Resolved,
    pub parent: Option<usize>,
    /// The place of the first row that is not within it.
    pub end: usize,
    pub depth: usize,
    lower_case_path: String,
}

impl Row {
    pub fn kind(&self) -> Kind {
        self.element.element.kind()
    }

    pub fn name(&self) -> &str {
        self.element.path.rsplit('/').next().unwrap_or_default()
    }
}

pub struct Tree {
    /// Each before those within it.
    pub rows: Arc<[Row]>,
    /// The places of the rows that can be scrolled to, in order.
    pub shown: Vec<usize>,
    passes_filter: Vec<bool>,
    folded: Vec<bool>,
}

impl Tree {
    pub fn new(elements: Vec<Resolved>) -> Self {
        let (mut rows, mut open) = (Vec::<Row>::new(), Vec::new());
        for element in links_last(elements) {
            let depth = depth(element.element.kind());
            open.truncate(depth);
            let (place, lower_case_path) = (rows.len(), element.path.to_lowercase());
            rows.push(Row { element, parent: open.last().copied(), end: 0, depth, lower_case_path });
            open.push(place);
            open.iter().for_each(|&ancestor| rows[ancestor].end = place + 1);
        }
        let mut tree =
            Self { rows: rows.into(), shown: Vec::new(), passes_filter: Vec::new(), folded: Vec::new() };
        tree.filter("");
        tree
    }

    /// Leaves the rows whose paths contain every word or glob of `filter`, and those that they are within.
    pub fn filter(&mut self, filter: &str) {
        let filter = filter.to_lowercase();
        let (globs, words): (Vec<_>, Vec<_>) =
            filter.split_whitespace().partition(|word| word.contains(['*', '?']));
        let globs: Vec<_> = globs.iter().map(|glob| WildMatch::new(&format!("*{glob}*"))).collect();
        let passes = |Row { lower_case_path: path, .. }: &Row| {
            words.iter().all(|word| path.contains(word)) && globs.iter().all(|glob| glob.matches(path))
        };
        self.passes_filter = self.rows.iter().map(passes).collect();
        for (place, row) in self.rows.iter().enumerate().rev() {
            if let Some(parent) = row.parent {
                self.passes_filter[parent] |= self.passes_filter[place];
            }
        }
        self.fold_messages(filter.trim().is_empty() && self.rows.len() > FEW_ROWS);
    }

    /// Folds or unfolds every message, and unfolds all else.
    pub fn fold_messages(&mut self, folded: bool) {
        self.folded = self.rows.iter().map(|row| folded && row.kind() == Kind::Message).collect();
        self.list_shown();
    }

    pub fn fold(&mut self, row: usize, folded: bool) {
        self.folded[row] = folded;
        self.list_shown();
    }

    /// Whether a row is folded, if it has any within it.
    pub fn is_folded(&self, row: usize) -> Option<bool> {
        (self.rows[row].end > row + 1).then_some(self.folded[row])
    }

    /// Where a row is among those shown, or else the nearest before it.
    pub fn line_of(&self, row: usize) -> usize {
        self.shown.partition_point(|&shown| shown <= row).saturating_sub(1)
    }

    /// The first line with nothing shown within it, which is the first thing that the filter has found.
    pub fn first_match(&self) -> usize {
        let is_leaf = |pair: &[usize]| self.rows[pair[0]].end <= pair[1];
        self.shown.windows(2).position(is_leaf).unwrap_or(self.shown.len().saturating_sub(1))
    }

    /// Whether a fault is aimed at a row or, for a message, can hit it.
    pub fn is_hit(&self, row: usize, fault: &FaultReport) -> bool {
        let path = &self.rows[row].element.path;
        let target = fault.what.strip_prefix(&fault.kind).unwrap_or_default().trim_start();
        let is_target =
            |rest: &str| rest.is_empty() || rest.starts_with('=') || rest.starts_with(" on network ");
        target.strip_prefix(path).is_some_and(is_target)
            || self.rows[row].kind() == Kind::Message && fault.affects.contains(path)
    }

    fn list_shown(&mut self) {
        self.shown.clear();
        let mut place = 0;
        while let Some(row) = self.rows.get(place) {
            let passes = self.passes_filter[place];
            self.shown.extend(passes.then_some(place));
            place = if passes && !self.folded[place] { place + 1 } else { row.end };
        }
    }
}

fn depth(kind: Kind) -> usize {
    match kind {
        Kind::Sut => 0,
        Kind::Bus => 1,
        Kind::Link | Kind::Message => 2,
        Kind::Param => 3,
    }
}

/// A bus can have a thousand links, which would keep its messages off the screen.
fn links_last(elements: Vec<Resolved>) -> Vec<Resolved> {
    let (mut ordered, mut links) = (Vec::with_capacity(elements.len()), Vec::new());
    for element in elements {
        let kind = element.element.kind();
        if matches!(kind, Kind::Sut | Kind::Bus) {
            ordered.append(&mut links);
        }
        if kind == Kind::Link { &mut links } else { &mut ordered }.push(element);
    }
    ordered.append(&mut links);
    ordered
}
