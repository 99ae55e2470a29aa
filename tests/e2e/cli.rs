//! `busctl` on virtual buses.

use std::fs;

use avbus_tests::process::{output, wait_until};
use serde_json::json;

use crate::*;

#[test]
fn the_demo_passes_and_says_against_what() {
    let desk = desk();
    desk.run("demo --record one")
        .expect(0)
        .prints("pass: demo.scenario: 7 of 7 checks passed [stand-in SUT, seed 0]");
    assert_eq!(desk.run("demo --json --record two").expect(0).json()["scenarios"][0]["sut"], "stand-in");
    assert!(fs::read(desk.path("one")).unwrap() == fs::read(desk.path("two")).unwrap());
}

#[test]
fn a_recording_is_never_lost_silently() {
    let desk = desk();
    desk.write("precious", "a flight");
    desk.run("demo --record precious").expect(2).says("--overwrite");
    assert_eq!(fs::read(desk.path("precious")).unwrap(), b"a flight");
    desk.run("demo --record /dev/full").expect(3).says("No space left");
    desk.run("demo --record no/such/folder").expect(2).says("cannot create");
    output(desk.command("demo").stdout(fs::File::create("/dev/full").unwrap()))
        .expect(3)
        .says("cannot write the output");
}

#[test]
fn check_reports_every_problem_of_every_file() {
    let desk = desk();
    desk.run("check fws.toml kc135.toml").expect(0).prints("KC135: no problems");
    desk.run("check --bench rig.toml").expect(0).prints("FWS: no problems");
    desk.write("bad.toml", ICD.replace("\"4ms\"", "\"5ms\"").replace("size = 12", "size = 11"));
    let ran = desk
        .run("check bad.toml missing.toml --json")
        .expect(2)
        .says("6 problems")
        .says("missing.toml cannot be read");
    let expected = json!({ "file": "bad.toml", "line": 10, "column": 37, "message": "5 ms is not a legal BAG", "hint": "it is 1, 2, 4, 8, 16, 32, 64 or 128 ms" });
    assert_eq!(ran.json()["problems"][1], expected);
    desk.run("check /dev/zero").expect(2).says("larger than the limit");
}

#[test]
fn list_shows_the_tree_bits_and_load() {
    let desk = desk();
    let expected = "\
FWS
  ADC1  arinc429, to-sut, 100 kbit/s, load 1.44 % to the SUT
    CAS  label 206, every 100 ms, stale after 300 ms
      a AIRSPEED  bnr, 0 to 1023.9375 kt, step 0.0625
       bit 32    25 24    17 16     9 8      1  L label, M SSM, P parity
           PMMaaaaa aaaaaaaa aa...... LLLLLLLL
";
    assert_eq!(desk.run("list ADC*/*/AIR* --icd fws.toml").expect(0).stdout, expected);
    desk.run("list vl:100 --icd fws.toml").expect(0).prints("   8 ........ ........ ........ ....dcba");
    assert_eq!(desk.run("list EGT --icd fws.toml --json").json()[3]["default"], 15.0);
    desk.run("list EGX --icd fws.toml").expect(2).says("did you mean FWS/AFDX1/ENGINE/EGT?");
}

#[test]
fn the_verbs_on_a_running_bench() {
    let desk = desk();
    let bench = desk.serve("--icd fws.toml");
    desk.run("set EGT -12.5").expect(0);
    desk.run("set MODE RUN").expect(0);
    desk.run("expect EGT == -12.5 and MODE == RUN --within 1s").expect(0).prints("pass: ").prints("no SUT");
    let mut reading = desk.run("get EGT --json").expect(0).json();
    assert!(reading["time"].take().as_f64().unwrap() > 0.0);
    assert_eq!(
        reading,
        json!({ "path": "FWS/AFDX1/ENGINE/EGT", "value": -12.5, "unit": "degC", "status": "normal", "fresh": true, "time": null })
    );
    desk.run("get MODE").expect(0).prints("MODE = RUN (normal, fresh");
    desk.run("get ENG_FIRE").expect(1).says("has not been on the bus");
    desk.run("set EGT 1201").expect(2).says("its range is -60 to 1200 degC");

    desk.run("stimulate N1 ramp --from 0 --to 100 --for 100ms --wait").expect(0);
    assert_eq!(desk.run("get N1 --json").json()["value"], 100.0);

    desk.run("inject --force N1=7 --name low")
        .expect(0)
        .prints("1 (low) force FWS/AFDX1/ENGINE/N1=7\n  affects FWS/AFDX1/ENGINE");
    assert_eq!(desk.run("inject --stop ADC1 --after 1h --json").expect(0).json()["id"], 2);
    desk.run("expect N1 == 7 --for 50ms").expect(0);
    let faults = desk.run("faults --json").json();
    assert!(faults[0]["hits"].as_u64() >= Some(3) && faults[1]["state"] == "armed", "{faults}");
    desk.run("clear low").expect(0);
    desk.run("expect N1 == 7 --within 50ms").expect(1).prints("N1 stayed 100");
    desk.run("clear 9").expect(2).says("there is no fault `9`");
    desk.run("clear --all").expect(0).prints("2 stop FWS/ADC1: ended, 0 hits");
    assert_eq!(desk.run("faults").stdout, "");

    let bus = desk.run("status --json").json()["buses"][0].take();
    assert_eq!(
        [&bus["path"], &bus["received"], &bus["dropped"]],
        [&json!("FWS/AFDX1"), &json!(0), &json!(0)]
    );
    assert_eq!(bus["sent"].as_u64(), bus["networks"][0]["sent"].as_u64().map(|one| 2 * one));
    assert_eq!(
        desk.run("dump --count 40")
            .expect(0)
            .prints("ENGINE      vl 101 sn ")
            .prints("label 203")
            .stdout
            .lines()
            .count(),
        40
    );
    bench.stop().expect(0);
    desk.run("get N1").expect(3).says("no bench is running");
}

