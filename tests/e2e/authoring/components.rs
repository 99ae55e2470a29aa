//! The four kinds of component, and the rules between them.

use avbus::Verdict::{Error, Fail, Inconclusive, Pass};
use avbus::testing::{Cycles, event, shared};

use super::*;

#[test]
fn components_take_turns_in_a_fixed_order() {
    let log = Log::default();
    let report = run(|test| {
        for (name, pause) in [("a", 20), ("b", 30)] {
            let log = log.clone();
            test.sequential(name, move |test| {
                (0..3).try_for_each(|_| test.wait(ms(pause)).and_then(|()| log.note(name, test.now())))
            })?;
        }
        test.periodic("p", ms(40), log.step("p"))?;
        test.wait(ms(40))?;
        log.note("body", test.now())
    });
    // The case outlasts its body, and the periodic component does not keep it going.
    assert_eq!(log.text(), "p@0 a@20 b@30 p@40 body@40 a@40 b@60 a@60 p@80 b@90");
    assert_checks(&report, &[]);
}

#[test]
fn stages_follow_the_cycles_of_a_message() {
    let log = Log::default();
    let report = run(|test| {
        let stages = Cycles::new()
            .once(log.step("once"))
            .times(2, log.step("twice"))
            .as_long_as("HEARTBEAT < 9", 10, log.step("while"))
            .as_long_as("HEARTBEAT >= 0", 2, log.step("most"))
            .as_long_as("ENG_FIRE", 5, log.step("never"))
            .once(log.step("last"));
        test.cyclic("c", &test.rx_message("ALARMS")?, stages).map(drop)
    });
    assert_eq!(log.text(), "once@3 twice@35 twice@67 while@99 while@131 most@163 most@195 last@227");
    assert_checks(&report, &[]);
}

#[test]
fn a_cyclic_component_does_not_wait_for_ever_or_guess() {
    let silent = case(alone(), |test| {
        test.cyclic("c", &test.rx_message("ALARMS")?, Cycles::new().once(|_| Ok(()))).map(drop)
    });
    assert_checks(&silent.cases[0], &[(Fail, "none came for 96 ms; active faults: none")]);
    let unknown = run(|test| {
        test.tx_param::<f64>("N1")?.set_status(avbus::Status::Ncd)?;
        test.cyclic("c", &test.rx_message("ALARMS")?, Cycles::new().as_long_as("N1 < 5", 3, |_| Ok(())))
            .map(drop)
    });
    assert_checks(&unknown, &[(Inconclusive, "it is not")]);
}

#[test]
fn a_monitor_catches_a_glitch_of_one_message_each_time() {
    let log = Log::default();
    let report = run(|test| {
        let n1 = test.tx_param::<f64>("N1")?;
        test.monitor("m", n1.above(100.0), log.step("over"))?;
        let _glitches = n1.force(110.0).every(5).count(2).inject()?;
        test.wait(ms(500))
    });
    assert_eq!(log.text(), "over@65 over@145");
    assert_checks(&report, &[]);
}

#[test]
fn data_and_events_reach_every_consumer() {
    let log = Log::default();
    let report = run(|test| {
        let ((mut writer, reader), (mut notifier, listener)) = (shared("old"), event("go"));
        for name in ["a", "b"] {
            let (log, reader, mut listener) = (log.clone(), reader.clone(), listener.clone());
            test.sequential(name, move |test| {
                listener.wait(test)?;
                log.note(reader.get(), test.now())?;
                listener.wait(test)
            })?;
        }
        test.wait(ms(50))?;
        writer.set("new");
        notifier.raise();
        test.wait(ms(50))
    });
    assert_eq!(log.text(), "new@50 new@50");
    assert_checks(&report, &[(Inconclusive, "its producer has ended"); 2]);
}

