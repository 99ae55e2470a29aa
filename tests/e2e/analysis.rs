//! `analyze` on captures that are forged byte by byte, and on the bench's own recordings.

use avbus::Analysis;
use avbus_tests::forge::{Forged, pcap};
use avbus_tests::process::output;

use crate::*;

/// FIRE, with a normal status.
pub const FIRE: [u8; 12] = [0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 1];
pub const PERIOD: u64 = 32_000;

/// The example's VL 100 by itself.
pub fn icd() -> Builder {
    let vl = "direction = 'to-sut', bag = '8ms', lmax = 128";
    let fire = "vl = 100, port = 'sampling', udp = [10000, 20000], period = '32ms', size = 12";
    let param = "param.LOOP = { type = 'bool', byte = 8, bit = 0, status_byte = 4 }";
    let icd = format!(
        "format = 1\nsut = 'S'\n[bus.NET]\ntype = 'afdx'\nvl.100 = {{ {vl} }}\nmessage.FIRE = {{ {fire}, {param} }}"
    );
    Bench::builder().icd_text("icd.toml", &icd)
}

/// 300 frames on each network, A's at the even places, with B 40 µs behind. Their numbers wrap.
pub fn clean(message: &[u8]) -> Vec<Forged> {
    let pair = |n: u64| {
        [0, 1].map(|net| Forged::new(n * PERIOD + 40 * net, net as u8, ((n + 9) % 255 + 1) as u8, message))
    };
    (0..300).flat_map(pair).collect()
}

pub fn analyze(builder: Builder, file: &[u8]) -> Analysis {
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, file).unwrap();
    builder.analyze(&path).unwrap()
}

/// Each finding as `count kind network: what`.
fn findings(analysis: &Analysis) -> Vec<String> {
    let line = |f: &avbus::engine::analysis::Finding| {
        format!("{} {} {}: {}", f.count, f.kind, f.network.as_deref().unwrap_or("-"), f.what)
    };
    analysis.findings.iter().map(line).collect()
}

#[track_caller]
pub fn assert_findings(analysis: &Analysis, expected: &[&str]) {
    let found = findings(analysis);
    let alike = found.len() == expected.len()
        && found.iter().zip(expected).all(|(found, start)| found.starts_with(start));
    assert!(alike, "{found:#?} is not {expected:#?}");
}

pub type Change = fn(&mut Vec<Forged>);

#[test]
fn each_defect_is_one_finding() {
    let cases: [(Change, &[&str]); 24] = [
        (|_| (), &[]),
        (|f| drop(f.remove(100)), &["1 sequence A: numbers are skipped"]),
        (
            |f| f.push(Forged { time: f[100].time + 9000, ..f[100].clone() }),
            &["1 sequence A: a number is repeated"],
        ),
        (|f| f[101].bytes[59] = 99, &["1 sequence B: numbers are skipped"]),
        (
            |f| f[101].bytes[59] = 5,
            &["1 sequence B: a number is out of order", "1 sequence B: numbers are skipped"],
        ),
        (|f| f[100..].iter_mut().enumerate().for_each(|(n, f)| f.bytes[59] = (n / 2) as u8), &[]),
        (|f| f[100..102].iter_mut().for_each(|f| f.time -= PERIOD - 7_400), &["1 bag A", "1 bag B"]),
        (|f| f[100..102].iter_mut().for_each(|f| f.time -= PERIOD - 7_600), &[]),
        (|f| f[101].time += 5_000, &["1 skew B"]),
        (|f| f[101].bytes[53] = 2, &["1 mismatch -"]),
        (|f| f[100..102].iter_mut().for_each(|f| f.bytes[46] = 0x33), &["1 status A", "1 status B"]),
        (|f| f[100].bytes[25] ^= 1, &["1 malformed A: bad IP checksum"]),
        (|f| f[100] = f[100].clone().with(22, 64), &["1 malformed A: the IP time to live"]),
        (|f| f[100].bytes[6] = 6, &["1 malformed A: the source MAC"]),
        (|f| f[100].bytes[56] = 1, &["1 malformed A: padding that is not zero"]),
        (|f| f[100].bytes.swap(54, 59), &["1 malformed A: padded after its sequence number"]),
        (|f| drop(f[100].bytes.drain(54..59)), &["1 malformed A: not padded"]),
        (|f| drop(f[100].bytes.splice(54..54, [0; 4])), &["1 malformed A: more padding"]),
        (|f| f[100].bytes.extend([1, 2]), &["1 malformed A: bytes after"]),
        (
            |f| f[100..102].iter_mut().for_each(|f| f.bytes[37] += 1),
            &["1 unknown A: the destination address", "1 unknown B"],
        ),
        (|f| f.push(f[100].clone().with(5, 7)), &["1 unknown A: the VL is not in the ICD"]),
        (|f| f.retain(|f| f.bytes[11] == 0x20 || f.time < 100 * PERIOD), &["1 missing B: silent"]),
        (
            |f| {
                f.remove(20);
                f.retain(|f| f.bytes[11] == 0x20 || f.time < 11 * PERIOD)
            },
            &["1 missing B", "1 sequence A"],
        ),
        (|f| f.push(f[100].clone().with(13, 6)), &["1 not-afdx"]),
    ];
    for (change, expected) in cases {
        let mut frames = clean(&FIRE);
        change(&mut frames);
        assert_findings(&analyze(icd(), &pcap(&frames)), expected);
    }
    let long = analyze(icd(), &pcap(&clean(&[0; 82])));
    assert_findings(&long, &["300 lmax A", "300 lmax B", "300 size A", "300 size B"]);
    assert_eq!(long.findings[1].first, [0.00004, 0.03204, 0.06404]);
}

