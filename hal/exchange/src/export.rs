//! An ICD as a table with one row a parameter.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use avbus_icd::{Bus, Icd, Reason, Refusal, Value};
use rust_xlsxwriter::{Workbook, XlsxError};

use crate::column::Column;
use crate::settings::{self, Entry, Settings};
use crate::text;

/// The largest whole number that a spreadsheet shows and saves with all its digits.
const EXACT_IN_A_SPREADSHEET: i128 = 999_999_999_999_999;

/// A kind of spreadsheet file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// UTF-8 with commas.
    Csv,
    /// An Excel workbook.
    Xlsx,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Result<Self, Refusal> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "csv" => Ok(Self::Csv),
            Some(extension) if extension == "xlsx" => Ok(Self::Xlsx),
            _ => Err(Refusal::new(Reason::Unsupported, format!("{} names no format", path.display()))
                .hint("let the name end in .csv or .xlsx")),
        }
    }
}

type Cells = Vec<(Column, Entry)>;

/// Writes the ICD of one SUT as a table, which [`import`](crate::import) reads back with no mapping.
pub fn export(icd: &Icd, format: Format) -> Result<Vec<u8>, Refusal> {
    let unsupported = |message: String| Refusal::new(Reason::Unsupported, message);
    let [sut] = icd.suts() else { return Err(unsupported("a table holds one SUT".into())) };
    if icd.buses().len() == 0 {
        return Err(unsupported(format!("{} has no bus to export", sut.name)));
    }
    if let Some((_, bus)) = icd.buses().find(|(_, bus)| settings::tabular(bus).is_none()) {
        return Err(unsupported(format!("{} is of type {}, which has no columns", bus.name, bus.type_name)));
    }
    let mut groups = Vec::new();
    icd.buses().for_each(|(_, bus)| add_bus(&sut.name, bus, &mut groups));

    // With these, any table has a header that an import knows.
    let mut used = BTreeSet::from([Column::Message, Column::Period, Column::Param, Column::Type]);
    let cells = groups.iter().flat_map(|group| group.own.iter().chain([&group.shared]).flatten());
    used.extend(cells.map(|&(column, _)| column));
    let columns = Vec::from_iter(used);
    let rows = groups.iter().flat_map(|group| group.rows(&columns));
    match format {
        Format::Csv => csv(&columns, rows).map_err(|error| error.to_string()),
        Format::Xlsx => xlsx(&columns, rows).map_err(|error| error.to_string()),
    }
    .map_err(|error| unsupported(format!("{} does not fit in this format: {error}", sut.name)))
}

/// Rows that have some cells in common.
struct Group {
    shared: Cells,
    own: Vec<Cells>,
}

impl Group {
    fn new(shared: Cells, own: Vec<Cells>) -> Self {
        Self { shared, own: if own.is_empty() { vec![Vec::new()] } else { own } }
    }

    fn rows<'a>(&'a self, columns: &'a [Column]) -> impl Iterator<Item = Vec<Option<&'a Entry>>> {
        self.own.iter().map(move |own| {
            let mut row = vec![None; columns.len()];
            for (column, entry) in self.shared.iter().chain(own) {
                columns.binary_search(column).into_iter().for_each(|place| row[place] = Some(entry));
            }
            row
        })
    }
}

fn stated(settings: Settings) -> impl Iterator<Item = (Column, Entry)> {
    settings
        .0
        .into_iter()
        .filter(|setting| !setting.is_default)
        .map(|setting| (setting.column, setting.entry))
}

fn name(column: Column, name: &str) -> (Column, Entry) {
    (column, Entry::Value(Value::Text(name.into())))
}

fn add_bus(sut: &str, bus: &Bus, groups: &mut Vec<Group>) {
    let names = [name(Column::Sut, sut), name(Column::Bus, &bus.name)];
    let of_bus = || names.iter().cloned().chain(stated(settings::of_bus(bus)));
    let of_link = |link| stated(settings::of_link(bus, link));

    // Links get rows of their own unless their messages bring them all up, and in their order.
    let in_order = |next: usize, link: usize| (link <= next).then_some(next.max(link + 1));
    let brought_up = bus.messages.iter().filter_map(|message| message.link).try_fold(0, in_order);
    if bus.messages.is_empty() || brought_up != Some(bus.links.len()) {
        let links = (0..bus.links.len()).map(|link| of_link(link).collect());
        groups.push(Group::new(of_bus().collect(), links.collect()));
    }
    for (place, message) in bus.messages.iter().enumerate() {
        let shared = of_bus()
            .chain(message.link.into_iter().flat_map(of_link))
            .chain([name(Column::Message, &message.name)])
            .chain(stated(settings::of_message(bus, place)))
            .chain(message.period.is_none().then(|| (Column::Period, Entry::Spelled("aperiodic".into()))));
        let params = message.params.iter().map(|param| {
            stated(settings::of_param(bus, param)).chain([name(Column::Param, &param.name)]).collect()
        });
        groups.push(Group::new(shared.collect(), params.collect()));
    }
}

fn spelled(entry: &Entry) -> Cow<'_, str> {
    match entry {
        Entry::Spelled(text) => text.into(),
        Entry::Value(Value::Text(text)) => text::to_cell(text),
        Entry::Value(value) => text::toml(value).into(),
    }
}

fn csv<'a>(columns: &[Column], rows: impl Iterator<Item = Vec<Option<&'a Entry>>>) -> csv::Result<Vec<u8>> {
    // Excel needs the byte-order mark to see that it is UTF-8.
    let mut writer = csv::Writer::from_writer(Vec::from("\u{feff}"));
    writer.write_record(columns.iter().map(|column| column.heading()))?;
    for row in rows {
        for entry in row {
            writer.write_field(entry.map(spelled).unwrap_or_default().as_bytes())?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

fn xlsx<'a>(
    columns: &[Column],
    rows: impl Iterator<Item = Vec<Option<&'a Entry>>>,
) -> Result<Vec<u8>, XlsxError> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().set_name("ICD")?.set_freeze_panes(1, 0)?;
    let bold = rust_xlsxwriter::Format::new().set_bold();
    for (place, column) in (0..).zip(columns) {
        sheet.write_string_with_format(0, place, column.heading(), &bold)?;
    }
    let mut last = 0;
    for (number, row) in (1..).zip(rows) {
        for (place, entry) in (0..).zip(row).filter_map(|(place, entry)| Some((place, entry?))) {
            match *entry {
                Entry::Value(Value::Float(real)) => sheet.write_number(number, place, real),
                Entry::Value(Value::Int(whole)) if whole.abs() <= EXACT_IN_A_SPREADSHEET => {
                    sheet.write_number(number, place, whole as f64)
                }
                _ => sheet.write_string(number, place, spelled(entry)),
            }?;
        }
        last = number;
    }
    sheet
        .autofilter(0, 0, last, columns.len() as u16 - 1)?
        .set_autofit_max_row(200)
        .set_autofit_max_width(400);
    sheet.autofit();
    workbook.save_to_buffer()
}
