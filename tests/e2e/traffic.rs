//! What goes on the buses when nothing is broken, in virtual time.

use avbus::Role;
use avbus_tests::MS;
use avbus_tests::capture::gaps;

use crate::*;

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

#[test]
fn the_first_frames_byte_for_byte() {
    let capture =
        record("set LOOP_1 true\nset LOOP_4 true\nset N1 85.5\nset EGT -12.5\nset MODE RUN\nwait 20ms");
    for (network, interface) in [('A', "20"), ('B', "40")] {
        let fire = format!(
            "030000000064 0200000101{interface} 0800  45000028 00000000 0111cd7f 0a010101 e0e00064  27104e20 00140000 \
             00000000 03000000 00000009  0000000000 00"
        );
        assert_eq!(capture.frames(100, network)[0].bytes, bytes(&fire));
        let engine = format!(
            "030000000065 0200000102{interface} 0800  45000034 00010000 0111cc71 0a010201 e0e00065  27114e21 00200000 \
             00000000 03030000 42ab0000 ffffffe7 00000002 00000001  01"
        );
        assert_eq!(capture.frames(101, network)[1].bytes, bytes(&engine));
    }
}

#[test]
fn addresses_and_networks_follow_the_icd() {
    let icd = ICD
        .replace("type = \"afdx\"", "type = \"afdx\"\nmac_constant = \"07:00:12:34\"")
        .replace("0x0101", "0x0101, networks = \"B\"")
        .replace("size = 12", "size = 12\npartition = 9\ndestination_ip = \"10.2.1.7\"")
        .replace("size = 24", "size = 24\nsource_ip = \"10.9.8.7\"");
    let capture = play(Bench::builder().icd_text("icd", &icd), "wait 5ms").1;
    let starts = |network| {
        capture
            .on(network)
            .iter()
            .map(|frame| [&frame.bytes[..6], &frame.bytes[26..34]].concat())
            .collect::<Vec<_>>()
    };
    let (fire, engine) = (bytes("070012340064 0a010109 0a020107"), bytes("070012340065 0a090807 e0e00065"));
    assert_eq!(starts(":B"), [fire, engine.clone()]);
    assert_eq!(starts(":A"), [engine]);
}

#[test]
fn the_recording_has_the_contracts_interfaces_and_words() {
    let capture = play(with_sut(), "set ALTITUDE 1980\nset AIRSPEED 360\nwait 1s").1;
    let interfaces: Vec<_> =
        capture.interfaces.iter().map(|(name, link_type)| (&**name, *link_type)).collect();
    assert_eq!(interfaces, [("FWS/AFDX1:A", 1), ("FWS/AFDX1:B", 1), ("FWS/ADC1", 147), ("FWS/WARN1", 147)]);
    assert_eq!((capture.records[0].time, capture.records.is_sorted_by_key(|record| record.time)), (0, true));
    assert_eq!(capture.words("ADC1", 0o203)[0].word(), 0x603D_E0C1);
    assert_eq!(capture.words("ADC1", 0o234)[0].word() & 0x7FFF_FFFF, 0x1_0132 << 10 | 0x39);
    assert_eq!(capture.words("WARN1", 0o270).last().unwrap().word(), 0x0000_041D);
    assert!(capture.on("ADC1").iter().all(|record| record.word().count_ones() % 2 == 1));
}

