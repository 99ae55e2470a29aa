//! What only a workbook can have.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};

use crate::spreadsheets::{AIR_DATA, ANSWERS, LINE};
use crate::*;

fn sheet<'a>(workbook: &'a mut Workbook, name: &str, rows: &str) -> &'a mut Worksheet {
    let sheet = workbook.add_worksheet().set_name(name).unwrap();
    for (row, line) in (0..).zip(rows.lines()) {
        for (column, text) in (0..).zip(line.split(',')) {
            match text.parse::<f64>() {
                Ok(number) => sheet.write_number(row, column, number).unwrap(),
                Err(_) => sheet.write_string(row, column, text).unwrap(),
            };
        }
    }
    sheet
}

const ROWS: &str = "\nMessage,Label,Period (ms),Name,Type,Bits,Resolution\nCAS,206,62.5,SPEED,bnr,15-29,0.0625\n\
                    FLAGS,27,1000,ICE,bool,11\n,,,MODE,uint,12-13";

#[test]
fn each_sheet_is_a_bus_and_merged_cells_count_in_each_row() {
    let mut workbook = Workbook::new();
    sheet(&mut workbook, "History", "Name,Type,Description\nC,draft,First");
    sheet(&mut workbook, "ADC", ROWS).merge_range(0, 0, 0, 6, "Air data", &Format::new()).unwrap();
    let rows = "Label,Period,Name,Type,Bit\n1,,A,bool,11\n2,,B,bool,11";
    sheet(&mut workbook, "OUT", rows).merge_range(1, 1, 2, 1, "10 ms", &Format::new()).unwrap();
    sheet(&mut workbook, "Old", rows).set_hidden(true);
    let bytes = workbook.save_to_buffer().unwrap();

    let mapping = ANSWERS.replace("bus = 'ADC', ", "");
    let out = "message.L001 = { label = '1', period = '10ms', param.A = { type = 'bool', bit = 11 } }
               message.L002 = { label = '2', period = '10ms', param.B = { type = 'bool', bit = 11 } }";
    let notes =
        imports_as(&bytes, &mapping, &format!("{LINE}{AIR_DATA}\n{}{out}", LINE.replace("ADC", "OUT")));
    has(
        &notes,
        &[
            "sheet History: not imported",
            "sheet Old: not imported: it is hidden",
            "sheet ADC, row 1: not imported",
        ],
    );
    imports_as(&bytes, &format!("{mapping}sheets = ['adc']"), &format!("{LINE}{AIR_DATA}"));
    is_refused(&bytes, &format!("{mapping}sheets = ['ADX']"), "there is no sheet `ADX`");
}

#[test]
fn a_cell_that_is_not_what_it_seems_is_refused() {
    let mut workbook = Workbook::new();
    let (date, struck) = (Format::new().set_num_format("d-mmm"), Format::new().set_font_strikethrough());
    let sheet = sheet(&mut workbook, "ADC", ROWS);
    sheet.write_datetime_with_format(2, 5, ExcelDateTime::from_ymd(2024, 11, 29).unwrap(), &date).unwrap();
    sheet.write_string_with_format(3, 3, "ICE", &struck).unwrap();
    sheet.write_formula(4, 6, "=1/0").unwrap().set_formula_result(4, 6, "#DIV/0!");
    sheet.write_number_with_format(5, 6, 0.5, &Format::new().set_num_format("0.0%")).unwrap();
    sheet.write_string(5, 3, "N1").unwrap();
    let error = import(workbook.save_to_buffer().unwrap(), ANSWERS).err().unwrap().to_string();
    has(
        &error,
        &["sheet ADC, row 3, column F: this cell is a date", "row 4, column D: this cell is struck through"],
    );
    has(
        &error,
        &["row 5, column G: this cell holds an error", "row 6, column G: this cell shows a percentage"],
    );
}

#[test]
fn a_header_of_two_rows_reads_the_same_merged_or_not() {
    let rows = "Label,Name,Type,Bit position,,Range,,Interval (ms),,Timeout\n\
                ,,,MSB,LSB,Min,Max,Min,Max,[s]\n203,ALT,BNR,29,12,-5,9,40,60,2";
    let expected = "message.L203 = { label = '203', period = '50ms', interval = ['40ms', '60ms'], timeout = '2s', \
                    param.ALT = { type = 'bnr', bits = [12, 29], min = -5, max = 9 } }";
    let mut workbook = Workbook::new();
    let sheet = sheet(&mut workbook, "ADC", rows);
    for (column, title) in (0..).zip(["Label", "Name", "Type"]) {
        sheet.merge_range(0, column, 1, column, title, &Format::new()).unwrap();
    }
    for file in [rows.into(), workbook.save_to_buffer().unwrap()] {
        imports_as(file, &ANSWERS.replace("speed", "resolution = 1, speed"), &format!("{LINE}{expected}"));
    }
}
