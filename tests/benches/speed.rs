//! Timing error and frame rate beside tcpreplay, virtual time, and the cost of a command.
//! Run it with `tests/run bench speed [PART…]`. It makes a network namespace for itself.

use std::thread::sleep;
use std::time::{Duration, Instant};

use avbus::{Bench, demo};
use avbus_tests::capture::Capture;
use avbus_tests::cpu::children_seconds;
use avbus_tests::network::{self, packets_sent};
use avbus_tests::process::{Background, Desk, output};
use avbus_tests::{MS, icd};

const ROUNDS: usize = 3;

type Part = fn(&Desk);

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let wanted = Vec::from_iter(arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-')));
    if !network::enter(&wanted) {
        return;
    }
    let desk = Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"));
    desk.write("one.toml", icd::saturated(1));
    desk.write("many.toml", icd::saturated(1400));
    desk.write("large.toml", icd::large(1000, 1));
    // The peer replays the very frames that avbus makes.
    desk.write("record.scenario", "wait 3s");
    desk.run("run record.scenario --icd one.toml --record both.pcapng").expect(1);
    output(&mut desk.tool("tshark", "-r both.pcapng -Y frame.interface_id==0 -F pcap -w frames.pcap"))
        .expect(0);

    println!("Each figure is the median of {ROUNDS} rounds.");
    let parts: [(&str, Part); 7] = [
        ("timing", timing_error),
        ("rate", frame_rate),
        ("in-line", in_line),
        ("virtual", |desk| virtual_time(desk).unwrap()),
        ("bridge", bridge),
        ("analysis", analysis),
        ("commands", |desk| commands(desk).unwrap()),
    ];
    for (_, part) in parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name)) {
        part(&desk);
    }
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}

fn median<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    std::array::from_fn(|figure| {
        quantile(&mut rounds.iter().map(|round| round[figure]).collect::<Vec<_>>(), 0.5)
    })
}

fn timing_error(desk: &Desk) {
    println!(
        "\nOne frame a millisecond for 3 s: distance from the ideal grid, by the receiving kernel's timestamps"
    );
    println!(
        "{:<28}{:>9}{:>9}{:>9}{:>7}{:>18}",
        "", "p50 us", "p99 us", "frames", "CPU %", "p99 / tcpreplay's"
    );
    let serve =
        |timing| desk.command(&format!("serve --icd one.toml --port NET=eth:a0 --for 3s --timing {timing}"));
    let mut peer = None;
    for (name, mut sender) in [
        ("tcpreplay --pps", desk.tool("tcpreplay", "--intf1 a0 --preload-pcap --pps 1000 frames.pcap")),
        ("busctl serve", serve("sleep")),
        ("busctl serve --timing spin", serve("spin")),
    ] {
        let [p50, p99, frames, cpu] = median(|| {
            let tap = Background::start(&mut desk.tool("dumpcap", "-i a1 -a duration:60 -w heard.pcapng"))
                .once_it_says("File: ");
            let before = children_seconds();
            output(&mut sender).expect(0);
            let cpu = (children_seconds() - before) / 3.0 * 100.0;
            sleep(Duration::from_millis(600));
            tap.stop();
            let mut errors = grid_errors(&Capture::read(&desk.path("heard.pcapng")));
            [quantile(&mut errors, 0.5), quantile(&mut errors, 0.99), errors.len() as f64, cpu]
        });
        println!(
            "{name:<28}{p50:>9.1}{p99:>9.1}{frames:>9}{cpu:>7.0}{:>18.2}",
            p99 / *peer.get_or_insert(p99)
        );
    }
}

/// Microseconds from each frame to the nearest point of the 1 ms grid that fits them best.
fn grid_errors(capture: &Capture) -> Vec<f64> {
    let errors = |anchor: u64| -> Vec<f64> {
        let offsets = capture.records.iter().map(|record| record.time.abs_diff(anchor) % MS);
        offsets.map(|offset| offset.min(MS - offset) as f64 / 1e3).collect()
    };
    let candidates = capture.records.iter().step_by(10).map(|record| errors(record.time));
    candidates.min_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum())).unwrap()
}

