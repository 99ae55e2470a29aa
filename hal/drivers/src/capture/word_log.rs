//! Text logs with an ARINC 429 word in hex on each line.

use std::collections::BTreeMap;
use std::str::FromStr;

use avbus_arinc429::{Speed, Word};
use avbus_engine::bus::LINK_TYPE_ARINC429;
use avbus_icd::time::{MICROSECOND, MILLISECOND, SECOND};
use avbus_icd::{Nanos, Reason, Refusal, suggest};

use super::{Format, Found, Halt, Interface, Record};

pub(super) const LAYOUT_HINT: &str = "for a text log of hex words, say where their label is: label 203 \
    reads ......C1 with --layout wire, ......83 with --layout natural, and 83...... with --layout reversed";
const COLUMNS_HINT: &str = "name the columns, as in --columns time:ms,bus,-,word";
const TIME_NAMES: [&str; 5] = ["time", "timestamp", "timetag", "t", "seconds"];
/// What else the name of a time can hold without changing what it means.
const HARMLESS: [&str; 10] = ["", "stamp", "tag", "in", "abs", "absolute", "elapsed", "utc", "date", "rx"];
/// So many lines can stand above the first word.
const LONGEST_TITLE: usize = 1000;
const DAY: i128 = 24 * 3600 * SECOND as i128;
/// Added to every time, since a log may count from a trigger, with negative times before it.
const BIAS: i128 = 1 << 60;

/// What a text log cannot say about itself.
#[derive(Clone, Debug, Default)]
pub struct WordLog {
    /// How its words are written. Without it, no file is taken for a text log.
    pub layout: Option<WordLayout>,
    /// Its columns, unless it has a header or only a word, `TIME WORD` or `TIME BUS WORD` on each line.
    pub columns: Option<Columns>,
}

/// How the 32 bits of a word make a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordLayout {
    /// Bit n of the standard is bit n − 1, so that label 203 reads `0xC1` in the low byte.
    Wire,
    /// The same, but the low byte equals the label: `0x83`.
    Natural,
    /// Bit 1 is the top bit, so that the high byte equals the label.
    Reversed,
}

impl FromStr for WordLayout {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        match &*text.to_lowercase() {
            "wire" => Ok(Self::Wire),
            "natural" => Ok(Self::Natural),
            "reversed" => Ok(Self::Reversed),
            _ => Err(Refusal::new(Reason::Unknown, format!("`{text}` is no layout of a word"))
                .hint(suggest(text, ["wire", "natural", "reversed"]))),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Column {
    /// With its unit, if that was stated.
    Time(Option<Nanos>),
    /// A time with this name, which may be in a strange unit or count from the line before.
    Unclear(String),
    Bus,
    Word,
    Other,
}

/// The columns of a text log, such as `time:ms,bus,-,word`, where `-` is one to pass over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Columns(Vec<Column>);

fn unit(name: &str) -> Option<Nanos> {
    match name {
        "s" | "sec" | "secs" | "seconds" => Some(SECOND),
        "ms" | "msec" | "millis" | "milliseconds" => Some(MILLISECOND),
        "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => Some(MICROSECOND),
        "ns" | "nsec" | "nanos" | "nanoseconds" => Some(1),
        _ => None,
    }
}

impl FromStr for Columns {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let refuse = |why: String| Refusal::new(Reason::Syntax, why).hint(COLUMNS_HINT);
        let column = |name: &str| match name.trim() {
            "time" => Ok(Column::Time(Some(SECOND))),
            "bus" => Ok(Column::Bus),
            "word" => Ok(Column::Word),
            "-" => Ok(Column::Other),
            name => match name.strip_prefix("time:").and_then(unit) {
                Some(unit) => Ok(Column::Time(Some(unit))),
                None => Err(refuse(format!("`{name}` is not time, time:UNIT, bus, word or -"))),
            },
        };
        let columns = text.to_lowercase().split(',').map(column).collect::<Result<Vec<_>, _>>()?;
        match columns.contains(&Column::Word) {
            true => Ok(Self(columns)),
            false => Err(refuse("no column is `word`".into())),
        }
    }
}

impl Columns {
    fn from_header(cells: &[&str]) -> Option<Self> {
        let lower: Vec<_> = cells.iter().map(|cell| cell.to_lowercase()).collect();
        let terms = |place: usize| lower[place].split(|letter: char| !letter.is_alphabetic());
        // The likeliest name first.
        let find = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| (0..cells.len()).find(|&place| terms(place).any(|term| term == *name)))
        };
        let mut columns = vec![Column::Other; cells.len()];
        if let Some(place) = find(&["bus", "channel", "chan", "ch"]) {
            columns[place] = Column::Bus;
        }
        let is_time = |place| terms(place).any(|term| TIME_NAMES.contains(&term));
        let is_plain = |place| {
            terms(place)
                .all(|term| unit(term).is_some() || [&TIME_NAMES[..], &HARMLESS].concat().contains(&term))
        };
        let times = (0..cells.len()).filter(|&place| is_time(place));
        if let Some(place) = times.min_by_key(|&place| !is_plain(place)) {
            columns[place] = match is_plain(place) {
                true => Column::Time(terms(place).find_map(unit)),
                false => Column::Unclear(cells[place].into()),
            };
        }
        // Beside a label, `data` may be only the bits between the SDI and the SSM.
        let data = || find(&["data", "value"]).filter(|_| find(&["label"]).is_none());
        columns[find(&["word", "raw", "hex"]).or_else(data)?] = Column::Word;
        Some(Self(columns))
    }

    fn by_count(count: usize) -> Option<Self> {
        match count {
            1 => Some(Self(vec![Column::Word])),
            2 => Some(Self(vec![Column::Time(None), Column::Word])),
            3 => Some(Self(vec![Column::Time(None), Column::Bus, Column::Word])),
            _ => None,
        }
    }
}

