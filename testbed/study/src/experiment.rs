//! The `Experiment` of a RON file.

pub(crate) mod page;
pub(crate) mod plots;

use indexmap::IndexMap;
use plugsync_links::Network;
use plugsync_metrics::{Definition, Metric, stock_metrics};
use plugsync_runtime::Limits;
use plugsync_workspace_model::document::Version;
use plugsync_workspace_model::{Count, NonNegative, PlugIn, Positive, Problem, Time, limits};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use crate::grid::TrialParams;
use crate::requirements::DeclaredRequirements;
use plots::PlotSettings;

const MAX_DURATION_S: f64 = 1e6;
const MAX_EVENTS: usize = 10_000;
const MAX_REPLICATIONS: u32 = 100_000;
const MAX_SWEPT_PATHS: usize = 32;

/// Figures from the literature to print beside the measured ones, by scheme, network and metric.
pub(crate) type PublishedFigures = IndexMap<String, IndexMap<String, IndexMap<String, f64>>>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Experiment {
    #[serde(default)]
    version: Version,
    pub(crate) name: String,
    architecture: DeferredValue,
    #[serde(default = "default_duration")]
    pub(crate) duration_s: Positive,
    #[serde(default = "default_five")]
    pub(crate) warmup_s: NonNegative,
    #[serde(default = "default_replications")]
    pub(crate) replications: Count<MAX_REPLICATIONS>,
    /// The target half-width of an interval, as a fraction of the mean. Replications are added until it is reached.
    precision: Option<Positive>,
    /// The metrics that must reach `precision`. An empty list means all metrics.
    #[serde(default)]
    pub(crate) precision_of: Vec<String>,
    #[serde(default = "default_cap")]
    max_replications: Count<MAX_REPLICATIONS>,
    #[serde(default = "default_seed")]
    pub(crate) seed: u64,
    #[serde(default = "default_five")]
    pub(crate) warp_threshold: NonNegative,
    pub(crate) timeout_s: Option<Positive>,
    #[serde(default)]
    pub(crate) schemes: IndexMap<String, IndexMap<String, DeferredValue>>,
    #[serde(default)]
    pub(crate) networks: IndexMap<String, Network>,
    /// For each workload, its values by path. They are inserted into the resolved experiment later, once it is known
    /// which of them name files.
    #[serde(default, skip_serializing)]
    workloads: IndexMap<String, IndexMap<String, DeferredValue>>,
    #[serde(default)]
    pub(crate) events: Vec<At>,
    /// The metrics to measure in addition to the stock metrics.
    #[serde(default)]
    metrics: Vec<PlugIn<dyn Metric>>,
    #[serde(default)]
    pub(crate) requirements: DeclaredRequirements,
    #[serde(default)]
    pub(crate) reference: PublishedFigures,
    #[serde(default)]
    pub(crate) plots: PlotSettings,
    /// The values of each swept path. The resolved experiment gets only the paths that are still swept after overrides.
    #[serde(default, skip_serializing)]
    sweep: IndexMap<String, Vec<DeferredValue>>,
}

/// An event: changes to the running game at one time, applied in the order of the fields.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct At {
    pub(crate) s: NonNegative,
    /// Modules by connector, or values by path, as in a scheme.
    #[serde(default)]
    pub(crate) set: IndexMap<String, DeferredValue>,
    pub(crate) join: Option<String>,
    pub(crate) drain: Option<String>,
    pub(crate) leave: Option<String>,
    pub(crate) crash: Option<String>,
    /// How long the host takes to detect the crash, unless its time-out is shorter.
    pub(crate) noticed_after_s: Option<NonNegative>,
    /// How long a crashed server stays down.
    pub(crate) restart_after_s: Option<NonNegative>,
}

fn default_duration() -> Positive {
    Positive::clamped(60.0)
}

fn default_five() -> NonNegative {
    NonNegative::clamped(5.0)
}

fn default_replications() -> Count<MAX_REPLICATIONS> {
    Count::clamped(10)
}

fn default_cap() -> Count<MAX_REPLICATIONS> {
    Count::clamped(200)
}

fn default_seed() -> u64 {
    1
}

/// A placeholder for a value that is skipped here, and decoded later as part of each scheme's architecture.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct DeferredValue;

impl<'de> Deserialize<'de> for DeferredValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

impl Experiment {
    pub(crate) fn params(&self) -> TrialParams {
        let (asked, precision) = (self.replications.get() as usize, self.precision.map(Positive::get));
        // A confidence interval needs at least two replications.
        let replications = if precision.is_some() { asked.max(2) } else { asked };
        TrialParams {
            duration_s: self.duration_s.get(),
            warmup_s: self.warmup_s.get(),
            replications,
            precision,
            max_replications: replications.max(self.max_replications.get() as usize),
            seed: self.seed,
            warp_threshold: self.warp_threshold.get(),
            timeout: self.timeout_s.map_or(Limits::default().timeout, |seconds| Time::from_secs(seconds.get())),
        }
    }

    /// The stock metrics, then the experiment's own.
    pub(crate) fn all_metrics(&self) -> Vec<PlugIn<dyn Metric>> {
        stock_metrics().into_iter().chain(self.metrics.iter().cloned()).collect()
    }

    pub(crate) fn definitions(&self) -> Vec<Definition> {
        self.all_metrics().iter().map(|metric| metric.definition()).collect()
    }