#[test]
fn numbers_are_counted_as_lost_only_if_they_never_come() {
    let counts = |numbers: &[u8]| {
        let frames: Vec<_> =
            (0..).zip(numbers).map(|(n, &number)| Forged::new(n * PERIOD, 0, number, &FIRE)).collect();
        let analysis = analyze(Bench::builder(), &pcap(&frames));
        let network = &analysis.statistics.vls[0].networks[0];
        let findings: u64 = analysis.findings.iter().map(|finding| finding.count).sum();
        [network.lost, network.repeated, network.out_of_order, network.resets, findings]
    };
    assert_eq!(counts(&[254, 255, 1, 2, 0, 1]), [0, 0, 0, 1, 0]);
    assert_eq!(counts(&[253, 2, 3]), [3, 0, 0, 0, 1]);
    assert_eq!(counts(&[1, 3, 2, 4, 5]), [0, 0, 1, 0, 2]);
    assert_eq!(counts(&[1, 2, 99, 4, 5, 6]), [0, 0, 1, 0, 1]);
    assert_eq!(counts(&[1, 2, 2, 2, 3]), [0, 2, 0, 0, 2]);
    assert_eq!(counts(&[1, 2, 0, 0, 0]), [0, 2, 0, 1, 2]);
    assert_eq!(counts(&[5, 6, 0, 8, 9]), [0, 0, 1, 0, 1]);
    assert_eq!(counts(&[254, 255, 0, 1]), [0, 0, 0, 1, 0]);
    assert_eq!(counts(&Vec::from_iter((0..800).map(|n| n as u8))), [0, 0, 0, 3, 2]);
    assert_eq!(counts(&[0, 1, 0, 1, 0, 1, 0, 1]), [0, 0, 0, 3, 1]);
    assert_eq!(counts(&[1, 2, 200, 201, 202, 203]), [0, 0, 1, 0, 1]);
}

#[test]
fn what_a_capture_does_to_frames_is_not_held_against_the_sender() {
    let cases: [(Change, &[&str]); 10] = [
        (|f| f.iter_mut().for_each(Forged::add_fcs), &[]),
        (|f| f.iter_mut().for_each(|f| f.bytes.extend([0xAB, f.time as u8])), &[]),
        (|f| f.iter_mut().for_each(|f| f.bytes.extend([0xAB, 0xCD, 0xEF, 0x01])), &[]),
        (|f| f.iter_mut().for_each(|f| f.cut = f.bytes.len() - 50), &[]),
        (|f| f.sort_by_key(|f| f.bytes[11]), &[]),
        (|f| f.retain(|f| f.bytes[11] == 0x40), &[]),
        (|f| f.iter_mut().for_each(|f| drop(f.bytes.splice(12..12, [0x81, 0, 0, 5]))), &["600 vlan"]),
        (|f| f.iter_mut().for_each(|f| f.cut = f.bytes.len() - 20), &["600 truncated"]),
        (
            |f| {
                f.iter_mut().for_each(Forged::add_fcs);
                f[100].bytes[44] ^= 1
            },
            &["1 fcs A"],
        ),
        (|f| f.iter_mut().for_each(|f| f.time += f.time / 10_000), &[]),
    ];
    for message in [&FIRE[..], &[3; 70]] {
        for (place, (change, expected)) in cases.iter().enumerate() {
            let mut frames = clean(message);
            change(&mut frames);
            let analysis = analyze(Bench::builder(), &pcap(&frames));
            assert_findings(&analysis, expected);
            let sizes =
                analysis.statistics.vls.iter().flat_map(|vl| &vl.networks).map(|network| network.sizes);
            assert!(
                sizes.into_iter().all(|sizes| sizes == (message.len().max(17) + 47, sizes.0)),
                "case {place}"
            );
        }
    }
}

