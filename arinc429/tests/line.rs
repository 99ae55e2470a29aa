//! Waveforms, written out by hand or made at random, through the symbols and the decoder.

use avbus_arinc429::{Decoder, Edge, Flaws, Level, LineError, Pacer, Signal, Speed, Symbols, Word};
use proptest::{prelude::*, test_runner::RngSeed};

/// Label 203, 1,980 ft, from a recording.
const ALTITUDE: Word = Word::from_wire(0x603D_E0C1);
/// The same by hand: the label's top bit first, then bit 9 onwards.
const WAVE: &str = "+.-.-.-.-.-.+.+.-.-.-.-.-.+.+.+.+.-.+.+.+.+.-.-.-.-.-.-.-.+.+.-.";

fn speed(rate: u32) -> Speed {
    Speed(rate.try_into().unwrap())
}

fn flawed(word: Word, change: impl FnOnce(&mut Flaws)) -> Signal {
    let mut signal = Signal::from(word);
    change(&mut signal.flaws);
    signal
}

fn wave(signal: &Signal) -> String {
    Symbols::new(signal).levels().map(|level| ['.', '-', '+', '!'][level as usize]).collect()
}

/// The edges of a waveform that starts at `start`. Each pulse is `shave` shorter, as slopes make it.
fn edges(wave: &str, start: u64, half_bit: u32, shave: u64) -> Vec<(u64, Level)> {
    let level = |symbol| Level::from_pins(".-+!".find(symbol).unwrap() as u32);
    let changes = (0..).zip(wave.chars().zip(['.'].into_iter().chain(wave.chars())));
    let edge = |(at, (symbol, _)): (u64, _)| {
        (start + at * u64::from(half_bit) + if symbol == '.' { 0 } else { shave }, level(symbol))
    };
    changes.filter(|(_, (symbol, before))| symbol != before).map(edge).collect()
}

/// What a decoder makes of edges in nanoseconds. It is also told the time every `poll` microseconds.
fn decode(line: Speed, edges: &[(u64, Level)], poll: u64) -> Vec<(u32, Signal)> {
    let (mut decoder, mut words) = (Decoder::new(line), Vec::new());
    let mut sink = |time, signal| words.push((time, signal));
    for batch in edges.chunk_by(|a, b| a.0 / 1000 / poll == b.0 / 1000 / poll) {
        let now = batch[0].0 / 1000 / poll * poll;
        decoder.idle(now as u32, &mut sink);
        let batch: Vec<_> =
            batch.iter().map(|&(time, level)| Edge::new((time / 1000) as u32, level)).collect();
        decoder.edges(&batch, now as u32, &mut sink);
        decoder.idle((now + poll - 1) as u32, &mut sink);
    }
    decoder.idle((edges[edges.len() - 1].0 / 1000 + 100_000) as u32, &mut sink);
    assert_eq!(decoder.pending_since(), None);
    words
}

/// What a decoder makes of a waveform, which must not depend on how often it is asked.
fn seen(wave: &str) -> Vec<Signal> {
    let [often, seldom] = [7, 5000].map(|poll| decode(Speed::HIGH, &edges(wave, 0, 5000, 0), poll));
    assert_eq!(often, seldom);
    often.into_iter().map(|(_, signal)| signal).collect()
}

#[test]
fn each_flaw_has_its_waveform_and_its_error() {
    type Change = fn(&mut Flaws);
    let cases: [(Change, String, _); 7] = [
        (|_| (), WAVE.into(), None),
        (|flaws| flaws.length = Some(31), WAVE[..62].into(), Some(LineError::Short)),
        (|flaws| (flaws.length, flaws.extra) = (Some(34), 2), format!("{WAVE}-.+."), Some(LineError::Long)),
        (|flaws| flaws.unreturned = Some(1), format!("++{}", &WAVE[2..]), Some(LineError::Coding)),
        (|flaws| flaws.unreturned = Some(2), format!("+.--{}", &WAVE[4..]), Some(LineError::Coding)),
        (|flaws| flaws.unreturned = Some(32), format!("{}--.", &WAVE[..62]), Some(LineError::Coding)),
        (|flaws| flaws.missing = Some(2), format!("+...{}", &WAVE[4..]), Some(LineError::MissingPulse)),
    ];
    for (change, expected, error) in cases {
        let signal = flawed(ALTITUDE, change);
        assert_eq!(wave(&signal), expected);
        assert_eq!(seen(&expected), [signal]);
        assert_eq!(signal.error(Speed::HIGH), error);
    }
}

