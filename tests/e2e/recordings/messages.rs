//! The messages of a recording, from the library.

use std::ops::ControlFlow;

use avbus::Value;
use avbus::recordings::{Capture, Entry};
use avbus_tests::MS;

use super::flown;
use crate::{alone, ms};

#[test]
fn each_message_comes_once_and_in_order_whichever_network_carried_it() {
    let desk = flown(
        "inject --drop ENGINE --network A --for 100ms
         inject --drop ENGINE --network B --after 200ms --for 100ms
         wait 400ms",
    );
    let recording = alone().open(desk.path("flight.pcapng")).unwrap();
    let icd = recording.icd().clone();
    let heartbeat = icd.param("HEARTBEAT").unwrap();
    let (mut times, mut beats, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    let summary = recording.read(|entry| {
        match entry {
            Entry::Message { id, time, payload } => {
                times.push(time);
                beats.extend(icd[heartbeat].decode(payload).0.filter(|_| id == heartbeat.0));
            }
            Entry::FaultStarted { time, .. } | Entry::FaultEnded { time, .. } => faults.push(time / MS),
            _ => {}
        }
        ControlFlow::Continue(())
    });
    assert!(times.is_sorted() && !summary.unwrap().is_damaged);
    assert_eq!(beats, Vec::from_iter((0..25).map(Value::Int)));
    assert_eq!(faults, [0, 100, 200, 300]);
}

#[test]
fn a_range_has_its_start_and_not_its_end() {
    let desk = flown("wait 1s");
    let recording = alone().open(Capture::from(desk.path("flight.pcapng")).range(ms(100)..ms(250))).unwrap();
    let (altitude, mut times) = (recording.icd().param("ALTITUDE").unwrap(), Vec::new());
    let read = recording.read(|entry| {
        if let Entry::Message { id, time, .. } = entry {
            times.extend((id == altitude.0).then_some(time));
        }
        ControlFlow::Continue(())
    });
    assert_eq!((times, read.unwrap().duration), (vec![100 * MS, 150 * MS, 200 * MS], 250 * MS));
}
