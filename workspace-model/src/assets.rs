use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Problem;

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

type Read = dyn Fn(&Path) -> io::Result<Vec<u8>> + Send;
/// Takes a file's path and bytes, and the work of parsing them, which it must do.
type AroundParsing = dyn Fn(&Path, &[u8], &mut dyn FnMut()) + Send;

/// The only way from game code to files. The caller decides what may be read; each file is parsed once.
pub struct Assets {
    read: Box<Read>,
    around_parsing: Box<AroundParsing>,
    parsed: BTreeMap<(TypeId, PathBuf, String), Arc<dyn Any + Send + Sync>>,
    warnings: Vec<String>,
}

impl Assets {
    /// Assets whose bytes come from `read`.
    pub fn new(read: impl Fn(&Path) -> io::Result<Vec<u8>> + Send + 'static) -> Self {
        let around_parsing: Box<AroundParsing> = Box::new(|_, _, parse| parse());
        Self { read: Box::new(read), around_parsing, parsed: BTreeMap::new(), warnings: Vec::new() }
    }

    /// Lets the caller see each file's bytes while they are parsed, such as to hash them on another thread.
    #[doc(hidden)]
    #[must_use]
    pub fn around_parsing(self, around: impl Fn(&Path, &[u8], &mut dyn FnMut()) + Send + 'static) -> Self {
        Self { around_parsing: Box::new(around), ..self }
    }

    /// Assets that open no file.
    pub fn none() -> Self {
        Self::new(|_| Err(io::Error::new(io::ErrorKind::PermissionDenied, "files may not be opened here")))
    }

    /// Parses a file, or shares the result of an earlier call with the same file, type and `options`.
    pub fn load<T: Any + Send + Sync>(
        &mut self,
        file: &FilePath,
        options: &str,
        parse: impl FnOnce(&[u8]) -> Result<T, Problem>,
    ) -> Result<Arc<T>, Problem> {
        let key = (TypeId::of::<T>(), file.0.clone(), options.to_owned());
        if let Some(parsed) = self.parsed.get(&key).and_then(|parsed| Arc::clone(parsed).downcast().ok()) {
            return Ok(parsed);
        }
        let bytes = (self.read)(&file.0).map_err(|error| {
            let help = "check the path, which is relative to the file that names it";
            Problem::new(format!("cannot read {}: {error}", file.0.display()), help)
        })?;
        let (mut parse, mut outcome) = (Some(parse), None);
        (self.around_parsing)(&file.0, &bytes, &mut || outcome = parse.take().map(|parse| parse(&bytes)));
        let parsed = Arc::new(outcome.unwrap_or_else(|| Err(Problem::new("the file was not parsed", "try again")))?);
        self.parsed.insert(key, Arc::<T>::clone(&parsed));
        Ok(parsed)
    }

    /// Tells the user, once, of something that does not stop the run.
    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// The warnings so far.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
