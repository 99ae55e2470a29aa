//! Handles that are generated from an ICD.

use avbus::Result;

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
