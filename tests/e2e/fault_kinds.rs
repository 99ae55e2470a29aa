//! Every kind of fault at every level, judged by the bytes and times in a recording.

use avbus::Role;
use avbus_tests::MS;
use avbus_tests::capture::{Record, gaps};

use crate::wire::{NEAR, in_namespace};
use crate::*;

/// The frames or words of one message.
#[derive(Clone, Copy, PartialEq)]
enum Stream {
    Vl(u16),
    Label(u8),
}

const ENGINE: Stream = Stream::Vl(101);
const MAINTENANCE: Stream = Stream::Vl(102);
const ALT: Stream = Stream::Label(0o203);
const STREAMS: [Stream; 6] =
    [Stream::Vl(100), ENGINE, MAINTENANCE, ALT, Stream::Label(0o206), Stream::Label(0o234)];

/// ENGINE's offsets.
const N1: usize = 8;
const EGT: usize = 12;
const HEARTBEAT: usize = 20;

impl Stream {
    fn of(self, capture: &Capture, network: char) -> Vec<Record> {
        match self {
            Self::Vl(id) => capture.frames(id, network),
            Self::Label(label) => capture.words("ADC1", label),
        }
    }
}

/// One stream with a fault from 200 ms to 600 ms, and as it would have been.
struct Seen {
    a: Vec<Record>,
    b: Vec<Record>,
    clean: Vec<Record>,
    /// All words.
    line: Vec<Record>,
}

fn during(record: &&Record) -> bool {
    (200 * MS..600 * MS).contains(&record.time)
}

impl Seen {
    fn faulty(&self) -> Vec<Record> {
        self.a.iter().filter(during).cloned().collect()
    }

    /// Whether each record has the time of its clean self, is `right` during the fault, and else unchanged.
    fn each(&self, right: impl Fn(&Record, &Record) -> bool) -> bool {
        let fits = |(got, clean): (&Record, &Record)| {
            got.time == clean.time && if during(&clean) { right(got, clean) } else { got == clean }
        };
        self.a.len() == self.clean.len() && self.a.iter().zip(&self.clean).all(fits)
    }

    /// The same where all that changes is the bytes from `at` on.
    fn bytes(&self, at: usize, new: &[u8]) -> bool {
        self.each(|got, clean| {
            let mut expected = clean.bytes.clone();
            expected[at..at + new.len()].copy_from_slice(new);
            got.bytes == expected
        })
    }

    /// The same where all that changes in a word is `change`, and its parity is right.
    fn word(&self, change: fn(u32) -> u32) -> bool {
        self.each(|got, clean| {
            got.word() << 1 == change(clean.word()) << 1 && got.word().count_ones() % 2 == 1
        })
    }

    /// Whether the same bytes come, and those due during the fault so much later.
    fn later(&self, got: &[Record], by: std::ops::RangeInclusive<u64>) -> bool {
        let fits = |(got, clean): (&Record, &Record)| {
            got.bytes[12.min(got.bytes.len() - 4)..] == clean.bytes[12.min(got.bytes.len() - 4)..]
                && if during(&clean) { by.contains(&(got.time - clean.time)) } else { got.time == clean.time }
        };
        got.len() == self.clean.len() && got.iter().zip(&self.clean).all(fits)
    }

    fn outside(&self) -> Vec<Record> {
        self.clean.iter().filter(|record| !during(record)).cloned().collect()
    }

    fn counts_on(&self) -> bool {
        self.a.windows(2).all(|pair| pair[1].number() == pair[0].number() % 255 + 1)
    }
}

fn single(record: &Record, at: usize) -> f32 {
    f32::from_be_bytes(record.field(at))
}

fn flipped(one: &Record, other: &Record) -> u32 {
    one.bytes.iter().zip(&other.bytes).map(|(one, other)| (one ^ other).count_ones()).sum()
}

