use avbus_engine::{Noise, Point, Random, Waveform};
use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

/// Times are a few nanoseconds, so that trying each one meets every joint.
fn waveform(number: BoxedStrategy<f64>, time: BoxedStrategy<u64>) -> impl Strategy<Value = Waveform> {
    let pair = || (number.clone(), number.clone());
    let shape = prop_oneof![
        number.clone().prop_map(Waveform::Constant),
        (vec((time.clone(), number.clone()), 1..5), any::<bool>()).prop_map(|(mut points, interpolate)| {
            points.sort_by_key(|point| point.0);
            Waveform::Table {
                points: points.into_iter().map(|(time, value)| Point(time, value)).collect(),
                interpolate,
            }
        }),
        (pair(), time.clone()).prop_map(|((amplitude, offset), period)| Waveform::Sine {
            amplitude,
            period,
            offset
        }),
        (pair(), time.clone(), option::of(time.clone())).prop_map(|((from, to), time_constant, duration)| {
            Waveform::Exponential { from, to, time_constant, duration }
        }),
        pair().prop_map(|(low, high)| Waveform::Uniform([low, high])),
        pair().prop_map(|(mean, sigma)| Waveform::Gaussian { mean, sigma: sigma.abs() }),
    ];
    shape.prop_recursive(4, 12, 3, move |inner| {
        let finite =
            (inner.clone(), time.clone()).prop_map(|(part, time)| Waveform::Lasting(part.into(), time));
        prop_oneof![
            finite.clone(),
            (finite.clone(), option::of(time.clone())).prop_map(|(once, times)| once.repeat(times)),
            (finite, inner.clone()).prop_map(|(first, next)| first.then(next)),
            vec(inner.clone(), 1..4).prop_map(Waveform::Sequence),
            vec(inner.clone(), 1..4).prop_map(Waveform::Sum),
            vec(inner, 1..4).prop_map(Waveform::Product),
        ]
    })
}

fn plain() -> impl Strategy<Value = Waveform> {
    waveform((-100.0..100.0).boxed(), (0..20u64).boxed())
}

fn wild() -> impl Strategy<Value = Waveform> {
    let numbers = vec![0.0, 0.1, -1.0, 1e200, -1e200, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN];
    let times = vec![0, 1, 7, 1 << 54, u64::MAX];
    waveform(proptest::sample::select(numbers).boxed(), proptest::sample::select(times).boxed())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, max_global_rejects: 20_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_accepted_stays_within_its_limits_and_keeps_its_last_value(waveform in prop_oneof![plain(), wild()], seed: u64) {
        prop_assume!(waveform.check().is_ok());
        let ([low, high], noise) = (waveform.extremes(), Noise { random: Random::new(seed), interval: 1 });
        let end = waveform.duration();
        for time in (0..100).chain([1 << 54, u64::MAX]).chain(end) {
            let value = waveform.value(time, noise);
            prop_assert!(value.is_finite() && (low..=high).contains(&value), "{value} at {time} is outside {low} to {high}");
            if let Some(end) = end.filter(|&end| time > end) {
                prop_assert_eq!(value, waveform.value(end, noise));
            }
        }
    }
}
