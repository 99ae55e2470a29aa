//! `busctl model tests`

use std::{collections::BTreeSet, fs};

use avbus::demo;
use avbus::model::{Line, MutantKind, Purpose};
use avbus_tests::process::output;

use super::*;
use crate::desk;
use crate::wire::in_namespace;

#[test]
fn the_samples_tests_pass_against_it_and_fail_against_each_killed_mutant() {
    let tests = verified_tests(demo::ICD, demo::MODEL);
    assert_eq!((tests.score().undecided, tests.score().invalid), (0, 0));
    let killed = tests.mutants.iter().filter(|mutant| matches!(mutant.fate, Fate::Killed { .. }));
    use MutantKind::*;
    let kinds = [Missing, Target, Guard, Output, Operator, Constant, Time, Status];
    assert_eq!(BTreeSet::from_iter(killed.map(|mutant| mutant.kind)), kinds.into());
    assert!(tests.tests.iter().all(|test| test.returns));
}

#[test]
fn each_transition_of_the_meter_has_a_contract_test_from_each_source() {
    let tests =
        verified_tests(include_str!("../../examples/meter.toml"), include_str!("../../examples/meter.model"));
    let contracts = tests.tests.iter().filter(|test| test.purpose == Purpose::Contract);
    let titles = Vec::from_iter(contracts.flat_map(|test| &test.titles));
    for wanted in [
        "> Remote`",
        "> Manual`",
        "from Mode == Pause",
        "from Mode == Measure",
        "> Pause`",
        "> Measure`",
        "after 20s",
    ] {
        assert!(titles.iter().any(|title| title.contains(wanted)), "{wanted}: {titles:#?}");
    }
    assert_eq!(tests.score().undecided, 0);
}

#[test]
fn a_conversation_is_tested_by_its_replies() {
    let model = include_str!("../../examples/startup_display.model");
    let tests = verified_tests(include_str!("../../examples/startup.toml"), model);
    assert!(scenarios(&tests).iter().any(|text| text.contains("ANSWER == CONFIGURED")));
    let of_sends = Vec::from_iter(tests.mutants.iter().filter(|mutant| mutant.original == "send REPLY"));
    assert!(of_sends.len() == 2 && of_sends.iter().all(|mutant| matches!(mutant.fate, Fate::Killed { .. })));
}

#[test]
fn hidden_states_and_restarted_timers_are_told_apart_by_what_follows() {
    let lock = "state S { Shut, One, Two, Open };
        given S == Shut { when receive ASK if CODE == 3 then S -> One; }
        given S == One { when receive ASK if CODE == 1 then S -> Two; when receive ASK if CODE != 1 then S -> Shut; }
        given S == Two { when A then S -> Open; }
        given S == Open { when after 2s then S -> Shut; when receive ASK then S -> Open; }
        output GREEN = S == Open;";
    assert_eq!(verified_tests(ICD, lock).score().undecided, 0);
}

#[test]
fn a_partial_model_touches_only_what_it_names() {
    let tests = verified_tests(demo::ICD, "output ENG_FIRE = LOOP_2 and EGT > 900;");
    let mut named = BTreeSet::new();
    for line in tests.tests.iter().flat_map(|test| &test.lines) {
        match line {
            Line::Set(term) => named.extend([&*term.path]),
            Line::Expect { terms, .. } => named.extend(terms.iter().map(|term| &*term.path)),
            Line::Send { path } | Line::Stop { path, .. } => named.extend([&**path]),
            _ => {}
        }
    }
    assert_eq!(named, ["EGT", "ENG_FIRE", "LOOP_2"].into());
}

#[test]
fn real_outputs_and_shared_statuses_are_checked() {
    let tests = verified_tests(ICD, "output REAL = LEVEL / 3 - 1; output RED = A; output GREEN = true;");
    assert_eq!(tests.score().undecided, 0);
}

#[test]
fn survivors_are_equivalent_or_undecided_with_a_reason() {
    let fate = |model: &str, replacement: &str| {
        let tests = compile(demo::ICD, model).tests(Model::USUAL_TOLERANCE).unwrap();
        format!("{:?}", tests.mutants.iter().find(|mutant| mutant.replacement == replacement).unwrap().fate)
    };
    assert!(fate("output ENG_FIRE = N1 == 0;", "N1 <= 0").starts_with("Equivalent"));
    let quick = "state S { X, final Y }; when LOOP_1 for 2ms then S -> Y; output ENG_FIRE = S == Y;";
    assert!(fate(quick, "0s").contains("Equivalent { why: \"the difference is within the tolerance"));
    assert!(fate("output ENG_FIRE = HEARTBEAT > 5;", "true").contains("Undecided { why: \"its part"));
}