#[test]
fn gaps_and_stuck_lines() {
    let errors =
        |wave: String| -> Vec<_> { seen(&wave).iter().map(|signal| signal.error(Speed::HIGH)).collect() };
    let pair = |gap: usize| format!("{WAVE}{}{WAVE}", "..".repeat(gap));
    assert_eq!(errors(pair(4)), [None, None]);
    for gap in 1..4 {
        assert_eq!(
            seen(&pair(gap)),
            [ALTITUDE.into(), flawed(ALTITUDE, |flaws| flaws.gap = Some(gap as u8))]
        );
        assert_eq!(errors(pair(gap)), [None, Some(LineError::Gap)]);
    }
    assert_eq!(
        seen(&pair(0)),
        [flawed(ALTITUDE, |flaws| (flaws.length, flaws.extra) = (Some(64), 0x603D_E0C1))]
    );

    let stuck = wave(&flawed(ALTITUDE, |flaws| flaws.stuck = Some(Level::High)));
    assert_eq!(stuck, "+".repeat(64) + ".");
    assert_eq!(errors(format!("{WAVE}........{stuck}.......{WAVE}")), [None, Some(LineError::Stuck), None]);
    assert_eq!(errors("-".repeat(9999)), [Some(LineError::Stuck)]);
    assert_eq!(errors(WAVE.replacen("+.+", "+.!", 1)), [Some(LineError::Coding)]);
}

#[test]
fn a_word_at_the_wrong_speed_still_gives_its_bits() {
    for (line, rate) in [(100_000, 12_500), (12_500, 100_000), (100_000, 50_000), (100_000, 125_000)] {
        let words = decode(speed(line), &edges(WAVE, 0, 500_000_000 / rate, 0), 1000);
        assert_eq!(words, [(0, flawed(ALTITUDE, |flaws| flaws.speed = Some(speed(rate))))]);
        assert_eq!(words[0].1.error(speed(line)), Some(LineError::Speed));
    }
}

#[test]
fn a_packet_has_its_flaws_after_the_word() {
    assert!(Signal::from(ALTITUDE).to_bytes().eq([0x60, 0x3D, 0xE0, 0xC1]));
    let flaws = Flaws {
        length: Some(33),
        extra: 1,
        gap: Some(0),
        speed: Some(Speed::LOW),
        unreturned: Some(7),
        missing: Some(9),
        stuck: Some(Level::High),
    };
    let (signal, packet) =
        (Signal { word: ALTITUDE, flaws }, *b"\x60\x3D\xE0\xC1\0\0\0\x01\0\0\x30\xD4\x21\0\x07\x09\x02");
    assert!(signal.to_bytes().eq(packet));
    assert_eq!(Signal::from_bytes(&packet), Some(signal));
    assert_eq!([3, 5, 16].map(|cut| Signal::from_bytes(&packet[..cut])), [None; 3]);
}

fn signals() -> impl Strategy<Value = Signal> {
    (any::<u64>(), 0..6, 2..32u8, 3..=64u8).prop_map(|(bits, kind, bit, length)| {
        let bits = match kind {
            0 => bits & u64::MAX >> (64 - length),
            1 => u64::from(bits as u32 & !(1 << (bit - 1))),
            _ => u64::from(bits as u32),
        };
        flawed(Word::from_wire(bits as u32), |flaws| match kind {
            0 if length != 32 => (flaws.length, flaws.extra) = (Some(length), (bits >> 32) as u32),
            1 => flaws.missing = Some(bit),
            2 => flaws.unreturned = Some(bit),
            _ => {}
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// Off the microsecond grid, across a wrap of the clock, at the edges of the rate's tolerance, with slopes.
    #[test]
    fn a_saturated_line_is_read_as_it_was_sent(
        sent in prop::collection::vec(signals(), 1..12),
        (line, rate) in prop::sample::select(&[(100_000, 99_000), (100_000, 101_000), (12_500, 12_000), (12_500, 14_500), (50_000, 50_000)]),
        (offset, poll, shave) in (0..2_000_000u64, 3..2000u64, 0..=10u32),
    ) {
        let (mut pacer, mut all, mut expected) = (Pacer::default(), Vec::new(), Vec::new());
        let half_bit = speed(rate).half_bit_nanos();
        let shave = u64::from(half_bit * shave / 100);
        for signal in sent {
            let start = pacer.take((1000 << 32) - offset, &signal, speed(rate));
            all.extend(edges(&wave(&signal), start, half_bit, shave));
            expected.push((((start + shave) / 1000) as u32, signal));
        }
        prop_assert_eq!(decode(speed(line), &all, poll), expected);
    }

    #[test]
    fn noise_makes_no_good_word_and_no_panic(
        noise in prop::collection::vec((prop_oneof![0..20_000u64, 0..400_000u64, 0..1u64 << 42], 0..4u32), 1..200),
    ) {
        let mut time = 0;
        let mut edge = |(step, pins)| { time += step; (time, Level::from_pins(pins)) };
        let all: Vec<_> = noise.into_iter().map(&mut edge).collect();
        for (_, signal) in decode(Speed::HIGH, &all, 1 << 28) {
            prop_assert!(signal.error(Speed::HIGH).is_some());
        }
    }
}
