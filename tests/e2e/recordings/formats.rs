//! Chapter 10 recordings and text logs.

use std::path::PathBuf;

use avbus_tests::process::{Desk, output};

use super::{rows, values};
use crate::desk;

/// 1,980 ft on label 203, and 25 kt without computed data on 206.
const ALTITUDE: u32 = 0x603D_E0C1;
const AIRSPEED: u32 = 0x2064_0061;

/// A packet with 32-bit checksum. Each word has its bus, its flags and the ticks since the word before.
fn packet(channel: u16, data_type: u8, counter: u64, words: &[(u8, u8, u16, u32)]) -> Vec<u8> {
    let mut body = vec![words.len() as u32];
    for &(bus, flags, gap, word) in words {
        body.extend([u32::from(bus) << 24 | u32::from(flags) << 16 | u32::from(gap), word]);
    }
    let size = 4 * body.len() as u16;
    body.push(body.iter().fold(0, |sum: u32, &number| sum.wrapping_add(number)));
    let time = [0, 16, 32].map(|shift| (counter >> shift) as u16);
    let mut header = vec![0xEB25, channel, size + 28, 0, size, 0, 6, u16::from(data_type) << 8 | 3];
    header.extend(time);
    header.push(header.iter().fold(0, |sum: u16, &number| sum.wrapping_add(number)));
    header
        .iter()
        .flat_map(|number| number.to_le_bytes())
        .chain(body.iter().flat_map(|it| it.to_le_bytes()))
        .collect()
}

fn chapter10() -> [Vec<u8>; 4] {
    let near_the_wrap = (1 << 48) - 5000;
    [
        packet(0, 0x01, near_the_wrap, &[(0, 0, 0, ALTITUDE)]),
        packet(
            10,
            0x38,
            near_the_wrap,
            &[(6, 0x20, 0, ALTITUDE), (2, 0x20, 3000, ALTITUDE), (6, 0x20, 4000, AIRSPEED)],
        ),
        packet(7, 0x38, near_the_wrap + 1000, &[(6, 0, 0, ALTITUDE)]),
        packet(10, 0x38, 495_000, &[(6, 0xA0, 0, ALTITUDE), (6, 0x20, 3600, ALTITUDE)]),
    ]
}

const ADC: &str = "flight --icd kc135.toml --port ADC=ch10:10.6";

#[test]
fn chapter_10_words_have_their_channel_bus_and_time() {
    let desk = desk();
    desk.write("flight", chapter10().concat());
    let [altitude, airspeed] =
        ["KC135/ADC/ALT/ALTITUDE,1980,normal", "KC135/ADC/CAS/AIRSPEED,25,ncd"].map(String::from);
    assert_eq!(rows(&desk, ADC), [(0.0, altitude.clone()), (0.0007, airspeed), (0.05036, altitude)]);
    desk.run(&format!("decode {ADC}"))
        .says("1 discarded: a wrong FCS, or an error that the recorder flagged");
    desk.run("analyze flight").expect(1).prints("6 frames and words").prints("line: the recorder flagged");
    desk.run("dump flight").prints("0.000100 ch10:7.6     rx ?           label 203");

    desk.run("decode flight --icd kc135.toml --port ADC=ch10:10.7").expect(2).says("no interface `10.7`");
    desk.write(
        "one.toml",
        std::fs::read_to_string(desk.path("kc135.toml")).unwrap().split("[bus.RA]").next().unwrap(),
    );
    desk.run("decode flight --icd one.toml").expect(2).says("several buses that could be KC135/ADC");
    desk.write("flight", &chapter10()[0]);
    desk.run("decode flight --icd one.toml").expect(2).says("has no ARINC 429 word");
}

#[test]
fn damage_costs_one_chapter_10_packet_and_never_gives_a_wrong_value() {
    let (desk, packets) = (desk(), chapter10());
    for place in [0, 5, 17, 30, 35] {
        let mut spoilt = packets.clone();
        spoilt[1][place] ^= 0x30;
        desk.write("flight", spoilt.concat());
        let ran = desk.run(&format!("decode {ADC}")).expect(1).says("1 × a block is damaged");
        assert_eq!(ran.stdout, "time,path,value,status\n0.050260000,KC135/ADC/ALT/ALTITUDE,1980,normal\n");
    }
    desk.write("flight", &packets.concat()[..packets[0].len() + 50]);
    assert_eq!(values(&desk, ADC), ["1980"]);
    desk.run(&format!("decode {ADC}")).says("ends in the middle of a record");
}

