//! Modes, by the order and the times of their actions.

use avbus::Verdict::{Error, Fail, Inconclusive, Pass};
use avbus::testing::{Guard, Mode};

use super::*;

fn sample(mode: Mode) -> Report {
    run(|test| {
        test.set_patience(ms(1000));
        test.modes(ms(10), mode).map(drop)
    })
}

fn logged(log: &Log, [name, entry, exit]: [&'static str; 3]) -> Mode {
    Mode::cont(name).on_entry(log.step(entry)).on_exit(log.step(exit))
}

#[test]
fn modes_follow_one_another_with_no_step_between() {
    let log = Log::default();
    let first = logged(&log, ["a", "+a", "-a"]).each_step(log.step("a")).until(ms(20));
    let sides = [
        logged(&log, ["b", "+b", "-b"]).until("HEARTBEAT == 2"),
        logged(&log, ["c", "+c", "-c"]).until(ms(30)),
    ];
    let cut_short = Mode::seq("outer", [logged(&log, ["d", "+d", "-d"])]).on_exit(log.step("-outer"));
    let cut_short =
        cut_short.until(Guard::when(|tick| Ok(tick.duration() == ms(20) && tick.now() == ms(70))));
    assert_checks(&sample(Mode::seq("all", [first, Mode::par("both", sides), cut_short])), &[]);
    assert_eq!(log.text(), "+a@0 a@0 a@10 -a@20 +b@20 +c@20 -b@40 -c@50 +d@50 -d@70 -outer@70");
}

#[test]
fn the_first_true_guard_jumps_and_a_label_may_be_further_out() {
    let log = Log::default();
    let again = logged(&log, ["a", "+a", "-a"]).jump("HEARTBEAT >= 2", "end").jump(ms(20), "a");
    let modes = [
        Mode::seq("inner", [again]),
        logged(&log, ["skipped", "+s", "-s"]),
        logged(&log, ["end", "+e", "-e"]).until(ms(10)),
    ];
    assert_checks(&sample(Mode::seq("all", modes)), &[]);
    assert_eq!(log.text(), "+a@0 -a@20 +a@20 -a@40 +e@40 -e@50");
}

#[test]
fn an_assertion_sees_a_glitch_between_steps_and_only_within_its_mode() {
    let report = run(|test| {
        let n1 = test.tx_param::<f64>("N1")?;
        let _glitch = n1.force(110.0).after(ms(1200)).count(1).inject()?;
        let calm = |name| Mode::cont(name).assert(n1.below(100.0)).until(ms(1000));
        test.join(test.modes(ms(500), Mode::seq("all", ["before", "during", "after"].map(calm)))?)
    });
    assert_checks(
        &report,
        &[(Pass, "true for 1 s"), (Fail, "false after 201.25 ms"), (Pass, "true for 1 s")],
    );
    assert_eq!(report.checks[1].section.as_deref(), Some("during"));
}

#[test]
fn a_broken_invariant_fails_or_leads_elsewhere() {
    let log = Log::default();
    let modes = |first: Mode| {
        Mode::seq("all", [first.invariant("HEARTBEAT < 2"), logged(&log, ["next", "+n", "-n"]).until(ms(10))])
    };
    assert_checks(&sample(modes(logged(&log, ["a", "+a", "-a"]))), &[(Fail, "false after 40 ms")]);
    assert_checks(&sample(modes(Mode::cont("b").otherwise("next"))), &[]);
    assert_eq!(log.text(), "+a@0 -a@40 +n@40 -n@50");
    let blind = case(alone(), |test| {
        test.modes(ms(10), Mode::cont("a").invariant("ENG_FIRE").until(ms(50))).map(drop)
    });
    assert_checks(&blind.cases[0], &[(Inconclusive, "never known")]);
    let guarded = || Mode::cont("a").invariant("not ENG_FIRE").until(ms(500));
    assert_checks(
        &case(alone(), |test| test.modes(ms(10), guarded()).map(drop)).cases[0],
        &[(Fail, "unknown after 100 ms")],
    );
    assert_checks(&sample(guarded()), &[(Pass, "true at each step")]);
}

#[test]
fn modes_that_cannot_end_say_so() {
    assert_checks(&sample(Mode::cont("a").until("ENG_FIRE")), &[(Inconclusive, "no guard was true in 1 s")]);
    assert_checks(
        &sample(Mode::seq("all", [Mode::cont("a").jump(ms(10), "a")])),
        &[(Inconclusive, "no guard was true")],
    );
    assert_checks(&sample(Mode::seq("all", [Mode::cont("long").until(ms(2000))])), &[]);
    let ring = Mode::seq("all", [Mode::cont("a").invariant("ENG_FIRE").otherwise("a")]);
    assert_checks(&sample(ring), &[(Error, "the modes of `all` jump in a ring")]);
    let lost = sample(Mode::seq("all", [Mode::cont("hold").jump(ms(10), "hol")]));
    assert!(lost.verdict == Error && lost.to_string().contains("did you mean `hold`"), "{lost}");
}
