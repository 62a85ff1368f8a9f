use statrs::distribution::{ContinuousCDF, StudentsT};

/// The mean and the spread of independent replications, gathered by Welford's method.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sampled {
    count: u32,
    mean: f64,
    squared_deviations: f64,
}

/// A mean with its 95% Student-t interval.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Half the interval's width. `None` for a single replication.
    pub margin: Option<f64>,
    /// How many replications had a value.
    pub count: u32,
}

impl Sampled {
    /// Adds one replication's value.
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / f64::from(self.count);
        self.squared_deviations += deviation * (value - self.mean);
    }

    /// `None` if no replication had a value.
    pub fn estimate(self) -> Option<Estimate> {
        let freedom = f64::from(self.count.checked_sub(1)?);
        let standard_error = (self.squared_deviations / freedom / f64::from(self.count)).sqrt();
        let margin = t_quantile(freedom).map(|t| t * standard_error).filter(|margin| margin.is_finite());
        Some(Estimate { mean: self.mean, margin, count: self.count })
    }
}

impl FromIterator<f64> for Sampled {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut sampled = Self::default();
        values.into_iter().for_each(|value| sampled.add(value));
        sampled
    }
}

impl Estimate {
    /// The interval's ends.
    pub fn interval(self) -> Option<(f64, f64)> {
        self.margin.map(|margin| (self.mean - margin, self.mean + margin))
    }
}

/// Rounded, because statrs uses the platform's logarithm, whose last bits differ between machines.
fn t_quantile(freedom: f64) -> Option<f64> {
    Some((StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975) * 1e8).round() / 1e8)
}
