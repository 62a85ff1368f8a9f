//! The RON that puts a scheme and setting into a game.

use std::collections::BTreeSet;
use std::path::Path;

use indexmap::IndexMap;
use plugsync_workspace_model::document::Tree;

use super::conclusion::ConclusionBlock;
use crate::Results;
use crate::results::ResultCell;

impl Results<'_> {
    /// RON for each changed connector's module and interval, and for whatever else the choice changes in the
    /// architecture.
    pub(super) fn snippet(&self, cell: &ResultCell<'_>, is_recommended: bool) -> ConclusionBlock {
        let all = &cell.case.scheme.value.plan.architecture().syncs;
        let syncs = Vec::from_iter(self.changed_connectors().into_iter().map(|connector| &all[connector]));
        let (mut changes, mut lines) = (self.changes_of(cell), Vec::new());
        for sync in &syncs {
            let name = &sync.terms.name;
            if syncs.len() > 1 {
                lines.push(format!("// In {name:?}"));
            }
            lines.extend(Tree::encode(&sync.cccm).map(|module| format!("cccm: {},", on_one_line(&module))));
            lines.push(format!("interval_ms: {},", sync.terms.interval.ms()));
            changes.retain(|path, value| {
                let Some(rest) = format!("{path}.").strip_prefix(&format!("{name}.")).map(String::from) else {
                    return true;
                };
                match Vec::from_iter(rest.split_terminator('.'))[..] {
                    [] | ["cccm", ..] | ["interval_ms"] => {}
                    [attribute] => lines.push(format!("{attribute}: {value},")),
                    _ => return true,
                }
                false
            });
        }
        lines.extend(changes.iter().map(|(path, value)| format!("// Also set {path} to {value}")));
        let location = match &syncs[..] {
            [only] => format!("the `Sync` named `{}`", only.terms.name),
            _ => "each `Sync`".into(),
        };
        let purpose = if is_recommended { "To use it" } else { "To try it all the same" };
        ConclusionBlock::Code { lead: format!("{purpose}, put this in {location}:"), lines }
    }

    /// The connectors that any scheme or setting changes. A change outside every connector may affect any, and then all
    /// are returned.
    pub(super) fn changed_connectors(&self) -> Vec<usize> {
        let connectors = self.study.connectors();
        let connector_of =
            |path: String| connectors.iter().position(|name| path == *name || path.starts_with(&format!("{name}.")));
        let choices = self.cells.iter().filter(|cell| cell.indices.network == 0);
        let changed: Option<BTreeSet<usize>> =
            choices.flat_map(|cell| self.changes_of(cell).into_keys()).map(connector_of).collect();
        match changed {
            Some(changed) if !changed.is_empty() => changed.into_iter().collect(),
            _ => (0..connectors.len()).collect(),
        }
    }

    /// The value of each path that the scheme or its swept setting changes.
    fn changes_of(&self, cell: &ResultCell<'_>) -> IndexMap<String, String> {
        let own = self.study.resolved.get(&["schemes", cell.scheme]).map(Tree::children).unwrap_or_default();
        let own = own.iter().filter_map(|change| Some((change.key()?.to_owned(), on_one_line(change))));
        let (grid, prefix) = (&self.study.grid, format!("schemes.{}.", cell.scheme));
        let swept = grid.axes.iter().zip(grid.labels(&cell.setting)).filter_map(|(axis, label)| {
            Some((axis.path.strip_prefix(&prefix).unwrap_or(&axis.path).to_owned(), label?.full.clone()))
        });
        own.chain(swept).collect()
    }
}

/// A value on one line. A file is shown by its name alone, so that the report does not depend on where the file is.
fn on_one_line(value: &Tree) -> String {
    value.on_one_line(&|file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into())
}