    /// Reports a list that is over its size limit. Such an experiment is not checked any further.
    pub(crate) fn oversized(&self) -> Option<Problem> {
        let lists = [
            ("schemes", self.schemes.len(), limits::PARTS),
            ("networks", self.networks.len(), limits::PARTS),
            ("workloads", self.workloads.len(), limits::PARTS),
            ("metrics", self.metrics.len(), limits::PARTS),
            ("events", self.events.len(), MAX_EVENTS),
            ("sweep", self.sweep.len(), MAX_SWEPT_PATHS),
        ];
        if let Some((name, _)) = self.workloads.iter().find(|(_, changes)| changes.len() > MAX_SWEPT_PATHS) {
            let message = format!("this workload sets more than the limit of {MAX_SWEPT_PATHS} paths");
            return Some(Problem::new(message, "set whole values instead").in_key().under(&[&"workloads", name]));
        }
        let (list, count, limit) = lists.into_iter().find(|(_, count, limit)| count > limit)?;
        let items = if list == "sweep" { "swept paths" } else { list };
        let message = format!("there are {count} {items}, and the limit is {limit}");
        Some(Problem::new(message, "split the experiment").at(list))
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut checks = vec![
            Problem::unless_printable(&self.name).map_err(|problem| problem.at("name")),
            Problem::unless_within("duration_s", self.duration_s.get(), 0.0..=MAX_DURATION_S),
        ];
        checks.extend(self.timeout_s.map(|it| Problem::unless_within("timeout_s", it.get(), Limits::TIMEOUT_S)));
        if self.warmup_s.get() >= self.duration_s.get() {
            let (warmup, duration) = (self.warmup_s.get(), self.duration_s.get());
            let message = format!("a warm-up of {warmup} s leaves nothing of a run of {duration} s to measure");
            let help = "the duration includes the warm-up: raise `duration_s`, or lower `warmup_s` (`--warmup-s`)";
            checks.push(Err(Problem::new(message, help).at("duration_s")));
        }
        if let Some(precision) = self.precision.map(Positive::get).filter(|precision| *precision >= 1.0) {
            let help = format!("it is a share of the mean: for {precision}%, write {}", precision / 100.0);
            checks.push(Err(Problem::new("`precision` must be below 1", help).at("precision")));
        }
        let names = self.schemes.keys().map(|name| ("schemes", name));
        let names = names.chain(self.networks.keys().map(|name| ("networks", name)));
        for (list, name) in names.chain(self.workloads.keys().map(|name| ("workloads", name))) {
            checks.push(Problem::unless_printable(name).map_err(|problem| problem.in_key().under(&[&list, name])));
        }
        for (name, network) in &self.networks {
            checks.extend(network.problems().into_iter().map(|problem| Err(problem.under(&[&"networks", name]))));
        }
        let mut taken: Vec<_> = stock_metrics().iter().map(|metric| metric.definition().name).collect();
        for (item, metric) in self.metrics.iter().enumerate() {
            checks.push(
                claim_name(metric.definition(), &mut taken).map_err(|problem| problem.under(&[&"metrics", &item])),
            );
        }
        for (item, name) in self.precision_of.iter().enumerate().filter(|(_, name)| !taken.contains(name)) {
            checks.push(Err(Problem::unknown("metric", name, &taken).under(&[&"precision_of", &item])));
        }
        checks.extend(self.plots.problems(&self.definitions()).into_iter().map(|it| Err(it.at("plots"))));
        checks.into_iter().filter_map(Result::err).collect()
    }

    /// Finds entries of `reference` that name an unknown scheme, network or metric. A metric may be prefixed with one
    /// of `connectors`, as in `villagers.fidelity`.
    pub(crate) fn reference_problems(&self, schemes: &[&str], connectors: &[&str]) -> Vec<Problem> {
        let metrics: Vec<_> = self.all_metrics().iter().map(|metric| metric.definition().name).collect();
        let mut problems = Vec::new();
        for (scheme, by_network) in &self.reference {
            if !schemes.contains(&scheme.as_str()) {
                problems.push(Problem::unknown("scheme", scheme, schemes).at(scheme));
            }
            for (network, by_metric) in by_network {
                if !self.networks.contains_key(network) {
                    problems.push(Problem::unknown("network", network, self.networks.keys()).under(&[scheme, network]));
                }
                for key in by_metric.keys() {
                    let prefixed = key.split_once('.').filter(|(connector, _)| connectors.contains(connector));
                    let metric = prefixed.map_or(key.as_str(), |(_, metric)| metric);
                    if !metrics.iter().any(|known| known == metric) {
                        problems.push(Problem::unknown("metric", metric, &metrics).under(&[scheme, network, key]));
                    }
                }
            }
        }
        problems.into_iter().map(|problem| problem.in_key().at("reference")).collect()
    }
}

fn claim_name(Definition { name, .. }: Definition, taken: &mut Vec<String>) -> Result<(), Problem> {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '_';
    if name.is_empty() || !name.chars().all(is_plain) {
        let help = "in the metric's definition, use lower-case letters, digits and underscores";
        return Err(Problem::new(format!("{name:?} cannot be the name of a metric"), help));
    }
    if taken.contains(&name) {
        return Err(Problem::new(
            format!("`{name}` is measured already"),
            "remove it; the stock metrics are always on",
        ));
    }
    taken.push(name);
    Ok(())
}