fn ip_sum_is_right(frame: &Record) -> bool {
    frame.bytes[14..34].chunks(2).map(|pair| u32::from(pair[0]) << 8 | u32::from(pair[1])).sum::<u32>()
        % 0xFFFF
        == 0
}

/// A fault with `T` for its target, the stream to look at, the analyser's findings, and what must be seen.
type Case = (&'static str, Stream, &'static str, fn(&Seen) -> bool);

const ON_PARAMS: &[Case] = &[
    ("force N1=95", ENGINE, "", |s| s.bytes(42 + N1, &95f32.to_be_bytes())),
    ("force ALTITUDE=-1", ALT, "", |s| s.word(|word| word | 0x1FFF_F800)),
    ("force-raw N1=0x7FC00000", ENGINE, "", |s| s.bytes(42 + N1, &[0x7F, 0xC0, 0, 0])),
    ("freeze HEARTBEAT", ENGINE, "", |s| s.bytes(42 + HEARTBEAT, &[0, 0, 0, 12])),
    ("bias EGT=-20", ENGINE, "", |s| s.bytes(42 + EGT, &(-10i32).to_be_bytes())),
    ("bias ALTITUDE=1e9", ALT, "", |s| s.word(|word| word | 0x0FFF_F800)),
    ("gain N1=3", ENGINE, "", |s| s.bytes(42 + N1, &150f32.to_be_bytes())),
    ("drift N1=10", ENGINE, "", |s| {
        s.each(|got, _| (single(got, N1) - 48.0 - got.time as f32 / 1e8).abs() < 1e-3)
    }),
    ("noise N1=2", ENGINE, "", |s| {
        let off = |sign: f32| s.faulty().iter().any(|got| sign * (single(got, N1) - 50.0) > 1.0);
        s.each(|got, _| (single(got, N1) - 50.0).abs() <= 2.0) && off(1.0) && off(-1.0)
    }),
    ("flip EGT=0", ENGINE, "", |s| s.bytes(42 + EGT, &31i32.to_be_bytes())),
    ("flip ALTITUDE=17", ALT, "", |s| s.word(|word| word ^ 1 << 28)),
    ("status N1=ncd", ENGINE, "", |s| s.bytes(42 + 4, &[0x30])),
    ("status MODE=invalid", ENGINE, "status", |s| s.bytes(42 + 5, &[0x55])),
    ("status ALTITUDE=failure", ALT, "", |s| s.word(|word| word & !(3 << 29))),
];

