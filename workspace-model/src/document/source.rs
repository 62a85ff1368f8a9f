use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Diagnostic;
use crate::text::Text;

/// The text of a file or a flag.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub(super) name: String,
    pub(super) text: String,
    /// What paths in the text are relative to.
    pub(super) folder: PathBuf,
}

impl Source {
    /// Text that is not in a file. `name` says where it is from, such as `--cccm`.
    pub fn inline(name: &str, text: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), folder: PathBuf::new() })
    }

    /// A file's bytes, in any encoding and with any line ends that an editor saves.
    pub fn file(path: &Path, bytes: &[u8]) -> Result<Arc<Self>, Diagnostic> {
        let name = path.display().to_string();
        let text = Text::decode(bytes).content;
        if text.contains(|letter: char| letter.is_ascii_control() && !letter.is_whitespace()) {
            let help = "give a RON file, saved as plain text";
            return Err(Diagnostic::new(format!("{name} is a binary file, not text"), help));
        }
        let text = text.replace("\r\n", "\n");
        Ok(Arc::new(Self { name, text, folder: path.parent().unwrap_or(Path::new("")).into() }))
    }
}

/// A stretch of a source.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) source: Arc<Source>,
    pub(super) range: Range<usize>,
}

impl Span {
    /// The span of `part`, which must be a slice of the source's text.
    pub(super) fn of(source: &Arc<Source>, part: &str) -> Self {
        let start = part.as_ptr().addr().saturating_sub(source.text.as_ptr().addr());
        Self { source: Arc::clone(source), range: start..start + part.len() }
    }

    pub(super) fn text(&self) -> &str {
        self.source.text.get(self.range.clone()).unwrap_or_default()
    }

    pub(super) fn holds(&self, other: &Self) -> bool {
        let is_within = self.range.start <= other.range.start && other.range.end <= self.range.end;
        is_within && Arc::ptr_eq(&self.source, &other.source)
    }

    /// The span up to its first line break.
    pub(super) fn first_line(&self) -> Self {
        let length = self.text().lines().next().map_or(0, str::len);
        Self { source: Arc::clone(&self.source), range: self.range.start..self.range.start + length }
    }
}
