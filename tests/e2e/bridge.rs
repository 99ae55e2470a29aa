//! `bridge:` ports and `busctl bridge` in real time, on emulated boards.

use std::time::Instant;

use avbus::drivers::bridge::Pty;
use avbus_tests::MS;
use avbus_tests::process::{Background, wait_until};
use rustix::process::Signal;

use crate::*;

/// Starts boards, and names them `./near` and `./far`.
fn boards(desk: &Desk, options: &str) -> Background {
    let boards = desk.start(&format!("bridge emulate --for 2min {options}"), "emulating");
    for (device, name) in boards.stdout().lines().zip(["near", "far"]) {
        std::os::unix::fs::symlink(device, desk.path(name)).unwrap();
    }
    boards
}

const NEAR: &str =
    "--icd fws.toml --port AFDX1=off --port ADC1=bridge:./near:tx1 --port WARN1=bridge:./near:rx2";
const FAR: &str =
    "--icd fws.toml --port AFDX1=off --port ADC1=bridge:./far:rx1 --port WARN1=bridge:./far:tx2";

#[test]
fn two_benches_talk_through_a_pair_of_boards_and_see_each_others_faults() {
    let desk = desk();
    let _boards = boards(&desk, "--pair");
    let (_near, _far) = (desk.serve(NEAR), desk.serve(&format!("{FAR} --as sut --socket far.sock")));
    let comes = |what: &str, text: &str| wait_until(text, || desk.run(what).stdout.contains(text));

    let before = desk.run("status --json").json()["time"].as_f64().unwrap();
    assert!(desk.run("set ALTITUDE -700 --json").json()["time"].as_f64().unwrap() >= before + 0.010);
    desk.run("set OVERSPEED true --socket far.sock").expect(0).prints("in effect from ");
    comes("get ALTITUDE --socket far.sock", "= -700 ft (normal");
    comes("get OVERSPEED", "= true (normal");

    let dump = desk.start("dump --socket far.sock", "watching");
    desk.run("inject --coding ALT=14 --count 2").expect(0).prints("in effect from ");
    desk.run("inject --swap-legs CAS --count 1").expect(0);
    comes("status --socket far.sock", "2  discarded: coding error");
    comes(
        "status --socket far.sock",
        "label 171 is not in the ICD; 206 is, which arrives like this when wires A and B",
    );
    dump.once_it_says("word ffea20c1 problem coding error line no return to null in bit 14");
    desk.run("status").prints("emulated ports, no real SUT");
}

#[test]
fn a_change_reaches_the_wire_from_the_time_that_it_reports_and_no_earlier() {
    let desk = desk();
    let (_board, file) = (boards(&desk, ""), desk.path("out.pcapng"));
    let port = format!("bridge:{}:tx0", desk.path("near").display());
    let bench =
        alone().port("ADC1", &port).port("AFDX1", "off").port("WARN1", "off").record(&file).start().unwrap();
    let asked = bench.status().unwrap().time;
    bench.tx_param::<f64>("ALTITUDE").unwrap().set(1.0).unwrap();
    let set = bench.last_effect().unwrap().as_nanos() as u64;
    let fault =
        bench.tx_message("ALT").unwrap().arinc429().unwrap().parity().after(ms(120)).inject().unwrap();
    let injected = fault.report().unwrap().start.unwrap();
    assert!(set >= asked + 10 * MS && injected >= set + 120 * MS);
    bench.wait(ms(300)).unwrap();
    bench.close().unwrap();

    let capture = Capture::read(&file);
    let words = capture.words("ADC1", 0o203);
    let zero = capture.notes.iter().find(|(_, note)| note.to_string().contains("fault-started")).unwrap().0
        - injected;
    assert!(words.len() > 3);
    // A word that a stall has held up is on record later than it was made.
    for word in words.iter().filter(|word| word.time - zero < set || word.time - zero > injected + 50 * MS) {
        let late = word.time - zero >= set;
        assert_eq!((word.word() & 0x800 != 0, word.word().count_ones() % 2 == 0), (late, late));
    }
}

#[test]
fn unplugging_is_a_bench_error_within_a_second() {
    // How soon a hung board is found out is tested in virtual time.
    for (signal, why, limit) in
        [(Signal::KILL, "was unplugged", 1000), (Signal::STOP, "has not answered", 10_000)]
    {
        let desk = desk();
        let (board, bench) = (boards(&desk, ""), desk.serve(NEAR));
        let start = Instant::now();
        board.signal(signal);
        bench.join().expect(3).says(why);
        assert!(start.elapsed() < ms(limit));
    }
}

