//! From a CSV file or a workbook to rows of text.

use std::collections::BTreeMap;
use std::io::Cursor;

use avbus_icd::file::Csv;
use avbus_icd::file::cell::shown;
use avbus_icd::{Value, suggest};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};

use super::remark::{ImportError, Log, Place, wrong};
use super::{Mapping, table};

/// Over a million rows of 20 columns. A small workbook can unpack to far more.
const MAX_CELLS: usize = 25_000_000;
/// How far down a CSV file its header is looked for, to tell its separator.
const MAX_ROWS_ABOVE: usize = 1_000;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) struct Sheet {
    pub name: String,
    pub place: Place,
    /// That of a CSV file.
    pub separator: Option<u8>,
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub number: u32,
    /// How many cells it has in a CSV file, empty or not.
    pub width: usize,
    /// Those that are not empty, from left to right.
    pub cells: Vec<Content>,
}

#[derive(Clone)]
pub(super) struct Content {
    pub column: u32,
    pub text: Box<str>,
    pub nature: Nature,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nature {
    Typed,
    /// A workbook's number, whose decimal mark is beyond doubt.
    Number,
    Date,
    Error,
    Uncomputed,
    StruckThrough,
    Percentage,
}

pub(super) fn read(
    bytes: &[u8],
    stem: &str,
    mapping: &Mapping,
    log: &mut Log,
) -> Result<Vec<Sheet>, ImportError> {
    let unreadable = |cause: String| wrong(cause, "save it as .xlsx or CSV, without a password");
    match bytes {
        [b'P', b'K', 3, 4, ..] => workbook(bytes, mapping, log).map_err(|error| {
            log.fail(
                Place::default(),
                unreadable(format!("this cannot be read as an XLSX workbook: {error}")),
            )
        }),
        [0xD0, 0xCF, 0x11, 0xE0, ..] => Err(log
            .fail(Place::default(), unreadable("this is an old .xls workbook, or an encrypted one".into()))),
        _ => Ok(vec![csv(bytes, stem, mapping, log)?]),
    }
}

fn csv(bytes: &[u8], stem: &str, mapping: &Mapping, log: &Log) -> Result<Sheet, ImportError> {
    let convert = |row: avbus_icd::file::Row| {
        let filled = (1..).zip(row.cells()).filter(|(_, text)| !text.is_empty());
        let cells = filled.map(|(column, text)| Content { column, text: text.into(), nature: Nature::Typed });
        Row { number: row.number as u32, width: row.cells().len(), cells: cells.collect() }
    };
    let mut file = Csv::decode(log.file.clone(), bytes)?;
    let mut best = (0, b',');
    for separator in Csv::SEPARATORS {
        file.separator = separator;
        let mut rows = file.rows().take(MAX_ROWS_ABOVE).map_while(Result::ok).map(convert);
        let known = rows.find_map(|row| table::known_headings(&row, mapping));
        best = known.filter(|&known| known >= best.0).map_or(best, |known| (known, separator));
    }
    file.separator = best.1;
    let rows = file.rows().map(|row| row.map(convert)).collect::<Result<_, _>>()?;
    Ok(Sheet { name: stem.into(), place: Place::default(), separator: Some(file.separator), rows })
}

fn workbook(bytes: &[u8], mapping: &Mapping, log: &mut Log) -> Result<Vec<Sheet>, XlsxError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let all = workbook.sheets_metadata().to_vec();
    log.sheets = all.iter().map(|sheet| sheet.name.clone()).collect();
    let is_named = |wanted: &str, name: &str| wanted.trim().to_lowercase() == name.trim().to_lowercase();
    for wanted in
        mapping.sheets.iter().filter(|wanted| !all.iter().any(|sheet| is_named(wanted, &sheet.name)))
    {
        let hint = suggest(wanted, all.iter().map(|sheet| &*sheet.name));
        log.add(Place::default().refuses(wrong(format!("there is no sheet {}", shown(wanted)), hint)));
    }

