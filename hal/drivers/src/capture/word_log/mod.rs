//! Text logs with an ARINC 429 word in hex on each line.

mod cell;
mod columns;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use avbus_arinc429::{Speed, Word};
use avbus_engine::bus::LINK_TYPE_ARINC429;
use avbus_icd::time::SECOND;
use avbus_icd::{Nanos, Reason, Refusal, suggest};

use self::cell::{BRACKETS, cells, decimal, hex_digits, hex_word, is_whole_word, time_of_day, with_unit};
pub use self::columns::Columns;
use self::columns::{COLUMNS_HINT, Column};
use super::{Format, Found, Halt, Interface, Record};

pub(super) const LAYOUT_HINT: &str = "for a text log of hex words, say where their label is: label 203 \
    reads ......C1 with --layout wire, ......83 with --layout natural, and 83...... with --layout reversed";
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
    /// The time of the last word, on each interface and on any.
    times: Vec<i128>,
    latest: i128,
}

impl Lines {
    pub fn new(layout: WordLayout, stated: Option<Columns>) -> Self {
        let (header, columns, number, after_return, drops_zeros, ends_open, interfaces, times, latest) =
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
            times,
            latest,
        }
    }

    fn refuse(&self, why: impl std::fmt::Display) -> Halt {
        Halt::Refused(Refusal::new(Reason::Syntax, format!("line {}: {why}", self.number)).hint(COLUMNS_HINT))
    }

    fn line(&mut self, bytes: &[u8], found: &mut Found) -> Result<(), Halt> {
        self.number += 1;
        // Without its zeros and its mark, UTF-16 reads as ASCII.
        let text = match str::from_utf8(bytes) {
            Ok(text) if text.is_ascii() && !bytes.contains(&0) => Cow::Borrowed(text),
            _ => String::from_utf8_lossy(bytes).replace(['\0', '\u{FEFF}', '\u{FFFD}'], "").into(),
        };
        let cells = cells(&text);
        if cells.is_empty() {
            // A header may be written as a comment.
            let header = || Columns::from_header(&self::cells(text.trim_start_matches(['#', ' '])));
            self.header = self.header.take().or_else(|| header().filter(|_| self.columns.is_none()));
            return Ok(());
        }
        let columns = match self.columns.take() {
            Some(columns) => columns,
            None => match self.first_row(&cells, found)? {
                Some(columns) => columns,
                None => return Ok(()),
            },
        };
        self.row(&columns.0, &cells, found)?;
        self.columns = Some(columns);
        Ok(())
    }

    /// The columns, unless this line is a title or a header.
    fn first_row(&mut self, cells: &[&str], found: &mut Found) -> Result<Option<Columns>, Halt> {
        let has_word = |columns: &Columns, shortest| {
            let is_word = |cell: &str| {
                hex_word(cell).is_some() && (cell.len() >= shortest || cell.contains(['x', 'X']))
            };
            columns.0.iter().zip(cells).any(|(column, cell)| *column == Column::Word && is_word(cell))
        };
        let has_whole_word = cells.iter().any(|cell| is_whole_word(cell));
        let fits = |header: &Columns| {
            header.0.len() >= cells.len() && has_word(header, if has_whole_word { 6 } else { 1 })
        };
        if self.header.as_mut().is_some_and(|header| header.take_unit(cells)) {
            return Ok(None);
        }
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
            // A first row with a flaw is refused as any other would be.
            None if let Some(known) =
                self.stated.as_ref().or(earlier.as_ref()).filter(|it| it.partly_fit(cells)) =>
            {
                self.header.clone_from(&earlier);
                Ok(Some(known.clone()))
            }
            None if !is_prose(cells[0]) && has_whole_word => {
                Err(self.refuse(format_args!("it cannot be told what its {} columns are", cells.len())))
            }
            None if self.number > LONGEST_TITLE => Err(self.refuse("no word in hex was found up to here")),
            None => {
                let header = Columns::from_header(cells);
                if header.is_none() && (has_whole_word || !cells[0].is_empty() && !is_prose(cells[0])) {
                    found.contents.title.get_or_insert(self.number);
                }
                self.header = header.or(earlier);
                Ok(None)
            }
            columns => Ok(columns),
        }
    }

    fn time(&self, cell: &str, unit: Option<Nanos>, is_first: bool) -> Result<i128, Halt> {
        let text = cell.trim_matches(BRACKETS);
        if is_first && unit.is_none() && text.parse::<i128>().is_ok_and(|whole| whole != 0) {
            return Err(self.refuse(format_args!("the time `{cell}` could be in any unit")));
        }
        let time = match text.contains(':') {
            // The day that puts it nearest to the line before.
            true => time_of_day(text)
                .filter(|time| time.abs() < BIAS)
                .map(|time| time + (self.latest - time + DAY / 2).div_euclid(DAY) * DAY),
            false => decimal(text, unit.unwrap_or(SECOND)).or_else(|| with_unit(text)),
        };
        let time = time.filter(|time| (-BIAS..4 * BIAS).contains(time));
        time.ok_or_else(|| self.refuse(format_args!("`{}` is no time", cell.escape_debug())))
    }

    fn row(&mut self, columns: &[Column], cells: &[&str], found: &mut Found) -> Result<(), Halt> {
        let needed = columns.iter().rposition(|column| *column != Column::Other).map_or(0, |last| last + 1);
        if cells.len() < needed {
            return Err(self.refuse(format_args!("it has {} of {needed} columns", cells.len())));
        }
        // A last column of free text may hold the separator.
        if self.stated.is_none() && cells.len() > needed && needed == columns.len() {
            return Err(self.refuse(format_args!("it has {} columns, and not {needed}", cells.len())));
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
        self.times.resize(self.times.len().max(interface + 1), i128::MIN);
        if time.is_some_and(|time| time < std::mem::replace(&mut self.times[interface], time)) {
            found.contents.steps_back.get_or_insert(self.number);
        }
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
        let end = bytes.iter().position(|byte| matches!(byte, b'\r' | b'\n')).ok_or(Halt::Hungry)?;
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
