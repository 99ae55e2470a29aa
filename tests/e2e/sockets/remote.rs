//! A bench whose control socket is forwarded. The client has a folder of its own, and shares no file with it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use avbus::Verdict;
use avbus_tests::process::{Background, output, wait_until};
use avbus_tests::terminal::Terminal;
use serde_json::{Value, json};

use super::relay::Relay;
use super::*;

struct Forwarded {
    far: Desk,
    near: Desk,
    relay: Relay,
    _bench: Background,
}

fn forwarded(delay: Duration) -> Forwarded {
    let (far, near) = (desk(), desk());
    let _bench = far.serve("--icd fws.toml --model fws.model");
    std::fs::remove_file(near.path("fws.toml")).unwrap();
    Forwarded {
        relay: Relay::start(&near.path("bench.sock"), far.path("bench.sock"), delay),
        far,
        near,
        _bench,
    }
}

pub(super) fn live_faults(desk: &Desk) -> usize {
    desk.run("faults --json").json().as_array().unwrap().len()
}

#[test]
fn every_verb_works_with_only_the_socket() {
    let Forwarded { near, .. } = &forwarded(ms(5));
    near.write("bytes", [7; 10]);
    near.write("table.csv", "time,N1\n0,1\n0.05,33\n");
    for verb in [
        "start",
        "set N1 50",
        "expect N1 == 50 --within 5s",
        "stimulate N1 table table.csv --wait",
        "send MAINTENANCE --file bytes",
        "restart AFDX1",
        "inject --stop ADC1 --arm",
        "trigger",
        "status --links",
    ] {
        near.run(verb).expect(0);
    }
    near.run("get N1").expect(0).prints("= 33");
    near.run("faults").expect(0).prints("stop FWS/ADC1: active");
    near.run("clear --all").expect(0);
    assert_eq!(near.run("dump --count 5").expect(0).stdout.lines().count(), 5);
    Terminal::start(&near.command("monitor"), 120, 44).shows(&["N1 33 % normal"]);
}

#[test]
fn a_message_is_received_into_a_file_on_the_clients_side() {
    let (far, near, address) = (desk(), desk(), free_address());
    far.write("box.toml", BOX);
    let _bench = far.serve(&format!("--icd box.toml --port LINK=udp:listen:{address}"));
    Relay::start(&near.path("bench.sock"), far.path("bench.sock"), ms(5));
    std::net::UdpSocket::bind(free_address()).unwrap().send_to(&news(258), address).unwrap();
    near.run("receive NEWS --within 20s --file got").expect(0);
    assert_eq!(std::fs::read(near.path("got")).unwrap(), [1, 2]);
}

#[test]
fn a_scenario_keeps_its_timing_and_its_reports_come_back() {
    let Forwarded { near, far, .. } = &forwarded(ms(150));
    near.write("table.csv", "time,AIRSPEED\n0,360\n1,360\n");
    // Played from here, the fault would last 300 ms longer.
    let scenario = "section Speed\nstimulate AIRSPEED table table.csv\nexpect OVERSPEED --within 5s\n\
        inject --stop FIRE\nwait 50ms\nclear --all\nexpect N1 == 1 --within 50ms";
    near.write("s", scenario);
    let run = near.run("run s --socket bench.sock --json --html r.html --junit r.xml").expect(1).json();
    let report = &run["scenarios"][0];
    assert_eq!([&report["checks"][0]["verdict"], &report["checks"][1]["verdict"]], ["pass", "fail"]);
    let seconds = |key: &str| report["faults"][0][key].as_f64().unwrap();
    assert!(seconds("end") - seconds("start") < 0.34, "{report}");

    let read = |name| std::fs::read_to_string(near.path(name)).unwrap();
    assert!(read("r.html").contains("<svg") && read("r.xml").contains("<failure"));
    assert!(!far.path("r.html").exists());
    near.write("bad", "wait 1s\nset N2 5");
    near.run("run bad --socket bench.sock").expect(2).says("bad:2:5");
}

