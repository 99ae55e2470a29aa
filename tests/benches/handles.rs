//! What the handles of 10,000 parameters add to a clean debug build, in ICDs of different shapes.

use std::fmt::Write;

use avbus_tests::process::Desk;
use avbus_tests::{compiler::compile, cpu::children_seconds, icd};

const SOURCE: &str = r#"avbus::handles!(mod sut = "icd.toml");
    pub fn test() { _ = sut::bind(&sut::builder().start().unwrap()).unwrap().net.m1.p0.read(); }"#;

/// ARINC 429 buses of 250 labels, no two alike. One parameter in `enum_every` has an enum of its own.
fn words(params_a_word: usize, enum_every: usize) -> String {
    let mut icd = String::from("format = 1\nsut = 'S'\n");
    for number in 0..10_000 {
        let (word, place) = (number / params_a_word, number % params_a_word);
        let (bus, label, low) = (word / 250, word % 250 + 1, 11 + 3 * place);
        if (label, place) == (1, 0) {
            let name = if bus == 0 { "NET".into() } else { format!("B{bus}") };
            writeln!(icd, "[bus.{name}]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'high'").unwrap();
        }
        if place == 0 {
            writeln!(icd, "message.M{label}.label = '{label:o}'").unwrap();
        }
        let meaning = match (number + 1) % enum_every {
            0 => format!("values = {{ OFF = 0, LOW = 1, HIGH = 2, OWN_{number} = 3 }}"),
            _ => format!("resolution = {bus}.5, unit = 'kt'"),
        };
        let bits = [low, low + 2];
        writeln!(icd, "message.M{label}.param.P{place} = {{ type = 'uint', bits = {bits:?}, {meaning} }}")
            .unwrap();
    }
    icd
}

fn main() {
    let seconds = |icd: String| {
        let desk = Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"));
        desk.write("icd.toml", icd);
        let before = children_seconds();
        compile(&desk, "rustc", "-C debuginfo=2 -C incremental=cache", SOURCE).expect(0);
        children_seconds() - before
    };
    println!("\nprocessor time of rustc");
    for (shape, icd) in [
        ("100 parameters", icd::large(1, 1)),
        ("10,000 in 100 messages", icd::large(100, 1)),
        ("10,000 in 2,000 words, 1,000 enums", words(5, 10)),
        ("10,000 in 10,000 words", words(1, usize::MAX)),
        ("10,000 in 2,000 words, 10,000 enums", words(5, 1)),
    ] {
        println!("{shape:<44}{:>8.1} s", seconds(icd));
    }
}
