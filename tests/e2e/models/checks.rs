//! `busctl model check` and `busctl model graph`.

use avbus::model::{Finding, FindingKind};

use super::*;
use crate::desk;

fn findings(model: &str) -> Vec<Finding> {
    compile(ICD, model).check().findings
}

#[track_caller]
fn only(model: &str, kind: FindingKind, line: usize) -> Finding {
    let mut found = findings(model);
    assert!(matches!(&found[..], [it] if it.kind == kind && it.problem.line == line), "{found:#?}");
    found.remove(0)
}

fn with_way_back(rules: &str) -> String {
    format!("state S {{ X, Y, Z }}; when S != X for 9s then S -> X;\n{rules}")
}

#[test]
fn two_transitions_that_can_fire_together_come_with_an_example() {
    let rules = "given S == X { when LEVEL > 10 then S -> Y;\nwhen LEVEL < 10.5 and A then S -> Z; }";
    let finding = only(&with_way_back(rules), FindingKind::Ambiguous, 3);
    assert_eq!(finding.example.unwrap(), ["set A true, set LEVEL 10.25"]);
    // No value lies between two steps of the parameter.
    assert!(findings(&with_way_back(&rules.replace("10.5", "10.25"))).is_empty());
}

#[test]
fn timers_are_ambiguous_only_if_they_can_run_out_together() {
    let rules = "given S == X { when A for 1s then S -> Y;\nwhen B for 1s then S -> Z; }";
    let finding = only(&with_way_back(rules), FindingKind::Ambiguous, 3);
    assert_eq!(finding.example.unwrap(), ["set A true, set B true", "wait 1 s"]);
    assert!(findings(&with_way_back(&rules.replace("when B", "when not A"))).is_empty());
}

#[test]
fn a_dead_end_is_an_error_unless_it_is_final() {
    let model = "state S { X,\nY,\nZ };\ngiven S == X { when A for 2s then S -> Y; }\n\
        given S == Y { when receive ASK if CODE == 7 then S -> Z; }";
    let example = only(model, FindingKind::DeadEnd, 3).example.unwrap();
    assert_eq!(example, ["set A true", "wait 2 s", "set CODE 7, send ASK"]);
    assert!(findings(&model.replace("\nZ", "\nfinal Z")).is_empty());
}

#[test]
fn variables_that_wait_for_each_other_are_at_a_dead_end() {
    let model = "state P { Idle, Busy }; state Q { Idle, Busy };
        when A and P == Idle then P -> Busy; when B and Q == Idle then Q -> Busy;
        when P == Busy and Q == Idle for 1s then P -> Idle; when Q == Busy and P == Idle for 1s then Q -> Idle;";
    assert!(findings(model).iter().map(|finding| finding.kind).eq([FindingKind::DeadEnd; 2]));
}

#[test]
fn what_can_never_happen_is_a_warning_with_its_reason() {
    for (never, reason) in [
        ("when A and not A", "contradict"),
        ("when CODE > 9", "ICD does not allow"),
        ("when A for 2s", "another transition always comes first"),
    ] {
        let found = findings(&with_way_back(&format!(
            "given S == X {{ when A for 1s then S -> Y;\n{never} then S -> Z; }}"
        )));
        let kinds = Vec::from_iter(found.iter().map(|finding| (finding.kind, finding.problem.line)));
        assert_eq!(kinds, [(FindingKind::Unreachable, 1), (FindingKind::NeverFires, 3)], "{never}");
        assert!(found[1].problem.hint.as_ref().unwrap().contains(reason), "{}", found[1]);
    }
}

#[test]
fn a_loop_is_found_before_it_is_run() {
    let model = "state S { X, Y };\nwhen A and S == X then S -> Y;\nwhen B and S == Y then S -> X;";
    assert_eq!(only(model, FindingKind::Loop, 2).example.unwrap(), ["set A true, set B true"]);
}

#[test]
fn what_cannot_be_decided_is_said_to_be_undecided() {
    let found = findings("state S { X, final Y };\nwhen LEVEL * LEVEL == 2 then S -> Y;");
    assert!(
        !found.is_empty() && found.iter().all(|finding| finding.kind == FindingKind::Undecided),
        "{found:#?}"
    );
}

#[test]
fn the_exit_status_tells_errors_from_warnings_and_from_mistakes() {
    let desk = desk();
    desk.write("unit.toml", ICD);
    let check = |model: &str, options: &str| {
        desk.write("it.model", model);
        desk.run(&format!("model check it.model --icd unit.toml {options}"))
    };
    let dead = "state S { X, Y }; when A then S -> Y;";
    check(dead, "").expect(1).prints("error: it.model:1:14: dead end: S == Y").prints("example: set A true");
    assert_eq!(check(dead, "--json").expect(1).json()["findings"][0]["kind"], "dead-end");
    check("state S { X, final Y, Z }; when A then S -> Y;", "")
        .expect(0)
        .prints("warning: ")
        .prints("warnings: 1");
    assert_eq!(check("output RED = C;", "--json").expect(2).json()["problems"][0]["column"], 14);
}

#[test]
fn a_graph_has_each_state_and_transition() {
    let desk = desk();
    let graph = |options: &str| desk.run(&format!("model graph meter.model --icd meter.toml {options}"));
    let dot = graph("")
        .expect(0)
        .prints("v1_2 -> v1_1 [label=\"after 20s\\n/ trace \\\"the measurement timed out\\\"\"]");
    // Two first states, two ways between the controls, and five between the modes.
    assert_eq!(dot.stdout.matches(" -> v").count(), 9);
    graph("-o meter.mmd").expect(0);
    graph("-o meter.mmd").expect(2).says("--overwrite");
    let mermaid = std::fs::read_to_string(desk.path("meter.mmd")).unwrap();
    assert_eq!(graph("--format mermaid").stdout, mermaid);
    assert!(mermaid.starts_with("stateDiagram-v2\n") && mermaid.matches(" --> v").count() == 9, "{mermaid}");
}
