//! One path of a sweep or a workload.

use plugsync_workspace_model::document::Tree;

/// A path with the values that it takes. A path in a workload has exactly one value.
pub(super) struct SweptPath {
    pub(super) path: String,
    /// Names the sweep or workload that varies the path, for messages.
    pub(super) by: String,
    /// The list of values, keyed by the path.
    pub(super) entry: Tree,
    /// `entry` with its file names marked as such. They are known only once the path has been applied.
    pub(super) resolved: Option<Tree>,
    /// Whether any scheme, network or experiment field may have the path.
    pub(super) is_known: bool,
}

impl SweptPath {
    pub(super) fn new(entry: Tree, by: &str) -> Self {
        Self { path: entry.key().unwrap_or_default().into(), by: by.into(), entry, resolved: None, is_known: false }
    }

    pub(super) fn values(&self) -> &[Tree] {
        self.entry.children()
    }

    pub(super) fn list(&self) -> &Tree {
        self.resolved.as_ref().unwrap_or(&self.entry)
    }
}
