//! Reading recordings by the names in the ICD, and sending them again.

mod ahead;
mod bare;
pub(crate) mod homes;
mod packets;
mod plots;
mod receivers;
mod recording;
pub(crate) mod replay;
mod rows;
mod selection;
pub(crate) mod source;
pub(crate) mod summary;

use std::ops::{Bound, Range, RangeBounds};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use avbus_drivers::capture::{Reader, WordLog};
use avbus_icd::time::from_duration;
use avbus_icd::{Icd, Nanos, Reason, Refusal};

pub use avbus_drivers::capture::{Columns, WordLayout};
/// Drawing, for plots of your own.
pub use avbus_plot as plot;

use self::homes::Homes;
pub use self::recording::{Entry, Recording};
pub use self::replay::{Playhead, Replay, parse_fault};
pub use self::rows::Sample;
pub(crate) use self::rows::csv_text;
pub use self::source::Progress;
use self::source::{Source, Watcher};
pub use self::summary::Summary;
use crate::{Builder, Result};

/// A file to read, and how: pcap, pcapng, IRIG 106 Chapter 10 or a text log of words, gzipped or not.
/// A path will do wherever one of these is asked for, and `-` is standard input.
#[must_use]
pub struct Capture {
    path: PathBuf,
    log: WordLog,
    pub(crate) range: Range<Nanos>,
    progress: Option<Watcher>,
}

impl<P: AsRef<Path>> From<P> for Capture {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), log: WordLog::default(), range: 0..Nanos::MAX, progress: None }
    }
}

impl Capture {
    /// Lets it be a text log whose words are written so.
    pub fn layout(mut self, layout: WordLayout) -> Self {
        self.log.layout = Some(layout);
        self
    }

    /// Names the columns of a text log.
    pub fn columns(mut self, columns: Columns) -> Self {
        self.log.columns = Some(columns);
        self
    }

    /// Keeps to some of its times, counted from its first record.
    pub fn range(self, times: impl RangeBounds<Duration>) -> Self {
        let edge = |bound: Bound<&Duration>, is_end: bool| match bound {
            Bound::Included(&time) => from_duration(time).saturating_add(is_end.into()),
            Bound::Excluded(&time) => from_duration(time).saturating_add((!is_end).into()),
            Bound::Unbounded if is_end => Nanos::MAX,
            Bound::Unbounded => 0,
        };
        Self { range: edge(times.start_bound(), false)..edge(times.end_bound(), true), ..self }
    }

    /// Calls `tell` now and then while a long one is read.
    pub fn on_progress(self, tell: impl FnMut(Progress) + Send + 'static) -> Self {
        Self { progress: Some(Box::new(tell)), ..self }
    }

    fn open(&mut self, homes: Homes) -> Result<Source, Refusal> {
        if self.range.is_empty() {
            return Err(Refusal::new(Reason::Conflict, "the time range must end after it starts"));
        }
        let reader = Reader::open(&self.path, &self.log)?;
        homes.check_ports(reader.contents())?;
        Ok(Source { reader, homes, progress: self.progress.take() })
    }
}

impl Builder {
    /// Opens a capture, to read it by the names in the ICD. Where several buses could fit an interface, a
    /// [`port`](Builder::port) `capture:IFA,IFB` or `ch10:CHANNEL.BUS` says which.
    pub fn open(mut self, capture: impl Into<Capture>) -> Result<Recording> {
        let (icd, mut capture) = (self.load_named()?, capture.into());
        let source = self.source(Some(icd), &mut capture)?;
        Ok(Recording { icd: source.homes.icd.clone().unwrap_or_default(), source, range: capture.range })
    }

    pub(crate) fn source(&self, icd: Option<Icd>, capture: &mut Capture) -> Result<Source, Refusal> {
        let ports: Vec<_> = self.ports.iter().map(|port| (&*port.bus, &*port.spec)).collect();
        let source = capture.open(Homes::new(icd.map(Arc::new), &self.bus_types, &ports)?)?;
        Ok(Source { homes: source.homes.share(source.reader.contents())?, ..source })
    }
}
