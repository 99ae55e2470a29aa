//! Finding the tables in sheets, and in each the rows that describe something.

use std::collections::{BTreeMap, BTreeSet};

use avbus_icd::file::cell::{Marks, shown};

use super::Mapping;
use super::cell::{Cell, Record, real};
use super::draft::{Draft, Scope};
use super::heading::{Heading, is_remark, squeezed};
use super::remark::{Log, Mistake, Place, argument, question, wrong};
use super::sheet::{Content, Nature, Row, Sheet};
use crate::column::{Column, Kind};
use crate::text::{is_blank, is_ditto};

/// With fewer, a title such as `Bus, ADC1, Speed, high` would pass for a header.
const LEAST_HEADINGS: usize = 3;

/// A header and the rows below it.
struct Table<'a> {
    sheet: &'a Sheet,
    header: &'a Row,
    /// The text of each heading, by its column's number.
    titles: BTreeMap<u32, String>,
    headings: BTreeMap<u32, Heading>,
    rows: &'a [Row],
}

fn heading(text: &str, mapping: &Mapping) -> Option<Heading> {
    mapping.heading(text).unwrap_or_else(|| Heading::parse(text))
}

fn has_figures(row: &Row) -> bool {
    row.cells.iter().any(|cell| cell.text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// How many of a row's cells are known headings, if it is a header.
pub(super) fn known_headings(row: &Row, mapping: &Mapping) -> Option<usize> {
    let columns =
        BTreeSet::from_iter(row.cells.iter().filter_map(|cell| Some(heading(&cell.text, mapping)?.column)));
    // A list of revisions has a name, a type and a description too.
    let is_technical =
        columns.iter().any(|column| !matches!(column.kind(), Kind::Name | Kind::Text | Kind::Word));
    let is_of_buses = columns.contains(&Column::Bus) && columns.contains(&Column::Speed);
    Some(columns.len()).filter(|&known| known >= LEAST_HEADINGS && (is_technical || is_of_buses))
}

pub(super) fn read(sheets: &[Sheet], draft: &mut Draft<'_>, log: &mut Log) {
    let mut tables = Vec::from_iter(sheets.iter().flat_map(|sheet| find(sheet, draft.mapping, log)));
    if tables.is_empty() {
        let hint = "a header has three known headings or more, such as label, name, type and bits; \
                    say what yours mean with --column 'HEADING=COLUMN' or in a mapping file";
        return log.add(Place::default().refuses(wrong("no header with rows below it was found", hint)));
    }
    // Those that say where messages travel come first, so that the others can refer to them by name.
    tables
        .sort_by_key(|table| ![Column::Vl, Column::Label, Column::BusType].into_iter().any(|c| table.has(c)));
    let mut marks = Marks::default();
    for table in tables.iter().filter(|table| table.is_clear(log)).collect::<Vec<_>>() {
        table.ask_for_scale(draft.mapping, log);
        table.ask_for_offset(draft.mapping, log);
        table.feed(draft, &mut marks, log);
    }
    let doubt = marks.doubt(sheets[0].separator.unwrap_or(b','));
    doubt.into_iter().for_each(|(place, cause)| log.add(place.refuses(cause)));
}

fn find<'a>(sheet: &'a Sheet, mapping: &Mapping, log: &mut Log) -> Vec<Table<'a>> {
    let is_header = |row: &Row| known_headings(row, mapping).is_some();
    let Some(first) = sheet.rows.iter().position(is_header) else {
        if !sheet.rows.is_empty() && sheet.separator.is_none() {
            log.note(sheet.place, "not imported: it has no header of an ICD");
        }
        return Vec::new();
    };
    for row in &sheet.rows[..first] {
        let place = Place { row: row.number, ..sheet.place };
        log.note(place, format!("not imported, since it is above the header: {}", shown(&row.cells[0].text)));
    }
    // A header may come again on each page, or start another table. Right below another, it is that one's second row.
    let starts_table = |row: &Row| !has_figures(row) && is_header(row);
    let goes_on =
        |row: &Row, next: &Row| !starts_table(next) || next.number == row.number + 1 && starts_table(row);
    let parts = sheet.rows[first..].chunk_by(goes_on);
    parts.map(|rows| Table::new(sheet, rows, mapping)).filter(|table| !table.rows.is_empty()).collect()
}

