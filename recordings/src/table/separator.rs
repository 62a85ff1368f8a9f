//! What stands between cells.

use std::io::Read;

use csv::{ReaderBuilder, Terminator};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Separator {
    Comma,
    Semicolon,
    Tab,
    Pipe,
    Spaces,
}

impl Separator {
    pub(super) const ALL: [Self; 5] = [Self::Comma, Self::Semicolon, Self::Tab, Self::Pipe, Self::Spaces];

    /// The separator that a spreadsheet's `sep=;` line declares.
    pub(super) fn declared_by(line: &str) -> Option<Self> {
        let declared = line.trim_start_matches('"').to_ascii_lowercase().strip_prefix("sep=")?.bytes().next()?;
        Self::ALL.into_iter().find(|separator| separator.byte() == declared)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Comma => "comma",
            Self::Semicolon => "semicolon",
            Self::Tab => "tab",
            Self::Pipe => "pipe",
            Self::Spaces => "spaces",
        }
    }

    pub(super) fn byte(self) -> u8 {
        match self {
            Self::Comma => b',',
            Self::Semicolon => b';',
            Self::Tab => b'\t',
            Self::Pipe => b'|',
            Self::Spaces => b' ',
        }
    }

    pub(super) fn reader<R: Read>(self, source: R) -> csv::Reader<R> {
        // Ending rows at LF alone keeps the reader's line count right for CRLF; the CR is trimmed with the cell.
        ReaderBuilder::new()
            .delimiter(self.byte())
            .terminator(Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .from_reader(source)
    }
}
