//! Signal history, comparisons and patterns.

use avbus::Status;
use avbus::signal::{Pattern, Signal, Tolerance, Trace};

use super::*;

fn rig() -> Builder {
    let icd = crate::stimulation::RIG.replace("'f64', byte = 0,", "'i32', byte = 0, status_byte = 4,");
    Bench::builder().icd_text("rig.toml", &icd)
}

/// X is the time in milliseconds, and goes out every 10 ms until 500, but for those from 300 to 390.
fn ramp(bench: &Bench, room: usize) -> Signal<i32> {
    let x = bench.tx_param::<i32>("X").unwrap();
    let signal = x.watch_keeping(room).unwrap();
    x.ramp(0.0, 1000.0, ms(1000)).unwrap();
    let _gap = bench.tx_message("M").unwrap().stop().after(ms(300)).lasting(ms(100)).inject().unwrap();
    bench.wait(ms(501)).unwrap();
    signal
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, text: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(text), "{error}");
}

#[test]
fn a_signal_has_its_past_live_and_from_a_recording() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bench = rig().record(&file).start().unwrap();
    let live = ramp(&bench, 1000);
    bench.close().unwrap();
    let recorded = rig().open(&file).unwrap().signal::<i32>("X").unwrap();
    for signal in [live, recorded] {
        assert_eq!((signal.value().unwrap(), signal.prev(2).unwrap()), (500, 480));
        assert_eq!((signal.timestamp().unwrap(), signal.delta().unwrap()), (ms(500), ms(10)));
        assert_eq!([19, 20, 320].map(|time| signal.at(ms(time)).unwrap()), [10, 20, 290]);
        assert_fails(signal.at(ms(321)), "stale");
        assert_fails(signal.at(ms(502)), "is known only up to");
        assert_fails(signal.prev(41), "has had only 41 samples");
        let values = signal.history(ms(20), ms(40)).unwrap();
        assert!(values.samples().iter().map(|sample| sample.value.unwrap()).eq([20, 30, 40]));
        assert_eq!((values.first_gap(), signal.since(ms(0)).unwrap().first_gap()), (None, Some(ms(290))));
    }
}

#[test]
fn what_was_dropped_or_never_watched_is_an_error() {
    let bench = rig().start().unwrap();
    let signal = ramp(&bench, 3);
    assert_eq!(signal.since(ms(471)).unwrap().samples().len(), 3);
    assert_fails(signal.since(ms(470)), "before 480 ms are not kept");
    assert_fails(signal.at(ms(475)), "not kept");
    assert_fails(signal.prev(3), "not kept");

    let x = bench.tx_param::<i32>("X").unwrap();
    let late = x.watch().unwrap();
    assert_eq!(late.value().unwrap(), 500);
    assert_fails(late.since(ms(499)), "not kept");
    x.set_status(Status::Ncd).unwrap();
    bench.wait(ms(10)).unwrap();
    assert_fails(late.value(), "ncd");
    assert_eq!((late.prev(1).unwrap(), late.sample(0).unwrap().value), (500, None));
}

fn trace(values: &[f64]) -> Trace<f64> {
    Trace::from_points((0..).map(Duration::from_secs).zip(values.iter().copied()))
}

#[test]
fn each_difference_has_its_worked_values() {
    let differences = |values: &[f64], tolerance| {
        let comparison = trace(values).compare(&trace(&[0.0, 8.0, 8.75, 8.75]), tolerance).unwrap();
        Vec::from_iter(comparison.differences.iter().map(|difference| difference.1))
    };
    let values = [0.0, 10.0, 8.75, 0.0];
    assert_eq!(differences(&values, Tolerance::absolute(0.0)), [0.0, 2.0, 0.0, 8.75]);
    assert_eq!(differences(&values, Tolerance::relative(0.0)), [0.0, 0.25, 0.0, 1.0]);
    // A slope of 3/4 scales by 5/4.
    assert_eq!(differences(&values, Tolerance::slope_scaled(0.0)), [0.0, 1.6, 0.0, 8.75]);
    assert_eq!(differences(&[5.0, 5.0], Tolerance::absolute(0.0).shifted_by(ms(500))), [1.0, 0.0]);
    assert_eq!(differences(&[1.0, f64::NAN], Tolerance::relative(0.0)), [f64::INFINITY; 2]);

    let peak = trace(&[0.0, 9.0, 0.0]);
    assert!(
        trace(&[9.0, 0.0]).compare(&peak, Tolerance::absolute(0.0).shifted_by(ms(1500))).unwrap().is_near()
    );
    let (level, pulse) = (trace(&[0.0; 12]), trace(&[0., 0., 0., 0., 9., 9., 9., 9., 0., 0., 0., 0.]));
    assert!(!level.compare(&pulse, Tolerance::absolute(1.0).shifted_by(ms(3000))).unwrap().is_near());
    assert_fails(peak.compare(&trace(&[0.0, 9.0]), Tolerance::absolute(99.0)), "is shorter");
}