const ON_ANY_BUS: &[Case] = &[
    ("stop T", ENGINE, "missing", |s| {
        s.a.len() == s.outside().len() && s.faulty().is_empty() && s.counts_on()
    }),
    ("stop T", ALT, "missing", |s| s.a == s.outside()),
    ("drop T", ENGINE, "missing sequence", |s| s.a == s.outside()),
    ("drop T", ALT, "missing", |s| s.a == s.outside()),
    ("freeze T", ENGINE, "", |s| s.bytes(42 + HEARTBEAT, &[0, 0, 0, 12])),
    ("status T=test", ENGINE, "", |s| s.bytes(42 + 4, &[0x0C, 0x0C])),
    ("status T=ncd", ALT, "", |s| s.word(|word| word & !(2 << 29))),
    ("delay T=3ms", ENGINE, "", |s| s.later(&s.a, 3 * MS..=3 * MS) && s.later(&s.b, 3 * MS..=3 * MS)),
    ("delay T=3ms", ALT, "", |s| s.later(&s.a, 3 * MS..=3 * MS)),
    ("jitter T=3ms", ENGINE, "", |s| {
        s.later(&s.a, 0..=3 * MS)
            && gaps(&s.a) == gaps(&s.b)
            && gaps(&s.faulty()).iter().any(|&gap| gap < 15 * MS)
    }),
    ("jitter T=3ms", ALT, "", |s| s.later(&s.a, 1..=3 * MS)),
    ("duplicate T", ENGINE, "bag sequence", |s| {
        s.faulty().chunks(2).map(|pair| (&pair[0], &pair[1])).eq(s
            .clean
            .iter()
            .filter(during)
            .map(|clean| (clean, clean)))
    }),
    ("duplicate T", ALT, "interval", |s| gaps(&s.faulty()).into_iter().step_by(2).eq([360_000; 8])),
    ("reorder T", ENGINE, "bag sequence", |s| {
        s.a[12..17].iter().map(Record::number).eq([12, 14, 13, 16, 15]) && s.a.len() == s.clean.len()
    }),
    ("reorder T", ALT, "interval", |s| gaps(&s.faulty())[..3] == [360_000, 99_640_000, 360_000]),
    ("corrupt T", ENGINE, "?", |s| {
        s.each(|got, clean| flipped(got, clean) == 1 && got.bytes[..42] == clean.bytes[..42])
    }),
    ("corrupt T", ALT, "?", |s| {
        s.line
            .iter()
            .filter(|word| word.time % (50 * MS) == 0)
            .filter(during)
            .map(|word| flipped(word, &s.clean[0]))
            .eq([1; 8])
    }),
    ("period T=40ms", ENGINE, "?", |s| {
        gaps(&s.faulty()) == [40 * MS; 9]
            && s.counts_on()
            && s.a.last().unwrap().time == s.clean.last().unwrap().time
    }),
    ("period T=20ms", ALT, "interval", |s| gaps(&s.faulty()) == [20 * MS; 19]),
    ("spurious T", ENGINE, "", |s| {
        s.a.len() > s.clean.len() + 15 && s.counts_on() && gaps(&s.a).iter().all(|&gap| gap >= 4 * MS)
    }),
    ("spurious T", ALT, "interval", |s| (5..=16).contains(&(s.a.len() - s.clean.len()))),
    ("babble T=1000", ENGINE, "bag", |s| {
        s.a.len() > s.clean.len() + 40
            && s.a.len() <= s.clean.len() + 400
            && s.counts_on()
            && gaps(&s.a) == gaps(&s.b)
    }),
    ("babble T", ALT, "interval", |s| {
        gaps(&Vec::from_iter(s.line.iter().filter(during).cloned())) == [360_000; 1111]
    }),
];

const ON_AFDX: &[Case] = &[
    ("sn-jump T=250", ENGINE, "sequence", |s| {
        s.each(|got, clean| got.number() == clean.number() - 5 && flipped(got, clean) <= 8)
    }),
    ("sn-stuck T", ENGINE, "sequence", |s| s.bytes(66, &[12])),
    ("sn-reset T", ENGINE, "", |s| {
        s.a.iter().map(Record::number).eq((0..13).chain(0..s.clean.len() as u8 - 13))
    }),
    ("skew T=6ms", ENGINE, "skew", |s| s.a == s.clean && s.later(&s.b, 6 * MS..=6 * MS)),
    ("skew T=-1ms", ENGINE, "", |s| s.later(&s.a, MS..=MS) && s.later(&s.b, 0..=0)),
    ("bag T=1ms", ENGINE, "bag", |s| {
        gaps(&s.faulty()).chunks_exact(2).all(|pair| pair == [MS, 15 * MS]) && s.counts_on()
    }),
    ("length T=300", ENGINE, "lmax size", |s| {
        s.each(|got, clean| {
            got.bytes.len() == 296
                && got.bytes[17] == 25
                && got.number() == clean.number()
                && ip_sum_is_right(got)
        })
    }),
    ("length T=50", ENGINE, "malformed size", |s| s.each(|got, _| got.bytes.len() == 46)),
    ("swap-networks T", ENGINE, "malformed", |s| {
        s.bytes(11, &[0x40]) && s.b.iter().filter(during).all(|frame| frame.bytes[11] == 0x20)
    }),
    ("diverge T", ENGINE, "mismatch", |s| {
        s.a == s.clean && s.b.iter().zip(&s.a).all(|(b, a)| (b.field(N1) != a.field(N1)) == during(&a))
    }),
    ("header T=ttl:64", ENGINE, "malformed", |s| {
        s.each(|got, _| got.bytes[22] == 64 && ip_sum_is_right(got))
    }),
    ("header T=destination-port:7", ENGINE, "missing unknown", |s| s.bytes(36, &[0, 7])),
    ("ip-checksum T", ENGINE, "malformed", |s| {
        s.each(|got, clean| !ip_sum_is_right(got) && got.bytes[26..] == clean.bytes[26..])
    }),
    ("fragment T=drop:2", MAINTENANCE, "fragment sequence", |s| s.a.len() == 2 && s.a[1] == s.clean[2]),
    ("fragment T=repeat:2", MAINTENANCE, "bag fragment sequence", |s| {
        s.a.iter().map(Record::number).eq([0, 1, 1, 2])
    }),
    ("fragment T=swap:2", MAINTENANCE, "bag fragment sequence", |s| {
        s.a.iter().map(Record::number).eq([0, 2, 1])
    }),
    ("fcs T", ENGINE, "fcs", |s| s.each(|got, clean| got.damaged && got.bytes == clean.bytes)),
];

