//! How many ARINC 429 words a second ED-247 moves on loopback, in a network namespace of its own.

use std::net::UdpSocket;
use std::sync::Arc;
use std::time::{Duration, Instant};

use avbus::ed247::{Addresses, Arrival, Ecic, Endpoint, Flow, HeaderMode, Stamps, StreamId, export};
use avbus::{Bench, demo::ICD};
use avbus_tests::network;
use rustix::time::{ClockId, clock_gettime};

const ROUND: Duration = Duration::from_millis(500);
/// The place of ADC1's channel.
const WORDS: StreamId = StreamId { channel: 2, stream: 0 };

fn processor_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn open(mut ecic: Ecic, flow: Flow, words: usize) -> Endpoint {
    let channel = &mut ecic.channels[WORDS.channel];
    (channel.header, channel.streams[0].stamps) = (HeaderMode::Absent, Stamps::None);
    channel.streams[0].max_samples = words;
    let mut endpoint = Endpoint::new(Arc::new(ecic)).unwrap();
    endpoint.open(WORDS.channel, flow).unwrap();
    endpoint
}

/// Words for each second of processor time: sending, receiving, and both. `receive` takes what has come, and counts.
fn measure(
    mut sender: Endpoint,
    words: usize,
    datagrams: usize,
    mut receive: impl FnMut(&mut u32),
) -> [f64; 3] {
    let (start, mut sent, mut received, mut seconds) = (Instant::now(), 0u32, 0u32, [0.0; 2]);
    while start.elapsed() < ROUND {
        let before = processor_seconds();
        for _ in 0..64 / datagrams {
            for _ in 0..words * datagrams {
                assert!(sender.push(WORDS, 0, &sent.to_be_bytes()));
                sent += 1;
            }
            assert_eq!(sender.flush(0).unwrap(), 0);
        }
        let between = processor_seconds();
        while received < sent {
            assert!(start.elapsed() < 20 * ROUND, "words were lost");
            receive(&mut received);
        }
        seconds = [seconds[0] + between - before, seconds[1] + processor_seconds() - between];
    }
    [seconds[0], seconds[1], seconds[0] + seconds[1]].map(|seconds| f64::from(sent) / seconds)
}

/// Also sends to a plain socket, for which the kernel must part the datagrams that it was given together.
fn round([bench, sut]: [Ecic; 2], words: usize, datagrams: usize) -> [f64; 4] {
    let (mut buffer, address) = ([0; 2048], sut.channels[WORDS.channel].sockets[0].destination);
    let plain = UdpSocket::bind(address).unwrap();
    plain.set_nonblocking(true).unwrap();
    let count = move |received: &mut u32| *received += plain.recv(&mut buffer).unwrap_or(0) as u32 / 4;
    let [to_plain, ..] = measure(open(bench.clone(), Flow::Out, words), words, datagrams, count);

    let mut receiver = open(sut, Flow::In, words);
    let [send, receive, both] = measure(open(bench, Flow::Out, words), words, datagrams, |received| {
        let check = |_, arrival: Arrival<'_>| {
            assert!(matches!(arrival, Arrival::Sample(word, _) if word.payload == received.to_be_bytes()));
            *received += 1;
        };
        receiver.receive(check).unwrap();
    });
    [send, receive, both, to_plain]
}

fn main() {
    if !network::enter(&[]) {
        return;
    }
    network::ip("link set lo up");
    let icd = Bench::builder().icd_text("fws.toml", ICD).load_icd().unwrap();
    println!("\nED-247: millions of words for each second of processor time, best of 5 rounds");
    println!("words a datagram  datagrams at once      send   receive      both  send to a plain socket");
    for (words, datagrams) in [(1, 1), (1, 64), (350, 1), (350, 64)] {
        let rounds = (0..5).map(|_| round(export(&icd, Addresses::default()).unwrap(), words, datagrams));
        let best = rounds.max_by(|a, b| a[2].total_cmp(&b[2])).unwrap();
        let [send, receive, both, to_plain] = best.map(|rate| rate / 1e6);
        println!("{words:>16}{datagrams:>19}{send:>10.2}{receive:>10.2}{both:>10.2}{to_plain:>24.2}");
    }
}
