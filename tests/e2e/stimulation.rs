//! Waveforms, by the values that reach the far end in virtual time.

use std::f64::consts::{PI, TAU};

use avbus::{Error, Waveform};
use avbus_tests::MS;

use crate::*;

/// `X` and `Y` go out every 10 ms from time zero, with every digit.
pub const RIG: &str = "format = 1\nsut = 'S'\n[bus.NET]\ntype = 'afdx'\n\
    vl.1 = { direction = 'to-sut', bag = '1ms', lmax = 128 }\n\
    [bus.NET.message.M]\nvl = 1\nport = 'sampling'\nudp = [1, 1]\nsize = 16\nperiod = '10ms'\n\
    param.X = { type = 'f64', byte = 0, min = -1000, max = 1000 }\nparam.Y = { type = 'f64', byte = 8 }\n";

fn rig() -> Builder {
    Bench::builder().icd_text("rig.toml", RIG)
}

/// The values at a byte of each message: 0 for `X` and 8 for `Y`.
pub fn values(capture: &Capture, byte: usize) -> Vec<f64> {
    let frames = capture.frames(1, 'A');
    assert!((0..).zip(&frames).all(|(n, frame)| frame.time == n * 10 * MS));
    frames.iter().map(|frame| f64::from_be_bytes(*frame.bytes[42 + byte..].first_chunk().unwrap())).collect()
}

/// The first values of `X`.
fn sent(waveform: &str, count: usize) -> Vec<f64> {
    values(&play(rig(), &format!("stimulate X {waveform}\nwait {}ms", count * 10)).1, 0)[..count].into()
}

#[track_caller]
fn assert_close(found: &[f64], expected: impl IntoIterator<Item = f64>, what: &str) {
    let expected: Vec<_> = expected.into_iter().collect();
    let close = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(close && found.len() == expected.len(), "{what}\n{found:?}\n{expected:?}");
}

#[test]
fn each_shape_and_combination_has_its_values() {
    let cases = [
        ("constant -2", [-2; 10]),
        ("step --from 1 --to -5 --after 30ms", [1, 1, 1, -5, -5, -5, -5, -5, -5, -5]),
        ("ramp --for 40ms --from 8 --to 0", [8, 6, 4, 2, 0, 0, 0, 0, 0, 0]),
        ("sine --amplitude 3 --period 40ms --offset 1", [1, 4, 1, -2, 1, 4, 1, -2, 1, 4]),
        ("sine --amplitude 3 --period 40ms --for 30ms", [0, 3, 0, -3, -3, -3, -3, -3, -3, -3]),
        ("sine --amplitude 3 --period 40ms --repeat 1", [0, 3, 0, -3, 0, 0, 0, 0, 0, 0]),
        ("square --low 1 --high 7 --period 40ms", [7, 7, 1, 1, 7, 7, 1, 1, 7, 7]),
        ("square --low 1 --high 7 --period 40ms --for 80ms", [7, 7, 1, 1, 7, 7, 1, 1, 1, 1]),
        ("pulse --low 1 --high 7 --width 20ms", [7, 7, 1, 1, 1, 1, 1, 1, 1, 1]),
        ("pulse --low 1 --high 7 --width 10ms --period 30ms --repeat 3", [7, 1, 1, 7, 1, 1, 7, 1, 1, 1]),
        ("triangle --low -3 --high 3 --period 60ms", [-3, -1, 1, 3, 1, -1, -3, -1, 1, 3]),
        ("saw --from 0 --to 8 --period 40ms", [0, 2, 4, 6, 0, 2, 4, 6, 0, 2]),
        ("saw --from 0 --to 8 --period 40ms --repeat 2", [0, 2, 4, 6, 0, 2, 4, 6, 8, 8]),
        ("trapezoid --low 0 --high 8 --rise 20ms --hold 20ms --fall 40ms", [0, 4, 8, 8, 8, 6, 4, 2, 0, 0]),
        (
            "constant 1 --for 20ms --then 'ramp --from 4 --to 0 --for 20ms' --repeat 2",
            [1, 1, 4, 2, 1, 1, 4, 2, 0, 0],
        ),
        ("ramp --from 0 --to 3 --for 30ms --repeat forever --for 70ms", [0, 1, 2, 0, 1, 2, 0, 1, 1, 1]),
        (
            "ramp --from 0 --to 2 --for 20ms --plus 'constant 1' --times 'constant -2'",
            [-2, -4, -6, -6, -6, -6, -6, -6, -6, -6],
        ),
        (
            "ramp --from 0 --to 2 --for 20ms --times 'constant -2' --plus 'constant 1'",
            [1, -1, -3, -3, -3, -3, -3, -3, -3, -3],
        ),
        (
            r#"constant 9 --for 10ms --then "ramp --from 0 --to 9 --for 90ms --times 'square --low -1 --high 1 --period 20ms'""#,
            [9, 0, -1, 2, -3, 4, -5, 6, -7, 8],
        ),
    ];
    for (waveform, expected) in cases {
        assert_close(&sent(waveform, 10), expected.map(f64::from), waveform);
    }
}

