//! The monitor in a terminal of 160 by 50, on a running bench: its start, the time of a frame, and its load at rest.

use std::time::{Duration, Instant};

use avbus_tests::process::Desk;
use avbus_tests::{cpu::process_seconds, icd, terminal::Terminal};

const PRESSES: usize = 200;
const AT_REST: Duration = Duration::from_secs(5);
const PAGE_DOWN: &str = "\x1B[6~";

/// Presses the `keys` in turn, each once the last has changed the screen's line that has `mark`.
fn time(terminal: &mut Terminal, what: &str, keys: &[&str], mark: &str) {
    let marked = |text: &str| text.lines().find(|line| line.contains(mark)).map(String::from);
    let cpu_before = process_seconds(terminal.id());
    let mut times = Vec::from_iter(keys.iter().cycle().take(PRESSES).map(|key| {
        let (before, start) = (marked(&terminal.text()), Instant::now());
        terminal.press(key).until("another screen", |text| marked(text) != before);
        start.elapsed().as_secs_f64() * 1e3
    }));
    let cpu = (process_seconds(terminal.id()) - cpu_before) * 1e3 / PRESSES as f64;
    times.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|percent| times[PRESSES * percent / 100]);
    println!("{what:<28}{cpu:>6.1} ms of processor time; key to screen {median:.1} ms, 99 % in {p99:.1} ms");
}

fn main() {
    let desk = Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"));
    for messages in [100, 1000] {
        println!("\n{} parameters", 100 * u32::from(messages));
        desk.write("icd.toml", icd::large(messages, 1));
        let (bench, start) = (desk.serve("--icd icd.toml"), Instant::now());
        let mut terminal = Terminal::start(&desk.command("monitor"), 160, 50);
        terminal.shows(&["M1", "sent fresh"]);
        println!("{:<28}{:>6.2} s", "start", start.elapsed().as_secs_f64());

        terminal.press("+jjj").shows(&["LARGE/NET/M1/P0"]);
        let before = process_seconds(terminal.id());
        let share = (process_seconds(terminal.watch(AT_REST).id()) - before) / AT_REST.as_secs_f64();
        println!("{:<28}{:>6.1} % of a core", "at rest, all unfolded", share * 100.0);
        time(&mut terminal, "a frame, a page down", &[PAGE_DOWN], "LARGE/NET/");
        terminal.press("/p").shows(&["filter: p"]);
        time(&mut terminal, "a frame, a new filter", &["7", "\x7F"], "LARGE/NET/");
        terminal.press("\rq").ends_with(0);
        bench.stop().expect(0);
    }
}
