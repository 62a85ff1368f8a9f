//! Why a file was refused, and how text from the file is shown in messages.

use std::fmt;

const MAX_QUOTED_CHARS: usize = 60;
const MAX_LISTED_NAMES: usize = 100;

/// Why a file could not be read, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReadError {
    /// The line at fault, counted from 1, if there is one.
    pub line: Option<usize>,
    /// What is wrong, with the offending text.
    pub message: String,
    /// How to fix it.
    pub help: String,
}

impl ReadError {
    pub(crate) fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { line: None, message: message.into(), help: help.into() }
    }

    pub(crate) fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// The message, prefixed with the file's name and the line number.
    pub fn in_file(&self, name: &dyn fmt::Display) -> String {
        match self.line {
            Some(line) => format!("{name}:{line}: {}", self.message),
            None => format!("{name}: {}", self.message),
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(formatter, "line {line}: ")?;
        }
        write!(formatter, "{}\nhelp: {}", self.message, self.help)
    }
}

impl std::error::Error for ReadError {}

/// Shortens `text` and escapes it, so that a file cannot flood or control the terminal.
pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}

/// Quotes each name, with commas between them.
pub(crate) fn quote_all(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let listed: Vec<_> = names.by_ref().take(MAX_LISTED_NAMES).map(|name| quote(name.as_ref())).collect();
    match names.count() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
