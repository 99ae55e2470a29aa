//! Queuing, SAP and echo ports, resets, switches and live findings, through the bench.

use avbus::{Equipment, Error, Inbox, Io, NO_VIOLATIONS, Outbox, Part, Result, Role, Verdict};
use avbus_tests::process::output;

use crate::*;

pub const SERVER: &str = "format = 1
sut = 'S'
[bus.NET]
type = 'afdx'
vl.1 = { direction = 'to-sut', bag = '1ms', lmax = 1518, equipment = 0x0101 }
vl.2 = { direction = 'from-sut', bag = '2ms', lmax = 500, equipment = 0x0202 }
message.ASK = { vl = 1, port = 'sap', udp = [5000, 161], size = 8192, depth = 4 }
message.ANSWER = { vl = 2, port = 'sap', udp = [161, 5000], size = 8192, depth = 3, destination_ip = '10.1.1.1' }
message.PING = { vl = 1, port = 'echo-request', size = 64, destination_ip = '10.2.2.1', reply = 'PONG' }
message.PONG = { vl = 2, port = 'echo-reply', size = 64 }
[bus.NET.message.STATE]
vl = 1
port = 'sampling'
udp = [1, 1]
size = 8
param.BLOB = { type = 'opaque', byte = 0, length = 6, variable = true }";

/// Answers each request with its bytes reversed, to wherever it came from.
struct Server(Inbox, Outbox);

impl Equipment for Server {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        while let Some(mut request) = io.receive(&self.0)? {
            request.payload.reverse();
            io.send(&self.1, &request.payload, request.from);
        }
        Ok(())
    }
}

fn server() -> Builder {
    Bench::builder()
        .icd_text("s.toml", SERVER)
        .stand_in(|wiring| Ok(Server(wiring.inbox("ASK")?, wiring.outbox("ANSWER")?)))
}

fn counting(size: usize) -> Vec<u8> {
    (0..size).map(|byte| (byte % 251) as u8).collect()
}

#[test]
fn whole_messages_go_both_ways_in_order() -> Result<()> {
    let bench = server().start()?;
    let (ask, answer) = (bench.tx_message("ASK")?, bench.rx_message("ANSWER")?);
    [8192, 1, 1472].into_iter().try_for_each(|size| ask.send_bytes(&counting(size)))?;
    for size in [8192, 1, 1472] {
        let received = answer.receive(ms(100))?.unwrap();
        assert!(received.payload.iter().rev().eq(&counting(size)));
        assert_eq!(
            (received.from, received.time),
            ("10.2.2.1:161".parse().ok(), bench.now()?.as_nanos() as u64)
        );
    }
    let before = bench.now()?;
    assert_eq!((answer.receive(ms(70))?, bench.now()? - before), (None, ms(70)));

    let links = bench.links()?;
    let [sent, a, b] = [links[0].networks["B"], links[1].networks["A"], links[1].networks["B"]];
    assert_eq!((sent.sent, a.received, b.received, a.copies + b.copies), (9, 23, 23, 23));
    Ok(())
}

#[test]
fn a_full_queue_is_an_error_to_the_sender_and_to_the_reader() -> Result<()> {
    let bench = server().start()?;
    let (ask, answer) = (bench.tx_message("ASK")?, bench.rx_message("ANSWER")?);
    (0..4).try_for_each(|byte| ask.send_bytes(&[byte]))?;
    assert!(ask.send_bytes(&[4]).unwrap_err().to_string().contains("the queue of ASK is full"));
    bench.wait(ms(50))?;
    for byte in 0..3 {
        assert_eq!(answer.receive(ms(0))?.unwrap().payload, [byte]);
    }
    assert!(matches!(answer.receive(ms(0)), Err(Error::Bench(failure)) if failure.part == Part::Queue));
    assert_eq!(answer.receive(ms(0))?, None);
    Ok(())
}

#[test]
fn only_a_sap_port_chooses_its_destination_and_an_opaque_can_count_its_bytes() {
    let builder = || Bench::builder().icd_text("s.toml", SERVER);
    let (_, capture) =
        play(builder(), "send ASK --hex 01 --to 10.9.8.7:69\nset BLOB a1b2c3\nsend STATE\nwait 5ms");
    let frames = capture.frames(1, 'A');
    assert_eq!(frames[0].bytes[30..38], [10, 9, 8, 7, 0x13, 0x88, 0, 69]);
    assert_eq!(frames[1].bytes[42..50], [0, 3, 0xA1, 0xB2, 0xC3, 0, 0, 0]);
    let refusal = builder()
        .start()
        .unwrap()
        .tx_message("STATE")
        .unwrap()
        .send_to(&[0; 8], "1.2.3.4:5".parse().unwrap());
    assert!(refusal.unwrap_err().to_string().contains("STATE has a fixed destination"));
}

#[test]
fn a_restart_numbers_from_zero_and_loses_nothing() {
    let (report, capture) =
        play(with_sut(), "wait 100ms\nrestart vl:100\nexpect not DETECTION_LOST --for 100ms");
    let numbers = |vl| capture.frames(vl, 'B').iter().map(|frame| frame.number()).take(7).collect::<Vec<_>>();
    assert_eq!((numbers(100), numbers(200)), (vec![0, 1, 2, 3, 0, 1, 2], vec![0, 1, 2, 3, 4, 5, 6]));
    assert_eq!(report.verdict, Verdict::Pass);
}

