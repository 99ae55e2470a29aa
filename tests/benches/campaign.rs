//! How many runs a campaign makes on one core, and in how much memory. Nothing else does this job, so it has no peer.

use std::time::Instant;

use avbus_tests::cpu::children_seconds;
use avbus_tests::process::{Desk, output};

const CAMPAIGN: &str =
    "campaign campaign.scenario --icd fws.toml --model fws.model --jobs 1 --overwrite --out out --json";

fn main() {
    let desk = Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"));
    let plan = desk.run(&format!("{CAMPAIGN} --dry-run")).expect(0).json();
    let kinds =
        plan["faults"].as_object().unwrap().keys().filter(|kind| *kind != "babble" && !kind.contains(' '));
    let kinds = Vec::from_iter(kinds.cloned()).join(",");
    // With no check that can break, nothing is shrunk and every run goes to its end.
    let scenario = std::fs::read_to_string(desk.path("campaign.scenario")).unwrap();
    let harmless = |line: &str| match line.split_once(" --") {
        Some((_, window)) if window.starts_with("within") => String::new(),
        Some((check, window)) if line.starts_with("expect") => {
            format!("{check} or true --{window}\n")
        }
        _ if line.starts_with("always") => format!("{line} or true\n"),
        _ => format!("{line}\n"),
    };
    // What is left takes 5.4 s, and the reactions that it no longer waits for took the rest of the six.
    desk.write("campaign.scenario", scenario.lines().map(harmless).collect::<String>() + "wait 600ms\n");

    println!(
        "\n{:<40}{:>9}{:>16}{:>16}{:>9}",
        "Campaign on one core, babble aside", "runs", "runs/s", "runs/CPU s", "MB"
    );
    for pairs in [0, 20_000] {
        let (start, before) = (Instant::now(), children_seconds());
        let busctl = env!("CARGO_BIN_EXE_busctl-under-test");
        let ran = output(
            &mut desk
                .tool("time", &format!("--format %M {busctl} {CAMPAIGN} --kinds {kinds} --pairs {pairs}")),
        );
        let (runs, kilobytes) = (
            ran.json()["planned"].as_f64().unwrap(),
            ran.stderr.lines().last().unwrap().parse::<f64>().unwrap(),
        );
        let [rate, cpu_rate] =
            [start.elapsed().as_secs_f64(), children_seconds() - before].map(|seconds| runs / seconds);
        println!(
            "{:<40}{runs:>9}{rate:>16.0}{cpu_rate:>16.0}{:>9.1}",
            "examples/campaign.scenario, fws.model",
            kilobytes / 1e3
        );
    }
}
