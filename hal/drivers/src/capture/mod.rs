//! Reading capture files and pipes: pcap, pcapng, IRIG 106 Chapter 10 and text logs of words, gzipped or not.
//! The format is told by the content.

mod chapter10;
mod frames;
mod input;
mod order;
mod pcap;
mod word_log;

use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use avbus_engine::Side;
use avbus_icd::{Nanos, Reason, Refusal};

pub use self::frames::Renumbering;
use self::input::Input;
use self::order::Sorter;
pub use self::word_log::{Columns, WordLayout, WordLog};

const MAX_INTERFACES: usize = 4096;
/// Enough to tell every format.
const MAGIC_BYTES: usize = 4;

/// Where some records were captured.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    /// The pcap link type of its records.
    pub link_type: u32,
    /// Its name; empty if it has none.
    pub name: String,
    /// For one that a user cannot name by its place: the kind of port that takes its name, such as `ch10`.
    pub scheme: Option<&'static str>,
    /// In a bench's recording, the paths of the other buses that shared its port.
    pub shared_with: Vec<String>,
    /// The step of its clock, if the file says.
    pub clock_step: Nanos,
    /// Whether the file says that its frames keep their FCS.
    pub keeps_fcs: bool,
}

/// One frame or word.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Its place in [`Contents::interfaces`].
    pub interface: usize,
    /// Its time, on the file's own clock.
    pub time: Nanos,
    /// What was kept of it.
    pub bytes: &'a [u8],
    /// How long it was.
    pub length: usize,
    /// Whether the file says that it was wrong in a way that its bytes do not show, such as by its FCS.
    pub damaged: bool,
    /// Whether it was sent or received, if the file says.
    pub side: Option<Side>,
}

impl<'a> Record<'a> {
    fn new(interface: usize, time: Nanos, bytes: &'a [u8]) -> Self {
        Self { interface, time, bytes, length: bytes.len(), damaged: false, side: None }
    }
}

/// What a [`Reader`] finds.
#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    /// A frame or a word.
    Record(Record<'a>),
    /// A comment with a time, such as a bench leaves for each command and fault.
    Note(Nanos, &'a [u8]),
    /// A pipe has nothing more for now.
    Pause,
}

/// What a file has told about itself so far.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Its interfaces, those of all sections together.
    pub interfaces: Vec<Interface>,
    /// The first comment of its statistics, where a bench describes itself, and the time of that.
    pub first_note: Option<(Nanos, String)>,
    /// How many frames the capturing machine says that it dropped, for each interface.
    pub dropped: BTreeMap<usize, u64>,
    /// How many blocks were passed over, since they are damaged or have no time.
    pub unread: u64,
    /// How many records were too far from their place in time to be put there.
    pub misplaced: u64,
    /// Whether the file ends in the middle of a record.
    pub cut_off: bool,
    /// Why the rest of the file could not be read.
    pub damage: Option<String>,
    /// Whether it has no times, so that its words were taken to follow each other at high speed.
    pub untimed: bool,
    /// In a text log: the first line above the words that is neither their header nor a comment.
    pub title: Option<usize>,
    /// In a text log: the first line whose time is before that of the last word on its bus.
    pub steps_back: Option<usize>,
    /// Its size in bytes, unless it is a pipe.
    pub size: Option<u64>,
    /// How many of those have been read.
    pub bytes_read: u64,
    /// Whether there is nothing more to learn.
    pub is_complete: bool,
}

/// What a format's parser fills.
#[derive(Default)]
struct Found {
    contents: Contents,
    sorter: Sorter,
}

impl Found {
    #[inline(always)]
    fn add(&mut self, record: Record<'_>) {
        self.contents.misplaced += u64::from(!self.sorter.push(record));
    }

    fn add_interface(&mut self, interface: Interface) -> Result<usize, Halt> {
        if self.contents.interfaces.len() == MAX_INTERFACES {
            let message = format!("a capture can have {MAX_INTERFACES} interfaces");
            return Err(Halt::Refused(Refusal::new(Reason::OutOfRange, message)));
        }
        self.contents.interfaces.push(interface);
        Ok(self.contents.interfaces.len() - 1)
    }
}

/// Why a parser does not go on.
enum Halt {
    /// It needs more bytes.
    Hungry,
    /// What came before is still good.
    Damage(String),
    Refused(Refusal),
}

