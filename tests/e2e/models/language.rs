//! What each part of the language means, by what a bench sees.

use std::sync::mpsc;

use avbus::Error;

use super::*;
use crate::{desk, ms};

const DELAYED: &str = "state S { Off, On };
    given S == Off { when A for 1s then S -> On; }
    given S == On { when after 2s then S -> Off; when receive ASK then S -> On; }
    output RED = S == On;";

#[test]
fn a_for_timer_starts_anew_after_false_and_after_unknown() {
    for pause in ["set A false", "set A true --status ncd", "inject --stop SWITCHES --for 150ms"] {
        let scenario = format!(
            "set A true\nwait 700ms\n{pause}\nwait 150ms\nset A true\nexpect RED --within 1040ms --not-before 1s"
        );
        passes(DELAYED, &scenario);
    }
}

#[test]
fn an_after_timer_starts_anew_when_its_state_is_entered_again() {
    let on = "set A true\nwait --until RED --within 2s\nset A false\n";
    passes(DELAYED, &format!("{on}expect not RED --within 2020ms --not-before 1980ms"));
    passes(DELAYED, &format!("{on}wait 1500ms\nsend ASK\nexpect not RED --within 2020ms --not-before 2s"));
}

#[test]
fn variables_side_by_side_read_each_other_in_the_same_state() {
    let model = "state P { Low, High }; state Q { Low, High };
        when P == Low and Q == Low and A then P -> High;
        when P == Low and Q == Low and A then Q -> High;
        given P == High { given Q == High { output NUMBER = 2; } output NUMBER = 1; }
        output NUMBER = 0;";
    passes(
        model,
        "expect NUMBER == 0 --for 100ms\nalways NUMBER != 1\nset A true\nexpect NUMBER == 2 --within 50ms",
    );
}

#[test]
fn an_unknown_output_is_sent_as_ncd() {
    let scenario = "set LEVEL 10.25\nexpect REAL == 20.5 --within 100ms\ninject --stop LINE\n\
        expect status(REAL) == ncd --within 200ms\nclear --all\nexpect REAL == 20.5 --within 100ms";
    passes("output REAL = LEVEL * 2;", scenario);
}

#[test]
fn a_plant_closes_the_loop_around_the_sut() {
    let pump = "state Pump { Off, On };
        given Pump == Off { when LEVEL < 40 then Pump -> On; }
        given Pump == On { when LEVEL > 60 then Pump -> Off; }
        output GREEN = Pump == On;";
    let tank = "var level = 0; every 100ms then level = level + if(GREEN, 1, -0.5); output LEVEL = level;";
    let scenario = "expect LEVEL > 60 --within 6300ms --not-before 6s\nalways LEVEL > 38 and LEVEL < 63\n\
        expect LEVEL < 40 --within 5s --not-before 4s\nexpect LEVEL > 60 --within 2500ms --not-before 2s";
    let report = run(bench(ICD).model(file(pump)).unit(ModelFile::text("tank.model", tank)), scenario);
    assert_eq!(report.verdict, Verdict::Pass, "{report:#}");
}

#[test]
fn a_chain_waits_for_all_for_any_and_branches() {
    let model = "start Main;
        chain Main {
        top:
            set NUMBER = 1;
            wait all { A; receive ASK if CODE == 1; }
            set NUMBER = 2;
            wait any { B; after 1s; }
            set NUMBER = 3;
            select {
                when receive ASK if CODE == 2 then goto top;
                when receive ASK if CODE == 3 then set NUMBER = 4;
            }
        }";
    let scenario = "set A true\nexpect NUMBER == 1 --for 100ms\nset A false\nset CODE 1\nwait 50ms\nsend ASK
        expect NUMBER == 2 --within 20ms\nexpect NUMBER == 3 --within 1s --not-before 950ms
        set CODE 2\nsend ASK\nexpect NUMBER == 1 --within 20ms
        set CODE 1\nsend ASK\nset B true\nexpect NUMBER == 1 --for 100ms\nset A true\nexpect NUMBER == 3 --within 40ms
        set CODE 3\nsend ASK\nexpect NUMBER == 4 --within 20ms";
    passes(model, scenario);
}

