//! Defects that other traffic, or the way it was captured, could hide from `analyze`.

use avbus_tests::forge::{Forged, pcap, pcapng};

use crate::analysis::{Change, FIRE, PERIOD, analyze, assert_findings, clean, icd};
use crate::*;

fn changed(message: &[u8], change: impl Fn(&mut Vec<Forged>)) -> Vec<u8> {
    let mut frames = clean(message);
    change(&mut frames);
    pcap(&frames)
}

fn on_b(frames: &mut [Forged]) -> impl Iterator<Item = &mut Forged> {
    frames.iter_mut().skip(1).step_by(2)
}

#[test]
fn copies_that_never_pair_are_missed_even_without_a_period() {
    let found = |change: Change| {
        let analysis = analyze(Bench::builder(), &changed(&FIRE, change));
        Vec::from_iter(
            analysis.findings.iter().map(|f| format!("{} {}", f.kind, f.network.as_deref().unwrap_or("-"))),
        )
    };
    assert_eq!(found(|f| f.retain(|f| f.bytes[11] == 0x20 || f.time < 280 * PERIOD)), ["missing B"]);
    // Exactly one round of numbers, so that none seems skipped.
    assert_eq!(
        found(|f| f.retain(|f| f.bytes[11] == 0x20 || !(20..275).contains(&(f.time / PERIOD)))),
        ["missing B"]
    );
    assert_eq!(found(|f| on_b(f).for_each(|f| *f = f.clone().with(29, 2))), ["mismatch -"]);
    // One interface starts late and stops a little early.
    assert!(
        found(|f| f.retain(|f| f.bytes[11] == 0x20 || (20..298).contains(&(f.time / PERIOD)))).is_empty()
    );

    let ahead =
        |n: u64| [0, 1].map(|net| Forged::new(n * PERIOD, net, (n as u8 + 1) + 2 * net, &[n as u8; 12]));
    let analysis = analyze(Bench::builder(), &pcap(&Vec::from_iter((0..100).flat_map(ahead))));
    assert_findings(&analysis, &["92 missing A: no copy", "92 missing B: no copy"]);
}

#[test]
fn a_message_is_missed_while_another_keeps_its_vl_alive() {
    let port = |name, udp| {
        format!(
            "message.{name} = {{ vl = 100, port = 'sampling', udp = [10000, {udp}], period = '32ms', size = 12 }}"
        )
    };
    let icd = format!(
        "format = 1\nsut = 'S'\n[bus.NET]\ntype = 'afdx'\nvl.100 = {{ direction = 'from-sut' }}\n{}\n{}",
        port("FIRE", 20000),
        port("SMOKE", 20001)
    );
    let icd = || Bench::builder().icd_text("icd.toml", &icd);
    let never = analyze(icd(), &pcap(&clean(&FIRE)));
    assert_findings(&never, &["1 missing -: has not come"]);
    assert_eq!(never.findings[0].place(), "S/NET VL 100 port 20001");

    let pause = changed(&FIRE, |f| {
        let second =
            f.iter_mut().filter(|f| f.time / PERIOD % 2 == 1 && !(50..60).contains(&(f.time / PERIOD)));
        second.for_each(|f| f.bytes[37] += 1)
    });
    assert_findings(&analyze(icd(), &pause), &["1 missing -: silent"]);
}

#[test]
fn fragments_must_have_a_beginning_and_no_sampling_message() {
    let orphans =
        (1..=20).map(|n| Forged::with_data(u64::from(n) * PERIOD, 0, n, &[7; 32]).with(19, n).with(21, 4));
    assert_findings(&analyze(Bench::builder(), &pcap(&Vec::from_iter(orphans))), &["16 fragment A"]);

    let data = [&[0x27, 0x10, 0x4E, 0x20, 0, 20, 0, 0][..], &FIRE].concat();
    let halves = [
        Forged::with_data(0, 0, 1, &data[..16]).with(20, 0x20),
        Forged::with_data(8000, 0, 2, &data[16..]).with(21, 2),
    ];
    assert_findings(&analyze(icd(), &pcap(&halves)), &["1 fragment A: a sampling message"]);
}

