//! The timing rules of checks, in virtual time.

use avbus::{Equipment, Io, Output, Status, Verdict, Verdict::*};
use avbus_tests::MS;

use crate::*;

#[track_caller]
fn assert_verdicts(builder: fn() -> Builder, cases: &[(&str, Verdict)]) {
    for &(scenario, verdict) in cases {
        let report = play(builder(), &scenario.replace("; ", "\n")).0;
        assert_eq!(report.verdict, verdict, "{scenario}\n{report}");
    }
}

#[test]
fn what_never_came_satisfies_nothing() {
    assert_verdicts(
        alone,
        &[
            ("expect ENG_FIRE --within 1s", Fail),
            ("expect not ENG_FIRE --within 1s", Fail),
            ("expect not ENG_FIRE --for 1ms", Fail),
            ("expect ENG_FIRE or not ENG_FIRE --within 1s", Fail),
            ("always not ENG_FIRE", Fail),
            ("expect fresh(ALARMS) --for 1ms", Fail),
            ("expect not fresh(ALARMS) --within 1s", Pass),
            ("expect not fresh(ALARMS) --for 1s", Pass),
            ("expect status(ENG_FIRE) == no-data --within 1s", Pass),
            ("expect ENG_FIRE or not LOOP_1 --within 1s", Pass),
        ],
    );
}

#[test]
fn a_healthy_sut_is_not_taken_for_silent_before_its_first_message() {
    assert_verdicts(
        with_sut,
        &[
            ("expect not fresh(ALARMS) --within 1s", Fail),
            ("expect status(ENG_FIRE) != normal --within 1s", Fail),
            ("always fresh(ALARMS); wait 1s", Pass),
        ],
    );
}

#[test]
fn only_messages_after_the_start_count() {
    assert_verdicts(
        alone,
        &[
            ("wait 1ms; expect not LOOP_1 --within 30ms", Fail),
            ("wait 1ms; expect not LOOP_1 --within 32ms", Pass),
            ("wait 1ms; inject --stop FIRE; expect not LOOP_1 --within 1s", Fail),
            ("wait 1ms; inject --stop FIRE; expect not LOOP_1 --for 1ms", Fail),
            ("wait 1ms; inject --stop FIRE --for 50ms; expect not LOOP_1 --for 1ms", Pass),
            ("wait 1ms; set LOOP_1 true; expect LOOP_1 --for 1s", Pass),
            ("wait 1ms; expect LOOP_1 --for 1ms", Fail),
            ("wait 1ms; expect fresh(FIRE) --within 0s", Pass),
        ],
    );
}

#[test]
fn at_one_instant_checks_come_before_commands_and_commands_before_sends() {
    assert_verdicts(
        alone,
        &[
            ("wait 32ms; set LOOP_1 true; expect LOOP_1 --within 1ns", Pass),
            ("wait 1ms; set LOOP_1 true; expect LOOP_1 --within 31ms", Fail),
            ("always not LOOP_1; set LOOP_1 true; set LOOP_1 false; wait 1s", Pass),
            ("always LOOP_1; set LOOP_1 true; wait 1s", Pass),
        ],
    );
}

#[test]
fn stale_or_not_normal_is_unknown() {
    assert_verdicts(
        alone,
        &[
            ("inject --stop FIRE --after 1ms; expect not LOOP_1 --for 96ms", Pass),
            ("inject --stop FIRE --after 1ms; expect not LOOP_1 --for 97ms", Fail),
            ("set EGT --status test; expect N1 == 0 --within 1s", Fail),
            ("set EGT --status test; expect N1 != 0 --within 1s", Fail),
            ("set EGT --status ncd; expect status(N1) == ncd and MODE == OFF --for 1s", Pass),
            ("set EGT --status failure; expect status(N1) == no-data --within 1s", Pass),
            ("set ALTITUDE --status failure; expect status(ALTITUDE) == failure --within 1s", Pass),
            ("wait 1s; inject --stop ALT; expect status(ALTITUDE) == no-data --within 151ms", Pass),
        ],
    );
}

#[test]
fn a_glitch_of_one_message_is_caught() {
    assert_verdicts(
        alone,
        &[
            ("inject --force N1=1 --after 500ms --count 1; expect N1 == 0 --for 1s", Fail),
            (
                "always N1 == 0; wait 2s; inject --force N1=1 --count 1; wait 2s; expect N1 == 0 --within 1s",
                Fail,
            ),
            ("inject --force N1=1 --after 500ms --count 1; expect N1 == 1 --within 1s", Pass),
        ],
    );
}

#[test]
fn not_before() {
    assert_verdicts(
        with_sut,
        &[
            ("set LOOP_* true; expect ENG_FIRE --within 1s --not-before 500ms", Pass),
            ("set LOOP_* true; expect ENG_FIRE --within 1s --not-before 600ms", Fail),
            ("set LOOP_* true; expect ENG_FIRE --within 499ms", Fail),
            ("wait 10ms; expect not ENG_FIRE --within 1s --not-before 5ms", Inconclusive),
        ],
    );
}

