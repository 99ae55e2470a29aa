//! Writing ECIC files, and what is wrong with those that users bring.

use avbus::ed247::{Ecic, Flow};

use super::*;

#[test]
fn export_writes_a_pair_that_mirror_each_other_and_replaces_neither_unasked() {
    let desk = desk();
    desk.write("odd.toml", ICD.replace(".MAINTENANCE", ".'R&D <\"1\">'").replace(".FIRE", ".ADC1"));
    let export = "export odd.toml -o v1.2.xml --bench-ip 127.0.0.2 --sut-ip 127.0.0.3 --first-port 3000";
    assert_eq!(desk.run(&format!("{export} --json")).expect(0).json()["files"][1], "v1.2-sut.xml");
    let [bench, mut sut] =
        ["v1.2-bench.xml", "v1.2-sut.xml"].map(|name| Ecic::read(&desk.path(name)).unwrap());
    let names = Vec::from_iter(bench.streams().map(|(_, stream)| &*stream.name));
    assert_eq!(names, ["AFDX1/ADC1", "ENGINE", "R&D <\"1\">", "ALARMS", "ADC1", "WARN1"]);
    let sockets = bench.channels.iter().map(|channel| channel.sockets[0]);
    assert_eq!(
        Vec::from_iter(sockets.map(|socket| format!("{:?} {}", socket.flow, socket.destination))),
        ["Out 127.0.0.3:3000", "In 127.0.0.2:3001", "Out 127.0.0.3:3002", "In 127.0.0.2:3003"]
    );
    for channel in &mut sut.channels {
        let flow = if channel.sockets[0].flow == Flow::In { Flow::Out } else { Flow::In };
        channel.sockets[0].flow = flow;
        channel.streams.iter_mut().for_each(|stream| assert_ne!(stream.flow.replace(flow), Some(flow)));
    }
    assert_eq!(bench.channels, sut.channels);

    std::fs::remove_file(desk.path("v1.2-bench.xml")).unwrap();
    desk.run(export).expect(2).says("v1.2-sut.xml already exists");
    assert!(!desk.path("v1.2-bench.xml").exists());
    desk.run(&format!("{export} --overwrite")).expect(0);
    for (options, problem) in [
        ("-o a.csv --first-port 9", "addresses belong in ECIC files"),
        ("-o a.xml --first-port 65533", "4 channels cannot have the ports from 65533"),
        ("-o a.xml --multicast 127.0.0.1", "is no multicast group"),
        ("-o a.xml --sut-ip 0.0.0.0", "not the address of one machine"),
    ] {
        desk.run(&format!("export fws.toml {options}")).expect(2).says(problem);
    }
}

#[test]
fn a_mistake_or_an_option_that_is_not_supported_is_named_with_its_place() {
    let link = Link::new();
    let clean = std::fs::read(link.desk.path("fws-bench.xml")).unwrap();
    let stamp = "<DataTimestamp";
    for (from, to, problem) in [
        (
            stamp,
            "<Errors Enable='Yes'/><DataTimestamp",
            "xml:14:12: stream FIRE: Errors Enable=\"Yes\" is not supported",
        ),
        (stamp, "<PacketStrategy/><DataTimestamp", "stream FIRE: PacketStrategy is not supported"),
        (stamp, "<DataTimeStamps/><DataTimestamp", "did you mean `DataTimestamp`?"),
        (stamp, "<DataTimestamp/><DataTimestamp", "A664_Stream has two DataTimestamp"),
        ("Revision=\"A\"", "Revision=\"B\"", "only revision A"),
        ("DstPort=\"24700\"", "DstPort=\"70000\"", "`DstPort` cannot be \"70000\""),
        ("DstPort=\"24700\"", "DestPort=\"24700\"", "did you mean `DstPort`?"),
        ("DstPort=\"24703\"", "DstPort=\"24701\"", "both listen on"),
        ("Direction=\"Out\"", "Direction=\"InOut\"", "`Direction` cannot be \"InOut\""),
        ("Direction=\"Out\"", "Direction=\"In\"", "has no UDP_Socket that serves as Out"),
        ("UID=\"1\" Direction=\"Out\"", "UID=\"1\" Direction=\"In\"", "is this the other end's?"),
        ("UID=\"2\"", "UID=\"1\"", "two streams of this channel have UID 1"),
        (" UID=\"2\"", "", "A664_Stream needs `UID`"),
        ("\"ENGINE\"", "\"FIRE\"", "two streams are called FIRE"),
        ("Bytes=\"12\"", "Bytes=\"8\"", "its SampleMaxSizeBytes is 8, and the ICD has 12"),
        ("</Streams>", "</Stream>", "not well-formed XML"),
        ("<Channels>", &"<a>".repeat(100_000), "nested too deep"),
    ] {
        link.desk.write("fws-bench.xml", &clean);
        link.edit(from, to);
        let error = link.builder("bench").start().err().expect(problem).to_string();
        assert!(error.contains(problem), "{problem}: {error}");
    }
    link.desk.run("serve --icd fws.toml --port *=ed247:none.xml").expect(2).says("none.xml cannot be read");
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let link = Link::new();
    let path = link.desk.path("fws-bench.xml");
    let (clean, text) = (Ecic::read(&path).unwrap(), std::fs::read_to_string(&path).unwrap());
    let schema = "xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance' xsi:noNamespaceSchemaLocation='a.xsd' Identifier";
    for variant in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [text.as_bytes(), b"<!-- d\xe9tecteur -->"].concat(),
        format!("\n  {}", text.replace("Yes", " yes ").replace("\"Out\"", "'OUT'")).into_bytes(),
        text.replace("Identifier", schema).replace("DstIP=\"127.", "SrcIP='' DstIP=\"0127.").into_bytes(),
        text.replace("UDP_Socket Direction=\"In\"", "UDP_Socket").into_bytes(),
    ] {
        link.desk.write("fws-bench.xml", variant);
        assert_eq!(Ecic::read(&path).as_ref(), Ok(&clean));
    }
}

#[test]
fn a_stream_that_no_bus_uses_may_be_of_any_kind() -> avbus::Result<()> {
    let link = Link::new();
    link.edit("<Streams>", "<Streams><M1553_Stream Name='M' UID='9'><Terminals/></M1553_Stream>");
    link.builder("bench").start()?.close()
}