fn cells(line: &str) -> Vec<&str> {
    let trim = |cell| str::trim_matches(cell, |letter: char| letter.is_whitespace() || letter == '"');
    if let Some(separator) = [';', '\t', ','].into_iter().find(|&separator| line.contains(separator)) {
        return line.trim_end_matches(separator).split(separator).map(trim).collect();
    }
    // In a header, a unit in brackets belongs to the name before it.
    let starts_cell = |at: usize| !line[at..].starts_with(['(', '[', ' ']) && line[..at].ends_with(' ');
    let starts = line.char_indices().map(|(at, _)| at).filter(|&at| starts_cell(at)).chain([line.len()]);
    starts.scan(0, |start, end| Some(trim(&line[std::mem::replace(start, end)..end]))).collect()
}

fn hex_digits(cell: &str) -> &str {
    let digits = cell.strip_prefix("0x").or(cell.strip_prefix("0X")).or(cell.strip_suffix(['h', 'H']));
    digits.unwrap_or(cell)
}

fn hex_word(cell: &str) -> Option<u32> {
    let digits = hex_digits(cell);
    u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 8 && !digits.starts_with('+'))
}

/// Exactly, which a float cannot do for nanoseconds since 1970.
fn decimal(text: &str, unit: Nanos) -> Option<i128> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let fraction = fraction.get(..9).filter(|_| !fraction.contains(['e', 'E'])).unwrap_or(fraction);
    match format!("{whole}{fraction}").parse::<i128>() {
        Ok(digits) => Some(digits.checked_mul(unit.into())? / 10i128.checked_pow(fraction.len() as u32)?),
        Err(_) => {
            let real = text.replace(',', ".").parse::<f64>().ok().filter(|real| real.is_finite())?;
            Some((real * unit as f64).round() as i128)
        }
    }
}

/// `HH:MM:SS.F` or `MM:SS.F`, after any date or number of the day.
fn time_of_day(text: &str) -> Option<i128> {
    let mut parts = text.trim_end_matches('Z').rsplit([':', ' ', 'T']);
    let (seconds, minutes) = (decimal(parts.next()?, SECOND)?, parts.next()?.parse::<u8>().ok()?);
    let hours: u8 = parts.next().map_or(Some(0), |hours| hours.parse().ok())?;
    seconds.checked_add((60 * i128::from(hours) + i128::from(minutes)) * 60 * i128::from(SECOND))
}

