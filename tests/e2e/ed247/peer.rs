//! A bench on loopback, against a plain socket or another bench.

use avbus::ed247::{Ecic, Endpoint, Flow, StreamId};
use avbus::{BusStatus, Error, Role, Verdict};
use avbus_tests::process::wait_until;

use super::*;

/// The ports that `export` gives the channels.
const TO_AFDX1: u16 = 24_700;
const FROM_AFDX1: u16 = 24_701;
const ADC1: u16 = 24_702;
const WARN1: u16 = 24_703;
const SOON: Duration = Duration::from_secs(20);

/// A frame with ALARMS.
fn alarms(sequence: u16, fire: bool) -> String {
    let payload = format!("00000000 03030000 0000000{} 00000000", u8::from(fire));
    format!("0002 {sequence:04x} 6553f100 00000000  0001 001a 6553f100 00000000 0010 {payload}")
}

fn status(bench: &Bench, bus: &str) -> BusStatus {
    bench.status().unwrap().buses.into_iter().find(|status| status.path.ends_with(bus)).unwrap()
}

#[test]
fn words_and_messages_leave_as_samples_with_numbers_and_dates() -> avbus::Result<()> {
    let link = Link::new();
    let (words, messages) = (Peer::new(link.address, ADC1), Peer::new(link.address, TO_AFDX1));
    let bench = link.builder("bench").hold().start()?;
    bench.tx_param::<f64>("ALTITUDE")?.set(35_000.0)?;
    bench.tx_param::<bool>("LOOP_3")?.set(true)?;
    bench.start()?;

    // Label 203 backwards, 35,000 from bit 12, a normal SSM, and odd parity.
    let first = words.receive();
    assert_eq!((&first[..4], &first[20..24]), (&[0, 1, 0, 0][..], &[0x64, 0x45, 0xC0, 0xC1][..]));
    let today = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    for date in [&first[4..], &first[12..]] {
        assert!(today.abs_diff(u32::from_be_bytes(*date.first_chunk().unwrap()).into()) < 60);
    }
    assert_eq!(words.receive()[..4], [0, 1, 0, 1]);

    let fire = messages.wait_for(|datagram| datagram[24..].starts_with("00010016"));
    assert_eq!(&fire[48..76], "000c000000000300000000000004");
    let big: Vec<_> = (0..5_000).map(|at| (at % 251) as u8).collect();
    bench.tx_message("MAINTENANCE")?.send_bytes(&big)?;
    let whole = messages.wait_for(|datagram| datagram.len() > 5_000);
    assert_eq!((&whole[24..32], &whole[48..]), ("00031392", &*format!("1388{}", hex::encode(big))));
    bench.close()
}

#[test]
fn samples_become_values_and_what_is_lost_or_malformed_is_counted() -> avbus::Result<()> {
    let link = Link::new();
    let (bench, peer) = (link.builder("bench").start()?, Peer::new(link.address, 0));
    let reads = |name: &str, value| {
        let param = bench.rx_param::<bool>(name).unwrap();
        wait_until(name, || param.get().is_ok_and(|found| found == value));
    };
    peer.send(WARN1, "0002 0000 6553f100 00000000  6553f100 00000000 0000041d");
    reads("OVERSPEED", true);
    peer.send(FROM_AFDX1, &alarms(65_535, true));
    reads("ENG_FIRE", true);
    peer.send(FROM_AFDX1, &alarms(0, false));
    reads("ENG_FIRE", false);
    assert_eq!(status(&bench, "AFDX1").dropped, 0);

    peer.send(FROM_AFDX1, &alarms(4, true));
    reads("ENG_FIRE", true);
    assert_eq!((status(&bench, "AFDX1").dropped, status(&bench, "WARN1").dropped), (3, 0));

    // A whole sample, and then the start of a block.
    peer.send(FROM_AFDX1, &(alarms(5, false) + "0001"));
    peer.send(FROM_AFDX1, "0002 0006 6553f100 00000000  0001 000c 6553f100 00000000 0002 abcd");
    wait_until("both are in", || status(&bench, "AFDX1").unmatched > 0);
    let status = status(&bench, "AFDX1");
    assert_eq!(status.discarded["ED-247 datagram that ends within a stream's block"], 1);
    assert_eq!(status.mismatches[0].detail, "ALARMS came with 2 bytes, the ICD has 16");
    assert!(bench.rx_param::<bool>("ENG_FIRE")?.get()?);
    bench.close()
}

