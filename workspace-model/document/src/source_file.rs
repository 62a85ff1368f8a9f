//! Turns the bytes of a file into a [`Source`].

use std::path::Path;
use std::sync::Arc;

use crate::text::Text;
use crate::{Diagnostic, Source};

impl Source {
    /// Decodes a file's bytes, in any encoding and with any line endings that an editor might save.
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
