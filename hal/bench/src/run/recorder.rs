//! The thread that writes a recording.

use std::fs::File;
use std::{io, path::Path, path::PathBuf, sync::Arc, time::Duration};

use avbus_drivers::Recording;
use avbus_engine::{Config, Event, Target};
use avbus_icd::time::MILLISECOND;
use avbus_icd::{Element, Icd, Reason, Refusal};
use serde_json::json;

use super::tap::{Batch, Note, Tap};
use super::{Station, Worker};
use crate::{Failure, Part, Result};

/// The most that a bench which is killed can lose.
const FLUSH_INTERVAL: u64 = 50 * MILLISECOND;

/// Where a bench records, if it does.
#[derive(Default)]
pub(crate) struct RecordSettings {
    pub path: Option<PathBuf>,
    pub overwrite: bool,
}

impl RecordSettings {
    /// `epoch` is the wall-clock time of the bench's zero.
    pub fn start(&self, station: &mut Station, epoch: Duration) -> Result<()> {
        if let Some(path) = &self.path {
            station.set_recorder(record(path, self.overwrite, station.engine.config(), epoch)?);
        }
        Ok(())
    }
}

/// Starts to record to `path`. A file that holds something is replaced only if `overwrite` says so.
fn record(path: &Path, overwrite: bool, config: &Arc<Config>, epoch: Duration) -> Result<(Tap, Worker)> {
    let name = path.display().to_string();
    if !overwrite && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        let refusal = Refusal::new(Reason::Conflict, format!("{name} already exists"));
        return Err(refusal.hint("choose another name, or add --overwrite").into());
    }
    let file = File::create(path)
        .map_err(|error| Refusal::new(Reason::Unknown, format!("cannot create {name}: {error}")))?;
    let failure =
        move |error: io::Error| Failure::new(Part::Recording, format!("cannot record to {name}: {error}"));
    let mut recording = Recording::new(file, config, epoch).map_err(&failure)?;
    recording
        .note(
            0,
            &json!({ "bench": { "role": config.role, "sut": config.sut(), "seed": config.seed } })
                .to_string(),
        )
        .map_err(&failure)?;

    let ((tap, reader), icd) = (Tap::new(FLUSH_INTERVAL), config.icd.clone());
    let work = move || reader.for_each(|batch| write(&mut recording, batch, &icd)).map_err(failure);
    Ok((tap, Worker::spawn("recorder", work)?))
}

fn write(recording: &mut Recording<File>, batch: &mut Batch, icd: &Icd) -> io::Result<()> {
    let (mut packets, mut written) = (batch.traffic.iter(), 0);
    for (time, place, note) in batch.notes.drain(..) {
        packets.by_ref().take(place - written).try_for_each(|packet| recording.packet(packet))?;
        written = place;
        recording.note(time, &text(note, icd)?)?;
    }
    packets.try_for_each(|packet| recording.packet(packet))?;
    recording.flush()?;
    match batch.lost {
        0 => Ok(()),
        lost => Err(io::Error::other(format!("writing fell behind, and {lost} records are missing"))),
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