#[test]
fn an_exponential_follows_its_formula_and_a_finite_one_arrives() {
    let way = |n: i32| 1.0 - (-f64::from(n) / 5.0).exp();
    let shape = "exponential --from 10 --to 0.3 --time-constant 50ms";
    assert_close(&sent(shape, 30), (0..30).map(|n| 10.0 - 9.7 * way(n)), "endless");
    let finite = sent(&format!("{shape} --for 100ms"), 12);
    assert_close(&finite[..10], (0..10).map(|n| 10.0 - 9.7 * way(n) / way(10)), "finite");
    assert_eq!(finite[10..], [0.3; 2]);
}

#[test]
fn a_period_off_the_messages_grid_does_not_drift() {
    let found = sent("sine --amplitude 1 --period 33333us --plus 'saw --from 0 --to 7 --period 7ms'", 6000);
    let expected = |n: u32| (TAU * f64::from(n) / 3.3333).sin() + f64::from(n * 10 % 7);
    assert_close(&found[5990..], (5990..6000).map(expected), "after a minute");
}

#[test]
fn wait_returns_once_the_exact_last_value_is_out_and_set_replaces_a_waveform() {
    let scenario = "stimulate X ramp --from 0.1 --to 0.7 --for 7ms --repeat 3 --plus 'constant 0' --wait\n\
        stimulate X uniform --low 5 --high 6\nwait 25ms\nset X 2\nwait 20ms";
    let found = values(&play(rig(), scenario).1, 0);
    assert_eq!((found[3], &found[6..]), (0.7, &[2.0; 2][..]), "{found:?}");
    assert!(found[4..6].iter().all(|value| (5.0..6.0).contains(value)), "{found:?}");
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

#[test]
fn noise_has_its_distribution() {
    // The mean, the variance, and the share within one deviation. Two equal sources add their variances.
    let cases = [
        ("uniform --low 2 --high 8", 5.0, 3.0, 0.577),
        ("gaussian --mean -4 --sigma 2", -4.0, 4.0, 0.683),
        ("gaussian --sigma 1 --plus 'gaussian --sigma 1'", 0.0, 2.0, 0.683),
        ("gaussian --sigma 1 --for 20ms --repeat forever", 0.0, 1.0, 0.683),
    ];
    for (waveform, middle, variance, share) in cases {
        let scaled: Vec<_> =
            sent(waveform, 5000).iter().map(|value| (value - middle) / f64::sqrt(variance)).collect();
        let errors = [
            mean(scaled.iter().copied()),
            mean(scaled.iter().map(|value| value * value)) - 1.0,
            2.0 * (mean(scaled.iter().map(|value| f64::from(value.abs() < 1.0))) - share),
            mean(scaled.windows(2).map(|pair| pair[0] * pair[1])),
        ];
        assert!(errors.iter().all(|error| error.abs() < 0.06), "{waveform}: {errors:?}");
    }
}

#[test]
fn noise_repeats_with_its_seed_whatever_other_noise_there_is() {
    let (noise, other) = ("gaussian --sigma 1", "uniform --low 0 --high 1");
    let alone = sent(noise, 20);
    let scenario = format!("stimulate Y {noise}\nstimulate X {noise}\nwait 195ms");
    let both = play(rig(), &scenario).1;
    assert_eq!(values(&both, 0), alone);
    assert_ne!(values(&both, 8), alone);
    let reseeded = values(&play(rig().seed(1), &scenario).1, 0);
    assert!(reseeded.iter().zip(&alone).all(|(a, b)| a != b));

    for sum in [format!("{noise} --plus '{other}'"), format!("{other} --plus '{noise}'")] {
        assert_close(&sent(&sum, 20), alone.iter().zip(sent(other, 20)).map(|(a, b)| a + b), &sum);
    }
    // In real time, a command comes at any phase of the message.
    assert_eq!(values(&play(rig(), &format!("wait 3ms\nstimulate X {noise}\nwait 200ms")).1, 0)[1..], alone);

    // A scenario's seed replaces the bench's.
    let file = tempfile::NamedTempFile::new().unwrap();
    let bench = rig().seed(5).record(file.path()).hold().start().unwrap();
    bench.run(&[Scenario::from_text("test", &scenario)], Some(1), &mut Unattended).unwrap();
    bench.close().unwrap();
    assert_eq!(values(&Capture::read(file.path()), 0), reseeded);
}

#[test]
fn what_makes_no_sense_or_would_leave_the_range_is_refused_beforehand() {
    let deep = format!("constant 1{}", " --for 1s".repeat(20_000));
    let wide = format!("constant 0{}", " --plus 'constant 0'".repeat(1000));
    let cases = [
        ("gaussian --mean 990 --sigma 3", "1002 is out of range"),
        ("constant 600 --plus 'square --low 0 --high 500 --period 1s'", "1100 is out of range"),
        ("uniform --low -40 --high 1 --times 'constant 30'", "-1200 is out of range"),
        ("constant 0 --for 1h --then 'constant 1001'", "1001 is out of range"),
        ("constant nan", "not a finite number"),
        ("constant 1e200 --times 'constant 1e200' --times 'constant 0'", "finite numbers"),
        ("gaussian --sigma -1", "cannot be negative"),
        ("square --low 0 --high 1 --period 0s", "period cannot be zero"),
        ("sine --amplitude 1 --period 0s --repeat 2", "period cannot be zero"),
        ("exponential --from 0 --to 1 --time-constant 0s", "cannot be zero"),
        ("pulse --low 0 --high 1 --width 2s --period 1s", "shorter than"),
        ("ramp --from 0 --to 1", "needs `--for`"),
        ("ramp --from 0 --to 1 --for 1s --repeat 18446744073709551615", "366 days"),
        ("ramp --from 0 --to 1 --for 1s --repeat 0", "zero times"),
        ("ramp --from 0 --to 1 --for 1s --repeat -1", "neither a count"),
        ("ramp --from 0 --to 1 --for 1s --plus 'gaussian --sigma 1' --wait", "never ends"),
        ("constant 1 --repeat 2", "cannot be repeated"),
        ("constant 1 --then 'constant 2'", "nothing can follow"),
        ("ramp --from 0 --to 1 --for 1s --then ramp --from 1 --to 0 --for 1s", "in quotes"),
        ("constant 1 --plus 'sine --amplitude 1'", "--period"),
        ("constant 1 --plus 'sin --amplitude 1'", "'sine'"),
        ("constant 1 --plus 'sine --help'", "unexpected argument"),
        ("constant 1 --plus \"table 'a\"", "never closed"),
        (&deep, "30 levels deep"),
        (&wide, "1000 parts"),
    ];
    let bench = rig().start().unwrap();
    for (waveform, cause) in cases {
        let scenario = Scenario::from_text("test", &format!("wait 1s\nstimulate X {waveform}"));
        let Err(Error::Files(problems)) = bench.run(&[scenario], None, &mut Unattended) else {
            panic!("{waveform}")
        };
        let problem = &problems.0[0];
        assert!(
            problem.line == 2 && format!("{} {:?}", problem.message, problem.hint).contains(cause),
            "{problem}"
        );
    }
    let x = bench.tx_param::<f64>("X").unwrap();
    for waveform in [
        Waveform::step(0.0, f64::NAN, ms(1)),
        Waveform::Uniform([0.0, f64::INFINITY]),
        Waveform::sine(0.0, 1.0, Duration::MAX),
        Waveform::trapezoid(0.0, 1.0, [Duration::MAX; 3]),
        Waveform::Sum(Vec::new()),
        Waveform::Table { points: Vec::new(), interpolate: true },
    ] {
        assert!(matches!(x.stimulate(waveform.clone()), Err(Error::Refused(_))), "{waveform:?}");
    }
    assert_eq!(bench.now().unwrap(), ms(0));
}

#[test]
fn only_the_part_that_is_played_must_be_in_range() {
    let found = sent("sine --amplitude 1200 --period 80ms --for 10ms", 2);
    assert_close(&found, [0.0, 1200.0 * (PI / 4.0).sin()], "an eighth of a sine");
}

#[test]
fn the_manuals_examples_run() {
    let manual = include_str!("../../docs/stimulation.md");
    let lines: Vec<_> = manual.lines().filter(|line| line.starts_with("stimulate ")).collect();
    let scenario = format!("{}\nwait 5s\nexpect N1 > 88 and EGT == 400 --within 1s", lines.join("\n"));
    assert_eq!(play(alone(), &scenario).0.verdict, avbus::Verdict::Pass);
}

#[test]
fn busctl_gives_a_running_bench_a_combination() {
    let desk = desk();
    desk.write("climb.csv", "time;N1\n0;10\n0,05;20,5\n");
    let bench = desk.serve("--icd fws.toml");
    let mut stimulate = desk.command("stimulate N1 --wait table climb.csv --interpolate --repeat 2 --times");
    avbus_tests::process::output(stimulate.arg("constant 2")).expect(0);
    assert_eq!(desk.run("get N1 --json").expect(0).json()["value"], 41.0);
    desk.run("stimulate N1 table none.csv").expect(2).says("none.csv cannot be read");
    desk.run("stimulate N1 saw --help").expect(0).prints("--period").prints("--then");
    bench.stop().expect(0);
}

#[test]
fn a_discrete_follows_a_waveform_between_zero_and_one() {
    let capture = record("stimulate LOOP_1 square --low 0 --high 1 --period 128ms\nwait 256ms");
    let loops = capture.frames(100, 'A').into_iter().map(|frame| frame.field(8)[3]);
    assert!(loops.take(8).eq([1, 1, 0, 0, 1, 1, 0, 0]));
    let bench = alone().start().unwrap();
    let refused = bench.tx_param::<bool>("LOOP_1").unwrap().stimulate(Waveform::ramp(0.0, 2.0, ms(10)));
    assert!(refused.unwrap_err().to_string().contains("within 0 and 1"));
}
