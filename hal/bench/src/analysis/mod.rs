//! Finding what is wrong in a capture file.

mod buses;

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};

use avbus_drivers::capture::{Contents, Item, Record};
use avbus_engine::analysis::{Examined, Finding, Statistics, Tally, Violation};
use avbus_icd::time::{MILLISECOND, seconds};
use avbus_icd::{Nanos, Refusal};
use serde::Serialize;

use self::buses::Buses;
use crate::recordings::Capture;
use crate::recordings::source::{Outline, Source};
use crate::recordings::summary::{dropped, log_notes};
use crate::{Builder, Result};

/// A port that takes its packets ahead of time puts them on record a little past the others' end.
const RAGGED_END: Nanos = 20 * MILLISECOND;

const SKELETON_HEADING: &str = "# What a capture showed. It cannot show directions, names, parameters or speeds, and a BAG may be\n\
# shorter and an Lmax longer than the traffic needed.\n";

/// What a capture holds, and what is wrong with it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// How many frames and words were read.
    pub frames: u64,
    /// The time from the first to the last. The times of findings count from the first.
    #[serde(with = "seconds")]
    pub duration: Nanos,
    /// What was measured.
    #[serde(flatten)]
    pub statistics: Statistics,
    /// What is wrong, in the order of their kinds.
    pub findings: Vec<Finding>,
    /// If no ICD was given, one that would carry this traffic.
    #[serde(skip)]
    pub skeleton: Option<String>,
}

impl Builder {
    /// Finds what is wrong in a capture: by the standards and, if one was named, by the ICD. Where several buses
    /// could fit an interface, a [`port`](Builder::port) `capture:IFA,IFB` or `ch10:CHANNEL.BUS` says which.
    /// Times count from the start of the capture's range.
    pub fn analyze(mut self, capture: impl Into<Capture>) -> Result<Analysis> {
        let (icd, mut capture) = (self.load_if_named()?, capture.into());
        Ok(analyze(self.source(icd, &mut capture)?, capture.range)?)
    }
}

fn analyze(source: Source, range: Range<Nanos>) -> Result<Analysis, Refusal> {
    let (mut buses, mut frames) = (Buses::new(source.homes.clone()), 0);
    let Outline { contents, duration, .. } = source.read_raw(range.end, |contents, item| {
        if let Item::Record(Record { time, interface, bytes, length, damaged, .. }) = item
            && let Some(time) = time.checked_sub(range.start)
        {
            frames += 1;
            buses.take(contents, Examined { time, interface, lane: None, bytes, length, damaged })?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    let duration = duration.saturating_sub(range.start);

    let (mut statistics, mut findings, mut skeleton) = (Statistics::default(), Vec::new(), String::new());
    let has_icd = buses.has_icd();
    let buses = buses.finish(&contents, &mut statistics.notes)?;
    // With the names that a recording gives, the skeleton fits it as it is.
    let suts: BTreeSet<_> =
        buses.iter().map(|bus| bus.name.split_once('/').map(|(sut, _)| sut.to_owned())).collect();
    let sut = suts.first().filter(|_| suts.len() == 1).cloned().flatten();
    for mut bus in buses {
        if let Some(analyser) = &bus.analyser {
            analyser.overdue(duration.saturating_sub(RAGGED_END), &mut bus.tally);
            analyser.measure(&bus.name, duration, &mut statistics);
            let name = sut.as_ref().map_or(&*bus.name, |sut| &bus.name[sut.len() + 1..]);
            skeleton += &format!("\n{}", analyser.skeleton(&bare_key(name), duration));
        }
        findings.extend(bus.tally.findings(&bus.name));
    }
    findings.extend(about_the_file(&contents, frames, duration, &mut statistics.notes).findings("the file"));
    findings.sort_by(|a, b| (&a.kind, &a.what).cmp(&(&b.kind, &b.what)));

    let heading = format!(
        "{SKELETON_HEADING}format = 1\nsut = \"{}\"\n",
        bare_key(sut.as_deref().unwrap_or("CAPTURE"))
    );
    Ok(Analysis { frames, duration, statistics, findings, skeleton: (!has_icd).then(|| heading + &skeleton) })
}

/// A name from a file, made safe to stand in TOML and in a path.
pub(crate) fn bare_key(name: &str) -> String {
    name.chars()
        .map(|letter| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' })
        .collect()
}

fn about_the_file(contents: &Contents, frames: u64, end: Nanos, notes: &mut Vec<String>) -> Tally {
    let mut tally = Tally::default();
    let troubles = [
        (u64::from(frames == 0), "missing", "there is no frame or word at all"),
        (contents.cut_off.into(), "truncated", "it ends in the middle of a record"),
        (contents.damage.is_some().into(), "damaged", "the rest of it cannot be read"),
        (contents.unread, "damaged", "a block is damaged or has no time, and was passed over"),
        (
            contents.misplaced,
            "damaged",
            "a record is too far out of time order; sort the file with reordercap",
        ),
    ];
    for (count, kind, what) in troubles {
        (0..count).for_each(|_| tally.add(end, Violation::new(kind, what)));
    }
    notes.extend(contents.damage.iter().map(|why| format!("reading stopped at damage: {why}")));
    let dropped = dropped(contents);
    notes.extend(log_notes(contents));
    notes.extend(
        (dropped > 0).then(|| format!("the capturing machine dropped {dropped} frames, which show as lost")),
    );
    tally
}
