use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::files::read_file;

/// Assets that open only `files`. The server chooses the file names in the architecture, so a file can be opened only
/// if the user has named it too.
pub(in crate::cli) fn lend(files: &[PathBuf]) -> Result<Assets, Diagnostic> {
    let mut lent = BTreeMap::new();
    for file in files {
        let refuse = |why: String| Diagnostic::new(format!("cannot lend {}: {why}", file.display()), "check `--file`");
        if file.metadata().map_err(|error| refuse(error.to_string()))?.is_dir() {
            return Err(refuse("it is a folder".into()));
        }
        let name = PathBuf::from(file.file_name().unwrap_or_default());
        if lent.insert(name, file.clone()).is_some_and(|other| other != *file) {
            return Err(refuse("another has the same name".into()));
        }
    }
    let not_lent = || io::Error::other("a server cannot make this program open files; lend your copy with `--file`");
    Ok(Assets::new(move |name: &Path| read_file(lent.get(name).ok_or_else(not_lent)?)))
}
