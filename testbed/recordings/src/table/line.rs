//! One of the first lines of a file, from which its format and header are inferred.

pub(super) struct OpeningLine<'a> {
    pub(super) number: usize,
    /// Where the line starts in the text, in bytes.
    pub(super) offset: usize,
    pub(super) text: &'a str,
    /// The line's cells. A comment has none.
    pub(super) cells: Vec<String>,
    pub(super) is_data: bool,
    pub(super) values: usize,
}

impl OpeningLine<'_> {
    pub(super) fn comment(&self) -> Option<&str> {
        self.text.trim_start().strip_prefix('#').map(|comment| comment.trim_start_matches('#').trim())
    }

    pub(super) fn has_value(&self) -> bool {
        self.values > 0
    }
}

/// The median number of cells in the lines of data.
pub(super) fn usual_width(lines: &[OpeningLine]) -> Option<usize> {
    let mut widths: Vec<_> = lines.iter().filter(|line| line.is_data).map(|line| line.cells.len()).collect();
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied()
}