#[test]
fn a_check_that_may_have_missed_a_sample_does_not_pass() -> avbus::Result<()> {
    let link = Link::new();
    let (bench, peer) = (link.builder("bench").start()?, Peer::new(link.address, 0));
    bench.always("not ENG_FIRE")?;
    [0, 2].into_iter().for_each(|sequence| peer.send(FROM_AFDX1, &alarms(sequence, false)));
    wait_until("the gap is seen", || status(&bench, "AFDX1").dropped == 1);
    let error = bench.finish().map(|report| report.verdict).unwrap_err();
    assert!(error.to_string().contains("the bench lost some traffic from AFDX1"), "{error}");
    Ok(())
}

#[test]
fn a_burst_of_messages_breaks_no_bag() -> avbus::Result<()> {
    let link = Link::new();
    let (bench, peer) = (link.builder("bench").start()?, Peer::new(link.address, 0));
    (0..300).for_each(|sequence| peer.send(FROM_AFDX1, &alarms(sequence, false)));
    wait_until("all are in", || status(&bench, "AFDX1").networks[1].received == 300);
    let findings = status(&bench, "AFDX1").findings;
    assert!(findings.iter().all(|finding| finding.kind == "missing"), "{findings:?}");
    bench.close()
}

#[test]
fn faults_on_messages_and_words_reach_the_far_end() -> avbus::Result<()> {
    let link = Link::new();
    let sut = link.builder("sut").role(Role::Sut).start()?;
    let bench = link.builder("bench").start()?;
    let _force = bench.tx_param::<f64>("N1")?.force(95.0).inject()?;
    assert_eq!(sut.expect("N1 == 95").within(SOON)?.verdict, Verdict::Pass);
    let _parity = bench.tx_message("CAS")?.custom_fault("parity", None).inject()?;
    wait_until("a word is discarded", || !status(&sut, "ADC1").discarded.is_empty());

    // One frame, and then three.
    let (near, far) = (bench.tx_message("MAINTENANCE")?, sut.rx_message("MAINTENANCE")?);
    let [small, large] = [vec![1; 9], vec![2; 4_000]];
    for (kind, expected) in
        [("duplicate", [&small, &small, &large, &large].as_slice()), ("reorder", &[&large, &small])]
    {
        let _fault = near.custom_fault(kind, None).inject()?;
        near.send_bytes(&small)?;
        near.send_bytes(&large)?;
        for payload in expected {
            assert_eq!(&&far.receive(SOON)?.unwrap().payload, payload, "{kind}");
        }
    }
    assert_eq!(far.receive(ms(100))?, None);
    bench.close().and(sut.close())
}

#[test]
fn faults_that_have_no_meaning_there_are_refused_by_name() {
    let link = Link::new();
    let _bench = link.desk.serve("--icd fws.toml --port *=ed247:fws-bench.xml");
    let frames = "sn-jump FIRE=5,sn-stuck FIRE,sn-reset FIRE,skew FIRE=6ms,bag FIRE=1ms,length FIRE=200,\
        swap-networks FIRE,diverge FIRE,header FIRE=ttl:64,ip-checksum FIRE,fragment MAINTENANCE=drop:2,fcs FIRE";
    let words = "bits ALT=31,gap ALT=3,rate ALT=low,coding ALT=20,missing-pulse ALT=20,swap-legs ADC1,stuck ADC1=high";
    for fault in frames.split(',').chain(words.split(',')) {
        let refusal =
            format!("ed247:fws-bench.xml cannot do `{}`: ED-247 carries", fault.split_once(' ').unwrap().0);
        link.desk.run(&format!("inject --{fault}")).expect(2).says(&refusal);
    }
    link.desk.run("inject --stop AFDX1 --network A").expect(2).says("`--network` has no meaning");
    link.desk.run("send AFDX1 --raw --hex ffffffffffff020000000001080699").expect(2).says("whole messages");
    link.desk.run("inject --label ALT=207").expect(0);
}