#[test]
fn numbers_start_at_zero_and_wrap_to_one_on_both_networks() {
    let capture = record("wait 10s");
    let expected: Vec<u8> = [0].into_iter().chain((1..=255).cycle()).take(625).collect();
    for network in ['A', 'B'] {
        assert_eq!(
            capture.frames(101, network).iter().map(|frame| frame.number()).collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn periods_are_exact_and_setting_a_value_keeps_the_phase() {
    let capture = record(
        "wait 37ms\nset N1 50\nset ALTITUDE 5\nwait 21ms\nset N1 60\nstimulate EGT ramp --from 0 --to 9 --for 1s\nwait 3142ms",
    );
    assert_eq!(gaps(&capture.frames(101, 'A')), [16 * MS; 199]);
    assert_eq!(gaps(&capture.words("ADC1", 0o203)), [50 * MS; 63]);
    // The window ends on a turn of FIRE, which must not be sent.
    assert_eq!(capture.frames(100, 'A').len(), 100);
}

/// `vls` links at 2 ms that each carry two messages, and 20 labels that fill a 429 line.
fn crowded(vls: u16) -> Builder {
    let mut icd = String::from(
        "format = 1\nsut = 'S'\nbus.B.type = 'afdx'\nbus.L.type = 'arinc429'\nbus.L.speed = 'high'\nbus.L.direction = 'to-sut'\n",
    );
    for vl in 0..vls {
        icd += &format!("bus.B.vl.{vl} = {{ direction = 'to-sut', bag = '2ms', lmax = 64 }}\n");
        for (port, period) in [(1, 3), (2, 7)] {
            icd += &format!(
                "bus.B.message.M{vl}_{port} = {{ vl = {vl}, port = 'sampling', udp = [1, {port}], size = 4, period = '{period}ms' }}\n"
            );
        }
    }
    for label in 0..20 {
        icd += &format!(
            "bus.L.message.W{label} = {{ label = '{label:o}', period = '{}us' }}\n",
            if label < 10 { 5000 } else { 13_000 }
        );
    }
    Bench::builder().icd_text("icd", &icd)
}

#[test]
fn vls_are_staggered_and_keep_their_bag_and_words_keep_36_bit_times() {
    let capture = play(crowded(40), "wait 1050ms").1;
    assert_eq!(gaps(&capture.on(":A")).into_iter().min(), Some(MS / 40));
    for vl in 0..40 {
        let frames = capture.frames(vl, 'A');
        assert_eq!(gaps(&frames).into_iter().min(), Some(2 * MS));
        assert!((499..=500).contains(&frames.len()), "{}", frames.len());
    }
    assert_eq!(gaps(&capture.on("S/L")).into_iter().min(), Some(360_000));
    assert!((0..10).all(|label| (209..=210).contains(&capture.words("S/L", label).len())));
}

#[test]
fn a_long_message_is_cut_to_lmax_and_leaves_one_frame_a_bag() {
    let payload: Vec<u8> = (0..8192).map(|at| (at % 251) as u8).collect();
    let capture = record(&format!(
        "send MAINTENANCE --hex {}\nsend MAINTENANCE --hex 0102\nwait 1s",
        hex::encode(&payload)
    ));
    let frames = capture.frames(102, 'B');
    assert_eq!(gaps(&frames), [16 * MS; 6]);
    assert_eq!(
        frames.iter().map(|frame| frame.bytes.len()).collect::<Vec<_>>(),
        [1507, 1507, 1507, 1507, 1507, 875, 60]
    );
    let data: Vec<u8> =
        frames[..6].iter().flat_map(|frame| frame.bytes[34..frame.bytes.len() - 1].to_vec()).collect();
    assert_eq!(data[8..], payload);
}

#[test]
fn sub_vls_take_turns() {
    let icd = format!(
        "{ICD}\n[bus.AFDX1.message.NOTE]\nvl = 102\nport = 'queuing'\nudp = [1, 2]\nsize = 8\nsub_vl = 1"
    );
    let scenario = "send MAINTENANCE\nsend NOTE\nsend NOTE\nwait 1s";
    let frames = play(Bench::builder().icd_text("icd", &icd), scenario).1.frames(102, 'A');
    let short: Vec<_> = frames.iter().map(|frame| frame.bytes.len() == 60).collect();
    assert_eq!(short, [true, false, true, false, false, false, false, false]);
}

#[test]
fn a_ramp_follows_the_schedule_and_ends_exactly() {
    let capture = record("wait 10ms\nstimulate N1 ramp --from 20 --to 120 --for 1s\nwait 2s");
    for frame in capture.frames(101, 'A').iter().filter(|frame| frame.time >= 10 * MS) {
        let expected = (20.0 + (frame.time - 10 * MS) as f64 / 1e7).min(120.0);
        assert_eq!(f32::from_be_bytes(frame.field(8)), expected as f32, "at {}", frame.time);
    }
}

#[test]
fn a_sine_starts_at_its_offset_rising_and_set_replaces_it() {
    let capture = record(
        "stimulate ALTITUDE sine --amplitude 1000 --period 400ms --offset -500\nwait 450ms\nset ALTITUDE 7\nwait 100ms",
    );
    let feet: Vec<_> =
        capture.words("ADC1", 0o203).iter().map(|record| (record.word() << 3) as i32 >> 14).collect();
    assert_eq!(feet, [-500, 207, 500, 207, -500, -1207, -1500, -1207, -500, 7, 7]);
}

#[test]
fn the_worst_status_of_those_that_share_a_place_goes_out() {
    let capture = record(
        "set N1 --status test\nset MODE RUN --status failure\nset ALTITUDE --status failure\nset QNH --status ncd\nwait 16ms\n\
         set EGT --status ncd\nwait 16ms\nset EGT 5\nwait 16ms\nset N1 5\nset MODE OFF\nwait 16ms",
    );
    let statuses: Vec<_> = capture.frames(101, 'A').iter().map(|frame| frame.field(4)).collect();
    assert_eq!(statuses, [[0x0C, 0, 0, 0], [0x30, 0, 0, 0], [0x0C, 0, 0, 0], [3, 3, 0, 0]]);
    assert_eq!(
        [0o203, 0o206, 0o234].map(|label| capture.words("ADC1", label)[0].word() >> 29 & 3),
        [0, 3, 1]
    );
}

#[test]
fn a_counter_has_its_start_step_and_wrap() {
    let icd = ICD.replace("\"counter\"", "{ start = 4, step = 3, wrap = 8 }");
    let frames = play(Bench::builder().icd_text("icd", &icd), "wait 80ms").1.frames(101, 'B');
    assert_eq!(frames.iter().map(|frame| frame.field(20)[3]).collect::<Vec<_>>(), [4, 7, 2, 5, 0]);
}

#[test]
fn the_roles_send_their_own_side_or_nothing() {
    let sut = play(alone().role(Role::Sut), "set ENG_FIRE true\nwait 1s").1;
    assert_eq!(
        (sut.frames(200, 'A').len(), sut.on(":A").len(), sut.on("WARN1").len(), sut.on("ADC1").len()),
        (32, 32, 10, 0)
    );
    assert_eq!(sut.frames(200, 'B')[0].field(8), [0, 0, 0, 1]);
    assert_eq!(play(alone().role(Role::Monitor), "wait 1s").1.records, []);
}

#[test]
fn a_held_bench_is_silent_and_starts_with_what_it_was_told() -> avbus::Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bench = alone().hold().record(file.path()).start()?;
    bench.tx_param::<f64>("N1")?.ramp(10.0, 20.0, ms(100))?;
    let _stop = bench.tx_message("FIRE")?.stop().lasting(ms(40)).inject()?;
    bench.wait(ms(500))?;
    bench.start()?;
    bench.wait(ms(100))?;
    bench.close()?;

    let capture = Capture::read(file.path());
    assert_eq!((capture.records[0].time, capture.frames(100, 'A')[0].time), (500 * MS, 564 * MS));
    assert_eq!(f32::from_be_bytes(capture.frames(101, 'A')[0].field(8)), 10.125);
    Ok(())
}
