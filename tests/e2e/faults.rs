//! Each fault by what goes on the buses, in virtual time.

use avbus::Verdict;
use avbus_tests::MS;
use avbus_tests::capture::{Record, gaps};
use serde_json::json;

use crate::*;

const WINDOW: std::ops::Range<u64> = 100 * MS..300 * MS;

fn with_fault(fault: &str) -> Capture {
    record(&format!("inject {fault} --after 100ms --for 200ms\nwait 1s"))
}

fn vl(record: &Record) -> Option<u8> {
    record.bytes.get(5).copied()
}

#[test]
fn drop_removes_its_target_and_leaves_all_else_as_it_was() {
    type Covers = fn(&Record) -> bool;
    let cases: [(&str, Covers); 9] = [
        ("--drop FWS", |_| true),
        ("--drop AFDX1", |record| vl(record).is_some()),
        ("--drop vl:101", |record| vl(record) == Some(101)),
        ("--drop FIRE", |record| vl(record) == Some(100)),
        ("--drop ADC*", |record| vl(record).is_none()),
        ("--drop FWS --network b", |record| record.interface.ends_with('B')),
        ("--stop AFDX1 --network A", |record| record.interface.ends_with('A')),
        ("--stop ADC1", |record| vl(record).is_none()),
        ("--stop CAS", |record| vl(record).is_none() && record.bytes[3] == 0x61),
    ];
    for (fault, covers) in cases {
        let mut expected = record("wait 1s").records;
        expected.retain(|record| !(covers(record) && WINDOW.contains(&record.time)));
        assert!(with_fault(fault).records == expected, "{fault}");
    }
}

#[test]
fn stop_uses_up_no_number_and_resumes_on_the_grid_with_no_burst() {
    let capture = with_fault("--stop AFDX1");
    for network in ['A', 'B'] {
        let frames = capture.frames(101, network);
        assert_eq!(gaps(&frames), [&[16 * MS; 6][..], &[13 * 16 * MS], &[16 * MS; 43]].concat());
        assert!(
            (0..).zip(&frames).all(|(count, frame)| (frame.number(), frame.field(20)[3]) == (count, count))
        );
        assert_eq!(frames[7].time / MS, 305);
    }
    assert_eq!(capture.on("ADC1"), record("wait 1s").on("ADC1"));
}

#[test]
fn a_send_during_a_stop_does_not_pile_up() {
    let capture = record(
        "inject --stop vl:102\nsend MAINTENANCE --hex 01\nwait 100ms\nclear --all\nsend MAINTENANCE --hex 02\nwait 1s",
    );
    assert_eq!(
        capture.frames(102, 'A').iter().map(|frame| (frame.field(0)[0], frame.number())).collect::<Vec<_>>(),
        [(2, 0)]
    );
}

#[test]
fn force_lies_over_a_waveform_and_changes_only_its_own_bits() {
    let ramp = "stimulate N1 ramp --from 0 --to 100 --for 1s\n";
    let mut expected = record(&format!("{ramp}wait 1s")).records;
    for frame in expected.iter_mut().filter(|record| vl(record) == Some(101) && WINDOW.contains(&record.time))
    {
        frame.bytes[50..54].copy_from_slice(&110.5f32.to_be_bytes());
    }
    assert!(
        record(&format!("{ramp}inject --force N1=110.5 --after 100ms --for 200ms\nwait 1s")).records
            == expected
    );
}

#[test]
fn the_later_force_wins_and_clearing_it_uncovers_the_earlier() {
    let capture = record(
        "inject --force MODE=START\ninject --force MODE=RUN --name top\nwait 16ms\nclear top\nwait 16ms\nclear 1\nwait 16ms",
    );
    assert_eq!(
        capture.frames(101, 'A').iter().map(|frame| frame.field(16)[3]).collect::<Vec<_>>(),
        [2, 1, 0]
    );
}