trait Format: Send {
    /// Reads one block, packet or line from the start of `bytes`, and returns how long that is.
    fn parse(&mut self, bytes: &[u8], found: &mut Found) -> Result<usize, Halt>;

    /// Learns that the file is over, but for bytes that were not enough.
    fn finish(&mut self, rest: &[u8], found: &mut Found) -> Result<(), Halt> {
        found.contents.cut_off |= !rest.is_empty();
        Ok(())
    }
}

/// An open capture. It holds a window of records, to put them in order, and so takes the same memory for any size.
pub struct Reader {
    name: String,
    input: Input,
    format: Box<dyn Format>,
    found: Found,
}

impl Reader {
    /// Opens a file, or standard input for `-`, and reads far enough to know its first interfaces.
    pub fn open(path: &Path, log: &WordLog) -> Result<Self, Refusal> {
        let name = if path == input::STDIN { "standard input".into() } else { path.display().to_string() };
        let refuse = |why: &str| Refusal::new(Reason::Syntax, format!("{name} {why}"));
        let input = Input::open(path).map_err(|error| refuse(&format!("cannot be read: {error}")))?;
        let format: Box<dyn Format> = match input.bytes() {
            start if pcap::Next::starts(start) => Box::new(pcap::Next::default()),
            start if pcap::Classic::starts(start) => Box::new(pcap::Classic::default()),
            start if chapter10::Chapter10::starts(start) => Box::new(chapter10::Chapter10::default()),
            _ => match log.layout {
                Some(layout) => Box::new(word_log::Lines::new(layout, log.columns.clone())),
                None if input.bytes().is_empty() => return Err(refuse("is empty")),
                None => {
                    let refusal = refuse("is no pcap or pcapng file, nor one of Chapter 10");
                    return Err(refusal.hint(word_log::LAYOUT_HINT));
                }
            },
        };
        let mut found = Found::default();
        found.contents.size = input.size;
        let mut reader = Self { name, input, format, found };
        while reader.fill()? && !reader.found.sorter.has_records() {}
        match &reader.found.contents {
            Contents { interfaces, cut_off, damage, .. }
                if interfaces.is_empty() && (*cut_off || damage.is_some()) =>
            {
                let why = damage.as_deref().unwrap_or("it is cut off within its header");
                Err(Refusal::new(Reason::Syntax, format!("{} cannot be read: {why}", reader.name)))
            }
            _ => Ok(reader),
        }
    }

    /// What it is called in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is known so far.
    pub fn contents(&self) -> &Contents {
        &self.found.contents
    }

    /// The time of the first record.
    pub fn origin(&self) -> Option<Nanos> {
        self.found.sorter.earliest_record()
    }

    /// Gives `visit` each item in the order of their times. A file that breaks off is read as far as it goes.
    pub fn read(
        mut self,
        mut visit: impl FnMut(&Contents, Item<'_>) -> Result<ControlFlow<()>, Refusal>,
    ) -> Result<Contents, Refusal> {
        loop {
            let Found { contents, sorter } = &mut self.found;
            let flow = sorter.drain(contents.is_complete, |item| visit(contents, item))?;
            if flow.is_break() || contents.is_complete {
                return Ok(self.found.contents);
            }
            self.fill()?;
        }
    }

    /// Reads until the window is full or the input ends. Returns true if a pipe paused first.
    fn fill(&mut self) -> Result<bool, Refusal> {
        let found = &mut self.found;
        while !found.sorter.is_full() && !found.contents.is_complete {
            let outcome = match self.format.parse(self.input.bytes(), found) {
                Ok(length) => {
                    self.input.consume(length);
                    continue;
                }
                Err(Halt::Hungry) => match self.input.more() {
                    Ok(0) => self.format.finish(self.input.bytes(), found),
                    Ok(_) => {
                        found.contents.bytes_read = self.input.position();
                        continue;
                    }
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(true),
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                        found.contents.cut_off = true;
                        Ok(())
                    }
                    Err(error) => Err(Halt::Damage(error.to_string())),
                },
                Err(halt) => Err(halt),
            };
            found.contents.is_complete = true;
            match outcome {
                Ok(()) | Err(Halt::Hungry) => {}
                Err(Halt::Damage(why)) => found.contents.damage = Some(why),
                Err(Halt::Refused(refusal)) => {
                    return Err(Refusal {
                        message: format!("{}: {}", self.name, refusal.message),
                        ..refusal
                    });
                }
            }
        }
        Ok(false)
    }
}
