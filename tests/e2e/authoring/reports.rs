//! Suites, their reports, and their turns on real ports.

use avbus::ReportFiles;
use avbus::testing::suite;
use avbus_tests::process::output;

use super::*;
use crate::wire::in_namespace;

const HOSTILE: &str = "<script>alert('&')</script>\"\u{1}";

fn read(desk: &Desk, name: &str) -> String {
    std::fs::read_to_string(desk.path(name)).unwrap()
}

/// Each element of an XML file as its name and its attributes, by a parser that is not ours.
fn elements(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let element = |node: roxmltree::Node<'_, '_>| {
        let attributes =
            node.attributes().map(|attribute| format!(" {}={}", attribute.name(), attribute.value()));
        node.tag_name().name().to_owned() + &attributes.collect::<String>()
    };
    document.descendants().filter(|node| node.is_element()).map(element).collect()
}

#[test]
fn a_container_has_the_worst_verdict_and_an_idle_case_is_no_success() {
    let passes = |test: &Test| test.check("it is so", true).map(drop);
    let idle =
        suite("s", with_sut, |suite| _ = (suite.case("passes", passes), suite.case("idle", |_| Ok(()))));
    assert_eq!((idle.verdict, idle.is_success()), (Verdict::Pass, false));
    assert!(!suite("empty", with_sut, |_| ()).is_success());

    let results = suite("s", with_sut, |suite| {
        suite.case("passes", passes);
        suite.group("outer", |outer| {
            outer.case("cannot", |test| test.inconclusive("x", "y"));
            outer.group("inner", |inner| {
                _ = inner.case(HOSTILE, |test| test.check_eq(HOSTILE, 1, 2).map(drop))
            });
            outer.case("idle", |_| Ok(()));
        });
    });
    assert_eq!([results.verdict, results.groups[0].verdict], [Verdict::Fail; 2]);

    let desk = desk();
    ReportFiles::all(&desk.path("out/report")).write(&results).unwrap();
    let junit = elements(&read(&desk, "out/report.xml"));
    let count = |start: &str| junit.iter().filter(|element| element.starts_with(start)).count();
    assert_eq!(["testcase", "failure", "skipped", "script"].map(count), [4, 3, 0, 0]);
    assert_eq!(count("testsuite name=s / outer tests=2 failures=2 errors=0"), 1);
    assert_eq!(count("testcase name=<script>alert('&')</script>\"\u{FFFD} classname=s / outer / inner"), 1);
    assert!(!read(&desk, "out/report.html").contains("<script"));
    let json: serde_json::Value = serde_json::from_str(&read(&desk, "out/report.json")).unwrap();
    assert_eq!(
        json["results"]["groups"][0]["groups"][0]["cases"][0]["checks"][0]["seen"],
        "it is 1; active faults: none"
    );
}

#[test]
fn busctl_run_writes_the_same_reports_and_replaces_nothing_else() {
    let desk = desk();
    desk.write("t.scenario", "verifies R-1 R-2\nset N1 50\ninject --stop FIRE --after 100ms\nsection Fire\nexpect ENG_FIRE --within 1s");
    let run = "run t.scenario --icd fws.toml --model fws.model --seed 7 --junit t.xml --html t.html --json";
    let report = desk.run(run).expect(1).json()["scenarios"][0].clone();
    let used = |path: &str| {
        ["stimulated", "checked", "faulted"]
            .map(|how| report["elements"][format!("FWS/AFDX1/{path}")][how] == true)
    };
    assert_eq!(
        ["ENGINE/N1", "ALARMS/ENG_FIRE", "FIRE"].map(used),
        [[true, false, false], [false, true, false], [false, false, true]]
    );
    assert!(elements(&read(&desk, "t.xml")).contains(&"property name=requirement value=R-2".into()));

    let html = read(&desk, "t.html");
    let plot = &html[html.find("<svg").unwrap()..html.find("</svg>").unwrap()];
    assert!(
        ["ENG_FIRE", "N1", "stop FWS/AFDX1/FIRE", "fail, line 5"].iter().all(|text| plot.contains(text)),
        "{plot}"
    );
    assert!(
        ["seed 7", "R-1", report["bench"]["icds"]["FWS"].as_str().unwrap(), "2 of 14 parameters"]
            .iter()
            .all(|text| html.contains(text))
    );

    // A run that is refused leaves no report of an earlier one.
    desk.write("t.scenario", "nonsense");
    desk.run(run).expect(2);
    assert_eq!(read(&desk, "t.xml"), "");
    desk.run("run t.scenario --icd fws.toml --html t.scenario").expect(2).says("is no report");
    assert_eq!(read(&desk, "t.scenario"), "nonsense");
}

const RIG: &str = "format = 1\n[ports]\nAFDX1 = 'eth:a0,b0'\nADC1 = 'off'\nWARN1 = 'off'\n";
const SUT: &str =
    "--icd fws.toml --model fws.model --as sut --port AFDX1=eth:a1,b1 --port ADC1=off --port WARN1=off";

#[test]
#[ignore = "needs unshare and ip"]
fn cases_on_the_same_ports_take_turns_and_each_resets_the_sut() {
    in_namespace(|desk| {
        desk.write("rig.toml", format!("{RIG}[sut]\nreset = ['sh', '-c', 'echo reset >> log']"));
        let (file, log) = (desk.path("rig.toml"), desk.path("log"));
        let note = || std::fs::write(&log, std::fs::read_to_string(&log).unwrap() + "done\n").unwrap();
        let one = || {
            let results = case(with_sut().bench_file(&file), |test| test.wait(ms(100)).map(|()| note()));
            assert_eq!(results.cases[0].sut, avbus::SutKind::Real);
        };
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(one)));
        assert_eq!(read(&desk, "log"), "reset\ndone\n".repeat(3));
    });
}

#[test]
#[ignore = "needs unshare and ip, and the examples built"]
fn the_engine_fire_example_passes_over_veth() {
    in_namespace(|desk| {
        let _sut = desk.serve(SUT);
        desk.write("rig.toml", RIG);
        let example = std::path::Path::new(env!("CARGO_BIN_EXE_busctl-under-test"))
            .with_file_name("examples/engine_fire");
        let ran = output(desk.tool(example, "").env("AVBUS_BENCH", "rig.toml").env("AVBUS_REPORTS", "out"));
        // Its ICD has the real time-outs, so that a long stall of this machine rightly is the bench's error.
        if ran.stdout.contains("the bench fell") {
            ran.expect(3);
        } else {
            ran.expect(0).prints("2 of 2 checks passed [real SUT");
        }
        assert!(read(&desk, "out/engine_fire.html").contains("eth:a0,b0"));
    });
}
