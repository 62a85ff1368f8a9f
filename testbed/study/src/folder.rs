//! The output folder. A run replaces its own earlier files only once it has succeeded, and touches no other files.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use plugsync_workspace_model::document::Diagnostic;

const MANIFEST_HEADING: &str = "plugsync output, version 1";
const STAGE_PREFIX: &str = ".plugsync-stage-";

/// A folder that results can be written to.
#[derive(Debug, Clone)]
pub struct OutputFolder {
    path: PathBuf,
    /// The folder itself or, if it does not exist yet, its nearest existing ancestor.
    existing: PathBuf,
    /// The name of the file that lists, after its heading line, the files that this command has written here.
    manifest: &'static str,
}

/// A temporary directory in which files are written before they are moved into the folder.
pub(crate) struct StagingDir {
    directory: tempfile::TempDir,
    names: Vec<String>,
}

impl StagingDir {
    /// The names of the files created so far.
    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn create(&mut self, name: &str) -> io::Result<File> {
        self.names.push(name.into());
        File::create(self.directory.path().join(self.names.len().to_string()))
    }
}

impl OutputFolder {
    /// Checks that files with these names can be written to `path`. Changes nothing on disk.
    pub(crate) fn open(path: &Path, manifest: &'static str, names: &[&str]) -> Result<Self, Diagnostic> {
        let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(Path::new("."));
        let folder = Self { path: path.into(), existing: existing.into(), manifest };
        if path.as_os_str().is_empty() {
            return Err(folder.unwritable(&io::Error::other("the path is empty")));
        }
        folder
            .check(&Vec::from_iter(names.iter().map(ToString::to_string)))
            .map_err(|error| folder.unwritable(&error))?;
        Ok(folder)
    }

    /// The folder's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether another path leads to this folder.
    pub fn is_at(&self, other: &Path) -> bool {
        fs::canonicalize(other).is_ok_and(|other| fs::canonicalize(&self.path).is_ok_and(|own| own == other))
    }

    /// An existing folder on the same disk, for large temporary files.
    pub(crate) fn scratch(&self) -> &Path {
        &self.existing
    }

    pub(crate) fn replace(
        &self,
        fill: impl FnOnce(&mut StagingDir) -> io::Result<()>,
    ) -> Result<Vec<String>, Diagnostic> {
        self.try_replace(fill).map_err(|error| {
            self.remove_if_unused();
            self.unwritable(&error)
        })
    }

    /// Removes the folders that this run has created, if they are empty.
    pub(crate) fn remove_if_unused(&self) {
        for created in self.path.ancestors().take_while(|above| *above != self.existing) {
            // This fails for a folder that is not empty, which is meant to stay.
            let _ = fs::remove_dir(created);
        }
    }

    /// Removes the staging directories that killed runs have left. The caller must hold the journal's lock.
    pub(crate) fn remove_stale_stages(&self) {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let stages = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(STAGE_PREFIX));
        for stage in stages {
            // A directory that cannot be removed only wastes space.
            let _ = fs::remove_dir_all(stage.path());
        }
    }

    fn try_replace(&self, fill: impl FnOnce(&mut StagingDir) -> io::Result<()>) -> io::Result<Vec<String>> {
        fs::create_dir_all(&self.path)?;
        let directory = tempfile::Builder::new().prefix(STAGE_PREFIX).tempdir_in(&self.path)?;
        let mut stage = StagingDir { directory, names: Vec::new() };
        fill(&mut stage)?;
        let earlier = self.check(&stage.names)?;
        let written: BTreeSet<_> = stage.names.iter().cloned().collect();

        // The manifest lists both runs' files until the swap is over, so a crash in between leaves no file unaccounted
        // for.
        self.write_manifest(&stage, &(&earlier | &written))?;
        for (name, number) in stage.names.iter().zip(1..) {
            let target = self.path.join(name);
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::rename(stage.directory.path().join(format!("{number}")), target)?;
        }
        for stale in earlier.difference(&written).map(|name| self.path.join(name)).filter(|stale| stale.is_file()) {
            fs::remove_file(&stale)?;
            // This succeeds only for a subfolder that is now empty.
            let _ = stale.parent().map(fs::remove_dir);
        }
        self.write_manifest(&stage, &written)?;
        Ok(stage.names)
    }

    /// Checks that each of `names` can be written without replacing a file that no run wrote. Returns the earlier run's
    /// files.
    fn check(&self, names: &[String]) -> io::Result<BTreeSet<String>> {
        probe(&self.existing)?;
        let earlier = self.read_manifest()?;
        for name in names {
            let target = self.path.join(name);
            if target.symlink_metadata().is_ok_and(|found| found.is_dir() || !earlier.contains(name)) {
                return Err(io::Error::other(format!("it holds a `{name}` that no run has written")));
            }
        }
        let subfolders: BTreeSet<_> =
            names.iter().chain(&earlier).filter_map(|name| Some(name.rsplit_once('/')?.0)).collect();
        let subfolders = subfolders.into_iter().map(|folder| self.path.join(folder));
        for folder in subfolders.filter(|folder| folder.symlink_metadata().is_ok()) {
            probe(&folder)?;
        }
        Ok(earlier)
    }

    fn read_manifest(&self) -> io::Result<BTreeSet<String>> {
        let text = match fs::read_to_string(self.path.join(self.manifest)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeSet::new()),
            text => text?,
        };
        let mut lines = text.lines();
        if lines.next() != Some(MANIFEST_HEADING) {
            return Err(io::Error::other(format!("its `{}` is damaged, or from a later plugsync", self.manifest)));
        }
        let stays_inside = |name: &&str| Path::new(name).components().all(|step| matches!(step, Component::Normal(_)));
        Ok(lines.filter(stays_inside).map(String::from).collect())
    }

    fn write_manifest(&self, stage: &StagingDir, names: &BTreeSet<String>) -> io::Result<()> {
        let draft = stage.directory.path().join(self.manifest);
        fs::write(&draft, names.iter().fold(format!("{MANIFEST_HEADING}\n"), |text, name| text + name + "\n"))?;
        fs::rename(draft, self.path.join(self.manifest))
    }

    pub(crate) fn unwritable(&self, error: &io::Error) -> Diagnostic {
        let message = format!("cannot write results to {}: {error}", self.path.display());
        Diagnostic::new(message, "choose another folder with `--out DIR`")
    }
}

/// Checks that a file can be created in a folder.
fn probe(folder: &Path) -> io::Result<()> {
    if !folder.is_dir() {
        return Err(io::Error::other(format!("{} is not a folder", folder.display())));
    }
    // The original error names the random temporary file, which means nothing to the user.
    let refused = |error: io::Error| format!("no file can be made in {} ({})", folder.display(), error.kind());
    tempfile::tempfile_in(folder).map(drop).map_err(|error| io::Error::other(refused(error)))
}
