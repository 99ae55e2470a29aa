//! Models that nobody chose. What the checker and the generator say of them is held against runs on a bench.

use std::collections::BTreeSet;
use std::sync::mpsc;

use avbus::model::FindingKind;
use fastrand::Rng;

use super::*;

/// `AVBUS_MODELS` asks for more.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("AVBUS_MODELS").map_or(usual, |count| count.parse().unwrap())
}

fn condition(random: &mut Rng) -> String {
    let atoms =
        ["A", "not A", "B", "not B", "LEVEL > 5", "LEVEL <= -1", "not fresh(GAUGE)", "Q == On", "P != X"];
    let [first, second] = [(); 2].map(|()| random.choice(atoms).unwrap());
    random
        .choice([first.into(), first.into(), format!("{first} and {second}"), format!("{first} or {second}")])
        .unwrap()
}

/// Its transitions are on the lines from 2, and each traces the number of its line.
fn model(seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let mut text = String::from("state P { X, Y, Z }; state Q { Off, On };\n");
    for (line, from) in
        (2..).zip(["P == X", "P == Y", "P == Z", "Q == Off", "Q == On", "P == X"]).take(random.usize(3..=6))
    {
        let (time, condition) = (random.choice(["30ms", "300ms", "700ms"]).unwrap(), condition(random));
        let events = [
            format!("{condition} for {time}"),
            format!("after {time}"),
            condition,
            format!("receive ASK if CODE < {line}"),
        ];
        let targets = if from.starts_with('P') {
            &["P -> Y", "P -> Z", "P -> X"][..]
        } else {
            &["Q -> On", "Q -> Off"]
        };
        let target =
            targets[(line - 2 + usize::from(random.u8(..4) == 0) + usize::from(line > 4)) % targets.len()];
        let reply =
            if random.u8(..5) == 0 { format!(", set ECHO = {line}, send REPLY") } else { String::new() };
        text += &format!(
            "given {from} {{ when {} then {target}{reply}, trace \"{line}\"; }}\n",
            random.choice(events).unwrap()
        );
    }
    let outputs =
        ["output NUMBER = P;", "output RED = P == Z;", "output NUMBER = P; output GREEN = Q == On;"];
    text + random.choice(outputs).unwrap() + random.choice(["", " output REAL = if(B, 1.5, 0);"]).unwrap()
}

#[test]
fn generated_tests_pass_against_their_model_and_fail_against_its_killed_mutants() {
    let sound = seeds(4).map(model).filter(|model| {
        compile(ICD, model).check().findings.iter().all(|finding| finding.kind != FindingKind::Loop)
    });
    assert!(sound.map(|model| verified_tests(ICD, &model).score().killed).sum::<usize>() > 20);
}

#[test]
fn what_is_said_never_to_fire_or_loop_does_not_under_random_inputs() {
    let lines = [
        "set A true",
        "set A false",
        "set B true",
        "set B false",
        "set A --status ncd",
        "set LEVEL 6",
        "set LEVEL -3",
        "set LEVEL 0",
        "inject --stop GAUGE --for 400ms",
        "set CODE 1",
        "set CODE 4",
        "send ASK",
        "wait 40ms",
        "wait 350ms",
        "wait 800ms",
    ];
    let mut claims = 0;
    for seed in seeds(40) {
        let (model, mut random) = (model(seed), Rng::with_seed(seed));
        let findings = compile(ICD, &model).check().findings;
        let (sender, traces) = mpsc::channel();
        let builder = bench(ICD).model(file(&model)).on_trace(move |trace| sender.send(trace.text).unwrap());
        let scenario = Vec::from_iter((0..100).map(|_| random.choice(lines).unwrap())).join("\n");
        let ran = builder.start().and_then(|bench| {
            bench.run(&[Scenario::from_text("random", &scenario)], None, &mut Unattended)?;
            bench.close()
        });
        let has = |kind| findings.iter().filter(move |finding| finding.kind == kind);
        assert!(
            ran.is_ok() || has(FindingKind::Loop).chain(has(FindingKind::Undecided)).count() > 0,
            "{model}\n{ran:?}"
        );
        let fired = BTreeSet::from_iter(traces.try_iter());
        for finding in has(FindingKind::NeverFires) {
            assert!(!fired.contains(&finding.problem.line.to_string()), "{model}\n{finding}");
            claims += 1;
        }
    }
    assert!(claims > 10);
}