pub(super) struct Lines {
    layout: WordLayout,
    stated: Option<Columns>,
    /// What the last line above the words said, if it could be a header.
    header: Option<Columns>,
    /// Once there has been a word.
    columns: Option<Columns>,
    number: usize,
    after_return: bool,
    /// Whether any word has had fewer than eight digits.
    drops_zeros: bool,
    /// Whether it is at a last line that has no end.
    ends_open: bool,
    interfaces: BTreeMap<String, usize>,
    latest: i128,
}

impl Lines {
    pub fn new(layout: WordLayout, stated: Option<Columns>) -> Self {
        let (header, columns, number, after_return, drops_zeros, ends_open, interfaces, latest) =
            Default::default();
        Self {
            layout,
            stated,
            header,
            columns,
            number,
            after_return,
            drops_zeros,
            ends_open,
            interfaces,
            latest,
        }
    }

    fn refuse(&self, why: impl std::fmt::Display) -> Halt {
        Halt::Refused(Refusal::new(Reason::Syntax, format!("line {}: {why}", self.number)).hint(COLUMNS_HINT))
    }

    fn line(&mut self, bytes: &[u8], found: &mut Found) -> Result<(), Halt> {
        self.number += 1;
        // Without its zeros and its mark, UTF-16 reads as ASCII.
        let text = String::from_utf8_lossy(bytes).replace(['\0', '\u{FEFF}', '\u{FFFD}'], "");
        let line = text.split('#').next().unwrap_or_default().trim_matches(' ');
        let cells = cells(line);
        if cells.iter().all(|cell| cell.is_empty()) {
            // A header may be written as a comment.
            let header = || Columns::from_header(&self::cells(text.trim_start_matches(['#', ' '])));
            self.header = self.header.take().or_else(|| header().filter(|_| self.columns.is_none()));
            return Ok(());
        }
        let columns = match self.columns.take() {
            Some(columns) => columns,
            None => match self.first_row(&cells)? {
                Some(columns) => columns,
                None => return Ok(()),
            },
        };
        self.row(&columns.0, &cells, found)?;
        self.columns = Some(columns);
        Ok(())
    }

    /// The columns, unless this line is a title or a header.
    fn first_row(&mut self, cells: &[&str]) -> Result<Option<Columns>, Halt> {
        let has_word = |columns: &Columns, shortest| {
            let is_word = |cell: &str| {
                hex_word(cell).is_some() && (cell.len() >= shortest || cell.contains(['x', 'X']))
            };
            columns.0.iter().zip(cells).any(|(column, cell)| *column == Column::Word && is_word(cell))
        };
        let has_whole_word = cells.iter().any(|cell| hex_digits(cell).len() == 8 && hex_word(cell).is_some());
        let fits = |header: &Columns| {
            header.0.len() >= cells.len() && has_word(header, if has_whole_word { 6 } else { 1 })
        };
        let earlier = self.header.take();
        self.header = earlier.clone().filter(fits);
        let columns = match &self.stated {
            Some(stated) => Some(stated.clone()).filter(|stated| has_word(stated, 1)),
            None => {
                self.header.clone().or_else(|| Columns::by_count(cells.len()).filter(|it| has_word(it, 6)))
            }
        };
        let is_prose = |cell: &str| {
            hex_word(cell).is_none()
                && !cell.starts_with(|letter: char| letter.is_ascii_digit() || "(+-.".contains(letter))
        };
        let is_title = |columns: &Columns| matches!(columns.0[0], Column::Time(_)) && is_prose(cells[0]);
        match columns.filter(|columns| !is_title(columns)) {
            None if !is_prose(cells[0]) && has_whole_word => {
                Err(self.refuse(format_args!("it cannot be told what its {} columns are", cells.len())))
            }
            None if self.number > LONGEST_TITLE => Err(self.refuse("no word in hex was found up to here")),
            None => {
                self.header = Columns::from_header(cells).or(earlier);
                Ok(None)
            }
            columns => Ok(columns),
        }
    }

