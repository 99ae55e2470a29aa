//! Handles that are generated from an ICD.

pub mod compiler;
mod names;

use avbus::{Error, Message, Reason, Result, Role, Rx};

use crate::*;

avbus::handles!(mod fws = "examples/fws.toml");

#[test]
fn a_tree_drives_and_checks_the_sut() -> Result<()> {
    let bench = fws::builder().stand_in(FlightWarning::new).start()?;
    let fws = fws::bind(&bench)?;
    fws.afdx1.engine.mode.set(fws::Mode::Run)?;
    fws.afdx1.fire.loop_1.set(true)?;
    fws.afdx1.fire.loop_2.set(true)?;
    fws.afdx1.fire.loop_3.set(true)?;
    fws.afdx1.fire.loop_4.set(true)?;
    fws.afdx1.alarms.eng_fire.expect(true).within(ms(1000))?;
    assert_eq!(fws.afdx1.engine.mode.get()?, fws::afdx1::engine::Mode::Run);

    let _silence = fws.afdx1.vl_100.stop().inject()?;
    fws.afdx1.alarms.detection_lost.expect(true).within(ms(200))?;
    bench.finish().map(drop)
}

#[test]
fn a_node_has_the_faults_of_its_bus_type_and_is_a_plain_handle_too() -> Result<()> {
    fn path(message: &Message<Rx>) -> String {
        message.path().into()
    }
    let bench = alone().start()?;
    let fws = fws::bind(&bench)?;
    let faults = [fws.stop(), fws.adc1.parity(), fws.afdx1.fire.sn_jump(2), fws.afdx1.vl_101.fcs()];
    let done =
        faults.into_iter().map(|fault| Ok(fault.inject()?.report()?.what)).collect::<Result<Vec<_>>>()?;
    assert_eq!(done, ["stop FWS", "parity FWS/ADC1", "sn-jump FWS/AFDX1/FIRE=2", "fcs FWS/AFDX1/vl:101"]);

    let alarms = fws.afdx1.alarms.clone();
    assert_eq!(std::thread::spawn(move || path(&alarms)).join().unwrap(), "FWS/AFDX1/ALARMS");
    Ok(())
}

#[test]
fn a_bench_with_another_icd_or_role_is_refused() -> Result<()> {
    let edited = |from, to| Bench::builder().icd_text("fws.toml", &fws::ICD.replace(from, to));
    for (builder, why) in [
        (edited("resolution = 0.5", "resolution = 0.25"), "runs another ICD of FWS"),
        (edited("\"FWS\"", "\"EEC\""), "has no such SUT"),
        (fws::builder().role(Role::Sut), "the bench plays it"),
    ] {
        let error = fws::bind(&builder.start()?).err().unwrap();
        assert!(matches!(&error, Error::Refused(refusal) if refusal.message.contains(why)), "{error}");
    }
    fws::bind(&edited("\n", "\r\n").start()?).map(drop)
}

#[test]
fn a_tree_finds_its_sut_among_others_that_share_its_bus() -> Result<()> {
    let other = "format = 1\nsut = 'FDU'\n[bus.NET]\ntype = 'afdx'
        vl.100 = { direction = 'from-sut', bag = '8ms', lmax = 128, equipment = 0x0101 }
        [bus.NET.message.LOOPS]\nvl = 100\nport = 'sampling'\nudp = [10000, 20000]\nsize = 12
        param.LAST = { type = 'bool', byte = 8, bit = 3, status_byte = 4 }";
    let builder = Bench::builder().icd_text("fdu.toml", other).icd_text("fws.toml", fws::ICD);
    let bench = builder.port("NET", "virtual:one").port("AFDX1", "virtual:one").start()?;
    let fws = fws::bind(&bench)?;
    fws.afdx1.engine.n1.set(85.5)?;
    bench.expect("N1 == 85.5").within(ms(50))?;
    // That one is the other SUT's to send.
    let refused = fws.afdx1.fire.loop_4.set(true);
    assert!(matches!(refused, Err(Error::Refused(refusal)) if refusal.reason == Reason::WrongDirection));
    assert_eq!(fws.afdx1.fire.loop_4.path(), "FWS/AFDX1/FIRE/LOOP_4");
    Ok(())
}

#[test]
fn a_tree_binds_to_a_bench_in_another_process() -> Result<()> {
    let desk = desk();
    let _serve = desk.serve("--icd fws.toml");
    let bench = Bench::connect(desk.path("bench.sock"))?;
    let mode = fws::bind(&bench)?.afdx1.engine.mode.clone();
    mode.set(fws::Mode::Start)?;
    mode.expect(fws::Mode::Start).within(ms(10_000))?;
    desk.run("get MODE").expect(0).prints("MODE = START");
    Ok(())
}
