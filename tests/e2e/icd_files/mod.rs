//! ICDs in and out through `busctl`. The library's own tests have the many forms that a file can take.

mod outside_data;
mod wireshark;

use std::fs;

use serde_json::json;

use crate::*;

const ANSWERS: &str = "--labels octal --first-bit 1 --direction to-sut --speed high";

#[test]
fn a_spreadsheet_becomes_an_icd_that_sends_the_right_words() {
    let desk = desk();
    let asked = desk.run("import adc.csv -o adc.toml").expect(2);
    asked.says("--labels octal").says("--first-bit").says("--direction").says("--speed");
    assert!(!desk.path("adc.toml").exists());

    desk.run(&format!("import adc.csv -o adc.toml --sut FWS {ANSWERS}"))
        .expect(0)
        .says("column K: not imported: the column `Owner`")
        .says("messages: 4, parameters: 5");
    desk.write("test", "set FWS/ADC1/ALT/ALTITUDE 1980\nwait 60ms");
    desk.run("run test --icd adc.toml --record out.pcapng").expect(1);
    // As recorded on a KC-135.
    assert_eq!(Capture::read(&desk.path("out.pcapng")).words("ADC1", 0o203)[0].word(), 0x603D_E0C1);
}

#[test]
fn options_override_the_mapping_and_json_has_the_place() {
    let desk = desk();
    desk.write(
        "map.toml",
        "format = 1\nlabels = 'decimal'\nfirst_bit = 1\n[bus.ADC1]\ndirection = 'from-sut'\nspeed = 'low'",
    );
    let refused = desk.run("import adc.csv --mapping map.toml --json").expect(2).json();
    let problem = &refused["problems"][0];
    assert_eq!([&problem["row"], &problem["column"]], [&json!(7), &json!("C")], "{problem}");
    desk.run("import adc.csv --mapping map.toml --labels octal --speed ADC1=high")
        .expect(0)
        .prints("speed = \"high\"\ndirection = \"from-sut\"");
    desk.write("map.toml", "format = 1\ncolumns.Owner = 'descripton'");
    desk.run("import adc.csv --mapping map.toml")
        .expect(2)
        .says("map.toml:2:")
        .says("did you mean `description`?");
}

#[test]
fn an_export_comes_back_and_diff_shows_an_edit() {
    let desk = desk();
    for format in ["csv", "xlsx"] {
        desk.run(&format!("export fws.toml -o fws.{format}")).expect(0);
        desk.run(&format!("import fws.{format} -o back.toml --overwrite")).expect(0);
        assert_eq!(desk.run("diff fws.toml back.toml").expect(0).stdout, "");
    }
    desk.write("fws.csv", fs::read_to_string(desk.path("fws.csv")).unwrap().replace("0.0625", "0.125"));
    desk.run("import fws.csv -o back.toml --overwrite").expect(0);
    desk.run("diff fws.toml back.toml")
        .expect(1)
        .prints("~ FWS/ADC1/CAS/AIRSPEED: resolution 0.0625 -> 0.125\n");
    let settings = json!([{ "key": "resolution", "old": 0.0625, "new": 0.125 }]);
    let change = json!({ "path": "FWS/ADC1/CAS/AIRSPEED", "element": "param", "change": "changed", "settings": settings });
    assert_eq!(desk.run("diff fws.toml back.toml --json").expect(1).json(), json!({ "changes": [change] }));
    desk.run("export fws.toml -o fws.ods").expect(2).says(".csv or .xlsx");
}

#[test]
fn no_file_is_replaced_unasked() {
    let desk = desk();
    desk.write("mine.csv", "mine");
    for verb in [&format!("import adc.csv {ANSWERS}"), "export fws.toml", "dissector fws.toml", "schema"] {
        desk.run(&format!("{verb} -o mine.csv")).expect(2).says("--overwrite");
        assert_eq!(fs::read_to_string(desk.path("mine.csv")).unwrap(), "mine");
    }
    assert_eq!(desk.run("schema").expect(0).json()["required"], json!(["format", "sut"]));
}
