use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Must equal the serialized name of [`FilePath`].
pub(crate) const FILE_MARK: &str = "PlugsyncFile";

/// A parameter that names a file. In RON it is a string, relative to the file that holds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "PlugsyncFile")]
pub struct FilePath(PathBuf);

impl FilePath {
    /// The path, relative to the working folder.
    pub fn path(&self) -> &Path {
        &self.0
    }
}
