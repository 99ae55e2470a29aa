//! The file of a recording, or the numbered files of one that rotates.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{sync::Arc, time::Duration};

use avbus_drivers::Recording;
use avbus_engine::{Config, FaultId, Packet};
use avbus_icd::{Nanos, Reason, Refusal};

use super::RecordSettings;

/// More than a block adds to what it holds.
const BLOCK_OVERHEAD: u64 = 64;

/// A file that never ends in part of a write, so that it still opens after the disk has filled up.
struct Whole {
    file: File,
    size: u64,
}

impl Write for Whole {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A pipe or a device cannot be cut, and the first error says more anyway.
        self.file.write_all(bytes).inspect_err(|_| drop(self.file.set_len(self.size)))?;
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `flight-0007.pcapng` for `flight.pcapng`.
fn numbered(path: &Path, number: u64) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number:04}"));
    path.extension().into_iter().for_each(|extension| name.extend([".".as_ref(), extension]));
    path.with_file_name(name)
}

/// The files of an earlier recording that rotated under this name.
pub(super) fn earlier_set(path: &Path) -> Vec<PathBuf> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let own = entries.filter_map(|entry| {
        let name = PathBuf::from(entry.file_name());
        let stem = if path.extension().is_some() { name.file_stem()? } else { name.as_os_str() };
        let own = numbered(path, stem.to_string_lossy().rsplit_once('-')?.1.parse().ok()?);
        (own.file_name() == Some(name.as_os_str())).then_some(own)
    });
    own.collect()
}

/// What each file begins with.
struct Heading {
    config: Arc<Config>,
    epoch: Duration,
    /// The bench's description of itself.
    bench: String,
    /// The start of each fault that is acting.
    faults: BTreeMap<FaultId, (Nanos, String)>,
}

impl Heading {
    fn begin(&self, file: File) -> io::Result<Recording<Whole>> {
        let mut recording = Recording::new(Whole { file, size: 0 }, &self.config, self.epoch)?;
        recording.note(0, &self.bench)?;
        self.faults.values().try_for_each(|(time, text)| recording.note(*time, text))?;
        recording.flush().map(|()| recording)
    }
}

pub(super) struct Files {
    path: PathBuf,
    size: Option<u64>,
    keep: Option<u64>,
    number: u64,
    heading: Heading,
    recording: Recording<Whole>,
    is_new: bool,
}

impl Files {
    /// A file that holds something is replaced only if the settings say so. The inner error is the disk's.
    pub fn create(
        path: &Path,
        settings: &RecordSettings,
        config: &Arc<Config>,
        epoch: Duration,
        bench: String,
    ) -> Result<io::Result<Self>, Refusal> {
        let &RecordSettings { size, keep, overwrite, .. } = settings;
        let (first, old) =
            if size.is_some() { (numbered(path, 1), earlier_set(path)) } else { (path.into(), vec![]) };
        let holds_something =
            |path: &&PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        if let Some(taken) = old.iter().chain([&first]).filter(holds_something).min().filter(|_| !overwrite) {
            let refusal = Refusal::new(Reason::Conflict, format!("{} already exists", taken.display()));
            return Err(refusal.hint("choose another name, or add --overwrite"));
        }
        // What is left of a longer recording would be taken for the end of this one.
        let file = old.iter().try_for_each(fs::remove_file).and_then(|()| File::create(&first));
        let file = match file {
            Err(error) if error.kind() != io::ErrorKind::StorageFull => {
                return Err(Refusal::new(
                    Reason::Unknown,
                    format!("cannot create {}: {error}", first.display()),
                ));
            }
            file => file,
        };
        let heading = Heading { config: config.clone(), epoch, bench, faults: BTreeMap::new() };
        let recording = file.and_then(|file| heading.begin(file));
        Ok(recording.map(|recording| Self {
            path: path.into(),
            size,
            keep,
            number: 1,
            heading,
            recording,
            is_new: true,
        }))
    }

    pub fn packet(&mut self, packet: Packet<'_>) -> io::Result<()> {
        self.make_room(packet.bytes.len())?;
        self.recording.packet(packet)
    }

    pub fn note(&mut self, time: Nanos, text: &str) -> io::Result<()> {
        self.make_room(text.len())?;
        self.recording.note(time, text)
    }

    /// Learns that a fault has started, with the note of that, or that it has ended.
    pub fn set_fault(&mut self, fault: FaultId, start: Option<(Nanos, String)>) {
        match start {
            Some(start) => self.heading.faults.insert(fault, start),
            None => self.heading.faults.remove(&fault),
        };
    }

    /// Writes the starts of the faults that are acting, which were passed over until now.
    pub fn recall_faults(&mut self) -> io::Result<()> {
        self.heading.faults.values().try_for_each(|(time, text)| self.recording.note(*time, text))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.recording.flush()
    }

    fn make_room(&mut self, length: usize) -> io::Result<()> {
        let is_full =
            self.size.is_some_and(|size| self.recording.size() + length as u64 + BLOCK_OVERHEAD > size);
        if std::mem::take(&mut self.is_new) || !is_full {
            return Ok(());
        }
        self.recording.flush()?;
        self.number += 1;
        if let Some(oldest @ 1..) = self.keep.map(|keep| self.number.saturating_sub(keep)) {
            // Somebody may have moved it to a safe place.
            match fs::remove_file(numbered(&self.path, oldest)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        self.recording = self.heading.begin(File::create_new(numbered(&self.path, self.number))?)?;
        Ok(())
    }
}
