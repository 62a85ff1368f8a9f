//! Reads the files that users name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, thread};

use plugsync_workspace_model::document::{Diagnostic, Source, Tree};
use plugsync_workspace_model::files::{read_at_most, read_file};
use plugsync_workspace_model::{Assets, Problem, limits};
use ring::digest::{SHA256, digest};

/// The data files of a study, each parsed once, with the hash of the very bytes that were parsed.
///
/// A clone shares them, so the studies of a search read nothing again.
#[derive(Clone)]
pub(crate) struct Inputs {
    assets: Arc<Mutex<Assets>>,
    hashes: Arc<Mutex<BTreeMap<PathBuf, String>>>,
}

impl Inputs {
    pub(crate) fn new() -> Self {
        let hashes = Arc::<Mutex<BTreeMap<_, _>>>::default();
        let noted = Arc::clone(&hashes);
        let assets = Assets::new(read_file).around_parsing(move |path, bytes, parse| {
            let hash = || _ = noted.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into(), sha256(bytes));
            thread::scope(|scope| {
                if thread::Builder::new().spawn_scoped(scope, hash).is_err() {
                    hash();
                }
                parse();
            });
        });
        Self { assets: Arc::new(Mutex::new(assets)), hashes }
    }

    pub(crate) fn assets(&self) -> MutexGuard<'_, Assets> {
        self.assets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The SHA-256 of each file that has been read.
    pub(crate) fn hashes(&self) -> BTreeMap<PathBuf, String> {
        self.hashes.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl fmt::Debug for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hashes().fmt(f)
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// Parses a RON file. If another file names it, an error in opening it points there.
pub fn read_tree(path: &Path, named_by: Option<&Tree>) -> Result<Tree, Diagnostic> {
    let bytes = read_at_most(path, limits::FILE_BYTES).map_err(|error| {
        let message = format!("cannot read {}: {error}", path.display());
        match named_by {
            Some(tree) => tree.blame(Problem::new(message, "check the path, which is relative to this file")),
            None => {
                Diagnostic::new(message, "give the path of a RON file; `plugsync new DIR` writes two to start from")
            }
        }
    })?;
    Tree::parse(&Source::file(path, &bytes)?)
}
