//! `--model` and `--unit`, and the examples.

use avbus::{Role, demo};

use super::*;
use crate::wire::{NEAR, in_namespace};
use crate::{alone, desk, ms};

#[test]
fn the_examples_pass() {
    let desk = desk();
    desk.run("run engine_fire.scenario --icd fws.toml --model fws.model").expect(0).prints("stand-in");
    desk.run("run meter.scenario --icd meter.toml --model meter.model").expect(0).says("timed out");
    desk.run(
        "run startup.scenario --icd startup.toml --model startup_display.model --unit startup_host.model",
    )
    .expect(0)
    .says("the display answered call 4");
    for (model, icd) in
        [("fws", "fws"), ("meter", "meter"), ("startup_display", "startup"), ("startup_host", "startup")]
    {
        desk.run(&format!("model check {model}.model --icd {icd}.toml")).expect(0).prints("no problems");
    }
    assert_eq!(demo::MODEL, include_str!("../../examples/fws.model"));
}

#[test]
fn the_host_gives_up_on_a_display_that_never_answers() {
    let desk = desk();
    desk.write("it.scenario", "expect LINK == FAILED --within 5100ms --not-before 5s");
    desk.run("run it.scenario --icd startup.toml --unit startup_host.model").expect(0);
}

#[test]
fn several_units_play_beside_a_model_or_rust_equipment() {
    let loops = "when after 1s then set LOOP_1 true, set LOOP_2 true, set LOOP_3 true, set LOOP_4 true;";
    let air = "output AIRSPEED = if(ENG_FIRE, 400, 200);";
    for builder in [alone().model(file(demo::MODEL)), alone().stand_in(demo::FlightWarning::new)] {
        let builder = builder.unit(ModelFile::text("loops", loops)).unit(ModelFile::text("air", air));
        let report = run(builder, "expect OVERSPEED --within 1800ms --not-before 1500ms");
        assert_eq!(report.verdict, Verdict::Pass, "{report:#}");
    }
}

#[test]
fn a_compiled_model_starts_afresh_on_each_bench_and_in_each_scenario() {
    let model = compile(ICD, "state S { X, final Y }; when A then S -> Y; output RED = S == Y;");
    let scenario = "wait 30ms\nexpect not RED --for 100ms\nset A true\nexpect RED --within 50ms".to_owned();
    for _ in 0..2 {
        let reports =
            run_all(bench(ICD).model(ModelFile::compiled(&model)), &[scenario.clone(), scenario.clone()]);
        assert!(reports.iter().map(|report| report.verdict).eq([Verdict::Pass; 2]));
    }
    let error = alone().model(ModelFile::compiled(&model)).start().err().unwrap();
    assert!(error.to_string().contains("other ICDs"), "{error}");
}

#[test]
fn a_model_in_the_wrong_place_is_refused() {
    let refusal = |builder: Builder| builder.start().err().unwrap().to_string();
    assert!(refusal(alone().unit(file(demo::MODEL))).contains("goes with --model"));
    assert!(
        refusal(alone().model(file(demo::MODEL)).model(file(demo::MODEL)))
            .contains("drives this parameter too")
    );
    assert!(refusal(alone().model(file(demo::MODEL)).role(Role::Monitor)).contains("role"));
    assert!(refusal(alone().model(file(demo::MODEL)).real()).contains("stand-in"));
}

#[test]
fn a_value_out_of_range_is_the_models_error_and_no_verdict_on_the_sut() {
    let bench =
        alone().unit(file("var v = 100; every 100ms then v = v + 10; output N1 = v;")).start().unwrap();
    let error = bench.wait(ms(1000)).unwrap_err();
    assert_eq!(error.exit_status(), 3);
    assert!(
        error.to_string().contains("unit.model:1:55: ") && error.to_string().contains("300 ms"),
        "{error}"
    );
}

#[test]
fn rust_equipment_can_be_deaf_on_one_network() {
    let deaf_on = |network: &'static str| {
        alone().stand_in(move |wiring| wiring.unplug(network).and_then(|()| demo::FlightWarning::new(wiring)))
    };
    let scenario = "inject --stop AFDX1 --network A\nwait 200ms\nexpect not DETECTION_LOST --for 1s";
    assert_eq!(
        ["A", "B"].map(|network| run(deaf_on(network), scenario).verdict),
        [Verdict::Pass, Verdict::Fail]
    );
    assert!(deaf_on("C").start().err().unwrap().to_string().contains("no bus has a network `C`"));
}

#[test]
#[ignore = "needs unshare and ip"]
fn the_sample_passes_against_its_model_over_veth() {
    in_namespace(|desk| {
        // The scenario's limits need the ICD's own time-out for this one message.
        let icd = std::fs::read_to_string(desk.path("fws.toml")).unwrap();
        desk.write("sut.toml", icd.replacen("\ntimeout = \"400ms\"", "", 1));
        let ports = "--port AFDX1=eth:a1,b1 --port ADC1=off --port WARN1=off";
        let sut = desk.serve(&format!("--icd sut.toml {ports} --as sut --model fws.model"));
        desk.run(&format!("run engine_fire.scenario {NEAR}")).expect(0).prints("real SUT");
        sut.stop().expect(0);
    });
}
