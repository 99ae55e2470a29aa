//! The straight line between raw and physical values.

/// The largest whole number up to which every one is exact as an `f64`.
const EXACT: f64 = (1u64 << 53) as f64;

/// value = raw × resolution + offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    resolution: f64,
    offset: f64,
    /// A round number that makes both whole, if there is one. With it 10132 × 0.1 is 1013.2 to the last bit.
    decimal: Option<f64>,
}

impl Scale {
    /// Takes a resolution above zero and any offset.
    pub fn new(resolution: f64, offset: f64) -> Self {
        let makes_whole = |power: f64, x: f64| (x * power).abs() < EXACT && (x * power).round() / power == x;
        // Sixths are for minutes of arc.
        let mut powers =
            [1.0, 6.0].into_iter().flat_map(|times| (0..=12).map(move |digits| times * 10f64.powi(digits)));
        let decimal = powers.find(|&power| makes_whole(power, resolution) && makes_whole(power, offset));
        Self { resolution, offset, decimal }
    }

    /// The size of one step.
    pub fn resolution(&self) -> f64 {
        self.resolution
    }

    /// The value of raw zero.
    pub fn offset(&self) -> f64 {
        self.offset
    }

    /// Whether raw and physical values are the same.
    pub fn is_identity(&self) -> bool {
        self.resolution == 1.0 && self.offset == 0.0
    }

    /// The physical value of `raw`.
    pub fn value(&self, raw: f64) -> f64 {
        let exact = self.decimal.and_then(|power| {
            let whole = raw * (self.resolution * power).round() + (self.offset * power).round();
            (whole.abs() < EXACT).then(|| whole / power)
        });
        exact.unwrap_or(raw * self.resolution + self.offset)
    }

    /// The raw value of `value`, not yet rounded.
    pub fn raw(&self, value: f64) -> f64 {
        (value - self.offset) / self.resolution
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimal_steps_give_the_numbers_that_people_type() {
        for raw in 0..20_000 {
            let typed: f64 = format!("{}.{}", raw / 10, raw % 10).parse().unwrap();
            assert_eq!(Scale::new(0.1, 0.0).value(f64::from(raw)), typed);
        }
        assert_eq!(Scale::new(0.01, -273.15).value(29_335.0), 20.2);
        assert_eq!(Scale::new(180.0 / 32768.0, 0.0).value(-24_288.0), -133.41796875);
    }
}