#[test]
#[ignore = "needs tshark"]
fn tshark_reassembles_eight_kilobytes_and_pairs_an_echo_with_its_reply() -> Result<()> {
    let desk = desk();
    let bench = server().record(desk.path("out.pcapng")).start()?;
    bench.tx_message("ASK")?.send_bytes(&counting(8192))?;
    bench.tx_message("PING")?.send_bytes(b"are you there")?;
    assert_eq!(bench.rx_message("PONG")?.receive(ms(100))?.unwrap().payload, b"are you there");
    bench.close()?;

    output(&mut desk.tool("tshark", "-r out.pcapng -Y frame.interface_id==0 -w a.pcapng")).expect(0);
    let fields = |arguments| {
        output(&mut desk.tool("tshark", &format!("-r a.pcapng -T fields {arguments}"))).expect(0).stdout
    };
    assert_eq!(
        fields("-Y udp.srcport==5000 -e ip.fragment.count -e udp.payload"),
        format!("6\t{}\n", hex::encode(counting(8192)))
    );
    let echoes = fields("-Y icmp -e icmp.type -e icmp.checksum.status -e ip.dst -e icmp.resp_to");
    assert_eq!(echoes, "8\t1\t10.2.2.1\t\n0\t1\t10.1.1.1\t8\n");
    Ok(())
}

#[test]
fn a_switch_drops_what_a_crowded_output_has_bunched_up() -> Result<()> {
    // A long frame holds up a short one by 123 µs, so that the next short one is that much too soon.
    let icd = |jitter| {
        let vl = |id, lmax| {
            format!(
                "vl.{id} = {{ direction = 'to-sut', bag = '1ms', lmax = {lmax}, max_jitter = '{jitter}' }}\n"
            )
        };
        let message = |name, id| {
            format!("message.{name} = {{ vl = {id}, port = 'queuing', udp = [1, 1], size = 1471 }}\n")
        };
        format!(
            "format = 1\nsut = 'S'\n[bus.NET]\ntype = 'afdx'\n{}{}{}{}",
            vl(1, 1518),
            vl(2, 1518),
            message("LONG", 1),
            message("SHORT", 2)
        )
    };
    for (port, jitter, dropped) in [
        ("switch", "100us", 2),
        ("switch", "130us", 0),
        ("switch:bytes", "100us", 0),
        ("virtual", "100us", 0),
    ] {
        let bench = Bench::builder().icd_text("s.toml", &icd(jitter)).port("NET", port).start()?;
        bench.tx_message("LONG")?.send_bytes(&[0; 1471])?;
        (0..2).try_for_each(|_| bench.tx_message("SHORT")?.send_bytes(&[0]))?;
        bench.wait(ms(10))?;
        let discarded = bench.status()?.buses.remove(0).discarded;
        assert_eq!(
            discarded.get("by the switch: sooner than the BAG allows").copied().unwrap_or(0),
            dropped,
            "{port} {jitter}"
        );
    }
    assert!(
        alone()
            .port("ADC1", "switch")
            .start()
            .is_err_and(|error| error.to_string().contains("has no switch"))
    );
    let (report, _) = play(with_sut().port("AFDX1", "switch"), "expect not DETECTION_LOST --for 1s");
    assert_eq!(report.verdict, Verdict::Pass);
    Ok(())
}

#[test]
fn list_gives_reserved_load_and_jitter_and_check_refuses_too_much() {
    let desk = desk();
    let icd = |vls: u16| {
        let vls: String = (1..=vls)
            .map(|id| format!("vl.{id} = {{ direction = 'to-sut', bag = '1ms', lmax = 1518 }}\n"))
            .collect();
        desk.write("full.toml", format!("format = 1\nsut = 'S'\n[bus.NET]\ntype = 'afdx'\n{vls}"));
    };
    icd(4);
    desk.run("list --icd full.toml")
        .prints("reserved 49.22 % to the SUT")
        .prints("4 links, jitter up to 532.16 us, over the 500 us");
    icd(8);
    desk.run("check full.toml").expect(0);
    icd(9);
    desk.run("check full.toml")
        .expect(2)
        .says("NET is overloaded: the VLs to the SUT reserve 110.7 % of the link");
}

#[test]
fn no_protocol_violations_passes_only_on_traffic_that_is_there_and_right() {
    let verdict = |builder, scenario: &str| play(builder, scenario).0.checks.remove(0).outcome;
    let check = format!("expect {NO_VIOLATIONS} --for 1s");
    assert_eq!(verdict(with_sut(), &format!("inject --parity ADC1\n{check}")).verdict, Verdict::Pass);
    let absent = verdict(alone(), &check);
    assert!(
        absent.verdict == Verdict::Fail
            && absent.seen.contains("missing: has not come, FWS/AFDX1 VL 200 on A"),
        "{absent}"
    );
    assert_eq!(verdict(Bench::builder().icd_text("s.toml", SERVER), &check).verdict, Verdict::Inconclusive);
    assert_eq!(
        verdict(alone().role(Role::Monitor), &format!("always {NO_VIOLATIONS}\nwait 1s")).verdict,
        Verdict::Fail
    );
    assert!(with_sut().start().unwrap().expect(NO_VIOLATIONS).within(ms(10)).is_err());
}
