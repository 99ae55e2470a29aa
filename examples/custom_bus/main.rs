//! A bus type from outside avbus: discrete and analogue wires, with a fault of their own.
//!
//! With no arguments this runs a test through generated handles. With any, it is a `busctl` that knows the bus type:
//!
//! ```sh
//! cargo run --example custom_bus
//! cargo run --example custom_bus -- list --icd examples/custom_bus/gear.toml
//! ```

mod protocol;
mod schema;

use std::{ops::Deref, process::ExitCode, time::Duration};

use avbus::{Bench, Equipment, Fault, Input, Io, Message, Output, Report, Result, Tx, Wiring, icd};

use crate::schema::Wires;

include!(concat!(env!("OUT_DIR"), "/gear.rs"));

/// Adds the faults of `wires` to the generated handles on such buses, and to no others.
pub struct Wired<H>(H);

impl Wired<Message<Tx>> {
    /// A fault by which the wire at one pin of this connector is broken.
    pub fn open_circuit(&self, pin: u8) -> Fault {
        self.custom_fault("open-circuit", Some(&pin.to_string()))
    }
}

impl<H> From<H> for Wired<H> {
    fn from(handle: H) -> Self {
        Self(handle)
    }
}

impl<H> Deref for Wired<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.0
    }
}

/// Stands in for the SUT.
struct GearUnit {
    lever: Input<gear::Lever>,
    pressure: Input<f64>,
    gear_down: Output<bool>,
    sensor_fault: Output<bool>,
}

impl GearUnit {
    fn new(wiring: &mut Wiring<'_>) -> Result<Self> {
        Ok(Self {
            lever: wiring.input("LEVER")?,
            pressure: wiring.input("PRESSURE")?,
            gear_down: wiring.output("GEAR_DOWN")?,
            sensor_fault: wiring.output("SENSOR_FAULT")?,
        })
    }
}

impl Equipment for GearUnit {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        let pressure = io.get(&self.pressure).filter(|&psi| psi >= 0.0);
        let is_lowered = io.get(&self.lever) == Some(gear::Lever::Down);
        io.set(&self.gear_down, is_lowered && pressure.is_some_and(|psi| psi > 2500.0));
        io.set(&self.sensor_fault, pressure.is_none());
        Ok(())
    }
}

fn a_broken_wire_lights_the_fault_lamp() -> Result<Report> {
    let soon = Duration::from_millis(50);
    let bench = gear::builder().bus_type(Wires).stand_in(GearUnit::new).start()?;
    let gear = gear::bind(&bench)?;
    let (sensors, lamps) = (&gear.sensors.j1, &gear.lamps.j2);

    sensors.pressure.set(3000.0)?;
    sensors.lever.set(gear::Lever::Down)?;
    lamps.gear_down.expect(true).within(soon)?;
    lamps.sensor_fault.expect(false).holds_for(soon)?;

    let broken = sensors.open_circuit(2).inject()?;
    lamps.sensor_fault.expect(true).within(soon)?;
    drop(broken);
    lamps.sensor_fault.expect(false).within(soon)?;
    bench.finish()
}

fn main() -> Result<ExitCode> {
    if std::env::args_os().len() > 1 {
        return Ok(busctl::main(Bench::builder().bus_type(Wires)));
    }
    println!("{}", a_broken_wire_lights_the_fault_lamp()?);
    Ok(ExitCode::SUCCESS)
}

#[test]
fn the_example_passes() -> Result<()> {
    a_broken_wire_lights_the_fault_lamp().map(drop)
}
