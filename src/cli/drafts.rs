//! A file is written under another name first, so that none is ever half written.

use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

/// A temporary file in the folder of `path`. On Unix it has that `mode`, less the user's mask.
pub(super) fn draft_beside(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // The error would name the temporary file, which means nothing to the user.
    builder.prefix(".plugsync-").tempfile_in(folder.unwrap_or(Path::new("."))).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
        kind => kind.into(),
    })
}
