//! An ARINC 429 line that the bench sits in, with ports that keep the time as a bridge does.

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
