//! What the columns of a text log are, by the user's word, by its header or by their number.

use std::str::FromStr;

use avbus_icd::time::SECOND;
use avbus_icd::{Nanos, Reason, Refusal};

use super::cell::{BRACKETS, decimal, is_whole_word, time_of_day, unit};

pub(super) const COLUMNS_HINT: &str = "name the columns, as in --columns time:ms,bus,-,word";
const TIME_NAMES: [&str; 5] = ["time", "timestamp", "timetag", "t", "seconds"];
/// What else the name of a time can hold without changing what it means.
const HARMLESS: [&str; 10] = ["", "stamp", "tag", "in", "abs", "absolute", "elapsed", "utc", "date", "rx"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Column {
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
pub struct Columns(pub(super) Vec<Column>);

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
    pub(super) fn from_header(cells: &[&str]) -> Option<Self> {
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

    /// Takes the unit of the time from a second row of the header, and returns whether this is one.
    pub(super) fn take_unit(&mut self, cells: &[&str]) -> bool {
        let time = self.0.iter_mut().zip(cells).find(|(column, _)| matches!(column, Column::Time(_)));
        let stated = time
            .and_then(|(column, cell)| Some((column, unit(&cell.trim_matches(BRACKETS).to_lowercase())?)));
        stated.map(|(column, unit)| *column = Column::Time(Some(unit))).is_some()
    }

    /// Whether a row has a time or a whole word where these columns have them.
    pub(super) fn partly_fit(&self, cells: &[&str]) -> bool {
        let fits = |(column, cell): (&Column, &&str)| match column {
            Column::Time(_) => decimal(cell, 1).or_else(|| time_of_day(cell)).is_some(),
            Column::Word => is_whole_word(cell),
            _ => false,
        };
        cells.len() > 1 && self.0.iter().zip(cells).any(fits)
    }

    pub(super) fn by_count(count: usize) -> Option<Self> {
        match count {
            1 => Some(Self(vec![Column::Word])),
            2 => Some(Self(vec![Column::Time(None), Column::Word])),
            3 => Some(Self(vec![Column::Time(None), Column::Bus, Column::Word])),
            _ => None,
        }
    }
}