#[test]
fn a_bench_file_names_streams_and_finds_its_ecic_beside_it() -> avbus::Result<()> {
    let link = Link::new();
    link.edit("\"FIRE\"", "\"Fire detection\"");
    link.edit("\"ADC1\"", "\"A429_BUS_7\"");
    link.edit("\"ALARMS\"", "\"afdx1/alarms\"");
    let start = |streams: &str| {
        let ports = "format = 1\nicd = 'fws.toml'\nports.'*' = 'ed247:fws-bench.xml'";
        link.desk.write("rig.toml", format!("{ports}\n[streams]\n{streams}"));
        Bench::builder().bench_file(link.desk.path("rig.toml")).start()
    };
    for (streams, problem) in [
        ("", "has no stream FIRE for AFDX1/FIRE"),
        ("FIRE = 'Fire detectoin'", "did you mean `Fire detection`?"),
        ("FYRE = 'x'", "rig.toml:5:8"),
        ("FIRE = 'A429_BUS_7'", "it is of the type A429_Stream, not A664_Stream"),
        ("FIRE = 'ENGINE'", "is already a port of FWS/AFDX1"),
        ("AFDX1 = 'x'", "has a stream for each message"),
        ("FIRE = 'off'\nALT = 'x'", "must name the bus"),
    ] {
        let error = start(streams).err().unwrap().to_string();
        assert!(error.contains(problem), "{streams}: {error}");
    }

    let peer = Peer::new(link.address, TO_AFDX1);
    let bench = start("FIRE = 'Fire detection'\nADC1 = 'A429_BUS_7'\nENGINE = 'off'")?;
    (0..3).for_each(|_| assert_eq!(peer.receive()[12..16], [0, 1, 0, 22]));
    let refusal = bench.tx_message("ENGINE")?.custom_fault("drop", None).inject();
    assert!(matches!(refusal, Err(Error::Refused(why)) if why.message.contains("does not carry")));
    bench.close()
}

#[test]
fn buses_of_two_suts_on_one_ecic_are_one_only_if_they_have_one_name() -> avbus::Result<()> {
    let link = Link::new();
    link.edit("\"WARN1\"", "\"LAMPS\"");
    let other = "format = 1\nsut = 'EFIS'\n[bus]\n\
        LAMPS = { type = 'arinc429', direction = 'from-sut', speed = 'low', message.M.label = '270' }\n\
        ADC1 = { type = 'arinc429', direction = 'to-sut', speed = 'high', message.M.label = '001' }";
    link.desk.write("efis.toml", other);
    let port = format!("ed247:{}", link.desk.path("fws-bench.xml").display());
    let builder = Bench::builder().icd(link.desk.path("fws.toml")).icd(link.desk.path("efis.toml"));
    let bench = builder.port("A*", &port).port("LAMPS", &port).port("WARN1", "off").start()?;
    let paths = Vec::from_iter(bench.status()?.buses.into_iter().map(|bus| bus.path));
    assert_eq!(paths, ["FWS/AFDX1", "FWS/ADC1", "FWS/WARN1", "EFIS/LAMPS"]);
    bench.close()
}

#[test]
fn an_address_that_is_taken_is_refused_and_one_that_is_closed_is_free() -> avbus::Result<()> {
    let link = Link::new();
    let first = link.builder("bench").start()?;
    let error = link.builder("bench").start().err().unwrap().to_string();
    assert!(error.contains(&format!("AFDX1_from-sut cannot listen on {}:24701", link.address)), "{error}");
    first.close()?;
    // A program that another test is starting has copies of all sockets for a moment.
    wait_until("the address is free", || UdpSocket::bind((link.address, FROM_AFDX1)).is_ok());
    Ok(())
}