/// Whether a row goes on with the header above it: with units, or with `LSB` and `MSB` below `Bits`.
fn is_second_header(row: &Row, mapping: &Mapping) -> bool {
    let goes_on = |cell: &Content| {
        let is_end = |below: Heading| below.column.kind() == Kind::Bits || is_limit(below);
        is_blank(&cell.text)
            || Heading::parse(&cell.text).is_some_and(is_end)
            || cell.text.starts_with(['(', '['])
            || is_remark(&squeezed(&cell.text))
    };
    row.cells.iter().all(goes_on) || !has_figures(row) && known_headings(row, mapping).is_some()
}

fn is_limit(heading: Heading) -> bool {
    matches!(heading.column, Column::Min | Column::Max)
}

/// The one heading that a cell in a header's second row makes with what is above it.
fn joined(header: &Row, below: &Content, mapping: &Mapping) -> String {
    // A heading over several columns stands in the first of them.
    let group = header.cells.iter().rfind(|cell| cell.column <= below.column);
    let above = group.filter(|cell| cell.column == below.column).map_or("", |cell| &cell.text);
    let (text, group) = (&*below.text, group.map_or("", |cell| &cell.text));
    let both = format!("{above} {text}").trim().to_string();
    let is_of_values = ["range", "limit", "value"].iter().any(|word| squeezed(group).contains(word));
    match heading(text, mapping) {
        _ if above == text => text.into(),
        // Below `Interval`, `Min` is no limit of the values.
        Some(own) if is_limit(own) && !is_of_values => format!("{text} {group}"),
        Some(_) if heading(&both, mapping).is_none() => text.into(),
        _ => both,
    }
}

impl<'a> Table<'a> {
    fn new(sheet: &'a Sheet, rows: &'a [Row], mapping: &Mapping) -> Self {
        let (header, mut rows) = (&rows[0], &rows[1..]);
        let mut titles =
            BTreeMap::from_iter(header.cells.iter().map(|cell| (cell.column, cell.text.to_string())));
        if let Some(second) = rows.first().filter(|row| is_second_header(row, mapping)) {
            let filled = second.cells.iter().filter(|cell| !is_blank(&cell.text));
            titles.extend(filled.map(|cell| (cell.column, joined(header, cell, mapping))));
            rows = &rows[1..];
        }
        let headings = titles.iter().filter_map(|(&column, title)| Some((column, heading(title, mapping)?)));
        let mut table = Self { sheet, header, headings: headings.collect(), titles, rows };
        table.settle(mapping);
        table
    }

    fn has(&self, column: Column) -> bool {
        self.headings.values().any(|heading| heading.column == column)
    }

    /// Settles the headings whose meaning depends on the others.
    fn settle(&mut self, mapping: &Mapping) {
        let counts_bits = self.has(Column::LowBit) && !self.has(Column::BitCount);
        let has_params = self.headings.values().any(|heading| {
            heading.column == Column::Type || matches!(heading.column.kind(), Kind::Bits | Kind::Byte)
        });
        let lists_messages =
            !has_params && !self.has(Column::Message) && (self.has(Column::Size) || self.has(Column::Label));
        let sizes = self.headings.values().filter(|heading| heading.column == Column::Size).count();
        let sizes_params = has_params && (sizes > 1 || !self.has(Column::Vl));
        for (column, heading) in &mut self.headings {
            match &*squeezed(&self.titles[column]) {
                _ if mapping.heading(&self.titles[column]).is_some() => {}
                "bits" if counts_bits => heading.column = Column::BitCount,
                "name" if lists_messages => heading.column = Column::Message,
                "size" | "sizebytes" if sizes_params => heading.column = Column::Length,
                _ => {}
            }
            heading.style = mapping.complete(*heading);
        }
        // In a list of messages or links, these describe nothing that an ICD has a key for.
        if !has_params {
            self.headings.retain(|_, heading| !matches!(heading.column, Column::Param | Column::Description));
        }
    }

    fn place(&self, row: &Row, column: u32) -> Place {
        Place { row: row.number, column, ..self.sheet.place }
    }

