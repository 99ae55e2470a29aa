//! When faults start, how they stack, and what a receiver makes of them.

use avbus::{Fault, FaultState, Result, Status, Verdict};
use avbus_tests::MS;

use crate::*;

fn n1(capture: &Capture) -> Vec<f32> {
    capture.frames(101, 'A').iter().map(|frame| f32::from_be_bytes(frame.field(8))).collect()
}

fn starts(capture: &Capture) -> Vec<u64> {
    capture
        .notes
        .iter()
        .filter(|(_, note)| note["event"].get("fault-started").is_some())
        .map(|(time, _)| *time)
        .collect()
}

#[test]
fn faults_stack_in_order_and_clearing_one_shows_the_waveform_beneath() {
    let capture = record(
        "stimulate N1 ramp --from 0 --to 100 --for 100s\ninject --bias N1=10\ninject --gain N1=2\nwait 16ms
         inject --force N1=1\nwait 16ms\nclear 3\nclear 1\nwait 16ms\nclear 2\nwait 16ms",
    );
    let ramp = |turn: usize| capture.frames(101, 'A')[turn].time as f32 / 1e9;
    let expected = [2.0 * (ramp(0) + 10.0), 1.0, 2.0 * ramp(2), ramp(3)];
    assert!(
        n1(&capture).iter().zip(expected).all(|(got, expected)| (got - expected).abs() < 1e-4),
        "{:?}",
        n1(&capture)
    );
}

#[test]
fn armed_faults_start_at_one_instant() {
    let capture = record(
        "inject --stop FIRE --arm\nwait 70ms\ninject --stop ALT --arm --after 100ms\nwait 130ms\ntrigger\nwait 300ms",
    );
    assert_eq!(starts(&capture), [200 * MS, 300 * MS]);
    assert_eq!((capture.frames(100, 'A').len(), capture.words("ADC1", 0o203).len()), (7, 6));
}

#[test]
fn a_fault_starts_when_the_sut_says_so_and_one_that_never_starts_is_no_pass() {
    let scenario = "inject --stop ENGINE --when OVERSPEED\nwait 500ms\nset AIRSPEED 400\nwait 1s\nexpect not fresh(ENGINE) --for 100ms";
    let (report, capture) = play(with_sut(), scenario);
    let warned = capture.on("WARN1").into_iter().find(|word| word.word() >> 10 & 1 == 1).unwrap().time;
    assert_eq!((report.verdict, starts(&capture)), (Verdict::Pass, vec![warned]));
    assert!((warned - 16 * MS..=warned).contains(&capture.frames(101, 'B').last().unwrap().time));

    let (report, _) =
        play(with_sut(), "inject --stop ENGINE --when OVERSPEED\nwait 300ms\nexpect not OVERSPEED --for 1s");
    assert_eq!(report.verdict, Verdict::Inconclusive);
}

#[test]
fn a_seed_gives_the_same_file_and_no_fault_changes_anothers_choices() {
    let desk = desk();
    let faults = "inject --noise N1=5 --probability 0.5\ninject --jitter ALT=9ms\nwait 2s";
    let recording = |scenario: &str, seed: u8| {
        desk.write("test.scenario", scenario);
        desk.run(&format!("run test.scenario --icd fws.toml --seed {seed} --record own.pcapng --overwrite"))
            .expect(1);
        (std::fs::read(desk.path("own.pcapng")).unwrap(), Capture::read(&desk.path("own.pcapng")))
    };
    let (file, capture) = recording(faults, 1);
    assert!(file == recording(faults, 1).0 && n1(&capture) != n1(&recording(faults, 2).1));

    let more =
        recording(&format!("inject --drop ENGINE --probability 0.5\ninject --noise EGT=5\n{faults}"), 1).1;
    assert_eq!(more.words("ADC1", 0o203), capture.words("ADC1", 0o203));
    let left = more.frames(101, 'A');
    assert!((30..100).contains(&left.len()));
    assert!(
        left.iter().zip(n1(&more)).all(|(frame, value)| n1(&capture)[usize::from(frame.number())] == value)
    );
}