/// What follows a word in a recording is its flaws. The pins are checked in the firmware's tests.
const ON_ARINC_429: &[Case] = &[
    ("parity T", ALT, "parity", |s| s.each(|got, clean| got.word() == clean.word() ^ 1 << 31)),
    ("label T=17", ALT, "missing unknown", |s| {
        s.a == s.outside() && s.line.iter().filter(|word| word.bytes[3] == 0xF0).count() >= 8
    }),
    ("sdi T=2", ALT, "", |s| s.word(|word| word | 2 << 8)),
    ("bits T=9", ALT, "line", |s| {
        s.each(|got, clean| got.word() == clean.word() & 0x1FF && got.bytes[12] == 9)
    }),
    ("gap T=2", ALT, "line unknown", |s| s.faulty().iter().all(|word| word.time % (50 * MS) == 340_000)),
    ("rate T=50000", ALT, "line", |s| s.each(|got, _| got.bytes[8..12] == 50_000u32.to_be_bytes())),
    ("coding T=20", ALT, "line", |s| s.each(|got, _| got.bytes[13..].contains(&20))),
    ("missing-pulse T=21", ALT, "line", |s| s.each(|got, _| got.bytes[13..].contains(&21))),
    ("swap-legs T", ALT, "missing unknown", |s| {
        s.line.iter().filter(|word| word.word() == !s.clean[0].word()).count() == 8
    }),
    ("stuck T=high", ALT, "line", |s| s.each(|got, _| got.bytes.len() > 4)),
];

/// Returns the recording, and the kinds of what the analyser finds in it.
fn run(fault: Option<&str>) -> (Capture, String) {
    let inject = fault.map(|fault| format!("inject --{fault} --after 200ms --for 400ms")).unwrap_or_default();
    let scenario =
        format!("set N1 50\n{inject}\nwait 300ms\nsend MAINTENANCE --hex {}\nwait 700ms", "07".repeat(4000));
    let file = tempfile::NamedTempFile::new().unwrap();
    let bench = alone().record(&file).hold().start().unwrap();
    bench.run(&[Scenario::from_text("test", &scenario)], None, &mut Unattended).unwrap();
    bench.close().unwrap();
    let mut kinds: Vec<_> =
        alone().analyze(&file).unwrap().findings.into_iter().map(|finding| finding.kind).collect();
    kinds.dedup();
    let capture = Capture::read(file.path());
    let hits = capture.notes.iter().filter_map(|(_, note)| note["event"]["fault-ended"]["hits"].as_u64());
    assert_eq!(hits.filter(|&hits| hits > 0).count(), fault.iter().len(), "{fault:?}");
    (capture, kinds.join(" "))
}

