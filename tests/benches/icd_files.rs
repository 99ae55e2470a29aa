//! How long it takes to import, export and compare large ICDs, beside what `check` takes to load them.

use std::time::Instant;

use avbus_tests::icd;
use avbus_tests::process::Desk;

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
        println!("\n{} parameters, best of {ROUNDS} rounds", 100 * u32::from(messages));
        desk.write("icd.toml", icd::large(messages, 1));
        for verb in VERBS {
            let round = |_| {
                let start = Instant::now();
                desk.run(verb).expect(0);
                start.elapsed().as_secs_f64()
            };
            println!("{verb:<44}{:>8.3} s", (0..ROUNDS).map(round).fold(f64::MAX, f64::min));
        }
    }
}
