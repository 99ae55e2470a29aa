//! Recording on a trigger, to files that rotate, and when things go wrong.

use std::time::{Duration, SystemTime};

use avbus_tests::MS;
use avbus_tests::capture::Capture;
use avbus_tests::process::{Desk, output, wait_until};
use rustix::process::Signal;

use super::flown;
use crate::desk;

const FLIGHT: &str = "inject --drop BARO --after 1s
    inject --drop CAS --after 2s --for 1s
    wait 30s
    set ALTITUDE 9000
    wait 1s
    set ALTITUDE 0
    wait 10s";
const AGAIN: &str = "run flight.scenario --icd fws.toml --record";

fn files(desk: &Desk, start: &str) -> Vec<String> {
    let names = std::fs::read_dir(desk.path(""))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.starts_with(start)).collect();
    names.sort();
    names
}

#[test]
fn a_trigger_keeps_exactly_the_time_around_it_and_the_faults_that_act_in_it() {
    let desk = flown(FLIGHT);
    let whole = Capture::read(&desk.path("flight.pcapng")).records;
    desk.run(&format!("{AGAIN} t --record-when ALTITUDE>8000 --record-before 20s --record-for 2s")).expect(1);
    let part = Capture::read(&desk.path("t"));
    let around = whole.iter().filter(|record| (10_000 * MS..=32_000 * MS).contains(&record.time));
    assert!(part.records.iter().eq(around));
    let notes =
        |key: &str| Vec::from_iter(part.notes.iter().filter(|note| note.1.to_string().starts_with(key)));
    assert_eq!(Vec::from_iter(notes("{\"trigger").iter().map(|note| note.0)), [30_000 * MS]);
    assert_eq!(Vec::from_iter(notes("{\"event\":{\"fault-started").iter().map(|note| note.0)), [1000 * MS]);

    desk.run(&format!("{AGAIN} never --record-when ALTITUDE>9000")).expect(1);
    desk.run("decode never --icd fws.toml").expect(0).says("the trigger `ALTITUDE>9000` never came true");
    desk.run(&format!("{AGAIN} typo --record-when ALTITUD>1")).expect(2).says("trigger").says("ALTITUDE");
    assert!(!desk.path("typo").exists());
}

#[test]
fn silence_can_be_a_trigger() {
    let desk = flown("inject --stop CAS --after 5s\nwait 9s");
    let mut run = desk.command(&format!("{AGAIN} t --record-before 0s --record-when"));
    output(run.arg("not fresh(CAS)")).expect(1);
    let whole = Capture::read(&desk.path("flight.pcapng"));
    let stale = whole.words("ADC1", 0o206).last().unwrap().time + 300 * MS;
    assert!(
        Capture::read(&desk.path("t")).records.iter().eq(whole.records.iter().filter(|it| it.time > stale))
    );
}

#[test]
fn files_that_rotate_each_open_and_together_lack_nothing() {
    let desk = flown(FLIGHT);
    desk.run(&format!("{AGAIN} r.pcapng --record-size 100kB")).expect(1);
    let names = files(&desk, "r-");
    assert!(names.len() > 8 && names[0] == "r-0001.pcapng", "{names:?}");
    let bytes: Vec<_> = names.iter().map(|name| std::fs::read(desk.path(name)).unwrap()).collect();
    assert!(bytes[..names.len() - 1].iter().all(|file| (99_000..=100_000).contains(&file.len())));
    let records = names.iter().flat_map(|name| Capture::read(&desk.path(name)).records);
    assert!(records.eq(Capture::read(&desk.path("flight.pcapng")).records));
    desk.write("joined", bytes.concat());
    let decoded = |name| desk.run(&format!("decode {name} --icd fws.toml")).expect(0).stdout;
    assert_eq!(decoded("joined"), decoded("flight.pcapng"));
    desk.run("plot r-0005.pcapng QNH --icd fws.toml --output a.svg").expect(0);
    assert!(std::fs::read_to_string(desk.path("a.svg")).unwrap().contains("drop FWS/ADC1/BARO"));

    std::fs::remove_file(desk.path("r-0001.pcapng")).unwrap();
    desk.write("r-notes.pcapng", "mine");
    desk.run(&format!("{AGAIN} r.pcapng --record-size 100kB")).expect(2).says("r-0002.pcapng already exists");
    desk.run(&format!("{AGAIN} r.pcapng --record-size 100kB --record-keep 2 --overwrite")).expect(1);
    assert_eq!(files(&desk, "r-"), [&names[names.len() - 2..], &["r-notes.pcapng".into()]].concat());
}

#[test]
fn a_bench_that_is_killed_leaves_a_sound_file_that_lacks_under_a_second() {
    let desk = desk();
    let bench = desk.serve("--icd fws.toml --record killed");
    wait_until("it has run", || desk.run("status --json").json()["time"].as_f64().unwrap() > 1.5);
    let killed = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    bench.signal(Signal::KILL);
    assert_eq!(bench.join().status, None);
    let last = Duration::from_nanos(Capture::read(&desk.path("killed")).records.last().unwrap().time);
    assert!(killed.saturating_sub(last) < Duration::from_secs(1), "{:?}", killed - last);
}

#[test]
fn a_full_disk_is_a_bench_error() {
    let desk = desk();
    desk.run("run engine_fire.scenario --icd fws.toml --record /dev/full").expect(3).says("No space left");
}

#[test]
#[ignore = "needs unshare and mount"]
fn a_disk_that_fills_up_fails_the_run_and_leaves_a_sound_file() {
    let desk = desk();
    desk.write("long.scenario", "expect fresh(FIRE) --for 60s");
    std::fs::create_dir(desk.path("small")).unwrap();
    for verb in ["run long.scenario", "serve --for 30s"] {
        let script = format!(
            "mount -t tmpfs -o size=40k none small || exit 9
             \"$0\" {verb} --icd fws.toml --record small/file; status=$?; cp small/file left; exit $status"
        );
        let mut command = desk.tool("unshare", "-rm sh -c");
        output(command.args([&script, env!("CARGO_BIN_EXE_busctl-under-test")]))
            .expect(3)
            .says("No space left");
        assert_eq!(Capture::read(&desk.path("left")).interfaces.len(), 4);
    }
}