#[test]
fn commanded_and_hits() {
    assert_verdicts(
        alone,
        &[
            ("set N1 10; inject --force N1=20; expect N1 == 20 and commanded(N1) == 10 --for 1s", Pass),
            ("set N1 10; inject --stop ENGINE; expect commanded(N1) == 10 --for 1s", Pass),
            ("stimulate N1 ramp --from 0 --to 99 --for 1s; expect N1 == commanded(N1) --for 2s", Pass),
            ("inject --delay FIRE=200ms --after 100ms; expect not commanded(LOOP_1) --for 1s", Pass),
            (
                "set AIRSPEED 9; inject --delay CAS=1s --after 150ms; expect commanded(AIRSPEED) == 9 --for 1s",
                Pass,
            ),
            (
                "stimulate N1 ramp --from 0 --to 99 --for 1s; inject --delay ENGINE=20ms; expect N1 == commanded(N1) --for 2s",
                Fail,
            ),
            ("inject --drop FIRE --name loss; expect hits(loss) == 3 --within 65ms --not-before 64ms", Pass),
            ("inject --drop FIRE; expect hits(1) < 3 --for 1s", Fail),
        ],
    );
}

#[test]
fn decimal_values_compare_as_they_are_typed() {
    assert_verdicts(
        alone,
        &[
            ("set N1 85.3; expect N1 == 85.3 and QNH == 1013.2 --for 1s", Pass),
            ("set N1 85.3; expect N1 > 85.3 or QNH > 1013.2 --within 1s", Fail),
            ("set EGT -1e1; expect -EGT == 10 and max(-20, -15) < EGT --for 1s", Pass),
        ],
    );
}

#[test]
fn a_message_without_a_timeout_must_come_within_the_window() {
    fn aperiodic() -> Builder {
        Bench::builder().icd_text("icd", &ICD.replacen("period = \"32ms\"", "", 1))
    }
    assert_verdicts(
        aperiodic,
        &[
            ("expect not LOOP_1 --for 1s", Fail),
            ("always not LOOP_1; wait 1s", Fail),
            ("send FIRE; expect not LOOP_1 --for 20s", Pass),
        ],
    );
}

#[test]
fn nothing_is_concluded_about_a_bus_that_is_off() {
    assert_verdicts(
        || with_sut().port("WARN1", "off"),
        &[
            ("expect not fresh(WARNINGS) --within 1s", Inconclusive),
            ("expect OVERSPEED --within 1s", Inconclusive),
        ],
    );
}

#[test]
fn waiting_is_not_checking() {
    assert_verdicts(
        with_sut,
        &[
            ("", None),
            ("set N1 5; wait 1s; get N1", None),
            ("wait --until not ENG_FIRE --within 1s", None),
            ("wait --until ENG_FIRE --within 1s; expect not ENG_FIRE --for 1s", Fail),
            ("stimulate N1 ramp --from 0 --to 9 --for 1s --wait; expect N1 == 9 --for 1s", Pass),
        ],
    );
}

#[test]
fn a_window_has_exact_ends_and_a_failure_says_what_was_seen() {
    let report = play(
        with_sut(),
        "wait 100ms\ninject --drop CAS\nexpect ENG_FIRE --within 1s\nexpect OVERSPEED --for 1s",
    )
    .0;
    let outcome = &report.checks[0].outcome;
    assert_eq!((outcome.start, outcome.end), (100 * MS, 1100 * MS));
    assert_eq!(
        outcome.seen,
        "ENG_FIRE stayed false for 1 s (31 samples, last at 1.092 s); active faults: drop FWS/ADC1/CAS"
    );
    assert!(report.checks[1].outcome.seen.starts_with("unknown after 2.56 ms; OVERSPEED is ncd"), "{report}");
}

#[test]
fn a_failure_names_the_faults_of_its_window_even_if_they_are_over() {
    let scenario = "inject --drop CAS --for 150ms\nwait 200ms\ninject --drop FIRE --for 50ms\nexpect ENG_FIRE --within 1s";
    let report = play(with_sut(), scenario).0;
    assert!(report.checks[0].outcome.seen.ends_with("; active faults: drop FWS/AFDX1/FIRE"), "{report}");
}

/// Raises the alarm at an exact time, and marks it as a test until then.
struct Punctual(Output<bool>);

impl Equipment for Punctual {
    fn step(&mut self, io: &mut Io<'_>) -> avbus::Result<()> {
        io.wake_at(ms(1_000));
        if io.now() < ms(1_000) {
            io.set_status(&self.0, Status::Test)
        } else {
            io.set(&self.0, true)
        }
        Ok(())
    }
}

#[test]
fn equipment_wakes_by_its_own_clock_and_its_words_take_their_time_on_the_line() {
    let builder = alone().stand_in(|wiring| Ok(Punctual(wiring.output("OVERSPEED")?)));
    let report = play(builder, "inject --stop FWS\nwait 900ms\nexpect OVERSPEED --within 1s").0;
    // 32 bits at 12.5 kbit/s.
    assert_eq!((report.verdict, report.checks[0].outcome.end), (Pass, 1_000 * MS + 2_560_000));
}
