//! Three benches in a row on veth: the aircraft, one in line, and the SUT.

use avbus_tests::capture::Record;
use avbus_tests::network::{ip, wait_until_up};

use crate::wire::in_namespace;
use crate::*;

const OTHERS: &str = "--icd fws.toml --port ADC1=off --port WARN1=off";

#[test]
#[ignore = "needs unshare and ip"]
fn traffic_passes_as_it_is_and_values_are_changed_both_ways() {
    in_namespace(|desk| {
        for pair in ["c", "d"] {
            ip(&format!("link add {pair}0 up type veth peer name {pair}1"));
            ip(&format!("link set {pair}1 up"));
        }
        wait_until_up(8);
        let sut = desk.serve(&format!(
            "{OTHERS} --port AFDX1=eth:c1,d1 --as sut --socket sut.sock --record sut.pcapng"
        ));
        let middle = desk.serve(&format!(
            "{OTHERS} --port AFDX1=eth:c0,d0 --inline AFDX1=eth:a1,b1 --record middle.pcapng"
        ));
        let aircraft =
            desk.serve(&format!("{OTHERS} --port AFDX1=eth:a0,b0 --socket air.sock --record air.pcapng"));
        let run = |line: &str| desk.run(line).expect(0);

        desk.write("big", [7; 4000]);
        run("send MAINTENANCE --file big --socket air.sock");
        run("send AFDX1 --raw --hex ffffffffffff020000000001080699 --socket air.sock");
        // With a VLAN tag, which the kernel takes off what it receives.
        run("send AFDX1 --raw --hex 0200000000020200000000018100600508060102030405 --socket air.sock");
        run("set N1 50 --socket air.sock");
        run("expect N1 == 50 --within 5s");
        run("expect N1 == 50 --within 5s --socket sut.sock");
        run("inject --bias N1=5");
        run("inject --force ENG_FIRE=true");
        run("expect N1 == 55 --within 5s --socket sut.sock");
        run("expect ENG_FIRE --within 5s --socket air.sock");
        run("inject --stop vl:100 --count 3 --name gap");
        run("expect hits(gap) == 3 --within 5s");
        run("clear --all");
        run("expect N1 == 50 --within 5s --socket sut.sock");
        run("expect fresh(FIRE) and not LOOP_1 --for 200ms --socket sut.sock");
        desk.run("set N1 1").expect(2).says("only forwards");
        desk.run("inject --babble FIRE").expect(2).says("makes and shapes no messages");
        desk.run("inject --stop ALARMS --socket air.sock").expect(2).says("--inline");
        for bench in [aircraft, middle, sut] {
            bench.stop().expect(0);
            std::thread::sleep(ms(100));
        }

        let [sent, got] = ["air", "sut"].map(|name| Capture::read(&desk.path(&format!("{name}.pcapng"))));
        for network in ['A', 'B'] {
            // All but the VLs that were hit, and those from the SUT.
            let rest = |capture: &Capture| {
                let records = capture.on(&format!(":{network}")).into_iter();
                Vec::from_iter(
                    records.map(|record| record.bytes).filter(|bytes| ![100, 101, 200].contains(&bytes[5])),
                )
            };
            assert_eq!((rest(&sent).len(), rest(&sent)), (5, rest(&got)));
            let (before, after) = (sent.frames(101, network), got.frames(101, network));
            let is_biased = |frame: &Record| frame.field(8) == 55f32.to_be_bytes();
            assert!(
                before.len() == after.len()
                    && before
                        .iter()
                        .zip(&after)
                        .all(|(before, after)| is_biased(after) || before.bytes == after.bytes)
            );
            // A stop uses up no number.
            let fire = got.frames(100, network);
            assert!(
                fire.len() + 3 == sent.frames(100, network).len()
                    && (0..).zip(&fire).all(|(count, frame)| frame.number() == count)
            );
        }
        let report = desk.run("analyze middle.pcapng --icd fws.toml").stdout;
        assert!(
            report.contains("FWS/AFDX1~inline")
                && !report.contains("unknown")
                && !report.contains("sequence"),
            "{report}"
        );
    });
}

#[test]
fn it_takes_two_real_ports() {
    desk()
        .run("serve --icd fws.toml --inline AFDX1=virtual --for 1ms")
        .expect(2)
        .says("needs two real ports");
}