#[test]
fn a_long_way_is_not_walked_once_for_each_transition() {
    let names = Vec::from_iter((0..60).map(|state| format!("S{state}")));
    let rule =
        |at: usize| format!("given S == S{at} {{ when LEVEL == {} then S -> S{}; }}", at + 1, (at + 1) % 60);
    let model = format!(
        "state S {{ {} }}; output NUMBER = S;\n{}",
        names.join(", "),
        String::from_iter((0..60).map(rule))
    );
    let tests = compile(ICD, &model).tests(Model::USUAL_TOLERANCE).unwrap();
    assert_eq!(tests.score().undecided, 0);
    let long = Vec::from_iter(tests.tests.iter().filter(|test| test.titles.len() > 30));
    assert!(long.iter().any(|test| test.purpose == Purpose::Contract));
    for test in long {
        let text = tests.scenario(test);
        assert_eq!(run(bench(ICD).model(file(&model)), &text).verdict, Verdict::Pass);
        let killed =
            tests.mutants.iter().filter(|mutant| mutant.fate == Fate::Killed { test: test.name.clone() });
        for mutant in killed.step_by(25) {
            assert_eq!(
                run(bench(ICD).model(file(&tests.mutant_text(mutant))), &text).verdict,
                Verdict::Fail,
                "{mutant}"
            );
        }
    }
}

const GENERATE: &str = "model tests fws.model --icd fws.toml --out made";

#[test]
fn busctl_writes_scenarios_and_mutants_and_overwrites_only_when_asked() {
    let desk = desk();
    let report = desk.run(&format!("{GENERATE} --mutants --json")).expect(0).json();
    assert_eq!((report["score"].as_f64(), report["tolerance"].as_f64()), (Some(1.0), Some(0.05)));
    let (mutant, run) = (&report["mutants"][0], "run --icd fws.toml");
    let test = format!("made/{}.scenario", mutant["test"].as_str().unwrap_or("contract_01"));
    desk.run(&format!("{run} {test} --model fws.model")).expect(0);
    desk.run(&format!("{run} {test} --model made/mutants/{}.model", mutant["number"]))
        .expect(i32::from(mutant["fate"] == "killed"));

    desk.run(GENERATE).expect(2).says("already exists").says("--overwrite");
    fs::copy(desk.path("made/contract_01.scenario"), desk.path("made/mine.scenario")).unwrap();
    desk.write("fws.model", "output DETECTION_LOST = not fresh(FIRE);");
    desk.run(&format!("{GENERATE} --overwrite")).expect(0).prints("mutation score: 100%");
    assert!(desk.path("made/mine.scenario").exists() && !desk.path("made/contract_01.scenario").exists());

    desk.run("model tests startup_host.model --icd startup.toml --out host").expect(2).says("no model of it");
    desk.run(&format!("{GENERATE} --tolerance 0s")).expect(2).says("from 1 ms");
    desk.write("fws.model", "state S { X, final Y }; when LOOP_1 then S -> Y;");
    desk.run(GENERATE).expect(1).says("no test could be made");
}

#[test]
fn the_generated_rust_compiles_passes_and_fails_against_a_mutant() {
    let desk = desk();
    desk.write("unit.toml", ICD);
    let unit = "when receive ASK if CODE > 4 and fresh(GAUGE) then set ECHO = CODE, send REPLY; output RED = LEVEL < -2.5;";
    desk.write("unit.model", unit);
    let mut source = String::new();
    for name in ["fws", "meter", "unit"] {
        desk.run(&format!("model tests {name}.model --icd {name}.toml --out . --format rust")).expect(0);
        source += &format!("mod {name}_model;\n");
    }
    crate::typed::compiler::compile(&desk, "rustc", "--test --deny warnings -o made", &source).expect(0);
    output(&mut desk.tool(desk.path("made"), "")).expect(0).prints("fws_model::contract_01 ... ok");
    desk.write("fws.model", demo::MODEL.replace("500ms", "700ms"));
    output(&mut desk.tool(desk.path("made"), "")).expect(101).prints("fws_model::contract_01 ... FAILED");
}

#[test]
fn a_template_gives_another_language_and_its_mistakes_have_a_place() {
    let desk = desk();
    desk.run(&format!("{GENERATE} --template model_tests.sh.jinja")).expect(0);
    let script = fs::read_to_string(desk.path("made/model_tests.sh")).unwrap();
    assert!(script.contains("\n  busctl set LOOP_1 true --status normal\n"), "{script}");
    desk.write("bad.jinja", "{% for test in tests %}\n{{ test.nmae }}{% endfor %}");
    desk.run(&format!("{GENERATE} --template bad.jinja")).expect(2).says("bad.jinja:2:").says("undefined");
}

#[test]
#[ignore = "needs unshare and ip"]
fn tests_run_in_turn_against_a_unit_on_veth_that_is_never_reset() {
    in_namespace(|desk| {
        let model = "state S { Off, On }; output ENG_FIRE = S == On;
            given S == Off { when LOOP_1 for 1s then S -> On; } given S == On { when not LOOP_1 then S -> Off; }";
        desk.write("fws.model", model);
        desk.run(&format!("{GENERATE} --tolerance 250ms")).expect(0);
        let ports =
            |end| format!("--icd fws.toml --port AFDX1=eth:a{end},b{end} --port ADC1=off --port WARN1=off");
        let _sut = desk.serve(&format!("{} --as sut --model fws.model", ports(1)));
        desk.run(&format!("run made/contract_01.scenario made/contract_02.scenario {}", ports(0))).expect(0);
    });
}
