//! Buses of UDP and TCP messages, and benches that are controlled from afar. All traffic stays on loopback.

mod faults;
mod icd;
mod layouts;
mod relay;
mod remote;
mod slow_clients;
mod tcp;
mod udp;

use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU8, Ordering};

use avbus::{BusStatus, Result};

use crate::*;

avbus::handles!(mod radar = "examples/radar.toml");

/// Far longer than anything takes.
const PATIENCE: Duration = Duration::from_secs(20);

/// A big-endian protocol with nothing that a stall could make stale.
const BOX: &str = "
format = 1
sut = 'BOX'
[bus.LINK]
type = 'socket'
id = { type = 'u8', byte = 0 }
length = { type = 'u16', byte = 1, counts = 'message' }
[bus.LINK.message]
TICK = { id = 1, direction = 'to-sut', period = '10ms', timeout = '1min', param.X = { type = 'u16', byte = 0 } }
ORDER = { id = 2, direction = 'to-sut', param.WHAT = { type = 'u8', byte = 0 } }
NEWS = { id = 3, direction = 'from-sut', param.Y = { type = 'i16', byte = 0 } }
";

fn the_box() -> Builder {
    Bench::builder().icd_text("box.toml", BOX)
}

fn news(y: i16) -> Vec<u8> {
    [&[3, 0, 5][..], &y.to_be_bytes()].concat()
}

/// One that nobody listens on. Each has a loopback address of its own, so that no other test can take its port.
fn free_address() -> SocketAddr {
    static LAST: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    let host = [127, high | 1, low, LAST.fetch_add(1, Ordering::Relaxed)];
    TcpListener::bind(SocketAddr::from((host, 0))).unwrap().local_addr().unwrap()
}

fn link(bench: &Bench) -> BusStatus {
    bench.status().unwrap().buses.remove(0)
}

/// What the radar's bench sends in a scenario, each message in hex.
fn radar_sends(scenario: &str) -> (Report, Vec<String>) {
    let (report, capture) = play(radar::builder(), scenario);
    (report, capture.records.iter().map(|record| hex::encode(&record.bytes[1..])).collect())
}

#[test]
fn the_example_passes_against_its_model_and_its_recording_decodes() {
    let desk = desk();
    desk.run("run radar.scenario --icd radar.toml --model radar.model --record r.pcapng").expect(0);
    let rows = desk.run("decode r.pcapng --icd radar.toml TRACK_2_BEARING SCAN_LEFT").expect(0).stdout;
    for row in ["TRACKS/TRACK_2_BEARING,60,normal", "TRACKS/TRACK_2_BEARING,,no-data", "SCAN_LEFT,-30,normal"]
    {
        assert!(rows.contains(row), "no {row} in\n{rows}");
    }
    desk.run("dump r.pcapng --icd radar.toml")
        .prints("CONTROL     id 1 length 5")
        .prints("disconnected by a fault");
    desk.run("analyze r.pcapng --icd radar.toml").expect(0);
}

#[test]
#[ignore = "needs python3"]
fn the_example_passes_against_a_plain_python_peer() {
    let (desk, address) = (desk(), free_address());
    let mut python = desk.tool("python3", &format!("radar.py {} {}", address.ip(), address.port()));
    let peer = avbus_tests::process::Background::start(&mut python).once_it_says("listening");
    desk.run(&format!("run radar.scenario --icd radar.toml --port LINK=tcp:{address}")).expect(0);
    assert!(peer.stdout().contains("the connection has ended"));
}

#[test]
fn generated_handles_reach_entries_variants_and_the_links_faults() -> Result<()> {
    let bench = radar::builder().model("examples/radar.model").start()?;
    let link = &radar::bind(&bench)?.link;
    link.control.stare_bearing.set(7.5)?;
    link.control.mode.set(radar::Mode::Stare)?;
    link.tracks.track_1_bearing.expect(7.5).within(ms(100))?;
    assert!(link.tracks.track_2_bearing.get().is_err());

    let stall = link.stall().inject()?;
    bench.expect("not fresh(TRACKS)").within(ms(600))?;
    bench.wait(ms(100))?;
    drop(stall);
    link.tracks.interrupted.expect(true).within(ms(100))?;
    assert!(alone().start()?.tx_bus("AFDX1")?.socket().is_err());
    bench.finish().map(drop)
}

#[test]
fn a_campaign_tries_the_links_faults_and_finds_what_they_break() {
    let desk = desk();
    desk.write("s", "wait 100ms\nalways not INTERRUPTED\nwait 1500ms");
    let kinds = "--kinds disconnect,stall,header,length --instants 200ms";
    let run = desk.run(&format!("campaign s --icd radar.toml --model radar.model {kinds} --out out --json"));
    let findings = run.expect(1).json()["findings"].take();
    assert_eq!(findings[0]["kinds"], serde_json::json!(["disconnect", "header", "length", "stall"]));
    desk.run("run out/finding-1.scenario --icd radar.toml --model radar.model").expect(1);
}
