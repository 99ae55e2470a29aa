//! ICD files that others made. They are read in place, from the folder `AVBUS_DATA`.

use std::path::PathBuf;

use avbus_tests::process::{Ran, output};

use crate::*;

fn import(desk: &Desk, file: &str, options: &[&str]) -> Ran {
    let file = PathBuf::from(std::env::var_os("AVBUS_DATA").expect("AVBUS_DATA is not set")).join(file);
    output(desk.command("import -o icd.toml --overwrite").arg(file).args(options))
}

fn written(desk: &Desk) -> String {
    std::fs::read_to_string(desk.path("icd.toml")).unwrap()
}

#[test]
#[ignore = "needs outside data"]
fn the_vendors_arinc_429_file_imports_and_sends_its_defaults() {
    let desk = desk();
    // Of its 45 labels and 53 parameters, one is for all SDIs beside four that are for one each.
    import(&desk, "arinc429/veristand.xml", &[])
        .expect(0)
        .says("taken by entries of their own: `RxParam10.1`");
    desk.run("check icd.toml").expect(0).prints("buses: 4, messages: 44, parameters: 52");
    desk.write("test", "wait 100ms");
    desk.run("run test --icd icd.toml --record out.pcapng").expect(1);
    let capture = Capture::read(&desk.path("out.pcapng"));
    let data = |label| capture.words("CH24", label)[0].word() >> 10 & 0x7_FFFF;
    // Decimal label 3 has 32 in 9 bits and 370 above them; label 8 has 820, with a scale and an offset of 2.
    assert_eq!([data(3), data(8)], [370 << 9 | 32, 409]);
}

#[test]
#[ignore = "needs outside data"]
fn the_vendors_arinc_664_files_import() {
    let desk = desk();
    import(&desk, "afdx/veristand_160_params.xml", &[]).expect(0);
    desk.run("check icd.toml").expect(0).prints("buses: 1, messages: 10, parameters: 160");
    assert!(written(&desk).contains("\"Param 15\" = { type = \"i64\", byte = 120, unit = \"V\" }"));
    import(&desk, "afdx/veristand_redundant.xml", &[]).expect(0);
    desk.run("check icd.toml").expect(0).prints("buses: 1, messages: 2, parameters: 2");
    assert!(written(&desk).contains("60 = { direction = \"from-sut\", equipment = 0x0121 }"));
}

#[test]
#[ignore = "needs outside data"]
fn an_engineers_workbook_imports_once_its_questions_are_answered() {
    let desk = desk();
    import(&desk, "arinc429/labels.xlsx", &[])
        .expect(2)
        .says("--first-bit")
        .says("sdi:4=any")
        .says("--direction");
    let answers =
        ["--first-bit=0", "--word=sdi:4=any", "--direction=Channel 0=from-sut", "--direction=to-sut"];
    import(&desk, "arinc429/labels.xlsx", &answers).expect(0);
    desk.run("check icd.toml").expect(0).prints("buses: 2, messages: 4, parameters: 4");
    let word = "label = \"027\"\nperiod = \"10ms\"\nparam.Speed_Tx = { type = \"bnr\", bits = [11, 29], unit = \"rpm\" }";
    assert!(written(&desk).contains(word));
}