#[test]
fn datagrams_that_overflow_the_queue_are_counted_though_none_follows() {
    let link = Link::new();
    link.edit("SampleMaxNumber=\"256\"", "SampleMaxNumber=\"1\"");
    let open = |name, flow| {
        let mut endpoint = Endpoint::new(Ecic::read(&link.desk.path(name)).unwrap().into()).unwrap();
        endpoint.open(2, flow).unwrap();
        endpoint
    };
    let (mut sender, mut receiver) = (open("fws-bench.xml", Flow::Out), open("fws-sut.xml", Flow::In));
    let mut exchange = |bursts: u32, words: u32| {
        for _ in 0..bursts {
            (0..words).for_each(|word| {
                assert!(sender.push(StreamId { channel: 2, stream: 0 }, 0, &word.to_be_bytes()))
            });
            assert_eq!(sender.flush(0).unwrap(), 0);
        }
        let (mut received, mut lost) = (Vec::new(), 0);
        wait_until("all are accounted for", || {
            let mut count = |_, arrival: avbus::ed247::Arrival<'_>| match arrival {
                avbus::ed247::Arrival::Sample(sample, _) => received.push(sample.payload[3]),
                avbus::ed247::Arrival::Lost(count) => lost += count,
                avbus::ed247::Arrival::Malformed(cause) => panic!("{cause}"),
            };
            while receiver.receive(&mut count).unwrap().is_some() {}
            received.len() as u64 + lost >= u64::from(bursts * words)
        });
        (received, lost)
    };
    let (received, lost) = exchange(20_000, 1);
    assert!(lost > 0 && received.len() as u64 + lost == 20_000, "{} and {lost}", received.len());
    // The gap in the numbers is not counted again. These leave 64 at a time.
    assert_eq!(exchange(1, 200), ((0..200).collect(), 0));
}

#[test]
fn in_line_the_bench_is_a_gateway_to_a_real_line_both_ways() {
    let Link { desk, .. } = Link::new();
    let boards = desk.start("bridge emulate --for 2min --pair", "emulating");
    let devices = boards.stdout();
    let [near, far] = [0, 1].map(|line| format!("bridge:{}", devices.lines().nth(line).unwrap()));
    let serve = |ports: String| desk.serve(&format!("--icd fws.toml --port AFDX1=off {ports}"));
    let _sut = serve(format!("--port ADC1={far}:rx1 --port WARN1={far}:tx2 --as sut --socket sut.sock"));
    let towards_aircraft = "--inline ADC1=ed247:fws-sut.xml --inline WARN1=ed247:fws-sut.xml";
    let _gateway = serve(format!("--port ADC1={near}:tx1 --port WARN1={near}:rx2 {towards_aircraft}"));
    let _simulator =
        serve("--port ADC1=ed247:fws-bench.xml --port WARN1=ed247:fws-bench.xml --socket air.sock".into());
    let comes = |what: &str, text: &str| wait_until(text, || desk.run(what).stdout.contains(text));

    desk.run("set ALTITUDE -700 --socket air.sock").expect(0);
    desk.run("set OVERSPEED true --socket sut.sock").expect(0);
    comes("get ALTITUDE --socket sut.sock", "= -700 ft (normal");
    comes("get OVERSPEED --socket air.sock", "= true (normal");
    desk.run("inject --coding ALT=14").expect(0);
    comes("status --socket sut.sock", "discarded: coding error");
    desk.run("inject --coding WARNINGS=14").expect(2).says("ed247:fws-sut.xml cannot do `coding`");
    desk.run("inject --coding WARNINGS=14 --socket sut.sock").expect(0);
    comes("status", "word with a flaw that ED-247 cannot carry");
}
