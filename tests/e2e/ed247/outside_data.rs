//! Against datagrams that libed247 sent, and the samples that it was given for them.

use std::collections::HashMap;
use std::path::PathBuf;

use avbus::ed247::{Channel, Ecic, Encoder, HeaderMode, Stamps};
use avbus::icd::Raw;
use avbus::icd::file::Source;
use serde_json::{Value, json};

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("AVBUS_DATA").expect("AVBUS_DATA is not set")).join("ed247").join(name)
}

fn vectors() -> Value {
    serde_json::from_slice(&std::fs::read(data("ed247_vectors.json")).unwrap()).unwrap()
}

fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

fn date(pair: &Value) -> Option<u64> {
    Some(pair[0].as_u64()? * 1_000_000_000 + pair[1].as_u64()?)
}

fn channel<'a>(ecic: &'a Ecic, datagram: &Value) -> &'a Channel {
    ecic.channels.iter().find(|channel| datagram["channel"] == channel.name).unwrap()
}

/// Each stream's payloads and dates.
type Samples = HashMap<String, Vec<(Vec<u8>, Option<u64>)>>;

fn samples(channel: &Channel, datagram: &[u8]) -> Samples {
    let mut streams = Samples::new();
    let keep = |sample: avbus::ed247::Sample<'_>| {
        let own = streams.entry(channel.streams[sample.stream].name.clone()).or_default();
        own.push((sample.payload.to_vec(), sample.date));
    };
    channel.decode(datagram, keep).unwrap();
    streams
}

fn check_signals(channel: &Channel, datagram: &[u8], expected: &Value) {
    let (found, mut signals) = (samples(channel, datagram), serde_json::Map::new());
    for stream in &channel.streams {
        for (signal, elements) in stream.signals.iter().zip(stream.values(&found[&stream.name][0].0).unwrap())
        {
            let number = |raw| match raw {
                Raw::Int(bit) if stream.name == "S_DIS" => json!(255 * bit as i64),
                Raw::Int(whole) => json!(whole as i64),
                Raw::Float(real) => json!(real),
                Raw::Bytes(_) => unreachable!(),
            };
            let mut list: Vec<_> = elements.into_iter().map(number).collect();
            signals.insert(signal.name.clone(), if list.len() == 1 { list.remove(0) } else { list.into() });
        }
    }
    assert_eq!(&Value::from(signals), expected);
}

#[test]
#[ignore = "needs outside data"]
fn every_datagram_of_the_capture_is_decoded() {
    let (ecic, vectors) = (Ecic::read(&data("ecic_receiver.xml")).unwrap(), vectors());
    let file = std::fs::File::open(data("ed247_loopback.pcap")).unwrap();
    let mut capture = pcap_file::pcap::PcapReader::new(file).unwrap();
    let mut sequences = HashMap::new();
    for vector in vectors["datagrams"].as_array().unwrap() {
        let frame = capture.next_packet().unwrap().unwrap().data().to_vec();
        let (port, datagram) = (u16::from_be_bytes([frame[36], frame[37]]), &frame[42..]);
        let channel = channel(&ecic, vector);
        assert_eq!(
            (port, datagram),
            (channel.sockets[0].destination.port(), &*bytes(&vector["udp_payload"]))
        );

        let sequence = sequences.entry(port).and_modify(|sequence| *sequence += 1).or_insert(0);
        let sent = date(&vectors["transport_timestamp"]).filter(|_| channel.header == HeaderMode::Stamped);
        let header =
            channel.header_of(datagram).map(|header| (header.identifier, header.sequence, header.date));
        assert_eq!(header, (channel.header != HeaderMode::Absent).then_some((0x1234, *sequence, sent)));

        let Some(given) = vector["samples"].as_array() else {
            check_signals(channel, datagram, &vector["signals"]);
            continue;
        };
        let mut expected = Samples::new();
        for sample in given {
            let stream = channel.streams.iter().find(|stream| sample["stream"] == stream.name).unwrap();
            let own = expected.entry(stream.name.clone()).or_default();
            // Without offsets, only the first date travels.
            let first = own.first().filter(|_| stream.stamps == Stamps::First);
            own.push((
                bytes(&sample["payload"]),
                first.map_or(date(&sample["data_timestamp"]), |first| first.1),
            ));
        }
        assert_eq!(samples(channel, datagram), expected);
    }
    assert!(capture.next_packet().is_none());
    assert_eq!(sequences.len(), 6);
}

#[test]
#[ignore = "needs outside data"]
fn every_datagram_is_reproduced() {
    let (ecic, vectors) = (Ecic::read(&data("ecic_sender.xml")).unwrap(), vectors());
    let mut encoders = HashMap::new();
    let signals = json!([
        { "stream": "S_DIS", "payload": "ff00" },
        { "stream": "S_ANA", "payload": hex::encode(28f32.to_be_bytes()) },
        { "stream": "S_NAD", "payload": format!("0102fffe{}", hex::encode(1.5f64.to_be_bytes())) },
        { "stream": "S_VNAD", "payload": "00060001000200030000" },
    ]);
    for vector in vectors["datagrams"].as_array().unwrap() {
        let channel = channel(&ecic, vector);
        let encoder =
            encoders.entry(&channel.name).or_insert_with(|| Encoder::new(channel.clone(), ecic.identifier));
        for sample in vector.get("samples").unwrap_or(&signals).as_array().unwrap() {
            let place = channel.streams.iter().position(|stream| sample["stream"] == stream.name).unwrap();
            assert!(encoder.push(
                place,
                date(&sample["data_timestamp"]).unwrap_or(0),
                &bytes(&sample["payload"])
            ));
        }
        let (ours, frames) = encoder
            .finish(date(&vectors["transport_timestamp"]).unwrap(), |bytes, frames| {
                (bytes.to_vec(), frames.len())
            });
        let mut theirs = bytes(&vector["udp_payload"]);
        // Blocks have no order. These came by falling UID, and ours rise.
        if vector.get("signals").is_some() {
            let (mut rest, mut blocks) = (&theirs[..], Vec::new());
            while !rest.is_empty() {
                blocks.insert(0, rest.split_off(..4 + usize::from(rest[3])).unwrap());
            }
            theirs = blocks.concat();
        }
        assert_eq!((hex::encode(ours), frames), (hex::encode(theirs), 1), "{}", channel.name);
    }
}

#[test]
#[ignore = "needs outside data"]
fn a_foreign_ecic_is_written_as_it_was_read() {
    let ecic = Ecic::read(&data("ecic_sender.xml")).unwrap();
    assert_eq!(Ecic::parse(&Source::new("again", ecic.to_string())), Ok(ecic));
}
