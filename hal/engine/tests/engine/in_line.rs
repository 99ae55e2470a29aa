//! A bench in line: on ARINC 429 with ports that keep the time as a bridge does, and on AFDX.

use avbus_engine::{Effect, FaultSpec};

use crate::*;

const LINE: &str = "format = 1\nsut = 'S'\n[bus.ADC]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'high'
message.ALT = { label = '203', period = '50ms', param.FEET = { type = 'bnr', bits = [12, 29], resolution = 1 } }";
const LATENCY: Nanos = 7 * MS;

/// Label 203 with 1 ft, a label that the ICD lacks, and label 203 with bad parity.
const WORDS: [u32; 3] = [0xE000_08C1, 0x0000_0001, 0x6000_08C1];

/// Passes the words through, back to back, and returns each that leaves with its time.
fn forward(fault: Option<(&str, &str, Option<&str>)>) -> (Rig, Vec<(Nanos, u32)>) {
    let mut rig = Rig::with_buses(LINE, |_, setup| {
        let port = |lead| PortTraits { keeps_time: true, lead, lag: 2 * MS, ..setup.traits.clone() };
        (setup.traits, setup.inline) = (port(5 * MS), Some(("far".into(), port(0))));
    });
    if let Some((target, kind, argument)) = fault {
        let effect = Effect::Other { kind: kind.into(), argument: argument.map(Into::into) };
        rig.ask(Command::Inject(FaultSpec::new(target.into(), effect)));
    }
    for (time, word) in (0..).step_by(360_000).zip(WORDS) {
        rig.run(time);
        let (bytes, end) = (&word.to_be_bytes(), End::Aircraft);
        rig.engine.receive(Packet {
            time,
            duration: 0,
            bus: BusId(0),
            end,
            lane: 0,
            side: Side::Rx,
            damaged: false,
            bytes,
        });
    }
    rig.run(100 * MS);
    assert!(rig.sent.iter().all(|sent| sent.end == End::Sut && sent.at + 5 * MS <= sent.time));
    let word = |sent: &Sent| (sent.time - LATENCY, u32::from_be_bytes(sent.bytes[..].try_into().unwrap()));
    let words = rig.sent.iter().map(word).collect();
    (rig, words)
}

#[test]
fn words_keep_their_bits_and_their_spacing() {
    assert_eq!(forward(None).1, [(0, WORDS[0]), (360_000, WORDS[1]), (720_000, WORDS[2])]);
}

#[test]
fn a_value_is_changed_with_its_parity_and_a_bad_word_stays_bad() {
    let (mut rig, words) = forward(Some(("FEET", "bias", Some("2"))));
    assert_eq!(words, [(0, 0x6000_18C1), (360_000, WORDS[1]), (720_000, WORDS[2])]);
    assert_eq!(rig.read("FEET").value.and_then(|value| value.as_f64()), Some(3.0));
}

#[test]
fn only_a_fault_on_the_whole_bus_hits_what_the_icd_lacks() {
    assert_eq!(forward(Some(("ALT", "stop", None))).1, [(360_000, WORDS[1]), (720_000, WORDS[2])]);
    assert_eq!(forward(Some(("ADC", "stop", None))).1, []);
    assert_eq!(
        forward(Some(("S", "delay", Some("1ms")))).1,
        [(MS, WORDS[0]), (1_360_000, WORDS[1]), (1_720_000, WORDS[2])]
    );
}

fn between_two_ports(icd: &str) -> Rig {
    Rig::with_buses(icd, |id, setup| {
        setup.inline = (id == AFDX1).then(|| ("far".into(), setup.traits.clone()))
    })
}

fn arrive(rig: &mut Rig, time: Nanos, end: End, bytes: &[u8]) {
    let (bus, side) = (AFDX1, Side::Rx);
    rig.engine.receive(Packet { time, duration: 0, bus, end, lane: 0, side, damaged: false, bytes });
}

#[test]
fn a_glitch_within_a_window_counts_though_a_stall_forwards_it_after_the_end() {
    for stall in [MS / 2, 20 * MS] {
        let mut rig = between_two_ports(FWS);
        rig.check("not ENG_FIRE", Window::For(10 * MS));
        rig.run(MS);
        arrive(&mut rig, MS, End::Sut, &alarms(0, false));
        rig.run(10 * MS - 1);
        arrive(&mut rig, 10 * MS - 1, End::Sut, &alarms(1, true));
        rig.wake(10 * MS + stall);
        rig.run(40 * MS);
        let [outcome] = &rig.outcomes[..] else { panic!("{:?}", rig.outcomes) };
        assert!(outcome.verdict >= Verdict::Fail && outcome.seen.contains("ENG_FIRE = true"), "{outcome}");
    }
}

/// A message of three frames, with a CRC of all before it at its end.
const LONG: &str = "format = 1\nsut = 'S'\n[bus.NET]\ntype = 'afdx'
vl.1 = { direction = 'to-sut', bag = '1ms', lmax = 128, networks = 'A' }
[bus.NET.message.M]\nvl = 1\nport = 'queuing'\nudp = [1, 1]\nsize = 200\nperiod = '10ms'
param.EARLY = { type = 'u32', byte = 0, default = 1 }
param.LATE = { type = 'u32', byte = 100, default = 2 }
param.ASTRIDE = { type = 'u64', byte = 108 }
param.CRC = { type = 'u32', byte = 196, auto = { crc = 'CRC-32/MPEG-2', over = [0, 195] } }";

#[test]
fn a_message_of_several_frames_leaves_as_if_its_sender_had_those_values() {
    let frames = |rig: &Rig| Vec::from_iter(rig.sent.iter().map(|sent| (sent.time, sent.bytes.clone())));
    let (mut source, mut model, mut rig) = (Rig::new(LONG), Rig::new(LONG), between_two_ports(LONG));
    let bias = |param: &str| {
        Command::Inject(FaultSpec::new(
            param.into(),
            Effect::Other { kind: "bias".into(), argument: Some("5".into()) },
        ))
    };
    for (param, value) in [("EARLY", 6), ("LATE", 7)] {
        model.ask(Command::Set {
            target: param.into(),
            value: Some(avbus_icd::Value::Int(value)),
            status: None,
        });
        rig.ask(bias(param));
    }
    source.run(25 * MS);
    model.run(25 * MS);
    for (time, bytes) in frames(&source) {
        arrive(&mut rig, time, End::Aircraft, &bytes);
        rig.wake(time);
    }
    assert_eq!((frames(&rig).len(), frames(&rig)), (9, frames(&model)));
    assert!(rig.try_ask(bias("ASTRIDE")).unwrap_err().to_string().contains("on which ASTRIDE depends"));
}
