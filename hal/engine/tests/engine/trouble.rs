use avbus_engine::{Outcome, Verdict, Window};

use crate::*;

const WITHIN: Window = Window::Within { limit: 200 * MS, not_before: 0 };

/// Checks a SUT that raises ENG_FIRE at `alarm_at`, while `mishap` strikes the bench at 50 ms.
fn outcome(condition: &str, window: Window, alarm_at: Nanos, mishap: impl FnOnce(&mut Rig)) -> Outcome {
    let (mut rig, mut mishap) = (Rig::new(FWS), Some(mishap));
    rig.check(condition, window);
    for number in 1..=40 {
        let time = u64::from(number) * 10 * MS;
        rig.run(time);
        rig.receive(AFDX1, 0, &alarms(number, time >= alarm_at));
        mishap.take_if(|_| time == 50 * MS).into_iter().for_each(|mishap| mishap(&mut rig));
    }
    rig.outcomes.remove(0)
}

fn stall(duration: Nanos) -> impl FnOnce(&mut Rig) {
    move |rig| rig.wake(rig.now + duration)
}

#[test]
fn a_short_stall_changes_no_clear_verdict() {
    assert_eq!(outcome("ENG_FIRE", WITHIN, 150 * MS, stall(20 * MS)).verdict, Verdict::Pass);
    assert_eq!(outcome("ENG_FIRE", WITHIN, 300 * MS, stall(20 * MS)).verdict, Verdict::Fail);
    assert_eq!(
        outcome("not ENG_FIRE", Window::For(200 * MS), 300 * MS, stall(20 * MS)).verdict,
        Verdict::Pass
    );
    assert_eq!(
        outcome("not ENG_FIRE", Window::For(200 * MS), 150 * MS, stall(20 * MS)).verdict,
        Verdict::Fail
    );
}

#[test]
fn an_answer_that_is_off_by_less_than_the_stall_is_the_benchs_error() {
    assert_eq!(outcome("ENG_FIRE", WITHIN, 210 * MS, |_| ()).verdict, Verdict::Fail);
    assert_eq!(outcome("ENG_FIRE", WITHIN, 210 * MS, stall(20 * MS)).verdict, Verdict::Error);

    let not_early = Window::Within { limit: 200 * MS, not_before: 100 * MS };
    assert_eq!(outcome("ENG_FIRE", not_early, 110 * MS, |_| ()).verdict, Verdict::Pass);
    assert_eq!(outcome("ENG_FIRE", not_early, 110 * MS, stall(20 * MS)).verdict, Verdict::Error);
}

#[test]
fn after_a_stall_that_starved_the_sut_neither_pass_nor_fail_stands() {
    for alarm_at in [150 * MS, 390 * MS] {
        let outcome = outcome("ENG_FIRE", WITHIN, alarm_at, stall(60 * MS));
        assert_eq!(outcome.verdict, Verdict::Error);
        assert!(outcome.seen.contains("behind its schedule"), "{outcome}");
    }
}

#[test]
fn a_stall_over_the_whole_window_is_noticed_before_the_check_ends() {
    let mut rig = Rig::new(FWS);
    rig.check("ENG_FIRE", WITHIN);
    rig.wake(1000 * MS);
    assert_eq!(rig.outcomes[0].verdict, Verdict::Error);
}

#[test]
fn trouble_just_before_a_check_counts_and_long_before_does_not() {
    for (pause, verdict) in [(10 * MS, Verdict::Error), (500 * MS, Verdict::Fail)] {
        let mut rig = Rig::new(FWS);
        rig.wake(1000 * MS);
        rig.run(1000 * MS + pause);
        rig.check("ENG_FIRE", WITHIN);
        rig.run(2000 * MS);
        assert_eq!(rig.outcomes[0].verdict, verdict);
    }
}

#[test]
fn lost_frames_spoil_the_checks_that_could_have_needed_them() {
    let lose = |bus| move |rig: &mut Rig| rig.engine.lost(rig.now, bus, [3, 0]);
    assert_eq!(outcome("not ENG_FIRE", Window::For(200 * MS), 300 * MS, lose(AFDX1)).verdict, Verdict::Error);
    assert_eq!(outcome("ENG_FIRE", WITHIN, 300 * MS, lose(AFDX1)).verdict, Verdict::Error);
    assert_eq!(outcome("ENG_FIRE", WITHIN, 150 * MS, lose(AFDX1)).verdict, Verdict::Pass);
    assert_eq!(outcome("ENG_FIRE", WITHIN, 300 * MS, lose(WARN1)).verdict, Verdict::Fail);
}

#[test]
fn a_frame_that_the_port_would_not_take_is_counted_and_spoils_the_check() {
    let outcome = outcome("ENG_FIRE", WITHIN, 150 * MS, |rig| {
        rig.run(64 * MS);
        rig.send_loss = 1;
        rig.run(65 * MS);
        let bus = rig.status().buses.remove(0);
        assert_eq!((bus.dropped, bus.networks[0].sent + 1), (1, bus.networks[1].sent));
    });
    assert_eq!(outcome.verdict, Verdict::Error);
}
