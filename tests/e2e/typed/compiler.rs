//! What the compiler and rustdoc make of generated handles.

use std::fs;

pub use avbus_tests::compiler::compile;

use crate::desk;

/// Each mistake, beside its correction and what the compiler must say of it.
const MISTAKES: &[[&str; 3]] = &[
    ["fws.afdx1.fire.loop_5.set(true)", "fws.afdx1.fire.loop_4.set(true)", "E0609]: no field `loop_5`"],
    ["fws.afdx1.fier.stop()", "fws.afdx1.fire.stop()", "E0609]: no field `fier`"],
    ["fws.afdx2.stop()", "fws.afdx1.stop()", "E0609]: no field `afdx2`"],
    ["fws.afdx1.fire.loop_1.set(1.0)", "fws.afdx1.fire.loop_1.set(false)", "expected `bool`, found float"],
    [
        "fws.afdx1.engine.mode.set(2)",
        "fws.afdx1.engine.mode.set(fws::Mode::Run)",
        "expected `Mode`, found integer",
    ],
    [
        "fws.afdx1.engine.mode.set(fws::Mode::Running)",
        "fws.afdx1.engine.mode.set(fws::Mode::Off)",
        "E0599]: no variant or associated item named `Running`",
    ],
    ["fws.afdx1.fire.loop_1.bias(1.0)", "fws.afdx1.engine.n1.bias(1.0)", "E0599]: the method `bias` exists"],
    ["fws.afdx1.engine.mode.gain(2.0)", "fws.afdx1.engine.egt.gain(2.0)", "E0599]: the method `gain` exists"],
    [
        "fws.afdx1.alarms.eng_fire.set(true)",
        "fws.afdx1.alarms.eng_fire.get()",
        "E0599]: no method named `set`",
    ],
    [
        "fws.warn1.warnings.overspeed.force(true)",
        "fws.adc1.cas.airspeed.force(1.0)",
        "no method named `force`",
    ],
    ["fws.afdx1.alarms.send()", "fws.afdx1.maintenance.send()", "E0599]: no method named `send`"],
    ["fws.warn1.stop()", "fws.adc1.stop()", "E0599]: no method named `stop`"],
    ["fws.afdx1.vl_200.stop()", "fws.afdx1.vl_100.stop()", "E0609]: no field `vl_200`"],
    ["fws.afdx1.fire.parity()", "fws.adc1.alt.parity()", "E0599]: no method named `parity`"],
    ["fws.afdx1.parity()", "fws.adc1.parity()", "E0599]: no method named `parity`"],
    ["fws.adc1.alt.sn_jump(1)", "fws.afdx1.fire.sn_jump(1)", "E0599]: no method named `sn_jump`"],
    ["fws.warn1.warnings.parity()", "fws.adc1.baro.parity()", "E0599]: no method named `parity`"],
];

#[test]
fn mistakes_do_not_compile_and_their_corrections_do() {
    let check = |column: usize| {
        let function = |(n, case): (usize, &[&str; 3])| {
            format!("pub fn case_{n}(fws: &fws::Fws) {{ let _ = {}; }}\n", case[column])
        };
        let functions: String = MISTAKES.iter().enumerate().map(function).collect();
        let source = functions + "avbus::handles!(pub mod fws = \"fws.toml\");";
        compile(&desk(), "rustc", "--emit metadata --error-format short --deny warnings", &source)
    };
    check(1).expect(0);

    let errors = check(0).expect(1).stderr;
    for (line, [mistake, _, reason]) in (1..).zip(MISTAKES) {
        let found: Vec<_> =
            errors.lines().filter(|error| error.starts_with(&format!("user.rs:{line}:"))).collect();
        assert!(matches!(found[..], [only] if only.contains(reason)), "{mistake}:\n{errors}");
    }
}

#[test]
fn a_bad_icd_fails_the_build_with_its_place() {
    let desk = desk();
    desk.write("bad.toml", "format = 1\nsut = 'S'\n[bus.B]\ntype = 'afdx'\nsped = '1G'\n");
    let source =
        r#"avbus::handles!(mod a = "bad.toml"); avbus::handles!(mod b = "none.toml"); avbus::handles!("a");"#;
    compile(&desk, "rustc", "--emit metadata", source)
        .expect(1)
        .says("bad.toml:5:1: unknown key `sped`")
        .says("none.toml cannot be read")
        .says("expected `mod NAME = ");
}

#[test]
fn cargo_is_told_to_watch_the_icd_however_it_was_saved() {
    let desk = desk();
    let text = format!("\u{FEFF}{}", avbus::demo::ICD.replace('\n', "\r\n"));
    desk.write("utf16.toml", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    compile(&desk, "rustc", "--emit dep-info", r#"avbus::handles!(mod fws = "utf16.toml");"#).expect(0);
    let rule = fs::read_to_string(desk.path("user.d")).unwrap();
    assert!(rule.lines().next().unwrap().ends_with("/utf16.toml"), "{rule}");
}

#[test]
fn docs_give_units_and_ranges_and_descriptions_stay_text() {
    let desk = desk();
    desk.write("odd.toml", include_str!("awkward.toml"));
    let source = r#"//! A crate.
        avbus::handles!(pub mod fws = "fws.toml"); avbus::handles!(pub mod odd = "odd.toml");"#;
    compile(&desk, "rustdoc", "--test", source).expect(0).prints("running 0 tests");
    compile(&desk, "rustdoc", "--deny warnings --deny missing_docs", source).expect(0);

    let page = |path: &str| fs::read_to_string(desk.path(&format!("doc/user/{path}.html"))).unwrap();
    let engine = page("fws/afdx1/struct.Engine");
    for fact in ["N1: f32, 0 to 120 %.", "EGT: i32, -60 to 1200 degC, in steps of 0.5.", "every 16 ms"] {
        assert!(engine.contains(fact), "no {fact:?}");
    }
    let odd = page("odd/self_/struct.Vl1__VL_1");
    assert!(odd.contains("&lt;script&gt;alert(1)") && !odd.contains(['\u{1B}', '\u{202E}']));
}
