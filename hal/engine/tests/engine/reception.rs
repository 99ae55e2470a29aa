use avbus_engine::{Verdict, Window};
use avbus_icd::{Status, Value};

use crate::*;

fn fire(rig: &mut Rig) -> Option<Value> {
    rig.read("ENG_FIRE").value
}

#[test]
fn the_first_valid_copy_wins() {
    let mut rig = Rig::new(FWS);
    rig.receive(AFDX1, 1, &alarms(1, true));
    rig.receive(AFDX1, 0, &alarms(1, false));
    assert_eq!(fire(&mut rig), Some(Value::Bool(true)));

    rig.run(32 * MS);
    let mut damaged = alarms(2, true);
    damaged[25] ^= 1;
    rig.receive(AFDX1, 1, &damaged);
    rig.receive(AFDX1, 0, &alarms(2, false));
    assert_eq!(fire(&mut rig), Some(Value::Bool(false)));

    rig.run(64 * MS);
    rig.receive(AFDX1, 0, &alarms(99, true));
    assert_eq!(fire(&mut rig), Some(Value::Bool(false)));

    let bus = rig.status().buses.remove(0);
    assert_eq!((bus.received, bus.networks[0].received, bus.unmatched), (5, 3, 0));
    assert_eq!(
        Vec::from_iter(bus.discarded),
        [("bad IP checksum".into(), 1), ("sequence number out of order".into(), 1)]
    );
}

#[test]
fn integrity_and_redundancy_can_be_switched_off() {
    let mut rig = Rig::new(&FWS.replace("0x0201", "0x0201, integrity = false, redundancy = false"));
    for (lane, number, value) in [(0, 1, true), (1, 1, false), (0, 99, true)] {
        rig.receive(AFDX1, lane, &alarms(number, value));
        assert_eq!(fire(&mut rig), Some(Value::Bool(value)));
    }
}

#[test]
fn the_functional_status_is_read() {
    for (byte, status) in [
        (0x03, Status::Normal),
        (0x0C, Status::Test),
        (0x30, Status::Ncd),
        (0, Status::NoData),
        (1, Status::Invalid),
    ] {
        let mut rig = Rig::new(FWS);
        rig.receive(AFDX1, 0, &alarms_with(1, true, |frame| frame[46] = byte));
        assert_eq!(
            (rig.read("ENG_FIRE").status, rig.read("DETECTION_LOST").status),
            (status, Status::Normal)
        );
    }
}

#[test]
fn a_frame_that_matches_nothing_delivers_nothing_and_its_field_is_named() {
    for (changes, field, detail) in [
        (&[(3, 7)][..], "mac_constant", "the destination MAC starts 03:00:00:07, the ICD has 03:00:00:00"),
        (&[(5, 201)], "vl", "VL 201 is not in the ICD"),
        (&[(5, 100)], "direction", "VL 100 came in, but this bench is its sender"),
        (&[(13, 6)], "type", "not AFDX: EtherType 0x0806"),
        (&[(23, 1)], "protocol", "VL 200 carried IP protocol 1"),
        (
            &[(33, 9)],
            "destination_ip",
            "ALARMS came with destination address 224.224.0.9, the ICD has 224.224.0.200",
        ),
        (&[(37, 9)], "udp", "VL 200 carried UDP destination port 21001, the ICD has 21000"),
        (&[(17, 40), (39, 20)], "size", "ALARMS came with 12 bytes, the ICD has 16"),
    ] {
        let mut rig = Rig::new(FWS);
        let frame = alarms_with(1, true, |frame| changes.iter().for_each(|&(at, byte)| frame[at] = byte));
        (0..2).for_each(|lane| rig.receive(AFDX1, lane, &frame));
        assert_eq!(fire(&mut rig), None, "{field}");
        let bus = rig.status().buses.remove(0);
        let [mismatch] = &bus.mismatches[..] else { panic!("{bus:?}") };
        assert_eq!((&*mismatch.field, mismatch.count, bus.unmatched), (field, 2, 2));
        assert!(mismatch.detail.starts_with(detail), "{mismatch:?}");
    }
}

