//! Parses a vector in one cell, as engines print it: `(1, 2, 3)`, `Vec3(1, 2, 3)`, `1,2,3` or `X=1 Y=2 Z=3`.

use super::{DecimalMark, parse_with_either_mark};

/// The names of a vector's components, when they become columns.
pub(crate) const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];
/// The components of Unreal's rotator, which it prints as `P= Y= R=`.
const EULER_ANGLES: &[&str] = &["pitch", "yaw", "roll"];
const OPENING: [char; 4] = ['(', '[', '{', '<'];
const CLOSING: [char; 4] = [')', ']', '}', '>'];

pub(crate) struct VectorText<'a> {
    parts: [&'a str; 4],
    /// The name of each component. There are two to four.
    pub(crate) names: &'static [&'static str],
}

impl<'a> VectorText<'a> {
    /// Parses a vector. This accepts `1,5`, so a caller that has not seen the whole column must try the cell as a
    /// number first.
    pub(crate) fn parse(cell: &'a str) -> Option<Self> {
        let bracketed = cell.strip_suffix(CLOSING).and_then(|rest| rest.split_once(OPENING));
        let inside = bracketed.filter(|(kind, _)| kind.trim_end().chars().all(char::is_alphanumeric));
        let list = inside.map_or(cell, |(_, list)| list);
        // A decimal comma has no space after it, so the bare comma is tried last.
        let is_marked = inside.is_some() || labelled(list).is_some();
        let separators: &[&str] = if is_marked { &[";", ", ", " ", ","] } else { &[", ", ","] };
        separators.iter().find_map(|separator| Self::split(list, separator))
    }

    /// Whether a piece of a row could be the start of a vector that the table's own separator has cut apart.
    pub(crate) fn may_start(piece: &str) -> bool {
        (piece.contains(OPENING) || labelled(piece).is_some()) && VectorText::parse(piece).is_none()
    }

    /// Whether a piece of a row could be the end of a vector that the table's own separator has cut apart.
    pub(crate) fn may_end(piece: &str) -> bool {
        piece.ends_with(CLOSING) || labelled(piece).is_some()
    }

    pub(crate) fn components(&self) -> &[&'a str] {
        &self.parts[..self.names.len()]
    }

    fn split(list: &'a str, separator: &str) -> Option<Self> {
        let first_label = labelled(list.trim_start()).map(|(label, _)| label);
        let names =
            if first_label.is_some_and(|label| label.starts_with(['p', 'P'])) { EULER_ANGLES } else { &COMPONENTS };
        let (mut parts, mut count) = ([""; 4], 0);
        for item in list.split(separator).map(str::trim).filter(|item| !item.is_empty()) {
            let name = names.get(count)?;
            let names_component =
                |label: &str| label.eq_ignore_ascii_case(name) || label.eq_ignore_ascii_case(&name[..1]);
            let number =
                if first_label.is_some() { labelled(item).filter(|it| names_component(it.0))?.1 } else { item };
            let number = number.strip_suffix(['f', 'd']).filter(|it| it.ends_with(char::is_numeric)).unwrap_or(number);
            // In `10,05,0,25`, the leading zero of `05` shows that some of the commas are decimal marks.
            let is_fraction = separator == "," && matches!(number.as_bytes(), [b'0', b'0'..=b'9', ..]);
            // A component may be NaN, which later counts as a missing value.
            if is_fraction
                || (DecimalMark::Point.parse_plain(number).is_none() && parse_with_either_mark(number).is_none())
            {
                return None;
            }
            parts[count] = number;
            count += 1;
        }
        (count >= 2).then(|| Self { parts, names: &names[..count] })
    }
}

/// Splits `X=1` or `x: 1` into the label and the rest.
fn labelled(item: &str) -> Option<(&str, &str)> {
    let rest = item.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
    let label = &item[..item.len() - rest.len()];
    Some((label, rest.strip_prefix(['=', ':'])?.trim_start())).filter(|_| !label.is_empty())
}