#[test]
fn parity_and_crc_stay_right_around_a_forced_value() {
    assert_eq!(with_fault("--force ALTITUDE=1980").words("ADC1", 0o203)[2].word(), 0x603D_E0C1);
    assert_eq!(with_fault("--force ALTITUDE=1985").words("ADC1", 0o203)[2].word(), 0x603E_08C1);
    assert_eq!(with_fault("--force ALTITUDE=1981").words("ADC1", 0o203)[2].word(), 0xE03D_E8C1);

    let icd = format!(
        "{ICD}\n[bus.AFDX1.message.SUMMED]\nvl = 100\nport = 'sampling'\nudp = [1, 2]\nsize = 13\n\
         param.TEXT = {{ type = 'opaque', byte = 0, length = 9 }}\n\
         param.SUM = {{ type = 'u32', byte = 9, auto = {{ crc = 'CRC-32/MPEG-2', over = [0, 8] }} }}"
    );
    let scenario = "inject --stop FIRE\ninject --force TEXT=313233343536373839 --network B\nsend SUMMED\nwait 50ms\ninject --force SUM=7\nsend SUMMED\nwait 50ms";
    let capture = play(Bench::builder().icd_text("icd", &icd), scenario).1;
    let sums = |network| {
        capture
            .frames(100, network)
            .iter()
            .map(|frame| u32::from_be_bytes(frame.field(9)))
            .collect::<Vec<_>>()
    };
    // The catalogue's check value, that of "123456789".
    assert_eq!(sums('B'), [0x0376_E6E7, 7]);
    assert_eq!((capture.frames(100, 'A')[0].field(0), sums('A')[1]), ([0; 4], 7));
    assert_ne!(sums('A')[0], sums('B')[0]);
}

fn surviving(scenario: &str) -> Vec<u8> {
    record(scenario).frames(100, 'B').iter().map(Record::number).collect()
}

#[test]
fn count_and_every_go_by_messages_not_copies() {
    assert_eq!(surviving("inject --drop FIRE --count 2\nwait 160ms"), [2, 3, 4]);
    assert_eq!(surviving("inject --drop FIRE --every 3 --count 2\nwait 320ms"), [0, 1, 3, 4, 6, 7, 8, 9]);
}

#[test]
fn chance_repeats_with_its_seed_whatever_other_faults_there_are() {
    let lossy = "inject --drop FIRE --probability 0.25\nwait 8s";
    assert!((165..210).contains(&surviving(lossy).len()));
    assert_eq!(surviving(lossy), surviving(&format!("inject --drop ENGINE --probability 0.5\n{lossy}")));
    assert_ne!(record(lossy).records, play(alone().seed(1), lossy).1.records);
}

#[test]
fn a_fault_that_hit_nothing_makes_the_verdict_inconclusive() {
    let passing = "expect not ENG_FIRE --for 100ms\n";
    for (builder, scenario) in [
        (with_sut(), format!("inject --stop MAINTENANCE\n{passing}")),
        (with_sut(), format!("inject --stop ADC1 --after 1s\n{passing}")),
        (with_sut(), format!("inject --stop ADC1\nclear 1\n{passing}")),
        (with_sut(), format!("{passing}inject --stop ADC1")),
        (with_sut(), format!("inject --stop ENGINE\ninject --force N1=5\n{passing}")),
        (with_sut(), format!("inject --drop ENGINE\ninject --force N1=5\n{passing}")),
        (with_sut().port("ADC1", "off"), format!("inject --stop ADC1\n{passing}")),
    ] {
        assert_eq!(play(builder, &scenario).0.verdict, Verdict::Inconclusive, "{scenario}");
    }
    assert_eq!(play(with_sut(), &format!("inject --stop ADC1\n{passing}")).0.verdict, Verdict::Pass);
}

#[test]
fn the_stand_in_feels_a_fault_only_through_its_receive_checks() {
    // After two lost frames the next fails the integrity check, so the gap is four periods and FIRE goes stale.
    let after = |fault| {
        play(with_sut(), &format!("wait 100ms\ninject {fault} --count 2\nexpect not DETECTION_LOST --for 1s"))
            .0
            .verdict
    };
    assert_eq!([after("--stop FIRE"), after("--drop FIRE")], [Verdict::Pass, Verdict::Fail]);
}

#[test]
fn commands_starts_hits_and_ends_are_on_record() {
    let capture = record("inject --drop FIRE --after 10ms --count 2\nwait 100ms");
    let find = |kind: &str| {
        capture
            .notes
            .iter()
            .filter_map(|(time, note)| Some((time / MS, note["event"].get(kind)?.clone())))
            .collect::<Vec<_>>()
    };
    let hit = json!({ "fault": 1, "message": "FWS/AFDX1/FIRE" });
    assert_eq!(find("fault-started"), [(10, json!({ "fault": 1, "what": "drop FWS/AFDX1/FIRE" }))]);
    assert_eq!(find("fault-hit"), [(32, hit.clone()), (64, hit)]);
    assert_eq!(find("fault-ended"), [(64, json!({ "fault": 1, "hits": 2 }))]);
    assert!(capture.notes.iter().any(|(_, note)| note["command"]["inject"]["target"] == "FIRE"));
}
