//! From values to pixels, and the round numbers along the way.

/// A straight line from values to pixels.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    values: [f64; 2],
    pixels: [f32; 2],
}

impl Axis {
    pub fn new(values: [f64; 2], pixels: [f32; 2]) -> Self {
        Self { values, pixels }
    }

    /// One with a little room beyond `low` and `high`, which may be equal.
    pub fn around(low: f64, high: f64, pixels: [f32; 2]) -> Self {
        // In halves, since the whole difference can overflow.
        let half = high / 2.0 - low / 2.0;
        let room = if half > 0.0 { half * 0.16 } else { (high.abs() * 0.01).max(1.0) };
        Self::new([(low - room).max(f64::MIN), (high + room).min(f64::MAX)], pixels)
    }

    pub fn pixel(&self, value: f64) -> f32 {
        let ([low, high], [from, to]) = (self.values, self.pixels);
        let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
        from + (to - from) * if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) as f32 }
    }

    /// Round values at least `spacing` pixels apart, each with its label.
    pub fn ticks(&self, spacing: f32) -> Vec<(f64, String)> {
        let [low, high] = self.values;
        let most = f64::from(((self.pixels[1] - self.pixels[0]).abs() / spacing).max(2.5));
        let least_step = high / most - low / most;
        let power = least_step.log10().floor();
        let steps = [1.0, 2.0, 5.0, 10.0].map(|times| times * 10f64.powf(power));
        let Some(step) = steps.into_iter().find(|&step| step >= least_step && step.is_normal()) else {
            return vec![(low, format!("{low:e}"))];
        };
        let (last_digit, largest) = ((step * 1.01).log10().floor(), low.abs().max(high.abs()));
        let label = |value: f64| match (1e-4..1e10).contains(&largest) || value == 0.0 {
            true => format!("{value:.*}", if value == 0.0 { 0 } else { -last_digit as usize }),
            false => format!("{value:.*e}", (largest.log10().floor() - last_digit) as usize),
        };
        // Adding zero takes the sign off a negative zero.
        let values = (0..=most as u32).map(|place| ((low / step).ceil() + f64::from(place)) * step + 0.0);
        values.filter(|&value| value <= high + step * 1e-9).map(|value| (value, label(value))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(low: f64, high: f64) -> Vec<String> {
        Axis::around(low, high, [150.0, 0.0]).ticks(30.0).into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn labels_are_round_and_tell_their_values_apart() {
        assert_eq!(labels(0.0, 100.0), ["0", "50", "100"]);
        assert_eq!(labels(-0.9, -0.1), ["-0.8", "-0.6", "-0.4", "-0.2"]);
        assert_eq!(labels(1980.0, 1980.0), ["1970", "1980", "1990"]);
        assert_eq!(labels(0.0, 4e12), ["0", "1e12", "2e12", "3e12", "4e12"]);
    }

    #[test]
    fn any_two_numbers_make_an_axis() {
        let mut random = fastrand::Rng::with_seed(2);
        let some = (0..300).map(|_| f64::from_bits(random.u64(..))).filter(|value| value.is_finite());
        let values = Vec::from_iter(some.chain([f64::MIN, f64::MAX, 0.0, 5e-324, 1.0, 1.0 + f64::EPSILON]));
        for (&low, &high) in values.iter().flat_map(|low| values.iter().map(move |high| (low, high))) {
            let axis = Axis::around(low.min(high), high.max(low), [150.0, 0.0]);
            assert!((0.0..=150.0).contains(&axis.pixel(low)), "{low} {high}");
            assert!(axis.ticks(30.0).iter().all(|tick| tick.1.len() < 30), "{low} {high}");
        }
    }
}
