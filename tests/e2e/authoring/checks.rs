//! Conditions from handles, and the checks that count and time.

use avbus::Status;
use avbus::Verdict::{Error, Fail, Inconclusive, Pass};

use super::*;

#[test]
fn conditions_keep_their_meaning_when_joined() {
    let report = run(|test| {
        let (n1, flag) = (test.tx_param::<f64>("N1")?, test.tx_param::<bool>("LOOP_1")?);
        let (mode, egt) = (test.tx_param::<String>("MODE")?, test.tx_param::<f64>("EGT")?);
        n1.set(50.0)?;
        let (yes, no) = (|| n1.between(50.0, 60.0), || n1.above(50.0));
        for (condition, truth) in [
            (yes().or(no()).and(no()), false),
            (yes().or(no().and(no())), true),
            (!no().and(no()), true),
            ((!yes()).and(no()), false),
            (!!flag.is(false), true),
            (no().and("LOOP_1 or not LOOP_1"), false),
            (mode.is("OFF".into()).and(egt.above(-5.0)).and(n1.has_status(Status::Normal)), true),
            (test.tx_message("FIRE")?.is_fresh(), true),
        ] {
            let expectation = test.expect(condition);
            if truth { expectation.holds_for(ms(40)) } else { expectation.never_in(ms(40)) }?;
        }
        Ok(())
    });
    assert_checks(&report, &[(Pass, "true"); 8]);
}

#[test]
fn a_check_has_its_source_line_and_never_is_not_met_by_silence() {
    let line = line!() + 2;
    let results = case(alone(), |test| {
        let _ = test.expect("ENG_FIRE").never_in(ms(200));
        Ok(())
    });
    let checked = &results.cases[0].checks[0];
    assert_checks(&results.cases[0], &[(Fail, "no ALARMS came")]);
    assert_eq!((checked.file.as_deref(), checked.line), (Some(file!()), Some(line as usize)));
}

#[test]
fn a_reaction_is_timed_from_wire_to_wire() {
    let timed = |least, most, knots| {
        run(|test| {
            let reaction = test.reaction("AIRSPEED > 350", "OVERSPEED")?;
            test.tx_param::<f64>("AIRSPEED")?.set(knots)?;
            reaction.between(ms(least), ms(most)).map(drop)
        })
    };
    // CAS leaves a sixth into the period of WARNINGS, which takes 2.56 ms on its slow line.
    assert_checks(&timed(0, 200, 360.0), &[(Pass, "it took 85.893 ms")]);
    assert_checks(&timed(90, 200, 360.0), &[(Fail, "it took 85.893 ms")]);
    assert_checks(&timed(0, 50, 360.0), &[(Fail, "it had not come after 50 ms")]);
    assert_checks(&timed(0, 200, 300.0), &[(Inconclusive, "the cause never came")]);
    let already = run(|test| {
        let reaction = test.reaction("N1 > 5", "not ENG_FIRE")?;
        test.tx_param::<f64>("N1")?.set(10.0)?;
        reaction.within(ms(100)).map(drop)
    });
    assert_checks(&already, &[(Inconclusive, "the effect was there before its cause")]);
}

#[test]
fn periods_and_counts_notice_one_message_too_few_or_too_many() {
    type Fault = fn(&avbus::Message<avbus::Tx>) -> avbus::Fault;
    let measured = |fault: Fault| {
        run(|test| {
            let message = test.tx_message("ENGINE")?;
            for is_period in [true, false] {
                let _fault = fault(&message).inject()?;
                let _ = if is_period {
                    message.expect_period(ms(15)..=ms(17), ms(320))
                } else {
                    message.expect_count(20..=20, ms(320))
                };
            }
            Ok(())
        })
    };
    assert_checks(
        &measured(|message| message.freeze()),
        &[(Pass, "every 16 ms (20 samples)"), (Pass, "it came 20 times")],
    );
    assert_checks(
        &measured(|message| message.stop().every(9).count(1)),
        &[(Fail, "every 16 ms to 32 ms"), (Fail, "it came 19 times")],
    );
    assert_checks(
        &measured(|message| message.spurious().after(ms(28)).count(1)),
        &[(Fail, "every 5.25 ms to 16 ms"), (Fail, "it came 21 times")],
    );
    assert_checks(
        &measured(|message| message.stop().after(ms(200))),
        &[(Fail, "every 16 ms (13 samples), and not at all"), (Fail, "it came 13 times")],
    );
    let received = run(|test| test.rx_message("ALARMS")?.expect_count(10..=10, ms(320)).map(drop));
    assert_checks(&received, &[(Pass, "it came 10 times")]);
}

#[test]
fn rises_are_counted_only_while_the_condition_is_known() {
    let report = run(|test| {
        let n1 = test.tx_param::<f64>("N1")?;
        let _glitches = n1.force(110.0).every(5).count(3).inject()?;
        test.expect(n1.above(100.0)).times(3..=3, ms(500))?;
        let _blind = n1.force_status(Status::Ncd).every(5).count(1).inject()?;
        test.expect(n1.above(100.0)).times(0..=0, ms(500)).map(drop)
    });
    assert_checks(&report, &[(Pass, "it did so 3 times"), (Fail, "unknown after")]);
}

#[test]
fn nothing_is_counted_on_a_bus_that_is_off() {
    let results = case(alone().port("WARN1", "off"), |test| {
        let _ = test.rx_message("WARNINGS")?.expect_count(0..=0, ms(100));
        let _ = test.expect("fresh(WARNINGS)").times(0..=0, ms(100));
        Ok(())
    });
    assert_checks(&results.cases[0], &[(Error, "it could not be checked"); 2]);
}
