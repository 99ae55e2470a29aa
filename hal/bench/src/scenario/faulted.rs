//! A scenario with more faults before its first line, as a campaign runs it and writes it down.

use std::path::{Component, Path, PathBuf};

use avbus_engine::{CheckSpec, Command, FaultSpec, Faults, Window};
use avbus_icd::file::Problems;
use avbus_icd::{Reason, Refusal};

use super::{Line, Scenario, Step};
use crate::Checked;

impl Scenario {
    pub(crate) fn text(&self) -> &str {
        self.source.text()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    fn line(&self, number: usize) -> Option<&Line> {
        self.lines.binary_search_by_key(&number, |line| line.number).ok().map(|place| &self.lines[place])
    }

    pub(crate) fn is_always(&self, line: usize) -> bool {
        let command = self.line(line).and_then(|line| line.step.command());
        matches!(command, Some(Command::Check(CheckSpec { window: Window::Always, .. })))
    }

    /// What tells a check from the others, and stays the same when lines are added elsewhere.
    pub(crate) fn check_name(&self, checked: &Checked) -> String {
        let Some(line) = checked.line.and_then(|line| self.line(line)) else {
            return checked.outcome.expected.clone();
        };
        let text = |line: &Line| &self.text()[line.span.clone()];
        let is_twin = |other: &&Line| {
            other.number <= line.number && other.section == line.section && text(other) == text(line)
        };
        let section = line.section.as_ref().map(|section| format!("{section}: ")).unwrap_or_default();
        match self.lines.iter().filter(is_twin).count() {
            1 => format!("{section}{}", text(line)),
            nth => format!("{section}{} ({nth})", text(line)),
        }
    }

    /// Refuses what would mean something else after more faults, or in another folder.
    pub(crate) fn require_room_for_faults(&self) -> Result<(), Problems> {
        let is_number = |label: &str| label.trim().starts_with(|c: char| c.is_ascii_digit());
        let problem = |line: &Line| {
            let counts = self.text()[line.span.clone()]
                .split("hits")
                .skip(1)
                .filter_map(|rest| rest.trim().strip_prefix('('));
            let names = match line.step.command()? {
                Command::Clear(Faults::Label(label)) | Command::Trigger(Faults::Label(label)) => {
                    Some(&**label)
                }
                _ => None,
            };
            let leaves = |path: &PathBuf| {
                path.is_relative() && path.components().any(|part| part == Component::ParentDir)
            };
            let refusal = if counts.chain(names).any(is_number) {
                Refusal::new(Reason::Conflict, "a campaign's faults change the numbers of the scenario's")
                    .hint("give the fault a --name")
            } else if self.files_of(line).iter().any(leaves) {
                Refusal::new(Reason::Conflict, "a reproducer could not find this file")
                    .hint("put it in the scenario's folder, or beneath")
            } else {
                return None;
            };
            Some(self.problem(line.span.clone(), refusal))
        };
        Problems::check(self.lines.iter().filter_map(problem).collect())
    }

    /// The files that it reads from its folder.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.lines.iter().flat_map(|line| self.files_of(line)).filter(|path| path.is_relative()).collect()
    }

    fn files_of(&self, line: &Line) -> Vec<PathBuf> {
        if !matches!(line.step.command(), Some(Command::Send { .. } | Command::Stimulate { .. })) {
            return Vec::new();
        }
        let split = |text: &str| shlex::split(text).unwrap_or_default();
        // A part of a waveform is words within a word.
        let words = split(&self.text()[line.span.clone()])
            .into_iter()
            .flat_map(|word| [split(&word), vec![word]].concat());
        let paths = words.map(|word| PathBuf::from(word.strip_prefix("--file=").unwrap_or(&word)));
        paths.filter(|path| self.folder.join(path).is_file()).collect()
    }

    /// Each line, and for a `clear --all` the numbers of its own faults so far, which follow `added` others.
    fn with_own_faults(
        &self,
        added: usize,
    ) -> impl Iterator<Item = (&Line, Option<std::ops::RangeInclusive<usize>>)> {
        self.lines.iter().scan(added, move |last, line| {
            *last += usize::from(matches!(line.step.command(), Some(Command::Inject(_))));
            let clears_all = matches!(line.step.command(), Some(Command::Clear(Faults::All)));
            Some((line, clears_all.then_some(added + 1..=*last)))
        })
    }

    /// The new faults are on line 0, and its own `clear --all` leaves them alone.
    pub(crate) fn with_faults(&self, faults: impl Iterator<Item = FaultSpec>) -> Self {
        let inject = |fault| Line {
            number: 0,
            section: None,
            span: 0..0,
            step: Step::Command(Command::Inject(fault)),
        };
        let mut lines = Vec::from_iter(faults.map(inject));
        for (line, cleared) in self.with_own_faults(lines.len()) {
            let clear = |number: usize| Line {
                step: Step::Command(Command::Clear(Faults::Label(number.to_string()))),
                ..line.clone()
            };
            match cleared {
                Some(numbers) => lines.extend(numbers.map(clear)),
                None => lines.push(line.clone()),
            }
        }
        Self { source: self.source.clone(), folder: self.folder.clone(), lines, unreadable: Vec::new() }
    }

    /// The same as a file, with a comment above it.
    pub(crate) fn text_with_faults(&self, comment: &str, faults: &[String]) -> String {
        let mut text: String = comment.lines().map(|line| format!("# {line}\n")).collect();
        let mut copied = 0;
        text += &(faults.join("\n") + "\n\n");
        for (line, numbers) in
            self.with_own_faults(faults.len()).filter_map(|(line, numbers)| Some((line, numbers?)))
        {
            text += &self.text()[std::mem::replace(&mut copied, line.span.end)..line.span.start];
            text += &Vec::from_iter(numbers.map(|number| format!("clear {number}"))).join("\n");
        }
        text + &self.text()[copied..]
    }
}
