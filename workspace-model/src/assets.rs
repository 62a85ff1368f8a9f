use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{FilePath, Problem};

type ParsedFile = Arc<dyn Any + Send + Sync>;
type ReadFile = dyn Fn(&Path) -> io::Result<Vec<u8>> + Send;
/// A hook that gets a file's path and bytes, and a callback that parses them. The hook must call the callback.
type AroundParsing = dyn Fn(&Path, &[u8], &mut dyn FnMut()) + Send;

/// Game code's only access to files. The creator of the `Assets` decides what may be read, and each file is parsed
/// once.
pub struct Assets {
    read: Box<ReadFile>,
    around_parsing: Box<AroundParsing>,
    parsed: BTreeMap<(TypeId, PathBuf, String), ParsedFile>,
    values: Vec<Box<dyn Any + Send>>,
    warnings: Vec<String>,
}

impl Assets {
    /// Assets whose bytes come from `read`.
    pub fn new(read: impl Fn(&Path) -> io::Result<Vec<u8>> + Send + 'static) -> Self {
        let around_parsing: Box<AroundParsing> = Box::new(|_, _, parse| parse());
        Self { read: Box::new(read), around_parsing, parsed: BTreeMap::new(), values: Vec::new(), warnings: Vec::new() }
    }

    /// Sets a hook that sees each file's bytes while they are parsed, for example to hash them on another thread.
    #[doc(hidden)]
    #[must_use]
    pub fn around_parsing(self, around: impl Fn(&Path, &[u8], &mut dyn FnMut()) + Send + 'static) -> Self {
        Self { around_parsing: Box::new(around), ..self }
    }

    /// Adds something that the program has made, and that plug-ins find by its type.
    #[doc(hidden)]
    #[must_use]
    pub fn with_value(mut self, value: impl Any + Send) -> Self {
        self.values.push(Box::new(value));
        self
    }

    #[doc(hidden)]
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.values.iter().find_map(|value| value.downcast_ref())
    }

    /// Assets that open no file.
    pub fn none() -> Self {
        Self::new(|_| Err(io::Error::new(io::ErrorKind::PermissionDenied, "files may not be opened here")))
    }

    /// Parses a file, or returns the cached result of an earlier call with the same file, type and `options`.
    pub fn load<T: Any + Send + Sync>(
        &mut self,
        file: &FilePath,
        options: &str,
        parse: impl FnOnce(&[u8]) -> Result<T, Problem>,
    ) -> Result<Arc<T>, Problem> {
        let mut parse = Some(parse);
        let parsed = self.load_erased(TypeId::of::<T>(), file.path(), options, &mut |bytes| {
            let parse = parse.take().ok_or_else(not_parsed)?;
            Ok(Arc::new(parse(bytes)?))
        })?;
        parsed.downcast().map_err(|_| not_parsed())
    }

    /// The part of [`load`](Self::load) that does not depend on the parsed type, and so is compiled only once.
    fn load_erased(
        &mut self,
        parsed_type: TypeId,
        path: &Path,
        options: &str,
        parse: &mut dyn FnMut(&[u8]) -> Result<ParsedFile, Problem>,
    ) -> Result<ParsedFile, Problem> {
        let key = (parsed_type, path.to_owned(), options.to_owned());
        if let Some(parsed) = self.parsed.get(&key) {
            return Ok(Arc::clone(parsed));
        }
        let bytes = (self.read)(path).map_err(|error| {
            let help = "check the path, which is relative to the file that names it";
            Problem::new(format!("cannot read {}: {error}", path.display()), help)
        })?;
        let mut outcome = None;
        (self.around_parsing)(path, &bytes, &mut || outcome = Some(parse(&bytes)));
        let parsed = outcome.ok_or_else(not_parsed)??;
        self.parsed.insert(key, Arc::clone(&parsed));
        Ok(parsed)
    }

    /// Adds a warning for the user, unless it is a duplicate. Warnings do not stop the run.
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

fn not_parsed() -> Problem {
    Problem::new("the file was not parsed", "try again")
}