fn frame_rate(desk: &Desk) {
    println!("\nSmallest frames, flat out on one thread and one interface, by the kernel's counter");
    let mut peer = None;
    for (name, mut sender) in [
        (
            "tcpreplay --topspeed",
            desk.tool("tcpreplay", "--intf1 a0 --preload-pcap --topspeed --loop 0 --duration 10 frames.pcap"),
        ),
        ("busctl serve, 1,400 VLs", desk.command("serve --icd many.toml --port NET=eth:a0 --for 10s")),
    ] {
        let [rate] = median(|| {
            let _sender = Background::start(&mut sender);
            sleep(Duration::from_millis(400));
            let (before, start) = (packets_sent("a0"), Instant::now());
            sleep(Duration::from_millis(1500));
            [(packets_sent("a0") - before) as f64 / start.elapsed().as_secs_f64()]
        });
        println!("{name:<28}{rate:>9.0} frames/s{:>7.2} x tcpreplay", rate / *peer.get_or_insert(rate));
    }
}

/// From `a0` to `b0`, through whatever joins `a1` and `b1`.
fn in_line(desk: &Desk) {
    println!(
        "\nIn line: added delay at a frame a millisecond, and loss of smallest frames at 100 Mbit/s for 3 s"
    );
    println!("{:<28}{:>9}{:>9}{:>9}{:>18}", "", "p50 us", "p99 us", "lost", "p50 / bridge's");
    let replay = |options| {
        drop(
            output(&mut desk.tool("tcpreplay", &format!("--intf1 a0 --preload-pcap {options} frames.pcap")))
                .expect(0),
        )
    };
    let mut peer = None;
    for (name, timing) in [
        ("the kernel's bridge", None),
        ("busctl serve", Some("sleep")),
        ("busctl serve --timing spin", Some("spin")),
    ] {
        let _bench = timing.map(|timing| {
            desk.serve(&format!("--icd one.toml --port NET=eth:b1 --inline NET=eth:a1 --timing {timing}"))
        });
        if timing.is_none() {
            [
                "link add join up type bridge mcast_snooping 0",
                "link set a1 master join",
                "link set b1 master join",
            ]
            .into_iter()
            .for_each(|line| drop(network::ip(line)));
        }
        let [p50, p99, lost] = median(|| {
            let tap =
                Background::start(&mut desk.tool("dumpcap", "-i a0 -i b0 -a duration:60 -w heard.pcapng"))
                    .once_it_says("File: ");
            replay("--pps 1000 --timer nano");
            sleep(Duration::from_millis(600));
            tap.stop();
            let heard = Capture::read(&desk.path("heard.pcapng"));
            // The bridge has chatter of its own, and may cut off what follows the IP packet.
            let [sent, got] = ["a0", "b0"]
                .map(|name| Vec::from_iter(heard.on(name).into_iter().filter(|frame| frame.bytes[0] == 3)));
            assert!(
                sent.iter().map(|frame| &frame.bytes[..42]).eq(got.iter().map(|frame| &frame.bytes[..42]))
            );
            let mut delays: Vec<_> =
                sent.iter().zip(got).map(|(sent, got)| (got.time - sent.time) as f64 / 1e3).collect();

            let before = ["a0", "b1"].map(packets_sent);
            replay("--pps 148810 --loop 149");
            sleep(Duration::from_millis(300));
            let lost = (packets_sent("a0") - before[0]) as f64 - (packets_sent("b1") - before[1]) as f64;
            [quantile(&mut delays, 0.5), quantile(&mut delays, 0.99), lost]
        });
        if timing.is_none() {
            network::ip("link delete join");
        }
        println!("{name:<28}{p50:>9.1}{p99:>9.1}{lost:>9}{:>18.1}", p50 / *peer.get_or_insert(p50));
    }
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn virtual_time(desk: &Desk) -> avbus::Result<()> {
    println!("\nVirtual seconds per second");
    let small =
        Bench::builder().icd_text("fws.toml", demo::ICD).stand_in(demo::FlightWarning::new).start()?;
    let [rate] = median(|| {
        [3600.0 / seconds(|| small.expect("not ENG_FIRE").holds_for(Duration::from_secs(3600)).unwrap())]
    });
    println!("{:<64}{rate:>9.0}", "flight warning example, with its stand-in and a check");

    let large = Bench::builder().icd(desk.path("large.toml")).start()?;
    for vl in 1..=1000 {
        large.tx_param::<f64>(&format!("M{vl}/P0"))?.sine(0.0, 100.0, Duration::from_secs(3))?;
    }
    let [rate] = median(|| [30.0 / seconds(|| large.wait(Duration::from_secs(30)).unwrap())]);
    println!("{:<64}{rate:>9.0}", "1,000 VLs, 100,000 parameters, 1,000 sines, no stand-in");

    icd::wire_up(desk, &["'high'"; 32], &icd::saturating_words());
    let lines = Bench::builder().icd(desk.path("loop.toml")).start()?;
    let [rate] = median(|| [30.0 / seconds(|| lines.wait(Duration::from_secs(30)).unwrap())]);
    println!("{:<64}{rate:>9.0}", "32 saturated ARINC 429 lines, no stand-in");
    Ok(())
}

fn bridge(desk: &Desk) {
    println!("\n4 + 4 saturated lines for 3 s, on a board that `busctl bridge emulate` runs");
    icd::wire_up(desk, &["'high'"; 4], &icd::saturating_words());
    desk.write("bridge.scenario", "wait 3s");
    let board = desk.start("bridge emulate --for 1min", "emulating");
    std::os::unix::fs::symlink(board.stdout().trim(), desk.path("pico")).unwrap();
    let [cpu] = median(|| {
        let before = children_seconds();
        desk.run("run bridge.scenario --bench bench.toml").expect(1);
        [(children_seconds() - before) / 3.0 * 100.0]
    });
    println!("{:<28}{cpu:>9.0} % of a core", "busctl run");
}

fn analysis(desk: &Desk) {
    println!("\n{:<58}{:>12}{:>18}", "Analysis of a recording", "frames/s", "against tshark");
    for (name, icd, duration) in [("example", "fws.toml", "20min"), ("1,000 VLs", "large.toml", "6s")] {
        desk.write("record.scenario", format!("wait {duration}"));
        desk.run(&format!("run record.scenario --icd {icd} --record long.pcapng --overwrite")).expect(1);
        let frames = desk.run("analyze long.pcapng --json").expect(0).json()["frames"].as_f64().unwrap();
        let [ours, library, peer] = median(|| {
            [
                seconds(|| desk.run("analyze long.pcapng").expect(0)),
                seconds(|| Bench::builder().analyze(desk.path("long.pcapng")).unwrap()),
                seconds(|| output(&mut desk.tool("tshark", "-n -q -r long.pcapng -z conv,udp")).expect(0)),
            ]
        });
        for (tool, time) in [("tshark -z conv,udp", peer), ("busctl analyze", ours), ("the library", library)]
        {
            println!(
                "{:<58}{:>12.0}{:>18.1}",
                format!("{tool}, {name}, {frames} frames"),
                frames / time,
                peer / time
            );
        }
    }
}

fn commands(desk: &Desk) -> avbus::Result<()> {
    println!("\n{:<46}{:>9}{:>9}", "Milliseconds for one command, of 300", "p50", "p99");
    let time = |name: &str, call: &dyn Fn()| {
        let [p50, p99] = median(|| {
            let mut times: Vec<_> = (0..300).map(|_| 1e3 * seconds(call)).collect();
            [quantile(&mut times, 0.5), quantile(&mut times, 0.99)]
        });
        println!("{name:<46}{p50:>9.3}{p99:>9.3}");
    };
    for (size, arguments, path) in [
        ("example", "--icd fws.toml --port AFDX1=eth:a0,b0 --port ADC1=off --port WARN1=off", "N1"),
        ("100,000 parameters", "--icd large.toml --port NET=eth:a0,b0", "M500/P0"),
    ] {
        let _bench = desk.serve(arguments);
        desk.run(&format!("expect fresh({path}) --within 5s"));
        time(&format!("busctl get, {size}"), &|| drop(desk.run(&format!("get {path}")).expect(0)));
        time(&format!("busctl set, {size}"), &|| drop(desk.run(&format!("set {path} 5")).expect(0)));
        let bench = Bench::connect(desk.path("bench.sock"))?;
        let param = bench.tx_param::<f64>(path)?;
        time(&format!("library set by socket, {size}"), &|| param.set(5.0).unwrap());
    }
    let [check] = median(|| [1e3 * seconds(|| desk.run("check large.toml").expect(0))]);
    println!("{:<46}{check:>9.0}", "busctl check, 100,000 parameters, once");
    Ok(())
}
