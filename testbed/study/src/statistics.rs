use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that is left on each side of a 95% interval.
const TAIL: f64 = 0.025;
/// An interval reaches as far as the mean would move if the stress trial were one among the replications and so many
/// more. One would be far too cautious, since most trials that are worse than all the replications are much milder.
const STRESS_DILUTION: f64 = 20.0;

/// The mean and the spread of independent replications, gathered by Welford's method.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sampled {
    count: u32,
    mean: f64,
    squared_deviations: f64,
    first: f64,
    /// What the first replication's value changes by in its stress trial.
    stress: f64,
    least_rise: Rise,
}

/// How much higher than the others a trial is taken to be at least, under bursts that none has met.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Rise {
    pub(crate) amount: f64,
    /// And so many times their mean.
    pub(crate) means: f64,
}

/// A mean with its 95% interval: Student's t, widened on one side for the bursts that no replication may have met.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Half the width of Student's interval. `None` for a single replication.
    pub margin: Option<f64>,
    /// How much further the interval reaches for rare bursts: upwards, or if this is negative downwards.
    pub(crate) allowance: f64,
    /// How much further it reaches upwards in any case.
    pub(crate) least_allowance: f64,
    /// How many replications had a value.
    pub count: u32,
}

/// Intervals that are widened by Bonferroni's rule, so that all of them hold together 95% of the time.
#[derive(Debug, Clone)]
pub struct Family {
    size: usize,
    /// By the number of replications. They are slow to find.
    quantiles: BTreeMap<u32, Option<f64>>,
}

impl Sampled {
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

    /// The same, with the value that the first replication has under the worst bursts, if it has one.
    #[must_use]
    pub fn stressed(self, value: Option<f64>) -> Self {
        Self { stress: value.map_or(0.0, |value| value - self.first), ..self }
    }

    /// The same for a metric that rare trials raise by about so much, whatever the stress trial shows.
    pub(crate) fn rising_by(self, least_rise: Rise) -> Self {
        Self { least_rise, ..self }
    }

    pub(crate) fn count(self) -> u32 {
        self.count
    }

    /// The interval of a statistic, where this has its value without each replication in turn, and where the
    /// smallest sample behind it has `least` replications.
    pub(crate) fn jackknife(self, statistic: f64, least: u32) -> Estimate {
        let standard_error = (self.squared_deviations * (1.0 - 1.0 / f64::from(self.count))).sqrt();
        let margin = t_quantile(f64::from(least) - 1.0, TAIL).map(|t| t * standard_error);
        Estimate { margin: margin.filter(|margin| margin.is_finite()), count: least, ..Estimate::exactly(statistic) }
    }

    /// `None` if no replication had a value.
    pub fn estimate(self) -> Option<Estimate> {
        Family::of(1).estimate(self)
    }
}

impl Family {
    /// A family of this many intervals.
    pub fn of(size: usize) -> Self {
        Self { size: size.max(1), quantiles: BTreeMap::new() }
    }

    /// The family of some paired differences. Those that are zero in every replication can give no wrong verdict, so
    /// they do not widen the others.
    pub(crate) fn of_differences(all: impl Iterator<Item = Sampled>) -> Self {
        Self::of(all.filter(|it| it.mean != 0.0 || it.squared_deviations != 0.0).count())
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// One of the family's estimates. `None` if no replication had a value.
    pub fn estimate(&mut self, sampled: Sampled) -> Option<Estimate> {
        let Sampled { count, mean, squared_deviations, stress, least_rise, .. } = sampled;
        let freedom = f64::from(count.checked_sub(1)?);
        let standard_error = (squared_deviations / freedom / f64::from(count)).sqrt();
        let t = *self.quantiles.entry(count).or_insert_with(|| t_quantile(freedom, TAIL / self.size as f64));
        let margin = t.map(|t| t * standard_error).filter(|margin| margin.is_finite());
        let least_rise = least_rise.amount + least_rise.means * mean.abs();
        let [allowance, least_allowance] = [stress, least_rise].map(|it| it / (f64::from(count) + STRESS_DILUTION));
        Some(Estimate { mean, margin, allowance, least_allowance, count })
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
        let (below, above) = (self.allowance.min(0.0), self.allowance.max(self.least_allowance));
        self.margin.map(|margin| (self.mean - margin + below, self.mean + margin + above))
    }

    /// From the mean to the interval's further end.
    pub(crate) fn widest_margin(self) -> Option<f64> {
        self.margin.map(|margin| margin + self.allowance.abs().max(self.least_allowance))
    }

    /// A value without an interval.
    pub(crate) fn exactly(value: f64) -> Self {
        Self { mean: value, margin: None, allowance: 0.0, least_allowance: 0.0, count: 1 }
    }

    /// The interval that so many replications would give, if their mean and spread stayed as they are.
    pub(crate) fn projected(self, count: usize) -> Self {
        let (known, count_then) = (f64::from(self.count), count as f64);
        let margin = self.margin.map(|margin| margin * (known / count_then).sqrt());
        let dilution = (known + STRESS_DILUTION) / (count_then + STRESS_DILUTION);
        Self { margin, allowance: self.allowance * dilution, least_allowance: self.least_allowance * dilution, ..self }
    }

    /// Student's interval alone.
    pub(crate) fn without_allowance(self) -> Self {
        Self { allowance: 0.0, least_allowance: 0.0, ..self }
    }
}

/// Rounded, because statrs uses the platform's logarithm, whose last bits differ between machines.
fn t_quantile(freedom: f64, tail: f64) -> Option<f64> {
    format!("{:.8e}", -StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(tail)).parse().ok()
}
