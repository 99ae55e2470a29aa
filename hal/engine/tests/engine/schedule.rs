use std::time::Duration;

use avbus_engine::{Command, Departure, Effect, FaultSpec, Reply, Waveform};
use avbus_icd::{Reason, Value};

use crate::*;

/// ENGINE takes every slot of its VL.
fn saturated() -> Rig {
    Rig::new(&FWS.replace("period = \"16ms\"", "period = \"4ms\""))
}

fn least_gap(times: &[Nanos]) -> Nanos {
    times.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap()
}

#[test]
fn waking_a_little_late_every_time_adds_up_to_no_drift() {
    let mut rig = saturated();
    rig.run_late(10_000 * MS, 80_000);
    let times = rig.departures(101);
    assert_eq!(times.len(), 2500);
    assert!(
        times.iter().enumerate().all(|(turn, time)| time.abs_diff(times[0] + 4 * MS * turn as u64) <= 80_000)
    );
    assert_eq!(rig.status().schedule.missed, 0);
}

#[test]
fn any_stall_is_followed_by_no_burst_and_then_by_fresh_values_on_the_old_grid() {
    for (stall, during_send) in
        (1..80).chain([2_007]).flat_map(|halves| [(halves * MS / 2, false), (halves * MS / 2, true)])
    {
        let mut rig = saturated();
        let waveform = Waveform::ramp(0.0, 100.0, Duration::from_secs(2));
        rig.ask(Command::Stimulate { target: "N1".into(), waveform, wait: false });
        rig.run(101 * MS);
        if during_send {
            rig.send_stall = stall;
        } else {
            rig.wake(101 * MS + 250_000 + stall);
        }
        rig.run(2_000 * MS);

        let times = rig.departures(101);
        assert!(least_gap(&times) >= 4 * MS - 500_000, "{stall}");
        let last = rig.sent.iter().rfind(|sent| sent.bus == AFDX1 && sent.bytes[5] == 101).unwrap();
        assert_eq!((last.at, &last.bytes[50..54]), (1_997_250_000, &99.8625f32.to_be_bytes()[..]), "{stall}");
        let schedule = rig.status().schedule;
        assert!(schedule.missed >= 500 - times.len() as u64 && schedule.worst >= stall, "{schedule:?}");
    }
}

#[test]
fn a_driver_gets_its_words_ahead_and_commands_wait_for_the_longest_lead() {
    let mut rig = Rig::with_ports(FWS, |bus, port| port.lead = if bus == ADC1 { 20 * MS } else { 0 });
    rig.run(1000 * MS);
    let set = |path: &str| Command::Set { target: path.into(), value: Some(Value::Int(100)), status: None };
    assert_eq!(
        [rig.ask(set("N1")), rig.ask(set("ALTITUDE"))],
        [Reply::Done(1020 * MS), Reply::Done(1020 * MS)]
    );
    rig.run(1200 * MS);

    assert!(rig.sent.iter().all(|sent| sent.time - sent.at == if sent.bus == ADC1 { 20 * MS } else { 0 }));
    let new_altitude = 0x6003_20C1u32 & 0x7FFF_FFFF;
    for sent in &rig.sent {
        let is_new = match (sent.bus, &sent.bytes[..]) {
            (ADC1, &[a, b, c, 0xC1]) => u32::from_be_bytes([a & 0x7F, b, c, 0xC1]) == new_altitude,
            (AFDX1, frame) if frame[5] == 101 => frame[50..54] == 100f32.to_be_bytes(),
            _ => continue,
        };
        assert_eq!(is_new, sent.time >= 1020 * MS, "at {}", sent.time);
    }
}

#[test]
fn a_fault_that_the_driver_cannot_make_is_refused_with_its_reason() {
    let mut rig = Rig::with_ports(FWS, |bus, port| {
        port.refuses.extend((bus == ADC1).then(|| ("drop", "it is read-only".into())))
    });
    let refusal = rig.try_ask(Command::Inject(FaultSpec::new("FWS".into(), Effect::Drop))).unwrap_err();
    assert_eq!(
        (refusal.reason, &*refusal.message),
        (Reason::Unsupported, "test cannot do `drop`: it is read-only")
    );
    rig.ask(Command::Inject(FaultSpec::new("AFDX1".into(), Effect::Drop)));
}

#[test]
fn a_full_send_queue_is_an_error_and_not_a_loss() {
    let mut rig = Rig::new(FWS);
    let send = || Command::Send { target: "MAINTENANCE".into(), hex: Some("01".into()), to: None };
    let accepted = (0..2000).take_while(|_| rig.try_ask(send()).is_ok()).count();
    assert_eq!(accepted, 1024);
    rig.run(20_000 * MS);
    assert_eq!(rig.departures(102).len(), accepted);
    assert!(rig.try_ask(send()).is_ok());
}

#[test]
fn steady_traffic_allocates_nothing() {
    let mut rig = Rig::new(FWS);
    let waveform = Waveform::sine(50.0, 5.0, Duration::from_secs(1));
    rig.ask(Command::Stimulate { target: "N1".into(), waveform, wait: false });
    rig.ask(Command::Inject(FaultSpec::new("EGT".into(), Effect::Force(Value::Int(5)))));
    rig.check("ENG_FIRE and N1 > 0", Window::Always);
    let frames: Vec<_> = (1..=255).map(|number| alarms(number, true)).collect();
    let mut frames = (1..).zip(frames.iter().cycle());

    let mut run_one_second = || {
        for (turn, frame) in frames.by_ref().take(1000) {
            rig.now = turn * MS;
            rig.receive(AFDX1, 0, frame);
            rig.engine.observe(rig.now, rig.now);
            rig.engine.transmit(rig.now, |_, _| Departure { time: turn * MS, dropped: [0, 0] });
            assert!(rig.engine.events().all(|(_, owner, _)| owner.is_none()));
        }
    };
    (0..20).for_each(|_| run_one_second());
    assert_eq!(allocation_counter::measure(run_one_second).count_total, 0);
}
