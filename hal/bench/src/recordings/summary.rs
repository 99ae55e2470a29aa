//! What a reader of a capture should know besides its data.

use avbus_drivers::capture::Contents;
use avbus_icd::time::{seconds, show};
use avbus_icd::{Nanos, Reason, Refusal};
use serde::Serialize;

use super::source::{Outline, maker};

/// How the reading of a capture went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// How many frames and words were read.
    pub frames: u64,
    /// The time from the first of them to the last.
    #[serde(with = "seconds")]
    pub duration: Nanos,
    /// Whether damage to the file has cost any of them. That it ends within a record is only a note.
    pub is_damaged: bool,
    /// What was passed over, and why.
    pub notes: Vec<String>,
}

impl Summary {
    /// As far as the part that has been read tells.
    pub(super) fn of_start(contents: &Contents) -> Self {
        Self::new(&Outline { contents: contents.clone(), records: 1, duration: 0 }, 0, Vec::new())
    }

    /// For a test, in which the SUT would be blamed for what is missing.
    pub(super) fn refuse_damage(&self, name: &str) -> Result<(), Refusal> {
        if !self.is_damaged {
            return Ok(());
        }
        let refusal = Refusal::new(Reason::Syntax, format!("{name} is damaged: {}", self.notes.join("; ")));
        Err(refusal.hint("`busctl replay --record NEW` copies what can be read of it"))
    }

    /// `start` is that of the time range.
    pub(super) fn new(
        Outline { contents, records, duration }: &Outline,
        start: Nanos,
        notes: Vec<String>,
    ) -> Self {
        let Contents { unread, misplaced, damage, .. } = contents;
        let dropped = dropped(contents);
        let trigger = maker(contents).and_then(|bench| Some(bench["trigger"].as_str()?.to_owned()));
        let empty = trigger.map_or("there is no frame or word at all".into(), |trigger| {
            format!("there is no frame or word: the trigger `{}` never came true", trigger.escape_debug())
        });
        let about_the_file = [
            (*records == 0 && contents.is_complete).then_some(empty),
            (start > *duration && contents.is_complete)
                .then(|| format!("the capture ends after {}, before the time range", show(*duration))),
            contents.cut_off.then(|| "the file ends in the middle of a record".into()),
            damage.as_ref().map(|why| format!("reading stopped at damage: {why}")),
            (*unread > 0)
                .then(|| format!("{unread} × a block is damaged or has no time, and was passed over")),
            (*misplaced > 0)
                .then(|| format!("{misplaced} × a record is too far out of time order to be sorted")),
            (dropped > 0).then(|| format!("the capturing machine dropped {dropped} frames")),
        ];
        Self {
            frames: *records,
            duration: *duration,
            is_damaged: damage.is_some() || unread + misplaced > 0,
            notes: log_notes(contents).chain(about_the_file.into_iter().flatten()).chain(notes).collect(),
        }
    }
}

/// What had to be assumed of a text log.
pub(crate) fn log_notes(contents: &Contents) -> impl Iterator<Item = String> {
    let notes = [
        contents.untimed.then(|| "the log has no times, so its words are taken to be 360 us apart".into()),
        contents.title.map(|line| format!("line {line} of the log was taken for a title, and passed over")),
        contents.steps_back.map(|line| {
            format!("time first goes back on line {line}; the log is read in the order of its times")
        }),
    ];
    notes.into_iter().flatten()
}

/// How many frames the capturing machine says that it lost.
pub(crate) fn dropped(contents: &Contents) -> u64 {
    contents.dropped.values().fold(0, |sum, &count| sum.saturating_add(count))
}
