//! Numbers with a decimal point or comma, and with or without thousands separators.

use std::borrow::Cow;

/// Thousands separators that are never a decimal mark.
const GROUP_SEPARATORS: [char; 6] = [' ', '\u{A0}', '\u{2009}', '\u{202F}', '\'', '’'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark that `cell` must be using, if only one makes it a number.
    pub(crate) fn proven_by(cell: &str) -> Option<Self> {
        match (Self::Point.parse(cell), Self::Comma.parse(cell)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Point => "point",
            Self::Comma => "comma",
        }
    }

    /// The finite number in `cell`.
    #[inline]
    pub(crate) fn parse(self, cell: &str) -> Option<f64> {
        let respelled = || fast_float2::parse(&*self.standardise(cell)?).ok();
        self.parse_plain(cell).or_else(respelled).filter(|number| number.is_finite())
    }

    /// The fast path: parses a number that is written as programs write them, as nearly all are.
    #[inline]
    pub(crate) fn parse_plain(self, cell: &str) -> Option<f64> {
        if self == Self::Point { fast_float2::parse(cell).ok() } else { None }
    }

    /// Whether this mark reads `cell` as having a thousands separator, while the other mark would read it as a
    /// fraction.
    #[inline]
    pub(crate) fn reads_as_thousands(self, cell: &str) -> bool {
        // A cheap test first: such a number ends with the separator and three digits.
        cell.bytes().rev().nth(3).is_some_and(|byte| char::from(byte) == self.marks().1) && has_ambiguous_mark(cell)
    }

    /// Rewrites `cell` with a decimal point, an ASCII minus and no thousands separators.
    pub(super) fn standardise(self, cell: &str) -> Option<Cow<'_, str>> {
        let (decimal, thousands) = self.marks();
        let is_standard = |byte: u8| byte.is_ascii_digit() || byte == b'-' || (byte == b'.' && self == Self::Point);
        if cell.bytes().all(is_standard) {
            return Some(Cow::Borrowed(cell));
        }
        let (sign, unsigned) = match cell.strip_prefix(['-', '−']) {
            Some(unsigned) => ("-", unsigned),
            None => ("", cell.strip_prefix('+').unwrap_or(cell)),
        };
        let (whole, fraction) = match unsigned.split_once(decimal) {
            Some((_, "")) if self == Self::Comma => return None,
            Some((whole, fraction)) => (whole, Some(fraction)),
            None => (unsigned, None),
        };
        let mut standard = String::with_capacity(cell.len());
        standard.push_str(sign);
        standard.push_str(&ungroup(whole, thousands)?);
        standard.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
        Some(Cow::Owned(standard))
    }

    /// The decimal mark, and the thousands separator that goes with it.
    fn marks(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

/// Parses a number with whichever mark fits. This is for the first rows, before the file's decimal mark is known.
pub(crate) fn parse_with_either_mark(cell: &str) -> Option<f64> {
    DecimalMark::Point.parse(cell).or_else(|| DecimalMark::Comma.parse(cell))
}

/// Whether `cell` has different values with a decimal point and with a decimal comma, as `1,234` has.
pub(crate) fn has_ambiguous_mark(cell: &str) -> bool {
    matches!((DecimalMark::Point.parse(cell), DecimalMark::Comma.parse(cell)), (Some(one), Some(other)) if one != other)
}

/// Removes thousands separators. Returns `None` if they are not between groups of three digits.
fn ungroup(whole: &str, thousands: char) -> Option<Cow<'_, str>> {
    let is_separator = |character| character == thousands || GROUP_SEPARATORS.contains(&character);
    let Some((first, rest)) = whole.split_once(is_separator) else {
        return Some(Cow::Borrowed(whole));
    };
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.split(is_separator).all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    is_grouped.then(|| Cow::Owned(whole.replace(is_separator, "")))
}
