//! What is exported imports back to the same ICD.

use avbus_exchange::{Format, export};
use avbus_icd::schema::afdx::AfdxBus;

use crate::*;

#[track_caller]
fn comes_back(toml: &str) {
    let icd = load(toml).unwrap_or_else(|problems| panic!("{problems}"));
    for format in [Format::Csv, Format::Xlsx] {
        let table = export(&icd, format).unwrap();
        let back = import(&table, "").unwrap_or_else(|error| panic!("{format:?}: {error}\n{toml}"));
        assert_eq!((changes(&icd, &back.icd), back.notes), (vec![], vec![]), "{format:?}");
        // By other means than the comparison, which reads an ICD as the export does.
        let paths = |icd: &Icd| Vec::from_iter(icd.elements().map(|element| icd.path(element)));
        let wire = |icd: &Icd| {
            let messages = icd.buses().flat_map(|(_, bus)| &bus.messages);
            let each = messages
                .map(|m| (m.summary.clone(), m.period, m.timeout, m.interval.clone(), m.default_payload()));
            (
                Vec::from_iter(
                    icd.buses().map(|(_, bus)| format!("{:?}", bus.detail.downcast_ref::<AfdxBus>())),
                ),
                Vec::from_iter(each),
            )
        };
        assert_eq!((paths(&icd), wire(&icd)), (paths(&back.icd), wire(&back.icd)), "{format:?}");
    }
}

#[test]
fn every_key_comes_back() {
    comes_back(EVERY_KEY);
    comes_back(include_str!("../../../../examples/fws.toml"));
    comes_back(include_str!("../../../../examples/air_data.toml"));
}

fn with_text(name: &str, text: &str) -> String {
    let [name, text] = [name, text].map(quoted);
    format!(
        "format = 1\nsut = {name}\n[bus.{name}]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'low'\n\
         message.{name} = {{ label = '1', param.{name} = {{ type = 'uint', bits = [11, 13], unit = {text}, \
         description = {text}, values = {{ {text} = 3 }}, default = {text} }} }}"
    )
}

#[test]
fn any_name_and_text_comes_back() {
    let pieces = [
        "'", "\"", ",", ";", "|", " ", "-", "+", "@", "#", "\\", "1", "0", ".", "é", "e\u{301}", "\u{a0}",
        "<", "{", "}", "_x0041_", "spare", "name",
    ];
    let more = ["=", "\n", "\r", "\t", "\0", ":", "/", "n/a", "true", "\u{feff}"];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..60 {
        let mut text = |pieces: &[&str], least| -> String {
            (0..random.usize(least..4)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        comes_back(&with_text(&text(&pieces, 1), &text(&[&pieces[..], &more].concat(), 0)));
    }
}

#[test]
fn no_cell_of_an_exported_csv_file_is_a_formula() {
    let table = export(&load(&with_text("@SUM(1)", "=HYPERLINK(\"x\")")).unwrap(), Format::Csv).unwrap();
    let rows: Vec<_> = csv::Reader::from_reader(&*table).into_records().map(Result::unwrap).collect();
    assert!(rows[0].iter().any(|cell| cell == "'=HYPERLINK(\"x\")'"), "{rows:?}");
    assert!(rows[0].iter().all(|cell| !cell.starts_with(['=', '@', '+', '-'])), "{rows:?}");
}

#[test]
fn a_damaged_table_imports_or_says_why_not() {
    let table = String::from_utf8(export(&load(EVERY_KEY).unwrap(), Format::Csv).unwrap()).unwrap();
    let mut lines = table.lines();
    let (header, rows) = (lines.next().unwrap(), Vec::from_iter(lines));
    let junk = [
        "",
        "0",
        "-1",
        "1e300",
        "99999999999999999999",
        "1..99999999999",
        "1/0",
        "é",
        "{",
        "bcd",
        "bool",
        "0Hz",
        "±",
        "0x",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        let mut cells = Vec::from_iter(rows[random.usize(..rows.len())].split(','));
        for _ in 0..3 {
            let at = random.usize(..cells.len());
            cells[at] = junk[random.usize(..junk.len())];
        }
        match import(format!("{header}\n{}", cells.join(",")), "") {
            Ok(imported) => assert!(load(&imported.toml).is_ok()),
            Err(error) => {
                assert!(error.problems.iter().all(|p| !p.message.is_empty()) && !error.problems.is_empty())
            }
        }
    }
}