    /// Whether no two headings mean the same.
    fn is_clear(&self, log: &mut Log) -> bool {
        let mut seen = BTreeMap::new();
        for (&at, heading) in &self.headings {
            if let Some(earlier) = seen.insert(heading.column, at) {
                let [one, other] = [earlier, at].map(|at| shown(&self.titles[&at]));
                let message =
                    format!("{one} and {other} would both be the column `{}`", heading.column.name());
                let hint = "say what one of them is with --column 'HEADING=COLUMN', or leave it out with 'HEADING=ignore'";
                log.add(self.place(self.header, at).refuses(wrong(message, hint)));
            }
        }
        seen.len() == self.headings.len()
    }

    /// Where nothing else gives a parameter's byte, a plain `Offset` may.
    fn ask_for_offset(&self, mapping: &Mapping, log: &mut Log) {
        let is_plain = |title: &String| squeezed(title) == "offset" && mapping.heading(title).is_none();
        let plain = self.titles.iter().find(|(_, title)| is_plain(title));
        if let Some((&at, title)) = plain.filter(|_| !self.has(Column::Byte) && !self.has(Column::Label)) {
            let [byte, value] =
                ["byte offset", "offset"].map(|meaning| argument(&format!("{title}={meaning}")));
            let message =
                format!("is {} a parameter's place in its message, or added to its value?", shown(title));
            let hint = format!("add --column {byte} or --column {value}");
            log.add(self.place(self.header, at).refuses(question(message, hint)));
        }
    }

    /// Asks about each unknown column that may scale the values, since they would be wrong without it.
    fn ask_for_scale(&self, mapping: &Mapping, log: &mut Log) {
        let cells =
            |at: u32| self.rows.iter().filter_map(move |row| row.cells.iter().find(|cell| cell.column == at));
        let has_step = [Column::Resolution, Column::Range, Column::Minutes].into_iter().any(|column| {
            self.has(column) || mapping.defaults.iter().any(|fallback| fallback.heading.column == column)
        });
        let needs_step = |(&at, heading): (&u32, &Heading)| {
            let is_scaled = |cell: &Content| {
                let word = squeezed(mapping.meaning(Column::Type, &cell.text).unwrap_or(&cell.text));
                word.contains("bnr") || word == "bcd"
            };
            heading.column == Column::Type && cells(at).any(is_scaled)
        };
        let lacks_step = !has_step && self.headings.iter().any(needs_step);
        for (&at, title) in self.titles.iter().filter(|(at, _)| !self.headings.contains_key(at)) {
            let meant = Heading::before_remark(title)
                .filter(|column| matches!(column, Column::Resolution | Column::Offset));
            let Some(column) =
                meant.or(lacks_step.then_some(Column::Resolution)).filter(|&column| !self.has(column))
            else {
                continue;
            };
            if mapping.heading(title).is_none() && cells(at).any(|cell| real(&cell.text).is_some()) {
                let [is, is_not] =
                    [column.name(), "ignore"].map(|meaning| argument(&format!("{title}={meaning}")));
                let message = format!(
                    "is {} the {} in value = raw \u{d7} resolution + offset?",
                    shown(title),
                    column.name()
                );
                log.add(
                    self.place(self.header, at)
                        .refuses(question(message, format!("add --column {is} or --column {is_not}"))),
                );
            }
        }
    }

    fn feed(&self, draft: &mut Draft<'_>, marks: &mut Marks<Place>, log: &mut Log) {
        let mapping = draft.mapping;
        let mut scope =
            Scope::new(&self.sheet.name, self.headings.values().map(|heading| heading.column).collect());
        let usual_width =
            self.rows.iter().map(|row| row.width).filter(|&width| width >= self.header.width).min();
        let mut unknown = BTreeSet::new();
        for (at, row) in self.rows.iter().enumerate() {
            if !self.describes(row, self.rows.get(at + 1), log) {
                continue;
            }
            let spills = Some(row.width) > usual_width
                || row.cells.iter().any(|cell| cell.column as usize > self.header.width);
            if spills && self.sheet.separator == Some(b',') {
                let hint = "put quotes around a cell that has a comma in it, or separate the cells with `;`";
                log.add(self.place(row, 0).refuses(wrong("this row has more cells than the header", hint)));
                continue;
            }
            unknown.extend(
                row.cells.iter().map(|cell| cell.column).filter(|at| !self.headings.contains_key(at)),
            );
            let cells =
                row.cells.iter().filter_map(|content| self.cell(row, content, mapping, marks).transpose());
            if let Some(cells) = log.accept(cells.collect()) {
                draft.add(Record { place: self.place(row, 0), cells }, &mut scope, log);
            }
        }
        for column in unknown {
            let title = self.titles.get(&column);
            let message = match title.map(|title| (shown(title), mapping.heading(title))) {
                Some((title, Some(_))) => format!("not imported, as the mapping says: the column {title}"),
                Some((title, None)) => format!("not imported: the column {title}"),
                None => "not imported: a column with no heading".into(),
            };
            log.note(Place { column, ..self.sheet.place }, message);
        }
    }

