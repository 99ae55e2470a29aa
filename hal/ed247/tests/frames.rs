//! Frames of every shape, with random samples and random damage.

use avbus_ed247::{Channel, Ecic, Encoder, Malformed, Stamps};
use avbus_icd::file::Source;
use fastrand::Rng;

fn text(header: &str, streams: &str) -> String {
    format!(
        "<ED247ComponentInstanceConfiguration Name='C' StandardRevision='A' Identifier='1'><Channels>\
         <MultiChannel Name='M'><ComInterface><UDP_Sockets/></ComInterface>{header}<Streams>{streams}</Streams>\
         </MultiChannel></Channels></ED247ComponentInstanceConfiguration>"
    )
}

fn channel(text: &str) -> Channel {
    Ecic::parse(&Source::new("test", text)).unwrap().channels.remove(0)
}

fn random_text(random: &mut Rng) -> String {
    let kinds = [
        ("A429", "", ""),
        ("A825", "", ""),
        ("A664", "SampleMaxSizeBytes='3000'", ""),
        ("A664", "", "<MessageSize Enable='No'/>"),
        ("DIS", "SampleMaxSizeBytes='7'", "<Signals><Signal Name='S' ByteOffset='3'/></Signals>"),
    ];
    let mut switch = |name, more| {
        let [first, second] = [0; 2].map(|_| if random.bool() { "Yes" } else { "No" });
        format!("<{name} Enable='{first}' {more}='{second}'/>")
    };
    let streams = kinds.iter().enumerate().map(|(uid, (kind, size, child))| {
        let (stamps, most) = (switch("DataTimestamp", "SampleDataTimestampOffset"), 1 + 3 * uid);
        format!("<{kind}_Stream Name='S{uid}' UID='{uid}' SampleMaxNumber='{most}' {size}>{stamps}{child}</{kind}_Stream>")
    });
    let streams = String::from_iter(streams);
    text(&switch("Header", "TransportTimestamp"), &streams)
}

#[test]
fn samples_come_back_in_order_within_every_limit_and_damage_causes_no_panic() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut channel = channel(&random_text(&mut random));
        if random.bool() {
            channel.streams = vec![channel.streams.remove(random.usize(..5))];
            channel.is_multi = false;
        }
        let (mut encoder, mut sent) =
            (Encoder::new(channel.clone(), 9), vec![Vec::new(); channel.streams.len()]);
        for _ in 0..100 {
            let place = random.usize(..channel.streams.len());
            let stream = &channel.streams[place];
            let size = if stream.max_size < 8 {
                stream.max_size
            } else {
                random.usize(1..=stream.max_size) >> random.u8(..4)
            };
            let (date, payload) =
                (random.u64(7..12) * 999_999_999, Vec::from_iter((0..size.max(1)).map(|_| random.u8(..))));
            assert!(encoder.push(place, date, &payload) && !encoder.push(place, date, &[0; 3001]));
            sent[place].push((Some(date).filter(|_| stream.stamps == Stamps::Each), payload));
        }
        let mut received = vec![Vec::new(); sent.len()];
        encoder.finish(5, |mut bytes, frames| {
            for (sequence, &(size, samples)) in (0..).zip(frames) {
                let (frame, mut counts) = (bytes.split_off(..size).unwrap(), vec![0; sent.len()]);
                let decoded = channel.decode(frame, |sample| {
                    let is_exact = channel.streams[sample.stream].stamps == Stamps::Each;
                    received[sample.stream].push((sample.date.filter(|_| is_exact), sample.payload.to_vec()));
                    counts[sample.stream] += 1;
                });
                assert_eq!((decoded, counts.iter().sum::<usize>() as u64), (Ok(()), samples));
                assert!(
                    counts.iter().zip(&channel.streams).all(|(&count, stream)| count <= stream.max_samples)
                );
                assert!(size <= 1472 || samples == 1);
                assert!(channel.header_of(frame).is_none_or(|header| header.sequence == sequence));

                let mut damaged = frame[..random.usize(1..=size)].to_vec();
                *random.choice(damaged.iter_mut().take(30)).unwrap() = random.u8(..);
                let mut count = 0;
                assert!(channel.decode(&damaged, |_| count += 1).is_ok() || count == 0);
            }
        });
        assert_eq!(received, sent, "seed {seed}");
    }
}

#[test]
fn offsets_are_signed_nanoseconds_carry_and_unknown_streams_are_skipped() {
    let stamps = "<DataTimestamp Enable='Yes' SampleDataTimestampOffset='Yes'/>";
    let channel = channel(&text("", &format!("<A429_Stream Name='W' UID='2'>{stamps}</A429_Stream>")));
    let words = [0x0009_0004, 0xDEAD_BEEF, 0x0002_0014, 1, 1_000_000_500, 7, -1_000i32 as u32, 8];
    let (frame, mut found) = (words.map(u32::to_be_bytes).concat(), Vec::new());
    assert_eq!(channel.decode(&frame, |sample| found.push((sample.date, sample.payload[3]))), Ok(()));
    assert_eq!(found, [(Some(2_000_000_500), 7), (Some(1_999_999_500), 8)]);
    assert_eq!(channel.decode(&frame[..31], |_| panic!()), Err(Malformed::Block));
}

#[test]
fn a_damaged_ecic_is_read_or_refused_with_a_place() {
    let mut random = Rng::with_seed(1);
    for _ in 0..2_000 {
        let mut text = random_text(&mut random);
        let at = random.usize(..text.len() - 3);
        text.replace_range(
            at..at + random.usize(..3),
            random.choice(["é", "<", "'", "\n", "0", "99999", ""]).unwrap(),
        );
        assert!(Ecic::parse(&Source::new("test", text)).err().is_none_or(|problems| problems.0[0].line > 0));
    }
}
