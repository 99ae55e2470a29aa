//! Replay in virtual time.

use avbus::recordings::Replay;
use avbus::{Error, Verdict};
use avbus_tests::MS;
use avbus_tests::capture::{Capture, Record, gaps};
use avbus_tests::forge::{Forged, pcap};
use avbus_tests::process::{Desk, output};

use super::{flown, values};
use crate::{desk, ms, with_sut};

/// What a replay of `flight.pcapng` puts on record.
fn replayed(desk: &Desk, options: &str) -> Capture {
    desk.run(&format!("replay flight.pcapng --record out --overwrite {options}")).expect(0);
    Capture::read(&desk.path("out"))
}

fn sorted(mut records: Vec<Record>) -> Vec<Record> {
    records.sort_by_key(|record| (record.time, record.interface.clone()));
    records
}

#[test]
fn every_byte_leaves_at_its_own_time_flaws_and_all() {
    let desk = flown(
        "stimulate N1 sine --amplitude 9 --offset 50 --period 1s
         inject --parity ALT --every 9
         inject --coding CAS=14 --every 7
         inject --drop ENGINE --network B --every 5
         inject --sn-jump FIRE=9 --after 1s --count 1
         inject --sn-reset ENGINE --after 2s --count 1
         inject --duplicate ENGINE --every 50
         inject --ip-checksum FIRE --every 11
         wait 100s",
    );
    let original = sorted(Capture::read(&desk.path("flight.pcapng")).records);
    for options in ["--icd fws.toml", ""] {
        assert!(sorted(replayed(&desk, options).records) == original, "{options}");
    }
    for (speed, times, parts) in [("4", 1, 4), ("0.3", 10, 3)] {
        let changed = replayed(&desk, &format!("--icd fws.toml --speed {speed}")).frames(100, 'A');
        let own = original.iter().filter(|record| record.interface.ends_with('A') && record.bytes[5] == 100);
        assert_eq!(changed.len(), own.clone().count());
        // A frame may have to wait for another, but no error adds up.
        assert!(own.zip(&changed).all(|(own, new)| (own.time * times / parts).abs_diff(new.time) < 10_000));
    }
    let flat_out = replayed(&desk, "--icd fws.toml ALT --speed max");
    assert!(gaps(&flat_out.on("ADC1")).iter().all(|&gap| gap == 360_000));
}

#[test]
fn only_this_side_is_sent_unless_all_is_asked_for() {
    let desk = desk();
    desk.run("demo --record flight.pcapng").expect(0);
    let sent = |options: &str| {
        let out = replayed(&desk, &format!("--icd fws.toml {options}"));
        [out.frames(100, 'A'), out.frames(200, 'A'), out.on("ADC1"), out.on("WARN1")].map(|it| !it.is_empty())
    };
    assert_eq!(sent(""), [true, false, true, false]);
    assert_eq!(sent("--as sut"), [false, true, false, true]);
    assert_eq!(sent("--all"), [true; 4]);
    assert_eq!(sent("--all LOOP_1 WARN*"), [true, false, false, true]);
    desk.run("replay flight.pcapng --icd fws.toml ALARMS").expect(2).says("--all sends the rest too");
    desk.run("replay flight.pcapng --icd fws.toml --as monitor").expect(2).says("never transmits");
    desk.run("replay flight.pcapng --icd fws.toml --loop").expect(2).says("would never end");
    desk.run("replay flight.pcapng --icd fws.toml --speed 0").expect(2).says("0.001 or more");
    desk.run("replay flight.pcapng --icd fws.toml --record flight.pcapng --overwrite")
        .expect(2)
        .says("is being replayed");
}

#[test]
fn a_loop_breaks_neither_numbering_nor_bags_nor_rhythm() {
    let desk = flown("wait 5s");
    for part in ["--to 1s", "--from 1s --to 1.5s", "--from 10ms"] {
        let once = values(&desk, &format!("flight.pcapng --icd fws.toml HEARTBEAT {part}"));
        let out = replayed(&desk, &format!("--icd fws.toml --loop 7 {part}"));
        assert!(gaps(&out.frames(101, 'B')).iter().all(|&gap| gap == 16 * MS), "{part}");
        assert_eq!(values(&desk, "out --icd fws.toml HEARTBEAT"), vec![once; 7].concat());
        desk.run("analyze out --icd fws.toml").expect(0);
    }
    let endless = replayed(&desk, "--icd fws.toml --to 1s --loop --for 16s");
    assert_eq!(endless.frames(101, 'A').len(), 1000);
}