    fn is_total(&self, row: &Row) -> bool {
        let is_typed = |cell: &Content| {
            self.headings
                .get(&cell.column)
                .is_some_and(|heading| matches!(heading.column, Column::Type | Column::BusType))
        };
        matches!(&*squeezed(&row.cells[0].text), "total" | "totals" | "sum" | "count")
            && !row.cells.iter().any(is_typed)
    }

    /// Whether a row is more than a remark or the title of a section.
    fn describes(&self, row: &Row, next: Option<&Row>, log: &mut Log) -> bool {
        let mut known =
            row.cells.iter().filter(|cell| self.headings.contains_key(&cell.column) && !is_blank(&cell.text));
        let first = &row.cells[0];
        let describes = match (known.next(), known.next()) {
            _ if first.text.starts_with("# ") || next.is_none() && self.is_total(row) => false,
            (Some(only), None) => match self.headings[&only.column].column {
                Column::Label | Column::Vl => only.text.bytes().all(|byte| byte.is_ascii_digit()),
                column @ (Column::Bus | Column::Message) => {
                    let heads =
                        next.is_some_and(|next| next.cells.iter().all(|cell| cell.column != only.column));
                    let message =
                        format!("{} is taken for the {} of the rows below", shown(&only.text), column.name());
                    heads.then(|| log.note(self.place(row, only.column), message)).is_some()
                }
                _ => false,
            },
            (any, _) => any.is_some(),
        };
        if !describes {
            log.note(
                self.place(row, 0),
                format!("not imported, since it describes nothing: {}", shown(&first.text)),
            );
        }
        describes
    }

    fn cell<'c>(
        &self,
        row: &Row,
        content: &'c Content,
        mapping: &'c Mapping,
        marks: &mut Marks<Place>,
    ) -> Result<Option<Cell<'c>>, Mistake> {
        let Some(&Heading { column, style }) = self.headings.get(&content.column) else { return Ok(None) };
        let (place, meaning) = (self.place(row, content.column), mapping.meaning(column, &content.text));
        let text = meaning.unwrap_or(&content.text);
        let (fault, hint) = match content.nature {
            Nature::Date => (
                "is a date or a time",
                "the spreadsheet may have converted it; format it as text and type it again",
            ),
            Nature::Error => ("holds an error", "mend its formula"),
            Nature::Uncomputed => {
                ("has a formula that was never computed", "open the workbook in a spreadsheet and save it")
            }
            Nature::Percentage => (
                "shows a percentage, and holds a hundredth of that",
                "format it as a plain number, and type the value in the parameter's unit",
            ),
            Nature::StruckThrough => {
                ("is struck through", "delete it if it no longer counts, or remove the line")
            }
            _ if is_ditto(text) => ("has a ditto mark", "write its value out"),
            _ if is_blank(text) => return Ok(None),
            nature => {
                let has_numbers = matches!(column.kind(), Kind::Number | Kind::Duration | Kind::Whole)
                    || matches!(column, Column::Range | Column::Default);
                if has_numbers && nature == Nature::Typed && meaning.is_none() && text.contains(['.', ',']) {
                    let numbers =
                        text.split("..").flat_map(|part| part.split(['/', '\u{b1}', '-', '\u{2013}']));
                    let numbers = numbers.flat_map(|part| part.split(" to "));
                    numbers.for_each(|number| marks.note(number.trim(), place));
                }
                return Ok(Some(Cell { column, text: text.into(), style, place }));
            }
        };
        Err(place.refuses(wrong(format!("this cell {fault}"), hint)))
    }
}
