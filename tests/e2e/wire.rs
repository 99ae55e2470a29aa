//! Real frames over two veth pairs, each test in a network namespace of its own.

use std::thread::sleep;

use avbus::Role;
use avbus_tests::MS;
use avbus_tests::capture::gaps;
use avbus_tests::network::{self, ip, packets_sent};
use avbus_tests::process::{Background, output, wait_until};
use rustix::process::Signal;

use crate::*;

pub const NEAR: &str = "--icd fws.toml --port AFDX1=eth:a0,b0 --port ADC1=off --port WARN1=off";
const FAR: &str = "--icd fws.toml --port AFDX1=eth:a1,b1 --port ADC1=off --port WARN1=off --socket far.sock";

/// Runs the calling test again in a namespace, and `test` in that run.
pub fn in_namespace(test: impl FnOnce(Desk)) {
    let name = std::thread::current().name().unwrap().to_owned();
    if network::enter(&[&name, "--exact", "--ignored", "--quiet"]) {
        let desk = desk();
        // Time-outs that outlast the stalls of a busy machine, after which the bench would rightly say `error`.
        desk.write("fws.toml", ICD.replace("\nperiod", "\ntimeout = \"400ms\"\nperiod"));
        test(desk);
    }
}

fn counter(desk: &Desk, socket: &str, name: &str) -> u64 {
    desk.run(&format!("status --json --socket {socket}")).json()["buses"][0][name].as_u64().unwrap()
}

