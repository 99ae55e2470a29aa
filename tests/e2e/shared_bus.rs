//! Buses of several SUTs on one medium.

use avbus::{Equipment, Input, Io, Output, Result};

use crate::*;

/// A display that reads the engine's N1 under another name, shows the warning system's alarm, and has an input
/// and an output of its own.
pub const DISPLAY: &str = "format = 1
sut = 'EFIS'
[bus.NET]
type = 'afdx'
vl.101 = { direction = 'to-sut', bag = '4ms', lmax = 256 }
vl.200 = { direction = 'to-sut', bag = '8ms', lmax = 128 }
vl.300 = { direction = 'to-sut', bag = '8ms', lmax = 64 }
vl.301 = { direction = 'from-sut', bag = '8ms', lmax = 64 }
[bus.NET.message.MOTOR]
vl = 101
port = 'sampling'
udp = [10001, 20001]
size = 24
param.SPEED = { type = 'f32', byte = 8, status_byte = 4, unit = '%', min = 0, max = 120 }
[bus.NET.message.ALARMS]
vl = 200
port = 'sampling'
udp = [11000, 21000]
size = 16
param.FIRE_ALARM = { type = 'bool', byte = 8, bit = 0, status_byte = 4 }
[bus.NET.message]
KNOB = { vl = 300, port = 'sampling', udp = [1, 1], size = 4, period = '8ms', param.DIM = { type = 'u32', byte = 0 } }
LAMP = { vl = 301, port = 'sampling', udp = [1, 1], size = 4, period = '8ms', param.LIT = { type = 'bool', byte = 0, bit = 0 } }
[bus.AIR]
type = 'arinc429'
direction = 'to-sut'
speed = 'high'
message.HEIGHT = { label = '203', param.FEET = { type = 'bnr', bits = [12, 29], unit = 'ft' } }
message.MACH = { label = '205', period = '50ms' }";

fn both(display: &str) -> Builder {
    let nets = alone().icd_text("efis.toml", display).port("AFDX1", "virtual:net").port("NET", "virtual:net");
    nets.port("ADC1", "virtual:air").port("AIR", "virtual:air")
}

#[test]
fn an_equal_link_or_label_is_sent_once_and_what_a_sut_sends_not_at_all() {
    let (report, capture) = play(
        both(DISPLAY),
        "set SPEED 50\nset FEET 1980\nexpect N1 == 50 and ALTITUDE == 1980 --within 1s\nwait 1s",
    );
    assert_eq!(report.verdict, avbus::Verdict::Pass);
    let names: Vec<_> = capture.interfaces.iter().map(|interface| &*interface.0).collect();
    assert_eq!(names, ["FWS/AFDX1:A", "FWS/AFDX1:B", "FWS/ADC1", "FWS/WARN1"]);
    let counts = [101, 200, 300]
        .map(|vl| capture.frames(vl, 'A').iter().filter(|frame| frame.time < 960_000_000).count());
    assert_eq!(counts, [60, 0, 120]);
    assert_eq!(
        [0o203, 0o205].map(|label| capture
            .words("ADC1", label)
            .iter()
            .filter(|word| word.time < 1_000_000_000)
            .count()),
        [20, 20]
    );

    let bench = both(DISPLAY).start().unwrap();
    assert!(bench.tx_param::<bool>("EFIS/NET/ALARMS/FIRE_ALARM").is_err());
    assert!(bench.tx_bus("EFIS/NET").and_then(|bus| bus.message("KNOB")).is_ok());
    let affected = bench.sut("EFIS").unwrap().stop().inject().unwrap().report().unwrap().affects;
    assert_eq!(affected, ["FWS/AFDX1/ENGINE", "EFIS/NET/KNOB", "FWS/ADC1/ALT", "EFIS/AIR/MACH"]);
}

struct Aircraft {
    fire: (Input<bool>, Output<bool>),
    lamp: (Input<bool>, Output<bool>),
}

impl Equipment for Aircraft {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        [&self.fire, &self.lamp]
            .into_iter()
            .for_each(|(input, output)| io.set(output, io.get(input) == Some(true)));
        Ok(())
    }
}

#[test]
fn one_sut_hears_another_and_the_recording_is_analysed_as_one_bus() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bench = both(DISPLAY).record(&file).stand_in(|wiring| {
        Ok(Aircraft {
            fire: (wiring.input("LOOP_1")?, wiring.output("ENG_FIRE")?),
            lamp: (wiring.input("FIRE_ALARM")?, wiring.output("LIT")?),
        })
    });
    let bench = bench.start()?;
    bench.expect("not LIT").holds_for(ms(200))?;
    bench.tx_param("LOOP_1")?.set(true)?;
    bench.expect("LIT and FIRE_ALARM").within(ms(80))?;
    bench.finish()?;
    assert_eq!(alone().icd_text("efis.toml", DISPLAY).analyze(&file)?.findings, []);
    let second_only = Bench::builder().icd_text("efis.toml", DISPLAY).analyze(&file)?;
    assert!(second_only.statistics.vls.iter().all(|vl| vl.bus.starts_with("EFIS/")));
    Ok(())
}

#[test]
fn definitions_that_disagree_are_refused() {
    for (old, new, why) in [
        ("bag = '4ms'", "bag = '2ms'", "they differ on the `bag` of VL 101"),
        ("200 = { direction = 'to-sut'", "200 = { direction = 'from-sut'", "both SUTs send VL 200"),
        ("size = 24", "size = 28", "the `size` of ENGINE or MOTOR"),
        ("size = 24", "size = 24\nperiod = '8ms'", "the `period` of ENGINE or MOTOR"),
        ("max = 120", "max = 120, resolution = 2", "N1 and SPEED in ENGINE or MOTOR are not alike"),
        ("'f32', byte = 8", "'f32', byte = 10", "N1 and SPEED"),
        ("type = 'afdx'", "type = 'afdx'\nspeed = '1G'", "the `speed` of the bus"),
        ("label = '203'", "label = '203', sdi = 1", "the `label and sdi` of HEIGHT"),
        (
            "speed = 'high'",
            "speed = 'low'",
            "FWS/ADC1 and EFIS/AIR have the same port, but they differ on the `speed`",
        ),
    ] {
        let refusal =
            both(&DISPLAY.replace(old, new)).start().err().unwrap_or_else(|| panic!("{new} is taken"));
        assert!(refusal.to_string().contains(why), "{refusal}");
    }
}