#[test]
fn a_signal_with_a_gap_is_near_nothing() {
    let results = case(rig(), |test| {
        let (signal, line) =
            (ramp(test, 1000), Trace::from_fn(ms(1000), 1, |time| time.as_secs_f64() * 1000.0));
        for (end, tolerance) in [(290, 0.001), (500, 1000.0)] {
            let _ = test
                .check_near(&signal.history(ms(0), ms(end))?.compare(&line, Tolerance::absolute(tolerance))?);
        }
        Ok(())
    });
    assert_checks(
        &results.cases[0],
        &[(Verdict::Pass, "the worst difference"), (Verdict::Fail, "it has no usable value from 290 ms")],
    );
}

#[test]
fn a_run_is_whole_and_nothing_is_said_of_what_was_not_seen() {
    let high = || Pattern::run(2..=3, |&value| value > 0.0);
    let runs = trace(&[1., 0., 1., 1., 0., 1., 1., 1., 1., 0., 1., 1., 1., 0.]);
    assert!(
        runs.find_all(&high())
            .unwrap()
            .iter()
            .map(|run| (run[0].time.as_secs(), run.len()))
            .eq([(2, 2), (10, 3)])
    );
    assert_eq!(runs.find(&high().then(1..=1, |&value| value == 0.0)).unwrap().unwrap().len(), 3);
    assert!(
        !runs.matches(&high()).unwrap()
            && runs.matches(&Pattern::any(..).then(3..4, |&value| value > 0.0).then_any(1..=1)).unwrap()
    );
    for cut in [[1., 1., 0.], [0., 1., 1.]] {
        assert_fails(trace(&cut).count(&high()), "may go on beyond its trace");
        assert_eq!(trace(&cut).count(&Pattern::run(2.., |&value| value > 0.0)).unwrap(), 1);
    }

    let bench = rig().start().unwrap();
    let signal = ramp(&bench, 1000);
    assert_fails(signal.since(ms(0)).unwrap().count(&Pattern::run(1.., |_| false)), "stale, at 290 ms");
    let _silence = bench.tx_message("M").unwrap().stop().inject().unwrap();
    bench.wait(ms(100)).unwrap();
    assert_fails(signal.prev(0), "stale");
    assert_fails(signal.delta(), "stale");
}

#[test]
fn matching_agrees_with_trying_every_way() {
    fn fits(values: &[f64], runs: &[(usize, usize, f64)]) -> bool {
        let Some((&(least, most, value), rest)) = runs.split_first() else { return values.is_empty() };
        (least..=most.min(values.len()))
            .any(|n| values[..n].iter().all(|&one| one >= value) && fits(&values[n..], rest))
    }
    let (mut random, mut matched) = (fastrand::Rng::with_seed(6), 0);
    for _ in 0..3000 {
        let values = Vec::from_iter((0..random.usize(1..9)).map(|_| f64::from(random.u8(..3))));
        let runs = Vec::from_iter(
            (0..random.usize(1..4))
                .map(|_| (random.usize(..3), random.usize(..6), f64::from(random.u8(..3)))),
        );
        let pattern = runs.iter().fold(Pattern::any(0..=0), |pattern, &(least, most, value)| {
            pattern.then(least..=most, move |&one| one >= value)
        });
        assert_eq!(trace(&values).matches(&pattern).unwrap(), fits(&values, &runs), "{values:?} {runs:?}");
        matched += usize::from(fits(&values, &runs));
    }
    assert!(matched > 100);
}
