//! Files are written under a temporary name and then renamed, so that none is ever left half written.

use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

/// A temporary file in the folder of `path`. On Unix it has the permissions `mode`, less the user's umask.
pub(super) fn temp_file_beside(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // The original error would name the temporary file, which means nothing to the user.
    builder.prefix(".plugsync-").tempfile_in(folder.unwrap_or(Path::new("."))).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
        kind => kind.into(),
    })
}
