//! Creates the files of `new`, and removes them again if it fails.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plugsync_workspace_model::document::Diagnostic;

/// Each file's path in the new folder, and its text. The first file is the one to run.
pub(super) type NewFiles = Vec<(&'static str, String)>;

/// The folders and files that have been created so far, so that a failure can remove them.
#[derive(Default)]
pub(super) struct CreatedPaths {
    /// The folders, outermost first.
    folders: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
}

impl CreatedPaths {
    pub(super) fn folder(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let lacking = Vec::from_iter(folder.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.exists()));
        self.folders.extend(lacking.into_iter().rev().map(PathBuf::from));
        fs::create_dir_all(folder).map_err(|error| unwritable(folder, &error))
    }

    pub(super) fn write(&mut self, folder: &Path, files: &NewFiles) -> Result<(), Diagnostic> {
        for (name, text) in files {
            let path = folder.join(name);
            self.folder(path.parent().unwrap_or(folder))?;
            let mut file = File::create_new(&path).map_err(|error| unwritable(&path, &error))?;
            self.files.push(path.clone());
            file.write_all(text.as_bytes()).map_err(|error| unwritable(&path, &error))?;
        }
        Ok(())
    }

    pub(super) fn undo(&self) {
        // Failures are ignored, so that the user sees the error that made `new` fail.
        for file in &self.files {
            let _ = fs::remove_file(file);
        }
        for folder in self.folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}

pub(super) fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write {}: {error}", path.display()), "choose another folder; nothing was changed")
}