#[test]
fn chains_run_side_by_side_and_start_and_stop_each_other() {
    let model = "var n = 0; start Boss;
        chain Boss { wait A; start Count; wait 1050ms; stop Count; trace \"counted {n}\"; }
        chain Count { again: wait 100ms; n = n + 1; goto again; }
        output NUMBER = n;";
    let (sender, traces) = mpsc::channel();
    let bench =
        bench(ICD).model(file(model)).on_trace(move |trace| sender.send(trace).unwrap()).start().unwrap();
    bench.tx_param("A").unwrap().set(true).unwrap();
    bench.wait(ms(1100)).unwrap();
    bench.expect("NUMBER == 10").holds_for(ms(1000)).unwrap();
    let traces = Vec::from_iter(traces.try_iter().map(|trace| (trace.time.as_millis() / 50, trace.text)));
    assert_eq!(traces, [(21, "counted 10".into())]);
}

#[test]
fn a_model_starts_waveforms_and_injects_faults() {
    let model = "when A then stimulate REAL ramp --from 0 --to 100 --for 1s;
        when B then inject --stop LAMPS --name mute;
        when not B then clear mute;";
    let scenario = "set A true\nexpect REAL > 50 --within 560ms --not-before 500ms\nset B true
        expect not fresh(LAMPS) --within 100ms\nset B false\nexpect fresh(LAMPS) --within 50ms";
    passes(model, scenario);
}

#[test]
fn each_arrival_fires_once() {
    let model = "var n = 0; when receive ASK then n = n + CODE, set ECHO = n, send REPLY;";
    passes(model, "set CODE 3\nsend ASK\nsend ASK\nsend ASK\nexpect ECHO == 9 --within 50ms");
}

#[test]
fn a_file_is_included_once_from_the_folder_of_its_includer_however_it_was_saved() {
    let desk = desk();
    desk.write("unit.toml", ICD);
    std::fs::create_dir(desk.path("parts")).unwrap();
    desk.write(
        "parts/states.model",
        "\u{FEFF}include \"../top.model\"; // a circle\r\nstate S { Off, final On };\r\n",
    );
    desk.write("parts/rules.model", "include \"states.model\";\nwhen A then S -> On;\n");
    desk.write(
        "top.model",
        "include \"parts/states.model\";\ninclude \"parts/rules.model\";\noutput RED = S == On;",
    );
    desk.write("it.scenario", "expect not RED --for 100ms\nset A true\nexpect RED --within 50ms");
    desk.run("run it.scenario --icd unit.toml --model top.model").expect(0);
    desk.write("parts/rules.model", "\nwhen C then S -> On;\n");
    desk.run("model check top.model --icd unit.toml").expect(2).says("parts/rules.model:2:6: ");
}

#[test]
fn mistakes_are_shown_at_their_place_with_a_hint() {
    for (model, place, message, hint) in [
        ("output RED = LEVLE > 3;", (1, 14), "LEVLE", "LEVEL"),
        ("output RED = LEVEL;", (1, 14), "is a number", "comparison"),
        ("state S { X, Y };\nwhen A then S -> Z;", (2, 18), "no state `Z`", "X"),
        ("state S { X, Y };\nwhen X then S -> Y;", (2, 6), "X", "S == X"),
        ("output RED = A\noutput GREEN = B;", (1, 15), "`;` is missing", "each statement"),
        ("when A for 5 then trace \"\";", (1, 12), "not a duration", "unit"),
        ("when A then RED = true;", (1, 13), "no `var`", "set RED"),
        ("given A {\n  output RED = B;", (1, 9), "never closed", "`}`"),
        ("chain C { goto tpo; top: wait 1s; }", (1, 16), "no label", "top"),
        ("output RED = A; output RED = B;", (1, 24), "twice", "given"),
        ("output RED = A; output B = A;", (1, 24), "B", "--unit"),
        ("include \"none.model\";", (1, 10), "cannot be read", "folder"),
        ("# nothing", (1, 1), "empty", "state"),
    ] {
        let Err(Error::Files(problems)) = bench(ICD).load_model(file(model)) else { panic!("{model}") };
        let [problem] = &problems.0[..] else { panic!("{problems}") };
        assert_eq!((problem.line, problem.column), place, "{problem}");
        assert!(
            problem.message.contains(message) && problem.hint.as_ref().unwrap().contains(hint),
            "{problem}"
        );
    }
}

#[test]
fn no_cut_or_garbled_model_causes_a_panic() {
    let (icd, text) =
        (include_str!("../../examples/startup.toml"), include_str!("../../examples/startup_host.model"));
    let mut random = fastrand::Rng::with_seed(8);
    let mut compiled = 0;
    for _ in 0..300 {
        let (mut garbled, start) = (text.to_owned(), random.usize(..text.len() - 20));
        let piece = random.choice(["", "{", "}", ";", ",", "\"", "é", "`", "(", "\n", " then "]).unwrap();
        garbled.replace_range(start..start + random.usize(..20), piece);
        compiled += bench(icd).load_model(file(&garbled)).iter().map(Model::dot).count();
    }
    assert!((1..300).contains(&compiled));
}

#[test]
fn a_loop_in_which_no_time_passes_stops_the_bench_with_its_place() {
    let desk = desk();
    desk.write("unit.toml", ICD);
    desk.write("it.scenario", "wait 100ms\nset A true\nexpect not RED --for 1s");
    for model in [
        "state S { X, Y };\nwhen A and S == X then S -> Y;\nwhen S == Y then S -> X;",
        "var n = 0; start C;\nchain C { wait A; again: n = n + 1; goto again; }",
    ] {
        desk.write("it.model", model);
        let ran = desk.run("run it.scenario --icd unit.toml --model it.model").expect(3);
        ran.says("it.model:2:").says("the model loops without time passing");
    }
}