#[test]
fn no_bytes_make_a_reader_panic() {
    let (desk, mut random) = (desk(), fastrand::Rng::with_seed(10));
    let log = b"Time (ms);Bus;Word\n0,5;ADC;603DE0C1\n12:00:00.5;RA;0x20640061\n1e3;ADC;603DE0C1".to_vec();
    for whole in [chapter10().concat(), log] {
        for _ in 0..400 {
            let mut file = whole[..random.usize(whole.len() / 2..=whole.len())].to_vec();
            for _ in 0..random.usize(1..4) {
                let place = random.usize(..file.len());
                let byte = if random.bool() { random.u8(..) } else { whole[random.usize(..whole.len())] };
                file.splice(place..=place, vec![byte; [1, 1, 2, 40][random.usize(..4)]]);
            }
            desk.write("flight", file);
            let capture = avbus::recordings::Capture::from(desk.path("flight"));
            let read = avbus::Bench::builder().analyze(capture.layout(avbus::recordings::WordLayout::Wire));
            assert!(read.err().is_none_or(|error| error.exit_status() == 2));
        }
    }
}

fn log(desk: &Desk, text: impl AsRef<[u8]>, options: &str) -> String {
    desk.write("log", text);
    let icd = std::fs::read_to_string(desk.path("kc135.toml")).unwrap();
    desk.write("one.toml", icd.split("[bus.RA]").next().unwrap());
    format!("log --icd one.toml {options}")
}

#[test]
fn a_text_log_reads_the_same_however_it_was_saved() {
    let desk = desk();
    let utf16: Vec<_> =
        "\u{FEFF}1.0 603DE0C1\r\n1.25 20640061\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let logs: [(&[u8], &str); 22] = [
        (b"0.000 603DE0C1\n0.250 20640061\n", "wire"),
        (b"0.000 603DE083\n0.250 20640086", "Natural"),
        (b"0.000 8307BC06\n0.250 86002604\n", "reversed"),
        (&utf16, "wire"),
        (b"\xEF\xBB\xBFFlight 12, left ADC\r\n\r\nTime (ms);Label;Word\r\n10,5;203;603de0c1\r\n;;\r\n260,5;206;20640061\r\n", "wire"),
        (b"time_us,channel,raw\n1000,1,0x603DE0C1\n251000,1,0x20640061\n", "wire"),
        (b"Data\tTime [s]\tNote\n603DE0C1h\t-0.125\tfirst\n20640061h\t0.125\t\n", "wire"),
        (b"Time (ms)   Label  Word\n   5   203  603DE0C1\n 255   206  20640061\n", "wire"),
        (b"# time_ms word\n5 603DE0C1 # high\n\n255 20640061\n", "wire"),
        (b"(1767225600.999999999) ADC 603DE0C1\r(1767225601.249999999) ADC 20640061\r", "wire"),
        (b"23:59:59.900 603DE0C1\n00:00:00.150 20640061\n", "wire"),
        (b"\"Timestamp\",\"Word\"\n\"2026-01-05 12:00:00.1\",\"603DE0C1\"\n\"2026-01-05 12:00:00.35\",\"20640061\"\n", "wire"),
        (b"Note,Time,Word\n\"a, b; #1\",0.0,603DE0C1\n,0.25,20640061\n", "wire"),
        (b"Time|Label|Word\n[ms]|oct|hex\n10|203|603DE0C1\n260|206|20640061\n", "wire"),
        (b"time,word\n10 ms,603DE0C1\n0.26s,20640061\n", "wire"),
        (b"0.0 adc 603DE0C1\n0.1 other 603DE0C1\n0.25 ADC 20640061\n", "wire"),
        (b"0.25 20640061\n0.0 603DE0C1\n", "wire"),
        (b"Bus #,Time,Word\nRX#1,0.0,603DE0C1\nRX#1,0.25,20640061 # last\n", "wire"),
        (b"1e-05,603DE0C1\n0.25001,20640061\n", "wire"),
        (b"1 rx 100 603DE0C1\n2 rx 350 20640061\n", "wire --columns -,-,time:ms,word"),
        (b"n dir t w\n1 rx 100 603DE0C1\n2 rx 350 20640061\n", "wire --columns -,-,time:ms,word"),
        (b"0.0 2 603DE0C1\n0.1 1 603DE0C1\n0.25 2 20640061\n", "wire --port ADC=capture:2"),
    ];
    let expected =
        [(0.0, "KC135/ADC/ALT/ALTITUDE,1980,normal".into()), (0.25, "KC135/ADC/CAS/AIRSPEED,25,ncd".into())];
    for (text, options) in logs {
        let arguments = log(&desk, text, &format!("--layout {options}"));
        assert_eq!(rows(&desk, &arguments), expected, "{}", String::from_utf8_lossy(text));
    }
    let doubtful = log(&desk, "n/a 603DE0C1\n0.25 20640061\n0.0 603DE0C1\n", "--layout wire");
    desk.run(&format!("decode {doubtful}"))
        .says("line 1 of the log was taken for a title")
        .says("back on line 3");
    let bare = log(&desk, "603DE0C1\n20640061\n603DE", "--layout wire");
    assert_eq!(values(&desk, &bare), ["1980", "25"]);
    desk.run(&format!("decode {bare}")).says("the log has no times").says("ends in the middle of a record");
}

