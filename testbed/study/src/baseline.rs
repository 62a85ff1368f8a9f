//! The results of an earlier run, read back from its output folder.

mod replications;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use plugsync_workspace_model::document::{Diagnostic, Tree};

use crate::formatting::listed;
use crate::grid::GridPoint;
use crate::metric_versions::{ADDED_IN_FORMAT_2, REDEFINED_IN_FORMAT_2};
use crate::{Study, read_tree};
use replications::{RowKey, read_replications};

/// The values of an earlier run, to compare a new run with.
#[derive(Debug)]
pub struct Baseline {
    /// The fraction of an earlier mean by which a metric may get worse.
    pub(crate) tolerance: f64,
    values: BTreeMap<RowKey, Vec<Option<f64>>>,
    /// The earlier scheme's name, if both runs have exactly one scheme. The two are then compared even if a change of
    /// module has renamed the scheme.
    only_scheme: Option<String>,
    /// Describes each difference between the two runs that changes what the metrics mean.
    pub(crate) other_fields: Vec<String>,
}

impl Baseline {
    /// Reads the results in a folder, and checks that a study can be compared with them.
    pub fn read(folder: &Path, tolerance: f64, study: &Study) -> Result<Self, Diagnostic> {
        let mut values = read_replications(folder)?;
        let newer = values.iter().filter(|(key, _)| ADDED_IN_FORMAT_2.contains(&key.metric()));
        let has_redefined = newer.flat_map(|(_, values)| values).all(Option::is_none);
        if has_redefined {
            values.retain(|key, _| !REDEFINED_IN_FORMAT_2.contains(&key.metric()));
        }
        let schemes = BTreeSet::from_iter(values.keys().map(|key| &key.scheme));
        let only_scheme = schemes.first().filter(|_| schemes.len() == 1 && study.schemes.len() == 1);
        let (only_scheme, mut other_fields) = (only_scheme.copied().cloned(), other_fields(folder, study));
        if has_redefined {
            let names = listed(&REDEFINED_IN_FORMAT_2.map(|name| format!("`{name}`")));
            other_fields
                .push(format!("{names} had other definitions in its version of plugsync, and are not compared"));
        }
        let baseline = Self { tolerance, only_scheme, other_fields, values };
        let refuse = |why: &str, help: &str| {
            Err(Diagnostic::new(format!("this run cannot be compared with {}: {why}", folder.display()), help))
        };
        let (cases, networks, metric) = (study.grid.cases(), study.networks(), &study.definitions()[0].name);
        let counts = cases.iter().flat_map(|case| {
            let (scheme, network) = (&study.schemes[case.scheme.of].name, networks[case.network.of]);
            let earlier = |connector| baseline.values_of(study, [scheme, network, connector, metric], &case.point);
            Vec::from_iter(
                study.connectors().into_iter().filter_map(earlier).map(|it| it.len().min(case.params.replications)),
            )
        });
        match counts.max() {
            None => refuse(
                "they share no scheme, network, connector and swept values",
                "name the results of the same experiment, or make the baseline again",
            ),
            Some(..2) => refuse("one replication shows no regression", "give both runs at least two"),
            Some(_) => Ok(baseline),
        }
    }

    /// The warp threshold of the results in a folder, if it says.
    pub fn warp_threshold_in(folder: &Path) -> Option<f64> {
        read_tree(&folder.join("experiment.ron"), None).ok()?.get(&["warp_threshold"])?.number()
    }

    pub(crate) fn values_of(&self, study: &Study, names: [&str; 4], point: &GridPoint) -> Option<&[Option<f64>]> {
        let mut key = RowKey::new(&study.grid, names, point);
        if let Some(name) = &self.only_scheme {
            key.scheme.clone_from(name);
        }
        self.values.get(&key).map(Vec::as_slice)
    }
}

/// Describes the fields that differ from the baseline's experiment. A baseline needs only `replications.csv`, so a
/// missing `experiment.ron` means no known differences.
fn other_fields(folder: &Path, study: &Study) -> Vec<String> {
    let Ok(earlier) = read_tree(&folder.join("experiment.ron"), None) else { return Vec::new() };
    let other = |field| {
        let [then, now] = [&earlier, &study.resolved].map(|tree| tree.get(&[field]).and_then(Tree::number));
        then.zip(now).filter(|(then, now)| then != now).map(|(then, now)| format!("`{field}` was {then} and is {now}"))
    };
    ["duration_s", "warmup_s", "warp_threshold"].into_iter().filter_map(other).collect()
}
