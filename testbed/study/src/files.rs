//! Reads the files that users name, and rewrites their paths for the RON files that a run writes.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, fs, io, thread};

use plugsync_workspace_model::document::{Diagnostic, Source, Tree};
use plugsync_workspace_model::files::{read_at_most, read_file};
use plugsync_workspace_model::{Assets, Problem, limits};
use ring::digest::{SHA256, digest};

/// The data files of a study, each parsed once, with the hash of exactly the bytes that were parsed.
///
/// Clones share the cache, so the many studies that `tune` loads do not read the files again.
#[derive(Clone)]
pub(crate) struct InputFiles {
    assets: Arc<Mutex<Assets>>,
    hashes: Arc<Mutex<BTreeMap<PathBuf, String>>>,
}

impl InputFiles {
    pub(crate) fn new() -> Self {
        Self::reading(read_file)
    }

    pub(crate) fn reading(read: impl Fn(&Path) -> io::Result<Vec<u8>> + Send + 'static) -> Self {
        let hashes = Arc::<Mutex<BTreeMap<_, _>>>::default();
        let noted = Arc::clone(&hashes);
        let assets = Assets::new(read).around_parsing(move |path, bytes, parse| {
            let hash = || {
                noted.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into(), sha256(bytes));
            };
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

impl fmt::Debug for InputFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hashes().fmt(f)
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// Parses a RON file. If the file cannot be read, the error points at `named_by`, the value that gave its path.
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

/// The path of `file` as a RON file in `folder` should write it: relative, unless the two paths share only the root.
pub fn relative_path(folder: &Path, file: &Path) -> String {
    let [folder, file] = [folder, file].map(|path| fs::canonicalize(path).unwrap_or_else(|_| path.into()));
    let mut shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b);
    let are_related = shared.any(|(step, _)| matches!(step, Component::Normal(_)));
    let path = pathdiff::diff_paths(&file, &folder).filter(|_| are_related).unwrap_or(file);
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