#[test]
fn frames_without_a_sequence_number_are_one_finding_and_no_sequence_alarm() {
    let (mut padded, mut exact) = (clean(&FIRE), clean(&[3; 70]));
    padded.iter_mut().for_each(|frame| frame.bytes[59] = 0);
    exact.iter_mut().for_each(|frame| frame.bytes.truncate(112));
    assert_findings(
        &analyze(icd(), &pcap(&padded)),
        &["299 malformed A: no sequence number", "299 malformed B"],
    );
    assert_findings(
        &analyze(Bench::builder(), &pcap(&exact)),
        &["300 malformed A: no sequence number", "300 malformed B"],
    );
}

#[test]
fn a_sender_at_exactly_its_bag_may_have_a_faster_clock() {
    let frames = |ppm: u64| {
        Vec::from_iter(
            (0..4000).map(|n| Forged::new(n * 8000 - n * 8 * ppm / 1000, 0, (n % 255 + 1) as u8, &FIRE)),
        )
    };
    assert_findings(&analyze(icd(), &pcap(&frames(100))), &[]);
    assert_eq!(analyze(icd(), &pcap(&frames(1000))).findings[0].kind, "bag");
}

#[test]
fn a_broken_datagram_is_reported_once_and_one_that_the_capture_began_or_ended_in_not_at_all() {
    let datagram = [&[0, 1, 0, 2, 0, 96, 0, 0][..], &[7; 88]].concat();
    let broken = |left_out: &[u8]| {
        let parts = (0..60u8).filter(|part| !left_out.contains(part));
        let frames = (1..).zip(parts).map(|(number, part)| {
            let (id, place) = (part / 3, part % 3);
            let frame = Forged::with_data(
                u64::from(part) * PERIOD,
                0,
                number,
                &datagram[32 * usize::from(place)..][..32],
            );
            frame.with(19, id).with(20, if place < 2 { 0x20 } else { 0 }).with(21, 4 * place)
        });
        analyze(Bench::builder(), &pcap(&frames.collect::<Vec<_>>()))
    };
    assert_findings(&broken(&[0, 59]), &[]);
    assert_findings(&broken(&[9]), &["1 fragment A: a fragment is out of place"]);
    assert_findings(&broken(&[10]), &["1 fragment A: a fragment is out of place"]);
    assert_findings(&broken(&[11]), &["1 fragment A: a datagram is incomplete"]);
}

#[test]
fn a_file_is_read_as_far_as_it_goes_and_no_damage_makes_it_panic() {
    let file = pcap(&clean(&FIRE));
    let cut = analyze(icd(), &file[..file.len() - 10]);
    assert_findings(&cut, &["1 truncated"]);
    assert_eq!(cut.frames, 599);
    assert_findings(&analyze(Bench::builder(), &file[..24]), &["1 missing"]);

    let desk = desk();
    desk.write("test.scenario", "send MAINTENANCE --file fws.toml\ninject --bits ALT=9\nwait 200ms");
    desk.run("run test.scenario --icd fws.toml --record own.pcapng").expect(1);
    let mut random = fastrand::Rng::with_seed(1);
    for original in [file[..3000].to_vec(), std::fs::read(desk.path("own.pcapng")).unwrap()] {
        for round in 0..150 {
            let mut damaged = original.clone();
            (0..random.usize(1..40)).for_each(|_| damaged[random.usize(4..original.len())] = random.u8(..));
            desk.write("damaged", damaged);
            let analysis =
                if round % 2 == 0 { alone() } else { Bench::builder() }.analyze(desk.path("damaged"));
            assert!(analysis.is_ok() || analysis.is_err_and(|error| error.exit_status() == 2));
        }
    }
}

#[test]
fn periods_jitter_and_skew_are_measured() {
    let mut frames = clean(&FIRE);
    frames[100..102].iter_mut().for_each(|frame| frame.time += 250);
    let desk = desk();
    desk.write("capture", pcap(&frames));
    let report = desk.run("analyze capture --json").expect(0).json();
    let (vl, seconds) =
        (&report["vls"][0], |value: &serde_json::Value| (value.as_f64().unwrap() * 1e6).round());
    let network = &vl["networks"][1];
    assert_eq!([&report["frames"], &vl["id"], &vl["frames"], &network["frames"]], [600, 100, 600, 300]);
    assert_eq!(
        ["min", "p50", "max"].map(|key| seconds(&network["period"][key])),
        [31_750.0, 32_000.0, 32_250.0]
    );
    assert_eq!(
        [&network["jitter"]["p99"], &network["jitter"]["max"], &vl["skew"]["max"]].map(seconds),
        [0.0, 250.0, 40.0]
    );
    desk.run("analyze capture")
        .prints("100    B     300   31.4     64       32 ms  32 ms")
        .prints("no findings");
    desk.run("analyze capture --icd fws.toml")
        .expect(1)
        .prints("missing: has not come")
        .prints("× FWS/AFDX1 VL 101 on A");
    desk.run("analyze fws.toml").expect(2).says("fws.toml is no pcap or pcapng file");
}