#[test]
fn a_bad_ending_is_found_before_the_first_good_one_too() {
    let cases: [(Change, &[&str]); 6] = [
        (
            |f| {
                f.iter_mut().for_each(Forged::add_fcs);
                f[..3].iter_mut().for_each(|f| f.bytes[62] ^= 1)
            },
            &["2 fcs A", "1 fcs B"],
        ),
        (
            |f| {
                f.iter_mut().for_each(Forged::add_fcs);
                on_b(f).for_each(|f| f.bytes[62] ^= 1)
            },
            &["300 fcs B"],
        ),
        (
            |f| {
                f.iter_mut().for_each(Forged::add_fcs);
                f[100].bytes[11] = 0x40
            },
            &["1 fcs A"],
        ),
        (|f| f[0].bytes.extend([1, 2]), &["1 malformed A: bytes after"]),
        (
            |f| f.iter_mut().for_each(|f| f.bytes.extend([1; 65])),
            &["300 lmax A", "300 lmax B", "300 malformed A", "300 malformed B"],
        ),
        (
            |f| {
                f[..2].iter_mut().for_each(|f| f.bytes[59] = 0);
                f.drain(2..492);
                f.iter_mut().skip(2).for_each(|f| f.time -= 245 * PERIOD);
                f.iter_mut().for_each(|f| f.bytes.extend([0, 0, 0, 0, 0, 0, 0, 9]))
            },
            &[],
        ),
    ];
    for (change, expected) in cases {
        let mut frames = clean(&FIRE);
        change(&mut frames);
        assert_findings(&analyze(icd(), &pcapng(&frames, 6)), expected);
    }

    let mut declared = changed(&FIRE, |f| f.iter_mut().for_each(|f| f.bytes.extend([1; 4])));
    declared[23] = 0x24;
    assert_findings(&analyze(icd(), &declared), &["300 fcs A", "300 fcs B"]);
}

#[test]
fn bytes_that_an_adapter_added_are_not_taken_for_numbers() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut frames = clean(&[3; 70]);
    frames.iter_mut().for_each(|f| drop(f.bytes.splice(112.., [random.u8(..), random.u8(..)])));
    let analysis = analyze(Bench::builder(), &pcap(&frames));
    assert!(analysis.findings.len() == 2 && analysis.findings.iter().all(|f| f.what == "no sequence number"));
    assert!(analysis.statistics.vls[0].networks.iter().all(|network| network.lost == 0));
}

#[test]
fn what_a_snap_length_leaves_is_checked() {
    let cut = |change: Change| {
        let cut = |f: &mut Vec<Forged>| {
            change(f);
            f.iter_mut().for_each(|f| f.cut = f.bytes.len() - 50)
        };
        analyze(icd(), &changed(&FIRE, cut))
    };
    assert_findings(&cut(|f| f[100].bytes[46] = 0x55), &["1 status A"]);
    assert_findings(&cut(|f| f[100].bytes.extend([0; 1500])), &["1 lmax A", "1 malformed A"]);
}

#[test]
fn a_coarse_clock_breaks_no_bag_and_one_too_fine_is_refused() {
    let frames =
        Vec::from_iter((0..200).map(|n| Forged::new(1000 * n + 990 + n % 2 * 20, 0, n as u8, &FIRE)));
    assert_findings(&analyze(Bench::builder(), &pcapng(&frames, 3)), &[]);

    let desk = desk();
    desk.write("fine", pcapng(&frames, 10));
    desk.run("analyze fine").expect(2).says("finer than 1 ns");
}

#[test]
fn a_clean_capture_fits_its_own_skeleton() {
    let cases: [Change; 5] = [
        |f| f.iter_mut().for_each(|f| f.time = f.time / PERIOD * 2000 + f.time % PERIOD * 75),
        |f| {
            f.truncate(6);
            f.iter_mut().for_each(|f| f.time = f.time / PERIOD * 7800)
        },
        |f| {
            let stops = Vec::from_iter(f[..100].iter().map(|f| f.clone().with(5, 7)));
            f.extend(stops)
        },
        |f| *f = clean(&[]),
        |f| {
            let burst = |n: u8| {
                Forged::new(u64::from(n / 3) * 20_000 + u64::from(n % 3) * 1000, 0, n % 3, &[1; 1400])
                    .with(5, n / 3)
            };
            *f = (0..36).map(burst).collect()
        },
    ];
    for change in cases {
        let file = changed(&FIRE, change);
        let alone = analyze(Bench::builder(), &file);
        assert_findings(&alone, &[]);
        assert_findings(
            &analyze(Bench::builder().icd_text("seen.toml", &alone.skeleton.unwrap()), &file),
            &[],
        );
    }
}