    fn time(&self, cell: &str, unit: Option<Nanos>, is_first: bool) -> Result<i128, Halt> {
        let text = cell.trim_matches(['(', ')', '[', ']', ':']);
        if is_first && unit.is_none() && text.parse::<i128>().is_ok_and(|whole| whole != 0) {
            return Err(self.refuse(format_args!("the time `{cell}` could be in any unit")));
        }
        let time = match text.contains(':') {
            // The day that puts it nearest to the line before.
            true => time_of_day(text)
                .filter(|time| time.abs() < BIAS)
                .map(|time| time + (self.latest - time + DAY / 2).div_euclid(DAY) * DAY),
            false => decimal(text, unit.unwrap_or(SECOND)),
        };
        let time = time.filter(|time| (-BIAS..4 * BIAS).contains(time));
        time.ok_or_else(|| self.refuse(format_args!("`{}` is no time", cell.escape_debug())))
    }

    fn row(&mut self, columns: &[Column], cells: &[&str], found: &mut Found) -> Result<(), Halt> {
        let needed = columns.iter().rposition(|column| *column != Column::Other).map_or(0, |last| last + 1);
        if cells.len() < needed {
            return Err(self.refuse(format_args!("it has {} of {needed} columns", cells.len())));
        }
        if self.stated.is_none() && self.header.is_none() && cells.len() > needed {
            return Err(
                self.refuse(format_args!("it has {} columns, and the first line {needed}", cells.len()))
            );
        }
        let (mut time, mut bus) = (None, "");
        for (column, &cell) in columns.iter().zip(cells) {
            match column {
                &Column::Time(unit) => time = Some(self.time(cell, unit, self.latest == 0)?),
                Column::Unclear(name) => {
                    return Err(
                        self.refuse(format_args!("it cannot be told how `{}` counts", name.escape_debug()))
                    );
                }
                Column::Bus => bus = cell,
                Column::Word | Column::Other => {}
            }
        }
        found.contents.untimed = time.is_none();
        let interface = match self.interfaces.get(bus) {
            Some(&known) => known,
            None => *self.interfaces.entry(bus.into()).or_insert(found.add_interface(Interface {
                link_type: LINK_TYPE_ARINC429.into(),
                name: bus.into(),
                scheme: (!bus.is_empty()).then_some("capture"),
                ..Interface::default()
            })?),
        };
        for (_, cell) in columns.iter().zip(cells).filter(|(column, _)| **column == Column::Word) {
            let is_short = hex_digits(cell).len() < 8;
            let is_cut = is_short && self.ends_open && !self.drops_zeros;
            self.drops_zeros |= is_short;
            let bits = hex_word(cell).filter(|_| !is_cut).ok_or_else(|| {
                self.refuse(format_args!("`{}` is no word of up to 8 hex digits", cell.escape_debug()))
            })?;
            let word = match self.layout {
                WordLayout::Wire => Word::from_wire(bits),
                WordLayout::Natural => Word::from_natural(bits),
                WordLayout::Reversed => Word::from_wire(bits.reverse_bits()),
            };
            self.latest = time.unwrap_or(self.latest + i128::from(Speed::HIGH.slot_nanos()));
            found.add(Record::new(interface, (self.latest + BIAS) as Nanos, &word.to_wire().to_be_bytes()));
        }
        Ok(())
    }
}

impl Format for Lines {
    fn parse(&mut self, bytes: &[u8], found: &mut Found) -> Result<usize, Halt> {
        let end = bytes.iter().position(|byte| b"\r\n".contains(byte)).ok_or(Halt::Hungry)?;
        let is_second_half = self.after_return && bytes[end] == b'\n' && matches!(bytes[..end], [] | [0]);
        self.after_return = bytes[end] == b'\r';
        if !is_second_half {
            self.line(&bytes[..end], found)?;
        }
        Ok(end + 1)
    }

    fn finish(&mut self, rest: &[u8], found: &mut Found) -> Result<(), Halt> {
        // A logger that is stopped leaves half a line.
        let has_begun = !self.interfaces.is_empty();
        self.ends_open = has_begun;
        match self.line(rest, found) {
            Err(_) if has_begun => found.contents.cut_off = true,
            other => other?,
        }
        match self.interfaces.is_empty() {
            true => Err(Halt::Refused(
                Refusal::new(Reason::Syntax, "no word in hex was found").hint(COLUMNS_HINT),
            )),
            false => Ok(()),
        }
    }
}
