//! Good and faulty words on the pins, and what the receiver makes of them.

use avbus_arinc429::{Signal, Speed};
use avbus_tests::MS;
use avbus_tests::capture::Capture;
use avbus_tests::pico::{IMAGE, Pico};
use avbus_tests::scope::{bursts, pulses, trace};

use crate::*;

const ALTITUDE: &str =
    "message.ALT = { label = '203', param.FEET = { type = 'bnr', bits = [12, 29], default = 1980 } }";
/// That word as an aircraft sent it, 0x603DE0C1: label, SDI, data, SSM and parity.
const GOOD: &str = "10000011 00 0001111011110000000 11 0";

/// A fault, its waveform, and what a receiver holds against it.
fn cases() -> Vec<(&'static str, String, Option<&'static str>)> {
    let good = pulses(GOOD);
    let patched = |half: usize, letter: &str| format!("{}{letter}{}", &good[..half], &good[half + 1..]);
    let after_gap =
        |bits: usize| pulses("00000000 00 0000000000000000000 00 1") + &"_".repeat(2 * bits + 1) + &good;
    vec![
        ("--force OUT?/ALT/FEET=1980", good.clone(), None),
        ("--parity OUT?", pulses("10000011 00 0001111011110000000 11 1"), Some("bad parity")),
        ("--label OUT?=204", pulses("10000100 00 0001111011110000000 11 1"), None),
        ("--sdi OUT?=1", pulses("10000011 10 0001111011110000000 11 1"), None),
        ("--swap-legs OUT?", pulses("01111100 11 1110000100001111111 00 1"), None),
        ("--bits OUT?=31", pulses("10000011 00 0001111011110000000 11"), Some("short word")),
        ("--bits OUT?=33", pulses("10000011 00 0001111011110000000 11 0 0"), Some("long word")),
        ("--bits OUT?=64", good.clone() + &"_L".repeat(32), Some("long word")),
        ("--gap OUT?=1", after_gap(1), Some("short gap")),
        ("--gap OUT?=3", after_gap(3), Some("short gap")),
        ("--gap OUT?=4", after_gap(4), None),
        ("--coding OUT?=1", patched(1, "H"), Some("coding error")),
        ("--coding OUT?=12", patched(23, "L"), Some("coding error")),
        ("--coding OUT?=32", good.clone() + "L", Some("coding error")),
        ("--missing-pulse OUT?=14", patched(26, "_"), Some("missing pulse")),
        ("--stuck OUT?=high", "H".repeat(64), Some("stuck line")),
        ("--stuck OUT?=low", "L".repeat(64), Some("stuck line")),
    ]
}

/// Sends one word on every channel for each fault, and returns the recording.
fn send_each(pico: &mut Pico<'_>, desk: &Desk, faults: &[&str]) -> Capture {
    let send = |fault| {
        let faults = ["0", "1"]
            .map(|n| format!("inject {} --count 1\nsend OUT{n}/ALT\n", str::replace(fault, '?', n)));
        faults.concat() + "wait 12ms\n"
    };
    desk.write("test.scenario", faults.iter().copied().map(send).collect::<String>() + "wait 40ms");
    let ran = pico.busctl("run test.scenario --bench bench.toml --record out.pcapng");
    ran.expect(1).prints("nothing was checked [emulated ports, no real SUT");
    Capture::read(&desk.path("out.pcapng"))
}

#[test]
#[ignore = "needs the firmware and node"]
fn each_fault_has_its_waveform_and_is_seen_as_the_right_error() {
    let (desk, cases) = (desk(), cases());
    wire_up(&desk, &["'high'", "'low'"], ALTITUDE);
    let mut pico = Pico::start(&desk, IMAGE);
    let capture = send_each(&mut pico, &desk, &Vec::from_iter(cases.iter().map(|case| case.0)));

    let scope = pico.scope();
    for (channel, speed, half_bit) in [(0, Speed::HIGH, 5_000), (1, Speed::LOW, 40_000)] {
        let (line, due) = (scope.line(channel), due_times(&pico.heard, channel));
        let (bursts, mut received) = (bursts(&line, 2 * MS), capture.on(&format!("IN{channel}")).into_iter());
        assert_eq!(bursts.len(), cases.len());
        for (burst, (fault, waveform, error)) in bursts.into_iter().zip(&cases) {
            let start = burst[0].0;
            assert_eq!(&trace(burst, half_bit), waveform, "{fault}");
            assert_eq!(scope.is_fast(channel, start), speed == Speed::HIGH);
            let off = due.iter().map(|due| due.abs_diff(start)).min().unwrap();
            assert!(off <= PUNCTUAL, "{fault} starts {off} ns off");

            let record = received.nth(fault.starts_with("--gap").into()).unwrap();
            let seen = Signal::from_bytes(&record.bytes).unwrap();
            assert_eq!(seen.error(speed).map(|error| error.name()), *error, "{fault}: {seen:?}");
            if !fault.starts_with("--stuck") {
                let word = &waveform[if fault.starts_with("--gap") { waveform.len() - 63 } else { 0 }..];
                let ones =
                    word.chars().step_by(2).enumerate().map(|(bit, level)| u64::from(level == 'H') << bit);
                assert_eq!(seen.bits(), ones.sum::<u64>(), "{fault}");
            }
        }
        assert_eq!(received.next(), None);
    }
    assert_eq!((scope.line(2), scope.line(3)), (vec![], vec![]));
}

#[test]
#[ignore = "needs the firmware and node"]
fn a_word_at_another_speed_is_measured_and_keeps_its_bits() {
    let desk = desk();
    wire_up(&desk, &["50000", "'low'"], ALTITUDE);
    let mut pico = Pico::start(&desk, IMAGE);
    let rates: [u64; 6] = [12_500, 50_000, 100_000, 125_000, 10_000, 62_500];
    let faults = rates.map(|rate| format!("--rate OUT?={rate}"));
    let capture = send_each(&mut pico, &desk, &faults.each_ref().map(String::as_str));

    let scope = pico.scope();
    for (channel, own) in [(0, 50_000), (1, 12_500)] {
        let (line, received) = (scope.line(channel), capture.on(&format!("IN{channel}")));
        let bursts = bursts(&line, 2 * MS);
        assert_eq!((bursts.len(), received.len()), (rates.len(), rates.len()));
        for ((burst, record), rate) in bursts.into_iter().zip(received).zip(rates) {
            assert_eq!(trace(burst, 500_000_000 / rate), pulses(GOOD));
            assert_eq!(scope.is_fast(channel, burst[0].0), own.max(rate) > 25_000);
            let measured = Signal::from_bytes(&record.bytes).unwrap().flaws.speed.map(|speed| speed.0.get());
            assert_eq!((record.word(), measured.is_some()), (0x603D_E0C1, rate != own));
            assert!(
                measured.is_none_or(|measured| rate.abs_diff(measured.into()) < rate / 100),
                "{measured:?}"
            );
        }
    }
}