#[test]
fn what_a_text_log_does_not_say_is_asked_for() {
    let desk = desk();
    for (text, options, message) in [
        ("0.0 603DE0C1\n", "", "--layout natural"),
        ("1000 603DE0C1\n", "--layout wire", "log: line 1: the time `1000` could be in any unit"),
        ("0 603DE0C1\n50 603DE0C1\n", "--layout wire", "line 2: the time `50` could be in any unit"),
        ("0.0 1 203 603DE0C1\n", "--layout wire", "line 1: it cannot be told what its 4 columns are"),
        ("0.0 603DE0C1\r\n0.1 1614668993\r\n", "--layout wire", "line 2: `1614668993` is no word"),
        ("0.0 603DE0C1\n0.1\n", "--layout wire", "line 2: it has 1 of 2 columns"),
        ("0.0 603DE0C1\n0.1 603DE0C1 20640061\n", "--layout wire", "line 2: it has 3 columns"),
        ("0.0 603DE0C1\nsoon 603DE0C1\n", "--layout wire", "line 2: `soon` is no time"),
        ("Time (min),Word\n0.5,603DE0C1\n", "--layout wire", "`Time (min)`"),
        ("Delta time,Word\n0.5,603DE0C1\n", "--layout wire", "`Delta time`"),
        ("0.0 1 603DE0C1\n0.1 2 603DE0C1\n", "--layout wire", "--port KC135/ADC=capture:1"),
        ("# raw dump\n1000 603DE0C1\n", "--layout wire", "could be in any unit"),
        ("time,word\nn/a,603DE0C1\n0.1,603DE0C1\n", "--layout wire", "line 2: `n/a` is no time"),
        ("time,word\n,603DE0C1\n0.1,603DE0C1\n", "--layout wire", "line 2: `` is no time"),
        ("time,word\n0.0,603DE0CX\n0.1,603DE0C1\n", "--layout wire", "line 2: `603DE0CX` is no word"),
        (
            "0.0 603DE0CX\n0.1 603DE0C1\n",
            "--layout wire --columns time,word",
            "line 1: `603DE0CX` is no word",
        ),
        (
            "time_ms,bus,word\n1,ADC,603DE0C1\n1,300,ADC,603DE0C1\n",
            "--layout wire",
            "line 3: it has 4 columns",
        ),
        ("", "", "log is empty"),
        ("0.0,603DE0C1\n#N/A,603DE0C1\n", "--layout wire", "line 2: `#N/A` is no time"),
        ("nothing here\n", "--layout wire", "no word in hex"),
    ] {
        let ran = desk.run(&format!("decode {}", log(&desk, text, options))).expect(2).says(message);
        assert!(ran.stdout.is_empty());
    }
}

#[test]
#[ignore = "needs outside data"]
fn outside_data_of_a_kc135_decodes_to_what_its_icd_says() {
    let file = PathBuf::from(std::env::var_os("AVBUS_DATA").unwrap()).join("arinc429/kc135.c10");
    let desk = desk();
    let ran =
        output(desk.command("decode --icd kc135.toml --port ADC=ch10:10.6 --port RA=ch10:7.5").arg(&file));
    let mut seen = std::collections::BTreeMap::new();
    for row in ran.expect(0).stdout.lines().skip(1) {
        *seen.entry(row.split_once(',').unwrap().1.to_owned()).or_insert(0) += 1;
    }
    let expected = [
        ("KC135/ADC/ALT/ALTITUDE,1980,normal", 5),
        ("KC135/ADC/CAS/AIRSPEED,25,ncd", 2),
        ("KC135/RA/BINARY/HEIGHT,-0.875,normal", 9),
        ("KC135/RA/DECIMAL/HEIGHT,-0.9,normal", 9),
    ];
    assert_eq!(Vec::from_iter(seen.iter().map(|(row, &count)| (&**row, count))), expected);

    let analysis = output(desk.command("analyze --json").arg(&file)).expect(1).json();
    assert_eq!((analysis["frames"].as_u64(), analysis["lines"].as_array().unwrap().len()), (Some(4861), 48));
    assert_eq!(
        Vec::from_iter(analysis["findings"].as_array().unwrap().iter().map(|it| &it["kind"])),
        ["truncated"]
    );
}
