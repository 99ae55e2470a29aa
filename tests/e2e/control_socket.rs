//! The control socket: who may use it, and what happens when either end dies.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::{fs::MetadataExt, net::UnixStream};

use avbus_tests::process::{Background, output, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::*;

#[test]
fn it_is_its_owners_alone_and_goes_with_its_bench() {
    let desk = desk();
    let busctl = env!("CARGO_BIN_EXE_busctl-under-test");
    for signal in [Signal::INT, Signal::TERM] {
        let mut shell = desk.tool("sh", "-c");
        shell.args(["umask 0; exec \"$0\" serve --icd fws.toml --for 2min", busctl]);
        let bench = Background::start(&mut shell).once_it_says("listening");
        assert_eq!(desk.path("bench.sock").metadata().unwrap().mode() & 0o777, 0o600);
        bench.signal(signal);
        bench.join().expect(0);
        assert!(!desk.path("bench.sock").exists());
    }
}

#[test]
fn the_default_place_is_a_private_folder() {
    let desk = desk();
    let command = |arguments| {
        let mut command = desk.command(arguments);
        command.env_remove("BUSCTL_SOCKET").env_remove("XDG_RUNTIME_DIR").env("TMPDIR", desk.path(""));
        command
    };
    let _bench = Background::start(&mut command("serve --icd fws.toml --for 2min")).once_it_says("listening");
    output(&mut command("status")).expect(0);
    let folder = desk.path(&format!("avbus-{}", rustix::process::geteuid().as_raw()));
    assert_eq!(folder.metadata().unwrap().mode() & 0o777, 0o700);

    rustix::fs::chmod(&folder, 0o777.into()).unwrap();
    output(&mut command("status")).expect(2).says("only this user");
}

#[test]
fn a_second_bench_is_refused_and_a_killed_ones_socket_is_taken_over() {
    let desk = desk();
    let first = desk.serve("--icd fws.toml");
    desk.run("serve --icd fws.toml --record out").expect(2).says("already running");
    assert!(!desk.path("out").exists());
    desk.run("status").expect(0);

    first.signal(Signal::KILL);
    first.join();
    assert!(desk.path("bench.sock").exists());
    let _second = desk.serve("--icd fws.toml");
    desk.run("status").expect(0);

    desk.run("serve --icd fws.toml --socket fws.model").expect(2).says("not a socket");
    assert!(desk.path("fws.model").is_file());
}

#[test]
fn a_killed_tests_faults_end_and_the_operators_stay() {
    let desk = desk();
    let _bench = desk.serve("--icd fws.toml");
    desk.run("inject --stop ADC1").expect(0);
    desk.write("s", "inject --stop ENGINE\nwait 20ms\nclear --all\ninject --stop AFDX1\nwait 1min");
    let test = desk.start("run s --socket bench.sock", "wait 1min");
    let live = || {
        desk.run("faults --json")
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(|fault| fault["what"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(live(), ["stop FWS/ADC1", "stop FWS/AFDX1"]);
    test.signal(Signal::KILL);
    wait_until("its fault ends", || live() == ["stop FWS/ADC1"]);
}

#[test]
fn run_uses_a_running_bench_only_when_told_to_and_only_with_its_icd() {
    let desk = desk();
    let _bench = desk.serve("--icd fws.toml");
    desk.run("set N1 42").expect(0);
    desk.write("s", "expect N1 == 42 --within 100ms");
    desk.run("run s --icd fws.toml").expect(1);
    desk.run("run s --icd fws.toml --socket bench.sock").expect(0);
    desk.write("other.toml", ICD.replace("max = 120", "max = 110"));
    desk.run("run s --icd other.toml --socket bench.sock").expect(2).says("does not have this ICD");
    desk.run("run s --socket bench.sock --record out").expect(2).says("do not go with --socket");
}

#[test]
fn a_bench_that_goes_during_a_check_gives_no_pass() {
    let desk = desk();
    desk.write("s", "expect N1 == 0 --for 20ms\nalways N1 == 0\nwait 1min");
    for signal in [Signal::TERM, Signal::KILL] {
        let bench = desk.serve("--icd fws.toml");
        let test = desk.start("run s --socket bench.sock", "wait 1min");
        bench.signal(signal);
        test.join().expect(3).prints("error: s: ");
        bench.join();
    }
}

#[test]
fn a_plain_client_can_speak_the_protocol_and_nonsense_does_no_harm() {
    let desk = desk();
    let _bench = desk.serve("--icd fws.toml");
    let stream = UnixStream::connect(desk.path("bench.sock")).unwrap();
    let mut lines =
        BufReader::new(&stream).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(lines.next(), Some(json!({ "avbus": 2 })));

    for nonsense in [
        "hello",
        r#"{"run": [{"wait": -1}]}"#,
        r#"{"lease": 0}"#,
        r#"{"consent": true}"#,
        r#"{"play": {}}"#,
        r#"{"play": {"scenarios": [{"name": "s", "text": "frobnicate"}]}}"#,
        r#"{"play": {"scenarios": [{"name": "s", "text": "", "lines": [[1, null, [0, 9], {"command": "start"}]]}]}}"#,
        r#"{"run": [{"wait": 1e15}]}"#,
        r#"{"run": [{"get": {"param": [[9, 9], 9]}}]}"#,
        r#"{"run": [{"get": {"bus": 0}}]}"#,
        r#"{"run": [{"set": {"target": "N1", "vaule": 5}}]}"#,
    ] {
        writeln!(&stream, "{nonsense}").unwrap();
        assert!(lines.next().unwrap()["refused"][0]["refusal"]["message"].is_string(), "{nonsense}");
    }
    let check = json!({ "check": { "condition": "N1 == 50", "window": { "within": { "limit": 0.5 } } } });
    writeln!(&stream, "{}", json!({ "run": [{ "set": { "target": "N1", "value": 50 } }, check] })).unwrap();
    assert_eq!(lines.next().unwrap()["replies"][1], json!({ "task": 1 }));
    assert_eq!(lines.next().unwrap()["event"]["finished"]["outcome"]["verdict"], "pass");
}
