//! Decoding, plotting and replaying captures, and the ways to record one.

mod decode;
mod formats;
mod messages;
mod plots;
mod recorder;
mod replay;
mod replay_live;

use avbus_tests::process::Desk;

use crate::desk;

/// A desk with `flight.pcapng`, which is what a bench with no SUT sent during a scenario.
fn flown(scenario: &str) -> Desk {
    let desk = desk();
    desk.write("flight.scenario", scenario);
    desk.run("run flight.scenario --icd fws.toml --record flight.pcapng").expect(1);
    desk
}

/// The time and the rest of each row that `decode` gives.
fn rows(desk: &Desk, arguments: &str) -> Vec<(f64, String)> {
    let csv = desk.run(&format!("decode {arguments}")).expect(0).stdout;
    let rows = csv.strip_prefix("time,path,value,status\n").unwrap().lines();
    rows.map(|row| row.split_once(',').map(|(time, rest)| (time.parse().unwrap(), rest.into())).unwrap())
        .collect()
}

/// Only their values.
fn values(desk: &Desk, arguments: &str) -> Vec<String> {
    rows(desk, arguments).iter().map(|(_, rest)| rest.split(',').nth(1).unwrap().into()).collect()
}