#[test]
fn a_clean_hour_has_no_finding() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bench = with_sut().record(&file).start().unwrap();
    bench.always(avbus::NO_VIOLATIONS).unwrap();
    for _ in 0..60 {
        bench.tx_message("MAINTENANCE").unwrap().send_bytes(&[1; 8192]).unwrap();
        bench.wait(ms(60_000)).unwrap();
    }
    bench.finish().unwrap();
    let analysis = alone().analyze(&file).unwrap();
    assert_findings(&analysis, &[]);
    assert!(analysis.frames > 1_000_000 && analysis.duration > 3_599_000_000_000);
}

#[test]
fn the_faults_in_a_recording_are_named_and_its_skeleton_fits_it() {
    let desk = desk();
    let record = |faults: &str| {
        desk.write("test.scenario", format!("send MAINTENANCE --file fws.toml\n{faults}\nwait 2s"));
        desk.run("run test.scenario --icd fws.toml --record own.pcapng --overwrite").expect(1);
        alone().analyze(desk.path("own.pcapng")).unwrap()
    };
    let cases: [(&str, &[&str]); 6] = [
        ("--drop FIRE --network B --count 1", &["1 sequence B"]),
        ("--stop FIRE --for 200ms", &["1 missing A", "1 missing B"]),
        ("--parity ALT --count 2", &["2 parity"]),
        ("--coding ALT=20 --count 1", &["1 line -: coding error"]),
        ("--drop ALT --count 1", &["1 interval -: a word comes too late"]),
        ("--label BARO=17", &["1 missing", "15 unknown"]),
    ];
    cases.iter().for_each(|(fault, expected)| {
        assert_findings(&record(&format!("inject {fault} --after 500ms")), expected)
    });

    let line = &record("").statistics.lines[0];
    assert!(line.words == 80 && (line.load - 80.0 * 360e-6 / 2.0).abs() < 3e-4);
    desk.run("analyze own.pcapng --skeleton seen.toml").expect(0);
    desk.run("analyze own.pcapng --skeleton seen.toml").expect(2).says("cannot create seen.toml");
    desk.run("list --icd seen.toml")
        .expect(0)
        .prints("vl:100  from-sut, BAG 32 ms, Lmax 64")
        .prints("label 203, every 50 ms");
    desk.run("analyze own.pcapng --icd seen.toml").expect(0).prints("% at 100 kbit/s");
    desk.run("analyze own.pcapng").expect(0).prints("load 1.4").prints("% if it runs at 100 kbit/s");
}

#[test]
fn an_interface_that_could_be_several_buses_must_be_named() {
    let desk = desk();
    desk.write("two.toml", format!("{ICD}\n[bus.AFDX2]\nlike = 'AFDX1'"));
    desk.write("capture", pcap(&clean(&FIRE)));
    desk.run("analyze capture --icd two.toml").expect(2).says("could be FWS/AFDX1 or FWS/AFDX2");
    desk.run("analyze capture --icd two.toml --port AFDX2=capture:eth0")
        .expect(2)
        .says("has no interface `eth0`");
    desk.run("analyze capture --icd two.toml --port AFDX2=capture:0").expect(1).prints("FWS/AFDX2 VL 101");
}

#[test]
#[ignore = "needs gzip and tshark's tools"]
fn every_format_gives_the_same_report() {
    let desk = desk();
    let (a, b): (Vec<_>, Vec<_>) = clean(&FIRE).into_iter().partition(|frame| frame.bytes[11] == 0x20);
    desk.write("plain", pcap(&clean(&FIRE)));
    desk.write("a", pcap(&a));
    desk.write("b", pcap(&b));
    for (tool, arguments) in [
        ("editcap", "-F nsecpcap plain nano"),
        ("mergecap", "-a -I none -w joined b a"),
        ("gzip", "-k joined"),
    ] {
        output(&mut desk.tool(tool, arguments)).expect(0);
    }
    let plain = desk.run("analyze plain --json").expect(0).stdout;
    for file in ["nano", "joined", "joined.gz"] {
        assert_eq!(desk.run(&format!("analyze {file} --json")).stdout, plain, "{file}");
    }
    let zipped = std::fs::read(desk.path("joined.gz")).unwrap();
    desk.write("cut.gz", &zipped[..zipped.len() / 2]);
    desk.run("analyze cut.gz").expect(1).prints("truncated: it ends in the middle of a record");
}
