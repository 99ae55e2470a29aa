//! How long it takes to check models of 1,000 reachable states and to write their tests, and how fast a model runs.

use std::time::{Duration, Instant};

use avbus::model::ModelFile;
use avbus::{Bench, Scenario, Unattended, Verdict, demo};
use avbus_tests::process::Desk;

const RUNS: u32 = 500;

fn icd() -> String {
    let switches = (0..10)
        .map(|n| format!("param.IN_{n} = {{ type = 'bool', byte = 8, bit = {n}, status_byte = 4 }}\n"));
    let numbers = (0..3)
        .map(|n| format!("param.OUT_{n} = {{ type = 'u32', byte = {}, status_byte = 4 }}\n", 8 + 4 * n));
    format!(
        "format = 1\nsut = 'BIG'\n[bus.NET]\ntype = 'afdx'\n\
         vl.1 = {{ direction = 'to-sut', bag = '4ms', lmax = 128 }}\nvl.2 = {{ direction = 'from-sut', bag = '4ms', lmax = 128 }}\n\
         [bus.NET.message.IN]\nvl = 1\nport = 'sampling'\nudp = [1, 1]\nperiod = '16ms'\nsize = 16\n\
         param.KEY = {{ type = 'u32', byte = 12, status_byte = 4 }}\n{}\
         [bus.NET.message.OUT]\nvl = 2\nport = 'sampling'\nudp = [2, 2]\nperiod = '16ms'\nsize = 20\n{}",
        String::from_iter(switches),
        String::from_iter(numbers)
    )
}

/// A variable whose states follow each other round, each on its own `event`.
fn ring(name: &str, size: usize, event: impl Fn(usize) -> String) -> String {
    let states = Vec::from_iter((0..size).map(|state| format!("S{state}")));
    let rule = |at: usize| {
        format!("given {name} == S{at} {{ when {} then {name} -> S{}; }}\n", event(at), (at + 1) % size)
    };
    format!("state {name} {{ {} }};\n{}", states.join(", "), String::from_iter((0..size).map(rule)))
}

fn models() -> [(&'static str, String); 5] {
    let toggle = |input: usize, at: usize| format!("{}IN_{input}", ["", "not "][at % 2]);
    let shown = |count: usize| String::from_iter((0..count).map(|n| format!("output OUT_{n} = V{n};\n")));
    let carry = |n: usize| if n == 0 { String::new() } else { format!(" and V{} == S9", n - 1) };
    let digits = (0..3).map(|n| ring(&format!("V{n}"), 10, |at| toggle(n, at) + &carry(n)));
    let flags = (0..10).map(|n| ring(&format!("V{n}"), 2, |at| toggle(n, at)));
    let raised = Vec::from_iter((0..10).map(|n| format!("V{n} == S1"))).join(", ");
    let counter =
        ring("V1", 2, |at| toggle(0, at)) + "var V0 = 0;\nwhen V1 == S1 then V0 = (V0 + 1) % 500;\n";
    [
        (
            "a ring, with a key for each state",
            ring("V0", 1000, |at| format!("KEY == {}", at + 1)) + &shown(1),
        ),
        (
            "a ring, with a timer in each state",
            ring("V0", 1000, |at| toggle(0, at) + " for 300ms") + &shown(1),
        ),
        ("three digits that read each other", String::from_iter(digits) + &shown(3)),
        (
            "ten flags and their count",
            String::from_iter(flags) + &format!("output OUT_0 = count({raised});\n"),
        ),
        ("a counter", counter + &shown(2)),
    ]
}

fn main() {
    let desk = Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"));
    desk.write("big.toml", icd());
    for (shape, model) in models() {
        desk.write("big.model", model);
        let timed = |verb: &str| {
            let start = Instant::now();
            let ran = desk.run(&format!("model {verb} big.model --icd big.toml --json")).expect(0);
            (start.elapsed().as_secs_f64(), ran.json())
        };
        let ((checking, check), (writing, tests)) = (timed("check"), timed("tests --out made --overwrite"));
        let count = tests["tests"].as_array().map_or(0, Vec::len);
        println!(
            "{shape}\n  check {checking:>7.3} s  {} states, findings: {}",
            check["states"], check["findings"]
        );
        println!("  tests {writing:>7.3} s  {count} tests, mutants: {}", tests["counts"]);
    }

    let builder = || Bench::builder().icd_text("fws.toml", demo::ICD);
    let model = builder().load_model(ModelFile::text("fws.model", demo::MODEL)).unwrap();
    let scenario =
        [Scenario::from_text("run", "set AIRSPEED 400\nwait 1s\nexpect OVERSPEED and not ENG_FIRE --for 5s")];
    let rate = |builder: &dyn Fn() -> avbus::Builder| {
        let start = Instant::now();
        for _ in 0..RUNS {
            let reports = builder().hold().start().unwrap().run(&scenario, None, &mut Unattended).unwrap();
            assert_eq!(reports[0].verdict, Verdict::Pass);
        }
        Duration::from_secs(RUNS.into()).div_duration_f64(start.elapsed())
    };
    println!("6 s scenarios a second, each on a new bench");
    println!("  against the model          {:>6.0}", rate(&|| builder().model(ModelFile::compiled(&model))));
    println!("  against the same in Rust   {:>6.0}", rate(&|| builder().stand_in(demo::FlightWarning::new)));
}
