//! The bytes of a file or a pipe, unzipped if need be.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;
use rustix::event::{PollFd, PollFlags, poll};

use super::MAGIC_BYTES;

pub(super) const STDIN: &str = "-";
const GZIP: [u8; 2] = [0x1F, 0x8B];
const CHUNK: usize = 256 << 10;
const LONGEST_RECORD: usize = 16 << 20;
/// How often a pipe that has to be waited for says so.
const PAUSE: Duration = Duration::from_millis(250);

/// Counts what it reads. Where it would wait, it fails with `WouldBlock` once in each [`PAUSE`].
struct Source {
    file: File,
    position: Arc<AtomicU64>,
    next_pause: Instant,
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let patience = self.next_pause.saturating_duration_since(Instant::now());
        let patience = patience.try_into().map_err(io::Error::other)?;
        if poll(&mut [PollFd::new(&self.file, PollFlags::IN)], Some(&patience))? == 0 {
            self.next_pause = Instant::now() + PAUSE;
            return Err(ErrorKind::WouldBlock.into());
        }
        self.file.read(buffer).inspect(|&count| _ = self.position.fetch_add(count as u64, Relaxed))
    }
}

pub(super) struct Input {
    reader: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// The part of the buffer that has yet to be parsed.
    start: usize,
    end: usize,
    position: Arc<AtomicU64>,
    /// A pipe has none.
    pub size: Option<u64>,
}

impl Input {
    /// It then holds enough to tell the format.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = match path == STDIN {
            true => io::stdin().as_fd().try_clone_to_owned()?.into(),
            false => File::open(path)?,
        };
        let size = Some(file.metadata()?).filter(|about| about.is_file()).map(|about| about.len());
        let position = Arc::default();
        let source = Source { file, position: Arc::clone(&position), next_pause: Instant::now() + PAUSE };
        let mut input =
            Self { reader: Box::new(source), buffer: Vec::new(), start: 0, end: 0, position, size };
        input.read_magic()?;
        if input.bytes().starts_with(&GZIP) {
            let all = io::Cursor::new(input.bytes().to_vec()).chain(input.reader);
            input = Self { reader: Box::new(MultiGzDecoder::new(all)), end: 0, ..input };
            input.read_magic()?;
        }
        Ok(input)
    }

    fn read_magic(&mut self) -> io::Result<()> {
        while self.end < MAGIC_BYTES {
            match self.more() {
                Ok(0) => break,
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn consume(&mut self, count: usize) {
        self.start += count;
    }

    /// How much of the file has been read, before unzipping.
    pub fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    /// Adds to [`Input::bytes`], and returns how many; none at the end.
    pub fn more(&mut self) -> io::Result<usize> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.end > LONGEST_RECORD {
            return Err(io::Error::other(format!("a record is longer than {} MB", LONGEST_RECORD >> 20)));
        }
        self.buffer.resize(self.buffer.len().max(self.end + CHUNK), 0);
        loop {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => return read.inspect(|count| self.end += count),
            }
        }
    }
}
