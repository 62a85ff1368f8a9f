//! Reads an earlier run's `replications.csv`.

use std::collections::BTreeMap;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::files::read_file;

use crate::csv_cells::{KEYS, swept_cell, text_cell};
use crate::grid::{GridPoint, SweepGrid};

/// The key columns of a row, as the file spells them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RowKey {
    pub(crate) scheme: String,
    /// The network, the connector and the metric.
    others: [String; 3],
    /// The value of each swept path that applies.
    swept: BTreeMap<String, String>,
}

impl RowKey {
    /// `names` are those of the scheme, the network, the connector and the metric.
    pub(crate) fn new(grid: &SweepGrid, names: [&str; 4], point: &GridPoint) -> Self {
        let paths = grid.axes.iter().map(|axis| text_cell(&axis.path).into());
        Self::spelt(names.map(|name| text_cell(name).into()), paths.zip(grid.labels(point).map(swept_cell)))
    }

    pub(crate) fn metric(&self) -> &str {
        &self.others[2]
    }

    fn spelt([scheme, others @ ..]: [String; 4], swept: impl Iterator<Item = (String, String)>) -> Self {
        Self { scheme, others, swept: swept.filter(|(_, value)| !value.is_empty()).collect() }
    }
}

/// The values of each metric of each cell, in the order of their replications.
pub(crate) fn read_replications(folder: &Path) -> Result<BTreeMap<RowKey, Vec<Option<f64>>>, Diagnostic> {
    let path = folder.join("replications.csv");
    let refuse = |why: String| {
        let help = "name the folder of an earlier `plugsync run`, with that file as the run wrote it";
        Diagnostic::new(format!("cannot read the baseline {}: {why}", path.display()), help)
    };
    let bytes = read_file(&path).map_err(|error| refuse(error.to_string()))?;
    let mut reader = ReaderBuilder::new().from_reader(&bytes[..]);
    let head = reader.headers().map_err(|error| refuse(error.to_string()))?.clone();
    let columns = [&KEYS[..], &["replication", "value"]].concat();
    if !head.iter().take(columns.len()).eq(columns.iter().copied()) {
        return Err(refuse(format!("its header does not start with `{}`", columns.join(","))));
    }
    let mut numbered = BTreeMap::<_, BTreeMap<usize, _>>::new();
    for row in reader.records() {
        let row = row.map_err(|error| refuse(error.to_string()))?;
        let at_line = |why: &str| refuse(format!("line {}: {why}", row.position().map_or(0, csv::Position::line)));
        let swept = head.iter().zip(&row).skip(columns.len()).map(|(path, value)| (path.into(), value.into()));
        let key = RowKey::spelt(std::array::from_fn(|column| row[column].into()), swept);
        let (replication, value) = numbers(&row).ok_or_else(|| at_line("the replication or the value is no number"))?;
        if numbered.entry(key).or_default().insert(replication, value).is_some() {
            return Err(at_line("this replication is given twice"));
        }
    }
    if numbered.values().any(|values| !values.keys().copied().eq(1..=values.len())) {
        return Err(refuse("some of its rows are missing".into()));
    }
    Ok(numbered.into_iter().map(|(key, values)| (key, values.into_values().collect())).collect())
}

fn numbers(row: &StringRecord) -> Option<(usize, Option<f64>)> {
    let value = match row.get(KEYS.len() + 1)? {
        "" => None,
        value => Some(value.parse().ok().filter(|value: &f64| value.is_finite())?),
    };
    Some((row.get(KEYS.len())?.parse().ok()?, value))
}
