//! The separator between cells.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Separator {
    Comma,
    Semicolon,
    Tab,
    Pipe,
    Spaces,
    /// No separator, as in a plain list: each line is one cell.
    Nothing,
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
            Self::Nothing => "none",
        }
    }

    pub(super) fn byte(self) -> u8 {
        match self {
            Self::Comma => b',',
            Self::Semicolon => b';',
            Self::Tab => b'\t',
            Self::Pipe => b'|',
            Self::Spaces => b' ',
            // This byte never occurs in UTF-8.
            Self::Nothing => 0xFF,
        }
    }
}
