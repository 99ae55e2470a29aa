//! Every channel as busy as a line can be.

use avbus_tests::MS;
use avbus_tests::capture::Capture;
use avbus_tests::icd::saturating_words;
use avbus_tests::pico::{IMAGE, Pico};
use avbus_tests::scope::{bursts, pulses, trace};

use crate::*;

const SLOT: u64 = 360_000;
const TWO_SECONDS_OF_WORDS: usize = 5_555;

/// How much RAM the linker has given out.
fn static_ram() -> u64 {
    let file =
        std::fs::read(IMAGE.replace("avbus-bridge.uf2", "pico/target/thumbv6m-none-eabi/release/avbus-pico"))
            .unwrap();
    let segments =
        elf::ElfBytes::<elf::endian::LittleEndian>::minimal_parse(&file).unwrap().segments().unwrap();
    segments
        .iter()
        .filter_map(|segment| (segment.p_vaddr + segment.p_memsz).checked_sub(0x2000_0000))
        .max()
        .unwrap()
}

#[test]
#[ignore = "needs the firmware and node"]
fn all_channels_run_saturated_for_two_seconds_with_no_loss() {
    let desk = desk();
    wire_up(&desk, &["'high'"; 4], &saturating_words());
    desk.write("test.scenario", "expect IN3/M25/N >= 0 --for 2020ms\nstatus");

    let mut pico = Pico::start(&desk, IMAGE);
    let mut busy = Vec::new();
    let arguments = "run test.scenario --bench bench.toml --record out.pcapng";
    let ran = pico.busctl_with(arguments, |pico, _| busy.push((pico.now(), pico.number("busy")))).expect(0);
    assert!(!ran.prints(" 0 over 1 ms, 0 messages left out").stdout.contains("DROPPED is"));
    pico.idle(15 * MS);

    let (scope, capture) = (pico.scope(), Capture::read(&desk.path("out.pcapng")));
    let (mut worst_start, mut worst_stamp) = (0, 0);
    for channel in 0..4 {
        let (sent, received) = (capture.on(&format!("OUT{channel}")), capture.on(&format!("IN{channel}")));
        assert!(received.len() >= TWO_SECONDS_OF_WORDS);
        assert!(sent.iter().zip(&received).all(|(sent, received)| sent.bytes == received.bytes));

        let (line, due) = (scope.line(channel), due_times(&pico.heard, channel));
        let words = bursts(&line, 20_000);
        assert_eq!(words.len(), sent.len());
        let mut free = 0;
        for ((word, record), due) in words.iter().zip(&sent).zip(due) {
            let start = word[0].0;
            assert_eq!(trace(word, 5_000), pulses(&format!("{:032b}", record.word().reverse_bits())));
            assert!(start >= free, "a gap is {} ns short", free - start);
            worst_start = worst_start.max(start.abs_diff(due.max(free)));
            free = start + SLOT;
        }
        assert!(words[TWO_SECONDS_OF_WORDS].first().unwrap().0 - words[0][0].0 < 2000 * MS);
        // Each word's end on the host's clock, against the pins.
        for (word, record) in words.iter().zip(&received) {
            let stamp = record.time - sent[0].time + words[0][0].0;
            worst_stamp = worst_stamp.max(stamp.abs_diff(word[0].0 + 320_000));
        }
    }
    assert!(worst_start <= PUNCTUAL && worst_stamp < 100_000, "{worst_start} {worst_stamp}");

    let (from, to) = (busy[busy.len() / 10], busy[busy.len() - 1]);
    let load = (to.1 - from.1) as f64 / (to.0 - from.0) as f64;
    let flash = std::fs::metadata(IMAGE).unwrap().len() / 2;
    println!(
        "saturated: CPU {:.0} % idle, flash {} KiB, RAM {} KiB static and {} KiB of stack, \
         words start within {worst_start} ns, stamps stay within {worst_stamp} ns",
        100.0 * (1.0 - load),
        flash / 1024,
        static_ram() / 1024,
        pico.number("stack") / 1024,
    );
    assert!(load < 0.75);
}
