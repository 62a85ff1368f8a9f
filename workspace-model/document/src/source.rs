use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

/// The RON text of a file or a command-line flag.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    /// The folder that file paths in the text are relative to.
    pub(crate) folder: PathBuf,
}

impl Source {
    /// Text that is not in a file. `name` says where it is from, such as `--cccm`.
    pub fn inline(name: &str, text: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), folder: PathBuf::new() })
    }
}

/// A byte range of a source.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct SourceSpan {
    pub(crate) source: Arc<Source>,
    pub(crate) range: Range<usize>,
}

impl SourceSpan {
    /// The span of `part`, which must be a slice of the source's text.
    pub(crate) fn of(source: &Arc<Source>, part: &str) -> Self {
        let start = part.as_ptr().addr().saturating_sub(source.text.as_ptr().addr());
        Self { source: Arc::clone(source), range: start..start + part.len() }
    }

    pub(crate) fn text(&self) -> &str {
        self.source.text.get(self.range.clone()).unwrap_or_default()
    }

    pub(crate) fn contains(&self, other: &Self) -> bool {
        let is_within = self.range.start <= other.range.start && other.range.end <= self.range.end;
        is_within && Arc::ptr_eq(&self.source, &other.source)
    }

    /// The span up to its first line break.
    pub(crate) fn first_line(&self) -> Self {
        let length = self.text().lines().next().map_or(0, str::len);
        Self { source: Arc::clone(&self.source), range: self.range.start..self.range.start + length }
    }
}
