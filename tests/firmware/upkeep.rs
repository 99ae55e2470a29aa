//! Flashing, the self-test, and a board whose host or whose own program fails.

use avbus_tests::MS;
use avbus_tests::pico::{IMAGE, Pico};
use rustix::process::Signal;
use serde_json::json;

use crate::*;

const BUSY: &str = "message.M = { label = '1', period = '1ms', param.P = { type = 'bool', bit = 11 } }";

fn usb_string(pico: &mut Pico<'_>, index: u8) -> String {
    pico.step(
        json!({ "until": pico.now() + 2 * MS, "setup": hex::encode([0x80, 6, index, 3, 9, 4, 255, 0]) }),
    );
    let descriptor = hex::decode(pico.state["answers"].as_str().unwrap()).unwrap();
    descriptor[2..].iter().step_by(2).map(|&letter| char::from(letter)).collect()
}

#[test]
#[ignore = "needs the firmware and node"]
fn what_flash_copies_boots_at_null_with_its_serial_number_and_passes_the_selftest() {
    let desk = desk();
    desk.write("INFO_UF2.TXT", "UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: RPI-RP2\n");
    std::fs::copy(IMAGE, desk.path("built.uf2")).unwrap();
    desk.run("bridge flash built.uf2 --drive . --serial rig-7").expect(0);

    let mut pico = Pico::start(&desk, desk.path("avbus.uf2"));
    assert_eq!([2, 3].map(|index| usb_string(&mut pico, index)), ["avbus ARINC 429 bridge", "rig-7"]);
    let asleep = (pico.now(), pico.number("busy"));
    pico.busctl("bridge log ./pico").expect(0).prints("  started\n");
    assert!((pico.number("busy") - asleep.1) * 3 < pico.now() - asleep.0, "it does not sleep");
    assert!((0..4).all(|channel| pico.scope().line(channel).is_empty()));

    pico.busctl("bridge selftest ./pico").expect(0).prints("pass: 8 of 8 loops passed [emulated board]");
}

#[test]
#[ignore = "needs the firmware and node"]
fn a_fault_ends_and_the_line_is_at_null_when_the_host_dies() {
    let desk = desk();
    wire_up(&desk, &["'high'"], BUSY);
    desk.write("test.scenario", "inject --stuck OUT0=high\nwait 1min");
    let mut pico = Pico::start(&desk, IMAGE);
    pico.busctl_with("run test.scenario --bench bench.toml", |pico, busctl| {
        if pico.now() > 100 * MS {
            busctl.signal(Signal::KILL);
        }
    });
    let died = pico.now();
    pico.idle(1005 * MS);

    let line = pico.scope().line(0);
    assert!(matches!(line[..], [.., (from, 'H'), (to, '_')] if to - from == 320_000 && to < died + 11 * MS));
    pico.busctl("bridge log ./pico").expect(0).prints("the host was silent for a second");
}

#[test]
#[ignore = "needs the firmware and node"]
fn the_watchdog_ends_a_hang_and_the_bench_reports_it() {
    let desk = desk();
    wire_up(&desk, &["'high'"], BUSY);
    desk.write("test.scenario", "inject --stuck OUT0=high\nexpect not fresh(IN0/M) --for 1min");
    let (mut pico, mut hung) = (Pico::start(&desk, IMAGE), None);
    let ran = pico.busctl_with("run test.scenario --bench bench.toml", |pico, _| {
        if hung.is_none() && pico.now() > 100 * MS {
            pico.step(json!({ "until": 0, "hang": true }));
            hung = Some(pico.now());
        }
    });
    ran.expect(3).says("the bridge has stopped its lines");
    assert_eq!(pico.number("restarts"), 1);
    assert!(matches!(pico.scope().line(0)[..], [.., (time, '_')] if time <= hung.unwrap() + 101 * MS));
    pico.busctl("bridge log ./pico").expect(0).prints("started again by the watchdog");
}
