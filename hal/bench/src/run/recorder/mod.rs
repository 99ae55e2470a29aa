//! The thread that writes a recording.

mod files;
mod trigger;

use std::{io, ops::Range, path::Path, path::PathBuf, sync::Arc, time::Duration};

use avbus_engine::{Event, Target};
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Element, Icd, Nanos, Reason, Refusal};
use serde_json::json;

use self::files::{Files, earlier_set};
use self::trigger::Trigger;
use super::tap::{Batch, Note, Tap};
use super::{Station, Worker};
use crate::{Failure, Part, Result};

/// The most that a bench which is killed can lose.
const FLUSH_INTERVAL: u64 = 50 * MILLISECOND;
/// Smaller files would be mostly heading.
const LEAST_SIZE: u64 = 10_000;

/// Where and what a bench records, if it does.
#[derive(Default)]
pub(crate) struct RecordSettings {
    pub path: Option<PathBuf>,
    pub overwrite: bool,
    /// A condition, and how long before it comes true the recording starts.
    pub trigger: Option<(String, Nanos)>,
    /// How long after that, or after the start, it ends.
    pub duration: Option<Nanos>,
    /// Of each file, in bytes.
    pub size: Option<u64>,
    /// How many files are kept.
    pub keep: Option<u64>,
}

impl RecordSettings {
    /// `epoch` is the wall-clock time of the bench's zero.
    pub fn start(&self, station: &mut Station, epoch: Duration) -> Result<()> {
        self.check()?;
        let (Some(path), config) = (&self.path, station.engine.config()) else { return Ok(()) };
        let trigger =
            self.trigger.as_ref().map(|(when, before)| Trigger::new(config, when, *before)).transpose()?;
        let mut bench = json!({ "role": config.role, "sut": config.sut(), "seed": config.seed });
        self.trigger.iter().for_each(|(when, _)| bench["trigger"] = json!(when));

        let name = path.display().to_string();
        let failure = move |error: io::Error| {
            Failure::new(Part::Recording, format!("cannot record to {name}: {error}"))
        };
        let files = Files::create(path, self, config, epoch, json!({ "bench": bench }).to_string())?;
        let duration = self.duration.unwrap_or(Nanos::MAX);
        let mut recorder = Recorder {
            files: files.map_err(&failure)?,
            icd: config.icd.clone(),
            times: if trigger.is_some() { 0..0 } else { 0..duration },
            waiting: trigger.zip(self.trigger.clone()),
            duration,
        };
        let (tap, reader) = Tap::new(FLUSH_INTERVAL);
        let work = move || reader.for_each(|batch| recorder.take(batch)).map_err(failure);
        station.set_recorder((tap, Worker::spawn("recorder", work)?));
        Ok(())
    }

    /// Whether `file` is one of its own.
    pub fn would_replace(&self, file: &Path) -> bool {
        let own = self
            .path
            .iter()
            .flat_map(|path| if self.size.is_some() { earlier_set(path) } else { vec![path.clone()] });
        own.filter_map(|path| path.canonicalize().ok())
            .any(|own| file.canonicalize().is_ok_and(|file| file == own))
    }

    fn check(&self) -> Result<(), Refusal> {
        let wrong = match *self {
            Self { path: None, trigger: None, duration: None, size: None, keep: None, .. } => return Ok(()),
            Self { path: None, .. } => "a recording needs the name of its file".into(),
            Self { size: Some(..LEAST_SIZE), .. } => {
                format!("a recording rotates at {LEAST_SIZE} bytes or more")
            }
            Self { keep: Some(0), .. } => "a recording keeps one file or more".into(),
            _ => return Ok(()),
        };
        Err(Refusal::new(Reason::Conflict, wrong))
    }
}

struct Recorder {
    files: Files,
    icd: Arc<Icd>,
    /// What is written.
    times: Range<Nanos>,
    waiting: Option<(Trigger, (String, Nanos))>,
    duration: Nanos,
}

impl Recorder {
    fn take(&mut self, batch: &mut Batch) -> io::Result<()> {
        match self.waiting.take() {
            None => self.write(batch)?,
            Some((trigger, settings)) => self.wait(trigger, settings, batch)?,
        }
        self.files.flush()?;
        match batch.lost {
            0 => Ok(()),
            lost => Err(io::Error::other(format!("writing fell behind, and {lost} records are missing"))),
        }
    }

    fn wait(
        &mut self,
        mut trigger: Trigger,
        (when, before): (String, Nanos),
        batch: &Batch,
    ) -> io::Result<()> {
        let Some(time) = trigger.take(batch)? else {
            while let Some(batch) = trigger.expired(batch.until) {
                self.follow_faults(batch.notes.iter().map(|(time, _, note)| (*time, note)))?;
            }
            self.waiting = Some((trigger, (when, before)));
            return Ok(());
        };
        self.times = time.saturating_sub(before)..time.saturating_add(self.duration).saturating_add(1);
        let (mut held, start) = (Vec::from_iter(trigger.into_held()), self.times.start);
        let notes = held.iter().flat_map(|batch| &batch.notes).map(|(time, _, note)| (*time, note));
        self.follow_faults(notes.filter(|&(time, _)| time < start))?;
        self.files.recall_faults()?;
        held.iter_mut().try_for_each(|batch| self.write(batch))?;
        self.files.note(time, &json!({ "trigger": when }).to_string())
    }

    /// Keeps track of the faults that are acting, which each file must name.
    fn follow_faults<'a>(&mut self, notes: impl IntoIterator<Item = (Nanos, &'a Note)>) -> io::Result<()> {
        for (time, note) in notes {
            match *note {
                Note::Event(Event::FaultStarted { fault, .. }) => {
                    self.files.set_fault(fault, Some((time, text(note.clone(), &self.icd)?)));
                }
                Note::Event(Event::FaultEnded { fault, .. }) => self.files.set_fault(fault, None),
                _ => {}
            }
        }
        Ok(())
    }

    fn write(&mut self, batch: &mut Batch) -> io::Result<()> {
        let (mut packets, mut written, times) = (batch.traffic.iter(), 0, self.times.clone());
        let mut write_packets = |files: &mut Files, count| {
            let mut wanted = packets.by_ref().take(count).filter(|packet| times.contains(&packet.time));
            wanted.try_for_each(|packet| files.packet(packet))
        };
        for (time, place, note) in batch.notes.drain(..).filter(|(time, ..)| times.contains(time)) {
            write_packets(&mut self.files, place - std::mem::replace(&mut written, place))?;
            self.files.note(time, &text(note.clone(), &self.icd)?)?;
            self.follow_faults([(time, &note)])?;
        }
        write_packets(&mut self.files, usize::MAX)
    }
}

/// JSON with paths in place of ids, so that it means something without the ICD.
fn text(mut note: Note, icd: &Icd) -> serde_json::Result<String> {
    match &mut note {
        Note::Command(command) => {
            if let Some(target) = command.target_mut()
                && let Target::Resolved(element) = *target
            {
                *target = Target::Path(icd.path(element));
            }
        }
        Note::Event(Event::FaultHit { fault, message }) => {
            let message = icd.path(Element::Message(*message));
            return Ok(
                json!({ "event": { "fault-hit": { "fault": fault, "message": message } } }).to_string()
            );
        }
        Note::Event(_) => {}
    }
    serde_json::to_string(&note)
}
