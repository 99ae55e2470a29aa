//! Handles, guards and verdicts.

use std::panic::{AssertUnwindSafe, catch_unwind};

use avbus::{Equipment, Error, Io, Output, Part, Reason, Result, Status, SutKind, Verdict};

use crate::*;

#[track_caller]
fn reason<T>(result: Result<T>) -> Reason {
    match result {
        Err(Error::Refused(refusal)) => refusal.reason,
        Err(other) => panic!("{other}"),
        Ok(_) => panic!("it was accepted"),
    }
}

/// One test body for every way of reaching a bench.
fn exercise(bench: Bench) -> Result<()> {
    let afdx = bench.sut("FWS")?.tx_bus("AFDX1")?;
    let engine = afdx.message("ENGINE")?;
    let (n1, mode) = (engine.param::<f32>("N1")?, engine.param::<String>("MODE")?);
    bench.together(|| n1.set(85.3).and(mode.set("RUN".into())))?;
    n1.expect(85.3).holds_for(ms(40))?;
    assert_eq!((n1.get()?, &*mode.get()?, bench.tx_param::<i32>("MODE")?.get()?), (85.3, "RUN", 2));
    assert_eq!(engine.latest()?.payload[16..20], [0, 0, 0, 2]);

    assert_eq!(reason(bench.tx_param::<bool>("N1")), Reason::WrongType);
    assert_eq!(reason(bench.tx_param::<bool>("ENG_FIRE")), Reason::WrongDirection);
    assert_eq!(reason(n1.set(121.0)), Reason::OutOfRange);
    assert!(n1.set(f32::NAN).is_err() && n1.ramp(0.0, f64::NAN, ms(1)).is_err());

    bench.tx_param::<f64>("AIRSPEED")?.ramp(340.0, 360.0, ms(100))?;
    bench.rx_param::<bool>("OVERSPEED")?.expect(true).within(ms(2_000))?;

    let silence = afdx.stop().named("silence").inject()?;
    bench.expect("DETECTION_LOST and hits(silence) > 0").within(ms(2_000))?;
    assert!(matches!(n1.get(), Err(Error::Unusable(_))));
    assert_eq!(n1.read()?.map(|reading| (reading.value, reading.fresh)), Some((Some(85.3), false)));
    assert_eq!(bench.faults()?[0].id, silence.id());
    drop(silence);
    bench.expect("not DETECTION_LOST").within(ms(2_000))?;
    assert!(afdx.status()?.received > 0);

    let report = bench.finish()?;
    assert_eq!((report.checks.len(), report.sut), (4, SutKind::StandIn));
    Ok(())
}

#[test]
fn in_virtual_time() -> Result<()> {
    exercise(with_sut().start()?)
}

#[test]
fn in_real_time() -> Result<()> {
    exercise(with_sut().real_time().start()?)
}

#[test]
fn through_the_control_socket() -> Result<()> {
    let desk = desk();
    let _served = with_sut().listen(desk.path("socket")).start()?;
    exercise(Bench::connect(desk.path("socket"))?)
}

#[test]
fn a_wrong_type_or_direction_fails_when_the_handle_is_made() -> Result<()> {
    let bench = alone().start()?;
    for (refused, why) in [
        (reason(bench.tx_param::<f64>("LOOP_1")), Reason::WrongType),
        (reason(bench.tx_param::<i32>("EGT")), Reason::WrongType),
        (reason(bench.tx_param::<f32>("AIRSPEED")), Reason::WrongType),
        (reason(bench.tx_param::<i16>("ALTITUDE")), Reason::WrongType),
        (reason(bench.tx_param::<i32>("HEARTBEAT")), Reason::WrongType),
        (reason(bench.tx_param::<String>("N1")), Reason::WrongType),
        (reason(bench.tx_message("N1")), Reason::WrongType),
        (reason(bench.rx_param::<f64>("N1")), Reason::WrongDirection),
        (reason(bench.tx_message("ALARMS")), Reason::WrongDirection),
        (reason(bench.tx_link("vl:200")), Reason::WrongDirection),
        (reason(bench.tx_bus("WARN1")), Reason::WrongDirection),
        (reason(bench.rx_bus("ADC1")), Reason::WrongDirection),
        (reason(bench.sut("FMS")), Reason::Unknown),
        (reason(alone().stand_in(|wiring| Ok(Broken(wiring.output("N1")?))).start()), Reason::WrongDirection),
    ] {
        assert_eq!(refused, why);
    }
    bench.tx_param::<i32>("ALTITUDE")?.set(-1000)?;
    bench.tx_param::<f64>("ALTITUDE")?.set(0.5)
}