#[test]
fn a_receiver_misses_nothing_of_a_link_whose_other_messages_are_left_out() {
    let (desk, mut random) = (desk(), fastrand::Rng::with_seed(3));
    let (mut frames, mut expected) = (Vec::new(), Vec::new());
    for step in 0..1000u64 {
        let (is_fire, is_on, lost) = (random.u8(..3) == 0, random.bool(), step % 10);
        expected.extend(is_fire.then(|| is_on.to_string()));
        for network in (0..2).filter(|&network| u64::from(network) * 5 != lost) {
            let time = 8000 * step + 900 * u64::from(network);
            let frame = Forged::new(
                time,
                network,
                (step % 255 + 1) as u8,
                &[0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, is_on.into()],
            );
            frames.push(if is_fire { frame } else { frame.with(37, 0x99) });
        }
    }
    desk.write("flight.pcapng", pcap(&frames));
    replayed(&desk, "--icd fws.toml FIRE --loop 2");
    assert_eq!(values(&desk, "out --icd fws.toml LOOP_1"), [&expected[..], &expected].concat());
}

#[test]
fn faults_act_on_it_from_the_first_frame_to_after_the_last() {
    let desk = flown("set N1 50\nwait 1s");
    let faults =
        ["--drop FIRE --count 2", "bias N1=2.5 --every 2", "--delay ALT=3s"].map(|fault| ["--inject", fault]);
    let ran =
        output(desk.command("replay flight.pcapng --icd fws.toml --record out --json").args(faults.concat()));
    assert_eq!(ran.expect(0).json()["faults"][0]["hits"], 2);
    let out = Capture::read(&desk.path("out"));
    assert_eq!((out.frames(100, 'A')[0].time, out.frames(100, 'A')[0].number()), (64 * MS, 2));
    assert_eq!(values(&desk, "out --icd fws.toml N1")[..4], ["50", "52.5", "50", "52.5"]);
    assert_eq!(out.words("ADC1", 0o203).last().unwrap().time, 3950 * MS);

    let inject = |fault| output(desk.command("replay flight.pcapng --icd fws.toml --inject").arg(fault));
    inject("--drop MAINTENANCE").expect(1).prints("0 hits");
    inject("--babble FIRE").expect(2).says("in a replay, the bench makes and shapes no messages");
    inject("--drop ALARMS").expect(2).says("does not send");
}

const OVERSPEED: &str = "set AIRSPEED 300\nwait 2s\nset AIRSPEED 360\nwait 1s";

#[test]
fn a_recorded_flight_feeds_a_test() -> avbus::Result<()> {
    let desk = flown(OVERSPEED);
    let flight = Replay::from(desk.path("flight.pcapng")).only("ADC1");
    let playhead = flight.playhead();
    let bench = with_sut().replay(flight).start()?;
    bench.always("fresh(CAS)")?;
    bench.always(avbus::NO_VIOLATIONS)?;
    assert!(bench.tx_param::<f64>("AIRSPEED")?.set(1.0).unwrap_err().to_string().contains("is replayed"));
    // The other bus is still the test's.
    bench.tx_param::<f64>("N1")?.set(70.0)?;
    bench.expect("N1 == 70 and AIRSPEED == 300").within(ms(100))?;
    bench.expect("OVERSPEED").between(ms(1900), ms(2200))?;
    let slow = bench.tx_param::<f64>("AIRSPEED")?.force(200.0).inject()?;
    bench.expect("not OVERSPEED").within(ms(300))?;
    drop(slow);
    playhead.wait_for_end(&bench)?;
    assert!((ms(2950)..ms(2952)).contains(&bench.now()?));
    let adc = &bench.status()?.buses[1];
    assert_eq!((playhead.sent(), adc.sent, adc.received), (120, 120, 0));
    bench.finish().map(drop)
}

#[test]
fn after_its_end_a_flight_goes_stale_and_a_damaged_one_feeds_no_test() {
    let desk = flown(OVERSPEED);
    let bench = with_sut().replay(desk.path("flight.pcapng")).start().unwrap();
    let held = bench.expect("AIRSPEED >= 300").holds_for(ms(5000));
    assert!(matches!(held, Err(Error::Check(outcome)) if outcome.verdict == Verdict::Fail));

    let mut file = std::fs::read(desk.path("flight.pcapng")).unwrap();
    file[20_000..20_200].fill(0x55);
    desk.write("damaged", file);
    let refusal = with_sut().replay(desk.path("damaged")).start().err().unwrap();
    assert!(refusal.exit_status() == 2 && refusal.to_string().contains("is damaged"), "{refusal}");
    desk.run("replay damaged --icd fws.toml --record rest").expect(1).says("reading stopped at damage");
}

#[test]
fn a_scenario_runs_on_a_replay() {
    let desk = flown(OVERSPEED);
    desk.write("test.scenario", "expect OVERSPEED --not-before 1s --within 1200ms");
    let run = "run test.scenario --icd fws.toml --model fws.model";
    desk.run(&format!("{run} --replay flight.pcapng --from 1s")).expect(0);
    desk.run(&format!("{run} --replay flight.pcapng")).expect(1);
    desk.run(&format!("{run} --from 1s")).expect(2).says("--replay");
    desk.run(&format!("{run} --port ADC1=ch10:1.1")).expect(2).says("--replay");
}