    let (mut sheets, mut room) = (Vec::new(), MAX_CELLS);
    for (number, sheet) in (1..).zip(all) {
        let place = Place { sheet: number, ..Place::default() };
        let is_wanted = mapping.sheets.iter().any(|wanted| is_named(wanted, &sheet.name));
        let excuse = match () {
            () if sheet.typ != SheetType::WorkSheet => "it has no cells",
            () if !is_wanted && !mapping.sheets.is_empty() => "other sheets were named",
            () if !is_wanted && sheet.visible != SheetVisible::Visible => {
                "it is hidden, and --sheet does not name it"
            }
            () => {
                let rows = rows(&mut workbook, &sheet.name, &mut room)?;
                sheets.push(Sheet { name: sheet.name, place, separator: None, rows });
                continue;
            }
        };
        log.note(place, format!("not imported: {excuse}"));
    }
    Ok(sheets)
}

/// What a style makes of a cell, if it shows other than it holds.
fn look(style: &Style) -> Option<Nature> {
    let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
    // In quotes or after a backslash, `%` is only text.
    let is_percentage = code.split('"').step_by(2).any(|part| part.replace("\\%", "").contains('%'));
    match &style.font {
        Some(font) if font.has_strikethrough() => Some(Nature::StruckThrough),
        _ => is_percentage.then_some(Nature::Percentage),
    }
}

fn rows(workbook: &mut Workbook<'_>, name: &str, room: &mut usize) -> Result<Vec<Row>, XlsxError> {
    let mut rows = BTreeMap::<u32, Vec<Content>>::new();
    let mut add = |rows: &mut BTreeMap<_, Vec<_>>, row: u32, content| {
        *room = room.checked_sub(1).ok_or(XlsxError::Unexpected("it has over 25 million cells"))?;
        rows.entry(row).or_default().push(content);
        Ok::<_, XlsxError>(())
    };
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let looks = Vec::from_iter(reader.styles().iter().map(look));
    while let Some(cell) = reader.next_cell_with_formula()? {
        let (text, nature) = match cell.value {
            DataRef::Empty => {
                (cell.formula.map(|formula| format!("={formula}")).unwrap_or_default(), Nature::Uncomputed)
            }
            DataRef::String(text) => (text, Nature::Typed),
            DataRef::SharedString(text) => (text.into(), Nature::Typed),
            DataRef::Bool(flag) => (flag.to_string(), Nature::Typed),
            DataRef::Int(whole) => (whole.to_string(), Nature::Number),
            DataRef::Float(real) => (Value::Float(real).to_string(), Nature::Number),
            DataRef::Error(error) => (error.to_string(), Nature::Error),
            _ => ("a date".into(), Nature::Date),
        };
        if !text.trim().is_empty() {
            add(&mut rows, cell.pos.0, Content { column: cell.pos.1 + 1, text: text.trim().into(), nature })?;
        }
    }
    drop(reader);

    fn find(rows: &mut BTreeMap<u32, Vec<Content>>, (row, column): (u32, u32)) -> Option<&mut Content> {
        rows.get_mut(&row)?.iter_mut().find(|content| content.column == column + 1)
    }
    if looks.iter().any(Option::is_some) {
        let mut reader = workbook.worksheet_cells_reader(name)?;
        while let Some((row, column, style)) = reader.next_style_id()? {
            if let Some(&Some(look)) = looks.get(style)
                && let Some(content) = find(&mut rows, (row, column))
                && (look != Nature::Percentage || content.nature == Nature::Number && &*content.text != "0")
            {
                content.nature = look;
            }
        }
    }
    // A cell that is merged downwards counts in each of its rows that has anything else.
    for region in
        workbook.merge_cells_by_sheet_name(name)?.into_iter().filter(|area| area.start.0 < area.end.0)
    {
        let Some(content) = find(&mut rows, region.start).cloned() else { continue };
        for row in Vec::from_iter(rows.range(region.start.0 + 1..=region.end.0).map(|(&row, _)| row)) {
            rows.entry(row).and_modify(|cells| cells.retain(|hidden| hidden.column != content.column));
            add(&mut rows, row, content.clone())?;
        }
    }
    let finish = |(row, mut cells): (u32, Vec<Content>)| {
        cells.sort_by_key(|content| content.column);
        Row { number: row + 1, width: 0, cells }
    };
    Ok(rows.into_iter().map(finish).collect())
}
