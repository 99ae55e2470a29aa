//! ARINC 429 on the virtual bus: the faults of a word, and values that take two.

use avbus::{Arinc429Part, Equipment, Fault, Input, Io, Output, Verdict};
use avbus_tests::MS;

use crate::*;

/// The packet of the first ALT word, at 1,980 ft, in hex. Without a fault it is 603de0c1.
fn first_altitude(faults: &str) -> String {
    let injects: String = faults.split(", ").map(|fault| format!("inject {fault}\n")).collect();
    hex::encode(&record(&format!("set ALTITUDE 1980\n{injects}wait 1ms")).on("ADC1")[0].bytes)
}

#[test]
fn a_fault_breaks_only_what_it_names() {
    for (faults, packet) in [
        ("--parity ALT", "e03de0c1"),
        ("--parity ALT, --parity ADC1", "e03de0c1"),
        ("--label ALT=204", "e03de021"),
        ("--parity ALT, --label ALT=204", "603de021"),
        ("--sdi ALT=2", "e03de2c1"),
        ("--swap-legs FWS", "9fc21f3e"),
        ("--bits ALT=32", "603de0c1"),
        ("--bits ALT=16", "0000e0c1 00000000 00000000 10 ff 00 00 00"),
        ("--rate ALT=low", "603de0c1 00000000 000030d4 20 ff 00 00 00"),
        ("--coding ALT=3, --missing-pulse ALT=9", "603de0c1 00000000 00000000 20 ff 03 09 00"),
        ("--stuck ALT=HIGH", "603de0c1 00000000 00000000 20 ff 00 00 02"),
    ] {
        assert_eq!(first_altitude(faults), packet.replace(' ', ""), "{faults}");
    }
}

#[test]
fn a_gap_follows_a_word_of_no_message_and_a_slow_word_holds_the_line() {
    let words = record("inject --gap ALT=2\nwait 1ms").on("ADC1");
    assert_eq!((words[0].word(), words[1].bytes[3], words[1].time), (0x8000_0000, 0xC1, 340_000));
    let words = record("inject --rate ALT=1000\nwait 40ms").on("ADC1");
    assert_eq!((words[0].time, words[1].time), (0, 36 * MS));
}

#[test]
fn a_receiver_discards_every_faulty_word_and_the_bench_reads_back_the_same() {
    let faults: [fn(&Arinc429Part) -> Fault; 14] = [
        |w| w.gap(4),
        |w| w.rate(98_000),
        |w| w.sdi(3),
        |w| w.parity(),
        |w| w.label(0o207),
        |w| w.bits(31),
        |w| w.bits(33),
        |w| w.gap(3),
        |w| w.rate(97_000),
        |w| w.coding(1),
        |w| w.missing_pulse(32),
        |w| w.swap_legs(),
        |w| w.stuck_high(),
        |w| w.stuck_low(),
    ];
    let harmless = 0..3;
    for (place, fault) in faults.into_iter().enumerate() {
        let bench = with_sut().hold().start().unwrap();
        bench.tx_param::<f64>("AIRSPEED").unwrap().set(400.0).unwrap();
        let _fault = fault(&bench.tx_message("CAS").unwrap().arinc429().unwrap()).inject().unwrap();
        bench.start().unwrap();
        let seen = ["OVERSPEED", "AIRSPEED == 400"].map(|seen| bench.expect(seen).within(ms(500)).is_ok());
        assert_eq!(seen, [harmless.contains(&place); 2], "fault {place}");
    }
}

#[test]
fn a_fault_that_cannot_be_made_is_refused_with_what_it_takes() {
    let desk = desk();
    for (fault, why) in [
        ("--parity AFDX1", "no bus of FWS/AFDX1 has the fault `parity`"),
        ("--parity WARN1", "does not send"),
        ("--label ALT=208", "`label` takes octal digits from 000 to 377, not `208`"),
        ("--bits ALT=65", "`bits` takes a length from 1 to 64"),
        ("--coding ALT=0", "`coding` takes a bit from 1 to 32"),
        ("--stuck ALT=null", "`stuck` takes high or low"),
        ("--gap ALT", "it needs an `=`"),
        ("--parity ALT --sdi ALT=1", "cannot be used with"),
    ] {
        desk.write("test.scenario", format!("inject {fault}"));
        desk.run("run test.scenario --icd fws.toml").expect(2).says(why);
    }
}

const POSITION: &str = "format = 1
sut = 'S'
[bus.GNSS]
type = 'arinc429'
direction = 'to-sut'
speed = 'high'
[bus.GNSS.message.POSITION]
label = '110'
period = '100ms'
param.LATITUDE = { type = 'bnr', range = 180, significant = 20, fine = { label = '120', bits = [18, 28], negatives = 'append' } }
[bus.BACK]
type = 'arinc429'
direction = 'from-sut'
speed = 'high'
message.ECHO = { label = '1', period = '10ms', param.RIGHT = { type = 'bool', bit = 11 } }";

struct Navigator(Input<f64>, Output<bool>);

impl Equipment for Navigator {
    fn step(&mut self, io: &mut Io<'_>) -> avbus::Result<()> {
        io.set(&self.1, io.get(&self.0).is_some_and(|degrees| (degrees + 43.123_456_7).abs() < 1e-7));
        Ok(())
    }
}

#[test]
fn a_coarse_and_a_fine_word_go_out_together_and_count_only_together() {
    let navigator = || {
        let bench = Bench::builder().icd_text("icd.toml", POSITION);
        bench.stand_in(|wiring| Ok(Navigator(wiring.input("LATITUDE")?, wiring.output("RIGHT")?)))
    };
    let (report, capture) = play(navigator(), "set LATITUDE -43.1234567\nexpect RIGHT --within 20ms");
    let words = capture.on("GNSS");
    assert_eq!(report.verdict, Verdict::Pass);
    assert_eq!(
        words.iter().map(|word| (word.bytes[3].reverse_bits(), word.time)).collect::<Vec<_>>(),
        [(0o110, 0), (0o120, 360_000)]
    );

    // Only coarse words, then only fine ones, a period apart.
    let halves =
        "inject --label POSITION=110 --for 50ms\ninject --label POSITION=120 --after 50ms --for 100ms";
    let scenario =
        format!("set LATITUDE -43.1234567\n{halves}\nexpect RIGHT --not-before 200ms --within 220ms");
    assert_eq!(play(navigator(), &scenario).0.verdict, Verdict::Pass);
}
