//! How long it takes to import, export and compare large ICDs, beside what `check` takes to load them.

use avbus_tests::process::Desk;
use avbus_tests::{cpu::children_seconds, icd};

const ROUNDS: usize = 3;
const VERBS: [&str; 7] = [
    "check icd.toml",
    "export icd.toml --overwrite -o icd.csv",
    "export icd.toml --overwrite -o icd.xlsx",
    "import icd.csv --overwrite -o back.toml",
    "import icd.xlsx --overwrite -o back.toml",
    "diff icd.toml back.toml",
    "dissector icd.toml --overwrite -o icd.lua",
];

fn main() {
    let desk = Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"));
    for messages in [100, 1000] {
        println!("\n{} parameters, processor time, best of {ROUNDS} rounds", 100 * u32::from(messages));
        desk.write("icd.toml", icd::large(messages, 1));
        for verb in VERBS {
            let round = |_| {
                let before = children_seconds();
                desk.run(verb).expect(0);
                children_seconds() - before
            };
            println!("{verb:<44}{:>8.2} s", (0..ROUNDS).map(round).fold(f64::MAX, f64::min));
        }
    }
}