#[test]
fn get_gives_only_a_value_that_can_be_trusted() -> Result<()> {
    let bench = alone().start()?;
    let egt = bench.tx_param::<f64>("EGT")?;
    assert!(egt.get().is_err() && egt.read()?.is_none());
    egt.set(20.3)?;
    bench.wait(ms(20))?;
    assert_eq!(egt.get()?, 20.5);
    egt.set_status(Status::Ncd)?;
    bench.wait(ms(20))?;
    assert!(egt.get().is_err());
    assert_eq!(
        egt.read()?.map(|reading| (reading.value, reading.status, reading.fresh)),
        Some((Some(20.5), Status::Ncd, true))
    );
    Ok(())
}

#[test]
fn changes_given_together_happen_all_or_not_at_all() -> Result<()> {
    let bench = alone().start()?;
    let (n1, egt) = (bench.tx_param::<f64>("N1")?, bench.tx_param::<f64>("EGT")?);
    assert_eq!(reason(bench.together(|| n1.set(50.0).and(egt.set(9999.0)))), Reason::OutOfRange);
    assert_eq!(reason(bench.together(|| n1.set(50.0).and(bench.wait(ms(1))))), Reason::Unsupported);
    bench.expect("N1 == 0").holds_for(ms(100)).map(drop)
}

#[test]
fn a_fault_ends_with_its_guard_in_a_panic() -> Result<()> {
    let bench = alone().start()?;
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        let _stop = bench.tx_bus("AFDX1").unwrap().stop().inject().unwrap();
        assert_eq!(bench.faults().unwrap().len(), 0, "this panic is the test");
    }));
    assert!(panicked.is_err());
    assert_eq!(bench.faults()?, []);
    bench.expect("not LOOP_1").holds_for(ms(100)).map(drop)
}

#[test]
fn finish_fails_unless_the_verdict_is_pass() {
    let verdict = |test: fn(&Bench) -> Result<()>| {
        let bench = with_sut().start().unwrap();
        let _ignored_by_a_careless_test = test(&bench);
        match bench.finish() {
            Ok(report) => (true, report.verdict),
            Err(Error::Verdict(report)) => (false, report.verdict),
            Err(other) => panic!("{other}"),
        }
    };
    assert_eq!(verdict(|bench| bench.wait_until("not ENG_FIRE", ms(100))), (false, Verdict::None));
    assert_eq!(verdict(|bench| bench.always("not ENG_FIRE")), (true, Verdict::Pass));
    assert_eq!(verdict(|bench| bench.always("ENG_FIRE")), (false, Verdict::Fail));
    assert_eq!(verdict(|bench| bench.expect("ENG_FIRE").within(ms(100)).map(drop)), (false, Verdict::Fail));
    let guard_dropped_at_once = |bench: &Bench| {
        let _ = bench.tx_bus("AFDX1")?.stop().inject()?;
        bench.expect("not ENG_FIRE").holds_for(ms(100)).map(drop)
    };
    assert_eq!(verdict(guard_dropped_at_once), (false, Verdict::Inconclusive));
    let misspelt =
        |bench: &Bench| bench.always("not ENG_FIRE").and(bench.expect("ENG_FRIE").within(ms(100)).map(drop));
    assert_eq!(verdict(misspelt), (false, Verdict::Error));
}

/// Sets its output out of range after a second.
struct Broken(Output<f64>);

impl Equipment for Broken {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        io.set(&self.0, io.now().as_secs() as f64 * 1e9);
        Ok(())
    }
}

#[test]
fn a_stand_in_that_fails_is_the_benchs_error() -> Result<()> {
    let icd = format!("{ICD}param.LEVEL = {{ type = 'uint', bits = [12, 15] }}");
    let bench = Bench::builder()
        .icd_text("icd", &icd)
        .stand_in(|wiring| Ok(Broken(wiring.output("LEVEL")?)))
        .start()?;
    let is_its_doing = |error| matches!(error, Error::Bench(failure) if failure.part == Part::StandIn);
    assert!(bench.expect("LEVEL == 0").holds_for(ms(2_000)).is_err_and(is_its_doing));
    assert!(bench.finish().is_err_and(is_its_doing));
    Ok(())
}