#[test]
fn a_port_that_cannot_work_is_refused_with_the_reason() {
    let desk = desk();
    let (_board, mute) = (boards(&desk, ""), Pty::open().unwrap());
    desk.write("fast.toml", ICD.replace("\"high\"", "200000"));
    let mute = format!("ADC1=bridge:{}:tx0", mute.device.display());
    for (ports, status, why) in [
        ("ADC1=bridge:./near:rx0", 2, "this bench sends ADC1, which rx0 cannot"),
        ("ADC1=bridge:./near:tx0 --as monitor", 2, "this bench receives ADC1, which tx0 cannot"),
        ("ADC1=bridge:./near:tx4", 2, "with N from 0 to 3"),
        ("ADC1=bridge:./near", 2, "does not name a board and a channel"),
        ("ADC1=bridge:./gone:tx0", 2, "there is no bridge at ./gone"),
        ("ADC1=bridge:./near:tx0 --real", 2, "an emulated one"),
        ("ADC1=bridge:./fws.toml:tx0", 3, "cannot be opened as a serial port"),
        (&mute, 3, "no bridge answers there"),
    ] {
        let others = "--port AFDX1=off --port WARN1=off";
        desk.run(&format!("serve --for 1s --icd fws.toml {others} --port {ports}")).expect(status).says(why);
    }
    assert_eq!(std::fs::read_to_string(desk.path("fws.toml")).unwrap(), ICD);
    desk.run(&format!("serve {}", NEAR.replace("fws", "fast"))).expect(2).says("goes up to 125000");
    desk.run(&format!("serve {}", NEAR.replace("=off", "=bridge:./near:tx0")))
        .expect(2)
        .says("does not carry");
    desk.run(&format!("serve {} --as monitor", NEAR.replace("tx1", "rx2")))
        .expect(2)
        .says("already a port of");

    let bench = desk.serve(NEAR);
    desk.run("bridge log ./near").expect(3).says("another program is using it");
    bench.stop().expect(0);
    desk.run("bridge log ./near").expect(0).prints("the host left");
}

#[test]
fn the_selftest_passes_only_with_its_cables() {
    let (looped, open) = (desk(), desk());
    let _boards = (boards(&looped, ""), boards(&open, "--pair"));
    looped.run("bridge selftest ./near").expect(0).prints("pass: 8 of 8 loops passed [emulated board]");
    open.run("bridge selftest ./near --channel 2")
        .expect(1)
        .prints("nothing came back")
        .prints("fail: 0 of 2");
}

#[test]
fn flash_copies_only_whole_firmware_and_only_to_a_pico() {
    let desk = desk();
    let block = |family: u32, blocks: u32| {
        let header = [0x0A32_4655, 0x9E5D_5157, 0x2000, 0x1000_0000, 256, 0, blocks, family];
        let words = header.into_iter().chain([0; 119]).chain([0x0AB1_6F30]);
        words.flat_map(u32::to_le_bytes).collect::<Vec<_>>()
    };
    desk.write("good.uf2", block(0xE48B_FF56, 1));
    desk.write("cut.uf2", block(0xE48B_FF56, 2));
    desk.write("rp2350.uf2", block(0xE48B_FF59, 1));
    desk.run("bridge flash good.uf2 --drive .").expect(2).says("not the drive of an RP2040");
    desk.write("INFO_UF2.TXT", "Board-ID: RPI-RP2\n");
    for (arguments, why) in [
        ("cut.uf2", "cut.uf2: it is damaged or cut off"),
        ("rp2350.uf2", "not for an RP2040"),
        ("fws.toml", "no UF2 file"),
        ("good.uf2 --serial a:b", "cannot be a serial number"),
    ] {
        desk.run(&format!("bridge flash {arguments} --drive .")).expect(2).says(why);
    }
    assert!(!desk.path("avbus.uf2").exists());
    desk.run("bridge flash good.uf2 --drive .").expect(0);
    assert_eq!(std::fs::read(desk.path("avbus.uf2")).unwrap().len(), 16 * 512);
}

#[test]
fn in_line_on_a_board_words_pass_in_order_and_a_value_is_changed_with_its_parity() {
    let desk = desk();
    let _board = boards(&desk, "");
    // Each transmitter is wired to its receiver: SOURCE to the far side of LINE, and LINE to SINK.
    let icd = "format = 1\nsut = 'S'\n[bus.SOURCE]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'high'
        message.M = { label = '203', period = '20ms', timeout = '2s', param.N = { type = 'uint', bits = [11, 29], auto = 'counter' } }
        [bus.LINE]\nlike = 'SOURCE'\n[bus.SINK]\nlike = 'SOURCE'\ndirection = 'from-sut'";
    desk.write("line.toml", icd);
    let ports = "--port SOURCE=bridge:./near:tx0 --inline LINE=bridge:./near:rx0 \
        --port LINE=bridge:./near:tx1 --port SINK=bridge:./near:rx1";
    let bench = desk.serve(&format!("--icd line.toml {ports} --record line.pcapng"));
    let comes = |condition: &str| desk.run(&format!("expect {condition} --within 10s")).prints("true after");
    desk.run("send SOURCE --raw --hex 00000001").expect(0);
    comes("SINK/M/N > 3");
    desk.run("inject --bias LINE/M/N=65536 --count 3").expect(0);
    wait_until("it has hit", || desk.run("faults --json").json() == serde_json::json!([]));
    comes("SINK/M/N < 65536 and SINK/M/N > 30");
    bench.stop().expect(0);

    let capture = Capture::read(&desk.path("line.pcapng"));
    let [sent, got] =
        ["LINE~inline", "SINK"].map(|bus| Vec::from_iter(capture.on(bus).iter().map(|word| word.word())));
    let changes =
        Vec::from_iter(sent.iter().zip(&got).map(|(sent, got)| sent ^ got).filter(|&change| change != 0));
    assert!(got.len() > 30 && got.contains(&1));
    assert_eq!(changes, [1 << 31 | 65536 << 10; 3]);
}
