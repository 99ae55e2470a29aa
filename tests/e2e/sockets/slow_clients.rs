//! Clients that ask for much and read nothing.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use avbus_tests::process::wait_until;
use serde_json::json;

use super::remote::live_faults;
use super::*;

/// Of the process at the far end, at its peak.
fn megabytes(stream: &UnixStream) -> u64 {
    let process = rustix::net::sockopt::socket_peercred(stream).unwrap().pid;
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.as_raw_nonzero())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

#[test]
fn they_miss_samples_and_are_told_while_the_traffic_and_the_memory_stay_as_they_are() -> Result<()> {
    // 50 MB a second for a watcher, and 500,000 samples for a subscriber.
    let desk = desk();
    let icd = BOX.replace("'10ms'", "'1ms', size = 50000").replace("'socket'", "'socket'\nspeed = '1G'");
    desk.write("box.toml", icd);
    let _bench = desk.serve("--icd box.toml");
    let samples = json!({ "run": vec![json!({ "subscribe": { "param": "X" } }); 500] });
    let [subscriber, _watcher] = [samples, json!("watch")].map(|request| {
        let stream = UnixStream::connect(desk.path("bench.sock")).unwrap();
        writeln!(&stream, "{}\n{request}", json!({ "lease": 120 })).unwrap();
        stream
    });

    // Kept whole, that would be 200 MB for each of them.
    let bench = Bench::connect(desk.path("bench.sock"))?;
    bench.wait(ms(4000))?;
    let status = bench.status()?;
    assert!(megabytes(&subscriber) < 150, "{} MB", megabytes(&subscriber));
    assert!(status.schedule.missed == 0 && status.buses[0].sent + 100 >= status.time / avbus_tests::MS);
    let mut lines = BufReader::new(&subscriber).lines().take(3000);
    assert!(lines.any(|line| line.unwrap().contains("too slowly, and missed some")));
    Ok(())
}

#[test]
fn one_that_only_asks_is_given_up_with_its_faults_while_others_are_served() {
    let desk = desk();
    let _bench = desk.serve("--icd fws.toml");
    let stream = UnixStream::connect(desk.path("bench.sock")).unwrap();
    writeln!(&stream, "{}", json!({ "run": [{ "inject": { "target": "FIRE", "effect": "stop" } }] }))
        .unwrap();
    wait_until("its fault is there", || live_faults(&desk) == 1);
    stream.set_write_timeout(Some(PATIENCE)).unwrap();
    writeln!(&stream, "{}", json!({ "lease": 0.5 })).unwrap();
    let error = (0..100_000).find_map(|_| (&stream).write_all(b"{\"run\": [\"list\"]}\n").err()).unwrap();
    assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock);
    assert_eq!(live_faults(&desk), 0);
}
