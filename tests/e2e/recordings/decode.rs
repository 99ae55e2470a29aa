//! `busctl decode` and `dump`, on AFDX captures.

use std::io::{BufRead, BufReader, Write};
use std::ops::ControlFlow;
use std::process::Stdio;

use avbus::icd::Element;
use avbus_tests::forge::{Forged, pcap, pcapng};
use avbus_tests::process::output;

use super::{flown, rows, values};
use crate::{Bench, desk};

/// A `FIRE` message with these loops and this functional status.
fn fire(microseconds: u64, network: u8, number: u8, loops: u8, status: u8) -> Forged {
    Forged::new(microseconds, network, number, &[0, 0, 0, 0, status, 0, 0, 0, 0, 0, 0, loops])
}

#[test]
fn copies_count_once_whatever_the_capture_did_to_them() {
    let clean = [
        fire(5_000_000, 0, 1, 1, 3),
        fire(5_000_040, 1, 1, 1, 3),
        fire(5_032_000, 1, 2, 0, 3),
        fire(5_064_000, 1, 3, 1, 0x30),
        fire(5_064_100, 0, 3, 1, 0x30),
    ];
    let changed = |change: fn(&mut Forged)| clean.clone().map(|mut frame| (change(&mut frame), frame).1);
    let desk = desk();
    for file in [
        pcap(&clean),
        pcapng(&clean, 9),
        pcap(&Vec::from_iter(clean.iter().rev().cloned())),
        pcap(&changed(Forged::add_fcs)),
        pcap(&changed(|frame| frame.bytes.extend([9; 7]))),
        pcap(&changed(|frame| drop(frame.bytes.splice(12..12, [0x81, 0, 0, 5])))),
    ] {
        desk.write("capture", file);
        assert_eq!(
            desk.run("decode capture --icd fws.toml LOOP_1").expect(0).stdout,
            "time,path,value,status\n\
             0.000000000,FWS/AFDX1/FIRE/LOOP_1,true,normal\n\
             0.032000000,FWS/AFDX1/FIRE/LOOP_1,false,normal\n\
             0.064000000,FWS/AFDX1/FIRE/LOOP_1,true,ncd\n"
        );
    }
}

#[test]
fn what_delivers_nothing_is_counted_with_its_cause() {
    let mut frames = [0, 1, 2, 3].map(|number| fire(32_000 * u64::from(number), 0, number, 1, 3));
    frames[3] = frames[3].clone().with(37, 0x21);
    frames.iter_mut().for_each(Forged::add_fcs);
    frames[1].bytes[53] = 0;
    let desk = desk();
    desk.write("capture", pcap(&frames));
    assert_eq!(values(&desk, "capture --icd fws.toml LOOP_1"), ["true", "true"]);
    desk.run("decode capture --icd fws.toml")
        .says("FWS/AFDX1: 1 discarded: a wrong FCS")
        .says("FWS/AFDX1: 1 of 4 match nothing: ")
        .says("20001")
        .says("nothing was captured of FWS/ADC1, FWS/WARN1");
}

#[test]
fn globs_and_times_select_and_json_has_units_and_names() {
    let desk = flown("set N1 85.3\nset MODE RUN\nset EGT -12.5\nwait 1s");
    let chosen = rows(&desk, "flight.pcapng --icd fws.toml ADC*/ALT/ALTITUDE BARO --from 0.1 --to 200ms");
    let paths: Vec<_> = chosen.iter().map(|row| &*row.1).collect();
    let altitude = "FWS/ADC1/ALT/ALTITUDE,0,normal";
    assert_eq!(paths, [altitude, "FWS/ADC1/BARO/QNH,1013.2,normal", altitude]);
    assert_eq!((chosen[0].0, chosen[2].0), (0.1, 0.15));
    assert_eq!(values(&desk, "flight.pcapng --icd fws.toml ENGINE --to 10ms"), ["85.3", "-12.5", "2", "0"]);
    assert_eq!(
        desk.run("decode flight.pcapng --icd fws.toml MODE --to 10ms --json").json(),
        serde_json::json!({
            "time": 0.00125, "path": "FWS/AFDX1/ENGINE/MODE", "value": 2, "name": "RUN", "unit": null, "status": "normal"
        })
    );
    assert!(
        desk.run("decode flight.pcapng --icd fws.toml ALTITUD")
            .expect(2)
            .says("ALT/ALTITUDE")
            .stdout
            .is_empty()
    );
    desk.run("decode flight.pcapng --icd fws.toml --from 2s --to 1s")
        .expect(2)
        .says("must end after it starts");
    desk.run("decode flight.pcapng --icd fws.toml --from 2s").expect(0).says("before the time range");
    desk.run("decode flight.pcapng").expect(2).says("no ICD is named");
}

const ODD_TYPES: &str = "format = 1\nsut = 'S'\n[bus.B]\ntype = 'afdx'\nvl.100.direction = 'from-sut'
    [bus.B.message.M]\nvl = 100\nport = 'sampling'\nudp = [10000, 20000]\nsize = 48\n[bus.B.message.M.param]
    SINGLE = { type = 'f32', byte = 0 }\nSCALED = { type = 'i32', byte = 4, resolution = 0.01 }
    DOUBLE = { type = 'f64', byte = 8, resolution = 1e300 }\nWIDE = { type = 'u64', byte = 16 }
    BYTES = { type = 'opaque', byte = 24, length = 2 }\nTEXT = { type = 'string', byte = 26, length = 16 }
    CRC = { type = 'u32', byte = 44, auto = { crc = 'CRC-32/MPEG-2', over = [0, 43] } }";