#[test]
#[ignore = "needs unshare and ip"]
fn a_second_bench_reads_back_what_was_set() {
    in_namespace(|desk| {
        desk.write("fws.toml", ICD);
        let (_near, _far) = (desk.serve(NEAR), desk.serve(&format!("{FAR} --as sut")));
        for (from, to, param, value) in [
            ("bench.sock", "far.sock", "N1", "85.3"),
            ("bench.sock", "far.sock", "EGT", "-12.5"),
            ("bench.sock", "far.sock", "MODE", "RUN"),
            ("bench.sock", "far.sock", "LOOP_3", "true"),
            ("far.sock", "bench.sock", "ENG_FIRE", "true"),
        ] {
            desk.run(&format!("set {param} {value} --socket {from}")).expect(0);
            wait_until(param, || {
                desk.run(&format!("get {param} --socket {to}")).stdout.contains(&format!("= {value} "))
            });
        }
        desk.run("get LOOP_2 --socket far.sock").prints("= false (normal");
        assert_eq!((counter(&desk, "far.sock", "unmatched"), counter(&desk, "far.sock", "dropped")), (0, 0));
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn stop_silences_both_networks_and_clear_resumes_with_no_burst() {
    in_namespace(|desk| {
        let (far, near) = (desk.serve(&format!("{FAR} --as sut --record far.pcapng")), desk.serve(NEAR));
        desk.run("expect fresh(FIRE) and fresh(ENGINE) --within 5s --socket far.sock").expect(0);
        desk.run("inject --stop AFDX1").expect(0);
        desk.run("expect not fresh(FIRE) --within 5s --socket far.sock").expect(0);
        let before = ["a0", "b0"].map(packets_sent);
        sleep(ms(300));
        assert_eq!(["a0", "b0"].map(packets_sent), before);
        desk.run("clear --all").expect(0);
        desk.run("expect HEARTBEAT > 0 --for 300ms --socket far.sock").expect(0);
        near.stop().expect(0);
        far.stop().expect(0);

        let capture = Capture::read(&desk.path("far.pcapng"));
        for network in ['A', 'B'] {
            let frames = capture.frames(101, network);
            assert!((0..).zip(&frames).all(|(count, frame)| frame.number() == count));
            let resumed = &frames[1 + gaps(&frames).iter().position(|&gap| gap > 600 * MS).unwrap()..];
            // The 40 frames that were due meanwhile must not follow. A stall can bring one frame nearer to the next.
            let periods = (resumed[resumed.len() - 1].time - resumed[0].time) / (16 * MS);
            assert!(
                resumed.len() >= 10 && resumed.len() as u64 <= periods + 3,
                "{} in {periods}",
                resumed.len()
            );
        }
    });
}

#[test]
#[ignore = "needs unshare, ip and tshark"]
fn tshark_confirms_headers_checksums_and_lengths() {
    in_namespace(|desk| {
        let tap = Background::start(&mut desk.tool("dumpcap", "-i a1 -i b1 -a duration:60 -w wire.pcapng"))
            .once_it_says("File: ");
        let near = desk.serve(&format!("{NEAR} --hold --record own.pcapng"));
        let long: Vec<u8> = (0..8192).map(|at| (at % 251) as u8).collect();
        desk.write("long", &long);
        for command in
            ["set LOOP_2 true", "send MAINTENANCE --file long", "start", "expect HEARTBEAT > 20 --within 5s"]
        {
            desk.run(command).expect(0);
        }
        near.stop().expect(0);
        let own = Capture::read(&desk.path("own.pcapng")).records.len();
        tap.once_it_says(&format!("Packets: {own}")).stop();

        let names = "eth.dst eth.src ip.src ip.dst ip.ttl ip.checksum.status frame.len ip.len \
                     udp.srcport udp.dstport udp.length udp.checksum _ws.malformed udp.payload";
        let fields: String = names.split(' ').map(|name| format!(" -e {name}")).collect();
        let tshark = |arguments: String| output(&mut desk.tool("tshark", &arguments)).expect(0).stdout;
        for file in ["wire.pcapng", "own.pcapng"] {
            for (interface, id) in ["20", "40"].into_iter().enumerate() {
                // One network at a time, or tshark would take B's fragments for repeats of A's.
                tshark(format!("-r {file} -Y frame.interface_id=={interface} -w one.pcapng"));
                let text = tshark(format!(
                    "-r one.pcapng -o ip.check_checksum:TRUE -T fields -E separator=, {fields}"
                ));
                let start = |vl: u8, unit: u8| {
                    format!("03:00:00:00:00:{vl:x},02:00:00:01:0{unit}:{id},10.1.{unit}.1,224.224.0.{vl},1,1")
                };
                let starts = [
                    format!("{},60,40,10000,20000,20,0x0000,,000000000300000000000002", start(100, 1)),
                    format!("{},67,52,10001,20001,32,0x0000,,0000000003030000", start(101, 2)),
                    format!("{},1507,1492,,,,,,", start(102, 3)),
                    format!("{},875,860,10002,20002,8200,0x0000,,{}", start(102, 3), hex::encode(&long)),
                ];
                let counts = starts.map(|start| text.lines().filter(|line| line.starts_with(&start)).count());
                assert!(counts[0] > 5 && counts[1] > 20 && counts[2..] == [5, 1], "{counts:?}\n{text}");
                assert_eq!([counts.iter().sum(), text.lines().count()], [own / 2; 2], "{text}");
            }
        }
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn the_same_scenario_passes_against_equipment_on_real_ports() {
    in_namespace(|desk| {
        let builder = Bench::builder()
            .icd(desk.path("fws.toml"))
            .port("AFDX1", "eth:a1,b1")
            .port("ADC1", "off")
            .port("WARN1", "off");
        let sut = builder.role(Role::Sut).stand_in(FlightWarning::new).start().unwrap();
        desk.write(
            "s",
            "expect not ENG_FIRE --for 100ms\nset 'LOOP_*' true\nexpect ENG_FIRE --within 2s --not-before 300ms\n\
             inject --stop AFDX1 --network A --for 600ms\nexpect not DETECTION_LOST --for 700ms\n\
             inject --stop AFDX1\nexpect DETECTION_LOST --within 2s\nclear --all\nexpect not DETECTION_LOST --within 2s",
        );
        desk.run(&format!("run s {NEAR} --real")).expect(0).prints("pass: s: 5 of 5 checks passed [real SUT");
        sut.close().unwrap();
        let virtual_time = Bench::builder().icd(desk.path("fws.toml")).stand_in(FlightWarning::new);
        let report = play(virtual_time, &std::fs::read_to_string(desk.path("s")).unwrap()).0;
        assert_eq!(report.summary(), "pass: test: 5 of 5 checks passed [stand-in SUT, seed 0]");
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn nothing_that_this_machine_sends_is_taken_for_the_sut() {
    in_namespace(|desk| {
        // Its own frames come back by a looped cable, and a program beside it sends the SUT's on the same interface.
        let _near = desk.serve(&NEAR.replace("a0,b0", "a0,a1"));
        let _other = desk.serve(&NEAR.replace("a0,b0", "b0").replace("--icd", "--socket other.sock --icd"));
        let _beside = desk.serve(&format!("{} --as sut", FAR.replace("a1,b1", "b0")));
        for socket in ["bench.sock", "other.sock"] {
            desk.run(&format!("expect fresh(ALARMS) --within 200ms --socket {socket}")).expect(1);
            assert_eq!(counter(&desk, socket, "received"), 0);
        }
        desk.run("status").prints("direction differs: VL 100 came in, but this bench is its sender");
        assert_eq!(counter(&desk, "other.sock", "unmatched"), 0);
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn a_monitor_hears_both_ways_sends_nothing_and_is_promiscuous_while_open() {
    in_namespace(|desk| {
        let is_promiscuous = || ip("-details link show b0").contains("promiscuity 1");
        let monitor = desk.serve(&format!("{NEAR} --as monitor --socket monitor.sock"));
        desk.run("set N1 5 --socket monitor.sock").expect(2).says("never transmits");
        sleep(ms(100));
        assert_eq!((packets_sent("a0"), is_promiscuous()), (0, true));

        let benches = (desk.serve(NEAR), desk.serve(&format!("{FAR} --as sut")));
        desk.run("expect N1 == 0 and not ENG_FIRE --within 5s --socket monitor.sock").expect(0);
        drop((benches, monitor));
        assert!(!is_promiscuous());
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn a_paused_receiver_keeps_the_kernels_times_and_counts_what_it_lost() {
    in_namespace(|desk| {
        let (far, near) = (desk.serve(&format!("{FAR} --as monitor --record far.pcapng")), desk.serve(NEAR));
        far.signal(Signal::STOP);
        sleep(ms(500));
        near.stop().expect(0);
        far.signal(Signal::CONT);
        wait_until("all is read", || {
            counter(&desk, "far.sock", "received") == packets_sent("a0") + packets_sent("b0")
        });
        far.stop().expect(0);
        let mut gaps = gaps(&Capture::read(&desk.path("far.pcapng")).frames(101, 'A'));
        gaps.sort_unstable();
        assert!(gaps[gaps.len() / 2].abs_diff(16 * MS) < 4 * MS, "{gaps:?}");

        let far = desk.serve(&format!("{FAR} --as monitor"));
        let before = packets_sent("a0");
        far.signal(Signal::STOP);
        desk.write("flood.toml", avbus_tests::icd::saturated(200));
        let flood = desk.serve("--icd flood.toml --port NET=eth:a0");
        wait_until("the queue has overflowed", || packets_sent("a0") > before + 100_000);
        flood.stop().expect(0);
        far.signal(Signal::CONT);
        let sent = packets_sent("a0") - before;
        wait_until("each frame is accounted for", || {
            counter(&desk, "far.sock", "received") + counter(&desk, "far.sock", "dropped") == sent
        });
        assert!(counter(&desk, "far.sock", "dropped") > 0);
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn a_pulled_cable_or_a_dead_interface_is_the_benchs_error() {
    in_namespace(|desk| {
        let near = desk.serve(NEAR);
        desk.run("expect not fresh(ALARMS) --for 100ms").expect(0);
        ip("link set b1 down");
        wait_until("the link is lost", || !ip("link show b0").contains("state UP"));
        desk.run("expect not fresh(ALARMS) --for 100ms").expect(3).prints("failed to send");
        assert!(counter(&desk, "bench.sock", "dropped") > 0);

        desk.write("s", "always not fresh(ALARMS)\nwait 1min");
        let test = desk.start("run s --socket bench.sock", "wait 1min");
        ip("link set a0 down");
        test.join().expect(3).prints("a0 is down");
        near.join().expect(3).says("a0 is down");
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn a_port_that_cannot_be_opened_says_what_to_do() {
    in_namespace(|desk| {
        desk.run(&format!("serve {}", NEAR.replace("b0", "bb0"))).expect(2).says("there is no interface bb0");
        // A further user namespace has no rights over this network namespace.
        let mut powerless = desk.tool("unshare", "-U");
        powerless.arg(env!("CARGO_BIN_EXE_busctl-under-test")).args(format!("serve {NEAR}").split(' '));
        output(&mut powerless).expect(3).says("sudo setcap cap_net_raw+ep /").says("unshare -rn");
        ip("link set b0 down");
        desk.run(&format!("serve {NEAR}")).expect(3).says("ip link set b0 up");
        assert_eq!(packets_sent("a0"), 0);
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn queues_echoes_and_violations_work_between_two_benches() {
    in_namespace(|desk| converse(&desk, "eth"));
}

#[test]
#[cfg(feature = "libpcap")]
#[ignore = "needs unshare and ip"]
fn the_same_works_through_libpcap() {
    in_namespace(|desk| {
        converse(&desk, "pcap");
        desk.run("serve --icd server.toml --port NET=pcap:a9").expect(2).says("there is no interface a9");
        let bench = desk.serve(&NEAR.replace("eth:", "pcap:"));
        ip("link set a0 down");
        bench.join().expect(3).says("a0 is down");
    });
}

fn converse(desk: &Desk, scheme: &str) {
    // A stall of this machine between two copies is no defect of the bench.
    desk.write("server.toml", crate::end_system::SERVER.replace("lmax", "skew_max = '100ms', lmax"));
    let near = desk.serve(&format!("--icd server.toml --port NET={scheme}:a0,b0"));
    let far = desk.serve(&format!("--icd server.toml --port NET={scheme}:a1,b1 --as sut --socket far.sock"));
    let message: Vec<_> = (0..8192).map(|byte| (byte % 251) as u8).collect();
    desk.write("large", &message);
    for send in ["send ASK --file large", "send ASK --hex 0102", "send PING --hex abcd"] {
        desk.run(send).expect(0);
    }

    desk.run("receive ASK --within 5s --file arrived --socket far.sock").expect(0);
    assert_eq!(std::fs::read(desk.path("arrived")).unwrap(), message);
    let second = desk.run("receive ASK --within 5s --json --socket far.sock").expect(0).json();
    assert_eq!([&second["payload"], &second["from"]], ["0102", "10.1.1.1:5000"]);
    desk.run("receive ASK --socket far.sock").expect(1).says("no S/NET/ASK is waiting");
    desk.run("receive PONG --within 5s").expect(0).prints("abcd");
    desk.run("status --links").prints("S/NET/vl:1  B       8");
    assert_eq!((counter(desk, "bench.sock", "received"), counter(desk, "far.sock", "unmatched")), (2, 0));

    let check =
        Background::start(&mut desk.command("expect no protocol violations --for 1s --socket far.sock"));
    let mut check = Some(check);
    wait_until("the check ends", || {
        desk.run("inject --drop ASK --network B --count 1").expect(0);
        for send in ["send ASK --hex 01", "send ASK --hex 02"] {
            desk.run(send);
        }
        check
            .take_if(Background::has_ended)
            .map(|check| check.join().expect(1).prints("numbers are skipped, S/NET VL 1 on B"))
            .is_some()
    });
    desk.run("status --socket far.sock")
        .prints("Protocol violations on S/NET")
        .prints("sequence: numbers are skipped");
    for bench in [near, far] {
        bench.stop().expect(0);
    }
}

#[test]
#[ignore = "needs unshare and ip"]
fn two_suts_share_one_real_port() {
    in_namespace(|desk| {
        desk.write("efis.toml", crate::shared_bus::DISPLAY);
        let _near = desk.serve(&format!("{NEAR} --icd efis.toml --port NET=eth:a0,b0 --port AIR=off"));
        let _far =
            desk.serve("--icd efis.toml --port NET=eth:a1,b1 --port AIR=off --as sut --socket far.sock");
        for set in ["set N1 42", "set LIT true --socket far.sock"] {
            desk.run(set).expect(0);
        }
        wait_until("both arrive", || {
            desk.run("get SPEED --socket far.sock").stdout.contains("= 42 ")
                && desk.run("get LIT").stdout.contains("= true")
        });
        desk.run("get FIRE_ALARM --socket far.sock").expect(1);
    });
}
