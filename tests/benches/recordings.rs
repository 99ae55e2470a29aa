//! How fast captures of several kinds and sizes are decoded, plotted and replayed, and in how much memory.

use std::fmt::Write;
use std::ops::ControlFlow;
use std::process::Stdio;
use std::time::{Duration, Instant};

use avbus::Bench;
use avbus::recordings::{Capture, WordLayout};
use avbus_tests::icd;
use avbus_tests::process::Desk;

const ROUNDS: usize = 3;

/// What it is, its ICD, the scenario that records it, and a parameter to plot.
const RECORDINGS: [(&str, &str, &str, &str); 6] = [
    ("the example, 10 s", "fws.toml", "wait 10s", "N1"),
    (
        "the example, 2 h",
        "fws.toml",
        "stimulate N1 sine --amplitude 9 --offset 50 --period 7s\nwait 2h",
        "N1",
    ),
    (
        "the example, 8 h",
        "fws.toml",
        "stimulate N1 sine --amplitude 9 --offset 50 --period 7s\nwait 8h",
        "N1",
    ),
    ("10,000 steady parameters", "large.toml", "wait 60s", "M1/P0"),
    ("10,000 noisy parameters", "noisy.toml", "inject --noise NET/*/*=50\nwait 60s", "M1/P0"),
    ("a full ARINC 429 line", "line.toml", "wait 1h", "N"),
];

fn main() {
    let desk = Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"));
    let large = icd::large(100, 1);
    desk.write("noisy.toml", large.replace("'bool', bit = 3", "'f32'").replace("'u16'", "'i16'"));
    desk.write("large.toml", large);
    let line = "format = 1\nsut = 'S'\n[bus.LINE]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'high'\n";
    desk.write("line.toml", format!("{line}{}", icd::saturating_words()));

    println!(
        "Millions a second, best of {ROUNDS} rounds: of samples, or for plot and replay of frames and words"
    );
    println!(
        "{:<28}{:>7}{:>10}{:>8}{:>9}{:>8}{:>8}{:>8}{:>15}",
        "", "MB", "samples", "CSV", "library", "JSON", "plot", "replay", "MB of memory"
    );
    for (name, icd, scenario, plotted) in RECORDINGS {
        desk.write("record.scenario", scenario);
        desk.run(&format!("run record.scenario --icd {icd} --record capture --overwrite")).expect(1);
        measure(&desk, name, icd, plotted);
    }
    desk.write("capture", text_log(5_000_000));
    measure(&desk, "a text log", "line.toml", "N");
}

/// Words of label 012, with any data.
fn text_log(lines: u32) -> String {
    let (mut random, mut log) = (fastrand::Rng::with_seed(1), String::from("time (s),bus,word\n"));
    for line in 0..lines {
        let word = 0x6000_000A | random.u32(..1 << 19) << 10;
        let parity = !word.count_ones() << 31;
        writeln!(log, "{:.6},LINE,{:08X}", f64::from(line) * 360e-6, word | parity).unwrap();
    }
    log
}

fn measure(desk: &Desk, name: &str, icd: &str, plotted: &str) {
    let open = || {
        let capture = Capture::from(desk.path("capture")).layout(WordLayout::Natural);
        Bench::builder().icd(desk.path(icd)).open(capture).unwrap()
    };
    let mut samples = 0.0;
    let summary = open().samples(&[], |_| {
        samples += 1.0;
        ControlFlow::Continue(())
    });
    let frames = summary.unwrap().frames as f64;
    let mut memory = 0;
    let mut busctl = |verb: &str, options: &str| {
        let arguments = format!("{verb} capture --icd {icd} --layout natural {options}");
        best(|| memory = memory.max(peak_memory(desk, &arguments)))
    };
    let rates = [
        samples / busctl("decode", ""),
        samples / best(|| drop(open().write_csv(&[], std::io::sink()).unwrap())),
        samples / busctl("decode", "--json"),
        frames / busctl("plot", &format!("*{plotted} --output plot.png --overwrite")),
        frames / busctl("replay", ""),
    ];
    let [csv, library, json, plot, replay] = rates.map(|rate| rate / 1e6);
    let size = desk.path("capture").metadata().unwrap().len() / 1_000_000;
    println!(
        "{name:<28}{size:>7}{samples:>10}{csv:>8.1}{library:>9.1}{json:>8.1}{plot:>8.1}{replay:>8.1}{:>15}",
        memory / 1000
    );
}

/// In seconds.
fn best(mut work: impl FnMut()) -> f64 {
    let round = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..ROUNDS).map(round).fold(f64::MAX, f64::min)
}

/// Runs `busctl` with its output thrown away, and returns the most kilobytes that it was seen to hold.
fn peak_memory(desk: &Desk, arguments: &str) -> u64 {
    let mut child = desk.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let seen =
            status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        peak = seen.unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success(), "{arguments}");
    peak
}
