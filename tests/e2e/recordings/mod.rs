//! Decoding, plotting and replaying captures, and the ways to record one.

mod messages;

use avbus_tests::process::Desk;

use crate::desk;

/// A desk with `flight.pcapng`, which is what a bench with no SUT sent during a scenario.
fn flown(scenario: &str) -> Desk {
    let desk = desk();
    desk.write("flight.scenario", scenario);
    desk.run("run flight.scenario --icd fws.toml --record flight.pcapng").expect(1);
    desk
}
