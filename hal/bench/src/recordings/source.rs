//! The frames and words of a capture, each on its bus and lane.

use std::ops::ControlFlow;

use avbus_drivers::INLINE_SUFFIX;
use avbus_drivers::capture::{Contents, Interface, Item, Reader, Record};
use avbus_engine::{End, Side};
use avbus_icd::{Nanos, Refusal};

use super::homes::{Home, Homes};

/// Progress is told once in this many records.
const PROGRESS_STEP: u64 = 1 << 16;

/// How far a capture has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// In bytes.
    pub read: u64,
    /// Out of how many, unless it is a pipe.
    pub size: Option<u64>,
}

pub(crate) type Watcher = Box<dyn FnMut(Progress) + Send>;

/// A capture that is open, with all that says which bus is where in it.
pub(crate) struct Source {
    pub reader: Reader,
    pub homes: Homes,
    pub progress: Option<Watcher>,
}

/// One interface that is a bus's port.
pub(super) struct Port {
    pub home: Home,
    pub interface: Interface,
    /// Whether the bench was in line on its bus, so that each packet is on record as it came and as it left.
    pub is_in_line: bool,
}

impl Port {
    /// False of what a bench in line took in, since a unit gets only what leaves.
    pub fn delivers(&self, record: &Record<'_>) -> bool {
        !self.is_in_line || record.side != Some(Side::Rx)
    }
}

/// What a [`Source`] gives. Times count from the first record.
pub(super) enum Found<'a> {
    /// With its lane.
    Record(&'a Port, usize, &'a Record<'a>),
    Note(Nanos, &'a [u8]),
    Pause,
}

/// What is known of a capture once it has been read.
pub(crate) struct Outline {
    pub contents: Contents,
    pub records: u64,
    /// From the first record to the last that was read.
    pub duration: Nanos,
}

impl Source {
    /// Gives everything as it is in the file, but for times that count from the first record, up to `end`.
    pub fn read_raw(
        mut self,
        end: Nanos,
        mut visit: impl FnMut(&Contents, Item<'_>) -> Result<ControlFlow<()>, Refusal>,
    ) -> Result<Outline, Refusal> {
        let (origin, mut records, mut duration) = (self.reader.origin().unwrap_or(0), 0, 0);
        let contents = self.reader.read(|contents, item| {
            let (Item::Record(Record { time, .. }) | Item::Note(time, _)) = item else {
                return visit(contents, item);
            };
            let time = time.saturating_sub(origin);
            match item {
                Item::Record(_) if time >= end => {
                    duration = end;
                    Ok(ControlFlow::Break(()))
                }
                Item::Record(record) => {
                    (records, duration) = (records + 1, time.max(duration));
                    if let Some(tell) = self.progress.as_mut().filter(|_| records % PROGRESS_STEP == 0) {
                        tell(Progress { read: contents.bytes_read, size: contents.size });
                    }
                    visit(contents, Item::Record(Record { time, ..record }))
                }
                Item::Note(_, text) if time < end => visit(contents, Item::Note(time, text)),
                _ => Ok(ControlFlow::Continue(())),
            }
        })?;
        self.homes.check_ports(&contents)?;
        Ok(Outline { contents, records, duration })
    }

    /// The same without what the capturing added to frames, and without the interfaces that are no bus's port.
    pub(super) fn read(
        self,
        end: Nanos,
        mut visit: impl FnMut(Found<'_>) -> Result<ControlFlow<()>, Refusal>,
    ) -> Result<Outline, Refusal> {
        let (homes, mut scratch) = (self.homes.clone(), Vec::new());
        // For each interface, once it has a record.
        let mut ports = Vec::<Option<Option<Port>>>::new();
        // Not inlined, it spends most of its time on copying the record.
        self.read_raw(
            end,
            #[inline(always)]
            |contents, item| match item {
                Item::Note(time, text) => visit(Found::Note(time, text)),
                Item::Pause => visit(Found::Pause),
                Item::Record(record) => {
                    if ports.len() <= record.interface {
                        ports.resize_with(record.interface + 1, || None);
                    }
                    let known = match &mut ports[record.interface] {
                        Some(known) => known,
                        unknown => unknown.insert(port(&homes, contents, record.interface)?),
                    };
                    let Some(port) = known else { return Ok(ControlFlow::Continue(())) };
                    let tidied = port.interface.tidy(&record, &mut scratch);
                    let record = tidied.as_ref().unwrap_or(&record);
                    let lane = port.home.lane.unwrap_or_else(|| port.interface.lane_of(record));
                    visit(Found::Record(port, lane, record))
                }
            },
        )
    }

    /// The ports that the start of the capture shows.
    pub(super) fn ports(&self) -> Result<Vec<Port>, Refusal> {
        let contents = self.reader.contents();
        (0..contents.interfaces.len())
            .filter_map(|number| port(&self.homes, contents, number).transpose())
            .collect()
    }
}

fn port(homes: &Homes, contents: &Contents, number: usize) -> Result<Option<Port>, Refusal> {
    Ok(homes.home(contents, number)?.map(|home| {
        let twin = format!(
            "{}{INLINE_SUFFIX}",
            contents.interfaces[number].name.split(':').next().unwrap_or_default()
        );
        let is_in_line = home.end == End::Aircraft
            || contents.interfaces.iter().any(|other| other.name.starts_with(&twin));
        Port { home, interface: contents.interfaces[number].clone(), is_in_line }
    }))
}

/// What the bench that made a recording said of itself: its `role`, `sut` and so on.
pub(crate) fn maker(contents: &Contents) -> Option<serde_json::Value> {
    let mut note: serde_json::Value = serde_json::from_str(&contents.first_note.as_ref()?.1).ok()?;
    note.get_mut("bench").map(serde_json::Value::take)
}
