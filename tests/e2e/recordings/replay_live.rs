//! Replay onto real ports.

use avbus_tests::MS;
use avbus_tests::capture::Capture;

use super::{flown, values};
use crate::wire::{NEAR, in_namespace};

#[test]
#[ignore = "needs unshare and ip"]
fn frames_reach_the_far_end_unchanged_and_without_drift() {
    in_namespace(|desk| {
        desk.write("flight.scenario", "wait 2s");
        desk.run("run flight.scenario --icd fws.toml --record flight.pcapng").expect(1);
        let original = Capture::read(&desk.path("flight.pcapng")).frames(101, 'B');
        for options in [NEAR, "--port AFDX1=eth:a0,b0"] {
            let far = desk
                .serve(&format!("{} --as monitor --record far --overwrite", NEAR.replace("a0,b0", "a1,b1")));
            desk.run(&format!("replay flight.pcapng {options}")).expect(0).prints("sent 376 frames");
            desk.run("expect not fresh(ENGINE) --within 5s").expect(0);
            far.stop().expect(0);

            let seen = Capture::read(&desk.path("far")).frames(101, 'B');
            assert!(seen.iter().map(|it| &it.bytes).eq(original.iter().map(|it| &it.bytes)));
            // A stall only ever makes frames late, so the earliest of many shows the schedule.
            let lags: Vec<_> = seen.iter().zip(&original).map(|(seen, own)| seen.time - own.time).collect();
            let [first, last] =
                [&lags[..40], &lags[lags.len() - 40..]].map(|lags| *lags.iter().min().unwrap());
            assert!(first.abs_diff(last) < MS, "{first} {last}");
        }
    });
}

#[test]
fn words_go_through_a_bridge_to_the_very_last() {
    let desk = flown("stimulate ALTITUDE ramp --from 0 --to 1000 --for 1s\nwait 500ms");
    let boards = desk.start("bridge emulate --for 2min --pair", "emulating").once_it_says("\n");
    let devices = boards.stdout();
    let [near, far] = [0, 1].map(|line| devices.lines().nth(line).unwrap());
    let ports = "--icd fws.toml --port AFDX1=off --port WARN1=off --port ADC1=bridge:";
    let listener = desk.serve(&format!("{ports}{far}:rx1 --as sut --record far"));
    desk.run(&format!("replay flight.pcapng {ports}{near}:tx1")).expect(0).prints("sent 20 frames and words");
    avbus_tests::process::wait_until("all have come", || {
        desk.run("status --json").json()["buses"][1]["received"] == 20
    });
    listener.stop().expect(0);
    assert_eq!(values(&desk, "far --icd fws.toml ADC1"), values(&desk, "flight.pcapng --icd fws.toml ADC1"));
}