#[test]
fn rows_say_what_the_library_does_of_any_bytes() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut payload = [0; 48];
    let frames = (0..500u16).map(|count| {
        (0..8).for_each(|_| payload[random.usize(..48)] = random.u8(..));
        payload[26..28].copy_from_slice(&[0, random.u8(..3)]);
        Forged::new(u64::from(count) * 8000, 0, (count % 255 + 1) as u8, &payload)
    });
    let desk = desk();
    desk.write("capture", pcap(&Vec::from_iter(frames)));
    desk.write("odd.toml", ODD_TYPES);

    let json = desk.run("decode capture --icd odd.toml --json").expect(0).stdout;
    let mut lines = json.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let recording = Bench::builder().icd(desk.path("odd.toml")).open(desk.path("capture")).unwrap();
    let icd = recording.icd().clone();
    let read = recording.samples(&[], |sample| {
        let (line, value) = (lines.next().unwrap(), serde_json::json!(sample.value));
        assert_eq!(line["path"], icd.path(Element::Param(sample.param)));
        assert_eq!(line["status"], sample.status.name());
        assert!(
            line["value"] == value || value.is_f64() && line["value"].as_f64() == value.as_f64(),
            "{line} {value}"
        );
        ControlFlow::Continue(())
    });
    assert_eq!((read.unwrap().frames, json.lines().count(), lines.next()), (500, 3500, None));
}

#[test]
fn a_long_capture_gives_every_row_with_its_own_time_and_status() {
    let mut random = fastrand::Rng::with_seed(8);
    let (mut frames, mut expected) = (Vec::new(), String::from("time,path,value,status\n"));
    let (mut time, mut is_on, mut is_normal) = (0, false, true);
    for step in 0..30_000u32 {
        frames.push(fire(time, 0, (step % 255 + 1) as u8, is_on.into(), if is_normal { 3 } else { 0x30 }));
        let (seconds, status) = (time as f64 / 1e6, if is_normal { "normal" } else { "ncd" });
        expected += &format!("{seconds:.9},FWS/AFDX1/FIRE/LOOP_1,{is_on},{status}\n");
        time += random.u64(8000..900_000);
        (is_on, is_normal) = (is_on ^ (random.u8(..4) == 0), is_normal ^ (random.u8(..4) == 0));
    }
    let desk = desk();
    desk.write("capture", pcap(&frames));
    assert!(desk.run("decode capture --icd fws.toml LOOP_1").expect(0).stdout == expected);
}

#[test]
fn text_from_the_wire_stays_text_in_a_spreadsheet() {
    let mut payload = [0; 48];
    payload[25..39].copy_from_slice(b"\x12\0\x0b=SUM(1,\"2\")");
    let mut second = payload;
    second[27..31].copy_from_slice(b"\x03a\n\x1b");
    let desk = desk();
    desk.write("capture", pcap(&[Forged::new(0, 0, 1, &payload), Forged::new(9000, 0, 2, &second)]));
    desk.write("odd.toml", ODD_TYPES);
    desk.run("decode capture --icd odd.toml TEXT BYTES")
        .prints("S/B/M/TEXT,\"'=SUM(1,\"\"2\"\")\",normal\n")
        .prints("S/B/M/TEXT,a\\n\\u{1b},normal\n")
        .prints("S/B/M/BYTES,0x0012,normal\n");
}

#[test]
fn a_pipe_is_decoded_while_it_is_still_open_and_a_reader_may_go() {
    let desk = flown("wait 60s");
    let mut command = desk.command("decode - --icd fws.toml");
    let mut decode = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, file) =
        (decode.stdin.take().unwrap(), std::fs::read(desk.path("flight.pcapng")).unwrap());
    input.write_all(&file[..3001]).unwrap();
    let mut lines = BufReader::new(decode.stdout.take().unwrap()).lines();
    assert_eq!(lines.nth(1).unwrap().unwrap(), "0.000000000,FWS/AFDX1/FIRE/LOOP_1,false,normal");
    drop(lines);
    let _ = input.write_all(&file[3001..]);
    drop(input);
    assert_eq!(decode.wait().unwrap().code(), Some(0));

    let full = std::fs::File::create("/dev/full").unwrap();
    output(desk.command("decode flight.pcapng --icd fws.toml").stdout(full)).expect(3).says("No space left");
}

#[test]
fn dump_shows_a_capture_with_or_without_its_icd() {
    let desk = desk();
    desk.write("capture", pcap(&[fire(7, 0, 1, 1, 3), fire(47, 1, 1, 1, 3), fire(32_007, 0, 2, 1, 3)]));
    let rest = "vl 100 sn 1 length 60 from 10.1.1.1:10000 to 224.224.0.100:20000\n";
    desk.run("dump capture").expect(0).prints(&format!("0.000040 AFDX:B       rx ?           {rest}"));
    desk.run("dump capture --icd fws.toml").prints(&format!("0.000040 FWS/AFDX1:B  tx FIRE        {rest}"));
    assert_eq!(desk.run("dump capture --for 1ms").stdout.lines().count(), 2);
    assert_eq!(desk.run("dump capture --from 1us --count 1 --json").json()["network"], "B");
    assert_eq!(desk.run("analyze capture --from 1ms --json").json()["frames"], 1);
}