#[test]
fn a_vl_counts_only_on_its_own_networks() {
    let mut rig = Rig::new(&FWS.replace("0x0201", "0x0201, networks = 'A'"));
    rig.receive(AFDX1, 1, &alarms(1, true));
    assert_eq!((fire(&mut rig), &*rig.status().buses[0].mismatches[0].field), (None, "networks"));
}

#[test]
fn a_flood_of_unknown_vls_is_counted_in_bounded_memory() {
    let mut rig = Rig::new(FWS);
    for vl in 1000..3000u16 {
        rig.receive(AFDX1, 0, &alarms_with(1, true, |frame| frame[4..6].copy_from_slice(&vl.to_be_bytes())));
    }
    let bus = rig.status().buses.remove(0);
    assert_eq!((bus.unmatched, bus.mismatches.len()), (2000, 256));
}

#[test]
fn words_are_matched_by_label_and_sdi_and_need_odd_parity() {
    let mut rig = Rig::new(&FWS.replace("label = \"270\"", "label = \"270\"\nsdi = 0"));
    for word in [0x8000_041Du32, 0x8000_051D, 0x0000_04B8] {
        rig.receive(WARN1, 0, &word.to_be_bytes());
    }
    assert_eq!(rig.read("OVERSPEED").time, None);
    let bus = rig.status().buses.remove(2);
    let details: Vec<_> = bus.mismatches.iter().map(|mismatch| &*mismatch.detail).collect();
    assert_eq!(bus.discarded["bad parity"], 1);
    assert_eq!(details[0], "label 035 is not in the ICD; 270 is, which has its bits the other way round");
    assert_eq!(details[1], "label 270 came with SDI 1, which the ICD does not have for it");

    rig.receive(WARN1, 0, &0x0000_041Du32.to_be_bytes());
    assert_eq!(rig.read("OVERSPEED").value, Some(Value::Bool(true)));
}

#[test]
fn a_glitch_is_seen_even_if_the_next_message_has_the_same_timestamp() {
    let mut rig = Rig::new(FWS);
    rig.check("not ENG_FIRE", Window::For(50 * MS));
    rig.run(10 * MS);
    rig.receive(AFDX1, 0, &alarms(1, true));
    rig.receive(AFDX1, 0, &alarms(2, false));
    rig.run(60 * MS);
    assert_eq!(rig.outcomes[0].verdict, Verdict::Fail);
}

#[test]
fn a_check_goes_by_timestamps_and_waits_for_a_driver_that_reports_late() {
    for (stamp, verdict) in [(10 * MS, Verdict::Pass), (10 * MS + 1, Verdict::Fail), (0, Verdict::Fail)] {
        let mut rig = Rig::new(&FWS.replace("period =", "timeout ="));
        rig.check("ENG_FIRE", Window::Within { limit: 10 * MS, not_before: 0 });
        rig.engine.observe(15 * MS, 0);
        assert_eq!(rig.engine.events().count(), 0);
        rig.now = stamp;
        rig.receive(AFDX1, 0, &alarms(1, true));
        rig.wake(20 * MS);
        assert_eq!((rig.outcomes[0].verdict, rig.outcomes[0].end), (verdict, 10 * MS), "{stamp}");
    }
}

#[test]
fn at_one_instant_an_arrival_comes_before_the_timeout() {
    for (second, verdict) in [(97 * MS + 1, Verdict::Pass), (97 * MS + 2, Verdict::Fail)] {
        let mut rig = Rig::new(FWS);
        rig.check("ENG_FIRE", Window::For(150 * MS));
        for (number, time) in [(1, MS), (2, second)] {
            rig.run(time);
            rig.receive(AFDX1, 0, &alarms(number, true));
        }
        rig.run(160 * MS);
        assert_eq!(rig.outcomes[0].verdict, verdict);
    }
}

#[test]
fn a_silence_before_the_ports_were_open_is_no_violation() {
    let mut rig = Rig::new(FWS);
    rig.engine.listen_from(200 * MS);
    let missing =
        |rig: &mut Rig| Vec::from_iter(rig.status().buses[0].findings.iter().map(ToString::to_string));
    rig.wake(296 * MS);
    assert_eq!(missing(&mut rig), [""; 0]);
    rig.wake(297 * MS);
    assert!(missing(&mut rig)[0].contains("from 0.296"));
}