#[test]
fn the_library_and_its_operator_work_from_afar() -> Result<()> {
    struct Consenting(Vec<String>);
    impl avbus::Operator for Consenting {
        fn show(&mut self, _: avbus::Progress<'_>) {}

        fn consents(&mut self, prompt: &str) -> bool {
            self.0.push(prompt.into());
            self.0.len() == 1
        }
    }

    let Forwarded { near, far, .. } = &forwarded(ms(10));
    let bench = Bench::connect(near.path("bench.sock"))?;
    bench.always("not ENG_FIRE")?;
    let _fault = bench.tx_bus("AFDX1")?.stop().lasting(ms(60_000)).inject()?;
    bench.rx_param::<bool>("DETECTION_LOST")?.expect(true).within(PATIENCE)?;

    let mut operator = Consenting(Vec::new());
    let scenario =
        Scenario::from_text("s", "prompt one\nexpect DETECTION_LOST --for 50ms\nprompt two\nset N1 9");
    let report = bench.run(&[scenario], None, &mut operator)?.remove(0);
    assert_eq!((report.verdict, report.checks.len(), operator.0.len()), (Verdict::Inconclusive, 2, 2));
    assert_eq!(live_faults(far), 1);
    assert!(bench.finish().is_err());
    assert_eq!(live_faults(far), 0);
    Ok(())
}

#[test]
fn a_connection_that_dies_half_open_ends_its_faults_and_gives_no_pass() {
    let Forwarded { near, far, relay, .. } = &forwarded(ms(1));
    near.write("s", "inject --stop AFDX1\nexpect DETECTION_LOST --within 5s\nwait 1min");
    let start =
        |verb, ready| Background::start(near.command(verb).env("AVBUS_LEASE", "1s")).once_it_says(ready);
    let mut clients =
        [start("run s --socket bench.sock --junit r.xml", "wait 1min"), start("dump", "watching")];
    // Heartbeats keep it for longer than its lease.
    std::thread::sleep(ms(1500));
    assert!(live_faults(far) == 1 && !clients.iter_mut().any(Background::has_ended));

    relay.die();
    wait_until("its fault ends", || live_faults(far) == 0);
    let [test, dump] = clients.map(|client| client.join().expect(3));
    test.prints("nothing has come from the bench").prints("error: s: 1 of 2 checks passed");
    dump.says("nothing has come from the bench");
    assert!(std::fs::read_to_string(near.path("r.xml")).unwrap().contains("<error"));
    output(near.command("status").env("AVBUS_LEASE", "soon")).expect(2).says("AVBUS_LEASE");
}

#[test]
fn a_forwarded_socket_with_no_bench_behind_it_is_told_from_none() {
    let desk = desk();
    Relay::start(&desk.path("bench.sock"), desk.path("nothing"), ms(0));
    desk.run("status").expect(3).says("if that socket is forwarded");
}

#[test]
fn a_plain_client_gets_a_scenarios_reports_and_is_told_when_it_is_given_up() {
    let desk = desk();
    let _bench = desk.serve("--icd fws.toml");
    let stream = UnixStream::connect(desk.path("bench.sock")).unwrap();
    let mut lines = BufReader::new(&stream).lines().map(|line| line.unwrap().parse::<Value>().unwrap());
    let mut ask = |request: Value, key: &str| {
        writeln!(&stream, "{request}").unwrap();
        lines.find_map(|line| line.get(key).cloned()).unwrap()
    };
    let scenarios = json!([{ "name": "s", "text": "set N1 5\nexpect N1 == 5 --within 5s" }]);
    let played = ask(json!({ "play": { "scenarios": scenarios, "html": true, "junit": true } }), "played");
    assert_eq!(played["verdicts"], json!(["pass"]));
    assert!(played["html"].as_str().unwrap().contains("<svg"));
    roxmltree::Document::parse(played["junit"].as_str().unwrap()).unwrap();

    ask(json!({ "run": [{ "inject": { "target": "FIRE", "effect": "stop" } }] }), "replies");
    assert!(
        ask(json!({ "lease": 0.1 }), "failed")["message"].as_str().unwrap().contains("said nothing for 100")
    );
    assert_eq!(live_faults(&desk), 0);
}

#[test]
#[ignore = "needs python3"]
fn the_python_client_sets_gets_subscribes_and_injects() {
    let Forwarded { near, far, .. } = &forwarded(ms(20));
    output(&mut near.tool("python3", "control.py bench.sock"))
        .expect(0)
        .prints("detection lost at")
        .prints("N1 is 85.5");
    wait_until("its fault ends", || live_faults(far) == 0);
    far.run("faults --all").prints("stop FWS/AFDX1/FIRE: ended");
}