#[test]
fn one_component_drives_a_parameter_at_a_time() {
    let drive = |test: &Test, name: &str, from: u64| {
        let n1 = test.tx_param::<f64>("N1")?;
        test.sequential(name, move |test| {
            test.wait(ms(from))?;
            // Ignoring the refusal does not help.
            let _ = n1.set(50.0);
            test.wait(ms(100))
        })
    };
    assert_checks(&run(|test| drive(test, "a", 0).and(drive(test, "b", 150)).map(drop)), &[]);
    let clash = run(|test| drive(test, "a", 0).and(drive(test, "b", 50)).map(drop));
    assert_checks(&clash, &[(Error, "`b` cannot drive FWS/AFDX1/ENGINE/N1, since `a` does")]);
}

#[test]
fn a_step_cannot_wait_or_outlast_its_period() {
    type Action = fn(&avbus::Param<f64, avbus::Tx>, &mut avbus::testing::Tick<'_>, Duration) -> Result<()>;
    let attempt = |action: Action, length| {
        run(|test| {
            let n1 = test.tx_param::<f64>("N1")?;
            test.periodic("p", ms(32), move |tick| action(&n1, tick, ms(length)))?;
            test.wait(ms(300))
        })
    };
    let timed: [Action; 3] = [
        |n1, _, length| n1.ramp(0.0, 1.0, length),
        |n1, tick, length| tick.inject(n1.force(1.0), length),
        |n1, tick, length| tick.expect_for(n1.below(5.0), length),
    ];
    for action in timed {
        assert!(attempt(action, 32).verdict <= Pass);
        let report = attempt(action, 33);
        assert!(
            report.verdict == Error && report.to_string().contains("longer than its period of 32 ms"),
            "{report}"
        );
    }
    assert_checks(
        &attempt(|n1, _, length| n1.expect(0.0).within(length).map(drop), 1),
        &[(Error, "`p` cannot wait")],
    );
}

#[test]
fn the_checks_of_a_step_are_counted_and_none_is_lost() {
    let report = run(|test| {
        test.periodic("p", ms(10), |tick| {
            tick.check("it is not the seventh", tick.count() != 6);
            Ok(())
        })?;
        test.monitor("m", "HEARTBEAT == 60", |tick| tick.expect_within("ENG_FIRE", ms(500)))?;
        test.wait(ms(1000))
    });
    assert_checks(&report, &[(Pass, "true"), (Fail, "false"), (Fail, "ENG_FIRE stayed false")]);
    assert!(report.checks.iter().map(|checked| checked.times).eq([100, 1, 1]));
    assert_eq!(report.checks[1].outcome.end, 60 * avbus_tests::MS);
}

#[test]
fn a_panic_or_an_error_in_any_component_fails_the_case_and_ends_its_faults() {
    let report = run(|test| {
        let bus = test.tx_bus("AFDX1")?;
        test.sequential("panics", move |test| {
            let _silence = bus.stop().inject()?;
            test.wait(ms(50))?;
            panic!("oh dear")
        })?;
        let early = test.rx_param::<bool>("OVERSPEED")?.watch()?;
        test.periodic("reads too early", ms(10), move |_| early.value().map(drop))?;
        test.wait(ms(60))?;
        test.expect("fresh(FIRE)").holds_for(ms(500)).map(drop)
    });
    assert_checks(
        &report,
        &[(Fail, "FWS/WARN1/WARNINGS/OVERSPEED has not been on the bus"), (Fail, "oh dear"), (Pass, "true")],
    );
}

#[test]
fn a_bench_that_stops_ends_every_component_with_an_error() {
    let results = case(with_sut().duration(ms(100)), |test| {
        test.sequential("a", |test| test.wait(ms(1000)))?;
        test.expect("not ENG_FIRE").holds_for(ms(50))?;
        let _ = test.wait(ms(1000));
        Ok(())
    });
    assert_checks(&results.cases[0], &[(Pass, "true"), (Error, "the bench has stopped")]);
}

#[test]
fn components_see_the_same_in_real_time() {
    let (log, socket) = (Log::default(), tempfile::tempdir().unwrap());
    let results = case(with_sut().listen(socket.path().join("bench.sock")), |test| {
        let (beat, log) = (test.tx_param::<u32>("HEARTBEAT")?.watch()?, log.clone());
        let stages = Cycles::new().once(|_| Ok(())).times(5, move |tick| {
            // However slow a step is, the next sees its own instant.
            std::thread::sleep(ms(40));
            tick.check("the heartbeat is of this cycle", tick.now() - beat.timestamp()? <= ms(16));
            log.note("gap", beat.delta()?)
        });
        test.cyclic("c", &test.rx_message("ALARMS")?, stages).map(drop)
    });
    assert_checks(&results.cases[0], &[(Pass, "true")]);
    assert_eq!(log.text(), ["gap@16"; 5].join(" "));
}

#[test]
fn a_failure_after_a_late_step_is_not_blamed_on_the_sut() {
    let results = case(with_sut().real_time(), |test| {
        let n1 = test.tx_param::<f64>("N1")?;
        test.periodic("slow", ms(5), move |tick| {
            std::thread::sleep(ms(30));
            tick.stop();
            n1.set(1.0)
        })?;
        test.expect("ENG_FIRE").within(ms(100)).map(drop)
    });
    assert_checks(&results.cases[0], &[(Error, "`slow` acted ")]);
}

#[test]
fn no_slip_is_hidden_by_a_check_that_passed() {
    type Body = fn(&Test) -> Result<()>;
    fn swallow<T>(_: Result<T>) {}
    let slips: [(Body, Verdict, &str); 8] = [
        (
            |test| test.tx_message("FIRE").map(|fire| swallow(fire.stop().when("TYPO").inject())),
            Error,
            "no parameter matches",
        ),
        (|test| test.tx_param::<f64>("N1").map(|n1| swallow(n1.set(500.0))), Error, "500 is out of range"),
        (|test| test.reaction("N1 > 5", "ENG_FIRE").map(drop), Inconclusive, "it was given no limit"),
        (|_| alone().start()?.expect("ENG_FIRE").within(ms(1)).map(drop), Fail, "not true"),
        (
            |test| {
                test.periodic("p", ms(10), |tick| {
                    tick.check("no", false);
                    Ok(())
                })
                .map(drop)
            },
            Fail,
            "false",
        ),
        (
            |test| test.monitor("m", "OVERSPEED", |_| Ok(())).and(test.wait(ms(50))),
            Inconclusive,
            "it never was",
        ),
        (
            |test| test.expect("ENG_FIRE").times(0..=0, Duration::ZERO).map(drop),
            Error,
            "it could not be checked",
        ),
        (
            |test| test.rx_message("ALARMS")?.expect_count(1..=2, Duration::MAX).map(drop),
            Error,
            "it could not be checked",
        ),
    ];
    for (slip, verdict, seen) in slips {
        assert_checks(
            &run(|test| test.check("all is well", true).and_then(|_| slip(test))),
            &[(Pass, "true"), (verdict, seen)],
        );
    }
}

#[test]
fn a_body_that_fails_calls_its_components_off_and_none_waits_for_itself() {
    let report = run(|test| {
        test.sequential("for ever", |test| {
            loop {
                test.wait(ms(10))?
            }
        })?;
        test.expect("ENG_FIRE").within(ms(100)).map(drop)
    });
    assert_checks(&report, &[(Fail, "ENG_FIRE stayed false")]);
    let report = run(|test| {
        let (mut own, reader) = shared(None);
        own.set(Some(
            test.sequential("vain", move |test| reader.get().map_or(Ok(()), |own| test.join(own)))?,
        ));
        Ok(())
    });
    assert_checks(&report, &[(Error, "`vain` would wait for its own end")]);
}

#[test]
fn a_stand_in_that_panics_is_an_error_whichever_thread_was_waiting() {
    struct Fragile;
    impl avbus::Equipment for Fragile {
        fn step(&mut self, io: &mut avbus::Io<'_>) -> Result<()> {
            assert!(io.now() < ms(50), "oh dear");
            Ok(())
        }
    }
    let results = case(alone().stand_in(|_| Ok(Fragile)), |test| {
        test.sequential("a", |test| test.expect("ENG_FIRE").within(ms(500)).map(drop).or(Ok(())))?;
        test.sequential("b", |test| test.wait(ms(10)))?;
        test.check("all is well", true).map(drop)
    });
    assert_checks(
        &results.cases[0],
        &[(Pass, "true"), (Error, "the stand-in for the SUT panicked: oh dear")],
    );
}
