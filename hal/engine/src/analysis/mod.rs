//! Finding protocol violations, in a capture and on a running bench alike.

mod report;

use std::collections::BTreeMap;

use avbus_icd::{Direction, Lanes, Nanos};

pub use self::report::{Finding, LabelReport, LineReport, NetworkReport, Percentiles, Statistics, VlReport};

/// How many times a finding remembers.
const FIRST_TIMES: usize = 3;
/// Past this many findings, a new one is counted for its bus as a whole, so that a flood cannot fill the memory.
const MOST_FINDINGS: usize = 20_000;

/// Watches the traffic of one bus. Times count from when the watch began.
pub trait Analyser: Send {
    /// Takes a packet. They come in the order of their times.
    fn take(&mut self, packet: Examined<'_>, tally: &mut Tally);

    /// Adds what is overdue at `now`, and forgets none of it.
    fn overdue(&self, now: Nanos, tally: &mut Tally);

    /// Adds what it has measured in `span`, on the bus called `bus`.
    fn measure(&self, bus: &str, span: Nanos, statistics: &mut Statistics);

    /// The keys of an ICD's bus that would carry what it has seen up to `end`, as TOML.
    fn skeleton(&self, bus: &str, end: Nanos) -> String;
}

/// What an [`Analyser`] is to expect.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The lanes that are known to be connected.
    pub lanes: Lanes,
    /// The directions whose periodic messages must be there.
    pub directions: Vec<Direction>,
    /// Whether it measures too, which costs time and memory.
    pub statistics: bool,
    /// How far out the times of packets may be, since the clock that stamped them is coarse.
    pub clock_step: Nanos,
    /// Whether frames are known to keep their FCS.
    pub keeps_fcs: bool,
}

/// One frame or word for an [`Analyser`].
#[derive(Clone, Copy, Debug)]
pub struct Examined<'a> {
    /// When it came.
    pub time: Nanos,
    /// A small number for the interface that captured it.
    pub interface: usize,
    /// Its lane, if that interface has just one.
    pub lane: Option<usize>,
    /// What was kept of it.
    pub bytes: &'a [u8],
    /// How long it was.
    pub length: usize,
    /// Whether its frame check sequence is known to have been wrong.
    pub damaged: bool,
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The bus as a whole.
    Bus,
    /// An AFDX virtual link.
    Vl(u16),
    /// One message of an AFDX virtual link, by the link and its UDP destination port.
    Port(u16, u16),
    /// An ARINC 429 label.
    Label(u8),
}

/// Something wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Violation {
    /// Its class, such as `sequence`.
    pub kind: &'static str,
    /// What exactly, in a few words.
    pub what: &'static str,
    /// Where.
    pub subject: Subject,
    /// The name of its lane, on a bus that has several.
    pub network: Option<&'static str>,
}

impl Violation {
    /// One that is about no part of a bus in particular.
    pub const fn new(kind: &'static str, what: &'static str) -> Self {
        Self { kind, what, subject: Subject::Bus, network: None }
    }
}

/// How often each violation has occurred on one bus, and when first.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    counts: BTreeMap<Violation, (u64, Vec<Nanos>)>,
    /// What is added to the times that it is given.
    origin: Nanos,
}

impl Tally {
    pub(crate) fn from_origin(origin: Nanos) -> Self {
        Self { origin, ..Self::default() }
    }

    /// Counts one.
    pub fn add(&mut self, time: Nanos, mut violation: Violation) {
        if self.counts.len() >= MOST_FINDINGS && !self.counts.contains_key(&violation) {
            violation.subject = Subject::Bus;
        }
        let (count, times) =
            self.counts.entry(violation).or_insert_with(|| (0, Vec::with_capacity(FIRST_TIMES)));
        *count += 1;
        times.extend((times.len() < FIRST_TIMES).then_some(self.origin + time));
    }

    /// How many it has counted.
    pub fn total(&self) -> u64 {
        self.counts.values().map(|(count, _)| count).sum()
    }

    /// What it has counted since it was like `earlier`.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        let growth = |(violation, (count, times)): (&Violation, &(u64, Vec<Nanos>))| {
            let before = earlier.counts.get(violation).map_or(0, |(count, _)| *count);
            (*count > before).then(|| {
                (*violation, (count - before, times.iter().skip(before as usize).copied().collect()))
            })
        };
        Self { counts: self.counts.iter().filter_map(growth).collect(), origin: self.origin }
    }

    /// Each of them, on the bus called `bus`.
    pub fn findings(&self, bus: &str) -> impl Iterator<Item = Finding> {
        self.counts.iter().map(move |(violation, (count, times))| Finding::new(bus, violation, *count, times))
    }
}
