//! The files that a hosted architecture names.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plugsync_refinery::Plan;
use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::Diagnostics;
use plugsync_workspace_model::files::read_file;

/// The paths of the files that the hosted plans have read. A server sends its clients only file names, and the hosting
/// game is a client too, so it needs these to find the files.
#[derive(Clone, Default)]
pub(super) struct AssetPaths(Arc<Mutex<BTreeSet<PathBuf>>>);

impl AssetPaths {
    fn paths(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn read_plan(&self, architecture: &str) -> Result<Plan, Diagnostics> {
        let files = self.clone();
        let mut assets = Assets::new(move |path| {
            files.paths().insert(path.into());
            read_file(path)
        });
        let plan = Plan::from_ron("the architecture", architecture, &mut assets)?;
        for warning in assets.warnings() {
            tracing::warn!("{warning}");
        }
        Ok(plan)
    }

    /// Assets that open, by its file name alone, any file that a plan has read.
    pub(super) fn assets_by_name(&self) -> Assets {
        let files = self.clone();
        Assets::new(move |name| match Vec::from_iter(files.paths().iter().filter(|path| path.ends_with(name)))[..] {
            [path] => read_file(path),
            _ => Err(io::Error::other("the architecture must name exactly one file that is called so")),
        })
    }
}
