//! Equipment models: running them, checking them, and the tests that are made from them.

mod checks;
mod faulty;
mod generated;
mod language;
mod random;
mod running;

use avbus::model::{Fate, Model, ModelFile, Tests};
use avbus::{Bench, Builder, Report, Scenario, Unattended, Verdict};

/// A unit with a few inputs and outputs of each sort.
const ICD: &str = include_str!("unit.toml");

fn bench(icd: &str) -> Builder {
    Bench::builder().icd_text("unit.toml", icd)
}

fn file(model: &str) -> ModelFile {
    ModelFile::text("unit.model", model)
}

fn compile(icd: &str, model: &str) -> Model {
    bench(icd).load_model(file(model)).unwrap_or_else(|error| panic!("{error}\n{model}"))
}

/// Runs scenarios in turn, in virtual time.
fn run_all(builder: Builder, scenarios: &[String]) -> Vec<Report> {
    let scenarios = Vec::from_iter(scenarios.iter().map(|text| Scenario::from_text("test", text)));
    let bench = builder.on_trace(drop).hold().start().unwrap_or_else(|error| panic!("{error}"));
    bench.run(&scenarios, None, &mut Unattended).unwrap_or_else(|error| panic!("{error}"))
}

fn run(builder: Builder, scenario: &str) -> Report {
    run_all(builder, &[scenario.into()]).remove(0)
}

#[track_caller]
fn passes(model: &str, scenario: &str) {
    let report = run(bench(ICD).model(file(model)), scenario);
    assert_eq!(report.verdict, Verdict::Pass, "{report:#}");
}

fn scenarios(tests: &Tests) -> Vec<String> {
    tests.tests.iter().map(|test| tests.scenario(test)).collect()
}

/// Makes a model's tests, and holds all that is said of them against runs on a bench.
fn verified_tests(icd: &str, model: &str) -> Tests {
    let tests = compile(icd, model).tests(Model::USUAL_TOLERANCE).unwrap();
    let all = scenarios(&tests);
    // One after another, so that each starts at another point in the periods of the messages.
    for (report, text) in run_all(bench(icd).model(file(model)), &all).iter().zip(&all) {
        assert_eq!(report.verdict, Verdict::Pass, "{model}\n{text}\n{report:#}");
    }
    for mutant in &tests.mutants {
        let builder = || bench(icd).model(file(&tests.mutant_text(mutant)));
        match &mutant.fate {
            Fate::Killed { test } => {
                let text = tests.scenario(tests.tests.iter().find(|it| it.name == *test).unwrap());
                let report = run(builder(), &text);
                assert_eq!(report.verdict, Verdict::Fail, "{model}\n{mutant}\n{text}\n{report:#}");
            }
            Fate::Equivalent { why } if !why.contains("tolerance") => {
                let reports = run_all(builder(), &all);
                assert!(reports.iter().all(|report| report.verdict == Verdict::Pass), "{model}\n{mutant}");
            }
            _ => {}
        }
    }
    tests
}