#[test]
fn raw_frames_and_words_leave_as_given() {
    let frame = "ffffffffffff020000000001080699";
    let capture = record(&format!(
        "wait 5ms\nsend AFDX1 --raw --hex {frame} --network B\nsend ADC1 --raw --hex 80000001\nwait 5ms"
    ));
    let at_5_ms = |interface| {
        Vec::from_iter(
            capture
                .on(interface)
                .into_iter()
                .filter(|record| record.time == 5 * MS)
                .map(|record| record.bytes),
        )
    };
    assert_eq!(at_5_ms("ADC1"), [[0x80, 0, 0, 1]]);
    assert!(
        at_5_ms(":A").is_empty()
            && at_5_ms(":B") == [[255, 255, 255, 255, 255, 255, 2, 0, 0, 0, 0, 1, 8, 6, 0x99]]
    );
}

#[test]
fn a_receiver_discards_what_real_equipment_would() -> Result<()> {
    type Make = fn(&avbus::AfdxPart) -> Fault;
    let lost: [Make; 6] = [
        |f| f.fcs(),
        |f| f.ip_checksum(),
        |f| f.sn_stuck(),
        |f| f.length(63),
        |f| f.length(1600),
        |f| f.header("vl", 7),
    ];
    let tolerated: [Make; 5] = [
        |f| f.sn_reset(),
        |f| f.sn_jump(9),
        |f| f.skew_back(ms(2)),
        |f| f.bag(ms(1)),
        |f| f.fcs().network("A"),
    ];
    for (place, make) in lost.iter().chain(&tolerated).enumerate() {
        let bench = with_sut().start()?;
        bench.wait(ms(200))?;
        let _fault = make(&bench.tx_message("FIRE")?.afdx()?).inject()?;
        assert_eq!(
            bench.expect("DETECTION_LOST").within(ms(1000)).is_ok(),
            place < lost.len(),
            "fault {place}"
        );
    }
    Ok(())
}

#[test]
fn handles_make_the_same_faults_as_the_command_line() -> Result<()> {
    let bench = alone().start()?;
    let (n1, fire, long) =
        (bench.tx_param::<f32>("N1")?, bench.tx_message("FIRE")?, bench.tx_message("MAINTENANCE")?.afdx()?);
    let faults = [
        (n1.drift(-0.5), "drift FWS/AFDX1/ENGINE/N1=-0.5"),
        (n1.force_status(Status::NoData), "status FWS/AFDX1/ENGINE/N1=no-data"),
        (fire.delay(ms(2)), "delay FWS/AFDX1/FIRE=2000000ns"),
        (fire.babble_at(10.0), "babble FWS/AFDX1/FIRE=10"),
        (long.swap_fragment(2), "fragment FWS/AFDX1/MAINTENANCE=swap:2"),
    ];
    let mut guards = Vec::new();
    for (fault, what) in faults {
        guards.push(fault.armed().inject()?);
        assert_eq!(
            guards.last().unwrap().report().map(|report| (report.what, report.state))?,
            (what.into(), FaultState::Armed)
        );
    }
    assert!(bench.trigger()?.iter().map(|fault| fault.state).eq([FaultState::Active; 5]));
    assert!(fire.arinc429().is_err());
    Ok(())
}

#[test]
fn what_cannot_be_done_is_refused_with_the_reason() {
    let desk = desk();
    for (line, why) in [
        ("inject --sn-reset FIRE --network B", "out of step for good"),
        ("inject --bias LOOP_1=1", "it is no number"),
        ("inject --flip EGT=32", "from 0 to 31"),
        ("inject --force N1=500", "`--force-raw` goes past"),
        ("inject --status QNH=failure", "no way to say failure"),
        ("inject --delay FIRE=11s", "up to 10 s"),
        ("inject --period MAINTENANCE=1s", "has a period"),
        ("inject --period FIRE=1ns", "takes on the line"),
        ("inject --period FIRE=1s --every 2", "holds for every message"),
        ("inject --babble ALT=1e6", "2777 a second"),
        ("inject --fragment FIRE=drop:1", "enough fragments"),
        ("inject --header FIRE=tll:1", "ttl"),
        ("inject --sn-stuck ADC1", "has the fault `sn-stuck`"),
        ("inject --stop FIRE --when NOTHING", "NOTHING"),
        ("inject --stop FIRE --when OVERSPEED --arm", "waits either"),
        ("trigger 1", "no fault `1`"),
        ("send ADC1 --raw --hex 00", "4 bytes at a time"),
        ("send WARN1 --raw --hex 00000000", "does not send"),
    ] {
        desk.write("test.scenario", line);
        desk.run("run test.scenario --icd fws.toml").expect(2).says(why);
    }
}
