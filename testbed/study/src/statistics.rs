//! Means and confidence intervals over replications.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The probability in each tail outside a 95% interval.
const TAIL: f64 = 0.025;
/// An interval is widened by as much as the mean would move if the stress trial were one among the replications and
/// this many more. Adding just one would be far too cautious: most trials that are worse than all the replications are
/// much milder than the stress trial.
const STRESS_DILUTION: f64 = 20.0;

/// The running mean and variance of independent replications, by Welford's method.
#[derive(Debug, Clone, Copy, Default)]
pub struct SampleStats {
    count: u32,
    mean: f64,
    squared_deviations: f64,
    first: f64,
    /// The stress trial's value minus the first replication's.
    stress: f64,
    min_rise: MinRise,
}

/// The minimum by which a trial with rare loss bursts is assumed to exceed the replications, none of which met such
/// bursts.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct MinRise {
    pub(crate) amount: f64,
    /// A multiple of the replications' mean, which is added to `amount`.
    pub(crate) means: f64,
}

/// A mean with its 95% interval: Student's t, widened on one side for loss bursts that the replications may have
/// missed.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Half the width of Student's interval. `None` for a single replication.
    pub margin: Option<f64>,
    /// How much further the interval reaches for rare bursts: upwards if positive, downwards if negative.
    pub(crate) allowance: f64,
    /// The minimum allowance upwards, whatever the stress trial shows.
    pub(crate) min_allowance: f64,
    /// How many replications had a value.
    pub count: u32,
}

/// A family of intervals, widened by the Bonferroni correction so that all of them hold together 95% of the time.
#[derive(Debug, Clone)]
pub struct IntervalFamily {
    size: usize,
    /// A cache of t quantiles by number of replications, since they are slow to compute.
    quantiles: BTreeMap<u32, Option<f64>>,
}

impl SampleStats {
    /// Adds one replication's value.
    pub fn add(&mut self, value: f64) {
        if self.count == 0 {
            self.first = value;
        }
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / f64::from(self.count);
        self.squared_deviations += deviation * (value - self.mean);
    }

    /// Records the stress trial's value, if it has one: that of the first replication repeated under the worst bursts.
    #[must_use]
    pub fn stressed(self, value: Option<f64>) -> Self {
        Self { stress: value.map_or(0.0, |value| value - self.first), ..self }
    }

    /// Makes the interval allow for rare trials that are higher by `min_rise`, whatever the stress trial shows.
    pub(crate) fn rising_by(self, min_rise: MinRise) -> Self {
        Self { min_rise, ..self }
    }

    pub(crate) fn count(self) -> u32 {
        self.count
    }

    /// The jackknife interval of `statistic`. `self` holds the statistic's values with each replication left out in
    /// turn, and `min_count` is the number of replications in the smallest sample behind it.
    pub(crate) fn jackknife(self, statistic: f64, min_count: u32) -> Estimate {
        let standard_error = (self.squared_deviations * (1.0 - 1.0 / f64::from(self.count))).sqrt();
        let margin = t_quantile(f64::from(min_count) - 1.0, TAIL).map(|t| t * standard_error);
        Estimate {
            margin: margin.filter(|margin| margin.is_finite()),
            count: min_count,
            ..Estimate::exactly(statistic)
        }
    }

    /// The mean with its interval. `None` if no replication had a value.
    pub fn estimate(self) -> Option<Estimate> {
        IntervalFamily::of(1).estimate(self)
    }
}

impl IntervalFamily {
    /// A family of this many intervals.
    pub fn of(size: usize) -> Self {
        Self { size: size.max(1), quantiles: BTreeMap::new() }
    }

    /// The family for a set of paired differences. A difference that is zero in every replication cannot give a wrong
    /// verdict, so it does not count towards the correction.
    pub(crate) fn of_differences(all: impl Iterator<Item = SampleStats>) -> Self {
        Self::of(all.filter(|it| it.mean != 0.0 || it.squared_deviations != 0.0).count())
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The mean of `sampled` with its corrected interval. `None` if no replication had a value.
    pub fn estimate(&mut self, sampled: SampleStats) -> Option<Estimate> {
        let SampleStats { count, mean, squared_deviations, stress, min_rise, .. } = sampled;
        let freedom = f64::from(count.checked_sub(1)?);
        let standard_error = (squared_deviations / freedom / f64::from(count)).sqrt();
        let t = *self.quantiles.entry(count).or_insert_with(|| t_quantile(freedom, TAIL / self.size as f64));
        let margin = t.map(|t| t * standard_error).filter(|margin| margin.is_finite());
        let min_rise = min_rise.amount + min_rise.means * mean.abs();
        let [allowance, min_allowance] = [stress, min_rise].map(|it| it / (f64::from(count) + STRESS_DILUTION));
        Some(Estimate { mean, margin, allowance, min_allowance, count })
    }
}

impl FromIterator<f64> for SampleStats {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut sampled = Self::default();
        for value in values {
            sampled.add(value);
        }
        sampled
    }
}

impl Estimate {
    /// The interval's ends.
    pub fn interval(self) -> Option<(f64, f64)> {
        let (below, above) = (self.allowance.min(0.0), self.allowance.max(self.min_allowance));
        self.margin.map(|margin| (self.mean - margin + below, self.mean + margin + above))
    }

    /// The distance from the mean to the further end of the interval.
    pub(crate) fn widest_margin(self) -> Option<f64> {
        self.margin.map(|margin| margin + self.allowance.abs().max(self.min_allowance))
    }

    /// A value without an interval.
    pub(crate) fn exactly(value: f64) -> Self {
        Self { mean: value, margin: None, allowance: 0.0, min_allowance: 0.0, count: 1 }
    }

    /// The estimate that `count` replications would give, if their mean and variance stayed as they are.
    pub(crate) fn projected(self, count: usize) -> Self {
        let (known, count_then) = (f64::from(self.count), count as f64);
        let margin = self.margin.map(|margin| margin * (known / count_then).sqrt());
        let dilution = (known + STRESS_DILUTION) / (count_then + STRESS_DILUTION);
        Self { margin, allowance: self.allowance * dilution, min_allowance: self.min_allowance * dilution, ..self }
    }

    /// Student's interval alone, without the allowance for rare bursts.
    pub(crate) fn without_allowance(self) -> Self {
        Self { allowance: 0.0, min_allowance: 0.0, ..self }
    }
}

/// The upper quantile of Student's t. It is rounded because statrs uses the platform's logarithm, whose last bits
/// differ between machines.
fn t_quantile(freedom: f64, tail: f64) -> Option<f64> {
    format!("{:.8e}", -StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(tail)).parse().ok()
}