/// The message and all above it, each with the streams that it has.
fn levels(stream: Stream) -> Vec<(&'static str, Vec<Stream>)> {
    let (frames, words) = STREAMS.split_at(3);
    let own = match stream {
        ENGINE => vec![("ENGINE", vec![stream]), ("vl:101", vec![stream]), ("AFDX1", frames.into())],
        MAINTENANCE => {
            vec![("MAINTENANCE", vec![stream]), ("vl:102", vec![stream]), ("AFDX1", frames.into())]
        }
        _ => vec![("ALT", vec![stream]), ("ADC1", words.into())],
    };
    [own, vec![("FWS", STREAMS.into())]].concat()
}

#[test]
fn every_kind_does_what_it_says_at_every_level_and_nothing_else() {
    let (clean, findings) = run(None);
    assert_eq!(findings, "");
    let mut wrong = Vec::new();
    for &(fault, stream, expected, is_right) in
        [ON_PARAMS, ON_ANY_BUS, ON_AFDX, ON_ARINC_429].into_iter().flatten()
    {
        let levels = if fault.contains(" T") { levels(stream) } else { vec![("", vec![stream])] };
        for (place, (target, beneath)) in levels.into_iter().enumerate() {
            let fault = fault.replace(" T", &format!(" {target}"));
            let (capture, findings) = run(Some(&fault));
            let [a, b] = ['A', 'B'].map(|network| stream.of(&capture, network));
            if !is_right(&Seen { a, b, clean: stream.of(&clean, 'A'), line: capture.on("ADC1") }) {
                wrong.push(format!("{fault} is not on the wire"));
            }
            // What a random bit or other periods lead to is not fixed.
            if place == 0 && expected != "?" && findings != expected {
                wrong.push(format!("{fault} is found as `{findings}`"));
            }
            // Words that share a line with extra ones may have to wait for it.
            let is_same = |other: &&Stream| {
                ['A', 'B'].into_iter().all(|network| {
                    let (got, clean) = (other.of(&capture, network), other.of(&clean, network));
                    let wait =
                        if (stream, matches!(other, Stream::Label(_))) == (ALT, true) { 720_000 } else { 0 };
                    got.len() == clean.len()
                        && got.iter().zip(&clean).all(|(got, clean)| {
                            got.bytes == clean.bytes && got.time.abs_diff(clean.time) <= wait
                        })
                })
            };
            if !STREAMS.iter().filter(|other| !beneath.contains(other)).all(|other| is_same(&other)) {
                wrong.push(format!("{fault} changes other traffic"));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn the_table_has_every_kind_that_inject_takes() {
    let help = desk().run("inject --help").expect(0).stdout;
    // Those of other bus types follow.
    let help = help.split("\nOn ").take(6).collect::<String>();
    let examples = help.lines().filter_map(|line| line.rsplit_once(": --")).map(|(_, example)| example);
    let cases = [ON_PARAMS, ON_ANY_BUS, ON_AFDX, ON_ARINC_429].concat();
    assert_eq!(examples.clone().count(), 41);
    for example in examples {
        let kind = example.split(' ').next().unwrap();
        assert!(cases.iter().any(|case| case.0.starts_with(&format!("{kind} "))), "{kind}");
        assert!(include_str!("../../docs/faults.md").contains(&format!("`--{kind} ")), "{kind}");
        run(Some(example));
    }
}

/// The first frames of a bench, and the findings in them, with a fault on ten messages: on veth, or else on the virtual bus.
fn first_frames(fault: &str, on_veth: bool) -> (Capture, Vec<String>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let ports = |spec| alone().port("AFDX1", spec).port("ADC1", "off").port("WARN1", "off");
    let far = on_veth.then(|| ports("eth:a1,b1").role(Role::Monitor).record(&file).start().unwrap());
    let near =
        if on_veth { ports("eth:a0,b0") } else { ports("virtual").record(&file) }.hold().start().unwrap();
    let send = format!("send MAINTENANCE --hex {}", "07".repeat(4000));
    // By count, so that a stall makes it last longer.
    let scenario = format!(
        "set N1 50\ninject --{fault} --count 10\n{send}\nwait --until commanded(HEARTBEAT) > 20 --within 5s\nwait 50ms"
    );
    near.run(&[Scenario::from_text("test", &scenario)], None, &mut Unattended).unwrap();
    near.close().unwrap();
    if let Some(far) = far {
        far.wait(ms(5)).unwrap();
        far.close().unwrap();
    }
    let findings = alone().analyze(&file).unwrap().findings;
    (Capture::read(file.path()), findings.into_iter().map(|finding| finding.kind.to_string()).collect())
}

/// The table above vouches for the virtual bus, so the far end of a veth pair must see what that one does.
#[test]
#[ignore = "needs unshare and ip"]
fn on_veth_each_afdx_fault_reaches_the_far_end_or_is_refused() {
    const PERIOD: u64 = 16 * MS;
    in_namespace(|desk| {
        let cases = [ON_PARAMS, ON_ANY_BUS, ON_AFDX].into_iter().flatten();
        for &(fault, stream, expected, _) in cases.filter(|case| case.1 != ALT && case.2 != "fcs") {
            let fault = fault.replace(" T", if stream == ENGINE { " ENGINE" } else { " MAINTENANCE" });
            // A wrong number shows only between right ones.
            let is_alternate =
                stream == ENGINE && expected.ends_with("sequence") && !expected.contains("bag");
            let fault = fault + if is_alternate { " --every 2" } else { "" };
            let [(model, _), (real, found)] = [false, true].map(|on_veth| first_frames(&fault, on_veth));
            // A frame can only be late. FIRE has no fault, and its promptest tells how the two clocks lie.
            let fire = model.frames(100, 'A').into_iter().zip(real.frames(100, 'A'));
            let shift = fire.map(|(model, real)| real.time - model.time).min().unwrap() - MS;
            let has_extras = fault.starts_with("babble") || fault.starts_with("spurious");
            for network in ['A', 'B'] {
                let [model, real] = [&model, &real].map(|capture| stream.of(capture, network));
                let pairs = || model.iter().zip(&real).take(10);
                assert_eq!(pairs().count(), model.len().min(10), "{fault}");
                // A stall changes how far a drift has got, and which of the extra messages comes first.
                let is_same = |(model, real): (&Record, &Record)| match fault.split(' ').next() {
                    Some("drift") => single(real, N1) >= single(model, N1) - 1e-3,
                    _ if has_extras => real.number() == model.number(),
                    _ => real.bytes == model.bytes,
                };
                assert!(pairs().all(is_same), "{fault} on {network}");
                // None is a millisecond early, and one at least is less than that late, but for periods left out.
                let late = Option::<Vec<_>>::from_iter(
                    pairs().map(|(model, real)| real.time.checked_sub(model.time + shift)),
                );
                let is_in_time = if has_extras {
                    real[9].time - real[0].time < 8 * PERIOD
                } else {
                    late.is_some_and(|late| late.iter().any(|late| late % PERIOD < 2 * MS))
                };
                assert!(stream != ENGINE || is_in_time, "{fault} is not on time on {network}");
            }
            let mut kinds = expected.split_whitespace().filter(|kind| !["?", "missing"].contains(kind));
            assert!(kinds.all(|kind| found.iter().any(|found| found == kind)), "{fault}: {found:?}");
        }
        let near = desk.serve(NEAR);
        desk.run("inject --fcs FIRE").expect(2).says("a0 computes the FCS itself");
        desk.run("inject --length FIRE=1519").expect(2).says("18 to 1518 bytes").says("raise the MTU");
        near.stop().expect(0);
    });
}