#[test]
fn hold_keeps_a_bench_silent_until_start() {
    let desk = desk();
    let bench = desk.serve("--icd fws.toml --hold --record out");
    desk.run("set LOOP_2 true").expect(0);
    desk.run("expect LOOP_2 --within 100ms").expect(1).prints("held");
    assert_eq!(desk.run("status --json").json()["buses"][0]["sent"], 0);
    desk.run("start").expect(0);
    // A recording can be read while it is being written.
    wait_until("frames are on disk", || desk.path("out").metadata().unwrap().len() > 2_000);
    bench.stop().expect(0);
    assert_eq!(Capture::read(&desk.path("out")).frames(100, 'A')[0].field(8), [0, 0, 0, 2]);
}

#[test]
fn serve_sends_nothing_after_its_duration() {
    let desk = desk();
    desk.run("serve --icd fws.toml --for 320ms --record out").expect(0);
    assert!((5..=10).contains(&Capture::read(&desk.path("out")).frames(100, 'A').len()));
    desk.run("serve --icd fws.toml --for 0s").expect(0);
}

#[test]
fn ports_are_checked_before_any_is_opened() {
    let desk = desk();
    for (ports, said) in [
        ("AFDX1=eth:nope0", "every bus needs one: ADC1, WARN1 has none"),
        ("AFDX2=off", "did you mean FWS/AFDX1?"),
        ("AFDX1=eht:nope0", "no kind of port"),
        ("ADC1=eth:nope0", "which Ethernet does not carry"),
        ("AFDX1=eth:", "one or two interfaces"),
        ("AFDX1=eth:nope0,nope0", "nope0 is already a port"),
        ("ADC1=off --port ADC1=virtual", "two ports"),
        ("AFDX1", "needs an `=`"),
    ] {
        desk.run(&format!("serve --icd fws.toml --port {ports}")).expect(2).says(said);
    }
    desk.run("serve --icd kc135.toml --icd fws.toml --port *=off --for 1ms").expect(0);
    desk.write("rig.toml", "format = 1\nicd = ['fws.toml']\n[ports]\nADC1 = 'of'");
    desk.run("serve --bench rig.toml").expect(2).says("rig.toml:4:8: ");
    desk.run("serve --bench rig.toml --port ADC1=off --for 1ms").expect(0);
    desk.write("bare.toml", ICD.replace("\"from-sut\", bag = \"8ms\",", "\"from-sut\","));
    desk.run("serve --icd bare.toml --as sut").expect(2).says("VL 200 of AFDX1 cannot be sent without `bag`");
}

#[test]
fn real_refuses_virtual_ports_and_stand_ins() {
    let desk = desk();
    desk.write("s", "expect N1 == 0 --for 10ms");
    for arguments in ["", "--port *=off", "--port AFDX1=eth:nope0 --port ADC1=virtual --port WARN1=off"] {
        desk.run(&format!("run s --icd fws.toml --real {arguments}")).expect(2).says("--real");
    }
    let _bench = desk.serve("--icd fws.toml");
    desk.run("run s --socket bench.sock --real").expect(2).says("--real");
    for arguments in ["demo", "run s --icd fws.toml", "expect N1 == 0 --for 10ms"] {
        output(desk.command(arguments).env("AVBUS_REAL", "1")).expect(2).says("AVBUS_REAL");
        output(desk.command(arguments).env("AVBUS_REAL", "0")).expect(0);
    }
}
